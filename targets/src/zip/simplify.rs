//! Edits that bring an archive closer to the plainest one.

use super::generate::MARKER;
use super::model::{Archive, Body, Extra, Field, Kind, Record, Value};
use super::write::{self, Resolved};
use crate::data::{self, Data};
use crate::model::{Edits, removals};
use crate::{Simplification, names};

type ArchiveEdits<'a> = Edits<'a, Archive>;

pub fn archive(archive: &Archive) -> Vec<Simplification<'_>> {
    let mut edits = Edits::of(archive);
    large_member_alone(archive, &mut edits);
    edits.add_if(archive.cut > 0, |archive| archive.cut = 0);
    edits.add_if(!archive.stub.is_empty(), |archive| archive.stub.clear());
    edits.add_if(archive.stub.len() > 1, |archive| archive.stub = "#".into());
    edits.add_if(archive.positions(Kind::Locator).next().is_some(), without_zip64_end);
    let labels: Vec<u32> =
        archive.positions(Kind::Local).map(|index| archive.records[index].label).collect();
    for range in removals(labels.len()) {
        let labels = labels[range].to_vec();
        edits.add(move |archive| archive.remove_members(&labels));
    }
    for range in removals(archive.records.len()) {
        // A member that can still be opened makes the better reproducer.
        let is_kept = |label| {
            archive
                .positions(Kind::Central)
                .any(|at| !range.contains(&at) && archive.records[at].label == label)
        };
        let orphans = archive.records[range.clone()]
            .iter()
            .any(|it| it.kind == Kind::Local && archive.records.len() < 200 && is_kept(it.label));
        edits.add_if(!orphans, move |archive| archive.remove(range.clone()));
    }
    let resolved = write::resolve(archive);
    for (index, record) in archive.records.iter().enumerate() {
        whole_member(archive, index, &mut edits);
        let mut add = |edit: Box<dyn Fn(&mut Record)>| {
            edits.add(move |archive| edit(&mut archive.records[index]));
        };
        fields(record, index, &resolved, &mut add);
        parts(record, &mut add);
    }
    member_names(archive, &mut edits);
    edits.list
}

/// Few edits of a large input can be afforded, so the boldest goes first.
fn large_member_alone(archive: &Archive, edits: &mut ArchiveEdits) {
    let Some(large) = archive.records.iter().find(|it| it.body.plain_size() >= 1 << 20) else {
        return;
    };
    let mut alone = Archive::of([("a", "")]);
    alone.records[0].body = large.body.clone();
    edits.add_if(alone != *archive, move |archive| *archive = alone.clone());
}

/// Moves what the ZIP64 end record says into the classic one.
fn without_zip64_end(archive: &mut Archive) {
    let said = archive
        .positions(Kind::End64)
        .next_back()
        .map(|index| archive.records[index].fields.clone());
    for record in archive.records.iter_mut().filter(|record| record.kind == Kind::End) {
        record.fields.retain(|_, value| *value != MARKER);
        let shared = said.iter().flatten().filter(|(field, _)| Kind::End.has(**field));
        record.fields.extend(shared.map(|(field, value)| (*field, *value)));
    }
    for index in (0..archive.records.len()).rev() {
        if matches!(archive.records[index].kind, Kind::End64 | Kind::Locator) {
            archive.remove(index..index + 1);
        }
    }
}

/// Edits that must be made to a member's local and central records at once.
fn whole_member(archive: &Archive, index: usize, edits: &mut ArchiveEdits) {
    let local = &archive.records[index];
    let label = local.label;
    let each = move |archive: &mut Archive, edit: &dyn Fn(&mut Record)| {
        archive
            .records
            .iter_mut()
            .filter(|record| record.is_member() && record.label == label)
            .for_each(edit);
    };
    if local.kind == Kind::Central
        && archive.records[..index].iter().all(|it| it.kind != Kind::Local || it.label != label)
    {
        // A central record of no local one is plainer with one.
        edits.add(move |archive| {
            let name = archive.records[index].name.take().unwrap_or_default();
            archive.records.insert(0, Record::local(label, name, Body::default()));
        });
    }
    if local.kind != Kind::Local {
        return;
    }
    edits.add(move |archive| {
        each(archive, &|record| {
            record.fields.clear();
            record.extra.clear();
        });
    });
    for &field in local.fields.keys() {
        edits.add(move |archive| each(archive, &|record| _ = record.fields.remove(&field)));
    }
}

type Add<'a> = dyn FnMut(Box<dyn Fn(&mut Record)>) + 'a;

fn fields(record: &Record, index: usize, all: &[Resolved], add: &mut Add) {
    if record.fields.len() > 1 {
        add(Box::new(|record| record.fields.clear()));
    }
    if record.fields.contains_key(&Field::Count) && record.fields.contains_key(&Field::CountOnDisk)
    {
        let counts = [Field::Count, Field::CountOnDisk];
        add(Box::new(move |record| record.fields.retain(|field, _| !counts.contains(field))));
        if record.fields[&Field::Count] != Value::Exact(0) {
            add(Box::new(move |record| {
                record.fields.extend(counts.map(|it| (it, Value::Exact(0))));
            }));
        }
    }
    for (&field, &value) in &record.fields {
        add(Box::new(move |record| _ = record.fields.remove(&field)));
        let ranked = [Value::Exact(0), Value::Shift(1), Value::Shift(-1), MARKER];
        let mut simpler: Vec<_> = ranked.into_iter().take_while(|&it| it != value).collect();
        match value {
            Value::Exact(bits) if field == Field::Flags => {
                let one_less =
                    (0..16).map(|bit| bits & 0xffff & !(1 << bit)).filter(|&it| it != bits);
                simpler = one_less.map(Value::Exact).collect();
            }
            // As a reference, an offset stays right when records before it are removed.
            Value::Exact(_) | Value::Shift(_)
                if field == Field::Offset && !ranked.contains(&value) =>
            {
                let reached = all.iter().position(|other| other.offset == all[index].value(field));
                simpler
                    .extend(reached.map(|at| Value::Reach((at as isize - index as isize) as i16)));
            }
            Value::Exact(length) if field.is_extent() && !ranked.contains(&value) => {
                let natural = all[index]
                    .fields
                    .iter()
                    .find(|it| it.field == field)
                    .map_or(0, |it| it.natural);
                let end = all
                    .get(index + 1)
                    .map(|next| next.offset.wrapping_add(length).wrapping_sub(natural));
                let reached = all.iter().position(|other| Some(other.offset) == end);
                simpler
                    .extend(reached.map(|at| Value::Reach((at as isize - index as isize) as i16)));
            }
            _ => {}
        }
        for value in simpler {
            add(Box::new(move |record| _ = record.fields.insert(field, value)));
        }
    }
}

fn parts(record: &Record, add: &mut Add) {
    if record.kind == Kind::Central && record.name.is_some() {
        add(Box::new(|record| record.name = None));
    }
    for (at, extra) in record.extra.iter().enumerate() {
        add(Box::new(move |record| drop(record.extra.remove(at))));
        let simpler: Vec<Extra> = match extra {
            Extra::Zip64(fields) => (0..fields.len())
                .map(|n| Extra::Zip64([&fields[..n], &fields[n + 1..]].concat()))
                .collect(),
            Extra::Tagged(tag, data) => {
                data::shorter(data).into_iter().take(2).map(|it| Extra::Tagged(*tag, it)).collect()
            }
            Extra::Raw(bytes) => data::shorter(bytes).into_iter().take(6).map(Extra::Raw).collect(),
            Extra::UnicodePath(_) => Vec::new(),
        };
        for extra in simpler {
            add(Box::new(move |record| record.extra[at] = extra.clone()));
        }
    }
    if !record.tail.is_empty() {
        for tail in Data::new(record.tail.clone())
            .simpler()
            .into_iter()
            .filter(|it| it.bytes() != *record.tail)
        {
            add(Box::new(move |record| record.tail = tail.bytes().into()));
        }
    }
    let body = &record.body;
    if body.packed.is_some() || body.method != 0 {
        let methods =
            [0, 8].into_iter().filter(|&method| method < body.method).chain([body.method]);
        for method in methods {
            add(Box::new(move |record| record.body = Body::new(record.body.data.clone(), method)));
        }
        // The plainest stream that holds more than its headers describe.
        add(Box::new(|record| record.body = Body { packed: Some("x".into()), ..Body::default() }));
        for packed in body.packed.iter().flat_map(|packed| data::shorter(packed)).take(6) {
            add(Box::new(move |record| record.body.packed = Some(packed.clone())));
        }
    }
    for data in body.data.simpler() {
        add(Box::new(move |record| record.body = Body::new(data.clone(), record.body.method)));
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
        for simpler in names::simpler(name) {
            edits.add(move |archive| archive.names_mut()[slot].clone_from(&simpler));
        }
    }
}
