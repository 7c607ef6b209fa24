//! What a trapped system call asks for.

use std::ffi::{CStr, c_char, c_long};
use std::os::fd::RawFd;

use stdfuzz_case::Operation;

use super::filter::{SYS_FCHMODAT2, SYS_RENAMEAT};

/// How the last component of a path is treated when it is a symbolic link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    Followed,
    /// Not followed, unless a slash comes after it.
    Examined,
    /// Made or removed, and never followed.
    Entry,
}

pub struct Operand<'a> {
    /// The argument that holds `dir`. The path is the next one.
    pub position: usize,
    pub dir: RawFd,
    /// `None` when the call is on the descriptor itself.
    pub path: Option<&'a CStr>,
    pub last: Last,
}

pub struct FileCall<'a> {
    /// Always one of the `*at` family, or a call on a descriptor.
    pub number: c_long,
    pub args: [usize; 5],
    /// `None` for a lookup.
    pub operation: Option<Operation>,
    pub target: Operand<'a>,
    /// The existing file of a link or a rename.
    pub source: Option<Operand<'a>>,
    pub symlink_text: Option<&'a CStr>,
}

impl FileCall<'_> {
    /// # Safety
    /// `args` must be those of a well-formed call, whose strings outlive the result.
    pub unsafe fn decode(number: c_long, args: [usize; 5]) -> Option<Self> {
        use Operation::{Chmod, Chown, Link, Mkdir, Remove, Rename, Symlink, Utime};
        let (number, args) = modern_form(number, args);
        let text = |at: usize| {
            // SAFETY: the caller vouches for the strings.
            (args[at] != 0).then(|| unsafe { CStr::from_ptr(args[at] as *const c_char) })
        };
        let operand = |position: usize, last| Operand {
            position,
            dir: args[position] as RawFd,
            path: text(position + 1)
                .filter(|path| !path.is_empty() || args[position] as RawFd == libc::AT_FDCWD),
            last,
        };
        let has = |at: usize, flag: i32| args[at] as i32 & flag != 0;
        let followed_unless = |examined| if examined { Last::Examined } else { Last::Followed };
        let by_flag = |at| operand(0, followed_unless(has(at, libc::AT_SYMLINK_NOFOLLOW)));
        let descriptor =
            || Operand { position: 0, dir: args[0] as RawFd, path: None, last: Last::Followed };

        let (operation, target) = match number {
            libc::SYS_openat => {
                let writes = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
                let operation = if has(2, writes) { Operation::Write } else { Operation::Read };
                (Some(operation), operand(0, followed_unless(has(2, libc::O_NOFOLLOW))))
            }
            libc::SYS_mknodat => {
                let operation = match args[2] as u32 & libc::S_IFMT {
                    libc::S_IFIFO => Operation::Mkfifo,
                    _ => Operation::Mknod,
                };
                (Some(operation), operand(0, Last::Entry))
            }
            libc::SYS_mkdirat => (Some(Mkdir), operand(0, Last::Entry)),
            libc::SYS_symlinkat => (Some(Symlink), operand(1, Last::Entry)),
            libc::SYS_linkat => (Some(Link), operand(2, Last::Entry)),
            libc::SYS_unlinkat => (Some(Remove), operand(0, Last::Entry)),
            SYS_RENAMEAT | libc::SYS_renameat2 => (Some(Rename), operand(2, Last::Entry)),
            libc::SYS_fchmod => (Some(Chmod), descriptor()),
            libc::SYS_fchmodat => (Some(Chmod), operand(0, Last::Followed)),
            SYS_FCHMODAT2 => (Some(Chmod), by_flag(3)),
            libc::SYS_fchown => (Some(Chown), descriptor()),
            libc::SYS_fchownat => (Some(Chown), by_flag(4)),
            libc::SYS_utimensat => (Some(Utime), by_flag(3)),
            libc::SYS_newfstatat | libc::SYS_faccessat2 => (None, by_flag(3)),
            libc::SYS_statx => (None, by_flag(2)),
            libc::SYS_faccessat => (None, operand(0, Last::Followed)),
            libc::SYS_readlinkat => (None, operand(0, Last::Examined)),
            _ => return None,
        };
        let source = match operation {
            Some(Link) => Some(operand(0, followed_unless(!has(4, libc::AT_SYMLINK_FOLLOW)))),
            Some(Rename) => Some(operand(0, Last::Entry)),
            _ => None,
        };
        let symlink_text = (operation == Some(Symlink)).then(|| text(0)).flatten();
        Some(Self { number, args, operation, target, source, symlink_text })
    }
}

#[cfg(target_arch = "x86_64")]
fn modern_form(number: c_long, args: [usize; 5]) -> (c_long, [usize; 5]) {
    const HERE: usize = libc::AT_FDCWD as usize;
    const NO_FOLLOW: usize = libc::AT_SYMLINK_NOFOLLOW as usize;
    let [first, second, third, ..] = args;
    let at = |number, flags| (number, [HERE, first, second, third, flags]);
    match number {
        libc::SYS_open => at(libc::SYS_openat, 0),
        libc::SYS_mkdir => at(libc::SYS_mkdirat, 0),
        libc::SYS_mknod => at(libc::SYS_mknodat, 0),
        libc::SYS_chmod => at(libc::SYS_fchmodat, 0),
        libc::SYS_chown => at(libc::SYS_fchownat, 0),
        libc::SYS_lchown => at(libc::SYS_fchownat, NO_FOLLOW),
        libc::SYS_readlink => at(libc::SYS_readlinkat, 0),
        libc::SYS_access => at(libc::SYS_faccessat, 0),
        libc::SYS_stat => (libc::SYS_newfstatat, [HERE, first, second, 0, 0]),
        libc::SYS_lstat => (libc::SYS_newfstatat, [HERE, first, second, NO_FOLLOW, 0]),
        libc::SYS_unlink => (libc::SYS_unlinkat, [HERE, first, 0, 0, 0]),
        libc::SYS_rmdir => (libc::SYS_unlinkat, [HERE, first, libc::AT_REMOVEDIR as usize, 0, 0]),
        libc::SYS_symlink => (libc::SYS_symlinkat, [first, HERE, second, 0, 0]),
        libc::SYS_link => (libc::SYS_linkat, [HERE, first, HERE, second, 0]),
        libc::SYS_rename => (SYS_RENAMEAT, [HERE, first, HERE, second, 0]),
        _ => (number, args),
    }
}

#[cfg(target_arch = "aarch64")]
fn modern_form(number: c_long, args: [usize; 5]) -> (c_long, [usize; 5]) {
    (number, args)
}
