//! From records to bytes.

use std::collections::HashMap;

use bstr::BString;

use super::layout::mask;
use super::model::{Archive, Extra, Field, Kind, Record, UNICODE_PATH_TAG, Value, ZIP64_TAG};
use crate::data::LARGEST;

/// A record with every field worked out.
pub struct Resolved {
    /// From the end of the stub.
    pub offset: u64,
    /// The local record that a central record or a descriptor describes.
    pub local: Option<usize>,
    pub name: BString,
    pub extra: Vec<u8>,
    /// In the order of the record's layout.
    pub fields: Vec<ResolvedField>,
}

#[derive(Clone, Copy)]
pub struct ResolvedField {
    pub field: Field,
    pub width: usize,
    pub natural: u64,
    pub value: u64,
}

impl Resolved {
    pub fn value(&self, field: Field) -> u64 {
        self.fields.iter().find(|it| it.field == field).map_or(0, |it| it.value)
    }

    pub fn unnatural(&self) -> impl Iterator<Item = &ResolvedField> {
        self.fields.iter().filter(|field| field.value != field.natural)
    }
}

pub fn archive(archive: &Archive) -> Vec<u8> {
    let mut out = archive.stub.to_vec();
    for (record, resolved) in archive.records.iter().zip(resolve(archive)) {
        for field in &resolved.fields {
            out.extend(&field.value.to_le_bytes()[..field.width]);
        }
        out.extend(resolved.name.iter().chain(&resolved.extra).chain(record.tail.iter()));
        match &record.body.packed {
            Some(packed) => out.extend(packed.iter()),
            None if out.len() <= LARGEST => out.extend(record.body.data.bytes()),
            None => {}
        }
    }
    out.truncate(out.len().saturating_sub(archive.cut as usize));
    out
}

/// Without a name that a central record takes from its local record.
pub fn length(record: &Record) -> usize {
    let name = record.name.as_ref().map_or(0, |name| name.len());
    record.kind.fixed_length()
        + name
        + extra_length(record)
        + record.tail.len()
        + record.body.packed_size()
}

fn extra_length(record: &Record) -> usize {
    let length = |extra: &Extra| match extra {
        Extra::Zip64(fields) => 4 + 8 * fields.len(),
        Extra::UnicodePath(name) => 9 + name.len(),
        Extra::Tagged(_, data) => 4 + data.len(),
        Extra::Raw(bytes) => bytes.len(),
    };
    record.extra.iter().map(length).sum()
}

pub fn resolve(archive: &Archive) -> Vec<Resolved> {
    let mut resolver = Resolver::lay_out(archive);
    for index in 0..archive.records.len() {
        resolver.fill(index, |_, value| value);
    }
    resolver.resolved
}

/// Works through the records in order, since a natural value depends on the records before it.
pub struct Resolver<'a> {
    records: &'a [Record],
    pub resolved: Vec<Resolved>,
    end: u64,
    crcs: Vec<u32>,
    /// The latest run of central records: its offset, length and count.
    directory: Option<(u64, u64, u64)>,
    end64: u64,
}

impl<'a> Resolver<'a> {
    pub fn lay_out(archive: &'a Archive) -> Self {
        let records = &archive.records[..];
        let (mut offset, mut locals, mut latest) = (0, HashMap::new(), None);
        let mut resolved = Vec::with_capacity(records.len());
        for (index, record) in records.iter().enumerate() {
            let local = match record.kind {
                Kind::Central => locals.get(&record.label).copied(),
                Kind::Descriptor | Kind::Descriptor64 => latest,
                _ => None,
            };
            if record.kind == Kind::Local {
                locals.insert(record.label, index);
                latest = Some(index);
            }
            let inherited = local.filter(|_| record.kind == Kind::Central && record.name.is_none());
            let inherited = inherited.and_then(|local: usize| records[local].name.as_ref());
            let name = record.name.as_ref().or(inherited).cloned().unwrap_or_default();
            resolved.push(Resolved { offset, local, name, extra: Vec::new(), fields: Vec::new() });
            offset += (length(record) + inherited.map_or(0, |name| name.len())) as u64;
        }
        let crcs = records.iter().map(|record| record.body.data.crc()).collect();
        Self { records, resolved, end: offset, crcs, directory: None, end64: 0 }
    }

    fn start_of(&self, index: usize) -> u64 {
        self.resolved.get(index).map_or(self.end, |resolved| resolved.offset)
    }

    /// `settle` has the last word on each field, which lets the lifter supply what it read.
    pub fn fill(&mut self, index: usize, settle: impl Fn(Field, u64) -> u64) {
        let record = &self.records[index];
        let (start, length) =
            (self.start_of(index), self.start_of(index + 1) - self.start_of(index));
        let chosen = |field: Field| {
            let natural = self.natural(index, field);
            match record.fields.get(&field) {
                None => natural,
                Some(&Value::Exact(value)) => value,
                Some(&Value::Shift(shift)) => natural.wrapping_add_signed(shift),
                Some(&Value::Reach(offset)) => self.reach(index, field, offset),
            }
        };
        let is_carried = |field| {
            record.extra.iter().any(|it| matches!(it, Extra::Zip64(all) if all.contains(&field)))
        };
        let fields = (record.kind.layout().iter())
            .map(|&(field, width)| ResolvedField {
                field,
                width,
                natural: self.natural(index, field) & mask(width),
                value: settle(field, if is_carried(field) { u64::MAX } else { chosen(field) })
                    & mask(width),
            })
            .collect();
        let tagged = |tag: u16, data: &[u8]| {
            [&tag.to_le_bytes()[..], &(data.len() as u16).to_le_bytes(), data].concat()
        };
        let extra = (record.extra.iter())
            .flat_map(|extra| match extra {
                Extra::Zip64(fields) => tagged(
                    ZIP64_TAG,
                    &fields.iter().flat_map(|&it| chosen(it).to_le_bytes()).collect::<Vec<_>>(),
                ),
                Extra::UnicodePath(name) => {
                    let crc = crc32fast::hash(&self.resolved[index].name).to_le_bytes();
                    tagged(UNICODE_PATH_TAG, &[&[1][..], &crc, name].concat())
                }
                Extra::Tagged(tag, data) => tagged(*tag, data),
                Extra::Raw(bytes) => bytes.to_vec(),
            })
            .collect();
        (self.resolved[index].fields, self.resolved[index].extra) = (fields, extra);
        match (record.kind, self.directory) {
            (Kind::Central, Some((first, size, count))) if first + size == start => {
                self.directory = Some((first, size + length, count + 1));
            }
            (Kind::Central, _) => self.directory = Some((start, length, 1)),
            (Kind::End64, _) => self.end64 = start,
            _ => {}
        }
    }

    fn natural(&self, index: usize, field: Field) -> u64 {
        let (record, resolved) = (&self.records[index], &self.resolved[index]);
        let owner = resolved.local.unwrap_or(index);
        let body = &self.records[owner].body;
        let (directory, directory_size, count) = self.directory.unwrap_or((resolved.offset, 0, 0));
        match (field, resolved.local) {
            (
                Field::Version | Field::Flags | Field::Method | Field::Time | Field::Date,
                Some(local),
            ) => self.resolved[local].value(field),
            (Field::Offset, Some(local)) => self.resolved[local].offset,
            (Field::Offset, None) if record.kind == Kind::Central => 0,
            (Field::Offset, None) if record.kind == Kind::Locator => self.end64,
            (Field::Offset, None) => directory,
            (Field::Signature, _) => record.kind.signature().into(),
            (Field::MadeBy | Field::Version, _) if record.kind == Kind::End64 => 45,
            (Field::MadeBy | Field::Version, _) => 20,
            (Field::Method, _) => body.method.into(),
            // 1 January 1980.
            (Field::Date, _) => 0x21,
            (Field::Crc, _) => self.crcs[owner].into(),
            (Field::PackedSize, _) => body.packed_size() as u64,
            (Field::Size, _) => body.data.len() as u64,
            (Field::NameLength, _) => resolved.name.len() as u64,
            (Field::ExtraLength, _) => extra_length(record) as u64,
            (Field::CommentLength, _) => record.tail.len() as u64,
            (Field::RecordSize, _) => 44 + record.tail.len() as u64,
            (Field::Count | Field::CountOnDisk, _) => count,
            (Field::DirectorySize, _) => directory_size,
            (Field::Disks, _) => 1,
            _ => 0,
        }
    }

    fn reach(&self, index: usize, field: Field, offset: i16) -> u64 {
        let reached = self.start_of(index.saturating_add_signed(offset.into()));
        // A length grows or shrinks by the distance from the end of what it measures.
        let measured = match field {
            Field::PackedSize | Field::Size => self.resolved[index].local.unwrap_or(index),
            _ => index,
        };
        match field {
            Field::Offset => reached,
            Field::DirectorySize => self.start_of(index).abs_diff(reached),
            _ => self
                .natural(index, field)
                .wrapping_add(reached)
                .wrapping_sub(self.start_of(measured + 1)),
        }
    }
}
