//! The `import` target. Its input only says how one fixed, harmless module is laid out: no byte of
//! it reaches the code that runs.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Ending, Window, printable};

use crate::model::{Edits, cycled, removals};
use crate::{Dice, Entry, Format, Model, Reference, Role, Simplification, Target, python};

pub static IMPORT: Target = Target {
    name: "import",
    about: "importlib, zipimport, runpy and pkgutil: source, sourceless, cached and zipped modules",
    groups: &["audit"],
    format: &FORMAT,
    seeds: &["import"],
    generate: |dice| {
        Box::new(Layout { lines: (0..dice.between(1, 3)).map(|_| line(dice)).collect() })
    },
};

static FORMAT: Format = Format {
    name: "import",
    module: "importlib",
    modules: &["importlib._bootstrap_external", "zipimport", "runpy", "pkgutil"],
    is_native: false,
    driver: include_str!("driver.py"),
    builder: "",
    helpers: &[],
    samples: &[],
    tokens: &[],
    constants: &[],
    entries: &[
        Entry::new("import_module", "importlib.import_module", Role::Loads, 3),
        Entry::new("load_from_file", "importlib.util.spec_from_file_location", Role::Loads, 1),
        Entry::new("read_source", "a loader's get_source", Role::Loads, 1),
        Entry::new("use_zipimporter", "zipimport.zipimporter", Role::Loads, 1),
        Entry::new("run_module", "runpy.run_module", Role::Loads, 1),
        Entry::new("run_path", "runpy.run_path", Role::Loads, 1),
        Entry::new("walk_packages", "pkgutil.walk_packages", Role::Loads, 1),
    ],
    twin: |_| None,
    ambiguities: &[],
    escapes: &[],
    recognises: |bytes| {
        let mut words =
            bytes.trim_start_with(|c| c == '\u{feff}').fields_with(|c| c.is_ascii_whitespace());
        WORDS[..2].iter().all(|choices| {
            words.next().is_some_and(|it| choices.iter().any(|word| word.as_bytes() == it))
        })
    },
    window: |_| Window::default(),
    lift: |bytes| {
        Box::new(Layout { lines: bytes.lines_with_terminator().map(BString::from).collect() })
    },
    decode: crate::model::decode::<Layout>,
    reference: Reference {
        name: "the kernel's view",
        read: |_, _, _| (Ending::Returned, Vec::new()),
        extract: None,
    },
    witnesses: &[],
};

/// A line is one file: where it lies, its form, whose code it is, and the header of its bytecode.
const WORDS: [&[&str]; 4] = [
    &["folder", "zip"],
    &["source", "sourceless", "cached"],
    &["module", "package", "main"],
    &[
        "timestamp",
        "stale",
        "checked-hash",
        "unchecked-hash",
        "wrong-hash",
        "wrong-magic",
        "wrong-flags",
        "header-only",
    ],
];

/// Stored in cases: add fields, and never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub lines: Vec<BString>,
}

fn line(dice: &mut Dice) -> BString {
    (WORDS.map(|choices| *dice.pick(choices)).join(" ") + "\n").into()
}

impl Model for Layout {
    fn write(&self) -> Vec<u8> {
        bstr::concat(&self.lines)
    }

    fn weight(&self) -> u64 {
        // Each line stands for a file.
        self.lines.iter().map(|line| 512 + line.len() as u64).sum()
    }

    fn mutate(&mut self, dice: &mut Dice, _: &dyn Model) {
        let (at, choices) = (dice.below(self.lines.len()), *dice.pick(&WORDS));
        match dice.below(4) {
            _ if self.lines.is_empty() => self.lines.push(line(dice)),
            0 => self.lines.insert(at, line(dice)),
            1 if self.lines.len() > 1 => drop(self.lines.remove(at)),
            _ => {
                self.lines[at] =
                    self.lines[at].replace(dice.pick(choices), dice.pick(choices)).into();
            }
        }
    }

    fn repeatable(&self) -> usize {
        self.lines.len()
    }

    fn repeat_to(&mut self, count: usize) {
        self.lines = cycled(&self.lines, count);
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        Vec::new()
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        let mut edits = Edits::of(self);
        for range in removals(self.lines.len()) {
            edits.add(move |layout| drop(layout.lines.drain(range.clone())));
        }
        for (at, line) in self.lines.iter().enumerate() {
            for choices in WORDS {
                for word in choices[1..].iter().filter(|word| line.contains_str(word)) {
                    edits.add(move |it| it.lines[at] = line.replace(word, choices[0]).into());
                }
            }
        }
        edits.list
    }

    fn traits(&self) -> BTreeSet<String> {
        let unusual = WORDS.iter().flat_map(|choices| &choices[1..]);
        unusual
            .filter(|word| self.lines.iter().any(|it| it.contains_str(word)))
            .map(|&it| it.into())
            .collect()
    }

    fn describe(&self) -> Vec<String> {
        self.lines
            .iter()
            .zip(1..)
            .map(|(line, at)| format!("{at:>8}  {}", printable(line.trim_ascii())))
            .collect()
    }

    fn python(&self, _: bool) -> String {
        format!("    return {}\n", python::bytes(&self.write()))
    }
}
