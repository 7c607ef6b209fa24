//! What a target's file declares. docs/own-targets.md describes each name.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Argument, Call, Script};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub about: String,
    /// The name of its input model.
    pub input: String,
    /// Of the file that an entry point gets, if the target chooses one.
    pub suffix: Option<String>,
    /// What titles call the code under test.
    pub library: String,
    pub modules: Vec<String>,
    /// Every module that was there once the target had been imported.
    pub imported: Vec<String>,
    /// The top names of those outside the standard library, but for the target's own file and the next.
    pub packages: Vec<String>,
    /// The top names of those that only its `reference_` functions use.
    pub reference_packages: Vec<String>,
    pub seeds: Vec<BString>,
    /// Words for the mutators: its own, and those of the modules' constants and patterns.
    pub tokens: Vec<BString>,
    /// For each loop of those patterns: a text that leads into it, and one that it repeats.
    pub loops: Vec<[BString; 2]>,
    /// The script that a plain file gets, and the verbs of mutated ones.
    pub script: Script,
    pub verbs: Vec<String>,
    /// The simplest come first.
    pub entries: Vec<Entry>,
    /// Every entry point with every combination of options, and the call that must give the same.
    pub calls: Vec<(Call, Option<Call>)>,
    /// The fields in which a difference is a matter of hardening.
    pub minor: Vec<String>,
    /// Patterns of the paths that hold code, each with what it is called.
    pub code: Vec<(String, String)>,
}

impl Manifest {
    /// Whether it names the module, or a package that holds it.
    pub fn tests(&self, module: &str) -> bool {
        let mut names = self.modules.iter().filter_map(|it| it.split(':').next());
        names.any(|it| {
            module.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    pub fn imports(&self, module: &str) -> bool {
        self.tests(module) || self.imported.iter().any(|it| it == module)
    }

    pub fn is_in_a_package(&self, module: &str) -> bool {
        is_in(&self.packages, module)
    }

    pub fn is_the_references(&self, module: &str) -> bool {
        is_in(&self.reference_packages, module)
    }
}

fn is_in(packages: &[String], module: &str) -> bool {
    packages.iter().any(|it| module.split('.').next() == Some(it))
}

/// A function that is given inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub function: String,
    /// The public API that it exercises.
    pub api: String,
    /// Its share of the search.
    pub weight: usize,
    /// Each option with its values, the default first.
    pub options: Vec<(String, Vec<Argument>)>,
    /// It is given the path of a file, in the place of what that holds.
    pub takes_path: bool,
    pub has_destination: bool,
    pub is_scripted: bool,
    /// It makes allocations fail, so it runs under the debug allocator.
    pub is_starved: bool,
    /// The name of a Rust reference.
    pub reference: Option<String>,
    /// The function that stands in the place of one.
    pub second_opinion: Option<String>,
}

impl Entry {
    pub fn is_a_stream(&self) -> bool {
        self.function.starts_with("stream_")
    }

    pub fn is_compared(&self) -> bool {
        self.reference.is_some() || self.second_opinion.is_some()
    }
}
