//! A zip file as records. These types are stored in cases: add fields, and never rename one.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::codec::Codec;
use crate::data::Data;
use crate::model::{is_default, offset_after_removal};

pub const ZIP64_TAG: u16 = 1;
pub const UNICODE_PATH_TAG: u16 = 0x7075;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Archive {
    /// Prepended data that the offsets do not count. Data that they do count is a raw record.
    #[serde(skip_serializing_if = "is_default")]
    pub stub: BString,
    pub records: Vec<Record>,
    /// The bytes dropped from the end.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub kind: Kind,
    /// A central record describes the nearest local record before it that has the same label.
    #[serde(skip_serializing_if = "is_default")]
    pub label: u32,
    /// A central record without one repeats its local record's.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<BString>,
    #[serde(skip_serializing_if = "is_default")]
    pub extra: Vec<Extra>,
    /// A comment, ZIP64 extensible data, or a raw record's bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub tail: BString,
    /// The fields that do not have their natural value.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: BTreeMap<Field, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub body: Body,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Local,
    Descriptor,
    Descriptor64,
    Central,
    End64,
    Locator,
    End,
    #[default]
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Signature,
    MadeBy,
    Version,
    Flags,
    Method,
    Time,
    Date,
    Crc,
    PackedSize,
    Size,
    NameLength,
    ExtraLength,
    CommentLength,
    Disk,
    InternalAttributes,
    ExternalAttributes,
    /// Of a local record, of the directory, or of the ZIP64 end record.
    Offset,
    RecordSize,
    DirectoryDisk,
    CountOnDisk,
    Count,
    DirectorySize,
    Disks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    /// Cut to the field's width, so that `u64::MAX` is the ZIP64 marker in any field.
    Exact(u64),
    /// Added to the natural value.
    Shift(i64),
    /// An offset of the record this many places away, or a length that ends where it starts.
    Reach(i16),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extra {
    /// Carries these of the record's fields, which then hold the marker.
    Zip64(Vec<Field>),
    /// Info-ZIP's second name, with the right checksum of the first.
    UnicodePath(BString),
    Tagged(u16, BString),
    /// Bytes that are not a whole field.
    Raw(BString),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Body {
    pub data: Data,
    pub method: u16,
    /// The compressed stream, kept so that it can be damaged, and so that any release writes the same.
    pub packed: Option<BString>,
    /// What a lifted stream unpacks to, when that is too large to hold as `data`.
    #[serde(skip_serializing_if = "is_default")]
    pub unheld_size: u64,
}

pub fn codec_of(method: u16) -> Option<Codec> {
    match method {
        8 => Some(Codec::Deflate),
        12 => Some(Codec::Bzip2),
        14 => Some(Codec::ZipLzma),
        93 => Some(Codec::Zstd),
        _ => None,
    }
}

impl Body {
    pub fn new(data: Data, method: u16) -> Self {
        let packed = codec_of(method).map(|codec| codec.compress_data(&data).into());
        Self { data, method, packed, unheld_size: 0 }
    }

    pub fn packed_size(&self) -> usize {
        self.packed.as_ref().map_or(self.data.len(), |packed| packed.len())
    }

    pub fn plain_size(&self) -> u64 {
        self.unheld_size.max(self.data.len() as u64)
    }
}

impl Record {
    pub fn new(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn local(label: u32, name: impl Into<BString>, body: Body) -> Self {
        Self { label, name: Some(name.into()), body, ..Self::new(Kind::Local) }
    }

    pub fn central(label: u32) -> Self {
        Self { label, ..Self::new(Kind::Central) }
    }

    pub fn raw(bytes: impl Into<BString>) -> Self {
        Self { tail: bytes.into(), ..Self::default() }
    }

    pub fn with(mut self, field: Field, value: Value) -> Self {
        self.fields.insert(field, value);
        self
    }

    pub fn is_member(&self) -> bool {
        matches!(self.kind, Kind::Local | Kind::Central)
    }
}

impl Archive {
    /// An ordinary archive of stored files.
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let local =
            |((name, data), label)| Record::local(label, name, Body::new(Data::new(data), 0));
        let mut records: Vec<_> = files.into_iter().zip(0..).map(local).collect();
        records.extend((0..records.len() as u32).map(Record::central));
        records.push(Record::new(Kind::End));
        Self { records, ..Self::default() }
    }

    pub fn positions(&self, kind: Kind) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.records.len()).filter(move |&index| self.records[index].kind == kind)
    }

    pub fn names_mut(&mut self) -> Vec<&mut BString> {
        let mut names = Vec::new();
        for record in &mut self.records {
            names.extend(&mut record.name);
            names.extend(record.extra.iter_mut().filter_map(|extra| match extra {
                Extra::UnicodePath(name) => Some(name),
                _ => None,
            }));
        }
        names
    }

    pub fn names(&mut self) -> Vec<BString> {
        self.names_mut().into_iter().map(|name| name.clone()).collect()
    }

    /// Removes records, while each reference goes on reaching the same one.
    pub fn remove(&mut self, removed: Range<usize>) {
        for (index, record) in self.records.iter_mut().enumerate() {
            for value in record.fields.values_mut() {
                if let Value::Reach(offset) = value {
                    *offset = offset_after_removal(index, *offset, &removed);
                }
            }
        }
        self.records.drain(removed);
    }

    /// Removes every record of the members with these labels.
    pub fn remove_members(&mut self, labels: &[u32]) {
        for index in (0..self.records.len()).rev() {
            if self.records[index].is_member() && labels.contains(&self.records[index].label) {
                let is_described =
                    self.records.get(index + 1).is_some_and(|next| next.kind.is_descriptor());
                self.remove(index..index + 1 + usize::from(is_described));
            }
        }
    }
}
