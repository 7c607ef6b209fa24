//! `--known` and `accept`: a line accepts one finding, and the committed list tells of no secret.

use std::fs;

use crate::common::{Run, STDFUZZ, Scratch, need_program, release, tar_of};
use stdfuzz_targets::tar::{Entry, PaxRecord, kind};
use stdfuzz_targets::{Model, zip};

const CATALOGUE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published");
const GATE: &str = "fuzz zlib --runs 1 --jobs 1 --known known --json";

#[test(slow)]
fn a_finding_fails_until_it_is_accepted_and_again_when_it_returns() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    let night = |library: &str| scratch.stdfuzz(&format!("{GATE}{library}"));
    let (faulty, fixed) = (" --stdlib lib", "");
    night(faulty).exits(2);
    scratch.write("known", "# ours\n");
    for library in [faulty, faulty] {
        assert_eq!(night(library).exits(1).findings()[0]["known"], "not-accepted");
    }
    scratch.stdfuzz("accept --all --known known").exits(0);
    night(faulty).exits(0);
    scratch.stdfuzz("replay crashes --stdlib lib --known known").exits(0);

    assert_eq!(night(fixed).exits(0).findings()[0]["is_gone"], true);
    for library in [faulty, faulty] {
        assert_eq!(night(library).exits(1).findings()[0]["known"], "returned");
    }
    scratch.stdfuzz(&format!("accept {id} --known known")).exits(0);
    night(faulty).exits(0);

    scratch.stdfuzz(&format!("accept {id} --fixed --known known")).exits(0);
    night(faulty).exits(1);
    scratch.stdfuzz("replay crashes --stdlib lib --known known").exits(1);
    night(fixed).exits(0);
}

#[test]
fn the_known_file_is_read_as_editors_save_it() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    let status = |content: &[u8]| {
        scratch.write("known", content);
        scratch.stdfuzz("status --known known --json")
    };
    scratch.stdfuzz("fuzz zlib --runs 1 --jobs 1").exits(0);
    for end in ["\n", "\r\n", "\r"] {
        let typed =
            format!("\u{feff}# ours{end}  {}\tFalse-Positive  # why{end}", id.to_uppercase());
        assert_eq!(status(typed.as_bytes()).exits(0).findings()[0]["class"], "false-positive");
    }
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (format!("{id} acepted").into_bytes(), "line 1: \"acepted\" is no verdict"),
        (format!("{id}\r\n{id} fixed").into_bytes(), "line 2: an earlier line"),
        (b"CVE-2025-4517".to_vec(), "is not a finding's id"),
        (utf16(format!("\u{feff}{id}")), "UTF-16"),
        (utf16(format!("# {id}")), "save it as UTF-8"),
    ] {
        let run = status(&content).exits(2);
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn accepts_at_once_lose_no_line() {
    let scratch = Scratch::new();
    let accept = |number| {
        let mut command = scratch.command(STDFUZZ);
        command.args(["accept", &format!("audit-{number:010}"), "--known", "known"]);
        command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
        command.spawn().unwrap()
    };
    for child in (0..40).map(accept).collect::<Vec<_>>() {
        Run::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(fs::read_to_string(scratch.path("known")).unwrap().lines().count(), 1 + 40);
}

#[test]
fn git_sees_the_same_whatever_undisclosed_findings_are_accepted() {
    need_program("git");
    let scratch = Scratch::new();
    let id = scratch.plant();
    scratch.overlay("tarfile", "raises");
    let mild = scratch.stdfuzz("minimize seeds/input --stdlib lib --json").finding("ZeroDivision");
    let shared = format!("# ours\n{} accepted\n", mild["id"].as_str().unwrap());
    let tracked = || {
        let files = scratch.shell("git init -q; git add -A; git ls-files").exits(0).stdout;
        (files, fs::read_to_string(scratch.path("known")).unwrap())
    };
    scratch.write("known", &shared);
    let before = tracked();

    // By --all, as a line that is in the list already, and as an id with no folder.
    for (list, arguments) in [
        ("# ours\n".into(), "--all"),
        (format!("{shared}{id} accepted # a heap overflow\n"), "--all"),
        (shared.clone(), "boundary-0123456789"),
    ] {
        scratch.write("known", list);
        scratch.stdfuzz(&format!("accept {arguments} --known known")).exits(0);
        assert_eq!(tracked(), before);
        scratch.stdfuzz(GATE).exits(0);
    }
    let private = fs::read_to_string(scratch.path(".stdfuzz-private/known")).unwrap();
    assert!(private.contains("# a heap overflow") && private.contains("boundary-0123456789"));
}

#[test]
fn an_old_line_accepts_no_finding_but_its_own() {
    let (scratch, python) = (Scratch::new(), release("3.13.3"));
    // With finding schema 1, this stood for every link that leads outside.
    scratch.write("known", "boundary-cacae16229 accepted\n");
    let replay = format!("replay {CATALOGUE}/CVE-2025-4330 --known known --json --python {python}");
    assert_eq!(scratch.stdfuzz(&replay).finding("leads outside")["known"], "not-accepted");
}

#[test]
fn accepting_one_seek_bug_accepts_no_other() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let seeds = concat!(env!("CARGO_MANIFEST_DIR"), "/../seeds/tar/sparse.tar");
    scratch.stdfuzz(&format!("minimize {seeds} --python {python}")).exits(0);
    scratch.stdfuzz("accept --all --known known").exits(0);
    let seek = "self.position = max(min(self.size + position, self.size), 0)";
    scratch.patch(
        &python,
        "tarfile",
        (seek, &format!("{seek}; self.map = [(False, 0, self.size, None)]; self.map_index = 0")),
    );
    // The second is far into the archive, and large.
    for (before, size) in [(0, 4), (1 << 15, 1 << 20)] {
        let zeros = Entry::file("zeros", vec![0; before]);
        scratch.write("input", tar_of([zeros, Entry::file("a", "x".repeat(size))]));
        let replay = format!("replay input --stdlib lib --known known --json --python {python}");
        assert_eq!(
            scratch.stdfuzz(&replay).exits(1).finding("two results")["known"],
            "not-accepted"
        );
    }
}

#[test]
fn accepting_a_published_bug_does_not_accept_its_return() {
    let (scratch, old, new) = (Scratch::new(), release("3.13.9"), release("3.13.16"));
    let bug = format!("{CATALOGUE}/CVE-2025-13837");
    scratch.stdfuzz(&format!("minimize {bug} --python {old}")).exits(0);
    scratch.stdfuzz("accept --all --known known").exits(0);
    scratch.stdfuzz(&format!("{GATE} --python {old}")).exits(0);

    scratch.patch(&old, "plistlib", ("import", "import"));
    let regressed = format!("--stdlib lib --python {new}");
    for gate in [GATE, &format!("replay {bug} --known known --json")] {
        let finding = &scratch.stdfuzz(&format!("{gate} {regressed}")).exits(1).findings()[0];
        assert_eq!([&finding["class"], &finding["known"]], ["corpus-regression", "returned"]);
    }
    scratch.stdfuzz("accept --all --known known").exits(0);
    scratch.stdfuzz(&format!("{GATE} {regressed}")).exits(0);
}

#[test(slow)]
fn a_finding_that_needs_the_short_budget_is_not_taken_for_gone() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let deep = "a/".repeat(4900) + "a";
    scratch.write("seeds/deep", zip::Archive::of([("b", "x"), (&deep, "")]).write());
    let fuzz = format!("fuzz zip --runs 1 --jobs 1 --seeds seeds --json --python {python}");
    let finding = scratch.stdfuzz(&fuzz).exits(0).finding("memory out of proportion");
    scratch.stdfuzz("accept --all --known known").exits(0);
    let again = scratch.stdfuzz(&format!("{GATE} --python {python}")).exits(0);
    assert_eq!(again.finding("memory out of proportion")["is_gone"], false);
    let replay = format!("replay {} --json --python {python}", finding["path"].as_str().unwrap());
    let replayed = scratch.stdfuzz(&replay);
    assert_eq!(replayed.json()["inputs"][0]["result"], "reproduced");
    assert_eq!(replayed.finding("memory out of proportion")["id"], finding["id"]);
}

#[test]
fn what_goes_and_comes_back_on_the_same_code_has_not_returned() {
    let scratch = Scratch::new();
    let record = scratch.path(&format!("crashes/tar/{}/finding.json", scratch.plant()));
    scratch.stdfuzz("accept --all --known known").exits(0);
    let flaky =
        fs::read_to_string(&record).unwrap().replace("\"is_gone\": false", "\"is_gone\": true");
    fs::write(record, flaky).unwrap();
    let run = scratch.stdfuzz(&format!("{GATE} --stdlib lib")).exits(0);
    assert_eq!(run.findings()[0]["is_gone"], false);
}

#[test]
fn a_fault_of_the_reference_fails_no_run() {
    need_program("tar");
    let scratch = Scratch::new();
    let path = Entry::pax(kind::PAX, ["a", "c"].map(|it| PaxRecord::new("path", it)).into());
    scratch.write("input", tar_of([path, Entry::file("b", "")]));
    scratch.write("known", "");
    for gate in ["", " --known known"] {
        let run = scratch.stdfuzz(&format!("replay input --json{gate}")).exits(0);
        let finding = run.finding("gives other values");
        assert_eq!([&finding["blame"]["party"], &finding["class"]], ["crate", "hardening"]);
    }
}

#[test(slow)]
fn accepting_a_finding_that_is_gone_does_not_accept_its_return() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    scratch.write("known", "");
    assert_eq!(scratch.stdfuzz(GATE).findings()[0]["is_gone"], true);
    scratch.stdfuzz(&format!("accept {id} --known known")).exits(0);
    scratch.stdfuzz("replay seeds/input --stdlib lib --known known").exits(1);
}
