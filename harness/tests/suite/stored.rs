//! What users stored with format version 1 opens whole. The files in `stored/v1` are never rewritten.

use std::fs;
use std::path::Path;

use crate::common::{Scratch, need_program, release};
use stdfuzz_targets::Case;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/v1");

/// Between them, the cases use each kind of record and value in the tar and zip models.
#[test]
fn stored_cases_write_the_same_archives() {
    for name in ["tar", "tar-compressed", "zip"] {
        let read = |suffix| fs::read(format!("{STORED}/{name}.{suffix}")).unwrap();
        let case = Case::decode(&read("case")).unwrap();
        assert!(case.input.write() == read("input"), "{name}");
    }
}

#[test]
fn a_stored_finding_is_listed_and_keeps_its_id() {
    let scratch = Scratch::new();
    let folder = "crashes/zip/differential-f1a0cf10de";
    for file in ["finding.json", "case"] {
        scratch.write(
            &format!("{folder}/{file}"),
            fs::read(Path::new(STORED).join("finding").join(file)).unwrap(),
        );
    }
    for command in ["fuzz zip --runs 1 --json", "replay crashes --json"] {
        let finding = scratch.stdfuzz(command).finding("than the reference");
        assert_eq!(
            (&finding["id"], &finding["path"]),
            (&"differential-f1a0cf10de".into(), &folder.into())
        );
    }
}

/// On 3.13.3: four published bugs, one with a verdict, and a fault planted in `zipfile`. It also
/// holds 20 corpus entries, a waiting hit, the reports and an accepted list.
#[test]
fn a_stored_campaign_opens_whole_and_its_list_still_accepts() {
    need_program("tar");
    let (scratch, python) = (Scratch::new(), release("3.13.3"));
    scratch.shell(&format!("tar -xzf {STORED}/campaign.tar.gz")).exits(0);
    scratch.overlay_of(&python, "zipfile", "misreads_after_a_seek");
    let status = scratch.stdfuzz("status --known accepted.txt --json").exits(0);
    assert_eq!(status.json()["state"], "finished");
    assert_eq!(status.findings().iter().filter(|it| it["known"] == "accepted").count(), 5);
    let judged = status.finding("cookie attribute");
    assert_eq!(judged["verdict"]["reason"], "We filter these ourselves");

    let on = format!("--python {python} --stdlib lib --json");
    let replay = scratch.stdfuzz(&format!("replay crashes --known accepted.txt {on}"));
    for input in replay.json()["inputs"].as_array().unwrap() {
        let id = input["path"].as_str().unwrap().rsplit('/').next().unwrap();
        assert_eq!(input["result"], "reproduced", "{input}");
        assert!(input["findings"].as_array().unwrap().contains(&id.into()), "{input}");
    }
    assert_eq!(scratch.stdfuzz(&format!("coverage {on}")).exits(0).json()["cases"], 20);
    let resumed = scratch.stdfuzz(&format!("fuzz tar --runs 1 --known accepted.txt {on}")).exits(0);
    assert_eq!(resumed.json()["stats"]["pending"], 0);
    assert!(resumed.findings().iter().all(|it| it["is_gone"] == false), "{}", resumed.stdout);
    scratch.stdfuzz("report").exits(0);

    // A campaign in another `--out` gives other ids, which the list takes in by `accept`.
    let elsewhere =
        format!("replay {}/case --known accepted.txt {on}", judged["path"].as_str().unwrap());
    let standing = || scratch.stdfuzz(&elsewhere).finding("cookie attribute")["known"].clone();
    assert_eq!(standing(), "not-accepted");
    scratch.stdfuzz("accept --all --known accepted.txt").exits(0);
    assert_eq!(standing(), "accepted");
}

#[test]
fn a_script_that_was_stored_inside_its_input_keeps_its_steps() {
    let case = Case::decode(&fs::read(format!("{STORED}/gzip-script.case")).unwrap()).unwrap();
    for case in [Case::decode(&case.encode()).unwrap(), case] {
        assert_eq!(case.describe().last().unwrap(), "script: seek 100, feed 1, seek_from_end -10");
    }
}
