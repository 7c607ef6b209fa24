//! The vocabulary shared by the engine, the jailed readers and the oracles.

mod call;
mod compare;
mod history;
mod links;
mod manifest;
pub mod meter;
mod notes;
mod observation;
mod outline;
pub mod protocol;
pub mod repro;
mod source;
mod text;
mod trace;
mod tree;
mod value;

pub use call::{Argument, Call, Script};
pub use compare::{Difference, Path, Step, compare, contrasted};
pub use history::{History, Origin};
pub use links::Resolution;
pub use manifest::{Entry, Manifest};
pub use notes::{Breach, Notes, Promise, Sent};
pub use observation::{Comparison, Ending, Limit, Observation, Usage, Usual, Visit, Window};
pub use outline::{Frame, Module, Outline, Place, TARGET_MODULE, as_code};
pub use text::{printable, prose, with_plain_quotes};
pub use trace::{Action, Effect, Operation};
pub use tree::{Change, ChangeKind, Node, NodeKind, Tree, arena};
pub use value::{Exception, Key, Shape, Value};
