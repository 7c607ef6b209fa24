//! The campaign's mutators, for an engine that keeps the corpus itself.

use anyhow::Result;
use libafl::corpus::{Corpus, Testcase};
use libafl::feedbacks::ConstFeedback;
use libafl::mutators::{MutationResult, Mutator};
use libafl::state::{HasCorpus, HasExecutions, HasRand};
use libafl_bolts::rands::Rand;
use stdfuzz_case::Comparison;
use stdfuzz_targets::{Case, Target};

use super::fuzzer::{CaseInput, State, new_state};
use super::mutator::CaseMutator;
use super::operands::Operands;

/// The recent parents that are kept to splice from.
const DONORS: usize = 256;

pub struct Breeder {
    state: State,
    mutator: CaseMutator,
}

impl Breeder {
    pub fn new(target: &'static Target) -> Result<Self> {
        let state = new_state(target, 0, &mut ConstFeedback::new(false))?;
        Ok(Self { state, mutator: CaseMutator::new() })
    }

    pub fn learn(&mut self, comparisons: Vec<Comparison>) {
        Operands(comparisons).offer_to(&mut self.state);
    }

    /// `None` if the child came out too heavy.
    pub fn mutate(&mut self, parent: &Case, seed: u64) -> Result<Option<Case>> {
        let (state, mut child) = (&mut self.state, CaseInput(parent.clone()));
        state.rand_mut().set_seed(seed);
        *state.executions_mut() += 1;
        let (corpus, donor) = (state.corpus_mut(), Testcase::new(child.clone()));
        if corpus.count() < DONORS {
            corpus.add(donor)?;
        } else {
            corpus.replace(corpus.nth(seed as usize % DONORS), donor)?;
        }
        Ok((self.mutator.mutate(state, &mut child)? == MutationResult::Mutated).then_some(child.0))
    }
}
