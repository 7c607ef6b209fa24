//! The script of a change: it prints what it sees, and exits 0 on the old behaviour and 1 on the new.

use anyhow::Result;
use stdfuzz_case::arena;
use stdfuzz_case::repro::Brief;
use stdfuzz_oracles::Symptom;
use stdfuzz_oracles::change::{Deviation, Kind, Part};
use stdfuzz_targets::{Case, python};

use super::{SCRIPT_WORK, Sample, brief, literal, withheld};
use crate::run::{Effort, Examination, Session};

/// `stdfuzz_changes.py` has these too.
const PRINTED: &str = "seen: ";
const BLANKS: [&str; 2] = ["old = None", "new = None"];
/// From `stdfuzz_forms.py`.
const LAST_HOOK: &str = "sys.excepthook = sys.__excepthook__  # 1: the bug is there; 0: it is not";

/// With the reason, if no draft tells the sides apart and is harmless. The last of `cases` shows it,
/// after the other if there are two.
pub fn for_change(
    session: &mut Session,
    title: &str,
    cases: &[Case],
    examination: &Examination,
    deviation: &Deviation,
) -> Result<(String, Option<String>)> {
    session.work += SCRIPT_WORK;
    let case = cases.last().expect("one shows it");
    let mut brief =
        Brief { title: title.into(), ..brief_of(session, case, examination, deviation) };
    if let [case, _] = cases {
        let earlier = Sample { case, examination: &session.examine_case(case, Effort::Search)? };
        brief.samples[1] = brief::sample(case, &earlier, Symptom::UndocumentedException);
        brief.has_earlier_call = true;
        brief.climb = brief.climb.max(brief::setting(session, [&earlier; 2]).climb);
    }
    let mut why = "no script could tell the sides apart";
    for number in 0.. {
        let written = session.stock.guarded_if(false).write(&brief, number)?;
        let Some(draft) = written.answer.flatten() else { break };
        if cases.len() > 1 {
            // To write it, the interpreter has made the calls, and so has their state.
            session.stock.rest();
        }
        let mut seen = Vec::new();
        let mut is_harmless = true;
        for is_old in [true, false] {
            session.on_side(is_old, |side| {
                let run = side.stock.guarded_if(false).run(&draft.repro, false)?;
                seen.extend(
                    run.output
                        .lines()
                        .filter_map(|it| it.strip_prefix(PRINTED))
                        .next_back()
                        .map(python::text),
                );
                is_harmless &= run.answer.is_some_and(|it| it.harmless);
                if examination.entry().has_destination {
                    is_harmless &=
                        side.stock.run(&draft.repro, true)?.answer.is_some_and(|it| it.harmless);
                }
                anyhow::Ok(())
            })?;
        }
        // What names the jail's own folders would not be seen outside it.
        seen.retain(|it| !it.contains(&format!("{}/tmp", &arena::DEST[1..])));
        let [old, new] = &seen[..] else { continue };
        let fill = |script: String, (blank, it): (&str, &String)| {
            script.replacen(blank, &blank.replace("None", it), 1)
        };
        let script = BLANKS.into_iter().zip([old, new]).rev().fold(draft.repro, fill);
        let mut exits = Vec::new();
        for is_old in [true, false].into_iter().filter(|_| old != new && is_harmless) {
            let run = session.on_side(is_old, |side| {
                // The runs of one interpreter share their addresses, which a user's run does not.
                side.stock.rest();
                side.stock.run(&script, false)
            })?;
            exits.push(run.answer.map(|it| it.exit_code));
        }
        if exits == [Some(0), Some(1)] {
            return Ok((script, None));
        } else if !is_harmless {
            why = "it was not seen to stay in its folder";
        }
    }
    Ok((withheld(why, "this change"), Some(why.into())))
}

fn brief_of(
    session: &Session,
    case: &Case,
    examination: &Examination,
    deviation: &Deviation,
) -> Brief {
    let old = examination.baseline.as_deref().expect("there are two sides");
    let sides = [examination, old].map(|examination| Sample { case, examination });
    let is_value = deviation.part.is_of_the_value() && deviation.kind == Kind::Different;
    // The calls are spelled as for a finding that looks at the same part.
    let symptom = match deviation.part {
        Part::Sent => Symptom::MalformedOutput,
        _ if is_value => Symptom::DifferentListing,
        _ => Symptom::UndocumentedException,
    };
    let mut sample = brief::sample(case, &sides[0], Symptom::UndocumentedException);
    let failing = sides.iter().flat_map(|it| brief::refused_parts(&it.examination.python.value));
    sample.failing = literal::list(failing.take(64).map(|it| literal::path(&it.0)));
    let mut path = deviation.steps().0;
    if is_value && (deviation.before.is_none() || deviation.after.is_none()) {
        sample.absent = path.pop().as_ref().map(literal::step);
    }
    if matches!(deviation.part, Part::Value | Part::Form | Part::Sent) {
        sample.calls[0].place = literal::path(&path);
    }
    Brief {
        symptom: symptom.to_string(),
        change: Some(
            if is_value || deviation.part != Part::Value { deviation.part } else { Part::Ending }
                .to_string(),
        ),
        observed: if matches!(deviation.part, Part::Events | Part::Printed) {
            &deviation.pattern
        } else {
            ""
        }
        .into(),
        samples: [sample.clone(), sample],
        ..brief::setting(session, sides.each_ref())
    }
}

/// A finding's script, for the change that removes the finding.
pub fn inverted(script: &str) -> String {
    let hook =
        "sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(0)  # 0: as before";
    if !script.contains(LAST_HOOK) {
        return script.into();
    }
    script.replace("sys.exit(0)", "sys.exit(1)").replace(LAST_HOOK, hook)
        + "sys.exit(1)  # 1: the bug is gone\n"
}
