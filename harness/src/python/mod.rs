//! Finding the interpreter that `--python` names, and starting the worker inside it.

pub mod checkout;
pub mod distribution;
pub mod files;
pub mod installed;
mod launch;
pub mod library;
mod locate;
pub mod native;
mod overlay;
mod packages;
pub mod patch;
pub mod source;

pub use launch::{EMBED_COMMAND, embed, worker_command};
pub use locate::Interpreter;
pub use overlay::resolve as resolve_overlay;
