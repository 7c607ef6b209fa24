//! What the user reads: the terminal, `--json`, each finding's `report.md`, HTML and SARIF.

mod context;
mod markdown;
mod page;
mod record;
mod sarif;
mod summary;
mod views;

pub use context::Context;
pub use markdown::markdown;
pub use page::Page;
pub use record::CampaignRecord;
pub use sarif::sarif;
pub use summary::{InputResult, Listed, Outcome, Summary, finding_lines, inert, progress_line};
pub use views::Showing;
