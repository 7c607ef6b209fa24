//! Placing a finding in history: `--baseline`, `bisect`, `python` and `triage`.

use std::fs;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, case_of, need_filters, release, tar_of};
use stdfuzz_targets::tar::{Entry, kind};

fn scratch_with_fault() -> Scratch {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    scratch
}

#[test]
fn only_a_new_finding_fails_a_replay_against_a_baseline() {
    let scratch = scratch_with_fault();
    let baseline = format!("--baseline {}", *PYTHON);
    for (sides, status, code) in [
        (format!("--stdlib lib {baseline}"), "new", 1),
        ("--baseline-stdlib lib".into(), "fixed", 0),
        ("--stdlib lib --baseline-stdlib lib".into(), "unchanged", 0),
    ] {
        let run = scratch.stdfuzz(&format!("replay input --json {sides}")).exits(code);
        let finding = run.finding("gives other values");
        assert_eq!(
            (&finding["status"], &finding["class"]),
            (&status.into(), &"security-candidate".into())
        );
        assert_eq!(run.stderr.contains("the same tar code"), status == "unchanged");
    }
}

#[test]
fn memory_that_only_just_passes_the_limit_is_not_new() {
    let scratch = Scratch::new();
    let target = "import colorsys\nSEEDS = [b'a']\nfuzz_read = lambda it: colorsys.read(it)";
    scratch.write("hungry.py", target);
    scratch.write("input", "b");
    for (side, size) in [("none", 0), ("under", 20), ("over", 30)] {
        let read =
            format!("def read(data):\n    return len(data * (data == b'b') * ({size} << 20))");
        scratch.write(&format!("{side}/colorsys.py"), read);
    }
    let replay =
        |sides: &str| scratch.stdfuzz(&format!("replay input --target hungry.py {sides} --json"));
    assert!(replay("--stdlib under").findings().is_empty());
    for (baseline, is_new) in [("none", true), ("under", false)] {
        let findings = replay(&format!("--stdlib over --baseline-stdlib {baseline}")).findings();
        assert_eq!(findings[0]["status"] == "new", is_new, "{findings:#?}");
    }
}

#[test]
fn a_baseline_that_cannot_make_the_call_is_not_clean() {
    need_filters();
    let scratch = scratch_with_fault();
    scratch.overlay("tarfile", "without_filters");
    fs::rename(scratch.path("lib"), scratch.path("old")).unwrap();
    scratch.overlay("tarfile", "escapes");
    let run = scratch.stdfuzz("replay input --json --stdlib lib --baseline-stdlib old").exits(3);
    assert_eq!(run.finding("creates something outside")["status"], "analysis-error");
}

#[test]
fn a_git_revision_gives_the_before_of_a_patch() {
    let scratch = scratch_with_fault();
    let git = |arguments: &str| {
        let output = scratch.command("git").args(arguments.split(' ')).output().unwrap();
        Run::from(output).exits(0).stdout
    };
    for arguments in [
        "init -q",
        "add lib",
        "-c user.name=test -c user.email=test@example.invalid commit -qm before",
    ] {
        git(arguments);
    }
    let before = fs::read_to_string(scratch.path("lib/tarfile.py")).unwrap();
    scratch.write("lib/tarfile.py", before.replace("TarFile.next = _next", ""));
    let state = git("status --porcelain");
    for overlay in ["lib", "lib/tarfile.py"] {
        let run = scratch
            .stdfuzz(&format!("replay input --json --stdlib {overlay} --baseline-stdlib git:HEAD"));
        assert_eq!(run.exits(0).finding("gives other values")["status"], "fixed");
    }
    assert_eq!(git("status --porcelain"), state);
    scratch.stdfuzz("replay input --stdlib lib --baseline-stdlib git:missing").exits(2);
}

#[test(slow)]
fn a_campaign_finds_what_is_new_and_nothing_new_against_itself() {
    let scratch = scratch_with_fault();
    let fuzz = |extra: &str| {
        let common = "--runs 600 --jobs 1 --seed 1 --seeds input --fail-on unconfirmed --json";
        scratch.stdfuzz(&format!("fuzz tar {common} --baseline {}{extra}", *PYTHON))
    };
    let findings = fuzz("").exits(0).findings();
    assert!(
        !findings.is_empty() && findings.iter().all(|finding| finding["status"] == "unchanged")
    );
    let findings = fuzz(" --stdlib lib").exits(1).findings();
    let new: Vec<_> = findings.iter().filter(|finding| finding["status"] == "new").collect();
    assert!(
        !new.is_empty() && new.iter().all(|it| it["effect"].as_str().unwrap().contains("other")),
        "{new:#?}"
    );
    scratch.stdfuzz("report").exits(0);
    let sarif = fs::read_to_string(scratch.path("reports/findings.sarif")).unwrap();
    assert_eq!(sarif.matches("\"baselineState\": \"new\"").count(), new.len());
}

#[test]
fn a_new_finding_stays_new_when_the_campaign_is_resumed() {
    let scratch = Scratch::new();
    // The baseline fails on the same input with the same symptom, for another cause.
    scratch.overlay("tarfile", "raises");
    let raises = fs::read_to_string(scratch.path("lib/tarfile.py")).unwrap();
    scratch.write("old/tarfile.py", raises.replace("raise ZeroDivisionError", "raise IndexError"));
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    let sides = "--stdlib lib --baseline-stdlib old --fail-on hardening --runs 1 --jobs 1 --json";
    for targets in ["tar --seeds input", "tar", "zlib"] {
        let run = scratch.stdfuzz(&format!("fuzz {targets} {sides}")).exits(1);
        assert_eq!(run.finding("ZeroDivisionError")["status"], "new");
    }
}

#[test]
fn a_waiting_hit_outlasts_a_run_on_other_code() {
    let scratch = scratch_with_fault();
    let case = case_of("tar", "list_members", fs::read(scratch.path("input")).unwrap());
    for name in ["0123456789abcdef", "0123456789abcdef-00"] {
        let file = scratch.write(&format!("pending/tar/{name}"), case.encode());
        let run = scratch.stdfuzz("fuzz tar --runs 1 --jobs 1 --json").exits(0);
        assert!(file.exists() && run.json()["stats"]["pending"] == 0, "{run:?}");
    }
    scratch.stdfuzz("fuzz tar --runs 1 --jobs 1 --stdlib lib --json").finding("gives other values");
}

#[test]
fn a_verdict_holds_in_later_runs() {
    let scratch = scratch_with_fault();
    let id =
        scratch.stdfuzz("minimize input --stdlib lib --json").finding("gives other values")["id"]
            .clone();
    let id = id.as_str().unwrap();
    scratch.stdfuzz(&format!("triage {id} --verdict false-positive")).exits(2);
    scratch.stdfuzz("triage ../missing --verdict hardening --reason why").exits(2);
    scratch.stdfuzz(&format!("triage {id} --verdict false-positive --reason planted")).exits(0);

    for command in [
        "triage",
        "minimize input --stdlib lib",
        "fuzz tar --runs 1",
        "replay crashes --stdlib lib",
    ] {
        let finding =
            scratch.stdfuzz(&format!("{command} --json")).exits(0).finding("gives other values");
        assert_eq!(
            (&finding["class"], &finding["verdict"]["reason"]),
            (&"false-positive".into(), &"planted".into())
        );
    }
}

#[test]
fn bisect_names_the_fix_among_the_installed_releases() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path(".pyenv/versions")).unwrap();
    for version in ["3.13.3", "3.13.5", "3.13.16"] {
        let python = release(version);
        let prefix = python.strip_suffix("/bin/python3").unwrap();
        std::os::unix::fs::symlink(prefix, scratch.path(&format!(".pyenv/versions/{version}")))
            .unwrap();
    }
    let stdfuzz = |arguments: &str| -> Run {
        let mut command = scratch.command(STDFUZZ);
        command
            .args(arguments.split(' '))
            .env_clear()
            .env("HOME", scratch.path(""))
            .output()
            .unwrap()
            .into()
    };
    assert_eq!(stdfuzz("python list --json").json()["pythons"].as_array().unwrap().len(), 3);
    assert_eq!(stdfuzz("doctor zlib --python 3.13 --json").json()["python"], "3.13.16");
    assert!(
        stdfuzz("doctor --python 3.13.1").exits(2).stderr.contains("stdfuzz python install 3.13.1")
    );

    scratch.write(
        "input",
        tar_of([Entry::link("a", kind::SYMLINK, "b/.."), Entry::link("b", kind::SYMLINK, ".")]),
    );
    let finding = stdfuzz("minimize input --python 3.13.3 --json").finding("a later link");
    let history = stdfuzz(&format!("bisect {}", finding["path"].as_str().unwrap())).exits(0).stdout;
    assert!(
        history.starts_with(
            "3.13: last affected 3.13.3, first fixed 3.13.5; not tried between them: 3.13.4\n"
        ),
        "{history}"
    );
}

#[test]
fn what_uv_installs_under_the_data_home_is_found() {
    let scratch = Scratch::new();
    scratch.write("data/uv/python/cpython/bin/python3.13", "");
    scratch.write(
        "data/uv/python/cpython/include/python3.13/patchlevel.h",
        "#define PY_VERSION \"3.13.99\"",
    );
    let listed = scratch.shell(&format!("XDG_DATA_HOME=$PWD/data {STDFUZZ} python list")).exits(0);
    assert!(listed.stdout.contains("3.13.99"), "{listed:?}");
}

#[test]
fn growth_is_new_where_the_baseline_is_slow_but_linear() {
    let scratch = Scratch::new();
    let linear = "def read(text):\n    for _ in text * 40:\n        pass\n";
    scratch.write("old/colorsys.py", linear);
    scratch.write(
        "new/colorsys.py",
        format!("{linear}    for _ in range(len(text) ** 2 // 16):\n        pass\n"),
    );
    scratch.write("own.py", "import colorsys\nfuzz_read = lambda it: colorsys.read(it)\n");
    scratch.write("input", "a".repeat(2400));
    let run =
        scratch.stdfuzz("replay input --target own.py --stdlib new --baseline-stdlib old --json");
    let finding = run.exits(1).finding("outgrows its input");
    assert_eq!(finding["status"], "new");
}

#[test]
fn a_new_hit_that_needs_an_earlier_call_is_not_clean() {
    let scratch = Scratch::new();
    scratch.write("old/colorsys.py", "def read(text):\n    return 1\n");
    let once = "calls = []\ndef read(text):\n    calls.append(text)\n    return 1 // (calls.count(b'b') != 1 or text != b'b')\n";
    scratch.write("new/colorsys.py", once);
    scratch.write("own.py", "import colorsys\nfuzz_read = lambda it: colorsys.read(it)\n");
    scratch.write("input", "b");
    let sides = "--stdlib new --baseline-stdlib old --fail-on hardening";
    let finding = scratch
        .stdfuzz(&format!("replay input --target own.py {sides} --json"))
        .exits(3)
        .only_finding();
    assert_eq!([&finding["class"], &finding["status"]], ["unconfirmed", "new"]);
}

#[test]
fn what_another_build_of_the_release_lacks_is_not_said_of_the_release() {
    let (scratch, stock) = (Scratch::new(), release("3.13.16"));
    scratch.shell(&format!("cp -a {} build", stock.trim_end_matches("/bin/python3"))).exits(0);
    scratch.overlay_of(&stock, "tarfile", "raises");
    scratch.shell("cp lib/tarfile.py build/lib/python3.13/").exits(0);
    scratch.write("input", tar_of([Entry::file("trigger", "")]));
    let sides = format!("--python build/bin/python3 --baseline {stock}");
    let finding =
        scratch.stdfuzz(&format!("minimize input --json {sides}")).finding("undocumented");
    let told = scratch.stdfuzz(&format!("triage {}", finding["id"].as_str().unwrap())).stdout;
    assert!(told.contains("only in this build") && !told.contains("python/cpython"), "{told}");
}
