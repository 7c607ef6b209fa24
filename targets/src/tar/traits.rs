//! What sets an archive apart from an ordinary one, for a finding's id and title.

use std::collections::BTreeSet;

use super::generate::PAX_KEYS;
use super::header;
use super::model::{
    Archive, Body, Checksum, Dialect, END_BLOCKS, Entry, Field, PaxRecord, Record, kind,
};
use crate::{names, numbers};

const EXTENSIONS: &[&str] =
    &["pax header", "long-name header", "long-link header", "global pax header"];

const SIZE_WITHOUT_DATA: &str = "a size on a member that has no data";
const EARLY_END: &str = "a header that ends only one listing";
const END_OF_NAME: &str = "an extended name that does not end at its size";

/// The names are part of findings' ids: never rename one.
pub const AMBIGUITIES: &[(&str, &[&[&str]])] = &[
    (
        "an extension header without its magic",
        &[EXTENSIONS, &["v7 header", "odd bytes in a magic field"]],
    ),
    ("an extended name on an old-style directory", &[EXTENSIONS, &["NUL-type file"]]),
    (SIZE_WITHOUT_DATA, &[&["NUL-type file"]]),
    (
        SIZE_WITHOUT_DATA,
        &[
            &["directory", "symlink", "several symlinks", "hard link", "FIFO", "device"],
            &["wrong size", "huge size", "negative size", "pax size"],
        ],
    ),
    (
        "a damaged stream that is read as a plain archive",
        &[&["compressed"], &["truncated", "stray bytes"]],
    ),
    ("a sparse map", &[&["GNU sparse file"]]),
    ("two extensions for one field", &[&["chained extension headers", "repeated pax keyword"]]),
    (
        EARLY_END,
        &[&[
            "pax GNU.sparse.map",
            "pax GNU.sparse.offset",
            "pax GNU.sparse.numbytes",
            "pax GNU.sparse.major",
        ]],
    ),
    (END_OF_NAME, &[&["name has a NUL", "link has a NUL"]]),
    ("a prefix field outside ustar", &[&["prefix field", "odd bytes in a prefix field"]]),
    (
        "a pax record that one reader skips",
        &[&["pax header", "global pax header", "name has a newline", "link has a newline"]],
    ),
    (END_OF_NAME, &[&["long-name header", "long-link header"]]),
    (
        EARLY_END,
        &[&[
            "odd bytes in a numeric field",
            "negative size",
            "huge size",
            "odd bytes in a size field",
        ]],
    ),
];

pub const ESCAPES: &[(&str, &[&[&str]])] =
    &[("a link's own name misleads the filter", &[&["symlink named like a folder"]])];

pub fn archive(archive: &Archive) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let symlinks = archive.entries().filter(|entry| entry.kind == kind::SYMLINK).count();
    let follows_extension = |pair: &[Record]| {
        pair.iter()
            .all(|record| matches!(record, Record::Entry(entry) if kind::is_extension(entry.kind)))
    };
    let facts = [
        (archive.wrapper.is_some(), "compressed"),
        (archive.cut > 0 || archive.end_blocks < END_BLOCKS, "truncated"),
        (symlinks > 1, "several symlinks"),
        (archive.records.windows(2).any(follows_extension), "chained extension headers"),
        (
            archive.records.iter().any(|record| matches!(record, Record::Zeros(_))),
            "early end marker",
        ),
        (archive.records.iter().any(|record| matches!(record, Record::Raw(_))), "stray bytes"),
    ];
    found.extend(facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| (*fact).to_owned()));
    found.extend(archive.gzip_fields().map(|field| format!("gzip {field} field")));
    archive.entries().for_each(|it| entry(it, &mut found));
    if symlinks > 1 {
        found.remove("symlink");
    }
    found
}

fn entry(entry: &Entry, found: &mut BTreeSet<String>) {
    let has_data = !matches!(&entry.body, Body::Data(data) if data.is_empty());
    let facts = [
        (entry.kind != kind::FILE, kind::words(entry.kind)),
        (entry.dialect == Dialect::V7, "v7 header"),
        (entry.dialect == Dialect::Gnu && !kind::is_extension(entry.kind), "GNU header"),
        (!entry.prefix.is_empty(), "prefix field"),
        (matches!(entry.checksum, Checksum::Wrong(_)), "wrong checksum"),
        (entry.checksum == Checksum::Signed, "signed checksum"),
        (entry.kind == kind::SYMLINK && entry.name.ends_with(b"/"), "symlink named like a folder"),
        (entry.padding.is_some(), "odd padding"),
        (entry.sparse.is_some(), "GNU sparse file"),
        (entry.span.is_some_and(|span| span <= 0), "negative size"),
        (entry.span.is_some_and(|span| span > 0), "wrong size"),
        (has_data && kind::is_dataless(entry.kind), "wrong size"),
    ];
    found.extend(facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| (*fact).to_owned()));
    found.extend(entry.numbers.iter().map(|(field, number)| match field {
        Field::Mode => "unusual mode".to_owned(),
        _ => format!("{} {field}", numbers::class(number.value)),
    }));
    let patched = entry.patches.keys().map(|&offset| header::field_at(offset.into()));
    found.extend(patched.map(|field| format!("odd bytes in a {field} field")));
    if !kind::is_extension(entry.kind) {
        names::traits("name", &entry.name, found);
    }
    if kind::is_link(entry.kind) {
        names::traits("link", &entry.link, found);
    }
    match &entry.body {
        Body::Name(name) => names::traits("name", name, found),
        Body::Pax(records) => pax_records(records, found),
        Body::Data(_) => {}
    }
}

fn pax_records(records: &[PaxRecord], found: &mut BTreeSet<String>) {
    for (at, record) in records.iter().enumerate() {
        let key = PAX_KEYS.iter().find(|&&key| record.key == key).unwrap_or(&"record");
        found.insert(format!("pax {key}"));
        if record.length_error != 0 {
            found.insert("wrong pax length".into());
        }
        if records[..at].iter().any(|earlier| earlier.key == record.key) {
            found.insert("repeated pax keyword".into());
        }
        if record.is_path() {
            names::traits(
                if record.key == "linkpath" { "link" } else { "name" },
                &record.value,
                found,
            );
        } else if record.value.starts_with(b"-") {
            found.insert("negative pax number".into());
        }
    }
}
