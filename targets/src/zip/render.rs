//! An archive as Python: one `struct.pack` for each record.

use super::model::{Archive, Field, Kind};
use super::write::{self, Resolved};
use crate::python;

pub fn archive(archive: &Archive, rebase: bool) -> String {
    // What one more byte in each absolute name adds to a field, each byte of `root` adds too.
    let mut longer = archive.clone();
    let names = longer.records.iter_mut().filter_map(|it| it.name.as_mut());
    names.filter(|it| rebase && it.starts_with(b"/")).for_each(|it| it.push(b'/'));
    let resolved = write::resolve(archive).into_iter().zip(write::resolve(&longer));
    let mut pieces = Vec::new();
    if !archive.stub.is_empty() {
        pieces.push((python::bytes(&archive.stub), "not counted in the offsets".into()));
    }
    for (record, (it, longer)) in archive.records.iter().zip(resolved) {
        let mut terms = Vec::from_iter((record.kind != Kind::Raw).then(|| pack(&it, &longer)));
        if !it.name.is_empty() {
            terms.push(python::path(&it.name, it.name != longer.name));
        }
        let packed = record.body.packed.as_ref();
        let parts = [&it.extra[..], &record.tail].into_iter().chain(packed.map(|it| &it[..]));
        terms.extend(parts.filter(|it| !it.is_empty()).map(python::bytes));
        if packed.is_none() && !record.body.data.is_empty() {
            terms.push(record.body.data.python());
        }
        // What a damaged or very large stream unpacks to is not known.
        let is_known = packed.is_none() && it.value(Field::Method) == 0;
        let odd =
            it.unnatural().filter(|it| is_known || !matches!(it.field, Field::Crc | Field::Size));
        let odd = odd.map(|it| format!("{} is not {}", it.field, it.natural));
        let comment: Vec<_> = [record.kind.to_string()].into_iter().chain(odd.take(3)).collect();
        pieces.extend((!terms.is_empty()).then(|| (terms.join(" + "), comment.join("; "))));
    }
    python::data(&pieces, archive.cut)
}

fn pack(record: &Resolved, longer: &Resolved) -> String {
    let mut layout = String::from("<4s");
    for run in record.fields[1..].chunk_by(|one, next| one.width == next.width) {
        layout += &if run.len() > 1 { run.len().to_string() } else { String::new() };
        layout.push(['H', 'L', 'Q'][run[0].width / 4]);
    }
    let values = record.fields.iter().zip(&longer.fields).map(|(it, longer)| {
        let value = python::number(it.value.into());
        match longer.value.saturating_sub(it.value) {
            _ if it.field == Field::Signature => python::bytes(&it.value.to_le_bytes()[..4]),
            0 => value,
            1 => format!("{value} + len(root)"),
            names => format!("{value} + {names} * len(root)"),
        }
    });
    format!("struct.pack(\"{layout}\", {})", values.collect::<Vec<_>>().join(", "))
}
