//! Whether a finding is news, and where it should go, in words.

use stdfuzz_oracles::{Class, Symptom};

use crate::terminal::inert;
use crate::triage::Record;
use crate::triage::news::{History, News};
use crate::triage::repro::WITHHELD;

pub fn news(record: &Record) -> String {
    inert(&match (&record.published, &record.history) {
        (Some(id), History { fixed_in: Some(release), .. }) => {
            format!("published as {id}, fixed in {release}")
        }
        (Some(id), _) => format!("published as {id}"),
        (_, History { fixed_in: Some(release), present_on: Some(current), .. }) => {
            format!("fixed in {release}, and still there in {current}")
        }
        (_, History { fixed_in: Some(release), .. }) => format!("already fixed in {release}"),
        (_, History { present_on: Some(release), .. }) => format!("still there in {release}"),
        (_, History { is_in_the_patch: true, .. }) => "only with --stdlib".into(),
        _ if let Some(package) = &record.package => format!("in {package}"),
        _ if record.target_file.is_some() => "in the tested code".into(),
        _ if record.history.is_in_this_build => "only in this build".into(),
        _ => "not tried on a current release".into(),
    })
}

pub fn destination(record: &Record) -> String {
    let is_reportable = record.class >= Class::Hardening && !record.is_the_references();
    let Some(package) = record.package.as_ref().filter(|_| is_reportable) else {
        return general_destination(record).into();
    };
    if record.history.is_local() {
        return inert(&format!(
            "The older {} does not have this, so tell the author of the change. If it is released and may be a vulnerability, tell them privately.",
            package.name
        ));
    }
    let url = package.url.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    inert(&format!(
        "This is for the maintainers of {}{url}. It was found on version {}, so try their newest release first. If it may be a vulnerability, tell them privately.",
        package.name, package.version
    ))
}

fn general_destination(record: &Record) -> &'static str {
    match (record.class, record.news()) {
        (Class::FalsePositive, _) => "A person judged this to be no bug.",
        _ if record.symptom == Symptom::ReferenceFault => {
            "This is for the Rust crate's maintainers, not for CPython."
        }
        (Class::Unconfirmed, _) if record.symptom == Symptom::InterpreterDied => {
            "Do not report this yet: a step of its confirmation failed. An earlier input may have damaged the memory. A campaign on a build with AddressSanitizer would stop at that one."
        }
        (Class::Unconfirmed, _) if record.history.is_in_this_build => {
            "Only the new side showed this, and a step of its confirmation failed. Read the change at that line: it may keep state from one call to the next."
        }
        (Class::Unconfirmed, _)
            if record.unconfirmed_because.as_ref().is_some_and(|it| it.contains(WITHHELD)) =>
        {
            "Do not report this yet: the jail saw it, but no harmless script could show it. `stdfuzz replay` runs it again."
        }
        (Class::Unconfirmed, _) => "Do not report this: a step of its confirmation failed.",
        _ if record.target_file.is_some() && record.is_the_references() => {
            "The other readers agree with the tested code, so this is for the Rust crate's maintainers."
        }
        _ if record.target_file.is_some() => {
            "This is for the maintainers of the code that the target calls. If it may be a vulnerability, tell them privately."
        }
        (Class::CorpusRegression, _) => {
            "This code should have the fix. If it is python/cpython's, report that privately, through a GitHub security advisory there. Otherwise tell whoever built or patched it, privately."
        }
        (_, News::Published) => "This is public, so there is nothing to report.",
        (class, News::Fixed) if class > Class::Hardening && record.history.present_on.is_some() => {
            "A later branch does not have this, and a current release does. If it may be a vulnerability, ask for a backport privately, through a GitHub security advisory on python/cpython."
        }
        (_, News::Fixed) => {
            "This input does not show it on a later release, so upgrade. A campaign on that release tells whether another input does."
        }
        _ if record.is_the_references() => {
            "The other readers agree with CPython, so this is for the Rust crate's maintainers. Tell them privately if the readers see different files."
        }
        _ if record.history.is_in_the_patch => {
            "This comes with the code in --stdlib, so tell its author. If that code is on python/cpython and this may be a vulnerability, use a GitHub security advisory there."
        }
        _ if record.history.is_in_this_build => {
            "The baseline is the same release and lacks this, so tell whoever built or patched this one. If it may be a vulnerability, tell them privately."
        }
        (_, News::Unknown) => {
            "Try it on a current release before you report it. `stdfuzz fuzz` does that once one is installed."
        }
        (Class::Hardening, _) if record.symptom == Symptom::CpythonRefuses => {
            "CPython is the stricter reader here, often on purpose. Go to the public tracker only if real tools write such files."
        }
        (Class::Hardening, _) => {
            "This is a missing defence, not a vulnerability. It can go to the public tracker."
        }
        _ => {
            "This may be an undisclosed vulnerability. Check it on main, and report it privately, through a GitHub security advisory on python/cpython. If you are unsure, write to security@python.org."
        }
    }
}
