//! The `plist` input model.

mod binary;
mod mutate;
mod simplify;
mod text;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Window, printable};

pub use binary::{Binary, Object};

use crate::model::cycled;
use crate::{Dice, Format, Model, Simplification, python};

pub static PLIST: Format = Format {
    name: "plist",
    seed_folders: &["plist"],
    generate: |dice| Box::new(mutate::generate(dice)),
    lift: |bytes| {
        Box::new(Binary::lift(bytes).map_or_else(|| Plist::Text(text::lift(bytes)), Plist::Binary))
    },
    decode: crate::model::decode::<Plist>,
    window: |_| Window::default(),
    is_opaque: false,
    structure_share: 25,
};

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    // Without the NULs and the mark of UTF-16.
    let start: Vec<u8> =
        bytes.iter().copied().take(1 << 16).filter(|byte| (1..0x80).contains(byte)).collect();
    bytes.starts_with(b"bplist") || (start.starts_with(b"<") && start.contains_str("<plist"))
}

/// Stored in cases: add fields, and never rename one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Plist {
    Binary(Binary),
    /// XML's tags and the text between them. Any bytes can be split that way.
    Text(Vec<BString>),
}

impl Model for Plist {
    fn write(&self) -> Vec<u8> {
        match self {
            Self::Binary(binary) => binary.write(),
            Self::Text(tokens) => bstr::concat(tokens),
        }
    }

    fn weight(&self) -> u64 {
        self.write().len() as u64
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::plist(self, dice, (donor as &dyn std::any::Any).downcast_ref());
    }

    fn repeatable(&self) -> usize {
        match self {
            Self::Binary(binary) => binary.objects.first().map_or(0, |root| root.references.len()),
            Self::Text(tokens) => text::inside_root(tokens).len(),
        }
    }

    fn repeat_to(&mut self, count: usize) {
        match self {
            Self::Binary(binary) => {
                if let Some(root) = binary.objects.first_mut() {
                    root.references = cycled(&root.references, count);
                }
            }
            Self::Text(tokens) => {
                let inside = text::inside_root(tokens);
                tokens.splice(inside.clone(), cycled(&tokens[inside], count));
            }
        }
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        match self {
            Self::Binary(binary) => binary
                .objects
                .iter_mut()
                .map(|it| &mut it.payload)
                .filter(|it| !it.is_empty())
                .collect(),
            Self::Text(tokens) => tokens.iter_mut().collect(),
        }
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        simplify::plist(self)
    }

    fn describe(&self) -> Vec<String> {
        match self {
            Self::Binary(binary) => binary.describe(),
            Self::Text(_) => {
                let bytes = self.write();
                bytes
                    .chunks(96)
                    .zip((0..).step_by(96))
                    .map(|(it, at)| format!("{at:>8}  {}", printable(it)))
                    .collect()
            }
        }
    }

    fn python(&self, _: bool) -> String {
        match self {
            Self::Binary(binary) => binary.python(),
            Self::Text(_) => format!("data = {}\n", python::bytes(&self.write())),
        }
    }
}
