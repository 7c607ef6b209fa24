//! `stdfuzz __speed`: what an execution of the search costs, with every oracle on.

use std::hint::black_box;

use anyhow::Result;
use serde_json::{Map, json};
use stdfuzz_case::{Call, Value};
use stdfuzz_targets::Case;

use super::args::{Common, Speed};
use super::{Status, print};
use crate::clock::Clock;
use crate::engine::{BATCH, Tally, signals};
use crate::machine;
use crate::run::Session;

pub fn run(args: &Speed, common: &Common, clock: &Clock) -> Result<Status> {
    let format = args.target.format;
    let mut cases = Vec::new();
    for seed in args.target.seeds() {
        for entry in format.entries {
            let case = Case::lift(args.target, seed).with_call(Call::new(entry.name));
            cases.extend(std::iter::repeat_n(case, entry.weight));
        }
    }
    let mut session = Session::start(&common.open_lab(clock, None)?, format)?;
    let (mut tally, mut map) = (Tally::default(), vec![0; signals::MAP_SIZE]);
    let mut round = |session: &mut Session| {
        for batch in cases.chunks(BATCH) {
            for (mut subject, case) in session.run_ahead(batch)?.into_iter().zip(batch) {
                let examination = session.examine(&mut subject, &case.call)?;
                tally.count(&examination);
                signals::fill(black_box(&mut map), case, &examination);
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

    let calls = format.entries.iter().map(|entry| {
        let plain = |(name, value): (&str, Value)| match value {
            Value::Flag(flag) => (name.to_owned(), json!(flag)),
            Value::Number(number) => (name.to_owned(), json!(number)),
            Value::Text(text) => (name.to_owned(), json!(text)),
        };
        let arguments = format.arguments(&Call::new(entry.name)).into_iter().map(plain);
        json!({"entry": entry.name, "arguments": arguments.collect::<Map<_, _>>(), "weight": entry.weight})
    });
    let execs = args.rounds * cases.len() as u64;
    let result = json!({"execs": execs, "cpu_s": cpu_s, "calls": calls.collect::<Vec<_>>()});
    print(format!("{result}\n"))?;
    Ok(Status::Done)
}
