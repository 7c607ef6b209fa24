//! New archives and members, all well formed; the mutations make them odd.

use bstr::BString;

use super::model::{Archive, Body, Extra, Field, Kind, Record, UNICODE_PATH_TAG, Value, ZIP64_TAG};
use crate::data::Data;
use crate::{Dice, names};

pub const MARKER: Value = Value::Exact(u64::MAX);

pub fn archive(dice: &mut Dice) -> Archive {
    let mut archive = Archive::of([]);
    for _ in 0..dice.between(1, 4) {
        add_member(&mut archive, dice);
    }
    if dice.one_in(3) {
        add_zip64_end(&mut archive, dice);
    }
    archive
}

pub fn method(dice: &mut Dice) -> u16 {
    *dice.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 12, 12, 14, 14, 93])
}

/// Adds a local record before the directory, and its central record at the directory's end.
pub fn add_member(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    let label =
        archive.records.iter().map(|record| record.label).max().unwrap_or(0).wrapping_add(1);
    let name = if dice.one_in(2) { names::generate(&known, dice) } else { names::plain(dice) };
    let mut local = Record::local(label, name, Body::new(Data::generate(dice), method(dice)));
    let mut central = Record::central(label);
    let mut descriptor = None;
    match dice.below(10) {
        7 => {
            local = local.with(Field::Flags, Value::Exact(8));
            local.fields.extend(
                [Field::Crc, Field::PackedSize, Field::Size].map(|it| (it, Value::Exact(0))),
            );
            descriptor = Some(Record::new(*dice.pick(&[Kind::Descriptor, Kind::Descriptor64])));
        }
        8 => {
            local.extra.push(Extra::Zip64(vec![Field::Size, Field::PackedSize]));
            central.extra.push(Extra::Zip64(vec![Field::Size, Field::PackedSize, Field::Offset]));
        }
        9 => central.extra.push(extra(&known, dice)),
        _ => {}
    }
    let is_end = |record: &Record| matches!(record.kind, Kind::End64 | Kind::Locator | Kind::End);
    let end = archive.records.iter().position(is_end).unwrap_or(archive.records.len());
    let directory = archive.positions(Kind::Central).next().unwrap_or(end).min(end);
    archive.records.insert(end, central);
    archive.records.splice(directory..directory, std::iter::once(local).chain(descriptor));
}

/// Writers differ in which fields of the classic end record they replace with the marker.
pub fn add_zip64_end(archive: &mut Archive, dice: &mut Dice) {
    let Some(end) = archive.positions(Kind::End).next_back() else { return };
    let marked: &[Field] = match dice.below(4) {
        0 | 1 => &[Field::CountOnDisk, Field::Count, Field::DirectorySize, Field::Offset],
        2 if dice.one_in(2) => &[Field::CountOnDisk, Field::Count],
        2 => &[Field::Offset],
        _ => &[],
    };
    archive.records[end].fields.extend(marked.iter().map(|&field| (field, MARKER)));
    archive.records.splice(end..end, [Record::new(Kind::End64), Record::new(Kind::Locator)]);
}

pub fn extra(known: &[BString], dice: &mut Dice) -> Extra {
    // Times, owners, NTFS attributes, the jar marker and AES, besides the two that change meaning.
    let tags = [0x5455, 0x7875, 0x000a, 0xcafe, 0x9901, ZIP64_TAG, UNICODE_PATH_TAG];
    match dice.below(8) {
        0..3 => {
            let fields = [Field::Size, Field::PackedSize, Field::Offset];
            Extra::Zip64(fields.into_iter().filter(|_| dice.one_in(2)).collect())
        }
        3..5 => Extra::UnicodePath(names::generate(known, dice)),
        5..7 => Extra::Tagged(*dice.pick(&tags), vec![dice.below(2) as u8; dice.below(25)].into()),
        _ => Extra::Raw(vec![dice.any(); dice.between(1, 5)].into()),
    }
}
