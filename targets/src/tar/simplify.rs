//! Edits that bring an archive closer to the plainest one.

use super::model::{
    Archive, BLOCK, Body, Checksum, Dialect, END_BLOCKS, Entry, Field, PaxRecord, Record, Sparse,
    SparseForm, Wrapper, kind,
};
use super::{header, lift, write};
use crate::codec::Codec;
use crate::data::{self, Data};
use crate::model::{Edits, is_default, removals};
use crate::stream::gzip_header::GzipHeader;
use crate::{Simplification, names, numbers};

type ArchiveEdits<'a> = Edits<'a, Archive>;

pub fn archive(archive: &Archive) -> Vec<Simplification<'_>> {
    let mut edits = Edits::of(archive);
    large_member_alone(archive, &mut edits);
    framing(archive, &mut edits);
    for range in removals(archive.records.len()) {
        edits.add(move |archive| archive.remove(range.clone()));
    }
    for (index, record) in archive.records.iter().enumerate() {
        match record {
            Record::Entry(entry) => {
                structure(archive, index, entry, &mut edits);
                let mut edits = EntryEdits { edits: &mut edits, index };
                header_fields(entry, &mut edits);
                body(entry, &mut edits);
                entry.sparse.iter().for_each(|it| sparse(it, &mut edits));
            }
            Record::Zeros(blocks) => {
                edits.add_if(*blocks > 1, move |a| a.records[index] = Record::Zeros(1));
            }
            Record::Raw(bytes) => {
                let filler =
                    [b"x".repeat(BLOCK).into()].into_iter().filter(|filler| filler != bytes);
                for simpler in filler.chain(data::shorter(bytes).into_iter().take(6)) {
                    edits.add(move |archive| archive.records[index] = Record::Raw(simpler.clone()));
                }
            }
        }
    }
    member_names(archive, &mut edits);
    edits.list
}

/// Few edits of a large input can be afforded, so the boldest goes first.
fn large_member_alone(archive: &Archive, edits: &mut ArchiveEdits) {
    let is_large = |it: &&Entry| matches!(&it.body, Body::Data(data) if data.len() >= 1 << 20);
    let Some(large) = archive.entries().find(is_large) else { return };
    let of = |entry| Archive { wrapper: archive.wrapper.clone(), ..Archive::of([entry]) };
    // Bulk after the end is never read, which makes every later run quick.
    let end_blocks = (write::weight(archive) / BLOCK as u64).min(u32::MAX.into()) as u32;
    let padded = Archive { end_blocks, ..of(Entry::file("a", "x")) };
    for plain in [padded, of(Entry { body: large.body.clone(), ..Entry::file("a", "") })] {
        edits.add_if(plain != *archive, move |archive| *archive = plain.clone());
    }
}

fn framing(archive: &Archive, edits: &mut ArchiveEdits) {
    if let Some(wrapper) = &archive.wrapper {
        edits.add(|archive| archive.wrapper = None);
        let rewrap = |codec, gzip_header| {
            let wrapper = Wrapper { codec, original: None, gzip_header };
            move |archive: &mut Archive| archive.wrapper = Some(wrapper.clone())
        };
        let is_plain = wrapper.codec == Codec::Gzip && wrapper.gzip_header.is_none();
        edits.add_if(!is_plain, rewrap(Codec::Gzip, None));
        edits
            .add_if(wrapper.original.is_some(), rewrap(wrapper.codec, wrapper.gzip_header.clone()));
        for header in wrapper.gzip_header.iter().flat_map(GzipHeader::simpler) {
            edits.add(rewrap(Codec::Gzip, header));
        }
    }
    let is_whole = archive.cut == 0 && archive.end_blocks == END_BLOCKS;
    edits.add_if(!is_whole, |archive| (archive.cut, archive.end_blocks) = (0, END_BLOCKS));
    edits.add_if(archive.cut > 0, |archive| archive.cut = 0);
    edits.add_if(archive.cut > 1, |archive| archive.cut = 1);
}

/// Edits that change how many records there are.
fn structure(archive: &Archive, index: usize, entry: &Entry, edits: &mut ArchiveEdits) {
    if let Some(Record::Entry(_)) = archive.records.get(index + 1)
        && kind::is_extension(entry.kind)
    {
        edits.add(move |archive| fold_into_next(archive, index));
    }
    if let Body::Data(data) = &entry.body
        && entry.span.is_none()
        && data.len().is_multiple_of(BLOCK)
        && header::looks_like_one(&data.unit)
    {
        // Headers hidden in a member's data become records, which can be reduced.
        edits.add(move |archive| {
            let entry = archive.entry_mut(index);
            let inner = lift::records(&write::body(&std::mem::take(&mut entry.body)));
            entry.span = i16::try_from(inner.len() + 1).ok();
            archive.records.splice(index + 1..index + 1, inner);
        });
    }
    if entry.sparse.as_ref().is_some_and(|sparse| sparse.form != SparseForm::OldGnu) {
        edits.add(move |archive| {
            let alone =
                Archive { records: vec![archive.records[index].clone()], ..Archive::of([]) };
            archive.records.splice(index..=index, write::lowered(&alone).into_owned());
        });
    }
}

/// Puts what an extension header says into the header that it describes.
fn fold_into_next(archive: &mut Archive, index: usize) {
    let extension = archive.entry_mut(index).clone();
    let next = archive.entry_mut(index + 1);
    match extension.body {
        Body::Name(name) if extension.kind == kind::LONG_LINK => next.link = name,
        Body::Name(name) => next.name = name,
        Body::Pax(records) => {
            for PaxRecord { key, value, .. } in records {
                let number = str::from_utf8(&value).ok().and_then(|text| text.parse::<i128>().ok());
                match (key.as_slice(), number) {
                    (b"path" | b"GNU.sparse.name", _) => next.name = value,
                    (b"linkpath", _) => next.link = value,
                    (b"mtime", Some(time)) => drop(next.numbers.insert(Field::Mtime, time.into())),
                    (b"size" | b"GNU.sparse.size" | b"GNU.sparse.realsize", Some(size)) => {
                        next.numbers.insert(Field::Size, size.into());
                    }
                    _ => {}
                }
            }
        }
        Body::Data(_) => {}
    }
    archive.remove(index..index + 1);
}

struct EntryEdits<'e, 'a> {
    edits: &'e mut ArchiveEdits<'a>,
    index: usize,
}

impl<'a> EntryEdits<'_, 'a> {
    fn add_if(&mut self, applies: bool, edit: impl Fn(&mut Entry) + 'a) {
        let index = self.index;
        self.edits.add_if(applies, move |archive| edit(archive.entry_mut(index)));
    }

    fn add(&mut self, edit: impl Fn(&mut Entry) + 'a) {
        self.add_if(true, edit);
    }

    fn pax(&mut self, edit: impl Fn(&mut Vec<PaxRecord>) + 'a) {
        self.add(move |entry| {
            if let Body::Pax(records) = &mut entry.body {
                edit(records);
            }
        });
    }

    fn sparse(&mut self, edit: impl Fn(&mut Sparse) + 'a) {
        self.add(move |entry| entry.sparse.iter_mut().for_each(&edit));
    }
}

fn header_fields(entry: &Entry, edits: &mut EntryEdits) {
    let plain = |entry: &Entry| Entry {
        link: if kind::is_link(entry.kind) { entry.link.clone() } else { "".into() },
        body: entry.body.clone(),
        ..Entry::new(entry.name.clone(), entry.kind)
    };
    edits.add(move |entry| *entry = plain(entry));
    edits.add_if(!entry.user.is_empty() || !entry.group.is_empty(), |entry| {
        entry.user.clear();
        entry.group.clear();
    });
    edits.add_if(!is_default(&entry.checksum), |entry| entry.checksum = Checksum::Right);
    edits.add_if(entry.padding.is_some(), |entry| entry.padding = None);
    edits.add_if(entry.sparse.is_some(), |entry| entry.sparse = None);
    edits.add_if(entry.dialect != Dialect::Ustar, |entry| entry.dialect = Dialect::Ustar);
    edits.add_if(entry.dialect == Dialect::V7, |entry| entry.dialect = Dialect::Gnu);
    edits.add_if(!kind::is_link(entry.kind) && !entry.link.is_empty(), |entry| entry.link.clear());
    if !entry.prefix.is_empty() {
        edits.add(|entry| entry.prefix.clear());
        edits
            .add(|entry| entry.name = names::join(&std::mem::take(&mut entry.prefix), &entry.name));
    }
    if entry.name.len() > header::NAME.len() || entry.link.len() > header::LINK.len() {
        edits.add(|entry| {
            entry.name.truncate(header::NAME.len());
            entry.link.truncate(header::LINK.len());
        });
    }
    if kind::is_extension(entry.kind) {
        let usual = if kind::is_pax(entry.kind) { "pax" } else { "././@LongLink" };
        edits.add_if(entry.name != usual, move |entry| entry.name = usual.into());
    }
    for &(plainer, ..) in kind::ALL.iter().take_while(|(known, ..)| *known != entry.kind) {
        let is_alike = kind::is_extension(plainer) == kind::is_extension(entry.kind);
        edits.add_if(plainer == kind::FILE || is_alike, move |entry| {
            entry.kind = plainer;
            entry.body = match &entry.body {
                Body::Name(name) if plainer == kind::PAX => {
                    Body::Pax(vec![PaxRecord::new("path", name.clone())])
                }
                body => body.clone(),
            };
        });
    }

    if let Some(span) = entry.span {
        edits.add(|entry| entry.span = None);
        edits
            .add_if(!(0..=2).contains(&span), move |entry| entry.span = Some(span - span.signum()));
        edits.add_if(span == 1, |entry| {
            entry.span = None;
            entry.numbers.insert(Field::Size, (BLOCK as i128).into());
        });
    }
    for (&field, &number) in &entry.numbers {
        edits.add(move |entry| _ = entry.numbers.remove(&field));
        edits.add_if(number.binary, move |entry| {
            _ = entry.numbers.insert(field, number.value.into());
        });
        let simpler = match field {
            Field::Mode => {
                [0, 0o4755].into_iter().take_while(|&mode| mode != number.value).collect()
            }
            _ => numbers::simpler(number.value),
        };
        for value in simpler {
            edits.add(move |entry| _ = entry.numbers.insert(field, value.into()));
        }
    }
    let offsets: Vec<u16> = entry.patches.keys().copied().collect();
    edits.add_if(!offsets.is_empty(), |entry| entry.patches.clear());
    for range in
        removals(offsets.len()).into_iter().filter(|range| range.len() == 1 || range.len() > 3)
    {
        let removed = offsets[range.start]..=offsets[range.end - 1];
        edits.add(move |entry| entry.patches.retain(|offset, _| !removed.contains(offset)));
    }
}

fn body(entry: &Entry, edits: &mut EntryEdits) {
    match &entry.body {
        Body::Data(data) => {
            // A vast one stays a count.
            if kind::is_extension(entry.kind) && (1..1 << 20).contains(&data.len()) {
                edits.add(|entry| entry.body = lift::body(entry.kind, &write::body(&entry.body)));
            }
            for simpler in data.simpler() {
                edits.add(move |entry| entry.body = Body::Data(simpler.clone()));
            }
        }
        body if !kind::is_extension(entry.kind) => {
            let length = write::body(body).len();
            edits.add(move |entry| entry.body = Body::Data(Data::new(b"x".repeat(length))));
        }
        Body::Name(_) => {}
        Body::Pax(records) => pax_records(records, edits),
    }
}

fn pax_records(records: &[PaxRecord], edits: &mut EntryEdits) {
    for range in removals(records.len()) {
        edits.pax(move |records| drop(records.drain(range.clone())));
    }
    for (at, record) in records.iter().enumerate() {
        if record.length_error != 0 {
            edits.pax(move |records| records[at].length_error = 0);
        }
        let keys = ["comment", "path", "size"].into_iter().take_while(|&key| record.key != key);
        for key in keys {
            edits.pax(move |records| records[at].key = key.into());
        }
        if record.is_path() {
            continue;
        }
        let number = str::from_utf8(&record.value).ok().and_then(|text| text.parse().ok());
        let round =
            numbers::simpler(number.unwrap_or(i128::MAX)).into_iter().map(|n| n.to_string().into());
        let mut values: Vec<_> = round.collect();
        if number.is_none() && record.value != "x" {
            values.push("x".into());
            values.extend(data::shorter(&record.value).into_iter().take(6));
        }
        for value in values {
            edits.pax(move |records| records[at].value = value.clone());
        }
    }
}

fn sparse(sparse: &Sparse, edits: &mut EntryEdits) {
    for range in removals(sparse.map.len()) {
        edits.sparse(move |sparse| drop(sparse.map.drain(range.clone())));
    }
    for size in numbers::simpler(sparse.real_size) {
        edits.sparse(move |sparse| sparse.real_size = size);
    }
    for (at, &(offset, length)) in sparse.map.iter().enumerate().take(4) {
        for offset in numbers::simpler(offset) {
            edits.sparse(move |sparse| sparse.map[at].0 = offset);
        }
        for length in numbers::simpler(length) {
            edits.sparse(move |sparse| sparse.map[at].1 = length);
        }
    }
}

fn member_names(archive: &Archive, edits: &mut ArchiveEdits) {
    let known = archive.clone().names();
    for (from, to) in names::plainer_components(&known) {
        edits.add(move |archive| {
            archive.names_mut().into_iter().for_each(|name| names::rename(name, &from, &to));
        });
    }
    for (slot, name) in known.iter().enumerate().take(128) {
        let is_first_of_several = !known[..slot].contains(name) && known[slot + 1..].contains(name);
        for simpler in names::simpler(name) {
            let (old, new) = (name.clone(), simpler.clone());
            edits.add_if(is_first_of_several, move |archive| {
                let same = archive.names_mut().into_iter().filter(|name| **name == old);
                same.for_each(|name| name.clone_from(&new));
            });
            edits.add(move |archive| archive.names_mut()[slot].clone_from(&simpler));
        }
    }
}
