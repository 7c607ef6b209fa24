//! The findings under `--out`, one folder each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stdfuzz_case::Call;
use stdfuzz_oracles::Class;
use stdfuzz_targets::{TARGETS, target_named};

use super::baseline::{self, Status};
use super::{Finding, Record, Ruling};
use crate::error::{shown, usage};
use crate::out::{Area, Out, entries, read_case};
use crate::run::{Effort, Session};
use crate::terminal::say;

#[derive(Clone)]
pub struct Store {
    out: Out,
    findings: BTreeMap<String, (Record, PathBuf)>,
    /// Each folder that is not a finding, and why.
    pub unreadable: Vec<String>,
}

impl Store {
    pub fn open(out: &Out) -> Self {
        let mut store =
            Self { out: out.clone(), findings: BTreeMap::new(), unreadable: Vec::new() };
        for folder in finding_folders(&out.area(Area::Crashes)) {
            if let Err(error) = store.admit(&folder) {
                let why = stdfuzz_case::printable(error.to_string());
                let warning = format!("{} is not a readable finding: {why}", shown(&folder));
                say!("warning: {warning}");
                store.unreadable.push(warning);
            }
        }
        store
    }

    fn admit(&mut self, folder: &Path) -> Result<()> {
        let record = read_in_place(folder)?;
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
                && !record.is_gone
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
        self.update(id, |record| (record.class, record.verdict) = (ruling.class, Some(ruling)))
    }

    /// Records whether the finding still reproduces.
    pub fn note_presence(&mut self, id: &str, is_there: bool) -> Result<()> {
        if self.get(id).is_some_and(|(record, _)| record.is_gone != is_there) {
            return Ok(());
        }
        self.update(id, |record| {
            (record.is_gone, record.returns) = (!is_there, record.returns + u32::from(is_there));
        })
    }

    fn update(&mut self, id: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
        let (record, folder) = self.findings.get_mut(id).context("no such finding")?;
        let mut stored = Record::read(folder)?;
        change(&mut stored);
        stored.rewrite(&self.out, folder)?;
        *record = Record { status: record.status, ..stored };
        Ok(())
    }

    /// Takes in the verdicts that a person has given since the store was opened.
    pub fn reread_verdicts(&mut self) {
        for (record, folder) in self.findings.values_mut() {
            if let Some(ruling) = Record::read(folder).ok().and_then(|it| it.verdict) {
                (record.class, record.verdict) = (ruling.class, Some(ruling));
            }
        }
    }

    /// Returns the folder if anything was written. A finding that exists stays, unless this other
    /// input for the same cause is confirmed where it was not, has a more pressing status,
    /// needs no options where it did, or shows a cause that had gone.
    pub fn save(&mut self, finding: &mut Finding) -> Result<Option<PathBuf>> {
        let record = &mut finding.record;
        let mut folder = self.out.folder(Area::Crashes, finding.case.target).join(&record.id);
        self.reread_verdicts();
        if let Some((earlier, its_folder)) = self.get(&record.id) {
            let is_no_better =
                record.class == Class::Unconfirmed && earlier.status >= record.status;
            if is_no_better || self.is_settled(&record.id, record.status, &finding.case.call) {
                return Ok(None);
            }
            record.verdict.clone_from(&earlier.verdict);
            record.class = record.verdict.as_ref().map_or(record.class, |ruling| ruling.class);
            record.returns = earlier.returns + u32::from(earlier.is_gone);
            // It stays where it is, even if another target of the same format found it this time.
            let format = finding.case.format().name;
            if let Some(target) =
                target_named(&earlier.target).filter(|it| it.format.name == format)
            {
                (finding.case.target, record.target) = (target, target.name.into());
            }
            folder.clone_from(its_folder);
        }
        finding.write(&self.out, &folder)?;
        self.findings.insert(finding.record.id.clone(), (finding.record.clone(), folder.clone()));
        Ok(Some(folder))
    }

    /// Takes in another campaign's finding, by its id. Returns the folder if it is new or better.
    /// `Ok(Err(_))` is what is wrong with theirs, and `Err(_)` a failure to write ours.
    pub fn merge(&mut self, theirs: &Path) -> Result<Result<Option<PathBuf>>> {
        let record = match read_in_place(theirs) {
            Ok(record) => record,
            Err(error) => return Ok(Err(error)),
        };
        if let Some((ours, _)) = self.get(&record.id) {
            let is_better = ours.class == Class::Unconfirmed && record.class > Class::Unconfirmed;
            if let Some(ruling) = record.verdict.clone().filter(|_| ours.verdict.is_none()) {
                self.update(&record.id, |ours| {
                    ours.class = ours.verdict.get_or_insert(ruling).class;
                })?;
            }
            if !is_better {
                return Ok(Ok(None));
            }
        }
        match Finding::received(record, theirs) {
            Ok(mut finding) => self.save(&mut finding).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }
}

/// The folders in a `crashes/` that should be findings.
pub fn finding_folders(crashes: &Path) -> impl Iterator<Item = PathBuf> {
    TARGETS.iter().flat_map(move |target| entries(&crashes.join(target.name)))
}

fn read_in_place(folder: &Path) -> Result<Record> {
    ensure!(!folder.ancestors().take(2).any(Path::is_symlink), "it is behind a symbolic link");
    let record = Record::read(folder)?;
    ensure!(folder.ends_with(&record.id), "its id is not its folder's name");
    Ok(record)
}
