//! `stdfuzz diff`: each change of behaviour once, no change where there is none, and nothing unreached as clean.

use std::fs;

use serde_json::{Value, json};

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, ask, release};

const SEARCH: &str = "--jobs 1 --seed 1 --runs";
const BOOLEAN: (&str, &str) = ("self.add_object(True)", "self.add_object(1)");
const SEEDED: &str = "plist --stdlib lib";

fn diff(scratch: &Scratch, arguments: &str) -> Run {
    scratch.stdfuzz(&format!("diff {arguments} --python {}", release("3.13.16")))
}

fn changes(run: &Run) -> Vec<Value> {
    run.json()["changes"].as_array().unwrap().clone()
}

fn source(module: &str) -> String {
    let file = ask(&release("3.13.16"), &format!("import {module} as m; print(m.__file__)"));
    fs::read_to_string(file).unwrap()
}

fn edited(module: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(source(module), |text, (old, new)| {
        assert!(text.contains(old), "{module} does not hold {old}");
        text.replacen(old, new, 1)
    })
}

fn assert_scripts_tell_the_sides_apart(scratch: &Scratch, changes: &[Value]) {
    for change in changes {
        scratch.reproduce(&release("3.13.16"), change, Some("lib")).exits(1);
        scratch.reproduce(&release("3.13.16"), change, None).exits(0);
    }
}

#[test(slow)]
fn each_hunks_change_is_told_once_with_its_line_and_the_most_feared_first() {
    let scratch = Scratch::new();
    let edits = [
        ("\"bad checksum\"", "\"wrong checksum\""),
        ("obj.uid = nti(buf[108:116])", "obj.uid = nti(buf[108:116]) + (obj.name == \"a/\")"),
        // A seed shows it, so that no luck is needed.
        ("next = self._fromtarfile(tarfile, dircheck=False)", "raise ReadError(\"extended\")"),
    ];
    scratch.write("lib/tarfile.py", edited("tarfile", &edits));
    let run = diff(&scratch, &format!("--stdlib lib --json {SEARCH} 3000")).exits(1);
    let (changes, stats) = (changes(&run), &run.json()["stats"]);
    assert_eq!((&stats["targets"], &run.json()["unreached"]), (&json!(["tar"]), &json!([])));
    let of = |kind: &str, code: &str| {
        let is_it = |it: &Value| {
            it["kind"] == kind && it["where"][0]["code"].as_str().unwrap().contains(code)
        };
        let places: Vec<_> =
            changes.iter().enumerate().filter(|it| is_it(it.1)).map(|it| it.0).collect();
        assert_eq!(places.len(), 1, "{kind}: {changes:#?}");
        places[0]
    };
    let order = [
        of("different", "obj.uid"),
        of("now-refused", "extended"),
        of("reworded", "wrong checksum"),
    ];
    assert!(order.is_sorted(), "{order:?}");
    assert_eq!(changes[order[0]]["reference"], "the tar crate agrees with the old side");
    assert_scripts_tell_the_sides_apart(&scratch, &changes);
}

#[test]
fn a_rewrite_that_keeps_the_behaviour_is_no_change_and_a_line_that_nothing_reaches_is_not_clean() {
    let scratch = Scratch::new();
    let rewrite = ("self.add_object(True)", "value = not False\n        self.add_object(value)");
    scratch.write("lib/plistlib.py", edited("plistlib", &[rewrite]));
    let run = diff(&scratch, &format!("--stdlib lib --json {SEARCH} 500")).exits(0);
    assert!(run.json()["stats"]["aimed"].as_u64() > Some(50), "{}", run.stdout);

    // Only the test of this check runs on the old side.
    let guard = (
        "    if fmt not in _FORMATS:\n        raise ValueError(\"Unsupported format: %r\"%(fmt,))\n",
        "",
    );
    scratch.write("lib/plistlib.py", edited("plistlib", &[guard]));
    let run = diff(&scratch, &format!("{SEEDED} --json {SEARCH} 200")).exits(3);
    assert!(run.json()["stats"]["aimed"].as_u64() > Some(0), "{}", run.stdout);

    let unused = "\n\ndef unused():\n    return 1\n";
    scratch.write("lib/plistlib.py", source("plistlib") + unused);
    scratch.write("lib/colorsys.py", edited("colorsys", &[("1.0/3.0", "1.0/4.0")]));
    let run = diff(&scratch, &format!("{SEEDED} --json {SEARCH} 50")).exits(3);
    let last = source("plistlib").lines().count() + 4;
    assert!(
        run.json()["unreached"]
            .as_array()
            .unwrap()
            .contains(&json!({"file": "plistlib.py", "line": last}))
    );
    assert_eq!(run.json()["uncovered"], json!(["colorsys.py"]));
}

#[test]
fn a_changed_term_that_never_decides_is_told() {
    let (scratch, old) = (Scratch::new(), "if self.current_key is not None:");
    let line = source("plistlib").lines().position(|it| it.contains(old)).unwrap() + 1;
    for (new, expected) in [
        (
            "if self.current_key is not None or self.root is Ellipsis:",
            json!([{"file": "plistlib.py", "line": line}]),
        ),
        ("if not (self.current_key is None):", json!([])),
    ] {
        scratch.write("lib/plistlib.py", edited("plistlib", &[(old, new)]));
        let run = diff(&scratch, &format!("{SEEDED} --json {SEARCH} 200")).exits(0);
        assert_eq!(run.json()["one_way"], expected);
    }
}

#[test]
fn the_surveys_see_owners_and_open_files_after_other_calls_have_run() {
    let scratch = Scratch::new();
    let edits = [("u = -1", "u = 0"), ("os.close(self.fd)", "pass")];
    scratch.write("lib/tarfile.py", edited("tarfile", &edits));
    let changes = changes(&diff(&scratch, &format!("--stdlib lib --json {SEARCH} 600")).exits(1));
    let mut functions: Vec<_> =
        changes.iter().map(|it| it["where"][0]["function"].as_str().unwrap()).collect();
    functions.sort_unstable();
    assert_eq!(functions, ["TarFile.chown", "_LowLevelFile.close"]);
    assert_scripts_tell_the_sides_apart(&scratch, &changes);
}

#[test]
fn comments_and_docstrings_are_no_change_and_nor_is_a_release_beside_itself() {
    let scratch = Scratch::new();
    let edits =
        [("a tool to generate", "a means to generate"), ("import enum", "import enum  # why")];
    scratch.write("lib/plistlib.py", edited("plistlib", &edits).replace('\n', "\r\n"));
    for arguments in ["--stdlib lib".into(), format!("--baseline {}", release("3.13.16"))] {
        assert_eq!(diff(&scratch, &arguments).exits(0).stdout, "No code has changed.\n");
    }
    assert!(scratch.stdfuzz("diff").exits(2).stderr.contains("nothing to compare"));
}

#[test]
fn what_differs_between_two_runs_of_one_side_is_no_change_and_hides_none() {
    let scratch = Scratch::new();
    let target = "import os, shlex, time\nINPUT = 'text'\nSEEDS = ['a b']\nRAISES = (ValueError,)\n\
                  def fuzz_split(text):\n    return {'clock': time.time_ns(), 'id': os.urandom(8), 'words': shlex.split(text)}\n";
    scratch.write("own.py", target);
    for (edit, count) in [("return [*lex]", 0), ("return [*lex][::-1]", 1)] {
        scratch.write("lib/shlex.py", edited("shlex", &[("return list(lex)", edit)]));
        let run = diff(&scratch, &format!("own.py --stdlib lib --json {SEARCH} 100")).exits(count);
        assert_eq!(changes(&run).len(), count as usize, "{}", run.stdout);
        assert!(run.json()["stats"]["noise"].as_u64() > Some(0));
    }
}

#[test]
fn in_a_checkout_it_needs_no_arguments_and_a_change_can_be_marked_as_meant() {
    let scratch = Scratch::new();
    scratch.write("Lib/plistlib.py", source("plistlib"));
    scratch.write("Lib/test/test_plistlib.py", "");
    scratch.write("Modules/zlibmodule.c", "");
    std::os::unix::fs::symlink(release("3.13.16"), scratch.path("python")).unwrap();
    let commit = "git add -A && git -c user.name=a -c user.email=a@example.org commit -qm a";
    scratch.shell(&format!("git init -q && {commit}")).exits(0);
    scratch.write("Lib/plistlib.py", edited("plistlib", &[BOOLEAN]));
    scratch.write("Lib/test/test_plistlib.py", "pass");
    let run = |more: &str| scratch.stdfuzz(&format!("diff {SEARCH} 100{more}"));
    let id = changes(&run(" --json").exits(1))[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(scratch.shell("git status --porcelain").stdout.lines().count(), 2);

    scratch.shell(commit).exits(0);
    let meant = scratch.write(".git/meant", format!("Booleans are numbers now ({id}).\r\n"));
    let against = format!(" --baseline-stdlib git:HEAD~ --meant {}", meant.display());
    assert!(run(&against).exits(0).stdout.contains("1 marked as meant"));
    scratch.write("Modules/zlibmodule.c", "int changed;");
    assert!(
        run(&against).exits(3).stdout.contains("No target of this run covers Modules/zlibmodule.c")
    );

    let kept = fs::read(scratch.path("Lib/plistlib.py")).unwrap();
    scratch.write("Lib/colorsys.py", source("colorsys"));
    scratch.shell(&format!("{commit} && rm Lib/plistlib.py")).exits(0);
    assert!(run("").exits(3).stderr.contains("No module named 'plistlib'"));
    scratch.write("Lib/plistlib.py", kept);
    scratch.shell("git reset -q --soft HEAD~").exits(0);

    // As the GitHub Action runs it.
    let path = std::path::Path::new(STDFUZZ).with_file_name("");
    let job = format!(
        "PATH={}:$PATH PYTHON=python3 BASE=HEAD~ TIME=6s GITHUB_STEP_SUMMARY=.git/summary",
        path.display()
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/pull-request");
    let action = |meant: &str| {
        scratch.shell(&format!("{job} FAIL_ON_UNREACHED=false MEANT='{meant}' {script}"))
    };
    action("$(touch ran)").exits(1);
    assert!(
        fs::read_to_string(scratch.path(".git/summary")).unwrap().contains(&id)
            && !scratch.path("ran").exists()
    );
}

#[test]
fn a_patch_file_is_applied_however_it_was_saved() {
    let scratch = Scratch::new();
    scratch.write("a/Lib/plistlib.py", source("plistlib"));
    scratch.write("b/Lib/plistlib.py", edited("plistlib", &[BOOLEAN]));
    let plain = scratch.shell("diff -ru a b").stdout;
    let gits = scratch.shell("git diff --no-index --no-prefix a b").stdout;
    let mail = format!("\u{feff}From 0 Mon Sep 17\nSubject: a\n\n---\n{gits}-- \n2.39\n")
        .replace('\n', "\r\n");
    let id = |patch: &str| {
        scratch.write("patch", patch);
        changes(&diff(&scratch, &format!("--patch patch --json {SEARCH} 100")).exits(1))[0]["id"]
            .clone()
    };
    assert_eq!(id(&plain), id(&mail));
    for (patch, words) in [
        (plain.replace("add_object", "other"), "applied already"),
        ("text".into(), "no unified diff"),
        (plain.replace("Lib/plistlib", "_parser"), "no module of the library"),
    ] {
        scratch.write("patch", patch);
        assert!(diff(&scratch, "--patch patch").exits(2).stderr.contains(words));
    }
}

#[test]
fn a_constant_counts_as_reached_only_where_it_is_used_and_a_warning_is_a_change() {
    let scratch = Scratch::new();
    let run = |edit| {
        scratch.write("lib/plistlib.py", edited("plistlib", &[edit]));
        diff(&scratch, &format!("--stdlib lib --json {SEARCH} 60"))
    };
    run(("_undefined = object()", "_undefined = [None]")).exits(0);
    run(("_undefined = object()", "_undefined = object()\nUNUSED = 1")).exits(3);
    let warns =
        run(("self.add_object(True)", "__import__('warnings').warn('old'); self.add_object(True)"));
    assert!(changes(&warns)[0]["title"].as_str().unwrap().contains("a warning"));
    assert_scripts_tell_the_sides_apart(&scratch, &changes(&warns));
}

#[test]
fn a_mark_does_not_outlast_a_change_to_the_helper_that_its_hunk_calls() {
    let scratch = Scratch::new();
    let [one, other] = ["1", "2"].map(|value| {
        let patched = edited("plistlib", &[("add_object(True)", "add_object(_truth())")]);
        scratch.write("lib/plistlib.py", format!("{patched}\ndef _truth():\n    return {value}\n"));
        changes(&diff(&scratch, &format!("--stdlib lib --json {SEARCH} 60"))).remove(0)
    });
    assert_ne!(one["id"], other["id"]);
    assert_eq!(one["where"][1]["function"], "_truth");
}

#[test]
fn a_new_side_that_cannot_run_is_not_clean() {
    let scratch = Scratch::new();
    for line in ["def (", "1 / 0"] {
        scratch.write("lib/plistlib.py", source("plistlib") + line);
        diff(&scratch, &format!("--stdlib lib {SEARCH} 10")).exits(3);
    }
}

#[test]
fn a_broken_invariant_is_a_finding_and_is_not_printed_in_public() {
    let scratch = Scratch::new();
    let edits = [
        ("self.add_object(True)", "self.add_object({}[1])"),
        ("\"Invalid file\"", "\"<b>Bad</b> `file`\""),
    ];
    scratch.write("lib/plistlib.py", edited("plistlib", &edits));
    let arguments = format!("--stdlib lib {SEARCH} 200");
    let run = diff(&scratch, &format!("{arguments} --json")).exits(1);
    let changes = changes(&run);
    assert_eq!(
        (&changes[0]["kind"], &changes[0]["finding"]),
        (&"invariant-broken".into(), &run.findings()[0]["id"])
    );
    assert_scripts_tell_the_sides_apart(&scratch, &changes);

    let python = release("3.13.16");
    let repaired = diff(&scratch, &format!("--baseline-stdlib lib {SEARCH} 30 --json --out other"));
    let repaired = repaired.json()["changes"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(repaired["kind"], "invariant-restored");
    assert_eq!(
        [Some("lib"), None].map(|it| scratch.reproduce(&python, &repaired, it).code),
        [0, 1]
    );

    for output in ["", "--markdown > summary; cat summary"] {
        let line =
            format!("GITHUB_ACTIONS=true {STDFUZZ} diff {arguments} --python {python} {output}");
        let run = scratch.shell(&line);
        let told = run.stdout + &run.stderr;
        assert!(
            told.contains("Not all is shown")
                && !told.contains("KeyError")
                && !told.contains("invariant"),
            "{told}"
        );
        let quoting: Vec<_> = told.lines().filter(|it| it.contains("<b>")).collect();
        assert!(!quoting.is_empty() && quoting.iter().all(|it| it.starts_with("    ")), "{told}");
    }
}

#[test]
fn work_that_grows_faster_is_a_change_and_so_is_its_repair() {
    let scratch = Scratch::new();
    let slow = "        for _ in self.stack[-1] if self.stack else ():\n            pass\n        if self.current_key is not None:\n            if not";
    scratch.write(
        "lib/plistlib.py",
        edited(
            "plistlib",
            &[("        if self.current_key is not None:\n            if not", slow)],
        ),
    );
    let case = crate::common::case_of(
        "plist",
        "load",
        format!("<plist><array>{}</array></plist>", "<true/>".repeat(400)),
    );
    scratch.write("corpus/plist/start", case.encode());
    for (sides, kind) in
        [("--stdlib", "invariant-broken"), ("--baseline-stdlib", "invariant-restored")]
    {
        let changes = changes(&diff(&scratch, &format!("{sides} lib --json {SEARCH} 20")).exits(1));
        assert_eq!((changes.len(), &changes[0]["kind"]), (1, &kind.into()), "{changes:#?}");
    }
}

#[test(slow)]
fn a_first_fix_that_is_not_whole_shows_what_survives() {
    for (module, versions, survivor) in [
        ("http/cookies.py", ["3.13.11", "3.13.12"], "CVE-2026-3644"),
        ("webbrowser.py", ["3.13.12", "3.13.13"], "CVE-2026-4786"),
    ] {
        let scratch = Scratch::new();
        let [old, new] = versions
            .map(|it| release(it).replace("bin/python3", &format!("lib/python3.13/{module}")));
        scratch.write("patch", scratch.shell(&format!("diff -u {old} {new}")).stdout);
        let arguments = format!("diff --patch patch --runs 6000 --python {}", release(versions[0]));
        let run = scratch.search_until(&arguments, &[survivor]);
        let found = run.findings().into_iter().find(|it| it["published"] == survivor);
        let id = &found.unwrap_or_else(|| panic!("{}", run.stdout))["id"];
        assert!(changes(&run).iter().any(|it| it["variants"].as_array().unwrap().contains(id)));
    }
}

#[test(slow)]
fn two_releases_show_their_change_from_the_seeds() {
    for (target, [old, new], function) in [
        ("zip", ["3.12.0", "3.12.3"], "ZipExtFile.seek"),
        ("url", ["3.12.3", "3.12.5"], "urlunsplit"),
        ("tar", ["3.13.13", "3.13.14"], "_Stream._init_read_gz"),
    ] {
        let (scratch, [old, new]) = (Scratch::new(), [old, new].map(release));
        let arguments = format!("diff {target} --runs 40000 --baseline {old} --python {new}");
        let run = scratch.search_until(&arguments, &[function]).exits(1);
        let change =
            changes(&run).into_iter().find(|it| it["where"][0]["function"] == function).unwrap();
        assert_eq!(
            [&old, &new].map(|it| scratch.reproduce(it, &change, None).code),
            [0, 1],
            "{change:#}"
        );
    }
}

#[test]
fn what_a_writer_gets_wrong_is_found_by_reading_it_back() {
    for (module, input, fault) in [
        ("tarfile", "tar/file.tar", ("itn(info.get(\"uid\", 0), 8, format)", "itn(1, 8, format)")),
        ("zipfile", "zip/file.zip", ("self._crc = crc32(data, self._crc)", "pass")),
        ("gzip", "gzip/file.gzip", ("self.size += length", "self.size += 1")),
        (
            "plistlib",
            "plist/xml.plist",
            ("self.simple_element(\"true\")", "self.simple_element(\"false\")"),
        ),
    ] {
        let scratch = Scratch::new();
        scratch.patch(&PYTHON, module, fault);
        let seed = format!("{}/../seeds/{input}", env!("CARGO_MANIFEST_DIR"));
        let findings = scratch.stdfuzz(&format!("minimize {seed} --stdlib lib --json")).findings();
        let finding = findings.iter().find(|it| it["call"]["entry"] == "write_and_read");
        let finding = finding.unwrap_or_else(|| panic!("{module}: {findings:#?}"));
        assert_eq!(
            [Some("lib"), None].map(|it| scratch.reproduce(&PYTHON, finding, it).code),
            [1, 0],
            "{finding:#}"
        );
    }
}

/// The kind of the first change that an edit makes in the module of a target that is written for it.
fn first_change_in(source: &str, (old, new): (&str, &str), runs: u32) -> Value {
    let scratch = Scratch::new();
    scratch.write("old/colorsys.py", source);
    scratch.write("new/colorsys.py", source.replace(old, new));
    let target = "import colorsys\nINPUT = 'text'\nSEEDS = ['a;b']\nRAISES = (ValueError,)\n";
    scratch.write("own.py", format!("{target}def fuzz_read(text): return colorsys.read(text)"));
    let sides = "own.py --baseline-stdlib old --stdlib new --json";
    changes(&diff(&scratch, &format!("{sides} {SEARCH} {runs}")).exits(1))[0]["kind"].clone()
}

#[test]
fn work_that_grows_only_on_the_new_side_is_shown() {
    let source = "def read(text):\n    for at in range(text.count(';')):\n        for _ in range(1):\n            pass\n";
    assert_eq!(first_change_in(source, ("range(1)", "range(at // 64)"), 3000), "invariant-broken");
}

#[test]
fn a_bound_on_a_count_is_met_exactly() {
    let source = "def read(text):\n    if len(text.split(';')) > 777:\n        raise ValueError\n";
    assert_eq!(first_change_in(source, ("> 777", ">= 777"), 3000), "now-refused");
}

#[test]
fn the_loss_of_a_limit_that_lies_beyond_the_short_budget_is_a_change() {
    let scratch = Scratch::new();
    let check = "    if depth > 200:\n        return depth\n";
    let source = format!(
        "def climb(text, depth):\n    depth += 1\n{check}    return text and climb(text, depth)\n"
    );
    scratch.write("old/colorsys.py", &source);
    scratch.write("new/colorsys.py", source.replace(check, ""));
    let target =
        "import colorsys\nSEEDS = ['']\ndef fuzz_it(data):\n    return colorsys.climb(data, 0)\n";
    scratch.write("own.py", target);
    let sides = "own.py --baseline-stdlib old --stdlib new --json";
    let change = &changes(&diff(&scratch, &format!("{sides} {SEARCH} 100")).exits(1))[0];
    assert!(change["title"].as_str().unwrap().contains("RecursionError"), "{change:#}");
    assert!(!change["before"].as_str().unwrap().contains("RecursionError"), "{change:#}");
    assert_eq!(change["where"][0]["code"], "depth += 1  # removed after this: if depth > 200:");
}

#[test]
fn a_fault_that_moves_to_another_route_is_no_fix() {
    let scratch = Scratch::new();
    let source = "ROUTES = 'first', 'second'\ndef line(route, value):\n    return value if route == 'first' else 'x'\n";
    scratch.write("old/colorsys.py", source);
    scratch.write("new/colorsys.py", source.replace("== 'first'", "!= 'first'"));
    let target = r#"
import colorsys, sys
INPUT, SEEDS = "value", ["a", "a\nb"]
def fuzz_send(value):
    for route in colorsys.ROUTES:
        sent, usual = (f"USER {colorsys.line(route, it)}\r\n".encode() for it in (value, "plain"))
        sys.audit("stdfuzz.sent", route, "commands", sent, usual, False)
"#;
    scratch.write("own.py", target);
    let sides = "own.py --baseline-stdlib old --stdlib new --json";
    let changes = changes(&diff(&scratch, &format!("{sides} {SEARCH} 100")).exits(1));
    assert_eq!(changes[0]["kind"], "invariant-broken");
    assert!(changes.iter().all(|it| it["kind"] != "invariant-restored"), "{changes:#?}");
}

#[test(slow)]
fn what_is_only_sent_or_read_back_is_compared_too() {
    let cases = [
        ("configparser", "configparser", "if space_around_delimiters:", "if False:"),
        ("http.cookiejar", "cookiejar", "(req_path.startswith(path) and", "(False and"),
        ("urllib.request", "urllib-request", "raw = \"%s:%s\" % (user, pw)", "raw = user"),
        (
            "smtplib",
            "smtp",
            "if code == 421:\n                self.close()",
            "if code == 550:\n                self.close()",
        ),
    ];
    for (module, target, old, new) in cases {
        let scratch = Scratch::new();
        scratch.patch(&release("3.13.16"), module, (old, new));
        let diff = format!("diff {target} --stdlib lib --runs 300 --python {}", release("3.13.16"));
        let run = scratch.search_until(&diff, &["changed: "]).exits(1);
        let change = &changes(&run)[0];
        assert_eq!(change["kind"], "different");
        scratch.reproduce(&release("3.13.16"), change, None).exits(0);
    }
}
