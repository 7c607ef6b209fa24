//! The cases that come near what a patch changes. They get most of the search's turns.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_targets::Case;

use super::Parts;
use super::corpus::Corpus;
use super::executor::Spent;
use crate::run::{Examination, Session, hunks};

/// Of the turns that a nearer aim has left.
const SHARE: f64 = 0.5;

pub struct Aim {
    /// A case belongs here if it passes one of them.
    probes: HashSet<u16>,
    /// Apart from the main one, since a branch that other cases take may be new beside the patch.
    pub corpus: Corpus,
}

impl Aim {
    /// The branches that lead to the changed lines, and then the changed functions.
    pub fn all(session: &mut Session, parts: Parts) -> Result<Vec<Self>> {
        let (patch, outline) = (session.patch()?, &session.ready.outline);
        let all = [hunks::nearest_branches(&patch, outline), hunks::entrances(&patch, outline)];
        let all = all.into_iter().filter(|it| !it.is_empty());
        Ok(all.map(|probes| Self { probes, corpus: Corpus::new(parts) }).collect())
    }

    pub fn book(&mut self, case: &Arc<Case>, examination: &Examination, spent: Spent) {
        if !examination.python.coverage.iter().any(|it| self.probes.contains(&it.0)) {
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
