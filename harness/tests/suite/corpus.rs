//! `cmin`, `coverage`, `merge` and `--seeds`.

use std::fs;

use crate::common::{Scratch, case_of, tar_of};
use stdfuzz_targets::tar::Entry;

#[test(slow)]
fn cmin_shrinks_a_corpus_and_keeps_its_edges() {
    let scratch = Scratch::new();
    scratch.stdfuzz("fuzz plist --runs 1500 --jobs 1 --seed 1").exits(0);
    let branches =
        || scratch.stdfuzz("coverage --json").exits(0).json()["files"][0]["branches"].clone();
    let before = branches();
    let row = scratch.stdfuzz("cmin --json").exits(0).json()["targets"][0].clone();
    assert!(row["after"].as_u64() < row["before"].as_u64(), "{row}");
    assert_eq!(row["after"], fs::read_dir(scratch.path("corpus/plist")).unwrap().count());
    let again = scratch.stdfuzz("cmin --json").exits(0).json();
    assert_eq!(again["targets"][0]["edges_before"], row["edges_before"]);
    assert!(before["reached"].as_u64() > Some(50));
    assert_eq!(branches(), before);
}

#[test]
fn coverage_gives_each_line_and_branch() {
    let scratch = Scratch::new();
    let source = "def load(file):\n    'Says <b>.'\n    if file.read() == b'x':\n        return 1\n    return 2 if file else 3\n";
    scratch.write("lib/plistlib.py", source);
    for content in ["a", "b"] {
        let case = case_of("plist", "load", content);
        scratch.write(&format!("corpus/plist/{content}"), case.encode());
    }
    scratch.stdfuzz("coverage --stdlib lib").exits(0);
    let read = |name| fs::read_to_string(scratch.path("reports").join(name)).unwrap();
    let expected = "BRDA:3,26,0,0 BRDA:3,26,1,2 BRDA:5,20,0,2 BRDA:5,20,1,0 BRF:4 BRH:2 \
                    DA:3,2 DA:4,0 DA:5,2 LF:3 LH:2 end_of_record";
    assert_eq!(read("coverage.lcov").lines().skip(1).collect::<Vec<_>>().join(" "), expected);
    assert!(read("coverage.html").contains("Says &lt;b&gt;"));
}

#[test(slow)]
fn seeds_can_be_any_folder() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "aborts");
    scratch.write("real/deep/no extension", tar_of([Entry::file("trigger", "data")]));
    scratch.write("real/notes.txt", "words");
    scratch.write("real/cut-short", "stdfuzz-case 1\n");
    fs::File::create(scratch.path("real/huge.iso")).unwrap().set_len(1 << 40).unwrap();
    std::os::unix::fs::symlink("nowhere", scratch.path("real/dangling")).unwrap();
    // Even when the runs are used up before the seeds have their turn.
    let run =
        scratch.stdfuzz("fuzz tar --stdlib lib --seeds real --runs 1 --jobs 2 --json").exits(0);
    run.finding("kills the interpreter");
    assert_eq!(run.json()["stats"]["seeds"], 1);
    assert!(
        ["huge.iso is passed over", "cut-short is passed over"]
            .iter()
            .all(|it| run.stderr.contains(it))
    );
}

#[test]
fn a_text_is_a_seed_for_the_one_text_target_that_is_named() {
    let scratch = Scratch::new();
    scratch.write("seeds/request", "GET / HTTP/1.1\r\n\r\n");
    let run = scratch.stdfuzz("fuzz base64 --seeds seeds --runs 1 --jobs 1 --json").exits(0);
    assert_eq!(run.json()["stats"]["seeds"], 1);
}

#[test(slow)]
fn findings_merge_by_id_and_bring_their_verdicts() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    scratch.shell("mkdir one two && cp -a crashes one && mv crashes two").exits(0);
    scratch
        .stdfuzz(&format!("triage {id} --verdict false-positive --reason planted --out two"))
        .exits(0);
    scratch.write("two/crashes/tar/audit-0123456789/finding.json", "{");

    let merged = scratch.stdfuzz("merge one two --out all --json").exits(3).json();
    assert_eq!((&merged["new_findings"], &merged["passed_over"]), (&1.into(), &1.into()));
    let listed = scratch.stdfuzz(&format!("triage {id} --out all --json")).findings();
    assert_eq!(
        (&listed[0]["class"], &listed[0]["is_received"]),
        (&"false-positive".into(), &true.into())
    );
    scratch.stdfuzz("replay all/crashes --stdlib lib --fail-on never").exits(0);
}

#[test]
fn the_inbox_is_emptied_as_it_is_taken_in() {
    let scratch = Scratch::new();
    let id = scratch.plant();
    let case = case_of("zlib", "decompress", "x");
    scratch.write("out/inbox/corpus/zlib/0123456789abcdef", case.encode());
    scratch.shell("mkdir out/inbox/crashes && cp -a crashes out/inbox/crashes/host").exits(0);
    let run = scratch.stdfuzz("fuzz zlib --runs 50 --jobs 1 --out out --json").exits(0);
    assert_eq!(run.findings()[0]["id"], id);
    assert_eq!(scratch.shell("find out/inbox -type f ! -name .gitignore").stdout, "");
}
