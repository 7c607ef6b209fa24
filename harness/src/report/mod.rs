//! What the user reads: the terminal, `--json`, and each finding's `report.md`.

mod context;
mod markdown;
mod summary;
mod views;

pub use context::Context;
pub use markdown::markdown;
pub use summary::{InputResult, Listed, Outcome, Summary, finding_lines, progress_line};
pub use views::Showing;
