//! Each way in which an invariant can be seen to break.

use serde::{Deserialize, Serialize};

use crate::{Class, Oracle};

/// The names are part of findings' ids: never rename one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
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
    DifferentListing,
    DifferentContent,
    SelfDisagreement,
    CpythonRefuses,
    ReferenceRefuses,
    Hang,
    Superlinear,
    OutOfMemory,
    OversizedOutput,
    LargerThanReference,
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
            Self::Superlinear => (Resource, Candidate, "does work that outgrows its input"),
            Self::Overlap => (Resource, Candidate, "reads the same bytes as several members"),
            Self::MisnamedEffect => (Audit, Hardening, "names another path in its audit event"),
            Self::RefusedEffect => (Audit, Candidate, "acts although an audit hook refused"),
            Self::CodeBypassesHook => (Audit, Candidate, "reads code without io.open_code"),
            Self::DifferentListing => {
                (Differential, Candidate, "lists other files than the reference")
            }
            Self::DifferentContent => {
                (Differential, Candidate, "reads other content than the reference")
            }
            Self::SelfDisagreement => (Differential, Candidate, "gives two results for one input"),
            Self::CpythonRefuses => (Differential, Hardening, "refuses what the reference accepts"),
            Self::ReferenceRefuses => {
                (Differential, Hardening, "accepts what the reference refuses")
            }
            Self::Hang => (Resource, Candidate, "does not finish"),
            Self::OutOfMemory => (Resource, Candidate, "takes memory out of proportion"),
            Self::OversizedOutput => (Resource, Candidate, "returns more than the declared size"),
            Self::LargerThanReference => (Resource, Candidate, "returns more than the reference"),
            Self::ShortOutput => {
                (Resource, Hardening, "silently returns less than the declared size")
            }
            Self::SilentEffect => (Audit, Hardening, "acts with no audit event"),
            Self::RouteGap => {
                (Validation, Candidate, "lets a value past its check by another route")
            }
            Self::RouteMismatch => (Validation, Hardening, "has routes that disagree on a value"),
            Self::Injection => (Validation, Candidate, "lets a value add fields or options"),
            Self::MalformedOutput => (Validation, Hardening, "sends what the reference refuses"),
            Self::InterpreterDied => (Crash, Candidate, "kills the interpreter"),
            Self::UndocumentedException => (Crash, Hardening, "raises an undocumented exception"),
            Self::ReferenceFault => (Crash, Hardening, "has a reference that panics or hangs"),
        }
    }

    /// Whether both readers accept the input, and see different things in it.
    pub fn is_two_views(self) -> bool {
        matches!(self, Self::DifferentListing | Self::DifferentContent)
    }

    /// Whether it sets CPython against the reference, so that either may be wrong.
    pub fn is_disagreement(self) -> bool {
        self.is_two_views()
            || matches!(
                self,
                Self::CpythonRefuses | Self::ReferenceRefuses | Self::LargerThanReference
            )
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
                "The data filter leaves no link that resolves outside the destination."
            }
            Self::SpecialFile => "The data filter makes no special file and sets no setuid bit.",
            Self::UnsafeMode => {
                "No filtered extraction leaves a setuid, setgid or sticky bit, or lets the group or others write."
            }
            Self::BrokenPromise => "A filter does all that its documentation lists.",
            Self::RefusedExtracted => "A member that the filter refuses is not extracted.",
            Self::DifferentListing | Self::DifferentContent => {
                "Readers that both accept an input see the same names, types, links, sizes and contents."
            }
            Self::SelfDisagreement => "Two ways of reading one input give the same files.",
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
            Self::OversizedOutput | Self::LargerThanReference | Self::ShortOutput => {
                "A member's output matches its declared size and the reference's."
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
            Self::ReferenceFault => "No input makes a reference reader panic or hang.",
        }
    }
}
