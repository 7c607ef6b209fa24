//! What the protocol targets share: an input that is one value and a few calls, and the parsers that
//! read CPython's output back.

mod mutate;
pub mod syntax;

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Ending, Member, MemberKind, Script, Window, printable};

pub use mutate::generate;

use crate::model::{Edits, cycled, removals};
use crate::target::Kinds;
use crate::{Dice, Format, Model, Reference, Simplification, python};

/// What a protocol target's format starts from.
pub const FORMAT: Format = Format {
    name: "",
    module: "",
    modules: &[],
    is_native: false,
    driver: "",
    helpers: &[("routes", include_str!("../../python/routes.py"))],
    constants: &[],
    builder: "",
    samples: &[b"value"],
    tokens: &[],
    entries: &[],
    twin: |_| None,
    ambiguities: CAUSES,
    escapes: &[],
    recognises: |_| false,
    window: |_| Window::default(),
    lift: |bytes| Box::new(Exchange { value: bytes.into(), steps: Vec::new() }),
    decode: crate::model::decode::<Exchange>,
    reference: Reference {
        name: "",
        read: |_, _, _| (Ending::Returned, Vec::new()),
        extract: None,
    },
    witnesses: &[],
};

/// What in a reduced value does the harm. The names are part of findings' ids: never rename one.
const CAUSES: Kinds = &[
    ("a placeholder or escape", &[&["percent sign"]]),
    ("a leading dash", &[&["leading dash"]]),
    ("a control character", &[&["control character"]]),
    ("a character outside ASCII", &[&["not ASCII"]]),
    ("a delimiter", &[]),
];

/// Stored in cases: add fields, and never rename one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub value: BString,
    /// What happens to the object between taking the value and writing it out.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Copy,
    Deepcopy,
    Pickle,
    /// The same route once more.
    Set,
}

/// One part of a parsed message, spelled as `routes.py` spells it.
pub fn field(name: &str, value: impl AsRef<[u8]>) -> Member {
    let name = [name.as_bytes(), b" ", value.as_ref()].concat().into();
    Member { name, kind: MemberKind::Value, ..Member::default() }
}

impl Model for Exchange {
    fn write(&self) -> Vec<u8> {
        self.value.to_vec()
    }

    fn weight(&self) -> u64 {
        self.value.len() as u64
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::exchange(self, dice, &donor.write());
    }

    fn script(&self) -> Script {
        self.steps.iter().take(mutate::MOST_STEPS).map(|step| (step.to_string(), 0)).collect()
    }

    fn inflate(&mut self, dice: &mut Dice) {
        mutate::inflate(&mut self.value, dice);
    }

    fn repeatable(&self) -> usize {
        self.value.lines().count().saturating_sub(2)
    }

    /// The lines between the first and the last.
    fn repeat_to(&mut self, count: usize) {
        if let [first, middle @ .., last] =
            &self.value.lines_with_terminator().collect::<Vec<_>>()[..]
        {
            self.value = [first, &cycled(middle, count).concat()[..], last].concat().into();
        }
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        vec![&mut self.value]
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        let mut edits = Edits::of(self);
        for range in removals(self.steps.len()) {
            edits.add(move |it| drop(it.steps.drain(range.clone())));
        }
        let mut start = 0;
        for line in self.value.lines_with_terminator().take(32) {
            edits.add(move |it| drop(it.value.drain(start..start + line.len())));
            start += line.len();
        }
        for range in removals(self.value.len()).into_iter().take(400) {
            edits.add(move |it| drop(it.value.drain(range.clone())));
        }
        for (start, end, character) in self.value.char_indices().take(64) {
            edits.add_if(character != 'a', move |it| drop(it.value.splice(start..end, *b"a")));
        }
        edits.list
    }

    fn traits(&self) -> BTreeSet<String> {
        let value = &self.value;
        let facts = [
            (value.starts_with(b"-"), "leading dash"),
            (value.contains(&b'%'), "percent sign"),
            (value.iter().any(u8::is_ascii_control), "control character"),
            (!value.is_ascii(), "not ASCII"),
            (value.iter().any(|byte| b" \"&,/:;<=?@\\#[".contains(byte)), "delimiter"),
        ];
        facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.into()).collect()
    }

    fn describe(&self) -> Vec<String> {
        let steps = self.script().into_iter().map(|(step, _)| format!("then {step}"));
        std::iter::once(format!("{:>8}  \"{}\"", 0, printable(&self.value))).chain(steps).collect()
    }

    fn python(&self, _: bool) -> String {
        format!("    return {}\n", python::bytes(&self.value))
    }
}
