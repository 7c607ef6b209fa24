//! The folders that jails are rooted in, and their removal.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use stdfuzz_case::protocol::JailKind;

use crate::child::own_command;
use crate::out::entries;

pub const JANITOR_COMMAND: &str = "__janitor";
const PREFIX: &str = "stdfuzz-jail-";

/// A private folder around the root, locked for as long as its jail lives.
pub struct JailFolder {
    path: PathBuf,
    _lock: File,
}

impl JailFolder {
    /// A namespace jail needs none, and so leaves nothing behind.
    pub fn for_kind(kind: JailKind) -> io::Result<Option<Self>> {
        (kind != JailKind::Namespace).then(Self::create).transpose()
    }

    fn create() -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let path =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(base())?.keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        let folder = Self { path, _lock: lock };
        fs::create_dir(folder.root())?;
        Ok(folder)
    }

    pub fn root(&self) -> PathBuf {
        self.path.join("root")
    }
}

impl Drop for JailFolder {
    fn drop(&mut self) {
        let _ = stdfuzz_jail::remove_hostile_tree(&self.path);
    }
}

/// In memory where there is room: a disk is several times slower, and wears.
fn base() -> PathBuf {
    let shared = Path::new("/dev/shm");
    let is_roomy = rustix::fs::statvfs(shared).is_ok_and(|it| it.f_bavail * it.f_frsize > 2 << 30);
    let is_writable = rustix::fs::access(shared, rustix::fs::Access::WRITE_OK).is_ok();
    if is_roomy && is_writable { shared.into() } else { std::env::temp_dir() }
}

/// Removes the folders of this user's runs that were killed.
pub fn remove_abandoned() {
    for path in entries(&base()) {
        let is_ours = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            && path
                .symlink_metadata()
                .is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw());
        // The root is made only once the lock is held.
        if is_ours
            && path.join("root").exists()
            && let Ok(lock) = File::open(&path)
            && lock.try_lock().is_ok()
        {
            drop(JailFolder { path, _lock: lock });
        }
    }
}

/// A process that removes the jails' folders if this one is killed.
pub struct Janitor(Child);

impl Janitor {
    pub fn start() -> io::Result<Self> {
        let mut command = own_command(JANITOR_COMMAND);
        command.env("TMPDIR", std::env::temp_dir()).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Runs in the child. Its input ends when its parent does.
    pub fn serve() {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        // The parent's locks and workers go a moment later.
        std::thread::sleep(Duration::from_millis(100));
        remove_abandoned();
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
