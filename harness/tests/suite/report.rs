//! `stdfuzz report`, and findings that someone has tampered with.

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::{PYTHON, Run, Scratch, tar_of};
use serde_json::Value;
use stdfuzz_targets::tar::Entry;

/// A scratch folder with one finding, whose only member is `name`; and that finding's folder.
fn with_finding(name: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    let patched = fs::read_to_string(scratch.path("lib/tarfile.py")).unwrap();
    scratch.write(
        "lib/tarfile.py",
        patched.replace("\"trigger\"", &format!("\"{}\"", name.as_bytes().escape_ascii())),
    );
    scratch.write("input", tar_of([Entry::file(name, "data")]));
    let finding =
        scratch.stdfuzz("minimize input --stdlib lib --json").finding("gives other values");
    let folder = finding["path"].as_str().unwrap().to_owned();
    (scratch, folder)
}

#[test]
fn markup_in_a_name_stays_text_in_each_report() {
    let (scratch, folder) = with_finding("<script>x</script>\n# [a](b) {0}");
    scratch.stdfuzz("report --stdlib lib").exits(0);
    let read = |path: &str| fs::read_to_string(scratch.path(path)).unwrap();

    let page = read("reports/index.html");
    assert!(page.contains("&lt;script&gt;x") && !page.contains("<script"));
    let markdown = read(&format!("{folder}/report.md"));
    let lines: Vec<_> =
        markdown.lines().filter(|line| line.contains("<script>") || line.contains("[a]")).collect();
    assert!(!lines.is_empty() && lines.iter().all(|line| line.starts_with("    ")), "{markdown}");
    let sarif: Value = serde_json::from_str(&read("reports/findings.sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&sarif["version"], &result["level"]), (&"2.1.0".into(), &"warning".into()));
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[a\](b) {{0}}"), "{result}");
}

#[test]
fn the_page_says_what_a_campaign_did_not_examine() {
    let scratch = Scratch::new();
    scratch.stdfuzz("report").exits(2);
    scratch.stdfuzz("fuzz zip --runs 100 --jobs 1 --seed 1").exits(0);
    scratch.stdfuzz("report").exits(0);
    let page = fs::read_to_string(scratch.path("reports/index.html")).unwrap();
    assert!(page.contains("100 executions"));
    for (api, depth) in [("ZipFile.open", "shallowly"), ("plist", "not at all")] {
        assert!(page.split("<tr>").any(|row| row.contains(api) && row.contains(depth)), "{api}");
    }
}

#[test]
fn a_tampered_finding_writes_nowhere_else() {
    let (scratch, folder) = with_finding("trigger");
    let victim = scratch.write("victim", "precious");
    let json = scratch.path(&folder).join("finding.json");
    let id = folder.rsplit('/').next().unwrap();
    fs::write(&json, fs::read_to_string(&json).unwrap().replace(id, "../../../victim")).unwrap();
    for file in ["repro.py", "input", "report.md"] {
        fs::remove_file(scratch.path(&folder).join(file)).unwrap();
        symlink(&victim, scratch.path(&folder).join(file)).unwrap();
    }
    fs::create_dir(scratch.path("reports")).unwrap();
    symlink(&victim, scratch.path("reports/index.html")).unwrap();

    assert!(scratch.stdfuzz("replay crashes").exits(3).stdout.contains("its id is not one"));
    for (command, status) in
        [("report", 3), ("triage", 3), ("minimize input --stdlib lib", 0), ("fuzz tar --runs 1", 0)]
    {
        scratch.stdfuzz(command).exits(status);
    }
    assert_eq!(fs::read(&victim).unwrap(), b"precious");
    assert!(!scratch.path(&folder).join("repro.py").is_symlink());
}

#[test]
fn a_regression_test_fails_only_where_the_bug_is() {
    let (scratch, folder) = with_finding("trigger");
    scratch.write(&format!("{folder}/repro.py"), "tampered");
    scratch.stdfuzz(&format!("report --unittest {folder}")).exits(3);
    let written = scratch.stdfuzz(&format!("report --unittest {folder} --stdlib lib")).exits(0);
    let run = |library: &str| {
        let mut python = scratch.command(&*PYTHON);
        python.args(["-B", written.stdout.trim()]).env("PYTHONPATH", library);
        Run::from(python.output().unwrap())
    };
    let failed = run("lib").exits(1).stderr;
    assert!(failed.contains("FAIL: test_trigger") && failed.contains("(failures=1)"), "{failed}");
    assert!(run("").exits(0).stderr.contains("Ran 2 tests"));
}

#[test]
fn a_copy_of_a_folder_neither_hides_a_finding_nor_takes_its_verdict() {
    let (scratch, folder) = with_finding("trigger");
    let read = |path: &str| fs::read_to_string(scratch.path(path)).unwrap();
    scratch.write(&format!("{folder}.bak/finding.json"), read(&format!("{folder}/finding.json")));
    scratch
        .stdfuzz(&format!("triage {folder} --out elsewhere --verdict false-positive --reason why"))
        .exits(0);
    assert!(read(&format!("{folder}/finding.json")).contains("false-positive"));
    scratch.write("reports/campaign.json", "damaged");
    scratch.stdfuzz("report").exits(0);
    fs::remove_dir_all(scratch.path(&folder)).unwrap();
    scratch.stdfuzz("report").exits(3);
    for report in ["reports/index.html", "reports/findings.sarif"] {
        assert!(read(report).contains(".bak is not a readable finding"));
    }
}

#[test]
fn nothing_is_written_through_a_linked_folder() {
    let (scratch, folder) = with_finding("trigger");
    let id = folder.rsplit('/').next().unwrap();
    fs::rename(scratch.path("crashes/tar"), scratch.path("outside")).unwrap();
    symlink(scratch.path("outside"), scratch.path("crashes/tar")).unwrap();
    scratch.stdfuzz(&format!("triage {id} --verdict hardening --reason why")).exits(2);
    scratch.stdfuzz("minimize input --stdlib lib").exits(3);
    symlink(scratch.path("outside"), scratch.path("reports")).unwrap();
    assert!(scratch.stdfuzz("report").exits(2).stderr.contains("symbolic link"));
    assert_eq!(fs::read_dir(scratch.path("outside")).unwrap().count(), 1);
}

#[test]
fn sarif_has_what_github_needs_and_no_result_that_is_not_an_alert() {
    let (scratch, folder) = with_finding("trigger");
    let run = || {
        scratch.stdfuzz("report --stdlib lib").exits(0);
        let sarif = fs::read(scratch.path("reports/findings.sarif")).unwrap();
        serde_json::from_slice::<Value>(&sarif).unwrap()["runs"][0].take()
    };
    let open = run();
    for field in [
        "/results/0/locations/0/physicalLocation/region/startLine",
        "/results/0/partialFingerprints/primaryLocationLineHash",
        "/tool/driver/rules/0/fullDescription/text",
        "/tool/driver/rules/0/help/text",
    ] {
        assert!(open.pointer(field).is_some(), "{field}");
    }
    scratch.stdfuzz(&format!("triage {folder} --verdict false-positive --reason why")).exits(0);
    assert_eq!(run()["results"], serde_json::json!([]));
}

#[test]
fn a_suspected_vulnerability_is_sent_to_an_advisory() {
    let (scratch, folder) = with_finding("trigger");
    let told = scratch.stdfuzz(&format!("triage {folder}")).stdout;
    assert!(told.contains("GitHub security advisory"), "{told}");
}
