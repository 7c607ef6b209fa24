//! Work ends, memory follows the input, and output matches what was declared.

use stdfuzz_case::{Content, Ending, Member, MemberKind};

use crate::{Hit, Symptom, Trial, Verdict, expected_view, known, site};

/// An input this heavy may honestly need all the memory that the jail allows.
const HEAVY: u64 = 1 << 26;

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let ending = &trial.python.ending;
    let hit = |symptom, site: String| {
        let detail = match site.as_str() {
            "" => ending.describe(),
            _ => format!("{} in {site}", ending.describe()),
        };
        Hit::new(symptom, detail).at(site).into()
    };
    let mut verdicts = vec![match ending {
        Ending::OutOfSteps { chain } => hit(Symptom::Hang, site(chain, 1)),
        Ending::Unresponsive => hit(Symptom::Hang, String::new()),
        Ending::OutOfMemory { chain } if trial.weight < HEAVY => {
            hit(Symptom::OutOfMemory, requester(chain))
        }
        Ending::BlockedOnFifo => Verdict::Known(&known::FIFO_BLOCKS),
        Ending::Returned | Ending::Raised(_) => Verdict::Agree,
        _ => Verdict::NotComparable(ending.describe()),
    }];
    if let Some(hit) =
        trial.python.members.iter().find_map(against_declared).or_else(|| against_reference(trial))
    {
        verdicts.retain(|verdict| !matches!(verdict, Verdict::Agree));
        verdicts.push(hit.into());
    }
    verdicts
}

/// The function that chose the size, and not the layers of `read` that passed it on.
fn requester(chain: &[String]) -> String {
    let asker = chain.iter().rposition(|frame| !frame.contains("read") && !frame.contains("seek"));
    site(&chain[..asker.map_or(chain.len(), |at| at + 1)], 1)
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
