//! The calls of a 32-bit program that are one of AArch64's with other arguments.

use Parameter::*;

/// How an argument of the 64-bit call is made. Structures have a [shape](super::shape).
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    /// The program gives none for it.
    Constant(i32),
    Signed,
    /// Also a pointer to something that has the same layout in both.
    Unsigned,
    /// Two registers, of which the first is an even one.
    Pair,
    In(&'static str),
    /// It is written if the call succeeds.
    Out(&'static str),
    /// It is read, and written back whether the call succeeds or not.
    Remaining(&'static str),
}

impl Parameter {
    /// How many it takes.
    pub fn registers(self) -> usize {
        match self {
            Constant(_) => 0,
            Pair => 2,
            _ => 1,
        }
    }
}

/// `timespec` and `timeval`.
pub const TIME: &str = "ll";
const TIMER: &str = "llll";
/// The `timespec` with seconds of 64 bits. Programs leave any bits in the padding behind the nanoseconds.
pub const TIME64: &str = "iiup";
const TIMER64: &str = "iiupiiup";
const LIMIT: &str = "rr";
pub const USAGE: &str = "llllllllllllllllll";
const ACTION: &str = "uuuii";
const STACK: &str = "uiu";

pub const HERE: Parameter = Constant(libc::AT_FDCWD);
pub const NOFOLLOW: Parameter = Constant(libc::AT_SYMLINK_NOFOLLOW);
pub const ZERO: Parameter = Constant(0);
const CREATE: Parameter = Constant(libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC);
const REMOVE: Parameter = Constant(libc::AT_REMOVEDIR);
const SIGCHLD: Parameter = Constant(libc::SIGCHLD);
const VFORK: Parameter = Constant(libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD);

/// The number of AArch64's call, and its parameters. Those that are left out are zero.
#[rustfmt::skip]
pub fn listed(number: u32) -> Option<(u32, &'static [Parameter])> {
    Some(match number {
        1 => (93, &[Signed]), // exit
        2 => (220, &[SIGCHLD]), // fork
        3 => (63, &[Signed, Unsigned, Unsigned]), // read
        4 => (64, &[Signed, Unsigned, Unsigned]), // write
        5 => (56, &[HERE, Unsigned, Signed, Unsigned]), // open
        6 => (57, &[Signed]), // close
        8 => (56, &[HERE, Unsigned, CREATE, Unsigned]), // creat
        9 => (37, &[HERE, Unsigned, HERE, Unsigned, ZERO]), // link
        10 => (35, &[HERE, Unsigned, ZERO]), // unlink
        11 => (221, &[Unsigned, Unsigned, Unsigned]), // execve
        12 => (49, &[Unsigned]), // chdir
        14 => (33, &[HERE, Unsigned, Unsigned, Unsigned]), // mknod
        15 => (53, &[HERE, Unsigned, Unsigned]), // chmod
        20 => (172, &[]), // getpid
        33 => (48, &[HERE, Unsigned, Signed]), // access
        36 => (81, &[]), // sync
        37 => (129, &[Signed, Signed]), // kill
        38 => (38, &[HERE, Unsigned, HERE, Unsigned]), // rename
        39 => (34, &[HERE, Unsigned, Unsigned]), // mkdir
        40 => (35, &[HERE, Unsigned, REMOVE]), // rmdir
        41 => (23, &[Signed]), // dup
        42 => (59, &[Unsigned, ZERO]), // pipe
        43 => (153, &[Out("llll")]), // times
        45 => (214, &[Unsigned]), // brk
        54 => (29, &[Signed, Unsigned, Unsigned]), // ioctl
        57 => (154, &[Signed, Signed]), // setpgid
        60 => (166, &[Unsigned]), // umask
        64 => (173, &[]), // getppid
        65 => (155, &[ZERO]), // getpgrp
        66 => (157, &[]), // setsid
        75 => (164, &[Signed, In(LIMIT)]), // setrlimit
        77 => (165, &[Signed, Out(USAGE)]), // getrusage
        78 => (169, &[Out(TIME), Unsigned]), // gettimeofday
        83 => (36, &[Unsigned, HERE, Unsigned]), // symlink
        85 => (78, &[HERE, Unsigned, Unsigned, Signed]), // readlink
        91 => (215, &[Unsigned, Unsigned]), // munmap
        92 => (45, &[Unsigned, Signed]), // truncate
        93 => (46, &[Signed, Signed]), // ftruncate
        94 => (52, &[Signed, Unsigned]), // fchmod
        96 => (141, &[Signed, Signed]), // getpriority
        97 => (140, &[Signed, Signed, Signed]), // setpriority
        104 => (103, &[Signed, In(TIMER), Out(TIMER)]), // setitimer
        105 => (102, &[Signed, Out(TIMER)]), // getitimer
        114 => (260, &[Signed, Unsigned, Signed, Out(USAGE)]), // wait4
        118 => (82, &[Signed]), // fsync
        120 => (220, &[Unsigned, Unsigned, Unsigned, Unsigned, Unsigned]), // clone
        122 => (160, &[Unsigned]), // uname
        125 => (226, &[Unsigned, Unsigned, Unsigned]), // mprotect
        132 => (155, &[Signed]), // getpgid
        133 => (50, &[Signed]), // fchdir
        143 => (32, &[Signed, Signed]), // flock
        144 => (227, &[Unsigned, Unsigned, Signed]), // msync
        145 => (65, &[Signed, Unsigned, Unsigned]), // readv
        146 => (66, &[Signed, Unsigned, Unsigned]), // writev
        147 => (156, &[Signed]), // getsid
        148 => (83, &[Signed]), // fdatasync
        150 => (228, &[Unsigned, Unsigned]), // mlock
        151 => (229, &[Unsigned, Unsigned]), // munlock
        154 => (118, &[Signed, Unsigned]), // sched_setparam
        155 => (121, &[Signed, Unsigned]), // sched_getparam
        156 => (119, &[Signed, Signed, Unsigned]), // sched_setscheduler
        157 => (120, &[Signed]), // sched_getscheduler
        158 => (124, &[]), // sched_yield
        159 => (125, &[Signed]), // sched_get_priority_max
        160 => (126, &[Signed]), // sched_get_priority_min
        162 => (101, &[In(TIME), Remaining(TIME)]), // nanosleep
        163 => (216, &[Unsigned, Unsigned, Unsigned, Unsigned, Unsigned]), // mremap
        172 => (167, &[Signed, Unsigned, Unsigned, Unsigned, Unsigned]), // prctl
        174 => (134, &[Signed, In(ACTION), Out(ACTION), Unsigned]), // rt_sigaction
        175 => (135, &[Signed, Unsigned, Unsigned, Unsigned]), // rt_sigprocmask
        176 => (136, &[Unsigned, Unsigned]), // rt_sigpending
        179 => (133, &[Unsigned, Unsigned]), // rt_sigsuspend
        180 => (67, &[Signed, Unsigned, Unsigned, Pair]), // pread64
        181 => (68, &[Signed, Unsigned, Unsigned, Pair]), // pwrite64
        183 => (17, &[Unsigned, Unsigned]), // getcwd
        184 => (90, &[Unsigned, Unsigned]), // capget
        186 => (132, &[In(STACK), Out(STACK)]), // sigaltstack
        187 => (71, &[Signed, Signed, Remaining("l"), Unsigned]), // sendfile
        190 => (220, &[VFORK]), // vfork
        191 => (163, &[Signed, Out(LIMIT)]), // ugetrlimit
        193 => (45, &[Unsigned, Pair]), // truncate64
        194 => (46, &[Signed, Pair]), // ftruncate64
        198 => (54, &[HERE, Unsigned, Signed, Signed, NOFOLLOW]), // lchown
        199 => (174, &[]), // getuid
        200 => (176, &[]), // getgid
        201 => (175, &[]), // geteuid
        202 => (177, &[]), // getegid
        203 => (145, &[Signed, Signed]), // setreuid
        204 => (143, &[Signed, Signed]), // setregid
        205 => (158, &[Signed, Unsigned]), // getgroups
        206 => (159, &[Signed, Unsigned]), // setgroups
        207 => (55, &[Signed, Signed, Signed]), // fchown
        208 => (147, &[Signed, Signed, Signed]), // setresuid
        209 => (148, &[Unsigned, Unsigned, Unsigned]), // getresuid
        210 => (149, &[Signed, Signed, Signed]), // setresgid
        211 => (150, &[Unsigned, Unsigned, Unsigned]), // getresgid
        212 => (54, &[HERE, Unsigned, Signed, Signed, ZERO]), // chown
        213 => (146, &[Signed]), // setuid
        214 => (144, &[Signed]), // setgid
        217 => (61, &[Signed, Unsigned, Unsigned]), // getdents64
        219 => (232, &[Unsigned, Unsigned, Unsigned]), // mincore
        220 => (233, &[Unsigned, Unsigned, Signed]), // madvise
        224 => (178, &[]), // gettid
        225 => (213, &[Signed, Pair, Unsigned]), // readahead
        226 => (5, &[Unsigned, Unsigned, Unsigned, Unsigned, Signed]), // setxattr
        227 => (6, &[Unsigned, Unsigned, Unsigned, Unsigned, Signed]), // lsetxattr
        228 => (7, &[Signed, Unsigned, Unsigned, Unsigned, Signed]), // fsetxattr
        229 => (8, &[Unsigned, Unsigned, Unsigned, Unsigned]), // getxattr
        230 => (9, &[Unsigned, Unsigned, Unsigned, Unsigned]), // lgetxattr
        231 => (10, &[Signed, Unsigned, Unsigned, Unsigned]), // fgetxattr
        232 => (11, &[Unsigned, Unsigned, Unsigned]), // listxattr
        233 => (12, &[Unsigned, Unsigned, Unsigned]), // llistxattr
        234 => (13, &[Signed, Unsigned, Unsigned]), // flistxattr
        235 => (14, &[Unsigned, Unsigned]), // removexattr
        236 => (15, &[Unsigned, Unsigned]), // lremovexattr
        237 => (16, &[Signed, Unsigned]), // fremovexattr
        238 => (130, &[Signed, Signed]), // tkill
        239 => (71, &[Signed, Signed, Unsigned, Unsigned]), // sendfile64
        241 => (122, &[Signed, Unsigned, Unsigned]), // sched_setaffinity
        242 => (123, &[Signed, Unsigned, Unsigned]), // sched_getaffinity
        248 => (94, &[Signed]), // exit_group
        250 => (20, &[ZERO]), // epoll_create
        251 => (21, &[Signed, Signed, Signed, Unsigned]), // epoll_ctl
        252 => (22, &[Signed, Unsigned, Signed, Signed]), // epoll_wait
        256 => (96, &[Unsigned]), // set_tid_address
        257 => (107, &[Signed, In("uiii"), Unsigned]), // timer_create
        258 => (110, &[Signed, Signed, In(TIMER), Out(TIMER)]), // timer_settime
        259 => (108, &[Signed, Out(TIMER)]), // timer_gettime
        260 => (109, &[Signed]), // timer_getoverrun
        261 => (111, &[Signed]), // timer_delete
        263 => (113, &[Signed, Out(TIME)]), // clock_gettime
        264 => (114, &[Signed, Out(TIME)]), // clock_getres
        265 => (115, &[Signed, Signed, In(TIME), Remaining(TIME)]), // clock_nanosleep
        268 => (131, &[Signed, Signed, Signed]), // tgkill
        281 => (198, &[Signed, Signed, Signed]), // socket
        282 => (200, &[Signed, Unsigned, Signed]), // bind
        283 => (203, &[Signed, Unsigned, Signed]), // connect
        284 => (201, &[Signed, Signed]), // listen
        285 => (202, &[Signed, Unsigned, Unsigned]), // accept
        286 => (204, &[Signed, Unsigned, Unsigned]), // getsockname
        287 => (205, &[Signed, Unsigned, Unsigned]), // getpeername
        288 => (199, &[Signed, Signed, Signed, Unsigned]), // socketpair
        289 => (206, &[Signed, Unsigned, Unsigned, Unsigned]), // send
        290 => (206, &[Signed, Unsigned, Unsigned, Unsigned, Unsigned, Signed]), // sendto
        291 => (207, &[Signed, Unsigned, Unsigned, Unsigned]), // recv
        292 => (207, &[Signed, Unsigned, Unsigned, Unsigned, Unsigned, Unsigned]), // recvfrom
        293 => (210, &[Signed, Signed]), // shutdown
        316 => (26, &[ZERO]), // inotify_init
        317 => (27, &[Signed, Unsigned, Unsigned]), // inotify_add_watch
        318 => (28, &[Signed, Signed]), // inotify_rm_watch
        322 => (56, &[Signed, Unsigned, Signed, Unsigned]), // openat
        323 => (34, &[Signed, Unsigned, Unsigned]), // mkdirat
        324 => (33, &[Signed, Unsigned, Unsigned, Unsigned]), // mknodat
        325 => (54, &[Signed, Unsigned, Signed, Signed, Signed]), // fchownat
        328 => (35, &[Signed, Unsigned, Signed]), // unlinkat
        329 => (38, &[Signed, Unsigned, Signed, Unsigned]), // renameat
        330 => (37, &[Signed, Unsigned, Signed, Unsigned, Signed]), // linkat
        331 => (36, &[Unsigned, Signed, Unsigned]), // symlinkat
        332 => (78, &[Signed, Unsigned, Unsigned, Signed]), // readlinkat
        333 => (53, &[Signed, Unsigned, Unsigned]), // fchmodat
        334 => (48, &[Signed, Unsigned, Signed]), // faccessat
        335 => (72, &[Signed, Unsigned, Unsigned, Unsigned, Remaining(TIME), In("uu")]), // pselect6
        336 => (73, &[Unsigned, Unsigned, Remaining(TIME), Unsigned, Unsigned]), // ppoll
        340 => (76, &[Signed, Unsigned, Signed, Unsigned, Unsigned, Unsigned]), // splice
        342 => (77, &[Signed, Signed, Unsigned, Unsigned]), // tee
        343 => (75, &[Signed, Unsigned, Unsigned, Unsigned]), // vmsplice
        345 => (168, &[Unsigned, Unsigned]), // getcpu
        346 => (22, &[Signed, Unsigned, Signed, Signed, Unsigned, Unsigned]), // epoll_pwait
        348 => (88, &[Signed, Unsigned, In(TIMER), Signed]), // utimensat
        350 => (85, &[Signed, Signed]), // timerfd_create
        351 => (19, &[Unsigned, ZERO]), // eventfd
        352 => (47, &[Signed, Signed, Pair, Pair]), // fallocate
        353 => (86, &[Signed, Signed, In(TIMER), Out(TIMER)]), // timerfd_settime
        354 => (87, &[Signed, Out(TIMER)]), // timerfd_gettime
        355 => (74, &[Signed, Unsigned, Unsigned, Signed]), // signalfd4
        356 => (19, &[Unsigned, Signed]), // eventfd2
        357 => (20, &[Signed]), // epoll_create1
        358 => (24, &[Signed, Signed, Signed]), // dup3
        359 => (59, &[Unsigned, Signed]), // pipe2
        360 => (26, &[Signed]), // inotify_init1
        366 => (242, &[Signed, Unsigned, Unsigned, Signed]), // accept4
        369 => (261, &[Signed, Signed, Unsigned, Unsigned]), // prlimit64
        373 => (267, &[Signed]), // syncfs
        382 => (276, &[Signed, Unsigned, Signed, Unsigned, Unsigned]), // renameat2
        384 => (278, &[Unsigned, Unsigned, Unsigned]), // getrandom
        385 => (279, &[Unsigned, Unsigned]), // memfd_create
        387 => (281, &[Signed, Unsigned, Unsigned, Unsigned, Signed]), // execveat
        389 => (283, &[Signed, Unsigned, Signed]), // membarrier
        391 => (285, &[Signed, Unsigned, Signed, Unsigned, Unsigned, Unsigned]), // copy_file_range
        397 => (291, &[Signed, Unsigned, Signed, Unsigned, Unsigned]), // statx
        403 => (113, &[Signed, Unsigned]), // clock_gettime64
        406 => (114, &[Signed, Unsigned]), // clock_getres_time64
        407 => (115, &[Signed, Signed, In(TIME64), Unsigned]), // clock_nanosleep_time64
        408 => (108, &[Signed, Unsigned]), // timer_gettime64
        409 => (110, &[Signed, Signed, In(TIMER64), Unsigned]), // timer_settime64
        410 => (87, &[Signed, Unsigned]), // timerfd_gettime64
        411 => (86, &[Signed, Signed, In(TIMER64), Unsigned]), // timerfd_settime64
        412 => (88, &[Signed, Unsigned, In(TIMER64), Signed]), // utimensat_time64
        413 => (72, &[Signed, Unsigned, Unsigned, Unsigned, Remaining(TIME64), In("uu")]), // pselect6_time64
        414 => (73, &[Unsigned, Unsigned, Remaining(TIME64), Unsigned, Unsigned]), // ppoll_time64
        434 => (434, &[Signed, Unsigned]), // pidfd_open
        436 => (436, &[Unsigned, Unsigned, Unsigned]), // close_range
        439 => (439, &[Signed, Unsigned, Signed, Signed]), // faccessat2
        441 => (441, &[Signed, Unsigned, Signed, In(TIME64), Unsigned, Unsigned]), // epoll_pwait2
        _ => return None,
    })
}
