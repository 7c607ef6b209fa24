//! Unattended runs whose log is public.

use std::fs;
use std::path::Path;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, need_program};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[track_caller]
fn assert_tells_nothing(run: &Run, id: &str) {
    let log = format!("{}{}", run.stdout, run.stderr);
    let words =
        [id, "kills", "trigger", "crashes/", "AGE-SECRET", "candidate", "accepted", "reproduced"];
    assert!(words.iter().all(|it| !log.contains(it)), "{log}");
}

#[test(slow)]
fn a_night_tells_of_no_finding_and_stores_them_encrypted() {
    need_program("age");
    let scratch = Scratch::new();
    let id = scratch.plant();
    let keys = scratch.shell("age-keygen -o owner; age-keygen -o ci; age-keygen -y owner").exits(0);
    let folder = Path::new(STDFUZZ).parent().unwrap().display();
    let night = |identity: &str, secret: &str, more: &str| {
        let mut command = scratch.command(format!("{CHECKOUT}/scripts/nightly"));
        command.args(format!("state known --jobs 1 --seed 1 --stdlib lib {more}").split(' '));
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command.env("AGE_IDENTITY", fs::read_to_string(scratch.path(identity)).unwrap());
        command.envs([
            ("AGE_RECIPIENT", &*keys.stdout),
            ("PYTHON", &PYTHON),
            ("PRIVATE_KNOWN", secret),
        ]);
        let run = Run::from(command.output().unwrap());
        assert_tells_nothing(&run, &id);
        run
    };
    scratch.write("known", "");
    assert!(night("ci", "", "tar --runs 1 --seeds seeds").exits(1).stdout.contains("executions"));
    let state = fs::read(scratch.path("state")).unwrap();
    assert!(state.starts_with(b"age-encryption.org/v1\n"));

    // Without the search of tar, which could find another.
    let quiet = "zlib --runs 1";
    scratch.shell("age-keygen -o stranger").exits(0);
    night("stranger", "", quiet).exits(3);
    assert_eq!(fs::read(scratch.path("state")).unwrap(), state);

    scratch.shell("mkdir opened && age --decrypt -i owner state | tar -xzC opened").exits(0);
    scratch.stdfuzz("accept --all --out opened --known known").exits(0);
    let secret = scratch.shell("cat .stdfuzz-private/known && rm -r .stdfuzz-private").stdout;
    night("ci", &secret, quiet).exits(0);
    night("ci", "", quiet).exits(1);
}

#[test]
fn no_command_tells_of_a_finding_in_the_log_of_a_public_job() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    let job = |is_private: bool, command: &str| {
        scratch.write("event", format!(r#"{{"repository": {{"private": {is_private}}}}}"#));
        let step = format!("{STDFUZZ} {command}; exit $?");
        scratch.shell(&format!("GITHUB_ACTIONS=true GITHUB_EVENT_PATH=event sh -c '{step}'"))
    };
    let side = format!("--stdlib lib --python {}", *PYTHON);
    for (command, code) in [
        (format!("fuzz zlib --runs 1 --jobs 1 --fail-on hardening {side}"), 1),
        (format!("replay crashes {side}"), 1),
        ("triage".into(), 0),
        ("status".into(), 0),
    ] {
        assert_tells_nothing(&job(false, &command).exits(code), &id);
    }
    assert_tells_nothing(&job(false, "triage --json"), &id);
    assert!(job(false, "triage --json | cat").stdout.contains(&id));
    assert!(job(true, "triage").stdout.contains(&id));
    assert!(job(false, "triage >kept; cat kept").stdout.contains(&id));
    assert!(job(false, "replay missing").exits(2).stderr.contains("No such file"));
}

/// The workflow's own step, with a `gh` whose latest run is a fork's.
#[test]
fn the_workflow_restores_no_artifact_of_a_pull_request() {
    need_program("jq");
    let scratch = Scratch::new();
    let workflow = fs::read_to_string(format!("{CHECKOUT}/.github/workflows/nightly.yml")).unwrap();
    let step = workflow.split("take the latest artifact").nth(1).unwrap();
    let script = step.split("run: |").nth(1).unwrap().split("- name:").next().unwrap();
    let gh = r#"gh() {
        if [ "$2" = download ]; then echo "$3"; return; fi
        for filter; do :; done
        echo '[{"databaseId": 2, "event": "pull_request"}, {"databaseId": 1, "event": "schedule"}]' | jq "$filter"
    }"#;
    assert_eq!(scratch.shell(&format!("{gh}\n{script}")).exits(0).stdout, "1\n");
}

/// `.ci/run` builds with the oldest.
#[test]
fn the_readme_and_the_oss_fuzz_image_name_the_oldest_rust_that_builds() {
    let oldest = env!("CARGO_PKG_RUST_VERSION");
    assert!(include_str!("../../../README.md").contains(&format!("With Rust {oldest} or later")));
    assert!(include_str!("../../../scripts/oss-fuzz/Dockerfile").contains(oldest));
    assert!(include_str!("../../../scripts/oss-fuzz/project.yaml").contains("- address"));
}
