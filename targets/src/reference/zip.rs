//! The `zip` crate's view.

use std::io::{self, Cursor, Read};
use std::path::Path;

use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};
use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use super::answer::{Outcome, member_data};
use crate::codec::Codec;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// With an allowance in bytes, it reads the members too.
pub fn read(request: &Request, mut allowance: Option<u64>, answer: &mut Observation) -> Outcome {
    let (mut archive, mut members) =
        (ZipArchive::new(Cursor::new(&request.input[..]))?, Vec::new());
    let indices = 0..archive.len();
    let add = |index| member(&mut archive, index, &mut allowance).map(|it| members.push(it));
    let outcome = { indices }.try_for_each(add);
    let comment = Value::bytes(archive.comment());
    answer.value = Value::record([("members", Value::list(members)), ("comment", comment)]);
    Ok(outcome?)
}

fn member(archive: &mut Archive, index: usize, allowance: &mut Option<u64>) -> ZipResult<Value> {
    let entry = archive.by_index_data(index)?;
    let (name, size, crc) = (entry.name()?.into_owned(), entry.size(), entry.crc32());
    let is_zstd = entry.compression() == CompressionMethod::ZSTD;
    let mut fields = vec![
        ("name", Value::bytes(&name)),
        ("kind", Value::text(if entry.is_dir() { "directory" } else { "file" })),
    ];
    fields.extend((!entry.is_dir()).then(|| ("size", size.into())));
    let mut attributes = vec![
        ("raw_name", Value::bytes(entry.name_raw())),
        ("CRC", crc.into()),
        ("compress_size", entry.compressed_size().into()),
        ("header_offset", entry.header_start().into()),
        ("external_attr", entry.external_attributes().into()),
        ("flag_bits", entry.flags().as_u16().into()),
        ("comment", Value::bytes(entry.comment_raw())),
        ("is_symlink", Value::Flag(entry.is_symlink())),
    ];
    attributes.extend(entry.last_modified().map(|it| {
        let rest = [it.month(), it.day(), it.hour(), it.minute(), it.second()];
        ("date_time", Value::list([it.year().into()].into_iter().chain(rest.map(Value::from))))
    }));
    attributes
        .push(("is_found_by_name", Value::Flag(archive.index_for_name(&name) == Some(index))));
    if let Some(allowance) = allowance {
        let data = if is_zstd {
            read_zstd(archive.by_index_raw(index), size, crc, allowance)
        } else {
            archive.by_index(index).map(|file| member_data(file, size, allowance))
        };
        fields.push(("data", data.unwrap_or_else(Value::refused)));
    }
    Ok(Value::record(fields.into_iter().chain(attributes)))
}

/// The crate's own zstd is the C library, which CPython uses too.
fn read_zstd(
    raw: ZipResult<impl Read>,
    size: u64,
    crc: u32,
    allowance: &mut u64,
) -> ZipResult<Value> {
    let mut packed = Vec::new();
    raw?.read_to_end(&mut packed)?;
    match member_data(Codec::Zstd.reader(&packed)?, size, allowance) {
        data @ Value::Record(_) if data != Value::digest(size, crc) => {
            Err(io::Error::other("the data has another size or checksum").into())
        }
        data => Ok(data),
    }
}

pub fn extract(bytes: &[u8], dest: &Path) -> io::Result<()> {
    Ok(ZipArchive::new(Cursor::new(bytes))?.extract(dest)?)
}
