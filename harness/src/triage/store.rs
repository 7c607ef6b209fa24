//! The findings under `--out`, one folder each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stdfuzz_case::Call;
use stdfuzz_oracles::Class;
use stdfuzz_targets::{TARGETS, target_named};

use super::baseline::{self, Status};
use super::{Finding, Record, Ruling};
use crate::error::{shown, usage};
use crate::out::{Area, Out, entries, read_case};
use crate::report;
use crate::run::{Effort, Session};

pub struct Store {
    out: Out,
    findings: BTreeMap<String, (Record, PathBuf)>,
    /// Each folder that is not a finding, and why.
    pub unreadable: Vec<String>,
}

impl Record {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("finding.json");
        ensure!(path.symlink_metadata()?.is_file(), "finding.json is not a regular file");
        let record: Self = serde_json::from_slice(&fs::read(path)?)?;
        let is_plain = record.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        ensure!(is_plain, "its id is not one that stdfuzz gives");
        ensure!(record.schema == 1, "it has schema {}; upgrade stdfuzz", record.schema);
        Ok(record)
    }
}

impl Store {
    pub fn open(out: &Out) -> Self {
        let mut store =
            Self { out: out.clone(), findings: BTreeMap::new(), unreadable: Vec::new() };
        for folder in TARGETS.iter().flat_map(|target| entries(&out.folder(Area::Crashes, target)))
        {
            if let Err(error) = store.admit(&folder) {
                let why = stdfuzz_case::printable(error.to_string());
                let warning = format!("{} is not a readable finding: {why}", shown(&folder));
                eprintln!("warning: {warning}");
                store.unreadable.push(warning);
            }
        }
        store
    }

    fn admit(&mut self, folder: &Path) -> Result<()> {
        ensure!(!folder.ancestors().take(2).any(Path::is_symlink), "it is behind a symbolic link");
        let record = Record::read(folder)?;
        ensure!(folder.ends_with(&record.id), "its id is not its folder's name");
        ensure!(self.get(&record.id).is_none(), "another folder has the same id");
        // A status holds only for the baseline that it was measured against.
        self.findings.insert(record.id.clone(), (Record { status: None, ..record }, folder.into()));
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &(Record, PathBuf)> {
        self.findings.values()
    }

    pub fn get(&self, id: &str) -> Option<&(Record, PathBuf)> {
        self.findings.get(id)
    }

    /// By its id, or by its folder, which is named after that.
    pub fn named(&self, finding: &Path) -> Result<&(Record, PathBuf)> {
        self.get(&finding.file_name().unwrap_or_default().to_string_lossy()).ok_or_else(|| {
            let crashes = self.out.area(Area::Crashes);
            usage!("there is no finding {} in {}; see --out", shown(finding), shown(&crashes))
        })
    }

    /// Whether nothing is to be gained from another input with this cause, status and call.
    pub fn is_settled(&self, id: &str, status: Option<Status>, call: &Call) -> bool {
        self.get(id).is_some_and(|(record, _)| {
            let needs_less =
                call.options.is_empty() && !record.call.needs.is_empty() && record.status == status;
            (record.class != Class::Unconfirmed || record.verdict.is_some())
                && record.status >= status
                && !needs_less
        })
    }

    /// Measures the stored findings of this session's format against its baseline.
    pub fn compare_with_baseline(&mut self, session: &mut Session) -> Result<()> {
        for (record, folder) in self.findings.values_mut() {
            if target_named(&record.target).is_some_and(|it| it.format.name == session.format.name)
            {
                record.status = match read_case(&folder.join("case")) {
                    Ok(case) if case.format().name == session.format.name => {
                        baseline::status(session, &case, Effort::Patient, |hit| {
                            hit.symptom == record.symptom
                        })?
                    }
                    _ => Some(Status::AnalysisError),
                };
            }
        }
        Ok(())
    }

    /// Records a person's verdict, which holds for this cause from now on.
    pub fn rule(&mut self, id: &str, ruling: Ruling) -> Result<()> {
        let (record, folder) = self.findings.get_mut(id).context("no such finding")?;
        *record = Record { class: ruling.class, verdict: Some(ruling), ..Record::read(folder)? };
        let json = serde_json::to_string_pretty(record)? + "\n";
        self.out.replace(Area::Crashes, &folder.join("finding.json"), json.as_bytes())?;
        if let Ok(case) = read_case(&folder.join("case")) {
            let report = report::markdown(record, &case);
            self.out.replace(Area::Crashes, &folder.join("report.md"), report.as_bytes())?;
        }
        Ok(())
    }

    /// Returns the folder if anything was written. A finding that exists stays, unless this other
    /// input for the same cause is confirmed where it was not, has a more pressing status, or
    /// needs no options where it did.
    pub fn save(&mut self, finding: &mut Finding) -> Result<Option<PathBuf>> {
        let record = &mut finding.record;
        let earlier = self.get(&record.id).cloned();
        if let Some((earlier, _)) = &earlier {
            let is_no_better =
                record.class == Class::Unconfirmed && earlier.status >= record.status;
            if is_no_better || self.is_settled(&record.id, record.status, &finding.case.call) {
                return Ok(None);
            }
            record.verdict.clone_from(&earlier.verdict);
            record.class = record.verdict.as_ref().map_or(record.class, |ruling| ruling.class);
        }
        let folder = self.out.folder(Area::Crashes, finding.case.target).join(&record.id);
        self.write(finding, &folder, earlier.as_ref().map(|(_, folder)| &**folder))
            .with_context(|| format!("writing {}", shown(&folder)))?;
        self.findings.insert(finding.record.id.clone(), (finding.record.clone(), folder.clone()));
        Ok(Some(folder))
    }

    fn write(&self, finding: &Finding, folder: &Path, earlier: Option<&Path>) -> io::Result<()> {
        let staging = tempfile::tempdir_in(self.out.area(Area::Crashes))?;
        let new = staging.path().join("new");
        fs::create_dir(&new)?;
        let json = serde_json::to_string_pretty(&finding.record)? + "\n";
        let said = Some(finding.last_words.clone()).filter(|it| !it.is_empty());
        let last_words = said.map(|it| ("stderr.txt", it.into_bytes()));
        for (name, content) in [
            ("case", finding.case.encode()),
            ("input", finding.case.input.write()),
            ("repro.py", finding.scripts.repro.clone().into_bytes()),
            ("report.md", report::markdown(&finding.record, &finding.case).into_bytes()),
            ("finding.json", json.into_bytes()),
        ]
        .into_iter()
        .chain(last_words)
        {
            let mut file = File::create(new.join(name))?;
            file.write_all(&content)?;
            file.sync_all()?;
        }
        let parent = self.out.folder(Area::Crashes, finding.case.target);
        if parent.is_symlink() {
            return Err(io::Error::other("its folder is a symbolic link"));
        }
        fs::create_dir_all(parent)?;
        for (old, name) in earlier.into_iter().chain([folder]).zip(["replaced", "unreadable"]) {
            if old.symlink_metadata().is_ok() {
                fs::rename(old, new.join(name))?;
            }
        }
        fs::rename(new, folder)
    }
}
