//! One use of a public API.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// An entry point of a target, and the keyword arguments to give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    pub entry: String,
    /// Only the options that differ from their defaults.
    pub options: BTreeMap<String, Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Argument {
    Flag(bool),
    Number(i64),
    Text(String),
}

/// The calls to make on an object, each a verb with its number.
pub type Script = Vec<(String, i64)>;

impl Call {
    pub fn new(entry: &str) -> Self {
        Self { entry: entry.to_owned(), options: BTreeMap::new() }
    }

    pub fn with(mut self, option: &str, value: impl Into<Argument>) -> Self {
        self.options.insert(option.to_owned(), value.into());
        self
    }

    pub fn text(&self, option: &str) -> Option<&str> {
        match self.options.get(option)? {
            Argument::Text(text) => Some(text),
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
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(true) => f.write_str("True"),
            Self::Flag(false) => f.write_str("False"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "\"{}\"", text.as_bytes().escape_ascii()),
        }
    }
}

impl From<bool> for Argument {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for Argument {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
