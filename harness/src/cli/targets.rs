//! `stdfuzz targets`

use std::fmt::{self, Display};
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use stdfuzz_case::Call;
use stdfuzz_targets::{Case, TARGETS, Target};

use super::Status;
use super::args::{Common, Targets};
use crate::error::{shown, usage};
use crate::out::short_hash;

#[derive(Serialize)]
struct Listing {
    schema: u32,
    targets: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    about: &'static str,
    groups: &'static [&'static str],
    reference: &'static str,
    entry_points: Vec<&'static str>,
}

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.targets {
            writeln!(f, "{}: {}", row.name, row.about)?;
            writeln!(
                f,
                "    against {}; in the groups {}, all",
                row.reference,
                row.groups.join(", ")
            )?;
            writeln!(f, "    through {}", row.entry_points.join("; "))?;
        }
        Ok(())
    }
}

/// `<target>/` and `<target>.dict`, as libFuzzer and AFL++ take them.
fn export(target: &'static Target, folder: &Path) -> std::io::Result<()> {
    let seeds = folder.join(target.name);
    fs::create_dir_all(&seeds)?;
    for case in target.seeds().into_iter().map(|bytes| Case::lift(target, bytes)) {
        for entry in target.format.entries {
            let bytes = case.with_call(Call::new(entry.name)).encode();
            fs::write(seeds.join(short_hash(&bytes)), bytes)?;
        }
    }
    let escaped = |token: &str| {
        token.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<Vec<_>>().concat()
    };
    let words = target.format.tokens.iter().chain(&["dest", "canary"]);
    let mut dictionary = target.format.dictionary().to_owned();
    dictionary.extend(words.map(|token| format!("\"{}\"\n", escaped(token))));
    fs::write(seeds.with_extension("dict"), dictionary)
}

pub fn run(args: &Targets, common: &Common) -> Result<Status> {
    if let Some(folder) = &args.export {
        let exported = TARGETS.iter().try_for_each(|target| export(target, folder));
        exported.map_err(|error| usage!("--export {}: {error}", shown(folder)))?;
    }
    let targets = TARGETS.iter().map(|target| Row {
        name: target.name,
        about: target.about,
        groups: target.groups,
        reference: target.format.reference.name,
        entry_points: target.format.entries.iter().map(|entry| entry.api).collect(),
    });
    common.print(&Listing { schema: 1, targets: targets.collect() })?;
    Ok(Status::Done)
}
