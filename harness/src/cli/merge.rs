//! `stdfuzz merge`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Common, Merge};
use super::exit::Status;
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::{Area, Out, Saved, case_files, read_case, seen_on};
use crate::terminal::inert;
use crate::terminal::say;
use crate::triage::{Store, finding_folders};

#[derive(Default, Serialize)]
struct Merged {
    schema: u32,
    new_cases: usize,
    new_findings: usize,
    passed_over: usize,
}

impl Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { new_cases, new_findings, passed_over, .. } = self;
        writeln!(
            f,
            "{new_findings} finding(s) and {new_cases} case(s) taken in; {passed_over} passed over"
        )
    }
}

pub fn run(args: &Merge, common: &Common, clock: &Clock) -> Result<Status> {
    let is_campaign =
        |it: &&std::path::PathBuf| ["corpus", "crashes"].iter().any(|area| it.join(area).is_dir());
    if let Some(other) = args.others.iter().find(|it| !is_campaign(it)) {
        return Err(usage!("{} has neither corpus/ nor crashes/", shown(other)));
    }
    let out = Out::create(&args.out, &[Area::Corpus, Area::Crashes, Area::Pending])?;
    let _lock = out.lock()?;
    let (mut store, mut merged) = (Store::open(&out), Merged { schema: 1, ..Merged::default() });
    let mut pass_over = |path: &std::path::Path, why: anyhow::Error| {
        say!("warning: {} is passed over: {}", shown(path), inert(&format!("{why:#}")));
        merged.passed_over += 1;
    };
    for other in &args.others {
        for folder in finding_folders(&other.join("crashes")) {
            match store.merge(&folder)? {
                Ok(taken) => merged.new_findings += usize::from(taken.is_some()),
                Err(why) => pass_over(&folder, why),
            }
        }
        for area in [Area::Corpus, Area::Pending] {
            for file in case_files(&other.join(area.to_string())) {
                clock.check()?;
                match read_case(&file) {
                    Ok(case) => {
                        merged.new_cases += usize::from(matches!(
                            out.save_case(area, &case, seen_on(&file))?,
                            Saved::New(_)
                        ));
                    }
                    Err(why) => pass_over(&file, why),
                }
            }
        }
    }
    common.print(&merged)?;
    Ok(Status::done_if(merged.passed_over == 0 && store.is_whole()))
}
