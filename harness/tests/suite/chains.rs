//! The next step after a finding is tried in the jail, and the audit's report tells of it.

use serde_json::Value;
use stdfuzz_targets::tar::{Entry, kind};

use crate::common::{Scratch, release, tar_of};

const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published");

fn chains(finding: &Value) -> Vec<String> {
    finding["chains"].as_array().unwrap().iter().map(ToString::to_string).collect()
}

/// It makes links unchecked, and `check` says whether it may write a file.
fn extractor(scratch: &Scratch, check: &str) -> Value {
    let code = format!(
        "import os, tarfile
INPUT, RAISES = 'tar', (tarfile.TarError, OSError)
def extract_all(archive, dest):
    with tarfile.open(archive) as tar:
        for it in tar:
            path = dest / it.name
            if it.issym() and '/' not in it.name:
                os.symlink(it.linkname, path)
            elif it.isfile() and {check}:
                path.write_bytes(tar.extractfile(it).read())
"
    );
    scratch.write("unpack.py", code);
    scratch.write("input", tar_of([Entry::link("up", kind::SYMLINK, "..")]));
    scratch.stdfuzz("minimize input --target unpack.py --json").exits(0).finding("leaves a link")
}

#[test]
fn a_link_and_a_write_that_follows_it_are_one_chain_and_a_check_that_holds_is_a_lead() {
    let scratch = Scratch::new();
    let finding = extractor(&scratch, "'..' not in it.name and it.name[0] != '/'");
    let [write, second] = &chains(&finding)[..] else { panic!("{finding:#}") };
    assert!(write.contains("an ordinary write") && write.contains("canary"), "{write}");
    assert!(second.contains("a second archive") && second.contains("was overwritten"), "{second}");
    assert_eq!(finding["leads"], serde_json::json!([]));

    let scratch = Scratch::new();
    let finding = extractor(&scratch, "path.resolve().is_relative_to(dest)");
    assert_eq!(chains(&finding).len(), 1);
    assert!(finding["leads"][0].as_str().unwrap().starts_with("a second archive"));

    let report = scratch.stdfuzz("report --markdown").exits(0).stdout;
    let sections: Vec<_> = report.split("\n## ").collect();
    assert!(sections[1].contains("a link that leads outside the destination"), "{report}");
    assert!(
        sections[2].contains("an ordinary write") && !sections[2].contains("second"),
        "{report}"
    );
    assert!(sections[5].contains("a second archive"), "{report}");
}

#[test]
fn two_changes_that_are_each_harmless_alone_are_one_chain() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.edit(&python, "shlex", |stock| {
        let first = stock.replace(
            "    lex.whitespace_split = True\n",
            "    lex.whitespace_split = True\n    lex.is_odd = 'z' in s\n",
        );
        first.replace(
            "    def __iter__(self):\n",
            "    def __iter__(self):\n        assert not getattr(self, 'is_odd', False)\n",
        )
    });
    scratch.write(
        "words.py",
        "import shlex\nINPUT = 'text'\ndef fuzz_split(text):\n    shlex.split(text)\n",
    );
    scratch.write("input", "z");
    let replay = format!("replay input --target words.py --stdlib lib --python {python} --json");
    let finding = scratch.stdfuzz(&replay).finding("AssertionError");
    let [chain] = &chains(&finding)[..] else { panic!("{finding:#}") };
    assert!(chain.contains("in shlex.__iter__") && chain.contains("in split"), "{chain}");
}

#[test]
fn a_published_link_reaches_a_canary_and_a_name_that_a_check_misses_is_written() {
    let scratch = Scratch::new();
    for (id, version, words) in [
        ("CVE-2025-4138", "3.13.3", "an ordinary write"),
        ("CVE-2025-8291", "3.13.9", "did not see"),
    ] {
        let run = scratch
            .stdfuzz(&format!("replay {PUBLISHED}/{id} --python {} --json", release(version)));
        let finding = run.findings().into_iter().find(|it| it["published"] == id).unwrap();
        assert!(chains(&finding).iter().any(|it| it.contains(words)), "{finding:#}");
    }
}
