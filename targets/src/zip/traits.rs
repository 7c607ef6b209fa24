//! What sets an archive apart from an ordinary one, for a finding's id and title.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use super::layout::mask;
use super::model::{Archive, Extra, Field, Kind, Record, UNICODE_PATH_TAG, ZIP64_TAG};
use super::write::{self, Resolved};
use crate::names;

/// The names are part of findings' ids: never rename one.
pub const AMBIGUITIES: &[(&str, &[&[&str]])] = &[
    ("the choice of end record", &[&["several end records"]]),
    (
        "the choice of ZIP64 end record",
        &[
            &["several ZIP64 end records", "ZIP64 extensible data", "wrong ZIP64 end record size"],
            &["ZIP64 marker"],
        ],
    ),
    ("the entry count", &[&["wrong end count", "wrong ZIP64 end count"]]),
    ("classic and ZIP64 end records that disagree", &[&["ZIP64 end record"]]),
    (
        "the place and size of the directory",
        &[&[
            "wrong end directory size",
            "wrong end offset",
            "prepended data",
            "stray bytes",
            "hidden records",
            // CPython reads no record past the directory's size, and the crate does.
            "wrong central name length",
            "wrong central extra length",
            "wrong central comment length",
        ]],
    ),
    ("a Unicode path field", &[&["Unicode path field"]]),
    (
        "sizes that disagree with the data",
        &[&[
            "ZIP64 extra field",
            "wrong central size",
            "wrong central packed size",
            "data differs from its size",
        ]],
    ),
];

pub fn archive(archive: &Archive) -> BTreeSet<String> {
    let resolved = write::resolve(archive);
    let count = |kind| archive.positions(kind).count();
    // A record can lie in a name or in data, where the model does not see it.
    let bytes = write::archive(archive);
    let signatures = |kind: Kind| bytes.find_iter(&kind.signature().to_le_bytes()).count();
    let mut seen = HashSet::new();
    let centrals = || archive.positions(Kind::Central).map(|index| &resolved[index]);
    let facts = [
        (!archive.stub.is_empty(), "prepended data"),
        (archive.cut > 0, "truncated"),
        (count(Kind::Raw) > 0, "stray bytes"),
        (signatures(Kind::End) > 1, "several end records"),
        (
            signatures(Kind::Central) > count(Kind::Central)
                || signatures(Kind::End) > count(Kind::End),
            "hidden records",
        ),
        (count(Kind::End64) == 1, "ZIP64 end record"),
        (count(Kind::End64) > 1, "several ZIP64 end records"),
        (centrals().any(|central| !seen.insert(&central.name)), "repeated name"),
    ];
    let mut found: BTreeSet<_> =
        facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| (*fact).to_owned()).collect();
    for (it, resolved) in archive.records.iter().zip(&resolved) {
        record(it, resolved, &mut found);
    }
    found
}

fn record(record: &Record, resolved: &Resolved, found: &mut BTreeSet<String>) {
    let place = match record.kind {
        Kind::Local => "local",
        Kind::Central => "central",
        Kind::Descriptor | Kind::Descriptor64 => "descriptor",
        Kind::End64 => "ZIP64 end",
        Kind::Locator => "locator",
        Kind::End | Kind::Raw => "end",
    };
    for field in resolved.unnatural() {
        let is_marker =
            field.value == mask(field.width) && matches!(record.kind, Kind::End | Kind::Central);
        let name = match field.field {
            Field::CountOnDisk => Field::Count,
            other => other,
        };
        let name = name.to_string().replace('_', " ");
        found.insert(match field.field {
            _ if is_marker && record.kind == Kind::End => "ZIP64 marker".to_owned(),
            Field::Flags | Field::MadeBy | Field::ExternalAttributes => format!("{place} {name}"),
            _ => format!("wrong {place} {name}"),
        });
    }
    found.extend(record.extra.iter().map(|extra| match extra {
        Extra::Zip64(_) | Extra::Tagged(ZIP64_TAG, _) => "ZIP64 extra field".to_owned(),
        Extra::UnicodePath(_) | Extra::Tagged(UNICODE_PATH_TAG, _) => {
            "Unicode path field".to_owned()
        }
        Extra::Tagged(..) | Extra::Raw(_) => "extra field".to_owned(),
    }));
    let body = &record.body;
    let facts = [
        (
            record.kind == Kind::Central && record.name.is_some() && resolved.local.is_some(),
            "central name differs",
        ),
        (record.kind == Kind::End64 && !record.tail.is_empty(), "ZIP64 extensible data"),
        (matches!(record.kind, Kind::End | Kind::Central) && !record.tail.is_empty(), "comment"),
        (body.method != 0, "compressed"),
        (body.method == 0 && body.packed.is_some(), "data differs from its size"),
    ];
    found.extend(facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| (*fact).to_owned()));
    if let Some(name) = &record.name {
        names::traits("name", name, found);
    }
}
