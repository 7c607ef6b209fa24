//! `repro.py` and its unittest form: short, exact, and right about what they cannot tell.

use std::fs;

use serde_json::Value;
use stdfuzz_targets::Codec;
use stdfuzz_targets::tar::Entry;

use crate::common::{PYTHON, Run, Scratch, case_of, need_filters, release, tar_of};

const CATALOGUE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published");

fn script_of(scratch: &Scratch, finding: &Value) -> String {
    assert_eq!(finding["unconfirmed_because"], Value::Null);
    fs::read_to_string(scratch.path(finding["path"].as_str().unwrap()).join("repro.py")).unwrap()
}

/// The one finding of this oracle.
fn minimize(scratch: &Scratch, arguments: &str, oracle: &str) -> Value {
    let run = scratch.stdfuzz(&format!("minimize input --json {arguments}"));
    let found = run.findings().into_iter().find(|it| it["oracle"] == oracle);
    found.unwrap_or_else(|| panic!("{run:#?}"))
}

fn planted(fault: &str, member: Entry, oracle: &str) -> (Scratch, Value) {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", fault);
    scratch.write("input", tar_of([member]));
    let finding = minimize(&scratch, "--stdlib lib", oracle);
    (scratch, finding)
}

#[test]
fn a_chain_of_a_thousand_records_takes_one_line() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let nest = "import plistlib, sys; sys.setrecursionlimit(9999); it = []\n\
                for _ in range(1200): it = [it]\n\
                open('input', 'wb').write(plistlib.dumps(it, fmt=plistlib.FMT_BINARY))";
    assert!(scratch.command(&python).args(["-c", nest]).status().unwrap().success());
    let finding =
        scratch.stdfuzz(&format!("minimize input --json --python {python}")).finding("Recursion");
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    assert!(std::fs::read_to_string(script).unwrap().lines().count() < 40);
    scratch.reproduce(&python, &finding, None).exits(1);
}

#[test]
fn a_published_bugs_script_is_short_and_tells_the_fixed_release_from_the_affected() {
    for (bug, affected, fixed, most_lines) in [
        ("CVE-2025-4330", "3.13.3", "3.13.5", 50),
        ("CVE-2025-4435", "3.13.3", "3.13.5", 50),
        ("CVE-2025-8291", "3.13.9", "3.13.10", 40),
        ("CVE-2026-3087", "3.13.13", "3.13.14", 50),
        ("CVE-2026-4519", "3.13.12", "3.13.13", 30),
        ("CVE-2026-6100", "3.13.13", "3.13.14", 45),
    ] {
        let (scratch, affected) = (Scratch::new(), release(affected));
        let run =
            scratch.stdfuzz(&format!("minimize {CATALOGUE}/{bug} --json --python {affected}"));
        let finding = run.findings().into_iter().find(|it| it["published"] == bug).unwrap();
        let script = script_of(&scratch, &finding);
        assert!(script.lines().count() <= most_lines, "{script}");
        assert!(script.lines().all(|it| it.len() <= 100), "{script}");
        assert_eq!(script.lines().filter(|it| it.contains("assert ")).count(), 1, "{script}");
        scratch.reproduce(&affected, &finding, None).exits(1);
        scratch.reproduce(&release(fixed), &finding, None).exits(0);
    }
}

#[test]
fn it_says_what_differed_and_takes_no_other_exception_for_the_bug() {
    let (scratch, finding) = planted("renames", Entry::file("trigger", ""), "differential");
    assert!(script_of(&scratch, &finding).contains("tarfile.TarInfo(\"trigger\")"));
    let said = scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1).stderr;
    assert!(said.contains("members[0].name, the tar crate has b'trigger', and this has b'other'"));

    let start = "def getmembers(self):";
    for (raised, status) in [("AssertionError", 2), ("ZeroDivisionError", 2), ("ReadError", 0)] {
        let fault = format!("{start}\n        raise {raised}");
        scratch.patch(&PYTHON, "tarfile", (start, &fault));
        scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(status);
    }
}

#[test]
fn a_driver_loses_the_code_that_its_options_rule_out() {
    let (scratch, old) = (Scratch::new(), release("3.13.3"));
    scratch.write("input", crate::common::case_of("html", "parse", "<!--a--!><b>-->").encode());
    let finding = minimize(&scratch, &format!("--python {old}"), "differential");
    let script = script_of(&scratch, &finding);
    assert!(script.lines().count() <= 45, "{script}");
    assert!(["chunk", "scripting", "charref"].iter().all(|it| !script.contains(it)), "{script}");
    scratch.reproduce(&old, &finding, None).exits(1);
    scratch.reproduce(&release("3.13.16"), &finding, None).exits(0);
}

#[test]
fn it_cannot_tell_without_the_filters() {
    need_filters();
    let (scratch, finding) = planted("escapes", Entry::file("trigger", ""), "boundary");
    scratch.overlay("tarfile", "without_filters");
    scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(2);
}

#[test]
fn it_holds_the_compressed_bytes_that_failed() {
    let scratch = Scratch::new();
    // No compressor of Python's writes this level, and then this system.
    let start = "def gzopen(cls, name, mode=\"r\", fileobj=None, compresslevel=9, **kwargs):";
    let fault = format!(
        "{start}\n        if fileobj and fileobj.read(10)[8:] == b'\\4\\7':\n            1 / 0\n        \
         fileobj and fileobj.seek(0)"
    );
    let python = release("3.13.16");
    scratch.patch(&python, "tarfile", (start, &fault));
    let mut input = Codec::Gzip.compress(&tar_of([Entry::file("a", "")]));
    input[8..10].copy_from_slice(&[4, 7]);
    scratch.write("input", input);
    let finding = minimize(&scratch, &format!("--stdlib lib --python {python}"), "crash");
    assert!(!script_of(&scratch, &finding).contains("compress("));
    scratch.reproduce(&python, &finding, Some("lib")).exits(1);
    scratch.reproduce(&python, &finding, None).exits(0);
}

#[test]
fn a_fault_in_the_librarys_writer_does_not_change_the_input() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    let renames = fs::read_to_string(scratch.path("lib/tarfile.py")).unwrap();
    scratch.write("lib/tarfile.py", renames + "TarInfo.tobuf = lambda *_: bytes(512)\n");
    scratch.write("input", tar_of([Entry::file("trigger", "")]));
    let finding = minimize(&scratch, "--stdlib lib", "differential");
    assert!(!script_of(&scratch, &finding).contains("tobuf"));
    scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1);
    scratch.reproduce(&PYTHON, &finding, None).exits(0);
}

#[test]
fn a_users_few_lines_become_the_call_and_find_the_modules_beside_them() {
    let scratch = Scratch::new();
    let parser = "import datetime\ndef parse(text, year):\n    \
                  return {'when': datetime.date(year + ('z' in text), 1, 1)}\n";
    scratch.write("own/mine.py", parser);
    let target = "import datetime\nimport mine\nINPUT = 'text'\nOPTIONS = {'year': [2000]}\n\
                  def fuzz_it(text: str, year: int) -> object:\n    return mine.parse(text, year)\n\
                  def reference_it(text, year):\n    return {'when': datetime.date(year, 1, 1)}\n";
    scratch.write("own/target.py", target);
    scratch.write("input", "z");
    let finding = minimize(&scratch, "--target own/target.py", "differential");
    let script = script_of(&scratch, &finding);
    assert!(
        script.contains("got = mine.parse(data, 2000)\ngot = got[\"when\"].year\n"),
        "{script}"
    );
    assert!(script.lines().count() <= 25, "{script}");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
    scratch.write("own/mine.py", parser.replace("'z' in text", "0"));
    scratch.reproduce(&PYTHON, &finding, None).exits(0);
}

#[test]
fn a_check_that_fails_on_the_control_too_confirms_nothing() {
    let scratch = Scratch::new();
    // Only outside the fuzzer does it fail on every input.
    let target = "import sys\nMODULES = []\ndef fuzz_it(data):\n    \
                  return 1 // (data != b'z' and 'stdfuzz_trial' not in sys.modules)\n";
    scratch.write("own.py", target);
    scratch.write("input", "z");
    let finding = minimize(&scratch, "--target own.py", "crash");
    assert!(finding["unconfirmed_because"].as_str().unwrap().starts_with("control"), "{finding:#}");
}

#[test]
fn a_patch_that_breaks_a_call_for_every_input_has_the_stock_library_for_its_control() {
    let scratch = Scratch::new();
    let start = "def parse_qsl(qs, *more, **named):\n    return [('a', 'b')]\ndef unused(";
    scratch.patch(&PYTHON, "urllib.parse", ("def parse_qsl(", start));
    scratch.write("input", case_of("url", "query", "c=d").encode());
    let finding = minimize(&scratch, "--stdlib lib", "differential");
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    scratch.reproduce(&PYTHON, &finding, None).exits(0);
}

#[test]
fn a_change_through_a_descriptor_is_refused_by_the_script() {
    let scratch = Scratch::new();
    // The jail has no such folder, so the first removal is what asks for the hook.
    let target = format!(
        "import contextlib, os\ndef fuzz_it(data):\n    \
         with contextlib.suppress(OSError):\n        os.rmdir('{0}')\n    \
         with contextlib.suppress(OSError):\n        \
         os.remove('kept', dir_fd=os.open('{0}', os.O_RDONLY))\n    \
         with contextlib.suppress(OSError):\n        \
         os.fchmod(os.open('{0}/kept', os.O_RDONLY), 0o400)\n    \
         return 1 // (data != b'z')\n",
        scratch.path("made").display()
    );
    scratch.write("own.py", target);
    scratch.write("input", "z");
    scratch.write("made/kept", "");
    let finding = minimize(&scratch, "--target own.py", "crash");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
    assert!(!fs::metadata(scratch.path("made/kept")).unwrap().permissions().readonly());
}

#[test]
fn a_write_that_fails_only_for_want_of_a_folder_is_refused_by_the_script() {
    let scratch = Scratch::new();
    let target = format!(
        "import contextlib, os, socket\ndef fuzz_it(data):\n    \
         with contextlib.suppress(OSError):\n        os.rmdir('{0}')\n    \
         with contextlib.suppress(OSError):\n        socket.socket(socket.AF_UNIX).bind('{0}/s')\n    \
         return 1 // (data != b'z')\n",
        scratch.path("made").display()
    );
    scratch.write("own.py", target);
    scratch.write("input", "z");
    fs::create_dir(scratch.path("made")).unwrap();
    let finding = minimize(&scratch, "--target own.py", "crash");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
    assert_eq!(fs::read_dir(scratch.path("made")).unwrap().count(), 0);
}

#[test(slow)]
fn the_unittest_form_of_a_crash_or_an_escape_is_portable() {
    need_filters();
    for (fault, oracle, words) in [("aborts", "crash", "It died"), ("escapes", "boundary", "../")] {
        let (scratch, finding) = planted(fault, Entry::file("trigger", ""), oracle);
        let folder = finding["path"].as_str().unwrap();
        let written = scratch.stdfuzz(&format!("report --unittest {folder} --stdlib lib")).exits(0);
        let test = fs::read_to_string(scratch.path(written.stdout.trim())).unwrap();
        assert!(["fork", "resource", "signal"].iter().all(|it| !test.contains(it)), "{test}");
        let run = |library: &str| {
            let mut python = scratch.command(&*PYTHON);
            python.args(["-B", written.stdout.trim()]).env("PYTHONPATH", library);
            Run::from(python.env("TMPDIR", scratch.path("")).output().unwrap())
        };
        let failed = run("lib").exits(1).stderr;
        assert!(
            failed.contains("FAIL: test_trigger") && failed.contains("(failures=1)"),
            "{failed}"
        );
        assert!(failed.contains(words), "{failed}");
        assert!(run("").exits(0).stderr.contains("Ran 2 tests"));
    }
}

#[test]
fn a_long_value_in_the_message_keeps_to_the_width() {
    let scratch = Scratch::new();
    scratch.patch(&PYTHON, "tarfile", ("nts(buf[0:100]", "nts(buf[0:99]"));
    scratch.write("input", tar_of([Entry::file("a".repeat(100), "")]));
    let finding = minimize(&scratch, "--stdlib lib", "differential");
    let script = script_of(&scratch, &finding);
    assert!(script.lines().all(|it| it.len() <= 100), "{script}");
    let said = scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1).stderr;
    assert!(said.contains(&format!("has b'{}', and", "a".repeat(100))), "{said}");
}

#[test]
fn the_growth_of_a_writers_work_has_a_short_script() {
    for (target, writes, line, size) in [
        (
            "tar",
            "tarfile.open('input', 'w').addfile(tarfile.TarInfo(n))",
            "tarinfo = copy.copy(tarinfo)",
            "tarinfo.name",
        ),
        (
            "zip",
            "zipfile.ZipFile('input', 'w').writestr(n, '')",
            "self._writecheck(zinfo)",
            "zinfo.filename",
        ),
    ] {
        let (scratch, module) = (Scratch::new(), format!("{target}file"));
        let slow = format!("{line}; [0 for _ in {size} for _ in {size} if not _]");
        scratch.patch(&PYTHON, &module, (line, &slow));
        let make = format!("import {module}; n = 'a' * 2000; {writes}");
        assert!(scratch.command(&*PYTHON).args(["-c", &make]).status().unwrap().success());
        let input = fs::read(scratch.path("input")).unwrap();
        scratch.write("input", crate::common::case_of(target, "write", input).encode());
        let finding = minimize(&scratch, "--stdlib lib", "resource");
        let script = script_of(&scratch, &finding);
        assert!(script.contains("smaller") && script.lines().count() <= 60, "{script}");
        assert_eq!(
            [Some("lib"), None].map(|it| scratch.reproduce(&PYTHON, &finding, it).code),
            [1, 0]
        );
    }
}
