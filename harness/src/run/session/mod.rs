//! One target's readers, and the verdicts on what they do.

mod edits;
mod others;
mod patch;
mod state;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use stdfuzz_case::protocol::{Detail, Mode, Ready, Request};
use stdfuzz_case::{Call, Comparison, Ending, Observation, Visit, printable};
use stdfuzz_oracles::{Hit, judge, work};
use stdfuzz_targets::{Case, Target, names};

use super::prepared::Twins;
use super::reference::References;
use super::worker::Worker;
use super::{Effort, Examination, Prepared, Runtime, Scalings, Stock, steps};
use crate::machine;
use crate::out::{hash_of_files, short_hash};
use edits::Editing;
pub use edits::{Editor, Proven};
pub use others::Other;
use others::Others;

/// A batch that hangs is run again piece by piece, so the likeliest to hang stay out.
const HEAVIEST_IN_A_BATCH: u64 = 10 << 10;
/// This one gets all the memory, for the code that lies beyond a large request.
const ONE_FULL_BATCH_IN: u64 = 16;

pub struct Session {
    pub runtime: Arc<Runtime>,
    pub target: Arc<Target>,
    pub ready: Ready,
    /// All the work done so far, in steps. Unlike time, it is the same on every run.
    pub work: u64,
    /// Set if `--stdlib` fails on an ordinary input: silence then proves nothing.
    pub overlay_failure: Option<String>,
    pub baseline: Option<Box<Session>>,
    pub stock: Stock,
    /// What each published input shows here, by its bug and its case. Some take a second to run.
    pub published: HashMap<(&'static str, Vec<u8>), Option<Hit>>,
    pub scalings: Scalings,
    pub editing: Editing,
    others: Others,
    batches: u64,
    /// The `work` when leftover state last made it restart its worker.
    restarted_at: Option<u64>,
    /// The `work` from which on a mutant is checked for leftover state.
    next_sample_at: u64,
    fingerprint: OnceCell<String>,
    python: Worker,
    comparing: Worker,
    guarded: Worker,
    streams: Worker,
    references: References,
}

/// What is asked besides the entry point itself, and of whom.
enum Second {
    Python(Request),
    Rust(Request),
}

impl Session {
    pub fn start(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Result<Self> {
        let mut python = Worker::new(runtime, target, Mode::Coverage);
        let baseline = runtime.baseline.as_ref().map(|it| Self::start(it, target).map(Box::new));
        let mut session = Self {
            ready: python.start()?,
            overlay_failure: None,
            baseline: baseline.transpose()?,
            runtime: Arc::clone(runtime),
            target: Arc::clone(target),
            work: 0,
            stock: Stock::new(runtime, target),
            published: HashMap::new(),
            scalings: Scalings::default(),
            others: Others::default(),
            batches: 0,
            restarted_at: None,
            next_sample_at: 0,
            fingerprint: OnceCell::new(),
            python,
            comparing: Worker::new(runtime, target, Mode::Comparisons),
            guarded: Worker::new(runtime, target, Mode::Guarded),
            streams: Worker::new(runtime, target, Mode::Streams),
            editing: Editing::new(Worker::new(runtime, target, Mode::Edits)),
            references: References::new(runtime.jail, &runtime.clock),
        };
        if runtime.overlay.is_some() {
            session.overlay_failure = session.failure_on_an_ordinary_input()?;
        }
        Ok(session)
    }

    fn failure_on_an_ordinary_input(&mut self) -> Result<Option<String>> {
        // Other targets use the destination as a scratch folder.
        let is_archive = !self.target.format.is_flat();
        for call in self.target.leading_calls() {
            let (_, it) = self.examine_ordinary(&call)?;
            let what = match &it.python.ending {
                Ending::Returned
                    if is_archive
                        && it.entry().has_destination
                        && it.python.tree.nodes.is_empty() =>
                {
                    "gives no file".into()
                }
                Ending::Returned | Ending::Unavailable(_) => continue,
                ending => ending.describe(),
            };
            let name = self.target.family();
            return Ok(Some(format!("with --stdlib, {call} fails on an ordinary {name} ({what})")));
        }
        Ok(None)
    }

    /// On the first of the target's plainest inputs that the call accepts, or else on the last.
    pub fn examine_ordinary(&mut self, call: &Call) -> Result<(Case, Examination)> {
        let target = Arc::clone(&self.target);
        let mut seeds = target.ordinary().into_iter();
        loop {
            let case = target.lift(seeds.next().expect("there is a seed")).with_call(call.clone());
            let examination = self.examine(&mut Prepared::quick(&case), call)?;
            if examination.python.ending == Ending::Returned || seeds.len() == 0 {
                return Ok((case, examination));
            }
        }
    }

    /// Why this interpreter cannot run the target at all, if it cannot.
    pub fn absence(&mut self) -> Result<Option<String>> {
        let case = self.target.lift(self.target.seeds()[0]);
        let Ending::Unavailable(reason) = self.observe(&case, Effort::Search)?.ending else {
            return Ok(None);
        };
        Ok(Some(printable(reason)))
    }

    /// Of the interpreter, its extension modules, the modules under test and a user's target.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let own = (!self.target.source.is_builtin).then(|| self.target.source.path());
            let modules = hash_of_files(self.ready.modules.iter().map(|it| &*it.path).chain(own));
            short_hash((modules + self.runtime.machine_code()).as_bytes())
        })
    }

    /// Those that are running, without the baseline's.
    pub fn processes(&self) -> impl Iterator<Item = u32> {
        let workers =
            [&self.python, &self.comparing, &self.guarded, &self.streams, &self.editing.worker]
                .map(Worker::process);
        workers.into_iter().chain([self.references.process(), self.stock.process()]).flatten()
    }

    /// What its processes hold, in bytes.
    pub fn resident_memory(&self) -> u64 {
        let others =
            self.baseline.as_deref().into_iter().chain(self.others.sessions.values().flatten());
        let own = self.processes().map(machine::resident_memory);
        own.chain(others.map(Self::resident_memory)).sum()
    }

    /// Ends its processes. Each starts again when it is needed.
    pub fn rest(&mut self) {
        [
            &mut self.python,
            &mut self.comparing,
            &mut self.guarded,
            &mut self.streams,
            &mut self.editing.worker,
        ]
        .into_iter()
        .for_each(Worker::rest);
        self.references.rest();
        self.stock.rest();
        self.baseline.iter_mut().for_each(|baseline| baseline.rest());
        self.others.sessions.values_mut().flatten().for_each(Self::rest);
    }

    /// The next call gets a fresh interpreter, on the baseline too.
    pub fn restart(&mut self) {
        self.python.rest();
        self.streams.rest();
        self.baseline.iter_mut().for_each(|baseline| baseline.restart());
    }

    /// What CPython alone does, unjudged.
    pub fn observe(&mut self, case: &Case, effort: Effort) -> Result<Observation> {
        let prepared = Prepared::thorough(case, effort);
        let request = Request { detail: Detail::Least, ..self.request(&prepared, &case.call)? };
        let is_a_stream = self.target.entry(&case.call).is_a_stream();
        let worker = if is_a_stream { &mut self.streams } else { &mut self.python };
        let observation = worker.run(&request)?;
        self.work += prepared.writing_steps + prepared.cost(&observation, &request);
        Ok(observation)
    }

    /// What CPython does with `second`, wrapped in `fault`, in the destination that `first` has left.
    pub fn observe_after(
        &mut self,
        first: Option<&Case>,
        second: &Case,
        fault: Option<&str>,
    ) -> Result<Observation> {
        let request = |it: &Case| self.request(&Prepared::thorough(it, Effort::Search), &it.call);
        let first =
            first.map(request).transpose()?.map(|it| Request { keeps_destination: true, ..it });
        let second = Request { fault: fault.map(Into::into), ..request(second)? };
        let requests: Vec<_> = first.into_iter().chain([second]).collect();
        Ok(self.python.run_all(&requests)?.pop().expect("each request has an answer"))
    }

    pub fn examine_case(&mut self, case: &Case, effort: Effort) -> Result<Examination> {
        self.examine(&mut Prepared::thorough(case, effort), &case.call)
    }

    pub fn examine(&mut self, prepared: &mut Prepared, call: &Call) -> Result<Examination> {
        self.examine_with(prepared, call, None)
    }

    /// Each case, to be examined with its own call. The small ones have had it made already, in one
    /// batch.
    pub fn run_ahead(&mut self, cases: &[Case]) -> Result<Vec<Prepared>> {
        self.batches += 1;
        self.run_prepared(cases.iter().map(|it| self.for_the_search(it)).collect(), cases)
    }

    fn for_the_search(&self, case: &Case) -> Prepared {
        let mut prepared = Prepared::quick(case);
        prepared.is_lean = prepared.is_flat && !self.batches.is_multiple_of(ONE_FULL_BATCH_IN);
        prepared
    }

    /// Each case with its own call, with no twin and no second opinion.
    pub fn examine_alone(&mut self, cases: &[Case], effort: Effort) -> Result<Vec<Examination>> {
        let prepare = |it: &Case| Prepared::alone(it, effort, &self.target);
        let inputs = self.run_prepared(cases.iter().map(prepare).collect(), cases)?;
        let examine = |(mut it, case): (_, &Case)| self.examine(&mut it, &case.call);
        inputs.into_iter().zip(cases).map(examine).collect()
    }

    fn run_prepared(&mut self, mut inputs: Vec<Prepared>, cases: &[Case]) -> Result<Vec<Prepared>> {
        let mut batch: Vec<_> = inputs.iter_mut().zip(cases).collect();
        batch.retain(|(it, case)| {
            let entry = self.target.entry(&case.call);
            it.weight <= HEAVIEST_IN_A_BATCH && !entry.is_starved && !entry.is_a_stream()
        });
        let requests: Vec<_> =
            batch.iter().map(|(it, case)| it.request(&self.target, &case.call)).collect();
        let observations = self.python.run_all(&requests)?;
        let (mut asks, mut asked) = ([Vec::new(), Vec::new()], Vec::new());
        for ((request, python), (it, _)) in requests.into_iter().zip(&observations).zip(&batch) {
            let is_wanted = it.wants_reference(self.target.entry(&request.call), python);
            let second = is_wanted.then(|| self.second(request, python)).flatten();
            asked.push(second.map(|second| {
                let (side, request) = match second {
                    Second::Python(request) => (0, request),
                    Second::Rust(request) => (1, request),
                };
                asks[side].push(request);
                side
            }));
        }
        let mut answers = [self.python.run_all(&asks[0])?, self.references.run_all(&asks[1])?]
            .map(Vec::into_iter);
        for (((prepared, _), python), side) in batch.into_iter().zip(observations).zip(asked) {
            prepared.ahead = Some((python, side.and_then(|it| answers[it].next())));
        }
        Ok(inputs)
    }

    /// As [`Session::examine`], and on the baseline too if there is one.
    pub fn examine_both(&mut self, prepared: &mut Prepared, call: &Call) -> Result<Examination> {
        let mut examination = self.examine(prepared, call)?;
        if let Some(baseline) = &mut self.baseline {
            std::mem::swap(&mut prepared.seen, &mut prepared.seen_by_baseline);
            let result = baseline.examine(prepared, call);
            std::mem::swap(&mut prepared.seen, &mut prepared.seen_by_baseline);
            examination.baseline = Some(Box::new(result?));
        }
        Ok(examination)
    }

    /// Runs `work` with the two sides exchanged if `exchange`, for a hit that only the baseline has.
    pub fn on_side<T>(&mut self, exchange: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let turn = |session: &mut Self| {
            if let Some(mut other) = session.baseline.take_if(|_| exchange) {
                std::mem::swap(session, &mut other);
                std::mem::swap(&mut session.work, &mut other.work);
                session.baseline = Some(other);
            }
        };
        turn(self);
        let result = work(self);
        turn(self);
        result
    }

    pub(super) fn examine_with(
        &mut self,
        prepared: &mut Prepared,
        call: &Call,
        fault: Option<&str>,
    ) -> Result<Examination> {
        self.work += prepared.take_debt();
        let request = Request { fault: fault.map(Into::into), ..self.request(prepared, call)? };
        let target = Arc::clone(&self.target);
        let entry = target.entry(call);
        let has_twin = prepared.twins == Twins::All
            || (prepared.twins == Twins::Scripted && entry.is_scripted);
        let twin = has_twin.then(|| target.twin(call)).flatten();
        let twin_request = twin.map(|twin| self.request(prepared, twin)).transpose()?;
        let worker = match entry {
            _ if entry.is_starved => &mut self.guarded,
            _ if entry.is_a_stream() => &mut self.streams,
            _ => &mut self.python,
        };
        let (ahead, reference_ahead) = prepared.ahead.take().unzip();
        let mut observe = |request: &Request, ahead: Option<_>| -> Result<Rc<Observation>> {
            if let Some(observation) = prepared.seen.get(&request.call) {
                return Ok(Rc::clone(observation));
            }
            let mut observation = ahead.map_or_else(|| worker.run(request), Ok)?;
            // An interrupt or a cold cache can cost one run that much, but hardly two.
            if observation.ending.is_answer()
                && work::is_slow_in_c(&observation, prepared.weight)
                && work::unexplained_micros(&observation) < work::NO_ACCIDENT
            {
                observation = worker.run(request)?;
            }
            self.work += prepared.cost(&observation, request);
            let observation = Rc::new(observation);
            prepared.seen.insert(request.call.clone(), Rc::clone(&observation));
            Ok(observation)
        };
        let mut python = observe(&request, ahead)?;
        let twin = twin_request
            .map(|request| anyhow::Ok((request.call.clone(), observe(&request, None)?)))
            .transpose()?;
        self.look_for_state(prepared, &request, &mut python)?;
        let cost = prepared.cost(&python, &request) + prepared.writing_steps;
        let other = match reference_ahead.flatten() {
            None if prepared.wants_reference(entry, &python) => match self.second(request, &python)
            {
                Some(Second::Python(request)) => Some(self.python.run(&request)?),
                Some(Second::Rust(request)) => Some(self.references.run(&request)?),
                None => None,
            },
            answered => answered,
        };
        self.work += other.as_ref().map_or(0, |it| it.steps + steps::of_reference(it));
        let written = python.notes.written.as_ref().filter(|it| !it.is_empty());
        let mut examination = Examination {
            input: written.map_or_else(|| Rc::clone(&prepared.bytes), |it| it[..].into()),
            weight: prepared.weight,
            window: *prepared.window.get_or_insert_with(|| (target.format.window)(&prepared.bytes)),
            is_unreliable: self.overlay_failure.is_some(),
            target,
            outline: Arc::clone(&self.ready.outline),
            call: call.clone(),
            cost,
            python,
            other,
            twin,
            verdicts: Vec::new(),
            baseline: None,
        };
        examination.verdicts = judge(&examination.trial());
        Ok(examination)
    }

    /// The operands that the library compares when it makes this call, and those of a `reference_` function.
    /// An extractor's files count too.
    pub fn comparisons(&mut self, case: &Case) -> Result<Vec<Comparison>> {
        let is_blind = self.target.manifest.modules.is_empty()
            && !self.runtime.build(&self.target.source).needs.has_coverage;
        if is_blind || self.target.entry(&case.call).is_starved {
            return Ok(Vec::new());
        }
        let request = self.request(&self.for_the_search(case), &case.call)?;
        let second = self.target.entry(&case.call).second_opinion.clone();
        let second = second.map(|function| Request { function, ..request.clone() });
        let requests: Vec<_> = [request].into_iter().chain(second).collect();
        let all = self.comparing.run_all(&requests)?;
        // The built-in archives have moves of their own for this.
        let is_extractor =
            self.target.entry(&case.call).has_destination && !self.target.source.is_builtin;
        let ways_out = if is_extractor { names::ways_out(&all[0].tree) } else { Vec::new() };
        Ok(all.into_iter().flat_map(|it| it.comparisons).chain(ways_out).collect())
    }

    /// The places of `scan` that it comes to. `None` if the interpreter could not say.
    pub fn visit(&mut self, case: &Case) -> Result<Option<Visit>> {
        let prepared = Prepared::quick(case);
        let request = Request { is_watched: true, ..self.request(&prepared, &case.call)? };
        let observation = self.comparing.run(&request)?;
        self.work += prepared.cost(&observation, &request);
        Ok(observation.visit)
    }

    /// What a Rust reference alone makes of an input, unjudged. `None` if the call has none.
    pub fn ask_reference(
        &mut self,
        prepared: &Prepared,
        call: &Call,
    ) -> Result<Option<Observation>> {
        match self.second(self.request(prepared, call)?, &Observation::default()) {
            Some(Second::Rust(request)) => self.references.run(&request).map(Some),
            _ => Ok(None),
        }
    }

    fn request(&self, prepared: &Prepared, call: &Call) -> Result<Request> {
        let name = self.target.name();
        ensure!(self.target.knows(call), "{name} has no call {}", printable(call.to_string()));
        Ok(prepared.request(&self.target, call))
    }

    fn second(&self, request: Request, python: &Observation) -> Option<Second> {
        let entry = self.target.entry(&request.call);
        if let Some(function) = entry.second_opinion.clone() {
            return Some(Second::Python(Request { function, fault: None, ..request }));
        }
        let request = match &python.notes.written {
            Some(nothing) if nothing.is_empty() => return None,
            Some(written) => Request { input: written.clone(), arguments: Vec::new(), ..request },
            None => request,
        };
        let (function, sent) = match &entry.reference {
            Some(reference) => (reference.clone(), Vec::new()),
            None if python.notes.sent.is_empty() => return None,
            None => (String::new(), python.notes.sent.clone()),
        };
        // The text that the entry point got.
        let is_text = self.target.manifest.input == "text" && !entry.takes_path;
        let input =
            if is_text { request.input.to_str_lossy().as_ref().into() } else { request.input };
        Some(Second::Rust(Request { input, function, sent, ..request }))
    }
}
