//! Audit events, `io.open_code` and Windows paths: each check reports a planted fault, and is silent
//! without it.

use crate::common::{Scratch, assert_found, need_filters, run_with_sources, tar_of};
use stdfuzz_targets::tar::{Entry, kind};
use stdfuzz_targets::{Model, zip};

#[test]
fn an_event_that_names_another_path_is_reported() {
    need_filters();
    let input = tar_of([Entry::new("trigger", kind::DIRECTORY)]);
    assert_found(
        "tarfile",
        "announces_another_path",
        &input,
        ("audit", "hardening", "names another path"),
    );
}

#[test]
fn an_effect_that_a_hook_refused_is_reported() {
    need_filters();
    let input = tar_of([Entry::new("trigger", kind::DIRECTORY)]);
    let expected = ("audit", "security-candidate", "although an audit hook refused");
    assert_found("tarfile", "ignores_the_hook", &input, expected);
}

#[test]
fn code_that_is_read_with_open_is_reported() {
    let scratch = Scratch::new();
    scratch.overlay("runpy", "reads_scripts_plainly");
    scratch.write("input", "\u{feff}folder source module\r\n");
    scratch.stdfuzz("replay input --fail-on unconfirmed").exits(0);
    let finding =
        scratch.stdfuzz("replay input --stdlib lib --json").finding("io.open_code: source");
    assert_eq!(
        (&finding["class"], &finding["call"]["api"]),
        (&"security-candidate".into(), &"runpy.run_path".into())
    );
}

#[test]
fn each_way_out_on_windows_is_reported_as_modelled() {
    for (name, way) in [
        ("C:a", "a drive letter"),
        ("\\\\host\\share\\a", "a UNC path"),
        ("..\\a", "the same drive"),
    ] {
        let input = zip::Archive::of([(name, "")]).write();
        let scratch = Scratch::new();
        scratch.overlay("zipfile", "keeps_windows_names");
        scratch.write("input", input);
        let is_stock_call = |it: &serde_json::Value| it["call"]["entry"] == "extract_on_windows";
        assert!(!scratch.stdfuzz("replay input --json").findings().iter().any(is_stock_call));
        let finding = scratch.stdfuzz("replay input --stdlib lib --json").finding(way);
        assert!(
            is_stock_call(&finding) && finding["title"].as_str().unwrap().contains("(modelled)")
        );
        assert_eq!(finding["class"], "security-candidate");
    }
}

#[test]
fn the_windows_model_swaps_globals_and_adds_none_after_its_first_use() {
    let script = "import shutil, tarfile, zipfile, windows
for module, opener in (shutil, 'open'), (tarfile, 'bltn_open'), (zipfile, 'open'):
    windows.on_windows([module], len)
    before, during = dict(vars(module)), {}
    windows.on_windows([module], lambda _: during.update(vars(module)))
    swapped = {name for name in during if during[name] is not before.get(name)}
    assert [*during] == [*before] and swapped == {'os', opener}, swapped
    assert vars(module) == before and before[opener] is open";
    let output = run_with_sources("", script);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_reserved_name_is_only_hardening() {
    let scratch = Scratch::new();
    for (name, findings) in [("nul.txt", 1), ("null.txt", 0)] {
        scratch.write("input", zip::Archive::of([(name, "")]).write());
        let run = scratch.stdfuzz("replay input --json").exits(0);
        assert_eq!(run.findings().len(), findings);
    }
}
