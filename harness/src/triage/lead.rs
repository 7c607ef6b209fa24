//! A hit on its way to a finding: checked again, reduced, and named by its cause.

use std::collections::BTreeSet;

use anyhow::Result;
use stdfuzz_case::{Call, Ending};
use stdfuzz_oracles::{Hit, Symptom};
use stdfuzz_targets::Case;

use super::reduce::{reduce_call, reduce_input};
use crate::out::short_hash;
use crate::run::{Effort, Examination, Session};

/// The most candidates that one reduction tries, and the most work that they may add up to.
const ATTEMPTS: usize = 4000;
const WORK: u64 = 15_000_000;

#[derive(Clone)]
pub struct Lead {
    pub case: Case,
    pub hit: Hit,
    pub seen_s: f64,
}

pub struct Reduced {
    pub lead: Lead,
    /// The least with which the hit shows.
    pub effort: Effort,
    /// Whether the hit showed again when it was run a second time.
    pub repeats: bool,
    pub traits: BTreeSet<String>,
    pub id: String,
}

/// The same symptom, from the same cause as far as the observation can tell.
pub fn is_like(hit: &Hit, other: &Hit) -> bool {
    (hit.symptom, &hit.cause) == (other.symptom, &other.cause)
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

    /// Never from a line number, a name or a size, so that it holds across runs and releases.
    fn id(case: &Case, hit: &Hit, traits: &BTreeSet<String>) -> String {
        let (format, symptom) = (case.format().name, hit.symptom);
        let cause = hit.named_cause().unwrap_or_else(|| {
            let options = case.call.options.iter().map(|(key, value)| format!("{key}={value}"));
            options.chain(traits.iter().cloned()).collect::<Vec<_>>().join(", ")
        });
        format!(
            "{}-{}",
            symptom.oracle(),
            &short_hash(format!("{format}\n{symptom}\n{cause}").as_bytes())[..10]
        )
    }

    /// `None` if the hit was only a suspicion, which a closer look has cleared.
    pub fn reduce(self, session: &mut Session) -> Result<Option<Reduced>> {
        let mut repeat = None;
        let mut latest: Option<Examination> = None;
        let first =
            if self.hit.symptom == Symptom::Hang { Effort::Patient } else { Effort::Search };
        for effort in [first, Effort::Full] {
            let examination = session.examine_case(&self.case, effort)?;
            repeat = examination
                .hits()
                .find(|hit| is_like(hit, &self.hit))
                .map(|hit| (effort, hit.clone()));
            let has_ended = examination.python.ending.is_answer();
            latest = Some(examination);
            if repeat.is_some() || has_ended {
                break;
            }
        }
        let Some((effort, hit)) = repeat else {
            // With more steps, or beside its twin, a run can turn out to be something else.
            let latest = latest.expect("there was a run");
            let is_related = |hit: &&Hit| {
                self.hit.symptom == Symptom::Hang || hit.symptom == Symptom::SelfDisagreement
            };
            return match latest.hits().find(is_related) {
                Some(hit) if !is_like(hit, &self.hit) => {
                    Self { hit: hit.clone(), ..self }.reduce(session)
                }
                _ if self.hit.symptom == Symptom::Hang => Ok(None),
                _ => Ok(Some(self.into_reduced(Effort::Search, false))),
            };
        };
        let lead = Self { hit, ..self };
        if effort == Effort::Patient {
            // A quick reduction can slide from an endless input to a slow one, so it is checked.
            let quick = lead.shrink(session, Effort::Search)?;
            let ending = &session.examine_case(&quick.case, effort)?.python.ending;
            if matches!(ending, Ending::OutOfSteps { .. } | Ending::Unresponsive) {
                return Ok(Some(quick.into_reduced(Effort::Search, true)));
            }
        }
        Ok(Some(lead.shrink(session, effort)?.into_reduced(effort, true)))
    }

    fn into_reduced(self, effort: Effort, repeats: bool) -> Reduced {
        let traits = self.case.input.traits();
        Reduced {
            id: Self::id(&self.case, &self.hit, &traits),
            lead: self,
            effort,
            repeats,
            traits,
        }
    }

    /// Default options first, then the input, then whatever options that has made needless.
    fn shrink(&self, session: &mut Session, effort: Effort) -> Result<Self> {
        let mut lead = self.clone();
        let limit = session.work + WORK;
        let attempts = ATTEMPTS.min((1 << 28) / self.case.input.weight().max(1) as usize).max(8);
        loop {
            // Another entry point reaches the same fault by another chain of calls.
            let mut shows = |case: &Case, site: Option<&str>, hit: &mut Hit| {
                if session.work > limit {
                    return Ok(false);
                }
                let examination = session.examine_case(case, effort)?;
                let is_there = |it: &&Hit| {
                    is_like(it, hit)
                        && site.is_none_or(|site| it.cause.is_some() || it.site == site)
                };
                let found = examination.hits().find(is_there).cloned();
                Ok(found.map(|found| *hit = found).is_some())
            };
            let case = reduce_call(&lead.case, |case| shows(case, None, &mut lead.hit))?;
            let site = lead.hit.site.clone();
            let smaller =
                reduce_input(&case, attempts, |case| shows(case, Some(&site), &mut lead.hit))?;
            lead.case = reduce_call(&smaller, |case| shows(case, None, &mut lead.hit))?;
            if lead.case.call == smaller.call {
                return Ok(lead);
            }
        }
    }
}
