//! The catalogue of published bugs, on the releases that have them and on those that fixed them.

use std::fs;

use crate::common::{Scratch, case_of, release, tar_of};
use serde_json::Value;
use stdfuzz_targets::Codec;
use stdfuzz_targets::tar::{Entry, Field, kind};

const CATALOGUE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published");

#[test(slow)]
fn each_bug_is_labelled_on_its_affected_release_and_not_on_its_fixed_one() {
    let mut ids = std::collections::BTreeSet::new();
    for folder in fs::read_dir(CATALOGUE).unwrap().map(|entry| entry.unwrap().path()) {
        let bug: Value =
            serde_json::from_slice(&fs::read(folder.join("bug.json")).unwrap()).unwrap();
        let mut fixed = bug["fixed"].as_array().unwrap().iter().filter_map(Value::as_str);
        let branch = &bug["affected"].as_str().unwrap()[..5];
        let fixed = fixed.find(|version| version.starts_with(branch)).map(release);
        let affected = release(bug["affected"].as_str().unwrap());
        assert!(
            include_str!("../../../docs/published.md").contains(bug["summary"].as_str().unwrap())
        );

        // Nothing but its behaviour can name the bug. A plain file goes through every call, so one
        // that is costly names its own.
        let scratch = Scratch::new();
        let input = fs::read(folder.join("input")).unwrap();
        let target = bug["target"].as_str().unwrap();
        let has_its_call = ["superlinear", "out-of-memory", "interpreter-died"]
            .iter()
            .any(|it| bug["symptom"] == *it);
        let case = || {
            case_of(target, "", &input)
                .with_call(serde_json::from_value(bug["call"].clone()).unwrap())
        };
        scratch.write("input", if has_its_call { case().encode() } else { input.clone() });
        let labelled = |python: &str| {
            let findings = scratch
                .stdfuzz(&format!("replay input --json --target {target} --python {python}"))
                .findings();
            findings.into_iter().find(|finding| finding["published"] == bug["id"])
        };
        let finding = labelled(&affected).unwrap_or_else(|| panic!("{} is not found", bug["id"]));
        assert_ne!(finding["class"], "unconfirmed", "{finding:#}");
        assert!(ids.insert(finding["id"].to_string()), "two bugs share an id");
        assert_eq!(fixed.and_then(|it| labelled(&it)), None);
    }
    assert_eq!(ids.len(), 44);
}

#[test]
fn a_bug_that_returns_is_a_regression_and_a_lookalike_is_not() {
    let (old, new) = (release("3.13.13"), release("3.13.16"));
    let scratch = Scratch::new();
    let source = |python| {
        fs::read_to_string(crate::common::ask(python, "import tarfile; print(tarfile.__file__)"))
            .unwrap()
    };
    scratch.write("reverted/tarfile.py", source(&old));
    let run =
        scratch.stdfuzz(&format!("replay {CATALOGUE}/CVE-2026-7774 {CATALOGUE}/CVE-2025-4138 --stdlib reverted --python {new}")).exits(1);
    assert!(
        run.stdout.contains("CVE-2026-7774: affected")
            && run.stdout.contains("CVE-2025-4138: not affected")
    );
    assert!(run.stdout.contains("corpus-regression"));

    scratch.write(
        "lookalike/tarfile.py",
        source(&new) + include_str!("../overlays/trusts_one_link.py"),
    );
    scratch.write("input", tar_of([Entry::link("trigger/", kind::SYMLINK, "..")]));
    let run = scratch.stdfuzz(&format!("replay input --json --stdlib lookalike --python {new}"));
    let finding = run.finding("leaves a link that leads outside");
    assert_eq!((&finding["class"], &finding["published"]), (&"security".into(), &Value::Null));
}

#[test]
fn a_namesake_in_another_folder_changes_no_label() {
    let python = release("3.13.3");
    let scratch = Scratch::new();
    let label = |links: [(&str, u8, &str); 3]| {
        scratch.write("input", tar_of(links.map(|(name, kind, to)| Entry::link(name, kind, to))));
        let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
        run.finding("outside the destination [filter=\"data\"]")["published"].clone()
    };
    for last in ["a", "z"] {
        // The copied link is harmless where it lies, by way of `b/a`.
        let (way, copied) = (("b/a", kind::SYMLINK, "b/b"), "../b/a/../../..");
        let copy = [way, ("e/c", kind::SYMLINK, copied), (last, kind::HARDLINK, "e/c")];
        assert_eq!(label(copy), Value::Null, "{last}");
        let namesake = format!("b/{last}");
        let namesake = (namesake.as_str(), kind::SYMLINK, "x");
        let turned = [("a", kind::SYMLINK, "c/.."), ("c", kind::SYMLINK, "."), namesake];
        assert_eq!(label(turned), "CVE-2025-4138", "{last}");
    }
}

#[test]
fn a_link_that_is_turned_afterwards_changes_no_cause() {
    let python = release("3.13.3");
    let scratch = Scratch::new();
    let links = [("p", "."), ("p/a", "c/.."), ("c", "."), ("p", "e")];
    let replaced = [Entry::file("f", ""), Entry::link("a", kind::HARDLINK, "f")];
    let links = links.map(|(name, to)| Entry::link(name, kind::SYMLINK, to));
    scratch.write("input", tar_of(replaced.into_iter().chain(links)));
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
    assert_eq!(run.finding("through a later link")["published"], "CVE-2025-4138");
    assert!(!run.stdout.contains("in a nested extraction"), "{run:?}");
}

#[test]
fn a_link_is_judged_by_where_it_led_when_it_was_made() {
    let python = release("3.13.3");
    let scratch = Scratch::new();
    let labels = |links: &[(&str, u8, &str)]| {
        let links = links.iter().map(|&(name, kind, to)| Entry::link(name, kind, to));
        scratch.write("input", tar_of(links));
        let findings =
            scratch.stdfuzz(&format!("replay input --json --python {python}")).findings();
        findings.into_iter().map(|it| it["published"].clone()).collect::<Vec<_>>()
    };
    let (soft, hard) = (kind::SYMLINK, kind::HARDLINK);
    let here = ("c", soft, ".");
    // A true hard link, and then a fallback. The original is replaced, so only the copy is judged.
    let way = [("s", kind::DIRECTORY, ""), ("c", soft, "s")];
    let turned = [("a", soft, "c/.."), ("copy", hard, "a"), here, ("a", soft, "x")];
    for links in [&[&way[..], &turned].concat(), &turned[..]] {
        assert!(labels(links).contains(&"CVE-2025-4138".into()), "{links:?}");
    }

    let remade = labels(&[here, ("a/", soft, "c/.."), here]);
    assert!(!remade.is_empty() && !remade.contains(&"CVE-2025-4138".into()));

    let moved = [("a/b", kind::DIRECTORY, ""), ("c", soft, "a/b"), ("c/e", soft, "../../f")];
    let copies = [("c", soft, "a"), ("a/b/k", hard, "c/e"), ("g", hard, "c/e")];
    assert!(labels(&[moved, copies].concat()).contains(&"CVE-2025-4330".into()));
}

#[test]
fn a_hard_link_to_a_setuid_file_is_no_copied_symlink() {
    let python = release("3.13.3");
    let scratch = Scratch::new();
    scratch.overlay_of(&python, "tarfile", "no_filters");
    let members = [Entry::file("b", ""), Entry::link("a", kind::HARDLINK, "b")];
    scratch.write("input", tar_of(members.map(|it| it.with_number(Field::Mode, 0o4755))));
    let run = scratch.stdfuzz(&format!("replay input --json --stdlib lib --python {python}"));
    assert!(
        run.stdout.contains("setuid file") && !run.stdout.contains("nested extraction"),
        "{run:?}"
    );
}

#[test]
fn a_fix_is_owed_by_later_branches_and_by_a_patch_of_any_build_that_has_it() {
    let scratch = Scratch::new();
    let minimize = |bug: &str, python: &str| {
        let arguments = format!("{CATALOGUE}/{bug} --stdlib lib --json --python {python}");
        let findings = scratch.stdfuzz(&format!("minimize {arguments}")).findings();
        findings.into_iter().find(|it| it["published"] == bug).unwrap()["class"].clone()
    };
    scratch.patch(&release("3.13.9"), "plistlib", ("import", "import"));
    assert_eq!(minimize("CVE-2025-13837", &release("3.15")), "corpus-regression");

    // A build with a backport, which its version does not tell of.
    let (old, prefix) = (release("3.13.5"), scratch.path("backport"));
    let copy = format!("cp -a {} {}", old.trim_end_matches("/bin/python3"), prefix.display());
    scratch.shell(&copy).exits(0);
    scratch.patch(&release("3.13.7"), "tarfile", ("import", "import"));
    scratch.shell("mv lib/tarfile.py backport/lib/python3.13/").exits(0);
    scratch.patch(&old, "tarfile", ("import", "import"));
    assert_eq!(minimize("CVE-2025-8194", "backport/bin/python3"), "corpus-regression");
}

#[test]
fn a_reproducer_takes_the_usual_route_which_the_first_fix_closed() {
    let python = release("3.13.11");
    let scratch = Scratch::new();
    let run =
        scratch.stdfuzz(&format!("replay {CATALOGUE}/CVE-2026-0672 --json --python {python}"));
    let finding = run.finding("a line from the cookie attribute");
    assert!(finding["effect"].as_str().unwrap().contains("Morsel.__setitem__"), "{finding}");
}

#[test]
fn another_input_with_the_id_of_a_published_bug_has_its_label() {
    let (scratch, python) = (Scratch::new(), release("3.12.5"));
    scratch.write("input", case_of("email", "address", "To: a[").encode());
    let [published, other] = [&format!("{CATALOGUE}/CVE-2023-27043"), "input"].map(|it| {
        scratch.stdfuzz(&format!("replay {it} --json --python {python}")).finding("at address")
    });
    assert_eq!((&other["id"], &other["published"]), (&published["id"], &"CVE-2023-27043".into()));
}

#[test]
fn a_waste_of_memory_is_not_labelled_as_a_slowness_in_the_same_function() {
    let python = release("3.12.5");
    let scratch = Scratch::new();
    let header = Entry::new("pax", kind::PAX).with_number(Field::Size, 0x34b_c8e2);
    scratch.write("input", Codec::Gzip.compress(&tar_of([header])));
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
    let finding = run.finding("out of proportion: in TarInfo._proc_pax");
    assert_eq!(finding["published"], serde_json::Value::Null);
}
