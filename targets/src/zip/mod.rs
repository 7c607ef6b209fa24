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

use crate::target::choice;
use crate::witness::{BSDTAR, UNZIP};
use crate::{Dice, Entry, Format, Model, Reference, Role, Simplification, Target};

pub static ZIP: Target = Target {
    name: "zip",
    about: "zipfile: ZIP64, descriptors, extra fields; stored, deflate, bzip2, LZMA and zstd",
    groups: &["archive", "resource", "audit"],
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
    is_native: false,
    driver: include_str!("driver.py"),
    builder: include_str!("builder.py"),
    helpers: &[crate::target::WINDOWS],
    samples: &[],
    tokens: &[],
    constants: &[],
    entries: &[
        Entry::new("list_members", "ZipFile.infolist", Role::Lists, 4),
        Entry::new("read_members", "ZipFile.open", Role::Reads, 20)
            .with(|| vec![("chunk", vec![0.into(), 7.into()])]),
        Entry::new("seek_members", "ZipExtFile.seek", Role::Browses, 2),
        Entry::new("walk_path", "zipfile.Path", Role::Browses, 4),
        Entry::new("search_path", "zipfile.Path.glob", Role::Browses, 1),
        Entry::new("check_members", "ZipFile.testzip", Role::Browses, 1),
        Entry::new("extractall", "ZipFile.extractall", Role::Extracts, 4),
        Entry::new("extract", "ZipFile.extract", Role::Extracts, 1),
        Entry::new("unpack_archive", "shutil.unpack_archive", Role::Extracts, 2),
        Entry::new(
            "extract_under_hook",
            "ZipFile.extractall under an audit hook",
            Role::Extracts,
            1,
        )
        .with(|| vec![choice("refused", &["open", "os.mkdir"])]),
        Entry::new("extract_on_windows", "ZipFile.extractall on Windows", Role::Models, 1),
        Entry::new("unpack_on_windows", "shutil.unpack_archive on Windows", Role::Models, 1),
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
    window: crate::codec::zip_window,
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    reference: Reference {
        name: "the zip crate",
        read: reference::read,
        extract: Some(reference::extract),
    },
    witnesses: &[&witness::RAWZIP, &UNZIP, &BSDTAR],
};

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
