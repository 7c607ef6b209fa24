//! An input that has been written out, and what CPython has made of it so far.

use std::collections::HashMap;
use std::rc::Rc;

use stdfuzz_case::protocol::{Detail, Request};
use stdfuzz_case::{Call, Entry, Observation, Script, Window};
use stdfuzz_oracles::{Oracle, Symptom, memory, needs_reference};
use stdfuzz_targets::{Case, Target};

use super::{Effort, steps};

/// Other people's code may go deep on any input.
const LEAST_OWN_RECURSION: u32 = 250;
/// To look into all of a document's tree can take ten times as long as to parse it.
const FEW_OBJECTS: u32 = 8;

/// Which calls are also compared with their twin, which doubles their work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Twins {
    All,
    /// Nothing else judges what a script gives.
    Scripted,
    None,
}

/// When the reference is asked.
#[derive(Clone, Copy)]
enum Asking {
    Always,
    /// Unless CPython's ending leaves nothing to compare.
    WhereItMatters,
    Never,
}

pub struct Prepared {
    pub bytes: Rc<[u8]>,
    script: Option<Script>,
    pub(super) weight: u64,
    pub(super) is_flat: bool,
    pub writing_steps: u64,
    is_paid_for: bool,
    /// Found when it is first needed.
    pub(super) window: Option<Window>,
    effort: Effort,
    /// Lowers the budget of `effort`, but not below that of the search.
    pub most_steps: u64,
    /// Whether memory is refused as soon as that makes a hit, so that no time goes to filling it.
    pub(super) is_lean: bool,
    pub(super) twins: Twins,
    asking: Asking,
    /// It is compared with other code's run, so all that a caller can see counts.
    is_beside_other_code: bool,
    /// The edit to switch on, and the most steps that a call may then take.
    pub(super) edit: Option<(usize, u64)>,
    pub(super) seen: HashMap<Call, Rc<Observation>>,
    pub(super) seen_by_baseline: HashMap<Call, Rc<Observation>>,
    /// From a batch: what CPython and the reference did on the next call to be examined.
    pub(super) ahead: Option<(Observation, Option<Observation>)>,
}

impl Prepared {
    pub fn thorough(case: &Case, effort: Effort) -> Self {
        let bytes = case.input.write();
        Self {
            writing_steps: steps::of_writing(&*case.input, &bytes),
            is_paid_for: false,
            bytes: bytes.into(),
            script: case.script.clone(),
            weight: case.input.weight(),
            is_flat: case.format.is_flat(),
            window: None,
            effort,
            most_steps: u64::MAX,
            is_lean: false,
            twins: Twins::All,
            asking: Asking::Always,
            is_beside_other_code: false,
            edit: None,
            seen: HashMap::new(),
            seen_by_baseline: HashMap::new(),
            ahead: None,
        }
    }

    /// Without the runs that have no part in `symptom`.
    pub fn for_symptom(case: &Case, effort: Effort, symptom: Symptom) -> Self {
        let asking = match symptom.oracle() {
            _ if symptom == Symptom::ReferenceFault => Asking::Always,
            Oracle::Differential | Oracle::Validation => Asking::WhereItMatters,
            _ => Asking::Never,
        };
        let has_twin = matches!(
            symptom,
            Symptom::SelfDisagreement | Symptom::SelfRefusal | Symptom::PoisonedStream
        );
        let twins = if has_twin { Twins::All } else { Twins::None };
        Self { twins, asking, ..Self::thorough(case, effort) }
    }

    /// The same with the reference, since an edit could trade `symptom` for a difference.
    pub fn for_edits(case: &Case, symptom: Symptom) -> Self {
        Self { asking: Asking::Always, ..Self::for_symptom(case, Effort::Search, symptom) }
    }

    /// To be compared with other code's run. A reference only reads what the call sends out.
    pub(super) fn alone(case: &Case, effort: Effort, target: &Target) -> Self {
        let entry = target.entry(&case.call);
        // A survey makes dozens of calls.
        let is_hurried = effort == Effort::Search && entry.weight == 0;
        let effort = if is_hurried { Effort::Patient } else { effort };
        let asking = if entry.is_compared() { Asking::Never } else { Asking::Always };
        let thorough = Self::thorough(case, effort);
        Self { twins: Twins::None, asking, is_beside_other_code: true, ..thorough }
    }

    /// Gives the calls still to come the search's short budget.
    pub fn hurry(&mut self) {
        self.effort = Effort::Search;
    }

    pub fn quick(case: &Case) -> Self {
        let (twins, asking) = (Twins::Scripted, Asking::WhereItMatters);
        Self { twins, asking, ..Self::thorough(case, Effort::Search) }
    }

    /// Whether the call is also made with harmless inputs after it, which is one more kind of twin.
    pub(super) fn is_followed(&self) -> bool {
        self.twins == Twins::All && self.effort != Effort::Measure
    }

    pub(super) fn wants_reference(&self, entry: &Entry, python: &Observation) -> bool {
        match self.asking {
            Asking::Always => true,
            Asking::WhereItMatters => needs_reference(entry, &python.ending),
            Asking::Never => false,
        }
    }

    /// The steps of writing it, which only the first of its runs owes.
    pub(super) fn take_debt(&mut self) -> u64 {
        if std::mem::replace(&mut self.is_paid_for, true) { 0 } else { self.writing_steps }
    }

    /// Of one run, in steps.
    pub(super) fn cost(&self, observation: &Observation, request: &Request) -> u64 {
        steps::of_python(observation, request, self.weight, self.is_flat)
    }

    /// CPython's time on the call that was made ahead, in microseconds.
    pub fn micros_ahead(&self) -> u64 {
        self.ahead.as_ref().map_or(0, |(python, _)| python.usage.cpu_micros + 1)
    }

    pub(super) fn request(&self, target: &Target, call: &Call) -> Request {
        let limits_of = |effort: Effort| effort.limits(self.weight, target.usual());
        let (entry, mut limits) = (target.entry(call), limits_of(self.effort));
        limits.steps = self.most_steps.max(limits_of(Effort::Search).steps).min(limits.steps);
        limits.steps = self.edit.map_or(limits.steps, |it| it.1.min(limits.steps));
        if self.is_lean {
            limits.memory = limits.memory.min(memory::most_for_a_text(self.weight, &limits));
        }
        if !target.source.is_builtin {
            limits.recursion = limits.recursion.max(LEAST_OWN_RECURSION);
            let has_twins = target.manifest.calls.iter().any(|it| it.1.is_some());
            let is_read = entry.is_compared() || has_twins || self.is_beside_other_code;
            limits.objects = (!is_read && self.effort != Effort::Full).then_some(FEW_OBJECTS);
        }
        Request {
            call: call.clone(),
            function: entry.function.clone(),
            arguments: target.arguments(call),
            script: entry.is_scripted.then(|| target.script(self.script.as_ref())),
            has_destination: entry.has_destination,
            detail: match self.twins {
                _ if self.is_beside_other_code => Detail::Traits,
                Twins::Scripted | Twins::None if !entry.is_compared() => Detail::Least,
                _ => Detail::Checksums,
            },
            edit: self.edit.map(|it| it.0),
            ..Request::new(&self.bytes, limits)
        }
    }
}
