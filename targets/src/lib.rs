//! What is particular to each format: input models, references, and the built-in targets' files.
//! Nothing here knows the fuzzing engine.

pub mod builtin;
mod case;
mod codec;
mod data;
mod dice;
mod format;
mod layout;
mod model;
pub mod names;
mod numbers;
mod one_file;
pub mod plist;
pub mod python;
pub mod reference;
pub mod scale;
pub mod script;
mod source;
pub mod stream;
pub mod tar;
mod target;
mod text;
pub mod zip;

pub use case::{Case, CaseError, is_target_name};
pub use codec::Codec;
pub use data::Data;
pub use dice::Dice;
pub use format::Format;
pub use model::{Model, Simplification};
pub use one_file::archive_of_one_file;
pub use source::Source;
pub use target::Target;
pub use text::layer::Layer;
pub use text::{lengths, respelling};
