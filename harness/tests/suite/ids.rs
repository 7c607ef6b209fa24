//! One cause has one id.

use std::collections::BTreeSet;

use serde_json::Value;
use stdfuzz_targets::Codec;
use stdfuzz_targets::tar::{Entry, PaxRecord, kind};

use crate::common::{PYTHON, Scratch, ask, release, tar_of};

/// A reader with a fault in `number`, or in `word`, for each text in the place of `pass`.
pub const READER: &str = "def number(text):\n    pass\n    return int(text)\n\n\
                      def word(text):\n    pass  # noqa\n    return text.upper()\n\n\
                      def read(text):\n    return number(text) if text.isdecimal() else word(text)\n";
pub const TARGET: &str = "import reader\nINPUT = 'text'\nSEEDS = ['1', 'a']\n\
                      def fuzz_read(text):\n    return reader.read(text)\n\
                      def reference_read(text):\n    return int(text) if text.isdecimal() else text.upper()\n";

pub fn only_finding(reader: &str, input: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("reader.py", reader);
    scratch.write("own.py", TARGET);
    scratch.write("input", input);
    scratch.stdfuzz("replay input --target own.py --json").only_finding()
}

#[test]
fn faults_with_one_symptom_in_one_function_have_an_id_each_and_keep_it() {
    let mut ids = BTreeSet::new();
    for (condition, input) in [("'7' in text", "1278"), ("len(text) > 2", "4444")] {
        for effect in ["raise KeyError", "return -1"] {
            let reader = READER.replacen("pass", &format!("if {condition}:\n        {effect}"), 1);
            let finding = only_finding(&reader, input);
            assert_eq!(finding["where"][0]["function"], "number", "{finding:#}");
            assert_eq!(finding["where"][0]["file"], "reader.py");
            assert!((2..=3).contains(&finding["where"][0]["line"].as_u64().unwrap()));
            assert!(ids.insert(finding["id"].to_string()));

            let edited = format!("import os\n\n\n{}", reader.replace("pass  # noqa", "text += ''"));
            assert_eq!(only_finding(&edited, &input.repeat(3))["id"], finding["id"]);
        }
    }
}

/// CPython issues 149578 and 107398, and two more ways in which valid files are refused.
#[test]
fn four_refusals_of_valid_files_are_told_apart() {
    let (scratch, python) = (Scratch::new(), release("3.13.13"));
    let plain = tar_of([Entry::file("a", "one"), Entry::file("b", "two")]);
    let mut with_extra = Codec::Gzip.compress(&plain);
    with_extra[3] = 4;
    with_extra.splice(10..10, *b"\x06\0AB\x02\0xy");
    scratch.write("plain", &plain);
    let small_dictionary = format!(
        "import lzma; filters = [dict(id=lzma.FILTER_LZMA1, dict_size=4096)]; data = open({:?}, 'rb').read()\n\
         print(lzma.compress(data, lzma.FORMAT_ALONE, filters=filters).hex())",
        scratch.path("plain").to_str().unwrap()
    );
    let mut ids = BTreeSet::new();
    for input in [
        tar_of([Entry::pax(kind::PAX_GLOBAL, vec![PaxRecord::new("comment", "x")])]),
        with_extra,
        [&plain[..100], &plain[100..]].map(|it| Codec::Gzip.compress(it)).concat(),
        hex::decode(ask(&PYTHON, &small_dictionary)).unwrap(),
    ] {
        scratch.write("input", input);
        let run = scratch.stdfuzz(&format!("minimize input --target tar --json --python {python}"));
        let finding = run.finding("refuses what the reference accepts");
        assert_eq!(finding["class"], "hardening", "{finding:#}");
        scratch.reproduce(&python, &finding, None).exits(1);
        assert!(run.findings().iter().all(|it| ids.insert(it["id"].to_string())), "{}", run.stdout);
    }
}

#[test]
fn replay_tells_of_the_file_and_a_plain_cookie_fails_nothing() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.write("input", "a=1");
    let run = scratch
        .stdfuzz(&format!("replay input --target cookies --json --python {python}"))
        .exits(0);
    for finding in run.findings() {
        assert_eq!(finding["class"], "hardening");
    }
    let effect = only_finding(&READER.replacen("pass", "text = text.replace('7', '8')", 1), "1274")
        ["effect"]
        .clone();
    assert!(effect.as_str().unwrap().contains("has 1284, and the reference has 1274"), "{effect}");
}

#[test]
fn a_fault_has_one_id_through_two_entry_points_and_another_fault_on_its_input_has_its_own() {
    let target = "import reader\nINPUT = 'text'\nSEEDS = ['1', 'a']\n\
                  def plain(text):\n    return int(text) if text.isdecimal() else text.upper()\n\
                  def fuzz_read(text):\n    return {'value': reader.read(text)}\n\
                  def reference_read(text):\n    return {'value': plain(text)}\n\
                  def fuzz_list(text):\n    return {'items': [reader.read(text)]}\n\
                  def reference_list(text):\n    return {'items': [plain(text)]}\n\
                  def fuzz_size(text):\n    return {'size': reader.size(text)}\n\
                  def reference_size(text):\n    return {'size': len(text)}\n";
    let reader = READER.replacen("pass", "if '7' in text:\n        return -1", 1);
    let size = "def size(text):\n    if '7' in text:\n        return 0\n    return len(text)\n";
    let scratch = Scratch::new();
    scratch.write("reader.py", reader + size);
    scratch.write("own.py", target);
    scratch.write("input", "1278");
    let findings = scratch.stdfuzz("replay input --target own.py --json").findings();
    let mut functions: Vec<_> =
        findings.iter().map(|it| it["where"][0]["function"].as_str().unwrap()).collect();
    functions.sort_unstable();
    assert_eq!(functions, ["number", "size"]);
}

#[test]
fn a_fault_with_no_branch_of_its_own_has_one_id_through_two_functions() {
    let reader = "def read(text):\n    return text.replace('7', '8')\n\
                  def one(text):\n    return {'value': read(text)}\n\
                  def many(text):\n    return {'items': [read(text)]}\n";
    let target = "import reader\nINPUT = 'text'\nSEEDS = ['1', 'a']\n\
                  def fuzz_one(text):\n    return reader.one(text)\n\
                  def reference_one(text):\n    return {'value': text}\n\
                  def fuzz_many(text):\n    return reader.many(text)\n\
                  def reference_many(text):\n    return {'items': [text]}\n";
    let scratch = Scratch::new();
    scratch.write("reader.py", reader);
    scratch.write("own.py", target);
    scratch.write("input", "1278");
    let findings = scratch.stdfuzz("replay input --target own.py --json").findings();
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0]["where"][0]["file"], "reader.py");
}

/// The findings of a target that sets `reader.read` beside a function `strict`.
fn findings_beside(reader: &str, strict: &str, seed: &str, inputs: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("reader.py", reader);
    scratch.write(
        "own.py",
        format!(
            "import reader\nINPUT = 'text'\nSEEDS = [{seed:?}]\nRAISES = (ValueError,)\n\
             def fuzz_read(text):\n    return reader.read(text)\n\
             def reference_read(text):\n{strict}"
        ),
    );
    for (at, input) in inputs.iter().enumerate() {
        scratch.write(&format!("in/{at}"), input);
    }
    let findings = scratch.stdfuzz("replay in --target own.py --json").findings();
    assert_eq!(findings.len(), inputs.len(), "{findings:#?}");
    findings
}

#[test]
fn a_branch_that_the_input_only_happens_to_take_is_no_part_of_its_id() {
    let reader = "def read(text):\n    if text[:2] == '0 ':\n        return text[2:]\n    \
                  return text.removeprefix('1 ')\n";
    let strict = "    if text[:2] not in ('0 ', '1 '):\n        raise ValueError('version')\n    \
                  if '!' in text:\n        raise ValueError('sign')\n    \
                  if text[-1] != ';':\n        raise ValueError('end')\n    return text[2:]\n";
    let findings = findings_beside(reader, strict, "1 a;", &["0 !;", "1 !;"]);
    assert_eq!(findings[0]["id"], findings[1]["id"]);
}

#[test]
fn an_input_that_holds_the_name_of_a_field_has_the_same_id() {
    let reader = "def read(text):\n    return {'host': text.replace('7', '')}\n";
    let findings = findings_beside(reader, "    return {'host': text}\n", "a", &["7", "host 7"]);
    assert_eq!(findings[0]["id"], findings[1]["id"]);
}

#[test(slow)]
fn an_escape_keeps_its_id_and_label_whatever_else_the_archive_makes_it_do() {
    let (scratch, python) = (Scratch::new(), release("3.13.3"));
    let link = |name, to| Entry::link(name, kind::SYMLINK, to);
    let copy = |name, of| Entry::link(name, kind::HARDLINK, of);
    let folder = |name| Entry::link(name, kind::DIRECTORY, "");
    let found = |members: Vec<Entry>, words: &str| {
        scratch.write("input", tar_of(members));
        let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
        let finding = run.finding(&format!("[filter=\"data\"]: {words}"));
        (finding["id"].clone(), finding["published"].clone())
    };
    let turned = [
        vec![link("a", "b/.."), link("b", ".")],
        vec![link("b", "c/.."), folder("a"), link("c", "a/..")],
        vec![link("a", "b/c/.."), link("b/c", "..")],
    ];
    let copied = [
        vec![
            folder("a/b"),
            link("c", "a/b"),
            link("c/e", "../../f"),
            link("c", "a"),
            copy("g", "c/e"),
        ],
        vec![link("a/c", "."), link("a/c/b", ".."), link("a/c", "b"), copy("b", "a/c/b")],
    ];
    for (ways, words, label) in [
        (&turned[..], "through a later link", "CVE-2025-4138"),
        (&copied[..], "in a nested extraction of a link", "CVE-2025-4330"),
    ] {
        let all: Vec<_> = ways.iter().map(|it| found(it.clone(), words)).collect();
        assert!(all.iter().all(|it| *it == (all[0].0.clone(), label.into())), "{all:?}");
    }
}

#[test]
fn a_long_loop_has_one_id_through_each_of_its_callers() {
    let reader = "def seen(items, at):\n    for other in range(at):\n        pass\n\
                  def one(items, at):\n    seen(items, at)\n\
                  def two(items, at):\n    seen(items, at)\n\
                  def three(items, at):\n    seen(items, at)\n\
                  def read(text):\n    for at, it in enumerate(text):\n        \
                  (one, two, three)[ord(it) % 3](text, at)\n";
    let target = "import reader\nINPUT = 'text'\ndef fuzz_read(text):\n    reader.read(text)\n";
    let scratch = Scratch::new();
    scratch.write("reader.py", reader);
    scratch.write("own.py", target);
    for unit in ["a", "abc"] {
        scratch.write("input", unit.repeat(900 / unit.len()));
        let run = scratch.stdfuzz("replay input --target own.py --json");
        assert_eq!(run.findings().len(), 1, "{}", run.stdout);
        run.finding("outgrows its input: in seen");
    }
}

#[test]
fn each_way_into_one_recursion_has_the_id_of_the_function_that_they_share() {
    let reader = "def a_list(text):\n    return read(text[1:])\n\
                  def a_map(text):\n    return read(text[1:])\n\
                  def read(text):\n    return text and (a_list if text[0] == '[' else a_map)(text)\n";
    let [list, map] = ["[", "{"].map(|sign| {
        let scratch = Scratch::new();
        scratch.write("reader.py", reader);
        scratch.write(
            "own.py",
            "import reader\nINPUT = 'text'\ndef fuzz_read(text):\n    reader.read(text)\n",
        );
        scratch.write("input", sign.repeat(2000));
        scratch.stdfuzz("replay input --target own.py --json").finding("RecursionError")
    });
    assert_eq!((&list["id"], &list["where"][0]["function"]), (&map["id"], &"read".into()));
}

#[test]
fn a_difference_has_one_id_however_deeply_it_is_nested_and_names_the_tested_package() {
    let scratch = Scratch::new();
    scratch.write(
        "helper.py",
        "def nest(it, depth):\n    return {'child': nest(it, depth - 1)} if depth else it\n",
    );
    scratch.write("reader.py", "def read(text):\n    return len(text.encode())\n");
    let target = "import helper, reader\nINPUT = 'text'\nSEEDS = ['1']\n\
                  def nested(it, text):\n    return helper.nest(it, 1 + text.count('('))\n\
                  def fuzz_read(text):\n    return nested(reader.read(text), text)\n\
                  def reference_read(text):\n    return nested(len(text), text)\n";
    scratch.write("own.py", target);
    scratch.write("input", "(((é");
    let finding = scratch.stdfuzz("replay input --target own.py --json").only_finding();
    let title = finding["title"].as_str().unwrap();
    assert!(title.starts_with("reader ") && title.ends_with(" at child"), "{title}");
}

#[test]
fn a_key_with_a_surrogate_gets_a_script() {
    let scratch = Scratch::new();
    let target = "INPUT = 'text'\nSEEDS = ['a']\n\
                  def fuzz_read(text):\n    return {text.replace('!', '\\ud800'): 1}\n\
                  def reference_read(text):\n    return {text: 1}\n";
    scratch.write("own.py", target);
    scratch.write("input", "!");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").only_finding();
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
}

#[test]
fn a_check_that_only_a_rust_reader_makes_has_one_id_whatever_else_the_input_does() {
    let scratch = Scratch::new();
    let [old, new] = ["HTTP/1.0 200 OK\r\n", "HTTP/1.1 101 OK\r\n"].map(|input| {
        scratch.write("input", input);
        scratch.stdfuzz("replay input --target http-client --json").finding("headers do not end")
    });
    assert_eq!(old["id"], new["id"]);
}

#[test]
fn a_reproducer_catches_the_class_that_was_raised_and_not_its_namesake() {
    let scratch = Scratch::new();
    scratch
        .write("reader.py", "import base64\ndef read(text):\n    return base64.b64decode(text)\n");
    let target = "import copy, reader\nINPUT = 'text'\nRAISES = (copy.Error,)\n\
                  def fuzz_read(text):\n    reader.read(text)\n";
    scratch.write("own.py", target);
    scratch.write("input", "a");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("Error");
    assert_eq!(finding["class"], "hardening", "{finding:#}");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
}
