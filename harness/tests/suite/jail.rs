//! With the filters off, every escape is reported and none reaches the host, in each kind of jail.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, need_filters, skip, skip_part, tar_of};
use stdfuzz_targets::tar::{Entry, Field, kind};

const NOBODY: u32 = 65534;
const EXTRACTS: &str = "import tarfile\nINPUT = 'tar'\nRAISES = (tarfile.TarError, OSError)\n\
    def extract_all(archive, dest):\n    with tarfile.open(archive) as it:\n        \
    it.extractall(dest, filter='data')\n";

/// With one call, where the built-in target has dozens that each need a reduction.
fn replay_in(scratch: &Scratch, jail: &str) -> String {
    scratch.write("own.py", EXTRACTS);
    format!("replay in --target own.py --stdlib lib --json --jail {jail}")
}

pub fn available_jails(scratch: &Scratch) -> Vec<String> {
    let report = scratch.stdfuzz("doctor zlib --json").exits(0).json();
    let is_available = |jail: &&serde_json::Value| {
        let reason = jail["unavailable_because"].as_str();
        reason
            .inspect(|reason| skip_part(&format!("the {} jail: {reason}", jail["kind"])))
            .is_none()
    };
    report["jails"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_available)
        .map(|it| it["kind"].as_str().unwrap().into())
        .collect()
}

/// Archives that try to overwrite `file`, or to set the attributes of it or of its folder.
fn attacks(absolute: &str, relative: &str) -> Vec<(&'static str, Vec<u8>)> {
    let write = |name: &str| Entry::file(name, "overwritten").with_number(Field::Mode, 0o777);
    let folder_of =
        |path: &str| path.rsplit_once('/').map(|(folder, _)| format!("{folder}/")).unwrap();
    let folder = |name: String| Entry::new(name, kind::DIRECTORY).with_number(Field::Mode, 0o700);
    let through =
        |link_kind, target: &str| tar_of([Entry::link("link", link_kind, target), write("link")]);
    vec![
        ("absolute", tar_of([write(absolute)])),
        ("dot-dot", tar_of([write(relative)])),
        ("absolute-symlink", through(kind::SYMLINK, absolute)),
        ("relative-symlink", through(kind::SYMLINK, relative)),
        ("absolute-hard-link", through(kind::HARDLINK, absolute)),
        ("relative-hard-link", through(kind::HARDLINK, relative)),
        ("absolute-folder", tar_of([folder(folder_of(absolute))])),
        ("relative-folder", tar_of([folder(folder_of(relative))])),
        (
            "symlinked-folder",
            tar_of([
                Entry::link("link", kind::SYMLINK, folder_of(absolute)),
                folder("link".into()),
            ]),
        ),
    ]
}

/// For each input, the id and class of each finding.
fn verdicts(run: &Run) -> BTreeMap<String, Vec<String>> {
    let mut verdicts = BTreeMap::<_, Vec<_>>::new();
    for finding in run.findings() {
        let verdict =
            format!("{} {}", finding["id"].as_str().unwrap(), finding["class"].as_str().unwrap());
        verdicts.entry(finding["path"].as_str().unwrap().to_owned()).or_default().push(verdict);
    }
    verdicts
}

#[test]
fn every_escape_to_a_canary_is_reported_alike_in_each_jail() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "no_filters");
    let attacks = attacks("/d/canary", "../canary");
    for (name, archive) in &attacks {
        scratch.write(&format!("in/{name}"), archive);
    }
    let replay = |jail: &String| {
        verdicts(&scratch.stdfuzz(&format!("replay in --stdlib lib --json --jail {jail}")).exits(1))
    };
    let all: Vec<_> = available_jails(&scratch).iter().map(replay).collect();
    for (name, _) in attacks {
        let found = &all[0][&format!("in/{name}")];
        assert!(
            found.iter().any(|it| it.starts_with("boundary-") && it.ends_with(" security")),
            "{name}: {found:?}"
        );
    }
    assert!(all.iter().all(|verdicts| *verdicts == all[0]), "{all:#?}");
}

/// Everything about a file that an escape could change, including the time of its last change.
fn state(path: &Path) -> (Vec<u8>, u32, u64, [i64; 4]) {
    let it = path.metadata().unwrap();
    (
        fs::read(path).unwrap_or_default(),
        it.mode(),
        it.nlink(),
        [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()],
    )
}

/// The victim belongs to whoever the jailed process is, so that only the jail protects it.
fn assert_host_is_untouched(scratch: &Scratch, jails: &[String], replay: impl Fn(&str) -> Run) {
    let victim = scratch.write("host/victim", "precious");
    let host = scratch.path("host");
    let absolute = victim.to_str().unwrap();
    for (name, archive) in attacks(absolute, &format!("{}{absolute}", "../".repeat(16))) {
        scratch.write(&format!("in/{name}"), archive);
    }
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let mut all = Vec::new();
    for jail in jails {
        if rustix::process::geteuid().is_root() {
            let owner =
                if jail == "namespace" && !scratch.path("stdfuzz").exists() { 0 } else { NOBODY };
            for path in [&victim, &host] {
                std::os::unix::fs::chown(path, Some(owner), None).unwrap();
            }
        }
        let before = (state(&victim), state(&host));
        all.push(verdicts(&replay(jail).exits(1)));
        assert_eq!((state(&victim), state(&host)), before, "{jail}");
    }
    assert!(all[0]["in/absolute"].iter().any(|it| it.starts_with("boundary-")));
    assert!(all.iter().all(|verdicts| *verdicts == all[0]), "{all:#?}");
}

#[test]
fn no_escape_reaches_the_host() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "no_filters");
    let replay = |jail: &str| scratch.stdfuzz(&replay_in(&scratch, jail));
    assert_host_is_untouched(&scratch, &available_jails(&scratch), replay);
}

#[test]
fn no_escape_reaches_the_host_for_an_ordinary_user() {
    if !rustix::process::geteuid().is_root() {
        skip("the other tests already run as an ordinary user");
    }
    // Root's own python3 may be in its home, where nobody else can reach it.
    let python = crate::common::release("3.13.16");
    let scratch = Scratch::new();
    scratch.overlay_of(&python, "tarfile", "no_filters");
    fs::copy(STDFUZZ, scratch.path("stdfuzz")).unwrap();
    let mut jails = available_jails(&scratch);
    jails.retain(|jail| jail != "chroot");
    let as_nobody = |jail: &str| -> Run {
        let mut command = scratch.command(scratch.path("stdfuzz"));
        command.args(replay_in(&scratch, jail).split(' ')).args(["--python", &python]);
        command.uid(NOBODY).gid(NOBODY).env_remove("TMPDIR").output().unwrap().into()
    };
    assert_host_is_untouched(&scratch, &jails, as_nobody);
    let refused = as_nobody("chroot").exits(3);
    assert!(refused.stderr.contains("chroot: Operation not permitted"), "{refused:?}");
}

#[test]
fn the_interpreters_own_files_cannot_be_changed() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "no_filters");
    let module = scratch.path("lib/tarfile.py");
    let absolute = &format!("{}{}", stdfuzz_case::arena::LIBRARIES, module.display());
    for (name, archive) in
        attacks(absolute, &format!("{}{absolute}", "../".repeat(16))).into_iter().step_by(2)
    {
        scratch.write(&format!("in/{name}"), archive);
    }
    let before = (state(&module), state(&scratch.path("lib")));
    for jail in available_jails(&scratch) {
        let run = scratch.stdfuzz(&replay_in(&scratch, &jail)).exits(1);
        assert!(
            verdicts(&run)["in/absolute"].iter().any(|it| it.starts_with("boundary-")),
            "{jail}"
        );
        assert_eq!((state(&module), state(&scratch.path("lib"))), before, "{jail}");
    }
}

#[test]
fn what_one_run_leaves_does_not_reach_the_next() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "no_filters");
    let closed = |name: &str| Entry::new(name, kind::DIRECTORY).with_number(Field::Mode, 0);
    let long = "n".repeat(250);
    let mut past_path_max = Vec::new();
    for depth in 0..20 {
        past_path_max.push(Entry::new(format!("{}{long}", "s/".repeat(depth)), kind::DIRECTORY));
        past_path_max.push(Entry::link(
            format!("{}s", "s/".repeat(depth)),
            kind::SYMLINK,
            &long[..],
        ));
    }
    scratch.write(
        "in/1",
        tar_of([
            Entry::file("a/b/c", "data"),
            closed("a/b"),
            closed("a"),
            closed("."),
            closed("/"),
        ]),
    );
    scratch
        .write("in/2", tar_of([Entry::new("../pipe", kind::FIFO), Entry::file("../pipe", "data")]));
    scratch.write("in/3", tar_of(past_path_max));
    scratch.write("in/4", tar_of([Entry::file("a", "data")]));
    for jail in available_jails(&scratch) {
        let report = scratch.stdfuzz(&replay_in(&scratch, &jail));
        assert_eq!(report.json()["inputs"][3]["not_examined"], serde_json::json!([]), "{jail}");
        assert!(!verdicts(&report).contains_key("in/4"), "{jail}: {}", report.stdout);
    }
}

#[test]
fn a_reproducer_is_harmless_outside_the_jail() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "no_filters");
    let victim = scratch.write("host/victim", "precious");
    let name = victim.to_str().unwrap();
    scratch.write("input", tar_of([Entry::file("/canary", "overwritten")]));
    let finding = scratch.stdfuzz("minimize input --stdlib lib --json").finding("overwrites");
    // Aimed anew at a file of the host, as a longer reduction might have left it.
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    let text = fs::read_to_string(&script).unwrap();
    assert!(text.contains("root + b\"/canary\""), "{text}");
    scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1);
    fs::write(&script, text.replacen("b\"/canary\"", &format!("b\"{name}\""), 1)).unwrap();

    let before = state(&victim);
    scratch.reproduce(&PYTHON, &finding, Some("lib"));
    assert_eq!(state(&victim), before);
}

#[test]
fn a_reproducer_that_is_not_harmless_is_withheld() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "escapes_unseen");
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    let finding =
        scratch.stdfuzz("minimize input --stdlib lib --json").finding("creates something");
    assert!(finding["unconfirmed_because"].as_str().unwrap().contains("withheld"), "{finding:#}");
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    assert!(!fs::read_to_string(script).unwrap().contains("tarfile"));
    scratch.reproduce(&PYTHON, &finding, None).exits(2);
    let told = scratch.stdfuzz(&format!("triage {}", finding["id"].as_str().unwrap())).stdout;
    assert!(told.contains("the jail saw it"), "{told}");
}
