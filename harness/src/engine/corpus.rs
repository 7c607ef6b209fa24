//! The inputs that one job keeps for one target: each gave a signal that none before it did.

use std::sync::Arc;

use stdfuzz_case::{Ending, nonzero};
use stdfuzz_targets::Case;

use super::Parts;
use super::executor::Spent;
use super::schedule::Schedule;
use super::signals::{self, MAP_SIZE};
use crate::run::Examination;

pub struct Corpus {
    pub entries: Vec<Arc<Case>>,
    pub schedule: Schedule,
    parts: Parts,
    /// The signals of the latest execution, and the highest of all the entries.
    latest: Vec<u8>,
    highest: Vec<u8>,
    /// The latest execution was of a text, and returned.
    is_accepted: bool,
}

impl Corpus {
    pub fn new(parts: Parts) -> Self {
        let (latest, highest) = (vec![0; MAP_SIZE], vec![0; MAP_SIZE]);
        Self {
            entries: Vec::new(),
            schedule: Schedule::default(),
            parts,
            latest,
            highest,
            is_accepted: false,
        }
    }

    /// Books an execution, and returns whether it did anything new.
    pub fn book(&mut self, case: &Case, examination: &Examination, spent: Spent) -> bool {
        signals::fill(&mut self.latest, case, examination);
        self.is_accepted = case.format.is_flat() && examination.python.ending == Ending::Returned;
        signals::keep_only(&mut self.latest, self.parts);
        self.schedule.book(&self.latest, spent.cost, spent.is_duplicate);
        nonzero(&self.latest).any(|(cell, value)| value > self.highest[cell])
    }

    /// The case of the execution that was booked last.
    pub fn admit(&mut self, case: Arc<Case>) {
        self.highest.iter_mut().zip(&self.latest).for_each(|(most, &it)| *most = it.max(*most));
        self.schedule.admit_latest(self.is_accepted);
        self.entries.push(case);
    }
}
