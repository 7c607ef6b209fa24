//! The campaign's mutators, for an engine that keeps the corpus itself.

use anyhow::Result;
use libafl::corpus::{Corpus, Testcase};
use libafl::feedbacks::ConstFeedback;
use libafl::state::{HasCorpus, HasRand};
use libafl_bolts::rands::Rand;
use stdfuzz_case::Comparison;
use stdfuzz_targets::{Case, Target};

use super::Aids;
use super::fuzzer::{CaseInput, State, new_state};
use super::mutator::CaseMutator;
use super::operands::Operands;

/// The recent parents that are kept to splice from.
const DONORS: usize = 256;
/// Few, since nothing here learns what a large input has cost.
const PUMP_ODDS: usize = 3000;

pub struct Breeder {
    state: State,
    mutator: CaseMutator,
}

impl Breeder {
    pub fn new(target: &'static Target) -> Result<Self> {
        let state = new_state(target, 0, &mut ConstFeedback::new(false))?;
        Ok(Self { state, mutator: CaseMutator::new(Aids::default()) })
    }

    pub fn learn(&mut self, comparisons: Vec<Comparison>) {
        Operands(comparisons).offer_to(&mut self.state);
    }

    /// `None` if the child came out too heavy.
    pub fn mutate(&mut self, parent: &Case, seed: u64) -> Result<Option<Case>> {
        let state = &mut self.state;
        state.rand_mut().set_seed(seed);
        let (corpus, donor) = (state.corpus_mut(), Testcase::new(CaseInput(parent.clone())));
        if corpus.count() < DONORS {
            corpus.add(donor)?;
        } else {
            corpus.replace(corpus.nth(seed as usize % DONORS), donor)?;
        }
        Ok(self.mutator.child(state, parent, &|_| PUMP_ODDS)?)
    }
}
