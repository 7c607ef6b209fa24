//! Real CPython releases: the ones that have published bugs, their fixes, and each minor version.

use crate::common::{Scratch, release, tar_of};
use stdfuzz_targets::tar::{Entry, kind};

/// Each of `bugs` is found, with a script that exits 1 on `affected` and 0 on `fixed`.
fn assert_found_from_the_seeds(target: &str, bugs: &[&str], (affected, fixed): (&str, &str)) {
    let scratch = Scratch::new();
    // Installed, so that a look-alike which the fixed release still has gets no label.
    let (affected, fixed) = (release(affected), scratch.install(fixed));
    let run =
        scratch.search_until(&format!("fuzz {target} --runs 60000 --python {affected}"), bugs);
    for bug in bugs {
        let finding = run.findings().into_iter().find(|it| it["published"] == *bug).unwrap();
        scratch.reproduce(&affected, &finding, None).exits(1);
        scratch.reproduce(&fixed, &finding, None).exits(0);
    }
}

#[test(slow)]
fn harmless_seeds_lead_to_the_tar_bugs_of_3_13_3() {
    let bugs = ["CVE-2025-4138", "CVE-2025-4435", "CVE-2025-8194"];
    assert_found_from_the_seeds("tar", &bugs, ("3.13.3", "3.13.16"));
}

#[test(slow)]
fn harmless_seeds_lead_to_the_zip_bug_of_3_13_9() {
    assert_found_from_the_seeds("zip", &["CVE-2025-8291"], ("3.13.9", "3.13.10"));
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

#[test(slow)]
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
