//! The findings as SARIF 2.1.0, with what GitHub's code scanning needs besides.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stdfuzz_oracles::{Class, Symptom};

use crate::terminal::inert;
use crate::triage::baseline::Status;
use crate::triage::{ModuleRecord, Record};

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

/// In CPython's checkout, or where a user's target had it.
fn file(record: &Record) -> String {
    let library = record.title.split(' ').next().unwrap_or_default();
    let is_its = |it: &&ModuleRecord| (it.name.clone() + ".").starts_with(&format!("{library}."));
    match (record.modules.iter().find(is_its), &record.target_file) {
        (module, Some(target)) => {
            let path = module.map_or(&target.path, |it| &it.path);
            let folder = target.path.trim_end_matches(|it| it != '/');
            inert(path.strip_prefix(folder).unwrap_or(path)).replace(' ', "%20")
        }
        (Some(it), None) if it.path.ends_with("__init__.py") => {
            format!("Lib/{}/__init__.py", it.name.replace('.', "/"))
        }
        (Some(it), None) => format!("Lib/{}.py", it.name.replace('.', "/")),
        (None, None) => format!("Modules/{library}module.c"),
    }
}

fn result(record: &Record, has_states: bool) -> Value {
    let level = match record.class {
        Class::CorpusRegression | Class::Security => "error",
        Class::SecurityCandidate => "warning",
        Class::Hardening | Class::Unconfirmed | Class::FalsePositive => "note",
    };
    let mut result = json!({
        "ruleId": record.symptom,
        "level": level,
        "message": {"text": plain(&format!("{}. {}", record.title, record.effect))},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": file(record)},
            "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1},
        }}],
        "partialFingerprints": {"primaryLocationLineHash": record.id, "stdfuzzId/v1": record.id},
        "properties": {
            "class": record.class,
            "oracle": record.oracle,
            "status": record.status,
            "published": record.published,
            "blame": record.blame,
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
