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
    /// For a script of the tool's own, which no folder holds.
    pub fn internal(name: String, text: impl Into<BString>) -> Self {
        let files = vec![(format!("/<stdfuzz>/{name}.py").into(), text.into())];
        Self { name, files, is_builtin: true }
    }

    /// With a module that it can import.
    #[must_use]
    pub fn beside(mut self, file: &str, text: &str) -> Self {
        self.files.push((self.path().with_file_name(file), text.into()));
        self
    }

    pub fn path(&self) -> &Path {
        &self.files[0].0
    }
}
