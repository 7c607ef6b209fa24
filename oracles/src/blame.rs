//! Who is at fault when CPython and the reference disagree, by what third readers say.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Content, Ending, Member, MemberKind, Observation, Row, Testimony};

use crate::{Trial, expected_view};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Party {
    #[strum(to_string = "CPython")]
    Cpython,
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
    /// A reader is blamed only when it stands alone.
    pub fn of(stances: &[Stance]) -> Self {
        let has = |stance| stances.contains(&stance);
        match (has(Stance::WithCpython), has(Stance::WithReference)) {
            _ if has(Stance::Apart) => Self::Format,
            (true, false) => Self::Crate,
            (false, true) => Self::Cpython,
            (false, false) if !has(Stance::Refuses) => Self::Unknown,
            _ => Self::Format,
        }
    }
}

impl Stance {
    pub fn of(testimony: &Testimony, trial: &Trial) -> Self {
        let Some(reference) = trial.reference else { return Self::Undecided };
        let reads = trial.python.members.iter().any(|member| member.content != Content::Unread);
        let accepts = testimony.rows.is_some() && (testimony.data.is_some() || !reads);
        let view = expected_view(trial);
        let (ours, theirs) = match &view {
            Some(view) => (&view.seen, &view.expected),
            None => (&trial.python.members, &reference.members),
        };
        let fits = match (is_accepted(trial.python), is_accepted(reference)) {
            (cpython, reference) if cpython != reference => {
                (cpython == accepts, reference == accepts)
            }
            (true, true) => {
                (accepts && shows(testimony, ours), accepts && shows(testimony, theirs))
            }
            // Each refuses some member, and the listings still tell them apart.
            _ => (shows(testimony, ours), shows(testimony, theirs)),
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

fn is_accepted(observation: &Observation) -> bool {
    observation.ending == Ending::Returned
        && !observation.members.iter().any(|member| matches!(member.content, Content::Refused(_)))
}

/// Whether the third reader saw these members, as far as it tells.
pub fn shows(testimony: &Testimony, members: &[Member]) -> bool {
    let (mut all, mut total, mut is_read) = (crc32fast::Hasher::new(), 0, true);
    for member in
        members.iter().filter(|it| matches!(it.kind, MemberKind::File | MemberKind::Stream))
    {
        if let Content::Read { length, crc } = member.content {
            all.combine(&crc32fast::Hasher::new_with_initial_len(crc, length));
            total += length;
        } else {
            (is_read, total) = (false, total.saturating_add(member.size as u64));
        }
    }
    let is_same_data = testimony
        .data
        .is_none_or(|(length, crc)| length == total && (!is_read || all.finalize() == crc));
    let is_same_listing = testimony.rows.as_ref().is_some_and(|rows| {
        rows.len() == members.len() && rows.iter().zip(members).all(|(row, it)| lists(row, it))
    });
    is_same_listing && is_same_data
}

fn lists(row: &Row, member: &Member) -> bool {
    let trimmed = |name: &[u8]| name.trim_end_with(|c| c == '/').to_vec();
    let name = [b" ", &member.name[..]].concat();
    let end = match member.kind {
        MemberKind::Symlink => [&name[..], b" -> ", &member.link].concat(),
        MemberKind::Hardlink => [&name[..], b" link to ", &member.link].concat(),
        _ => name,
    };
    let by_slash = if row.line.ends_with(b"/") { MemberKind::Directory } else { MemberKind::File };
    row.kind.unwrap_or(by_slash) == member.kind && trimmed(&row.line).ends_with(&trimmed(&end))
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
            assert_eq!(Party::of(stances), party, "{stances:?}");
        }
    }
}
