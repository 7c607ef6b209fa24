//! What the user reads: the terminal, `--json`, each finding's `report.md`, HTML and SARIF.

mod context;
mod coverage;
mod markdown;
mod page;
mod progress;
mod record;
mod sarif;
mod summary;
mod views;

pub use context::Context;
pub use coverage::{Coverage, ModuleCoverage};
pub use markdown::markdown;
pub use page::Page;
pub use progress::{Progress, TargetProgress, count_classes};
pub use record::CampaignRecord;
pub use sarif::sarif;
pub use summary::{InputResult, Listed, Outcome, Summary, finding_lines, inert};
pub use views::Showing;
