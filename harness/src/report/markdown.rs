//! A finding's `report.md`: a few plain sentences, as CPython's security team asks.

use stdfuzz_oracles::Class;

use crate::triage::Finding;

/// An indented block, in which Markdown and HTML are only text. The lines are escaped already.
fn verbatim(lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| format!("    {}\n", line.trim_start()))
        .collect::<Vec<_>>()
        .concat()
}

pub fn markdown(finding: &Finding) -> String {
    const MOST_RECORDS: usize = 40;
    let record = &finding.record;
    let options = match &record.call.needs {
        needs if needs.is_empty() => "No option has to differ from its default.".to_owned(),
        _ => format!("It needs options that are not the default: `{}`.", finding.case.call),
    };
    let published = record.published.as_deref().unwrap_or_default();
    let standing = match (&record.unconfirmed_because, record.class) {
        (Some(doubt), _) => {
            format!("This is not confirmed. The step that failed:\n\n{}", verbatim([doubt.clone()]))
        }
        (None, Class::CorpusRegression) => {
            format!("This is {published}, on a release that should have its fix.\n")
        }
        (None, _) if !published.is_empty() => {
            format!("This is {published}, which is public and fixed.\n")
        }
        (None, Class::Hardening) => {
            "This is a missing defence rather than a vulnerability.\n".into()
        }
        (None, _) => {
            "This may be a vulnerability. Check it yourself on the newest release and on main, and \
                      report it privately, through a security advisory on python/cpython.\n"
                .into()
        }
    };
    format!(
        "{}.\n\n\
         The invariant: {} On CPython {}, through {}:\n\n{}\n\
         {options} The archive's author controls all of it:\n\n{}\n\
         `repro.py` builds this archive and a harmless control. It exits 1 if the bug is there, and 0 if not.\n\n\
         {standing}",
        record.title.replace('[', "(").replace(']', ")"),
        record.invariant,
        record.interpreter.version,
        record.entry_points.join(", "),
        verbatim([record.effect.clone()]),
        verbatim(finding.case.input.describe().into_iter().take(MOST_RECORDS)),
    )
}
