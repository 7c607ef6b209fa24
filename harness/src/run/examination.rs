//! One call on one input: what each reader did, and the verdicts.

use std::rc::Rc;
use std::sync::Arc;

use stdfuzz_case::{Call, Ending, Entry, Observation, Outline, Value, Window, printable};
use stdfuzz_oracles::{Hit, Oracle, Trial, Verdict};
use stdfuzz_targets::Target;

pub struct Examination {
    pub target: Arc<Target>,
    pub outline: Arc<Outline>,
    pub(super) input: Rc<[u8]>,
    pub(super) weight: u64,
    pub(super) window: Window,
    /// `--stdlib` fails on an ordinary input, so silence proves nothing.
    pub is_unreliable: bool,
    pub call: Call,
    /// Of CPython's run, in steps.
    pub cost: u64,
    pub python: Rc<Observation>,
    /// The entry point's reference, or else the reading of what CPython sent out.
    pub(super) other: Option<Observation>,
    pub twin: Option<(Call, Rc<Observation>)>,
    pub verdicts: Vec<(Oracle, Verdict)>,
    pub baseline: Option<Box<Examination>>,
}

impl Examination {
    pub fn entry(&self) -> &Entry {
        self.target.entry(&self.call)
    }

    pub fn reference(&self) -> Option<&Observation> {
        self.other.as_ref().filter(|_| self.entry().is_compared())
    }

    /// Whether both readers accepted the input, so that their views were compared.
    pub fn is_compared(&self) -> bool {
        self.python.ending == Ending::Returned
            && self.other.as_ref().is_some_and(|it| it.ending == Ending::Returned)
    }

    /// What kept part of this run from being examined: one of our limits, or something missing.
    pub fn gap(&self) -> Option<String> {
        let cut_short = |it: &Observation| match &it.ending {
            Ending::OutOfMemory { .. } | Ending::OutOfSteps { .. }
                if self.hits().next().is_some() =>
            {
                None
            }
            Ending::Limited(_)
            | Ending::Unavailable(_)
            | Ending::OutOfMemory { .. }
            | Ending::OutOfSteps { .. } => Some(it.ending.describe()),
            _ => None,
        };
        let mut unread = self.python.notes.gaps.first();
        self.python.value.walk(&mut |it| {
            if let Value::Unexamined(why) = it {
                unread.get_or_insert(why);
            }
        });
        let uncompared = |(_, verdict): &(Oracle, Verdict)| match verdict {
            Verdict::Known(known) => known.gap.map(Into::into),
            Verdict::NotExamined(why) => Some(printable(why)),
            _ => None,
        };
        (cut_short(&self.python).or(unread.map(printable)))
            .or_else(|| self.verdicts.iter().find_map(uncompared))
            .or_else(|| {
                Some(format!(
                    "the baseline: {}",
                    cut_short(
                        &self.baseline.as_ref().filter(|it| it.hits().next().is_none())?.python
                    )?
                ))
            })
            .or_else(|| Some(format!("the reference {}", cut_short(self.other.as_ref()?)?)))
    }

    pub fn trial(&self) -> Trial<'_> {
        let entry = self.entry();
        Trial {
            family: self.target.family(),
            manifest: &self.target.manifest,
            outline: &self.outline,
            entry,
            call: &self.call,
            input: &self.input,
            window: self.window,
            weight: self.weight,
            python: &self.python,
            reference: self.other.as_ref().filter(|_| entry.is_compared()),
            read_back: self.other.as_ref().filter(|_| !entry.is_compared()),
            twin: self.twin.as_ref().map(|(call, observation)| (call, &**observation)),
        }
    }

    /// Those that its call passed, in order, and then those of its twin.
    pub fn probes(&self) -> impl Iterator<Item = u16> {
        let twin = self.twin.iter().flat_map(|it| &it.1.coverage);
        self.python.coverage.iter().chain(twin).map(|it| it.0)
    }

    /// Those that a `reference_` function passed.
    pub fn reference_probes(&self) -> impl Iterator<Item = u16> {
        self.reference().into_iter().flat_map(|it| &it.coverage).map(|it| it.0)
    }

    pub fn hits(&self) -> impl Iterator<Item = &Hit> {
        self.verdicts.iter().filter_map(|(_, verdict)| verdict.hit())
    }
}
