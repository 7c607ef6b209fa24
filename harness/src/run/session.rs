//! One format's readers, and the verdicts on what they do.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use bstr::BString;
use stdfuzz_case::protocol::{Mode, Ready, Request};
use stdfuzz_case::{Call, Comparison, Content, Ending, Observation};
use stdfuzz_oracles::{Hit, Oracle, Trial, Verdict, judge};
use stdfuzz_targets::{Case, Format, Model, Role};

use super::reference::Reference;
use super::worker::Worker;
use super::{Effort, Lab};

/// What a run costs besides its steps, in steps.
const RUN_OVERHEAD: u64 = 400;
const STEPS_PER_SECOND: u64 = 1_000_000;

/// An input, and what CPython has made of it so far.
pub struct Subject {
    pub bytes: BString,
    weight: u64,
    effort: Effort,
    /// Whether each call is also compared with its twin, which doubles the work.
    with_twins: bool,
    seen: HashMap<Call, Rc<Observation>>,
    seen_by_baseline: HashMap<Call, Rc<Observation>>,
}

impl Subject {
    pub fn thorough(input: &dyn Model, effort: Effort) -> Self {
        Self {
            bytes: input.write().into(),
            weight: input.weight(),
            effort,
            with_twins: true,
            seen: HashMap::new(),
            seen_by_baseline: HashMap::new(),
        }
    }

    /// Gives the calls still to come the search's short budget.
    pub fn hurry(&mut self) {
        self.effort = Effort::Search;
    }

    pub fn quick(input: &dyn Model) -> Self {
        Self { with_twins: false, ..Self::thorough(input, Effort::Search) }
    }
}

pub struct Examination {
    format: &'static Format,
    weight: u64,
    pub call: Call,
    pub python: Rc<Observation>,
    pub reference: Option<Observation>,
    pub twin: Option<(Call, Rc<Observation>)>,
    pub verdicts: Vec<(Oracle, Verdict)>,
    pub baseline: Option<Box<Examination>>,
}

impl Examination {
    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// What kept part of this run from being examined: one of our limits, or something missing.
    pub fn gap(&self) -> Option<String> {
        let is_cut_short = |ending: &&Ending| match ending {
            Ending::Limited(_) | Ending::Unavailable(_) => true,
            Ending::OutOfMemory { .. } => self.hits().next().is_none(),
            _ => false,
        };
        let skipped = self.python.members.iter().find_map(|member| match &member.content {
            Content::Skipped(reason) => Some(reason.clone()),
            Content::Refused(exception) if exception.kind == "RuntimeError" => {
                Some("the member is encrypted".into())
            }
            _ => None,
        });
        let is_partly_compared = self.python.ending == Ending::Returned
            && self.reference.iter().any(|it| {
                matches!(it.ending, Ending::Raised(_))
                    && it.members.len() < self.python.members.len()
            });
        let reference = self.reference.iter().map(|it| &it.ending).find(is_cut_short);
        (Some(&self.python.ending).filter(is_cut_short).map(Ending::describe))
            .or(skipped)
            .or_else(|| {
                Some(format!(
                    "the baseline: {}",
                    Some(&self.baseline.as_ref()?.python.ending).filter(is_cut_short)?.describe()
                ))
            })
            .or_else(|| {
                is_partly_compared.then(|| "the members after the reference gave up".into())
            })
            .or_else(|| Some(format!("the reference {}", reference?.describe())))
    }

    pub fn trial(&self) -> Trial<'_> {
        Trial {
            format: self.format.name,
            call: &self.call,
            extracts: self.format.entry(&self.call).role == Role::Extracts,
            weight: self.weight,
            python: &self.python,
            reference: self.reference.as_ref(),
            twin: self.twin.as_ref().map(|(call, observation)| (call, &**observation)),
        }
    }

    pub fn hits(&self) -> impl Iterator<Item = &Hit> {
        self.verdicts.iter().filter_map(|(_, verdict)| verdict.hit())
    }
}

pub struct Session {
    pub lab: Arc<Lab>,
    pub format: &'static Format,
    pub ready: Ready,
    /// All the work done so far, in steps. Unlike time, it is the same on every run.
    pub work: u64,
    /// Set if `--stdlib` fails on an ordinary archive: silence then proves nothing.
    pub overlay_failure: Option<String>,
    pub baseline: Option<Box<Session>>,
    python: Worker,
    comparing: Worker,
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
            python,
            comparing,
            reference: Reference::default(),
        };
        if lab.overlay.is_some() {
            session.overlay_failure = session.failure_on_an_ordinary_input()?;
        }
        Ok(session)
    }

    fn failure_on_an_ordinary_input(&mut self) -> Result<Option<String>> {
        let format = self.format;
        let mut subject = Subject::quick(&*(format.lift)(format.plainest()));
        for call in
            [Role::Reads, Role::Extracts].into_iter().filter_map(|role| format.first_call(role))
        {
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

    pub fn examine_case(&mut self, case: &Case, effort: Effort) -> Result<Examination> {
        self.examine(&mut Subject::thorough(&*case.input, effort), &case.call)
    }

    pub fn examine(&mut self, subject: &mut Subject, call: &Call) -> Result<Examination> {
        self.examine_with(subject, call, None)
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
        let request = Request { fault: fault.map(Into::into), ..self.request(subject, call) };
        let twin = (self.format.twin)(call).filter(|_| subject.with_twins);
        let twin_request = twin.map(|twin| self.request(subject, &twin));
        let mut observe = |request: &Request| -> Result<Rc<Observation>> {
            if let Some(observation) = subject.seen.get(&request.call) {
                return Ok(Rc::clone(observation));
            }
            let observation = Rc::new(self.python.run(request)?);
            self.work += cost(&observation, request);
            subject.seen.insert(request.call.clone(), Rc::clone(&observation));
            Ok(observation)
        };
        let (reference, python) =
            if matches!(self.format.entry(call).role, Role::Lists | Role::Reads) {
                let (reference, python) =
                    self.reference
                        .run_beside(&self.lab, self.format, &request, || observe(&request))?;
                (Some(reference), python)
            } else {
                (None, observe(&request)?)
            };
        let twin = twin_request
            .map(|request| anyhow::Ok((request.call.clone(), observe(&request)?)))
            .transpose()?;
        let (format, weight, call) = (self.format, subject.weight, call.clone());
        let mut examination = Examination {
            format,
            weight,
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
        let request = self.request(&Subject::quick(&*case.input), &case.call);
        Ok(self.comparing.run(&request)?.comparisons)
    }

    /// What the reference extracts. It models no filter, so this is evidence, and is not judged.
    pub fn extract_with_reference(
        &mut self,
        subject: &Subject,
        call: &Call,
    ) -> Result<Observation> {
        let request = self.request(subject, call);
        Ok(self.reference.run_beside(&self.lab, self.format, &request, || Ok(()))?.0)
    }

    fn request(&self, subject: &Subject, call: &Call) -> Request {
        Request {
            input: subject.bytes.clone(),
            call: call.clone(),
            extracts: self.format.entry(call).role == Role::Extracts,
            checksums: subject.with_twins,
            limits: subject.effort.limits(subject.weight),
            fault: None,
        }
    }
}

fn cost(observation: &Observation, request: &Request) -> u64 {
    let lost_worker = match observation.ending {
        Ending::Unresponsive => request.limits.cpu_seconds * STEPS_PER_SECOND,
        Ending::Died { .. } => STEPS_PER_SECOND / 10,
        _ => 0,
    };
    observation.steps + RUN_OVERHEAD + request.input.len() as u64 / 32 + lost_worker
}
