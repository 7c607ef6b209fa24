//! `stdfuzz init`

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;
use stdfuzz_case::printable;
use stdfuzz_targets::Source;
use stdfuzz_targets::builtin::FORMATS;

use super::args::{Common, Init};
use super::exit::Status;
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::run::written_by;

#[derive(Serialize)]
struct Written {
    schema: u32,
    path: String,
    /// Whether the function accepted one of the inputs that were tried.
    has_seeds: bool,
}

impl Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, has_seeds, .. } = self;
        writeln!(f, "{path}")?;
        if !has_seeds {
            writeln!(
                f,
                "The function accepted no input that was tried: check the call, and add SEEDS."
            )?;
        }
        writeln!(f, "Next: check its RAISES, and run `stdfuzz fuzz {path}` with the same --python")
    }
}

pub fn run(args: &Init, common: &Common, clock: &Clock) -> Result<Status> {
    let default = || format!("fuzz_{}.py", args.function.replace(['.', ':'], "_")).into();
    let path = args.file.clone().unwrap_or_else(default);
    let runtime = Arc::new(common.open_side(clock)?);
    // Beside the new file, so that it imports what that file will.
    let folder = std::path::absolute(&path)?.with_file_name("").canonicalize();
    let folder = folder.map_err(|error| usage!("{}: {error}", shown(&path)))?;
    let files = vec![(folder.join("stdfuzz-init.py"), include_str!("init.py").into())];
    let writer =
        Source { name: "init".into(), files, is_builtin: false, seeds_imports: Vec::new() };
    let writer = writer.beside("init_examples.py", include_str!("init_examples.py"));
    let writer = writer.beside("init_refusals.py", include_str!("init_refusals.py"));
    let writer = writer.beside("init_subjects.py", include_str!("init_subjects.py"));
    let models = FORMATS.iter().filter(|it| !it.is_flat());
    let models = models.filter_map(|it| {
        Some(format!("{} {} {}\n", it.name, it.suffix(), hex::encode(it.seeds().first()?)))
    });
    let request = format!("{}\n{}", args.function, models.collect::<String>());
    let python = shown(&runtime.interpreter.executable);
    let text = written_by(&runtime, writer, request.as_bytes())?
        .map_err(|why| usage!("{}, on {python}: {why}", printable(&args.function)))?;
    let written = File::create_new(&path).and_then(|mut it| it.write_all(&text));
    written.map_err(|error| usage!("{}: {error}", shown(&path)))?;
    let has_seeds = !text.contains_str("\nSEEDS = []\n");
    common.print(&Written { schema: 1, path: shown(&path), has_seeds })?;
    Ok(Status::Done)
}
