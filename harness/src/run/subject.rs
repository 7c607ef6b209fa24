//! An input, and what CPython has made of it so far.

use std::collections::HashMap;
use std::rc::Rc;

use bstr::BString;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Call, Observation, Script, Window};
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Format, Model};

use super::{Effort, steps};

pub struct Subject {
    pub bytes: BString,
    script: Script,
    pub(super) weight: u64,
    pub writing_steps: u64,
    is_paid_for: bool,
    /// Found when it is first needed.
    pub(super) window: Option<Window>,
    effort: Effort,
    /// Whether each call is also compared with its twin, which doubles the work.
    pub(super) with_twins: bool,
    pub(super) with_reference: bool,
    pub(super) seen: HashMap<Call, Rc<Observation>>,
    pub(super) seen_by_baseline: HashMap<Call, Rc<Observation>>,
    /// From a batch: what CPython and the reference did on the next call to be examined.
    pub(super) ahead: Option<(Observation, Option<Observation>)>,
}

impl Subject {
    pub fn thorough(input: &dyn Model, effort: Effort) -> Self {
        let bytes = input.write();
        Self {
            writing_steps: steps::of_writing(input, &bytes),
            is_paid_for: false,
            bytes: bytes.into(),
            script: input.script(),
            weight: input.weight(),
            window: None,
            effort,
            with_twins: true,
            with_reference: true,
            seen: HashMap::new(),
            seen_by_baseline: HashMap::new(),
            ahead: None,
        }
    }

    /// Without the runs that have no part in `symptom`.
    pub fn for_symptom(input: &dyn Model, effort: Effort, symptom: Symptom) -> Self {
        let is_cost =
            matches!(symptom, Symptom::OutOfMemory | Symptom::Hang | Symptom::Superlinear);
        let with_twins = symptom == Symptom::SelfDisagreement;
        Self { with_twins, with_reference: !is_cost, ..Self::thorough(input, effort) }
    }

    /// Gives the calls still to come the search's short budget.
    pub fn hurry(&mut self) {
        self.effort = Effort::Search;
    }

    pub fn quick(input: &dyn Model) -> Self {
        Self { with_twins: false, ..Self::thorough(input, Effort::Search) }
    }

    /// The steps of writing it, which only the first of its runs owes.
    pub(super) fn take_debt(&mut self) -> u64 {
        if std::mem::replace(&mut self.is_paid_for, true) { 0 } else { self.writing_steps }
    }

    /// CPython's time on the call that was made ahead, in microseconds.
    pub fn micros_ahead(&self) -> u64 {
        self.ahead.as_ref().map_or(0, |(python, _)| python.usage.cpu_micros + 1)
    }

    pub(super) fn request(&self, format: &Format, call: &Call) -> Request {
        let (entry, arguments) = (format.entry(call), format.arguments(call));
        Request {
            input: self.bytes.clone(),
            call: call.clone(),
            arguments: arguments.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            script: entry.is_scripted.then(|| self.script.clone()),
            outputs: Vec::new(),
            has_destination: entry.role.has_destination(),
            checksums: self.with_twins,
            limits: self.effort.limits(self.weight),
            fault: None,
        }
    }
}
