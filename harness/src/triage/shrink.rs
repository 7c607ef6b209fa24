//! Makes a candidate's call and input plainer, for as long as its hit shows and the work allows.

use anyhow::Result;
use bstr::ByteSlice;
use stdfuzz_oracles::blame::Party;
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::Case;

use super::baseline::{self, Status};
use super::candidate::{Candidate, is_large};
use super::reduce::{reduce_bulk, reduce_call, reduce_input};
use super::spectrum::is_a_packages_escape;
use super::trigger::Trigger;
use super::{Blame, news};
use crate::run::{Effort, Examination, Other, Prepared, Session};

/// The most candidates that one reduction tries, and the most work that they may add up to.
const ATTEMPTS: usize = 4000;
const WORK: u64 = 3_000_000;
/// Where the id follows from what is left of the input, ending early would give one cause two ids.
const WORK_FOR_AN_ID: u64 = 4 * WORK;
/// Where every candidate that is still slow costs as much as the input did.
const HURRIED_WORK: u64 = WORK / 4;
/// Each pass over the calls or the bulk may add one part in this many.
const SIDE_PART: u64 = 3;
/// An excess of memory is not reduced far below this, or below what it was, so that it stays plain to see.
const TELLING_SIZE: u64 = 1 << 27;

pub struct Shrinking<'a> {
    session: &'a mut Session,
    /// Its hit is that of the latest candidate which showed one.
    candidate: Candidate,
    effort: Effort,
    /// In steps.
    work: u64,
    least_size: u64,
    needs_output: bool,
    may_reach_the_root: bool,
    /// What held for the original, and must hold for each candidate.
    anchors: Vec<Anchor>,
}

/// An edit can break the invariant for a reason of its own, and so lose the first one. Other
/// readers and other code tell that.
#[derive(Clone, Copy)]
enum Anchor {
    /// CPython stands alone among the readers.
    Blame,
    /// Whether it shows on that code.
    On(Other, bool),
}

fn has_output(examination: &Examination) -> bool {
    examination.python.usage.output > 0
}

fn reaches_the_root(examination: &Examination) -> bool {
    examination.python.changes.iter().any(|it| it.path.rfind_byte(b'/') == Some(0))
}

impl<'a> Shrinking<'a> {
    pub fn new(session: &'a mut Session, candidate: Candidate, effort: Effort) -> Self {
        let least_size = candidate.hit.size.min(TELLING_SIZE) / 8 * 5;
        let work = match candidate.hit.symptom {
            Symptom::Superlinear | Symptom::ReferenceFault => HURRIED_WORK,
            _ if candidate.hit.needs_branch => WORK_FOR_AN_ID,
            _ => WORK,
        };
        Self {
            work,
            session,
            candidate,
            effort,
            least_size,
            needs_output: false,
            may_reach_the_root: true,
            anchors: Vec::new(),
        }
    }

    /// For a stall, of which each run takes all that the budget allows.
    pub fn hurried(self) -> Self {
        Self { work: 2 * HURRIED_WORK, ..self }
    }

    /// A member that can still be read makes the better case for a waste of memory. And a name that
    /// only the fault makes absolute has no harmless script, so an escape must not turn into one.
    pub fn keeping_the_effects_of(self, examination: &Examination) -> Self {
        Self {
            needs_output: self.least_size > 0 && has_output(examination),
            may_reach_the_root: reaches_the_root(examination),
            ..self
        }
    }

    /// Anchors are slow to ask, so they guide it only where it has gone astray without them.
    pub fn run(mut self, is_settled: &dyn Fn(&str) -> bool) -> Result<Candidate> {
        let original = self.candidate.clone();
        self.shrink(is_settled)?;
        let (reduced, symptom) = (self.candidate.case.clone(), original.hit.symptom);
        // To ask other code about each candidate would take seconds.
        if symptom.is_slowness() {
            let anchor = Anchor::On(Other::Unpatched, false);
            let is_astray = self.session.runtime.overlay.is_some()
                && !self.holds(anchor, &reduced)?
                && self.holds(anchor, &original.case)?;
            return Ok(if is_astray { original } else { self.candidate });
        }
        // A later release may refuse the reduced input for another reason, and so seem to be fixed.
        // And what a patch does to a sound input, the code before it may do to a broken one.
        let witnesses = news::witnesses(&self.session.runtime).into_iter();
        let anchors = witnesses.flat_map(|it| [Anchor::On(it, false), Anchor::On(it, true)]);
        let anchors = anchors.chain(original.mended.map(|it| Anchor::On(it, true)));
        let is_needed = |it: &Anchor| match it {
            Anchor::On(Other::Later(_) | Other::Without(_), true)
            | Anchor::On(Other::Unpatched, false) => true,
            Anchor::On(_, shows) => original.hit.needs_branch && !shows,
            Anchor::Blame => original.hit.needs_branch && symptom.is_two_views(),
        };
        for anchor in anchors.chain([Anchor::Blame]).filter(is_needed) {
            if self.holds(anchor, &original.case)? && !self.holds(anchor, &reduced)? {
                self.anchors.push(anchor);
            }
        }
        if !self.anchors.is_empty() {
            self.candidate = original;
            self.shrink(is_settled)?;
        }
        Ok(self.candidate)
    }

    fn holds(&mut self, anchor: Anchor, case: &Case) -> Result<bool> {
        let hit = &self.candidate.hit;
        if let Anchor::On(other, shows) = anchor {
            return Ok(news::shows_on(self.session, other, &Trigger::of(case, hit))? == Some(shows));
        }
        let examination = self.session.examine_case(case, self.effort)?;
        Ok(Blame::assign(self.session, case, hit.symptom, &examination)?.party == Party::Cpython)
    }

    /// Needless bulk first, then options, then the input, then whatever options that has made needless.
    fn shrink(&mut self, is_settled: &dyn Fn(&str) -> bool) -> Result<()> {
        let (Candidate { case, hit, .. }, work) = (self.candidate.clone(), self.work);
        if is_large(&case) {
            let limit = self.session.work + work / SIDE_PART;
            self.candidate.case = reduce_bulk(&case, |case| {
                Ok(self.session.work <= limit && self.shows(case, true)?)
            })?;
        }
        let weight = self.candidate.case.input.weight().max(1) as usize;
        let attempts = ATTEMPTS.min((1 << 30) / weight).max(8);
        // Another entry point can loop or allocate in another function, for the same fault.
        let is_resource = hit.symptom.oracle() == Oracle::Resource;
        self.shrink_call(work / SIDE_PART, !is_resource)?;
        let limit = self.session.work + work;
        while !self.candidate.is_settled(is_settled) {
            let case = self.candidate.case.clone();
            self.candidate.case = reduce_input(&case, attempts, |case| {
                (self.session.work <= limit).then(|| self.shows(case, true)).transpose()
            })?;
            // An input with nothing left to take away is refused for one reason, wherever that is.
            self.shrink_call(work / SIDE_PART, !is_resource && !hit.symptom.is_refusal())?;
            if self.candidate.case.call == case.call || self.session.work > limit {
                break;
            }
        }
        Ok(())
    }

    fn shrink_call(&mut self, work: u64, keeps_place: bool) -> Result<()> {
        let (case, limit) = (self.candidate.case.clone(), self.session.work + work);
        let target = std::sync::Arc::clone(&self.session.target);
        // Those of no weight are only others' twins.
        let calls = target
            .calls()
            .filter(|it| target.entry(it).weight > 0 || it.entry == case.call.entry)
            .cloned()
            .collect();
        self.candidate.case = reduce_call(&case, calls, |case| {
            Ok(self.session.work <= limit && self.shows(case, keeps_place)?)
        })?;
        let case = &mut self.candidate.case;
        case.script =
            target.entry(&case.call).is_scripted.then(|| target.script(case.script.as_ref()));
        Ok(())
    }

    fn shows(&mut self, case: &Case, keeps_place: bool) -> Result<bool> {
        let (effort, hit) = (self.effort, &self.candidate.hit);
        let mut prepared = Prepared::for_symptom(case, effort, hit.symptom);
        let examination = self.session.examine(&mut prepared, &case.call)?;
        let keeps_function = is_a_packages_escape(&self.session.target, hit);
        let is_there = |it: &&Hit| {
            let is_anywhere = !keeps_place || it.symptom == Symptom::Superlinear;
            let is_same =
                if is_anywhere { it.is_like(hit) } else { it.signature() == hit.signature() };
            let is_same = is_same || it.names_more_of(hit);
            let is_same_sign =
                it.symptom != Symptom::ReferenceRefuses || it.observed == hit.observed;
            let function = |it: &Hit| it.place.as_ref().map(|it| it.function.clone());
            let is_same = is_same && (!keeps_function || function(it) == function(hit));
            is_same && is_same_sign && it.symptom == hit.symptom && it.size >= self.least_size
        };
        let found = examination.hits().find(is_there);
        let has_its_effects = (!self.needs_output || has_output(&examination))
            && (self.may_reach_the_root || !reaches_the_root(&examination));
        let Some(found) = found.filter(|_| has_its_effects) else { return Ok(false) };
        // What is new must not be reduced to an older bug with the same symptom.
        let is_one_sided = self.candidate.status.is_some_and(Status::is_one_sided);
        if let Some(other) = self.session.baseline.as_mut().filter(|_| is_one_sided) {
            let effort = if hit.is_a_suspicion() { Effort::Patient } else { effort };
            if baseline::has(&other.examine_case(case, effort)?, hit) != Some(false) {
                return Ok(false);
            }
        }
        for anchor in self.anchors.clone() {
            if !self.holds(anchor, case)? {
                return Ok(false);
            }
        }
        self.candidate.hit = found.clone();
        Ok(true)
    }
}
