//! The findings as SARIF 2.1.0.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stdfuzz_oracles::Class;
use stdfuzz_targets::target_named;

use super::summary::inert;
use crate::triage::Record;
use crate::triage::baseline::Status;

/// In a SARIF message, brackets make a link and braces a placeholder.
fn plain(text: &str) -> String {
    let escaped = inert(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    escaped.replace('{', "{{").replace('}', "}}")
}

fn result(record: &Record) -> Value {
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
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": file}}}],
        "partialFingerprints": {"stdfuzzId/v1": record.id},
        "properties": {"class": record.class, "oracle": record.oracle, "published": record.published, "blame": record.blame},
    });
    match record.status {
        Some(Status::New) => result["baselineState"] = "new".into(),
        Some(Status::Unchanged) => result["baselineState"] = "unchanged".into(),
        Some(Status::Fixed) => result["baselineState"] = "absent".into(),
        Some(Status::AnalysisError) | None => {}
    }
    if let Some(ruling) = record.verdict.as_ref().filter(|it| it.class == Class::FalsePositive) {
        result["suppressions"] = json!([{"kind": "external", "justification": ruling.reason}]);
    }
    result
}

pub fn sarif(records: &[&Record], unreadable: &[String]) -> Value {
    let rule = |record: &&Record| {
        let text = record.symptom.invariant();
        (record.symptom, json!({"id": record.symptom, "shortDescription": {"text": text}}))
    };
    let rules: Vec<_> =
        records.iter().map(rule).collect::<BTreeMap<_, _>>().into_values().collect();
    let notices: Vec<_> =
        unreadable.iter().map(|it| json!({"message": {"text": plain(it)}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "stdfuzz", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notices}],
            "results": records.iter().map(|record| result(record)).collect::<Vec<_>>(),
        }],
    })
}
