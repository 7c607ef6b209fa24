//! The `zip` crate's view.

use std::io::{self, Cursor};
use std::path::Path;

use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind};
use zip::ZipArchive;
use zip::result::ZipResult;

use crate::reference::checksum;

pub fn read(bytes: &[u8], _: &Call, allowance: Option<u64>) -> (Ending, Vec<Member>) {
    let mut members = Vec::new();
    match read_into(bytes, allowance, &mut members) {
        Ok(()) => (Ending::Returned, members),
        Err(error) => (Ending::Raised(Exception::refusal(error)), members),
    }
}

fn read_into(bytes: &[u8], mut allowance: Option<u64>, members: &mut Vec<Member>) -> ZipResult<()> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let mut member = Member {
            name: entry.name()?.as_bytes().into(),
            kind: if entry.is_dir() { MemberKind::Directory } else { MemberKind::File },
            size: entry.size().into(),
            raw_name: entry.name_raw().into(),
            ..Member::default()
        };
        if let Some(allowance) = &mut allowance {
            member.content = match archive.by_index(index) {
                Ok(file) => checksum(file, member.size as u64, allowance),
                Err(error) => Content::Refused(Exception::refusal(error)),
            };
        }
        members.push(member);
    }
    Ok(())
}

pub fn extract(bytes: &[u8], dest: &Path) -> io::Result<()> {
    Ok(ZipArchive::new(Cursor::new(bytes))?.extract(dest)?)
}
