//! `--seeds`: any folder of real files. Each is read when its turn comes, so the folder can be large.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use stdfuzz_targets::{Case, Target, builtin};
use walkdir::WalkDir;

use super::{MOST_WEIGHT, MemoryPlan};
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::is_litter;
use crate::run::LARGEST_INPUT;
use crate::terminal::say;

#[derive(Default)]
pub struct Seeds(Vec<PathBuf>);

pub struct Seed {
    pub case: Case,
    /// Otherwise it is only tried, since a text can be a value for the protocol targets.
    pub is_recognised: bool,
}

impl Seeds {
    pub fn find(top: &Path, clock: &Clock) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| usage!("--seeds {}: {cause}", shown(top));
        let metadata = top.metadata().map_err(|error| refuse(&error))?;
        if metadata.is_file() {
            check_size(metadata.len()).map_err(|error| refuse(&error))?;
        }
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_beside_a_case = entry.path().with_file_name("finding.json").exists();
            entry.depth() == 0
                || !is_litter(entry.path()) && (!is_beside_a_case || entry.file_name() == "case")
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(top)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
        {
            clock.check()?;
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => {
                    say!("warning: a seed is passed over: {}", shown(error.to_string().as_ref()));
                }
            }
        }
        if files.is_empty() { Err(refuse(&"it holds no files")) } else { Ok(Self(files)) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One job's part of the files. The others get what is new in them through the corpus.
    pub fn part(&self, job: usize, jobs: usize) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().skip(job).step_by(jobs)
    }
}

/// What the file is to each of `targets` that can use it.
pub fn read(file: &Path, targets: &[&Target], memory: MemoryPlan) -> Result<Vec<Seed>> {
    let size = file.metadata()?.len();
    check_size(size)?;
    anyhow::ensure!(size <= memory.largest_seed(), "it is too large for --memory");
    let bytes = fs::read(file)?;
    if Case::is_encoded(&bytes) {
        let case = Case::decode(&bytes)?;
        let adopted = targets.iter().filter_map(|it| it.adopt(case.clone()));
        return Ok(adopted.map(|case| Seed { case, is_recognised: true }).collect());
    }
    let meant =
        builtin::recognising(&bytes, &file.extension().unwrap_or_default().to_string_lossy());
    let seed = |target: &&Target| {
        // Nothing but its user can say what is meant for a user's target, or for one that takes any text.
        let is_chosen = !target.source.is_builtin
            || (targets.len() == 1 && target.format.is_flat() && meant.is_empty());
        let is_recognised = is_chosen || meant.iter().any(|it| it.name == target.family());
        let is_tried = is_recognised || (meant.is_empty() && size <= MOST_WEIGHT / 4);
        is_tried.then(|| Seed { case: target.lift(&bytes), is_recognised })
    };
    Ok(targets.iter().filter_map(seed).collect())
}

fn check_size(size: u64) -> Result<()> {
    anyhow::ensure!(
        size <= LARGEST_INPUT,
        "it is over the size limit of {} MiB",
        LARGEST_INPUT >> 20
    );
    Ok(())
}
