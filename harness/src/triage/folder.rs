//! A finding's folder. It appears whole or not at all, and is never without its files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::repro::Scripts;
use super::{Finding, Record};
use crate::error::shown;
use crate::out::{Area, Out, UNFINISHED, make_private_folder, read_case};
use crate::report;

pub fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn read_text(folder: &Path, name: &str) -> Result<String> {
    let path = folder.join(name);
    ensure!(path.symlink_metadata()?.is_file(), "{name} is not a regular file");
    Ok(fs::read_to_string(path)?)
}

impl Record {
    pub fn read(folder: &Path) -> Result<Self> {
        let record: Self = serde_json::from_str(&read_text(folder, "finding.json")?)?;
        ensure!(is_id(&record.id), "its id is not one that stdfuzz gives");
        ensure!(record.schema == 1, "it has schema {}; upgrade stdfuzz", record.schema);
        Ok(record)
    }

    fn json(&self) -> Result<Vec<u8>> {
        Ok((serde_json::to_string_pretty(self)? + "\n").into_bytes())
    }

    /// Puts this record in a folder that exists.
    pub(super) fn rewrite(&self, out: &Out, folder: &Path) -> Result<()> {
        out.replace(Area::Crashes, &folder.join("finding.json"), &self.json()?)?;
        let Ok(case) = read_case(&folder.join("case")) else { return Ok(()) };
        out.replace(
            Area::Crashes,
            &folder.join("report.md"),
            report::markdown(self, &case).as_bytes(),
        )
    }
}

impl Finding {
    /// One that another campaign wrote. Its script is carried along as text.
    pub(super) fn received(record: Record, folder: &Path) -> Result<Self> {
        let case = read_case(&folder.join("case"))?;
        ensure!(case.target.name == record.target, "its case is for another target");
        Ok(Self {
            record: Record { is_received: true, status: None, ..record },
            case,
            scripts: Scripts { repro: read_text(folder, "repro.py")?, unittest: String::new() },
            last_words: read_text(folder, "stderr.txt").unwrap_or_default(),
        })
    }

    /// What was at `folder` is kept inside it, as `replaced`.
    pub(super) fn write(&self, out: &Out, folder: &Path) -> Result<()> {
        let mut files = vec![
            ("case", self.case.encode()),
            ("input", self.case.input.write()),
            ("repro.py", self.scripts.repro.clone().into_bytes()),
            ("report.md", report::markdown(&self.record, &self.case).into_bytes()),
            ("finding.json", self.record.json()?),
        ];
        if !self.last_words.is_empty() {
            files.push(("stderr.txt", self.last_words.clone().into_bytes()));
        }
        ensure!(
            out.take_room(Area::Crashes, files.iter().map(|(_, it)| it.len()).chain([1])),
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
