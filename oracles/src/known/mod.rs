//! The differences that are counted instead of reported.
//!
//! A rule explains one difference, and the rest of the input is still compared. Each has a
//! fixture in `harness/tests/suite/differences.rs`.

mod codecs;
mod tar;
mod zip;

use stdfuzz_case::{Exception, Member};

use crate::blame::Party;

#[derive(Debug)]
pub struct Difference {
    pub name: &'static str,
    /// `None` where neither reader is wrong.
    pub blame: Option<Party>,
    pub reason: &'static str,
}

impl Difference {
    /// What it keeps from being examined, if anything.
    pub fn gap(&self) -> Option<&'static str> {
        tar::GAPS.iter().find(|(it, _)| it.name == self.name).map(|&(_, gap)| gap)
    }
}

pub static TAR_FILTER_HARD_LINK: Difference = Difference {
    name: "tar-filter-hard-link",
    blame: None,
    reason: "The tar filter is documented to allow any link target, so a hard link may reach an \
             outside file, and its attributes and later writes reach that file too.",
};

pub static FIFO_BLOCKS: Difference = Difference {
    name: "tar-fifo-blocks",
    blame: None,
    reason: "The tar filter is documented to allow FIFOs and later members overwrite earlier ones, \
             so a file named like a FIFO waits for a reader.",
};

pub static CODED_VALUE: Difference = Difference {
    name: "cookie-coded-value",
    blame: None,
    reason: "The documentation of Morsel.coded_value says that it is what should be sent, so its \
             delimiters are the caller's. Control characters in it are still reported.",
};

pub static HOP_BY_HOP: Difference = Difference {
    name: "wsgi-hop-by-hop",
    blame: None,
    reason: "PEP 3333, under Other HTTP Features, has a server refuse an application's hop-by-hop \
             headers. The Headers class serves servers too, and accepts them.",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Cpython,
    Reference,
}

/// One reader refuses, with a message that holds one of these phrases, and the other accepts.
struct Refusal {
    difference: Difference,
    by: Side,
    phrases: &'static [&'static str],
}

/// Two listings that can be compared field by field.
pub struct View {
    /// CPython's.
    pub seen: Vec<Member>,
    /// The reference's, with CPython's value wherever a known difference explains it.
    pub expected: Vec<Member>,
    pub explained: Vec<&'static Difference>,
}

impl View {
    fn explain(&mut self, difference: &'static Difference) {
        if !self.explained.iter().any(|known| known.name == difference.name) {
            self.explained.push(difference);
        }
    }

    /// Applies `rule` to each pair of members. It returns whether it changed the expected one.
    fn even_out(
        &mut self,
        difference: &'static Difference,
        rule: impl Fn(&Member, &mut Member) -> bool,
    ) {
        let changed = self
            .seen
            .iter()
            .zip(&mut self.expected)
            .filter_map(|(seen, expected)| rule(seen, expected).then_some(()));
        if changed.count() > 0 {
            self.explain(difference);
        }
    }
}

struct Rules {
    formats: &'static [&'static str],
    align: fn(&mut View),
    in_views: &'static [&'static Difference],
    refusals: &'static [Refusal],
    /// The parts of the format by which other refusals are grouped, each with the phrases that
    /// point to it. The last takes what is left.
    areas: &'static [(&'static str, &'static [&'static str])],
}

static FORMATS: [&Rules; 3] = [&tar::RULES, &zip::RULES, &codecs::RULES];

fn rules(format: &str) -> Option<&'static Rules> {
    FORMATS.into_iter().find(|rules| rules.formats.contains(&format))
}

pub fn all() -> Vec<&'static Difference> {
    let of_format = |rules: &'static Rules| {
        rules
            .in_views
            .iter()
            .copied()
            .chain(rules.refusals.iter().map(|refusal| &refusal.difference))
    };
    [&TAR_FILTER_HARD_LINK, &FIFO_BLOCKS, &CODED_VALUE, &HOP_BY_HOP]
        .into_iter()
        .chain(FORMATS.into_iter().flat_map(of_format))
        .collect()
}

pub(crate) fn align(format: &str, python: &[Member], reference: &[Member]) -> View {
    let mut view =
        View { seen: python.to_vec(), expected: reference.to_vec(), explained: Vec::new() };
    if let Some(rules) = rules(format) {
        (rules.align)(&mut view);
    }
    view
}

fn says(exception: &Exception, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| exception.message.contains(phrase) || exception.kind == *phrase)
}

/// The readers check a malformed archive in another order and with other words, so a finding
/// for each message would be dozens that all say "this one is stricter here".
pub(crate) fn area(format: &str, exception: &Exception) -> &'static str {
    let areas = rules(format).map_or(&[][..], |rules| rules.areas);
    let area = areas.iter().find(|(_, phrases)| says(exception, phrases)).or(areas.last());
    area.map_or("malformed input", |(name, _)| name)
}

pub(crate) fn refusal(
    format: &str,
    by: Side,
    exception: &Exception,
) -> Option<&'static Difference> {
    let refusal =
        rules(format)?.refusals.iter().find(|it| it.by == by && says(exception, it.phrases))?;
    Some(&refusal.difference)
}
