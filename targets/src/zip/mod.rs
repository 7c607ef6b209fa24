//! The `zip` input model.

mod describe;
mod generate;
mod layout;
mod lift;
mod model;
mod mutate;
mod render;
mod simplify;
mod write;

use bstr::{BString, ByteSlice};

pub(crate) use model::codec_of;
pub use model::{Archive, Body, Extra, Field, Kind, Record, Value};

use crate::{Dice, Format, Model, Simplification};

pub static ZIP: Format = Format {
    name: "zip",
    seed_folders: &["zip"],
    generate: |dice| Box::new(generate::archive(dice)),
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    window: crate::codec::zip_window,
    is_opaque: false,
    structure_share: 25,
};

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    // The end record lies within a comment's length of the end.
    let tail = &bytes[bytes.len().saturating_sub(22 + 0xffff)..];
    bytes.starts_with(b"PK") || tail.contains_str(Kind::End.signature().to_le_bytes())
}

impl Model for Archive {
    fn write(&self) -> Vec<u8> {
        write::archive(self)
    }

    fn weight(&self) -> u64 {
        self.records
            .iter()
            .map(|record| write::length(record) as u64 + record.body.plain_size())
            .sum::<u64>()
            + self.stub.len() as u64
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::archive(self, dice, (donor as &dyn std::any::Any).downcast_ref());
    }

    fn inflate(&mut self, dice: &mut Dice) {
        mutate::inflate(self, dice);
    }

    fn repeatable(&self) -> usize {
        self.positions(Kind::Central).count()
    }

    fn repeat_to(&mut self, count: usize) {
        let Some(first) = self.positions(Kind::Central).next() else { return };
        let directory: Vec<_> =
            self.records.extract_if(.., |it| it.kind == Kind::Central).collect();
        self.records.splice(first..first, crate::model::cycled(&directory, count));
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        mutate::byte_fields(self)
    }

    fn replace_number(&mut self, from: i64, to: i64, dice: &mut Dice) -> bool {
        mutate::replace_number(self, from as u64, to as u64, dice)
    }

    fn repair(&mut self) {
        for record in &mut self.records {
            record.fields.remove(&Field::Crc);
        }
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        simplify::archive(self)
    }

    fn describe(&self) -> Vec<String> {
        describe::archive(self)
    }

    fn python(&self, rebase: bool) -> String {
        render::archive(self, rebase)
    }
}
