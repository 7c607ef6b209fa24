//! `stdfuzz replay` and `stdfuzz minimize`: the same analysis, of which the second stores the findings.

use anyhow::Result;
use stdfuzz_oracles::Class;

use super::analysis::{Analysis, PROGRESS, analyse};
use super::args::{Common, Minimize, Replay};
use super::exit::Status;
use super::inputs;
use super::sessions::Sessions;
use super::values::FailOn;
use crate::clock::{Clock, Routine};
use crate::error::{Stopped, Usage, shown};
use crate::out::{Area, Out};
use crate::report::{Listed, Outcome, Summary};
use crate::run::Stats;
use crate::terminal::{is_verbose, say};
use crate::triage::accepted::AcceptedList;
use crate::triage::presence::{Recheck, recheck};
use crate::triage::{Store, joined_folders};

pub fn replay(args: &Replay, common: &Common, clock: &Clock) -> Result<Status> {
    let mut inputs = inputs::collect(&args.paths)?;
    let known = args.known.as_deref().map(AcceptedList::read).transpose()?;
    let mut sessions = Sessions::open(common, clock, &args.target)?;
    let target = sessions.targets.first().cloned();
    let (mut stats, mut listed, mut results) = (Stats::default(), Vec::new(), Vec::new());
    let (mut has_run, mut progress) = (true, Routine::every(PROGRESS));
    while let Some(input) = inputs.get(results.len()) {
        if inputs.len() > 1 && (is_verbose() || progress.is_due()) {
            say!("[{}/{}] {}", results.len() + 1, inputs.len(), shown(&input.path));
        }
        let analysis = match analyse(input, target.as_deref(), &mut sessions, &mut stats) {
            Err(error) if error.is::<Stopped>() => Analysis::not_run("the replay was stopped"),
            // One of several that needs another target must not keep the rest from being judged.
            Err(error) if error.is::<Usage>() && inputs.len() > 1 => {
                Analysis::not_run(&error.to_string())
            }
            analysis => analysis?,
        };
        // What the file itself showed, and not what it was reduced to.
        for (finding, effect) in analysis.findings.iter().zip(&analysis.effects) {
            let mut it = Listed::against(known.as_ref(), &finding.record, &input.path);
            it.effect.clone_from(effect);
            listed.push(it);
        }
        has_run &= analysis.has_run;
        let result = analysis.result(input);
        // A fix may have ended only the symptom that stood for the others.
        if input.record.is_some() && matches!(result.result, Outcome::NotReproduced) {
            let mut joined = joined_folders(&input.path);
            joined.retain(|folder| inputs.iter().all(|it| it.path != *folder));
            inputs.extend(inputs::collect(&joined)?);
        }
        results.push(result);
    }
    stats.seconds = clock.seconds();
    let mut summary = Summary { inputs: results, ..Summary::new(listed, stats, sessions.context) };
    let least = if known.is_some() { Class::Unconfirmed } else { Class::SecurityCandidate };
    let status = args.fail_on.unwrap_or(FailOn(Some(least))).judge(&mut summary, has_run);
    common.print(&summary)?;
    Ok(status)
}

pub fn minimize(args: &Minimize, common: &Common, clock: &Clock) -> Result<Status> {
    let input = inputs::single(&args.file)?;
    let mut sessions = Sessions::open(common, clock, &args.target)?;
    let target = sessions.targets.first().cloned();
    let mut store = Store::open(&Out::create(&args.out, &[Area::Crashes])?);
    let (mut stats, mut listed) = (Stats::default(), Vec::new());
    let mut analysis = analyse(&input, target.as_deref(), &mut sessions, &mut stats)?;
    if !analysis.findings.is_empty() {
        recheck(&mut store, &sessions.runtime, Recheck { class: false, presence: false })?;
    }
    for finding in &mut analysis.findings {
        let is_stored = store.save(finding)?.is_some();
        if let Some((record, _)) = store.get(&finding.record.id).filter(|_| !is_stored) {
            say!(
                "note: {} is stored already, with its own input; to keep this one, give another --out",
                record.id
            );
        }
        listed.extend(
            store.get(&finding.record.id).map(|(record, folder)| Listed::new(record, folder)),
        );
    }
    stats.seconds = clock.seconds();
    common.print(&Summary {
        inputs: vec![analysis.result(&input)],
        ..Summary::new(listed, stats, sessions.context)
    })?;
    Ok(Status::done_if(analysis.has_run))
}
