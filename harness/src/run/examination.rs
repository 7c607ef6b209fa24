//! One call on one input: what each reader did, and the verdicts.

use std::rc::Rc;

use stdfuzz_case::{Call, Content, Ending, Observation, Window};
use stdfuzz_oracles::{Hit, Oracle, Trial, Verdict};
use stdfuzz_targets::Format;

pub struct Examination {
    pub(super) format: &'static Format,
    pub(super) supplied: u64,
    pub(super) weight: u64,
    pub(super) window: Window,
    /// `--stdlib` fails on an ordinary input, so silence proves nothing.
    pub is_unreliable: bool,
    pub call: Call,
    pub python: Rc<Observation>,
    pub reference: Option<Observation>,
    pub twin: Option<(Call, Rc<Observation>)>,
    pub verdicts: Vec<(Oracle, Verdict)>,
    pub baseline: Option<Box<Examination>>,
}

impl Examination {
    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// Whether both readers accepted the input, so that their views were compared.
    pub fn is_compared(&self) -> bool {
        self.python.ending == Ending::Returned
            && self.reference.as_ref().is_some_and(|it| it.ending == Ending::Returned)
    }

    /// What kept part of this run from being examined: one of our limits, or something missing.
    pub fn gap(&self) -> Option<String> {
        let is_cut_short = |ending: &&Ending| match ending {
            Ending::Limited(_) | Ending::Unavailable(_) => true,
            Ending::OutOfMemory { .. } => self.hits().next().is_none(),
            _ => false,
        };
        let members = self.reference.iter().flat_map(|it| &it.members);
        let skipped =
            self.python.members.iter().chain(members).find_map(|member| match &member.content {
                Content::Skipped(reason) => Some(reason.clone()),
                Content::Refused(exception) if exception.message.contains("is encrypted") => {
                    Some("the member is encrypted".into())
                }
                _ => None,
            });
        let is_partly_compared = self.python.ending == Ending::Returned
            && self.hits().next().is_none()
            && self.reference.iter().any(|it| {
                matches!(it.ending, Ending::Raised(_))
                    && it.members.len() < self.python.members.len()
            });
        let reference = self.reference.iter().map(|it| &it.ending).find(is_cut_short);
        (Some(&self.python.ending).filter(is_cut_short).map(Ending::describe))
            .or(skipped)
            .or_else(|| {
                self.verdicts.iter().find_map(|(_, verdict)| match verdict {
                    Verdict::Known(known) => known.gap().map(Into::into),
                    _ => None,
                })
            })
            .or_else(|| {
                Some(format!(
                    "the baseline: {}",
                    Some(&self.baseline.as_ref()?.python.ending).filter(is_cut_short)?.describe()
                ))
            })
            .or_else(|| {
                is_partly_compared.then(|| "the members after the reference gave up".into())
            })
            .or_else(|| Some(format!("the reference {}", reference?.describe())))
    }

    pub fn trial(&self) -> Trial<'_> {
        Trial {
            format: self.format.name,
            call: &self.call,
            role: self.format.entry(&self.call).role,
            module: self.format.module,
            supplied: self.supplied,
            window: self.window,
            weight: self.weight,
            python: &self.python,
            reference: self.reference.as_ref(),
            twin: self.twin.as_ref().map(|(call, observation)| (call, &**observation)),
        }
    }

    pub fn hits(&self) -> impl Iterator<Item = &Hit> {
        self.verdicts.iter().filter_map(|(_, verdict)| verdict.hit())
    }
}
