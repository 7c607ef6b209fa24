//! An archive as calls of `builder.py`.

use std::fmt::Write;

use super::model::{Archive, Field, Kind};
use super::write;
use crate::python;

pub fn archive(archive: &Archive, rebase: bool) -> String {
    let resolved = write::resolve(archive);
    let mut lines = Vec::new();
    for (index, (record, it)) in archive.records.iter().zip(&resolved).enumerate() {
        let mut arguments = vec![format!("\"{}\"", record.kind)];
        let mut keyword = |name: &str, value: String| arguments.push(format!("{name}={value}"));
        if let Some(local) = it.local {
            keyword("of", format!("member{local}"));
        }
        if let Some(name) = &record.name {
            keyword("name", python::path(name, rebase));
        }
        if !record.body.data.is_empty() {
            keyword("data", record.body.data.python());
        }
        if let Some(packed) = &record.body.packed {
            keyword("packed", python::bytes(packed));
        }
        for (name, bytes) in [("extra", &it.extra[..]), ("tail", &record.tail[..])] {
            if !bytes.is_empty() {
                keyword(name, python::bytes(bytes));
            }
        }
        for field in &it.fields {
            // The builder is not told how the stream was made, so it takes the method to be 0.
            let is_method =
                field.field == Field::Method && it.local.is_none() && field.natural != 0;
            if field.value != field.natural || is_method {
                keyword(&field.field.to_string(), python::number(field.value.into()));
            }
        }
        let variable =
            if record.kind == Kind::Local { format!("member{index} = ") } else { String::new() };
        lines.push(format!("{variable}out.add({})", arguments.join(", ")));
    }
    let mut code = String::from("    out = ZipBuilder()\n");
    for (group, copies) in python::runs(&lines) {
        let _ = match copies {
            1 => writeln!(code, "    {}", group[0]),
            _ => writeln!(
                code,
                "    for _ in range({copies}):\n        {}",
                group.join("\n        ")
            ),
        };
    }
    let whole = if archive.stub.is_empty() {
        "out.data".to_owned()
    } else {
        format!("({} + out.data)", python::bytes(&archive.stub))
    };
    let cut = if archive.cut > 0 { format!("[:-{}]", archive.cut) } else { String::new() };
    format!("{code}    return {whole}{cut}\n")
}
