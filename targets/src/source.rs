//! A target's code, before any of it has run.

use std::path::{Path, PathBuf};

use bstr::BString;

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    /// Its own file first, and then those beside it that the jail could not read for itself.
    pub files: Vec<(PathBuf, BString)>,
    pub is_builtin: bool,
}

impl Source {
    pub fn path(&self) -> &Path {
        &self.files[0].0
    }
}
