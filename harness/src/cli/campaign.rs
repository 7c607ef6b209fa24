//! A campaign from its flags to its verdict, for `fuzz` and `scan`.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use stdfuzz_oracles::Class;
use stdfuzz_targets::Target;
use strum::VariantArray;

use super::args::Search;
use super::exit::Status;
use super::values::FailOn;
use crate::clock::Clock;
use crate::engine::{self, MemoryPlan, Parts, Plan, Reached, Seeds};
use crate::error::{Stopped, shown, usage};
use crate::out::{Area, Out, entries, read_case};
use crate::report::{CampaignRecord, Context, Listed, Summary};
use crate::run::Runtime;
use crate::triage::Store;
use crate::triage::accepted::AcceptedList;
use crate::triage::presence::{Recheck, recheck};

pub const DEFAULT_TIME: Duration = Duration::from_mins(1);

pub fn time_limit(time: Option<Duration>, runs: Option<u64>, default: Duration) -> Duration {
    time.unwrap_or(if runs.is_some() { Duration::MAX } else { default })
}

pub fn seed_or_random(seed: Option<u64>) -> u64 {
    seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32)
}

impl Search {
    pub fn limit(&self, default: Duration) -> Duration {
        time_limit(self.time, self.runs, default)
    }
}

pub struct Campaign<'a> {
    args: &'a Search,
    seeds: Seeds,
    known: Option<AcceptedList>,
    memory: MemoryPlan,
}

pub struct Ended {
    pub summary: Summary,
    pub store: Arc<Store>,
    pub reached: Reached,
    /// What ended it early, if anything did.
    pub result: Result<()>,
    status: Status,
    has_gaps: bool,
    /// The flag that would have let it run.
    bound: &'static str,
}

impl<'a> Campaign<'a> {
    /// Reads what the flags name, before any interpreter starts.
    pub fn prepare(args: &'a Search, clock: &Clock) -> Result<Self> {
        let seeds = args.seeds.as_deref().map(|it| Seeds::find(it, clock)).transpose()?;
        let known = args.known.as_deref().map(AcceptedList::read).transpose()?;
        let memory = MemoryPlan::for_this_machine(args.memory, args.jobs.map(usize::from))?;
        Ok(Self { args, seeds: seeds.unwrap_or_default(), known, memory })
    }

    pub fn jobs(&self) -> usize {
        self.memory.jobs
    }

    /// The interpreter must have the `required` targets. What `unexamined` says keeps a gate from passing.
    pub fn run(
        self,
        runtime: &Arc<Runtime>,
        targets: Vec<Arc<Target>>,
        required: Vec<String>,
        unexamined: Vec<String>,
    ) -> Result<Ended> {
        let Self { args, seeds, known, memory } = self;
        let out = Out::create(&args.out, Area::VARIANTS)?;
        let _lock = out.lock()?;
        let out = out.bounded_to(args.max_disk);
        if out.disk_used() > args.max_disk {
            let used = bytesize::ByteSize(out.disk_used());
            return Err(usage!(
                "--out holds {used}, which is over --max-disk; raise it, delete inbox/, or run `stdfuzz cmin`"
            ));
        }
        let (seed, parts) = (seed_or_random(args.seed), Parts::without(&args.without));
        let plan =
            Arc::new(Plan { targets, required, runs: args.runs, memory, seed, parts, seeds, out });
        let mut context = Context::announce(runtime);
        for gap in &unexamined {
            context.notice(gap.clone());
        }
        context.blind_spots.extend(unexamined);
        let mut store = Store::open(&plan.out);
        store.false_positives.extend(known.iter().flat_map(AcceptedList::false_positives));
        let fail_on = args.fail_on.unwrap_or(FailOn(known.as_ref().map(|_| Class::Unconfirmed)));
        let wanted = Recheck { class: fail_on.0.is_some(), presence: known.is_some() };
        let mut gaps = check_what_is_stored(&mut store, runtime, &plan, wanted)?;

        let mut outcome = engine::run(runtime, &plan, store, context);
        let (mut context, has_run) = (outcome.context, outcome.stats.execs > 0);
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
        outcome.stats.seconds = runtime.clock.seconds();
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
        Ok(Ended {
            summary,
            store: outcome.store,
            reached: outcome.reached,
            result: outcome.result.and(recorded),
            status,
            has_gaps: !gaps.is_empty(),
            bound: if args.runs == Some(0) { "--runs" } else { "--time" },
        })
    }
}

/// Returns what cannot be judged. It comes before the campaign, which may store a damaged finding
/// afresh and without its history.
fn check_what_is_stored(
    store: &mut Store,
    runtime: &Arc<Runtime>,
    plan: &Plan,
    wanted: Recheck,
) -> Result<Vec<String>> {
    let mut gaps: Vec<_> = store.damaged().map(Into::into).collect();
    let waiting =
        plan.targets.iter().flat_map(|it| entries(&plan.out.folder(Area::Pending, it.name())));
    let unread = waiting.filter(|file| read_case(file).is_err());
    gaps.extend(unread.map(|file| format!("the waiting hit {} cannot be read", shown(&file))));
    match recheck(store, runtime, wanted) {
        // Then so is the campaign, which says so.
        Err(error) if error.is::<Stopped>() => {}
        untold => {
            gaps.extend(untold?.iter().map(|id| format!("could not tell whether {id} reproduces")));
        }
    }
    Ok(gaps)
}

impl Ended {
    pub fn has_run(&self) -> bool {
        self.summary.stats.execs > 0
    }

    pub fn status(self) -> Result<Status> {
        let has_run = self.has_run();
        self.result?;
        if matches!(self.status, Status::NotAnalysed) {
            ensure!(has_run, "it ended before the first execution; allow more {}", self.bound);
            ensure!(!self.has_gaps, "not everything could be judged; see the notices");
        }
        Ok(self.status)
    }
}
