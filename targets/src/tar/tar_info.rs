//! An archive as Python, through `tarfile.TarInfo`.

use std::fmt::Write;

use bstr::ByteSlice;

use super::model::{Archive, BLOCK, Dialect, Entry, Field, Record, kind};
use super::write;
use crate::python;

/// For a few members that `TarInfo.tobuf` neither refuses nor repairs.
pub fn archive(archive: &Archive, rebase: bool) -> Option<String> {
    let records = write::lowered(archive);
    if archive.wrapper.is_some() || archive.cut > 0 || !(1..=3).contains(&records.len()) {
        return None;
    }
    let mut code = String::new();
    for (at, record) in records.iter().enumerate() {
        let Record::Entry(entry) = record else { return None };
        let (info, mut rest) = (tar_info(entry, rebase)?, String::new());
        let body = write::body(&entry.body);
        if !body.is_empty() {
            let _ = write!(rest, " + {}", python::bytes(&body));
        }
        let end = if at + 1 == records.len() { archive.end_blocks as usize * BLOCK } else { 0 };
        if let zeros @ 1.. = body.len().next_multiple_of(BLOCK) - body.len() + end {
            let _ = write!(rest, " + bytes({zeros})");
        }
        let (operator, format) = (if at == 0 { "=" } else { "+=" }, entry.dialect.to_string());
        let format = format.to_uppercase();
        let _ = writeln!(code, "{info}data {operator} info.tobuf(tarfile.{format}_FORMAT){rest}");
    }
    Some(code)
}

fn tar_info(entry: &Entry, rebase: bool) -> Option<String> {
    let text = |bytes: &[u8], width| {
        let is_kept = bytes.len() <= width && bytes.iter().all(|it| (1..0x80).contains(it));
        let is_safe = !(rebase && bytes.starts_with(b"/"));
        (is_kept && is_safe).then(|| python::text(&bytes.to_str_lossy()))
    };
    let is_repaired = match entry.kind {
        kind::DIRECTORY => !entry.name.ends_with(b"/"),
        flag => matches!(flag, kind::CHARACTER | kind::BLOCK),
    };
    let is_plain = entry.prefix.is_empty() && entry.patches.is_empty() && entry.padding.is_none();
    if is_repaired || !is_plain || entry.dialect == Dialect::V7 || entry.checksum != <_>::default()
    {
        return None;
    }
    let known = kind::ALL.iter().find(|it| it.0 == entry.kind);
    let flag = known.map_or_else(|| python::bytes(&[entry.kind]), |it| format!("tarfile.{}", it.1));
    let mut fields = Vec::from_iter((entry.kind != kind::FILE).then(|| ("type".to_owned(), flag)));
    for (field, value, width) in
        [("linkname", &entry.link, 100), ("uname", &entry.user, 32), ("gname", &entry.group, 32)]
    {
        fields.extend(Some((field.into(), text(value, width)?)).filter(|_| !value.is_empty()));
    }
    let length = write::body(&entry.body).len();
    for &field in <Field as strum::VariantArray>::VARIANTS {
        let natural = || field.natural(entry.kind, length).map(Into::into);
        let Some(number) = entry.numbers.get(&field).copied().or_else(natural) else { continue };
        let is_octal = (0..1 << (3 * (field.range().len() - 1))).contains(&number.value);
        let value = match (field, number.value) {
            (Field::DevMajor | Field::DevMinor, _) => return None,
            _ if number.binary || !is_octal => return None,
            (Field::Mode, 0o644) => continue,
            (Field::Mode, 0o10000..) => return None,
            (Field::Mode, mode) => format!("{mode:#o}"),
            (_, 0) => continue,
            (_, value) => python::number(value),
        };
        fields.push((field.to_string(), value));
    }
    let mut code = format!("info = tarfile.TarInfo({})\n", text(&entry.name, 100)?);
    if !fields.is_empty() {
        let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let _ = writeln!(code, "info.{} = {}", names.join(", info."), values.join(", "));
    }
    Some(code)
}
