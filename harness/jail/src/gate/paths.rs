//! Turns a path as the reader sees it into one that the kernel resolves to the same place.
//!
//! Landlock leaves `/` as the host's root and does not cover `chmod`, `chown` or `utime`. There,
//! every path is resolved with the arena as its root, so that none can name a file of the host.

use std::borrow::Cow;
use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use bstr::ByteSlice;

use super::decode::{Last, Operand};
use crate::confine::View;
use crate::sys;

pub struct Place<'a> {
    pub dir: RawFd,
    pub path: Cow<'a, CStr>,
    _anchor: Option<OwnedFd>,
}

fn failure(code: i32) -> io::Error {
    io::Error::from_raw_os_error(code)
}

impl View {
    /// Where `operand` leads. `changes` says that the call would alter what it finds.
    pub fn locate<'a>(&self, operand: &Operand<'a>, changes: bool) -> io::Result<Place<'a>> {
        let unchanged = |path| Place { dir: operand.dir, path: Cow::Borrowed(path), _anchor: None };
        let Some(path) = operand.path else {
            if changes {
                self.require_in_arena(operand.dir)?;
            }
            return Ok(unchanged(c""));
        };
        if let Some(place) = self.in_library(path) {
            return if changes { Err(failure(libc::EROFS)) } else { Ok(place) };
        }
        if changes && !path.to_bytes().starts_with(b"/") && operand.dir != libc::AT_FDCWD {
            self.require_in_arena(operand.dir)?;
        }
        if self.host_path.is_none() {
            return Ok(unchanged(path));
        }

        let bytes = path.to_bytes();
        if bytes.len() >= libc::PATH_MAX as usize {
            return Err(failure(libc::ENAMETOOLONG));
        }
        let trimmed = bytes.trim_end_with(|c| c == '/');
        let (parent, leaf) = bytes.split_at(trimmed.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let is_plain = !matches!(leaf, b"" | b"." | b"..") && !leaf.ends_with(b"/");
        if operand.last == Last::Followed || (operand.last == Last::Examined && !is_plain) {
            let file = self.resolve(operand.dir, path, libc::O_PATH, 0)?;
            let suffix = if operand.last == Last::Examined { "/" } else { "" };
            let path = sys::c_string(format!("/proc/self/fd/{}{suffix}", file.as_raw_fd()));
            return Ok(Place { dir: libc::AT_FDCWD, path: path.into(), _anchor: Some(file) });
        }
        let (parent, leaf): (&[u8], &[u8]) = match (parent, trimmed) {
            (_, b"") if !bytes.is_empty() => (b"/", b"."),
            (b"", _) => (b".", leaf),
            _ => (parent, leaf),
        };
        let folder = self.resolve(operand.dir, &sys::c_string(parent), libc::O_PATH, 0)?;
        Ok(Place {
            dir: folder.as_raw_fd(),
            path: sys::c_string(leaf).into(),
            _anchor: Some(folder),
        })
    }

    /// Opens `operand` where [`View::locate`] cannot serve: the file may be yet to be created,
    /// at the end of a link.
    pub fn open(&self, operand: &Operand, flags: i32, mode: u32) -> Option<io::Result<OwnedFd>> {
        let path = operand.path.filter(|path| !self.is_library(path))?;
        self.host_path.as_ref()?;
        // Unlike `open`, `openat2` refuses arguments that do not apply.
        let mode = if flags & libc::O_CREAT == 0 { 0 } else { mode & 0o7777 };
        let with_path = libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW | libc::O_CLOEXEC;
        let flags = if flags & libc::O_PATH == 0 { flags } else { flags & with_path };
        Some(self.resolve(operand.dir, path, flags, mode))
    }

    pub fn stat(&self, operand: &Operand) -> io::Result<libc::stat> {
        let place = self.locate(operand, false)?;
        let flags = if operand.last == Last::Followed { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
        sys::stat_at(place.dir, &place.path, flags | libc::AT_EMPTY_PATH)
    }

    pub fn is_library(&self, path: &CStr) -> bool {
        self.in_library(path).is_some()
    }

    fn in_library(&self, path: &CStr) -> Option<Place<'static>> {
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        self.libraries.iter().find_map(|(prefix, folder)| {
            let rest = path.strip_prefix(prefix).ok()?;
            stays_below(rest).then(|| Place {
                dir: folder.as_raw_fd(),
                path: sys::c_string([b"./", rest.as_os_str().as_bytes()].concat()).into(),
                _anchor: None,
            })
        })
    }

    fn resolve(&self, dir: RawFd, path: &CStr, flags: i32, mode: u32) -> io::Result<OwnedFd> {
        let in_root = |path: &CStr| {
            sys::open_under(self.root.as_raw_fd(), path, flags, mode, libc::RESOLVE_IN_ROOT)
        };
        if dir == libc::AT_FDCWD || path.to_bytes().starts_with(b"/") {
            return in_root(path);
        }
        if path == c".." && sys::fstat(&dir)?.st_ino != sys::fstat(&self.root)?.st_ino {
            return sys::open_under(dir, path, flags, mode, 0);
        }
        match sys::open_under(dir, path, flags, mode, libc::RESOLVE_BENEATH) {
            Err(error) if error.raw_os_error() == Some(libc::EXDEV) => in_root(&sys::c_string(
                [&self.arena_path(dir)?, &b"/"[..], path.to_bytes()].concat(),
            )),
            result => result,
        }
    }

    /// The path of an open file as the reader sees it, under Landlock.
    fn arena_path(&self, file: RawFd) -> io::Result<Vec<u8>> {
        let link = sys::c_string(format!("/proc/self/fd/{file}"));
        let path = sys::read_link(libc::AT_FDCWD, &link)?;
        let root = self.host_path.as_ref().ok_or_else(|| failure(libc::EROFS))?;
        let inside = Path::new(OsStr::from_bytes(&path)).strip_prefix(root);
        Ok([b"/", inside.map_err(|_| failure(libc::EROFS))?.as_os_str().as_bytes()].concat())
    }

    /// A library's file can be opened for reading, and its descriptor would allow `fchmod`.
    fn require_in_arena(&self, file: RawFd) -> io::Result<()> {
        if self.host_path.is_none() {
            // The libraries are mounted read-only, or belong to another user.
            return Ok(());
        }
        match self.arena_path(file) {
            // Only the arena holds paths too long for /proc to show.
            Err(error) if error.raw_os_error() == Some(libc::ENAMETOOLONG) => Ok(()),
            result => result.map(drop),
        }
    }
}

/// A library's search path often climbs a little, as in `lib-dynload/../..`.
fn stays_below(path: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::ParentDir => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.components().try_fold(0, step).is_some()
}
