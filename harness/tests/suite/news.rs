//! Whether a finding is news, and `stdfuzz check`.

use std::fs;

use serde_json::Value;
use stdfuzz_targets::tar::{Entry, kind};

use crate::common::{Scratch, release, tar_of};

/// It shows a gap in the audit events on every release, and on 3.13.3 a refusal in stream mode.
fn write_input(scratch: &Scratch) {
    let link = || Entry::link("b", kind::HARDLINK, "a");
    scratch.write(
        "input",
        tar_of([Entry::file("a", "x"), link(), link(), Entry::new("c", kind::FIFO)]),
    );
}

fn news(finding: &Value) -> [Value; 2] {
    [finding["news"].clone(), finding["fixed_in"].clone()]
}

#[test]
fn the_place_to_look_is_the_change_that_the_input_sets_off_in_a_later_release() {
    let (scratch, python) = (Scratch::new(), release("3.13.14"));
    scratch.install("3.13.15");
    let bug = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published/CVE-2025-15366");
    let run = scratch.stdfuzz(&format!("minimize {bug} --json --python {python}"));
    let finding = run.finding("a line from the");
    assert_eq!(finding["where"][0]["function"], "IMAP4._command", "{finding:#}");
}

#[test]
fn findings_are_tried_on_the_releases_that_are_installed_now_or_later() {
    let (scratch, python) = (Scratch::new(), release("3.13.3"));
    write_input(&scratch);
    let alone = scratch.stdfuzz(&format!("minimize input --python {python}")).exits(0);
    assert_eq!((alone.stdout + &alone.stderr).matches("stdfuzz python install").count(), 1);
    let listed = scratch.stdfuzz("triage --json");
    assert_eq!(
        ["mkfifo", "refuses in one call"].map(|it| listed.finding(it)["news"].clone()),
        ["unknown"; 2]
    );
    assert_eq!(listed.finding("after its refusal")["news"], "published");
    let next =
        scratch.stdfuzz(&format!("triage {}", listed.finding("mkfifo")["path"].as_str().unwrap()));
    assert!(next.stdout.contains("Try it on a current release"), "{next:?}");

    for version in ["3.12.6", "3.13.9", "3.13.13", "3.13.16"] {
        scratch.install(version);
    }
    let run = scratch.stdfuzz(&format!("fuzz zlib --runs 1 --jobs 1 --json --python {python}"));
    assert!(!run.stdout.contains("python install"));
    assert_eq!(news(&run.finding("mkfifo")), ["present".into(), Value::Null]);
    let fixed = run.finding("refuses in one call");
    assert_eq!(news(&fixed), ["fixed", "3.13.13"]);
    let report =
        fs::read_to_string(scratch.path(fixed["path"].as_str().unwrap()).join("report.md"))
            .unwrap();
    assert!(
        report.contains("on CPython 3.13.3, 3.13.9, and not on 3.13.13")
            && report.contains("tarfile.py"),
        "{report}"
    );
}

#[test]
fn a_look_alike_that_another_release_fixed_gets_no_label() {
    let (scratch, python) = (Scratch::new(), release("3.13.12"));
    for version in ["3.13.13", "3.13.14"] {
        scratch.install(version);
    }
    for (input, label, fixed_in) in
        [("a\r\nb: c", Some("CVE-2026-3644"), "3.13.13"), ("</script", None, "3.13.14")]
    {
        scratch.write("input", input);
        let run =
            scratch.stdfuzz(&format!("replay input --target cookies --json --python {python}"));
        let found = run.finding("by another route: Morsel.__setstate__");
        assert_eq!((found["published"].as_str(), &found["fixed_in"]), (label, &fixed_in.into()));
    }
}

#[test]
fn what_a_patch_brings_is_not_called_fixed() {
    let (scratch, python) = (Scratch::new(), release("3.13.15"));
    scratch.install("3.13.16");
    scratch.overlay_of(&python, "tarfile", "renames");
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --python {python}"));
    assert_eq!(news(&run.finding("gives other values")), ["unknown".into(), Value::Null]);
}

#[test(slow)]
fn check_lists_each_published_bug_from_any_folder() {
    let scratch = Scratch::new();
    let verdicts = |version: &str, code| {
        let run =
            scratch.stdfuzz(&format!("check --json --python {}", release(version))).exits(code);
        run.json()["bugs"].as_array().unwrap().clone()
    };
    for bug in verdicts("3.13.16", 0) {
        let is_due = bug["fixed_in"].as_str().is_some_and(|it| it < "3.14");
        assert_eq!(bug["verdict"] == "affected", !is_due, "{bug}");
    }
    let table = scratch.stdfuzz(&format!("check --python {}", release("3.13.15"))).exits(1).stdout;
    let row = table.lines().find(|it| it.starts_with("CVE-2026-15310")).unwrap();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>()[1..4],
        ["zipfile", "affected", "3.13.16"]
    );
    assert!(table.lines().count() < 50);
}
