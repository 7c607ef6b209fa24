//! Guessed calls of a module whose changed lines no target reaches. They can show a change. They are
//! too few to show that there is none, so a line that only they reach stays unreached.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_targets::{Source, Target};

use super::code::Line;
use crate::error::Stopped;
use crate::python::library::{Library, module_name};
use crate::run::{Effort, Runtime, Session};

const PREFIX: &str = "guessed-";
const MOST_MODULES: usize = 4;

pub fn is_guessed(target: &Target) -> bool {
    target.source.is_builtin && target.name().starts_with(PREFIX)
}

fn source(name: String, text: Vec<u8>) -> Source {
    let files = vec![(format!("/<stdfuzz>/{name}.py").into(), text.into())];
    Source { name, files, is_builtin: true }
}

/// The calls are tried on the old side, since the change may have broken them.
pub fn targets(runtime: &Runtime, unreached: &[Line]) -> Result<Vec<Arc<Target>>> {
    let old = runtime.baseline.as_ref().expect("there are two sides");
    let library = Library::of(&runtime.interpreter, runtime.overlay.as_deref());
    let is_public = |lines: &&[Line]| {
        lines[0].line > 0 && module_name(&lines[0].file).split('.').all(|it| !it.starts_with('_'))
    };
    let mut targets = Vec::new();
    for lines in unreached.chunk_by(|a, b| a.file == b.file).filter(is_public).take(MOST_MODULES) {
        match target(old, &library.read(&lines[0].file), lines) {
            Err(error) if error.is::<Stopped>() => return Err(error),
            // Its lines are listed as unreached in any case.
            guessed => targets.extend(guessed.ok()),
        }
    }
    Ok(targets)
}

fn target(old: &Arc<Runtime>, code: &[u8], lines: &[Line]) -> Result<Arc<Target>> {
    let module = module_name(&lines[0].file);
    let numbers: Vec<_> = lines.iter().map(|it| it.line.to_string()).collect();
    let request = [format!("{module} {}\n", numbers.join(" ")).as_bytes(), code].concat();
    let writer = old.load(source("guess".into(), include_bytes!("guess.py").into()))?;
    let answer = Session::start(old, &writer)?.observe(&writer.lift(&request), Effort::Full)?;
    let text = bstr::join("\n", answer.value.items().iter().map(stdfuzz_case::Value::as_bytes));
    old.load(source(format!("{PREFIX}{}", module.replace('.', "-")), text))
}
