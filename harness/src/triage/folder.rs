//! A finding's folder. It appears whole or not at all, and is never without its files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use stdfuzz_oracles::Oracle;
use stdfuzz_targets::{Case, builtin};
use walkdir::{DirEntry, WalkDir};

use super::finding::SCHEMA;
use super::id::{check_id, is_id};
use super::markdown::markdown;
use super::repro::Scripts;
use super::{Finding, Record};
use crate::error::shown;
use crate::out::{
    Area, Out, UNFINISHED, is_litter, is_unfinished, make_private_folder, read_case, sha256,
};
use crate::python::source::ATHERIS;

/// Whether it is meant to be a finding's folder, however little of that is there.
pub fn is_finding_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_oracle = name.split('-').next().is_some_and(|it| it.parse::<Oracle>().is_ok());
    let has = |name| path.join(name).symlink_metadata().is_ok();
    (has_oracle && check_id(&name).is_ok())
        || has("finding.json")
        || (has("case") && ["input", "repro.py", "report.md"].into_iter().any(has))
}

/// What should be findings in a `crashes/`, at any depth, and whatever could hide one.
pub fn finding_folders(crashes: &Path) -> Vec<PathBuf> {
    let is_wanted = |it: &DirEntry| {
        !is_litter(it.path()) && !is_unfinished(it.path()) && it.path() != crashes.join("published")
    };
    let mut walk =
        WalkDir::new(crashes).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let mut folders = Vec::new();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if is_finding_folder(entry.path()) || entry.path_is_symlink() => {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                folders.push(entry.into_path());
            }
            // In the place of a target's folder.
            Ok(entry)
                if entry.depth() == 1
                    && entry.file_type().is_file()
                    && entry.file_name().to_str().and_then(builtin::named).is_some() =>
            {
                folders.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => folders.extend(error.path().filter(|it| it.exists()).map(Into::into)),
        }
    }
    folders
}

/// The findings that were joined to the one in `folder`, or to one that it replaced.
pub fn joined_folders(folder: &Path) -> Vec<PathBuf> {
    let inside = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    let is_joined = |it: &DirEntry| {
        it.file_type().is_dir() && check_id(&it.file_name().to_string_lossy()).is_ok()
    };
    inside.filter(is_joined).map(DirEntry::into_path).collect()
}

fn read_text(folder: &Path, name: &str) -> Result<String> {
    String::from_utf8(read_file(folder, name)?).context(name.to_owned())
}

fn read_file(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    let read = || {
        ensure!(path.symlink_metadata()?.is_file(), "it is not a regular file");
        Ok(fs::read(&path)?)
    };
    read().context(name.to_owned())
}

impl Record {
    pub fn read(folder: &Path) -> Result<Self> {
        let text = read_text(folder, "finding.json")?;
        let record: Self = serde_json::from_str(&text).context("finding.json")?;
        ensure!(record.ids().all(is_id), "its id is not one that stdfuzz gives");
        ensure!(record.schema <= SCHEMA, "it has schema {}; upgrade stdfuzz", record.schema);
        Ok(record.classed_by_blame())
    }

    /// With its case, which must be the one that it was written with.
    pub fn read_whole(folder: &Path) -> Result<(Self, Case)> {
        let (record, file) = (Self::read(folder)?, folder.join("case"));
        let case = read_case(&file).context("case")?;
        ensure!(case.target == record.target, "its case is for another target");
        let hash = sha256(&fs::read(file)?);
        ensure!(record.case_sha256.iter().all(|it| *it == hash), "its case has been changed");
        Ok((record, case))
    }

    fn json(&self) -> Result<Vec<u8>> {
        Ok((serde_json::to_string_pretty(self)? + "\n").into_bytes())
    }

    /// Puts this record in a folder that exists.
    pub(super) fn rewrite(&self, out: &Out, folder: &Path) -> Result<()> {
        out.replace(Area::Crashes, &folder.join("finding.json"), &self.json()?)?;
        out.replace(Area::Crashes, &folder.join("report.md"), markdown(self).as_bytes())
    }
}

impl Finding {
    /// One that another campaign wrote. Its script is carried along as text.
    pub(super) fn received(record: Record, case: Case, folder: &Path) -> Result<Self> {
        Ok(Self {
            record: Record { is_received: true, status: None, ..record },
            case,
            control: read_file(folder, "control").unwrap_or_default(),
            scripts: Scripts { repro: read_text(folder, "repro.py")?, ..Scripts::default() },
            last_words: read_text(folder, "stderr.txt").unwrap_or_default(),
        })
    }

    /// What was at `folder` is kept inside it, as `replaced`.
    pub(super) fn write(&mut self, out: &Out, folder: &Path) -> Result<()> {
        let case = self.case.encode();
        self.record.case_sha256 = Some(sha256(&case));
        let mut files = vec![
            ("case", case),
            ("input", self.case.input.write()),
            ("control", self.control.clone()),
            ("repro.py", self.scripts.repro.clone().into_bytes()),
            ("report.md", markdown(&self.record).into_bytes()),
            ("finding.json", self.record.json()?),
        ];
        if self.record.target_file.as_ref().is_some_and(|it| it.uses_atheris) {
            files.push(("atheris.py", ATHERIS.into()));
        }
        if !self.last_words.is_empty() {
            files.push(("stderr.txt", self.last_words.clone().into_bytes()));
        }
        ensure!(
            out.take_quota(Area::Crashes, files.iter().map(|(_, it)| it.len()).chain([1])),
            "--max-disk leaves no room for another finding; raise it, and run the same command again"
        );
        put_folder(out, folder, &files).with_context(|| format!("writing {}", shown(folder)))
    }
}

fn put_folder(out: &Out, folder: &Path, files: &[(&str, Vec<u8>)]) -> io::Result<()> {
    let staging = tempfile::TempDir::with_prefix_in(UNFINISHED, out.area(Area::Crashes))?;
    let new = staging.path().join("new");
    make_private_folder(&new)?;
    for (name, content) in files {
        let mut file =
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(new.join(name))?;
        file.write_all(content)?;
        file.sync_all()?;
    }
    let parent = folder.parent().expect("it is under its target's folder");
    if parent.is_symlink() {
        return Err(io::Error::other("its folder is a symbolic link"));
    }
    if parent.is_file() {
        fs::rename(parent, new.join("replaced"))?;
    }
    make_private_folder(parent)?;
    match renameat_with(CWD, &new, CWD, folder, RenameFlags::EXCHANGE) {
        Ok(()) => fs::rename(&new, folder.join("replaced"))?,
        // There is nothing to exchange with, or the file system cannot.
        Err(Errno::NOENT | Errno::INVAL) => {
            if folder.symlink_metadata().is_ok() {
                fs::rename(folder, new.join("replaced"))?;
            }
            fs::rename(&new, folder)?;
        }
        Err(error) => return Err(error.into()),
    }
    File::open(parent)?.sync_all()
}
