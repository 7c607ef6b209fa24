//! The jobs of one `diff`, each a thread with searches of its own.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_targets::Target;

use super::code::ChangedCode;
use super::results::Results;
use super::review::Review;
use super::search::Search;
use super::sides::Sides;
use super::{change, guess};
use crate::clock::Routine;
use crate::engine::MemoryPlan;
use crate::error::Stopped;
use crate::out::Out;
use crate::run::Runtime;

/// In steps.
const TURN: u64 = 100_000;
/// The work that the targets get before calls are guessed for what they have not reached.
const HEAD_START: u64 = 3_000_000;
const WEIGHING: Duration = Duration::from_secs(1);

pub struct Plan {
    pub targets: Vec<Arc<Target>>,
    pub code: ChangedCode,
    /// Whether to guess calls for the lines that the targets do not reach.
    pub may_guess: bool,
    pub memory: MemoryPlan,
    pub runs: Option<u64>,
    pub seed: u64,
    pub out: Out,
}

pub fn run(runtime: &Arc<Runtime>, plan: &Plan) -> Result<Review> {
    change::clear(&plan.out)?;
    let results = Results::new(plan.out.clone());
    let job = |number| match run_job(number, runtime, plan, &results) {
        Err(error) if error.is::<Stopped>() => Ok(()),
        ended => ended.inspect_err(|_| runtime.clock.stop()),
    };
    std::thread::scope(|scope| {
        let jobs: Vec<_> =
            (0..plan.memory.jobs).map(|number| scope.spawn(move || job(number))).collect();
        jobs.into_iter().try_for_each(|it| it.join().expect("a job does not panic"))
    })?;
    let mut found = std::mem::take(&mut *results.found());
    found.stats.seconds = runtime.clock.seconds();
    Ok(Review::new(found, &plan.code, plan.seed))
}

fn run_job(number: usize, runtime: &Arc<Runtime>, plan: &Plan, results: &Results) -> Result<()> {
    // Each target gets a job at least, and each job a target.
    let count = plan.memory.jobs.min(plan.targets.len()).max(1);
    let mut searches = Vec::new();
    let ended = plan.targets.iter().skip(number % count).step_by(count).try_for_each(|target| {
        runtime.clock.check()?;
        start(target, number, runtime, plan, results).map(|it| searches.extend(it))
    });
    if ended.is_err() {
        results.note_gap("the time was up before each target had started".into());
    }
    let ended = ended.and_then(|()| {
        if number == 0 && plan.may_guess {
            take_turns(&mut searches, plan, results, HEAD_START)?;
            let unreached = plan.code.unreached(&results.found().reached);
            for target in guess::targets(runtime, &unreached)? {
                searches.extend(start(&target, number, runtime, plan, results)?);
            }
        }
        take_turns(&mut searches, plan, results, u64::MAX)
    });
    for search in searches.iter().filter(|it| !it.sides.is_guessed()) {
        let name = search.sides.session.target.name();
        if search.execs == 0 {
            results.note_gap(format!("the time was up before {name} was compared"));
        } else if search.queue.has_unjudged()
            && results.found().changes.iter().all(|it| it.target != name)
        {
            results
                .note_gap(format!("the time was up before a difference in {name} was looked at"));
        }
        note_reached(search, results);
    }
    ended
}

fn note_reached(search: &Search, results: &Results) {
    let sides = search.sides.aim.reached().into_iter().filter(|_| !search.sides.is_guessed());
    results.found().reached.iter_mut().zip(sides).for_each(|(all, more)| all.extend(more));
}

/// `None` if nothing that the target runs has changed.
fn start(
    target: &Arc<Target>,
    job: usize,
    runtime: &Arc<Runtime>,
    plan: &Plan,
    results: &Results,
) -> Result<Option<Search>> {
    let mut sides = Sides::start(runtime, target, plan.code.is_one_build)?;
    if sides.old().absence()?.is_some() || (plan.code.is_one_build && sides.aim.is_empty()) {
        return Ok(None);
    }
    let old_gaps = sides.old().ready.gaps.clone();
    let ready = &sides.session.ready;
    for gap in ready.gaps.iter().filter(|it| plan.code.is_one_build && !old_gaps.contains(it)) {
        results.note_gap(format!("on the new side, {gap}"));
    }
    {
        let found = &mut *results.found();
        let names = if sides.is_guessed() {
            &mut found.stats.guessed
        } else {
            found.covered.extend(ready.outline.modules.iter().map(|it| it.file.clone()));
            &mut found.stats.targets
        };
        if !names.iter().any(|it| it == target.name()) {
            names.push(target.name().into());
        }
    }
    Search::new(sides, generic_hash_std(&(plan.seed, job, target.name())), results).map(Some)
}

/// Until the runs are done, or the searches have had that much `work`.
fn take_turns(searches: &mut [Search], plan: &Plan, results: &Results, work: u64) -> Result<()> {
    // Where only C code may differ, there is little to aim at.
    let share = |it: &Search| {
        let aims = 4 * it.goals.open().isqrt() + it.sides.aim.hunks.len().min(2);
        if it.sides.is_guessed() { 2 } else { 1 + aims as u64 }
    };
    let (mut debts, mut weighing) = (vec![0; searches.len()], Routine::every(WEIGHING));
    while plan.runs.is_none_or(|runs| searches.iter().map(|it| it.execs).sum::<u64>() < runs) {
        if searches.iter().map(|it| it.sides.work()).sum::<u64>() >= work {
            return Ok(());
        }
        let is_needed = |it: &Search| {
            !it.sides.is_guessed() || !plan.code.unreached(&results.found().reached).is_empty()
        };
        let needed = (0..searches.len()).filter(|&it| is_needed(&searches[it]));
        let Some(next) = needed.min_by_key(|&it| debts[it]) else { break };
        let search = &mut searches[next];
        let start = search.sides.work();
        while search.sides.work() < start + TURN {
            search.take_turn(results)?;
        }
        note_reached(search, results);
        debts[next] += (search.sides.work() - start) / share(search);
        let held = || searches.iter().map(|it| it.sides.resident_memory()).sum::<u64>();
        if weighing.is_due() && held() > plan.memory.for_workers() {
            for it in &mut *searches {
                it.sides.rest();
            }
        }
    }
    for search in searches {
        while search.look_closer(results)? {}
    }
    Ok(())
}
