//! `--known`, and the nightly script around it.

use std::fs;
use std::path::Path;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, skip, tar_of};
use stdfuzz_targets::tar::Entry;

/// Stores a finding of a planted fault, and returns its id.
fn plant(scratch: &Scratch) -> String {
    scratch.overlay("tarfile", "aborts");
    scratch.write("seeds/input", tar_of([Entry::file("trigger", "data")]));
    let run = scratch.stdfuzz("minimize seeds/input --stdlib lib --json");
    run.finding("kills the interpreter")["id"].as_str().unwrap().into()
}

#[test]
fn a_finding_fails_until_it_is_accepted_and_again_when_it_returns() {
    let scratch = Scratch::new();
    let id = plant(&scratch);
    let night = |library: &str| {
        scratch.stdfuzz(&format!("fuzz zlib --runs 0 --jobs 1 --known known --json{library}"))
    };
    let (faulty, fixed) = (" --stdlib lib", "");
    night(faulty).exits(2);
    scratch.write("known", "# ours\n");
    for library in [faulty, faulty] {
        assert_eq!(night(library).exits(1).findings()[0]["known"], "not-accepted");
    }
    scratch.stdfuzz("accept --all --known known").exits(0);
    assert_eq!(
        fs::read_to_string(scratch.path("known")).unwrap(),
        format!("# ours\n{id} accepted\n")
    );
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
    let id = plant(&scratch);
    let replay = |content: &[u8]| {
        scratch.write("known", content);
        scratch.stdfuzz("replay crashes --stdlib lib --known known --json")
    };
    let typed = format!("\u{feff}\r\n  {}\tFalse-Positive  # planted\r\n", id.to_uppercase());
    assert_eq!(replay(typed.as_bytes()).exits(0).findings()[0]["class"], "false-positive");
    for (content, cause) in [
        (format!("{id} acepted").into_bytes(), "line 1: \"acepted\" is no verdict"),
        (format!("{id}\n{id} fixed").into_bytes(), "line 2: an earlier line"),
        (b"CVE-2025-4517".to_vec(), "is not a finding's id"),
        (b"\xff\xfea\0".to_vec(), "UTF-8"),
    ] {
        let run = replay(&content).exits(2);
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_night_shows_counts_alone_and_stores_the_rest_encrypted() {
    if which::which("age").is_err() {
        return skip("age is not installed");
    }
    let scratch = Scratch::new();
    let id = plant(&scratch);
    let shell =
        |script: &str| Run::from(scratch.command("sh").args(["-c", script]).output().unwrap());
    let keys = shell("age-keygen -o owner; age-keygen -o ci; age-keygen -y owner").exits(0);
    let folder = Path::new(STDFUZZ).parent().unwrap().display();
    let night = |identity: &str, more: &str| {
        let mut command =
            scratch.command(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/nightly"));
        command.args(format!("state known tar --jobs 1 --seed 1 --stdlib lib{more}").split(' '));
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command.env("AGE_IDENTITY", fs::read_to_string(scratch.path(identity)).unwrap());
        let run = Run::from(
            command.envs([("AGE_RECIPIENT", &keys.stdout), ("PYTHON", &PYTHON)]).output().unwrap(),
        );
        let log = format!("{}{}", run.stdout, run.stderr);
        assert!(
            [&id[..], "kills", "trigger", "crashes/", "AGE-SECRET"]
                .iter()
                .all(|it| !log.contains(it)),
            "{log}"
        );
        run
    };
    scratch.write("known", "");
    assert!(night("ci", " --runs 800 --seeds seeds").exits(1).stdout.contains("not accepted"));
    let state = fs::read(scratch.path("state")).unwrap();
    assert!(state.starts_with(b"age-encryption.org/v1\n"));

    shell("age-keygen -o stranger").exits(0);
    night("stranger", " --runs 0").exits(3);
    assert_eq!(fs::read(scratch.path("state")).unwrap(), state);

    shell("mkdir opened && age --decrypt -i owner state | tar -xzC opened").exits(0);
    assert!(
        scratch.stdfuzz("accept --all --out opened --known known").exits(0).stdout.contains(&id)
    );
    // Without the search, which could find another.
    let known = fs::read_to_string(scratch.path("known")).unwrap();
    let quiet = |known: &str| {
        scratch.write("known", known);
        night("ci", " --runs 0")
    };
    assert!(quiet(&known).exits(0).stdout.contains("reproduced"));
    quiet("").exits(1);
}
