//! The `gzip`, `zlib`, `bz2`, `lzma` and `zstd` input models.

pub(crate) mod gzip_header;
mod layout;
mod lift;
mod model;
mod mutate;
mod simplify;

use std::collections::BTreeSet;

use bstr::BString;
use stdfuzz_case::printable;

pub use layout::Field;
pub(crate) use lift::container_of;
pub use model::{Frame, Stream};

use crate::codec::{self, Codec};
use crate::model::cycled;
use crate::{Dice, Format, Model, Simplification, python};

/// The first codec is the usual one, and the last may have no container.
macro_rules! format_of {
    ($name:literal, $($codec:ident),+) => {
        Format {
            name: $name,
            seed_folders: &[$name],
            generate: |dice| Box::new(mutate::generate(&[$(Codec::$codec),+], dice)),
            lift: |bytes| Box::new(lift::stream(&[$(Codec::$codec),+], bytes)),
            decode: crate::model::decode::<Stream>,
            window: codec::window,
            is_opaque: true,
            structure_share: 25,
        }
    };
}

pub static GZIP: Format = format_of!("gzip", Gzip);
pub static ZLIB: Format = format_of!("zlib", Zlib, Deflate);
pub static BZ2: Format = format_of!("bz2", Bzip2);
pub static LZMA: Format = format_of!("lzma", Xz, Lzma, Lzma2);
pub static ZSTD: Format = format_of!("zstd", Zstd);

impl Model for Stream {
    fn write(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.frames.iter().flat_map(Frame::bytes).collect();
        bytes.truncate(bytes.len().saturating_sub(self.cut as usize));
        bytes
    }

    fn weight(&self) -> u64 {
        self.frames.iter().map(|frame| frame.length() as u64 + frame.plain_size()).sum()
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::stream(self, dice, (donor as &dyn std::any::Any).downcast_ref());
    }

    fn inflate(&mut self, dice: &mut Dice) {
        mutate::inflate(self, dice);
    }

    fn repeatable(&self) -> usize {
        self.frames.len()
    }

    fn repeat_to(&mut self, count: usize) {
        self.frames = cycled(&self.frames, count);
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        let parts = self.frames.iter_mut().flat_map(|frame| &mut frame.parts);
        parts.filter(|(field, _)| *field != Field::Magic).map(|(_, bytes)| bytes).collect()
    }

    fn repair(&mut self) {
        self.frames.iter_mut().for_each(Frame::repair);
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        simplify::stream(self)
    }

    fn traits(&self) -> BTreeSet<String> {
        simplify::traits(self)
    }

    fn describe(&self) -> Vec<String> {
        let (mut lines, mut offset) = (Vec::new(), 0);
        for frame in &self.frames {
            let what =
                frame.codec.map(|codec| format!("{codec} of {} bytes: ", frame.plain_size()));
            let parts = frame.parts.iter().map(|(field, bytes)| match bytes.len() {
                0..=12 => format!("{field} \"{}\"", printable(bytes)),
                length => format!("{field} of {length} bytes"),
            });
            lines.push(format!(
                "{offset:>8}  {}{}",
                what.unwrap_or_default(),
                parts.collect::<Vec<_>>().join(", ")
            ));
            offset += frame.length();
        }
        lines.extend((self.cut > 0).then(|| format!("the last {} bytes are cut off", self.cut)));
        lines
    }

    fn python(&self, _: bool) -> String {
        let parts = self.frames.iter().flat_map(|frame| {
            frame.parts.chunk_by(|one, next| one.0 != Field::Body && next.0 != Field::Body)
        });
        let piece = |parts: &[(Field, BString)]| {
            let names: Vec<_> = parts.iter().map(|it| it.0.to_string()).collect();
            (python::bytes(&bstr::concat(parts.iter().map(|it| &it.1))), names.join(", "))
        };
        python::data(&parts.map(piece).collect::<Vec<_>>(), self.cut)
    }
}
