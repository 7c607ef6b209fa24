//! Which system calls are trapped, and which are refused outright.

use std::collections::BTreeMap;
use std::ffi::c_long;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::sys::PASS;

const X32_BIT: u32 = 0x4000_0000;

/// The same on every architecture, and missing from `libc` for some.
pub const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;
#[cfg(target_arch = "x86_64")]
pub const SYS_RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
pub const SYS_RENAMEAT: c_long = 38;

const EFFECTS: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_mkdirat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_mknodat,
    libc::SYS_unlinkat,
    SYS_RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    // Not emulated, so the reader is told that they do not exist.
    libc::SYS_openat2,
    libc::SYS_truncate,
];

const LOOKUPS: &[c_long] = &[
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_readlinkat,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
];

#[cfg(target_arch = "x86_64")]
const LEGACY_EFFECTS: &[c_long] = &[
    libc::SYS_open,
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_mknod,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(target_arch = "x86_64")]
const LEGACY_LOOKUPS: &[c_long] =
    &[libc::SYS_stat, libc::SYS_lstat, libc::SYS_readlink, libc::SYS_access];
#[cfg(target_arch = "aarch64")]
const LEGACY_EFFECTS: &[c_long] = &[];
#[cfg(target_arch = "aarch64")]
const LEGACY_LOOKUPS: &[c_long] = &[];

/// For programs: the network, other programs, and the other routes to a file.
const REFUSED: &[c_long] = &[
    libc::SYS_socket,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_io_uring_setup,
    libc::SYS_open_by_handle_at,
    libc::SYS_unshare,
    libc::SYS_chdir,
    libc::SYS_fchdir,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_SETXATTRAT,
    SYS_REMOVEXATTRAT,
    SYS_FILE_SETATTR,
];

pub(super) fn file_calls() -> Vec<c_long> {
    [EFFECTS, LEGACY_EFFECTS, LOOKUPS, LEGACY_LOOKUPS].concat()
}

/// Lookups far outnumber effects, so they are trapped only where they need redirecting.
pub fn apply(redirects_lookups: bool) -> Result<()> {
    let mut trapped = [EFFECTS, LEGACY_EFFECTS].concat();
    if redirects_lookups {
        trapped.extend(LOOKUPS.iter().chain(LEGACY_LOOKUPS));
    }
    let without_pass = SeccompCondition::new(5, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, PASS)?;
    add(&trapped, &[SeccompRule::new(vec![without_pass])?], SeccompAction::Trap)
}

/// For a process without the gate: of all the effects only `open` is left, which the kernel confines.
pub fn allow_only_opening() -> Result<()> {
    let mut refused = [EFFECTS, LEGACY_EFFECTS, REFUSED].concat();
    refused.retain(|call| ![libc::SYS_openat, libc::SYS_execve].contains(call));
    add(&refused, &[], SeccompAction::Errno(libc::EPERM as u32))
}

fn add(calls: &[c_long], rules: &[SeccompRule], action: SeccompAction) -> Result<()> {
    install(
        calls.iter().map(|&call| (call, rules.to_vec())).collect(),
        action,
        SeccompAction::Allow,
    )
}

pub(super) fn install(
    rules: BTreeMap<c_long, Vec<SeccompRule>>,
    action: SeccompAction,
    otherwise: SeccompAction,
) -> Result<()> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, otherwise, action, architecture)?;
    let program = [&refuse_x32()[..], &BpfProgram::try_from(filter)?].concat();
    Ok(seccompiler::apply_filter(&program)?)
}

/// An x32 call passes for x86-64, under a number that no rule names. No other ABI has such numbers.
fn refuse_x32() -> [sock_filter; 3] {
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32_BIT, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_filters_refuse_a_call_by_its_x32_number() {
        for install in [|| apply(false), allow_only_opening] {
            // A filter holds for the thread that installs it.
            let thread = std::thread::spawn(move || {
                install().unwrap();
                [0, X32_BIT].map(|bit| {
                    // SAFETY: `getpid` takes no arguments.
                    let result = unsafe { libc::syscall(libc::SYS_getpid | c_long::from(bit)) };
                    (result < 0).then(|| std::io::Error::last_os_error().raw_os_error().unwrap())
                })
            });
            assert_eq!(thread.join().unwrap(), [None, Some(libc::EPERM)]);
        }
    }
}
