//! The command line's contract, and what it does with bad input.

use std::fs;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, need_filters, tar_of};
use stdfuzz_targets::tar::{Entry, kind};
use stdfuzz_targets::{Model, zip};

#[test]
fn wrong_usage_exits_2_and_names_the_cause() {
    let scratch = Scratch::new();
    scratch.write("file", "text");
    scratch.write("newer", "stdfuzz-case 99\n");
    scratch.write("checkout/Lib/os.py", "");
    scratch.write("checkout/Include/patchlevel.h", "#define PY_MINOR_VERSION        99\n");
    scratch.write("broken/tarfile.py", "def");
    fs::create_dir(scratch.path("empty")).unwrap();
    fs::File::create(scratch.path("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    for (arguments, cause) in [
        ("replay missing", "missing: No such file"),
        ("replay file missing", "missing: No such file"),
        ("replay empty", "empty holds no files"),
        ("replay huge", "over the size limit of 256 MiB"),
        ("replay newer", "format version 99"),
        ("replay /dev/null", "not a regular file"),
        ("replay file --target rar", "unknown target"),
        ("replay file --fail-on bad", "security-candidate"),
        ("show missing", "No such file"),
        ("minimize missing", "No such file"),
        ("minimize file --out file", "--out file cannot be written"),
        ("fuzz rar", "unknown target; the targets are tar, pax, zip"),
        ("fuzz --time soon", "90s"),
        ("fuzz --jobs 0", "--jobs"),
        ("fuzz --seeds missing", "No such file"),
        ("fuzz --out file/out", "--out file/out cannot be written"),
        ("fuzz --python missing", "--python missing was not found"),
        ("fuzz --python ./file", "is not an executable file"),
        ("fuzz --python true", "is not CPython"),
        ("fuzz --python sh", "is not CPython"),
        ("doctor --stdlib missing", "--stdlib missing"),
        ("doctor --stdlib file", "neither a folder nor a .py file"),
        ("doctor --stdlib empty", "holds no module of the standard library"),
        ("doctor --stdlib checkout", "is the library of CPython 3.99"),
        ("show file --baseline python3", "show takes no --baseline"),
        ("--baseline-stdlib lib report", "report takes no --baseline-stdlib"),
        ("status --stdlib lib", "status takes no --stdlib"),
        ("bisect file --python python3", "bisect takes no --python"),
        ("python list --jail chroot", "python takes no --jail"),
        ("completions bash --json", "completions takes no --json"),
        ("doctor --stdlib broken", "SyntaxError"),
    ] {
        let run = scratch.stdfuzz(arguments).exits(2);
        assert!(run.stderr.contains(cause) && run.stdout.is_empty(), "{arguments}: {run:?}");
    }
    assert!(!scratch.path("corpus").exists());
}

#[test]
fn empty_and_corrupt_files_are_ordinary_inputs() {
    let scratch = Scratch::new();
    scratch.write("in/empty", "");
    scratch.write("in/text", "not an archive\r\n");
    scratch.write("in/gzip", b"\x1f\x8b\x08damaged");
    let report = scratch.stdfuzz("replay in --json").exits(0).json();
    assert_eq!(report["inputs"].as_array().unwrap().len(), 3);
    assert!(report["stats"]["execs"].as_u64().unwrap() > 50);
    scratch.stdfuzz("show in/empty").exits(0);
}

#[test]
fn a_file_is_recognised_by_content() {
    let scratch = Scratch::new();
    scratch.write("a.zip", tar_of([Entry::file("member", "data")]));
    scratch.write("b.TAR", zip::Archive::of([("member", "data")]).write());
    for (file, target) in [("a.zip", "tar"), ("b.TAR", "zip")] {
        let views =
            scratch.stdfuzz(&format!("show {file} --json")).exits(0).json()["views"].clone();
        assert_eq!((views.as_array().unwrap().len(), &views[0]["target"]), (1, &target.into()));
        let read = &views[0]["calls"][0];
        let member = r#"(name b"member", data (crc 2918445923, length 4), kind "file", size 4)"#;
        assert_eq!(read["cpython"][0], member);
        assert_eq!(read["cpython"], read["reference"]);
    }
}

#[test]
fn a_hostile_name_stays_text() {
    let scratch = Scratch::new();
    let name = "\x1b[2J\"\"\"\n'); open('owned', 'w') #\\";
    // Every other name is read right, so that reduction has to keep this one.
    scratch.overlay("tarfile", "renames");
    let patched = fs::read_to_string(scratch.path("lib/tarfile.py")).unwrap();
    scratch.write(
        "lib/tarfile.py",
        patched.replace("== \"trigger\"", &format!("== \"{}\"", name.as_bytes().escape_ascii())),
    );
    scratch.write("\x1b[31minput", tar_of([Entry::file(name, "data")]));

    for command in ["show", "replay", "minimize"] {
        let run = scratch.stdfuzz(&format!("{command} \x1b[31minput --stdlib lib"));
        assert!(run.stdout.contains("\\x1b[2J"), "{run:?}");
        assert!(!run.stdout.contains('\x1b') && !run.stderr.contains('\x1b'), "{run:?}");
    }
    let finding =
        scratch.stdfuzz("minimize \x1b[31minput --stdlib lib --json").finding("gives other values");
    assert_eq!(finding["class"], "security-candidate");
    assert!(!scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1).stderr.contains('\x1b'));
    assert!(!scratch.path("owned").exists());
}

#[test]
fn a_stored_finding_replays_and_its_script_is_never_run() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    let finding = scratch
        .stdfuzz("minimize input --stdlib lib --out out --json")
        .finding("gives other values");
    let folder = finding["path"].as_str().unwrap();
    assert_eq!(folder, format!("out/crashes/tar/{}", finding["id"].as_str().unwrap()));
    for file in ["finding.json", "case", "input", "repro.py", "report.md"] {
        assert!(scratch.path(folder).join(file).is_file(), "{file}");
    }
    scratch.write(&format!("{folder}/repro.py"), "import sys; sys.exit(0)");

    let again = scratch.stdfuzz("replay out/crashes --stdlib lib --json").exits(1);
    assert_eq!(
        (&again.findings()[0]["id"], &again.findings()[0]["class"]),
        (&finding["id"], &finding["class"])
    );
    assert_eq!(again.json()["inputs"][0]["result"], "reproduced");
    scratch.stdfuzz(&format!("replay {folder} --stdlib lib --fail-on security")).exits(0);
    assert!(
        scratch.stdfuzz(&format!("replay {folder}")).exits(0).stdout.contains(": not reproduced")
    );
}

#[test]
fn an_overlay_replaces_a_frozen_module_and_is_not_written_to() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("posixpath", "blind_commonpath");
    scratch.write("input", tar_of([Entry::link("a", kind::SYMLINK, "..")]));
    assert!(!scratch.stdfuzz("replay input").stdout.contains("leads outside"));
    for overlay in ["lib", "lib/posixpath.py"] {
        let run = scratch.stdfuzz(&format!("replay input --stdlib {overlay} --json")).exits(1);
        assert_eq!(run.finding("leads outside")["class"], "security");
        assert!(
            run.stderr.contains("lib/posixpath.py (--stdlib)")
                && run.stderr.contains("module: tarfile from /")
        );
    }
    assert_eq!(fs::read_dir(scratch.path("lib")).unwrap().count(), 1);
}

#[test]
fn a_package_as_an_overlay_brings_all_its_modules_and_none_beside_it() {
    let scratch = Scratch::new();
    scratch.edit(&PYTHON, "json", |stock| stock);
    scratch.patch(&PYTHON, "json.decoder", ("        return obj\n", "        return obj or 7\n"));
    scratch.write("lib/re.py", "raise SystemExit");
    scratch.write("input", "[]");
    let run = scratch.stdfuzz("replay input --target json --stdlib lib/json --json").exits(1);
    assert_eq!(run.findings()[0]["where"][0]["code"], "return obj or 7");
}

#[test]
fn an_overlay_reaches_the_import_system_itself() {
    let scratch = Scratch::new();
    let library = crate::common::ask(&PYTHON, "import os; print(os.path.dirname(os.__file__))");
    for module in ["zipimport.py", "importlib/_bootstrap_external.py"] {
        let stock = fs::read_to_string(format!("{library}/{module}")).unwrap();
        let path = scratch.write(
            &format!("lib/{module}"),
            stock.clone() + "\nraise SystemError('the patch ran')\n",
        );
        assert!(
            scratch
                .stdfuzz("doctor tar import --stdlib lib")
                .exits(2)
                .stderr
                .contains("the patch ran"),
            "{module}"
        );
        fs::write(path, stock + "\n# patched\n").unwrap();
    }
    let run = scratch.stdfuzz("doctor tar import --stdlib lib").exits(0);
    assert!(run.stderr.contains("module: importlib._bootstrap_external from"), "{run:?}");
}

#[test]
fn what_an_interpreter_lacks_is_never_shown_as_clean() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "without_filters");
    scratch.overlay("bz2", "no_codec");
    scratch.write("plain", tar_of([Entry::file("a", "data")]));
    scratch.write("packed", include_bytes!("../../../seeds/tar/file.tar.bz2"));

    let run = scratch.stdfuzz("replay plain --stdlib lib").exits(0);
    assert!(run.stdout.contains("plain: could not tell"), "{run:?}");
    assert!(run.stderr.contains("no extraction filters: tar extraction was not examined"));
    let run = scratch.stdfuzz("replay packed --stdlib lib").exits(3);
    assert!(
        run.stdout.contains("could not tell") && run.stderr.contains("no bz2 module"),
        "{run:?}"
    );
}

#[test]
fn a_venv_works() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .command(&*PYTHON)
            .args(["-m", "venv", "--without-pip", "venv"])
            .status()
            .unwrap()
            .success()
    );
    assert!(
        scratch
            .stdfuzz("doctor tar --python venv/bin/python")
            .exits(0)
            .stdout
            .contains("Ready to fuzz")
    );
}

#[test]
fn encryption_is_not_shown_as_clean() {
    let scratch = Scratch::new();
    let mut encrypted = zip::Archive::of([("a", "twelve bytes and more")]);
    encrypted.records[0].fields.insert(zip::Field::Flags, zip::Value::Exact(1));
    scratch.write("encrypted", encrypted.write());
    let run = scratch.stdfuzz("replay encrypted").exits(0);
    assert!(
        run.stdout.contains("could not tell") && run.stdout.contains("is encrypted"),
        "{run:?}"
    );
}

#[test]
fn a_patch_that_breaks_everything_does_not_look_like_a_fix() {
    need_filters();
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "refuses_everything");
    scratch.write("input", tar_of([Entry::file("a", "data")]));
    let run = scratch.stdfuzz("replay input --stdlib lib").exits(3);
    assert!(
        run.stdout.contains("could not tell") && run.stdout.contains("fails on an ordinary tar"),
        "{run:?}"
    );
}

#[test]
fn a_broken_patch_fixes_no_published_bug() {
    let python = crate::common::release("3.13.3");
    let scratch = Scratch::new();
    let stock =
        fs::read_to_string(crate::common::ask(&python, "import tarfile; print(tarfile.__file__)"));
    scratch.write("lib/tarfile.py", stock.unwrap().replace("def extractall(", "def renamed("));
    let bug = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published/CVE-2024-12718");
    for baseline in [String::new(), format!(" --baseline {python}")] {
        let run = scratch
            .stdfuzz(&format!("replay {bug} --stdlib lib --python {python}{baseline}"))
            .exits(3);
        assert!(run.stdout.contains("untestable") && !run.stdout.contains("(fixed)"), "{run:?}");
    }
}

#[test]
fn files_are_recognised_as_tools_write_them_or_are_not_shown_as_clean() {
    let scratch = Scratch::new();
    let comment = format!("<?xml version=\"1.0\"?><!--{}-->", "a".repeat(2000));
    scratch.write("in/a-plist", comment + "\r\n<plist><string>a\r\nb</string></plist>\r\n");
    // No data, with a window of 4 KiB.
    scratch.write("in/b-zlib", b"\x48\x89\x03\0\0\0\0\x01");
    scratch.write("in/c-text", "--incognito");
    let report = scratch.stdfuzz("replay in --json --fail-on unconfirmed").exits(0).json();
    let results = [0, 1, 2].map(|at| report["inputs"][at]["result"].as_str().unwrap());
    assert_eq!(results, ["not-reproduced", "not-reproduced", "could-not-tell"], "{report:#}");
    assert!(report["inputs"][2]["not_examined"].to_string().contains("--target"));
}

#[test]
fn completions_and_man_pages_know_the_commands_and_targets() {
    let scratch = Scratch::new();
    let script = scratch.stdfuzz("completions bash").exits(0).stdout;
    assert!(["--max-disk", "http-client", "protocol"].iter().all(|word| script.contains(word)));
    scratch.stdfuzz("manual man").exits(0);
    assert!(std::fs::read_to_string(scratch.path("man/stdfuzz-fuzz.1")).unwrap().contains("seeds"));
}

#[test]
fn help_lists_only_the_flags_that_a_command_honours() {
    let help = |command: &str| Scratch::new().stdfuzz(&format!("{command} --help")).exits(0).stdout;
    assert!(help("fuzz").contains("--baseline <") && help("show").contains("--python <"));
    assert!(!help("show").contains("--baseline <") && !help("triage").contains("--python <"));
}

#[test]
fn the_cache_holds_only_stock_code_and_hides_no_edit() {
    let scratch = Scratch::new();
    scratch.write("input", "<plist><true/></plist>");
    scratch.patch(&PYTHON, "plistlib", ("self.add_object(True)", "1 / 0"));
    scratch.write("own.py", "def fuzz_it(data): return 1");
    let replay = |more: &[&str]| {
        let mut command = scratch.command(STDFUZZ);
        command.env("STDFUZZ_CACHE", scratch.path("cache"));
        command.args(["replay", "input", "--json", "--python", &PYTHON]).args(more);
        Run::from(command.output().unwrap()).findings().len()
    };
    assert_eq!(replay(&["--target", "own.py"]), 0);
    assert!(!scratch.path("cache").exists());
    assert_eq!([replay(&[]), replay(&["--stdlib", "lib"]), replay(&[])], [0, 1, 0]);
    assert!(scratch.path("cache").exists());
    scratch.write("own.py", "def fuzz_it(data): return data and 1 / 0");
    assert_eq!(replay(&["--target", "own.py"]), 1);
}
