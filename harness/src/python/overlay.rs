//! What `--stdlib` names.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::{shown, usage};

/// A folder of modules, or one module's file. A checkout stands for its `Lib/`, and a package for
/// its `__init__.py`.
pub fn resolve(given: &Path) -> Result<PathBuf> {
    let path =
        given.canonicalize().map_err(|error| usage!("--stdlib {}: {error}", shown(given)))?;
    if path.is_file() && path.extension().is_none_or(|extension| extension != "py") {
        return Err(usage!("--stdlib {} is neither a folder nor a .py file", shown(given)));
    }
    let inner = [("Lib/os.py", "Lib"), ("__init__.py", "__init__.py")];
    let inner = inner.into_iter().find(|(sign, _)| path.join(sign).is_file());
    Ok(inner.map_or_else(|| path.clone(), |(_, meant)| path.join(meant)))
}
