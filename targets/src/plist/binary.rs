//! The binary form, from Apple's `CFBinaryPList.c`. These types are stored in cases: add fields, and
//! never rename one.

use std::collections::BTreeMap;

use bstr::BString;
use serde::{Deserialize, Serialize};
use stdfuzz_case::printable;

use crate::model::is_default;
use crate::python;

const MAGIC: &[u8] = b"bplist00";
const TRAILER: usize = 32;

/// The high half of a marker.
pub mod kind {
    pub const SIMPLE: u8 = 0x00;
    pub const INTEGER: u8 = 0x10;
    pub const REAL: u8 = 0x20;
    pub const DATE: u8 = 0x30;
    pub const DATA: u8 = 0x40;
    pub const STRING: u8 = 0x50;
    pub const UTF16: u8 = 0x60;
    pub const UID: u8 = 0x80;
    pub const ARRAY: u8 = 0xa0;
    pub const DICT: u8 = 0xd0;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binary {
    /// The first is the root.
    pub objects: Vec<Object>,
    /// The fields that do not have their natural value. They change nothing else.
    pub trailer: BTreeMap<Field, u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    /// The low half is ignored where it holds the length.
    pub marker: u8,
    /// Declared in place of the true one.
    #[serde(skip_serializing_if = "is_default")]
    pub length: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub payload: BString,
    /// A dictionary has its keys, and then its values.
    #[serde(skip_serializing_if = "is_default")]
    pub references: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    OffsetSize,
    ReferenceSize,
    Count,
    Root,
    Table,
}

fn width(largest: u64) -> usize {
    [1, 2, 4].into_iter().find(|width| largest < 1 << (8 * width)).unwrap_or(8)
}

fn big_endian(value: u64, width: usize) -> Vec<u8> {
    value.to_be_bytes()[8 - width..].to_vec()
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Object {
    pub fn new(marker: u8, payload: impl Into<BString>) -> Self {
        Self { marker, payload: payload.into(), ..Self::default() }
    }

    pub fn kind(&self) -> u8 {
        self.marker & 0xf0
    }

    pub fn natural_length(&self) -> Option<u64> {
        let length = match self.kind() {
            kind::DATA | kind::STRING => self.payload.len(),
            kind::UTF16 => self.payload.len() / 2,
            kind::ARRAY => self.references.len(),
            kind::DICT => self.references.len() / 2,
            _ => return None,
        };
        Some(length as u64)
    }

    pub fn words(&self) -> &'static str {
        match self.kind() {
            kind::SIMPLE if matches!(self.marker, 8 | 9) => "boolean",
            kind::SIMPLE => "null or fill",
            kind::INTEGER => "integer",
            kind::REAL => "real",
            kind::DATE => "date",
            kind::DATA => "data",
            kind::STRING | kind::UTF16 => "string",
            kind::UID => "UID",
            kind::ARRAY => "array",
            kind::DICT => "dict",
            _ => "unknown type",
        }
    }

    fn write(&self, reference_size: usize, out: &mut Vec<u8>) {
        match self.natural_length().map(|natural| self.length.unwrap_or(natural)) {
            None => out.push(self.marker),
            Some(length @ 0..15) => out.push(self.kind() | length as u8),
            Some(length) => {
                out.extend([self.kind() | 15, kind::INTEGER | width(length).ilog2() as u8]);
                out.extend(big_endian(length, width(length)));
            }
        }
        out.extend(self.payload.iter());
        out.extend(self.references.iter().flat_map(|&it| big_endian(it.into(), reference_size)));
    }

    fn lift(bytes: &[u8], reference_size: usize) -> Option<Self> {
        let (&marker, mut rest) = bytes.split_first()?;
        let mut object = Self::new(marker, rest);
        if object.natural_length().is_none() {
            return Some(object);
        }
        let mut length = u64::from(marker & 15);
        if length == 15 {
            let size = rest.split_off_first()? & 3;
            length = number(rest.split_off(..1 << size)?);
        }
        object = Self::new(marker & 0xf0, rest);
        if matches!(object.kind(), kind::ARRAY | kind::DICT) {
            object.references = rest.chunks(reference_size).map(|it| number(it) as u16).collect();
            object.payload.clear();
        }
        object.length = Some(length).filter(|&length| Some(length) != object.natural_length());
        Some(object)
    }
}

impl Binary {
    /// Everything before the trailer, and the trailer's natural fields.
    fn lay_out(&self) -> (Vec<u8>, [u64; 5]) {
        let count = self.objects.len() as u64;
        let (mut out, mut offsets) = (MAGIC.to_vec(), Vec::new());
        for object in &self.objects {
            offsets.push(out.len() as u64);
            object.write(width(count), &mut out);
        }
        let table = out.len() as u64;
        out.extend(offsets.iter().flat_map(|&offset| big_endian(offset, width(table))));
        (out, [width(table) as u64, width(count) as u64, count, 0, table])
    }

    pub fn write(&self) -> Vec<u8> {
        let (mut out, natural) = self.lay_out();
        out.extend([0; 6]);
        for (field, natural) in <Field as strum::VariantArray>::VARIANTS.iter().zip(natural) {
            let size = if *field <= Field::ReferenceSize { 1 } else { 8 };
            out.extend(big_endian(self.trailer.get(field).copied().unwrap_or(natural), size));
        }
        out
    }

    /// `None` unless the file is laid out as [`Binary::write`] would do it.
    pub fn lift(bytes: &[u8]) -> Option<Self> {
        let (body, trailer) = bytes.split_at_checked(bytes.len().checked_sub(TRAILER)?)?;
        let table = number(&trailer[24..]) as usize;
        let offsets =
            body.get(table..).filter(|_| body.starts_with(MAGIC))?.chunks(width(table as u64));
        let offsets: Vec<_> =
            offsets.map(|offset| number(offset) as usize).chain([table]).collect();
        let reference_size = width(offsets.len() as u64 - 1);
        let objects =
            offsets.windows(2).map(|it| Object::lift(body.get(it[0]..it[1])?, reference_size));
        let mut binary = Self { objects: objects.collect::<Option<_>>()?, ..Self::default() };
        let read = [6..7, 7..8, 8..16, 16..24, 24..32].map(|range| number(&trailer[range]));
        let fields =
            <Field as strum::VariantArray>::VARIANTS.iter().zip(read).zip(binary.lay_out().1);
        binary.trailer = fields
            .filter(|((_, read), natural)| read != natural)
            .map(|((&it, read), _)| (it, read))
            .collect();
        (binary.write() == bytes).then_some(binary)
    }

    /// Each reference goes on naming the same object, and those to this one go.
    pub fn remove(&mut self, index: usize) {
        self.objects.remove(index);
        for object in &mut self.objects {
            object.references.retain(|&it| usize::from(it) != index);
            object
                .references
                .iter_mut()
                .filter(|it| usize::from(**it) > index)
                .for_each(|it| *it -= 1);
        }
    }

    pub fn describe(&self) -> Vec<String> {
        let object = |(index, it): (usize, &Object)| {
            let length = it.length.map(|length| format!(", declared length {length}"));
            let content = match it.references.len() {
                0 => format!("\"{}\"", printable(&it.payload)),
                count => format!("of {count}: {:?}", &it.references[..count.min(16)]),
            };
            format!(
                "{index:>8}  {} {:#04x} {content}{}",
                it.words(),
                it.marker,
                length.unwrap_or_default()
            )
        };
        let trailer =
            self.trailer.iter().map(|(field, value)| format!("the trailer's {field} is {value}"));
        self.objects.iter().enumerate().map(object).chain(trailer).collect()
    }

    pub fn python(&self) -> String {
        let natural = self.lay_out().1;
        let bytes_of = |it: &Object| {
            let mut bytes = Vec::new();
            it.write(natural[1] as usize, &mut bytes);
            bytes
        };
        let piece = |it: &Object| {
            let length = it.length.map(|length| format!(", declared length {length}"));
            (python::bytes(&bytes_of(it)), it.words().to_owned() + &length.unwrap_or_default())
        };
        let mut pieces = vec![(python::bytes(MAGIC), String::new())];
        // In a chain, each object is the one before it with the next reference.
        let number = |it: &Object| {
            let bytes =
                Some(bytes_of(it)).filter(|all| all.len() < 16 && it.references.len() == 1)?;
            Some((bytes.len(), bytes.iter().fold(0, |all, &it| all << 8 | u128::from(it))))
        };
        let follows = |one: &Object, next: &Object| {
            number(one).is_some_and(|(length, it)| number(next) == Some((length, it + 1)))
        };
        for chain in self.objects.chunk_by(follows) {
            match number(&chain[0]).filter(|_| chain.len() > 4) {
                Some((length, first)) => {
                    let range = format!("range({first:#x}, {first:#x} + {})", chain.len());
                    let all =
                        format!("b\"\".join(it.to_bytes({length}, \"big\") for it in {range})");
                    pieces.push((all, format!("each {} holds the next", chain[0].words())));
                }
                None => pieces.extend(chain.iter().map(piece)),
            }
        }
        // Each offset is another, so a long table is worked out.
        let sizes = self.objects.iter().map(|it| bytes_of(it).len());
        let table = if self.objects.len() <= 16 {
            python::bytes(&self.lay_out().0[natural[4] as usize..])
        } else {
            let sizes: Vec<_> = [MAGIC.len()].into_iter().chain(sizes).collect();
            let sizes = python::runs(&sizes[..self.objects.len()]).into_iter();
            let sizes: Vec<_> = sizes.map(|(it, copies)| format!("*{it:?} * {copies}")).collect();
            format!(
                "b\"\".join(at.to_bytes({}, \"big\") for at in itertools.accumulate([{}]))",
                natural[0],
                sizes.join(", ")
            )
        };
        let fields = <Field as strum::VariantArray>::VARIANTS.iter().zip(natural);
        let values = fields.map(|(field, natural)| {
            let value = self.trailer.get(field).copied().unwrap_or(natural);
            python::number(if *field <= Field::ReferenceSize { value & 0xff } else { value }.into())
        });
        let trailer =
            format!("struct.pack(\">6x2B3Q\", {})", values.collect::<Vec<_>>().join(", "));
        let fields = "sizes of an offset and a reference, count, root, table";
        pieces.extend([(table, "offsets".into()), (trailer, fields.into())]);
        python::data(&pieces, 0)
    }
}
