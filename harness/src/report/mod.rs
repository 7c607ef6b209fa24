//! What the user reads: the terminal, `--json`, HTML and SARIF.

mod context;
mod coverage;
mod page;
mod progress;
mod record;
mod sarif;
mod summary;
mod views;

pub use context::Context;
pub use coverage::{Coverage, ModuleCoverage};
pub use page::Page;
pub use progress::{Progress, TargetProgress, count_classes};
pub use record::CampaignRecord;
pub use sarif::sarif;
pub use summary::{InputResult, Listed, Outcome, Summary, finding_lines};
pub use views::Showing;
