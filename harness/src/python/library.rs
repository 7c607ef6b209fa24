//! The files that an interpreter imports, by their paths under `Lib/` or `site-packages/`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Interpreter;

const NO_CODE: [&str; 5] = ["test", "tests", "idle_test", "site-packages", "__pycache__"];

pub struct Library {
    stock: Option<PathBuf>,
    /// The folders of the installed packages.
    packages: Vec<PathBuf>,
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

fn files_of_packages(folder: &Path, is_imported: &dyn Fn(&str) -> bool) -> Vec<String> {
    let is_wanted = |it: &DirEntry| {
        let name = it.file_name().to_string_lossy();
        let (stem, ending) = name.split_once('.').unwrap_or((&name, ""));
        match it.depth() {
            0 => true,
            1 => is_imported(stem) && matches!(ending.rsplit('.').next(), Some("" | "py" | "so")),
            _ => !is_no_code(&name) && !stem.is_empty() && ending != "pyi",
        }
    };
    let all = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
    let files = all.filter(|it| it.file_type().is_file());
    files.filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.to_str()?.into())).collect()
}

pub fn is_python(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|it| it == "py")
}

impl Library {
    pub fn of(interpreter: &Interpreter, overlay: Option<&Path>) -> Self {
        let stock = interpreter.readable.iter().find(|it| it.join("os.py").is_file()).cloned();
        let packages = interpreter.packages.clone();
        let mut library = Self { stock, packages, overlaid: BTreeMap::new() };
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
        // An editable package has two folders, and the outer one would make `src` a package.
        let within = |folder: &PathBuf| {
            let is_inner = |it: &&PathBuf| *it != folder && it.starts_with(folder);
            let mut inner = self.packages.iter().filter(is_inner);
            Some(folder.join(name))
                .filter(|path| path.exists() && !inner.any(|it| path.starts_with(it)))
        };
        let installed = || self.stock.iter().chain(&self.packages).find_map(within);
        self.overlaid.get(name).cloned().or_else(installed)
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

    /// Of all the files that may differ between the two. Of the installed packages, only those count
    /// whose top name `is_imported`, but their data and their machine code count too.
    pub fn names_beside(
        &self,
        other: &Self,
        is_imported: &dyn Fn(&str) -> bool,
    ) -> BTreeSet<String> {
        let stock = [self, other].map(|it| it.stock.as_ref().filter(|_| self.stock != other.stock));
        let stock = stock.into_iter().flatten().flat_map(|it| files_under(it).into_keys());
        let folders = self.packages.iter().chain(&other.packages);
        let folders = folders.filter(|_| self.packages != other.packages);
        let overlaid = self.overlaid.keys().chain(other.overlaid.keys()).cloned();
        stock
            .chain(folders.flat_map(|it| files_of_packages(it, is_imported)))
            .chain(overlaid)
            .collect()
    }
}
