//! Runs a case on the bench for LibAFL, and fills in the map that it watches.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use libafl::executors::{Executor, ExitKind, HasObservers};
use libafl::observers::OwnedMapObserver;
use libafl::state::{HasCurrentTestcase, HasExecutions};
use libafl::{Error, HasMetadata};
use libafl_bolts::tuples::RefIndexable;

use super::bench::{Bench, Spent};
use super::fuzzer::{CaseInput, State};
use super::operands::Operands;
use super::schedule::Accounts;
use super::{Aid, Aids, signals};

/// Logging takes several executions' time, and a costlier entry gets few in a turn.
const MOST_LOGGED_COST: u64 = 8000;

type Observers = (OwnedMapObserver<u8>, ());

pub struct CaseExecutor {
    pub bench: Rc<RefCell<Bench>>,
    aids: Aids,
    observers: Observers,
}

impl CaseExecutor {
    pub fn new(bench: &Rc<RefCell<Bench>>, aids: Aids, observer: OwnedMapObserver<u8>) -> Self {
        Self { bench: Rc::clone(bench), aids, observers: (observer, ()) }
    }

    /// LibAFL's errors cannot carry ours, so it waits on the bench.
    pub fn with_bench<T>(&self, work: impl FnOnce(&mut Bench) -> Result<T>) -> Result<T, Error> {
        let mut bench = self.bench.borrow_mut();
        work(&mut bench).map_err(|failure| {
            bench.failure = Some(failure);
            Error::shutting_down()
        })
    }

    pub fn log_comparisons(&self, state: &mut State) -> Result<(), Error> {
        let is_cheap = state.metadata::<Accounts>()?.parent_cost() <= MOST_LOGGED_COST;
        if !is_cheap || !self.aids.has(Aid::Comparisons) {
            Operands(Vec::new()).offer_to(state);
            return Ok(());
        }
        let case = state.current_input_cloned()?.0;
        Operands(self.with_bench(|bench| bench.session.comparisons(&case))?).offer_to(state);
        Ok(())
    }
}

impl<Manager, Z> Executor<Manager, CaseInput, State, Z> for CaseExecutor {
    fn run_target(
        &mut self,
        _: &mut Z,
        state: &mut State,
        _: &mut Manager,
        input: &CaseInput,
    ) -> Result<ExitKind, Error> {
        *state.executions_mut() += 1;
        let examination = self.with_bench(|bench| bench.execute(&input.0))?;
        signals::fill(&mut self.observers.0, &input.0, &examination);
        signals::keep_only(&mut self.observers.0, self.aids);
        let Spent { cost, has_known_hit } = self.bench.borrow().latest;
        state.metadata_mut::<Accounts>()?.book(&self.observers.0, cost, has_known_hit);
        Ok(ExitKind::Ok)
    }
}

impl HasObservers for CaseExecutor {
    type Observers = Observers;

    fn observers(&self) -> RefIndexable<&Observers, Observers> {
        RefIndexable::from(&self.observers)
    }

    fn observers_mut(&mut self) -> RefIndexable<&mut Observers, Observers> {
        RefIndexable::from(&mut self.observers)
    }
}
