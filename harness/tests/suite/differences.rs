//! A fixture for each known difference: it is counted, and nothing else is reported.

use std::collections::BTreeSet;

use crate::common::{Scratch, case_of, release, tar_of};
use stdfuzz_targets::Model;
use stdfuzz_targets::tar::{self, Entry, PaxRecord, kind};
use stdfuzz_targets::zip::{self, Field, Value};

fn file() -> Entry {
    Entry::file("a", "data")
}

fn pax(kind: u8, key: &str, value: &str) -> Entry {
    Entry::pax(kind, vec![PaxRecord::new(key, value)])
}

/// A zip of one member: its local, central and end records, in that order.
fn zip_with(name: &str, edit: impl FnOnce(&mut [zip::Record])) -> Vec<u8> {
    let mut archive = zip::Archive::of([(name, "")]);
    edit(&mut archive.records);
    archive.write()
}

fn zip_symlink() -> Vec<u8> {
    let mut archive = zip::Archive::of([("a", "b")]);
    let attributes = [(Field::MadeBy, 0x314), (Field::ExternalAttributes, 0o120_777 << 16)];
    archive.records[1].fields.extend(attributes.map(|(field, it)| (field, Value::Exact(it))));
    archive.write()
}

fn value(target: &str, entry: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    case_of(target, entry, input).encode()
}

fn fixtures() -> Vec<(&'static str, Vec<u8>)> {
    let mut bad_checksum = tar_of([file(), file()]);
    bad_checksum[1024] = b'b';
    let blank_size =
        Entry { patches: (124..136).map(|at| (at, 0)).collect(), ..Entry::file("a", "") };
    let set = |record: &mut zip::Record, field, value| {
        _ = record.fields.insert(field, Value::Exact(value));
    };
    let own = vec![
        ("tar-filter-hard-link", tar_of([Entry::link("a", kind::HARDLINK, "../canary")])),
        ("tar-fifo-blocks", tar_of([Entry::new("a", kind::FIFO), file()])),
        ("tar-global-header-listed", tar_of([pax(kind::PAX_GLOBAL, "comment", "text"), file()])),
        ("tar-global-header-applied", tar_of([pax(kind::PAX_GLOBAL, "path", "b"), file()])),
        ("zip-nul-in-name", zip_with("a\0b", |_| ())),
        ("tar-solaris-header", tar_of([pax(kind::SOLARIS_PAX, "path", "b"), file()])),
        ("tar-pax-sparse", tar_of([pax(kind::PAX, "GNU.sparse.name", "b"), file()])),
        ("tar-old-style-directory", tar_of([Entry::new("a/", kind::OLD_FILE)])),
        ("tar-trailing-slash", tar_of([Entry::new("a/", kind::DIRECTORY)])),
        ("tar-bad-later-header", bad_checksum),
        ("tar-loose-number", tar_of([blank_size])),
        (
            "tar-chained-extensions",
            tar_of([pax(kind::PAX, "uid", "1"), pax(kind::PAX, "gid", "1"), file()]),
        ),
        ("tar-empty", Vec::new()),
        (
            "codec-trailing-data",
            [&include_bytes!("../../../seeds/bz2/file.bz2")[..], b"x"].concat(),
        ),
        ("cookie-coded-value", value("cookies", "cookie_value", "a; Secure")),
        ("wsgi-hop-by-hop", value("wsgi", "header_name", "Connection")),
        ("codec-empty", value("gzip", "decompress", "")),
        ("zip-duplicate-names", zip::Archive::of([("a", "first"), ("a", "second")]).write()),
        ("zip-name-encoding", zip_with("é", |_| ())),
        ("zip-backslash-directory", zip_with("a\\", |_| ())),
        ("zip-local-name-differs", zip_with("a", |records| records[1].name = Some("b".into()))),
        (
            "zip-unsupported-by-cpython",
            zip_with("a", |records| set(&mut records[0], Field::Version, 100)),
        ),
        ("tar-sparse-not-extracted", include_bytes!("../../../seeds/pax/sparse-1.0.tar").into()),
        ("tar-dot-dot-name", tar_of([Entry::new("b", kind::DIRECTORY), Entry::file("b/../a", "")])),
        (
            "tar-overwrite",
            tar_of([file(), Entry::link("b", kind::SYMLINK, "a"), Entry::file("b", "")]),
        ),
        ("tar-link-normalised", tar_of([Entry::link("a", kind::SYMLINK, "./b")])),
        ("zip-symlink", zip_symlink()),
        (
            "zip-unicode-path",
            zip_with("b", |it| it[1].extra.push(zip::Extra::UnicodePath("a".into()))),
        ),
        ("zip-name-cleaned", zip_with("a/../b", |_| ())),
        ("json-not-finite", value("json", "loads", "[1,\n -Infinity]")),
        ("json-range", value("json", "loads", "1e999")),
        ("json-integer-as-float", value("json", "loads", "[-0, 100000000000000000000]")),
        ("json-lone-surrogate", value("json", "loads", r#""\ud800""#)),
        ("json-encoding", value("json", "loads", "\u{feff}1")),
        ("toml-range", value("toml", "loads", "a = 9223372036854775808")),
        ("toml-date-range", value("toml", "loads", "a = 0000-01-01")),
        ("mail-malformed", value("email", "parts", "A: b\nno header\n")),
        ("mail-strict-address", value("email", "address", "To: a] <b@c>\n")),
        ("zip-multi-disk", zip_with("a", |records| set(&mut records[2], Field::Disk, 1))),
    ];
    [
        own,
        crate::markup::fixtures(),
        crate::formats::fixtures(),
        crate::http::fixtures(),
        crate::commands::fixtures(),
    ]
    .concat()
}

#[test]
fn every_known_difference_has_a_fixture_and_a_line_in_the_manual() {
    let names: BTreeSet<_> = stdfuzz_oracles::known::all().iter().map(|known| known.name).collect();
    assert_eq!(names, fixtures().iter().map(|(name, _)| *name).collect());
    for name in names {
        assert!(
            include_str!("../../../docs/oracles.md").contains(&format!("| `{name}` |")),
            "{name}"
        );
    }
}

#[test]
fn each_fixture_shows_its_difference_and_nothing_above_hardening() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    for (name, archive) in fixtures() {
        scratch.write(&format!("in/{name}"), archive);
    }
    let run =
        scratch.stdfuzz(&format!("replay in --json --fail-on never --python {python}")).exits(0);
    for input in run.json()["inputs"].as_array().unwrap() {
        let name = &input["path"].as_str().unwrap()["in/".len()..];
        assert!(input["known_differences"].as_array().unwrap().contains(&name.into()), "{input:#}");
        if ["tar-global-header-applied", "tar-solaris-header", "tar-pax-sparse"].contains(&name) {
            assert_eq!(input["result"], "could-not-tell", "{input:#}");
        }
    }
    // No release announces a FIFO.
    // A value also goes to the other fields, where it is not the documented case.
    for finding in run.findings() {
        let entry = finding["call"]["entry"].as_str().unwrap();
        assert!(
            (finding["oracle"] == "validation"
                && !["cookie_value", "header_name"].contains(&entry))
                || finding["oracle"] == "audit",
            "{finding:#}"
        );
    }
}

#[test]
fn what_a_known_difference_does_not_touch_is_still_compared() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "renames");
    let member = || Entry::file("trigger", "data");
    scratch.write("in/cut-off-header", [&tar_of([member()])[..1024], b"x"].concat());
    scratch
        .write("in/sparse-keyword", tar_of([pax(kind::PAX_GLOBAL, "GNU.sparse.x", "1"), member()]));
    let run = scratch.stdfuzz("replay in --stdlib lib --json").exits(1);
    let renamed = run
        .findings()
        .into_iter()
        .filter(|it| it["effect"].as_str().unwrap().contains("\"other\""));
    assert_eq!(renamed.count(), 2, "{}", run.stdout);
}

#[test]
fn one_ambiguity_has_one_id_whatever_members_show_it() {
    let sized = |entry: Entry| entry.with_number(tar::Field::Size, 512);
    let link = || Entry::link("a", kind::SYMLINK, "b");
    let scratch = Scratch::new();
    scratch.write("in/links", tar_of([sized(link()), link(), file()]));
    let other = Entry::link("c/d", kind::SYMLINK, "e").with_number(tar::Field::Mode, 0o700);
    scratch.write("in/later", tar_of([file(), sized(other), link(), file(), file()]));
    let mut findings = scratch.stdfuzz("replay in --json").findings();
    findings.retain(|finding| finding["oracle"] == "differential");
    assert!(findings.len() == 2 && findings[0]["id"] == findings[1]["id"], "{findings:#?}");
}

#[test]
fn data_after_a_stream_is_a_finding_where_the_specification_rules_it_out() {
    let scratch = Scratch::new();
    scratch.write("input", [stdfuzz_targets::Codec::Xz.compress(b"data"), vec![b'x'; 32]].concat());
    scratch.stdfuzz("replay input --json").exits(0).finding("accepts what the reference refuses");
}
