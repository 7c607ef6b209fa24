//! `scan`, and the plugin whose commands read its JSON.

use std::fs;
use std::path::Path;

use serde_json::Value;
use stdfuzz_targets::tar;

use crate::common::{PYTHON, Scratch, tar_of};

const PLANTED: &str = "\
import os as system_calls
from subprocess import run as start


class Tool:
    def use(self, name, stream, size):
        start([name])
        system_calls.symlink(name, 'link')
        open(name, 'wb').close()
        open(name).close()
        stream.read(size)
        stream.read(4)
        exec(name)
        name.open('wb'); popen(name); popen('true')
from os import *
";

fn places_in<'a>(report: &'a Value, file: &str) -> Vec<&'a Value> {
    report["places"].as_array().unwrap().iter().filter(|it| it["file"] == file).collect()
}

#[test]
fn each_place_is_a_finding_held_or_never_reached_and_new_or_unchanged() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "escapes");
    scratch.shell("cp -r lib old").exits(0);
    scratch.write("old/planted.py", PLANTED.replace("start([name])", "pass"));
    scratch.write("lib/planted.py", format!("open('imported', 'w')\n{PLANTED}"));
    scratch.write("lib/broken.py", "\ndef (\n");
    scratch.write("seeds/input", tar_of([tar::Entry::file("trigger", "data")]));
    let arguments = "--baseline-stdlib old --target tar --seeds seeds --runs 1 --jobs 1 --json";
    let report =
        scratch.stdfuzz(&format!("scan lib --python {} {arguments}", *PYTHON)).exits(0).json();

    let row =
        |it: &Value| format!("{} {} {} {}", it["line"], it["kind"], it["result"], it["status"]);
    let rows = |file| places_in(&report, file).into_iter().map(|it| row(it).replace('"', ""));
    assert_eq!(
        rows("planted.py").collect::<Vec<_>>(),
        [
            "1 write unreached new",
            "8 launch unreached new",
            "9 link unreached unchanged",
            "10 write unreached unchanged",
            "12 allocate unreached unchanged",
            "14 load unreached unchanged",
            "15 launch unreached unchanged",
            "15 launch unreached unchanged",
            "15 write unreached unchanged",
        ]
    );
    assert_eq!(places_in(&report, "planted.py")[1]["function"], "Tool.use");
    assert!(!scratch.path("imported").exists());
    assert_eq!(rows("broken.py").collect::<Vec<_>>(), ["2 file analysis-error analysis-error"]);

    let places = places_in(&report, "tarfile.py");
    let reading = places.iter().find(|it| it["function"] == "_FileInFile.read").unwrap();
    assert_eq!(reading["result"], "held");
    let findings = report["findings"].as_array().unwrap();
    let escape = findings.iter().find(|it| it["oracle"] == "boundary").unwrap();
    let is_blamed = |it: &&&Value| it["findings"].as_array().unwrap().contains(&escape["id"]);
    let blamed = places.iter().find(is_blamed).unwrap();
    assert_eq!((&blamed["result"], &blamed["kind"]), (&"finding".into(), &"write".into()));
}

#[test]
fn code_that_runs_where_no_oracle_can_judge_it_has_not_held() {
    let scratch = Scratch::new();
    let planted = "def decode(self, s, _w=WHITESPACE.match):\n        eval('1')\n";
    scratch.patch(
        &PYTHON,
        "json.decoder",
        ("def decode(self, s, _w=WHITESPACE.match):\n", planted),
    );
    let scan = format!("scan lib --python {} --target json --runs 5 --jobs 1 --json", *PYTHON);
    let report = scratch.stdfuzz(&scan).exits(0).json();
    let [place] = places_in(&report, "json/decoder.py")[..] else { panic!("{report:#}") };
    assert_eq!((&place["result"], &place["reached_by"][0]), (&"unreached".into(), &"json".into()));
}

#[test]
fn a_module_that_does_not_load_keeps_no_other_from_being_scanned_and_passes_no_gate() {
    let scratch = Scratch::new();
    scratch.write("lib/plistlib.py", "def (\n");
    let scan = format!("scan lib --python {} --target plist --target json --runs 5", *PYTHON);
    let run = scratch.stdfuzz(&format!("{scan} --jobs 1 --fail-on security")).exits(3);
    assert!(run.stdout.contains("analysis-error  plistlib.py:1"), "{run:?}");
    assert!(run.stderr.contains("the plist target was not examined"), "{run:?}");
    assert!(scratch.path("corpus/json").exists());
}

#[test(slow)]
fn each_command_of_the_plugin_runs_and_names_only_fields_that_its_json_has() {
    let scratch = Scratch::new();
    scratch.plant();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../plugin/commands");
    let replayed = scratch.stdfuzz("replay seeds/input --stdlib lib --json").exits(1).stdout;
    let fields = replayed + "\"places\" \"notices\"";
    for name in ["scan", "archive", "protocol", "resource", "audit", "reproduce"] {
        let text = fs::read_to_string(folder.join(format!("{name}.md"))).unwrap();
        let mut quoted = text.split('`').skip(1).step_by(2);
        let command = quoted.next().unwrap().strip_prefix("stdfuzz ").unwrap();
        // The flags are parsed, and the folder that is not there ends it.
        let ending = if name == "reproduce" { "missing" } else { "--seeds missing" };
        let run = scratch.stdfuzz(&command.replace("$ARGUMENTS", ending)).exits(2);
        assert!(run.stderr.starts_with("stdfuzz: ") && run.stderr.contains("missing"), "{run:?}");
        quoted.for_each(|it| assert!(fields.contains(&format!("\"{it}\"")), "{name}: {it}"));
    }
}

#[test]
fn a_place_has_the_memory_that_it_takes_and_not_an_exception_of_the_next_line() {
    let module = "
def make(size):
    room = bytearray(size)
    return room[0]
";
    let target = "
import colorsys
INPUT = 'text'
def fuzz_make(text):
    colorsys.make({'none': 0, 'vast': 1 << 28}.get(text, 1))
";
    for (seed, result) in [("none", "held"), ("vast", "finding")] {
        let scratch = Scratch::new();
        scratch.write("lib/colorsys.py", module);
        scratch.write("own.py", target);
        scratch.write("seeds/input", seed);
        let arguments = "--target own.py --seeds seeds --runs 1 --jobs 1 --json";
        let report = scratch.stdfuzz(&format!("scan lib --python {} {arguments}", *PYTHON)).json();
        assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report:#}");
        assert_eq!(places_in(&report, "colorsys.py")[0]["result"], result);
    }
}
