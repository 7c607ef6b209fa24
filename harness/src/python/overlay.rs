//! What `--stdlib` names.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Interpreter;
use super::library::Library;
use crate::error::{shown, usage};
use crate::out::entries;

/// A folder of modules, one package, or one module's file. A checkout stands for its `Lib/`.
pub fn resolve(given: &Path, interpreter: &Interpreter) -> Result<PathBuf> {
    let refuse = |why: &str| usage!("--stdlib {} {why}", shown(given));
    let path = given.canonicalize().map_err(|error| refuse(&format!("cannot be read: {error}")))?;
    if path.is_file() && path.extension().is_none_or(|extension| extension != "py") {
        return Err(refuse("is neither a folder nor a .py file"));
    }
    let path = if path.join("Lib/os.py").is_file() { path.join("Lib") } else { path };

    let library = Library::of(interpreter, None);
    let is_module = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        interpreter.modules.iter().any(|it| *it == stem) || library.is_installed(&stem)
    };
    // A namespace has no file of its own, so it is imported from the folder around it.
    let is_a_namespace = path.is_dir()
        && !path.join("__init__.py").is_file()
        && path.file_name().is_some_and(|it| library.is_installed(&it.to_string_lossy()))
        && !entries(&path).iter().any(|it| it.file_name() == path.file_name());
    let path = if is_a_namespace { path.parent().unwrap_or(&path).to_owned() } else { path };

    // A patch that is never imported would look like a fix, or like a bug that it did not fix.
    let is_used = if path.is_dir() && !path.join("__init__.py").is_file() {
        entries(&path).iter().any(|it| is_module(it))
    } else {
        path.ancestors().take(3).any(is_module)
    };
    if !is_used {
        return Err(refuse(
            "holds no module of the standard library or of an installed package; keep a patched file's own name",
        ));
    }
    if let Some(release) =
        release_of(&path).filter(|release| !interpreter.version.starts_with(&format!("{release}.")))
    {
        return Err(refuse(&format!(
            "is the library of CPython {release}, and --python is {}; use a --python of that minor version, or name single modules",
            interpreter.version
        )));
    }
    Ok(path)
}

/// The minor version that a whole library belongs to, if its checkout or its folder's name says.
pub(super) fn release_of(library: &Path) -> Option<String> {
    library.join("os.py").is_file().then_some(())?;
    let release = match std::fs::read_to_string(library.join("../Include/patchlevel.h")) {
        Ok(header) => {
            header.split("#define PY_MINOR_VERSION").nth(1)?.split_whitespace().next()?.to_owned()
        }
        Err(_) => library.file_name()?.to_str()?.strip_prefix("python3.")?.to_owned(),
    };
    Some(format!("3.{}", release.parse::<u32>().ok()?))
}
