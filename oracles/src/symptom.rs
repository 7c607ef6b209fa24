//! Each way in which an invariant can be seen to break.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantArray)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames)]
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

/// The names are part of findings' ids: never rename one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Symptom {
    DestinationReplaced,
    ChangedOutside,
    CreatedOutside,
    LinkedOutside,
    AttributesOutside,
    OutwardLink,
    SpecialFile,
    UnsafeMode,
    BrokenPromise,
    RefusedExtracted,
    WindowsEscape,
    ServedOutside,
    SentElsewhere,
    /// Any difference in a value. Stored findings have the other names too.
    #[serde(alias = "different-content", alias = "larger-than-reference")]
    DifferentListing,
    DifferentAttribute,
    DifferentTree,
    SelfDisagreement,
    SelfRefusal,
    CpythonRefuses,
    ReferenceRefuses,
    Hang,
    Superlinear,
    OutOfMemory,
    OversizedOutput,
    ShortOutput,
    Overlap,
    SilentEffect,
    MisnamedEffect,
    RefusedEffect,
    CodeBypassesHook,
    RouteGap,
    RouteMismatch,
    Injection,
    MalformedOutput,
    InterpreterDied,
    UndocumentedException,
    FailedAssertion,
    StoppedStream,
    PoisonedStream,
    ReferenceFault,
}

impl Symptom {
    /// Its oracle, its class once confirmed, and the words that follow the module's name in a title.
    fn facts(self) -> (Oracle, Class, &'static str) {
        use Class::{Hardening, Security, SecurityCandidate as Candidate};
        use Oracle::{Audit, Boundary, Crash, Differential, Resource, Validation};
        match self {
            Self::DestinationReplaced => (Boundary, Security, "replaces the destination"),
            Self::ChangedOutside => {
                (Boundary, Security, "overwrites a file outside the destination")
            }
            Self::CreatedOutside => {
                (Boundary, Security, "creates something outside the destination")
            }
            Self::LinkedOutside => {
                (Boundary, Security, "brings in a file from outside the destination")
            }
            Self::AttributesOutside => {
                (Boundary, Security, "sets attributes outside the destination")
            }
            Self::OutwardLink => {
                (Boundary, Security, "leaves a link that leads outside the destination")
            }
            Self::SpecialFile => (Boundary, Security, "makes a special or setuid file"),
            Self::UnsafeMode => (Boundary, Security, "leaves a mode that its filter rules out"),
            Self::BrokenPromise => {
                (Boundary, Security, "keeps what its filter promises to take out")
            }
            Self::RefusedExtracted => {
                (Boundary, Security, "extracts a member that the filter refuses")
            }
            Self::WindowsEscape => {
                (Boundary, Candidate, "writes outside the destination on Windows (modelled)")
            }
            Self::ServedOutside => (Boundary, Candidate, "serves what lies outside its root"),
            Self::SentElsewhere => (Boundary, Candidate, "sends something where it must not go"),
            Self::Superlinear => (Resource, Candidate, "does work that outgrows its input"),
            Self::Overlap => (Resource, Candidate, "reads the same bytes as several members"),
            Self::MisnamedEffect => (Audit, Hardening, "names another path in its audit event"),
            Self::RefusedEffect => (Audit, Candidate, "acts although an audit hook refused"),
            Self::CodeBypassesHook => (Audit, Candidate, "reads code without io.open_code"),
            Self::DifferentListing => {
                (Differential, Candidate, "gives other values than the reference")
            }
            Self::DifferentAttribute => {
                (Differential, Hardening, "gives another attribute than the reference")
            }
            Self::DifferentTree => {
                (Differential, Candidate, "leaves other files than the reference")
            }
            Self::SelfRefusal => {
                (Differential, Hardening, "refuses in one call what it accepts in another")
            }
            Self::SelfDisagreement => (Differential, Candidate, "gives two results for one input"),
            Self::CpythonRefuses => (Differential, Hardening, "refuses what the reference accepts"),
            Self::ReferenceRefuses => {
                (Differential, Hardening, "accepts what the reference refuses")
            }
            Self::Hang => (Resource, Candidate, "does not finish"),
            Self::OutOfMemory => (Resource, Candidate, "takes memory out of proportion"),
            Self::OversizedOutput => (Resource, Candidate, "returns more than the declared size"),
            Self::ShortOutput => {
                (Resource, Hardening, "silently returns less than the declared size")
            }
            Self::SilentEffect => (Audit, Hardening, "acts with no audit event"),
            Self::RouteGap => {
                (Validation, Candidate, "lets a value past its check by another route")
            }
            Self::RouteMismatch => (Validation, Hardening, "has routes that disagree on a value"),
            Self::Injection => (Validation, Candidate, "lets a value add fields or options"),
            Self::MalformedOutput => (Validation, Hardening, "sends what does not parse back"),
            Self::InterpreterDied => (Crash, Candidate, "kills the interpreter"),
            Self::UndocumentedException => (Crash, Hardening, "raises an undocumented exception"),
            Self::FailedAssertion => (Crash, Candidate, "fails a check of its target"),
            Self::StoppedStream => (Crash, Candidate, "stops reading after one bad input"),
            Self::PoisonedStream => {
                (Crash, Candidate, "lets one input change the next one's result")
            }
            Self::ReferenceFault => (Crash, Hardening, "has a reference that panics or hangs"),
        }
    }

    /// Whether both readers accept the input, and see different things in it.
    pub fn is_two_views(self) -> bool {
        self == Self::DifferentListing
    }

    /// Whether only one of two readers accepts the input.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::CpythonRefuses | Self::ReferenceRefuses | Self::SelfRefusal)
    }

    /// Whether it sets CPython against the reference, so that either may be wrong.
    pub fn is_disagreement(self) -> bool {
        self.is_two_views()
            || matches!(
                self,
                Self::DifferentAttribute
                    | Self::DifferentTree
                    | Self::CpythonRefuses
                    | Self::ReferenceRefuses
            )
    }

    /// One run only suspects these.
    pub fn is_slowness(self) -> bool {
        matches!(self, Self::Hang | Self::Superlinear)
    }

    pub fn oracle(self) -> Oracle {
        self.facts().0
    }

    pub fn class(self) -> Class {
        self.facts().1
    }

    pub fn summary(self) -> &'static str {
        self.facts().2
    }

    pub fn invariant(self) -> &'static str {
        match self {
            Self::DestinationReplaced
            | Self::ChangedOutside
            | Self::CreatedOutside
            | Self::LinkedOutside
            | Self::WindowsEscape
            | Self::AttributesOutside => {
                "Nothing outside the destination is created, changed, removed or copied in."
            }
            Self::OutwardLink => {
                "A safe extraction leaves no link that resolves outside the destination."
            }
            Self::SpecialFile => "A safe extraction makes no special file and sets no setuid bit.",
            Self::UnsafeMode => {
                "No filtered extraction leaves a setuid, setgid or sticky bit, or lets the group or others write."
            }
            Self::ServedOutside => "A server shows and runs only what lies under its root.",
            Self::SentElsewhere => "A redirect or a secret goes only to the place that it is for.",
            Self::BrokenPromise => "A filter does all that its documentation lists.",
            Self::RefusedExtracted => "A member that the filter refuses is not extracted.",
            Self::DifferentListing | Self::DifferentAttribute => {
                "Readers that both accept an input see the same values in it."
            }
            Self::DifferentTree => "Readers that list the same members extract the same files.",
            Self::SelfDisagreement | Self::SelfRefusal => {
                "Two ways of reading one input give the same result."
            }
            Self::CpythonRefuses | Self::ReferenceRefuses => {
                "Readers agree on which inputs are valid."
            }
            Self::Overlap => "Each byte of an archive is inflated for one member only.",
            Self::RefusedEffect => "An operation that an audit hook refuses does not happen.",
            Self::CodeBypassesHook => {
                "Code is read through io.open_code, where a hook can verify it."
            }
            Self::Hang | Self::Superlinear => "Work ends, and follows the size of the input.",
            Self::OutOfMemory => "Memory follows the bytes supplied and the size asked for.",
            Self::OversizedOutput | Self::ShortOutput => {
                "A member's output matches its declared size."
            }
            Self::SilentEffect | Self::MisnamedEffect => {
                "Every file operation is announced by an audit event that names the file."
            }
            Self::RouteGap | Self::RouteMismatch => "What one route refuses, every route refuses.",
            Self::Injection | Self::MalformedOutput => {
                "What goes out parses back to the fields that were set, and to no others."
            }
            Self::InterpreterDied => "No input kills the interpreter.",
            Self::UndocumentedException => "A bad input raises one of the documented exceptions.",
            Self::FailedAssertion => "What the target asserts holds for each input.",
            Self::StoppedStream | Self::PoisonedStream => {
                "After any input, a harmless one gives what it gives on a fresh reader."
            }
            Self::ReferenceFault => "No input makes a reference reader panic or hang.",
        }
    }
}
