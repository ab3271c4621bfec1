// Four threads contend on atomics of several widths, a spin lock, a mutex and a barrier.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 200000 };

static atomic_ulong words;
static atomic_ushort halves;
static atomic_flag spin = ATOMIC_FLAG_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static unsigned long under_mutex, under_spin;
static _Thread_local unsigned long own;

static void *count(void *step) {
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < ROUNDS; round++) {
        own += (unsigned long)step;
        atomic_fetch_add(&words, 3);
        unsigned short seen = halves;
        while (!atomic_compare_exchange_weak(&halves, &seen, seen + 1)) {}
        pthread_mutex_lock(&mutex);
        under_mutex++;
        pthread_mutex_unlock(&mutex);
        while (atomic_flag_test_and_set_explicit(&spin, memory_order_acquire)) sched_yield();
        under_spin++;
        atomic_flag_clear_explicit(&spin, memory_order_release);
    }
    return (void *)own;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, count, (void *)(i + 1));
    unsigned long total = 0;
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        total += (unsigned long)result;
    }
    printf("%lu %u %lu %lu %lu\n", words, halves, under_mutex, under_spin, total);
}
