//! The system calls that jailed code may make. Any other fails as if the kernel lacked it.

use std::collections::BTreeMap;
use std::ffi::c_long;

use anyhow::Result;
#[allow(clippy::wildcard_imports, reason = "it is a list of their names")]
use libc::*;
use seccompiler::SeccompCmpOp::{Eq, Ne};
use seccompiler::{SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::filter::{self, install};

/// They act on this process alone, or on descriptors that it holds.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev, SYS_pwrite64,
    SYS_pwritev, SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_fstat,
    SYS_fstatfs, SYS_statfs, SYS_getdents64, SYS_getcwd, SYS_ftruncate, SYS_fallocate, SYS_fsync,
    SYS_fdatasync, SYS_copy_file_range, SYS_flock, SYS_umask, SYS_getxattr, SYS_lgetxattr,
    SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_futex,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_sigaltstack,
    SYS_setitimer, SYS_getitimer, SYS_restart_syscall, SYS_clock_gettime, SYS_clock_getres,
    SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_times, SYS_getrusage, SYS_getrandom,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getuid, SYS_geteuid, SYS_getgid,
    SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_uname, SYS_sysinfo,
    SYS_sched_getaffinity, SYS_sched_yield, SYS_set_robust_list, SYS_rseq, SYS_wait4, SYS_waitid,
    SYS_exit, SYS_exit_group, SYS_pipe2, SYS_eventfd2, SYS_ppoll, SYS_pselect6, SYS_epoll_create1,
    SYS_epoll_ctl, SYS_epoll_pwait, SYS_socketpair, SYS_getsockname, SYS_getsockopt, SYS_recvfrom,
    SYS_setsockopt, SYS_shutdown,
];
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const LEGACY_HARMLESS: &[c_long] = &[
    SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait, SYS_alarm, SYS_pause, SYS_time,
    SYS_getpgrp, SYS_getrlimit, SYS_setrlimit, SYS_sendfile,
];
#[cfg(target_arch = "aarch64")]
const LEGACY_HARMLESS: &[c_long] = &[];

/// What the C library's `fork` passes to `clone`. Threads and `vfork` have other flags.
const FORK: c_int = CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD;
const F_SETOWN_EX: c_int = 15;

/// It must be the last filter, since it does not let another be added.
pub fn apply(may_fork: bool) -> Result<()> {
    let when = |all: &[(u8, SeccompCmpOp, i64)]| -> Result<SeccompRule> {
        let condition = |(at, operator, value): (u8, SeccompCmpOp, i64)| {
            SeccompCondition::new(at, SeccompCmpArgLen::Dword, operator, u64::from(value as u32))
        };
        Ok(SeccompRule::new(all.iter().cloned().map(condition).collect::<Result<_, _>>()?)?)
    };
    let own = i64::from(std::process::id());
    let no_address = SeccompCondition::new(4, SeccompCmpArgLen::Qword, Eq, 0)?;
    let requests =
        [FIOCLEX, FIONCLEX, FIONBIO, FIONREAD, TCGETS].map(|it| when(&[(1, Eq, it as _)]));
    let mut calls = BTreeMap::from([
        (SYS_kill, vec![when(&[(0, Eq, own)])?]),
        (SYS_tgkill, vec![when(&[(0, Eq, own)])?]),
        (SYS_prlimit64, vec![when(&[(0, Eq, 0)])?]),
        // A descriptor's owner is sent signals.
        (SYS_fcntl, vec![when(&[(1, Ne, F_SETOWN.into()), (1, Ne, F_SETOWN_EX.into())])?]),
        (SYS_ioctl, requests.into_iter().collect::<Result<_>>()?),
        // Packet tools list the interfaces as they are imported. Such a socket reaches only the kernel.
        (SYS_socket, vec![when(&[(0, Eq, AF_NETLINK.into()), (2, Eq, NETLINK_ROUTE.into())])?]),
        (SYS_bind, vec![when(&[(2, Eq, size_of::<sockaddr_nl>() as i64)])?]),
        // With an address, one of a pair of sockets could reach another's.
        (SYS_sendto, vec![SeccompRule::new(vec![no_address])?]),
        (SYS_prctl, vec![when(&[(0, Eq, PR_SET_PDEATHSIG.into()), (1, Eq, SIGKILL.into())])?]),
    ]);
    calls.extend(
        may_fork
            .then(|| when(&[(0, Eq, FORK.into())]))
            .transpose()?
            .map(|it| (SYS_clone, vec![it])),
    );
    let plain = [HARMLESS, LEGACY_HARMLESS, &filter::file_calls()].concat();
    calls.extend(plain.into_iter().map(|call| (call, Vec::new())));
    install(calls, SeccompAction::Allow, SeccompAction::Errno(ENOSYS as u32))
}
