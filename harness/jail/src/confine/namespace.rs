//! User, mount and network namespaces around a capped tmpfs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::process;
use rustix::thread::UnshareFlags;
use stdfuzz_case::arena;
use stdfuzz_case::protocol::JailSpec;

use super::{NOBODY, View, open};
use crate::{FILE_LIMIT, OUTPUT_LIMIT, sys};

/// The root is mounted over this, in the new namespace only. It exists, and holds no library.
const MOUNT_POINT: &str = "/proc";

pub fn enter(spec: &JailSpec) -> Result<View> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let flags =
        UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC;
    // SAFETY: the file descriptor table is not among what is unshared.
    unsafe { rustix::thread::unshare_unsafe(flags) }.context("creating namespaces")?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{NOBODY} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{NOBODY} {group} 1")))
        .context("mapping the user into the namespace")?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .context("mounting inside the namespace")?;

    // The gate stops a run well before these caps, at the same point in every kind of jail.
    let caps = format!("size={},nr_inodes={}", 3 * OUTPUT_LIMIT, 2 * FILE_LIMIT);
    mount_tmpfs(Path::new(MOUNT_POINT), &caps)?;
    mount_libraries(spec)?;
    process::chdir(MOUNT_POINT)?;
    process::pivot_root(".", ".").context("pivot_root")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    process::chdir("/")?;
    Ok(View { root: open(Path::new("/"))?, host_path: None, libraries: Vec::new() })
}

fn mount_tmpfs(at: &Path, options: &str) -> Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount::mount("tmpfs", at, "tmpfs", flags, sys::c_string(options).as_c_str())
        .context("mounting a tmpfs")
}

fn mount_libraries(spec: &JailSpec) -> Result<()> {
    let top = Path::new(MOUNT_POINT).join(&arena::LIBRARIES[1..]);
    fs::create_dir(&top)?;
    mount_tmpfs(&top, "size=1m")?;
    let mut libraries: Vec<_> = spec.libraries.iter().filter(|path| path.is_dir()).collect();
    libraries.sort();
    libraries.dedup_by(|inner, outer| inner.starts_with(outer));
    for library in libraries {
        let inside = top.join(library.strip_prefix("/")?);
        fs::create_dir_all(&inside)?;
        mount::mount_bind_recursive(library, &inside)
            .with_context(|| format!("mounting {}", library.display()))?;
    }
    make_read_only(&top)
}

/// `mount_setattr`, because a remount does not reach the mounts below.
fn make_read_only(top: &Path) -> Result<()> {
    let path = sys::c_string(top.as_os_str().as_encoded_bytes());
    let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, 0, 0];
    let args = [
        libc::AT_FDCWD as usize,
        path.as_ptr() as usize,
        libc::AT_RECURSIVE as usize,
        attributes.as_ptr() as usize,
        size_of_val(&attributes),
    ];
    // SAFETY: `attributes` has the layout of `struct mount_attr`; both pointers outlive the call.
    unsafe { sys::checked(libc::SYS_mount_setattr, args) }
        .context("making the interpreter read-only (needs Linux 5.12)")?;
    Ok(())
}
