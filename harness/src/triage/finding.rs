//! A finding, and its `finding.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stdfuzz_case::protocol::JailKind;
use stdfuzz_case::{Argument, Place, Value};
use stdfuzz_oracles::blame::Party;
use stdfuzz_oracles::{Class, Oracle, Symptom};
use stdfuzz_targets::Case;

use super::baseline::Status;
use super::news::{History, News};
use super::repro::Scripts;
use super::trigger::Trigger;
use super::{Blame, Candidate, Consequence, Cost, Reduced, blame};
use crate::out::sha256;
use crate::python::distribution::Distribution;
use crate::python::source::uses_atheris;
use crate::run::Session;

/// That of `finding.json`. One of schema 1 has no signature until it is migrated.
pub(super) const SCHEMA: u32 = 2;
/// In bytes.
const SHORT_INPUT: u64 = 60;

pub struct Finding {
    pub record: Record,
    pub case: Case,
    /// The bytes of the nearest input that keeps the invariant.
    pub control: Vec<u8>,
    pub scripts: Scripts,
    /// What an interpreter that died printed, such as a sanitizer's report.
    pub last_words: String,
}

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub schema: u32,
    pub id: String,
    pub title: String,
    pub target: String,
    pub oracle: Oracle,
    pub class: Class,
    pub status: Option<Status>,
    pub published: Option<String>,
    pub first_seen_s: f64,
    pub symptom: Symptom,
    pub invariant: String,
    pub effect: String,
    /// As Python spells it, if it is a text of a line's length.
    #[serde(default)]
    pub short_input: Option<String>,
    /// The confirmation step that failed.
    pub unconfirmed_because: Option<String>,
    pub call: CallRecord,
    pub entry_points: Vec<String>,
    #[serde(default)]
    pub signature: Option<SignatureRecord>,
    /// Where to look, the likeliest first.
    #[serde(default, rename = "where")]
    pub suspects: Vec<Place>,
    #[serde(default, rename = "where_is_a_guess")]
    pub is_a_guess: bool,
    /// A clause on how the line of the first of those places would read without the hit.
    #[serde(default)]
    pub goes_away_if: Option<String>,
    #[serde(default)]
    pub history: History,
    pub interpreter: InterpreterRecord,
    pub modules: Vec<ModuleRecord>,
    pub jail: JailKind,
    pub stdfuzz_version: String,
    #[serde(default)]
    pub verdict: Option<Ruling>,
    #[serde(default)]
    pub blame: Option<Blame>,
    #[serde(default)]
    pub cost: Option<Cost>,
    #[serde(default)]
    pub consequence: Consequence,
    /// For a `validation` finding: whether each route accepts the value.
    #[serde(default)]
    pub routes: BTreeMap<String, bool>,
    /// It did not reproduce when a campaign last tried it.
    #[serde(default)]
    pub is_gone: bool,
    /// How often it has come back since.
    #[serde(default)]
    pub returns: u32,
    /// The fingerprint of the code on which it was found, came back, or was last seen to be gone.
    #[serde(default)]
    pub checked_on: Option<String>,
    /// Its `repro.py` was written by another campaign.
    #[serde(default)]
    pub is_received: bool,
    /// Of the file `case`, so that a damaged one is not taken for a fix.
    #[serde(default)]
    pub case_sha256: Option<String>,
    /// What the call was compared with.
    #[serde(default)]
    pub reference: Option<String>,
    /// Of a user's target. It only tells the user which file to name.
    #[serde(default)]
    pub target_file: Option<TargetFile>,
    /// The installed package that it lies in, or else the one that the target tests.
    #[serde(default)]
    pub package: Option<Distribution>,
    /// The fields that this release has no use for, so that writing it again loses none.
    #[serde(flatten)]
    pub rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignatureRecord {
    /// The hash of the rest. It is the finding's id, unless that was given under schema 1.
    pub id: String,
    pub kind: String,
    pub place: Option<Place>,
    pub branch: Option<Place>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetFile {
    pub path: String,
    pub sha256: String,
    #[serde(default)]
    pub uses_atheris: bool,
}

/// A person's verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub class: Class,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRecord {
    pub entry: String,
    pub api: String,
    /// With the defaults spelled out.
    pub options: BTreeMap<String, serde_json::Value>,
    /// The names of those that are not at their default.
    pub needs: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InterpreterRecord {
    pub version: String,
    pub executable: String,
    pub stdlib: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModuleRecord {
    pub name: String,
    pub path: String,
    pub sha256: Option<String>,
    pub overlaid: bool,
}

impl Record {
    /// Whether nothing is wrong with CPython, unless a person or a public report says otherwise.
    pub fn is_the_references(&self) -> bool {
        self.blame.as_ref().is_some_and(|it| it.party == Party::Crate)
            && self.verdict.is_none()
            && self.published.is_none()
    }

    /// Where a user's target tests other code than CPython's, that code takes CPython's place.
    pub(super) fn name_the_owner(&mut self, session: &Session, candidate: &Candidate) {
        let hit = &candidate.hit;
        if candidate.standard_module(session).is_some() {
            return;
        }
        let Some(file) = blame::tested_file(session, &self.suspects) else { return };
        self.package = Distribution::holding(file, &session.runtime.interpreter.packages)
            .filter(|_| !hit.is_the_targets);
        if let Some(blame) = self.blame.as_mut().filter(|it| it.party == Party::Cpython) {
            blame.party = Party::Package;
        }
    }

    /// A fault of the reference is no security matter for CPython.
    pub(super) fn classed_by_blame(self) -> Self {
        let most = if self.is_the_references() { Class::Hardening } else { self.class };
        Self { class: self.class.min(most), ..self }
    }

    /// Whether it must stay out of tracked files.
    pub fn may_be_undisclosed(&self) -> bool {
        let is_judged = self.class != Class::Unconfirmed && !self.is_the_references();
        let class = if is_judged { self.class } else { self.symptom.class() };
        class == Class::CorpusRegression || (class > Class::Hardening && self.published.is_none())
    }

    pub fn news(&self) -> News {
        match &self.history {
            _ if self.published.is_some() => News::Published,
            History { fixed_in: Some(_), .. } => News::Fixed,
            History { present_on: Some(_), .. } => News::Present,
            _ => News::Unknown,
        }
    }

    /// Its own, and the one that a new hit with its signature gets.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let other = self.signature.iter().map(|it| &*it.id).filter(|&it| it != self.id);
        [&*self.id].into_iter().chain(other)
    }

    pub fn trigger<'a>(&'a self, case: &'a Case) -> Trigger<'a> {
        Trigger::new(case, self.symptom, self.signature.as_ref().map(|it| &*it.kind))
    }

    pub(super) fn new(
        reduced: &Reduced,
        class: Class,
        unconfirmed_because: Option<String>,
        entry_points: Vec<String>,
        session: &Session,
    ) -> Self {
        let (case, hit, runtime) =
            (&reduced.candidate.case, &reduced.candidate.hit, &session.runtime);
        let (target, entry) = (&session.target, session.target.entry(&case.call));
        let (path, code) = &target.source.files[0];
        let file = || TargetFile {
            path: path.to_string_lossy().into(),
            sha256: sha256(code),
            uses_atheris: uses_atheris(code),
        };
        let is_option =
            |(key, _): &(String, _)| entry.options.iter().any(|it| it.0 == *key && it.1.len() > 1);
        let options = target.arguments(&case.call).into_iter().filter(is_option);
        let is_short = case.format.is_flat() && case.input.weight() <= SHORT_INPUT;
        let is_text = target.manifest.input != "bytes" && !entry.takes_path;
        let spelled =
            |it: &[u8]| if is_text { Value::text(it) } else { Value::bytes(it) }.to_string();
        Self {
            schema: SCHEMA,
            id: reduced.id.clone(),
            title: reduced.title(session),
            target: case.target.clone(),
            oracle: hit.symptom.oracle(),
            class,
            status: reduced.candidate.status,
            verdict: None,
            blame: None,
            cost: None,
            consequence: Consequence::default(),
            routes: BTreeMap::new(),
            is_gone: false,
            returns: 0,
            checked_on: Some(session.fingerprint().into()),
            is_received: false,
            case_sha256: None,
            reference: target.reference_name(&case.call).map(Into::into),
            target_file: (!target.source.is_builtin).then(file),
            package: None,
            published: None,
            first_seen_s: reduced.candidate.seen_s,
            symptom: hit.symptom,
            invariant: hit.symptom.invariant().into(),
            effect: hit.detail.clone(),
            short_input: is_short.then(|| spelled(&case.input.write())),
            unconfirmed_because,
            call: CallRecord {
                entry: case.call.entry.clone(),
                api: entry.api.clone(),
                options: options.map(|(key, value)| (key, json(value))).collect(),
                needs: case.call.options.keys().cloned().collect(),
            },
            entry_points,
            signature: None,
            suspects: Vec::new(),
            is_a_guess: false,
            goes_away_if: None,
            history: History::default(),
            rest: serde_json::Map::new(),
            interpreter: InterpreterRecord {
                version: runtime.interpreter.version.clone(),
                executable: runtime.interpreter.executable.to_string_lossy().into(),
                stdlib: runtime.overlay.as_ref().map(|path| path.to_string_lossy().into()),
            },
            modules: ModuleRecord::all(session),
            jail: runtime.jail,
            stdfuzz_version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

pub fn json(argument: Argument) -> serde_json::Value {
    match argument {
        Argument::Flag(flag) => flag.into(),
        Argument::Number(number) => number.into(),
        Argument::Text(text) => text.into(),
    }
}

impl ModuleRecord {
    /// Whether there is a baseline, of the same release and with the same modules under test.
    pub fn are_as_on_the_baseline(session: &Session) -> bool {
        let code = |side: &Session| {
            let modules = Self::all(side).into_iter();
            let tested = modules.filter(|it| session.target.manifest.tests(&it.name));
            (
                side.runtime.interpreter.version.clone(),
                tested.map(|it| it.sha256).collect::<Vec<_>>(),
            )
        };
        session.baseline.as_deref().is_some_and(|it| code(it) == code(session))
    }

    pub fn all(session: &Session) -> Vec<Self> {
        let record = |origin: &stdfuzz_case::protocol::Origin| Self {
            name: origin.module.clone(),
            path: origin.path.to_string_lossy().into(),
            sha256: std::fs::read(&origin.path).ok().map(|source| sha256(&source)),
            overlaid: origin.overlaid,
        };
        session.ready.modules.iter().map(record).collect()
    }
}

/// One line for each route: "accepts" or "refuses", and its name.
pub fn route_table(routes: &BTreeMap<String, bool>) -> impl Iterator<Item = String> {
    routes.iter().map(|(route, &accepts)| {
        format!("{}  {route}", if accepts { "accepts" } else { "refuses" })
    })
}
