//! Structural moves on a zip archive.

use bstr::BString;

use super::generate::{self, MARKER};
use super::model::{Archive, Body, Extra, Field, Kind, Record, Value};
use super::write;
use crate::data::{BOMB, Data};
use crate::{Dice, names, numbers};

const MOST_RECORDS: usize = 96;

type Move = fn(&mut Archive, &mut Dice);

const MOVES: [(Move, usize); 18] = [
    (change_field, 40),
    (fill_fields, 5),
    (change_name, 24),
    (reach_another_record, 16),
    (generate::add_member, 8),
    (change_extra, 10),
    (duplicate, 8),
    (remove, 8),
    (change_body, 7),
    (change_both_headers, 7),
    (reorder, 4),
    (restore_field, 4),
    (toggle_zip64_end, 4),
    (disagree_on_name, 4),
    (change_tail, 4),
    (nest, 8),
    (repeat_directory, 3),
    (change_framing, 3),
];

pub fn archive(archive: &mut Archive, dice: &mut Dice, donor: Option<&Archive>) {
    match donor.filter(|_| dice.one_in(16)) {
        Some(donor) => {
            let taken =
                if dice.one_in(3) { 0..donor.records.len() } else { dice.run(donor.records.len()) };
            let at = dice.below(archive.records.len() + 1);
            archive.records.splice(at..at, donor.records[taken].iter().cloned());
        }
        None => dice.weighted(&MOVES, |(_, weight)| *weight).0(archive, dice),
    }
    // From the front: the end records are what make it an archive.
    archive.remove(0..archive.records.len().saturating_sub(MOST_RECORDS));
}

fn pick_field<'a>(
    archive: &'a mut Archive,
    dice: &mut Dice,
    suits: impl Fn(Field) -> bool,
) -> Option<(&'a mut Record, Field)> {
    let record =
        dice.pick_from(archive.records.iter_mut().filter(|record| record.kind != Kind::Raw))?;
    let fields = record.kind.layout().iter().map(|&(field, _)| field).filter(|&field| suits(field));
    Some((record, dice.pick_from(fields)?))
}

fn value_for(field: Field, dice: &mut Dice) -> Value {
    match (field, dice.below(8)) {
        (Field::Flags, 0..7) => {
            Value::Exact(*dice.pick(&[1, 2, 8, 8, 0x20, 0x40, 0x800, 0x800, 0x2000]))
        }
        (Field::Method, 0..7) => Value::Exact(*dice.pick(&[0, 8, 9, 12, 14, 93, 95, 98, 99])),
        (Field::ExternalAttributes, 0..7) => {
            Value::Exact(*dice.pick(&[0x10, 0o120_777 << 16, 0o040_755 << 16, 0o104_755 << 16]))
        }
        (Field::MadeBy, 0..4) => Value::Exact(0x0314),
        (_, 0..3) => Value::Shift(*dice.pick(&[-1, 1, -1, 1, -2, 2, -4, 4, 16, -16])),
        (_, 3) => Value::Exact(0),
        (_, 4) => MARKER,
        _ => Value::Exact(numbers::mutate(0, dice) as u64),
    }
}

fn change_field(archive: &mut Archive, dice: &mut Dice) {
    let is_rare = |field| {
        matches!(field, Field::Signature | Field::Time | Field::Date | Field::InternalAttributes)
    };
    let any = dice.one_in(6);
    let Some((record, field)) = pick_field(archive, dice, |field| any || !is_rare(field)) else {
        return;
    };
    let value = value_for(field, dice);
    record.fields.insert(field, value);
    // Readers refuse at once when the two counts differ.
    if matches!(field, Field::Count | Field::CountOnDisk) && !dice.one_in(4) {
        record.fields.extend([(Field::Count, value), (Field::CountOnDisk, value)]);
    }
}

/// A field that is zero hides where it starts and ends, and whether it is read at all.
fn fill_fields(archive: &mut Archive, dice: &mut Dice) {
    use Field::{Date, Disk, ExternalAttributes, InternalAttributes, MadeBy, Time};
    let Some(index) = dice.pick_from(archive.positions(Kind::Central)) else { return };
    for field in [MadeBy, Time, Date, Disk, InternalAttributes, ExternalAttributes] {
        if !dice.one_in(4) {
            archive.records[index].fields.insert(field, Value::Exact(dice.any::<u32>().into()));
        }
    }
}

fn reach_another_record(archive: &mut Archive, dice: &mut Dice) {
    if let Some((record, field)) = pick_field(archive, dice, Field::is_extent) {
        let offset = dice.offset();
        let looks_back = matches!(field, Field::Offset | Field::DirectorySize) && !dice.one_in(8);
        record.fields.insert(field, Value::Reach(if looks_back { -offset.abs() } else { offset }));
    }
}

fn restore_field(archive: &mut Archive, dice: &mut Dice) {
    if let Some(record) =
        dice.pick_from(archive.records.iter_mut().filter(|it| !it.fields.is_empty()))
        && let Some(field) = dice.pick_from(record.fields.keys().copied())
    {
        record.fields.remove(&field);
    }
}

/// The same lie in a member's local and central records.
fn change_both_headers(archive: &mut Archive, dice: &mut Dice) {
    let Some(label) =
        dice.pick_from(archive.records.iter().filter(|it| it.is_member()).map(|it| it.label))
    else {
        return;
    };
    let field = *dice.pick(&[Field::Size, Field::Size, Field::PackedSize, Field::Crc]);
    let value = value_for(field, dice);
    for record in
        archive.records.iter_mut().filter(|record| record.is_member() && record.label == label)
    {
        record.fields.insert(field, value);
    }
}

fn change_name(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    if let Some(name) = dice.pick_from(archive.names_mut()) {
        names::mutate(name, &known, dice);
    }
}

fn disagree_on_name(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    if let Some(central) = dice.pick_from(archive.positions(Kind::Central)) {
        let name = &mut archive.records[central].name;
        *name = name.is_none().then(|| names::generate(&known, dice));
    }
}

fn change_extra(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    let kind = if dice.one_in(3) { Kind::Local } else { Kind::Central };
    let Some(index) = dice.pick_from(archive.positions(kind)) else { return };
    let extra = &mut archive.records[index].extra;
    if !extra.is_empty() && dice.one_in(3) {
        extra.remove(dice.below(extra.len()));
    } else {
        extra.insert(dice.below(extra.len() + 1), generate::extra(&known, dice));
    }
}

fn change_body(archive: &mut Archive, dice: &mut Dice) {
    let Some(index) = dice.pick_from(archive.positions(Kind::Local)) else { return };
    let body = &mut archive.records[index].body;
    match dice.below(5) {
        0 | 1 => *body = Body::new(body.data.clone(), generate::method(dice)),
        2 => *body = Body::new(Data::generate(dice), body.method),
        3 => {
            *body = Body::new(
                Data { repeats: *dice.pick(&[999, 4999]), ..Data::generate(dice) },
                body.method,
            );
        }
        // The headers then describe other data than the stream holds.
        _ => {
            body.packed.get_or_insert_with(|| body.data.bytes().into());
            let mut data = body.data.bytes();
            data.resize(dice.below(data.len().min(4096) + 4), 0);
            body.data = Data::new(data);
        }
    }
}

fn change_tail(archive: &mut Archive, dice: &mut Dice) {
    let has_tail = |record: &&mut Record| {
        matches!(record.kind, Kind::Central | Kind::End64 | Kind::End | Kind::Raw)
    };
    if let Some(record) = dice.pick_from(archive.records.iter_mut().filter(has_tail)) {
        record.tail =
            dice.pick(&[b"c", b"\0"]).repeat(*dice.pick(&[0, 1, 8, 22, 56, 300, 0xffff])).into();
    }
}

fn remove(archive: &mut Archive, dice: &mut Dice) {
    let at = dice.below(archive.records.len());
    match archive.records.get(at) {
        Some(record) if record.is_member() && dice.one_in(2) => {
            archive.remove_members(&[record.label]);
        }
        Some(_) if archive.records.len() > 1 => archive.remove(at..at + 1),
        _ => {}
    }
}

fn reorder(archive: &mut Archive, dice: &mut Dice) {
    let moved: Vec<_> = archive.records.drain(dice.run(archive.records.len())).collect();
    let at = dice.below(archive.records.len() + 1);
    archive.records.splice(at..at, moved);
}

fn duplicate(archive: &mut Archive, dice: &mut Dice) {
    let run = dice.run(archive.records.len());
    let at = if dice.one_in(2) { run.end } else { dice.below(archive.records.len() + 1) };
    let copies = archive.records[run].to_vec();
    let times = if dice.one_in(8) { *dice.pick(&[2, 4, 16]) } else { 1 };
    archive.records.splice(at..at, std::iter::repeat_n(copies, times).flatten());
}

/// Repeats the records from somewhere up to one of the end records.
fn repeat_directory(archive: &mut Archive, dice: &mut Dice) {
    let ends = [Kind::End64, Kind::Locator, Kind::End]
        .into_iter()
        .flat_map(|kind| archive.positions(kind));
    let Some(last) = dice.pick_from(ends) else { return };
    let copies = archive.records[dice.below(last + 1)..=last].to_vec();
    archive.records.splice(last + 1..last + 1, copies);
}

/// Hides a copy of some records in another's data, comment or extensible data. Read from the
/// outside in, the archive is as right as it was; a reader that searches may find the copy.
fn nest(archive: &mut Archive, dice: &mut Dice) {
    let holders = [
        (Kind::Local, Field::PackedSize),
        (Kind::Central, Field::CommentLength),
        (Kind::End64, Field::RecordSize),
        (Kind::End, Field::CommentLength),
    ];
    let &(kind, length) = dice.pick(&holders);
    let Some(holder) = dice.pick_from(archive.positions(kind)) else { return };
    let copied = if dice.one_in(3) {
        dice.run(archive.records.len())
    } else {
        dice.below(holder + 1)..holder + 1
    };
    let (before, count) = (write::resolve(archive), copied.len());
    let copies = archive.records[copied].to_vec();
    archive.records.splice(holder + 1..holder + 1, copies);
    archive.records[holder].fields.insert(length, Value::Reach(count as i16 + 1));
    for index in holder + 1..before.len() {
        let pointed_at =
            before[..=holder].iter().position(|it| it.offset == before[index].value(Field::Offset));
        let record = &mut archive.records[index + count];
        if let Some(at) = pointed_at.filter(|_| record.kind.has(Field::Offset)) {
            record
                .fields
                .entry(Field::Offset)
                .or_insert(Value::Reach(at as i16 - (index + count) as i16));
        }
    }
}

fn toggle_zip64_end(archive: &mut Archive, dice: &mut Dice) {
    if archive.positions(Kind::End64).next().is_none() {
        return generate::add_zip64_end(archive, dice);
    }
    archive.records.retain(|record| !matches!(record.kind, Kind::End64 | Kind::Locator));
    for record in archive.records.iter_mut().filter(|record| record.kind == Kind::End) {
        record.fields.retain(|_, value| *value != MARKER);
    }
}

fn change_framing(archive: &mut Archive, dice: &mut Dice) {
    let filler = BString::from(b"#".repeat(*dice.pick(&[1, 4, 30, 56, 100])));
    match dice.below(5) {
        0 | 1 => archive.stub = if archive.stub.is_empty() { filler } else { BString::default() },
        2 | 3 => archive.records.insert(dice.below(archive.records.len() + 1), Record::raw(filler)),
        _ => archive.cut = if archive.cut == 0 { dice.between(1, 64) as u32 } else { 0 },
    }
}

pub fn inflate(archive: &mut Archive, dice: &mut Dice) {
    if let Some(index) = dice.pick_from(archive.positions(Kind::Local)) {
        archive.records[index].body = Body::new(BOMB.clone(), *dice.pick(&[8, 12, 14, 93]));
    }
}

pub fn byte_fields(archive: &mut Archive) -> Vec<&mut BString> {
    let mut fields = Vec::new();
    for Record { name, extra, tail, body, .. } in &mut archive.records {
        fields.extend(name);
        fields.extend(extra.iter_mut().filter_map(|extra| match extra {
            Extra::UnicodePath(bytes) | Extra::Tagged(_, bytes) | Extra::Raw(bytes) => Some(bytes),
            Extra::Zip64(_) => None,
        }));
        let data = body.packed.as_mut().unwrap_or(&mut body.data.unit);
        fields.extend([tail, data].into_iter().filter(|bytes| !bytes.is_empty()));
    }
    fields
}

pub fn replace_number(archive: &mut Archive, from: u64, to: u64, dice: &mut Dice) -> bool {
    let resolved = write::resolve(archive);
    let holders = resolved.iter().enumerate().flat_map(|(index, resolved)| {
        resolved
            .fields
            .iter()
            .filter(|field| field.value == from)
            .map(move |field| (index, field.field))
    });
    let Some((index, field)) = dice.pick_from(holders) else { return false };
    archive.records[index].fields.insert(field, Value::Exact(to));
    true
}
