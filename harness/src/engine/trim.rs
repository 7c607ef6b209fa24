//! Takes out of a maximum's holder what it does not need. Its mutants are then cheap, and a member
//! added at its end is reached.

use libafl::corpus::Corpus;
use libafl::state::HasCorpus;
use libafl::{Error, HasMetadata};

use super::driver::Order;
use super::fuzzer::State;
use super::schedule::Accounts;
use crate::triage::reduce::reduce_input;

/// In steps.
const MOST_WORK: u64 = 400_000;

/// Adds a trimmed copy of the entry that was picked, if that is due.
pub fn trim_parent(
    state: &mut State,
    mut execute: impl FnMut(&mut State, Order) -> Result<(), Error>,
) -> Result<(), Error> {
    let accounts: &Accounts = state.metadata()?;
    let Some(record) = accounts.record_to_trim() else { return Ok(()) };
    let (parent, mut cost) = (accounts.turn().0, accounts.parent_cost());
    let case = state.corpus().cloned_input_for_id(parent)?.0;
    let attempts = (MOST_WORK / cost).clamp(16, 48) as usize;
    let trimmed = reduce_input(&case, attempts, |candidate| {
        execute(state, Order::Offer(candidate.clone()))?;
        let reached = state.metadata::<Accounts>()?.cost_at(record).filter(|&it| it <= cost);
        Ok(reached.map(|lower| cost = lower).is_some())
    });
    // The cause waits on the bench.
    let trimmed = trimmed.map_err(|error| Error::unknown(error.to_string()))?;
    execute(state, Order::Keep(trimmed))?;
    state.metadata_mut::<Accounts>()?.note_trimmed(record);
    Ok(())
}
