//! The `--out` folder: its layout, and writing to it so that no reader sees half a file.

mod cases;
mod lock;
mod quota;

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use stdfuzz_targets::is_target_name;

use crate::error::{shown, usage};
pub use cases::{Saved, read_case, seen_on};

/// Starts the name of a file or folder that is still being written.
pub const UNFINISHED: &str = ".unfinished-";

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    Corpus,
    Crashes,
    /// Hits that wait to be reduced.
    Pending,
    Reports,
    /// What other hosts have sent.
    Inbox,
}

#[derive(Clone)]
pub struct Out {
    root: PathBuf,
    quota: Option<Arc<quota::Quota>>,
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn short_hash(bytes: &[u8]) -> String {
    sha256(bytes)[..16].into()
}

/// Of those that can be read. An interpreter has tens of megabytes, so the hash is a quick one.
pub fn hash_of_files(files: impl Iterator<Item = impl AsRef<Path>>) -> String {
    let hashes = files.filter_map(|file| Some(libafl_bolts::hash_std(&fs::read(file).ok()?)));
    short_hash(&hashes.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}

impl Out {
    /// Makes the areas, each private and ignored by git: what they hold may be an undisclosed bug.
    pub fn create(root: &Path, areas: &[Area]) -> Result<Self> {
        let out = Self { root: root.to_owned(), quota: None };
        let create = |&area: &Area| -> io::Result<()> {
            let folder = out.area(area);
            fs::create_dir_all(root)?;
            make_private_folder(&folder)?;
            tempfile::tempfile_in(&folder)?;
            let ignore = folder.join(".gitignore");
            if ignore.symlink_metadata().is_ok() {
                Ok(())
            } else {
                out.put(area, &ignore, b"/*\n!/published/\n")
            }
        };
        // A folder of findings may have come from anyone.
        if let Some(link) =
            [Area::Crashes, Area::Reports].map(|it| out.area(it)).iter().find(|it| it.is_symlink())
        {
            return Err(usage!(
                "{} is a symbolic link; name the real folder with --out",
                shown(link)
            ));
        }
        let created = areas.iter().try_for_each(create);
        created.map_err(|error| usage!("--out {} cannot be written: {error}", shown(root)))?;
        Ok(out)
    }

    /// One that `fuzz` or `minimize` has made: the one that holds `finding`, if that is a folder.
    pub fn existing(root: &Path, finding: Option<&Path>) -> Result<Self> {
        let folder = finding.and_then(|it| it.canonicalize().ok()).filter(|it| it.is_dir());
        let root = folder.as_ref().and_then(|it| it.ancestors().nth(3)).unwrap_or(root);
        let out = Self::create(root, &[])?;
        if !out.area(Area::Crashes).is_dir() {
            return Err(usage!(
                "{} has no crashes/ folder; give the --out of a campaign",
                shown(root)
            ));
        }
        Ok(out)
    }

    pub fn with_area(&self, area: Area) -> Result<Self> {
        Self::create(&self.root, &[area])
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.root.strip_prefix(".").unwrap_or(&self.root).join(area.to_string())
    }

    pub fn folder(&self, area: Area, target: &str) -> PathBuf {
        self.area(area).join(target)
    }

    /// Other hosts' corpus entries. Their names follow from their content, so they share a folder.
    pub fn received_corpus(&self, target: &str) -> PathBuf {
        self.area(Area::Inbox).join("corpus").join(target)
    }

    /// Puts a file at `path`, in `area`, at once. A link that was there is replaced, not followed.
    pub fn replace(&self, area: Area, path: &Path, content: &[u8]) -> Result<()> {
        self.put(area, path, content).with_context(|| format!("writing {}", shown(path)))
    }

    fn put(&self, area: Area, path: &Path, content: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, self.area(area))?;
        file.as_file_mut().write_all(content)?;
        // Or a power cut could leave the name with nothing behind it.
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    }
}

/// The cases of every target in an area.
pub fn case_files(area: &Path) -> Vec<PathBuf> {
    let is_target =
        |it: &PathBuf| it.file_name().and_then(|it| it.to_str()).is_some_and(is_target_name);
    entries(area).into_iter().filter(is_target).flat_map(|it| entries(&it)).collect()
}

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(UNFINISHED.as_bytes()))
}

/// What git, a file manager or an archiver leaves in any folder.
pub fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let known = [".ds_store", "__macosx", "thumbs.db", "desktop.ini", ".directory", ".git"];
    let starts = ["._", ".gitignore", ".gitkeep"];
    known.contains(&&*name) || (starts.iter().any(|it| name.starts_with(it)) && !path.is_dir())
}

/// Sorted, without litter, and empty if there is no such folder.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.retain(|path| !is_litter(path));
    paths.sort();
    paths
}
