//! `stdfuzz diff` on a package: between two environments, with a patch, and in its own checkout.

use serde_json::Value;

use crate::common::{Run, Scratch, release};

const READER: &str = r#"
import functools, re
@functools.cache
def pattern():
    return re.compile(r"[a-z]+\Z")
def read(text):
    found = pattern()
    return found.match(text) is not None
"#;
const FAULT: (&str, &str) = ("+\\Z", "*\\Z");
const TARGET: &str = "import reader\nINPUT = 'text'\nSEEDS = ['word', '']\n\
                      def fuzz_read(text):\n    return reader.read(text)\n";
const SIDES: &str = "--python new/bin/python3 --baseline old/bin/python3";

fn installed(side: &str, file: &str) -> String {
    format!("{side}/lib/python3.13/site-packages/{file}")
}

/// Both have the same reader.
fn environments() -> Scratch {
    let scratch = Scratch::new();
    for side in ["old", "new"] {
        scratch.shell(&format!("{} -m venv --without-pip {side}", release("3.13.16"))).exits(0);
        scratch.write(&installed(side, "reader/__init__.py"), READER);
    }
    scratch.write("own.py", TARGET);
    scratch
}

fn diff(scratch: &Scratch, arguments: &str) -> Run {
    scratch.stdfuzz(&format!("diff {arguments} --json --jobs 1 --seed 1 --runs 100"))
}

/// Returns that change.
fn assert_only_the_fault(run: Run) -> Value {
    let changes = run.exits(1).json()["changes"].clone();
    let [change] = &changes.as_array().unwrap()[..] else { panic!("{changes:#}") };
    let place = &change["where"][0];
    assert_eq!([&place["file"], &place["function"]], ["reader/__init__.py", "pattern"]);
    assert_eq!(change["where_is_a_guess"], false);
    change.clone()
}

#[test]
fn two_environments_differ_in_the_packages_that_the_target_imports() {
    let scratch = environments();
    scratch.write(&installed("new", "other.py"), "VALUE = 1\n");
    assert_eq!(diff(&scratch, &format!("own.py {SIDES}")).exits(0).json()["changed_lines"], 0);
    assert!(diff(&scratch, SIDES).exits(2).stderr.contains("only in their installed packages"));

    scratch.write(&installed("new", "reader/__init__.py"), READER.replace(FAULT.0, FAULT.1));
    assert_only_the_fault(diff(&scratch, &format!("own.py {SIDES}")));

    // Only the first call runs the fault's line, and each runs the harmless one.
    let faulty = READER.replace(FAULT.0, FAULT.1).replace("is not None", "!= None");
    scratch.write(&installed("new", "reader/__init__.py"), faulty);
    let change = assert_only_the_fault(diff(&scratch, &format!("own.py {SIDES}")));
    let python = |side| scratch.path(side).join("bin/python3").to_str().unwrap().to_owned();
    assert_eq!(["old", "new"].map(|it| scratch.reproduce(&python(it), &change, None).code), [0, 1]);
}

#[test]
fn a_change_in_a_packages_data_is_seen() {
    let scratch = environments();
    let reader = "WORDS = open(__path__[0] + '/words.txt').read().split()\n\
                  def read(text):\n    return text in WORDS\n";
    for (side, words) in [("old", "word"), ("new", "other")] {
        scratch.write(&installed(side, "reader/__init__.py"), reader);
        scratch.write(&installed(side, "reader/words.txt"), words);
    }
    let run = diff(&scratch, &format!("own.py {SIDES}")).exits(1);
    assert_eq!(run.json()["changes"][0]["kind"], "different");
}

#[test]
fn a_packages_checkout_is_compared_with_its_head_and_with_a_patch() {
    let scratch = environments();
    scratch.write("project/src/reader/__init__.py", READER);
    let git = "cd project && git -c user.name=a -c user.email=a@example.invalid";
    scratch.shell(&format!("{git} init -q && git add . && (cd .. && {git} commit -qm a)")).exits(0);
    scratch.write("project/src/reader/__init__.py", READER.replace(FAULT.0, FAULT.1));
    scratch.shell(&format!("{git} diff >../fault.patch")).exits(0);
    for given in ["--stdlib project/src/reader", "--stdlib project/src", "--patch fault.patch"] {
        assert_only_the_fault(diff(&scratch, &format!("own.py {given} --python old/bin/python3")));
    }

    // As an editable package has them.
    std::fs::remove_dir_all(scratch.path(&installed("old", "reader"))).unwrap();
    let folders = ["project", "project/src"].map(|it| scratch.path(it).display().to_string());
    scratch.write(&installed("old", "reader.pth"), folders.join("\n"));
    assert_only_the_fault(diff(
        &scratch,
        "own.py --stdlib project/src/reader --python old/bin/python3",
    ));
}

#[test]
fn a_new_crash_is_no_fix_of_what_lay_beyond_it() {
    let scratch = environments();
    let hungry = "def read(text):\n    size = SIZES.get(text, 1 << 28)\n    return len(bytes(size))\n\
                  SIZES = {'word': 1}\n";
    scratch.write(&installed("old", "reader/__init__.py"), hungry);
    let failing = hungry.replace(".get(text, 1 << 28)", "[text]");
    scratch.write(&installed("new", "reader/__init__.py"), failing);
    let changes = diff(&scratch, &format!("own.py {SIDES}")).exits(1).json()["changes"].clone();
    let kinds: Vec<_> = changes.as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["invariant-broken"], "{changes:#}");
}
