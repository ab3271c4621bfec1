// Exclusive pairs with other accesses inside, in AArch64 or AArch32. Each line that it prints is what the Arm manual
// requires. qemu is no judge here, since its exclusive stores only compare values.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VALUE = 5, ATTEMPTS = 20000, FORKS = 8 };

// The two halves lie in functions of their own, as they do in a build without optimization.
__attribute__((noinline)) static unsigned load_exclusive(volatile unsigned *word) {
    unsigned value;
#ifdef __aarch64__
    __asm__ volatile("ldaxr %w0, %1" : "=r"(value) : "Q"(*word) : "memory");
#else
    __asm__ volatile("ldrex %0, %1; dmb ish" : "=r"(value) : "Q"(*word) : "memory");
#endif
    return value;
}

__attribute__((noinline)) static int has_stored(volatile unsigned *word, unsigned value) {
    unsigned status;
#ifdef __aarch64__
    __asm__ volatile("stlxr %w0, %w2, %1" : "=&r"(status), "=Q"(*word) : "r"(value) : "memory");
#else
    __asm__ volatile("dmb ish; strex %0, %2, %1" : "=&r"(status), "=Q"(*word) : "r"(value) : "memory");
#endif
    return status == 0;
}

static void increment(volatile unsigned *word) {
    while (!has_stored(word, load_exclusive(word) + 1)) {}
}

static void pause_for(unsigned rounds) {
    while (rounds--) __asm__ volatile("");
}

static _Alignas(128) volatile unsigned word = VALUE;
static _Alignas(128) atomic_uint writes;
static _Alignas(128) atomic_int is_done;
static int channel[2];

static void write_plainly(void) {
    word = VALUE + 1;
    word = VALUE;
}

static void write_by_kernel(void) {
    static const unsigned values[] = {VALUE + 1, VALUE};
    if (write(channel[1], values, sizeof values) != sizeof values) _exit(1);
    for (int index = 0; index < 2; index++) {
        if (read(channel[0], (void *)&word, sizeof word) != sizeof word) _exit(1);
    }
}

static void *disturb(void *how) {
    void (*write_word)(void) = how;
    for (unsigned count = 1; !is_done; count++) {
        write_word();
        atomic_store_explicit(&writes, count, memory_order_release);
        pause_for(count % 512);
    }
    return NULL;
}

// Counts the exclusive stores that succeed although the other thread has written since their load.
static unsigned race(void (*write_word)(void)) {
    pthread_t thread;
    is_done = 0;
    writes = 0;
    pthread_create(&thread, NULL, disturb, write_word);
    unsigned missed = 0;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        unsigned value = load_exclusive(&word);
        unsigned before = writes;
        pause_for(attempt % 256);
        // Now and then it makes sure of a write, even where the threads share a processor.
        while (attempt % 1000 == 0 && writes - before < 2) {}
        // The first of two counts may be for a write that came before the load.
        int was_disturbed = writes - before >= 2;
        missed += has_stored(&word, value) && was_disturbed;
    }
    is_done = 1;
    pthread_join(thread, NULL);
    return missed;
}

// The child lacks a thread that was running, and counts at an address that the parent has not used.
static int count_in_children(void) {
    static volatile unsigned counters[FORKS][16];
    pthread_t thread;
    is_done = 0;
    pthread_create(&thread, NULL, disturb, write_plainly);
    int sum = 0;
    for (int index = 0; index < FORKS; index++) {
        increment(&word);
        if (fork() == 0) {
            increment(&word);
            increment(counters[index]);
            _exit(counters[index][0]);
        }
        int status;
        wait(&status);
        sum += WEXITSTATUS(status);
    }
    is_done = 1;
    pthread_join(thread, NULL);
    return sum;
}

int main(void) {
    if (pipe(channel) != 0) return 1;
    printf("missed %u plain writes\n", race(write_plainly));
    printf("missed %u writes of the kernel's\n", race(write_by_kernel));
    printf("the children counted to %d\n", count_in_children());
}
