//! What the jobs of one `diff` have found between them.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde::Serialize;

use super::change::Change;
use super::code::Line;
use super::terms::Outcomes;
use crate::out::{Area, Out};
use crate::report::Listed;
use crate::terminal::{inert, say};
use crate::triage::{Finding, Store};

#[derive(Default, Serialize)]
pub struct Stats {
    pub execs: u64,
    pub seconds: f64,
    /// The executions that reached a changed line.
    pub aimed: u64,
    /// The differences that did not repeat in a fresh interpreter.
    pub noise: u64,
    pub targets: Vec<String>,
}

#[derive(Default)]
pub struct Found {
    pub changes: Vec<Change>,
    pub findings: Vec<Listed>,
    /// On the old side, and on the new.
    pub reached: [HashSet<Line>; 2],
    /// The same for guessed calls.
    pub guessed: [HashSet<Line>; 2],
    pub outcomes: Outcomes,
    /// The files that some target imports.
    pub covered: HashSet<String>,
    /// What could not be compared.
    pub gaps: Vec<String>,
    pub stats: Stats,
}

pub struct Results {
    pub out: Out,
    found: Mutex<Found>,
}

impl Results {
    pub fn new(out: Out) -> Self {
        Self { out, found: Mutex::default() }
    }

    pub fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether that change is known, and known to change `part`.
    pub fn has(&self, id: &str, part: Option<&str>) -> bool {
        let has_part = |change: &Change, part: &str| {
            change.title.contains(part) || change.also.iter().any(|it| it == part)
        };
        let changes = &self.found().changes;
        changes.iter().any(|it| it.id == id && part.is_none_or(|part| has_part(it, part)))
    }

    /// Returns whether that change is known.
    pub fn add_part(&self, id: &str, part: &str) -> bool {
        let changes = &mut self.found().changes;
        changes.iter_mut().find(|it| it.id == id).map(|it| it.also.push(part.into())).is_some()
    }

    pub fn add(&self, mut change: Change, files: &[(&str, Vec<u8>)]) -> Result<()> {
        let mut found = self.found();
        // Another job may have been first.
        if found.changes.iter().all(|it| it.id != change.id) {
            change.store(&self.out, files)?;
            say!("changed: {}", inert(&change.title));
            found.changes.push(change);
        }
        Ok(())
    }

    /// Returns its id.
    pub fn add_finding(&self, mut finding: Finding) -> Result<String> {
        let mut found = self.found();
        let mut store = Store::open(&self.out.with_area(Area::Crashes)?);
        store.save(&mut finding)?;
        let id = finding.record.id.clone();
        if let Some((_, folder)) =
            store.get(&id).filter(|_| found.findings.iter().all(|it| it.id != id))
        {
            say!("found: {}", Listed::new(&finding.record, folder).line());
            found.findings.push(Listed::new(&finding.record, folder));
        }
        Ok(id)
    }

    pub fn note_gap(&self, gap: String) {
        let gaps = &mut self.found().gaps;
        gaps.extend(Some(gap).filter(|it| !gaps.contains(it)));
    }
}
