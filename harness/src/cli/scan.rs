//! `stdfuzz scan`

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use stdfuzz_targets::Target;
use stdfuzz_targets::builtin::BUILTINS;

use super::args::{Common, Scan};
use super::campaign::Campaign;
use super::exit::Status;
use super::selection::{self, Named};
use crate::clock::Clock;
use crate::error::usage;
use crate::python::checkout;
use crate::run::Runtime;
use crate::scan::{self, Report, Verdict};
use crate::terminal::say;

const DEFAULT_TIME: Duration = Duration::from_mins(10);

pub fn run(args: &Scan, common: &Common, clock: &Clock) -> Result<Status> {
    let (common, search) = (completed(args, common)?, &args.search);
    let campaign = Campaign::prepare(search, clock)?;
    let mut runtime = common.open_sides(clock)?;
    clock.set_limit(search.limit(DEFAULT_TIME));
    let mut places = scan::list(&runtime, campaign.jobs())?;
    let unread = places.iter().filter(|it| it.result == Verdict::AnalysisError).count();
    say!("places: {}", places.len() - unread);
    runtime.watched = scan::watched(&places);
    let runtime = Arc::new(runtime);

    let mut gaps: Vec<_> =
        (unread > 0).then(|| format!("{unread} file(s) could not be parsed")).into_iter().collect();
    let targets = load_targets(&args.target, &runtime, &mut gaps)?;
    let ended = campaign.run(&runtime, targets.clone(), Vec::new(), gaps)?;
    scan::judge(&mut places, &ended.reached, &targets, ended.store.all().map(|it| &it.0));
    common.print(&Report { summary: &ended.summary, places: &places })?;
    ended.status()
}

/// One broken module must not keep the others from being examined, so its targets are only `gaps`.
fn load_targets(
    named: &[Named],
    runtime: &Arc<Runtime>,
    gaps: &mut Vec<String>,
) -> Result<Vec<Arc<Target>>> {
    let is_named = |name: &&str| {
        named.iter().any(|it| matches!(it, Named::Builtins(names) if names.contains(name)))
    };
    let names: Vec<_> = BUILTINS.iter().map(|it| it.name).filter(is_named).collect();
    let files = named.iter().filter(|it| matches!(it, Named::File(_)));
    let mut targets = selection::load(files, runtime)?;
    for (name, loaded) in names.iter().zip(selection::load_each(&names, runtime)) {
        match loaded {
            Ok(target) => targets.push(target),
            Err(error) => {
                let why = format!("{error:#}");
                let why = why.lines().last().unwrap_or_default();
                gaps.push(format!("the {name} target was not examined: {why}"));
            }
        }
    }
    Ok(targets)
}

/// With what a checkout stands for.
fn completed(args: &Scan, given: &Common) -> Result<Common> {
    let mut common = given.clone();
    if args.checkout.is_some() && given.stdlib.is_some() {
        return Err(usage!("give the library as CHECKOUT or as --stdlib, not as both"));
    }
    let named = args.checkout.clone().or(given.stdlib.clone());
    let top = named.or_else(|| checkout::around(Path::new(".")));
    if let Some(top) = top.as_ref().filter(|it| it.join("Lib").is_dir()) {
        common.stdlib = Some(top.join("Lib"));
        if given.python == Path::new("python3") {
            common.python = checkout::interpreter(top).unwrap_or(common.python);
        }
    } else {
        common.stdlib = top;
    }
    Ok(common)
}
