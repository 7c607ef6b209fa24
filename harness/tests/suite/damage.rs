//! What cannot be read or run never passes a gate, and never keeps the rest from being judged.

use crate::common::{Scratch, tar_of};
use stdfuzz_targets::tar::Entry;

/// Shell commands, on the finding's folder `$F`.
const DAMAGE: [&str; 11] = [
    "truncate --size 40 $F/case",
    "truncate --size 0 $F/case",
    "truncate --size 200 $F/finding.json",
    "rm $F/finding.json",
    "rm $F/case",
    "rm $F/*",
    "mv $F crashes/tar/renamed",
    "mv crashes/tar crashes/tar.old",
    "mv $F crashes/",
    "mv crashes/tar crashes/._tar",
    "rm -r crashes/tar && touch crashes/tar",
];

/// `good/` has an accepted finding, and each call of the result gives `crashes/` a damaged copy.
fn damaging(scratch: &Scratch) -> impl Fn(&str) {
    let id = scratch.plant();
    scratch.stdfuzz("accept --all --known known").exits(0);
    scratch.shell("mkdir good && mv crashes good").exits(0);
    move |damage| {
        let script =
            format!("rm -rf crashes && cp -a good/crashes . && F=crashes/tar/{id} && {damage}");
        scratch.shell(&script).exits(0);
    }
}

const FUZZ: &str = "fuzz zlib --runs 1 --jobs 1 --stdlib lib";

#[test]
fn a_damaged_finding_gives_exit_3_until_a_good_copy_repairs_it() {
    let scratch = Scratch::new();
    let apply = damaging(&scratch);
    // To reduce it again takes dozens of workers.
    let repairs = ["merge good", "minimize good/crashes --stdlib lib", "merge good", "merge good"];
    let repairs = repairs.into_iter().cycle();
    for (damage, repair) in DAMAGE.into_iter().zip(repairs) {
        apply(damage);
        for command in [&format!("{FUZZ} --fail-on security-candidate"), "triage", "status"] {
            let run = scratch.stdfuzz(command);
            assert!(run.code == 3 && run.stderr.contains("not a readable"), "{damage}: {run:?}");
        }
        scratch.stdfuzz(repair).exits(0);
        assert_eq!(scratch.stdfuzz("triage --json").exits(0).findings().len(), 1, "{damage}");
    }
    scratch.stdfuzz(&format!("{FUZZ} --known known")).exits(0);
}

#[test]
fn a_case_that_still_decodes_is_not_taken_for_a_fix() {
    let scratch = Scratch::new();
    damaging(&scratch)("sed --in-place s/trigger/trigges/ $F/case");
    assert!(scratch.stdfuzz(&format!("{FUZZ} --known known")).exits(3).stderr.contains("changed"));
}

#[test]
fn a_repair_keeps_the_verdict_and_a_return_is_still_seen() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    scratch.shell("mkdir good && cp -a crashes good").exits(0);
    scratch.stdfuzz(&format!("triage {id} --verdict security --reason mine")).exits(0);
    scratch.stdfuzz("accept --all --known known").exits(0);
    scratch.stdfuzz("fuzz zlib --runs 1 --jobs 1 --known known").exits(0);
    scratch.shell(&format!("truncate --size 40 crashes/tar/{id}/case")).exits(0);

    scratch.stdfuzz(&format!("{FUZZ} --known known")).exits(3);
    scratch.stdfuzz("merge good").exits(0);
    let finding = &scratch.stdfuzz(&format!("{FUZZ} --known known --json")).exits(1).findings()[0];
    assert_eq!([&finding["known"], &finding["verdict"]["reason"]], ["returned", "mine"]);
}

#[test]
fn replay_says_what_is_damaged_and_judges_the_rest() {
    let scratch = Scratch::new();
    let apply = damaging(&scratch);
    for damage in &DAMAGE[..6] {
        apply(damage);
        let run = scratch.stdfuzz("replay crashes good/crashes --json").exits(3);
        let results = [0, 1].map(|at| run.json()["inputs"][at]["result"].clone());
        assert_eq!(results, ["could-not-tell", "not-reproduced"], "{damage}");
    }
    scratch.write("cases/cut", "stdfuzz-case 1\nx");
    scratch.stdfuzz("replay cases").exits(3);
    scratch.stdfuzz("replay cases good/crashes --stdlib lib").exits(1);
}

#[test]
fn what_a_file_manager_leaves_is_no_damage() {
    let scratch = Scratch::new();
    let litter =
        "for it in crashes crashes/tar $F; do touch $it/.DS_Store $it/._x $it/Thumbs.db; done";
    damaging(&scratch)(&format!("{litter}; cp -a $F $F.bak"));
    scratch.write("pending/zlib/.DS_Store", "");
    scratch.stdfuzz(&format!("{FUZZ} --known known")).exits(0);
    let run = scratch.stdfuzz("replay crashes --json").exits(0);
    assert_eq!(run.json()["inputs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_run_that_ran_nothing_does_not_pass() {
    let scratch = Scratch::new();
    assert!(
        scratch.stdfuzz("fuzz zlib --runs 0 --fail-on security").exits(3).stderr.contains("--runs")
    );
}

#[test]
fn a_finding_that_cannot_be_tried_again_does_not_pass() {
    crate::common::need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "escapes");
    scratch.write("input", tar_of([Entry::file("trigger", "")]));
    scratch.stdfuzz("minimize input --stdlib lib").exits(0);
    scratch.stdfuzz("accept --all --known known").exits(0);
    scratch.overlay("tarfile", "without_filters");
    let run = scratch.stdfuzz(&format!("{FUZZ} --known known")).exits(3);
    assert!(run.stderr.contains("could not tell whether"), "{run:?}");
}

#[test]
fn status_tells_a_merged_campaign_from_a_damaged_one() {
    let scratch = Scratch::new();
    scratch.plant();
    scratch.stdfuzz("merge . --out all").exits(0);
    let status = scratch.stdfuzz("status --out all --json").exits(0);
    assert_eq!((&status.json()["state"], status.findings().len()), (&"idle".into(), 1));
    scratch.write("all/reports/status.json", "{");
    assert!(scratch.stdfuzz("status --out all").exits(3).stdout.contains("damaged"));
}

#[test]
fn a_patch_that_takes_a_check_away_does_not_pass() {
    crate::common::need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "without_filters");
    let against = format!("--baseline {} --fail-on security", *crate::common::PYTHON);
    let run = scratch.stdfuzz(&format!("fuzz tar --runs 1 --jobs 1 --stdlib lib {against}"));
    assert!(run.exits(3).stderr.contains("no extraction filters"));
}
