//! A finding, and its `finding.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stdfuzz_case::Value;
use stdfuzz_case::protocol::JailKind;
use stdfuzz_oracles::blame::Party;
use stdfuzz_oracles::{Class, Oracle, Symptom};
use stdfuzz_targets::{Case, Role};

use super::baseline::Status;
use super::repro::Scripts;
use super::{Blame, Cost, Lead, Reduced};
use crate::out::sha256;
use crate::run::Session;

pub struct Finding {
    pub record: Record,
    pub case: Case,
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
    /// The confirmation step that failed.
    pub unconfirmed_because: Option<String>,
    pub call: CallRecord,
    pub entry_points: Vec<String>,
    pub site: String,
    pub cause: Option<String>,
    pub traits: BTreeSet<String>,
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
    /// For a `validation` finding: whether each route accepts the value.
    #[serde(default)]
    pub routes: BTreeMap<String, bool>,
    /// It did not reproduce when a campaign with `--known` last tried it.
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

impl Reduced {
    /// In our words alone: nothing in it comes from the input.
    pub fn title(&self) -> String {
        let (case, hit) = (&self.lead.case, &self.lead.hit);
        let format = case.format();
        let mut needs: Vec<_> =
            case.call.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let filter =
            format.effective_options(&case.call).into_iter().find(|(key, _)| *key == "filter");
        if let Some((key, value)) = filter.filter(|(key, _)| !case.call.options.contains_key(*key))
        {
            needs.insert(0, format!("{key}={value}"));
        }
        let needs =
            if needs.is_empty() { String::new() } else { format!(" [{}]", needs.join(", ")) };
        let cause = match Lead::cause(case, hit, &self.traits) {
            Some(cause) => cause,
            None if self.traits.is_empty() => "an ordinary input".into(),
            None => self.traits.iter().cloned().collect::<Vec<_>>().join(", "),
        };
        let is_read = format.entry(&case.call).role != Role::Extracts;
        let needs = if is_read && case.call.options.is_empty() { String::new() } else { needs };
        format!("{} {}{needs}: {cause}", format.module, hit.symptom.summary())
    }
}

impl Record {
    /// Whether nothing is wrong with CPython, unless a person or a public report says otherwise.
    pub fn is_the_references(&self) -> bool {
        self.blame.as_ref().is_some_and(|it| it.party == Party::Crate)
            && self.verdict.is_none()
            && self.published.is_none()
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

    /// Whether `reduced` is this finding again, whatever id it would get today.
    pub fn describes(&self, reduced: &Reduced) -> bool {
        let Lead { case, hit, .. } = &reduced.lead;
        (self.symptom, &self.cause, &self.traits)
            == (hit.symptom, &hit.named_cause(), &reduced.traits)
            && self.call.entry == case.call.entry
            && self.call.needs.iter().eq(case.call.options.keys())
    }

    pub(super) fn new(
        reduced: &Reduced,
        class: Class,
        unconfirmed_because: Option<String>,
        entry_points: Vec<String>,
        session: &Session,
    ) -> Self {
        let (case, hit, lab) = (&reduced.lead.case, &reduced.lead.hit, &session.lab);
        let json = |(key, value): (&str, Value)| {
            let value = match value {
                Value::Flag(flag) => flag.into(),
                Value::Number(number) => number.into(),
                Value::Text(text) => text.into(),
            };
            (key.to_owned(), value)
        };
        Self {
            schema: 1,
            id: reduced.id.clone(),
            title: reduced.title(),
            target: case.target.name.into(),
            oracle: hit.symptom.oracle(),
            class,
            status: reduced.lead.status,
            verdict: None,
            blame: None,
            cost: None,
            routes: BTreeMap::new(),
            is_gone: false,
            returns: 0,
            checked_on: Some(session.fingerprint().into()),
            is_received: false,
            case_sha256: None,
            published: None,
            first_seen_s: reduced.lead.seen_s,
            symptom: hit.symptom,
            invariant: hit.symptom.invariant().into(),
            effect: hit.detail.clone(),
            unconfirmed_because,
            call: CallRecord {
                entry: case.call.entry.clone(),
                api: case.format().entry(&case.call).api.into(),
                options: case
                    .format()
                    .effective_options(&case.call)
                    .into_iter()
                    .map(json)
                    .collect(),
                needs: case.call.options.keys().cloned().collect(),
            },
            entry_points,
            site: hit.site.clone(),
            cause: hit.named_cause(),
            traits: reduced.traits.clone(),
            interpreter: InterpreterRecord {
                version: lab.interpreter.version.clone(),
                executable: lab.interpreter.executable.to_string_lossy().into(),
                stdlib: lab.overlay.as_ref().map(|path| path.to_string_lossy().into()),
            },
            modules: ModuleRecord::all(session),
            jail: lab.jail,
            stdfuzz_version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

impl ModuleRecord {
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
