//! Writes `repro.py`: the two inputs, the call, and the check for this symptom.
//!
//! The call is the driver's own function, so that the script cannot drift from what was fuzzed.

mod shake;

use std::fmt::Write;

use stdfuzz_case::{Call, Content, Member, MemberKind};
use stdfuzz_oracles::{Symptom, expected_view};
use stdfuzz_targets::{Case, Format, Role, python};

use super::Reduced;
use crate::run::Examination;

const SANDBOX: &str = include_str!("sandbox.py");
const CHECKS: &str = include_str!("checks.py");
const VERSION_CHECK: &str = "if sys.version_info < (3, 10):\n    \
    print(\"cannot tell: this needs Python 3.10 or later\")\n    sys.exit(2)\n\n\n";
/// Deeper folders would use up the path length that an input may rely on. The guard covers the rest.
const MOST_LEVELS: usize = 200;

pub struct Sample<'a> {
    pub case: &'a Case,
    pub examination: &'a Examination,
}

/// One check, run in two ways.
pub struct Scripts {
    pub repro: String,
    pub unittest: String,
}

pub fn scripts(reduced: &Reduced, trigger: &Sample, control: &Sample) -> Scripts {
    let own = own_code(reduced, trigger, control);
    let [trigger, control] = ["trigger", "control"].map(|sample| attempt(reduced, sample));
    let main = format!(
        "def main() -> int:\n    return conclude(\n        {trigger},\n        {control},\n    )\n\n\n\
         if __name__ == \"__main__\":\n    sys.exit(main())\n"
    );
    let test = format!(
        "class RegressionTest(InvariantTest):\n    def test_trigger(self) -> None:\n        \
         self.assert_holds({trigger})\n\n    def test_control(self) -> None:\n        \
         self.assert_holds({control})\n\n\nif __name__ == \"__main__\":\n    unittest.main()\n"
    );
    let exits = "Exits 1 if the bug is there, 0 if it is not, and 2 if it cannot tell.";
    Scripts {
        repro: assemble(reduced, exits, &own, &main),
        unittest: assemble(
            reduced,
            "test_trigger fails for as long as the bug is there.",
            &own,
            &test,
        ),
    }
}

/// The part that is particular to this finding.
fn own_code(reduced: &Reduced, trigger: &Sample, control: &Sample) -> String {
    let (case, symptom) = (trigger.case, reduced.lead.hit.symptom);
    let format = case.format();
    let extracts = format.entry(&case.call).role == Role::Extracts;
    let samples = [("trigger", trigger), ("control", control)];

    let mut own = String::new();
    for (name, sample) in samples {
        let _ = write!(
            own,
            "def {name}(root: bytes) -> bytes:\n{}\n\n",
            sample.case.input.python(extracts)
        );
    }
    own += &call_function("call", format, &case.call);
    if let Some((twin, _)) =
        trigger.examination.twin.as_ref().filter(|_| symptom == Symptom::SelfDisagreement)
    {
        own += &call_function("other_call", format, twin);
    }
    if matches!(
        symptom,
        Symptom::DifferentListing | Symptom::DifferentContent | Symptom::LargerThanReference
    ) {
        own += &format!(
            "# What {} reads: name, type, link, size, and the data's length and CRC.\n",
            format.reference.name
        );
        for (name, sample) in samples {
            own += &view_constant(&name.to_uppercase(), sample.examination);
        }
    }
    let climb = if extracts {
        case.input.climb().max(control.case.input.climb()).min(MOST_LEVELS)
    } else {
        0
    };
    let cpu_seconds =
        if symptom == Symptom::Hang { 0.5 } else { 10.0 } + (case.input.weight() >> 19) as f64;
    let _ = write!(
        own,
        "CLIMB = {climb}  # the most folders that the inputs can go up\nCPU_SECONDS = {cpu_seconds}\n"
    );
    own
}

fn attempt(reduced: &Reduced, sample: &str) -> String {
    let case = &reduced.lead.case;
    let guard = if case.format().entry(&case.call).role == Role::Extracts { ", guard" } else { "" };
    let signal = match reduced.lead.hit.symptom {
        Symptom::Hang => ", fatal=\"hang\"",
        Symptom::InterpreterDied => ", fatal=\"crash\"",
        _ => "",
    };
    format!("attempt({sample}, call, {}{guard}{signal})", check(reduced, sample))
}

fn assemble(reduced: &Reduced, outcome: &str, own: &str, main: &str) -> String {
    let (format, symptom) = (reduced.lead.case.format(), reduced.lead.hit.symptom);
    let [(_, reading), (_, driver)] = format.sources();
    let (imports, helpers) = shake::needed_by(
        &format!("{VERSION_CHECK}{own}\n{main}"),
        &[reading, format.builder, driver, SANDBOX, CHECKS],
    );
    format!(
        "#!/usr/bin/env python3\n\
         \"\"\"{title}\n\n\
         {invariant}\n\n\
         trigger() builds an input that breaks this; control() builds it with the cause taken out.\n\
         {outcome}\n\
         It writes only in a new temporary folder, and caps its own time, memory and disk use.\n\
         \"\"\"\n\n\
         {imports}\n\
         {VERSION_CHECK}\
         {own}\n\n\
         # The rest is the same in every reproducer of this kind.\n\n\n\
         {helpers}{main}",
        title = reduced.title().replace(['\\', '"'], "'"),
        invariant = symptom.invariant(),
    )
}

fn call_function(name: &str, format: &Format, call: &Call) -> String {
    let needed = |(key, _): &(&str, _)| *key == "filter" || call.options.contains_key(*key);
    let options = format.effective_options(call).into_iter().filter(needed);
    let options: String = options
        .flat_map(|(key, value)| [", ".into(), key.into(), "=".into(), value.to_string()])
        .collect::<Vec<String>>()
        .concat();
    let body = match format.entry(call).role {
        Role::Extracts => format!("{}(archive, dest{options})\n    return []", call.entry),
        _ => format!("return list({}(archive{options}))", call.entry),
    };
    format!("def {name}(archive: str, dest: str) -> \"list[Member]\":\n    {body}\n\n\n")
}

fn view_constant(name: &str, examination: &Examination) -> String {
    let row = |member: &Member| {
        let is_link = matches!(member.kind, MemberKind::Symlink | MemberKind::Hardlink);
        let link = python::bytes(if is_link { &member.link } else { b"" });
        let size = if member.kind == MemberKind::File { member.size } else { 0 };
        let content = match member.content {
            Content::Read { length, crc } => format!("({length}, {crc:#010x})"),
            _ => "None".into(),
        };
        format!(
            "    ({}, \"{}\", {link}, {}, {content}),\n",
            python::bytes(&member.name),
            member.kind,
            python::number(size)
        )
    };
    let members = expected_view(&examination.trial()).map(|view| view.expected).unwrap_or_default();
    format!("{name}_VIEW = [\n{}]\n", members.iter().map(row).collect::<Vec<_>>().concat())
}

/// An expression for the function of `checks.py` that looks for the symptom in one sample.
fn check(reduced: &Reduced, sample: &str) -> String {
    let hit = &reduced.lead.hit;
    let (subject, view) = (python::text(&hit.subject), format!("{}_VIEW", sample.to_uppercase()));
    let is_control = sample == "control";
    match hit.symptom {
        Symptom::DestinationReplaced => "escape(destination_replaced)".into(),
        Symptom::ChangedOutside => "escape(changed_outside)".into(),
        Symptom::CreatedOutside => "escape(created_outside)".into(),
        Symptom::LinkedOutside => "escape(linked_outside)".into(),
        Symptom::AttributesOutside => "escape(attributes_outside)".into(),
        Symptom::OutwardLink => "escape(outward_link)".into(),
        Symptom::SpecialFile => "escape(special_file)".into(),
        Symptom::RefusedExtracted if !hit.subject.is_empty() => {
            "created_after_refusal(watch_filters)".into()
        }
        Symptom::RefusedExtracted => "escape(refused_by_own_filter)".into(),
        Symptom::DifferentListing | Symptom::DifferentContent | Symptom::LargerThanReference => {
            format!("differs_from({view})")
        }
        Symptom::SelfDisagreement => "disagrees_with(other_call)".into(),
        // The control of a refusal is an input that both readers treat alike, in either way.
        Symptom::CpythonRefuses | Symptom::ReferenceRefuses if is_control => "ends".into(),
        Symptom::CpythonRefuses => "refuses".into(),
        Symptom::ReferenceRefuses => "accepts".into(),
        Symptom::Hang | Symptom::InterpreterDied => "ends".into(),
        Symptom::OutOfMemory => "exhausts_memory".into(),
        Symptom::OversizedOutput => "wrong_length(lambda read, declared: read > declared)".into(),
        Symptom::ShortOutput => "wrong_length(lambda read, declared: read < declared)".into(),
        Symptom::SilentEffect => format!("unannounced({subject})"),
        Symptom::UndocumentedException => format!("raises({subject})"),
        Symptom::ReferenceFault => "needs_the_reference".into(),
    }
}
