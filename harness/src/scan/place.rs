//! One place, and its result.

use std::sync::Arc;

use serde::Serialize;
use stdfuzz_oracles::{Class, Oracle};
use stdfuzz_targets::Target;

use crate::engine::Reached;
use crate::python::files::module_name;
use crate::triage::Record;
use crate::triage::baseline::Status;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Write,
    Link,
    Decompress,
    Allocate,
    Load,
    Launch,
    /// The whole of one that could not be parsed.
    File,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[derive(strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Finding,
    Held,
    Unreached,
    AnalysisError,
}

/// Scripts rely on its JSON: add fields, and never rename one.
#[derive(Clone, Serialize)]
pub struct Place {
    /// As under `Lib/`.
    pub file: String,
    pub line: u32,
    pub function: String,
    pub kind: Kind,
    pub result: Verdict,
    pub status: Option<Status>,
    /// For a file that could not be parsed, the reason.
    pub code: String,
    /// The targets that ran its line, whether or not they can judge it.
    pub reached_by: Vec<String>,
    /// Their ids.
    pub findings: Vec<String>,
}

impl Kind {
    /// Only a target that knows what is launched or loaded can tell whether an input changed that.
    fn is_judged_by(self, target: &Target) -> bool {
        match self {
            Self::Launch => target.manifest.input == "value",
            Self::Load => !target.manifest.code.is_empty(),
            _ => true,
        }
    }

    fn is_guarded_by(self, oracle: Oracle) -> bool {
        match self {
            Self::Write | Self::Link => matches!(oracle, Oracle::Boundary | Oracle::Audit),
            Self::Decompress | Self::Allocate => matches!(oracle, Oracle::Resource | Oracle::Crash),
            Self::Load => oracle == Oracle::Audit,
            Self::Launch => matches!(oracle, Oracle::Validation | Oracle::Audit),
            Self::File => false,
        }
    }
}

impl Place {
    pub(super) fn new(file: &str, line: u32, function: String, kind: Kind, code: String) -> Self {
        let (file, result) = (file.into(), Verdict::Unreached);
        let (status, reached_by, findings) = Default::default();
        Self { file, line, function, kind, result, status, code, reached_by, findings }
    }

    pub(super) fn unread(file: &str, line: u32, why: String) -> Self {
        let place = Self::new(file, line, String::new(), Kind::File, why);
        Self { result: Verdict::AnalysisError, ..place }
    }
}

/// Each one's module and line.
pub fn watched(places: &[Place]) -> Vec<(String, u32)> {
    let line = |it: &Place| if it.kind == Kind::File { 0 } else { it.line };
    places.iter().map(|it| (module_name(&it.file), line(it))).collect()
}

/// `reached` goes by the order of `places`.
pub fn judge<'a>(
    places: &mut [Place],
    reached: &Reached,
    targets: &[Arc<Target>],
    all: impl Iterator<Item = &'a Record>,
) {
    for (&at, names) in &reached.places {
        let (place, by) = (&mut places[at], targets.iter().filter(|it| names.contains(it.name())));
        place.reached_by = by.clone().map(|it| it.name().into()).collect();
        if { by }.any(|it| place.kind.is_judged_by(it)) {
            place.result = Verdict::Held;
        }
    }
    let stands = |it: &&Record| {
        let is_past = it.is_gone || it.status == Some(Status::Fixed);
        it.class >= Class::Hardening && !is_past && !it.is_the_references()
    };
    for record in all.filter(stands) {
        for at in blamed(places, reached, record) {
            places[at].result = Verdict::Finding;
            places[at].findings.push(record.id.clone());
        }
    }
}

/// Those that its input passes and its oracle guards. If it has a place, only those in that function or
/// in its likeliest suspect. An exception is about its own line.
fn blamed(places: &[Place], reached: &Reached, record: &Record) -> Vec<usize> {
    let origin = record.signature.as_ref().and_then(|it| it.place.as_ref());
    let is_there = |place: &Place| {
        let mut named = origin.into_iter().chain(record.suspects.first());
        named.any(|it| {
            (&it.file, &it.function) == (&place.file, &place.function)
                && (record.oracle != Oracle::Crash || it.line == place.line)
        })
    };
    // A cost that has no place is that of a decoder, in C.
    let is_anywhere = |it: &Place| origin.is_none() && it.kind != Kind::Allocate;
    let passed = reached.by_finding.get(&record.id);
    let is_blamed = |&at: &usize| {
        let place = &places[at];
        // The time may have ended before its input was run again.
        let is_passed = passed.map_or(origin.is_some(), |it| it.contains(&at));
        is_passed
            && place.kind.is_guarded_by(record.oracle)
            && (is_there(place) || is_anywhere(place))
    };
    (0..places.len()).filter(is_blamed).collect()
}
