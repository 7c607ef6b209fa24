//! An input together with the call to make on it, and its stored form.

use serde::{Deserialize, Serialize};
use stdfuzz_case::{Call, Role, printable};

use crate::{Format, Model, Target, target_named};

const MAGIC: &[u8] = b"stdfuzz-case ";
const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Case {
    pub target: &'static Target,
    pub call: Call,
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
    #[error("the case asks for the unknown call {0}")]
    Call(String),
}

/// CBOR, whose named fields let a later release add some without a new version.
#[derive(Serialize, Deserialize)]
struct Stored<Input> {
    target: String,
    call: Call,
    input: Input,
}

impl Case {
    /// A plain file as a case that makes the format's simplest call.
    pub fn lift(target: &'static Target, bytes: &[u8]) -> Self {
        let call = Call::new(target.format.entries[0].name);
        Self { target, call, input: (target.format.lift)(bytes) }
    }

    pub fn format(&self) -> &'static Format {
        self.target.format
    }

    pub fn role(&self) -> Role {
        self.format().entry(&self.call).role
    }

    pub fn with_call(&self, call: Call) -> Self {
        Self { call, ..self.clone() }
    }

    pub fn with_input(&self, input: Box<dyn Model>) -> Self {
        Self { target: self.target, call: self.call.clone(), input }
    }

    pub fn is_encoded(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, format!("{VERSION}\n").as_bytes()].concat();
        let stored =
            Stored { target: self.target.name.into(), call: self.call.clone(), input: &self.input };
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
        let stored: Stored<ciborium::Value> =
            ciborium::from_reader(body).map_err(|_| damaged("it is cut short, or not CBOR"))?;
        let target = target_named(&stored.target)
            .ok_or_else(|| CaseError::Target(printable(&stored.target)))?;
        if !target.format.knows(&stored.call) {
            return Err(CaseError::Call(printable(stored.call.to_string())));
        }
        let input = (target.format.decode)(&stored.input)
            .map_err(|ciborium::value::Error::Custom(message)| damaged(&message))?;
        Ok(Self { target, call: stored.call, input })
    }
}
