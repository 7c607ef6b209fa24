//! The one path by which an input is run and judged, for fuzzing, replay and reduction alike.

mod examination;
mod fingerprint;
mod jails;
mod lab;
mod limits;
mod process;
mod reference;
pub mod selftest;
mod session;
mod steps;
mod stock;
mod subject;
mod tracer;
pub mod witness;
mod worker;

pub use examination::Examination;
pub use jails::{JANITOR_COMMAND, Janitor, try_jail};
pub use lab::Lab;
pub use limits::{Effort, LARGEST_INPUT, MOST_MEMORY};
pub use process::{WORKER_PROGRAM, hand_down, memory_file, own_command, preload_meter};
pub use reference::{REFERENCE_COMMAND, serve as serve_reference};
pub use session::Session;
pub use steps::RUN_OVERHEAD;
pub use stock::{ScriptRun, Stock};
pub use subject::Subject;
pub use tracer::Tracer;
