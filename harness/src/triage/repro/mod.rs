//! Writes `repro.py`: the two inputs, the call, and the check for this symptom.
//!
//! The call is the driver's own function, so that the script cannot drift from what was fuzzed.

mod shake;

use std::fmt::Write;

use stdfuzz_case::{Action, Content, Member, MemberKind};
use stdfuzz_oracles::{Symptom, expected_view, memory, validation};
use stdfuzz_targets::{Case, Role, python};

use super::Reduced;
use super::growth::Growth;
use crate::run::Examination;

const SANDBOX: &str = include_str!("sandbox.py");
const CHECKS: [&str; 3] =
    [include_str!("checks.py"), include_str!("effects.py"), include_str!("costs.py")];
const VERSION_CHECK: &str = "if sys.version_info < (3, 10):\n    \
    print(\"cannot tell: this needs Python 3.10 or later\")\n    sys.exit(2)\n\n\n";
/// Deeper folders would use up the path length that an input may rely on. The guard covers the rest.
const MOST_LEVELS: usize = 200;
/// What the path of the script's temporary folder may take, in bytes.
const TEMPORARY_PATH: usize = 64;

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
    let setup =
        if reduced.lead.case.role() == Role::Starves { "    use_debug_allocator()\n" } else { "" };
    let main = format!(
        "def main() -> int:\n{setup}    return conclude(\n        {trigger},\n        {control},\n    )\n\n\n\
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

/// In the place of scripts that are not safe to run.
pub fn withheld(reduced: &Reduced) -> Scripts {
    let script = include_str!("withheld.py").replace("ID", &reduced.id);
    Scripts { repro: script.clone(), unittest: script }
}

/// The part that is particular to this finding.
fn own_code(reduced: &Reduced, trigger: &Sample, control: &Sample) -> String {
    let (case, symptom) = (trigger.case, reduced.lead.hit.symptom);
    let format = case.format();
    let extracts = case.role() == Role::Extracts;
    let samples = [("trigger", trigger), ("control", control)];
    let inputs = match &reduced.growth {
        Some(Growth { pair: [smaller, larger], .. }) => {
            vec![("trigger", larger), ("smaller", smaller), ("control", control.case)]
        }
        None => vec![("trigger", case), ("control", control.case)],
    };

    let mut own = String::new();
    for (name, case) in inputs {
        let _ =
            write!(own, "def {name}(root: bytes) -> bytes:\n{}\n\n", case.input.python(extracts));
    }
    let twin = trigger.examination.twin.as_ref().filter(|_| symptom == Symptom::SelfDisagreement);
    for (name, sample) in &samples[..if is_scripted(case) { 2 } else { 1 }] {
        let name = call_name(case, name);
        own += &call_function(&name, sample.case);
        if let Some((call, _)) = twin {
            own += &call_function(&format!("other_{name}"), &sample.case.with_call(call.clone()));
        }
    }
    if let Some(fault) = validation::culprit(&trigger.examination.trial()) {
        let (name, bytes) = (python::bytes(&fault.output.name), python::bytes(&fault.output.link));
        let _ = writeln!(own, "# The reference's view of it: {}", fault.read_as.describe());
        let _ = writeln!(own, "BAD_OUTPUT = (\n    {name},\n    {bytes},\n)");
    }
    if symptom == Symptom::ReferenceRefuses {
        let members = trigger.examination.python.members.iter();
        let refused = members.filter(|it| matches!(it.content, Content::Refused(_))).count();
        let _ = writeln!(own, "REFUSED_BY_BOTH = {refused}  # members");
    }
    if symptom == Symptom::OutOfMemory {
        let most = memory::allowance(&trigger.examination.trial()).min(reduced.lead.hit.size) / 2;
        let _ = writeln!(own, "MOST_MEMORY = {} << 20", (most >> 20).clamp(4, 256));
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
    let climb = case.input.climb().max(control.case.input.climb());
    let climb = if extracts { climb.min(levels_left(trigger.examination)) } else { 0 };
    let cpu_seconds =
        if symptom == Symptom::Hang { 0.5 } else { 10.0 } + (case.input.weight() >> 19) as f64;
    let _ = write!(
        own,
        "CLIMB = {climb}  # folders for the inputs to go up through\nCPU_SECONDS = {cpu_seconds}\n"
    );
    own
}

/// How many more folders fit above the destination before a path that was used becomes too long.
fn levels_left(examination: &Examination) -> usize {
    let effects = examination.python.trace.iter().filter_map(Action::effect);
    let longest = effects.filter(|it| it.succeeded).map(|it| it.path.len()).max().unwrap_or(0);
    let room = (libc::PATH_MAX as usize).saturating_sub(longest + TEMPORARY_PATH);
    (room / "/d".len()).min(MOST_LEVELS)
}

fn attempt(reduced: &Reduced, sample: &str) -> String {
    let case = &reduced.lead.case;
    let guard = match case.role() {
        Role::Extracts => ", guard",
        _ if case.target.groups.contains(&"protocol") => ", stay_offline",
        _ => "",
    };
    let signal = match reduced.lead.hit.symptom {
        Symptom::Hang => ", fatal=\"hang\"",
        Symptom::InterpreterDied => ", fatal=\"crash\"",
        _ => "",
    };
    format!(
        "attempt({sample}, {}, {}{guard}{signal})",
        call_name(case, sample),
        check(reduced, sample)
    )
}

fn assemble(reduced: &Reduced, outcome: &str, own: &str, main: &str) -> String {
    let (format, symptom) = (reduced.lead.case.format(), reduced.lead.hit.symptom);
    let mut sources: Vec<_> = format.sources().into_iter().map(|(_, source)| source).collect();
    sources.extend([format.builder, SANDBOX].into_iter().chain(CHECKS));
    let (imports, helpers) = shake::needed_by(&format!("{VERSION_CHECK}{own}\n{main}"), &sources);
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

fn is_scripted(case: &Case) -> bool {
    case.format().entry(&case.call).is_scripted
}

/// A script is part of its input, so each sample then has a call of its own.
fn call_name(case: &Case, sample: &str) -> String {
    if is_scripted(case) { format!("{sample}_call") } else { "call".into() }
}

fn call_function(name: &str, case: &Case) -> String {
    let (format, call) = (case.format(), &case.call);
    let is_constant = |key: &str| format.constants.iter().any(|(name, _)| *name == key);
    let needed = |(key, _): &(&str, _)| {
        *key == "filter" || is_constant(key) || call.options.contains_key(*key)
    };
    let mut arguments =
        vec![if case.role().has_destination() { "archive, dest" } else { "archive" }.to_owned()];
    arguments.extend(
        format
            .arguments(call)
            .into_iter()
            .filter(needed)
            .map(|(key, value)| format!("{key}={value}")),
    );
    if is_scripted(case) {
        let step = |(verb, number): &(String, i64)| format!("({}, {number})", python::text(verb));
        arguments.push(format!(
            "script=[{}]",
            case.input.script().iter().map(step).collect::<Vec<_>>().join(", ")
        ));
    }
    let call = format!("{}({})", call.entry, arguments.join(", "));
    let body = if case.role().has_destination() {
        call + "\n    return []"
    } else {
        format!("return list({call})")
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

/// An expression for the function that looks for the symptom in one sample.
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
        Symptom::UnsafeMode => "escape(unsafe_mode)".into(),
        Symptom::BrokenPromise => format!("filter_keeps(watch_filters, {subject})"),
        Symptom::RefusedExtracted if !hit.subject.is_empty() => {
            "created_after_refusal(watch_filters)".into()
        }
        Symptom::RefusedExtracted => "escape(refused_by_own_filter)".into(),
        Symptom::DifferentListing | Symptom::DifferentContent | Symptom::LargerThanReference => {
            format!("differs_from({view})")
        }
        Symptom::SelfDisagreement => {
            format!("disagrees_with(other_{})", call_name(&reduced.lead.case, sample))
        }
        // The control of a refusal is an input that both readers treat alike, in either way.
        Symptom::CpythonRefuses | Symptom::ReferenceRefuses | Symptom::Superlinear
            if is_control =>
        {
            "ends".into()
        }
        Symptom::CpythonRefuses => "refuses".into(),
        Symptom::ReferenceRefuses => "accepts(REFUSED_BY_BOTH)".into(),
        Symptom::Hang | Symptom::InterpreterDied => "ends".into(),
        Symptom::OutOfMemory => "takes_more_than(MOST_MEMORY)".into(),
        Symptom::Superlinear => "outgrows(smaller)".into(),
        Symptom::RouteGap | Symptom::Injection | Symptom::MalformedOutput => {
            "sends(*BAD_OUTPUT)".into()
        }
        Symptom::RouteMismatch => "routes_disagree".into(),
        Symptom::Overlap => "overlap".into(),
        Symptom::WindowsEscape => format!("leaves_by({subject})"),
        Symptom::RefusedEffect => format!("despite_refusal({subject})"),
        Symptom::CodeBypassesHook => "code_read_plainly".into(),
        Symptom::OversizedOutput => "wrong_length(lambda read, declared: read > declared)".into(),
        Symptom::ShortOutput => "wrong_length(lambda read, declared: read < declared)".into(),
        Symptom::SilentEffect | Symptom::MisnamedEffect => format!("unannounced({subject})"),
        Symptom::UndocumentedException => format!("raises({subject})"),
        Symptom::ReferenceFault => "needs_the_reference".into(),
    }
}
