//! `stdfuzz fuzz`

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use stdfuzz_oracles::Class;
use stdfuzz_targets::TARGETS;
use strum::VariantArray;

use super::Status;
use super::args::{Common, Fuzz};
use super::values::{FailOn, distinct};
use crate::clock::Clock;
use crate::engine::{self, Aids, MemoryPlan, Plan, Seeds};
use crate::error::{Stopped, usage};
use crate::out::{Area, Out, read_case};
use crate::report::{CampaignRecord, Context, Listed, Summary};
use crate::run::{Lab, Session};
use crate::triage::known::Known;
use crate::triage::{Store, is_present};

const DEFAULT_TIME: Duration = Duration::from_mins(1);

pub fn run(args: &Fuzz, common: &Common, clock: &Clock) -> Result<Status> {
    let seeds =
        args.seeds.as_deref().map(|it| Seeds::find(it, clock)).transpose()?.unwrap_or_default();
    let known = args.known.as_deref().map(Known::read).transpose()?;
    let memory = MemoryPlan::for_this_machine(args.memory, args.jobs.map(usize::from))?;
    let time = args
        .time
        .or(args.runs.is_none().then_some(DEFAULT_TIME))
        .filter(|&time| time != Duration::MAX);
    let lab = common.open_lab(clock, time)?;
    let out = Out::create(&args.out, Area::VARIANTS)?;
    let _lock = out.lock()?;
    let out = out.bounded_to(args.max_disk);
    if out.disk_used() > args.max_disk {
        let used = bytesize::ByteSize(out.disk_used());
        return Err(usage!(
            "--out holds {used}, which is over --max-disk; raise it, delete inbox/, or run `stdfuzz cmin`"
        ));
    }
    let plan = Arc::new(Plan {
        targets: distinct(&args.targets),
        required: args.targets.iter().filter(|it| it.len() == 1).map(|it| it[0].name).collect(),
        runs: args.runs,
        memory,
        seed: args.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32),
        aids: Aids::without(&args.without),
        seeds,
        out,
    });
    let mut context = Context::announce(&lab);
    let mut store = Store::open(&plan.out);
    if known.is_some() {
        // If it is stopped, so is the campaign, which says so.
        recheck(&mut store, &lab, &mut context)
            .or_else(|error| if error.is::<Stopped>() { Ok(()) } else { Err(error) })?;
    }
    let mut outcome = engine::run(&lab, &plan, store, context);
    let mut context = outcome.context;
    let has_run = outcome.tally.execs > 0;
    if !has_run && let Err(error) = outcome.result {
        return Err(error);
    }
    if has_run && !plan.seeds.is_empty() && outcome.tally.seeds == 0 {
        context.notice("no file of --seeds was recognised as one for these targets".into());
    }

    outcome.tally.seconds = clock.seconds();
    let findings =
        outcome.store.all().map(|(it, folder)| Listed::against(known.as_ref(), it, folder));
    let summary = Summary {
        seed: Some(plan.seed),
        ..Summary::new(findings.collect(), outcome.tally, context)
    };
    let recorded = if has_run { CampaignRecord::save(&summary, &plan.out) } else { Ok(()) };
    common.print(&summary)?;
    outcome.result.and(recorded)?;
    // `--runs 0` asks only for the stored findings and hits to be dealt with.
    let is_done = has_run || (args.runs == Some(0) && lab.clock.check().is_ok());
    let why = if clock.check().is_ok() { "; allow more --time" } else { "" };
    ensure!(is_done, "it ended before the first execution{why}");
    let status =
        args.fail_on.unwrap_or(FailOn(known.as_ref().map(|_| Class::Unconfirmed))).status(&summary);
    ensure!(
        known.is_none() || !matches!(status, Status::Done) || outcome.store.unreadable.is_empty(),
        "a finding under --out cannot be read, so --known cannot vouch for it"
    );
    Ok(status)
}

/// Notes which of the stored findings have gone, and which have come back.
fn recheck(store: &mut Store, lab: &Arc<Lab>, context: &mut Context) -> Result<()> {
    let stored: Vec<_> =
        store.all().filter(|(it, _)| it.class != Class::Unconfirmed).cloned().collect();
    for target in TARGETS {
        let mut its = stored.iter().filter(|(record, _)| record.target == target.name).peekable();
        if its.peek().is_none() {
            continue;
        }
        let mut session = Session::start(lab, target.format)?;
        for (record, folder) in its {
            let case = read_case(&folder.join("case")).ok();
            let case = case.filter(|case| case.format().name == target.format.name);
            match case.map(|case| is_present(&mut session, record, &case)).transpose()?.flatten() {
                Some(is_there) => store.note_presence(&record.id, is_there)?,
                None => {
                    context
                        .notice(format!("could not tell whether {} still reproduces", record.id));
                }
            }
        }
    }
    Ok(())
}
