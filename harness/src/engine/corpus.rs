//! The inputs that one job keeps for one target: each gave a signal that none before it did.

use std::sync::Arc;

use stdfuzz_case::Ending;
use stdfuzz_targets::Case;

use super::executor::Spent;
use super::schedule::Schedule;
use super::signals::{self, MAP_SIZE, Signal};
use super::{Part, Parts};
use crate::run::Examination;

pub struct Corpus {
    pub entries: Vec<Arc<Case>>,
    pub schedule: Schedule,
    parts: Parts,
    /// Those of the latest execution.
    latest: Vec<Signal>,
    /// By cell, of all the entries.
    highest: Vec<u8>,
    /// The latest execution was of a text, and returned.
    is_accepted: bool,
}

impl Corpus {
    pub fn new(parts: Parts) -> Self {
        Self {
            entries: Vec::new(),
            schedule: Schedule::new(parts.has(Part::Rarity)),
            parts,
            latest: Vec::new(),
            highest: vec![0; MAP_SIZE],
            is_accepted: false,
        }
    }

    /// Books an execution, and returns whether it did anything new.
    pub fn book(&mut self, case: &Case, examination: &Examination, spent: Spent) -> bool {
        self.latest = signals::of(case, examination);
        self.is_accepted = case.format.is_flat() && examination.python.ending == Ending::Returned;
        self.latest.retain(|it| self.parts.has(signals::part(it)));
        self.schedule.book(&self.latest, spent.cost, spent.is_duplicate);
        self.latest.iter().any(|&(cell, level)| level > self.highest[cell])
    }

    /// The case of the execution that was booked last.
    pub fn admit(&mut self, case: Arc<Case>) {
        for &(cell, level) in &self.latest {
            self.highest[cell] = level.max(self.highest[cell]);
        }
        self.schedule.admit_latest(self.is_accepted);
        self.entries.push(case);
    }
}
