//! From any bytes to records that write the same bytes.

use bstr::ByteSlice;
use strum::VariantArray;

use super::header::{self, until_nul};
use super::model::{
    Archive, BLOCK, Body, Checksum, Dialect, Entry, Field, Number, Original, PaxRecord, Record,
    Wrapper, kind,
};
use super::write;
use crate::codec::Codec;
use crate::data::Data;
use crate::stream::gzip_header::GzipHeader;

const MOST_UNPACKED: usize = 1 << 26;

pub fn archive(bytes: &[u8]) -> Archive {
    let Some(codec) = Codec::of(bytes).filter(|_| !header::looks_like_one(bytes)) else {
        return plain(bytes);
    };
    let (unpacked, _) = codec.decompress(bytes, MOST_UNPACKED);
    let original = Original {
        bytes: bytes.into(),
        plain_length: unpacked.len() as u64,
        plain_crc: crc32fast::hash(&unpacked),
        is_oversized: unpacked.len() == MOST_UNPACKED,
    };
    let gzip_header = if codec == Codec::Gzip { GzipHeader::of(bytes) } else { None };
    let wrapper = Wrapper { codec, original: Some(original), gzip_header };
    Archive { wrapper: Some(wrapper), ..plain(&unpacked) }
}

fn plain(bytes: &[u8]) -> Archive {
    let mut records = records(bytes);
    let end_blocks = match records.pop_if(|last| matches!(last, Record::Zeros(_))) {
        Some(Record::Zeros(blocks)) => blocks,
        _ => 0,
    };
    Archive { records, end_blocks, cut: 0, wrapper: None }
}

pub fn records(mut bytes: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        if header::looks_like_one(bytes) {
            records.push(entry(&mut bytes).into());
            continue;
        }
        let (block, rest) = bytes.split_at(bytes.len().min(BLOCK));
        bytes = rest;
        match (records.last_mut(), block == [0; BLOCK]) {
            (Some(Record::Zeros(blocks)), true) => *blocks += 1,
            (Some(Record::Raw(raw)), false) => raw.extend_from_slice(block),
            (_, true) => records.push(Record::Zeros(1)),
            (_, false) => records.push(Record::Raw(block.into())),
        }
    }
    records
}

fn entry(bytes: &mut &[u8]) -> Entry {
    let (block, rest) = bytes.split_at(BLOCK);
    let text = |range: std::ops::Range<usize>| until_nul(&block[range]).into();
    let dialects = [Dialect::Ustar, Dialect::Gnu];
    let mut entry = Entry {
        name: text(header::NAME),
        kind: block[header::KIND],
        link: text(header::LINK),
        dialect: dialects
            .into_iter()
            .find(|it| block[header::MAGIC] == *it.magic())
            .unwrap_or(Dialect::V7),
        prefix: text(header::PREFIX),
        user: text(header::USER),
        group: text(header::GROUP),
        ..Entry::default()
    };

    let is_extended = entry.kind == kind::SPARSE && block[header::SPARSE_IS_EXTENDED] != 0;
    let length = Number::parse(&block[Field::Size.range()])
        .and_then(|size| usize::try_from(size.value).ok())
        .filter(|&size| size <= rest.len() && !kind::is_dataless(entry.kind) && !is_extended)
        .unwrap_or(0);
    let (padded, rest) = rest.split_at(length.next_multiple_of(BLOCK).min(rest.len()));
    let (data, padding) = padded.split_at(length);
    *bytes = rest;
    entry.body = body(entry.kind, data);
    let is_usual = padded.len().is_multiple_of(BLOCK) && padding.iter().all(|&byte| byte == 0);
    entry.padding = (!is_usual).then(|| padding.into());

    for &field in Field::VARIANTS {
        let natural = field.natural(entry.kind, length).map(Number::from);
        let number = Number::parse(&block[field.range()]).filter(|&number| Some(number) != natural);
        entry.numbers.extend(number.map(|number| (field, number)));
    }
    let built = header::build(&entry, length);
    let differing =
        (0..BLOCK).filter(|at| built[*at] != block[*at] && !header::CHECKSUM.contains(at));
    entry.patches = differing.map(|at| (at as u16, block[at])).collect();
    entry.checksum = checksum(block);
    entry
}

fn checksum(block: &[u8]) -> Checksum {
    let field = block[header::CHECKSUM].try_into().expect("the field has eight bytes");
    let spelled = header::has_right_checksum(block)
        .then(|| Checksum::Spelled { field, sum: header::sum(block) });
    [Checksum::Right, Checksum::Signed]
        .into_iter()
        .find(|checksum| header::checksum_field(block, checksum) == field)
        .or(spelled)
        .unwrap_or(Checksum::Wrong(field))
}

pub fn body(entry_kind: u8, data: &[u8]) -> Body {
    let understood = match entry_kind {
        kind::LONG_NAME | kind::LONG_LINK => {
            data.strip_suffix(b"\0").map(|name| Body::Name(name.into()))
        }
        _ if kind::is_pax(entry_kind) => pax_records(data).map(Body::Pax),
        _ => None,
    };
    understood
        .filter(|body| write::body(body) == data)
        .unwrap_or_else(|| Body::Data(Data::lifted(data)))
}

fn pax_records(mut data: &[u8]) -> Option<Vec<PaxRecord>> {
    let mut records = Vec::new();
    while !data.is_empty() {
        let (digits, _) = data.split_once_str(" ")?;
        let (record, rest) = data.split_at_checked(digits.to_str().ok()?.parse().ok()?)?;
        let (key, value) =
            record.get(digits.len() + 1..)?.strip_suffix(b"\n")?.split_once_str("=")?;
        records.push(PaxRecord::new(key, value));
        data = rest;
    }
    Some(records)
}
