//! What an oracle can say.

use serde::{Deserialize, Serialize};

use crate::Symptom;
use crate::known::Difference;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Oracle {
    Boundary,
    Differential,
    Resource,
    Audit,
    Validation,
    Crash,
}

/// From the lowest to the highest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    FalsePositive,
    Unconfirmed,
    Hardening,
    SecurityCandidate,
    Security,
    CorpusRegression,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Agree,
    NotComparable(String),
    Known(&'static Difference),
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
    pub subject: String,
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

    pub(crate) fn new(symptom: Symptom, detail: String) -> Self {
        Self {
            symptom,
            site: String::new(),
            cause: None,
            detail,
            subject: String::new(),
            size: 0,
            ceiling: None,
        }
    }

    pub fn class(&self) -> Class {
        self.ceiling.unwrap_or(self.symptom.class())
    }

    pub(crate) fn at(self, site: String) -> Self {
        Self { site, ..self }
    }

    pub(crate) fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub(crate) fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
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

    /// `verdicts`, or agreement if there are none.
    pub(crate) fn or_agree(verdicts: Vec<Self>) -> Vec<Self> {
        if verdicts.is_empty() { vec![Self::Agree] } else { verdicts }
    }
}
