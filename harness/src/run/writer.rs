//! Runs a script of the tool's own in the jail, which writes the source of a target.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use bstr::BString;
use stdfuzz_case::Ending;
use stdfuzz_targets::Source;

use super::{Effort, Runtime, Session};

/// The entry point of `writer` gets the `request`, and gives its answer as `stdfuzz.written`, since a
/// long value would be hashed. The inner error says how the script itself failed.
pub fn written_by(
    runtime: &Arc<Runtime>,
    writer: Source,
    request: &[u8],
) -> Result<Result<BString>> {
    let writer = runtime.load(writer)?;
    let answer = Session::start(runtime, &writer)?.observe(&writer.lift(request), Effort::Full)?;
    Ok(match &answer.ending {
        Ending::Returned => Ok(answer.notes.written.unwrap_or_default()),
        Ending::Raised(error) => Err(anyhow!(error.describe())),
        ending => Err(anyhow!("the attempt {}", ending.describe())),
    })
}
