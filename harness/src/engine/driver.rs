//! One turn of the search: an entry's children, made and run in batches.

use libafl::corpus::Corpus;
use libafl::events::NopEventManager;
use libafl::state::HasCorpus;
use libafl::{Error, Evaluator, Fuzzer, HasMetadata};
use stdfuzz_targets::Case;

use super::Aids;
use super::bench::Spent;
use super::executor::CaseExecutor;
use super::fuzzer::{CaseInput, State};
use super::mutator::CaseMutator;
use super::ration::{Ration, Size};
use super::schedule::Accounts;
use super::thinning::Thinning;
use super::trim::trim_parent;

/// LibAFL's own stage would run each child as soon as it is made.
pub const BATCH: usize = 32;

pub enum Order {
    /// Run this case, and keep it if it does anything new.
    Offer(Case),
    /// Run this case and keep it.
    Keep(Case),
}

/// A [`Driver`] without its type parameters.
pub trait Drive {
    fn run(&mut self, state: &mut State, order: Order) -> Result<(), Error>;
    fn take_turn(&mut self, state: &mut State) -> Result<(), Error>;
}

pub struct Driver<Z, Stages> {
    fuzzer: Z,
    /// What comes before the children of each entry.
    stages: Stages,
    executor: CaseExecutor,
    manager: NopEventManager,
    mutator: CaseMutator,
    ration: Ration,
    thinning: Thinning,
}

impl<Z: Evaluator<CaseExecutor, NopEventManager, CaseInput, State>, Stages> Driver<Z, Stages> {
    pub fn new(fuzzer: Z, stages: Stages, executor: CaseExecutor, aids: Aids) -> Self {
        let (manager, mutator) = (NopEventManager::new(), CaseMutator::new(aids));
        let (ration, thinning) = Default::default();
        Self { fuzzer, stages, executor, manager, mutator, ration, thinning }
    }

    /// Whether it was kept.
    fn offer(&mut self, state: &mut State, case: Case) -> Result<bool, Error> {
        let Self { fuzzer, executor, manager, .. } = self;
        Ok(fuzzer.evaluate_input(state, executor, manager, &CaseInput(case))?.1.is_some())
    }

    fn run_batch(&mut self, state: &mut State, parent: &Case, count: usize) -> Result<(), Error> {
        let parent_weight = parent.input.weight();
        let size = |child: &Case| Size::of(child.input.weight(), parent_weight);
        let mut batch = Vec::with_capacity(count);
        for _ in 0..count {
            let child = self.mutator.child(state, parent, &|call| self.ration.pump_odds(call))?;
            batch.extend(child.filter(|child| self.ration.allows(size(child))));
        }
        for child in &mut batch {
            self.thinning.apply(&mut child.call);
        }
        self.executor.with_bench(|bench| bench.announce(&batch))?;
        for child in batch {
            let (size, entry) = (size(&child), child.format().entry(&child.call).name);
            let call = child.call.clone();
            let is_find = self.offer(state, child)?;
            let spent @ Spent { cost, has_known_hit } = self.executor.bench.borrow().latest;
            self.thinning.book(&call, spent);
            self.ration.charge(size, entry, cost, is_find);
            if has_known_hit {
                self.ration.fine(size, cost * state.metadata::<Accounts>()?.age() / 2);
            }
        }
        Ok(())
    }
}

impl<Z, Stages> Drive for Driver<Z, Stages>
where
    Z: Evaluator<CaseExecutor, NopEventManager, CaseInput, State>
        + Fuzzer<CaseExecutor, NopEventManager, CaseInput, State, Stages>,
{
    fn run(&mut self, state: &mut State, order: Order) -> Result<(), Error> {
        match order {
            Order::Offer(case) => self.offer(state, case).map(drop),
            Order::Keep(case) => (self.fuzzer)
                .add_input(state, &mut self.executor, &mut self.manager, CaseInput(case))
                .map(drop),
        }
    }

    fn take_turn(&mut self, state: &mut State) -> Result<(), Error> {
        self.fuzzer.fuzz_one(&mut self.stages, &mut self.executor, state, &mut self.manager)?;
        trim_parent(state, |state, order| self.run(state, order))?;
        let (parent, children) = state.metadata::<Accounts>()?.turn();
        let parent = state.corpus().cloned_input_for_id(parent)?.0;
        for first in (0..children).step_by(BATCH) {
            self.run_batch(state, &parent, BATCH.min(children - first))?;
        }
        state.metadata_mut().map(Accounts::end_turn)
    }
}
