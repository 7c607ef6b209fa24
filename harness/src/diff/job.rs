//! The jobs of one `diff`, each a thread with searches of its own.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_targets::Target;

use super::code::{ChangedCode, Line};
use super::results::Results;
use super::review::Review;
use super::search::Search;
use super::sides::Sides;
use super::{change, guess};
use crate::clock::Routine;
use crate::engine::MemoryPlan;
use crate::error::Stopped;
use crate::out::Out;
use crate::python::library::module_name;
use crate::run::Runtime;

/// In steps.
const TURN: u64 = 100_000;
/// The work that the searches get before others join them.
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
    let mut searches = Vec::new();
    let ended = search(&mut searches, number, runtime, plan, results);
    for search in searches.iter().filter(|it| !it.sides.is_guessed()) {
        let name = search.sides.session.target.name();
        if search.execs == 0 {
            results.note_gap("the time was up before each target was compared".into());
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

/// To start all the targets that only import a module takes long, so its calls are guessed first.
fn search(
    searches: &mut Vec<Search>,
    job: usize,
    runtime: &Arc<Runtime>,
    plan: &Plan,
    results: &Results,
) -> Result<()> {
    let guess = |searches: &mut Vec<Search>, is_tested: bool| {
        let tests = |it: &Line| {
            plan.targets.iter().any(|target| target.manifest.tests(&module_name(&it.file)))
        };
        let mut lines = plan.code.unreached(&results.found().reached);
        lines.retain(|it| plan.may_guess && tests(it) == is_tested);
        for target in guess::targets(runtime, &lines)? {
            searches.extend(start(&target, job, runtime, plan, results)?);
        }
        anyhow::Ok(())
    };
    // Each target gets a job at least, and each job a target.
    let count = plan.memory.jobs.min(plan.targets.len()).max(1);
    let mut start_all = || {
        guess(searches, false)?;
        take_turns(searches, plan, results, HEAD_START)?;
        plan.targets.iter().skip(job % count).step_by(count).try_for_each(|target| {
            runtime.clock.check()?;
            start(target, job, runtime, plan, results).map(|it| searches.extend(it))
        })
    };
    start_all().inspect_err(|_| {
        results.note_gap("the time was up before each target had started".into());
    })?;
    take_turns(searches, plan, results, HEAD_START)?;
    guess(searches, true)?;
    take_turns(searches, plan, results, u64::MAX)
}

fn note_reached(search: &Search, results: &Results) {
    let found = &mut *results.found();
    let all = if search.sides.is_guessed() { &mut found.guessed } else { &mut found.reached };
    all.iter_mut().zip(search.sides.aim.reached()).for_each(|(all, more)| all.extend(more));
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
    if !sides.is_guessed() {
        let found = &mut *results.found();
        found.covered.extend(ready.outline.modules.iter().map(|it| it.file.clone()));
        if !found.stats.targets.iter().any(|it| it == target.name()) {
            found.stats.targets.push(target.name().into());
        }
    }
    Search::new(sides, generic_hash_std(&(plan.seed, job, target.name())), results).map(Some)
}

/// Until the runs are done, or the searches have had this much more `work`.
fn take_turns(searches: &mut [Search], plan: &Plan, results: &Results, work: u64) -> Result<()> {
    let spent = |searches: &[Search]| searches.iter().map(|it| it.sides.work()).sum::<u64>();
    let (limit, count) = (spent(searches).saturating_add(work), searches.len() as u64);
    // Where only C code may differ, there is little to aim at.
    let share = |it: &Search| {
        let aims = 4 * it.goals.open().isqrt() + it.sides.aim.hunks.len().min(2);
        if it.sides.is_guessed() { count } else { 1 + aims as u64 }
    };
    let (mut debts, mut weighing) = (vec![0; searches.len()], Routine::every(WEIGHING));
    // The guesses must not use up the runs of the targets.
    let is_left = |searches: &[Search], is_guessed: bool| {
        let alike = searches.iter().filter(|it| it.sides.is_guessed() == is_guessed);
        plan.runs.is_none_or(|runs| alike.map(|it| it.execs).sum::<u64>() < runs)
    };
    loop {
        if spent(searches) >= limit {
            return Ok(());
        }
        let is_needed = |it: &Search| {
            let is_guessed = it.sides.is_guessed();
            is_left(searches, is_guessed)
                && (!is_guessed || !plan.code.unreached(&results.found().reached).is_empty())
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
