//! An archive's records, for `show`.

use std::collections::BTreeSet;

use stdfuzz_case::printable;

use super::model::{Archive, Body, Checksum, Entry, Field, Record, kind};
use super::{header, write};

pub fn archive(archive: &Archive) -> Vec<String> {
    let mut lines = Vec::new();
    lines
        .extend(archive.wrapper.iter().map(|wrapper| format!("compressed with {}", wrapper.codec)));
    lines.extend(archive.gzip_fields().map(|field| format!("the gzip {field} field is present")));
    let mut offset = 0;
    let end = (archive.end_blocks > 0).then_some(Record::Zeros(archive.end_blocks));
    for record in write::lowered(archive).iter().chain(&end) {
        let text = match record {
            Record::Entry(it) => entry(it),
            Record::Zeros(blocks) => format!("{blocks} block(s) of zeros"),
            Record::Raw(bytes) => format!(
                "{} bytes that are no header: \"{}\"",
                bytes.len(),
                printable(&bytes[..bytes.len().min(32)])
            ),
        };
        lines.push(format!("{offset:>8}  {text}"));
        offset += write::length(record);
    }
    if archive.cut > 0 {
        lines.push(format!("the last {} bytes are cut off", archive.cut));
    }
    lines
}

fn entry(entry: &Entry) -> String {
    let mut parts = vec![format!("{} \"{}\"", kind::words(entry.kind), printable(&entry.name))];
    if !entry.link.is_empty() {
        parts[0] += &format!(" -> \"{}\"", printable(&entry.link));
    }
    parts.push(entry.dialect.to_string());
    if !entry.prefix.is_empty() {
        parts.push(format!("prefix \"{}\"", printable(&entry.prefix)));
    }
    let texts = [("uname", &entry.user), ("gname", &entry.group)].into_iter();
    let texts = texts.filter(|it| !it.1.is_empty());
    parts.extend(texts.map(|(field, it)| format!("{field} \"{}\"", printable(it))));
    parts.extend(entry.numbers.iter().map(|(field, number)| match field {
        Field::Mode if number.value >= 0 => format!("mode {:o}", number.value),
        _ => format!("{field} {}", number.value),
    }));
    match &entry.body {
        Body::Data(data) if data.is_empty() => {}
        Body::Data(data) => parts.push(format!("{} bytes of data", data.len())),
        Body::Name(name) => parts.push(format!("holds \"{}\"", printable(name))),
        Body::Pax(records) => {
            parts.extend(records.iter().map(|record| {
                format!("{}=\"{}\"", printable(&record.key), printable(&record.value))
            }));
        }
    }
    let odd: BTreeSet<_> = entry.patches.keys().map(|&at| header::field_at(at.into())).collect();
    parts.extend(odd.iter().map(|field| format!("odd bytes in a {field} field")));
    if matches!(entry.checksum, Checksum::Wrong(_)) {
        parts.push("wrong checksum".into());
    }
    parts.join(", ")
}
