//! The power schedule: which entry to mutate next, and how often. It goes by steps, not by time,
//! so that a run can be repeated.

use libafl::corpus::{SchedulerTestcaseMetadata, Testcase};
use libafl::schedulers::TestcaseScore;
use libafl::schedulers::powersched::SchedulerMetadata;
use libafl::{Error, HasMetadata};

use super::fuzzer::{CaseInput, State};

/// About what a small extraction takes.
const USUAL_STEPS: f64 = 1500.0;

/// Above 1 for an entry that is quick to run. Its `exec_time` holds one nanosecond for each step.
fn cheapness(entry: &Testcase<CaseInput>) -> f64 {
    let steps = entry.exec_time().map_or(USUAL_STEPS, |time| time.as_nanos() as f64);
    2.0 * USUAL_STEPS / (USUAL_STEPS + steps)
}

/// As `AFLFast`: near 1 for an entry whose path few executions have taken.
fn rarity(state: &State, entry: &Testcase<CaseInput>) -> Result<f64, Error> {
    let path = entry.metadata::<SchedulerTestcaseMetadata>()?.n_fuzz_entry();
    let executions = state.metadata::<SchedulerMetadata>()?.n_fuzz()[path];
    Ok(1.0 / (1.0 + f64::from(executions.max(1)).log10()))
}

/// The chance of being picked.
pub struct Weight;

impl TestcaseScore<CaseInput, State> for Weight {
    fn compute(state: &State, entry: &mut Testcase<CaseInput>) -> Result<f64, Error> {
        let freshness = 1.0 + 2.0 / (1 + entry.scheduled_count()) as f64;
        Ok(cheapness(entry) * rarity(state, entry)? * freshness)
    }
}

/// The number of mutations once it is picked. Small, since CPython runs only thousands a second.
pub struct Energy;

impl TestcaseScore<CaseInput, State> for Energy {
    fn compute(state: &State, entry: &mut Testcase<CaseInput>) -> Result<f64, Error> {
        Ok((64.0 * cheapness(entry).sqrt() * rarity(state, entry)?).clamp(8.0, 96.0))
    }
}
