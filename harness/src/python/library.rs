//! The files that an interpreter imports, by their paths under `Lib/` or `site-packages/`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::Interpreter;
use super::files::{
    ends_of, files_of_package, files_of_packages, files_under, is_no_code, is_python, named, top_of,
};
use crate::out::entries;

/// Stands for a module that was deleted, in whose place the installed one would be imported.
pub const DELETED: &str =
    "raise ModuleNotFoundError(f'No module named {__name__!r}', name=__name__)\n";

pub struct Library {
    stock: Option<PathBuf>,
    /// The folders of the installed packages.
    packages: Vec<PathBuf>,
    pub overlaid: BTreeMap<String, PathBuf>,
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
                let is_installed = |top: &str| library.is_installed(top);
                let files = match package {
                    "" => files_under(folder)
                        .into_iter()
                        .chain(files_of_packages(folder, &is_installed))
                        .collect(),
                    _ if is_installed(top_of(package)) => named(folder, files_of_package(folder)),
                    _ => files_under(folder),
                };
                library.overlaid =
                    files.into_iter().map(|it| (format!("{package}{}", it.0), it.1)).collect();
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
        ends_of(path).find(|it| self.path(it).is_some_and(|it| it.is_file())).map(Into::into)
    }

    /// The longest end of `path` that lies in an installed package, whether or not there is such a file.
    pub fn name_in_a_package(&self, path: &str) -> Option<String> {
        let is_in_one = |it: &&str| it.split_once('/').is_some_and(|it| self.is_installed(it.0));
        ends_of(path).find(is_in_one).filter(|_| !is_no_code(path)).map(Into::into)
    }

    /// Whether it is the top name of a package, a namespace or a module outside the standard library.
    pub fn is_installed(&self, top: &str) -> bool {
        let is_package = |it: &Path| it.join("__init__.py").is_file();
        let is_code = |it: PathBuf| is_package(&it) || entries(&it).iter().any(|it| is_package(it));
        !top.is_empty()
            && !is_no_code(top)
            && !self.is_standard(top)
            && (self.installed(top).is_some_and(is_code)
                || self.installed(&format!("{top}.py")).is_some())
    }

    /// Whether the overlay replaces installed packages, and nothing of the standard library.
    pub fn is_about_packages(&self) -> bool {
        let tops: BTreeSet<_> = self.overlaid.keys().map(|it| top_of(it)).collect();
        tops.iter().any(|it| self.is_installed(it)) && !tops.iter().any(|it| self.is_standard(it))
    }

    fn is_standard(&self, top: &str) -> bool {
        let path = self.stock.as_ref().map(|it| it.join(top));
        path.is_some_and(|it| it.is_dir() || it.with_extension("py").is_file())
    }

    /// Whether only `older` overlays it.
    pub fn has_lost(&self, older: &Self, name: &str) -> bool {
        older.overlaid.contains_key(name) && !self.overlaid.contains_key(name)
    }

    /// Those of one installed package.
    pub fn names_in(&self, top: &str) -> impl Iterator<Item = String> {
        self.packages
            .iter()
            .flat_map(move |it| files_of_packages(it, &|name| name == top).into_keys())
    }

    /// The installed modules that would be imported in the place of those that only `older` overlays.
    pub fn left_over_from(&self, older: &Self) -> Vec<PathBuf> {
        let deleted = older.overlaid.keys().filter(|it| is_python(it) && self.has_lost(older, it));
        deleted.filter_map(|it| self.path(it)).collect()
    }

    fn installed(&self, name: &str) -> Option<PathBuf> {
        // An editable package has two folders, and the outer one would make `src` a package.
        let within = |folder: &PathBuf| {
            let is_inner = |it: &&PathBuf| *it != folder && it.starts_with(folder);
            let mut inner = self.packages.iter().filter(is_inner);
            Some(folder.join(name))
                .filter(|path| path.exists() && !inner.any(|it| path.starts_with(it)))
        };
        self.packages.iter().find_map(within)
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        let stock = || Some(self.stock.as_ref()?.join(name)).filter(|it| it.exists());
        self.overlaid.get(name).cloned().or_else(stock).or_else(|| self.installed(name))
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
        let names = stock.as_ref().unwrap_or(&self.overlaid).keys();
        names.filter(|it| is_python(it)).cloned().collect()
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
            .chain(folders.flat_map(|it| files_of_packages(it, is_imported).into_keys()))
            .chain(overlaid)
            .collect()
    }
}
