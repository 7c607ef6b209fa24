//! What the reference readers share.

use std::io::Read;

use stdfuzz_case::{Content, Exception};

/// Reads a member within `allowance`, as the Python drivers do.
pub fn checksum(mut file: impl Read, size: u64, allowance: &mut u64) -> Content {
    if size > *allowance {
        return Content::Skipped("the member is larger than the output limit".into());
    }
    let (mut hasher, mut length) = (crc32fast::Hasher::new(), 0);
    let mut buffer = [0; 16384];
    let content = loop {
        match file.read(&mut buffer) {
            Ok(0) => break Content::Read { length, crc: hasher.finalize() },
            Ok(read) => {
                hasher.update(&buffer[..read]);
                length += read as u64;
            }
            Err(error) => break Content::Refused(Exception::refusal(error)),
        }
        if length > *allowance {
            break Content::Skipped("the member is larger than the output limit".into());
        }
    };
    *allowance = allowance.saturating_sub(length);
    content
}
