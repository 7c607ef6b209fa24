//! `stdfuzz targets`

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use stdfuzz_case::prose;
use stdfuzz_targets::{Target, builtin};

use super::args::{Common, Targets};
use super::exit::Status;
use super::selection;
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::short_hash;

#[derive(Serialize)]
struct Listing {
    schema: u32,
    targets: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    about: String,
    groups: &'static [&'static str],
    input: &'static str,
    reference: String,
    entry_points: Vec<String>,
}

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.targets {
            writeln!(f, "{}: {}", row.name, row.about)?;
            let groups = row
                .groups
                .first()
                .map(|_| format!("; in the groups {}, all", row.groups.join(", ")));
            writeln!(f, "    against {}{}", row.reference, groups.unwrap_or_default())?;
            writeln!(f, "    through {}", row.entry_points.join("; "))?;
        }
        Ok(())
    }
}

/// `<target>/` and `<target>.dict`, as libFuzzer and AFL++ take them.
fn export(target: &Target, folder: &Path) -> std::io::Result<()> {
    let seeds = folder.join(target.name());
    fs::create_dir_all(&seeds)?;
    for case in target.seeds().into_iter().map(|bytes| target.lift(bytes)) {
        for call in target.plain_calls(|it| it.weight > 0) {
            let bytes = case.with_call(call).encode();
            fs::write(seeds.join(short_hash(&bytes)), bytes)?;
        }
    }
    let escaped = |token: &[u8]| {
        token.iter().map(|byte| format!("\\x{byte:02x}")).collect::<Vec<_>>().concat()
    };
    // libFuzzer takes no longer word.
    let words =
        target.manifest.tokens.iter().map(|it| &it[..]).filter(|it| (1..=64).contains(&it.len()));
    let mut dictionary = target.format.dictionary().to_owned();
    dictionary
        .extend(words.chain([&b"dest"[..], b"canary"]).map(|it| format!("\"{}\"\n", escaped(it))));
    fs::write(seeds.with_extension("dict"), dictionary)
}

fn row(target: &Target) -> Row {
    let name = |call| {
        let is_a_function = target.entry(call).second_opinion.is_some() && target.source.is_builtin;
        if is_a_function { Some("second opinions in Python") } else { target.reference_name(call) }
    };
    let mut references: Vec<_> = target.calls().filter_map(name).collect();
    references.extend((target.manifest.input == "value").then_some("the readers of what it sends"));
    let mut seen = HashSet::new();
    references.retain(|&it| seen.insert(it));
    let entries = target.manifest.entries.iter().filter(|it| it.weight > 0);
    Row {
        name: target.name().into(),
        about: prose(&target.manifest.about),
        groups: builtin::named(target.name()).map_or(&[], |it| it.groups),
        input: target.format.name,
        reference: if references.is_empty() {
            "no reference".into()
        } else {
            prose(references.join(" and "))
        },
        entry_points: entries.map(|it| prose(&it.api)).collect(),
    }
}

pub fn run(args: &Targets, common: &Common, clock: &Clock) -> Result<Status> {
    let targets = selection::load(&args.targets, &common.open_runtime(clock)?)?;
    if let Some(folder) = &args.export {
        let exported = targets.iter().try_for_each(|target| export(target, folder));
        exported.map_err(|error| usage!("--export {}: {error}", shown(folder)))?;
    }
    common.print(&Listing { schema: 1, targets: targets.iter().map(|it| row(it)).collect() })?;
    Ok(Status::Done)
}
