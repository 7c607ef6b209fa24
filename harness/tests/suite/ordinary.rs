//! Files that real tools make, and kinds of ordinary file that have tripped a reader.

use crate::common::{Scratch, need_program, release, skip_part, tar_of};
use serde_json::Value;
use stdfuzz_targets::Model;
use stdfuzz_targets::tar::{Dialect, Entry, PaxRecord, kind};
use stdfuzz_targets::zip::{self, Extra, Field, Kind, Record};

/// From `scripts/make-ordinary`.
const ORDINARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ordinary");

#[test(slow)]
fn what_real_tools_make_gives_nothing_new_above_hardening() {
    let python = release("3.13.16");
    let run = Scratch::new().stdfuzz(&format!("replay {ORDINARY} --json --python {python}"));
    assert_eq!(run.json()["inputs"].as_array().unwrap().len(), 37);
    assert_eq!(run.grave_findings(), [] as [Value; 0]);
}

fn zip_with(name: &str, edit: impl FnOnce(&mut Vec<Record>)) -> Vec<u8> {
    let mut archive = zip::Archive::of([(name, "data")]);
    edit(&mut archive.records);
    archive.write()
}

/// Each file, and who is blamed for each difference that it shows on 3.13.16.
fn trippers() -> Vec<(&'static str, Vec<u8>, &'static [&'static str])> {
    let global = || Entry::pax(kind::PAX_GLOBAL, vec![PaxRecord::new("comment", "text")]);
    let ordinary = |name| std::fs::read(format!("{ORDINARY}/{name}")).unwrap();
    let mut bad_checksum = tar_of([Entry::file("a", ""), Entry::file("b", "")]);
    bad_checksum[512] = b'c';
    let long_folder =
        Entry { dialect: Dialect::Gnu, ..Entry::new("long/".repeat(30), kind::DIRECTORY) };
    let extensible = zip_with("a", |records| {
        records[2].fields.insert(Field::Offset, zip::Value::Exact(u64::MAX));
        let end = Record { tail: b"\x65\0\x02\0\0\0ab".into(), ..Record::new(Kind::End64) };
        records.splice(2..2, [end, Record::new(Kind::Locator)]);
    });
    let stale_path = Extra::Tagged(0x7075, b"\x01\0\0\0\0old".into());
    vec![
        ("only-a-global-header", tar_of([global()]), &["cpython"]),
        ("bad-later-checksum", bad_checksum, &["cpython"]),
        ("extensible-data", extensible, &[]),
        ("duplicated-entry", zip_with("a", |it| it.insert(1, Record::central(0))), &["format"]),
        ("backslash", zip_with("a/b", |it| it[1].name = Some("a\\b".into())), &["format"]),
        ("deflate64", ordinary("7z-Deflate64.zip"), &["cpython"]),
        ("pax-sparse", ordinary("bsd-pax.tar"), &["crate"]),
        ("long-folder", tar_of([long_folder]), &[]),
        ("stale-unicode-path", zip_with("a", |it| it[1].extra.push(stale_path)), &[]),
        ("git-archive", ordinary("git.tar"), &["crate"]),
    ]
}

#[test]
fn each_file_that_has_tripped_a_reader_blames_the_right_side() {
    need_program("tar");
    let python = release("3.13.16");
    let scratch = Scratch::new();
    for (name, archive, expected) in trippers() {
        scratch.write(name, archive);
        let run = scratch.stdfuzz(&format!("replay {name} --json --python {python}")).exits(0);
        let known = run.json()["inputs"][0]["known_blame"].as_object().unwrap().clone();
        let found = run.findings().into_iter().map(|finding| finding["blame"]["party"].clone());
        let blamed: Vec<Value> = known.into_values().chain(found).collect();
        assert_eq!(blamed, expected, "{name}: {}", run.stdout);
    }
}

#[test]
fn a_fault_planted_in_cpython_is_blamed_on_it_in_each_jail() {
    need_program("tar");
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    scratch.write("input", tar_of([Entry::file("trigger", "data")]));
    let jails = scratch.stdfuzz("doctor zlib --json").json()["jails"].clone();
    let works = |kind: &str| {
        let mut jails = jails.as_array().unwrap().iter();
        jails.any(|it| it["kind"] == kind && it["unavailable_because"].is_null())
    };
    for jail in ["namespace", "chroot", "landlock"] {
        if !works(jail) || (jail == "chroot" && !works("landlock")) {
            skip_part(&format!("the {jail} jail cannot run programs here"));
            continue;
        }
        let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --jail {jail}"));
        let blame = &run.finding("gives other values")["blame"];
        assert_eq!(
            (&blame["party"], &blame["witnesses"]["GNU tar"]),
            (&"cpython".into(), &"with-reference".into())
        );
    }
}

#[test]
fn a_reference_that_stands_alone_is_blamed() {
    need_program("tar");
    let scratch = Scratch::new();
    let path = Entry::pax(kind::PAX, ["a", "c"].map(|it| PaxRecord::new("path", it)).into());
    scratch.write("input", tar_of([path, Entry::file("b", "")]));
    let finding = scratch.stdfuzz("minimize input --json").finding("gives other values");
    assert_eq!(finding["blame"]["party"], "crate", "{finding:#}");
    let report = scratch.path(finding["path"].as_str().unwrap()).join("report.md");
    assert!(std::fs::read_to_string(report).unwrap().contains("be the Rust reader's"));
}

#[test]
fn a_pax_sparse_member_is_compared_in_each_form() {
    need_program("tar");
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, "tarfile", ("buf += NUL * length", "buf += b'x' * length"));
    for form in ["0.0", "0.1", "1.0"] {
        let replay = format!("replay {ORDINARY}/gnu-sparse-{form}.tar --json --python {python}");
        let finding = scratch.stdfuzz(&(replay + " --stdlib lib")).finding("gives other values");
        assert_eq!(finding["blame"]["party"], "cpython", "{form}");
    }
}

/// cpython#136602.
#[test]
fn a_size_record_beside_a_sparse_map_is_blamed_on_cpython() {
    need_program("tar");
    let (scratch, python) = (Scratch::new(), release("3.13.15"));
    let stored = format!("{:\0<512}{}", "1\n7680\n512\n", "x".repeat(512));
    let sparse = [("major", "1"), ("minor", "0"), ("name", "disk"), ("realsize", "8192")];
    let records = sparse.map(|(key, value)| PaxRecord::new(format!("GNU.sparse.{key}"), value));
    let records = [&records[..], &[PaxRecord::new("size", "1024")]].concat();
    scratch.write("input", tar_of([Entry::pax(kind::PAX, records), Entry::file("stored", stored)]));
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}")).exits(1);
    assert_eq!(run.finding("gives other values")["blame"]["party"], "cpython", "{}", run.stdout);
}
