//! Which files of a library hold code, and what they are called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::out::entries;

const NO_CODE: [&str; 5] = ["test", "tests", "idle_test", "site-packages", "__pycache__"];

/// Whether a file at this path is part of a test, or of no module.
pub fn is_no_code(path: &str) -> bool {
    path.split('/').any(|it| NO_CODE.contains(&it) || it.starts_with("_test"))
}

pub fn module_name(file: &str) -> String {
    file.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

/// The files that are no tests, not hidden, and have no name on their path that `is_left_out`.
fn walk(top: &Path, is_left_out: fn(&str) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let is_wanted = move |it: &DirEntry| {
        let name = it.file_name().to_string_lossy();
        it.depth() == 0 || !(is_no_code(&name) || name.starts_with('.') || is_left_out(&name))
    };
    let all = WalkDir::new(top).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
    all.filter(|it| it.file_type().is_file()).map(DirEntry::into_path)
}

/// Those that can be imported.
pub(super) fn files_under(top: &Path) -> BTreeMap<String, PathBuf> {
    let files = walk(top, |name| name.contains('-'));
    named(top, files.filter(|it| is_python(&it.to_string_lossy())))
}

/// Its modules, its data and its machine code.
pub(super) fn files_of_package(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    walk(top, |name| has_extension(name, &["pyi"]))
}

/// Of those in `folder` whose top name `is_wanted`, by their paths from there.
pub(super) fn files_of_packages(
    folder: &Path,
    is_wanted: &dyn Fn(&str) -> bool,
) -> BTreeMap<String, PathBuf> {
    let is_wanted = |it: &PathBuf| {
        let name = it.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.split_once('.').unwrap_or((&name, ""));
        is_wanted(stem) && matches!(ending.rsplit('.').next(), Some("" | "py" | "so"))
    };
    let tops = entries(folder).into_iter().filter(is_wanted);
    named(folder, tops.flat_map(|it| files_of_package(&it)))
}

pub(super) fn named(
    folder: &Path,
    files: impl Iterator<Item = PathBuf>,
) -> BTreeMap<String, PathBuf> {
    files.filter_map(|it| Some((it.strip_prefix(folder).ok()?.to_str()?.into(), it))).collect()
}

/// Each end of `path` that could name a file of a library, the longest first.
pub(super) fn ends_of(path: &str) -> impl Iterator<Item = &str> {
    let starts = [0].into_iter().chain(path.match_indices('/').map(|it| it.0 + 1));
    starts.map(|at| &path[at..]).filter(|it| !it.starts_with('/') && !it.contains(".."))
}

pub fn top_of(name: &str) -> &str {
    name.split(['/', '.']).next().unwrap_or_default()
}

pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    Path::new(path).extension().is_some_and(|it| extensions.iter().any(|wanted| it == *wanted))
}

pub fn is_python(path: &str) -> bool {
    has_extension(path, &["py"])
}

/// Whether it is a source of machine code, which stdfuzz does not build.
pub fn is_compiled(path: &str) -> bool {
    has_extension(path, &["c", "h", "cc", "cpp", "hpp", "pyx", "pxd", "pxi", "rs"])
}
