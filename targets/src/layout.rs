//! The `import` input model. It only says how one fixed, harmless module is laid out: no byte of
//! it reaches the code that runs.

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Window, printable};

use crate::model::{Edits, cycled, removals};
use crate::{Dice, Format, Model, Simplification};

pub static IMPORT: Format = Format {
    name: "import",
    seed_folders: &["import"],
    generate: |dice| {
        Box::new(Layout { lines: (0..dice.between(1, 3)).map(|_| line(dice)).collect() })
    },
    lift: |bytes| {
        Box::new(Layout { lines: bytes.lines_with_terminator().map(BString::from).collect() })
    },
    decode: crate::model::decode::<Layout>,
    window: |_| Window::default(),
    is_opaque: false,
    structure_share: 25,
};

pub fn recognises(bytes: &[u8]) -> bool {
    let mut words =
        bytes.trim_start_with(|c| c == '\u{feff}').fields_with(|c| c.is_ascii_whitespace());
    WORDS[..2].iter().all(|choices| {
        words.next().is_some_and(|it| choices.iter().any(|word| word.as_bytes() == it))
    })
}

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

    fn describe(&self) -> Vec<String> {
        self.lines
            .iter()
            .zip(1..)
            .map(|(line, at)| format!("{at:>8}  {}", printable(line.trim_ascii())))
            .collect()
    }
}
