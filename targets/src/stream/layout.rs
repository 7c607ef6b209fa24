//! Where each container keeps its fields.

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::codec::Codec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Magic,
    Method,
    Flags,
    Time,
    Level,
    System,
    Extra,
    Name,
    Comment,
    #[strum(to_string = "header CRC")]
    HeaderCrc,
    Dictionary,
    #[strum(to_string = "block header")]
    BlockHeader,
    Body,
    Index,
    Checksum,
    Size,
    #[strum(to_string = "footer CRC")]
    FooterCrc,
    #[strum(to_string = "other bytes")]
    Other,
}

/// The optional fields of a gzip header, in their order, each with its flag.
pub const GZIP_OPTIONS: [(Field, u8); 4] =
    [(Field::Extra, 4), (Field::Name, 8), (Field::Comment, 16), (Field::HeaderCrc, 2)];

/// Takes fields off both ends. What a field would need and is not there is left out.
struct Cutter<'a> {
    rest: &'a [u8],
    head: Vec<(Field, BString)>,
    tail: Vec<(Field, BString)>,
}

impl<'a> Cutter<'a> {
    fn take(&mut self, field: Field, length: usize) -> &'a [u8] {
        let taken = self.rest.split_off(..length).unwrap_or_default();
        self.head.extend((!taken.is_empty()).then(|| (field, taken.into())));
        taken
    }

    fn byte(&mut self, field: Field) -> u8 {
        self.take(field, 1).first().copied().unwrap_or(0)
    }

    fn take_last(&mut self, field: Field, length: usize) -> &'a [u8] {
        let start = self.rest.len().checked_sub(length);
        let taken = start.and_then(|start| self.rest.split_off(start..)).unwrap_or_default();
        self.tail.extend((!taken.is_empty()).then(|| (field, taken.into())));
        taken
    }

    fn gzip(&mut self) {
        self.take(Field::Magic, 2);
        self.byte(Field::Method);
        let flags = self.byte(Field::Flags);
        self.take(Field::Time, 4);
        self.byte(Field::Level);
        self.byte(Field::System);
        for (field, _) in GZIP_OPTIONS.into_iter().filter(|(_, flag)| flags & flag != 0) {
            let length = match (field, self.rest) {
                (Field::Extra, &[low, high, ..]) => {
                    2 + usize::from(u16::from_le_bytes([low, high]))
                }
                (Field::Name | Field::Comment, rest) => rest.find_byte(0).map_or(0, |end| end + 1),
                _ => 2,
            };
            self.take(field, length);
        }
        self.take_last(Field::Size, 4);
        self.take_last(Field::Checksum, 4);
    }

    fn xz(&mut self) {
        self.take(Field::Magic, 6);
        self.take(Field::Flags, 2);
        self.take(Field::HeaderCrc, 4);
        self.take_last(Field::Magic, 2);
        self.take_last(Field::Flags, 2);
        let size = self.take_last(Field::Size, 4).try_into().map_or(0, u32::from_le_bytes);
        self.take_last(Field::FooterCrc, 4);
        self.take_last(Field::HeaderCrc, 4);
        self.take_last(Field::Index, 4 * size as usize);
        if let Some(&words @ 1..) = self.rest.first() {
            self.take(Field::BlockHeader, 4 * usize::from(words));
            self.take(Field::HeaderCrc, 4);
        }
    }

    fn zstd(&mut self) {
        self.take(Field::Magic, 4);
        let flags = self.byte(Field::Flags);
        let is_single_segment = flags & 0x20 != 0;
        self.take(Field::Dictionary, usize::from(!is_single_segment));
        self.take(Field::Extra, [0, 1, 2, 4][usize::from(flags & 3)]);
        self.take(Field::Size, [is_single_segment.into(), 2, 4, 8][usize::from(flags >> 6)]);
        self.take(Field::BlockHeader, 3);
        self.take_last(Field::Checksum, usize::from(flags & 4));
    }
}

/// The fields of one stream. Together they are `bytes`, whatever those are.
pub fn split(codec: Codec, bytes: &[u8]) -> Vec<(Field, BString)> {
    let mut cutter = Cutter { rest: bytes, head: Vec::new(), tail: Vec::new() };
    let fixed: &[(Field, usize)] = match codec {
        Codec::Zlib => &[(Field::Method, 1), (Field::Flags, 1)],
        Codec::Bzip2 => {
            &[(Field::Magic, 3), (Field::Level, 1), (Field::BlockHeader, 6), (Field::Checksum, 4)]
        }
        Codec::Lzma => &[(Field::Method, 1), (Field::Dictionary, 4), (Field::Size, 8)],
        Codec::Lzma2 => &[(Field::BlockHeader, 3)],
        _ => &[],
    };
    for &(field, length) in fixed {
        cutter.take(field, length);
    }
    match codec {
        Codec::Gzip => cutter.gzip(),
        Codec::Xz => cutter.xz(),
        Codec::Zstd => cutter.zstd(),
        Codec::Zlib => _ = cutter.take_last(Field::Checksum, 4),
        _ => {}
    }
    cutter.take(Field::Body, cutter.rest.len());
    cutter.head.into_iter().chain(cutter.tail.into_iter().rev()).collect()
}
