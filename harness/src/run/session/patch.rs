//! The patch that a session is about, and what the search can learn from the code before it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use bstr::BString;
use stdfuzz_case::protocol::Mode;

use super::{Other, Session};
use crate::error::unless_it_fails;
use crate::run::hunks::{self, Hunk};
use crate::run::worker::Worker;

/// In hunks. Code that differs in more is another release.
const SMALL_PATCH: usize = 12;

impl Session {
    /// How it differs from the baseline, or else its [`Session::hunks`].
    pub fn patch(&mut self) -> Result<Rc<[Hunk]>> {
        let Some(old) = &self.baseline else { return self.hunks() };
        let between = || hunks::between(&self.ready.outline, &old.ready.outline).into();
        Ok(Rc::clone(self.others.since_the_baseline.get_or_insert_with(between)))
    }

    /// Whether `--stdlib` or the baseline makes it differ in a few hunks. The user then asks about those.
    pub fn is_about_a_patch(&mut self) -> Result<bool> {
        let has_other_side = self.baseline.is_some() || self.runtime.overlay.is_some();
        Ok(has_other_side && (1..=SMALL_PATCH).contains(&self.patch()?.len()))
    }

    /// Only that code knows a check that a small patch has taken away.
    pub fn before_the_patch(&mut self) -> Result<Option<&mut Self>> {
        match self.is_about_a_patch()? {
            false => Ok(None),
            true if self.baseline.is_some() => Ok(self.baseline.as_deref_mut()),
            true => self.on(Other::Unpatched),
        }
    }

    /// From now on, half of the comparisons that either side logs are from the lines that a small patch changes.
    pub fn stress_changed_comparisons(&mut self) -> Result<()> {
        let patch = self.patch()?;
        if let Some(old) = self.before_the_patch()? {
            old.stress_comparisons(patch.iter().map(|it| (&it.module_name, &it.removed)));
            self.stress_comparisons(patch.iter().map(|it| (&it.module_name, &it.added)));
        }
        Ok(())
    }

    /// Only that worker learns of the lines, since their probes would change the ids.
    fn stress_comparisons<'a>(&mut self, lines: impl Iterator<Item = (&'a String, &'a Vec<u32>)>) {
        let mut changed = BTreeMap::<_, Vec<_>>::new();
        lines.for_each(|(module, it)| changed.entry(module.clone()).or_default().extend(it));
        let mut runtime = self.runtime.with_files(Vec::new());
        (runtime.changed, runtime.watched) = (changed.into(), self.runtime.watched.clone());
        self.comparing = Worker::new(&Arc::new(runtime), &self.target, Mode::Comparisons);
    }

    /// The words for the mutators that a small patch adds or takes away.
    pub fn changed_words(&mut self) -> Result<Vec<BString>> {
        let target = Arc::clone(&self.target);
        let old = if target.format.is_flat() { self.before_the_patch()? } else { None };
        // A user's target may need what the patch adds.
        let old = old.map(|it| unless_it_fails(it.runtime.load(target.source.clone())));
        let Some(old) = old.transpose()?.flatten() else { return Ok(Vec::new()) };
        let [old, new] = [&old, &target].map(|it| BTreeSet::from_iter(&it.manifest.tokens));
        Ok(old.symmetric_difference(&new).map(|&it| it.clone()).collect())
    }
}
