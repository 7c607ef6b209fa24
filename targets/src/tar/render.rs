//! An archive as calls of `builder.py`.

use std::collections::BTreeMap;

use super::model::{
    Archive, Body, Checksum, Dialect, END_BLOCKS, Entry, Field, PaxRecord, Record, kind,
};
use super::{header, write};
use crate::python;
use crate::stream::gzip_header::PLAIN_LENGTH;

pub fn archive(archive: &Archive, rebase: bool) -> String {
    if let Some(original) = write::original(archive, &write::plain(archive)) {
        return format!("    return {}\n", python::bytes(&original.bytes));
    }
    let mut arguments: Vec<String> = (write::lowered(archive).iter())
        .map(|record| match record {
            Record::Entry(it) => entry(it, rebase),
            Record::Zeros(_) => format!("bytes({})", write::length(record)),
            Record::Raw(bytes) => python::bytes(bytes),
        })
        .collect();
    if archive.end_blocks != END_BLOCKS {
        arguments.push(format!("end_blocks={}", archive.end_blocks));
    }
    if archive.cut > 0 {
        arguments.push(format!("cut={}", archive.cut));
    }
    let lines = python::elements(&arguments);
    match &archive.wrapper {
        None => format!("    return tar_archive(\n{lines}    )\n"),
        Some(wrapper) => {
            let mut packed = format!("compress(plain, \"{}\")", wrapper.codec);
            if let Some(header) = &wrapper.gzip_header {
                packed = format!("{} + {packed}[{PLAIN_LENGTH}:]", python::bytes(&header.bytes()));
            }
            format!("    plain = tar_archive(\n{lines}    )\n    return {packed}\n")
        }
    }
}

fn entry(entry: &Entry, rebase: bool) -> String {
    let constant = kind::ALL.iter().find(|known| known.0 == entry.kind);
    let kind = constant
        .map_or_else(|| python::bytes(&[entry.kind]), |known| format!("tarfile.{}", known.1));
    let mut arguments = vec![python::path(&entry.name, rebase && entry.prefix.is_empty()), kind];
    let mut keyword = |name: &str, value: String| arguments.push(format!("{name}={value}"));
    for (name, path) in [("link", &entry.link), ("prefix", &entry.prefix)] {
        if !path.is_empty() {
            keyword(name, python::path(path, rebase));
        }
    }
    match &entry.body {
        Body::Data(data) if data.is_empty() => {}
        Body::Data(data) => keyword("data", data.python()),
        Body::Name(name) => keyword("data", format!("{} + b\"\\0\"", python::path(name, rebase))),
        Body::Pax(records) if records.is_empty() => {}
        Body::Pax(records) => {
            let records: Vec<_> = records.iter().map(|record| pax_record(record, rebase)).collect();
            keyword("data", format!("b\"\".join([{}])", records.join(", ")));
        }
    }
    if entry.dialect != Dialect::Ustar {
        keyword("dialect", format!("\"{}\"", entry.dialect));
    }
    for (&field, number) in &entry.numbers {
        let value = match field {
            _ if number.binary => python::bytes(&number.spell(field.range().len())),
            Field::Mode if number.value >= 0 => format!("{:#o}", number.value),
            _ => python::number(number.value),
        };
        keyword(&field.to_string(), value);
    }
    let patches = patches(entry);
    if !patches.is_empty() {
        let items: Vec<_> =
            patches.iter().map(|(at, bytes)| format!("{at}: {}", python::bytes(bytes))).collect();
        keyword("patch", format!("{{{}}}", items.join(", ")));
    }
    if entry.checksum != Checksum::Right {
        let built = header::build(entry, write::body(&entry.body).len());
        keyword("chksum", python::bytes(&built[header::CHECKSUM]));
    }
    if let Some(padding) = &entry.padding {
        keyword("padding", python::bytes(padding));
    }
    format!("tar_member({})", arguments.join(", "))
}

/// The header bytes that the builder has no argument for, as runs.
fn patches(entry: &Entry) -> Vec<(usize, Vec<u8>)> {
    let mut bytes: BTreeMap<usize, u8> = header::USER.zip(entry.user.iter().copied()).collect();
    bytes.extend(header::GROUP.zip(entry.group.iter().copied()));
    bytes.extend(entry.patches.range(..512).map(|(&at, &byte)| (usize::from(at), byte)));
    let mut runs: Vec<(usize, Vec<u8>)> = Vec::new();
    for (at, byte) in bytes {
        match runs.last_mut() {
            Some((start, run)) if *start + run.len() == at => run.push(byte),
            _ => runs.push((at, vec![byte])),
        }
    }
    runs
}

fn pax_record(record: &PaxRecord, rebase: bool) -> String {
    let (key, value) =
        (python::bytes(&record.key), python::path(&record.value, rebase && record.is_path()));
    match record.length_error {
        0 => format!("pax_record({key}, {value})"),
        _ => format!("pax_record({key}, {value}, length={})", write::declared_length(record)),
    }
}
