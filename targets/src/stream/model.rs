//! A compressed file as frames of named fields. These types are stored in cases: add fields, and
//! never rename one.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::layout::{self, Field};
use crate::codec::Codec;
use crate::data::Data;
use crate::model::is_default;

pub const MOST_STEPS: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stream {
    pub frames: Vec<Frame>,
    /// The bytes dropped from the end.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: u32,
    pub steps: Vec<(Verb, i32)>,
}

/// One stream with its header and trailer, or bytes that are none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub codec: Option<Codec>,
    /// What it held when it was made. Only `parts` are written.
    pub data: Data,
    /// What a lifted frame unpacks to, when that is too large to hold as `data`.
    #[serde(skip_serializing_if = "is_default")]
    pub unheld_size: u64,
    pub parts: Vec<(Field, BString)>,
}

/// A decompressor follows the first four, and a file the rest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    Feed,
    MaxLength,
    Copy,
    Flush,
    Read,
    Read1,
    Readline,
    Readinto,
    Peek,
    Seek,
    SeekBy,
    SeekFromEnd,
    Close,
}

impl Stream {
    /// With the script that a plain file gets: each kind of call once.
    pub fn of(frames: Vec<Frame>) -> Self {
        let steps = vec![
            (Verb::MaxLength, 1),
            (Verb::Feed, 3),
            (Verb::Copy, 0),
            (Verb::Feed, 4096),
            (Verb::Flush, 0),
            (Verb::Read, 2),
            (Verb::Peek, 1),
            (Verb::Readline, 100),
            (Verb::SeekFromEnd, -1),
            (Verb::Read1, 9),
            (Verb::Seek, 1),
            (Verb::SeekBy, 1),
            (Verb::Readinto, 9),
            (Verb::Close, 0),
            (Verb::Read, 1),
        ];
        Self { frames, cut: 0, steps }
    }
}

impl Frame {
    pub fn new(codec: Codec, data: Data) -> Self {
        let parts = layout::split(codec, &codec.compress_data(&data));
        Self { codec: Some(codec), data, unheld_size: 0, parts }
    }

    pub fn raw(bytes: impl Into<BString>) -> Self {
        Self { parts: vec![(Field::Other, bytes.into())], ..Self::default() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.parts.iter().flat_map(|(_, bytes)| bytes.iter().copied()).collect()
    }

    pub fn length(&self) -> usize {
        self.parts.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    pub fn plain_size(&self) -> u64 {
        self.unheld_size.max(self.data.len() as u64)
    }

    pub fn part(&mut self, field: Field) -> Option<&mut BString> {
        self.parts.iter_mut().find(|(known, _)| *known == field).map(|(_, bytes)| bytes)
    }

    /// Makes the checksums of the headers right again.
    pub fn repair(&mut self) {
        for at in 1..self.parts.len() {
            let crc_of = |parts: &[(Field, BString)]| {
                let covered: Vec<u8> = parts.iter().flat_map(|(_, bytes)| bytes.to_vec()).collect();
                crc32fast::hash(&covered).to_le_bytes()
            };
            let (before, (field, bytes)) = (&self.parts[..at], &self.parts[at]);
            self.parts[at].1 = match (self.codec, field, &before[at - 1].1[..], &bytes[..]) {
                (Some(Codec::Gzip), Field::HeaderCrc, ..) => crc_of(before)[..2].into(),
                (Some(Codec::Xz), Field::HeaderCrc, ..) => crc_of(&before[at - 1..])[..].into(),
                (_, Field::FooterCrc, ..) => {
                    crc_of(self.parts.get(at + 1..at + 3).unwrap_or_default())[..].into()
                }
                (Some(Codec::Zlib), Field::Flags, &[method], &[flags]) => {
                    let header = u32::from(method) << 8 | u32::from(flags & 0xe0);
                    vec![header.next_multiple_of(31) as u8].into()
                }
                _ => continue,
            };
        }
    }
}
