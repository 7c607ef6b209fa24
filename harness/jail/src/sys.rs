//! System calls that pass the gate unseen, for the jail's own work.

use std::ffi::{CStr, CString, c_long};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

/// The gate lets a call through when this is its sixth argument, which no file call uses.
pub const PASS: u64 = 0x7374_6466_757a_7a21;

/// Returns the kernel's own result: a negated errno on failure.
///
/// [`PASS`] exists only inside the assembly. Left in a register, it would wave a later call through.
///
/// # Safety
/// The arguments must be valid for the call.
pub unsafe fn raw(number: c_long, args: [usize; 5]) -> isize {
    let result;
    // SAFETY: the caller vouches for the arguments; every register written is declared.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "movabs r9, {pass}", "syscall", "xor r9d, r9d",
            pass = const PASS,
            inlateout("rax") number as isize => result,
            in("rdi") args[0], in("rsi") args[1], in("rdx") args[2], in("r10") args[3],
            in("r8") args[4],
            out("r9") _, out("rcx") _, out("r11") _,
            options(nostack),
        );
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            "ldr x5, ={pass}", "svc 0", "mov x5, xzr",
            pass = const PASS,
            in("x8") number,
            inlateout("x0") args[0] as isize => result,
            in("x1") args[1], in("x2") args[2], in("x3") args[3], in("x4") args[4],
            out("x5") _,
            options(nostack),
        );
    }
    result
}

/// # Safety
/// As for [`raw`].
pub unsafe fn checked(number: c_long, args: [usize; 5]) -> io::Result<usize> {
    // SAFETY: passed on to the caller.
    let result = unsafe { raw(number, args) };
    usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result as i32))
}

/// A call whose first two arguments are a folder and a path.
///
/// # Safety
/// `rest` must be valid for the call.
unsafe fn at(number: c_long, dir: RawFd, path: &CStr, rest: [usize; 3]) -> io::Result<usize> {
    // SAFETY: `path` is a C string that outlives the call.
    unsafe { checked(number, [dir as usize, path.as_ptr() as usize, rest[0], rest[1], rest[2]]) }
}

pub fn open(dir: &OwnedFd, name: &CStr, flags: i32) -> io::Result<OwnedFd> {
    let flags = (flags | libc::O_NOFOLLOW | libc::O_CLOEXEC) as usize;
    // SAFETY: the rest are integers, and the new descriptor has no other owner.
    unsafe {
        let fd = at(libc::SYS_openat, dir.as_raw_fd(), name, [flags, 0o600, 0])?;
        Ok(OwnedFd::from_raw_fd(fd as RawFd))
    }
}

pub fn open_folder(dir: &OwnedFd, name: &CStr) -> io::Result<OwnedFd> {
    open(dir, name, libc::O_RDONLY | libc::O_DIRECTORY)
}

/// `openat2`, whose `resolve` flags keep the lookup under `dir`.
pub fn open_under(
    dir: RawFd,
    path: &CStr,
    flags: i32,
    mode: u32,
    resolve: u64,
) -> io::Result<OwnedFd> {
    let how = [u64::from(flags as u32), u64::from(mode), resolve];
    loop {
        // SAFETY: `how` has the layout of `struct open_how`.
        match unsafe { at(libc::SYS_openat2, dir, path, [how.as_ptr() as usize, 24, 0]) } {
            // SAFETY: the new descriptor has no other owner.
            Ok(fd) => return Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) }),
            // A rename or mount anywhere on the machine makes the kernel ask for another try.
            Err(error) if error.raw_os_error() == Some(libc::EAGAIN) => {}
            Err(error) => return Err(error),
        }
    }
}

pub fn stat_at(dir: RawFd, path: &CStr, flags: i32) -> io::Result<libc::stat> {
    let mut stat = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: the kernel fills the buffer when it succeeds.
    unsafe {
        at(libc::SYS_newfstatat, dir, path, [stat.as_mut_ptr() as usize, flags as usize, 0])?;
        Ok(stat.assume_init())
    }
}

pub fn lstat(dir: &OwnedFd, name: &CStr) -> io::Result<libc::stat> {
    stat_at(dir.as_raw_fd(), name, libc::AT_SYMLINK_NOFOLLOW)
}

pub fn fstat(file: &impl AsRawFd) -> io::Result<libc::stat> {
    stat_at(file.as_raw_fd(), c"", libc::AT_EMPTY_PATH)
}

pub fn read_link(dir: RawFd, name: &CStr) -> io::Result<Vec<u8>> {
    let mut target = [0; libc::PATH_MAX as usize];
    // SAFETY: the kernel writes at most `target.len()` bytes.
    let length = unsafe {
        at(libc::SYS_readlinkat, dir, name, [target.as_mut_ptr() as usize, target.len(), 0])?
    };
    Ok(target[..length].to_vec())
}

pub fn make_folder(dir: &OwnedFd, name: &CStr) -> io::Result<()> {
    // SAFETY: the rest are integers.
    unsafe { at(libc::SYS_mkdirat, dir.as_raw_fd(), name, [0o700, 0, 0]).map(drop) }
}

pub fn remove(dir: &OwnedFd, name: &CStr, is_folder: bool) -> io::Result<()> {
    let flags = if is_folder { libc::AT_REMOVEDIR } else { 0 };
    // SAFETY: the rest are integers.
    unsafe { at(libc::SYS_unlinkat, dir.as_raw_fd(), name, [flags as usize, 0, 0]).map(drop) }
}

/// `name` must not be a symbolic link, which this call would follow.
pub fn set_mode_at(dir: &OwnedFd, name: &CStr, mode: u32) -> io::Result<()> {
    // SAFETY: the rest are integers.
    unsafe { at(libc::SYS_fchmodat, dir.as_raw_fd(), name, [mode as usize, 0, 0]).map(drop) }
}

pub fn set_mode(file: &OwnedFd, mode: u32) -> io::Result<()> {
    let args = [file.as_raw_fd() as usize, mode as usize, 0, 0, 0];
    // SAFETY: the arguments are integers.
    unsafe { checked(libc::SYS_fchmod, args).map(drop) }
}

pub fn set_times(file: &OwnedFd, seconds: i64) -> io::Result<()> {
    let times = [libc::timespec { tv_sec: seconds, tv_nsec: 0 }; 2];
    let args = [file.as_raw_fd() as usize, 0, times.as_ptr() as usize, 0, 0];
    // SAFETY: `times` outlives the call, and a null path means the descriptor itself.
    unsafe { checked(libc::SYS_utimensat, args).map(drop) }
}

/// A folder's entries, sorted, without `.` and `..`.
pub fn list(dir: &OwnedFd) -> io::Result<Vec<CString>> {
    rustix::fs::seek(dir, rustix::fs::SeekFrom::Start(0))?;
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut entries = rustix::fs::RawDir::new(dir, &mut buffer);
    let mut names = Vec::new();
    while let Some(entry) = entries.next() {
        let entry = entry?;
        if entry.file_name() != c"." && entry.file_name() != c".." {
            names.push(entry.file_name().to_owned());
        }
    }
    names.sort_unstable();
    Ok(names)
}

pub fn c_string(text: impl Into<Vec<u8>>) -> CString {
    CString::new(text).expect("paths come from C strings or constants")
}

pub fn file_type(stat: &libc::stat) -> u32 {
    stat.st_mode & libc::S_IFMT
}
