//! Which hits stop the fuzzer: those above `hardening` that are neither accepted nor published.

use std::collections::HashSet;

use anyhow::Result;
use stdfuzz_oracles::{Class, Hit};
use stdfuzz_targets::Case;

use crate::error::Stopped;
use crate::report::inert;
use crate::run::Session;
use crate::terminal::say;
use crate::triage::known::Known;
use crate::triage::{Bug, Lead, Queue, Reduced, confirm};

pub struct Stopper {
    known: Known,
    /// Samples the hits that look like a cause already passed, as in a campaign.
    queue: Queue,
    passed: HashSet<String>,
}

impl Stopper {
    pub fn new(known: Known) -> Self {
        Self { known, queue: Queue::default(), passed: HashSet::new() }
    }

    /// Returns only if the search should go on.
    pub fn consider(&mut self, session: &mut Session, case: &Case, hit: &Hit) -> Result<()> {
        let alias = Lead::wider_id(case, hit);
        let is_passed =
            |id: &str| self.passed.contains(id) || self.known.tolerates(id, alias.as_deref());
        if hit.class() < Class::SecurityCandidate
            || Lead::id_by_cause(case, hit).is_some_and(|id| is_passed(&id))
            || !self.queue.wants(case, hit, None)
        {
            return Ok(());
        }
        let lead = Lead { case: case.clone(), hit: hit.clone(), seen_s: 0.0, status: None };
        let reduced = lead.clone().reduce(session, &is_passed);
        let known = reduced.as_ref().ok().and_then(Option::as_ref);
        let is_new = known.is_some_and(|it| !is_passed(&it.id));
        self.queue.settle(&lead, known, is_new);
        match reduced? {
            Some(reduced) if is_new => self.judge(session, reduced),
            _ => Ok(()),
        }
    }

    fn judge(&mut self, session: &mut Session, reduced: Reduced) -> Result<()> {
        let (id, title) = (reduced.id.clone(), reduced.title());
        if let Some(bug) = Bug::behind(&reduced, session)?
            && !bug.should_be_fixed_in(&session.lab.interpreter.version)
        {
            say!("stdfuzz: {id} is published as {}; going on", bug.id);
            self.passed.insert(id);
            return Ok(());
        }
        let (repeats, effect) = (reduced.repeats, reduced.lead.hit.detail.clone());
        match confirm(session, reduced) {
            Ok(finding) if finding.record.class >= Class::SecurityCandidate => {
                abort(&id, &format!("{}: {title}\n    {}", finding.record.class, inert(&effect)))
            }
            Ok(finding) => say!("stdfuzz: {id} is {}; going on", finding.record.class),
            // It has shown on every run of the reduction, and going on would lose it.
            Err(error) if error.is::<Stopped>() && repeats => {
                abort(&id, &format!("no time to confirm: {title}\n    {}", inert(&effect)))
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn abort(id: &str, description: &str) -> ! {
    say!("stdfuzz: {description}\n    `stdfuzz minimize FILE` reduces it and writes repro.py");
    // ClusterFuzz takes an assertion's text as the crash state, and compares one with `FuzzerHash=`
    // exactly. It blanks digits that end a word, so the id comes again with a letter after it.
    say!("ASSERTION FAILED: FuzzerHash={id} ({id}h)");
    // `-minimize_crash` keeps to inputs with the same token.
    say!("DEDUP_TOKEN: {id}");
    std::process::abort()
}
