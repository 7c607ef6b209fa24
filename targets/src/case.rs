//! An input together with the call to make on it, and its stored form.

use serde::{Deserialize, Serialize};
use stdfuzz_case::{Call, Script, printable};

use crate::scale::{self, Part};
use crate::text::Text;
use crate::{Dice, Format, Model, builtin, script};

const MAGIC: &[u8] = b"stdfuzz-case ";
const VERSION: u32 = 1;

/// Only data: reading one runs no Python.
#[derive(Clone, Debug)]
pub struct Case {
    pub target: String,
    pub format: &'static Format,
    pub call: Call,
    /// `None` stands for the script that a plain file gets.
    pub script: Option<Script>,
    pub input: Box<dyn Model>,
}

#[derive(Debug, thiserror::Error)]
pub enum CaseError {
    #[error("the case has format version {0}, and this stdfuzz reads {VERSION}; upgrade stdfuzz")]
    Version(String),
    #[error("the case is damaged: {0}")]
    Damaged(String),
    #[error("the case is for the unknown target \"{0}\"")]
    Target(String),
}

/// CBOR, whose named fields let a later release add some without a new version.
#[derive(Serialize, Deserialize)]
struct Stored<Input> {
    target: String,
    /// The input model, for a target that is not built in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format: Option<String>,
    call: Call,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    script: Option<Script>,
    input: Input,
}

/// Whether it is safe as the name of a folder.
pub fn is_target_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=64).contains(&name.len())
        && name.bytes().all(is_plain)
        && !["published", "damaged"].contains(&name)
}

impl Case {
    pub fn new(target: &str, format: &'static Format, entry: &str, bytes: &[u8]) -> Self {
        let (call, input) = (Call::new(entry), (format.lift)(bytes));
        Self { target: target.into(), format, call, script: None, input }
    }

    pub fn family(&self) -> &str {
        builtin::family_of(&self.target)
    }

    pub fn with_call(&self, call: Call) -> Self {
        Self { call, ..self.clone() }
    }

    pub fn with_input(&self, input: Box<dyn Model>) -> Self {
        let Self { target, format, call, script, .. } = self;
        Self { target: target.clone(), format, call: call.clone(), script: script.clone(), input }
    }

    /// With that part of its input about `factor` times as large.
    pub fn scaled(&self, part: Part, factor: f64) -> Self {
        self.with_input(scale::scaled(&*self.input, part, factor))
    }

    /// For a field that the model lacks or works out itself. Returns whether `from` was found.
    pub fn replace_number_in_the_file(&mut self, from: i64, to: i64, dice: &mut Dice) -> bool {
        let mut file = Text { value: self.input.write().into() };
        let is_found = file.replace_number(from, to, dice);
        if is_found {
            self.input = (self.format.lift)(&file.value);
            // Not always, since the number may be the checksum.
            if dice.one_in(2) {
                self.input.repair();
            }
        }
        is_found
    }

    /// The edits that would make its script or its input simpler, the boldest first.
    pub fn simplifications(&self) -> Vec<Box<dyn Fn() -> Self + '_>> {
        let mut edits = Vec::<Box<dyn Fn() -> Self>>::new();
        for script in self.script.iter().flat_map(script::simpler) {
            edits.push(Box::new(move || Self { script: Some(script.clone()), ..self.clone() }));
        }
        for simplify in self.input.simplifications() {
            edits.push(Box::new(move || self.with_input(simplify())));
        }
        edits
    }

    /// One line for each record, and one for the script, safe for a terminal.
    pub fn describe(&self) -> Vec<String> {
        let step = |(verb, number): &(String, i64)| format!("{} {number}", printable(verb));
        let steps: Vec<_> = self.script.iter().flatten().map(step).collect();
        let mut lines = self.input.describe();
        lines.extend((!steps.is_empty()).then(|| format!("script: {}", steps.join(", "))));
        lines
    }

    pub fn is_encoded(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, format!("{VERSION}\n").as_bytes()].concat();
        let stored = Stored {
            target: self.target.clone(),
            format: builtin::named(&self.target).is_none().then(|| self.format.name.into()),
            call: self.call.clone(),
            script: self.script.clone(),
            input: &self.input,
        };
        ciborium::into_writer(&stored, &mut bytes).expect("a model always encodes");
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, CaseError> {
        let damaged = |why: &str| CaseError::Damaged(printable(why));
        let (version, body) = (bytes.strip_prefix(MAGIC))
            .and_then(|rest| bstr::ByteSlice::split_once_str(rest, "\n"))
            .ok_or_else(|| damaged("it has no header"))?;
        if version != VERSION.to_string().as_bytes() {
            return Err(CaseError::Version(printable(version)));
        }
        let Stored::<ciborium::Value> { target, format, call, script, input } =
            ciborium::from_reader(body).map_err(|_| damaged("it is cut short, or not CBOR"))?;
        let format = (builtin::named(&target).map(|it| it.format))
            .or_else(|| builtin::format_named(&format?).filter(|_| is_target_name(&target)))
            .ok_or_else(|| CaseError::Target(printable(&target)))?;
        let script = script.or_else(|| script_within(&input));
        let input = (format.decode)(&input)
            .map_err(|ciborium::value::Error::Custom(message)| damaged(&message))?;
        Ok(Self { target, format, call, script, input })
    }
}

/// Some stored inputs hold their script as `steps`: verbs in camel case, some with a number.
fn script_within(input: &ciborium::Value) -> Option<Script> {
    let (_, steps) = input.as_map()?.iter().find(|(key, _)| key.as_text() == Some("steps"))?;
    let step = |step: &ciborium::Value| {
        let alone = || Some((step.as_text()?.to_owned(), 0));
        let (verb, number): (String, i64) = step.deserialized().ok().or_else(alone)?;
        let words =
            verb.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it]));
        Some((words.skip(1).collect::<String>().to_lowercase(), number))
    };
    steps.as_array()?.iter().map(step).collect()
}
