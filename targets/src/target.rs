//! A target whose file has been read: its calls, its seeds and its input model.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use stdfuzz_case::{Argument, Call, Entry, Manifest, Script, Usual};

use crate::reference::{self, Reference};
use crate::{Case, Dice, Format, Source, builtin, script};

pub struct Target {
    pub source: Source,
    pub format: &'static Format,
    pub manifest: Manifest,
    usual: OnceLock<Usual>,
    late_imports: Mutex<Vec<(String, bool)>>,
}

impl Target {
    /// The error says which name in the manifest means nothing.
    pub fn new(source: Source, manifest: Manifest) -> Result<Self, String> {
        let unknown = |key, name: &str, known: Vec<&str>| {
            format!(
                "{key} is \"{}\"; use one of {}",
                stdfuzz_case::printable(name),
                known.join(", ")
            )
        };
        let format = builtin::format_named(&manifest.input).ok_or_else(|| {
            unknown("INPUT", &manifest.input, builtin::FORMATS.map(|it| it.name).into())
        })?;
        let mut references = manifest.entries.iter().filter_map(|it| it.reference.as_deref());
        if let Some(name) = references.find(|it| reference::named(it).is_none()) {
            return Err(unknown("REFERENCE", name, reference::ALL.map(|it| it.name).into()));
        }
        Ok(Self {
            source,
            format,
            manifest,
            usual: OnceLock::new(),
            late_imports: Mutex::default(),
        })
    }

    /// Nothing, until its seeds have been measured.
    pub fn usual(&self) -> Usual {
        self.usual.get().copied().unwrap_or_default()
    }

    /// The [`Notes::imports`](stdfuzz_case::Notes::imports) of all its calls so far, in their order.
    pub fn late_imports(&self) -> MutexGuard<'_, Vec<(String, bool)>> {
        self.late_imports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_usual(&self, usual: Usual) {
        self.usual.get_or_init(|| usual);
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    pub fn family(&self) -> &str {
        builtin::family_of(self.name())
    }

    /// Of the file that an entry point gets. Many packages choose their reader by it.
    pub fn suffix(&self) -> &str {
        let usual = if self.source.is_builtin { "" } else { self.format.suffix() };
        self.manifest.suffix.as_deref().unwrap_or(usual)
    }

    /// Harmless inputs, the plainest first.
    pub fn seeds(&self) -> Vec<&[u8]> {
        let own: Vec<_> = self.manifest.seeds.iter().map(|it| &it[..]).collect();
        if own.is_empty() { self.format.seeds() } else { own }
    }

    /// A few inputs, one of which should be ordinary for each entry point.
    pub fn ordinary(&self) -> Vec<&[u8]> {
        let most = if self.source.is_builtin { self.manifest.seeds.len().clamp(1, 8) } else { 8 };
        self.seeds().into_iter().take(most).collect()
    }

    /// A plain file as a case that makes the simplest call.
    pub fn lift(&self, bytes: &[u8]) -> Case {
        Case::new(self.name(), self.format, &self.manifest.entries[0].name, bytes)
    }

    /// A stored case as one of this target's. A user's file may have changed since.
    pub fn adopt(&self, case: Case) -> Option<Case> {
        if case.family() != self.family() || (self.source.is_builtin && !self.knows(&case.call)) {
            return None;
        }
        let is_same_model = self.source.is_builtin || case.format.name == self.format.name;
        let input =
            if is_same_model { case.input } else { (self.format.lift)(&case.input.write()) };
        let own = Case { input, script: case.script, ..self.lift(b"") };
        Some(if self.knows(&case.call) { Case { call: case.call, ..own } } else { own })
    }

    /// A call read from a file is made only if it is one that the search itself could make.
    pub fn knows(&self, call: &Call) -> bool {
        self.calls().any(|it| it == call)
    }

    /// The call through each entry point that is searched, with those of its options that each has.
    pub fn counterparts<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = Call> + 'a {
        let is_offered = |it: &&Entry| it.weight > 0 || it.name == call.entry;
        let carried = |entry: &Entry| {
            let mut call = Call { entry: entry.name.clone(), ..call.clone() };
            call.options.retain(|name, _| entry.options.iter().any(|it| it.0 == *name));
            call
        };
        self.manifest.entries.iter().filter(is_offered).map(carried).filter(|it| self.knows(it))
    }

    /// Panics on a call that [`Target::knows`] would refuse.
    pub fn entry(&self, call: &Call) -> &Entry {
        self.manifest.entries.iter().find(|it| it.name == call.entry).expect("calls are validated")
    }

    pub fn reference(&self, call: &Call) -> Option<&'static Reference> {
        reference::named(self.entry(call).reference.as_ref()?)
    }

    /// What `call` is compared with, in words.
    pub fn reference_name(&self, call: &Call) -> Option<&str> {
        self.reference(call).map(|it| it.about).or(self.entry(call).second_opinion.as_deref())
    }

    /// The call whose result `call` must equal, if there is one.
    pub fn twin(&self, call: &Call) -> Option<&Call> {
        self.manifest.calls.iter().find(|it| it.0 == *call)?.1.as_ref()
    }

    /// Every entry point with every combination of options.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.manifest.calls.iter().map(|it| &it.0)
    }

    /// With default options, for each entry point that `fits`.
    pub fn plain_calls(&self, fits: impl Fn(&Entry) -> bool) -> impl Iterator<Item = Call> {
        self.manifest.entries.iter().filter(move |it| fits(it)).map(|it| Call::new(&it.name))
    }

    /// Every entry point that is more than another's twin, and every value of an option once.
    pub fn main_calls(&self) -> Vec<Call> {
        let mut seen = Vec::new();
        let is_main = |call: &&Call| {
            let key = (self.entry(call).has_destination, call.options.clone());
            let is_new = call.options.len() == 1 && !seen.contains(&key);
            seen.push(key);
            (call.options.is_empty() || is_new) && self.entry(call).weight > 0
        };
        self.calls().filter(is_main).cloned().collect()
    }

    /// The entry points of weight 0 that are no call's twin. No oracle judges them, so only `diff` does.
    /// Each has its default options, and each value of an option once.
    pub fn surveys(&self) -> impl Iterator<Item = Call> {
        let twins = || self.manifest.calls.iter().filter_map(|it| it.1.as_ref());
        let is_survey = move |it: &&Call| {
            self.entry(it).weight == 0 && twins().all(|twin| twin.entry != it.entry)
        };
        self.calls().filter(is_survey).filter(|it| it.options.len() < 2).cloned()
    }

    /// Mostly with default options: a bug that needs none matters most.
    pub fn random_call(&self, dice: &mut Dice) -> Call {
        let entry = dice.weighted(&self.manifest.entries, |entry| entry.weight);
        let mut call = Call::new(&entry.name);
        for (option, values) in &entry.options {
            if values.len() > 1 && dice.one_in(5) {
                call = call.with(option, dice.pick(&values[1..]).clone());
            }
        }
        call
    }

    /// `call`'s options with the defaults spelled out.
    pub fn arguments(&self, call: &Call) -> Vec<(String, Argument)> {
        let value = |(option, values): &(String, Vec<Argument>)| {
            (option.clone(), call.options.get(option).unwrap_or(&values[0]).clone())
        };
        self.entry(call).options.iter().map(value).collect()
    }

    /// A case's own script, or else the one that a plain file gets.
    pub fn script(&self, own: Option<&Script>) -> Script {
        script::bounded(own.unwrap_or(&self.manifest.script), &self.manifest.verbs)
    }

    /// The calls that say most about an input: the main comparison, and the first extraction.
    pub fn leading_calls(&self) -> Vec<Call> {
        let entries = &self.manifest.entries;
        let compared = entries.iter().rev().filter(|it| it.is_compared() && !it.has_destination);
        let leading =
            [compared.max_by_key(|it| it.weight), entries.iter().find(|it| it.has_destination)];
        let calls: Vec<_> = leading.into_iter().flatten().map(|it| Call::new(&it.name)).collect();
        if calls.is_empty() { vec![Call::new(&entries[0].name)] } else { calls }
    }
}
