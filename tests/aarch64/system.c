// What command-line programs ask of the kernel. It works in the current folder. An argument picks a way to end.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static void files(void) {
    int file = open("note", O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    printf("writev %zd\n", writev(file, (struct iovec[]){{"one ", 4}, {"two", 3}}, 2));
    struct stat status;
    fstat(file, &status);
    printf("stat %ld %o %u\n", status.st_size, status.st_mode, status.st_nlink);
    printf("mapped %.7s\n", (char *)mmap(NULL, 7, PROT_READ, MAP_PRIVATE, file, 0));
    printf("not a folder %d\n", open("note", O_RDONLY | O_DIRECTORY) < 0 && errno == ENOTDIR);
    printf("bad pointer %d\n", pread(file, (void *)(uintptr_t)(1ull << 46), 4, 0) < 0 && errno == EFAULT);
    DIR *folder = opendir(".");
    for (struct dirent *entry; (entry = readdir(folder));)
        if (!strcmp(entry->d_name, "note")) puts("listed");
    printf("unknown call %d\n", syscall(1000) < 0 && errno == ENOSYS);
}

static void memory(void) {
    char *block = NULL;
    for (size_t size = 16; size < 1 << 24; size *= 4) (block = realloc(block, size))[size - 1] = 1;
    printf("kept %d\n", block[15] + block[(1 << 20) - 1]);
    unsigned *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int version = 1; version <= 3; version++) {
#ifdef __aarch64__
        code[0] = 0x52800000 | version << 5, code[1] = 0xd65f03c0; // mov w0, #version; ret
#else
        code[0] = 0xe3a00000 | version, code[1] = 0xe12fff1e; // mov r0, #version; bx lr
#endif
        __builtin___clear_cache((char *)code, (char *)(code + 2));
        int sum = 0;
        for (int i = 0; i < 5000; i++) sum += ((int (*)(void))code)();
        printf("generated %d\n", sum);
    }
}

static volatile sig_atomic_t alarms, faults;
static void on_alarm(int signal) { alarms += signal == SIGALRM; }

static void on_fault(int signal, siginfo_t *info, void *context) {
    faults++;
    mprotect((void *)((unsigned long)info->si_addr & -4096), 4096, PROT_READ | PROT_WRITE);
}

static void *sleep_forever(void *unused) {
    for (;;) pause();
}

static void signals(void) {
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    while (!alarms) {}
    printf("alarms %d\n", alarms);

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    volatile long *lazy = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long sum = 0;
    for (long i = 0; i < 1 << 14; i++) sum += lazy[i] = i;
    printf("faults %d, sum %ld\n", faults, sum);

    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, sleep_forever, NULL);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("cancelled %d\n", result == PTHREAD_CANCELED);
}

static void processes(void) {
    int ends[2], status, *shared = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char text[8] = "";
    if (pipe(ends) || fflush(stdout)) abort();
    if (!fork()) _exit(*shared = write(ends[1], "child", 5));
    wait(&status);
    printf("%zd from %s, status %d, shared %d\n", read(ends[0], text, 7), text, WEXITSTATUS(status), *shared);
}

static void rounding(void) {
    static volatile double one = 1, three = 3, third;
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    for (int mode = 0; mode < 4; mode++) {
        fesetround(modes[mode]);
        feclearexcept(FE_ALL_EXCEPT);
        for (int i = 0; i < 5000; i++) third = one / three;
        printf("third %a, raised %#x\n", third, fetestexcept(FE_ALL_EXCEPT));
    }
}

int main(int count, char **arguments) {
    const char *ending = count > 1 ? arguments[1] : "";
    if (!strcmp(ending, "abort")) abort();
    if (!strcmp(ending, "fault")) *(volatile int *)0x1234 = 0;
#ifdef __aarch64__
    if (!strcmp(ending, "undefined")) __asm__(".inst 0xb8200020");
#endif
    if (!strcmp(ending, "exec")) execl("/proc/self/exe", "renamed", "name", NULL);
    if (!strcmp(ending, "name")) return puts(arguments[0]), 7;

    struct utsname names;
    uname(&names);
    printf("%s %lu %s\n", names.machine, getauxval(AT_PAGESZ), getenv("GREETING"));
    for (int i = 1; i < count; i++) printf("[%s]\n", arguments[i]);
    files(), memory(), signals(), processes(), rounding();
    return 3;
}
