//! Who is at fault when CPython and the reference disagree, by what third readers say.

use serde::{Deserialize, Serialize};
use stdfuzz_case::{Observation, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Party {
    #[strum(to_string = "CPython")]
    Cpython,
    /// What a user's target calls outside the standard library.
    #[strum(to_string = "the tested package")]
    Package,
    #[strum(to_string = "the Rust crate")]
    Crate,
    #[strum(to_string = "the format, or a malformed input")]
    Format,
    #[strum(to_string = "not known")]
    Unknown,
}

/// Where one third reader stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Stance {
    #[strum(to_string = "agrees with CPython")]
    WithCpython,
    #[strum(to_string = "agrees with the reference")]
    WithReference,
    #[strum(to_string = "reads it in a third way")]
    Apart,
    #[strum(to_string = "refuses it")]
    Refuses,
    #[strum(to_string = "does not show what differs")]
    Undecided,
    #[strum(to_string = "could not be asked")]
    Absent,
}

impl Party {
    /// A reader is blamed when the third readers agree against it. Those that are apart have
    /// `other_views` between them.
    pub fn of(stances: &[Stance], other_views: usize) -> Self {
        let has = |stance| stances.contains(&stance);
        let apart = stances.iter().filter(|&&it| it == Stance::Apart).count();
        match (has(Stance::WithCpython), has(Stance::WithReference)) {
            (false, false) if other_views == 1 && apart > 1 => Self::Cpython,
            _ if has(Stance::Apart) => Self::Format,
            (true, false) => Self::Crate,
            (false, true) => Self::Cpython,
            (false, false) if !has(Stance::Refuses) => Self::Unknown,
            _ => Self::Format,
        }
    }
}

impl Stance {
    /// `accepts` and `shows` tell of the third reader.
    pub fn of(
        accepts: bool,
        shows: impl Fn(&Value) -> bool,
        [python, reference]: [&Observation; 2],
    ) -> Self {
        let is_accepted = |it: &Observation| it.ending.is_answer() && it.refusals().is_empty();
        let fits = match (is_accepted(python), is_accepted(reference)) {
            (cpython, reference) if cpython != reference => {
                (cpython == accepts, reference == accepts)
            }
            (true, true) if !accepts => (false, false),
            // Where each refuses some member, the listings still tell them apart.
            _ => (shows(&python.value), shows(&reference.value)),
        };
        match fits {
            (true, false) => Self::WithCpython,
            (false, true) => Self::WithReference,
            (false, false) if accepts => Self::Apart,
            (true, true) if accepts => Self::Undecided,
            _ => Self::Refuses,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Party;
    use super::Stance::{Absent, Apart, Refuses, Undecided, WithCpython, WithReference};

    #[test]
    fn only_a_reader_that_stands_alone_is_blamed() {
        for (stances, party) in [
            (&[WithReference, Refuses, Absent][..], Party::Cpython),
            (&[WithCpython, Undecided], Party::Crate),
            (&[WithCpython, WithReference], Party::Format),
            (&[WithReference, Apart], Party::Format),
            (&[Refuses], Party::Format),
            (&[Undecided, Absent], Party::Unknown),
        ] {
            assert_eq!(Party::of(stances, 1), party, "{stances:?}");
        }
        assert_eq!(
            [1, 2].map(|views| Party::of(&[Apart, Apart], views)),
            [Party::Cpython, Party::Format]
        );
    }
}
