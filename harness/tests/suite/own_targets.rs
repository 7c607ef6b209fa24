//! A target that a user brings as a Python file.

use std::fs;

use crate::common::{PYTHON, STDFUZZ, Scratch, ask, release, tar_of};
use stdfuzz_targets::builtin::BUILTINS;
use stdfuzz_targets::tar::Entry;

/// The first Python block of the README.
fn example() -> &'static str {
    let block = include_str!("../../../README.md").split("```python\n").nth(1).unwrap();
    block.split("```").next().unwrap()
}

/// Makes `mytoml/`, a copy of `tomllib` with one text replaced.
fn copy_tomllib(scratch: &Scratch, python: &str, (old, new): (&str, &str)) {
    let stock = ask(python, "import tomllib; print(tomllib.__path__[0])");
    let files = ["__init__.py", "_parser.py", "_re.py", "_types.py"];
    let texts = files.map(|file| fs::read_to_string(format!("{stock}/{file}")).unwrap());
    assert!(texts.iter().any(|it| it.contains(old)));
    for (file, text) in files.iter().zip(texts) {
        scratch.write(&format!("mytoml/{file}"), text.replace(old, new));
    }
}

const DIVIDES: &str = "SEEDS = ['a']\ndef fuzz_parse(data):\n    return 1 // (b'z' not in data)\n";

#[test]
fn a_seed_that_fails_an_assertion_is_a_finding_if_another_passes() {
    let scratch = Scratch::new();
    let fuzz = |seeds: &str| {
        scratch.write(
            "t.py",
            format!("SEEDS = {seeds}\ndef fuzz_read(data):\n    assert data != b'zzyzx'\n"),
        );
        scratch.stdfuzz("fuzz t.py --runs 200 --jobs 1 --json")
    };
    fuzz("['zzyzx']").exits(2);
    fuzz("['a', 'zzyzx']").finding("fails a check");
}

#[test]
fn code_that_reads_its_standard_input_finds_it_empty() {
    let scratch = Scratch::new();
    let target = "import sys\nSEEDS = ['a']\ndef fuzz_read(data):\n    \
                  return data == b'-' and sys.stdin.read()[0]\n";
    scratch.write("t.py", target);
    scratch.write("input", "-");
    let finding = scratch.stdfuzz("replay input --target t.py --json").finding("IndexError");
    assert_eq!(finding["class"], "hardening");
}

#[test]
fn the_readmes_target_finds_a_fault_in_a_copy_of_tomllib() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    assert!(example().lines().count() < 15);
    scratch.write("my_target.py", example());
    copy_tomllib(&scratch, &python, ("pos + 5, False", "pos + 5, 0"));
    let (fuzz, title) = (format!("fuzz my_target.py --python {python}"), "gives other values");
    let run = scratch.search_until(&format!("{fuzz} --runs 200000"), &[title]);
    let finding = run.exits(0).finding(title);
    assert_eq!([&finding["target"], &finding["class"]], ["my_target", "security-candidate"]);
    let input = fs::read(scratch.path(finding["path"].as_str().unwrap()).join("input")).unwrap();
    assert!(input.len() <= 9 && input.windows(5).any(|it| it == b"false"), "{input:?}");
    scratch.reproduce(&python, &finding, None).exits(1);

    copy_tomllib(&scratch, &python, ("import", "import"));
    scratch.reproduce(&python, &finding, None).exits(0);
    let stock = format!("{fuzz} --runs 10000 --jobs 1 --seed 1 --json --out stock");
    let findings = scratch.stdfuzz(&stock).exits(0).findings();
    assert!(findings.iter().all(|it| it["oracle"] != "differential"), "{findings:#?}");
}

#[test(slow)]
fn a_wrong_file_gets_one_line_and_exit_2() {
    let (scratch, entry) = (Scratch::new(), "\ndef fuzz_it(data):\n    return data\n");
    for (code, cause) in [
        (format!("def f(:{entry}"), "wrong.py:1: SyntaxError"),
        (format!("import not_there{entry}"), "No module named 'not_there'"),
        ("def parse(data): pass".into(), "no entry point"),
        ("SEEDS = ['a']\ndef fuzz_it(data): 1 / 0".into(), "the seed \"a\" makes fuzz_it raise"),
        (format!("while True: pass{entry}"), "does not end"),
        (format!("import os; os.abort(){entry}"), "SIGABRT"),
        (format!("raise SystemExit{entry}"), "SystemExit"),
        (format!("raise ValueError('a\\n\\x1b[2J'){entry}"), "ValueError"),
        (format!("INPUT = 'tra'{entry}"), "INPUT is \"tra\"; use one of"),
        (format!("REFERENCE = 'tra'{entry}"), "REFERENCE is \"tra\"; use one of"),
        (format!("SEEDS = 'a'{entry}"), "SEEDS must be a list"),
        (format!("RAISES = ['ValueError']{entry}"), "exception classes"),
        (format!("def reference_ti(data): pass{entry}"), "has no fuzz_ti"),
        (format!("SEED = ['a']{entry}"), "the name is SEEDS"),
        (format!("SKIPS = 'a'{entry}"), "SKIPS must be"),
        (format!("REFERENCE = {{'fuzz_it': 'json'}}{entry}"), "the entry points are it"),
        (format!("OPTIONS = {{'strict': [1]}}{entry}"), "a parameter of no entry point"),
        (format!("WEIGHTS = {{'it': 0.5}}{entry}"), "a whole number"),
        (format!("SCRIPT = [('read', '2')]{entry}"), "a verb and an integer"),
        (format!("MODULES = ['not_there']{entry}"), "no such module"),
        (format!("def twin(*_): return 'other', {{}}{entry}"), "twin gives a call"),
        ("SEEDS = [b'']\nasync def stream_it(data): pass".into(), "is async"),
        (
            format!("SEEDS = ['a']\ndef reference_it(data): typo{entry}"),
            "reference_it raise NameError",
        ),
        (format!("SEEDS = ['a']\ndef reference_it(data): pass{entry}"), "differ on every seed"),
        (
            "import sys\nSEEDS = ['a']\ndef fuzz_it(it): sys.audit('stdfuzz.sent', '', 'htm', it, it, False)".into(),
            "no syntax \"htm\"",
        ),
        ("def extract_it(archive): pass".into(), "(archive, dest)"),
    ] {
        scratch.write("wrong.py", &code);
        let run = scratch.stdfuzz("fuzz wrong.py --runs 1").exits(2);
        let is_one_line = run.stderr.lines().count() == 1 && !run.stderr.contains('\x1b');
        assert!(is_one_line && run.stderr.contains(cause), "{code}: {run:?}");
        assert!(run.stderr.contains("wrong.py") && !scratch.path("corpus").exists());
    }
    assert!(scratch.stdfuzz("fuzz absent.py").exits(2).stderr.contains("No such file"));
}

#[test]
fn a_target_is_imported_only_inside_each_jail() {
    let scratch = Scratch::new();
    scratch.shell("mkdir -m 777 open && chmod 755 .").exits(0);
    let mark = scratch.path("open/mark");
    let writes = format!("try:\n    open('{}', 'w')\nexcept OSError:\n    pass\n", mark.display());
    scratch.write("helper.py", &writes);
    scratch.write("own.py", format!("import helper\n{writes}{DIVIDES}"));
    scratch.write("input", "z");
    for jail in crate::jail::available_jails(&scratch) {
        let run = scratch.stdfuzz(&format!("minimize input --target own.py --jail {jail} --json"));
        run.finding("ZeroDivisionError");
        assert!(!mark.exists() && !scratch.path("__pycache__").exists(), "{jail}");
    }
    scratch.command("python3").arg("own.py").output().unwrap();
    assert!(mark.exists());
}

#[test]
fn every_command_takes_the_file_and_a_finding_alone_imports_nothing() {
    let scratch = Scratch::new();
    scratch.write("own.py", DIVIDES);
    let run = scratch.stdfuzz("fuzz own.py --runs 3000 --jobs 1 --seed 1 --json").exits(0);
    let finding = run.finding("ZeroDivisionError");
    let (folder, file) = (finding["path"].as_str().unwrap(), &finding["target_file"]);
    assert!(file["path"].as_str().unwrap().ends_with("/own.py"), "{finding:#}");
    assert_eq!(file["sha256"].as_str().unwrap(), &scratch.shell("sha256sum own.py").stdout[..64]);
    assert_eq!(fs::read(scratch.path(folder).join("input")).unwrap(), b"z");

    scratch.install("3.13.16");
    let unnamed = scratch.stdfuzz(&format!("replay {folder} --fail-on hardening"));
    assert!(unnamed.code > 1 && format!("{unnamed:?}").contains("--target"), "{unnamed:?}");
    for (command, code, words) in [
        (format!("replay {folder} --target own.py --fail-on hardening"), 1, "reproduced"),
        (format!("minimize {folder}/input --target own.py --out other"), 0, "ZeroDivisionError"),
        (format!("show {folder}/input --target own.py"), 0, "ZeroDivisionError"),
        (format!("report --unittest {folder} --target own.py"), 0, "test_crash"),
        (format!("bisect {folder} --target own.py"), 0, "affected"),
        ("cmin own.py".into(), 0, "edges"),
        ("coverage own.py".into(), 0, "own.py"),
        ("doctor own.py".into(), 0, "3 of 3 planted faults are seen"),
        ("targets own.py".into(), 0, "parse"),
        ("merge . --out all".into(), 0, "1 finding"),
        ("triage".into(), 0, "ZeroDivisionError"),
    ] {
        let run = scratch.stdfuzz(&command);
        assert!(run.code == code && run.stdout.contains(words), "{command}: {run:?}");
    }
}

#[test]
fn an_extractor_gets_a_model_and_the_boundary_oracle() {
    let scratch = Scratch::new();
    let code = "import tarfile\nINPUT = 'tar'\nRAISES = (tarfile.TarError, OSError)\n\
                def extract_names(archive, dest):\n    for name in tarfile.open(archive).getnames():\n        \
                (dest / name).touch()\n";
    scratch.write("unpack.py", code);
    scratch.write("input", tar_of([Entry::file("../a", "")]));
    let run = scratch.stdfuzz("minimize input --target unpack.py --json").exits(0);
    let finding = run.finding("unpack creates something outside");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
}

#[test]
fn a_copy_of_a_builtin_target_is_a_users_target() {
    let scratch = Scratch::new();
    scratch.write("copy.py", include_str!("../../../targets/python/json_target.py"));
    scratch.write("input", "[NaN]");
    for target in ["json", "copy.py"] {
        let run = scratch.stdfuzz(&format!("replay input --target {target} --json")).exits(0);
        assert_eq!(run.json()["inputs"][0]["known_differences"][0], "json-not-finite");
    }
}

/// A stored case is read before any Python runs, so the list must not drift from the files.
#[test]
fn each_builtin_file_names_the_model_that_its_cases_are_stored_in() {
    let output = Scratch::new().command(STDFUZZ).args(["targets", "--json"]).output().unwrap();
    let listed = crate::common::Run::from(output).exits(0).json();
    let models = listed["targets"].as_array().unwrap().iter().map(|it| it["input"].as_str());
    assert!(models.eq(BUILTINS.iter().map(|it| Some(it.format.name))), "{listed:#}");
}

#[test]
fn a_reproducer_keeps_a_users_function_inside_its_own_folder() {
    let scratch = Scratch::new();
    let mark = scratch.path("mark");
    let writes = format!(
        "    try:\n        open('{}', 'w')\n    except OSError:\n        pass\n",
        mark.display()
    );
    scratch.write("own.py", DIVIDES.replace("    return", &format!("{writes}    return")));
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("ZeroDivision");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
    assert!(!mark.exists());
}

#[test]
fn any_object_is_compared_by_what_it_shows_or_is_not_examined() {
    let scratch = Scratch::new();
    let classes = "import dataclasses, xml.etree.ElementTree as tree\n\
        class Hidden:\n    def __init__(self, it): self._it = it\n\
        class Shown(Hidden):\n    it = property(lambda self: self._it)\n\
        class Base:\n    __slots__ = 'it',\n    def __init__(self, it): self.it = it\n\
        class Slots(Base):\n    __slots__ = ()\n";
    scratch.write("input", "a");
    for (value, result) in [
        ("Shown(it)", "reproduced"),
        ("Slots(it)", "reproduced"),
        ("{'b': [[(x for x in [it])]]}", "reproduced"),
        ("tree.fromstring(f'<a><b>{it}</b></a>')", "reproduced"),
        ("dataclasses.make_dataclass(f'C{it}', 'x')(1)", "reproduced"),
        ("Hidden(it)", "could-not-tell"),
        ("[iter(int, 1)]", "could-not-tell"),
        ("[Shown(1), Slots(1), tree.Element('a')]", "not-reproduced"),
    ] {
        let functions = format!(
            "def make(it): return {value}\ndef fuzz_it(data): return make(data == b'a')\n\
             def reference_it(data): return make(False)\n"
        );
        scratch.write("own.py", format!("MODULES = []\n{classes}{functions}"));
        let run = scratch.stdfuzz("replay input --target own.py --json");
        assert_eq!(run.json()["inputs"][0]["result"], result, "{value}: {run:?}");
        assert!(run.findings().iter().all(|it| it["class"] != "unconfirmed"), "{value}: {run:?}");
    }
}

#[test]
fn the_manuals_target_finds_an_injection_and_a_value_needs_no_route() {
    let manual = include_str!("../../../docs/own-targets.md");
    let example = manual.split("## Injection").nth(1).unwrap().split("```").nth(1).unwrap();
    let scratch = Scratch::new();
    scratch.write("header.py", example.trim_start_matches("python"));
    let client = "def request(accept):\n    return f'GET / HTTP/1.1\\r\\nAccept: {accept}\\r\\n\\r\\n'.encode()";
    scratch.write("myclient.py", client);
    let finding = scratch.search_until("fuzz header.py --runs 3000", &["a line"]).finding("a line");
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);

    scratch
        .write("plain.py", "INPUT = 'value'\nSEEDS = ['a']\ndef fuzz_it(value):\n    return value");
    scratch.stdfuzz("fuzz plain.py --runs 10 --jobs 1").exits(0);
}

#[test(slow)]
fn each_syntax_of_the_manual_passes_the_self_test() {
    let manual = include_str!("../../../docs/own-targets.md");
    let table = manual.split("| Syntax |").nth(1).unwrap().split("\n\n").next().unwrap();
    let syntaxes: Vec<_> = table.split('"').skip(1).step_by(2).collect();
    assert!(syntaxes.contains(&"xml"), "{syntaxes:?}");
    let scratch = Scratch::new();
    for syntax in syntaxes {
        let form = match syntax {
            "request" => r"GET /%s HTTP/1.1\r\n\r\n",
            "response" => r"HTTP/1.1 200 %s\r\n\r\n",
            "header lines" | "mail" => r"A: %s\r\n",
            "commands" | "smtp" | "imap" => r"A B %s\r\n",
            "html" | "xml" => "<a>%s</a>",
            _ => "a=%s",
        };
        let sent = format!("'{syntax}', b'{form}' % value.encode(), b'{form}' % b'plain'");
        let body = format!("def fuzz_it(value): sys.audit('stdfuzz.sent', 'it', {sent}, False)");
        scratch.write("own.py", format!("import sys\nINPUT, SEEDS = 'value', ['a']\n{body}"));
        let run = scratch.stdfuzz("doctor own.py --verbose").exits(0);
        assert!(run.stdout.contains("splits"), "{syntax}: {run:?}");
    }
}

#[test]
fn an_object_in_c_agrees_with_its_twin_in_python() {
    let script = "
from stdfuzz_values import plain
in_c = slice(1, 2)
class slice:
    def __init__(self):
        self.start, self.stop, self.step = 1, 2, None
    def __repr__(self):
        return 'slice(1, 2, None)'
assert plain(in_c) == plain(slice()), plain(in_c)
";
    let output = crate::common::run_with_sources("worker/python", script);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_module_of_another_release_is_no_package() {
    let script = "
import stdfuzz_manifest, tar_target, zip_target
for it in tar_target, zip_target:
    assert stdfuzz_manifest.read(it, b'')['packages'] == [], it
";
    let output = crate::common::run_with_sources("worker/python", script);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_part_that_fills_the_jails_disk_is_not_examined() {
    let scratch = Scratch::new();
    let target = "import errno\ndef fuzz_it(data):\n    \
                  return [OSError(errno.ENOSPC, 'full') if data == b'large' else 0]\n\
                  def reference_it(data):\n    return [0]\n";
    scratch.write("own.py", target);
    scratch.write("input", "large");
    let run = scratch.stdfuzz("replay input --target own.py --json");
    assert!(run.findings().is_empty() && run.stdout.contains("disk is full"), "{run:?}");
}
