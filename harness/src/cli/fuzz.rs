//! `stdfuzz fuzz`

use anyhow::Result;

use super::args::{Common, Fuzz};
use super::campaign::{Campaign, DEFAULT_TIME};
use super::exit::Status;
use super::selection::{self, Named};
use crate::clock::Clock;

pub fn run(args: &Fuzz, common: &Common, clock: &Clock) -> Result<Status> {
    let campaign = Campaign::prepare(&args.search, clock)?;
    let runtime = common.open_runtime(clock)?;
    let targets = selection::load(&args.targets, &runtime)?;
    clock.set_limit(args.search.limit(DEFAULT_TIME));
    let is_named = |name: &str| {
        args.targets.iter().any(|it| matches!(it, Named::Builtins(it) if *it == [name]))
    };
    let required = targets.iter().filter(|it| !it.source.is_builtin || is_named(it.name()));
    let required = required.map(|it| it.name().into()).collect();
    let ended = campaign.run(&runtime, targets, required, Vec::new())?;
    if ended.has_run() || ended.result.is_ok() {
        common.print(&ended.summary)?;
    }
    ended.status()
}
