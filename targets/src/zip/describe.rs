//! An archive's records, for `show`.

use stdfuzz_case::printable;

use super::model::{Archive, Extra, Kind, Record};
use super::write::{self, Resolved};

pub fn archive(archive: &Archive) -> Vec<String> {
    let stub = archive.stub.len() as u64;
    let mut lines = Vec::new();
    if stub > 0 {
        lines.push(format!("{:>8}  {stub} prepended bytes that the offsets do not count", 0));
    }
    for (it, resolved) in archive.records.iter().zip(write::resolve(archive)) {
        lines.push(format!("{:>8}  {}", stub + resolved.offset, record(it, &resolved)));
    }
    if archive.cut > 0 {
        lines.push(format!("the last {} bytes are cut off", archive.cut));
    }
    lines
}

fn record(record: &Record, resolved: &Resolved) -> String {
    let mut parts = vec![match record.kind {
        Kind::Local => format!("local header \"{}\"", printable(&resolved.name)),
        Kind::Central => format!("central header \"{}\"", printable(&resolved.name)),
        Kind::Descriptor | Kind::Descriptor64 => "data descriptor".into(),
        Kind::End64 => "ZIP64 end record".into(),
        Kind::Locator => "ZIP64 locator".into(),
        Kind::End => "end record".into(),
        Kind::Raw => "no record".into(),
    }];
    if record.kind == Kind::Local {
        parts.push(format!("{} bytes by method {}", record.body.packed_size(), record.body.method));
    }
    parts.extend(resolved.unnatural().map(|it| match it.natural {
        0 => format!("{} {:#x}", it.field, it.value),
        natural => format!("{} {:#x} (not {natural:#x})", it.field, it.value),
    }));
    parts.extend(record.extra.iter().map(|extra| match extra {
        Extra::Zip64(_) => "extra field 0x0001".into(),
        Extra::UnicodePath(name) => format!("Unicode path \"{}\"", printable(name)),
        Extra::Tagged(tag, _) => format!("extra field {tag:#06x}"),
        Extra::Raw(bytes) => format!("{} stray extra bytes", bytes.len()),
    }));
    if !record.tail.is_empty() {
        let start = &record.tail[..record.tail.len().min(32)];
        parts.push(format!("then {} bytes: \"{}\"", record.tail.len(), printable(start)));
    }
    parts.join(", ")
}
