//! The one path by which an input is run and judged, for fuzzing, replay and reduction alike.

mod jails;
mod lab;
mod limits;
mod process;
mod reference;
pub mod selftest;
mod session;
pub mod witness;
mod worker;

pub use jails::try_jail;
pub use lab::Lab;
pub use limits::Effort;
pub use process::{memory_file, own_command};
pub use reference::{REFERENCE_COMMAND, serve as serve_reference};
pub use session::{Examination, Session, Subject};
pub use worker::{ScriptRun, run_script};
