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
mod traits;
mod write;

use std::collections::BTreeSet;

use bstr::BString;
use stdfuzz_case::{Call, Value};

pub use model::{Archive, Body, Dialect, Entry, Field, Number, PaxRecord, Record, kind};

use crate::codec::Codec;
use crate::witness::{BSDTAR, GNU_TAR};
use crate::{Dice, Format, Model, Reference, Role, Simplification, Target};

/// Recognised so that the driver can say that it is not examined.
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

pub static TAR: Target = Target {
    name: "tar",
    about: "tarfile: v7, ustar, GNU and pax archives, plain or compressed",
    groups: &["archive"],
    format: &FORMAT,
    seeds: &["tar", "pax"],
    generate: |dice| Box::new(generate::archive(dice, false)),
};

pub static PAX: Target = Target {
    name: "pax",
    about: "tarfile, weighted to extended headers and sparse files",
    groups: &["archive"],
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
        "shutil:unpack_archive,_unpack_tarfile,copyfileobj",
        "tarfile",
    ],
    driver: include_str!("driver.py"),
    builder: include_str!("builder.py"),
    entries: &[
        entry("list_members", "TarFile.next", Role::Lists, 1, || {
            vec![stream(), flag("ignore_zeros")]
        }),
        entry("read_members", "TarFile.extractfile", Role::Reads, 6, || {
            vec![stream(), ("chunk", vec![0.into(), 7.into()])]
        }),
        entry("read_links", "TarFile.extractfile on a link", Role::Browses, 1, Vec::new),
        entry("extractall", "TarFile.extractall", Role::Extracts, 20, extraction),
        entry("extract", "TarFile.extract", Role::Extracts, 2, extraction),
        entry("unpack_archive", "shutil.unpack_archive", Role::Extracts, 1, || {
            vec![("filter", vec!["data".into(), "tar".into()])]
        }),
    ],
    twin,
    ambiguities: traits::AMBIGUITIES,
    escapes: traits::ESCAPES,
    recognises: |bytes| {
        Codec::of(bytes).is_some() || header::looks_like_one(bytes) || bytes.starts_with(ZSTD_MAGIC)
    },
    lift: |bytes| Box::new(lift::archive(bytes)),
    decode: crate::model::decode::<Archive>,
    reference: Reference {
        name: "the tar crate",
        read: reference::read,
        extract: reference::extract,
    },
    witnesses: &[&GNU_TAR, &BSDTAR],
};

type Options = Vec<(&'static str, Vec<Value>)>;

const fn entry(
    name: &'static str,
    api: &'static str,
    role: Role,
    weight: usize,
    options: fn() -> Options,
) -> crate::Entry {
    crate::Entry { name, api, role, weight, options }
}

fn flag(name: &'static str) -> (&'static str, Vec<Value>) {
    (name, vec![false.into(), true.into()])
}

fn stream() -> (&'static str, Vec<Value>) {
    flag("stream")
}

fn extraction() -> Options {
    vec![
        ("filter", vec!["data".into(), "tar".into(), "own".into()]),
        ("errorlevel", vec![1.into(), 0.into(), 2.into()]),
        stream(),
    ]
}

/// Each step undoes one choice that should make no difference.
fn twin(call: &Call) -> Option<Call> {
    if let Some(option) =
        ["chunk", "stream"].into_iter().find(|&key| call.options.contains_key(key))
    {
        return Some(call.clone().without(option));
    }
    ["extract", "unpack_archive"]
        .contains(&call.entry.as_str())
        .then(|| Call { entry: "extractall".into(), ..call.clone() })
}

impl Model for Archive {
    fn write(&self) -> Vec<u8> {
        write::archive(self)
    }

    fn weight(&self) -> u64 {
        write::weight(self)
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::archive(self, dice, (donor as &dyn std::any::Any).downcast_ref());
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
