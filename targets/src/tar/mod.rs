//! The `tar` and `pax` input models.

mod describe;
mod generate;
pub(crate) mod header;
mod lift;
mod model;
mod mutate;
mod render;
mod simplify;
mod sketch;
mod tar_info;
mod walk;
mod wrapper;
mod write;

use bstr::BString;

pub(crate) use model::BLOCK;
pub use model::{Archive, Body, Dialect, Entry, Field, Number, PaxRecord, Record, Wrapper, kind};

use crate::codec::{self, Codec};
use crate::model::cycled;
use crate::{Dice, Format, Model, Simplification};

pub static TAR: Format = Format {
    name: "tar",
    seed_folders: &["tar", "pax"],
    generate: |dice| Box::new(generate::archive(dice, false)),
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    window: codec::window,
    is_opaque: false,
    structure_share: 25,
};

/// Weighted to extended headers and sparse files.
pub static PAX: Format = Format {
    name: "pax",
    seed_folders: &["pax"],
    generate: |dice| Box::new(generate::archive(dice, true)),
    ..TAR
};

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    let is_inside = |codec: Codec| header::looks_like_one(&codec.decompress(bytes, model::BLOCK).0);
    header::looks_like_one(bytes) || Codec::of(bytes).is_some_and(is_inside)
}

impl Model for Archive {
    fn write(&self) -> Vec<u8> {
        write::archive(self)
    }

    fn weight(&self) -> u64 {
        write::weight(self)
    }

    fn compressed_on_writing(&self) -> u64 {
        if write::compresses(self) { self.weight().min(crate::data::LARGEST as u64) } else { 0 }
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::archive(self, dice, (donor as &dyn std::any::Any).downcast_ref());
    }

    /// Links matter on the disk, and odd headers beside the reference.
    fn suits(&self, entry_point: &stdfuzz_case::Entry) -> bool {
        let is_plain = |entry: &Entry| {
            *entry == Entry::link(entry.name.clone(), entry.kind, entry.link.clone())
                && (kind::FILE..=kind::DIRECTORY).contains(&entry.kind)
        };
        match (entry_point.has_destination, entry_point.is_compared()) {
            (true, false) => self.entries().any(|entry| kind::is_link(entry.kind)),
            (false, true) => !self.entries().all(is_plain),
            _ => true,
        }
    }

    fn inflate(&mut self, dice: &mut Dice) {
        wrapper::inflate(self, dice);
    }

    fn repeatable(&self) -> usize {
        self.records.len()
    }

    fn repeat_to(&mut self, count: usize) {
        self.records = cycled(&self.records, count);
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        mutate::byte_fields(self)
    }

    fn replace_number(&mut self, from: i64, to: i64, dice: &mut Dice) -> bool {
        mutate::replace_number(self, from.into(), to.into(), dice)
    }

    fn repair(&mut self) {
        self.entries_mut().for_each(|entry| entry.checksum = model::Checksum::Right);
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

    fn python_by_writer(&self, rebase: bool) -> Option<String> {
        tar_info::archive(self, rebase)
    }

    /// A hard link can copy a symbolic link to a higher folder, and a global header can give its
    /// target to every member.
    fn climb(&self) -> usize {
        let is_global = self.entries().any(|entry| entry.kind == kind::PAX_GLOBAL);
        let copies =
            self.entries().filter(|entry| is_global || entry.kind == kind::HARDLINK).count();
        crate::model::steps_up(&write::plain(self)) * (1 + copies)
    }
}
