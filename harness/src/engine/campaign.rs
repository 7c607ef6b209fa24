//! A campaign: its jobs, and how each divides its time between targets, search and triage.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use stdfuzz_targets::{Case, Target};

use super::Tally;
use super::bench::{Bench, Ledger, Shared};
use super::fuzzer::{Order, Search};
use super::mutator::MOST_WEIGHT;
use crate::error::Stopped;
use crate::out::{Area, Out, entries, short_hash};
use crate::report::{self, Context};
use crate::run::{Lab, Session, selftest};
use crate::triage::{Queue, Store};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Plan {
    pub targets: Vec<&'static Target>,
    /// Those asked for by name, which the interpreter must have.
    pub required: Vec<&'static str>,
    pub runs: Option<u64>,
    pub jobs: usize,
    pub seed: u64,
    /// The user's own, besides the built-in ones.
    pub seeds: Vec<Case>,
    pub out: Out,
}

pub fn run(lab: &Arc<Lab>, plan: &Plan, context: &Mutex<Context>) -> Result<(Tally, Store)> {
    let store = Store::open(&plan.out);
    let queue = Queue::knowing(store.all().map(|(record, _)| record));
    let ledger = Mutex::new(Ledger { tally: Tally::default(), queue, store });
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
    std::thread::scope(|scope| {
        let jobs: Vec<_> =
            (0..plan.jobs).map(|number| scope.spawn(move || run_job(number))).collect();
        let mut last_report = Instant::now();
        while !jobs.iter().all(std::thread::ScopedJoinHandle::is_finished) {
            std::thread::sleep(Duration::from_millis(20));
            if last_report.elapsed() >= PROGRESS_INTERVAL {
                last_report = Instant::now();
                let ledger = shared.ledger();
                eprintln!(
                    "{}",
                    report::progress_line(
                        lab.clock.seconds(),
                        &ledger.tally,
                        ledger.store.all().count(),
                        ledger.queue.len()
                    )
                );
            }
        }
        jobs.into_iter()
            .try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let shared = Arc::into_inner(shared).expect("the jobs have ended");
    let Ledger { mut tally, store, .. } = shared.ledger.into_inner().expect("no job panicked");
    let count = |area| {
        plan.targets.iter().map(|target| entries(&plan.out.folder(area, target)).len()).sum()
    };
    (tally.corpus, tally.pending) = (count(Area::Corpus), count(Area::Pending));
    Ok((tally, store))
}

struct Lane {
    target: &'static Target,
    search: Search,
    bench: Rc<RefCell<Bench>>,
    /// The work that this lane's search has had, so that targets share the time evenly.
    work: u64,
    swept: HashSet<String>,
}

struct Job<'a> {
    number: usize,
    lab: &'a Lab,
    plan: &'a Plan,
    shared: &'a Shared,
    benches: Vec<Rc<RefCell<Bench>>>,
    lanes: Vec<Lane>,
}

impl<'a> Job<'a> {
    fn start(
        number: usize,
        lab: &'a Arc<Lab>,
        plan: &'a Plan,
        shared: &'a Arc<Shared>,
        context: &Mutex<Context>,
    ) -> Result<Self> {
        let mut job = Self { number, lab, plan, shared, benches: Vec::new(), lanes: Vec::new() };
        for &target in &plan.targets {
            let existing = job
                .benches
                .iter()
                .find(|bench| bench.borrow().session.format.name == target.format.name);
            let bench = if let Some(bench) = existing {
                Rc::clone(bench)
            } else {
                let mut session = Session::start(lab, target.format)?;
                if let Some(reason) = session.absence()? {
                    let gap = format!("the {} target was not examined: {reason}", target.name);
                    ensure!(!plan.required.contains(&target.name), gap);
                    context.lock().expect("no job panics with the lock").notice(gap);
                    continue;
                }
                if number == 0 {
                    context.lock().expect("no job panics with the lock").introduce(&session);
                    selftest::require(&mut session)?;
                    if let Some(baseline) = &mut session.baseline {
                        selftest::require(baseline)?;
                        shared.ledger().store.compare_with_baseline(&mut session)?;
                    }
                }
                job.benches.push(Rc::new(RefCell::new(Bench::new(session, shared))));
                Rc::clone(&job.benches[job.benches.len() - 1])
            };
            let folder = plan.out.folder(Area::Corpus, target);
            std::fs::create_dir_all(&folder)?;
            let seed = libafl_bolts::generic_hash_std(&(plan.seed, number, target.name));
            let search = Search::new(target, seed, &bench, (plan.jobs > 1).then_some(folder))?;
            job.lanes.push(Lane { target, search, bench, work: 0, swept: HashSet::new() });
        }
        ensure!(!job.lanes.is_empty(), "this Python has none of these targets");
        Ok(job)
    }

    fn run(&mut self) -> Result<()> {
        let searched = self.search();
        for lane in &mut self.lanes {
            lane.save_new(self.shared)?;
        }
        match searched {
            // The runs are done. If it is the time that is up, this stops at once too.
            Err(error) if error.is::<Stopped>() => self.benches.iter().try_for_each(|bench| {
                while bench.borrow_mut().triage_one()? {}
                Ok(())
            }),
            other => other,
        }
    }

    fn search(&mut self) -> Result<()> {
        for lane in self.lanes.iter().filter(|_| self.number == 0) {
            for (file, case) in self.plan.out.cases(Area::Pending, lane.target) {
                lane.bench.borrow_mut().resume(&case, file)?;
            }
        }
        for lane in &mut self.lanes {
            lane.load(self.plan, self.shared)?;
        }
        loop {
            for bench in &self.benches {
                let mut bench = bench.borrow_mut();
                // One part of triage to two of search, and all of it once time is short.
                while (self.lab.clock.is_closing() || bench.triage_work * 3 < bench.session.work)
                    && bench.triage_one()?
                {}
            }
            let lane =
                self.lanes.iter_mut().min_by_key(|lane| lane.work).expect("there is a target");
            let before = lane.bench.borrow().session.work;
            lane.search.obey(Order::Mutate)?;
            lane.sweep_new(self.shared)?;
            lane.work += lane.bench.borrow().session.work - before;
        }
    }
}

impl Lane {
    fn load(&mut self, plan: &Plan, shared: &Shared) -> Result<()> {
        for (_, case) in plan.out.cases(Area::Corpus, self.target) {
            self.search.obey(Order::Offer(case))?;
        }
        self.search.take_new()?;
        let (target, format) = (self.target, self.target.format);
        let built_in = target.seeds().into_iter().map(|bytes| Case::lift(target, bytes));
        let given = plan.seeds.iter().filter(|case| case.format().name == format.name);
        for case in built_in.chain(given.map(|case| Case { target, ..case.clone() })) {
            if case.input.weight() > MOST_WEIGHT {
                // Too heavy to mutate, but still worth one look through every entry point.
                self.bench.borrow_mut().begin_sweep(&case);
                let result = (format.main_calls().into_iter()).try_for_each(|call| {
                    self.bench.borrow_mut().execute(&case.with_call(call)).map(drop)
                });
                self.bench.borrow_mut().swept = None;
                result?;
            } else {
                self.search.obey(Order::Offer(case.clone()))?;
                self.sweep(&case)?;
            }
        }
        if self.search.is_empty() {
            self.search.obey(Order::Keep(Case::lift(target, format.plainest())))?;
        }
        self.sweep_new(shared)
    }

    /// Writes the new entries to the corpus folder, and returns those that were not there yet.
    fn save_new(&mut self, shared: &Shared) -> Result<Vec<Case>> {
        let mut saved = Vec::new();
        for case in self.search.take_new()? {
            if shared.out.save_case(Area::Corpus, &case)?.is_some() {
                shared.ledger().tally.corpus += 1;
                saved.push(case);
            }
        }
        Ok(saved)
    }

    fn sweep_new(&mut self, shared: &Shared) -> Result<()> {
        for case in self.save_new(shared)? {
            self.sweep(&case)?;
        }
        self.save_new(shared).map(drop)
    }

    /// Puts an input through every entry point, once.
    fn sweep(&mut self, case: &Case) -> Result<()> {
        if !self.swept.insert(short_hash(&case.input.write())) {
            return Ok(());
        }
        self.bench.borrow_mut().begin_sweep(case);
        let mut calls = case.format().main_calls().into_iter();
        let result =
            calls.try_for_each(|call| self.search.obey(Order::Offer(case.with_call(call))));
        self.bench.borrow_mut().swept = None;
        result
    }
}
