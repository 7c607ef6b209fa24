//! `stdfuzz fuzz`, on the machine's own python3.

use std::collections::BTreeSet;

use crate::common::{PYTHON, Run, Scratch, release, tar_of};
use stdfuzz_targets::tar::Entry;

fn ids(run: &Run) -> BTreeSet<String> {
    run.findings().iter().map(|finding| format!("{} {}", finding["id"], finding["class"])).collect()
}

fn corpus(scratch: &Scratch, out: &str) -> BTreeSet<String> {
    let files = walkdir::WalkDir::new(scratch.path(out).join("corpus")).min_depth(2);
    files.into_iter().map(|file| file.unwrap().file_name().to_str().unwrap().to_owned()).collect()
}

#[test]
fn a_finaliser_that_the_collector_runs_is_no_coverage_of_the_call_in_hand() {
    let source = "
import gc
class Cycle:
    def __del__(self):
        pass
def fuzz_drop(data):
    it = Cycle()
    it.next = {b'freed': None}.get(data, it)
    del it
    {b'collected': gc.collect}.get(data, gc.get_count)()
";
    let scratch = Scratch::new();
    scratch.write("cycles.py", source);
    let [left, collected, freed] = ["left", "collected", "freed"].map(|input| {
        scratch.write(input, input);
        let run = scratch.stdfuzz(&format!("replay {input} --target cycles.py --json"));
        run.json()["stats"]["edges"].as_u64().unwrap()
    });
    assert_eq!([collected, freed], [left, left + 1]);
}

#[test]
fn the_same_seed_gives_the_same_campaign() {
    // Slowness in C is judged by CPU time, so the promise holds only on a release that has none.
    let python = release("3.13.16");
    let scratch = Scratch::new();
    let fuzz = |seed, out| {
        let options = format!("--seed {seed} --out {out} --python {python}");
        scratch.stdfuzz(&format!("fuzz zip --runs 800 --jobs 1 --json {options}")).exits(0)
    };
    let alone = fuzz(1, "alone");
    // The other campaign is the load.
    let loaded = std::thread::scope(|scope| {
        scope.spawn(|| fuzz(2, "other"));
        fuzz(1, "loaded")
    });
    assert!(!ids(&alone).is_empty());
    assert_eq!(ids(&alone), ids(&loaded));
    assert_eq!(corpus(&scratch, "alone"), corpus(&scratch, "loaded"));
    assert_ne!(corpus(&scratch, "alone"), corpus(&scratch, "other"));

    let report = alone.json();
    assert_eq!((&report["schema"], &report["stats"]["execs"]), (&1.into(), &800.into()));
    assert_eq!(report["stats"]["corpus"], corpus(&scratch, "alone").len());
    for key in ["seconds", "edges", "compared"] {
        assert!(report["stats"][key].as_f64().unwrap() > 0.0, "{key}");
    }
    for key in
        ["id", "title", "target", "oracle", "class", "status", "published", "path", "first_seen_s"]
    {
        assert!(report["findings"][0].get(key).is_some(), "{key}");
    }

    let resumed = scratch.stdfuzz("fuzz --runs 1 --out alone --fail-on hardening --json").exits(1);
    assert!(ids(&resumed).is_superset(&ids(&alone)));
}

#[test]
fn comparison_logging_finds_a_name_that_only_the_code_knows() {
    let scratch = Scratch::new();
    let target = "SEEDS = [b'name']\ndef fuzz_name(data):\n    \
                  if data == b'reggirt'[::-1]:\n        raise GeneratorExit\n";
    scratch.write("own.py", target);
    for (out, is_found) in [("with", true), ("without --without comparisons", false)] {
        let run =
            scratch.stdfuzz(&format!("fuzz own.py --runs 1500 --jobs 1 --seed 1 --out {out}"));
        assert_eq!(run.exits(0).stdout.contains("GeneratorExit"), is_found);
    }
}

#[test(slow)]
fn a_worker_that_dies_is_replaced_and_its_input_kept() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "aborts");
    scratch.write("seeds/input", tar_of([Entry::file("trigger", "data")]));
    let run =
        scratch.stdfuzz("fuzz tar --stdlib lib --seeds seeds --runs 600 --jobs 2 --json").exits(0);
    assert!(run.json()["stats"]["execs"].as_u64().unwrap() >= 600);
    let folder = run.finding("kills the interpreter")["path"].as_str().unwrap().to_owned();
    assert!(
        std::fs::read(scratch.path(&folder).join("input"))
            .unwrap()
            .windows(7)
            .any(|name| name == b"trigger")
    );
}

#[test]
fn what_a_campaign_writes_is_ignored_by_git() {
    let scratch = Scratch::new();
    let git = |arguments: &[&str]| scratch.command("git").args(arguments).output().unwrap();
    assert!(git(&["init", "-q"]).status.success());
    assert!(!scratch.stdfuzz("fuzz zip --runs 500 --jobs 1 --seed 1 --json").findings().is_empty());
    assert_eq!(git(&["status", "--porcelain"]).stdout, b"");
}

#[test(slow)]
fn the_search_aims_at_a_comparison_on_a_changed_line_in_a_rare_branch() {
    let (scratch, python) = (Scratch::new(), crate::common::release("3.13.16"));
    let change = ("up_name_crc == filename_crc", "up_name_crc in (0x1234567, filename_crc)");
    scratch.patch(&python, "zipfile", change);
    let arguments = format!("fuzz zip --python {python} --stdlib lib --runs 15000");
    scratch.search_until(&arguments, &["only with --stdlib"]);
}

#[test]
fn ctrl_c_ends_a_campaign_with_its_summary() {
    let arguments = format!("fuzz zip --time forever --python {}", *PYTHON);
    assert!(!Scratch::new().search_until(&arguments, &["found:"]).exits(0).findings().is_empty());
}
