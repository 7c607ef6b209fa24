//! What a finding gives whoever wrote its input, and which next steps were shown in the jail.

use std::collections::HashSet;
use std::fmt::{self, Display};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Ending, NodeKind, Observation, Value, arena, printable};
use stdfuzz_oracles::{Oracle, Symptom};
use stdfuzz_targets::{Case, archive_of_one_file};

use super::{Candidate, Reduced, patch};
use crate::run::{Effort, Examination, Session};

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Consequence {
    pub gives: Option<String>,
    pub chains: Vec<Chain>,
    /// Each step that was tried and not shown.
    pub leads: Vec<String>,
}

/// It ran from end to end, and has no effect without any one of its steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain {
    pub steps: Vec<String>,
    pub effect: String,
}

impl Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; so {}", self.steps.join("; then "), self.effect)
    }
}

impl Consequence {
    /// `control` is the nearest input that keeps the invariant.
    pub(super) fn prove(
        session: &mut Session,
        reduced: &Reduced,
        trigger: &Examination,
        control: &Case,
    ) -> Result<Self> {
        let (mut it, Candidate { case, hit, .. }) = (Self::default(), &reduced.candidate);
        it.gives = match hit.symptom {
            Symptom::OutwardLink => Some("a link that leads outside the destination"),
            Symptom::DifferentListing if !unlisted(trigger).is_empty() => {
                Some("a name that only one reader sees")
            }
            Symptom::PoisonedStream => Some("a state that is left behind in the reader"),
            Symptom::StoppedStream => Some("the end of the reading of everyone's inputs"),
            Symptom::Hang | Symptom::Superlinear => Some("the caller's time"),
            Symptom::OutOfMemory => Some("the caller's memory"),
            Symptom::InterpreterDied => Some("the end of the caller's process"),
            Symptom::Injection | Symptom::RouteGap => Some("a field or an option in what is sent"),
            other if other.oracle() == Oracle::Boundary => Some("a file that should be ruled out"),
            _ => None,
        }
        .map(Into::into);
        match hit.symptom {
            Symptom::OutwardLink => it.write_through_link(session, case, trigger, control)?,
            Symptom::DifferentListing if it.gives.is_some() => {
                it.extract_unlisted(session, case, control)?;
            }
            _ => {}
        }
        let hunks = reduced.hunk.as_ref().map(|_| patch::necessary(session, case, hit, usize::MAX));
        if let Some(hunks @ [_, _, ..]) = hunks.transpose()?.as_deref() {
            let steps = hunks.iter().map(|it| format!("the change in {}", it.place)).collect();
            it.chains.push(Chain { steps, effect: hit.detail.clone() });
        }
        Ok(it)
    }

    /// The same destination is used again: by an ordinary write, and by a second archive.
    fn write_through_link(
        &mut self,
        session: &mut Session,
        case: &Case,
        trigger: &Examination,
        control: &Case,
    ) -> Result<()> {
        let tree = &trigger.python.tree;
        let links = tree.resolve_links().into_iter().filter(|it| it.outside);
        let Some(link) = links.min_by_key(|it| it.via.len()) else { return Ok(()) };
        let name = tree.path(link.node).to_str_lossy().into_owned();
        let first = format!("{} leaves {}", trigger.entry().api, tree.describe(link.node));
        let lift = |bytes: &[u8]| case.with_input((case.format.lift)(bytes));
        for (is_archive, next) in [(false, "an ordinary write to"), (true, "a second archive with")]
        {
            let (mut chain, mut is_tried) = (None, false);
            for path in [format!("{name}/{}", arena::CANARY), name.clone()] {
                let archive = archive_of_one_file(case.format, &path);
                let second = match (is_archive, archive) {
                    (false, _) => (lift(path.as_bytes()), Some("writes_as_asked")),
                    (true, Some(archive)) => (lift(&archive), None),
                    (true, None) => continue,
                };
                is_tried = true;
                let mut effect_after = |first: Option<&Case>| -> Result<Option<String>> {
                    let seen = session.observe_after(first, &second.0, second.1)?;
                    Ok(seen
                        .changes
                        .iter()
                        .min_by_key(|it| it.kind)
                        .map(stdfuzz_case::Change::describe))
                };
                if let Some(effect) = effect_after(Some(case))?
                    && trigger.python.changes.is_empty()
                    && effect_after(Some(control))?.is_none()
                    && effect_after(None)?.is_none()
                {
                    let next = format!("{next} \"{}\" uses the same destination", printable(&path));
                    chain = Some(Chain { steps: vec![first.clone(), next], effect });
                    break;
                }
            }
            let lead = || format!("{next} that link's name changed nothing outside");
            self.leads.extend((is_tried && chain.is_none()).then(lead));
            self.chains.extend(chain);
        }
        Ok(())
    }

    /// The reference checks the names, and then CPython extracts.
    fn extract_unlisted(
        &mut self,
        session: &mut Session,
        case: &Case,
        control: &Case,
    ) -> Result<()> {
        let Some(call) = session.target.plain_calls(|it| it.has_destination).next() else {
            return Ok(());
        };
        let api = session.target.entry(&call).api.clone();
        let reference = printable(session.target.reference_name(&case.call).unwrap_or_default());
        let mut surprise = |case: &Case| -> Result<Option<BString>> {
            let listing = session.examine_case(case, Effort::Search)?;
            let tree = session.observe(&case.with_call(call.clone()), Effort::Search)?.tree;
            let is_file = |at: &usize| tree.nodes[*at].kind != NodeKind::Directory;
            let (mut files, unlisted) =
                ((0..tree.nodes.len()).filter(is_file).map(|it| tree.path(it)), unlisted(&listing));
            Ok(files.find(|it| unlisted.contains(it)))
        };
        match (surprise(case)?, surprise(control)?) {
            (Some(name), None) => self.chains.push(Chain {
                steps: vec![
                    format!("{reference} lists the names for a check"),
                    format!("{api} extracts it"),
                ],
                effect: format!("\"{}\" is written, which the check did not see", printable(name)),
            }),
            _ => self.leads.push(format!("{api} left no file with such a name")),
        }
        Ok(())
    }
}

/// The names that CPython lists, and a reference that read the whole input does not.
fn unlisted(listing: &Examination) -> HashSet<BString> {
    let Some(reference) = listing.reference().filter(|it| it.ending == Ending::Returned) else {
        return HashSet::new();
    };
    &names(&listing.python) - &names(reference)
}

/// Each without the parts that an extraction drops.
fn names(listing: &Observation) -> HashSet<BString> {
    let plain = |name: &Value| {
        let parts = name.as_bytes().split_str("/").filter(|it| !matches!(*it, b"" | b"."));
        bstr::join("/", parts).into()
    };
    let members = listing.value.at("members").items();
    members.iter().filter_map(|it| it.get("name")).map(plain).collect()
}
