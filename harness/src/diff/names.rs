//! A changed module's signatures and public data, which need no search. The old side lists them, so
//! a new name or parameter is no change.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use stdfuzz_case::{Call, Ending};
use stdfuzz_targets::{Source, python};

use super::code::ChangedCode;
use super::guess::{MOST_MODULES, PREFIX};
use super::investigate::investigate;
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Seen, Sighting};
use crate::engine::BATCH;
use crate::error::unless_it_fails;
use crate::run::{Effort, Runtime};

/// For each module. A class's change comes again in each of its subclasses.
const MOST_LOOKS: usize = 12;

/// Of each changed module, or of the public package that holds it.
pub fn compare(runtime: &Arc<Runtime>, code: &ChangedCode, results: &Results) -> Result<()> {
    let public = |it: &str| {
        it.split('.').take_while(|it| !it.starts_with('_')).collect::<Vec<_>>().join(".")
    };
    let modules: BTreeSet<_> = code.modules().map(public).filter(|it| !it.is_empty()).collect();
    for module in modules.iter().take(MOST_MODULES) {
        if unless_it_fails(compare_module(runtime, module, results))?.is_none() {
            results.note_gap(format!("the public names of {module}"));
        }
    }
    Ok(())
}

fn compare_module(runtime: &Arc<Runtime>, module: &str, results: &Results) -> Result<()> {
    let text = include_str!("names.py").replace("\"module_name\"", &python::text(module));
    let source = Source::internal(format!("{PREFIX}names-{}", module.replace('.', "-")), text);
    let target = runtime.baseline.as_ref().expect("there are two sides").load(source)?;
    let mut sides = Sides::start(runtime, &target)?;
    let case = |entry, input: &[u8]| target.lift(input).with_call(Call::new(entry));
    let listing = sides.old().observe(&case("listing", b""), Effort::Full)?;
    ensure!(listing.ending == Ending::Returned, "they could not be listed");
    let names = listing.notes.written.unwrap_or_default();
    let cases: Vec<_> = names.lines().map(|it| case("name", it)).collect();
    let (mut sightings, seen_s) = (Vec::new(), runtime.clock.seconds());
    for batch in cases.chunks(BATCH) {
        for (case, it) in batch.iter().zip(sides.examine_all(batch, Effort::Full)?) {
            let seen = Seen::all_in(&it).into_iter().find(|it| matches!(it, Seen::Deviation(_)));
            sightings.extend(seen.map(|seen| Sighting { case: case.clone(), seen, seen_s }));
        }
    }
    let look = |it| investigate(&mut sides, it, results).map(drop);
    sightings.iter().take(MOST_LOOKS).try_for_each(look)
}
