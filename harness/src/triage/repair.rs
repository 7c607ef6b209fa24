//! Looks for one small edit of the tested code that ends a hit, and leaves other inputs as they were.
//!
//! Branches tell only where an input is unusual. A wrong bound or constant lies where every input goes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Ending, Place, TARGET_MODULE};
use stdfuzz_oracles::{Hit, Oracle, Symptom, Verdict};
use stdfuzz_targets::Case;

use super::candidate::{Candidate, Reduced, Repair};
use super::id;
use super::trigger::Trigger;
use super::variants::variants;
use crate::error::unless_it_fails;
use crate::run::{Editor, Examination, Prepared, Proven, Session};

/// In steps, for the edits, and again for the first runs of the other inputs.
const WORK: u64 = 300_000;
const MOST_NEIGHBOURS: usize = 16;
const MOST_SEEDS: usize = 24;
const MOST_VARIANTS: usize = 60;

/// An input, and what the code does with it as it stands.
struct Test {
    prepared: Prepared,
    before: Examination,
    reached: BTreeSet<usize>,
    fails: bool,
}

struct Search<'a> {
    editor: Editor<'a>,
    hit: &'a Hit,
    is_settled: &'a dyn Fn(&str) -> bool,
}

/// The lines that have a finding which `is_settled` are tried first, and then the likeliest functions.
pub(super) fn find(
    session: &mut Session,
    reduced: &Reduced,
    is_settled: &dyn Fn(&str) -> bool,
) -> Result<Option<Repair>> {
    let Candidate { case, hit, .. } = &reduced.candidate;
    let entry = session.target.entry(&case.call);
    if !(reduced.repeats && can_be_mended(hit)) || entry.is_starved || entry.is_a_stream() {
        return Ok(None);
    }
    // Code that is nested to the compiler's limit has no room for the edits.
    let Some(editor) = unless_it_fails(Editor::start(session))? else { return Ok(None) };
    let mut search = Search { editor, hit, is_settled };
    let work = search.editor.session.work;
    let edit = search.run(reduced)?;
    // Most searches find nothing, and to charge them would put off the hits that wait.
    search.editor.session.work = work;
    let Some(edit) = edit else { return Ok(None) };
    let (place, clause) = search.editor.outline.edit(edit);
    let id = search.id(&place);
    let known = Proven { edit, signature: hit.signature(), id: id.clone() };
    let proven = &mut search.editor.session.editing.proven;
    proven.extend((!proven.contains(&known)).then_some(known));
    Ok(Some(Repair { place, clause, id }))
}

/// Whether `hit` ends with the edit of a look-alike that `is_settled`. Any other has a cause of its own.
pub fn is_known(
    session: &mut Session,
    (case, hit): (&Case, &Hit),
    is_settled: &dyn Fn(&str) -> bool,
) -> Result<bool> {
    let is_alike = |it: &Hit| it.signature() == hit.signature();
    let may_end_it = |it: &Proven| it.signature == hit.signature() && is_settled(&it.id);
    let runs = runs_with(session, (case, hit.symptom), &is_alike, &may_end_it)?;
    Ok(runs.iter().any(|(_, it)| it.python.ending.is_answer() && !it.hits().any(is_alike)))
}

/// Whether a stored finding's `trigger` shows nothing with the edit of `repair`.
pub fn ends(session: &mut Session, repair: &Repair, trigger: &Trigger) -> Result<bool> {
    let is_it = |it: &Hit| trigger.is(it) && can_be_mended(it);
    let runs =
        runs_with(session, (trigger.case, trigger.symptom), &is_it, &|it| it.id == repair.id)?;
    Ok(runs.iter().any(|(before, it)| is_judged_as_fully(before, it) && it.hits().count() == 0))
}

/// For each proven edit that `is_wanted`, the run of `case` without it and with it. There are none
/// unless that worker has a hit that `is_it`.
fn runs_with(
    session: &mut Session,
    (case, symptom): (&Case, Symptom),
    is_it: &dyn Fn(&Hit) -> bool,
    is_wanted: &dyn Fn(&Proven) -> bool,
) -> Result<Vec<(Rc<Examination>, Examination)>> {
    let editor = session.editing.proven.iter().any(is_wanted).then(|| Editor::start(session));
    let Some(mut editor) = editor.map(unless_it_fails).transpose()?.flatten() else {
        return Ok(Vec::new());
    };
    let mut prepared = Prepared::for_edits(case, symptom);
    let before = Rc::new(editor.examine(&mut prepared, &case.call)?);
    if !before.hits().any(is_it) {
        // An edit may have left some state.
        editor.restart();
        return Ok(Vec::new());
    }
    let proven = editor.session.editing.proven.iter().filter(|it| is_wanted(it));
    let edits: BTreeSet<_> = proven.map(|it| it.edit).collect();
    let run = |edit| Ok((Rc::clone(&before), editor.edited(&mut prepared, &before, edit)?));
    edits.into_iter().map(run).collect()
}

/// The other invariants also hold for code that does nothing, so any edit that breaks it would do.
fn can_be_mended(hit: &Hit) -> bool {
    hit.symptom.oracle() == Oracle::Differential
        || matches!(hit.symptom, Symptom::UndocumentedException | Symptom::FailedAssertion)
}

impl Search<'_> {
    fn id(&self, line: &Place) -> String {
        let family = self.editor.session.target.family();
        id::of_fix(family, self.hit.symptom.oracle(), &line.key())
    }

    fn run(&mut self, reduced: &Reduced) -> Result<Option<usize>> {
        let case = &reduced.candidate.case;
        let trigger = self.failing(case)?.map_or_else(|| self.failing(case), |it| Ok(Some(it)))?;
        let Some(mut trigger) = trigger else { return Ok(None) };
        let (mut others, mut limit) = (None, self.editor.session.work + WORK);
        let mut passed = Vec::new();
        for edit in self.in_order(&trigger.reached, &reduced.spectrum.suspects(self.hit, &[])) {
            if self.editor.session.work > limit {
                break;
            }
            let start = self.editor.session.work;
            let after = self.editor.edited(&mut trigger.prepared, &trigger.before, edit)?;
            // One edit that hangs in C must not end the search.
            limit += (self.editor.session.work - start).saturating_sub(WORK / 3);
            let is_proven = self.editor.session.editing.proven.iter().any(|it| it.edit == edit);
            let refuses = !is_proven && is_a_refusal(&trigger.before, &after);
            let may_refuse = self.hit.symptom == Symptom::ReferenceRefuses;
            if !self.is_mended(&trigger.before, &after)
                || (refuses && !may_refuse)
                || self.failing(case)?.is_none()
            {
                continue;
            }
            if is_proven {
                return Ok(Some(edit));
            }
            if others.is_none() {
                let before = self.editor.session.work;
                others = Some(self.others(reduced)?);
                limit += self.editor.session.work - before;
            }
            let others = others.as_deref_mut().unwrap_or_default();
            // Nearly any edit can make the code refuse what only the trigger has.
            let guards =
                |it: &Test| !it.fails && is_accepted(&it.before) && it.reached.contains(&edit);
            if refuses && !others.iter().any(guards) {
                continue;
            }
            let detours = self.detours(others, edit, &after)?;
            let is_sound =
                detours.is_some() && !self.kills_a_branch(case, edit, &trigger.before)?;
            match detours.filter(|_| is_sound) {
                Some(0) => return Ok(Some(edit)),
                Some(count) => passed.push((count, edit)),
                None => {}
            }
        }
        Ok(passed.into_iter().min_by_key(|it| it.0).map(|it| it.1))
    }

    /// If the trigger no longer fails, an edit has left some state, and the next try is afresh.
    fn failing(&mut self, trigger: &Case) -> Result<Option<Test>> {
        let test = self.test(trigger)?.filter(|it| it.fails);
        if test.is_none() {
            self.editor.restart();
        }
        Ok(test)
    }

    /// `None` for an input that shows only something else.
    fn test(&mut self, case: &Case) -> Result<Option<Test>> {
        let mut prepared = Prepared::for_edits(case, self.hit.symptom);
        let before = self.editor.examine(&mut prepared, &case.call)?;
        let runs = [&before.python].into_iter().chain(before.twin.iter().map(|it| &it.1));
        let reached = runs.flat_map(|it| it.marks.iter().flatten()).copied().collect();
        let fails = self.shows(&before);
        let is_of_use = before.python.ending.is_answer() && (fails || before.hits().count() == 0);
        Ok(is_of_use.then_some(Test { prepared, before, reached, fails }))
    }

    /// Those in the tested code.
    fn in_order(&self, edits: &BTreeSet<usize>, suspects: &[Place]) -> Vec<usize> {
        let (outline, manifest) = (&self.editor.outline, &self.editor.session.target.manifest);
        let ranks: HashMap<_, _> =
            suspects.iter().enumerate().rev().map(|(rank, it)| (&it.function, rank)).collect();
        let ranked = |&number: &usize| {
            // A module that a call was the first to import is not in the outline.
            let edit = outline.edits.get(number)?;
            let module = &outline.modules[edit.module];
            let is_tested = module.name != TARGET_MODULE
                && (manifest.packages.is_empty() || manifest.is_in_a_package(&module.name));
            let place = is_tested.then(|| module.place(edit.line))?;
            let rank = ranks.get(&place.function).copied().unwrap_or(usize::MAX);
            let is_new = !(self.is_settled)(&self.id(&place));
            // An assertion holds for whatever is taken to be equal.
            let is_a_check = place.code.starts_with("assert ")
                || (self.hit.symptom == Symptom::FailedAssertion
                    && place.function.ends_with("__eq__"));
            (!is_a_check).then_some(((is_new, rank), number))
        };
        let ranked: BTreeSet<_> = edits.iter().filter_map(ranked).collect();
        ranked.into_iter().map(|it| it.1).collect()
    }

    /// The trigger's controls, the seeds and the trigger's mutants.
    fn others(&mut self, reduced: &Reduced) -> Result<Vec<Test>> {
        let (case, session) = (&reduced.candidate.case, &*self.editor.session);
        let controls = reduced.spectrum.controls.iter().take(MOST_NEIGHBOURS).cloned();
        let seeds = session.target.seeds().into_iter().take(MOST_SEEDS);
        let seeds = seeds.map(|it| case.with_input((case.format.lift)(it)));
        let mutants = variants(session, case).take(MOST_VARIANTS);
        let cases: Vec<_> = controls.chain(seeds).chain(mutants).collect();
        let (mut seen, limit) = (HashSet::from([case.encode()]), session.work + WORK);
        let mut tests = Vec::new();
        for case in cases {
            if self.editor.session.work <= limit && seen.insert(case.encode()) {
                tests.extend(self.test(&case)?);
            }
        }
        Ok(tests)
    }

    /// How many sound inputs `edit` sends another way, which is a sign that it only steers around the
    /// fault. `None` unless it mends each of `tests` that fails, changes no other's result, and leaves
    /// no function unused. `mended` is the trigger's run with it.
    fn detours(
        &mut self,
        tests: &mut [Test],
        edit: usize,
        mended: &Examination,
    ) -> Result<Option<usize>> {
        let way = |it: &Examination| it.probes().collect::<HashSet<_>>();
        let (mut count, mut in_use, mut left) = (0, HashSet::new(), way(mended));
        for Test { prepared, before, reached, fails } in tests {
            let after = reached.contains(&edit).then(|| self.editor.edited(prepared, before, edit));
            let after = after.transpose()?;
            let is_right = after.as_ref().map_or(!*fails, |it| {
                if *fails { self.is_mended(before, it) } else { is_alike(before, it) }
            });
            if !is_right {
                return Ok(None);
            }
            let [old, new] = [before, after.as_ref().unwrap_or(before)].map(way);
            count += usize::from(!*fails && old != new);
            in_use.extend(old.into_iter().filter(|_| !*fails));
            left.extend(new);
        }
        let mut unused = in_use.difference(&left).filter_map(|&it| mended.outline.branch(it));
        Ok(unused.all(|it| !it.code.is_empty()).then_some(count))
    }

    /// Whether no input near `trigger` still goes its way at the edited statement, as it did `before`.
    /// Any fault ends with a condition that can no longer hold.
    fn kills_a_branch(
        &mut self,
        trigger: &Case,
        edit: usize,
        before: &Examination,
    ) -> Result<bool> {
        let outline = Arc::clone(&self.editor.outline);
        let statement = |it: &Place| (it.function.clone(), outline.line(it).code);
        let edited = statement(&outline.edit(edit).0);
        let is_there = |&it: &u16| outline.branch(it).is_some_and(|it| statement(&it) == edited);
        let mut unused: HashSet<_> = before.probes().filter(is_there).collect();
        let (session, work) = (&*self.editor.session, self.editor.session.work);
        let seeds = session.target.seeds().into_iter().take(MOST_SEEDS);
        let seeds: Vec<_> = seeds.map(|it| trigger.with_input((trigger.format.lift)(it))).collect();
        for case in [trigger.clone()].into_iter().chain(seeds).chain(variants(session, trigger)) {
            if unused.is_empty() || self.editor.session.work > work + WORK {
                break;
            }
            let run = self.editor.observe(&case, before, edit)?;
            unused.retain(|&probe| run.coverage.iter().all(|it| it.0 != probe));
        }
        self.editor.session.work = work;
        Ok(!unused.is_empty())
    }

    fn shows(&self, examination: &Examination) -> bool {
        examination.hits().any(|it| it.signature() == self.hit.signature())
    }

    /// Not by another hit in its place, nor by a difference that is only tolerated.
    fn is_mended(&self, before: &Examination, after: &Examination) -> bool {
        let tolerated = |it: &Examination| {
            let all = it.verdicts.iter();
            all.filter(|it| matches!(it.1, Verdict::Known(_))).count()
        };
        let is_old = |it: &Hit| before.hits().any(|old| old.signature() == it.signature());
        is_judged_as_fully(before, after)
            && !self.shows(after)
            && after.hits().all(is_old)
            && tolerated(after) <= tolerated(before)
    }
}

/// An edit can also get round the reference, or the branch of a user's target that has its assertion.
fn is_judged_as_fully(before: &Examination, after: &Examination) -> bool {
    let is_the_users = |&it: &u16| {
        !before.target.source.is_builtin && before.outline.module_of(it) == Some(TARGET_MODULE)
    };
    after.python.ending.is_answer()
        && (before.gap().is_some() || after.gap().is_none())
        && before.probes().filter(is_the_users).all(|old| after.probes().any(|it| it == old))
}

fn is_accepted(examination: &Examination) -> bool {
    examination.python.ending == Ending::Returned
}

fn is_a_refusal(before: &Examination, after: &Examination) -> bool {
    !is_accepted(after) || after.python.refusals().len() > before.python.refusals().len()
}

fn is_alike(before: &Examination, after: &Examination) -> bool {
    let (old, new) = (&before.python, &after.python);
    is_judged_as_fully(before, after)
        && after.hits().count() == 0
        && is_accepted(before) == is_accepted(after)
        && (&old.value, &old.tree) == (&new.value, &new.tree)
        && old.notes.written == new.notes.written
        && old.notes.sent.iter().map(|it| &it.data).eq(new.notes.sent.iter().map(|it| &it.data))
}
