//! A harness calls the code under test and drops the results, which are what `diff` has to compare.

use std::sync::Arc;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use stdfuzz_targets::{Source, Target};

use super::code::ChangedCode;
use crate::error::shown;
use crate::python::files::top_of;
use crate::run::{Runtime, written_by};

/// A user's target, in which each entry point that had no value returns what its expressions gave.
pub fn keeping_results(runtime: &Arc<Runtime>, target: Arc<Target>) -> Result<Arc<Target>> {
    if target.source.is_builtin {
        return Ok(target);
    }
    let entries = target.manifest.entries.iter();
    let entries = entries.filter(|it| !it.is_compared() && !it.has_destination);
    let names: Vec<_> = entries.map(|it| &it.function[..]).collect();
    let (path, code) = &target.source.files[0];
    let request = [names.join(" ").as_bytes(), b"\n", code].concat();
    let writer = Source::internal("keep".into(), include_str!("keep.py"));
    let writer = writer.beside("keeping.py", include_str!("keeping.py"));
    let rewritten = written_by(runtime, writer, &request)?
        .with_context(|| format!("making {} return its results", shown(path)))?;
    if rewritten.is_empty() {
        return Ok(target);
    }
    let keeping = runtime.load(target.source.clone().rewritten(rewritten))?;
    keeping.set_usual(target.usual());
    Ok(keeping)
}

/// The modules beside a rewritten harness that call the changed code for it. Those are not rewritten.
pub fn helpers<'a>(target: &'a Target, code: &'a ChangedCode) -> impl Iterator<Item = &'a String> {
    let is_a_helper = move |name: &&String| {
        let file = target.source.path().with_file_name(format!("{name}.py"));
        let source = std::fs::read(file).unwrap_or_default();
        let imports = source.lines().filter(|it| it.contains_str("import"));
        let mut words =
            imports.flat_map(|it| it.fields_with(|it| !it.is_alphanumeric() && it != '_'));
        words.any(|word| code.modules().any(|it| top_of(it).as_bytes() == word))
            && code.modules().all(|it| it != *name)
    };
    target.manifest.modules.iter().filter(|_| target.source.is_rewritten()).filter(is_a_helper)
}
