//! Takes a closer look at a hit: runs it again with a larger budget, and reduces what still shows.

use std::ops::ControlFlow;

use anyhow::Result;
use stdfuzz_oracles::{Hit, Symptom};

use super::baseline::{self, Status};
use super::candidate::{Candidate, Reduced};
use super::shrink::Shrinking;
use super::spectrum::Spectrum;
use super::trigger::Trigger;
use super::{growth, id, label, patch, plainest, repair};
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
            let id = hunk.as_ref().map(|it| id::of_fix(family, oracle, &it.key));
            if let Some(id) = id.clone().filter(|it| is_settled(it)) {
                return Ok(Some(Reduced { id, hunk, ..Reduced::new(self, Effort::Search, true) }));
            }
            let mended = patch::mended(session, oracle, is_settled)?;
            let is_settled = &|other: &str| id.is_none() && is_settled(other);
            let is_one_sided = self.status.is_some_and(Status::is_one_sided);
            let whole = self.case.clone();
            let reduced = Self { mended, ..self }.reduce_here(session, is_settled)?;
            let Some(mut reduced) = reduced else { return Ok(None) };
            reduced.unreduced = (reduced.candidate.hit.symptom == Symptom::Hang).then_some(whole);
            reduced.identify(session, is_settled)?;
            if reduced.hunk.is_none() && !is_one_sided && !is_settled(&reduced.id) {
                reduced.id = plainest::id(session, &reduced)?.unwrap_or(reduced.id);
            }
            if reduced.hunk.is_none() && !is_settled(&reduced.id) {
                reduced.take_repair(session, is_settled)?;
            }
            anyhow::Ok(Some(reduced))
        })?;
        if let Some(reduced) = reduced.as_mut().filter(|it| !is_settled(&it.id)) {
            reduced.candidate.status = reduced.status(session, is_fixed)?;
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
        if self.hit.caller.is_some() && self.is_settled(is_settled) {
            return Ok(Some(Reduced::new(self, Effort::Search, true)));
        }
        if self.hit.symptom == Symptom::Superlinear {
            let scaling = growth::scaling(session, &self.case)?;
            return self.reduce_scaling(session, is_settled, &scaling);
        }
        let (is_suspicion, mut effort) = (self.hit.is_a_suspicion(), Effort::Search);
        let mut again = session.examine_case(&self.case, effort)?;
        if is_suspicion && let Some(hit) = self.find_in(&again) {
            let suspicion = Self { hit, ..self.clone() };
            match suspicion.reduce_suspicion(session, is_settled, &again)? {
                ControlFlow::Break(reduced) => return Ok(reduced),
                ControlFlow::Continue(patient) => (effort, again) = (Effort::Patient, patient),
            }
        }
        if self.find_in(&again).is_none() && (again.gap().is_some() || effort == Effort::Search) {
            effort = Effort::Full;
            again = session.examine_case(&self.case, effort)?;
        }
        if let Some(hit) = self.find_in(&again) {
            let shrinking = Shrinking::new(session, Self { hit, ..self }, effort);
            let candidate = shrinking.keeping_the_effects_of(&again).run(is_settled)?;
            if is_suspicion {
                return candidate.upheld(session, is_settled, effort);
            }
            return candidate.at_its_gravest(session, effort).map(Some);
        }
        // With a larger budget, or beside its twin, a run can turn out to be something else.
        let is_related = |hit: &&Hit| is_suspicion || hit.symptom == Symptom::SelfDisagreement;
        match again.hits().filter(is_related).max_by_key(|hit| hit.symptom.class()) {
            Some(hit) => Self { hit: hit.clone(), ..self }.reduce_here(session, is_settled),
            None if is_suspicion => Ok(None),
            None => Ok(Some(Reduced::new(self, effort, false))),
        }
    }

    /// The short budget may have stopped a call whose memory would have grown on.
    fn at_its_gravest(self, session: &mut Session, effort: Effort) -> Result<Reduced> {
        if self.hit.symptom == Symptom::OutOfMemory
            && self.hit.ceiling.is_some()
            && let Some(hit) = self.find_in(&session.examine_case(&self.case, Effort::Full)?)
            && hit.class() > self.hit.class()
        {
            return Ok(Reduced::new(Self { hit, ..self }, Effort::Full, true));
        }
        Ok(Reduced::new(self, effort, true))
    }

    pub(super) fn find_in(&self, examination: &Examination) -> Option<Hit> {
        let alike = examination.hits().filter(|hit| hit.is_like(&self.hit));
        alike.min_by_key(|hit| hit.signature() != self.hit.signature()).cloned()
    }
}

impl Reduced {
    /// `None` without a baseline. It was reduced on the baseline if it `is_fixed`.
    fn status(&self, session: &mut Session, is_fixed: bool) -> Result<Option<Status>> {
        let Candidate { case, hit, status: seen, .. } = &self.candidate;
        if session.baseline.is_none() {
            return Ok(None);
        }
        let mut has_it = |is_baseline: bool| {
            session.on_side(is_baseline, |side| match self.growth {
                // One run can be slow with no growth, and the other way round.
                Some(_) if is_baseline == is_fixed => Ok(Some(true)),
                Some(_) => Trigger::of(case, hit).shows(side),
                None => Ok(baseline::has(&side.examine_case(case, self.effort)?, hit)),
            })
        };
        Ok(match (has_it(false)?, has_it(true)?) {
            // It needs what earlier calls have left, so only its first run has compared the sides.
            (Some(false), Some(false)) if seen.is_some() => *seen,
            (here, there) => Some(Status::of(here, there)),
        })
    }

    /// One wrong value can differ at many paths, and after many branches.
    fn take_repair(
        &mut self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        self.repair = repair::find(session, self, is_settled)?;
        if let Some(id) = self.repair.as_ref().map(|it| it.id.clone())
            && label::bug_behind(self, session)?.is_none()
        {
            self.id = id;
        }
        Ok(())
    }

    pub(super) fn identify(
        &mut self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let Candidate { case, hit, .. } = &self.candidate;
        let settled = self.candidate.settled_id(is_settled);
        if self.growth.is_none() && settled.is_none() {
            self.spectrum = Spectrum::measure(session, case, hit)?;
        }
        self.hunk = patch::responsible(session, case, hit)?;
        // A published bug has one id, whether it comes with a patch or with a release.
        self.id = match &self.hunk {
            Some(hunk) if label::bug_behind(self, session)?.is_none() => {
                id::of_fix(case.family(), hit.symptom.oracle(), &hunk.key)
            }
            _ => settled.unwrap_or_else(|| id::of(case, hit, self.branch().as_ref())),
        };
        Ok(())
    }
}
