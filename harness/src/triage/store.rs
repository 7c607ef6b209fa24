//! The findings under `--out`, one folder each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stdfuzz_oracles::Class;
use stdfuzz_targets::TARGETS;

use super::{Finding, Record};
use crate::error::shown;
use crate::out::{Area, Out, entries};
use crate::report;

pub struct Store {
    out: Out,
    findings: BTreeMap<String, (Record, PathBuf)>,
}

impl Record {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("finding.json");
        ensure!(path.symlink_metadata()?.is_file(), "finding.json is not a regular file");
        let record: Self = serde_json::from_slice(&fs::read(path)?)?;
        ensure!(record.schema == 1, "it has schema {}; upgrade stdfuzz", record.schema);
        Ok(record)
    }
}

impl Store {
    pub fn open(out: &Out) -> Self {
        let mut findings = BTreeMap::new();
        for folder in TARGETS.iter().flat_map(|target| entries(&out.folder(Area::Crashes, target)))
        {
            match Record::read(&folder) {
                Ok(record) => drop(findings.insert(record.id.clone(), (record, folder))),
                Err(error) => {
                    eprintln!(
                        "warning: {} is not a readable finding: {}",
                        shown(&folder),
                        stdfuzz_case::printable(error.to_string())
                    );
                }
            }
        }
        Self { out: out.clone(), findings }
    }

    pub fn all(&self) -> impl Iterator<Item = &(Record, PathBuf)> {
        self.findings.values()
    }

    pub fn get(&self, id: &str) -> Option<&(Record, PathBuf)> {
        self.findings.get(id)
    }

    /// Whether nothing is to be gained from another input with this cause.
    pub fn is_settled(&self, id: &str) -> bool {
        self.get(id).is_some_and(|(record, _)| record.class != Class::Unconfirmed)
    }

    /// Returns the folder if anything was written. A finding that exists stays, unless it is
    /// unconfirmed and this other input for the same cause has passed every step.
    pub fn save(&mut self, finding: &Finding) -> Result<Option<PathBuf>> {
        let record = &finding.record;
        let earlier = self.get(&record.id).map(|(_, folder)| folder.clone());
        if earlier.is_some() && (self.is_settled(&record.id) || record.class == Class::Unconfirmed)
        {
            return Ok(None);
        }
        let folder = self.out.folder(Area::Crashes, finding.case.target).join(&record.id);
        self.write(finding, &folder, earlier.as_deref())
            .with_context(|| format!("writing {}", shown(&folder)))?;
        self.findings.insert(record.id.clone(), (record.clone(), folder.clone()));
        Ok(Some(folder))
    }

    fn write(&self, finding: &Finding, folder: &Path, earlier: Option<&Path>) -> io::Result<()> {
        let staging = tempfile::tempdir_in(self.out.area(Area::Crashes))?;
        let new = staging.path().join("new");
        fs::create_dir(&new)?;
        let json = serde_json::to_string_pretty(&finding.record)? + "\n";
        for (name, content) in [
            ("case", finding.case.encode()),
            ("input", finding.case.input.write()),
            ("repro.py", finding.script.clone().into_bytes()),
            ("report.md", report::markdown(finding).into_bytes()),
            ("finding.json", json.into_bytes()),
        ] {
            let mut file = File::create(new.join(name))?;
            file.write_all(&content)?;
            file.sync_all()?;
        }
        fs::create_dir_all(self.out.folder(Area::Crashes, finding.case.target))?;
        // What is moved into the staging folder goes with it.
        for (old, name) in earlier.into_iter().chain([folder]).zip(["earlier", "unreadable"]) {
            if old.symlink_metadata().is_ok() {
                fs::rename(old, staging.path().join(name))?;
            }
        }
        fs::rename(new, folder)
    }
}
