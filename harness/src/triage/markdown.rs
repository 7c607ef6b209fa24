//! A finding's `report.md`: a few plain sentences, as CPython's security team asks.

use stdfuzz_oracles::{Class, Symptom};
use stdfuzz_targets::Case;

use super::{Record, route_table};
use crate::terminal::inert;

/// An indented block, in which Markdown and HTML are only text.
fn verbatim(lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| format!("    {}\n", inert(line.trim_start())))
        .collect::<Vec<_>>()
        .concat()
}

/// Where a finding of this class goes.
pub fn destination(record: &Record) -> String {
    let published = record.published.as_deref();
    match (record.class, published) {
        (Class::FalsePositive, _) => "A person judged this to be no bug.".into(),
        _ if record.symptom == Symptom::ReferenceFault => "This is for the Rust crate's maintainers, not for CPython.".into(),
        (Class::Unconfirmed, _) => "Do not report this: a step of its confirmation failed.".into(),
        _ if record.target_file.is_some() => "This is for the maintainers of the code that the target calls. If it may be a vulnerability, tell them privately.".into(),
        (Class::CorpusRegression, Some(id)) => format!("This is {id}, in code that should have its fix. If that code is python/cpython's, report it privately, through a GitHub security advisory there. Otherwise tell whoever built or patched it, privately."),
        (_, Some(id)) => format!("This is {id}, which is public and fixed. Upgrade; there is nothing to report."),
        _ if record.is_the_references() => "The other readers agree with CPython, so this is for the Rust crate's maintainers. Tell them privately if the readers see different files.".into(),
        (Class::Hardening, None) if record.symptom == Symptom::CpythonRefuses => "CPython is the stricter reader here, often on purpose. Go to the public tracker only if real tools write such files.".into(),
        (Class::Hardening, None) => "This is a missing defence, not a vulnerability. It can go to the public tracker.".into(),
        (Class::SecurityCandidate, None) => "This may be a vulnerability, and a person must judge the impact. Check it on the newest release and on main, and report it privately, through a GitHub security advisory on python/cpython. If you are unsure, write to security@python.org.".into(),
        (Class::Security | Class::CorpusRegression, None) => "This may be a vulnerability. Check it on the newest release and on main, and report it privately, through a GitHub security advisory on python/cpython.".into(),
    }
}

pub fn markdown(record: &Record, case: &Case) -> String {
    const MOST_RECORDS: usize = 40;
    let options = match &record.call.needs {
        needs if needs.is_empty() => "No option has to differ from its default.".to_owned(),
        _ => format!("It needs options that are not the default: `{}`.", case.call),
    };
    let doubt =
        record.unconfirmed_because.as_ref().map(|doubt| format!("\n{}", verbatim([doubt.clone()])));
    let blame = record.blame.as_ref().filter(|blame| !blame.witnesses.is_empty());
    let blame = blame
        .map(|blame| {
            let reference =
                record.reference.as_ref().map(|it| format!("The reference is {}. ", inert(it)));
            format!("{}At fault: {blame}.\n\n", reference.unwrap_or_default())
        })
        .unwrap_or_default();
    let script = match record.unconfirmed_because {
        Some(_) => "",
        None => {
            "`repro.py` builds this input and a harmless control. It exits 1 if the bug is there, and 0 if not.\n\n"
        }
    };
    let standing = format!("{blame}{}\n{}", destination(record), doubt.unwrap_or_default());
    format!(
        "{}.\n\n\
         The invariant: {} On CPython {}, through {}:\n\n{}\n\
         {options} The input's author controls all of it:\n\n{}\n\
         {script}{standing}",
        record.title.replace('[', "(").replace(']', ")"),
        record.invariant,
        record.interpreter.version,
        record.entry_points.join(", "),
        verbatim(
            [record.effect.clone()]
                .into_iter()
                .chain(record.cost.iter().map(ToString::to_string))
                .chain(route_table(&record.routes))
        ),
        verbatim(case.describe().into_iter().take(MOST_RECORDS)),
    )
}
