//! `stdfuzz __speed`: what an execution of the search costs, with every oracle on.

use std::hint::black_box;

use anyhow::Result;
use serde_json::{Map, json};
use stdfuzz_case::Call;

use super::args::{Common, Speed};
use super::common::print;
use super::exit::Status;
use crate::clock::Clock;
use crate::engine::{BATCH, signals};
use crate::machine;
use crate::run::{Session, Stats};
use crate::triage;

pub fn run(args: &Speed, common: &Common, clock: &Clock) -> Result<Status> {
    let runtime = common.open_runtime(clock)?;
    let (target, mut cases) = (args.target.load(&runtime)?, Vec::new());
    for seed in target.seeds() {
        for entry in &target.manifest.entries {
            cases.extend(std::iter::repeat_n(
                target.lift(seed).with_call(Call::new(&entry.name)),
                entry.weight,
            ));
        }
    }
    let mut session = Session::start(&runtime, &target)?;
    let mut stats = Stats::default();
    let mut round = |session: &mut Session| {
        for batch in cases.chunks(BATCH) {
            for (mut prepared, case) in session.run_ahead(batch)?.into_iter().zip(batch) {
                let examination = session.examine(&mut prepared, &case.call)?;
                stats.count(&examination);
                black_box(signals::of(case, &examination));
            }
        }
        anyhow::Ok(())
    };
    let cpu_seconds = |session: &Session| {
        session.processes().chain([std::process::id()]).map(machine::cpu_seconds).sum::<f64>()
    };
    // The first round starts the reference, and imports the codecs.
    round(&mut session)?;
    let before = cpu_seconds(&session);
    (0..args.rounds).try_for_each(|_| round(&mut session))?;
    let cpu_s = cpu_seconds(&session) - before;

    let calls = target.calls().map(|call| {
        let entry = target.entry(call);
        let chance = |(option, values): &(String, Vec<_>)| match values.len() {
            1 => 1.0,
            count if call.options.contains_key(option) => 0.2 / (count - 1) as f64,
            _ => 0.8,
        };
        let arguments =
            target.arguments(call).into_iter().map(|(name, it)| (name, triage::json(it)));
        json!({
            "entry": entry.name,
            "function": entry.function,
            "options": call.options,
            "arguments": arguments.collect::<Map<_, _>>(),
            "script": entry.is_scripted.then_some(&target.manifest.script),
            "reference": entry.reference,
            "weight": if call.options.is_empty() { entry.weight } else { 0 },
            // In proportion to how often the search draws it.
            "share": entry.weight as f64 * entry.options.iter().map(chance).product::<f64>(),
        })
    });
    let execs = args.rounds * cases.len() as u64;
    let result = json!({"execs": execs, "cpu_s": cpu_s, "calls": calls.collect::<Vec<_>>()});
    print(format!("{result}\n"))?;
    Ok(Status::Done)
}
