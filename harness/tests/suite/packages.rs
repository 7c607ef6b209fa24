//! What real packages need of a campaign, and whose finding it is when they call the standard library.

use serde_json::json;
use stdfuzz_targets::tar::{Entry, kind};

use crate::common::{PYTHON, Scratch, tar_of};

#[test]
fn code_that_is_costly_on_any_input_is_searched_and_its_findings_are_confirmed() {
    let scratch = Scratch::new();
    let source = "
SEEDS = [b'ab']
def fuzz_read(data):
    for _ in range(60_000):
        pass
    return data[1]
";
    scratch.write("costly.py", source);
    let finding =
        &scratch.search_until("fuzz costly.py --runs 300", &["IndexError"]).only_finding();
    assert_eq!(finding["class"], "hardening", "{finding:#}");
}

#[test]
fn the_search_goes_on_beyond_a_request_for_too_much_memory() {
    let scratch = Scratch::new();
    let source = "
def fuzz_read(data):
    bytes(40 << 20)
    return 1 // (data != b'trigger')
";
    scratch.write("hungry.py", source);
    scratch.search_until("fuzz hungry.py --runs 50000", &["ZeroDivisionError"]);
}

#[test]
fn what_a_package_lets_through_is_placed_at_its_call_and_the_rest_is_not_its_own() {
    let scratch = Scratch::new();
    scratch.write("words.py", "import shlex\ndef split(text):\n    return shlex.split(text)\n");
    let source = "
import shlex, words
INPUT = 'text'
def fuzz_read(text):
    return shlex.split(text) if text[:1] == '!' else words.split(text)
";
    scratch.write("read.py", source);
    for (name, text) in [("quote", "'a"), ("escape", "a\\"), ("direct", "!'a")] {
        scratch.write(&format!("in/{name}"), text);
    }
    let run = scratch.stdfuzz("replay in --target read.py --json");
    let mut findings = run.findings();
    findings.sort_by_key(|it| it["title"].to_string());
    let [direct, escape, quote] = &findings[..] else { panic!("{run:?}") };
    assert_eq!(escape["id"], quote["id"]);
    for (finding, module) in [(direct, "shlex"), (quote, "words")] {
        assert!(finding["title"].as_str().unwrap().starts_with(module), "{finding:#}");
        assert_eq!(finding["where"][0]["file"], format!("{module}.py"));
    }
}

#[test]
fn a_message_that_holds_decoded_input_does_not_fill_the_corpus() {
    let scratch = Scratch::new();
    let source = "
SEEDS = [b'name']
RAISES = (ValueError,)
def fuzz_read(data):
    if data != b'name':
        raise ValueError('unknown ' + ''.join(map(chr, map(ord('a').__or__, data[::-1]))))
";
    scratch.write("names.py", source);
    let run = scratch.stdfuzz("fuzz names.py --runs 2000 --jobs 1 --seed 1 --json").exits(0);
    assert!(run.json()["stats"]["corpus"].as_u64() < Some(40), "{}", run.stdout);
}

#[test]
fn a_reader_that_goes_by_the_suffix_gets_one_and_one_that_refuses_all_is_told() {
    let scratch = Scratch::new();
    let source = "
import tarfile
INPUT = 'tar'
RAISES = (ValueError, OSError, tarfile.TarError)
def extract_names(archive, dest):
    if archive.suffix != '.tar':
        raise ValueError('unknown kind')
    for name in tarfile.open(archive).getnames():
        (dest / name).touch()
";
    scratch.write("input", tar_of([Entry::file("../a", "")]));
    scratch.write("unpack.py", source);
    let run = scratch.stdfuzz("minimize input --target unpack.py --json");
    scratch.reproduce(&PYTHON, &run.finding("outside"), None).exits(1);
    assert!(!run.stderr.contains("accepts none"), "{run:?}");
    scratch.write("unpack.py", format!("SUFFIX = '.pak'{source}"));
    assert!(scratch.stdfuzz("replay input --target unpack.py").stderr.contains("accepts none"));
}

#[test]
fn a_temporary_file_is_no_escape_and_an_opaque_value_is_still_a_control() {
    let scratch = Scratch::new();
    let source = "
import tempfile
SEEDS = [b'ab']
def fuzz_read(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
    return data[1] and object()
";
    scratch.write("input", "a");
    scratch.write("scratch.py", source);
    let finding = &scratch.stdfuzz("replay input --target scratch.py --json").only_finding();
    assert_eq!(finding["class"], "hardening", "{finding:#}");
    scratch.write("stray.py", source.replace("tempfile.NamedTemporaryFile()", "open('x', 'wb')"));
    assert!(scratch.stdfuzz("doctor stray.py").exits(2).stderr.contains("with tempfile"));
}

#[test]
fn a_package_that_extracts_with_no_filter_is_blamed_at_its_call_and_once_for_each_symptom() {
    crate::common::need_filters();
    let scratch = Scratch::new();
    let tool = "import tarfile\ndef unpack(archive, dest):\n    \
                tarfile.open(archive).extractall(dest, filter='fully_trusted')\n";
    scratch.write("tool.py", tool);
    let target = "import tarfile, tool\nINPUT = 'tar'\nRAISES = (tarfile.TarError, OSError)\n\
                  def extract_it(archive, dest):\n    tool.unpack(archive, dest)\n";
    scratch.write("unpack.py", target);
    let linked = [Entry::file("a", ""), Entry::link("../b", kind::HARDLINK, "a")];
    scratch.write("in/plain", tar_of([Entry::file("../a", "")]));
    scratch.write("in/linked", tar_of(linked));
    let mut findings = scratch.stdfuzz("replay in --target unpack.py --json").findings();
    findings.retain(|it| it["title"].to_string().contains("creates something"));
    let [one, other] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!((&one["id"], &one["where"][0]["file"]), (&other["id"], &json!("tool.py")));
}

#[test]
fn a_memory_error_that_a_package_wraps_is_placed_and_confirmed() {
    let scratch = Scratch::new();
    let source = "
def fill(size):
    return bytearray(size)
def fuzz_read(data):
    try:
        return len(fill(len(data) << 31))
    except Exception as error:
        raise ValueError('wrapped') from error
RAISES = (ValueError,)
";
    scratch.write("wraps.py", source);
    scratch.write("input", "a");
    let finding = &scratch.stdfuzz("minimize input --target wraps.py --json").only_finding();
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    assert_eq!(finding["where"][0]["function"], "fill");
}

#[test]
fn a_small_waste_of_memory_gives_way_to_a_large_one() {
    let scratch = Scratch::new();
    let source = "
SEEDS = [b'']
def fuzz_read(data):
    return len(bytearray({b'small': 40 << 20, b'large': 1 << 30}.get(data, 0)))
";
    scratch.write("sizes.py", source);
    for (input, class) in [("small", "hardening"), ("large", "security-candidate")] {
        scratch.write("input", input);
        scratch.stdfuzz("minimize input --target sizes.py");
        assert_eq!(scratch.stdfuzz("triage --json").only_finding()["class"], class);
    }
}

#[test]
fn a_hang_that_leaves_a_temporary_file_has_a_script() {
    let scratch = Scratch::new();
    let own = "import tempfile\ndef fuzz_it(data):\n    with tempfile.NamedTemporaryFile():\n        while data:\n            pass\n";
    scratch.write("own.py", own);
    scratch.write("input", "a");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").only_finding();
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    scratch.reproduce(&crate::common::PYTHON, &finding, None).exits(1);
}

/// It unpacks a format that no input model knows. `CHECK` stands for its defence.
const UNPACKER: &str = "\
import json, os
INPUT, RAISES = 'text', Exception
SEEDS = ['{\"docs/note\": \"a\", \"bin/tool\": \"b\"}']
def extract_files(archive, dest):
    for name, text in json.loads(archive.read_text()).items():
        path = os.path.join(dest, name)
        if CHECK:
            raise ValueError
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, 'x').write(text)
";

#[test]
fn the_name_of_an_extracted_file_leads_to_each_way_out_in_any_format() {
    let outside = "not os.path.abspath(path).startswith(f'{dest}/')";
    for check in [
        "not os.path.abspath(path).startswith(str(dest))".into(),
        format!("{outside} and not name.startswith('bin/')"),
        format!("{outside} or not (path := path.replace('%2e', '.').replace('%2f', '/'))"),
    ] {
        let scratch = Scratch::new();
        scratch.write("unpack.py", UNPACKER.replace("CHECK", &check));
        let search = format!("fuzz unpack.py --runs 1500 --python {}", *PYTHON);
        let finding = scratch.search_until(&search, &["outside"]).finding("creates something");
        assert_eq!(finding["class"], "security", "{check}");
        scratch.reproduce(&PYTHON, &finding, None).exits(1);
    }
}

#[test]
fn a_script_stops_a_write_to_an_absolute_name_that_it_cannot_rebase() {
    let scratch = Scratch::new();
    scratch.write("unpack.py", UNPACKER.replace("CHECK", "'..' in name"));
    scratch.write("input", r#"{"/a": ""}"#);
    let finding = scratch.stdfuzz("minimize input --target unpack.py --json").only_finding();
    assert_eq!(finding["class"], "security", "{finding:#}");
    // A neighbour of the script's own folder takes the place of the file in the root.
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    let (text, aim) = (std::fs::read_to_string(&script).unwrap(), scratch.path("tmp/tmpother"));
    assert!(text.contains(r#"\"/a\""#), "{text}");
    std::fs::write(&script, text.replace(r#"\"/a\""#, &format!(r#"\"{}\""#, aim.display())))
        .unwrap();
    let said = scratch.reproduce(&PYTHON, &finding, None).exits(1).stderr;
    assert!(said.contains("tried to touch") && !aim.exists(), "{said}");
}

#[test]
fn an_object_that_raises_for_any_attribute_keeps_no_command_from_its_work() {
    let scratch = Scratch::new();
    let module = "\
class Table:
    def __getattribute__(self, name):
        raise LookupError(name)
TYPES = Table()
ALL = [TYPES]
class Reader:
    types = TYPES
def parse(text):
    'Takes \"a b\".'
    return 1 // (text + '' != 'z')
";
    scratch.write("tables.py", module);
    scratch.stdfuzz(&format!("init tables:parse made.py --python {}", *PYTHON)).exits(0);
    let target =
        "INPUT, SEEDS = 'text', ['a']\ndef fuzz_it(text):\n    return ALL and parse(text)\n";
    let reference = "def reference_it(text):\n    return TYPES and 1\n";
    scratch.write("own.py", format!("from tables import *\n{target}{reference}"));
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("ZeroDivision");
    assert_eq!(finding["class"], "hardening", "{finding:#}");
}

#[test]
fn the_search_looks_into_all_of_a_value_only_if_that_is_compared() {
    let scratch = Scratch::new();
    let target = "\
SEEDS = ['a']
class Node:
    def __init__(self, inner):
        self.inner = inner
def fuzz_tree(data):
    node = KeyError()
    for _ in range(20):
        node = Node(node)
    return data == b'' or data == b'a' or node
";
    let compared = format!("{target}def reference_tree(data):\n    return fuzz_tree(data)\n");
    for (source, count) in [(target, 0), (&compared[..], 1)] {
        scratch.write("tree.py", source);
        let run =
            scratch.stdfuzz(&format!("fuzz tree.py --runs 100 --jobs 1 --json --out o{count}"));
        assert_eq!(run.findings().len(), count, "{}", run.stdout);
    }
}

#[test]
fn a_script_removes_and_moves_nothing_outside_its_folder() {
    let steps = ["os.unlink(path)", "os.rename(path, dest / 'old')", "os.truncate(path, 0)"];
    for step in steps.into_iter().chain(["__import__('shutil').rmtree(os.path.dirname(path))"]) {
        let scratch = Scratch::new();
        let check = format!("'..' in name or os.path.lexists(path) and {step}");
        scratch.write("unpack.py", UNPACKER.replace("CHECK", &check));
        scratch.write("input", r#"{"/a": ""}"#);
        let finding = scratch.stdfuzz("minimize input --target unpack.py --json").only_finding();
        let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
        scratch.write("other/kept", "kept");
        let (text, aim) = (std::fs::read_to_string(&script).unwrap(), scratch.path("other/kept"));
        std::fs::write(&script, text.replace(r#"\"/a\""#, &format!(r#"\"{}\""#, aim.display())))
            .unwrap();
        let said = scratch.reproduce(&PYTHON, &finding, None).exits(1).stderr;
        assert!(said.contains("/other"), "{step}: {said}");
        assert_eq!(std::fs::read(aim).unwrap(), b"kept", "{step}");
    }
}

#[test]
fn escapes_from_two_functions_of_a_package_have_an_id_each() {
    let scratch = Scratch::new();
    let module = "\
def write_file(path):
    open(path, 'x')
def write_script(path):
    open(path, 'x')
WRITERS = write_file, write_script
def unpack(name, dest):
    WRITERS[name.endswith('sh')](dest / name)
";
    scratch.write("bundle.py", module);
    let target = "import bundle\nINPUT, SEEDS, RAISES = 'text', ['a', 'a.sh'], Exception\n\
                  def extract_it(archive, dest):\n    bundle.unpack(archive.read_text(), dest)\n";
    scratch.write("own.py", target);
    scratch.write("inputs/file", "../a");
    scratch.write("inputs/script", "../a.sh");
    let run = scratch.stdfuzz("replay inputs --target own.py --json");
    assert_ne!(run.finding("in write_file")["id"], run.finding("in write_script")["id"]);
}

#[test]
fn a_module_that_is_imported_during_a_call_has_places_words_and_coverage() {
    let scratch = Scratch::new();
    let front = "\
import contextlib, importlib
def read(text):
    with contextlib.suppress(OSError):
        import kit.optional
    return importlib.import_module('kit.' + ('rare' if '!' in text else 'usual')).read(text)
";
    scratch.write("kit/__init__.py", front);
    scratch.write("kit/optional.py", "raise OSError");
    scratch
        .write("kit/usual.py", "def read(text):\n    return 1 // (text.find('vermilion') < 0)\n");
    scratch.write("kit/rare.py", "def read(text):\n    raise KeyError\n");
    let target =
        "import kit\nINPUT, SEEDS = 'text', ['a']\ndef fuzz_it(text):\n    kit.read(text)\n";
    scratch.write("own.py", target);
    let run = scratch.stdfuzz("fuzz own.py --runs 3000 --jobs 1 --seed 1 --json");
    assert_eq!(run.finding("ZeroDivisionError")["where"][0]["file"], "kit/usual.py");
    assert_eq!(run.finding("KeyError")["where"][0]["file"], "kit/rare.py");

    scratch.write("early.py", format!("import kit.usual\n{target}"));
    scratch.write("input", "!");
    let finding = scratch.stdfuzz("replay input --target early.py --json").only_finding();
    assert_eq!(finding["where"][0]["file"], "kit/rare.py");

    scratch.write("kit/large.py", "#".repeat(1 << 20));
    let run = scratch.stdfuzz("fuzz own.py --runs 3000 --jobs 1 --seed 1 --json");
    assert!(run.json()["notices"].to_string().contains("own loads kit.rare only"), "{run:?}");
    assert!(scratch.stdfuzz("coverage own.py").exits(0).stdout.contains("usual"));
}
