//! New archives and records. Most are ordinary; the mutations make them odd.

use bstr::BString;
use strum::VariantArray;

use super::model::{Archive, BLOCK, Body, Dialect, Entry, PaxRecord, Sparse, SparseForm, kind};
use super::sketch::Sketch;
use super::walk;
use crate::data::Data;
use crate::{Dice, names, numbers};

const KINDS: [(u8, usize); 10] = [
    (kind::FILE, 12),
    (kind::SYMLINK, 8),
    (kind::DIRECTORY, 10),
    (kind::HARDLINK, 5),
    (kind::OLD_FILE, 2),
    (kind::FIFO, 1),
    (kind::CHARACTER, 1),
    (kind::BLOCK, 1),
    (kind::CONTIGUOUS, 1),
    (b'V', 1),
];

/// The keywords of POSIX and of GNU tar.
pub const PAX_KEYS: [&str; 22] = [
    "path",
    "linkpath",
    "size",
    "path",
    "linkpath",
    "size",
    "mtime",
    "uid",
    "gid",
    "uname",
    "gname",
    "hdrcharset",
    "comment",
    "GNU.sparse.name",
    "GNU.sparse.size",
    "GNU.sparse.realsize",
    "GNU.sparse.map",
    "GNU.sparse.major",
    "GNU.sparse.minor",
    "GNU.sparse.offset",
    "GNU.sparse.numbytes",
    "GNU.sparse.numblocks",
];

pub fn archive(dice: &mut Dice, favours_extensions: bool) -> Archive {
    if !favours_extensions && !dice.one_in(3) {
        return tree(dice);
    }
    let mut archive = Archive::of([]);
    for _ in 0..*dice.pick(&[1, 1, 2, 2, 3, 4]) {
        let known = archive.names();
        let mut entry = member(&known, dice);
        if dice.one_in(if favours_extensions { 2 } else { 3 }) {
            if dice.one_in(4) {
                make_sparse(&mut entry, dice);
            } else {
                archive.records.push(extension(&known, dice).into());
            }
        }
        archive.records.push(entry.into());
    }
    archive
}

/// Plain members that build on each other.
fn tree(dice: &mut Dice) -> Archive {
    let mut sketch = Sketch::of([]);
    let mut entries: Vec<_> =
        (0..dice.between(4, 10)).map(|_| walk::member(&mut sketch, dice)).collect();
    entries.extend(dice.one_in(3).then(|| walk::trespasser(&mut sketch, dice)));
    Archive::of(entries)
}

pub fn member_kind(dice: &mut Dice) -> u8 {
    dice.weighted(&KINDS, |(_, weight)| *weight).0
}

pub fn member(known: &[BString], dice: &mut Dice) -> Entry {
    let mut entry = Entry::new(names::generate(known, dice), member_kind(dice));
    if kind::is_link(entry.kind) {
        entry.link = names::link_target(&entry.name, known, dice);
    } else if !kind::is_dataless(entry.kind) {
        entry.body = Body::Data(Data::generate(dice));
    }
    if dice.one_in(6) {
        entry.dialect = *dice.pick(&[Dialect::Gnu, Dialect::Gnu, Dialect::V7]);
    }
    // Before ustar, only a slash marked a directory.
    if entry.kind == kind::DIRECTORY && dice.one_in(2) {
        entry.name.push(b'/');
        entry.kind = *dice.pick(&[kind::DIRECTORY, kind::OLD_FILE, kind::OLD_FILE, kind::FILE]);
    }
    entry
}

pub fn extension(known: &[BString], dice: &mut Dice) -> Entry {
    use kind::{LONG_LINK, LONG_NAME, PAX, PAX_GLOBAL, SOLARIS_PAX};
    match *dice.pick(&[
        PAX,
        PAX,
        PAX,
        PAX,
        PAX_GLOBAL,
        PAX_GLOBAL,
        SOLARIS_PAX,
        LONG_NAME,
        LONG_NAME,
        LONG_LINK,
    ]) {
        long @ (LONG_NAME | LONG_LINK) => Entry::long(long, names::generate(known, dice)),
        pax => Entry::pax(pax, (0..dice.between(1, 3)).map(|_| pax_record(known, dice)).collect()),
    }
}

pub fn pax_record(known: &[BString], dice: &mut Dice) -> PaxRecord {
    let mut record = PaxRecord::new(*dice.pick(&PAX_KEYS), "");
    record.value = pax_value(&record, known, dice);
    record
}

pub fn pax_value(record: &PaxRecord, known: &[BString], dice: &mut Dice) -> BString {
    let current =
        str::from_utf8(&record.value).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
    let number = |dice: &mut Dice| numbers::mutate(current, dice).to_string();
    match (record.key.as_slice(), dice.below(8)) {
        (_, 7) => {
            (*dice.pick(&["", "x", "1.5", "1e400", "nan", " 1", "+1", "1_0", "BINARY"])).into()
        }
        (_, 6) => dice
            .pick(&["1", "0", "a", " ", "1,", "é"])
            .repeat(*dice.pick(&[100, 1000, 5000, 30000]))
            .into(),
        _ if record.is_path() => names::generate(known, dice),
        (b"uname" | b"gname" | b"comment", 0..4) => names::generate(known, dice),
        (b"hdrcharset", _) => "BINARY".into(),
        (b"GNU.sparse.map", _) => {
            (0..dice.between(1, 6)).map(|_| number(dice)).collect::<Vec<_>>().join(",").into()
        }
        _ => number(dice).into(),
    }
}

/// A truthful sparse file: whole blocks of data with a hole before each.
pub fn make_sparse(entry: &mut Entry, dice: &mut Dice) {
    let pieces = *dice.pick(&[1, 1, 2, 3, 5, 26]);
    let block = BLOCK as i128;
    let mut map: Vec<_> = (0..pieces).map(|piece| ((2 * piece + 1) * block, block)).collect();
    let real_size = (2 * pieces + dice.below(2) as i128) * block;
    map.push((real_size, 0));
    entry.kind = kind::FILE;
    entry.body = Body::Data(Data { unit: "data".into(), repeats: pieces as u32 * 128 - 1 });
    entry.sparse = Some(Sparse { form: *dice.pick(SparseForm::VARIANTS), map, real_size });
}
