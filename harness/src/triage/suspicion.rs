//! One run only suspects that work does not end, outgrows its input or recurses too deep. Larger
//! budgets and other sizes settle it.

use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;
use stdfuzz_case::{Call, Ending};
use stdfuzz_oracles::Symptom;
use stdfuzz_oracles::work::{self, SCALABLE};
use stdfuzz_targets::scale;

use super::candidate::{Candidate, Reduced, is_large};
use super::growth;
use super::shrink::Shrinking;
use crate::run::{Effort, Examination, Growth, Scaling, Session};

impl Candidate {
    /// For one that was `seen` under the short budget. It goes on with the patient run, if that lacks it.
    pub(super) fn reduce_suspicion(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
        seen: &Examination,
    ) -> Result<ControlFlow<Option<Reduced>, Examination>> {
        // Where the time goes in C, smaller sizes tell more for less than a patient run does.
        let took_seconds = seen.python.ending == Ending::Unresponsive;
        let has_stalled = work::unexplained_micros(&seen.python) > seen.python.steps;
        let is_in_c = took_seconds || (has_stalled && self.hit.symptom == Symptom::Hang);
        if !took_seconds && let Some(known) = self.as_settled_loop(session, is_settled)? {
            return Ok(Break(Some(Reduced::new(known, Effort::Search, true))));
        }
        let early = is_in_c.then(|| growth::scaling(session, &self.case)).transpose()?;
        if let Some(scaling) = &early
            && let Some(reduced) = self.reduce_scaling(session, is_settled, scaling)?
        {
            return Ok(Break(Some(reduced)));
        }
        // Most suspicions are only large inputs. Any other that is slow in C is not run again yet.
        let can_wait = took_seconds || (is_in_c && self.case.input.weight() < SCALABLE);
        let patient = match (!can_wait).then(|| self.with_patience(session)).transpose()? {
            Some(Continue(cleared)) => return Ok(Continue(cleared)),
            upheld => upheld,
        };
        // The short budget makes for a quick reduction, which can slide from an endless input to a long one.
        let quick = Shrinking::new(session, self.clone(), Effort::Search);
        let quick = if is_in_c { quick.hurried() } else { quick }.run(is_settled)?;
        if quick.is_settled(is_settled) && !is_large(&quick.case) {
            return Ok(Break(Some(Reduced::new(quick, Effort::Search, true))));
        }
        if let Some(reduced) = quick.upheld(session, is_settled, Effort::Patient)? {
            return Ok(Break(Some(reduced)));
        }
        // Exponential work is left just past the short budget, and a little more input is past any.
        let is_steep = self.hit.symptom == Symptom::Hang && quick.case.input.weight() < SCALABLE;
        for input in scale::lengthened(&*quick.case.input).take_while(|_| is_steep) {
            let longer = Self { case: quick.case.with_input(input), ..quick.clone() };
            if let Break(upheld) = longer.with_patience(session)? {
                return Ok(Break(Some(Reduced::new(upheld, Effort::Patient, true))));
            }
        }
        if let Break(settled) = self.by_its_growth(session, is_settled, early)? {
            return Ok(Break(settled));
        }
        let whole = match patient.map_or_else(|| self.with_patience(session), Ok)? {
            Break(upheld) => upheld,
            Continue(cleared) => return Ok(Continue(cleared)),
        };
        let slow = Shrinking::new(session, whole.clone(), Effort::Patient).run(is_settled)?;
        let slow = slow.upheld(session, is_settled, Effort::Patient)?;
        Ok(Break(slow.or_else(|| Some(Reduced::new(whole, Effort::Patient, true)))))
    }

    /// It goes on with the patient run, if that lacks it.
    fn with_patience(&self, session: &mut Session) -> Result<ControlFlow<Self, Examination>> {
        let examination = session.examine_case(&self.case, Effort::Patient)?;
        let upheld = self.find_in(&examination).map(|hit| Self { hit, ..self.clone() });
        Ok(upheld.map_or(Continue(examination), Break))
    }

    /// A large enough input outlasts any budget, so a hang may be growth, or nothing at all.
    fn by_its_growth(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
        measured: Option<Scaling>,
    ) -> Result<ControlFlow<Option<Reduced>>> {
        if self.hit.symptom != Symptom::Hang {
            return Ok(Continue(()));
        }
        Ok(match measured.map_or_else(|| growth::scaling(session, &self.case), Ok)? {
            Scaling::Superlinear(it) => Break(Some(self.shrunk(session, is_settled, *it)?)),
            Scaling::OnlyLong => Break(None),
            Scaling::Steep(_) | Scaling::Endless(_) | Scaling::Unknown => Continue(()),
        })
    }

    /// `None` if it ends within `effort`, or is only long.
    pub(super) fn upheld(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
        effort: Effort,
    ) -> Result<Option<Reduced>> {
        if let Break(settled) = self.by_its_growth(session, is_settled, None)? {
            return Ok(settled);
        }
        let hit = self.find_in(&session.examine_case(&self.case, effort)?);
        Ok(hit.map(|hit| Reduced::new(Self { hit, ..self.clone() }, effort, true)))
    }

    /// A loop in the parser hangs every call, each at a place of its own. The plainest call shows
    /// whether it is a known loop, for a fraction of what a patient run takes.
    fn as_settled_loop(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        if self.hit.symptom != Symptom::Hang || is_large(&self.case) {
            return Ok(None);
        }
        let case = self.case.with_call(Call::new(&session.target.manifest.entries[0].name));
        let hit = self.find_in(&session.examine_case(&case, Effort::Search)?);
        Ok(hit.map(|hit| Self { case, hit, ..self.clone() }).filter(|it| it.is_settled(is_settled)))
    }

    /// Growth, or the hang of a smaller size. `None` if the work does not outgrow the input.
    pub(super) fn reduce_scaling(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
        scaling: &Scaling,
    ) -> Result<Option<Reduced>> {
        match scaling {
            Scaling::Superlinear(it) => self.shrunk(session, is_settled, *it.clone()).map(Some),
            Scaling::Endless(case) if case.input.weight() < self.case.input.weight() => {
                let examination = session.examine_case(case, Effort::Search)?;
                let hit = examination.hits().find(|it| it.symptom == Symptom::Hang).cloned();
                let Some(hit) = hit else { return Ok(None) };
                Self { case: *case.clone(), hit, ..self.clone() }.reduce_here(session, is_settled)
            }
            _ => Ok(None),
        }
    }

    fn shrunk(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
        mut growth: Growth,
    ) -> Result<Reduced> {
        let candidate_of =
            |it: &Growth| Self { case: it.suspect.clone(), hit: it.hit.clone(), ..self.clone() };
        if !candidate_of(&growth).is_settled(is_settled) {
            // Only a slow input can be told from a quick one, so the place is checked afterwards.
            let hit = growth.hit.clone().at(None);
            let smaller =
                Shrinking::new(session, Self { hit, ..candidate_of(&growth) }, Effort::Patient)
                    .run(is_settled)?;
            let is_changed = smaller.case.encode() != growth.suspect.encode();
            let again = if is_changed { growth::measure(session, &smaller.case)? } else { None };
            growth =
                again.filter(|it| it.hit.signature() == growth.hit.signature()).unwrap_or(growth);
        }
        let reduced = Reduced::new(candidate_of(&growth), Effort::Patient, true);
        Ok(Reduced { growth: Some(growth), ..reduced })
    }
}
