//! A target's code, before any of it has run.

use std::path::{Path, PathBuf};

use bstr::BString;

#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    /// Its own file first, and then those beside it that the jail could not read for itself.
    pub files: Vec<(PathBuf, BString)>,
    pub is_builtin: bool,
    /// Modules that its seeds import. Each worker imports them at its start, so that it knows their lines.
    pub seeds_imports: Vec<String>,
}

impl Source {
    /// For a script of the tool's own, which no folder holds.
    pub fn internal(name: String, text: impl Into<BString>) -> Self {
        let files = vec![(format!("/<stdfuzz>/{name}.py").into(), text.into())];
        Self { name, files, is_builtin: true, seeds_imports: Vec::new() }
    }

    /// With a module that it can import.
    #[must_use]
    pub fn beside(mut self, file: &str, text: &str) -> Self {
        self.files.push((self.path().with_file_name(file), text.into()));
        self
    }

    /// With `text` to run in the place of its own file, which a finding still names.
    #[must_use]
    pub fn rewritten(mut self, text: BString) -> Self {
        // The jail takes the later of two files with one path.
        self.files.push((self.path().into(), text));
        self
    }

    pub fn is_rewritten(&self) -> bool {
        self.files[1..].iter().any(|it| it.0 == self.path())
    }

    pub fn path(&self) -> &Path {
        &self.files[0].0
    }
}
