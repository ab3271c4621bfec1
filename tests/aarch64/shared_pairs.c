// Exclusive pairs with a load inside, on memory that processes share, in AArch64 or AArch32.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ADDRESS = 0x50000000, ROUNDS = 2000 };

static volatile unsigned *shared;

// Sets the word to `word + *operand`, which it loads within the pair.
static void add(volatile unsigned *word, volatile unsigned *operand) {
    unsigned value, addend, status;
#ifdef __aarch64__
    __asm__ volatile("1: ldaxr %w0, [%3]; ldr %w1, [%4]; add %w0, %w0, %w1; stlxr %w2, %w0, [%3]; cbnz %w2, 1b"
#else
    __asm__ volatile("1: ldrex %0, [%3]; ldr %1, [%4]; add %0, %0, %1; strex %2, %0, [%3]; cmp %2, #0; bne 1b"
#endif
                     : "=&r"(value), "=&r"(addend), "=&r"(status)
                     : "r"(word), "r"(operand)
                     : "memory", "cc");
}

// The load is of private memory, as in the compare-and-swap of Go 1.20 for armhf.
static void *count(void *unused) {
    static volatile unsigned one = 1;
    for (int round = 0; round < ROUNDS; round++) add(shared, &one);
    return unused;
}

// Two threads in each of two processes. The second process is born while the first two threads count.
static void count_together(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, count, NULL);
    while (*shared == 0) {}
    int is_child = fork() == 0;
    if (is_child) pthread_create(&thread, NULL, count, NULL);
    count(NULL);
    pthread_join(thread, NULL);
    if (is_child) _exit(0);
    wait(NULL);
    printf("counted to %u\n", *shared);
}

// The load is of shared memory, as in the pop of a lock-free stack.
static void pop(void) {
    shared[0] = 1;
    shared[1] = 1;
    add(&shared[0], &shared[1]);
    printf("the top is %u\n", shared[0]);
}

int main(int argc, char **argv) {
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
    shared = mmap((void *)ADDRESS, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (argc != 2 || shared == MAP_FAILED) return 2;
    if (strcmp(argv[1], "count") == 0) count_together();
    if (strcmp(argv[1], "pop") == 0) pop();
    if (strcmp(argv[1], "start-pop") == 0) execl(argv[0], argv[0], "pop", NULL);
}
