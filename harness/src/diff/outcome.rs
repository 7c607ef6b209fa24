//! What a closer look at a sighting gives, and the parts that every change has.

use stdfuzz_case::printable;
use stdfuzz_oracles::change::Kind;
use stdfuzz_targets::Case;

use super::change::Change;
use super::sides::{Origin, Sides};
use super::sighting::Sighting;
use super::variants::Fix;
use crate::python::source::{ATHERIS, uses_atheris};

pub enum Outcome {
    /// It did not repeat, or is a change that is known.
    Nothing,
    /// With its hunk, and the finding that it removes.
    New(Option<usize>, Option<Box<Fix>>),
}

pub fn title(sides: &Sides, kind: Kind, subject: &str, origin: Option<&Origin>) -> String {
    let library = printable(&sides.session.target.manifest.library);
    let subject = stdfuzz_case::with_plain_quotes(subject);
    let colon = if subject.is_empty() { "" } else { ": " };
    let place = origin.map(|it| format!(", by way of {}", it.places[0].name()));
    format!("{library} {}{colon}{subject}{}", kind.summary(), place.unwrap_or_default())
}

/// With its call, unless the `next` case has the same.
fn described(case: &Case, next: &Case) -> Vec<String> {
    let call = (case.call != next.call).then(|| format!("as {}", case.call));
    case.describe().into_iter().chain(call).collect()
}

pub fn blank(
    sides: &Sides,
    sighting: &Sighting,
    case: &Case,
    (id, kind, subject): (String, Kind, &str),
    origin: Option<Origin>,
) -> Change {
    let (entry, call) = (sides.session.target.entry(&case.call), &case.call);
    let api = stdfuzz_case::prose(&entry.api);
    Change {
        id,
        title: title(sides, kind, subject, origin.as_ref()),
        target: case.target.clone(),
        kind,
        earlier: sides.earlier.iter().flat_map(|it| described(it, case)).collect(),
        input: case.describe(),
        call: match () {
            () if sides.is_guessed() => api,
            () if api == entry.function => call.to_string(),
            () => format!("{api}, as {call}"),
        },
        before: String::new(),
        after: String::new(),
        also: Vec::new(),
        reference: None,
        is_a_guess: origin.as_ref().is_some_and(|it| !it.is_certain),
        suspects: origin.map(|it| it.places).unwrap_or_default(),
        path: String::new(),
        first_seen_s: sighting.seen_s,
        unconfirmed_because: None,
        finding: None,
        variants: Vec::new(),
        is_meant: false,
        is_sensitive: false,
    }
}

/// Those of a change's folder.
pub fn files(sides: &Sides, case: &Case, script: &str) -> Vec<(&'static str, Vec<u8>)> {
    let mut files =
        vec![("input", case.input.write()), ("case", case.encode()), ("repro.py", script.into())];
    files.extend(sides.earlier.as_ref().map(|it| ("earlier", it.input.write())));
    let code = &sides.session.target.source.files[0].1;
    files.extend(uses_atheris(code).then(|| ("atheris.py", ATHERIS.into())));
    files
}
