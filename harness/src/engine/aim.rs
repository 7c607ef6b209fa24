//! The cases that enter a function which a patch changes. They get most of the search's turns.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_targets::Case;

use super::Parts;
use super::corpus::Corpus;
use super::executor::Spent;
use crate::run::{Examination, Session, hunks};

const SHARE: f64 = 0.7;

pub struct Aim {
    /// The probes at the start of those functions.
    entrances: HashSet<u16>,
    /// Apart from the main one, since a branch that other cases take may be new beside the patch.
    pub corpus: Corpus,
}

impl Aim {
    /// `None` if no function is changed.
    pub fn of(session: &mut Session, parts: Parts) -> Result<Option<Self>> {
        let entrances = hunks::entrances(&session.patch()?, &session.ready.outline);
        Ok((!entrances.is_empty()).then(|| Self { entrances, corpus: Corpus::new(parts) }))
    }

    pub fn book(&mut self, case: &Arc<Case>, examination: &Examination, spent: Spent) {
        if !examination.python.coverage.iter().any(|it| self.entrances.contains(&it.0)) {
            self.corpus.schedule.book(&[], spent.cost, false);
        } else if self.corpus.book(case, examination, spent) {
            self.corpus.admit(Arc::clone(case));
        }
    }

    /// `roll` lies in `0.0..1.0`.
    pub fn has_the_turn(&self, roll: f64) -> bool {
        roll < SHARE && !self.corpus.entries.is_empty()
    }
}
