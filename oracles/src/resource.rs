//! Work ends, memory follows the input, and output matches what was declared.

use stdfuzz_case::{Content, Ending, Member, MemberKind};

use crate::{Hit, Symptom, Trial, Verdict, expected_view, known, memory, work};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let output = trial.python.members.iter().find_map(against_declared);
    let output = output.or_else(|| against_reference(trial));
    let hits = [memory::judge(trial), output, overlap(&trial.python.members)];
    let verdicts: Vec<_> = work::judge(trial)
        .into_iter()
        .chain(hits.into_iter().flatten())
        .map(Verdict::from)
        .collect();
    match &trial.python.ending {
        _ if !verdicts.is_empty() => verdicts,
        Ending::BlockedOnFifo => vec![Verdict::Known(&known::FIFO_BLOCKS)],
        Ending::Returned | Ending::Raised(_) => vec![Verdict::Agree],
        ending => vec![Verdict::NotComparable(ending.describe())],
    }
}

/// Two entries for one header are one member listed twice, which ordinary tools write.
fn overlap(members: &[Member]) -> Option<Hit> {
    let mut read: Vec<_> = members.iter().filter(|member| length(member).is_some()).collect();
    read.sort_by_key(|member| member.extent);
    let is_overlap =
        |pair: &&[&Member]| (pair[0].extent.0 + 1..pair[0].extent.1).contains(&pair[1].extent.0);
    let pair = read.windows(2).find(is_overlap)?;
    let detail = format!("{} starts inside {}", pair[1].describe(), pair[0].describe());
    Some(Hit::new(Symptom::Overlap, detail).caused_by("one member starts inside another"))
}

fn length(member: &Member) -> Option<i128> {
    match member.content {
        Content::Read { length, .. } if member.kind == MemberKind::File => Some(length.into()),
        _ => None,
    }
}

fn against_declared(member: &Member) -> Option<Hit> {
    match length(member)?.cmp(&member.size.max(0)) {
        std::cmp::Ordering::Equal => None,
        std::cmp::Ordering::Greater => Some(Hit::new(Symptom::OversizedOutput, member.describe())),
        std::cmp::Ordering::Less => Some(
            Hit::new(Symptom::ShortOutput, member.describe())
                .caused_by("the length is not checked"),
        ),
    }
}

fn against_reference(trial: &Trial) -> Option<Hit> {
    let view = expected_view(trial)?;
    let (ours, theirs) =
        view.seen.iter().zip(&view.expected).find(|(ours, theirs)| reads_more(ours, theirs))?;
    let detail = format!("CPython: {}; the reference: {}", ours.describe(), theirs.describe());
    Some(Hit::new(Symptom::LargerThanReference, detail))
}

/// The same member, of the same declared size, gave CPython more bytes than the reference.
pub fn reads_more(ours: &Member, theirs: &Member) -> bool {
    (&ours.name, ours.size) == (&theirs.name, theirs.size)
        && length(ours).zip(length(theirs)).is_some_and(|(ours, theirs)| ours > theirs)
}
