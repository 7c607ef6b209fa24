//! What users stored with format version 1 opens whole. The files in `stored/v1` are never rewritten.

use std::fs;
use std::path::Path;

use crate::common::Scratch;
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
        let finding = scratch.stdfuzz(command).finding("the entry count");
        assert_eq!(
            (&finding["id"], &finding["path"]),
            (&"differential-f1a0cf10de".into(), &folder.into())
        );
    }
}
