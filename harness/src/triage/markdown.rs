//! A finding's `report.md`: a few plain sentences, as CPython's security team asks.

use stdfuzz_oracles::blame::Party;

use super::{Bug, Record};
use crate::python::installed::Release;
use crate::terminal::inert;

/// An indented block, in which Markdown and HTML are only text.
fn verbatim(text: &str) -> String {
    format!("\n\n    {}\n\n", inert(text.trim_start()))
}

/// Text that makes no link and no tag.
fn plain(text: &str) -> String {
    let text = inert(text).replace("[*]", "[]").replace("](", "]\\(");
    text.replace('<', "\\<").replace("__", "\\_\\_")
}

/// The releases that were tried, and that have it or do not.
fn releases(record: &Record, has_it: bool) -> String {
    let all = record.history.releases.iter().filter(|it| *it.1 == Some(has_it));
    let mut versions: Vec<_> = all.map(|it| it.0.as_str()).collect();
    versions.sort_by_key(|it| Release::of(it));
    inert(&versions.join(", "))
}

pub fn markdown(record: &Record) -> String {
    let title = plain(&record.title);
    let is_the_crates = record.blame.as_ref().is_some_and(|it| it.party == Party::Crate);
    let place = record.suspects.first().map(|it| {
        if is_the_crates {
            let tested = if record.target_file.is_some() { "the tested code" } else { "CPython" };
            return format!("The fault seems to be the Rust reader's, and not {tested}'s. ");
        }
        let (function, file) = (inert(&it.function), inert(&it.file));
        let lead = if record.is_a_guess { "A guess at the" } else { "The likeliest" };
        format!(
            "{lead} place is `{function}`, at line {} of `{file}`:{}",
            it.line,
            verbatim(&it.code)
        )
    });
    let affected = match releases(record, true) {
        _ if record.history.is_in_the_patch => format!(
            "a patched CPython {}, and not on that release itself",
            inert(&record.interpreter.version)
        ),
        _ if record.history.is_in_this_build => {
            format!(
                "CPython {} as it was tested, and not on the baseline",
                inert(&record.interpreter.version)
            )
        }
        none if none.is_empty() => format!("CPython {}", inert(&record.interpreter.version)),
        some => format!("CPython {some}"),
    };
    let unaffected = Some(releases(record, false)).filter(|it| !it.is_empty());
    let unaffected = unaffected.map(|it| format!(", and not on {it}")).unwrap_or_default();
    let published =
        record.published.as_ref().map(|id| format!("; it is {}", inert(&Bug::link(id))));
    let script: String = match &record.unconfirmed_because {
        Some(doubt) => format!("It is not confirmed:{}", verbatim(doubt)),
        None => "`repro.py` builds the input, and exits 1 if the bug is there and 0 if not.".into(),
    };
    // A built-in target's own function means nothing to a maintainer.
    let is_public = |it: &&String| record.target_file.is_some() || !it.starts_with("reference_");
    let named =
        record.reference.iter().find(is_public).filter(|_| record.symptom.is_disagreement());
    let title = named.map_or(title.clone(), |it| title.replacen("the reference", &inert(it), 1));
    let input = record.short_input.as_ref().map(|it| format!("on {it}: ")).unwrap_or_default();
    let (effect, api) = (verbatim(&(input + &record.effect)), &record.call.api);
    let api = if api.contains(' ') {
        format!("the entry point \"{}\"", plain(api))
    } else {
        format!("`{}`", inert(api))
    };
    let package = record.package.as_ref();
    let within = package.map(|it| format!(" in {},", plain(&it.to_string()))).unwrap_or_default();
    let project = package.and_then(|it| it.url.as_ref()).filter(|_| !is_the_crates);
    let project = project.map(|it| format!("\n\nThe package's project is at:{}", verbatim(it)));
    let text = format!(
        "{title}.{effect}{}It shows through {api}{within} on {affected}{unaffected}{}. {}{}",
        place.unwrap_or_default(),
        published.unwrap_or_default(),
        script.trim_end(),
        project.unwrap_or_default(),
    );
    text.trim_end().to_owned() + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_keeps_its_code_and_makes_no_link() {
        assert_eq!(super::plain(r#"it["To"] at a[*]"#), r#"it["To"] at a[]"#);
        assert_eq!(super::plain("[a](b) <c>"), r"[a]\(b) \<c>");
    }
}
