//! Reads Python files for the jail. None of them runs here.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use stdfuzz_targets::{Source, builtin, is_target_name};
use walkdir::WalkDir;

use crate::error::{shown, usage};

/// What a harness gets when it imports `atheris`.
pub const ATHERIS: &str = include_str!("../../worker/python/atheris.py");
const LARGEST_FILE: u64 = 4 << 20;
const MOST_BYTES: u64 = 64 << 20;

/// A user's target. Its name is its file's, made fit for a folder and unlike any built-in one.
pub fn read_target(given: &Path) -> Result<Source> {
    let refuse = |why: &dyn std::fmt::Display| usage!("{}: {why}", shown(given));
    let path = given.canonicalize().map_err(|error| refuse(&error))?;
    if !path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE) {
        return Err(refuse(&format!("a target is a file of at most {} MiB", LARGEST_FILE >> 20)));
    }
    let code = fs::read(&path).map_err(|error| refuse(&error))?;
    if code.starts_with(b"\xff\xfe") || code.starts_with(b"\xfe\xff") {
        return Err(refuse(&"it is saved as UTF-16, which Python does not read; save it as UTF-8"));
    }
    let stem = given.file_stem().unwrap_or_default().to_string_lossy();
    let plain = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
    let name: String = stem.chars().take(60).map(plain).collect();
    let is_free = is_target_name(&name) && builtin::named(&name).is_none();
    let name = if is_free { name } else { name + "-py" };
    let atheris = uses_atheris(&code).then(|| (path.with_file_name("atheris.py"), ATHERIS.into()));
    let files = [(path, code.into())].into_iter().chain(atheris).collect();
    Ok(Source { name, files, is_builtin: false, seeds_imports: Vec::new() })
}

pub fn uses_atheris(code: &[u8]) -> bool {
    let imports = |line: &[u8]| line.starts_with(b"import ") || line.starts_with(b"from ");
    code.lines().any(|line| imports(line.trim_ascii_start()) && line.contains_str("atheris"))
}

/// The Python files at `top` that the user `nobody` could not import, as a jail under root must.
pub fn unreadable_files(top: &Path) -> Vec<(PathBuf, BString)> {
    let is_open = |it: &walkdir::DirEntry| {
        let wanted = if it.file_type().is_dir() { 0o5 } else { 0o4 };
        it.metadata().is_ok_and(|it| it.permissions().mode() & wanted == wanted)
    };
    let is_code = |it: &walkdir::DirEntry| match it.path() {
        _ if it.depth() == 0 => true,
        path if it.file_type().is_dir() => {
            path.join("__init__.py").exists() && !path.ends_with("test")
        }
        path => path.extension().is_some_and(|it| it == "py"),
    };
    let entries: Vec<_> = WalkDir::new(top).into_iter().filter_entry(is_code).flatten().collect();
    if entries.iter().all(is_open) {
        return Vec::new();
    }
    let mut left = MOST_BYTES;
    let read = |it: walkdir::DirEntry| {
        left = left.checked_sub(it.path().metadata().ok().filter(fs::Metadata::is_file)?.len())?;
        Some((it.path().into(), fs::read(it.path()).ok()?.into()))
    };
    entries.into_iter().filter_map(read).collect()
}
