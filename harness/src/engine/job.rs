//! One job, and how it divides its time between targets, search and triage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use stdfuzz_targets::Target;

use super::executor::Executor;
use super::fuzzer::Fuzzer;
use super::shared::{Shared, Waiting};
use super::{Plan, seeds, triager};
use crate::clock::Routine;
use crate::error::{Stopped, shown};
use crate::out::Area;
use crate::run::{Runtime, Session, selftest};
use crate::terminal::say;
use crate::triage::{BranchKeys, Task};

/// When workers must make way for each other, a target keeps its turn for this long.
const CRAMPED_TURN: Duration = Duration::from_secs(3);
/// The workers of one target take less when they are fresh.
const WORTH_RESTARTING: u64 = 128 << 20;

pub struct Job<'a> {
    number: usize,
    runtime: &'a Arc<Runtime>,
    plan: &'a Plan,
    shared: &'a Arc<Shared>,
    fuzzers: Vec<Fuzzer>,
    weighing: Routine,
    is_cramped: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        number: usize,
        runtime: &'a Arc<Runtime>,
        plan: &'a Plan,
        shared: &'a Arc<Shared>,
    ) -> Self {
        let (fuzzers, weighing) = (Vec::new(), Routine::every(Duration::from_millis(250)));
        Self { number, runtime, plan, shared, fuzzers, weighing, is_cramped: false }
    }

    /// Returns its place among the fuzzers, unless the interpreter lacks it.
    fn add(&mut self, target: &Arc<Target>) -> Result<Option<usize>> {
        let Some(session) = self.open(target)? else { return Ok(None) };
        let (shared, branches) = (Arc::clone(self.shared), BranchKeys::default());
        let executor = Executor { session, shared, runs: self.plan.runs, triage_work: 0, branches };
        let seed = libafl_bolts::generic_hash_std(&(self.plan.seed, self.number, target.name()));
        self.fuzzers.push(Fuzzer::new(executor, self.number, seed, self.plan.parts)?);
        let at = self.fuzzers.len() - 1;
        if self.number == 0 {
            for (file, case) in self.plan.out.cases(Area::Pending, target) {
                triager::resume(&mut self.turn_to(at).executor, &case, file)?;
            }
            triager::visit_stored(&mut self.turn_to(at).executor)?;
        }
        Ok(Some(at))
    }

    /// `None` if the interpreter lacks the target.
    fn open(&self, target: &Arc<Target>) -> Result<Option<Session>> {
        let mut session = Session::start(self.runtime, target)?;
        if let Some(reason) = session.absence()? {
            let gap = format!("the {} target was not examined: {reason}", target.name());
            ensure!(self.plan.required.iter().all(|it| it != target.name()), gap);
            self.shared.context().notice(gap);
            self.shared.counts().absent.push(target.name().into());
            return Ok(None);
        }
        if self.number == 0 && self.fuzzers.iter().all(|it| it.target.family() != target.family()) {
            self.shared.context().introduce(&session);
            selftest::require(&mut session)?;
            if let Some(baseline) = &mut session.baseline {
                selftest::require(baseline)?;
            }
        }
        Ok(Some(session))
    }

    pub fn run(&mut self) -> Result<()> {
        let searched = self.load().and_then(|()| self.search());
        let saved = self.fuzzers.iter_mut().try_for_each(|it| it.save_new().map(drop));
        match searched {
            Err(error) if error.is::<Stopped>() => {
                // It may be only the runs that are done.
                saved
                    .and_then(|()| Ok(self.runtime.clock.check()?))
                    .and_then(|()| self.triage(|| true))
            }
            other => other,
        }
    }

    /// Each job begins at another target, so that a short run covers more of them. `--runs` cuts
    /// short only the corpus: what the user named is examined, however late this job is to start.
    fn load(&mut self) -> Result<()> {
        let targets = &self.plan.targets;
        let (before, from) = targets.split_at(targets.len() * self.number / self.plan.memory.jobs);
        let mut loaded = Ok(());
        for target in from.iter().chain(before) {
            if let Some(at) = self.add(target)? {
                loaded = match loaded.and_then(|()| self.turn_to(at).load()) {
                    Err(error) if !error.is::<Stopped>() => return Err(error),
                    loaded => loaded,
                };
            }
        }
        ensure!(!self.fuzzers.is_empty(), "this Python has none of these targets");
        self.fuzzers.iter_mut().for_each(|it| it.executor.runs = None);
        let imported = self.import_seeds();
        self.fuzzers.iter_mut().for_each(|it| it.executor.runs = self.plan.runs);
        imported.and(loaded)
    }

    fn import_seeds(&mut self) -> Result<()> {
        let targets: Vec<_> = self.fuzzers.iter().map(|it| Arc::clone(&it.target)).collect();
        let targets: Vec<_> = targets.iter().map(|it| &**it).collect();
        for file in self.plan.seeds.part(self.number, self.plan.memory.jobs) {
            self.runtime.clock.check()?;
            let seeds = seeds::read(file, &targets, self.plan.memory).unwrap_or_else(|error| {
                say!("warning: the seed {} is passed over: {error}", shown(file));
                Vec::new()
            });
            for seed in seeds {
                self.shared.counts().stats.seeds += usize::from(seed.is_recognised);
                let fuzzer = self.turn_to(self.place_of(&seed.case.target));
                fuzzer.add_seed(&seed)?;
                fuzzer.save_new()?;
            }
        }
        Ok(())
    }

    fn search(&mut self) -> Result<()> {
        let clock = self.runtime.clock.clone();
        loop {
            self.triage(|| clock.is_closing())?;
            let debt = |&at: &usize| self.fuzzers[at].priority.debt;
            let at = (0..self.fuzzers.len()).min_by(|a, b| debt(a).total_cmp(&debt(b)));
            let (at, start) = (at.expect("there is a target"), Instant::now());
            loop {
                self.turn_to(at).take_turn()?;
                if !self.is_cramped || start.elapsed() >= CRAMPED_TURN {
                    break;
                }
            }
        }
    }

    /// The next hit that the budget pays for, or any if `is_last_chance`.
    fn next_task(&self, is_last_chance: bool) -> Option<Task> {
        let on_search = |it: &Fuzzer| it.executor.session.work - it.executor.triage_work;
        let Waiting { budget, queue } = &mut *self.shared.waiting();
        budget.report(self.number, self.fuzzers.iter().map(on_search).sum());
        let task = queue.take(|it| if is_last_chance { u64::MAX } else { budget.credit(it) })?;
        budget.charge(task.priority, task.deposit);
        Some(task)
    }

    fn triage(&mut self, is_last_chance: impl Fn() -> bool) -> Result<()> {
        while let Some(task) = self.next_task(is_last_chance()) {
            let fuzzer = self.turn_to(self.place_of(&task.candidate.case.target));
            triager::perform(&mut fuzzer.executor, task)?;
        }
        Ok(())
    }

    fn place_of(&self, target: &str) -> usize {
        self.fuzzers
            .iter()
            .position(|it| it.target.name() == target)
            .expect("every job has the same targets")
    }

    /// First ends idle workers, for as long as this job holds more than its part of `--memory`.
    fn turn_to(&mut self, next: usize) -> &mut Fuzzer {
        if self.weighing.is_due() {
            let sizes = self.fuzzers.iter().map(|it| it.executor.session.resident_memory());
            let mut sizes: Vec<_> = sizes.zip(0..).collect();
            sizes.sort_by_key(|&(size, at)| (at == next, std::cmp::Reverse(size)));
            let (mut held, allowed) =
                (sizes.iter().map(|it| it.0).sum(), self.plan.memory.for_workers());
            for (size, at) in sizes {
                if held > allowed && size > if at == next { WORTH_RESTARTING } else { 0 } {
                    self.fuzzers[at].executor.session.rest();
                    held -= size;
                    self.is_cramped = true;
                }
            }
            self.shared.counts().resident[self.number] = held;
        }
        &mut self.fuzzers[next]
    }
}
