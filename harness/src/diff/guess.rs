//! Guessed calls of a module whose changed lines no target reaches. They can show a change. They are
//! too few to show that there is none, so a line that only they reach stays unreached.

use std::cell::LazyCell;
use std::sync::Arc;

use anyhow::{Result, ensure};
use stdfuzz_oracles::change::{Deviation, Key};
use stdfuzz_targets::{Source, Target};

use super::code::Line;
use crate::error::Stopped;
use crate::python::files::module_name;
use crate::python::library::Library;
use crate::run::{Examination, Runtime, written_by};
use crate::terminal::{inert, say};

pub const PREFIX: &str = "guessed-";
pub const MOST_MODULES: usize = 4;

/// By the target's name.
pub fn is_guessed(target: &str) -> bool {
    target.starts_with(PREFIX)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    /// One call, whose arguments the input holds.
    Single,
    /// The input is a few calls.
    Sequences,
}

/// The calls are tried on the old side, since the change may have broken them.
pub fn targets(runtime: &Runtime, unreached: &[Line], calls: Calls) -> Result<Vec<Arc<Target>>> {
    let old = runtime.baseline.as_ref().expect("there are two sides");
    // It walks the whole checkout, and mostly there is nothing to guess.
    let library = LazyCell::new(|| Library::of(&runtime.interpreter, runtime.overlay.as_deref()));
    let mut targets = Vec::new();
    let modules = unreached.chunk_by(|a, b| a.file == b.file).filter(|it| it[0].line > 0);
    for lines in modules.take(MOST_MODULES) {
        match target(old, &library.read(&lines[0].file), lines, calls) {
            Ok(target) => targets.push(target),
            Err(error) if error.is::<Stopped>() => return Err(error),
            // The lines stay unreached in any case, and one note is enough.
            Err(_) if calls == Calls::Sequences => {}
            Err(why) => {
                let why =
                    why.to_string().replace("LookupError: ", "").replace("PermissionError: ", "");
                say!("note: no call was guessed for {}: {why}", inert(&lines[0].file));
            }
        }
    }
    Ok(targets)
}

/// What else a guessed call shows follows from its result.
pub fn keep_to_the_result(examination: &Examination, all: &mut Vec<Deviation>) {
    let is_of_it = |it: &Deviation| it.path.first() == Some(&Key::Name("result".into()));
    if is_guessed(examination.target.name()) && all.iter().any(is_of_it) {
        all.retain(is_of_it);
    }
}

fn target(old: &Arc<Runtime>, code: &[u8], lines: &[Line], calls: Calls) -> Result<Arc<Target>> {
    let module = module_name(&lines[0].file);
    ensure!(module.split('.').all(|it| !it.starts_with('_')), "it is private");
    let numbers: Vec<_> = lines.iter().map(|it| it.line.to_string()).collect();
    let request = [format!("{module} {}\n", numbers.join(" ")).as_bytes(), code].concat();
    let (name, writer) = match calls {
        Calls::Single => (module, Source::internal("guess".into(), include_str!("guess.py"))),
        Calls::Sequences => (
            format!("sequences-{module}"),
            Source::internal("sequences".into(), include_str!("sequences.py"))
                .beside("guess.py", include_str!("guess.py"))
                .beside("sequence_runner.py", include_str!("sequence_runner.py")),
        ),
    };
    let writer = writer.beside("callers.py", include_str!("callers.py"));
    let text = written_by(old, writer.beside("fit.py", include_str!("fit.py")), &request)??;
    old.load(Source::internal(format!("{PREFIX}{}", name.replace('.', "-")), text))
}
