//! `diff` on code that no target reaches.

use crate::common::{PYTHON, Run, Scratch};

/// In the place of a module that no target imports.
const TOOLS: &str = r#"
import os

def _limited(parts, most):
    if most is not None and len(parts) > most:
        raise ValueError("too many")
    return parts

def split(text, most=None):
    return _limited(text.split(";"), most)

class Store:
    def tidy(self, name):
        if os.path.exists("kept"):
            os.remove("kept")
        return "old"

def read(path):
    with open(path, "rb") as file:
        if file.read(1) == b"x":
            raise ValueError(path)
"#;

fn diff(scratch: &Scratch, edits: &[(&str, &str)]) -> Run {
    scratch.write("old/colorsys.py", TOOLS);
    let edited = edits.iter().fold(TOOLS.to_owned(), |text, (old, new)| text.replace(old, new));
    scratch.write("new/colorsys.py", edited);
    let sides = format!("--python {} --baseline-stdlib old --stdlib new", *PYTHON);
    scratch.stdfuzz(&format!("diff {sides} --jobs 1 --seed 1 --runs 6000 --json"))
}

#[test(slow)]
fn guessed_calls_show_changes_by_an_option_a_method_and_a_file_and_their_scripts_only_read() {
    let scratch = Scratch::new();
    let edits = [("> most", ">= most"), ("\"old\"", "\"new\""), ("b\"x\"", "b\"y\"")];
    let report = diff(&scratch, &edits).exits(1).json();
    let change = |function: &str| {
        let mut changes = report["changes"].as_array().unwrap().iter();
        changes.find(|it| it["where"][0]["function"] == function).expect(function)
    };
    assert!(change("_limited")["call"].as_str().unwrap().starts_with("colorsys.split(a, most="));
    for function in ["_limited", "Store.tidy", "read"] {
        scratch.reproduce(&PYTHON, change(function), Some("old")).exits(0);
        scratch.reproduce(&PYTHON, change(function), Some("new")).exits(1);
    }
    let kept = scratch.write("kept", "");
    scratch.reproduce(&PYTHON, change("Store.tidy"), Some("new")).exits(2);
    assert!(kept.exists());
}

#[test(slow)]
fn guessed_calls_that_show_no_change_leave_their_lines_unreached() {
    let run = diff(&Scratch::new(), &[("len(parts) > most", "most < len(parts)")]).exits(3);
    let report = run.json();
    assert_eq!(report["guessed"], report["unreached"]);
    assert!(report["stats"]["aimed"].as_u64() > Some(100), "{report:#}");
    assert_eq!(
        (&report["unreached"][0]["line"], &report["uncovered"][0]),
        (&5.into(), &"colorsys.py".into())
    );
}
