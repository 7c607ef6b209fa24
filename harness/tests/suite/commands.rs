//! The `commands` group: planted faults in quoting and in launches. No command or script is run.

use crate::common::{Scratch, case_of, found_after, release};
use crate::http::{Fault, assert_each_is_found};

pub fn fixtures() -> Vec<(&'static str, Vec<u8>)> {
    let split = |text: &str| case_of("shell", "split", text).encode();
    vec![
        ("shlex-parsing-rules", split("a\\\nb")),
        ("shlex-open-quote", split("a#'")),
        ("shlex-last-backslash", split("a\\")),
    ]
}

#[test]
fn faults_in_quoting_splitting_and_launching_are_reported() {
    let faults: [Fault; _] = [
        ("shlex", (r"[^\w@%+=:,./-]", r"[^\w@%+=:,./;-]"), "a;b", "by shlex.quote(value)"),
        (
            "shlex",
            ("self.escapedquotes = '\"'", "self.escapedquotes = ''"),
            r#""a\\b""#,
            "other values",
        ),
        ("subprocess", (r#" or ("\t" in arg)"#, ""), "a\tb", "by subprocess.list2cmdline(value)"),
        (
            "platform",
            ("    target = _follow_symlinks(target)\n", ""),
            "-a",
            "by platform.architecture",
        ),
    ];
    assert_each_is_found("shell", &faults);
}

#[test]
fn a_script_that_quotes_badly_has_a_reproducer() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, "venv", ("quote = shlex.quote", "quote = \"'{}'\".format"));
    scratch.write("input", case_of("venv", "name", "a';'b").encode());
    let run = scratch.stdfuzz(&format!("minimize input --json --stdlib lib --python {python}"));
    let finding = run.finding("lets a value add fields");
    // The patched module has no scripts beside it, as a checkout would.
    let scripts = python.replace("bin/python3", "lib/python3.13/venv/scripts");
    std::os::unix::fs::symlink(scripts, scratch.path("lib/venv/scripts")).unwrap();
    scratch.reproduce(&python, &finding, Some("lib")).exits(1);
    scratch.reproduce(&python, &finding, None).exits(0);
}

#[test]
fn a_hang_on_every_input_is_confirmed() {
    let case = case_of("shell", "split", "a");
    let finding = found_after("shlex", ("if token == self.eof:", "if False:"), &case);
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
}
