//! What an oracle can say.

use stdfuzz_case::{Observation, printable};

use crate::known::KnownDifference;
use crate::{Class, Oracle, Symptom};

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub symptom: Symptom,
    /// Where in the library it happened. Hits at different sites are reduced apart.
    pub site: String,
    /// Set when the observation alone names the cause, whatever the input's shape.
    pub cause: Option<String>,
    /// What was seen, with the input's text escaped.
    pub detail: String,
    /// What a reproducer looks for besides the symptom: an exception's or an operation's name.
    pub observed: String,
    /// How large the excess is, where a reduction could whittle it down to the threshold.
    pub size: u64,
    /// Set when this hit is milder than its symptom usually is.
    pub ceiling: Option<Class>,
}

impl Hit {
    /// What names the cause once the call is reduced, if the input's shape is not needed for that.
    /// Many shapes lead into one loop, and one fix there ends them all.
    pub fn named_cause(&self) -> Option<String> {
        let is_local = matches!(self.symptom, Symptom::Hang | Symptom::Superlinear);
        (self.cause.clone())
            .or_else(|| (is_local && !self.site.is_empty()).then(|| format!("in {}", self.site)))
    }

    pub fn new(symptom: Symptom, detail: String) -> Self {
        Self {
            symptom,
            site: String::new(),
            cause: None,
            detail,
            observed: String::new(),
            size: 0,
            ceiling: None,
        }
    }

    /// The first of each kind that the target itself reported for this oracle.
    pub(crate) fn breaches(python: &Observation, oracle: Oracle) -> Vec<Self> {
        let mut hits: Vec<Self> = Vec::new();
        for breach in &python.notes.breaches {
            let symptom = breach.symptom.parse().unwrap_or(Symptom::BrokenPromise);
            if symptom.oracle() == oracle && hits.iter().all(|it| it.symptom != symptom) {
                let cause = printable(&breach.cause);
                hits.push(Self {
                    cause: Some(cause.clone()).filter(|it| !it.is_empty()),
                    ceiling: breach.is_mild.then_some(Class::Hardening),
                    ..Self::new(symptom, printable(&breach.detail)).about(cause)
                });
            }
        }
        hits
    }

    /// The same symptom, from the same cause as far as the observation can tell.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same_field =
            self.symptom.oracle() != Oracle::Validation || self.observed == other.observed;
        (self.symptom, &self.cause) == (other.symptom, &other.cause) && is_same_field
    }

    pub fn class(&self) -> Class {
        self.ceiling.unwrap_or(self.symptom.class())
    }

    pub fn at(self, site: String) -> Self {
        Self { site, ..self }
    }

    pub(crate) fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub(crate) fn about(self, observed: impl Into<String>) -> Self {
        Self { observed: observed.into(), ..self }
    }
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
            (Self::Hit(one), Self::Hit(other)) => {
                (one.symptom, &one.cause) == (other.symptom, &other.cause)
            }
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
