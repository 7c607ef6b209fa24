//! Finding the interpreter that `--python` names, and starting the worker inside it.

pub mod installed;
mod launch;
mod locate;
mod overlay;
pub mod revision;
pub mod source;

pub use launch::{EMBED_COMMAND, embed, worker_command};
pub use locate::Interpreter;
pub use overlay::resolve as resolve_overlay;
