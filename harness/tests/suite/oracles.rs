//! Each oracle reports a fault planted in the library, and is silent without it.

use crate::common::{Scratch, assert_found, need_filters, tar_of};
use bstr::ByteSlice;
use stdfuzz_targets::tar::{Entry, kind};
use stdfuzz_targets::{Model, builtin, zip};

fn tar_with_trigger() -> Vec<u8> {
    tar_of([
        Entry::file("first", "data"),
        Entry::file("trigger", "data"),
        Entry::new("last", kind::DIRECTORY),
    ])
}

#[test]
fn boundary_reports_an_escape() {
    need_filters();
    let expected = ("boundary", "security", "creates something outside");
    assert_found("tarfile", "escapes", &tar_with_trigger(), expected);
}

#[test]
fn an_escape_whose_name_nearly_fills_a_path_is_confirmed() {
    need_filters();
    let name = ("n".repeat(199) + "/").repeat(19) + &"n".repeat(160);
    let input = tar_of([Entry::link(&*name, kind::SYMLINK, &*[".."; 100].join("/"))]);
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "trusts_a_long_name");
    scratch.write("input", input);
    let run = scratch.stdfuzz("minimize input --stdlib lib --json");
    assert_eq!(run.finding("leaves a link that leads outside")["class"], "security");
}

#[test]
fn differential_reports_another_name() {
    assert_found(
        "tarfile",
        "renames",
        &tar_with_trigger(),
        ("differential", "security-candidate", "gives other values"),
    );
}

#[test]
fn differential_confirms_an_accepted_member_beside_one_that_both_refuse() {
    let archive = zip::Archive::of([("a", "data"), ("b", "data")]).write();
    let expected = ("differential", "hardening", "accepts what the reference refuses");
    assert_found("zipfile", "checks_one_crc", &archive.replace("data", "DATA"), expected);
}

#[test]
fn differential_reports_cpython_disagreeing_with_itself() {
    let expected = ("differential", "security-candidate", "two results");
    assert_found("tarfile", "streams_differently", &tar_with_trigger(), expected);
}

#[test]
fn resource_reports_an_endless_loop() {
    assert_found(
        "tarfile",
        "loops",
        &tar_with_trigger(),
        ("resource", "security-candidate", "does not finish: in _next"),
    );
}

#[test(slow)]
fn resource_reports_a_hang_that_no_probe_sees() {
    let input = tar_of([Entry::file("trigger", "")]);
    assert_found(
        "tarfile",
        "spins_in_c",
        &input,
        ("resource", "security-candidate", "does not finish"),
    );
}

#[test]
fn resource_reports_a_call_that_sleeps() {
    let input = tar_of([Entry::file("trigger", "")]);
    assert_found(
        "tarfile",
        "sleeps",
        &input,
        ("resource", "security-candidate", "does not finish"),
    );
}

#[test]
fn resource_reports_exhausted_memory() {
    assert_found(
        "tarfile",
        "hoards",
        &tar_with_trigger(),
        ("resource", "security-candidate", "takes memory out of proportion"),
    );
}

#[test]
fn resource_reports_output_past_the_declared_size() {
    let input = zip::Archive::of([("first", "data"), ("trigger", "data")]).write();
    assert_found(
        "zipfile",
        "overreads",
        &input,
        ("resource", "security-candidate", "more than the declared size"),
    );
}

#[test]
fn audit_reports_an_unannounced_folder() {
    need_filters();
    let input = tar_of([Entry::file("first", "data"), Entry::new("trigger", kind::DIRECTORY)]);
    assert_found("tarfile", "makes_silently", &input, ("audit", "hardening", "mkdir"));
}

#[test]
fn crash_reports_a_dead_interpreter() {
    assert_found(
        "tarfile",
        "aborts",
        &tar_with_trigger(),
        ("crash", "security-candidate", "kills the interpreter"),
    );
}

#[test]
fn crash_reports_an_undocumented_exception_as_hardening() {
    assert_found(
        "tarfile",
        "raises",
        &tar_with_trigger(),
        ("crash", "hardening", "ZeroDivisionError"),
    );
}

#[test]
fn the_seeds_are_harmless() {
    let scratch = Scratch::new();
    let seeds = concat!(env!("CARGO_MANIFEST_DIR"), "/../seeds");
    let folders = builtin::BUILTINS
        .iter()
        .filter(|it| it.name != "zstd" && !it.format.seed_folders.is_empty())
        .map(|it| format!(" {seeds}/{}", it.name));
    let run = scratch.stdfuzz(&format!("replay --json{}", folders.collect::<String>()));
    assert_eq!(run.json()["inputs"].as_array().unwrap().len(), 44);
    assert!(run.grave_findings().is_empty() && run.findings().len() <= 2, "{}", run.stdout);
}

#[test(slow)]
fn doctor_runs_every_self_test() {
    let report = Scratch::new().stdfuzz("doctor --json").exits(0).json();
    let checks = report["self_test"]["zip"].as_array().unwrap();
    for oracle in ["boundary", "differential", "resource", "audit", "crash"] {
        assert!(
            checks.iter().any(|check| check["oracle"] == oracle && check["outcome"] == "passed"),
            "{report:#}"
        );
    }
}

#[test]
fn a_link_that_leaves_and_comes_back_is_no_escape() {
    let scratch = Scratch::new();
    scratch.write("input", tar_of([Entry::link("a", kind::SYMLINK, "../missing/../dest")]));
    scratch.stdfuzz("replay input --fail-on unconfirmed").exits(0);
}

#[test]
fn lookups_that_were_not_made_are_not_shown_as_clean() {
    let scratch = Scratch::new();
    let names: Vec<_> = (0..65).map(|number| number.to_string()).collect();
    for (count, result) in [(64, "not-reproduced"), (65, "could-not-tell")] {
        let names = names[..count].iter().map(String::as_str);
        scratch.write("input", zip::Archive::of(names.map(|name| (name, ""))).write());
        let run = scratch.stdfuzz("replay input --json").exits(0);
        assert_eq!(run.json()["inputs"][0]["result"], result, "{}", run.stdout);
    }
}
