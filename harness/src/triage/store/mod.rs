//! The findings under `--out`, one folder each.

mod siblings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stdfuzz_case::Call;
use stdfuzz_oracles::{Class, Symptom};
use stdfuzz_targets::{Case, builtin};

use super::baseline::Status;
use super::{Finding, Record, Ruling, finding_folders};
use crate::error::{shown, usage};
use crate::out::{Area, Out};
use crate::terminal::say;

#[derive(Clone)]
pub struct Store {
    out: Out,
    findings: BTreeMap<String, (Record, PathBuf)>,
    /// The ids from schema 1, each under that of its signature.
    migrated: BTreeMap<String, String>,
    damage: Vec<Damage>,
    /// By the accepted list.
    pub false_positives: Vec<String>,
}

/// A folder that should be a finding.
#[derive(Clone)]
struct Damage {
    path: PathBuf,
    id: String,
    /// If that much can be read. A repair keeps its verdict and its history.
    record: Option<Record>,
    message: String,
}

impl Store {
    pub fn open(out: &Out) -> Self {
        let (findings, migrated, damage, false_positives) = Default::default();
        let mut store = Self { out: out.clone(), findings, migrated, damage, false_positives };
        for folder in finding_folders(&out.area(Area::Crashes)) {
            if let Err(error) = store.admit(&folder) {
                let why = stdfuzz_case::printable(format!("{error:#}"));
                let message = format!("{} is not a readable finding: {why}", shown(&folder));
                say!("warning: {message}");
                let record = Record::read(&folder).ok();
                let name = || folder.file_name().unwrap_or_default().to_string_lossy().into();
                let id = record.as_ref().map_or_else(name, |it| it.id.clone());
                store.damage.push(Damage { path: folder, id, record, message });
            }
        }
        store
    }

    fn admit(&mut self, folder: &Path) -> Result<()> {
        let (record, case) = read_unlinked(folder)?;
        let place = self.out.folder(Area::Crashes, &case.target).join(&record.id);
        ensure!(folder == place, "it belongs at {}", shown(&place));
        ensure!(!self.findings.contains_key(&record.id), "another folder has the same id");
        // A status holds only for the baseline that it was measured against.
        self.insert(Record { status: None, ..record }, folder.into());
        Ok(())
    }

    /// What is wrong with each folder that no whole finding stands in for.
    pub fn damaged(&self) -> impl Iterator<Item = &str> {
        self.damage.iter().filter(|it| self.get(&it.id).is_none()).map(|it| &*it.message)
    }

    pub fn is_whole(&self) -> bool {
        self.damaged().next().is_none()
    }

    pub fn all(&self) -> impl Iterator<Item = &(Record, PathBuf)> {
        self.findings.values()
    }

    /// By its id, or by that of its signature.
    pub fn get(&self, id: &str) -> Option<&(Record, PathBuf)> {
        self.findings.get(id).or_else(|| self.findings.get(self.migrated.get(id)?))
    }

    fn insert(&mut self, record: Record, folder: PathBuf) {
        self.migrated.extend(record.ids().skip(1).map(|it| (it.into(), record.id.clone())));
        self.findings.insert(record.id.clone(), (record, folder));
    }

    /// By its id, or by its folder, which is named after that.
    pub fn named(&self, finding: &Path) -> Result<&(Record, PathBuf)> {
        let id = finding.file_name().unwrap_or_default().to_string_lossy();
        self.get(&id).ok_or_else(|| {
            if let Some(holder) = self.holder_of(&id) {
                return usage!("{id} is now part of {holder}, which has the same cause");
            }
            let crashes = self.out.area(Area::Crashes);
            usage!("there is no finding {} in {}; see --out", shown(finding), shown(&crashes))
        })
    }

    /// Whether nothing is to be gained from another input with this cause, status and call.
    fn is_settled(
        &self,
        id: &str,
        status: Option<Status>,
        call: &Call,
        (symptom, class): (Symptom, Class),
    ) -> bool {
        self.get(id).is_some_and(|(record, _)| {
            let needs_less =
                call.options.is_empty() && !record.call.needs.is_empty() && record.status == status;
            // One fault gives small and large wastes, and the class goes by the size.
            let wastes_more =
                symptom == Symptom::OutOfMemory && record.verdict.is_none() && record.class < class;
            (record.class != Class::Unconfirmed || record.verdict.is_some())
                && !wastes_more
                && record.status >= status
                && !needs_less
                && !record.is_gone
                && record.symptom.class() >= symptom.class()
                // On another input with this cause, CPython may be the one at fault.
                && !(record.is_the_references() && (record.symptom.is_two_views() || record.history.is_in_the_patch))
        })
    }

    /// Whether a later release lacks what its input shows.
    pub fn is_fixed(&self, id: &str) -> bool {
        self.get(id).is_some_and(|it| it.0.history.fixed_in.is_some())
    }

    /// It holds for this run alone.
    pub(super) fn set_status(&mut self, id: &str, status: Status) {
        self.findings.entry(id.into()).and_modify(|(record, _)| record.status = Some(status));
    }

    pub(super) fn reclassify(&mut self, id: &str, class: Class) -> Result<()> {
        self.update(id, |record| record.class = class)
    }

    /// Records a person's verdict, which holds for this cause from now on.
    pub fn rule(&mut self, id: &str, ruling: Ruling) -> Result<()> {
        self.update(id, |record| (record.class, record.verdict) = (ruling.class, Some(ruling)))
    }

    /// Records whether the finding still reproduces.
    pub(super) fn note_presence(&mut self, id: &str, is_there: bool, code: &str) -> Result<()> {
        let is_noted = |it: &Record| {
            it.is_gone != is_there && (is_there || it.checked_on.as_deref() == Some(code))
        };
        if self.get(id).is_some_and(|(record, _)| is_noted(record)) {
            return Ok(());
        }
        self.update(id, |record| {
            if is_there {
                record.returns = record.returns_if_seen_on(Some(code));
            }
            (record.is_gone, record.checked_on) = (!is_there, Some(code.into()));
        })
    }

    pub(super) fn update(&mut self, id: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
        let (record, folder) = self.get(id).cloned().context("no such finding")?;
        let mut stored = Record::read(&folder)?;
        change(&mut stored);
        stored.rewrite(&self.out, &folder)?;
        self.insert(Record { status: record.status, ..stored }, folder);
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
    /// is graver, needs no options where it did, shows a cause that had gone, or is CPython's fault where it
    /// was the reference's. A damaged one is replaced.
    pub fn save(&mut self, finding: &mut Finding) -> Result<Option<PathBuf>> {
        let record = &mut finding.record;
        let mut folder = self.out.folder(Area::Crashes, &finding.case.target).join(&record.id);
        self.reread_verdicts();
        let earlier = record.ids().find_map(|it| self.get(it));
        if let Some((earlier, its_folder)) = earlier {
            record.id.clone_from(&earlier.id);
            let is_weak = record.class == Class::Unconfirmed
                || (record.is_the_references()
                    && earlier.class != Class::Unconfirmed
                    && !earlier.is_gone);
            let is_milder = record.class < earlier.class
                && earlier.verdict.is_none()
                && record.symptom != earlier.symptom
                && !earlier.is_gone;
            let is_no_better = (is_weak || is_milder) && earlier.status >= record.status;
            let outlasts_a_fix = earlier.history.fixed_in.is_some()
                && record.history.fixed_in.is_none()
                && !record.is_received;
            let is_settled = self.is_settled(
                &record.id,
                record.status,
                &finding.case.call,
                (record.symptom, record.class),
            );
            if is_no_better || (is_settled && !outlasts_a_fix) {
                return Ok(None);
            }
            record.take_history(earlier);
            // It stays where it is, even if another target of the same family found it this time.
            if builtin::family_of(&earlier.target) == finding.case.family() {
                finding.case.target.clone_from(&earlier.target);
                record.target.clone_from(&earlier.target);
            }
            folder.clone_from(its_folder);
        } else if let Some(earlier) =
            self.damage.iter().find_map(|it| it.record.as_ref().filter(|_| it.id == record.id))
        {
            record.take_history(earlier);
        }
        finding.write(&self.out, &folder)?;
        self.damage.retain(|it| folder.parent() != Some(&it.path));
        self.insert(finding.record.clone(), folder.clone());
        Ok(Some(folder))
    }

    /// Takes in another campaign's finding, by its id. Returns the folder if it is new or better.
    /// `Ok(Err(_))` is what is wrong with theirs, and `Err(_)` a failure to write ours.
    pub fn merge(&mut self, theirs: &Path) -> Result<Result<Option<PathBuf>>> {
        let (record, case) = match read_unlinked(theirs) {
            Ok(whole) => whole,
            Err(error) => return Ok(Err(error)),
        };
        if let Some((ours, _)) = record.ids().find_map(|it| self.get(it)).cloned() {
            let is_better = ours.class == Class::Unconfirmed && record.class > Class::Unconfirmed;
            if let Some(ruling) = record.verdict.clone().filter(|_| ours.verdict.is_none()) {
                self.update(&ours.id, |ours| {
                    ours.class = ours.verdict.get_or_insert(ruling).class;
                })?;
            }
            if !is_better {
                return Ok(Ok(None));
            }
        }
        match Finding::received(record, case, theirs) {
            Ok(mut finding) => self.save(&mut finding).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }
}

impl Record {
    fn take_history(&mut self, earlier: &Self) {
        self.verdict = earlier.verdict.clone().or(self.verdict.take());
        self.class = self.verdict.as_ref().map_or(self.class, |ruling| ruling.class);
        // A copy from elsewhere does not show that it has come back here.
        if self.is_received {
            (self.is_gone, self.returns) = (earlier.is_gone, earlier.returns);
            self.checked_on.clone_from(&earlier.checked_on);
        } else {
            // To accept a mild effect of a patch is not to accept a grave one.
            let is_graver = self.symptom.class() > earlier.symptom.class();
            self.returns =
                earlier.returns_if_seen_on(self.checked_on.as_deref()) + u32::from(is_graver);
        }
    }

    /// What goes and comes back on the same code was never fixed.
    fn returns_if_seen_on(&self, code: Option<&str>) -> u32 {
        self.returns + u32::from(self.is_gone && self.checked_on.as_deref() != code)
    }
}

fn read_unlinked(folder: &Path) -> Result<(Record, Case)> {
    ensure!(!folder.is_symlink(), "it is a symbolic link");
    Record::read_whole(folder)
}
