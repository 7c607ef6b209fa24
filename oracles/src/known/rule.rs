//! The form of a known difference.

use stdfuzz_case::{Difference, Exception, Observation, Value};

use crate::Trial;
use crate::blame::Party;

#[derive(Debug)]
pub struct KnownDifference {
    pub name: &'static str,
    /// `None` where neither reader is wrong.
    pub blame: Option<Party>,
    pub reason: &'static str,
    /// What it leaves with no second view, if anything.
    pub gap: Option<&'static str>,
    /// It does not change what is extracted.
    pub is_cosmetic: bool,
    pub(super) when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Cpython,
    Reference,
    /// One route, where others accept.
    Route,
    /// One call of CPython's, where its twin accepts.
    Twin,
}

#[derive(Debug)]
pub(super) enum When {
    /// The values differ at or below one of these paths, and the condition holds.
    Differs(&'static [&'static str], fn(&Place) -> bool),
    /// One side refuses, with one of these phrases in its message or as its type.
    Refuses(Side, &'static [&'static str]),
    RefusesIf(Side, fn(&Exception, &Trial) -> bool),
    /// A reader notes this fact, and has evened the difference out itself.
    Noted(&'static str),
    /// An oracle names it.
    Named,
}

/// A difference, with all that the two readers saw.
pub(crate) struct Place<'a> {
    pub difference: &'a Difference<'a>,
    pub trial: &'a Trial<'a>,
    pub reference: &'a Observation,
}

impl<'a> Place<'a> {
    /// CPython's value and the reference's, with `None` for one that is missing.
    pub(super) fn values(&self) -> [&'a Value; 2] {
        [self.difference.ours, self.difference.theirs].map(|it| it.unwrap_or(&Value::None))
    }

    /// On each side, the item of `members[*]` in which the difference lies.
    pub(super) fn members(&self) -> [&'a Value; 2] {
        let roots = [&self.trial.python.value, &self.reference.value];
        roots.map(|root| self.difference.path.follow(2, root).unwrap_or(&Value::None))
    }

    /// All the members, as the reference lists them.
    pub(super) fn listing(&self) -> &'a [Value] {
        self.reference.value.at("members").items()
    }
}

pub(super) struct Rules {
    /// The references, and the targets, that they are for.
    pub names: &'static [&'static str],
    pub differences: &'static [KnownDifference],
}

pub(super) const fn known(
    name: &'static str,
    blame: Option<Party>,
    when: When,
    reason: &'static str,
) -> KnownDifference {
    KnownDifference { name, blame, reason, gap: None, is_cosmetic: false, when }
}

impl KnownDifference {
    pub(super) const fn leaving(self, gap: &'static str) -> Self {
        Self { gap: Some(gap), ..self }
    }

    pub(super) const fn cosmetic(self) -> Self {
        Self { is_cosmetic: true, ..self }
    }
}
