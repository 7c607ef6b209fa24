//! What an oracle can say.

use crate::Hit;
use crate::known::KnownDifference;

#[derive(Clone, Debug)]
pub enum Verdict {
    Agree,
    /// Another oracle, or the ending, says what happened.
    NotComparable(String),
    /// A part that should have been compared was not.
    NotExamined(String),
    Known(&'static KnownDifference),
    Hit(Hit),
}

impl From<Hit> for Verdict {
    fn from(hit: Hit) -> Self {
        Self::Hit(hit)
    }
}

impl Verdict {
    pub fn hit(&self) -> Option<&Hit> {
        match self {
            Self::Hit(hit) => Some(hit),
            _ => None,
        }
    }

    /// Adds it, unless there is one of its kind.
    pub(crate) fn join(self, verdicts: &mut Vec<Self>) {
        let is_alike = |other: &Self| match (&self, other) {
            (Self::Hit(one), Self::Hit(other)) => one.is_like(other),
            (Self::Known(one), Self::Known(other)) => one.name == other.name,
            (Self::NotExamined(one), Self::NotExamined(other)) => one == other,
            _ => false,
        };
        if !verdicts.iter().any(is_alike) {
            verdicts.push(self);
        }
    }

    /// `verdicts`, or agreement if there are none.
    pub(crate) fn or_agree(verdicts: Vec<Self>) -> Vec<Self> {
        if verdicts.is_empty() { vec![Self::Agree] } else { verdicts }
    }
}
