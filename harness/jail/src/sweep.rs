//! Lists and deletes a hostile tree: by descriptor, without recursion, following nothing.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use stdfuzz_case::{Node, NodeKind, Tree};

use crate::sys;

/// In seconds.
const LONGEST_CALL: u64 = 3600;

struct Level {
    node: Option<u32>,
    remaining: std::vec::IntoIter<CString>,
}

/// Deletes `names` from `top` and returns what they were. `checksum` picks the files to read.
pub fn sweep(
    top: &OwnedFd,
    names: Vec<CString>,
    checksum: impl Fn(&libc::stat) -> bool,
) -> io::Result<Tree> {
    let mut tree = Tree::default();
    let mut levels = vec![Level { node: None, remaining: names.into_iter() }];
    // One descriptor however deep the tree is: the way back is `..`.
    let mut below: Option<OwnedFd> = None;
    while let Some(level) = levels.last_mut() {
        let dir = below.as_ref().unwrap_or(top);
        let Some(name) = level.remaining.next() else {
            if let Some(index) = level.node {
                let parent = sys::open_folder(dir, c"..")?;
                let name = sys::c_string(tree.nodes[index as usize].name.to_vec());
                sys::remove(&parent, &name, true)?;
                below = Some(parent);
            }
            levels.pop();
            continue;
        };
        let stat = sys::lstat(dir, &name)?;
        let kind = match sys::file_type(&stat) {
            libc::S_IFDIR => NodeKind::Directory,
            libc::S_IFLNK => {
                NodeKind::Symlink { target: sys::read_link(dir.as_raw_fd(), &name)?.into() }
            }
            libc::S_IFREG => NodeKind::File {
                size: stat.st_size as u64,
                crc: checksum(&stat).then(|| crc_of(dir, &name, &stat)).transpose()?,
            },
            _ => NodeKind::Special,
        };
        let (index, is_folder) = (tree.nodes.len() as u32, kind == NodeKind::Directory);
        let mode = stat.st_mode & 0o7777;
        let is_set = stat.st_mtime.abs_diff(stat.st_ctime) > LONGEST_CALL;
        tree.nodes.push(Node {
            parent: level.node,
            name: name.to_bytes().into(),
            kind,
            mode,
            mtime: is_set.then(|| {
                i128::from(stat.st_mtime) * 1_000_000_000 + i128::from(stat.st_mtime_nsec)
            }),
            is_linked: !is_folder && stat.st_nlink > 1,
        });
        if is_folder {
            if mode & 0o700 != 0o700 {
                sys::set_mode_at(dir, &name, 0o700)?;
            }
            let child = sys::open_folder(dir, &name)?;
            levels.push(Level { node: Some(index), remaining: sys::list(&child)?.into_iter() });
            below = Some(child);
        } else {
            sys::remove(dir, &name, false)?;
        }
    }
    Ok(tree)
}

fn crc_of(dir: &OwnedFd, name: &CStr, stat: &libc::stat) -> io::Result<u32> {
    if stat.st_mode & 0o400 == 0 {
        sys::set_mode_at(dir, name, 0o600)?;
    }
    let mut file = File::from(sys::open(dir, name, libc::O_RDONLY)?);
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = [0; 16384];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// Removes the root folder of a jail whose process has ended.
pub fn remove_hostile_tree(root: &Path) -> io::Result<()> {
    rustix::fs::chmod(root, rustix::fs::Mode::RWXU)?;
    let top = OwnedFd::from(File::open(root)?);
    sweep(&top, sys::list(&top)?, |_| false)?;
    std::fs::remove_dir(root)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_hostile_tree_goes_and_what_it_points_at_stays() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, kept) = (scratch.path().join("root"), scratch.path().join("kept"));
        std::fs::create_dir(&root).unwrap();
        std::fs::create_dir(&kept).unwrap();
        std::fs::write(kept.join("file"), "content").unwrap();
        symlink(&kept, root.join("link")).unwrap();
        let mut dir = OwnedFd::from(File::open(&root).unwrap());
        rustix::fs::mkfifoat(&dir, "fifo", rustix::fs::Mode::empty()).unwrap();
        let name = sys::c_string("n".repeat(200));
        for _ in 0..3000 {
            sys::make_folder(&dir, &name).unwrap();
            let child = sys::open_folder(&dir, &name).unwrap();
            sys::set_mode(&dir, 0).unwrap();
            dir = child;
        }

        remove_hostile_tree(&root).unwrap();

        assert!(!root.exists());
        assert_eq!(std::fs::read(kept.join("file")).unwrap(), b"content");
    }
}
