//! Runs a script of the tool's own in the jail, which writes the source of a target.

use std::sync::Arc;

use anyhow::{Result, bail};
use bstr::BString;
use stdfuzz_case::{Ending, prose};
use stdfuzz_targets::Source;

use crate::run::{Effort, Runtime, Session};

/// The entry point of `writer` gets the `request`, and gives its answer as `stdfuzz.written`, since a
/// long value would be hashed.
pub fn written_by(runtime: &Arc<Runtime>, writer: Source, request: &[u8]) -> Result<BString> {
    let writer = runtime.load(writer)?;
    let answer = Session::start(runtime, &writer)?.observe(&writer.lift(request), Effort::Full)?;
    match &answer.ending {
        Ending::Returned => Ok(answer.notes.written.clone().unwrap_or_default()),
        Ending::Raised(error) => bail!("{}", prose(&error.message)),
        ending => bail!("the attempt {}", ending.describe()),
    }
}
