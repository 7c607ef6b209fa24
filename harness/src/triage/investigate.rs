//! Takes a closer look at a hit: runs it again with a larger budget, and reduces what still shows.

use anyhow::Result;
use stdfuzz_case::{Call, Ending};
use stdfuzz_oracles::{Hit, Symptom};

use super::baseline::{self, Status};
use super::candidate::{Candidate, Reduced, is_large};
use super::growth::{self, Growth};
use super::shrink::Shrinking;
use super::spectrum::Spectrum;
use super::{id, label, patch, plainest};
use crate::run::{Effort, Examination, Session};

impl Candidate {
    /// Reduces the hit on the side that has it, and says whether the other side has the result too.
    pub fn reduce(
        self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        let is_fixed = self.status == Some(Status::Fixed);
        let mut reduced = session.on_side(is_fixed, |session| {
            let (family, oracle) = (self.case.family(), self.hit.symptom.oracle());
            let hunk = patch::responsible(session, &self.case, &self.hit)?;
            let id = hunk.map(|it| id::of_hunk(family, oracle, &it));
            if let Some(id) = id.clone().filter(|it| is_settled(it)) {
                return Ok(Some(Reduced { id, ..Reduced::new(self, Effort::Search, true) }));
            }
            let is_settled = &|other: &str| id.is_none() && is_settled(other);
            let is_one_sided = self.status.is_some_and(Status::is_one_sided);
            let reduced = self.clone().reduce_here(session, is_settled)?;
            let reduced = reduced.map(|it| self.unless_only_long(session, it)).transpose()?;
            let Some(mut reduced) = reduced.flatten() else { return Ok(None) };
            reduced.identify(session, is_settled)?;
            if reduced.hunk.is_none() && !is_one_sided && !is_settled(&reduced.id) {
                reduced.id = plainest::id(session, &reduced)?.unwrap_or(reduced.id);
            }
            anyhow::Ok(Some(reduced))
        })?;
        if let Some(Reduced { candidate, effort, id, .. }) = &mut reduced
            && !is_settled(id)
        {
            candidate.status = baseline::status(session, &candidate.case, *effort, |hit| {
                hit.is_like(&candidate.hit)
            })?;
        }
        Ok(reduced)
    }

    /// `None` if the hit was only a suspicion, which a closer look has cleared. The work stops
    /// early for a cause that `is_settled`.
    pub(super) fn reduce_here(
        self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        if self.hit.symptom == Symptom::Superlinear {
            return self.as_growth(session, is_settled);
        }
        let is_hang = self.hit.symptom == Symptom::Hang;
        let is_suspicion = is_hang || self.hit.observed == "RecursionError";
        let mut effort = Effort::Search;
        let mut again = session.examine_case(&self.case, effort)?;
        if is_suspicion && let Some(hit) = self.find_in(&again) {
            effort = Effort::Patient;
            // Most suspicions are only large inputs. One that took seconds is not run again yet.
            let is_in_c = again.python.ending == Ending::Unresponsive;
            if !is_in_c {
                if is_hang
                    && !is_large(&self.case)
                    && let Some(known) = self.as_settled_loop(session, is_settled)?
                {
                    return Ok(Some(Reduced::new(known, Effort::Search, true)));
                }
                again = session.examine_case(&self.case, effort)?;
            } else if let Some(reduced) = self.as_growth(session, is_settled)? {
                return Ok(Some(reduced));
            }
            if self.find_in(&again).is_some() {
                // The short budget makes for a quick reduction. It can slide from an endless input
                // to a long one, so its result is checked.
                let quick = Shrinking::new(session, Self { hit, ..self.clone() }, Effort::Search)
                    .run(is_settled)?;
                if quick.is_settled(is_settled) && !is_large(&quick.case) {
                    return Ok(Some(Reduced::new(quick, Effort::Search, true)));
                }
                // First, since a large enough input that does end outlasts any budget.
                if is_hang && let Some(reduced) = quick.as_growth(session, is_settled)? {
                    return Ok(Some(reduced));
                }
                if let Some(hit) = quick.find_in(&session.examine_case(&quick.case, effort)?) {
                    return Ok(Some(Reduced::new(Self { hit, ..quick }, effort, true)));
                }
                // The reduction has slid to a call whose work is only long.
                if is_hang
                    && !is_in_c
                    && let Some(reduced) = self.as_growth(session, is_settled)?
                {
                    return Ok(Some(reduced));
                }
            }
            if is_in_c {
                again = session.examine_case(&self.case, effort)?;
            }
        }
        if self.find_in(&again).is_none() && (again.gap().is_some() || effort == Effort::Search) {
            effort = Effort::Full;
            again = session.examine_case(&self.case, effort)?;
        }
        if let Some(hit) = self.find_in(&again) {
            let shrinking = Shrinking::new(session, Self { hit, ..self }, effort);
            let candidate = shrinking.keeping_output_of(&again).run(is_settled)?;
            // Only now may the part that grows be plain to see.
            if is_hang && let Some(reduced) = candidate.as_growth(session, is_settled)? {
                return Ok(Some(reduced));
            }
            return Ok(Some(Reduced::new(candidate, effort, true)));
        }
        // With a larger budget, or beside its twin, a run can turn out to be something else.
        let is_related = |hit: &&Hit| is_suspicion || hit.symptom == Symptom::SelfDisagreement;
        match again.hits().filter(is_related).max_by_key(|hit| hit.symptom.class()) {
            Some(hit) => Self { hit: hit.clone(), ..self }.reduce_here(session, is_settled),
            None if is_suspicion => Ok(None),
            None => Ok(Some(Reduced::new(self, effort, false))),
        }
    }

    /// Linear work can outlast any budget, and that is no hang. If only the reduction has slid to
    /// such an input, the original stands.
    fn unless_only_long(self, session: &mut Session, reduced: Reduced) -> Result<Option<Reduced>> {
        let Candidate { case, hit, .. } = &reduced.candidate;
        if hit.symptom != Symptom::Hang || !growth::is_only_long(session, case)? {
            return Ok(Some(reduced));
        }
        let is_cleared = growth::is_only_long(session, &self.case)?;
        let again = (!is_cleared).then(|| session.examine_case(&self.case, reduced.effort));
        let hit = again.transpose()?.and_then(|it| self.find_in(&it));
        Ok(hit.map(|hit| Reduced::new(Self { hit, ..self }, reduced.effort, true)))
    }

    /// A loop in the parser hangs every call, each at a place of its own. The plainest call shows
    /// whether it is a known loop, for a fraction of what a patient run takes.
    fn as_settled_loop(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let case = self.case.with_call(Call::new(&session.target.manifest.entries[0].name));
        let hit = self.find_in(&session.examine_case(&case, Effort::Search)?);
        Ok(hit.map(|hit| Self { case, hit, ..self.clone() }).filter(|it| it.is_settled(is_settled)))
    }

    /// `None` if the work does not outgrow the input.
    fn as_growth(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        let candidate_of =
            |it: &Growth| Self { case: it.suspect.clone(), hit: it.hit.clone(), ..self.clone() };
        let Some(mut growth) = growth::measure(session, &self.case)? else { return Ok(None) };
        if !candidate_of(&growth).is_settled(is_settled) {
            // Only a slow input can be told from a quick one, so the place is checked afterwards.
            let hit = growth.hit.clone().at(None);
            let smaller =
                Shrinking::new(session, Self { hit, ..candidate_of(&growth) }, Effort::Patient)
                    .run(is_settled)?;
            let again = growth::measure(session, &smaller.case)?;
            growth =
                again.filter(|it| it.hit.signature() == growth.hit.signature()).unwrap_or(growth);
        }
        let reduced = Reduced::new(candidate_of(&growth), Effort::Patient, true);
        Ok(Some(Reduced { growth: Some(growth), ..reduced }))
    }

    fn find_in(&self, examination: &Examination) -> Option<Hit> {
        let alike = examination.hits().filter(|hit| hit.is_like(&self.hit));
        alike.min_by_key(|hit| hit.signature() != self.hit.signature()).cloned()
    }
}

impl Reduced {
    pub(super) fn identify(
        &mut self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let Candidate { case, hit, .. } = &self.candidate;
        if self.growth.is_none() && !self.candidate.is_settled(is_settled) {
            self.spectrum = Spectrum::measure(session, case, hit)?;
        }
        self.hunk = patch::responsible(session, case, hit)?;
        // A published bug has one id, whether it comes with a patch or with a release.
        self.id = match &self.hunk {
            Some(hunk) if label::bug_behind(self, session)?.is_none() => {
                id::of_hunk(case.family(), hit.symptom.oracle(), hunk)
            }
            _ => id::of(case, hit, self.branch().as_ref()),
        };
        Ok(())
    }
}
