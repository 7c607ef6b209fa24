//! From records to bytes.

use std::borrow::Cow;

use super::header;
use super::model::{
    Archive, BLOCK, Body, Dialect, Entry, Field, Number, Original, PaxRecord, Record, Sparse,
    SparseForm, kind,
};
use crate::data::{Data, LARGEST};
use crate::stream::gzip_header;

/// Stands in for the size of a stream that is too large to unpack into a model.
const OVERSIZED_WEIGHT: u64 = 1 << 32;

pub fn archive(archive: &Archive) -> Vec<u8> {
    let plain = plain(archive);
    match (&archive.wrapper, original(archive, &plain)) {
        (_, Some(original)) => original.bytes.to_vec(),
        (Some(wrapper), None) => {
            let mut packed = wrapper.codec.compress(&plain);
            if let Some(header) = &wrapper.gzip_header {
                packed.splice(..gzip_header::PLAIN_LENGTH.min(packed.len()), header.bytes());
            }
            packed
        }
        (None, None) => plain,
    }
}

pub fn compresses(archive: &Archive) -> bool {
    let is_copied = || original(archive, &plain(archive)).is_some();
    archive.wrapper.as_ref().is_some_and(|it| it.original.is_none() || !is_copied())
}

/// The stream that the archive was lifted from, if it still decodes to `plain`.
pub fn original<'a>(archive: &'a Archive, plain: &[u8]) -> Option<&'a Original> {
    archive.wrapper.as_ref()?.original.as_ref().filter(|original| {
        original.plain_length == plain.len() as u64 && original.plain_crc == crc32fast::hash(plain)
    })
}

pub fn weight(archive: &Archive) -> u64 {
    let lifted_from = archive.wrapper.as_ref().and_then(|wrapper| wrapper.original.as_ref());
    if lifted_from.is_some_and(|it| it.is_oversized) && original(archive, &plain(archive)).is_some()
    {
        return OVERSIZED_WEIGHT;
    }
    let packed = lifted_from.map_or(0, |original| original.bytes.len());
    let headers = archive.wrapper.iter().flat_map(|wrapper| &wrapper.gzip_header);
    let header: usize = headers.map(|it| it.bytes().len()).sum();
    (packed + header + archive.records.iter().map(length).sum::<usize>()) as u64
        + u64::from(archive.end_blocks) * BLOCK as u64
}

pub fn plain(archive: &Archive) -> Vec<u8> {
    let (records, end) = (lowered(archive), Record::Zeros(archive.end_blocks));
    let records = || records.iter().chain([&end]);
    let mut out = Vec::with_capacity(records().map(length).sum::<usize>().min(LARGEST));
    for record in records() {
        if out.len() <= LARGEST {
            write_record(record, &mut out);
        }
    }
    out.truncate(out.len().saturating_sub(archive.cut as usize));
    out
}

/// The records with each sparse file spelled out, and each span turned into a size.
pub fn lowered(archive: &Archive) -> Cow<'_, [Record]> {
    if archive.entries().all(|entry| entry.sparse.is_none() && entry.span.is_none()) {
        return Cow::Borrowed(&archive.records);
    }
    let mut groups: Vec<Vec<Record>> = archive.records.iter().map(expanded).collect();
    let mut starts = vec![0];
    for group in &groups {
        starts.push(starts[starts.len() - 1] + group.iter().map(length).sum::<usize>() as i128);
    }
    for (index, group) in groups.iter_mut().enumerate() {
        if let Some(Record::Entry(entry)) = group.last_mut()
            && let Some(span) = entry.span.take()
        {
            let reached = index.saturating_add_signed(span.into()).min(archive.records.len());
            let data_start = starts[index + 1] - padded_length(entry) as i128;
            entry.numbers.insert(Field::Size, (starts[reached] - data_start).into());
        }
    }
    groups.concat().into()
}

fn expanded(record: &Record) -> Vec<Record> {
    match record {
        Record::Entry(entry) if let Some(sparse) = &entry.sparse => {
            expand_sparse(Entry { sparse: None, span: None, ..(**entry).clone() }, sparse)
        }
        _ => vec![record.clone()],
    }
}

fn expand_sparse(mut entry: Entry, sparse: &Sparse) -> Vec<Record> {
    let record = |key: &str, value: &dyn ToString| {
        PaxRecord::new(format!("GNU.sparse.{key}"), value.to_string())
    };
    let numbers =
        || sparse.map.iter().flat_map(|(offset, length)| [offset.to_string(), length.to_string()]);
    let mut records =
        vec![record("size", &sparse.real_size), record("numblocks", &sparse.map.len())];
    match sparse.form {
        SparseForm::OldGnu => return expand_old_sparse(entry, sparse),
        SparseForm::Pax00 => {
            records.extend(sparse.map.iter().flat_map(|(offset, length)| {
                [record("offset", offset), record("numbytes", length)]
            }));
        }
        SparseForm::Pax01 => records.push(record("map", &numbers().collect::<Vec<_>>().join(","))),
        SparseForm::Pax10 => {
            let name = PaxRecord::new("GNU.sparse.name", entry.name.clone());
            records = vec![
                record("major", &1),
                record("minor", &0),
                name,
                record("realsize", &sparse.real_size),
            ];
            let lines = std::iter::once(sparse.map.len().to_string()).chain(numbers());
            let mut data = lines.flat_map(|line| (line + "\n").into_bytes()).collect::<Vec<_>>();
            data.resize(data.len().next_multiple_of(BLOCK), 0);
            data.extend(body(&entry.body));
            entry.body = Body::Data(Data::new(data));
        }
    }
    vec![Entry::pax(kind::PAX, records).into(), entry.into()]
}

fn expand_old_sparse(mut entry: Entry, sparse: &Sparse) -> Vec<Record> {
    let spell = |value: i128| Number::from(value).spell(12);
    let pairs = |map: &[(i128, i128)]| -> Vec<u8> {
        map.iter().flat_map(|&(offset, length)| [spell(offset), spell(length)].concat()).collect()
    };
    let (in_header, in_extensions) = sparse.map.split_at(sparse.map.len().min(4));
    (entry.kind, entry.dialect) = (kind::SPARSE, Dialect::Gnu);
    for (start, bytes) in [
        (header::SPARSE_MAP, pairs(in_header)),
        (header::SPARSE_IS_EXTENDED, vec![u8::from(!in_extensions.is_empty())]),
        (header::SPARSE_REAL_SIZE, spell(sparse.real_size)),
    ] {
        entry.patches.extend((start as u16..).zip(bytes));
    }
    if in_extensions.is_empty() {
        return vec![entry.into()];
    }
    // The extension blocks lie between the header and the data, and are not counted in the size.
    let mut rest = Vec::new();
    let mut chunks = in_extensions.chunks(21).peekable();
    while let Some(chunk) = chunks.next() {
        let mut block = pairs(chunk);
        block.resize(BLOCK, 0);
        block[504] = u8::from(chunks.peek().is_some());
        rest.extend(block);
    }
    let data = body(&std::mem::take(&mut entry.body));
    entry.numbers.entry(Field::Size).or_insert((data.len() as i128).into());
    rest.extend(data);
    rest.resize(rest.len().next_multiple_of(BLOCK), 0);
    vec![entry.into(), Record::Raw(rest.into())]
}

/// The extension headers that carry a name or link too long for its field.
pub fn overflow(entry: &Entry) -> Vec<Entry> {
    let long = [(&entry.name, "path", kind::LONG_NAME), (&entry.link, "linkpath", kind::LONG_LINK)];
    let long = long.into_iter().filter(|(name, ..)| name.len() > header::NAME.len());
    match entry.dialect {
        Dialect::V7 => Vec::new(),
        Dialect::Gnu => long.map(|(name, _, kind)| Entry::long(kind, name.clone())).collect(),
        Dialect::Ustar => {
            let records: Vec<_> =
                long.map(|(name, key, _)| PaxRecord::new(key, name.clone())).collect();
            if records.is_empty() { Vec::new() } else { vec![Entry::pax(kind::PAX, records)] }
        }
    }
}

pub fn length(record: &Record) -> usize {
    match record {
        Record::Entry(entry) => {
            let extensions = overflow(entry);
            extensions.iter().chain([&**entry]).map(|entry| BLOCK + padded_length(entry)).sum()
        }
        Record::Zeros(blocks) => (*blocks as usize * BLOCK).min(LARGEST),
        Record::Raw(bytes) => bytes.len(),
    }
}

fn padded_length(entry: &Entry) -> usize {
    let length = match &entry.body {
        Body::Data(data) => data.len(),
        other => body(other).len(),
    };
    entry.padding.as_ref().map_or(length.next_multiple_of(BLOCK), |padding| length + padding.len())
}

fn write_record(record: &Record, out: &mut Vec<u8>) {
    match record {
        Record::Entry(entry) => {
            for entry in overflow(entry).iter().chain([&**entry]) {
                let body = body(&entry.body);
                out.extend(header::build(entry, body.len()));
                out.extend(&body);
                match &entry.padding {
                    Some(padding) => out.extend(padding.iter()),
                    None => {
                        out.resize(out.len() + body.len().next_multiple_of(BLOCK) - body.len(), 0);
                    }
                }
            }
        }
        Record::Zeros(_) => out.resize(out.len() + length(record), 0),
        Record::Raw(bytes) => out.extend(bytes.iter()),
    }
}

pub fn body(body: &Body) -> Vec<u8> {
    match body {
        Body::Data(data) => data.bytes(),
        Body::Name(name) => [name, &b"\0"[..]].concat(),
        Body::Pax(records) => bstr::concat(records.iter().map(pax_record)),
    }
}

/// The length counts its own digits.
pub fn declared_length(record: &PaxRecord) -> i128 {
    let rest = record.key.len() + record.value.len() + 3;
    let digits = |length: usize| length.to_string().len();
    (rest + digits(rest + digits(rest))) as i128 + i128::from(record.length_error)
}

pub fn pax_record(record: &PaxRecord) -> Vec<u8> {
    [declared_length(record).to_string().as_bytes(), b" ", &record.key, b"=", &record.value, b"\n"]
        .concat()
}
