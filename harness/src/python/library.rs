//! The Python files that an interpreter imports, by their paths under `Lib/`.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Interpreter;

const NO_CODE: [&str; 5] = ["test", "tests", "idle_test", "site-packages", "__pycache__"];

pub struct Library {
    stock: Option<PathBuf>,
    pub overlaid: BTreeMap<String, PathBuf>,
}

/// Whether a file at this path is part of a test, or of no module.
pub fn is_no_code(path: &str) -> bool {
    path.split('/').any(|it| NO_CODE.contains(&it) || it.starts_with("_test"))
}

pub fn module_name(file: &str) -> String {
    file.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

fn files_under(top: &Path) -> BTreeMap<String, PathBuf> {
    let is_wanted = |it: &DirEntry| {
        let name = it.file_name().to_string_lossy();
        it.depth() == 0 || !(is_no_code(&name) || name.starts_with('.') || name.contains('-'))
    };
    let files = WalkDir::new(top).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
    let files =
        files.map(DirEntry::into_path).filter(|it| it.extension().is_some_and(|it| it == "py"));
    files.filter_map(|it| Some((it.strip_prefix(top).ok()?.to_str()?.into(), it))).collect()
}

impl Library {
    pub fn of(interpreter: &Interpreter, overlay: Option<&Path>) -> Self {
        let stock = interpreter.readable.iter().find(|it| it.join("os.py").is_file()).cloned();
        let mut library = Self { stock, overlaid: BTreeMap::new() };
        match overlay {
            Some(folder) if folder.is_dir() => {
                let init = Some(folder.join("__init__.py")).filter(|it| it.is_file());
                let init = init.and_then(|it| library.name_of(&it.to_string_lossy()));
                let package = init.as_deref().unwrap_or_default().trim_end_matches("__init__.py");
                let files = files_under(folder).into_iter();
                library.overlaid = files.map(|it| (format!("{package}{}", it.0), it.1)).collect();
            }
            Some(file) => {
                let name = library.name_of(&file.to_string_lossy());
                library.overlaid.extend(name.map(|it| (it, file.into())));
            }
            None => {}
        }
        library
    }

    /// The longest end of `path` that is one of the library's files.
    pub fn name_of(&self, path: &str) -> Option<String> {
        let starts = [0].into_iter().chain(path.match_indices('/').map(|it| it.0 + 1));
        let mut ends =
            starts.map(|at| &path[at..]).filter(|it| !it.starts_with('/') && !it.contains(".."));
        ends.find(|it| self.path(it).is_some_and(|it| it.is_file())).map(Into::into)
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.overlaid.get(name).cloned().or_else(|| Some(self.stock.as_ref()?.join(name)))
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> Vec<u8> {
        self.path(name).and_then(|it| std::fs::read(it).ok()).unwrap_or_default()
    }

    pub fn read_at_most(&self, name: &str, size: u64) -> io::Result<Vec<u8>> {
        let path = self.path(name).ok_or(io::ErrorKind::NotFound)?;
        if !path.metadata().is_ok_and(|it| it.is_file() && it.len() <= size) {
            return Err(io::Error::other(format!("it is no file of at most {} MiB", size >> 20)));
        }
        std::fs::read(path)
    }

    /// Those of the overlay, or else the interpreter's own.
    pub fn own_names(&self) -> Vec<String> {
        let stock = self.stock.as_deref().filter(|_| self.overlaid.is_empty()).map(files_under);
        stock.as_ref().unwrap_or(&self.overlaid).keys().cloned().collect()
    }

    /// Of all the files that may differ between the two.
    pub fn names_beside(&self, other: &Self) -> Vec<String> {
        let stock = [self, other].map(|it| it.stock.as_ref().filter(|_| self.stock != other.stock));
        let mut files: BTreeMap<_, _> =
            stock.into_iter().flatten().flat_map(|it| files_under(it)).collect();
        files.extend(self.overlaid.clone().into_iter().chain(other.overlaid.clone()));
        files.into_keys().collect()
    }
}
