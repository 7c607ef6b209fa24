//! A compressed file as frames of named fields. These types are stored in cases: add fields, and
//! never rename one.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::layout::{self, Field};
use crate::codec::Codec;
use crate::data::Data;
use crate::model::is_default;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stream {
    pub frames: Vec<Frame>,
    /// The bytes dropped from the end.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: u32,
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
