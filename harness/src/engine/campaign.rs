//! A campaign: its jobs, each a thread with workers of its own, and their supervisor.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::Class;

use super::job::Job;
use super::shared::Shared;
use super::supervisor::Supervisor;
use super::{Plan, Reached};
use crate::error::Stopped;
use crate::report::Context;
use crate::run::{Runtime, Stats, on_one_core};
use crate::triage::Store;

/// How long a stopped campaign waits for a job, which may be in the middle of a huge seed. Whatever
/// that job stores is whole, and its workers end with the process.
const GRACE: Duration = Duration::from_millis(1500);
const MANY_EXECUTIONS: u64 = 2000;
const FEW_EDGES: usize = 6;
/// The same for code that has taken every input.
const FEW_EDGES_UNREFUSED: usize = 24;

pub struct Outcome {
    pub stats: Stats,
    pub store: Arc<Store>,
    /// The class of the gravest hit of a kind that there was no time to reduce.
    pub unjudged: Option<Class>,
    pub context: Context,
    pub reached: Reached,
    /// What ended it early, if anything did.
    pub result: Result<()>,
}

pub fn run(runtime: &Arc<Runtime>, plan: &Arc<Plan>, store: Store, context: Context) -> Outcome {
    let shared = Arc::new(Shared::new(plan.out.clone(), store, context, plan.memory.jobs));
    let spawn = |number| {
        let (runtime, plan, shared) = (Arc::clone(runtime), Arc::clone(plan), Arc::clone(&shared));
        std::thread::spawn(move || run_job(number, &runtime, &plan, &shared))
    };
    let mut supervisor = Supervisor::new(runtime, plan, &shared);
    let jobs: Vec<_> = (0..plan.memory.jobs).map(spawn).collect();
    let (mut supervised, mut last_running) = (Ok(()), Instant::now());
    while !jobs.iter().all(JoinHandle::is_finished) && last_running.elapsed() < GRACE {
        supervised =
            supervised.and_then(|()| supervisor.tick()).inspect_err(|_| runtime.clock.stop());
        std::thread::sleep(Duration::from_millis(20));
        if runtime.clock.check().is_ok() {
            last_running = Instant::now();
        }
    }
    let mut ended = jobs.into_iter().filter(JoinHandle::is_finished);
    let result = ended.try_for_each(|job| job.join().expect("panics are caught"));
    let result = result.and(supervised).and(supervisor.finish());
    shared.edit_store(Store::reread_verdicts);
    note_targets_not_run(plan, &shared);
    note_idle_targets(&shared);
    note_late_imports(plan, &shared);
    let (mut stats, context) =
        (std::mem::take(&mut shared.counts().stats), shared.context().clone());
    stats.is_all_pending_old = shared.waiting().queue.is_all_old();
    let unjudged = shared.waiting().queue.gravest_unjudged();
    let reached = shared.reached().clone();
    Outcome { stats, store: shared.findings(), unjudged, context, reached, result }
}

fn note_targets_not_run(plan: &Plan, shared: &Shared) {
    let counts = shared.counts();
    let is_left = |name: &&str| {
        counts.targets.get(*name).is_none_or(|it| it.execs == 0)
            && !counts.absent.iter().any(|it| it == name)
    };
    let left: Vec<_> = plan.targets.iter().map(|it| it.name()).filter(is_left).collect();
    if !left.is_empty() && counts.stats.execs > 0 {
        let gap = format!("it ended before these targets were run: {}", left.join(", "));
        let context = &mut *shared.context();
        context.notice(gap.clone());
        context.blind_spots.push(gap);
    }
}

/// An entry point that only makes an object, or never enters what it opens, looks healthy otherwise.
fn note_idle_targets(shared: &Shared) {
    let counts = shared.counts();
    for family in counts.stats.families.values().filter(|it| !it.target.source.is_builtin) {
        let (name, execs, edges) =
            (family.target.name(), family.answered.iter().sum::<u64>(), family.edges());
        let few = if family.has_refused { FEW_EDGES } else { FEW_EDGES_UNREFUSED };
        if execs >= MANY_EXECUTIONS && edges + counts.stats.c_edges < few {
            shared.context().notice(format!(
                "all the inputs of {name} took {edges} branch(es): check that its entry point has them read, by Python code that MODULES names"
            ));
        }
    }
}

fn note_late_imports(plan: &Plan, shared: &Shared) {
    for target in &plan.targets {
        let imports = target.late_imports();
        let mut unknown = imports.iter().filter(|it| !it.1);
        if let Some((first, _)) = unknown.next() {
            let more = if unknown.next().is_some() { " and others" } else { "" };
            shared.context().notice(format!(
                "{} loads {}{more} only for some inputs, so findings cannot name lines there: import it in the target, or add a seed that does",
                target.name(),
                printable(first)
            ));
        }
    }
}

fn run_job(number: usize, runtime: &Arc<Runtime>, plan: &Plan, shared: &Arc<Shared>) -> Result<()> {
    let job = || on_one_core(|| Job::new(number, runtime, plan, shared).run());
    let result = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)) {
        Ok(Err(error)) if error.is::<Stopped>() => Ok(()),
        Ok(result) => result,
        Err(_) => Err(anyhow::anyhow!("a job panicked, which is a bug in stdfuzz")),
    };
    // The other jobs would otherwise go on for days, with nothing said.
    result.inspect_err(|_| runtime.clock.stop())
}
