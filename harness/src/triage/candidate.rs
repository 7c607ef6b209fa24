//! A hit on its way to a finding.

use std::collections::BTreeSet;

use stdfuzz_case::{Call, printable};
use stdfuzz_oracles::Hit;
use stdfuzz_targets::{Case, Target};

use super::baseline::Status;
use super::growth::Growth;
use super::id;
use crate::run::Effort;

#[derive(Clone)]
pub struct Candidate {
    pub case: Case,
    pub hit: Hit,
    pub seen_s: f64,
    pub status: Option<Status>,
}

pub struct Reduced {
    pub candidate: Candidate,
    /// The least with which the hit can be believed.
    pub effort: Effort,
    /// Whether the hit showed again when it was run a second time.
    pub repeats: bool,
    pub traits: BTreeSet<String>,
    pub id: String,
    pub growth: Option<Growth>,
}

/// Such an input can outlast the search's budget without any fault.
pub fn is_large(case: &Case) -> bool {
    case.input.weight() > 1 << 14
}

impl Candidate {
    /// Whether `hit`, from another call on the same input, is this one again.
    pub fn covers(&self, call: &Call, hit: &Hit) -> bool {
        let has_these_options =
            self.case.call.options.iter().all(|(key, value)| call.options.get(key) == Some(value));
        self.hit.is_like(hit)
            && (hit.cause.is_some() || (has_these_options && self.hit.site == hit.site))
    }

    pub(super) fn is_settled(&self, is_settled: &dyn Fn(&str) -> bool) -> bool {
        id::by_cause(&self.case, &self.hit).is_some_and(|id| is_settled(&id))
    }

    pub(super) fn into_reduced(self, effort: Effort, repeats: bool) -> Reduced {
        let traits = self.case.input.traits();
        let id = id::of(&self.case, &self.hit, &traits);
        Reduced { id, candidate: self, effort, repeats, traits, growth: None }
    }
}

impl Reduced {
    /// In our words and the target's alone: nothing in it comes from the input.
    pub fn title(&self, target: &Target) -> String {
        let Candidate { case, hit, .. } = &self.candidate;
        // An extraction's promises depend on its filter, so that is always said.
        let is_said =
            |(key, _): &(String, _)| key == "filter" || case.call.options.contains_key(key);
        let mut needs: Vec<_> = target.arguments(&case.call).into_iter().filter(is_said).collect();
        needs.sort_by_key(|(key, _)| (case.call.options.contains_key(key), key.clone()));
        let needs: Vec<_> = needs.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let needs =
            if needs.is_empty() { String::new() } else { format!(" [{}]", needs.join(", ")) };
        let cause = match id::cause(case, hit, &self.traits) {
            Some(cause) => cause,
            None if self.traits.is_empty() => "an ordinary input".into(),
            None => self.traits.iter().cloned().collect::<Vec<_>>().join(", "),
        };
        format!("{} {}{needs}: {cause}", printable(&target.manifest.library), hit.symptom.summary())
    }
}
