//! A tar file as records. These types are stored in cases: add fields, and never rename one.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::codec::Codec;
use crate::data::Data;
use crate::model::{is_default, offset_after_removal};
use crate::stream::gzip_header::GzipHeader;

pub const BLOCK: usize = 512;
pub const END_BLOCKS: u32 = 2;

/// The type flags.
pub mod kind {
    pub const FILE: u8 = b'0';
    pub const OLD_FILE: u8 = 0;
    pub const HARDLINK: u8 = b'1';
    pub const SYMLINK: u8 = b'2';
    pub const CHARACTER: u8 = b'3';
    pub const BLOCK: u8 = b'4';
    pub const DIRECTORY: u8 = b'5';
    pub const FIFO: u8 = b'6';
    pub const CONTIGUOUS: u8 = b'7';
    pub const LONG_NAME: u8 = b'L';
    pub const LONG_LINK: u8 = b'K';
    pub const SPARSE: u8 = b'S';
    pub const PAX: u8 = b'x';
    pub const PAX_GLOBAL: u8 = b'g';
    pub const SOLARIS_PAX: u8 = b'X';

    /// Each flag, its name in `tarfile`, and its name in words; the plainest first.
    pub const ALL: [(u8, &str, &str); 15] = [
        (FILE, "REGTYPE", "file"),
        (DIRECTORY, "DIRTYPE", "directory"),
        (SYMLINK, "SYMTYPE", "symlink"),
        (HARDLINK, "LNKTYPE", "hard link"),
        (FIFO, "FIFOTYPE", "FIFO"),
        (CHARACTER, "CHRTYPE", "device"),
        (BLOCK, "BLKTYPE", "device"),
        (OLD_FILE, "AREGTYPE", "NUL-type file"),
        (CONTIGUOUS, "CONTTYPE", "contiguous file"),
        (PAX, "XHDTYPE", "pax header"),
        (LONG_NAME, "GNUTYPE_LONGNAME", "long-name header"),
        (LONG_LINK, "GNUTYPE_LONGLINK", "long-link header"),
        (PAX_GLOBAL, "XGLTYPE", "global pax header"),
        (SOLARIS_PAX, "SOLARIS_XHDTYPE", "Solaris header"),
        (SPARSE, "GNUTYPE_SPARSE", "GNU sparse file"),
    ];

    pub fn words(kind: u8) -> &'static str {
        ALL.iter().find(|known| known.0 == kind).map_or("unknown type", |known| known.2)
    }

    pub fn is_pax(kind: u8) -> bool {
        matches!(kind, PAX | PAX_GLOBAL | SOLARIS_PAX)
    }

    pub fn is_extension(kind: u8) -> bool {
        is_pax(kind) || matches!(kind, LONG_NAME | LONG_LINK)
    }

    pub fn is_link(kind: u8) -> bool {
        matches!(kind, HARDLINK | SYMLINK)
    }

    pub fn is_dataless(kind: u8) -> bool {
        (HARDLINK..=FIFO).contains(&kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archive {
    pub records: Vec<Record>,
    /// The blocks of zeros after the last record.
    pub end_blocks: u32,
    /// The bytes dropped from the end, before any compression.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wrapper: Option<Wrapper>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wrapper {
    pub codec: Codec,
    /// The stream that a lifted file came in. It is written for as long as the records are unchanged.
    pub original: Option<Original>,
    /// It replaces the plain one that the compressor writes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gzip_header: Option<GzipHeader>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    pub bytes: BString,
    pub plain_length: u64,
    pub plain_crc: u32,
    /// The stream holds more than a model can; the records are only its start.
    pub is_oversized: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Entry(Box<Entry>),
    Zeros(u32),
    Raw(BString),
}

/// A header and its data. A name or link that does not fit gets its dialect's extension header.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub name: BString,
    pub kind: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub link: BString,
    #[serde(skip_serializing_if = "is_default")]
    pub dialect: Dialect,
    #[serde(skip_serializing_if = "is_default")]
    pub prefix: BString,
    #[serde(skip_serializing_if = "is_default")]
    pub user: BString,
    #[serde(skip_serializing_if = "is_default")]
    pub group: BString,
    /// The fields that do not have their natural value.
    #[serde(skip_serializing_if = "is_default")]
    pub numbers: BTreeMap<Field, Number>,
    /// Makes the size reach the start of the record this many places away.
    #[serde(skip_serializing_if = "is_default")]
    pub span: Option<i16>,
    #[serde(skip_serializing_if = "is_default")]
    pub checksum: Checksum,
    /// Header bytes by offset, for what the fields cannot say.
    #[serde(skip_serializing_if = "is_default")]
    pub patches: BTreeMap<u16, u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub body: Body,
    #[serde(skip_serializing_if = "is_default")]
    pub sparse: Option<Sparse>,
    /// What follows the body, where that is not zeros up to the next block.
    #[serde(skip_serializing_if = "is_default")]
    pub padding: Option<BString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    #[default]
    Ustar,
    Gnu,
    V7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Mode,
    Uid,
    Gid,
    Size,
    Mtime,
    DevMajor,
    DevMinor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Number {
    pub value: i128,
    /// Base 256 even though octal would fit.
    pub binary: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Checksum {
    #[default]
    Right,
    /// Summed as signed bytes, as some old tools did.
    Signed,
    /// Another tool's spelling, used for as long as the header has this sum.
    Spelled {
        field: [u8; 8],
        sum: u32,
    },
    Wrong([u8; 8]),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    Data(Data),
    /// A GNU long name or link. A NUL is written after it.
    Name(BString),
    Pax(Vec<PaxRecord>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaxRecord {
    pub key: BString,
    pub value: BString,
    /// Added to the length that the record declares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub length_error: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sparse {
    pub form: SparseForm,
    /// The offset and length of each piece of data.
    pub map: Vec<(i128, i128)>,
    pub real_size: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
pub enum SparseForm {
    OldGnu,
    Pax00,
    Pax01,
    Pax10,
}

impl Default for Body {
    fn default() -> Self {
        Self::Data(Data::default())
    }
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Self { value, binary: false }
    }
}

impl From<Entry> for Record {
    fn from(entry: Entry) -> Self {
        Self::Entry(Box::new(entry))
    }
}

impl PaxRecord {
    pub fn new(key: impl Into<BString>, value: impl Into<BString>) -> Self {
        Self { key: key.into(), value: value.into(), length_error: 0 }
    }

    pub fn is_path(&self) -> bool {
        matches!(self.key.as_slice(), b"path" | b"linkpath" | b"GNU.sparse.name")
    }
}

impl Entry {
    pub fn new(name: impl Into<BString>, kind: u8) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    pub fn file(name: impl Into<BString>, data: impl Into<BString>) -> Self {
        Self { body: Body::Data(Data::new(data)), ..Self::new(name, kind::FILE) }
    }

    pub fn link(name: impl Into<BString>, kind: u8, target: impl Into<BString>) -> Self {
        Self { link: target.into(), ..Self::new(name, kind) }
    }

    pub fn pax(kind: u8, records: Vec<PaxRecord>) -> Self {
        Self { body: Body::Pax(records), ..Self::new("pax", kind) }
    }

    pub fn long(kind: u8, name: impl Into<BString>) -> Self {
        Self {
            body: Body::Name(name.into()),
            dialect: Dialect::Gnu,
            ..Self::new("././@LongLink", kind)
        }
    }

    pub fn with_number(mut self, field: Field, value: i128) -> Self {
        self.numbers.insert(field, value.into());
        self
    }

    /// Each place where this entry names a member or a link's target.
    pub fn names_mut(&mut self) -> Vec<&mut BString> {
        let mut names = match &mut self.body {
            Body::Data(_) => Vec::new(),
            Body::Name(name) => vec![name],
            Body::Pax(records) => {
                records.iter_mut().filter(|record| record.is_path()).map(|r| &mut r.value).collect()
            }
        };
        if !kind::is_extension(self.kind) {
            names.push(&mut self.name);
        }
        if kind::is_link(self.kind) {
            names.push(&mut self.link);
        }
        if !self.prefix.is_empty() {
            names.push(&mut self.prefix);
        }
        names
    }
}

impl Archive {
    pub fn of(entries: impl IntoIterator<Item = Entry>) -> Self {
        let records = entries.into_iter().map(Record::from).collect();
        Self { records, end_blocks: END_BLOCKS, cut: 0, wrapper: None }
    }

    pub(super) fn gzip_fields(&self) -> impl Iterator<Item = crate::stream::Field> {
        self.wrapper.iter().flat_map(|it| &it.gzip_header).flat_map(GzipHeader::optional_fields)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.indexed_entries().map(|(_, entry)| entry)
    }

    pub fn indexed_entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.records.iter().enumerate().filter_map(|(index, record)| match record {
            Record::Entry(entry) => Some((index, &**entry)),
            _ => None,
        })
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.records.iter_mut().filter_map(|record| match record {
            Record::Entry(entry) => Some(&mut **entry),
            _ => None,
        })
    }

    /// Panics unless the record is an entry.
    pub fn entry_mut(&mut self, index: usize) -> &mut Entry {
        match &mut self.records[index] {
            Record::Entry(entry) => entry,
            _ => panic!("record {index} is not an entry"),
        }
    }

    pub fn names_mut(&mut self) -> Vec<&mut BString> {
        self.entries_mut().flat_map(Entry::names_mut).collect()
    }

    pub fn names(&mut self) -> Vec<BString> {
        self.names_mut().into_iter().map(|name| name.clone()).collect()
    }

    /// Removes records, while each span goes on reaching the same one.
    pub fn remove(&mut self, removed: Range<usize>) {
        for (index, record) in self.records.iter_mut().enumerate() {
            if let Record::Entry(entry) = record {
                entry.span = entry.span.map(|span| offset_after_removal(index, span, &removed));
            }
        }
        self.records.drain(removed);
    }
}
