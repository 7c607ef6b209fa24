//! The `tar` and `pax` targets.

mod describe;
mod generate;
mod header;
mod lift;
mod model;
mod mutate;
mod reference;
mod render;
mod simplify;
mod sketch;
mod sparse;
mod traits;
mod walk;
mod wrapper;
mod write;

use std::collections::BTreeSet;

use bstr::BString;
use stdfuzz_case::Call;

pub use model::{Archive, Body, Dialect, Entry, Field, Number, PaxRecord, Record, Wrapper, kind};

use crate::codec::{self, Codec};
use crate::model::cycled;
use crate::target::{Options, choice, flag};
use crate::witness::{BSDTAR, GNU_TAR};
use crate::{Dice, Entry as Api, Format, Model, Reference, Role, Simplification, Target};

pub static TAR: Target = Target {
    name: "tar",
    about: "tarfile: v7, ustar, GNU and pax archives, plain or compressed",
    groups: &["archive", "resource", "audit"],
    format: &FORMAT,
    seeds: &["tar", "pax"],
    generate: |dice| Box::new(generate::archive(dice, false)),
};

pub static PAX: Target = Target {
    name: "pax",
    about: "tarfile, weighted to extended headers and sparse files",
    groups: &["archive", "resource"],
    format: &FORMAT,
    seeds: &["pax"],
    generate: |dice| Box::new(generate::archive(dice, true)),
};

static FORMAT: Format = Format {
    name: "tar",
    module: "tarfile",
    modules: &[
        "genericpath",
        "posixpath",
        "os:makedirs",
        "_compression",
        "compression._common._streams",
        "bz2",
        "lzma",
        "gzip",
        "compression.zstd",
        "compression.zstd._zstdfile",
        "shutil:unpack_archive,_unpack_tarfile,copyfileobj",
        "tarfile",
    ],
    is_native: false,
    driver: include_str!("driver.py"),
    builder: include_str!("builder.py"),
    helpers: &[crate::target::WINDOWS],
    samples: &[],
    tokens: &[],
    constants: &[],
    entries: &[
        Api::new("list_members", "TarFile.next", Role::Lists, 2)
            .with(|| vec![flag("stream"), flag("ignore_zeros")]),
        Api::new("read_members", "TarFile.extractfile", Role::Reads, 12)
            .with(|| vec![flag("stream"), ("chunk", vec![0.into(), 7.into()])]),
        Api::new("read_links", "TarFile.extractfile on a link", Role::Browses, 2),
        Api::new("seek_members", "TarFile.extractfile, with seek", Role::Browses, 1),
        Api::new("look_up", "TarFile.getmember", Role::Browses, 1),
        Api::new("extractall", "TarFile.extractall", Role::Extracts, 40).with(extraction),
        Api::new("extract", "TarFile.extract", Role::Extracts, 4).with(extraction),
        Api::new("unpack_archive", "shutil.unpack_archive", Role::Extracts, 2)
            .with(|| vec![choice("filter", &["data", "tar"])]),
        Api::new("extract_under_hook", "TarFile.extractall under an audit hook", Role::Extracts, 1)
            .with(|| vec![choice("refused", REFUSED_EVENTS)]),
        Api::new("extract_on_windows", "TarFile.extractall on Windows", Role::Models, 2),
    ],
    twin,
    ambiguities: traits::AMBIGUITIES,
    escapes: traits::ESCAPES,
    recognises,
    window: codec::window,
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    reference: Reference {
        name: "the tar crate",
        read: reference::read,
        extract: Some(reference::extract),
    },
    witnesses: &[&GNU_TAR, &BSDTAR],
};

const REFUSED_EVENTS: &[&str] =
    &["open", "os.mkdir", "os.symlink", "os.link", "os.chmod", "os.utime"];

fn extraction() -> Options {
    let errorlevel = ("errorlevel", vec![1.into(), 0.into(), 2.into()]);
    vec![choice("filter", &["data", "tar", "own"]), errorlevel, flag("stream")]
}

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    let is_inside = |codec: Codec| header::looks_like_one(&codec.decompress(bytes, model::BLOCK).0);
    header::looks_like_one(bytes) || Codec::of(bytes).is_some_and(is_inside)
}

/// Each step undoes one choice that should make no difference.
fn twin(call: &Call) -> Option<Call> {
    if let Some(option) =
        ["chunk", "stream"].into_iter().find(|&key| call.options.contains_key(key))
    {
        return Some(call.clone().without(option));
    }
    let entry = match call.entry.as_str() {
        "extract" | "unpack_archive" => "extractall",
        "seek_members" => "read_members",
        _ => return None,
    };
    Some(Call { entry: entry.into(), ..call.clone() })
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
    fn suits(&self, role: Role) -> bool {
        let is_plain = |entry: &Entry| {
            *entry == Entry::link(entry.name.clone(), entry.kind, entry.link.clone())
                && (kind::FILE..=kind::DIRECTORY).contains(&entry.kind)
        };
        match role {
            Role::Extracts => self.entries().any(|entry| kind::is_link(entry.kind)),
            Role::Lists | Role::Reads => !self.entries().all(is_plain),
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

    fn traits(&self) -> BTreeSet<String> {
        traits::archive(self)
    }

    fn describe(&self) -> Vec<String> {
        describe::archive(self)
    }

    fn python(&self, rebase: bool) -> String {
        render::archive(self, rebase)
    }

    /// A hard link can copy a symbolic link to a higher folder, and a global header can give its
    /// target to every member.
    fn climb(&self) -> usize {
        let is_global = self.entries().any(|entry| entry.kind == kind::PAX_GLOBAL);
        let copies =
            self.entries().filter(|entry| is_global || entry.kind == kind::HARDLINK).count();
        crate::names::steps_up(&write::plain(self)) * (1 + copies)
    }
}
