//! What the user reads: the terminal, `--json`, HTML and SARIF.

mod advice;
mod audit;
mod context;
mod coverage;
mod listed;
mod page;
mod progress;
mod record;
mod sarif;
mod summary;
mod views;

pub use advice::destination;
pub use audit::audit;
pub use context::Context;
pub use coverage::{Coverage, ModuleCoverage};
pub use listed::{Listed, announce};
pub use page::Page;
pub use progress::{Progress, TargetProgress, count_classes};
pub use record::CampaignRecord;
pub use sarif::sarif;
pub use summary::{InputResult, Outcome, Summary};
pub use views::Showing;
