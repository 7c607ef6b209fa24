//! The `rawzip` crate's view.

use std::io::{self, Read};

use rawzip::{ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use super::witness::{MOST_OUTPUT, Reading, Row, Witness};
use crate::zip::codec_of;

pub static RAWZIP: Witness = Witness {
    name: "rawzip",
    program: None,
    read: |_, archive| Ok(list(&std::fs::read(archive)?).unwrap_or_default()),
};

fn list(bytes: &[u8]) -> Result<Reading, rawzip::Error> {
    let archive = ZipArchive::from_slice(bytes)?;
    let (mut entries, mut rows) = (archive.entries(), Vec::new());
    let (mut data, mut reads) = (Vec::new(), true);
    while let Some(record) = entries.next_entry()? {
        rows.push(Row { kind: None, line: [b" ", record.file_path().as_bytes()].concat().into() });
        let method = record.compression_method().as_u16();
        reads = reads && read(&archive, record.wayfinder(), method, &mut data).is_ok();
    }
    let data = reads.then(|| (data.len() as u64, crc32fast::hash(&data)));
    Ok(Reading { rows: Some(rows), data })
}

fn read(
    archive: &ZipSliceArchive<&[u8]>,
    place: ZipArchiveEntryWayfinder,
    method: u16,
    data: &mut Vec<u8>,
) -> io::Result<usize> {
    let entry = archive.get_entry(place).map_err(io::Error::other)?;
    let plain = match codec_of(method) {
        Some(codec) => codec.reader(entry.data())?,
        None if method == 0 => Box::new(entry.data()),
        None => return Err(io::ErrorKind::Unsupported.into()),
    };
    entry.verifying_reader(plain).take(MOST_OUTPUT - data.len() as u64).read_to_end(data)
}
