//! `stdfuzz fuzz`

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use stdfuzz_oracles::Class;
use strum::VariantArray;

use super::args::{Common, Fuzz};
use super::exit::Status;
use super::selection::{self, Named};
use super::values::FailOn;
use crate::clock::Clock;
use crate::engine::{self, MemoryPlan, Parts, Plan, Seeds};
use crate::error::{Stopped, shown, usage};
use crate::out::{Area, Out, entries, read_case};
use crate::report::{CampaignRecord, Context, Listed, Summary};
use crate::triage::Store;
use crate::triage::accepted::AcceptedList;
use crate::triage::presence::{Recheck, recheck};

const DEFAULT_TIME: Duration = Duration::from_mins(1);

pub fn time_limit(time: Option<Duration>, runs: Option<u64>) -> Duration {
    time.unwrap_or(if runs.is_some() { Duration::MAX } else { DEFAULT_TIME })
}

pub fn seed_or_random(seed: Option<u64>) -> u64 {
    seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32)
}

pub fn run(args: &Fuzz, common: &Common, clock: &Clock) -> Result<Status> {
    let seeds =
        args.seeds.as_deref().map(|it| Seeds::find(it, clock)).transpose()?.unwrap_or_default();
    let known = args.known.as_deref().map(AcceptedList::read).transpose()?;
    let memory = MemoryPlan::for_this_machine(args.memory, args.jobs.map(usize::from))?;
    let runtime = common.open_runtime(clock)?;
    let targets = selection::load(&args.targets, &runtime)?;
    clock.set_limit(time_limit(args.time, args.runs));
    let out = Out::create(&args.out, Area::VARIANTS)?;
    let _lock = out.lock()?;
    let out = out.bounded_to(args.max_disk);
    if out.disk_used() > args.max_disk {
        let used = bytesize::ByteSize(out.disk_used());
        return Err(usage!(
            "--out holds {used}, which is over --max-disk; raise it, delete inbox/, or run `stdfuzz cmin`"
        ));
    }
    let is_named = |name: &str| {
        args.targets.iter().any(|it| matches!(it, Named::Builtins(it) if *it == [name]))
    };
    let required = targets.iter().filter(|it| !it.source.is_builtin || is_named(it.name()));
    let plan = Arc::new(Plan {
        required: required.map(|it| it.name().into()).collect(),
        targets,
        runs: args.runs,
        memory,
        seed: seed_or_random(args.seed),
        parts: Parts::without(&args.without),
        seeds,
        out,
    });
    let context = Context::announce(&runtime);
    let mut store = Store::open(&plan.out);
    let fail_on = args.fail_on.unwrap_or(FailOn(known.as_ref().map(|_| Class::Unconfirmed)));
    let wanted = Recheck { class: fail_on.0.is_some(), presence: known.is_some() };
    // Before the campaign, which may store a damaged finding afresh and without its history.
    let mut gaps: Vec<_> = store.damaged().map(Into::into).collect();
    let waiting =
        plan.targets.iter().flat_map(|it| entries(&plan.out.folder(Area::Pending, it.name())));
    let unread = waiting.filter(|file| read_case(file).is_err());
    gaps.extend(unread.map(|file| format!("the waiting hit {} cannot be read", shown(&file))));
    match recheck(&mut store, &runtime, wanted) {
        // Then so is the campaign, which says so.
        Err(error) if error.is::<Stopped>() => {}
        untold => {
            gaps.extend(untold?.iter().map(|id| format!("could not tell whether {id} reproduces")));
        }
    }
    let mut outcome = engine::run(&runtime, &plan, store, context);
    let mut context = outcome.context;
    let has_run = outcome.stats.execs > 0;
    if !has_run && let Err(error) = outcome.result {
        return Err(error);
    }
    if has_run && !plan.seeds.is_empty() && outcome.stats.seeds == 0 {
        context.notice("no file of --seeds was recognised as one for these targets".into());
    }

    if fail_on.0.is_some() {
        gaps.extend(context.blind_spots.iter().cloned());
    }
    if outcome.unjudged.zip(fail_on.0).is_some_and(|(class, least)| class >= least) {
        gaps.push("the time was up before a new kind of hit was reduced; run it again".into());
    }
    for gap in &gaps {
        context.notice(gap.clone());
    }
    outcome.stats.seconds = clock.seconds();
    let findings =
        outcome.store.all().map(|(it, folder)| Listed::against(known.as_ref(), it, folder));
    let is_here = args.out.as_os_str() == ".";
    let mut summary = Summary {
        seed: Some(plan.seed),
        out_flag: if is_here { String::new() } else { format!(" --out {}", shown(&args.out)) },
        ..Summary::new(findings.collect(), outcome.stats, context)
    };
    let status = fail_on.judge(&mut summary, has_run && gaps.is_empty());
    let recorded = if has_run { CampaignRecord::save(&summary, &plan.out) } else { Ok(()) };
    common.print(&summary)?;
    outcome.result.and(recorded)?;
    if matches!(status, Status::NotAnalysed) {
        let more = if args.runs == Some(0) { "--runs" } else { "--time" };
        ensure!(has_run, "it ended before the first execution; allow more {more}");
        ensure!(gaps.is_empty(), "not everything could be judged; see the notices");
    }
    Ok(status)
}
