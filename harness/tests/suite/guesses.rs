//! `diff` on code that no target reaches.

use crate::common::{PYTHON, Run, Scratch, ask};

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
    @classmethod
    def without_a_signature(): pass
    def tidy(self, name):
        if os.path.exists("kept"):
            os.remove("kept")
        return "old"

class Stack:
    def __init__(self, size=None, items=None):
        self._size = size + 1
        self._seen = []
    def __int__(self):
        return self._size
    def push(self, words):
        self._seen = []
        self._seen += words
        return len(self._seen)

class _Holder:
    def __init__(self, items=()):
        self._items = list(items)
    def add(self, item):
        self._items.append(item)
    def __getitem__(self, at):
        return range(len(self._items))[at]

class Bag(_Holder):
    pass

TABLE = {"a": 1}

def table():
    return dict(TABLE)

def smallest(words):
    return sorted(words)[:1]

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
    // By a single call, or in a sequence.
    assert!(change("_limited").to_string().contains("split("), "{report:#}");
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

#[test(slow)]
fn guessed_calls_see_arguments_operators_shared_results_and_second_calls() {
    let scratch = Scratch::new();
    let edits = [
        ("return self._size", "return -self._size"),
        ("self._seen = []\n        self._seen +=", "self._seen +="),
        ("dict(TABLE)", "TABLE"),
        ("sorted(words)[:1]", "(getattr(words, 'sort', list)(), sorted(words))[1][:1]"),
    ];
    let report = diff(&scratch, &edits).exits(1).json();
    for (function, part) in [
        ("Stack.__int__", "result"),
        ("Stack.push", "second_result"),
        ("table", "second_is_first"),
        ("smallest", "words_afterwards"),
    ] {
        let mut changes = report["changes"].as_array().unwrap().iter();
        let change = changes.find(|it| it["where"][0]["function"] == function).expect(function);
        assert!(
            change["before"].as_str().unwrap().starts_with(&format!("at {part}")),
            "{change:#}"
        );
        let exits = ["old", "new"].map(|it| scratch.reproduce(&PYTHON, change, Some(it)).code);
        assert_eq!(exits, [0, 1], "{change:#}");
    }
}

#[test(slow)]
fn a_renamed_parameter_and_altered_data_are_changes_and_new_names_are_none() {
    let changes = |edit| diff(&Scratch::new(), &[edit]).json()["changes"].clone();
    let renamed =
        changes(("words):\n    return sorted(words)", "items):\n    return sorted(items)"));
    assert!(renamed[0]["input"].to_string().contains("smallest: words"), "{renamed:#}");
    assert_eq!(renamed[0]["after"], "at signature: \"missing\"");
    let gone = changes(("class Store:", "class _Store:"));
    assert!(gone.to_string().contains("missing"), "{gone:#}");
    let data = changes(("import os\n", "import os\nLIMIT = 1\ndef more(): pass\n"));
    assert_eq!(data, serde_json::json!([]));
    let data = changes(("\"a\": 1", "\"a\": 1, \"b\": 2"));
    let is_of_the_data = |it: &serde_json::Value| it.to_string().contains("TABLE");
    assert!(data.as_array().unwrap().iter().any(is_of_the_data), "{data:#}");
}

#[test(slow)]
fn a_sequence_of_calls_shows_what_no_single_call_does() {
    let scratch = Scratch::new();
    let edit = ("= list(items)", "= items if type(items) is list else list(items)");
    let report = diff(&scratch, &[edit]).exits(1).json();
    let change = &report["changes"][0];
    assert_eq!(change["where"][0]["function"], "_Holder.__init__", "{report:#}");
    let exits = ["old", "new"].map(|it| scratch.reproduce(&PYTHON, change, Some(it)).code);
    assert_eq!(exits, [0, 1], "{change:#}");
}

#[test]
fn a_sequence_can_name_only_what_it_is_given() {
    let runner = include_str!("../../src/diff/sequence_runner.py");
    let tries = r#"
import colorsys
for text in "copy(items)", "open('x', 'w')", "it.__class__", "9**9**9", "[0 for it in items]", "it = 1":
    try:
        print(run_calls(text, colorsys, set())["results"])
    except TypeError:
        print("refused")
"#;
    let said = ask(&PYTHON, &format!("{runner}{tries}"));
    assert_eq!(said, format!("[[2, 1, 2]]{}", "\nrefused".repeat(5)));
}
