//! What a target says of a call, beside its value. It says it with `sys.audit`.

use bstr::BString;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    pub breaches: Vec<Breach>,
    /// What the known differences need to know of the input.
    pub facts: Vec<String>,
    /// What the call could not examine.
    pub gaps: Vec<String>,
    /// Modules under test that were first imported during the call, and whether the outline has each.
    pub imports: Vec<(String, bool)>,
    /// What an extraction promises, where that is not [`Promise::USUAL`].
    pub promises: Option<Vec<Promise>>,
    pub sent: Vec<Sent>,
    /// What a writer made of the input. The reference reads this in its place, and nothing if it is empty.
    pub written: Option<BString>,
}

/// A broken invariant that only the target can see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breach {
    pub symptom: String,
    /// Empty where only the input tells causes apart.
    pub cause: String,
    pub detail: String,
    /// It is a matter of hardening, whatever its symptom.
    pub is_mild: bool,
}

/// Besides that nothing outside the destination is touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    InwardLinks,
    NoSpecialFiles,
    /// No setuid, setgid or sticky bit, and nobody but the owner may write.
    SafeModes,
    NoSymlinks,
}

impl Promise {
    pub const USUAL: &[Self] = &[Self::InwardLinks, Self::NoSpecialFiles];
}

/// What a route sent out for the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sent {
    pub route: String,
    pub syntax: String,
    pub data: BString,
    /// What it sends for the harmless value `plain`.
    pub usual: BString,
    /// The documentation says that the value is sent as it is.
    pub is_raw: bool,
}

impl Notes {
    pub fn has(&self, fact: &str) -> bool {
        self.facts.iter().any(|it| it == fact)
    }
}
