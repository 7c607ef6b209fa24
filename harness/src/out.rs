//! The `--out` folder: its layout, and writing to it so that no reader sees half a file.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use stdfuzz_targets::{Case, Target};

use crate::error::{shown, usage};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    Corpus,
    Crashes,
    /// Hits that wait to be reduced.
    Pending,
    Reports,
}

#[derive(Clone)]
pub struct Out(PathBuf);

pub fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

impl Out {
    /// Makes the areas, each private and ignored by git: what they hold may be an undisclosed bug.
    pub fn create(root: &Path, areas: &[Area]) -> Result<Self> {
        let out = Self(root.to_owned());
        let create = |&area: &Area| -> io::Result<()> {
            let folder = out.area(area);
            fs::create_dir_all(root)?;
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            tempfile::tempfile_in(&folder)?;
            let ignore = folder.join(".gitignore");
            if ignore.symlink_metadata().is_ok() {
                Ok(())
            } else {
                fs::write(ignore, "/*\n!/published/\n")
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
        Self::create(&self.0, &[area])
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.0.strip_prefix(".").unwrap_or(&self.0).join(area.to_string())
    }

    pub fn folder(&self, area: Area, target: &Target) -> PathBuf {
        self.area(area).join(target.name)
    }

    /// Puts a file at `path`, in `area`, at once. A link that was there is replaced, not followed.
    pub fn replace(&self, area: Area, path: &Path, content: &[u8]) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.area(area))?;
            file.write_all(content)?;
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("writing {}", shown(path)))
    }

    /// Stores `case` under a name that follows from its content. Returns the path if it is new.
    pub fn save_case(&self, area: Area, case: &Case) -> Result<Option<PathBuf>> {
        let (folder, bytes) = (self.folder(area, case.target), case.encode());
        let path = folder.join(short_hash(&bytes));
        if path.exists() {
            return Ok(None);
        }
        fs::create_dir_all(&folder).with_context(|| format!("making {}", shown(&folder)))?;
        self.replace(area, &path, &bytes)?;
        Ok(Some(path))
    }

    /// The cases stored for `target`, by name. One that cannot be read is passed over with a warning.
    pub fn cases(
        &self,
        area: Area,
        target: &'static Target,
    ) -> impl Iterator<Item = (PathBuf, Case)> + use<> {
        entries(&self.folder(area, target)).into_iter().filter_map(move |path| {
            match read_case(&path) {
                Ok(case) if case.format().name == target.format.name => {
                    Some((path, Case { target, ..case }))
                }
                Ok(_) => None,
                Err(error) => {
                    eprintln!("warning: {} is passed over: {error}", shown(&path));
                    None
                }
            }
        })
    }
}

pub fn read_case(path: &Path) -> Result<Case> {
    anyhow::ensure!(path.symlink_metadata()?.is_file(), "it is not a regular file");
    Ok(Case::decode(&fs::read(path)?)?)
}

/// Sorted, and empty if there is no such folder.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}
