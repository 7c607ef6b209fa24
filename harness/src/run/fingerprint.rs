//! Tells whether two runs were made on the same code.

use std::path::Path;

use super::{Lab, Session};
use crate::out::{entries, sha256, short_hash};

fn hash_of_all<'a>(files: impl Iterator<Item = &'a Path>) -> String {
    let hashes = files.filter_map(|file| Some(sha256(&std::fs::read(file).ok()?)));
    short_hash(hashes.collect::<String>().as_bytes())
}

impl Lab {
    fn machine_code(&self) -> &str {
        self.machine_code.get_or_init(|| {
            let it = &self.interpreter;
            let mut files: Vec<_> = it.readable.iter().flat_map(|folder| entries(folder)).collect();
            files.retain(|file| file.to_string_lossy().contains(".cpython-"));
            hash_of_all(files.iter().chain([&it.executable]).chain(&it.library).map(AsRef::as_ref))
        })
    }
}

impl Session {
    /// Of the interpreter, its extension modules, and the modules under test.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let modules = hash_of_all(self.ready.modules.iter().map(|it| it.path.as_ref()));
            short_hash((modules + self.lab.machine_code()).as_bytes())
        })
    }
}
