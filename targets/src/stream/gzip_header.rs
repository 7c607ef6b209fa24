//! A gzip header with optional fields, for a format that reads the header with code of its own.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::layout::{self, Field, GZIP_OPTIONS};
use super::model::Frame;
use super::mutate::add_optional_field_to;
use crate::Dice;
use crate::codec::Codec;
use crate::data::Data;

/// The length of a header with no optional field.
pub const PLAIN_LENGTH: usize = 10;

/// The parts before the compressed data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GzipHeader(Vec<(Field, BString)>);

impl GzipHeader {
    /// `None` if the stream has no optional field.
    pub fn of(stream: &[u8]) -> Option<Self> {
        Self::from_parts(layout::split(Codec::Gzip, stream))
    }

    pub fn generate(dice: &mut Dice) -> Option<Self> {
        let mut frame = Frame::new(Codec::Gzip, Data::default());
        for _ in 0..dice.below(6) {
            add_optional_field_to(&mut frame, dice);
        }
        Self::from_parts(frame.parts)
    }

    fn from_parts(mut parts: Vec<(Field, BString)>) -> Option<Self> {
        parts.retain(|(field, _)| !matches!(field, Field::Body | Field::Checksum | Field::Size));
        Some(Self(parts)).filter(|header| header.optional_fields().next().is_some())
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(_, bytes)| bytes.iter().copied()).collect()
    }

    pub fn optional_fields(&self) -> impl Iterator<Item = Field> {
        let fields = self.0.iter().map(|part| part.0);
        fields.filter(|field| GZIP_OPTIONS.iter().any(|option| option.0 == *field))
    }

    /// Each drops one optional field, or cuts it down to one byte.
    pub fn simpler(&self) -> Vec<Option<Self>> {
        let mut simpler = Vec::new();
        for (field, flag) in GZIP_OPTIONS {
            let Some(at) = self.0.iter().position(|part| part.0 == field) else { continue };
            let shortest = BString::from(if field == Field::Extra { "\x01\0x" } else { "n\0" });
            simpler.push(self.edited(|frame| {
                frame.parts.remove(at);
                let flags = frame.part(Field::Flags).into_iter().flat_map(|it| it.iter_mut());
                flags.for_each(|flags| *flags &= !flag);
            }));
            if self.0[at].1.len() > shortest.len() {
                simpler.push(self.edited(|frame| frame.parts[at].1 = shortest));
            }
        }
        simpler
    }

    fn edited(&self, edit: impl FnOnce(&mut Frame)) -> Option<Self> {
        let mut frame =
            Frame { codec: Some(Codec::Gzip), parts: self.0.clone(), ..Frame::default() };
        edit(&mut frame);
        frame.repair();
        Self::from_parts(frame.parts)
    }
}
