// What runtimes and servers ask of the kernel. Each check names the manual page that says what is right.
// It works in the current folder, prints each check that fails, and last how many passed.
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define CHECK(condition) ((condition) ? (void)passed++ : (void)printf("line %d: %s\n", __LINE__, #condition))

static int passed;
static char *self;

// The status of a child that runs a function.
static int status_of(int (*child)(void)) {
    int status;
    fflush(stdout);
    if (!fork()) _exit(child());
    wait(&status);
    return status;
}

static sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

// epoll(7), timerfd_create(2), signalfd(2) and timer_create(2)
static void events(void) {
    int poller = epoll_create1(0), ends[2], timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event found[3];
    CHECK(!pipe(ends) && write(ends[1], "x", 1) == 1);
    CHECK(!timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    CHECK(poll(&(struct pollfd){timer, POLLIN}, 1, -1) == 1);
    epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN, {.u64 = 0x123456789}});
    epoll_ctl(poller, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN, {.u64 = 0xa00000000}});
    CHECK(epoll_wait(poller, found, 3, -1) == 2 && found[0].data.u64 + found[1].data.u64 == 0xb23456789);
    CHECK(!epoll_ctl(poller, EPOLL_CTL_DEL, timer, NULL) && epoll_wait(poller, found, 3, 0) == 1);

    sigset_t set = only(SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    timer_t id;
    struct signalfd_siginfo info;
    CHECK(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){{.sival_int = 7}, SIGRTMIN, SIGEV_SIGNAL}, &id));
    timer_settime(id, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    CHECK(read(signalfd(-1, &set, 0), &info, sizeof info) == sizeof info && info.ssi_int == 7);
}

// unix(7) and sendmmsg(2)
static void sockets(void) {
    int ends[2], type, file = memfd_create("passed", 0);
    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    CHECK(!getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) && type == SOCK_DGRAM);
    union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof file)]; } control = {
        {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    char text[8] = "";
    struct msghdr message = {.msg_iov = (struct iovec[]){{"ab", 2}, {"cde", 3}}, .msg_iovlen = 2,
                             .msg_control = &control, .msg_controllen = sizeof control};
    CHECK(sendmsg(ends[0], &message, 0) == 5);
    message.msg_iov = (struct iovec[]){{text, 1}, {text + 1, 3}};
    CHECK(recvmsg(ends[1], &message, 0) == 4 && !strcmp(text, "abcd") && message.msg_flags == MSG_TRUNC);
    CHECK(*(int *)CMSG_DATA(&control.header) > file);

    struct iovec parts[] = {{text, 1}, {text + 1, 2}};
    struct mmsghdr both[] = {{{.msg_iov = parts, .msg_iovlen = 1}}, {{.msg_iov = parts + 1, .msg_iovlen = 1}}};
    CHECK(sendmmsg(ends[0], both, 2, 0) == 2 && both[1].msg_len == 2);
    memset(text, 0, sizeof text);
    CHECK(recvmmsg(ends[1], both, 2, 0, NULL) == 2 && !strcmp(text, "abc"));
}

// socket(7) and fcntl(2)
static void options(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    struct timeval patience = {3, 500000}, told = {0}, before;
    setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    CHECK(!getsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &told, &(socklen_t){sizeof told}));
    CHECK(told.tv_sec == 3 && told.tv_usec == 500000);
    CHECK(!fcntl(ends[0], F_SETOWN, getpid()) && fcntl(ends[0], F_GETOWN) == getpid());
    CHECK(!fcntl(ends[0], F_SETSIG, SIGRTMIN) && fcntl(ends[0], F_GETSIG) == SIGRTMIN);

    union { struct cmsghdr header; char bytes[64]; } control = {0};
    struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof control};
    setsockopt(ends[1], SOL_SOCKET, SO_TIMESTAMP, &(int){1}, sizeof(int));
    gettimeofday(&before, NULL), send(ends[0], "", 0, 0), recvmsg(ends[1], &message, 0);
    memcpy(&told, CMSG_DATA(&control.header), sizeof told);
    CHECK(control.header.cmsg_len == CMSG_LEN(sizeof told) && labs(told.tv_sec - before.tv_sec) < 60);
}

// What the kernel's `get_timespec64` and `MINSIGSTKSZ` allow.
static void leniency(void) {
    static char stack[5120];
#ifdef __arm__
    const long nanosecond[] = {0, 0, 1, -1}, padded[] = {5, 0, 6, -1, 7, 0, 8, -1};
    struct stat status;
    int file = memfd_create("stamped", 0), word = 0;
    CHECK(!syscall(SYS_clock_nanosleep_time64, CLOCK_MONOTONIC, 0, nanosecond, NULL) &&
          syscall(SYS_futex_time64, &word, 0, 0, nanosecond) && errno == ETIMEDOUT &&
          !syscall(SYS_utimensat_time64, file, NULL, padded, 0) && !fstat(file, &status) && status.st_mtim.tv_nsec == 8);
    size_t least = 2048;
#else
    CHECK(nanosleep(&(struct timespec){0, 1 - (1l << 32)}, NULL) && errno == EINVAL);
    size_t least = 5120;
#endif
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = least}, NULL));
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

// mmap(2), mremap(2), msync(2), and the kernel's page on tagged pointers
static void mappings(void) {
    char *area = mmap(NULL, 4 * PAGE, READ_WRITE, PRIVATE, -1, 0);
    area[0] = 1, area[PAGE] = 2;
    CHECK(mremap(area, 4 * PAGE, 2 * PAGE, 0) == area && mremap(area, 2 * PAGE, 3 * PAGE, 0) == area);
    CHECK(area[PAGE] == 2 && area[2 * PAGE] == 0);
    mmap(area + 3 * PAGE, PAGE, PROT_READ, PRIVATE | MAP_FIXED, -1, 0);
    CHECK(mremap(area, 3 * PAGE, 9 * PAGE, 0) == MAP_FAILED && errno == ENOMEM);
    char *moved = mremap(area, 3 * PAGE, 9 * PAGE, MREMAP_MAYMOVE);
    CHECK(moved != area && moved[0] == 1 && moved[PAGE] == 2 && moved[8 * PAGE] == 0);
    CHECK(mincore(area, PAGE, (unsigned char[1]){0}) && errno == ENOMEM);
    CHECK(msync(area, PAGE, MS_ASYNC) && errno == ENOMEM && !msync(moved, PAGE, MS_ASYNC));

#ifdef __aarch64__
    volatile char *tagged = (char *)((uintptr_t)moved | 0x5aul << 56);
    tagged[1] = 3;
    CHECK(tagged[PAGE] == 2 && ((volatile char *)moved)[1] == 3);

    char *arena = mmap(NULL, 64ul << 30, READ_WRITE, PRIVATE | MAP_NORESERVE, -1, 0);
    CHECK(arena != MAP_FAILED && (arena[(64ul << 30) - 1] = 1) && !munmap(arena, 64ul << 30));
#else
    // The kernel's page on user helpers.
    int (*exchange)(int, int, int *) = (void *)0xffff0fc0, word = 1;
    CHECK(!exchange(1, 2, &word) && exchange(1, 3, &word) && word == 2);
    CHECK(((void *(*)(void))0xffff0fe0)() == __builtin_thread_pointer());
#endif
}

static sigjmp_buf recovery;
static siginfo_t last;
static sigset_t in_handler;
static volatile char *volatile nowhere;

static void note(int signal, siginfo_t *info, void *context) {
    last = *info;
    sigprocmask(SIG_BLOCK, NULL, &in_handler);
    if (signal == SIGBUS) siglongjmp(recovery, 1);
}

static void fault(int signal) { *nowhere = 1; }

static int fault_twice(void) {
    close(STDERR_FILENO);
    signal(SIGSEGV, fault);
    fault(0);
    return 0;
}

// sigaction(2), sigsuspend(2) and mmap(2)
static void signals(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL), sigaction(SIGBUS, &action, NULL), sigaction(SIGILL, &action, NULL);
    int file = memfd_create("short", 0);
    CHECK(!ftruncate(file, 100));
    volatile char *bytes = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, file, 0);
    if (!sigsetjmp(recovery, 1)) (void)bytes[5000];
    CHECK(last.si_signo == SIGBUS && last.si_code == BUS_ADRERR && last.si_addr == bytes + 5000);

    sigset_t first = only(SIGUSR1), second = only(SIGUSR2), now;
    sigprocmask(SIG_SETMASK, &first, NULL);
    raise(SIGUSR1), sigsuspend(&second);
    sigprocmask(SIG_BLOCK, NULL, &now);
    CHECK(sigismember(&in_handler, SIGUSR2) && sigismember(&now, SIGUSR1) && !sigismember(&now, SIGUSR2));
    raise(SIGUSR1);
    CHECK(ppoll(NULL, 0, NULL, &second) < 0 && errno == EINTR && sigismember(&in_handler, SIGUSR2));

    sigset_t illegal = only(SIGILL);
    sigprocmask(SIG_SETMASK, &illegal, NULL), raise(SIGILL);
    CHECK(last.si_signo == SIGUSR1);
    sigprocmask(SIG_UNBLOCK, &illegal, NULL);
    CHECK(last.si_signo == SIGILL);

    int status = status_of(fault_twice);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static size_t read_file(const char *path, void *contents, size_t room) {
    return fread(contents, 1, room, fopen(path, "r"));
}

// proc(5)
static void own_files(void) {
    static char text[1 << 16];
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) && !pthread_attr_getstack(&attributes, &bottom, &size));
    CHECK((size_t)&size - (size_t)bottom < size);
    CHECK(read_file("/proc/self/cmdline", text, sizeof text) == strlen(self) + 1 && !strcmp(text, self));
    CHECK(read_file("/proc/self/maps", text, sizeof text - 1) && strstr(text, "r-xp") && strstr(text, "/kernel\n"));
    ElfW(auxv_t) entries[64] = {0}, *entry = entries;
    read_file("/proc/self/auxv", entries, sizeof entries);
    while (entry->a_type && entry->a_type != AT_ENTRY) entry++;
    CHECK(entry->a_un.a_val == getauxval(AT_ENTRY));
}

static int is_limited(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    void *volatile small = malloc(1 << 20), *volatile large = malloc(1ul << 30);
    return limit.rlim_cur == 512 << 20 && small && !large;
}

static int inherit(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20});
    signal(SIGPIPE, SIG_IGN);
    close(STDIN_FILENO);
    return is_limited() ? execl(self, self, "heir", NULL) : 1;
}

static int heir(void) {
    return is_limited() && signal(SIGPIPE, SIG_DFL) == SIG_IGN && fcntl(STDIN_FILENO, F_GETFD) < 0 ? 42 : 2;
}

static int start_without_folder(void) {
    char *path = realpath(self, NULL);
    return syscall(SYS_execveat, -1, path, (char *[]){path, "one", "two", NULL}, NULL, 0);
}

static int end_thread(void) { return syscall(SYS_exit, 5); }

static void *fork_in_thread(void *status) {
    *(int *)status = status_of(end_thread);
    return NULL;
}

// execve(2), execveat(2), exit(2), getrlimit(2) and posix_spawn(3)
static void programs(void) {
    pid_t child;
    int status;
    CHECK(WEXITSTATUS(status_of(inherit)) == 42);
    CHECK(posix_spawn(&child, "./absent", NULL, NULL, (char *[]){"absent", NULL}, NULL) == ENOENT);
    FILE *script = fopen("script", "w");
    fprintf(script, "#!%s count\n", self), fclose(script), chmod("script", 0700);
    CHECK(!posix_spawn(&child, "./script", NULL, NULL, (char *[]){"script", "one", NULL}, NULL));
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 4);
    CHECK(WEXITSTATUS(status_of(start_without_folder)) == 3);
    pthread_t thread;
    pthread_create(&thread, NULL, fork_in_thread, &status), pthread_join(thread, NULL);
    CHECK(WEXITSTATUS(status) == 5);
}

__attribute__((noipa)) static int apply(int (*function)(int)) { return function(40); }

int main(int count, char **arguments) {
    if (count > 1) return strcmp(arguments[1], "heir") ? count : heir();
    self = arguments[0];
    events(), sockets(), options(), leniency(), mappings(), signals(), own_files(), programs();
    // Its trampoline needs an executable stack.
    int add_count(int value) { return value + 2 * count; }
    CHECK(apply(add_count) == 42);
    printf("%d passed\n", passed);
}
