//! The findings as SARIF 2.1.0, with what GitHub's code scanning needs besides.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stdfuzz_case::Place;
use stdfuzz_oracles::{Class, Symptom};

use crate::terminal::inert;
use crate::triage::Record;
use crate::triage::baseline::Status;

/// In a SARIF message, brackets make a link and braces a placeholder.
fn plain(text: &str) -> String {
    let escaped = inert(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    escaped.replace('{', "{{").replace('}', "}}")
}

fn baseline_state(record: &Record) -> Option<&'static str> {
    match record.status? {
        Status::New => Some("new"),
        Status::Unchanged => Some("unchanged"),
        Status::Fixed | Status::AnalysisError => None,
    }
}

/// In CPython's checkout, or beside a user's target.
fn location(record: &Record, place: &Place) -> Value {
    let folder = if record.target_file.is_some() { "" } else { "Lib/" };
    let uri = format!("{folder}{}", inert(&place.file).replace(' ', "%20"));
    json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": place.line, "startColumn": 1, "endLine": place.line, "endColumn": 1},
        },
        "logicalLocations": [{"fullyQualifiedName": inert(&place.function), "kind": "function"}],
    })
}

/// For a finding with no place in Python code: the start of its library's file.
fn whole_file(record: &Record) -> Value {
    let library = record.title.split(' ').next().unwrap_or_default();
    let module = record.modules.iter().find(|it| it.name == library);
    let uri = match (module, &record.target_file) {
        (_, Some(target)) => target.path.rsplit('/').next().unwrap_or_default().replace(' ', "%20"),
        (Some(it), _) if it.path.ends_with("__init__.py") => {
            format!("Lib/{}/__init__.py", library.replace('.', "/"))
        }
        (Some(_), _) => format!("Lib/{}.py", library.replace('.', "/")),
        (None, _) => format!("Modules/{library}module.c"),
    };
    let region = json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1});
    json!({"physicalLocation": {"artifactLocation": {"uri": inert(&uri)}, "region": region}})
}

fn result(record: &Record, has_states: bool) -> Value {
    let level = match record.class {
        Class::CorpusRegression | Class::Security => "error",
        Class::SecurityCandidate => "warning",
        Class::Hardening | Class::Unconfirmed | Class::FalsePositive => "note",
    };
    let mut places = record.suspects.iter().map(|it| location(record, it));
    let mut result = json!({
        "ruleId": record.symptom,
        "level": level,
        "message": {"text": plain(&format!("{}. {}", record.title, record.effect))},
        "locations": [places.next().unwrap_or_else(|| whole_file(record))],
        "relatedLocations": places.collect::<Vec<_>>(),
        "partialFingerprints": {"primaryLocationLineHash": record.id, "stdfuzzId/v1": record.id},
        "properties": {
            "class": record.class,
            "oracle": record.oracle,
            "status": record.status,
            "published": record.published,
            "news": record.news(),
            "fixed_in": record.history.fixed_in,
            "blame": record.blame,
            "package": record.package,
        },
    });
    if has_states {
        result["baselineState"] = baseline_state(record).into();
    }
    result
}

fn rule(symptom: Symptom) -> Value {
    let broken = format!("A module {}. {}", symptom.summary(), symptom.invariant());
    let help =
        format!("{broken} Run `stdfuzz replay` on the finding's folder, and read its report.md.");
    json!({
        "id": symptom,
        "shortDescription": {"text": symptom.invariant()},
        "fullDescription": {"text": broken},
        "help": {"text": help},
    })
}

pub fn sarif<'a>(records: impl Iterator<Item = &'a Record>, unreadable: &[&str]) -> Value {
    // GitHub opens an alert for every result, even one that is suppressed or absent.
    let is_open = |it: &&Record| {
        it.class != Class::FalsePositive && it.status != Some(Status::Fixed) && !it.is_gone
    };
    let records: Vec<_> = records.filter(is_open).collect();
    // The standard wants one on all results or on none.
    let has_states = records.iter().all(|it| baseline_state(it).is_some());
    let symptoms: BTreeSet<_> = records.iter().map(|it| it.symptom).collect();
    let rules: Vec<_> = symptoms.into_iter().map(rule).collect();
    let notices: Vec<_> = unreadable
        .iter()
        .map(|it| json!({"level": "error", "message": {"text": plain(it)}}))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "stdfuzz", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": notices.is_empty(), "toolExecutionNotifications": notices}],
            "results": records.iter().map(|it| result(it, has_states)).collect::<Vec<_>>(),
        }],
    })
}
