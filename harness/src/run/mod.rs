//! The one path by which an input is run and judged, for fuzzing, replay and reduction alike.

mod affinity;
mod bisection;
mod examination;
pub mod hunks;
mod jail_folder;
mod jails;
mod limits;
mod prepared;
mod process;
mod reference;
mod runtime;
pub mod seeds;
pub mod selftest;
mod session;
mod stats;
mod steps;
mod stock;
mod symbols;
mod tracer;
pub mod witness;
mod worker;

pub use affinity::on_one_core;
pub use bisection::{Bisection, Without};
pub use examination::Examination;
pub use jail_folder::{JANITOR_COMMAND, Janitor};
pub use jails::try_jail;
pub use limits::{Effort, LARGEST_INPUT, MOST_MEMORY};
pub use prepared::Prepared;
pub use reference::{REFERENCE_COMMAND, serve as serve_reference};
pub use runtime::Runtime;
pub use session::{Other, Session};
pub use stats::Stats;
pub use steps::RUN_OVERHEAD;
pub use stock::{Reply, Stock};
pub use tracer::Tracer;
