//! What `scripts/bench` makes of saved measurements. Nothing is timed here.

use std::fs;

use serde_json::{Value, json};

use crate::common::{PYTHON, Run, Scratch};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts");
const BUG: &str = "CVE-2024-0450";

fn save(scratch: &Scratch, key: &str, result: &Value) {
    scratch.write(&format!("work/results/{key}.json"), result.to_string());
}

/// Runs one part with no program behind it, so it can only use what is saved.
fn bench(scratch: &Scratch, part: &str) -> Run {
    scratch.write("program", "");
    let code = "import sys; from benchmark import cli, jail; jail.require = int; cli.main()";
    let options = "--releases none --work work --stdfuzz program --bridge program --only 3.12.1";
    let mut command = scratch.command(&*PYTHON);
    command.env("PYTHONPATH", SCRIPTS).args(["-B", "-c", code, part, "--seeds", "1"]);
    Run::from(command.args(options.split(' ')).output().unwrap()).exits(0)
}

/// The name under which the results of that program are kept.
fn build_name(scratch: &Scratch) -> String {
    bench(scratch, "report");
    let folder = fs::read_dir(scratch.path("work/programs")).unwrap().next().unwrap().unwrap();
    folder.file_name().into_string().unwrap()
}

#[test]
fn two_jobs_and_two_campaigns_are_each_compared_with_one_job_of_the_same_seed() {
    let scratch = Scratch::new();
    let build = build_name(&scratch);
    for (layout, seed, execs, triage_s) in
        [("1", 1, 10, 60), ("1", 2, 20, 0), ("2", 1, 18, 0), ("2", 2, 30, 60), ("apart", 2, 32, 0)]
    {
        let stats =
            json!({"execs": execs, "seconds": 120, "triage_s": triage_s, "first_exec_s": 1});
        let result = json!({"limit_s": 120, "stats": stats});
        save(&scratch, &format!("{build}/scaling/120s/{layout}-{seed}"), &result);
    }
    let report = bench(&scratch, "report").stdout;
    for row in ["120 s | 1.65 (1.80, 1.50) |", "out | 1.45 (0.90, 2.00) |", "over one | 1.60 |"] {
        assert!(report.contains(row), "{report}");
    }
}

#[test]
fn speed_is_given_for_the_best_turns_and_turn_by_turn() {
    let scratch = Scratch::new();
    let costs =
        json!({"bare": [40, 70, 90], "atheris": [150, 160, 170], "stdfuzz": [100, 100, 120]});
    save(&scratch, &format!("{}/speed/cost-zip", build_name(&scratch)), &costs);
    let report = bench(&scratch, "report").stdout;
    let row = "| zip | 3 | 40 µs | 150 µs | 100 µs | 0.40 (0.70, from 0.40 to 0.75) | 1.50 (1.50, ";
    assert!(report.contains(row), "{report}");
}

#[test]
fn a_miss_counts_against_the_median() {
    let scratch = Scratch::new();
    let build = build_name(&scratch);
    let row_after = |seed: u32, found: Value| {
        let key = format!("{build}/bugs/1200s/3.12.1-zip-{seed}");
        save(&scratch, &key, &json!({"limit_s": 1200, "found": found, "failed": []}));
        bench(&scratch, "report").stdout.lines().find(|it| it.contains(BUG)).unwrap().to_owned()
    };
    assert!(row_after(1, json!({BUG: 4.0})).contains("| 4.0 s | 0 of 1 | not run |"));
    assert!(row_after(2, json!({})).contains("| miss (> 1200 s) | 1 of 2 |"));
    assert!(row_after(3, json!({BUG: 30.0})).contains("| 30 s | 1 of 3 |"));
}

#[test]
fn a_hit_of_the_peer_that_could_not_be_judged_is_no_certain_miss() {
    for (status, is_certain) in [(json!(0), true), (json!(2), false), (Value::Null, false)] {
        let scratch = Scratch::new();
        let key = "atheris/peer/60s/3.12.1-zip-1";
        let hit = json!({"file": "hit", "check": "overlap", "kind": "", "seconds": 1});
        let verdict = json!({"status": status, "cost_s": 1, "claims": []});
        save(&scratch, "atheris/selftest/3.12.1-zip", &json!({}));
        save(&scratch, key, &json!({"limit_s": 60, "stats": {}, "hits": [hit]}));
        save(&scratch, &format!("fixed/{key}"), &json!({"hit": []}));
        save(&scratch, &format!("judged/{key}"), &json!({"verdicts": {"hit": verdict}}));
        bench(&scratch, "peer");
        let report = bench(&scratch, "report").stdout;
        assert!(report.contains("| miss (> 60 s) | 1 of 1 |"), "{report}");
        assert_eq!(report.contains(&format!("not judged ({BUG}: 1)")), !is_certain, "{report}");
    }
}

#[test]
fn a_missed_fault_counts_against_the_score() {
    let code = "from benchmark import score\n\
                print(score.row('it', [{'seconds': it} for it in (1, 2, 30, None, None)]))";
    let mut command = Scratch::new().command(&*PYTHON);
    let output = command.current_dir(SCRIPTS).args(["-B", "-c", code]).output().unwrap();
    assert_eq!(
        Run::from(output).exits(0).stdout.trim(),
        "| it | 5 | 3 | 2 | 30.0 s (1.0 to inf) |"
    );
}
