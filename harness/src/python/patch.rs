//! `--patch`: a library with a unified diff applied to it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use stdfuzz_case::printable;
use tempfile::TempDir;

use super::files::{has_extension, is_compiled, is_no_code, is_python, top_of};
use super::library::{DELETED, Library};
use crate::error::{shown, usage};

const LARGEST_PATCH: u64 = 64 << 20;

/// A folder with the patched modules and the rest of the overlay, and the paths of the patch's other files.
pub fn apply(file: &Path, library: &Library) -> Result<(TempDir, Vec<String>)> {
    let refuse = |why: &dyn std::fmt::Display| usage!("--patch {}: {why}", shown(file));
    if file.metadata().is_ok_and(|it| it.len() > LARGEST_PATCH) {
        return Err(refuse(&format!("it is over the limit of {} MiB", LARGEST_PATCH >> 20)));
    }
    let bytes = fs::read(file).map_err(|error| refuse(&error))?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(refuse(&"it is saved as UTF-16; save it as UTF-8"));
    }
    let text = as_text(&bytes);
    let is_gits = text.lines().any(|it| it.starts_with("diff --git "));
    let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let (folder, mut others, mut copied) = (tempfile::tempdir()?, Vec::new(), HashSet::new());
    let write = |name: &str, content: &[u8]| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, content))
    };
    library.overlaid.keys().try_for_each(|name| write(name, &library.read(name)))?;
    for part in PatchSet::parse(&text, options) {
        let part = part.map_err(|error| {
            refuse(&format!("it is no unified diff: {}", printable(error.to_string())))
        })?;
        let (old, new) = match part.operation() {
            FileOperation::Create(path) | FileOperation::Delete(path) => (path, path),
            FileOperation::Modify { original: from, modified: to }
            | FileOperation::Rename { from, to }
            | FileOperation::Copy { from, to } => (from, to),
        };
        let name = module_file(new, library).or_else(|| module_file(old, library));
        let Some((name, patch)) = name.zip(part.patch().as_text()) else {
            let path = new.strip_prefix("b/").unwrap_or(new);
            let is_elsewhere = ["Doc/", "Tools/", "Misc/"].iter().any(|it| path.contains(it));
            if is_python(path) && !is_elsewhere && !is_no_code(path) {
                let path = printable(path);
                return Err(refuse(&format!(
                    "{path} is no module of the library, or of a package that --python has installed; give its path from Lib/"
                )));
            }
            others.push(path.to_string());
            continue;
        };
        // A package finds its data beside its modules. Its machine code loads from where it is.
        let top = top_of(&name);
        if library.is_installed(top) && copied.insert(top.to_owned()) {
            let is_wanted =
                |it: &String| !library.overlaid.contains_key(it) && !has_extension(it, &["so"]);
            library
                .names_in(top)
                .filter(is_wanted)
                .try_for_each(|it| write(&it, &library.read(&it)))?;
        }
        // A series of commits can change one file several times.
        let source = module_file(old, library).unwrap_or(name.clone());
        let base = fs::read(folder.path().join(&source)).unwrap_or_else(|_| library.read(&source));
        let patched = diffy::apply(&as_text(&base), patch).map_err(|error| {
            let name = printable(&name);
            refuse(&format!("{error} to {name}; is it applied already, or for another --python?"))
        })?;
        write(&name, patched.as_bytes())?;
        if matches!(part.operation(), FileOperation::Delete(_) | FileOperation::Rename { .. })
            && is_python(&source)
        {
            write(&source, DELETED.as_bytes())?;
        }
    }
    Ok((folder, others))
}

fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Its path under `Lib/` if it is a module's, or else in an installed package.
fn module_file(path: &str, library: &Library) -> Option<String> {
    let path = format!("/{path}");
    let name = match path.split_once("/Lib/") {
        Some((_, name)) => name.to_owned(),
        None if ["/Tools/", "/Doc/"].iter().any(|it| path.contains(it)) => return None,
        None if is_compiled(&path) => return None,
        None if let Some(name) = library.name_in_a_package(&path) => return Some(name),
        None => library.name_of(&path)?,
    };
    let is_inside = name.split('/').all(|it| !["", ".", ".."].contains(&it));
    (is_inside && is_python(&name) && !is_no_code(&name)).then_some(name)
}
