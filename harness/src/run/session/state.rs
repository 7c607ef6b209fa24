//! Whether an input leaves something in a user's modules that changes what their seeds give.

use std::rc::Rc;

use anyhow::Result;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Breach, Observation};
use stdfuzz_oracles::Symptom;

use super::{HEAVIEST_IN_A_BATCH, Session};
use crate::run::prepared::Twins;
use crate::run::{Effort, Prepared};

/// In steps.
const WORK_PER_RESTART: u64 = 1_000_000;
/// The search takes this many steps for each that it spends on following a mutant.
const WORK_PER_SAMPLED: u64 = 24;

impl Session {
    /// Adds that breach to what `python` did with an ordinary entry point. A stream sees it by itself.
    pub(super) fn look_for_state(
        &mut self,
        prepared: &Prepared,
        request: &Request,
        python: &mut Rc<Observation>,
    ) -> Result<()> {
        let (target, entry) = (&self.target, self.target.entry(&request.call));
        let is_plain =
            !(entry.takes_path || entry.is_scripted || entry.is_starved || entry.is_a_stream())
                && request.call.options.is_empty()
                && request.fault.is_none();
        let has_seeds = !target.source.is_builtin && !target.manifest.seeds.is_empty();
        let is_quick = python.ending.is_answer() && prepared.weight <= HEAVIEST_IN_A_BATCH;
        // Such an input need not take a new branch, so some of the search's mutants are followed too.
        let is_sampled = prepared.twins == Twins::Scripted && self.work >= self.next_sample_at;
        if !((prepared.is_followed() || is_sampled) && is_plain && has_seeds && is_quick) {
            return Ok(());
        }
        let limits = Effort::Measure.limits(prepared.weight, target.usual());
        let request = Request { limits, ..request.clone() };
        let mut followed = self.streams.run(&request)?;
        // No variable explains it. A result that holds the time also differs, but hardly in a new worker.
        let is_unexplained = followed.is_worker_spent && poisoning(&followed).is_some();
        // The search for a leak may use up the budget, and is made only once.
        if is_unexplained || !followed.ending.is_answer() {
            followed = self.streams.run(&request)?;
        }
        let cost = prepared.cost(&followed, &request);
        self.work += cost;
        self.next_sample_at = self.work + WORK_PER_SAMPLED * cost;
        if let Some(breach) = poisoning(&followed) {
            Rc::make_mut(python).notes.breaches.push(breach.clone());
            // It has had this input too. If most inputs do the damage, restarts would take all the time.
            if self.restarted_at.is_none_or(|it| self.work > it + WORK_PER_RESTART) {
                self.restarted_at = Some(self.work);
                self.python.rest();
            }
        } else if !followed.ending.is_answer() {
            let gap = format!("the seeds after an input: {}", followed.ending.describe());
            Rc::make_mut(python).notes.gaps.push(gap);
        }
        Ok(())
    }
}

fn poisoning(followed: &Observation) -> Option<&Breach> {
    followed.notes.breaches.iter().find(|it| it.symptom.parse() == Ok(Symptom::PoisonedStream))
}
