//! One use of a public API.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A function of a target's Python driver, and the keyword arguments to give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    pub entry: String,
    /// Only the options that differ from the driver's defaults.
    pub options: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Value {
    Flag(bool),
    Number(i64),
    Text(String),
}

/// The calls to make on an object, each with its number, where they are part of the input.
pub type Script = Vec<(String, i64)>;

/// What an entry point does, which decides how it is run and judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Yields the members, for comparison with the reference.
    Lists,
    /// The same, with their content.
    Reads,
    /// Yields members in a way that the reference has no counterpart for.
    Browses,
    Extracts,
    /// Yields the writes that an extraction would make on Windows.
    Models,
    /// Makes allocations fail. It runs under the debug allocator.
    Starves,
    /// Lays out a harmless module in the destination, and loads it.
    Loads,
    /// Gives one value to several routes, and yields each route and what it sent out.
    Validates,
}

impl Role {
    pub fn has_reference(self) -> bool {
        matches!(self, Self::Lists | Self::Reads)
    }

    pub fn has_destination(self) -> bool {
        matches!(self, Self::Extracts | Self::Loads)
    }
}

impl Call {
    pub fn new(entry: &str) -> Self {
        Self { entry: entry.to_owned(), options: BTreeMap::new() }
    }

    pub fn with(mut self, option: &str, value: impl Into<Value>) -> Self {
        self.options.insert(option.to_owned(), value.into());
        self
    }

    pub fn without(mut self, option: &str) -> Self {
        self.options.remove(option);
        self
    }

    pub fn text(&self, option: &str) -> Option<&str> {
        match self.options.get(option)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options: Vec<_> =
            self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        write!(f, "{}({})", self.entry, options.join(", "))
    }
}

/// As a Python literal.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(true) => f.write_str("True"),
            Self::Flag(false) => f.write_str("False"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "\"{}\"", text.as_bytes().escape_ascii()),
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
