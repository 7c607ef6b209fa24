//! `stdfuzz targets`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_targets::TARGETS;

use super::Status;
use super::args::Common;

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

pub fn run(common: &Common) -> Result<Status> {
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
