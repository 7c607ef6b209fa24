//! How a format and a target describe themselves.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use include_dir::{Dir, include_dir};
use stdfuzz_case::{Call, Ending, Member, Role, Value, Window};

use crate::{Dice, Model, Witness};

static SEEDS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../seeds");

/// A name that users ask for: a format, and where its search starts.
pub struct Target {
    pub name: &'static str,
    pub about: &'static str,
    pub groups: &'static [&'static str],
    pub format: &'static Format,
    /// Folders under `seeds/`.
    pub seeds: &'static [&'static str],
    pub generate: fn(&mut Dice) -> Box<dyn Model>,
}

pub struct Format {
    pub name: &'static str,
    /// The standard library's module, for titles.
    pub module: &'static str,
    /// The modules to probe, if this release has them. `module:a,b` probes only those functions.
    pub modules: &'static [&'static str],
    /// Whether the parsing is done in C, where no probe reaches.
    pub is_native: bool,
    pub driver: &'static str,
    /// The Python modules that the driver imports besides `reading`, by name.
    pub helpers: &'static [(&'static str, &'static str)],
    /// Arguments that every call gets, where formats share a driver.
    pub constants: &'static [(&'static str, &'static str)],
    /// Python that [`Model::python`] relies on.
    pub builder: &'static str,
    /// Harmless inputs, the plainest first, for a format with no folder under `seeds/`.
    pub samples: &'static [&'static [u8]],
    /// Dictionary words, besides those in `seeds/`.
    pub tokens: &'static [&'static str],
    /// The simplest come first.
    pub entries: &'static [Entry],
    /// The call whose result `call` must equal, if there is one.
    pub twin: fn(&Call) -> Option<Call>,
    /// The named ways in which one file can show two readers different things, each with the
    /// traits of which it needs one from every group. The first that fits a reduced input names it.
    pub ambiguities: Kinds,
    /// The same for the ways out of the destination that only the input's shape tells apart.
    pub escapes: Kinds,
    pub recognises: fn(&[u8]) -> bool,
    pub window: fn(&[u8]) -> Window,
    pub lift: fn(&[u8]) -> Box<dyn Model>,
    pub decode: fn(&ciborium::Value) -> Result<Box<dyn Model>, ciborium::value::Error>,
    pub reference: Reference,
    pub witnesses: &'static [&'static Witness],
}

pub type Kinds = &'static [(&'static str, &'static [&'static [&'static str]])];

/// Those of `kinds` that `traits` fit, in order.
pub fn kinds_of(kinds: Kinds, traits: &BTreeSet<String>) -> Vec<&'static str> {
    let has_one = |group: &&[&str]| group.iter().any(|&it| traits.contains(it));
    kinds.iter().filter(|(_, groups)| groups.iter().all(has_one)).map(|(name, _)| *name).collect()
}

type Listing = (Ending, Vec<Member>);
type Extract = fn(&[u8], &Path) -> io::Result<()>;

pub struct Reference {
    pub name: &'static str,
    /// Lists the members. With a limit in bytes, reads them too.
    pub read: fn(&[u8], &Call, Option<u64>) -> Listing,
    /// Only ever called inside the jail.
    pub extract: Option<Extract>,
}

/// A function of the driver.
pub struct Entry {
    pub name: &'static str,
    /// The public API that it exercises.
    pub api: &'static str,
    pub role: Role,
    /// Its share of the search.
    pub weight: usize,
    /// Each option with its values, the driver's default first.
    pub options: fn() -> Options,
    /// Whether it is given [`Model::script`].
    pub is_scripted: bool,
    /// An ordinary input for it, where the format's plainest is none.
    pub sample: Option<&'static [u8]>,
}

pub const WINDOWS: (&str, &str) = ("windows", include_str!("../python/windows.py"));

pub type Options = Vec<(&'static str, Vec<Value>)>;

impl Entry {
    pub const fn new(name: &'static str, api: &'static str, role: Role, weight: usize) -> Self {
        Self { name, api, role, weight, options: Vec::new, is_scripted: false, sample: None }
    }

    pub const fn with(self, options: fn() -> Options) -> Self {
        Self { options, ..self }
    }

    pub const fn sampled(self, sample: &'static [u8]) -> Self {
        Self { sample: Some(sample), ..self }
    }

    pub const fn scripted(self) -> Self {
        Self { is_scripted: true, ..self }
    }
}

pub fn flag(name: &'static str) -> (&'static str, Vec<Value>) {
    (name, vec![false.into(), true.into()])
}

pub fn choice(name: &'static str, values: &[&str]) -> (&'static str, Vec<Value>) {
    (name, values.iter().map(|&value| value.into()).collect())
}

impl Target {
    /// The harmless inputs built into the binary, in a fixed order.
    pub fn seeds(&self) -> Vec<&'static [u8]> {
        let folders = self.seeds.iter().filter_map(|folder| SEEDS.get_dir(folder));
        let mut files: Vec<_> = folders.flat_map(Dir::files).collect();
        files.sort_by_key(|file| (file.contents().len(), file.path()));
        files
            .into_iter()
            .map(include_dir::File::contents)
            .chain(self.format.samples.iter().copied())
            .collect()
    }
}

impl Format {
    /// In the AFL and libFuzzer format.
    pub fn dictionary(&self) -> &'static str {
        let file = SEEDS.get_file(format!("{}.dict", self.name));
        file.and_then(include_dir::File::contents_utf8).unwrap_or_default()
    }

    /// The Python modules that a worker needs, each after those that it imports.
    pub fn sources(&self) -> Vec<(&'static str, &'static str)> {
        let reading = ("reading", include_str!("../python/reading.py"));
        [&[reading], self.helpers, &[("driver", self.driver)]].concat()
    }

    /// An ordinary input of one small member.
    pub fn plainest(&self) -> &'static [u8] {
        let file = SEEDS.get_file(format!("{0}/file.{0}", self.name));
        file.map_or_else(|| self.samples[0], include_dir::File::contents)
    }

    pub fn plainest_for(&self, call: &Call) -> &'static [u8] {
        self.entry(call).sample.unwrap_or_else(|| self.plainest())
    }

    /// Panics on a call that [`Format::knows`] would refuse.
    pub fn entry(&self, call: &Call) -> &'static Entry {
        self.entries.iter().find(|entry| entry.name == call.entry).expect("calls are validated")
    }

    /// A call read from a file is made only if it is one that the search itself could make.
    pub fn knows(&self, call: &Call) -> bool {
        self.all_calls().contains(call)
    }

    pub fn first_call(&self, role: Role) -> Option<Call> {
        self.entries.iter().find(|entry| entry.role == role).map(|entry| Call::new(entry.name))
    }

    /// Every entry point with every combination of options.
    pub fn all_calls(&self) -> Vec<Call> {
        let mut all = Vec::new();
        for entry in self.entries {
            let mut calls = vec![Call::new(entry.name)];
            for (option, values) in (entry.options)() {
                let varied = values[1..].iter().flat_map(|value| {
                    calls.iter().map(move |call| call.clone().with(option, value.clone()))
                });
                calls.extend(varied.collect::<Vec<_>>());
            }
            all.extend(calls);
        }
        all
    }

    /// Every entry point, and every value of an option once.
    pub fn main_calls(&self) -> Vec<Call> {
        let mut seen = Vec::new();
        let mut calls = self.all_calls();
        calls.retain(|call| {
            let key = (self.entry(call).role == Role::Extracts, call.options.clone());
            let is_new = call.options.len() == 1 && !seen.contains(&key);
            seen.push(key);
            call.options.is_empty() || is_new
        });
        calls
    }

    /// Mostly with default options: a bug that needs none matters most.
    pub fn random_call(&self, dice: &mut Dice) -> Call {
        let entry = dice.weighted(self.entries, |entry| entry.weight);
        let mut call = Call::new(entry.name);
        for (option, values) in (entry.options)() {
            if dice.one_in(5) {
                call = call.with(option, dice.pick(&values[1..]).clone());
            }
        }
        call
    }

    /// All that the driver's function gets, besides a script.
    pub fn arguments(&self, call: &Call) -> Vec<(&'static str, Value)> {
        let constants = self.constants.iter().map(|&(name, text)| (name, text.into()));
        constants.chain(self.effective_options(call)).collect()
    }

    /// `call`'s options with the defaults spelled out.
    pub fn effective_options(&self, call: &Call) -> Vec<(&'static str, Value)> {
        let value = |(option, values): (&'static str, Vec<Value>)| {
            (option, call.options.get(option).unwrap_or(&values[0]).clone())
        };
        (self.entry(call).options)().into_iter().map(value).collect()
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
