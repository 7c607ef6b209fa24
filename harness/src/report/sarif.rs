//! The findings as SARIF 2.1.0, with what GitHub's code scanning needs besides.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stdfuzz_oracles::{Class, Symptom};
use stdfuzz_targets::target_named;

use super::summary::inert;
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

fn result(record: &Record, has_states: bool) -> Value {
    let level = match record.class {
        Class::CorpusRegression | Class::Security => "error",
        Class::SecurityCandidate => "warning",
        Class::Hardening | Class::Unconfirmed | Class::FalsePositive => "note",
    };
    let module = target_named(&record.target).map_or("", |target| target.format.module);
    let is_package =
        record.modules.iter().any(|it| it.name == module && it.path.ends_with("__init__.py"));
    let file = match module {
        "zlib" => "Modules/zlibmodule.c".into(),
        "urllib" => "Lib/urllib/parse.py".into(),
        "wsgiref" => "Lib/wsgiref/headers.py".into(),
        "importlib" => "Lib/importlib/_bootstrap_external.py".into(),
        _ => format!(
            "Lib/{}{}",
            module.replace('.', "/"),
            if is_package { "/__init__.py" } else { ".py" }
        ),
    };
    let mut result = json!({
        "ruleId": record.symptom,
        "level": level,
        "message": {"text": plain(&format!("{}. {}", record.title, record.effect))},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": file},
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
