//! A hit on its way to a finding: checked again, reduced, and named by its cause.

use std::collections::BTreeSet;

use anyhow::Result;
use stdfuzz_case::{Call, Ending};
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, kinds_of};

use super::baseline::{self, Status};
use super::growth::{self, Growth};
use super::shrink::Shrinking;
use crate::out::short_hash;
use crate::run::{Effort, Examination, Session};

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
                let quick = Shrinking::new(session, Self { hit, ..self.clone() }, Effort::Search)
                    .run(is_settled)?;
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
            let shrinking = Shrinking::new(session, Self { hit, ..self }, effort);
            let lead = shrinking.keeping_output_of(&again).run(is_settled)?;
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
                Shrinking::new(session, Self { hit, ..lead_of(&growth) }, Effort::Patient)
                    .run(is_settled)?;
            let again = growth::measure(session, &smaller.case)?;
            growth = again.filter(|it| it.hit.site == growth.hit.site).unwrap_or(growth);
        }
        let reduced = lead_of(&growth).into_reduced(Effort::Patient, true);
        Ok(Some(Reduced { growth: Some(growth), ..reduced }))
    }

    pub(super) fn is_settled(&self, is_settled: &dyn Fn(&str) -> bool) -> bool {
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
}
