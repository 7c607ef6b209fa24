//! Real CPython releases: the ones that have published bugs, their fixes, and each minor version.

use crate::common::{Run, Scratch, release, tar_of};
use serde_json::Value;
use stdfuzz_targets::tar::{Entry, kind};

/// The findings of `oracle` whose reproducer exits 1 on `affected` and 0 on `fixed`.
fn fixed_since(
    scratch: &Scratch,
    run: &Run,
    oracle: &str,
    (affected, fixed): (&str, &str),
) -> Vec<Value> {
    let exits = |python, finding: &Value| scratch.reproduce(python, finding, None).code;
    let mut findings = run.findings();
    findings.retain(|it| it["oracle"] == oracle && it["class"] != "unconfirmed");
    assert!(findings.iter().all(|finding| exits(affected, finding) == 1));
    findings.retain(|finding| exits(fixed, finding) == 0);
    findings
}

#[test]
fn harmless_seeds_lead_to_the_tar_bugs_of_3_13_3() {
    let (affected, fixed) = (release("3.13.3"), release("3.13.16"));
    let scratch = Scratch::new();
    let run = scratch
        .stdfuzz(&format!("fuzz tar --runs 20000 --jobs 1 --seed 1 --json --python {affected}"))
        .exits(0);
    assert!(!fixed_since(&scratch, &run, "resource", (&affected, &fixed)).is_empty());
    let escapes = fixed_since(&scratch, &run, "boundary", (&affected, &fixed));
    assert!(escapes.len() >= 2);
    assert!(escapes.iter().any(|finding| finding["call"]["needs"].as_array().unwrap().is_empty()));
}

#[test]
fn harmless_seeds_lead_to_the_zip_bug_of_3_13_9() {
    let (affected, fixed) = (release("3.13.9"), release("3.13.10"));
    let scratch = Scratch::new();
    let run = scratch
        .stdfuzz(&format!("fuzz zip --runs 40000 --jobs 1 --seed 1 --json --python {affected}"))
        .exits(0);
    let found = fixed_since(&scratch, &run, "differential", (&affected, &fixed));
    assert!(
        found
            .iter()
            .any(|finding| finding["title"].as_str().unwrap().contains("reads other values"))
    );
}

#[test]
fn a_fifo_is_made_with_no_audit_event_on_3_13_16() {
    let python = release("3.13.16");
    let scratch = Scratch::new();
    scratch.write("input", tar_of([Entry::new("pipe", kind::FIFO)]));
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}")).exits(0);
    assert_eq!(run.findings().len(), 1);
    assert_eq!(
        (&run.finding("mkfifo")["oracle"], &run.finding("mkfifo")["class"]),
        (&"audit".into(), &"hardening".into())
    );
}

#[test]
fn the_oldest_and_the_newest_release_pass_the_self_test() {
    for version in ["3.10", "3.15"] {
        let python = release(version);
        let run = Scratch::new().stdfuzz(&format!("doctor --json --python {python}")).exits(0);
        assert!(run.json()["python"].as_str().unwrap().starts_with(version));
        for (format, checks) in run.json()["self_test"].as_object().unwrap() {
            let is_lacking = version == "3.10" && ["zstd", "toml"].contains(&&format[..]);
            let outcome = if is_lacking { "unavailable" } else { "passed" };
            let checks = checks.as_array().unwrap();
            assert!(
                checks.len() >= 3 && checks.iter().all(|it| it["outcome"] == outcome),
                "{format}"
            );
        }
    }
}
