//! The cases under `--out`: one file each, named by its content.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stdfuzz_targets::{Case, CaseError, Target};

use super::{Area, Out, entries, make_private_folder, short_hash};
use crate::error::shown;
use crate::terminal::say;

/// Well above any case of a 256 MiB input.
const LARGEST_CASE: u64 = 1 << 30;

pub enum Saved {
    New(PathBuf),
    AlreadyThere,
    /// It would pass `--max-disk`.
    OverQuota,
}

impl Out {
    /// `seen_on` ends the name of a waiting hit; see [`seen_on`].
    pub fn save_case(&self, area: Area, case: &Case, seen_on: Option<&str>) -> Result<Saved> {
        let (folder, bytes) = (self.folder(area, &case.target), case.encode());
        let path = folder
            .join(short_hash(&bytes) + &seen_on.map(|it| format!("-{it}")).unwrap_or_default());
        if path.exists() {
            return Ok(Saved::AlreadyThere);
        }
        if !self.take_quota(area, [bytes.len()]) {
            return Ok(Saved::OverQuota);
        }
        make_private_folder(&folder).with_context(|| format!("making {}", shown(&folder)))?;
        self.replace(area, &path, &bytes)?;
        Ok(Saved::New(path))
    }

    /// The cases stored for `target`, by name. A damaged one is set aside, with a warning.
    pub fn cases<'a>(
        &'a self,
        area: Area,
        target: &'a Target,
    ) -> impl Iterator<Item = (PathBuf, Case)> + 'a {
        entries(&self.folder(area, target.name())).into_iter().filter_map(move |path| {
            match read_case(&path).map(|it| target.adopt(it)) {
                Ok(Some(case)) => return Some((path, case)),
                Ok(None) => say!(
                    "warning: {} is passed over: it is for another target or call",
                    shown(&path)
                ),
                Err(error) if matches!(error.downcast_ref(), Some(CaseError::Damaged(_))) => {
                    self.set_aside(area, target, &path, &error);
                }
                // Another job has just set it aside.
                Err(_) if path.symlink_metadata().is_err() => {}
                // A later release of stdfuzz may read it.
                Err(error) => say!("warning: {} is passed over: {error}", shown(&path)),
            }
            None
        })
    }

    fn set_aside(&self, area: Area, target: &Target, path: &Path, why: &anyhow::Error) {
        let folder = self.area(area).join("damaged").join(target.name());
        let aside = folder.join(path.file_name().unwrap_or_default());
        match make_private_folder(&folder).and_then(|()| fs::rename(path, &aside)) {
            Ok(()) => say!("warning: {} is set aside in {}: {why}", shown(path), shown(&folder)),
            Err(_) if !path.exists() => {}
            Err(_) => say!("warning: {} is passed over: {why}", shown(path)),
        }
    }
}

/// The fingerprint of the code on which a waiting hit was seen, if its file's name has one.
pub fn seen_on(file: &Path) -> Option<&str> {
    Some(file.file_name()?.to_str()?.split_once('-')?.1).filter(|it| hex::decode(it).is_ok())
}

pub fn read_case(path: &Path) -> Result<Case> {
    let metadata = path.symlink_metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= LARGEST_CASE, "it is too large for a case");
    Ok(Case::decode(&fs::read(path)?)?)
}
