//! An ordinary archive that holds one file.

use crate::{Format, Model, tar, zip};

/// `None` if the format is no archive's.
pub fn archive_of_one_file(format: &Format, name: &str) -> Option<Vec<u8>> {
    const TEXT: &str = "from a second archive\n";
    match format.name {
        "tar" | "pax" => Some(tar::Archive::of([tar::Entry::file(name, TEXT)]).write()),
        "zip" => Some(zip::Archive::of([(name, TEXT)]).write()),
        _ => None,
    }
}
