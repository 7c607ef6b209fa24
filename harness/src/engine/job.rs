//! One job, and how it divides its time between targets, search and triage.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use stdfuzz_targets::Target;

use super::bench::{Bench, Ledger, Shared};
use super::budget::Worked;
use super::lane::Lane;
use super::{Plan, seeds};
use crate::clock::Routine;
use crate::error::{Stopped, shown};
use crate::out::Area;
use crate::run::{Lab, Session, selftest};
use crate::terminal::say;
use crate::triage::Errand;

/// When workers must make way for each other, a target keeps its turn for this long.
const CRAMPED_TURN: Duration = Duration::from_secs(3);
/// The workers of one format take less when they are fresh.
const WORTH_RESTARTING: u64 = 128 << 20;

pub struct Job<'a> {
    number: usize,
    lab: &'a Lab,
    plan: &'a Plan,
    shared: &'a Shared,
    benches: Vec<Rc<RefCell<Bench>>>,
    lanes: Vec<Lane>,
    weighing: Routine,
    is_cramped: bool,
}

impl<'a> Job<'a> {
    pub fn start(
        number: usize,
        lab: &'a Arc<Lab>,
        plan: &'a Plan,
        shared: &'a Arc<Shared>,
    ) -> Result<Self> {
        let mut job = Self {
            number,
            lab,
            plan,
            shared,
            benches: Vec::new(),
            lanes: Vec::new(),
            weighing: Routine::every(Duration::from_millis(250)),
            is_cramped: false,
        };
        for &target in &plan.targets {
            let is_its = |it: &&Lane| it.target.format.name == target.format.name;
            let bench = if let Some(lane) = job.lanes.iter().find(is_its) {
                Rc::clone(&lane.bench)
            } else {
                let Some(session) = job.open(lab, target)? else { continue };
                let bench = Rc::new(RefCell::new(Bench::new(session, shared, plan.runs)));
                job.benches.push(Rc::clone(&bench));
                bench
            };
            let seed = libafl_bolts::generic_hash_std(&(plan.seed, number, target.name));
            job.lanes.push(Lane::new(target, seed, plan.aids, &bench, shared)?);
            job.make_room_for(&bench);
        }
        ensure!(!job.lanes.is_empty(), "this Python has none of these targets");
        Ok(job)
    }

    /// `None` if the interpreter lacks the target.
    fn open(&self, lab: &Arc<Lab>, target: &Target) -> Result<Option<Session>> {
        let mut session = Session::start(lab, target.format)?;
        if let Some(reason) = session.absence()? {
            let gap = format!("the {} target was not examined: {reason}", target.name);
            ensure!(!self.plan.required.contains(&target.name), gap);
            self.shared.ledger().context.notice(gap);
            return Ok(None);
        }
        if self.number == 0 {
            self.shared.ledger().context.introduce(&session);
            selftest::require(&mut session)?;
            if let Some(baseline) = &mut session.baseline {
                selftest::require(baseline)?;
            }
        }
        Ok(Some(session))
    }

    pub fn run(&mut self) -> Result<()> {
        let searched = self.load().and_then(|()| self.search());
        let saved = self.lanes.iter_mut().try_for_each(|lane| lane.save_new().map(drop));
        match searched {
            // The runs are done. If it is the time that is up, this stops at once too.
            Err(error) if error.is::<Stopped>() => saved.and_then(|()| self.triage(|| true)),
            other => other,
        }
    }

    /// `--runs` cuts short only the corpus: what the user named is examined, however late this job
    /// is to start.
    fn load(&mut self) -> Result<()> {
        if self.number == 0 {
            self.resume_pending()?;
        }
        match self.load_corpus() {
            Err(error) if !error.is::<Stopped>() => Err(error),
            loaded => {
                self.limit_runs(None);
                let imported = self.import_seeds();
                self.limit_runs(self.plan.runs);
                imported.and(loaded)
            }
        }
    }

    fn limit_runs(&self, runs: Option<u64>) {
        for bench in &self.benches {
            bench.borrow_mut().runs = runs;
        }
    }

    fn resume_pending(&mut self) -> Result<()> {
        for at in 0..self.lanes.len() {
            let (bench, target) = (Rc::clone(&self.lanes[at].bench), self.lanes[at].target);
            for (file, case) in self.plan.out.cases(Area::Pending, target) {
                self.make_room_for(&bench);
                bench.borrow_mut().resume(&case, file)?;
            }
        }
        Ok(())
    }

    fn load_corpus(&mut self) -> Result<()> {
        (0..self.lanes.len()).try_for_each(|at| {
            self.make_room_for(&Rc::clone(&self.lanes[at].bench));
            self.lanes[at].load()
        })
    }

    fn import_seeds(&mut self) -> Result<()> {
        let targets: Vec<_> = self.lanes.iter().map(|lane| lane.target).collect();
        for file in self.plan.seeds.part(self.number, self.plan.memory.jobs) {
            self.lab.clock.check()?;
            let seeds = seeds::read(file, &targets, self.plan.memory).unwrap_or_else(|error| {
                say!("warning: the seed {} is passed over: {error}", shown(file));
                Vec::new()
            });
            for seed in seeds {
                let at = targets.iter().position(|it| it.name == seed.case.target.name);
                let at = at.expect("a seed is for one of the targets");
                self.make_room_for(&Rc::clone(&self.lanes[at].bench));
                self.shared.ledger().tally.seeds += usize::from(seed.is_recognised);
                self.lanes[at].sow(&seed)?;
                self.lanes[at].save_new()?;
            }
        }
        Ok(())
    }

    fn search(&mut self) -> Result<()> {
        let clock = self.lab.clock.clone();
        loop {
            self.triage(|| clock.is_closing())?;
            let debt = |&at: &usize| self.lanes[at].share.debt;
            let at = (0..self.lanes.len()).min_by(|a, b| debt(a).total_cmp(&debt(b)));
            let (at, start) = (at.expect("there is a target"), Instant::now());
            loop {
                self.make_room_for(&Rc::clone(&self.lanes[at].bench));
                self.lanes[at].take_turn()?;
                if !self.is_cramped || start.elapsed() >= CRAMPED_TURN {
                    break;
                }
            }
        }
    }

    /// The next hit that the budget pays for, or any if `is_last_chance`.
    fn next_errand(&self, is_last_chance: bool) -> Option<Errand> {
        let sum =
            |part: fn(&Bench) -> u64| self.benches.iter().map(|it| part(&it.borrow())).sum::<u64>();
        let worked = Worked { all: sum(|it| it.session.work), on_triage: sum(|it| it.triage_work) };
        let Ledger { budget, queue, .. } = &mut *self.shared.ledger();
        budget.report(self.number, worked);
        let errand = queue.take(if is_last_chance { u64::MAX } else { budget.credit() })?;
        budget.reserve(self.number, errand.deposit);
        Some(errand)
    }

    fn triage(&mut self, is_last_chance: impl Fn() -> bool) -> Result<()> {
        loop {
            let Some(errand) = self.next_errand(is_last_chance()) else { return Ok(()) };
            let format = errand.lead.case.format().name;
            let bench = self.benches.iter().find(|it| it.borrow().session.format.name == format);
            let bench = Rc::clone(bench.expect("every job has the same targets"));
            self.make_room_for(&bench);
            bench.borrow_mut().triage_one(errand)?;
        }
    }

    /// Ends idle workers for as long as this job holds more than its part of `--memory`.
    fn make_room_for(&mut self, next: &Rc<RefCell<Bench>>) {
        if !self.weighing.is_due() {
            return;
        }
        let size = |bench: &Rc<RefCell<Bench>>| bench.borrow().session.resident_memory();
        let mut sizes: Vec<_> = self.benches.iter().map(|bench| (size(bench), bench)).collect();
        sizes.sort_by_key(|&(size, bench)| (Rc::ptr_eq(bench, next), std::cmp::Reverse(size)));
        let (mut held, allowed) =
            (sizes.iter().map(|it| it.0).sum(), self.plan.memory.for_workers());
        for (size, bench) in sizes {
            if held > allowed && size > if Rc::ptr_eq(bench, next) { WORTH_RESTARTING } else { 0 } {
                bench.borrow_mut().session.rest();
                held -= size;
                self.is_cramped = true;
            }
        }
        self.shared.ledger().resident[self.number] = held;
    }
}
