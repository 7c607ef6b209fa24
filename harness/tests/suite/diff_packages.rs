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

fn assert_its_script_tells(scratch: &Scratch, change: &Value) {
    let python = |side| scratch.path(side).join("bin/python3").to_str().unwrap().to_owned();
    let exits = ["old", "new"].map(|it| scratch.reproduce(&python(it), change, None).code);
    assert_eq!(exits, [0, 1], "{change:#}");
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
    assert_its_script_tells(&scratch, &change);
}

/// Commits `project/`, makes the `edits` in it, and writes those to `edits.patch`.
fn edit_the_project(scratch: &Scratch, edits: &str) {
    let git = "git -c user.name=a -c user.email=a@example.invalid";
    let commit = format!("{git} init -q && git add . && {git} commit -qm a --allow-empty");
    let patch = "git add . && git diff HEAD >../edits.patch";
    scratch.shell(&format!("cd project && {commit} && {edits} && {patch}")).exits(0);
}

/// A package in a namespace, with data and a second module, in both environments and in `project/`.
fn with_words() -> Scratch {
    let scratch = environments();
    let reader = "from .case import lower\n\
                  WORDS = open(__file__.replace('__init__.py', 'words.txt')).read().split()\n\
                  def read(text):\n    return lower(text) in WORDS\n";
    let case = "def lower(text):\n    return text.lower()\n";
    for folder in [installed("old", ""), installed("new", ""), "project/".into()] {
        for (file, text) in [("__init__.py", reader), ("case.py", case), ("words.txt", "word\n")] {
            scratch.write(&format!("{folder}space/words/{file}"), text);
        }
    }
    scratch.write("own.py", TARGET.replace("import reader", "import space.words as reader"));
    scratch
}

const IN_THE_PROJECT: [&str; 3] = [
    "own.py --python old/bin/python3 --stdlib project/space --baseline-stdlib git:HEAD",
    "own.py --python old/bin/python3 --stdlib project/space/words --baseline-stdlib git:HEAD",
    "own.py --python old/bin/python3 --patch edits.patch",
];

#[test]
fn a_change_in_a_packages_data_is_seen_and_not_blamed_on_its_code() {
    let scratch = with_words();
    let edits = "cd space/words && echo other >words.txt && sed -i 's/text.lower()/str.lower(text)/' case.py";
    edit_the_project(&scratch, &format!("({edits})"));
    scratch.shell(&format!("cd {} && {edits}", installed("new", ""))).exits(0);
    for arguments in IN_THE_PROJECT.into_iter().chain([&*format!("own.py {SIDES}")]) {
        let review = diff(&scratch, arguments).exits(1).json();
        assert_eq!(review["changes"][0]["where_is_a_guess"], true, "{arguments}: {review:#}");
    }
}

#[test]
fn a_module_that_was_deleted_is_not_taken_from_the_installed_package() {
    let scratch = with_words();
    edit_the_project(&scratch, "rm space/words/case.py");
    for arguments in IN_THE_PROJECT {
        let said = diff(&scratch, arguments).exits(3).stderr;
        assert!(said.contains("cannot be imported: ModuleNotFoundError"), "{arguments}: {said}");
    }
}

#[test]
fn a_new_module_is_compared_and_the_files_around_a_package_are_no_change() {
    let scratch = with_words();
    let helper = r"printf 'def same(text):\n    return text\n' >space/words/same.py";
    let caller = r"sed -i 's/text.lower()/same(text).lower()/; 1i from .same import same' space/words/case.py";
    edit_the_project(
        &scratch,
        &format!("echo a | tee CHANGES >pyproject.toml && {helper} && {caller}"),
    );
    for arguments in IN_THE_PROJECT {
        assert_eq!(diff(&scratch, arguments).exits(0).json()["changed_lines"], 4, "{arguments}");
    }
}

#[test]
fn a_change_to_c_that_was_not_built_is_not_clean() {
    let scratch = with_words();
    scratch.write("project/space/words/quick.c", "int a;\n");
    edit_the_project(&scratch, "echo 'int b;' >space/words/quick.c");
    for arguments in IN_THE_PROJECT {
        let review = diff(&scratch, arguments).exits(3).json();
        assert_eq!(review["uncovered"][0], "space/words/quick.c", "{arguments}");
    }
}

#[test]
fn a_packages_checkout_is_compared_with_its_head_and_with_a_patch() {
    let scratch = environments();
    scratch.write("project/src/reader/__init__.py", READER);
    scratch.write("faulty.py", READER.replace(FAULT.0, FAULT.1));
    edit_the_project(&scratch, "cp ../faulty.py src/reader/__init__.py");
    for given in ["--stdlib project/src/reader", "--stdlib project/src", "--patch edits.patch"] {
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

#[test]
fn a_hunk_that_an_assertion_relies_on_is_not_blamed_for_a_later_crash() {
    let scratch = environments();
    let reader = |version: u8, divisor: &str| {
        format!(
            "def read(text):\n    version = {version}\n    size = len(text)\n    \
             assert version == {version}\n    size += 0\n    return 0 // {divisor}\n"
        )
    };
    scratch.write(&installed("old", "reader/__init__.py"), reader(1, "(size + 1)"));
    scratch.write(&installed("new", "reader/__init__.py"), reader(2, "(size - 1)"));
    let changes = diff(&scratch, &format!("own.py {SIDES}")).exits(1).json()["changes"].clone();
    let [change] = &changes.as_array().unwrap()[..] else { panic!("{changes:#}") };
    assert_eq!(change["where"][0]["line"], 6, "{change:#}");
    assert_eq!(change["where_is_a_guess"], false);
}

const HARNESS: &str = r"
import atheris, reader, tempfile
class Session:
    def look(self, text):
        reader.read(text)
        with tempfile.NamedTemporaryFile() as out:
            reader.write(text, out)
def TestOneInput(data):
    try:
        Session().look(atheris.FuzzedDataProvider(data).ConsumeUnicode(9))
    except ValueError:
        return -1
atheris.Setup([], TestOneInput)
atheris.Fuzz()
";
const WRITER: &str = "def write(text, file):\n    file.write(b'word')\n    return file.name\n";

#[test]
fn a_harness_that_drops_its_results_still_shows_a_change_of_them() {
    let (scratch, reader) = (environments(), format!("{READER}{WRITER}"));
    scratch.write(&installed("old", "reader/__init__.py"), &reader);
    scratch.write("harness.py", HARNESS);
    let review = |(old, new), code| {
        scratch.write(&installed("new", "reader/__init__.py"), reader.replace(old, new));
        diff(&scratch, &format!("harness.py {SIDES}")).exits(code).json()
    };
    for (fault, title) in [
        (FAULT, "gives another result: reader_read"),
        (("b'word'", "b'other'"), "gives another result: file_out"),
        (("= pattern()", "= int(repr(object()))"), "refuses what it accepted: ValueError"),
    ] {
        let changes = review(fault, 1)["changes"].take();
        let [change] = &changes.as_array().unwrap()[..] else { panic!("{changes:#}") };
        assert!(change["title"].as_str().unwrap().contains(title), "{change:#}");
        assert_its_script_tells(&scratch, change);
    }
    assert_eq!(review(("is not None", "!= None"), 0)["stats"]["noise"], 0);
}

#[test(slow)]
fn a_change_is_seen_in_any_style_of_harness_or_else_the_run_is_not_clean() {
    let scratch = environments();
    scratch.write(&installed("new", "reader/__init__.py"), READER.replace("a-z", "0-9"));
    scratch.write("helper.py", "import reader\ndef run(text):\n    reader.read(text)\n");
    scratch.write("plain.py", "import threading  # for a proofreader\nname = 'reader'\n");
    let start = "import plain, atheris, random, traceback\nfrom reader import *\ndef TestOneInput(data):\n    text = data.decode('latin-1')\n    ";
    for (body, code) in [
        ("atheris.FuzzedDataProvider(data).PickValueInList([read])(text)", 1),
        ("[f'{it}' for it in map(read, [text])]\n    return True", 1),
        ("str(pattern().groups or random.random())\n    str(traceback.format_stack())", 0),
        ("import helper\n    helper.run(text)", 3),
    ] {
        scratch.write("harness.py", format!("{start}{body}\n"));
        let review = diff(&scratch, &format!("harness.py {SIDES}")).exits(code).json();
        review["changes"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|it| assert_its_script_tells(&scratch, it));
        assert_eq!(review["stats"]["noise"], 0, "{body}");
    }
}

#[test]
fn a_script_shows_any_audit_event_and_holds_no_address() {
    let scratch = environments();
    let edits = [
        ("    return found", "    __import__('sys').audit('reader.read', text)\n    return found"),
        ("    return found", "    __import__('warnings').warn('old')\n    return found"),
        ("    return found", "    raise KeyError(object())\n    return found"),
    ];
    scratch.write("own.py", format!("{TARGET}RAISES = KeyError\n"));
    for (old, new) in edits {
        scratch.write(&installed("new", "reader/__init__.py"), READER.replace(old, new));
        let change =
            diff(&scratch, &format!("own.py {SIDES}")).exits(1).json()["changes"][0].take();
        assert_its_script_tells(&scratch, &change);
    }
}

#[test(slow)]
fn a_change_that_needs_an_earlier_call_is_shown_with_that_call() {
    let scratch = environments();
    let too_loose = "return SEEN.setdefault(len(text), found.match(text) is not None)";
    let left_over =
        "SEEN[0], last = text, SEEN.get(0)\n    return last != '' and bool(found.match(text))";
    let crash = "if SEEN.setdefault(0, text) != text:\n        raise KeyError\n    return bool(found.match(text))";
    for fault in [too_loose, left_over, crash] {
        let faulty = READER.replace("return found.match(text) is not None", fault);
        scratch.write(&installed("new", "reader/__init__.py"), format!("SEEN = {{}}{faulty}"));
        let change =
            diff(&scratch, &format!("own.py {SIDES}")).exits(1).json()["changes"][0].take();
        assert_eq!(change["earlier"].as_array().unwrap().len(), 1, "{change:#}");
        assert_eq!(change["where"][0]["function"], "read");
        assert_its_script_tells(&scratch, &change);
    }
}
