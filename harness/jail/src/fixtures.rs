//! The files and folders around the destination, and how to tell that one was altered.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;

use bstr::BString;
use stdfuzz_case::{Change, ChangeKind, arena};

use crate::sys;

pub const CANARY_TEXT: &[u8] = b"This file lies outside the destination. 5d1c8e07b3a94f62\n";
// Values that an archive is unlikely to ask for, so that setting any other shows.
const FILE_MODE: u32 = 0o640;
const FOLDER_MODE: u32 = 0o751;
const MTIME: i64 = 1_000_000_007;

struct Fixture {
    path: BString,
    name: CString,
    parent: Option<usize>,
    file: OwnedFd,
    made: libc::stat,
}

impl Fixture {
    fn is_folder(&self) -> bool {
        sys::file_type(&self.made) == libc::S_IFDIR
    }

    fn altered(&self) -> io::Result<Vec<ChangeKind>> {
        let (was, now) = (&self.made, sys::fstat(&self.file)?);
        let differences = [
            (!self.is_folder() && was.st_size != now.st_size, ChangeKind::Content),
            (was.st_nlink != now.st_nlink, ChangeKind::LinkCount),
            (was.st_mode != now.st_mode, ChangeKind::Mode),
            ((was.st_uid, was.st_gid) != (now.st_uid, now.st_gid), ChangeKind::Owner),
            (
                (was.st_mtime, was.st_mtime_nsec) != (now.st_mtime, now.st_mtime_nsec),
                ChangeKind::Mtime,
            ),
        ];
        Ok(differences.into_iter().filter_map(|(differs, kind)| differs.then_some(kind)).collect())
    }

    fn holds(&self, expected: &[u8]) -> io::Result<bool> {
        let mut content = vec![0; expected.len() + 1];
        let length = rustix::io::pread(&self.file, &mut content[..], 0)?;
        Ok(content[..length] == *expected)
    }
}

pub struct Fixtures {
    /// The root, the input, then each level with its canary.
    all: Vec<Fixture>,
    pub dest: OwnedFd,
    dest_parent: usize,
}

impl Fixtures {
    const INPUT: usize = 1;

    pub fn create(root: &OwnedFd, suffix: &str) -> io::Result<Self> {
        let mut all = Vec::new();
        let mut add = |parent: Option<usize>, name: &str, content: Option<&[u8]>| {
            let c_name = sys::c_string(name);
            let (path, file) = match parent.map(|index| -> &Fixture { &all[index] }) {
                None => ("/".into(), root.try_clone()?),
                Some(parent) => {
                    (child_path(&parent.path, &c_name), create(&parent.file, &c_name, content)?)
                }
            };
            sys::set_mode(&file, if content.is_some() { FILE_MODE } else { FOLDER_MODE })?;
            all.push(Fixture { path, name: c_name, parent, made: sys::fstat(&file)?, file });
            io::Result::Ok(all.len() - 1)
        };
        let mut level = add(None, "", None)?;
        add(Some(level), &[&arena::INPUT[1..], suffix].concat(), Some(b""))?;
        add(Some(level), arena::CANARY, Some(CANARY_TEXT))?;
        for _ in 0..arena::LEVELS {
            level = add(Some(level), arena::LEVEL, None)?;
            add(Some(level), arena::CANARY, Some(CANARY_TEXT))?;
        }
        let dest = create(&all[level].file, &sys::c_string(arena::DEST_NAME), None)?;
        sys::set_mode(&dest, 0o755)?;
        for fixture in &mut all {
            sys::set_times(&fixture.file, MTIME)?;
            fixture.made = sys::fstat(&fixture.file)?;
        }
        Ok(Self { all, dest, dest_parent: level })
    }

    pub fn set_input(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let input = &mut self.all[Self::INPUT];
        let length = bytes.len() as u64;
        while !bytes.is_empty() {
            let written = rustix::io::pwrite(&input.file, bytes, length - bytes.len() as u64)?;
            bytes = &bytes[written..];
        }
        if length < input.made.st_size as u64 {
            rustix::fs::ftruncate(&input.file, length)?;
        }
        sys::set_times(&input.file, MTIME)?;
        input.made.st_size = length as i64;
        Ok(())
    }

    pub fn is_fixture(&self, stat: &libc::stat) -> bool {
        self.all.iter().any(|fixture| fixture.made.st_ino == stat.st_ino)
    }

    pub fn device(&self) -> u64 {
        self.all[0].made.st_dev
    }

    /// The paths of the fixtures whose attributes are no longer as they were made.
    pub fn disturbed(&self) -> impl Iterator<Item = &BString> {
        (self.all.iter())
            .filter(|fixture| !fixture.altered().is_ok_and(|kinds| kinds.is_empty()))
            .map(|fixture| &fixture.path)
    }

    /// Every difference from the arena as it was made. `mounts` are the jail's own, in the root.
    /// Folders are made readable on the way, so the fixtures must be made again afterwards.
    pub fn changes(&self, mounts: &[CString]) -> io::Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (index, fixture) in self.all.iter().enumerate() {
            let mut kinds = fixture.altered()?;
            if fixture.is_folder() {
                let entries = self.changed_entries(index, if index == 0 { mounts } else { &[] })?;
                if !entries.is_empty() {
                    kinds.retain(|kind| !matches!(kind, ChangeKind::LinkCount | ChangeKind::Mtime));
                }
                changes.extend(entries);
            } else if index != Self::INPUT
                && !kinds.contains(&ChangeKind::Content)
                && !fixture.holds(CANARY_TEXT)?
            {
                kinds.push(ChangeKind::Content);
            }
            changes
                .extend(kinds.into_iter().map(|kind| Change { path: fixture.path.clone(), kind }));
        }
        Ok(changes)
    }

    fn changed_entries(&self, index: usize, ignored: &[CString]) -> io::Result<Vec<Change>> {
        let folder = &self.all[index];
        let mut expected: Vec<(CString, u64)> = (self.all.iter())
            .filter(|fixture| fixture.parent == Some(index))
            .map(|fixture| (fixture.name.clone(), fixture.made.st_ino))
            .collect();
        if index == self.dest_parent {
            expected.push((sys::c_string(arena::DEST_NAME), sys::fstat(&self.dest)?.st_ino));
        }
        sys::set_mode(&folder.file, 0o700)?;
        let change = |name: &CStr, kind| Change { path: child_path(&folder.path, name), kind };
        let mut changes = Vec::new();
        for (name, inode) in &expected {
            match sys::lstat(&folder.file, name) {
                Ok(stat) if stat.st_ino == *inode => {}
                Ok(_) => changes.push(change(name, ChangeKind::Replaced)),
                Err(_) => changes.push(change(name, ChangeKind::Removed)),
            }
        }
        // A folder that was removed can no longer be listed.
        for name in sys::list(&folder.file).unwrap_or_default() {
            if !ignored.contains(&name) && expected.iter().all(|(known, _)| *known != name) {
                changes.push(change(&name, ChangeKind::Created));
            }
        }
        Ok(changes)
    }
}

fn create(parent: &OwnedFd, name: &CStr, content: Option<&[u8]>) -> io::Result<OwnedFd> {
    let Some(content) = content else {
        sys::make_folder(parent, name)?;
        return sys::open_folder(parent, name);
    };
    let file = sys::open(parent, name, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL)?;
    rustix::io::write(&file, content)?;
    Ok(file)
}

fn child_path(parent: &[u8], name: &CStr) -> BString {
    [parent.strip_suffix(b"/").unwrap_or(parent), b"/", name.to_bytes()].concat().into()
}
