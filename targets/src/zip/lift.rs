//! From any bytes to records that write the same bytes.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use super::model::{
    Archive, Body, Extra, Field, Kind, Record, UNICODE_PATH_TAG, Value, ZIP64_TAG, codec_of,
};
use super::write::Resolver;
use crate::data::Data;

const MOST_UNPACKED: usize = 1 << 26;
const KINDS: [Kind; 6] =
    [Kind::Local, Kind::Descriptor, Kind::Central, Kind::End64, Kind::Locator, Kind::End];
const HAS_DESCRIPTOR: u64 = 8;

type Values = BTreeMap<Field, u64>;

pub fn archive(bytes: &[u8]) -> Archive {
    let mut scanner =
        Scanner { bytes, packed_sizes: packed_sizes(bytes), unpack_allowance: MOST_UNPACKED };
    let (mut records, mut values, mut offsets) = (Vec::<Record>::new(), Vec::new(), Vec::new());
    let mut at = 0;
    while at < bytes.len() {
        let (record, read, end) = scanner.record(at).unwrap_or_else(|| {
            let end = bytes[at + 1..].find("PK").map_or(bytes.len(), |skipped| at + 1 + skipped);
            (Record::raw(&bytes[at..end]), Values::new(), end)
        });
        match records.last_mut() {
            Some(last) if last.kind == Kind::Raw && record.kind == Kind::Raw => {
                last.tail.extend(record.tail.iter());
            }
            _ => {
                records.push(record);
                values.push(read);
                offsets.push(at as u64);
            }
        }
        at = end;
    }

    let mut archive = Archive { records, ..Archive::default() };
    let first_central = archive.positions(Kind::Central).next();
    if first_central.is_some_and(|index| values[index][&Field::Offset] == 0)
        && archive.records[0].kind == Kind::Raw
    {
        archive.stub = archive.records.remove(0).tail;
        values.remove(0);
        offsets = offsets[1..].iter().map(|offset| offset - archive.stub.len() as u64).collect();
    }
    pair_records(&mut archive, &values, &offsets);
    keep_unnatural_values(&mut archive, &values);
    archive
}

/// Gives each central record the label of the local record that it points at.
fn pair_records(archive: &mut Archive, values: &[Values], offsets: &[u64]) {
    for index in 0..archive.records.len() {
        archive.records[index].label = index as u32;
        if archive.records[index].kind != Kind::Central {
            continue;
        }
        let local = offsets[..index].binary_search(&values[index][&Field::Offset]).ok();
        if let Some(local) = local.filter(|&local| archive.records[local].kind == Kind::Local) {
            let is_same = archive.records[index].name == archive.records[local].name;
            let central = &mut archive.records[index];
            central.label = local as u32;
            central.name.take_if(|_| is_same);
        }
    }
}

fn keep_unnatural_values(archive: &mut Archive, values: &[Values]) {
    let mut resolver = Resolver::lay_out(archive);
    for (index, read) in values.iter().enumerate() {
        resolver.fill(index, |field, _| read[&field]);
    }
    let all = resolver.resolved;
    for (record, resolved) in archive.records.iter_mut().zip(all) {
        for field in resolved.unnatural() {
            let is_marker = field.value == super::layout::mask(field.width);
            let value = match field.field {
                _ if is_marker => Value::Exact(u64::MAX),
                // These stay as far from the truth when other records are removed.
                Field::Offset | Field::DirectorySize => {
                    Value::Shift(field.value.wrapping_sub(field.natural) as i64)
                }
                _ => Value::Exact(field.value),
            };
            record.fields.insert(field.field, value);
        }
    }
}

fn fixed_part(kind: Kind, mut bytes: &[u8]) -> Option<Values> {
    let mut values = Values::new();
    for &(field, width) in kind.layout() {
        let (digits, rest) = bytes.split_at_checked(width)?;
        values.insert(
            field,
            digits.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
        );
        bytes = rest;
    }
    (values[&Field::Signature] == u64::from(kind.signature())).then_some(values)
}

/// What the central records say of each name: a streamed member's own header does not know.
fn packed_sizes(bytes: &[u8]) -> HashMap<&[u8], u64> {
    let central = |at: usize| {
        let values = fixed_part(Kind::Central, &bytes[at..])?;
        let name = bytes[at + Kind::Central.fixed_length()..]
            .get(..values[&Field::NameLength] as usize)?;
        Some((name, values[&Field::PackedSize]))
    };
    bytes.find_iter(&Kind::Central.signature().to_le_bytes()).filter_map(central).collect()
}

struct Scanner<'a> {
    bytes: &'a [u8],
    packed_sizes: HashMap<&'a [u8], u64>,
    unpack_allowance: usize,
}

impl Scanner<'_> {
    /// The record at `start`, its fields as read, and where it ends.
    fn record(&mut self, start: usize) -> Option<(Record, Values, usize)> {
        let bytes = &self.bytes[start..];
        let mut kind =
            KINDS.into_iter().find(|kind| bytes.starts_with(&kind.signature().to_le_bytes()))?;
        let is_followed = |kind: Kind| {
            bytes.get(kind.fixed_length()..).is_some_and(|rest| rest.starts_with(b"PK"))
        };
        if kind == Kind::Descriptor && !is_followed(kind) && is_followed(Kind::Descriptor64) {
            kind = Kind::Descriptor64;
        }
        let values = fixed_part(kind, bytes)?;
        let mut rest = &bytes[kind.fixed_length()..];
        // A length that runs past the end is kept as a wrong value, and takes nothing.
        let mut take = |length: u64| {
            rest.split_off(..usize::try_from(length).unwrap_or(0)).unwrap_or_default()
        };
        let length = |field| values.get(&field).copied().unwrap_or(0);

        let mut record = Record::new(kind);
        if record.is_member() {
            let name = take(length(Field::NameLength));
            record.extra = extras(take(length(Field::ExtraLength)), name);
            record.name = Some(name.into());
        }
        let extensible = length(Field::RecordSize).saturating_sub(44);
        // Records hidden in a comment or in extensible data are lifted as records.
        let tail = rest
            .get(..(length(Field::CommentLength) + extensible.min(1 << 32)) as usize)
            .unwrap_or_default();
        if !KINDS.iter().any(|kind| tail.contains_str(kind.signature().to_le_bytes())) {
            (record.tail, rest) = (tail.into(), &rest[tail.len()..]);
        }
        if kind == Kind::Local {
            let packed =
                rest.split_off(..self.packed_size(&record, &values) as usize).unwrap_or_default();
            record.body = self.body(packed, &values);
        }
        Some((record, values, self.bytes.len() - rest.len()))
    }

    fn packed_size(&self, local: &Record, values: &Values) -> u64 {
        let declared = values[&Field::PackedSize];
        let is_elsewhere =
            values[&Field::Flags] & HAS_DESCRIPTOR != 0 || declared == u64::from(u32::MAX);
        let in_zip64 = local.extra.iter().find_map(|extra| match extra {
            Extra::Tagged(ZIP64_TAG, data) => Some(u64::from_le_bytes(*data.last_chunk()?)),
            _ => None,
        });
        let in_directory =
            local.name.as_ref().and_then(|name| self.packed_sizes.get(name.as_slice()).copied());
        let elsewhere = in_directory.filter(|&size| size != u64::from(u32::MAX)).or(in_zip64);
        elsewhere.filter(|_| is_elsewhere).unwrap_or(declared)
    }

    fn body(&mut self, packed: &[u8], values: &Values) -> Body {
        let method = values[&Field::Method] as u16;
        let Some(codec) = codec_of(method) else {
            return Body { data: Data::new(packed), method, ..Body::default() };
        };
        let (plain, _) = codec.decompress(packed, self.unpack_allowance);
        let mut body = Body { method, packed: Some(packed.into()), ..Body::default() };
        if plain.len() == self.unpack_allowance {
            // No stream grows more than bzip2's best, and no honest one more than a size field allows.
            body.unheld_size = (packed.len() as u64 * 50_000_000).min(1 << 32);
        }
        self.unpack_allowance -= plain.len();
        body.data = Data::lifted(if body.unheld_size == 0 { &plain } else { &[] });
        body
    }
}

fn extras(mut bytes: &[u8], name: &[u8]) -> Vec<Extra> {
    let mut extras = Vec::new();
    while let [a, b, c, d, rest @ ..] = bytes
        && let Some((data, rest)) = rest.split_at_checked(u16::from_le_bytes([*c, *d]).into())
    {
        let tag = u16::from_le_bytes([*a, *b]);
        let for_this_name = [&[1][..], &crc32fast::hash(name).to_le_bytes()].concat();
        extras.push(match data.strip_prefix(&for_this_name[..]) {
            Some(path) if tag == UNICODE_PATH_TAG => Extra::UnicodePath(path.into()),
            _ => Extra::Tagged(tag, data.into()),
        });
        bytes = rest;
    }
    if !bytes.is_empty() {
        extras.push(Extra::Raw(bytes.into()));
    }
    extras
}
