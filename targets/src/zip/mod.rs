//! The `zip` target.

mod describe;
mod generate;
mod layout;
mod lift;
mod model;
mod mutate;
mod reference;
mod render;
mod simplify;
mod traits;
mod witness;
mod write;

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use stdfuzz_case::Call;

pub use model::{Archive, Body, Extra, Field, Kind, Record, Value};

use crate::witness::{BSDTAR, UNZIP};
use crate::{Dice, Entry, Format, Model, Reference, Role, Simplification, Target};

pub static ZIP: Target = Target {
    name: "zip",
    about: "zipfile: ZIP64, descriptors, extra fields; stored, deflate, bzip2 and LZMA",
    groups: &["archive"],
    format: &FORMAT,
    seeds: &["zip"],
    generate: |dice| Box::new(generate::archive(dice)),
};

static FORMAT: Format = Format {
    name: "zip",
    module: "zipfile",
    modules: &[
        "genericpath",
        "posixpath",
        "os:makedirs",
        "shutil:unpack_archive,_unpack_zipfile,_ensure_directory,copyfileobj",
        "zipfile",
        "zipfile._path",
    ],
    driver: include_str!("driver.py"),
    builder: include_str!("builder.py"),
    entries: &[
        entry("list_members", "ZipFile.infolist", Role::Lists, 2),
        Entry {
            options: || vec![("chunk", vec![0.into(), 7.into()])],
            ..entry("read_members", "ZipFile.open", Role::Reads, 10)
        },
        entry("seek_members", "ZipExtFile.seek", Role::Browses, 1),
        entry("walk_path", "zipfile.Path", Role::Browses, 2),
        entry("extractall", "ZipFile.extractall", Role::Extracts, 2),
        entry("extract", "ZipFile.extract", Role::Extracts, 1),
        entry("unpack_archive", "shutil.unpack_archive", Role::Extracts, 1),
    ],
    twin: |call| match call.entry.as_str() {
        "read_members" if call.options.is_empty() => None,
        "read_members" | "seek_members" => Some(Call::new("read_members")),
        "extract" => Some(Call::new("extractall")),
        _ => None,
    },
    ambiguities: traits::AMBIGUITIES,
    escapes: &[],
    recognises: |bytes| {
        // The end record lies within a comment's length of the end.
        let tail = &bytes[bytes.len().saturating_sub(22 + 0xffff)..];
        bytes.starts_with(b"PK") || tail.contains_str(Kind::End.signature().to_le_bytes())
    },
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    reference: Reference {
        name: "the zip crate",
        read: reference::read,
        extract: reference::extract,
    },
    witnesses: &[&witness::RAWZIP, &UNZIP, &BSDTAR],
};

const fn entry(name: &'static str, api: &'static str, role: Role, weight: usize) -> Entry {
    Entry { name, api, role, weight, options: Vec::new }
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

    fn traits(&self) -> BTreeSet<String> {
        traits::archive(self)
    }

    fn describe(&self) -> Vec<String> {
        describe::archive(self)
    }

    fn python(&self, rebase: bool) -> String {
        render::archive(self, rebase)
    }

    /// `zipfile` makes no links, so only one name's own steps count; all of them are an upper bound.
    fn climb(&self) -> usize {
        crate::names::steps_up(&self.write())
    }
}
