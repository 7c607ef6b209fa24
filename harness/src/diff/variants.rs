//! Whether a fix is whole: searches around an input that only the old side fails on, by every call.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_oracles::{Class, Hit, Oracle, Signature};
use stdfuzz_targets::Case;

use super::results::Results;
use crate::engine::{BATCH, Mutator};
use crate::run::{Effort, Prepared, Session};
use crate::triage::baseline::Status;
use crate::triage::{self, Candidate};

const MOST_VARIANTS: usize = 3;
const MOST_PARENTS: usize = 64;

pub struct Fix {
    /// The id of the change.
    change: String,
    hit: Hit,
    /// The inputs that show it on the old side.
    parents: Vec<Arc<Case>>,
    tried: HashSet<Signature>,
    /// In steps.
    pub work: u64,
}

impl Fix {
    pub fn new(change: String, case: Case, hit: Hit) -> Self {
        Self { change, hit, parents: vec![case.into()], tried: HashSet::new(), work: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.tried.len() >= MOST_VARIANTS
    }

    /// A way out or a gap in a check is the same bug by any route. A cost or a reading must be alike.
    fn is_akin(&self, other: &Hit) -> bool {
        let oracle = self.hit.symptom.oracle();
        let has_routes = matches!(oracle, Oracle::Boundary | Oracle::Validation);
        other.class() > Class::Hardening
            && other.symptom.oracle() == oracle
            && (has_routes || other.signature() == self.hit.signature())
    }

    pub fn take_turn(
        &mut self,
        session: &mut Session,
        mutator: &mut Mutator,
        results: &Results,
    ) -> Result<()> {
        let roll = mutator.roll();
        // The first is the plainest, and stays the likeliest.
        let parent = Arc::clone(&self.parents[(roll * roll * self.parents.len() as f64) as usize]);
        let cases: Vec<_> = if self.work == 0 {
            session.target.main_calls().into_iter().map(|it| parent.with_call(it)).collect()
        } else {
            // The new side may stop it before most comparisons.
            let is_old = mutator.roll() < 0.6;
            mutator.learn(&parent, session.on_side(is_old, |it| it.comparisons(&parent))?);
            (0..BATCH)
                .map(|_| mutator.neighbour(&parent, &self.parents))
                .collect::<Result<_, _>>()?
        };
        for case in cases {
            let mut prepared = Prepared::for_symptom(&case, Effort::Search, self.hit.symptom);
            let new = session.examine_both(&mut prepared, &case.call)?;
            // Only what was the bug before can be what is left of it.
            if !new.baseline.iter().flat_map(|it| it.hits()).any(|it| self.is_akin(it)) {
                continue;
            }
            match new.hits().find(|it| self.is_akin(it)) {
                Some(hit) if !self.is_done() && self.tried.insert(hit.signature()) => {
                    self.report(session, Candidate::new(case, hit.clone()), results)?;
                }
                None if self.parents.len() < MOST_PARENTS && new.python.steps < 4000 => {
                    self.parents.push(case.into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn report(&self, session: &mut Session, candidate: Candidate, results: &Results) -> Result<()> {
        let seen_s = session.runtime.clock.seconds();
        let candidate = Candidate { seen_s, status: Some(Status::Unchanged), ..candidate };
        let reduced = candidate.reduce(session, &|_| false)?;
        if let Some(reduced) = reduced.filter(|it| it.repeats && self.is_akin(&it.candidate.hit)) {
            let id = results.add_finding(triage::confirm(session, reduced)?)?;
            let changes = &mut results.found().changes;
            if changes.iter().all(|it| !it.variants.contains(&id)) {
                changes
                    .iter_mut()
                    .filter(|it| it.id == self.change)
                    .for_each(|it| it.variants.push(id.clone()));
            }
        }
        Ok(())
    }
}
