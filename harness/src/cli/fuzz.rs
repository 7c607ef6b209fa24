//! `stdfuzz fuzz`

use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use stdfuzz_targets::{Case, Target};

use super::args::{Common, Fuzz};
use super::{Status, inputs};
use crate::clock::Clock;
use crate::engine::{self, Plan};
use crate::out::{Area, Out};
use crate::report::{CampaignRecord, Context, Listed, Summary};

const DEFAULT_TIME: Duration = Duration::from_mins(1);

pub fn run(args: &Fuzz, common: &Common, clock: &Clock) -> Result<Status> {
    let mut targets: Vec<&'static Target> = Vec::new();
    for &target in args.targets.iter().flatten() {
        if targets.iter().all(|known| known.name != target.name) {
            targets.push(target);
        }
    }
    let seed_files = inputs::collect(args.seeds.as_slice())?;
    let time = args
        .time
        .or(args.runs.is_none().then_some(DEFAULT_TIME))
        .filter(|&time| time != Duration::MAX);
    let lab = common.open_lab(clock, time)?;
    let out = Out::create(&args.out, &[Area::Corpus, Area::Crashes, Area::Pending, Area::Reports])?;
    let plan = Plan {
        targets,
        required: args.targets.iter().filter(|it| it.len() == 1).map(|it| it[0].name).collect(),
        runs: args.runs,
        jobs: args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from),
        seed: args.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32),
        seeds: seed_files.iter().map(|file| file.cases(None)).collect::<Result<Vec<_>>>()?.concat(),
        out,
    };
    let mut context = Context::announce(&lab);
    let is_fuzzed =
        |seed: &Case| plan.targets.iter().any(|target| target.format.name == seed.format().name);
    if args.seeds.is_some() && !plan.seeds.iter().any(is_fuzzed) {
        context.notice("--seeds holds no file for these targets".into());
    }
    let context = Mutex::new(context);
    let (mut tally, store) = engine::run(&lab, &plan, &context)?;

    tally.seconds = clock.seconds();
    let has_run = tally.execs > 0 || args.runs == Some(0);
    let findings = store.all().map(|(record, folder)| Listed::new(record, folder)).collect();
    let context = context.into_inner().expect("no job panicked");
    let summary = Summary { seed: Some(plan.seed), ..Summary::new(findings, tally, context) };
    common.print(&summary)?;
    if summary.stats.execs > 0 {
        CampaignRecord::save(&summary, &plan.out)?;
    }
    anyhow::ensure!(has_run, "it ended before the first execution; allow more --time");
    Ok(args.fail_on.map_or(Status::Done, |fail_on| fail_on.status(&summary)))
}
