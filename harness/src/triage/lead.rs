//! A hit on its way to a finding: checked again, reduced, and named by its cause.

use std::collections::BTreeSet;

use anyhow::Result;
use stdfuzz_case::{Call, Ending};
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, kinds_of};

use super::baseline::{self, Status};
use super::growth::{self, Growth};
use super::reduce::{reduce_call, reduce_input_until};
use crate::out::short_hash;
use crate::run::{Effort, Examination, Session, Subject};

/// The most candidates that one reduction tries, and the most work that they may add up to.
const ATTEMPTS: usize = 4000;
const WORK: u64 = 3_000_000;
/// In bytes. One of the first edits changes any codec to gzip.
const GZIPPED_PER_STEP: u64 = 128;
/// An excess of memory is not reduced below this, or below what it was, so that it stays plain to see.
const TELLING_SIZE: u64 = 1 << 27;

#[derive(Clone)]
pub struct Lead {
    pub case: Case,
    pub hit: Hit,
    pub seen_s: f64,
    pub status: Option<Status>,
}

pub struct Reduced {
    pub lead: Lead,
    /// The least with which the hit can be believed.
    pub effort: Effort,
    /// Whether the hit showed again when it was run a second time.
    pub repeats: bool,
    pub traits: BTreeSet<String>,
    pub id: String,
    pub growth: Option<Growth>,
}

/// The same symptom, from the same cause as far as the observation can tell.
pub fn is_like(hit: &Hit, other: &Hit) -> bool {
    let is_same_field = hit.symptom.oracle() != Oracle::Validation || hit.subject == other.subject;
    (hit.symptom, &hit.cause) == (other.symptom, &other.cause) && is_same_field
}

/// Such an input can outlast the search's budget without any fault.
pub fn is_large(case: &Case) -> bool {
    case.input.weight() > 1 << 14
}

impl Lead {
    /// The id that follows from the observation alone, if one does.
    pub fn id_by_cause(case: &Case, hit: &Hit) -> Option<String> {
        hit.named_cause().map(|_| Self::id(case, hit, &BTreeSet::new()))
    }

    /// The id of the wider cause that this one is told apart from, if there is one.
    pub fn wider_id(case: &Case, hit: &Hit) -> Option<String> {
        Self::id_by_cause(case, &Hit { cause: Some(hit.wider_cause()?.into()), ..hit.clone() })
    }

    /// Whether `hit`, from another call on the same input, is this one again.
    pub fn covers(&self, call: &Call, hit: &Hit) -> bool {
        let has_these_options =
            self.case.call.options.iter().all(|(key, value)| call.options.get(key) == Some(value));
        is_like(&self.hit, hit)
            && (hit.cause.is_some() || (has_these_options && self.hit.site == hit.site))
    }

    /// The cause in words, where the observation or a known ambiguity names it.
    pub fn cause(case: &Case, hit: &Hit, traits: &BTreeSet<String>) -> Option<String> {
        if hit.symptom.oracle() == Oracle::Validation && hit.cause.is_none() {
            let what = kinds_of(case.format().ambiguities, traits).first().copied();
            return Some(format!("{} in the {}", what.unwrap_or_default(), hit.subject));
        }
        let kinds = match hit.symptom {
            symptom if symptom.is_two_views() => case.format().ambiguities,
            Symptom::SelfDisagreement if case.format().is_native => case.format().ambiguities,
            symptom if symptom.oracle() == Oracle::Boundary => case.format().escapes,
            _ => &[],
        };
        hit.named_cause().or_else(|| kinds_of(kinds, traits).first().map(|&kind| kind.into()))
    }

    /// Never from a line number, a name or a size, so that it holds across runs and releases.
    fn id(case: &Case, hit: &Hit, traits: &BTreeSet<String>) -> String {
        let named = Self::cause(case, hit, traits);
        // One ambiguity can show in the listing or in the content, and one way out in any escape.
        let symptom = match hit.symptom {
            symptom if symptom.is_two_views() => Symptom::DifferentListing,
            Symptom::WindowsEscape => Symptom::WindowsEscape,
            symptom if symptom.oracle() == Oracle::Boundary && named.is_some() => {
                Symptom::RefusedExtracted
            }
            symptom => symptom,
        };
        let cause = named.unwrap_or_else(|| {
            // The filter only decides whether extraction gets as far as a disagreement.
            let matters =
                |(key, _): &(&String, _)| symptom != Symptom::SelfDisagreement || *key != "filter";
            let options = case
                .call
                .options
                .iter()
                .filter(matters)
                .map(|(key, value)| format!("{key}={value}"));
            options.chain(traits.iter().cloned()).collect::<Vec<_>>().join(", ")
        });
        let hash = short_hash(format!("{}\n{symptom}\n{cause}", case.format().name).as_bytes());
        format!("{}-{}", symptom.oracle(), &hash[..10])
    }

    /// Reduces the hit on the side that has it, and says whether the other side has the result too.
    pub fn reduce(
        self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        let is_fixed = self.status == Some(Status::Fixed);
        let mut reduced =
            session.on_side(is_fixed, |session| self.reduce_here(session, is_settled))?;
        if let Some(Reduced { lead, effort, id, .. }) = &mut reduced
            && !is_settled(id)
        {
            lead.status =
                baseline::status(session, &lead.case, *effort, |hit| is_like(hit, &lead.hit))?;
        }
        Ok(reduced)
    }

    /// `None` if the hit was only a suspicion, which a closer look has cleared. The work stops
    /// early for a cause that `is_settled`.
    fn reduce_here(
        self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        if self.hit.symptom == Symptom::Superlinear {
            return self.as_growth(session, is_settled);
        }
        let is_hang = self.hit.symptom == Symptom::Hang;
        let is_suspicion = is_hang || self.hit.subject == "RecursionError";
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
                    return Ok(Some(known.into_reduced(Effort::Search, true)));
                }
                again = session.examine_case(&self.case, effort)?;
            } else if let Some(reduced) = self.as_growth(session, is_settled)? {
                return Ok(Some(reduced));
            }
            if self.find_in(&again).is_some() {
                // The short budget makes for a quick reduction. It can slide from an endless input
                // to a long one, so its result is checked.
                let quick =
                    Self { hit, ..self.clone() }.shrink(session, Effort::Search, is_settled)?;
                if quick.is_settled(is_settled) && !is_large(&quick.case) {
                    return Ok(Some(quick.into_reduced(Effort::Search, true)));
                }
                // First, since a large enough input that does end outlasts any budget.
                if is_hang && let Some(reduced) = quick.as_growth(session, is_settled)? {
                    return Ok(Some(reduced));
                }
                if let Some(hit) = quick.find_in(&session.examine_case(&quick.case, effort)?) {
                    return Ok(Some(Self { hit, ..quick }.into_reduced(effort, true)));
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
            let lead = Self { hit, ..self }.shrink(session, effort, is_settled)?;
            return Ok(Some(lead.into_reduced(effort, true)));
        }
        // With more room, or beside its twin, a run can turn out to be something else.
        let is_related = |hit: &&Hit| is_suspicion || hit.symptom == Symptom::SelfDisagreement;
        match again.hits().filter(is_related).max_by_key(|hit| hit.symptom.class()) {
            Some(hit) => Self { hit: hit.clone(), ..self }.reduce_here(session, is_settled),
            None if is_suspicion => Ok(None),
            None => Ok(Some(self.into_reduced(effort, false))),
        }
    }

    /// A loop in the parser hangs every call, each at a site of its own. The plainest call shows
    /// whether it is a known loop, for a fraction of what a patient run takes.
    fn as_settled_loop(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let case = self.case.with_call(Call::new(self.case.format().entries[0].name));
        let hit = self.find_in(&session.examine_case(&case, Effort::Search)?);
        Ok(hit.map(|hit| Self { case, hit, ..self.clone() }).filter(|it| it.is_settled(is_settled)))
    }

    /// `None` if the work does not outgrow the input.
    fn as_growth(
        &self,
        session: &mut Session,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Reduced>> {
        let lead_of =
            |it: &Growth| Self { case: it.suspect.clone(), hit: it.hit.clone(), ..self.clone() };
        let Some(mut growth) = growth::measure(session, &self.case)? else { return Ok(None) };
        if !lead_of(&growth).is_settled(is_settled) {
            // Only a slow input can be told from a quick one, so the site is checked afterwards.
            let hit = Hit { site: String::new(), ..growth.hit.clone() };
            let smaller =
                Self { hit, ..lead_of(&growth) }.shrink(session, Effort::Patient, is_settled)?;
            let again = growth::measure(session, &smaller.case)?;
            growth = again.filter(|it| it.hit.site == growth.hit.site).unwrap_or(growth);
        }
        let reduced = lead_of(&growth).into_reduced(Effort::Patient, true);
        Ok(Some(Reduced { growth: Some(growth), ..reduced }))
    }

    fn is_settled(&self, is_settled: &dyn Fn(&str) -> bool) -> bool {
        Self::id_by_cause(&self.case, &self.hit).is_some_and(|id| is_settled(&id))
    }

    fn find_in(&self, examination: &Examination) -> Option<Hit> {
        examination.hits().find(|hit| is_like(hit, &self.hit)).cloned()
    }

    fn into_reduced(self, effort: Effort, repeats: bool) -> Reduced {
        let traits = self.case.input.traits();
        Reduced {
            id: Self::id(&self.case, &self.hit, &traits),
            lead: self,
            effort,
            repeats,
            traits,
            growth: None,
        }
    }

    /// Default options first, then the input, then whatever options that has made needless.
    fn shrink(
        &self,
        session: &mut Session,
        effort: Effort,
        is_settled: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut lead = self.clone();
        // Every candidate that is still slow costs as much as the input did.
        let limit =
            session.work + if self.hit.symptom == Symptom::Superlinear { WORK / 4 } else { WORK };
        let is_one_sided = self.status.is_some_and(Status::is_one_sided);
        // An edit can make readers disagree for a reason of its own, and so lose the first one.
        let ambiguities = |case: &Case| kinds_of(case.format().ambiguities, &case.input.traits());
        let original = self.hit.symptom.is_two_views().then(|| ambiguities(&self.case));
        let adds_no_ambiguity = |case: &Case| {
            original.iter().all(|original| ambiguities(case).iter().all(|it| original.contains(it)))
        };
        let least_size = self.hit.size.min(TELLING_SIZE) / 4 * 3;
        // A member that can still be read makes the better case for a waste of memory.
        let has_output = |it: &Examination| it.python.usage.output > 0;
        let needs_output = least_size > 0 && has_output(&session.examine_case(&self.case, effort)?);
        let attempts = ATTEMPTS.min((1 << 30) / self.case.input.weight().max(1) as usize).max(8);
        loop {
            // Another entry point reaches the same fault by another chain of calls.
            let mut shows = |case: &Case, site: Option<&str>, hit: &mut Hit| {
                if session.work > limit {
                    return Ok(None);
                }
                let mut subject = Subject::for_symptom(&*case.input, effort, hit.symptom);
                let examination = session.examine(&mut subject, &case.call)?;
                session.work += case.input.compressed_on_writing() / GZIPPED_PER_STEP;
                let is_there = |it: &&Hit| {
                    let is_anywhere = it.cause.is_some() || it.symptom == Symptom::Superlinear;
                    is_like(it, hit)
                        && it.size >= least_size
                        && site.is_none_or(|site| is_anywhere || it.site == site)
                };
                let found = examination
                    .hits()
                    .find(is_there)
                    .filter(|_| !needs_output || has_output(&examination))
                    .cloned();
                // What is new must not be reduced to an older bug with the same symptom.
                if let Some(other) =
                    session.baseline.as_mut().filter(|_| found.is_some() && is_one_sided)
                    && baseline::shows(&other.examine_case(case, effort)?, |it| is_like(it, hit))
                        != Some(false)
                {
                    return Ok(Some(false));
                }
                anyhow::Ok(Some(found.map(|found| *hit = found).is_some()))
            };
            let case =
                reduce_call(
                    &lead.case,
                    |case| Ok(shows(case, None, &mut lead.hit)? == Some(true)),
                )?;
            if Self::id_by_cause(&case, &lead.hit).is_some_and(|id| is_settled(&id)) {
                return Ok(Self { case, ..lead });
            }
            let site = lead.hit.site.clone();
            let smaller = reduce_input_until(&case, attempts, |case| {
                if adds_no_ambiguity(case) {
                    shows(case, Some(&site), &mut lead.hit)
                } else {
                    Ok(Some(false))
                }
            })?;
            lead.case =
                reduce_call(&smaller, |case| Ok(shows(case, None, &mut lead.hit)? == Some(true)))?;
            if lead.case.call == smaller.call {
                return Ok(lead);
            }
        }
    }
}
