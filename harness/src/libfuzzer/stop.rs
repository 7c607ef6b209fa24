//! Which hits stop the fuzzer, and when: those that are grave enough, and not published.

use std::collections::HashSet;

use anyhow::Result;
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;

use crate::error::Stopped;
use crate::run::{Examination, Session};
use crate::terminal::{inert, say};
use crate::triage::accepted::AcceptedList;
use crate::triage::{BranchKeys, Candidate, Queue, Reduced, bug_behind, confirm, id};

/// A finding that the fuzzer should stop at.
pub struct Stop {
    id: String,
    description: String,
    pub case: Case,
    pub is_accepted: bool,
    /// False if the time ran out first.
    pub is_confirmed: bool,
}

pub struct Stopper {
    known: AcceptedList,
    /// Samples the hits that look like a cause already judged, as in a campaign.
    queue: Queue,
    branches: BranchKeys,
    judged: HashSet<String>,
}

/// A user expects to hear of an exception that the target does not allow, as from Atheris.
fn least_class(session: &Session, hit: &Hit) -> Class {
    if hit.symptom == Symptom::UndocumentedException && !session.target.source.is_builtin {
        Class::Hardening
    } else {
        Class::SecurityCandidate
    }
}

impl Stopper {
    pub fn new(known: AcceptedList) -> Self {
        let (queue, branches, judged) = Default::default();
        Self { known, queue, branches, judged }
    }

    /// Each cause gives a stop once at most.
    pub fn consider(
        &mut self,
        session: &mut Session,
        case: &Case,
        hit: &Hit,
        examination: &Examination,
    ) -> Result<Option<Stop>> {
        let is_judged = |id: &str| self.judged.contains(id);
        if hit.class() < least_class(session, hit)
            || id::of_hit(case, hit).iter().any(|id| is_judged(id))
            || !self
                .queue
                .wants(&Candidate::new(case.clone(), hit.clone()), &self.branches.of(examination))
        {
            return Ok(None);
        }
        let candidate = Candidate::new(case.clone(), hit.clone());
        let reduced = candidate.clone().reduce(session, &is_judged);
        let known = reduced.as_ref().ok().and_then(Option::as_ref);
        let is_new = known.is_some_and(|it| !is_judged(&it.id));
        self.queue.settle(&candidate, known, is_new);
        match reduced? {
            Some(reduced) if is_new => self.judge(session, reduced),
            _ => Ok(None),
        }
    }

    fn judge(&mut self, session: &mut Session, reduced: Reduced) -> Result<Option<Stop>> {
        let (id, title) = (reduced.id.clone(), reduced.title(session));
        if let Some(bug) = bug_behind(&reduced, session)?
            && !bug.is_owed_by(session)?
        {
            say!("stdfuzz: {id} is published as {}; going on", bug.id);
            self.judged.insert(id);
            return Ok(None);
        }
        let (repeats, Candidate { case, hit, .. }) = (reduced.repeats, reduced.candidate.clone());
        let confirmed = confirm(session, reduced);
        let is_confirmed = confirmed.is_ok();
        let (class, label) = match confirmed {
            Ok(finding) => (finding.record.class, finding.record.class.to_string()),
            // It has shown on every run of the reduction, and going on would lose it.
            Err(error) if error.is::<Stopped>() && repeats => {
                (hit.class(), "no time to confirm".into())
            }
            Err(error) => return Err(error),
        };
        if class < least_class(session, &hit) {
            say!("stdfuzz: {id} is {class}; going on");
            return Ok(None);
        }
        self.judged.insert(id.clone());
        let named = if session.target.source.is_builtin { "" } else { " --target TARGET.py" };
        let description = format!(
            "{label}: {title}\n    {}\n    `stdfuzz minimize FILE{named}` reduces it and writes repro.py",
            inert(&hit.detail)
        );
        let is_accepted = self.known.tolerates(&id, class);
        Ok(Some(Stop { id, description, case, is_accepted, is_confirmed }))
    }
}

impl Stop {
    pub fn abort(&self) -> ! {
        let Self { id, description, .. } = self;
        say!("stdfuzz: {description}");
        // ClusterFuzz takes an assertion's text as the crash state, and compares one with
        // `FuzzerHash=` exactly. It blanks digits that end a word, so the id comes again with a
        // letter after it.
        say!("ASSERTION FAILED: FuzzerHash={id} ({id}h)");
        // `-minimize_crash` keeps to inputs with the same token.
        say!("DEDUP_TOKEN: {id}");
        std::process::abort()
    }
}
