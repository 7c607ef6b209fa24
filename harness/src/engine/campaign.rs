//! A campaign: its jobs, each a thread with workers of its own, and their supervisor.

use std::sync::{Arc, Mutex};
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use anyhow::Result;
use stdfuzz_targets::Target;

use super::bench::{Ledger, Shared};
use super::job::Job;
use super::supervisor::Supervisor;
use super::{MemoryPlan, Seeds, Tally};
use crate::error::Stopped;
use crate::out::Out;
use crate::report::Context;
use crate::run::Lab;
use crate::triage::{Queue, Store};

pub struct Plan {
    pub targets: Vec<&'static Target>,
    /// Those asked for by name, which the interpreter must have.
    pub required: Vec<&'static str>,
    pub runs: Option<u64>,
    pub memory: MemoryPlan,
    pub seed: u64,
    /// The user's own, besides the built-in ones.
    pub seeds: Seeds,
    pub out: Out,
}

pub struct Outcome {
    pub tally: Tally,
    pub store: Store,
    /// What ended it early, if anything did.
    pub result: Result<()>,
}

pub fn run(lab: &Arc<Lab>, plan: &Plan, store: Store, context: &Mutex<Context>) -> Outcome {
    let queue = Queue::knowing(store.all().map(|(record, _)| record));
    let ledger = Mutex::new(Ledger::new(queue, store, plan.memory.jobs));
    let shared = Arc::new(Shared { out: plan.out.clone(), runs: plan.runs, ledger });
    let run_job = |number| {
        let job = || Job::start(number, lab, plan, &shared, context).and_then(|mut job| job.run());
        let result = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)) {
            Ok(Err(error)) if error.is::<Stopped>() => Ok(()),
            Ok(result) => result,
            Err(_) => Err(anyhow::anyhow!("a job panicked, which is a bug in stdfuzz")),
        };
        // The other jobs would otherwise go on for days, with nothing said.
        result.inspect_err(|_| lab.clock.stop())
    };
    let mut supervisor = Supervisor::new(lab, plan, &shared, context);
    let result = std::thread::scope(|scope| {
        let jobs: Vec<_> =
            (0..plan.memory.jobs).map(|number| scope.spawn(move || run_job(number))).collect();
        let mut supervised = Ok(());
        while !jobs.iter().all(ScopedJoinHandle::is_finished) {
            supervised =
                supervised.and_then(|()| supervisor.tick()).inspect_err(|_| lab.clock.stop());
            std::thread::sleep(Duration::from_millis(20));
        }
        jobs.into_iter().try_for_each(|job| job.join().expect("panics are caught")).and(supervised)
    });
    let result = result.and(supervisor.finish());
    let shared = Arc::into_inner(shared).expect("the jobs have ended");
    let Ledger { tally, mut store, .. } =
        shared.ledger.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    store.reread_verdicts();
    Outcome { tally, store, result }
}
