//! The jobs of one `diff`, each a thread with searches of its own.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_targets::Target;

use super::code::{ChangedCode, Line};
use super::guess::Calls;
use super::results::Results;
use super::review::Review;
use super::search::Search;
use super::sides::Sides;
use super::{change, guess, keep, names};
use crate::clock::Routine;
use crate::engine::MemoryPlan;
use crate::error::Stopped;
use crate::out::Out;
use crate::python::files::module_name;
use crate::run::{Runtime, on_one_core};

/// In steps.
const TURN: u64 = 100_000;
/// The work that the searches get before others join them.
const HEAD_START: u64 = 3_000_000;
const BEFORE_THE_NAMES: u64 = 500_000;
/// For the guessed calls, while the targets that only import their module start.
const BETWEEN_STARTS: u64 = 200_000;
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
    for helper in plan.targets.iter().flat_map(|it| keep::helpers(it, &plan.code)) {
        results.note_gap(format!(
            "any result that {helper}.py drops; a `fuzz_` function can return it"
        ));
    }
    let job = |number| match on_one_core(|| Job::run(number, runtime, plan, &results)) {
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

struct Job<'a> {
    number: usize,
    runtime: &'a Arc<Runtime>,
    plan: &'a Plan,
    results: &'a Results,
    searches: Vec<Search>,
}

impl<'a> Job<'a> {
    fn run(
        number: usize,
        runtime: &'a Arc<Runtime>,
        plan: &'a Plan,
        results: &'a Results,
    ) -> Result<()> {
        let mut job = Self { number, runtime, plan, results, searches: Vec::new() };
        let ended = job.search();
        for search in job.searches.iter_mut().filter(|it| !it.sides.is_guessed()) {
            let name = search.sides.session.target.name();
            if search.execs == 0 {
                results.note_gap("the time was up before each target was compared".into());
            } else if search.queue.has_unjudged()
                && results.found().changes.iter().all(|it| it.target != name)
            {
                let gap = format!("the time was up before a difference in {name} was looked at");
                results.note_gap(gap);
            }
            note_reached(search, results);
        }
        ended
    }

    fn search(&mut self) -> Result<()> {
        self.start_all().inspect_err(|_| {
            self.results.note_gap("the time was up before each target had started".into());
        })?;
        if self.plan.may_guess && self.number == 0 {
            self.compare_names()?;
        }
        self.take_turns(HEAD_START)?;
        self.guess(true)?;
        self.take_turns(u64::MAX)
    }

    /// To start all the targets that only import a module takes long, so its calls are guessed first.
    fn start_all(&mut self) -> Result<()> {
        self.guess(false)?;
        // Each target gets a job at least, and each job a target.
        let targets = &self.plan.targets;
        let count = self.plan.memory.jobs.min(targets.len()).max(1);
        let share = if self.searches.is_empty() { 0 } else { BETWEEN_STARTS };
        for target in targets.iter().skip(self.number % count).step_by(count) {
            self.start(target)?;
            self.take_turns(share)?;
        }
        Ok(())
    }

    /// After the first seeds, which show most changes.
    fn compare_names(&mut self) -> Result<()> {
        let Plan { code, .. } = self.plan;
        let seeds = self.take_turns(BEFORE_THE_NAMES);
        seeds.and_then(|()| names::compare(self.runtime, code, self.results)).inspect_err(|_| {
            self.results.note_gap("the time was up before the public names were compared".into());
        })
    }

    /// For the unreached lines of those modules that some target tests, or of the others.
    fn guess(&mut self, is_tested: bool) -> Result<()> {
        let Plan { targets, may_guess, .. } = self.plan;
        let tests =
            |line: &Line| targets.iter().any(|it| it.manifest.tests(&module_name(&line.file)));
        let mut lines = self.unreached();
        lines.retain(|it| *may_guess && tests(it) == is_tested);
        for calls in [Calls::Single, Calls::Sequences] {
            lines.retain(|it| !change::is_traced_to(&self.results.found().changes, it));
            if lines.is_empty() {
                break;
            }
            let first = self.searches.len();
            guess::targets(self.runtime, &lines, calls)?
                .iter()
                .try_for_each(|it| self.start(it))?;
            self.take_turns(HEAD_START / 2)?;
            // A single call tells of a change more plainly than a sequence does.
            for search in &mut self.searches[first..] {
                while search.look_closer(false, self.results)? {}
            }
        }
        Ok(())
    }

    /// With those whose condition has gone only one way.
    fn unreached(&self) -> Vec<Line> {
        let found = self.results.found();
        let mut lines = found.outcomes.one_way();
        lines.extend(self.plan.code.unreached(&found.reached));
        lines.into_iter().collect()
    }

    /// Unless nothing that the target runs has changed.
    fn start(&mut self, target: &Arc<Target>) -> Result<()> {
        self.runtime.clock.check()?;
        let (results, is_one_build) = (self.results, self.plan.code.is_one_build);
        let mut sides = Sides::start(self.runtime, target)?;
        if sides.old().absence()?.is_some() || (is_one_build && sides.aim.is_empty()) {
            return Ok(());
        }
        // Calls have been made, and a function that a cache stands for would not run again.
        sides.session.restart();
        let old_gaps = sides.old().ready.gaps.clone();
        let ready = &sides.session.ready;
        for gap in ready.gaps.iter().filter(|it| is_one_build && !old_gaps.contains(it)) {
            results.note_gap(format!("on the new side, {gap}"));
        }
        if !sides.is_guessed() {
            let found = &mut *results.found();
            found.covered.extend(ready.outline.modules.iter().map(|it| it.file.clone()));
            if !found.stats.targets.iter().any(|it| it == target.name()) {
                found.stats.targets.push(target.name().into());
            }
        }
        let seed = generic_hash_std(&(self.plan.seed, self.number, target.name()));
        self.searches.push(Search::new(sides, seed, results)?);
        Ok(())
    }

    /// Until the runs are done, or the searches have had this much more `work`.
    fn take_turns(&mut self, work: u64) -> Result<()> {
        let (limit, count) = (self.work().saturating_add(work), self.searches.len());
        let (mut debts, mut weighing) = (vec![0; count], Routine::every(WEIGHING));
        while self.work() < limit {
            let needed = self.needed().into_iter();
            let Some(next) = needed.min_by_key(|&it| debts[it]) else { return self.look_closer() };
            let search = &mut self.searches[next];
            let start = search.sides.work();
            while search.sides.work() < start + TURN {
                search.take_turn(self.results)?;
            }
            note_reached(search, self.results);
            // Where only C code may differ, there is little to aim at.
            let aims = 4 * search.goals.open().isqrt() + search.sides.aim.hunks.len().min(2);
            let share = if search.sides.is_guessed() { count } else { 1 + aims };
            debts[next] += (search.sides.work() - start) / share as u64;
            let held = || self.searches.iter().map(|it| it.sides.resident_memory()).sum::<u64>();
            if weighing.is_due() && held() > self.plan.memory.for_workers() {
                self.searches.iter_mut().for_each(|it| it.sides.rest());
            }
        }
        Ok(())
    }

    fn work(&self) -> u64 {
        self.searches.iter().map(|it| it.sides.work()).sum()
    }

    /// The searches that have something left to do.
    fn needed(&self) -> Vec<usize> {
        let of_targets = self.searches.iter().filter(|it| !it.sides.is_guessed());
        let shared: u64 = of_targets.map(|it| it.execs).sum();
        let is_needed = |&at: &usize| {
            let Search { sides, execs, .. } = &self.searches[at];
            // A guess must not use up the runs of the targets, or of another guess.
            let execs = if sides.is_guessed() { *execs } else { shared };
            self.plan.runs.is_none_or(|runs| execs < runs)
                && !(sides.is_guessed() && self.unreached().is_empty())
        };
        (0..self.searches.len()).filter(is_needed).collect()
    }

    /// At each sighting that is still waiting.
    fn look_closer(&mut self) -> Result<()> {
        for search in &mut self.searches {
            while search.look_closer(true, self.results)? {}
        }
        Ok(())
    }
}

fn note_reached(search: &mut Search, results: &Results) {
    let found = &mut *results.found();
    let all = if search.sides.is_guessed() { &mut found.guessed } else { &mut found.reached };
    all.iter_mut().zip(search.sides.aim.reached()).for_each(|(all, more)| all.extend(more));
    if !search.sides.is_guessed() {
        found.outcomes.add(&mut search.sides.aim.terms);
    }
}
