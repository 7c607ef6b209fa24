//! Each finding says where to look.

use std::fs;

use serde_json::Value;

use crate::common::{PYTHON, Scratch, case_of, release};
use crate::ids::{READER, TARGET, only_finding};

#[test]
fn a_crash_is_placed_by_its_traceback() {
    let scratch = Scratch::new();
    let reader = READER.replacen("pass", "if '7' in text:\n        __import__('os').abort()", 1);
    scratch.write("reader.py", reader);
    scratch.write("own.py", TARGET);
    scratch.write("input", "17");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("kills");
    assert_eq!(
        (&finding["where"][0]["function"], &finding["where"][0]["line"]),
        (&"number".into(), &3.into())
    );
    scratch.stdfuzz("report --target own.py").exits(0);
    let sarif: Value =
        serde_json::from_slice(&fs::read(scratch.path("reports/findings.sarif")).unwrap()).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"reader.py".into(), &3.into())
    );
}

#[test]
fn a_helper_that_always_raises_and_a_handler_that_raises_again_are_not_the_place() {
    let helpers = [
        "def fail(\n    why,\n):\n    if not why:\n        raise KeyError\n    raise KeyError(why)\n",
        "exec('def fail(why):\\n    raise KeyError(why)')\n",
    ];
    let again = "def read(text):\n    try:\n        return plain(text)\n    \
                 except KeyError as error:\n        raise KeyError('in all') from error\n";
    let faulty = READER.replacen("pass", "if '7' in text:\n        fail('7')", 1);
    for helper in helpers {
        let wrapped = faulty.replace("def read(", "def plain(") + again;
        for reader in [&faulty, &wrapped] {
            let finding = only_finding(&format!("{reader}{helper}"), "17");
            assert!(finding["title"].as_str().unwrap().ends_with("in number"), "{finding:#}");
        }
    }
}

#[test]
fn a_failed_lookup_is_placed_at_its_caller() {
    let table = "class Table:\n    def __getitem__(self, key):\n        raise KeyError(key)\n";
    let reader = table.to_owned() + &READER.replacen("pass", "text == '7' and Table()[text]", 1);
    assert_eq!(only_finding(&reader, "7")["where"][0]["function"], "number");
}

#[test]
fn the_constructor_of_the_exception_is_no_suspect() {
    let error = "class Odd(Exception):\n    def __init__(self):\n        pass\n";
    let reader = READER.replacen("pass", "if text == '7':\n        raise Odd()", 1) + error;
    let finding = only_finding(&reader, "7");
    assert!(!finding["where"].to_string().contains("__init__"), "{finding:#}");
}

#[test]
fn an_assertion_of_the_target_is_its_title_and_the_library_is_where_to_look() {
    for modules in ["", "MODULES = ['reader']\n"] {
        let scratch = Scratch::new();
        scratch
            .write("reader.py", READER.replacen("pass", "if text == '7':\n        return -7", 1));
        let check = "def fuzz_read(text):\n    assert reader.read(text) != -7, 'negative'\n";
        scratch.write(
            "own.py",
            format!("import reader\nINPUT = 'text'\nSEEDS = ['1']\n{modules}{check}"),
        );
        scratch.write("input", "7");
        let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("negative");
        assert!(finding["title"].as_str().unwrap().contains("fails a check of its target"));
        assert_eq!(finding["class"], "security-candidate");
        assert_eq!(finding["where"][0]["function"], "number");
        scratch.reproduce(&PYTHON, &finding, None).exits(1);
        scratch.write("reader.py", READER);
        scratch.reproduce(&PYTHON, &finding, None).exits(0);
    }
}

#[test]
fn time_in_c_is_placed_at_the_function_that_its_callers_share() {
    let reader = "def drop(text):\n    while text:\n        text = text[8:]\n\
                  def one(text):\n    drop(text)\ndef two(text):\n    drop(text)\n\
                  def three(text):\n    drop(text)\n\
                  def read(text):\n    one(text), two(text), three(text)\n";
    let scratch = Scratch::new();
    scratch.write("reader.py", reader);
    scratch.write("own.py", "import reader\ndef fuzz_read(data):\n    reader.read(data)\n");
    scratch.write("input", "a".repeat(100_000));
    scratch.stdfuzz("replay input --target own.py --json").finding("outgrows its input: in drop");
}

#[test]
fn a_wrong_output_is_placed_at_the_method_that_its_route_names() {
    let scratch = Scratch::new();
    scratch.write("case", case_of("http-client", "request_method", "").encode());
    let run = scratch.stdfuzz(&format!("replay case --json --python {}", release("3.13.16")));
    let finding = run.finding("by putrequest(");
    assert_eq!(finding["where"][0]["function"], "HTTPConnection.putrequest");
}
