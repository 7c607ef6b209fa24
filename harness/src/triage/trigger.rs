//! Whether some code shows a hit that is known.

use anyhow::Result;
use stdfuzz_oracles::{Hit, Symptom, memory, needs_a_sanitizer};
use stdfuzz_targets::Case;

use super::{baseline, growth};
use crate::run::{Effort, Examination, Prepared, Scaling, Session};

/// Of the time of a run. A machine's speed can halve between two.
const FAR_LESS: f64 = 0.25;
const AS_MUCH: f64 = 0.9;

/// A case with what it once showed, to be tried on any code. The place is left out, since a function
/// can have another name there.
pub struct Trigger<'a> {
    pub case: &'a Case,
    pub symptom: Symptom,
    /// `None` stands for any.
    pub kind: Option<&'a str>,
    /// The memory that it took, if that is its fault and is known.
    size: u64,
}

impl<'a> Trigger<'a> {
    pub fn of(case: &'a Case, hit: &'a Hit) -> Self {
        Self { size: hit.size, ..Self::new(case, hit.symptom, Some(&hit.kind)) }
    }

    pub fn new(case: &'a Case, symptom: Symptom, kind: Option<&'a str>) -> Self {
        Self { case, symptom, kind, size: 0 }
    }

    pub fn is(&self, hit: &Hit) -> bool {
        hit.symptom == self.symptom && self.kind.is_none_or(|it| it == hit.kind)
    }

    /// `None` if the call could not be made, or this build could not show it.
    pub fn shows(&self, session: &mut Session) -> Result<Option<bool>> {
        Ok(self.hit(session)?.map(|it| it.is_some()))
    }

    /// What one run takes, if its fault is growth.
    pub fn cost(&self, session: &mut Session) -> Result<Option<u64>> {
        let run = (self.symptom == Symptom::Superlinear)
            .then(|| session.observe(self.case, Effort::Measure));
        Ok(run.transpose()?.filter(|it| it.ending.is_answer()).map(|it| it.usage.cpu_micros))
    }

    /// As [`Trigger::shows`], on code that differs by a few hunks from that on which it has this `cost`.
    /// A series takes seconds, and one run mostly tells whether those hunks make the work.
    pub fn shows_beside(&self, session: &mut Session, cost: Option<u64>) -> Result<Option<bool>> {
        let here = cost.map(|_| self.cost(session)).transpose()?.flatten();
        match cost.zip(here).map(|(there, here)| here as f64 / there as f64) {
            Some(..FAR_LESS) => Ok(Some(false)),
            Some(AS_MUCH..) => Ok(Some(true)),
            _ => self.shows(session),
        }
    }

    /// As [`Trigger::shows`], with the hit.
    #[expect(clippy::option_option)]
    pub fn hit(&self, session: &mut Session) -> Result<Option<Option<Hit>>> {
        let is_reported =
            self.symptom == Symptom::InterpreterDied && self.kind.is_some_and(needs_a_sanitizer);
        let is_blind =
            is_reported && !session.runtime.build(&session.target.source).needs.is_sanitized;
        if is_blind || !session.target.knows(&self.case.call) {
            return Ok(None);
        }
        // One run can only suspect growth.
        let is_growth = self.symptom == Symptom::Superlinear;
        let is_linear = match is_growth.then(|| growth::scaling(session, self.case)).transpose()? {
            Some(Scaling::Superlinear(it)) => return Ok(Some(Some(it.hit))),
            Some(Scaling::Steep(hit)) => return Ok(Some(Some(*hit))),
            other => matches!(other, Some(Scaling::OnlyLong)),
        };
        // Work that is now too long to be measured has not been mended.
        let is_it = |hit: &&Hit| {
            if is_growth { hit.symptom == Symptom::Hang && !is_linear } else { self.is(hit) }
        };
        let find = |it: &Examination| it.hits().find(is_it).cloned();
        // As in reduction: beside its twin, a run can show another symptom in the place of this one.
        let mut prepared = Prepared::for_symptom(self.case, Effort::Full, self.symptom);
        let examination = session.examine(&mut prepared, &self.case.call)?;
        let mut hit = find(&examination);
        // Work excuses some memory, so an excess may show only in a call that was cut short.
        if hit.is_none() && self.symptom == Symptom::OutOfMemory {
            hit = find(&session.examine_case(self.case, Effort::Search)?);
        }
        let could_tell = hit.is_some()
            || (baseline::shows(&examination, |it| self.is(it)).is_some()
                && !memory::is_near(&examination.python, self.size));
        Ok(could_tell.then_some(hit))
    }
}
