//! `report --markdown`: an audit's report. Whatever comes from an input or from the code is in an
//! indented block, where it is only text.

use stdfuzz_oracles::{Class, known};

use super::page::depth;
use super::{CampaignRecord, Page, advice};
use crate::terminal::inert;
use crate::triage::Record;

const MOST_LEADS: usize = 20;

fn block(lines: impl IntoIterator<Item = String>) -> String {
    let text: String = lines.into_iter().map(|it| ["    ", &inert(&it), "\n"].concat()).collect();
    if text.is_empty() { "None.\n\n".into() } else { text + "\n" }
}

fn is_confirmed(record: &Record) -> bool {
    record.class >= Class::Hardening && !record.is_the_references() && !record.is_gone
}

pub fn audit(page: &Page) -> String {
    let (confirmed, rejected): (Vec<_>, Vec<_>) =
        page.findings.iter().map(|it| &it.0).partition(|it| is_confirmed(it));
    let mut text = String::from("# stdfuzz audit\n\n");
    if page.findings.iter().any(|it| it.0.may_be_undisclosed()) {
        text += "Keep this report private: not all of its findings are published.\n\n";
    }
    text += &format!("## Confirmed findings ({})\n\n", confirmed.len());
    for it in &confirmed {
        text += &format!("### `{}`, {}\n\n{}", it.id, it.class, block(facts(it)));
    }
    text += "## Chains\n\nEach ran from end to end in the jail, and has no effect without any one of its steps.\n\n";
    text += &block(confirmed.iter().flat_map(|it| {
        it.consequence.chains.iter().map(move |chain| format!("{}: {chain}", it.id))
    }));
    text += "## What was examined\n\n";
    text += &page.campaign.as_ref().map_or("No campaign has ended here.\n\n".into(), examined);
    text += "## What was rejected\n\n";
    let reasons = rejected.iter().map(|it| format!("{}  {}: {}", it.id, it.title, rejection(it)));
    let tolerated = known::all().into_iter().filter_map(|it| {
        let count = page.campaign.as_ref()?.known_differences.get(it.name)?;
        Some(format!("{}, in {count} executions: {}", it.name, it.reason))
    });
    text += &block(reasons.chain(tolerated));
    text += "## Open leads\n\n";
    let leads = confirmed
        .iter()
        .flat_map(|it| it.consequence.leads.iter().map(move |lead| format!("{}: {lead}", it.id)));
    let waiting =
        (page.pending > 0).then(|| format!("{} hit(s) are not reduced yet", page.pending));
    let unreadable = page.unreadable.iter().map(|&it| it.to_owned());
    text += &block(leads.take(MOST_LEADS).chain(waiting).chain(unreadable));
    text.trim_end().to_owned() + "\n"
}

fn facts(it: &Record) -> Vec<String> {
    let options = it.call.options.iter().map(|(key, value)| format!("{key}={value}"));
    let is_default = if it.call.needs.is_empty() { "the defaults" } else { "not the defaults" };
    let settings: Vec<_> = options.chain([is_default.into()]).collect();
    let rows = [
        ("Finding", Some(it.title.clone())),
        (
            "Who controls what",
            Some(format!("whoever writes the input of the {} target", it.target)),
        ),
        ("Entry points", Some(it.entry_points.join(", "))),
        ("Defences passed", Some(format!("all that apply with {}", settings.join(", ")))),
        ("Invariant", Some(it.invariant.clone())),
        ("Effect", Some(it.effect.clone())),
        ("It gives", it.consequence.gives.clone()),
        ("Where", it.suspects.first().map(|it| format!("{it}: {}", it.code))),
        ("Control", Some(format!("crashes/{}/{}/control keeps the invariant", it.target, it.id))),
        (
            "News",
            Some(format!("{}; found on CPython {}", advice::news(it), it.interpreter.version)),
        ),
    ];
    rows.into_iter()
        .filter_map(|(name, fact)| Some(format!("{:<19}{}", format!("{name}:"), fact?)))
        .collect()
}

fn rejection(it: &Record) -> String {
    match (&it.verdict, &it.unconfirmed_because) {
        _ if it.is_gone => "it no longer reproduces".into(),
        (Some(ruling), _) => format!("judged {}: {}", ruling.class, ruling.reason),
        (_, Some(doubt)) => format!("not confirmed, at the step {doubt}"),
        _ => "the reference is at fault".into(),
    }
}

fn examined(it: &CampaignRecord) -> String {
    let entry = |(key, &count): (&String, &u64)| {
        let (library, api) = it.apis.get(key).cloned().unwrap_or((key.clone(), String::new()));
        format!("{:<11}{count:>9}  {library}: {api}", depth(count))
    };
    let left = it.targets_not_run().collect::<Vec<_>>().join(", ");
    let left = (!left.is_empty()).then(|| format!("{:<11}{:>9}  the targets {left}", depth(0), 0));
    let gaps = it.not_examined.iter().map(|(why, count)| format!("in {count} executions: {why}"));
    format!(
        "The executions of each entry point, in the latest campaign:\n\n{}What was not examined:\n\n{}",
        block(it.answered.iter().map(entry).chain(left)),
        block(it.notices.iter().cloned().chain(gaps))
    )
}
