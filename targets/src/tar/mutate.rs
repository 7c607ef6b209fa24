//! Structural moves on a tar archive.

use bstr::{BString, ByteSlice};
use strum::VariantArray;

use super::model::{
    Archive, BLOCK, Body, Checksum, Dialect, Entry, Field, Number, PaxRecord, Record, SparseForm,
    kind,
};
use super::sketch::Sketch;
use super::{generate, walk, wrapper, write};
use crate::data::Data;
use crate::{Dice, names, numbers};

const MOST_RECORDS: usize = 96;

type Move = fn(&mut Archive, &mut Dice);

const MOVES: [(Move, usize); 24] = [
    (change_name, 28),
    (build_on_the_tree, 40),
    (walk_elsewhere, 32),
    (trespass, 20),
    (insert_member, 14),
    (retype, 16),
    (change_number, 14),
    (fill_fields, 8),
    (change_pax, 12),
    (remove, 10),
    (reorder, 8),
    (duplicate, 8),
    (insert_extension, 10),
    (move_name, 14),
    (change_span, 5),
    (change_body, 4),
    (change_sparse, 4),
    (rename_everywhere, 8),
    (repeat_and_chain, 12),
    (change_dialect, 3),
    (change_framing, 3),
    (wrapper::change, 2),
    (patch_header, 2),
    (change_checksum, 1),
];

pub fn archive(archive: &mut Archive, dice: &mut Dice, donor: Option<&Archive>) {
    if let Some(donor) = donor.filter(|_| dice.one_in(16)) {
        let (at, taken) = (place(archive, dice), dice.run(donor.records.len()));
        archive.records.splice(at..at, donor.records[taken].iter().cloned());
    } else if let Some(change) = dice.pick_from(moves_on_layers(archive)).filter(|_| dice.one_in(4))
    {
        change(archive, dice);
    } else {
        dice.weighted(&MOVES, |(_, weight)| *weight).0(archive, dice);
    }
    archive.records.truncate(MOST_RECORDS);
}

/// Each of these has a parser of its own, which is likely why an archive that has it was picked.
fn moves_on_layers(archive: &Archive) -> impl Iterator<Item = Move> + use<> {
    let layers: [(bool, Move); 3] = [
        (archive.wrapper.is_some(), wrapper::change),
        (archive.entries().any(|entry| matches!(entry.body, Body::Pax(_))), change_pax),
        (archive.entries().any(|entry| entry.sparse.is_some()), change_sparse),
    ];
    layers.into_iter().filter_map(|(is_there, change)| is_there.then_some(change))
}

/// Where to insert. The end is likeliest: a later member acts on what the earlier ones left.
fn place(archive: &Archive, dice: &mut Dice) -> usize {
    let length = archive.records.len();
    if dice.one_in(2) { length } else { dice.below(length + 1) }
}

fn change_name(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    if let Some(name) = dice.pick_from(archive.names_mut()) {
        names::mutate(name, &known, dice);
    }
}

fn rename_everywhere(archive: &mut Archive, dice: &mut Dice) {
    if let Some((from, to)) = names::renaming(&archive.names(), dice) {
        archive.names_mut().into_iter().for_each(|name| names::rename(name, &from, &to));
    }
}

fn insert_member(archive: &mut Archive, dice: &mut Dice) {
    let entry = generate::member(&archive.names(), dice);
    archive.records.insert(place(archive, dice), entry.into());
}

fn sketch_before(archive: &Archive, at: usize) -> Sketch {
    Sketch::of(archive.indexed_entries().take_while(|(index, _)| *index < at).map(|it| it.1))
}

fn build_on_the_tree(archive: &mut Archive, dice: &mut Dice) {
    let start = place(archive, dice);
    let mut sketch = sketch_before(archive, start);
    for at in start..start + *dice.pick(&[1, 1, 2, 3]) {
        archive.records.insert(at, walk::member(&mut sketch, dice).into());
    }
}

fn trespass(archive: &mut Archive, dice: &mut Dice) {
    let entry = walk::trespasser(&mut Sketch::of(archive.entries()), dice);
    archive.records.push(entry.into());
}

fn walk_elsewhere(archive: &mut Archive, dice: &mut Dice) {
    let any = dice.one_in(3);
    let members = archive.indexed_entries().filter(|(_, entry)| any || kind::is_link(entry.kind));
    let Some((at, _)) = dice.pick_from(members) else { return };
    let sketch = &mut sketch_before(archive, at);
    let entry = archive.entry_mut(at);
    if kind::is_link(entry.kind) && !any {
        entry.link = walk::target(entry, sketch, dice);
    } else {
        entry.name = walk::name(sketch, dice);
    }
}

fn insert_extension(archive: &mut Archive, dice: &mut Dice) {
    let entry = generate::extension(&archive.names(), dice);
    archive.records.insert(dice.below(archive.records.len()), entry.into());
}

fn remove(archive: &mut Archive, dice: &mut Dice) {
    if archive.records.len() > 1 {
        let at = dice.below(archive.records.len());
        archive.remove(at..at + 1);
    }
}

fn reorder(archive: &mut Archive, dice: &mut Dice) {
    let moved: Vec<_> = archive.records.drain(dice.run(archive.records.len())).collect();
    let at = dice.below(archive.records.len() + 1);
    archive.records.splice(at..at, moved);
}

fn duplicate(archive: &mut Archive, dice: &mut Dice) {
    let copies = archive.records[dice.run(archive.records.len())].to_vec();
    let at = place(archive, dice);
    archive.records.splice(at..at, copies);
}

/// Repeats a group of members, each copy placed under a name from the copy before it.
fn repeat_and_chain(archive: &mut Archive, dice: &mut Dice) {
    let length = archive.records.len();
    let group = if dice.one_in(2) { 0..length - dice.below(length) } else { dice.run(length) };
    let mut copy = Archive { records: archive.records[group.clone()].to_vec(), ..Archive::of([]) };
    let Some(stem) = dice.pick_from(copy.entries()).map(|entry| entry.name.clone()) else { return };
    let times = (MOST_RECORDS / 2 / group.len()).clamp(1, *dice.pick(&[1, 1, 1, 2, 2, 4, 16, 41]));
    let mut copies = Vec::new();
    for _ in 0..times.min((1 << 14) / (stem.len() + 1)) {
        copy.entries_mut().for_each(|entry| entry.name = names::join(&stem, &entry.name));
        copies.extend(copy.records.iter().cloned());
    }
    archive.records.splice(group.end..group.end, copies);
}

fn retype(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    let Some(entry) = dice.pick_from(archive.entries_mut()) else { return };
    entry.kind = if dice.one_in(4) { dice.pick(&kind::ALL).0 } else { generate::member_kind(dice) };
    if kind::is_link(entry.kind) && entry.link.is_empty() {
        entry.link = names::link_target(&entry.name, &known, dice);
    }
    if kind::is_dataless(entry.kind) && !dice.one_in(8) {
        (entry.body, entry.sparse) = (Body::default(), None);
    }
}

fn number_of(entry: &Entry, field: Field) -> i128 {
    let natural = || field.natural(entry.kind, write::body(&entry.body).len()).unwrap_or(0);
    entry.numbers.get(&field).map_or_else(natural, |number| number.value)
}

fn change_number(archive: &mut Archive, dice: &mut Dice) {
    let Some(entry) = dice.pick_from(archive.entries_mut()) else { return };
    let field = match dice.below(4) {
        0 | 1 => Field::Size,
        2 => Field::Mode,
        _ => *dice.pick(Field::VARIANTS),
    };
    let value = match field {
        Field::Mode if !dice.one_in(4) => *dice.pick(&[0, 0o400, 0o755, 0o777, 0o4755, 0o7777]),
        _ => numbers::mutate(number_of(entry, field), dice),
    };
    entry.span = entry.span.filter(|_| field != Field::Size);
    if dice.one_in(8) {
        entry.numbers.remove(&field);
    } else {
        entry.numbers.insert(field, Number { value, binary: dice.one_in(8) });
    }
}

/// A field that is empty or zero hides where it starts and ends, and whether it is read at all.
fn fill_fields(archive: &mut Archive, dice: &mut Dice) {
    let Some(entry) = dice.pick_from(archive.entries_mut()) else { return };
    let is_full = dice.one_in(2);
    for &field in Field::VARIANTS.iter().filter(|&&it| it != Field::Size) {
        let bits = 3 * (field.range().len() - 1);
        let bits = if is_full { bits } else { dice.between(1, bits + 8) };
        let value = i128::from(dice.any::<u64>() >> (64 - bits)) | 1 << (bits - 1);
        entry.numbers.insert(field, Number { value, binary: false });
    }
    let link = kind::is_link(entry.kind).then_some((&mut entry.link, 100));
    let texts = [
        (&mut entry.user, 32),
        (&mut entry.group, 32),
        (&mut entry.name, 100),
        (&mut entry.prefix, 155),
    ];
    for (text, width) in texts.into_iter().chain(link) {
        if dice.one_in(2) {
            let length = width - if is_full { 0 } else { dice.below(3) };
            let letters = (b'a'..=b'z').cycle().skip(dice.below(26));
            *text = text.iter().copied().chain(letters).take(length).collect();
        }
    }
}

fn change_span(archive: &mut Archive, dice: &mut Dice) {
    if let Some(entry) = dice.pick_from(archive.entries_mut()) {
        entry.span = (!dice.one_in(6)).then(|| dice.offset());
    }
}

fn change_pax(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    let headers = archive.entries_mut().filter_map(|entry| match &mut entry.body {
        Body::Pax(records) => Some(records),
        _ => None,
    });
    let Some(records) = dice.pick_from(headers) else { return change_name(archive, dice) };
    let at = dice.below(records.len());
    match dice.below(10) {
        _ if records.is_empty() => records.push(generate::pax_record(&known, dice)),
        0..4 => records[at].value = generate::pax_value(&records[at], &known, dice),
        4 | 5 => records.insert(at + dice.below(2), generate::pax_record(&known, dice)),
        6 => drop(records.remove(at)),
        7 => records[at].key = (*dice.pick(&generate::PAX_KEYS)).into(),
        8 => {
            let value = generate::pax_value(&records[at], &known, dice);
            records.push(PaxRecord::new(records[at].key.clone(), value));
        }
        _ => {
            records[at].length_error = 0;
            let length = write::declared_length(&records[at]);
            let error = numbers::mutate(length, dice) - length;
            records[at].length_error = error.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        }
    }
}

/// Says a member's name, link or size a second way, so that the two can disagree.
fn move_name(archive: &mut Archive, dice: &mut Dice) {
    let known = archive.names();
    let Some(index) = dice.pick_from(archive.indexed_entries().map(|(index, _)| index)) else {
        return;
    };
    let entry = archive.entry_mut(index);
    let pax = |key, value: BString| Entry::pax(kind::PAX, vec![PaxRecord::new(key, value)]);
    let mut extension = match dice.below(6) {
        0 => Entry::long(kind::LONG_NAME, entry.name.clone()),
        1 => Entry::long(kind::LONG_LINK, entry.link.clone()),
        2 => pax("path", entry.name.clone()),
        3 => pax("linkpath", entry.link.clone()),
        4 => pax("size", number_of(entry, Field::Size).to_string().into()),
        _ => {
            if let Some((folder, name)) = entry.name.rsplit_once_str("/") {
                (entry.prefix, entry.name) = (folder.into(), name.into());
            }
            return;
        }
    };
    if let Some(name) = dice.pick_from(extension.names_mut().into_iter().chain(entry.names_mut()))
        && !dice.one_in(3)
    {
        names::mutate(name, &known, dice);
    }
    archive.records.insert(index, extension.into());
}

fn change_body(archive: &mut Archive, dice: &mut Dice) {
    let Some(entry) = dice.pick_from(archive.entries_mut()) else { return };
    entry.body = Body::Data(match dice.below(3) {
        0 => Data::generate(dice),
        // As plain bytes, which the byte mutators can damage in ways that the model cannot say.
        1 => Data::new(write::body(&entry.body)),
        _ => Data { repeats: *dice.pick(&[1, 99, 511, 4095, 4096]), ..Data::generate(dice) },
    });
}

fn change_sparse(archive: &mut Archive, dice: &mut Dice) {
    let Some(sparse) =
        dice.pick_from(archive.entries_mut().filter_map(|entry| entry.sparse.as_mut()))
    else {
        if let Some(entry) = dice.pick_from(archive.entries_mut()) {
            generate::make_sparse(entry, dice);
        }
        return;
    };
    let at = dice.below(sparse.map.len());
    match dice.below(8) {
        0 => sparse.form = *dice.pick(SparseForm::VARIANTS),
        1 | 2 => sparse.real_size = numbers::mutate(sparse.real_size, dice),
        _ if sparse.map.is_empty() => sparse.map.push((0, 0)),
        3 => sparse.map[at].0 = numbers::mutate(sparse.map[at].0, dice),
        4 => sparse.map[at].1 = numbers::mutate(sparse.map[at].1, dice),
        5 => drop(sparse.map.remove(at)),
        6 => sparse.map.swap(0, at),
        _ => {
            let copies = if sparse.map.len() < 100 && dice.one_in(3) { 100 } else { 1 };
            sparse.map.extend(vec![sparse.map[at]; copies]);
        }
    }
}

fn change_dialect(archive: &mut Archive, dice: &mut Dice) {
    if let Some(entry) = dice.pick_from(archive.entries_mut()) {
        entry.dialect = *dice.pick(&[Dialect::Ustar, Dialect::Gnu, Dialect::V7]);
    }
}

fn patch_header(archive: &mut Archive, dice: &mut Dice) {
    if let Some(entry) = dice.pick_from(archive.entries_mut()) {
        let field = dice.pick(Field::VARIANTS).range();
        let offset =
            if dice.one_in(2) { dice.below(BLOCK) } else { field.start + dice.below(field.len()) };
        entry.patches.insert(offset as u16, *dice.pick(b"\0 +-_0178a\x80\x81\xff"));
    }
}

fn change_checksum(archive: &mut Archive, dice: &mut Dice) {
    if let Some(entry) = dice.pick_from(archive.entries_mut()) {
        entry.checksum = match dice.below(3) {
            0 => Checksum::Right,
            1 => Checksum::Signed,
            _ => Checksum::Wrong(*b"000000\0 "),
        };
    }
}

fn change_framing(archive: &mut Archive, dice: &mut Dice) {
    let at = dice.below(archive.records.len() + 1);
    match dice.below(6) {
        0 => archive.records.insert(at, Record::Zeros(dice.between(1, 2) as u32)),
        1 => archive.records.insert(at, Record::Raw(b"x".repeat(*dice.pick(&[1, BLOCK])).into())),
        2 => archive.end_blocks = dice.below(3) as u32,
        3 => (archive.end_blocks, archive.cut) = (0, dice.below(2 * BLOCK) as u32),
        4 => archive.cut = 0,
        _ => {
            if let Some(entry) = dice.pick_from(archive.entries_mut()) {
                entry.padding = entry.padding.is_none().then(BString::default);
            }
        }
    }
}

pub fn byte_fields(archive: &mut Archive) -> Vec<&mut BString> {
    let mut fields = Vec::new();
    for record in &mut archive.records {
        match record {
            Record::Entry(entry) => {
                let Entry { name, link, prefix, user, body, .. } = &mut **entry;
                fields.push(name);
                fields.extend([link, prefix, user].into_iter().filter(|field| !field.is_empty()));
                match body {
                    Body::Data(data) if data.is_empty() => {}
                    Body::Data(data) => fields.push(&mut data.unit),
                    Body::Name(name) => fields.push(name),
                    Body::Pax(records) => {
                        fields.extend(
                            records
                                .iter_mut()
                                .flat_map(|record| [&mut record.key, &mut record.value]),
                        );
                    }
                }
            }
            Record::Raw(bytes) => fields.push(bytes),
            Record::Zeros(_) => {}
        }
    }
    fields
}

pub fn replace_number(archive: &mut Archive, from: i128, to: i128, dice: &mut Dice) -> bool {
    let holders = archive.indexed_entries().flat_map(|(index, entry)| {
        Field::VARIANTS
            .iter()
            .filter(move |&&field| number_of(entry, field) == from)
            .map(move |&field| (index, field))
    });
    let Some((index, field)) = dice.pick_from(holders) else { return false };
    archive.entry_mut(index).numbers.insert(field, to.into());
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pax_length_past_64_bits_stays_vast() {
        let lengths = (0..=u8::MAX).map(|boundary| {
            let records = vec![PaxRecord::new("path", "name")];
            let mut archive = Archive::of([Entry::pax(kind::PAX, records)]);
            change_pax(&mut archive, &mut Dice::new(&[9, 0, boundary]));
            let Body::Pax(records) = &archive.entry_mut(0).body else { unreachable!() };
            let wanted = numbers::mutate(0, &mut Dice::new(&[0, boundary]));
            (wanted, write::declared_length(&records[0]))
        });
        let (vast, others): (Vec<_>, Vec<_>) = lengths.partition(|it| it.0 > i64::MAX.into());
        assert!(others.iter().all(|(wanted, written)| wanted == written));
        assert!(!vast.is_empty() && vast.iter().all(|it| it.1 >= i64::MAX.into()));
    }
}
