//! The targets that the user names: built-in ones, their groups, and files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use stdfuzz_targets::Target;
use stdfuzz_targets::builtin::{self, BUILTINS};

use crate::error::{shown, usage};
use crate::python::source::read_target;
use crate::run::{Runtime, seeds};

#[derive(Clone)]
pub enum Named {
    Builtins(Vec<&'static str>),
    File(PathBuf),
}

pub fn group(name: &str) -> Result<Named, String> {
    let names: Vec<_> = builtin::group(name).iter().map(|it| it.name).collect();
    if Path::new(name).extension().is_some_and(|it| it.eq_ignore_ascii_case("py")) {
        Ok(Named::File(name.into()))
    } else if names.is_empty() {
        let names = BUILTINS.each_ref().map(|it| it.name).join(", ");
        Err(format!("unknown target; the targets are {names}, or a file that ends in .py"))
    } else {
        Ok(Named::Builtins(names))
    }
}

pub fn target(name: &str) -> Result<Named, String> {
    group(name).and_then(|it| match it {
        Named::Builtins(_) if builtin::named(name).is_none() => {
            Err("name one target, not a group".into())
        }
        it => Ok(it),
    })
}

impl Named {
    /// The first that it names, unchecked.
    pub fn load(&self, runtime: &Runtime) -> Result<Arc<Target>> {
        match self {
            Self::Builtins(names) => runtime.target(names[0])?.context("it is built in"),
            Self::File(file) => runtime.load(read_target(file)?),
        }
    }
}

/// Each once. A file that is wrong is refused here, before anything is printed or stored.
pub fn load<'a>(
    named: impl IntoIterator<Item = &'a Named>,
    runtime: &Arc<Runtime>,
) -> Result<Vec<Arc<Target>>> {
    let mut targets: Vec<Arc<Target>> = Vec::new();
    for named in named {
        let loaded = match named {
            Named::Builtins(names) => {
                load_each(names, runtime).into_iter().collect::<Result<_>>()?
            }
            Named::File(file) => vec![load_file(file, runtime)?],
        };
        for target in loaded {
            match targets.iter().find(|it| it.name() == target.name()) {
                Some(it) if it.source.path() != target.source.path() => {
                    let [one, other] = [it, &target].map(|it| shown(it.source.path()));
                    return Err(usage!("{one} and {other} would share a corpus; rename one"));
                }
                Some(_) => {}
                None => targets.push(target),
            }
        }
    }
    Ok(targets)
}

/// Each takes a process, so a few are loaded at a time.
pub fn load_each(names: &[&str], runtime: &Runtime) -> Vec<Result<Arc<Target>>> {
    let load = |name: &&str| runtime.target(name)?.context("it is built in");
    let each =
        names.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from).min(4));
    std::thread::scope(|scope| {
        let spawn =
            |names| scope.spawn(move || <[&str]>::iter(names).map(load).collect::<Vec<_>>());
        let threads: Vec<_> = names.chunks(each.max(1)).map(spawn).collect();
        threads.into_iter().flat_map(|it| it.join().expect("loading does not panic")).collect()
    })
}

fn load_file(file: &Path, runtime: &Arc<Runtime>) -> Result<Arc<Target>> {
    seeds::load(runtime, read_target(file)?)
}
