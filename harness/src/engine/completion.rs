//! A text that takes a new branch is mostly refused for something else, and so shows no value. Cut
//! down to what takes that branch, it is often accepted.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use libafl_bolts::generic_hash_std;
use stdfuzz_case::Ending;
use stdfuzz_targets::Case;

use super::share::Share;
use crate::run::Examination;

/// The most candidates for one text.
pub const ATTEMPTS: usize = 200;
/// In bytes.
const LONGEST: u64 = 1 << 10;

#[derive(Default)]
pub struct Completion {
    /// The probes that any text has passed, and those that an accepted one has.
    passed: HashSet<u16>,
    accepted: HashSet<u16>,
    /// The places at which texts were refused.
    refusals: HashSet<u64>,
    waiting: VecDeque<(Arc<Case>, u16)>,
    pub share: Share<6>,
}

impl Completion {
    /// For a new entry of the corpus.
    pub fn note(&mut self, case: &Arc<Case>, examination: &Examination) {
        if !case.format.is_flat() {
            return;
        }
        let probes = || examination.probes();
        let first_new = probes().find(|it| !self.passed.contains(it));
        self.passed.extend(probes());
        match &examination.python.ending {
            Ending::Returned => self.accepted.extend(probes()),
            Ending::Raised(it) => {
                // A branch that comes with a new refusal mostly leads to nothing else.
                let is_new = self.refusals.insert(generic_hash_std(&(&it.kind, it.chain.last())));
                let is_worth_it = !is_new && case.input.weight() <= LONGEST;
                self.waiting
                    .extend(first_new.filter(|_| is_worth_it).map(|it| (Arc::clone(case), it)));
            }
            _ => {}
        }
    }

    pub fn is_accepted(&self, probe: u16) -> bool {
        self.accepted.contains(&probe)
    }

    /// A text and its new probe, if the share allows.
    pub fn take(&mut self) -> Option<(Arc<Case>, u16)> {
        self.waiting.retain(|it| !self.accepted.contains(&it.1));
        self.share.is_left().then(|| self.waiting.pop_front()).flatten()
    }
}
