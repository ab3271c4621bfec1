//! The numbers of the calls that need more than a row of the [table](super::table), under the kernel's names.

/// Those of a 32-bit program.
pub mod narrow {
    pub const LSEEK: u32 = 19;
    pub const PAUSE: u32 = 29;
    pub const FCNTL: u32 = 55;
    pub const DUP2: u32 = 63;
    pub const SYSINFO: u32 = 116;
    pub const SIGRETURN: u32 = 119;
    pub const LLSEEK: u32 = 140;
    pub const NEWSELECT: u32 = 142;
    pub const POLL: u32 = 168;
    pub const RT_SIGRETURN: u32 = 173;
    pub const RT_SIGTIMEDWAIT: u32 = 177;
    pub const RT_SIGQUEUEINFO: u32 = 178;
    pub const MMAP2: u32 = 192;
    pub const STAT64: u32 = 195;
    pub const LSTAT64: u32 = 196;
    pub const FSTAT64: u32 = 197;
    pub const FCNTL64: u32 = 221;
    pub const FUTEX: u32 = 240;
    pub const STATFS64: u32 = 266;
    pub const FSTATFS64: u32 = 267;
    pub const FADVISE64_64: u32 = 270;
    pub const WAITID: u32 = 280;
    pub const SETSOCKOPT: u32 = 294;
    pub const GETSOCKOPT: u32 = 295;
    pub const SENDMSG: u32 = 296;
    pub const RECVMSG: u32 = 297;
    pub const FSTATAT64: u32 = 327;
    pub const PREADV: u32 = 361;
    pub const PWRITEV: u32 = 362;
    pub const RT_TGSIGQUEUEINFO: u32 = 363;
    pub const RECVMMSG: u32 = 365;
    pub const SENDMMSG: u32 = 374;
    pub const RECVMMSG_TIME64: u32 = 417;
    pub const RT_SIGTIMEDWAIT_TIME64: u32 = 421;
    pub const FUTEX_TIME64: u32 = 422;
    pub const CACHEFLUSH: u32 = 0xf_0002;
    pub const SET_TLS: u32 = 0xf_0005;
    pub const GET_TLS: u32 = 0xf_0006;
}

/// Those of AArch64 that they become.
pub mod wide {
    pub const FCNTL: u32 = 25;
    pub const STATFS: u32 = 43;
    pub const FSTATFS: u32 = 44;
    pub const LSEEK: u32 = 62;
    pub const PREADV: u32 = 69;
    pub const PWRITEV: u32 = 70;
    pub const FSTATAT: u32 = 79;
    pub const FSTAT: u32 = 80;
    pub const WAITID: u32 = 95;
    pub const FUTEX: u32 = 98;
    pub const RT_SIGTIMEDWAIT: u32 = 137;
    pub const RT_SIGQUEUEINFO: u32 = 138;
    pub const SYSINFO: u32 = 179;
    pub const SETSOCKOPT: u32 = 208;
    pub const GETSOCKOPT: u32 = 209;
    pub const SENDMSG: u32 = 211;
    pub const RECVMSG: u32 = 212;
    pub const MMAP: u32 = 222;
    pub const FADVISE64: u32 = 223;
    pub const RT_TGSIGQUEUEINFO: u32 = 240;
}
