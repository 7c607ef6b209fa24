//! One format's readers, and the verdicts on what they do.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::protocol::{Mode, Ready, Request};
use stdfuzz_case::{Call, Comparison, Ending, Observation};
use stdfuzz_oracles::{judge, validation, work};
use stdfuzz_targets::{Case, Format, Role};

use super::reference::Reference;
use super::worker::Worker;
use super::{Effort, Examination, Lab, Subject, steps};
use crate::machine;

/// A batch that hangs is run again piece by piece, so the likeliest to hang stay out.
const HEAVIEST_IN_A_BATCH: u64 = 10 << 10;

pub struct Session {
    pub lab: Arc<Lab>,
    pub format: &'static Format,
    pub ready: Ready,
    /// All the work done so far, in steps. Unlike time, it is the same on every run.
    pub work: u64,
    /// Set if `--stdlib` fails on an ordinary archive: silence then proves nothing.
    pub overlay_failure: Option<String>,
    pub baseline: Option<Box<Session>>,
    pub(super) fingerprint: OnceCell<String>,
    python: Worker,
    comparing: Worker,
    guarded: Worker,
    reference: Reference,
}

impl Session {
    pub fn start(lab: &Arc<Lab>, format: &'static Format) -> Result<Self> {
        let mut python = Worker::new(lab, format, Mode::Coverage);
        let ready = python.start()?;
        let comparing = Worker::new(lab, format, Mode::Comparisons);
        let mut session = Self {
            overlay_failure: None,
            baseline: lab
                .baseline
                .as_ref()
                .map(|lab| Self::start(lab, format).map(Box::new))
                .transpose()?,
            lab: Arc::clone(lab),
            format,
            ready,
            work: 0,
            fingerprint: OnceCell::new(),
            python,
            comparing,
            guarded: Worker::new(lab, format, Mode::Guarded),
            reference: Reference::default(),
        };
        if lab.overlay.is_some() {
            session.overlay_failure = session.failure_on_an_ordinary_input()?;
        }
        Ok(session)
    }

    fn failure_on_an_ordinary_input(&mut self) -> Result<Option<String>> {
        let format = self.format;
        for call in [Role::Reads, Role::Extracts, Role::Loads, Role::Validates]
            .into_iter()
            .filter_map(|role| format.first_call(role))
        {
            let mut subject = Subject::quick(&*(format.lift)(format.plainest_for(&call)));
            let python = self.examine(&mut subject, &call)?.python;
            let has_file = !python.members.is_empty() || !python.tree.nodes.is_empty();
            let what = match &python.ending {
                Ending::Unavailable(_) => continue,
                Ending::Returned if has_file => continue,
                Ending::Returned => "gives no file".into(),
                ending => ending.describe(),
            };
            return Ok(Some(format!(
                "with --stdlib, {call} fails on an ordinary {} ({what})",
                format.name
            )));
        }
        Ok(None)
    }

    /// Why this interpreter cannot read the format at all, if it cannot.
    pub fn absence(&mut self) -> Result<Option<String>> {
        let input = (self.format.lift)(self.format.plainest());
        let call = Call::new(self.format.entries[0].name);
        Ok(match &self.examine(&mut Subject::quick(&*input), &call)?.python.ending {
            Ending::Unavailable(reason) => Some(reason.clone()),
            _ => None,
        })
    }

    /// Those that are running, without the baseline's.
    pub fn processes(&self) -> impl Iterator<Item = u32> {
        let workers = [&self.python, &self.comparing, &self.guarded].map(Worker::process);
        workers.into_iter().chain([self.reference.process()]).flatten()
    }

    /// What its processes hold, in bytes.
    pub fn resident_memory(&self) -> u64 {
        let baseline = self.baseline.as_ref().map_or(0, |it| it.resident_memory());
        self.processes().map(machine::resident_memory).sum::<u64>() + baseline
    }

    /// Ends its processes. Each starts again when it is needed.
    pub fn rest(&mut self) {
        [&mut self.python, &mut self.comparing, &mut self.guarded]
            .into_iter()
            .for_each(Worker::rest);
        self.reference = Reference::default();
        self.baseline.iter_mut().for_each(|baseline| baseline.rest());
    }

    /// What CPython alone does, unjudged.
    pub fn observe(&mut self, case: &Case, effort: Effort) -> Result<Observation> {
        let subject = Subject::thorough(&*case.input, effort);
        let request = Request { checksums: false, ..self.request(&subject, &case.call) };
        let observation = self.python.run(&request)?;
        self.work +=
            subject.writing_steps + steps::of_python(&observation, &request, subject.weight);
        Ok(observation)
    }

    pub fn examine_case(&mut self, case: &Case, effort: Effort) -> Result<Examination> {
        self.examine(&mut Subject::thorough(&*case.input, effort), &case.call)
    }

    pub fn examine(&mut self, subject: &mut Subject, call: &Call) -> Result<Examination> {
        self.examine_with(subject, call, None)
    }

    /// A quick subject for each case, to be examined with that case's call. The small ones have had
    /// it made already, in one batch.
    pub fn run_ahead(&mut self, cases: &[Case]) -> Result<Vec<Subject>> {
        let mut subjects: Vec<_> = cases.iter().map(|case| Subject::quick(&*case.input)).collect();
        let mut batch: Vec<_> = subjects.iter_mut().zip(cases).collect();
        batch.retain(|(it, case)| it.weight <= HEAVIEST_IN_A_BATCH && case.role() != Role::Starves);
        let requests: Vec<_> =
            batch.iter().map(|(it, case)| self.request(it, &case.call)).collect();
        let observations = self.python.run_all(&requests)?;
        let asks = requests.into_iter().zip(&observations).zip(&batch);
        let asks: Vec<_> = asks
            .map(|((ask, python), (_, case))| for_reference(case.role(), ask, python))
            .collect();
        let is_asked: Vec<_> = asks.iter().map(Option::is_some).collect();
        let asks: Vec<_> = asks.into_iter().flatten().collect();
        let mut answers = self.reference.run_all(&self.lab, self.format, &asks)?.into_iter();
        for (((subject, _), python), is_asked) in batch.into_iter().zip(observations).zip(is_asked)
        {
            subject.ahead = Some((python, if is_asked { answers.next() } else { None }));
        }
        Ok(subjects)
    }

    /// As [`Session::examine`], and on the baseline too if there is one.
    pub fn examine_both(&mut self, subject: &mut Subject, call: &Call) -> Result<Examination> {
        let mut examination = self.examine(subject, call)?;
        if let Some(baseline) = &mut self.baseline {
            std::mem::swap(&mut subject.seen, &mut subject.seen_by_baseline);
            let result = baseline.examine(subject, call);
            std::mem::swap(&mut subject.seen, &mut subject.seen_by_baseline);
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
        subject: &mut Subject,
        call: &Call,
        fault: Option<&str>,
    ) -> Result<Examination> {
        self.work += subject.take_debt();
        let request = Request { fault: fault.map(Into::into), ..self.request(subject, call) };
        let twin = (self.format.twin)(call).filter(|_| subject.with_twins);
        let twin_request = twin.map(|twin| self.request(subject, &twin));
        let role = self.format.entry(call).role;
        let worker = if role == Role::Starves { &mut self.guarded } else { &mut self.python };
        let (ahead, reference_ahead) = subject.ahead.take().unzip();
        let mut observe = |request: &Request, ahead: Option<_>| -> Result<Rc<Observation>> {
            if let Some(observation) = subject.seen.get(&request.call) {
                return Ok(Rc::clone(observation));
            }
            let mut observation = ahead.map_or_else(|| worker.run(request), Ok)?;
            // An interrupt or a cold cache can cost one run that much, but hardly two.
            if work::is_slow_in_c(&observation, subject.weight)
                && work::unexplained_micros(&observation) < work::NO_ACCIDENT
            {
                observation = worker.run(request)?;
            }
            self.work += steps::of_python(&observation, request, subject.weight);
            let observation = Rc::new(observation);
            subject.seen.insert(request.call.clone(), Rc::clone(&observation));
            Ok(observation)
        };
        let python = observe(&request, ahead)?;
        let twin = twin_request
            .map(|request| anyhow::Ok((request.call.clone(), observe(&request, None)?)))
            .transpose()?;
        let reference = match reference_ahead.flatten() {
            None => (for_reference(role, request, &python).filter(|_| subject.with_reference))
                .map(|request| self.reference.run(&self.lab, self.format, &request))
                .transpose()?,
            answered => answered,
        };
        self.work += reference.as_ref().map_or(0, steps::of_reference);
        let (format, weight, call) = (self.format, subject.weight, call.clone());
        let mut examination = Examination {
            format,
            supplied: subject.bytes.len() as u64,
            weight,
            window: *subject.window.get_or_insert_with(|| (format.window)(&subject.bytes)),
            is_unreliable: self.overlay_failure.is_some(),
            call,
            python,
            reference,
            twin,
            verdicts: Vec::new(),
            baseline: None,
        };
        examination.verdicts = judge(&examination.trial());
        Ok(examination)
    }

    /// The operands that the library compares when it makes this call.
    pub fn comparisons(&mut self, case: &Case) -> Result<Vec<Comparison>> {
        if self.format.modules.is_empty() || case.role() == Role::Starves {
            return Ok(Vec::new());
        }
        let request = self.request(&Subject::quick(&*case.input), &case.call);
        Ok(self.comparing.run(&request)?.comparisons)
    }

    /// What the reference alone does. It models no filter, so this is evidence, and is not judged.
    pub fn ask_reference(&mut self, subject: &Subject, call: &Call) -> Result<Observation> {
        let request = self.request(subject, call);
        self.reference.run(&self.lab, self.format, &request)
    }

    fn request(&self, subject: &Subject, call: &Call) -> Request {
        subject.request(self.format, call)
    }
}

/// What the reference is asked, if it has a part in this role.
fn for_reference(role: Role, request: Request, python: &Observation) -> Option<Request> {
    match role {
        Role::Validates => Some(Request { outputs: validation::outputs(python), ..request }),
        _ => role.has_reference().then_some(request),
    }
}
