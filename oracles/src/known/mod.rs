//! The differences that are counted instead of reported.
//!
//! A rule explains one difference, and the rest of the input is still compared. Each has a
//! fixture in `harness/tests/suite/differences.rs`.

mod archive;
mod codecs;
mod documents;
mod formats;
mod mail;
mod markup;
mod protocols;
mod rule;
mod tar;
mod web;
mod zip;

use stdfuzz_case::{Exception, Observation};

use crate::Trial;
pub(crate) use protocols::RAW_VALUE;
pub use rule::KnownDifference;
pub(crate) use rule::{Place, Side};
use rule::{Rules, When};
pub(crate) use tar::{ANY_HARD_LINK, FIFO_BLOCKS};

static RULES: [&Rules; 20] = [
    &tar::RULES,
    &zip::RULES,
    &codecs::RULES,
    &documents::JSON,
    &documents::TOML,
    &markup::HTML,
    &markup::XML,
    &protocols::WSGI,
    &formats::BASE64,
    &formats::QUOPRI,
    &formats::CSV,
    &formats::PUNYCODE,
    &formats::DATETIME,
    &formats::PATH,
    &formats::URLJOIN,
    &web::REQUEST,
    &web::SET_COOKIE,
    &web::LOCATION,
    &web::SHELL,
    &mail::RULES,
];

fn rules(name: &str) -> Option<&'static Rules> {
    RULES.into_iter().find(|rules| rules.names.contains(&name))
}

fn differences(name: &str) -> impl Iterator<Item = &'static KnownDifference> + use<> {
    rules(name).into_iter().flat_map(|it| it.differences)
}

pub fn all() -> Vec<&'static KnownDifference> {
    let of_rules = RULES.into_iter().flat_map(|it| it.differences);
    [&ANY_HARD_LINK, &FIFO_BLOCKS, &RAW_VALUE].into_iter().chain(of_rules).collect()
}

pub(crate) fn excusing(name: &str, place: &Place) -> Option<&'static KnownDifference> {
    let pattern = place.difference.path.pattern();
    let leads_there = |path: &&str| {
        let rest = pattern.strip_prefix(path);
        path.is_empty() || rest.is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    };
    differences(name).find(|it| {
        matches!(it.when, When::Differs(paths, holds) if paths.iter().any(leads_there) && holds(place))
    })
}

pub(crate) fn by_fact(
    name: &str,
    readers: [&Observation; 2],
) -> impl Iterator<Item = &'static KnownDifference> {
    let is_noted = move |fact| readers.iter().any(|it| it.notes.has(fact));
    differences(name).filter(move |it| matches!(it.when, When::Noted(fact) if is_noted(fact)))
}

fn says(exception: &Exception, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| exception.message.contains(phrase) || exception.kind == *phrase)
}

pub(crate) fn refusal(
    name: &str,
    by: Side,
    exception: &Exception,
    trial: &Trial,
) -> Option<&'static KnownDifference> {
    differences(name).find(|it| match it.when {
        When::Refuses(side, phrases) => side == by && says(exception, phrases),
        When::RefusesIf(side, holds) => side == by && holds(exception, trial),
        _ => false,
    })
}
