//! A target as libFuzzer drives it: the same mutators, worker, oracles and triage as a campaign,
//! with libFuzzer keeping the corpus. `harness/libfuzzer/` links the two.

mod flags;
mod shipped;
mod stop;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use stdfuzz_targets::{Case, Target};

use crate::clock::Clock;
use crate::engine::signals::{self, MAP_SIZE};
use crate::engine::{MOST_WEIGHT, Mutator, Parts};
use crate::error::Stopped;
use crate::report::Context;
use crate::run::{Effort, Prepared, Runtime, Session, seeds, selftest};
use crate::terminal::say;
use flags::Flags;
use shipped::Shipped;
use stop::{Stop, Stopper};

pub const COUNTERS: usize = MAP_SIZE;
/// What ClusterFuzz takes for a fault of the engine. For a bug in the target, libFuzzer gives 77.
const ENGINE_ERROR: i32 = 1;
/// What libFuzzer starts from when it has no corpus. It stands for the plainest seed.
const PLACEHOLDER: &[u8] = b"\n";
/// One mutation in this many first logs the comparisons that its parent causes.
const LOGGING_INTERVAL: u32 = 8;
const DONORS: usize = 256;
/// Few inputs are made large, since nothing here learns what one has cost.
const UNBUDGETED_LARGE_ODDS: usize = 3000;

pub struct Runner {
    target: Arc<Target>,
    flags: Flags,
    session: Session,
    mutator: Mutator,
    /// Recent parents, to splice from.
    donors: Vec<Arc<Case>>,
    stopper: Stopper,
    /// Found, and not reported yet. On OSS-Fuzz no list of accepted findings can be private, so
    /// this is what keeps a shallow finding from blocking the search.
    held: Vec<Stop>,
    /// What comes before any mutant, last first. `None` until it is known whether there is a corpus.
    unsown: Option<Vec<Case>>,
}

fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        say!("stdfuzz: {error:#}");
        // SAFETY: it ends the process. `exit` would run libFuzzer's handler, which reports a crash.
        unsafe { libc::_exit(ENGINE_ERROR) }
    })
}

fn is_placeholder(data: &[u8]) -> bool {
    data.is_empty() || data == PLACEHOLDER
}

impl Runner {
    /// Call it first, while the process has one thread. It exits on an error.
    pub fn start() -> Self {
        std::panic::set_hook(Box::new(|panic| or_exit(Err(anyhow::anyhow!("{panic}")))));
        or_exit(Self::try_start())
    }

    fn try_start() -> Result<Self> {
        let Shipped { target, python, packages, known } = Shipped::beside_this_program()?;
        let mut runtime = Runtime::open(&python, None, None, Clock::leaving_signals_alone())?;
        runtime.interpreter.packages = packages;
        let runtime = Arc::new(runtime);
        let target =
            if target.is_builtin { runtime.load(target) } else { seeds::load(&runtime, target) }?;
        let mut session = Session::start(&runtime, &target)?;
        if let Some(reason) = session.absence()? {
            bail!("the {} target cannot be examined: {reason}", target.name());
        }
        Context::announce(&runtime).introduce(&session);
        selftest::require(&mut session)?;
        let flags = Flags::read(std::env::args_os());
        Ok(Self {
            mutator: Mutator::new(&mut session, 0, Parts::default())?,
            donors: Vec::new(),
            target,
            flags,
            session,
            stopper: Stopper::new(known),
            held: Vec::new(),
            unsown: None,
        })
    }

    /// `None` for a case that is damaged, or of another format.
    fn read(&self, data: &[u8]) -> Option<Case> {
        if is_placeholder(data) {
            return Some(self.target.lift(self.target.seeds()[0]));
        }
        if !Case::is_encoded(data) {
            return Some(self.target.lift(data));
        }
        self.target.adopt(Case::decode(data).ok()?)
    }

    fn restart_the_clock(&self) {
        let clock = &self.session.runtime.clock;
        let report_time =
            if self.held.is_empty() { Duration::MAX } else { self.flags.report_time() };
        clock.set_limit(self.flags.deadline(clock.elapsed()).min(report_time));
    }

    fn is_time_to_report(&self) -> bool {
        self.session.runtime.clock.elapsed() >= self.flags.report_time()
    }

    fn has_news(&self) -> bool {
        self.held.iter().any(|it| !it.is_accepted)
    }

    /// Fills in `counters`, and aborts on a finding that should stop the fuzzer. False if `data`
    /// should not join the corpus.
    pub fn run(&mut self, data: &[u8], counters: &mut [u8]) -> bool {
        let Some(case) = self.read(data) else {
            say!(
                "stdfuzz: this input is passed over: it is a damaged case, or one for another target"
            );
            return false;
        };
        if self.is_time_to_report() && !self.held.is_empty() {
            // Any other is from a corpus that is still being loaded, and would use up the time.
            self.held.iter().find(|it| it.case.encode() == data).map(Stop::abort);
            return false;
        }
        self.restart_the_clock();
        match self.examine(&case, !Case::is_encoded(data), counters) {
            Err(error) if error.is::<Stopped>() => {
                say!("stdfuzz: could not tell within -timeout; `stdfuzz replay` has no such limit");
            }
            result => or_exit(result),
        }
        // ClusterFuzz closes and publishes a bug whose file no longer crashes, so an accepted one
        // still does. It waits until here so that it hides no other in the same file.
        self.held.first().filter(|_| self.flags.is_reproducing).map(Stop::abort);
        true
    }

    /// A plain file names no call, so it gets each.
    fn examine(&mut self, case: &Case, is_plain: bool, counters: &mut [u8]) -> Result<()> {
        let calls = if is_plain { self.target.main_calls() } else { vec![case.call.clone()] };
        let mut prepared = Prepared::thorough(case, Effort::Search);
        for case in calls.into_iter().map(|call| case.with_call(call)) {
            let examination = self.session.examine(&mut prepared, &case.call)?;
            for (cell, level) in signals::of(&case, &examination) {
                counters[cell] = level.max(counters[cell]);
            }
            for hit in examination.hits().filter(|_| !self.flags.is_merging) {
                match self.stopper.consider(&mut self.session, &case, hit, &examination)? {
                    // A run reports one finding, and that should be one that reproduces.
                    Some(stop) if !stop.is_confirmed && self.has_news() => {}
                    Some(stop) if !stop.is_accepted && self.is_time_to_report() => stop.abort(),
                    Some(stop) if !stop.is_accepted || self.flags.is_reproducing => {
                        self.held.push(stop);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A child of `data`, of at least one byte and at most `most`.
    pub fn mutate(&mut self, data: &[u8], most: usize, seed: u32) -> Vec<u8> {
        if self.is_time_to_report() && !self.held.is_empty() {
            // By chance, so that each is reported by some run.
            let stop = &self.held[seed as usize % self.held.len()];
            return Some(stop.case.encode())
                .filter(|it| it.len() <= most)
                .unwrap_or_else(|| stop.abort());
        }
        if let Some(seed) = self.next_seed(data, most) {
            return seed;
        }
        let plainest = || self.target.lift(self.target.seeds()[0]);
        let parent =
            self.read(data).filter(|it| it.input.weight() <= MOST_WEIGHT).unwrap_or_else(plainest);
        let child = if self.flags.is_minimising {
            simpler(&parent, Case::is_encoded(data), most, seed)
        } else {
            or_exit(self.child(&parent, most, seed))
        };
        child.filter(|it| !it.is_empty()).unwrap_or_else(|| PLACEHOLDER.into())
    }

    /// With no corpus, the built-in seeds come first, as in a campaign. OSS-Fuzz's check of a build
    /// makes a few runs without one, and would take a finding in them for a broken target.
    fn next_seed(&mut self, parent: &[u8], most: usize) -> Option<Vec<u8>> {
        let has_corpus = self.flags.is_minimising || !is_placeholder(parent);
        let unsown = self.unsown.get_or_insert_with(|| {
            let seeds = self.target.seeds().into_iter().filter(|_| !has_corpus);
            let calls = self.target.main_calls();
            let with_calls = |seed| {
                let case = self.target.lift(seed);
                calls.iter().map(move |call| case.with_call(call.clone()))
            };
            let mut cases: Vec<_> = seeds.flat_map(with_calls).collect();
            cases.reverse();
            cases
        });
        std::iter::from_fn(|| unsown.pop()).map(|it| it.encode()).find(|it| it.len() <= most)
    }

    fn child(&mut self, parent: &Case, most: usize, seed: u32) -> Result<Option<Vec<u8>>> {
        if seed.is_multiple_of(LOGGING_INTERVAL) {
            self.restart_the_clock();
            match self.session.comparisons(parent) {
                Err(error) if error.is::<Stopped>() => {}
                comparisons => self.mutator.learn(parent, comparisons?),
            }
        }
        if self.donors.len() == DONORS {
            self.donors.swap_remove(seed as usize % DONORS);
        }
        self.donors.push(Arc::new(parent.clone()));
        self.mutator.reseed(seed.into());
        for _ in 0..16 {
            let child = self.mutator.child(parent, &self.donors, UNBUDGETED_LARGE_ODDS)?;
            if let Some(bytes) = child.map(|it| it.encode()).filter(|it| it.len() <= most) {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}

/// One of the reducer's edits that fits, in the form that its parent had.
fn simpler(parent: &Case, is_encoded: bool, most: usize, seed: u32) -> Option<Vec<u8>> {
    let edits = parent.simplifications();
    let edits =
        edits.iter().cycle().skip(seed as usize % edits.len().max(1)).take(edits.len().min(64));
    let encode = |case: Case| if is_encoded { case.encode() } else { case.input.write() };
    edits.map(|edit| encode(edit())).find(|bytes| bytes.len() <= most)
}
