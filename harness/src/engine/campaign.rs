//! A campaign: its jobs, each a thread with workers of its own, and their supervisor.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use stdfuzz_targets::Target;

use super::bench::{Ledger, Shared};
use super::job::Job;
use super::supervisor::Supervisor;
use super::{Aids, MemoryPlan, Seeds, Tally};
use crate::error::Stopped;
use crate::out::Out;
use crate::report::Context;
use crate::run::Lab;
use crate::triage::{Queue, Store};

/// How long a stopped campaign waits for a job, which may be in the middle of a huge seed. Whatever
/// that job stores is whole, and its workers end with the process.
const GRACE: Duration = Duration::from_millis(1500);

pub struct Plan {
    pub targets: Vec<&'static Target>,
    /// Those asked for by name, which the interpreter must have.
    pub required: Vec<&'static str>,
    pub runs: Option<u64>,
    pub memory: MemoryPlan,
    pub seed: u64,
    pub aids: Aids,
    /// The user's own, besides the built-in ones.
    pub seeds: Seeds,
    pub out: Out,
}

pub struct Outcome {
    pub tally: Tally,
    pub store: Store,
    pub context: Context,
    /// What ended it early, if anything did.
    pub result: Result<()>,
}

pub fn run(lab: &Arc<Lab>, plan: &Arc<Plan>, store: Store, context: Context) -> Outcome {
    let queue = Queue::knowing(store.all().map(|(record, _)| record));
    let ledger = Mutex::new(Ledger::new(queue, store, context, plan.memory.jobs));
    let shared = Arc::new(Shared { out: plan.out.clone(), ledger });
    let spawn = |number| {
        let (lab, plan, shared) = (Arc::clone(lab), Arc::clone(plan), Arc::clone(&shared));
        std::thread::spawn(move || run_job(number, &lab, &plan, &shared))
    };
    let mut supervisor = Supervisor::new(lab, plan, &shared);
    let jobs: Vec<_> = (0..plan.memory.jobs).map(spawn).collect();
    let (mut supervised, mut last_running) = (Ok(()), Instant::now());
    while !jobs.iter().all(JoinHandle::is_finished) && last_running.elapsed() < GRACE {
        supervised = supervised.and_then(|()| supervisor.tick()).inspect_err(|_| lab.clock.stop());
        std::thread::sleep(Duration::from_millis(20));
        if lab.clock.check().is_ok() {
            last_running = Instant::now();
        }
    }
    let mut ended = jobs.into_iter().filter(JoinHandle::is_finished);
    let result = ended.try_for_each(|job| job.join().expect("panics are caught"));
    let result = result.and(supervised).and(supervisor.finish());
    let ledger = &mut *shared.ledger();
    ledger.store.reread_verdicts();
    let (store, context) = (ledger.store.clone(), ledger.context.clone());
    Outcome { tally: std::mem::take(&mut ledger.tally), store, context, result }
}

fn run_job(number: usize, lab: &Arc<Lab>, plan: &Plan, shared: &Arc<Shared>) -> Result<()> {
    let job = || Job::start(number, lab, plan, shared).and_then(|mut job| job.run());
    let result = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)) {
        Ok(Err(error)) if error.is::<Stopped>() => Ok(()),
        Ok(result) => result,
        Err(_) => Err(anyhow::anyhow!("a job panicked, which is a bug in stdfuzz")),
    };
    // The other jobs would otherwise go on for days, with nothing said.
    result.inspect_err(|_| lab.clock.stop())
}
