//! Writes `repro.py`: the two inputs, the call, and the check for this symptom.
//!
//! The call is the target's own function, so that the script cannot drift from what was fuzzed.

mod literal;
mod slice;

use std::fmt::Write;

use bstr::ByteSlice;
use stdfuzz_case::{Action, Call};
use stdfuzz_oracles::{Symptom, first_difference, memory, validation};
use stdfuzz_targets::{Case, Target, python};

use super::Reduced;
use super::growth::Growth;
use crate::run::Examination;

const HELPERS: [(&str, &str); 6] = [
    ("stdfuzz_values", include_str!("../../../worker/python/stdfuzz_values.py")),
    ("sandbox", include_str!("sandbox.py")),
    ("checks", include_str!("checks.py")),
    ("effects", include_str!("effects.py")),
    ("costs", include_str!("costs.py")),
    ("reading", ""),
];
/// Where `reading.py` is not pasted in.
const UNAVAILABLE: &str = "\"\"\"\"\"\"\nclass Unavailable(Exception):\n    pass\n";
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
    let (own, examination) = (own_code(reduced, trigger, control), trigger.examination);
    let target = &examination.target;
    let [trigger, control] = [("trigger", trigger), ("control", control)]
        .map(|(name, it)| attempt(reduced, name, it, examination));
    let setup = if examination.entry().is_starved { "    use_debug_allocator()\n" } else { "" };
    let path = python::bytes(target.source.path().as_os_str().as_encoded_bytes());
    let load = if target.source.is_builtin {
        String::new()
    } else {
        format!("target = load_target({path})\n\n\n")
    };
    let main = format!(
        "{load}def main() -> int:\n{setup}    return conclude(\n        {trigger},\n        {control},\n    )\n\n\n\
         if __name__ == \"__main__\":\n    sys.exit(main())\n"
    );
    let test = format!(
        "{load}class RegressionTest(InvariantTest):\n    def test_trigger(self) -> None:\n        \
         self.assert_holds({trigger})\n\n    def test_control(self) -> None:\n        \
         self.assert_holds({control})\n\n\nif __name__ == \"__main__\":\n    unittest.main()\n"
    );
    let exits = "Exits 1 if the bug is there, 0 if it is not, and 2 if it cannot tell.";
    Scripts {
        repro: assemble(reduced, target, exits, &own, &main),
        unittest: assemble(
            reduced,
            target,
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
    let (case, symptom) = (trigger.case, reduced.candidate.hit.symptom);
    let (target, entry) = (&trigger.examination.target, trigger.examination.entry());
    let extracts = entry.has_destination;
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
    for (name, sample) in &samples[..if entry.is_scripted { 2 } else { 1 }] {
        let name = call_name(trigger.examination, name);
        own += &call_function(&name, target, sample.case, &case.call, &entry.function);
        if let Some((call, function)) = other_call(trigger.examination, symptom) {
            own += &call_function(&format!("other_{name}"), target, sample.case, call, function);
        }
    }
    if let Some(fault) = validation::culprit(&trigger.examination.trial()) {
        let (route, data) =
            (literal::text(fault.sent.route.as_bytes()), python::bytes(&fault.sent.data));
        let _ = writeln!(own, "# The reference {}", fault.reading());
        let _ = writeln!(own, "BAD_OUTPUT = (\n    {route},\n    {data},\n)");
    }
    if symptom == Symptom::ReferenceRefuses {
        let refused = trigger.examination.python.refusals().len();
        let _ = writeln!(own, "REFUSED_BY_BOTH = {refused}  # parts of the input");
    }
    if symptom == Symptom::OutOfMemory {
        let most =
            memory::allowance(&trigger.examination.trial()).min(reduced.candidate.hit.size) / 2;
        let _ = writeln!(own, "MOST_MEMORY = {} << 20", (most >> 20).clamp(4, 256));
    }
    let reference = stdfuzz_case::printable(target.reference_name(&case.call).unwrap_or_default());
    own += &first_difference(&trigger.examination.trial(), &reduced.candidate.hit, |it| {
        let path = format!("PLACE = {}\n", literal::path(&it.path));
        if other_call(trigger.examination, symptom).is_some() {
            return path;
        }
        let python = &control.examination.python;
        let tree = python.tree.value(false);
        let usual = it.path.follow(usize::MAX, if symptom == Symptom::DifferentTree { &tree } else { &python.value });
        let [expected, usual] = [it.theirs, usual].map(literal::value);
        format!("{path}# What {reference} has there.\nTRIGGER_VALUE = {expected}\nCONTROL_VALUE = {usual}\n")
    })
    .unwrap_or_default();
    let climb = case.input.climb().max(control.case.input.climb());
    let climb = if extracts { climb.min(levels_left(trigger.examination)) } else { 0 };
    own += if extracts { "EXTRACTS = True\n" } else { "" };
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
    let spare = (libc::PATH_MAX as usize).saturating_sub(longest + TEMPORARY_PATH);
    (spare / "/d".len()).min(MOST_LEVELS)
}

fn attempt(reduced: &Reduced, name: &str, sample: &Sample, trigger: &Examination) -> String {
    // A user's function may write anywhere, with or without a destination.
    let may_write = sample.examination.entry().has_destination || !trigger.target.source.is_builtin;
    let guard = if may_write { ", guard" } else { ", stay_offline" };
    let signal = match reduced.candidate.hit.symptom {
        Symptom::Hang => ", fatal=\"hang\"",
        Symptom::InterpreterDied => ", fatal=\"crash\"",
        _ => "",
    };
    format!(
        "attempt({name}, {}, {}{guard}{signal})",
        call_name(trigger, name),
        check(reduced, name, trigger)
    )
}

fn assemble(reduced: &Reduced, target: &Target, outcome: &str, own: &str, main: &str) -> String {
    let symptom = reduced.candidate.hit.symptom;
    let files = target.source.files.iter().filter(|_| target.source.is_builtin);
    let named =
        files.filter_map(|(path, code)| Some((path.file_stem()?.to_str()?, code.to_str().ok()?)));
    let mut sources: Vec<_> = named.collect();
    // What a file imports has fewer such imports itself.
    let names: Vec<_> = sources.iter().map(|(name, _)| format!("from {name} ")).collect();
    sources.sort_by_key(|(_, code)| names.iter().filter(|it| code.contains(*it)).count());
    let has_reading = sources.iter().any(|(name, _)| *name == "reading");
    sources.extend((!has_reading).then_some(("", UNAVAILABLE)));
    sources.extend([("", target.format.builder)].into_iter().chain(HELPERS));
    let (imports, helpers) = slice::needed_by(&format!("{VERSION_CHECK}{own}\n{main}"), &sources);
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
        title = reduced.title(target).replace(['\\', '"'], "'"),
        invariant = symptom.invariant(),
    )
}

/// A script is part of its input, so each sample then has a call of its own.
fn call_name(trigger: &Examination, sample: &str) -> String {
    if trigger.entry().is_scripted { format!("{sample}_call") } else { "call".into() }
}

/// What the call is compared with, where that is Python too.
fn other_call(trigger: &Examination, symptom: Symptom) -> Option<(&Call, &str)> {
    match symptom {
        Symptom::SelfDisagreement | Symptom::SelfRefusal => {
            trigger.twin.as_ref().map(|(call, _)| (call, &*trigger.target.entry(call).function))
        }
        _ if symptom.is_disagreement() => {
            Some((&trigger.call, trigger.entry().second_opinion.as_deref()?))
        }
        _ => None,
    }
}

fn call_function(name: &str, target: &Target, case: &Case, call: &Call, function: &str) -> String {
    let entry = target.entry(call);
    let mut arguments = vec![
        match target.manifest.input.as_str() {
            _ if entry.has_destination => "Path(archive), Path(dest)",
            _ if entry.takes_path => "Path(archive)",
            "text" | "value" => "Path(archive).read_bytes().decode(errors=\"replace\")",
            _ => "Path(archive).read_bytes()",
        }
        .to_owned(),
    ];
    arguments.extend(target.arguments(call).iter().map(|(key, value)| format!("{key}={value}")));
    if entry.is_scripted {
        let step = |(verb, number): &(String, i64)| format!("({}, {number})", python::text(verb));
        let steps: Vec<_> = target.script(case.script.as_ref()).iter().map(step).collect();
        arguments.push(format!("script=[{}]", steps.join(", ")));
    }
    let module = if target.source.is_builtin { "" } else { "target." };
    format!(
        "def {name}(archive: str, dest: str) -> object:\n    return {module}{function}({})\n\n\n",
        arguments.join(", ")
    )
}

/// An expression for the function that looks for the symptom in one sample.
fn check(reduced: &Reduced, sample: &str, trigger: &Examination) -> String {
    let hit = &reduced.candidate.hit;
    let observed = python::text(&hit.observed);
    let other =
        other_call(trigger, hit.symptom).map(|_| format!("other_{}", call_name(trigger, sample)));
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
        Symptom::BrokenPromise
        | Symptom::Overlap
        | Symptom::WindowsEscape
        | Symptom::OversizedOutput
        | Symptom::ShortOutput => {
            let mut breaches = trigger.python.notes.breaches.iter();
            let breach = breaches.find(|it| stdfuzz_case::printable(&it.detail) == hit.detail);
            let words = breach.map(|it| {
                [&it.symptom, &it.cause].map(|it| literal::text(it.as_bytes())).join(", ")
            });
            format!("reports({})", words.unwrap_or_default())
        }
        Symptom::RefusedExtracted if !hit.observed.is_empty() => "created_after_refusal".into(),
        Symptom::RefusedExtracted => "escape(refused_by_own_filter)".into(),
        Symptom::DifferentListing
        | Symptom::DifferentAttribute
        | Symptom::DifferentTree
        | Symptom::SelfDisagreement => match other {
            Some(other) => format!("disagrees_with({other}, PLACE)"),
            None => format!("differs_from({}_VALUE, PLACE)", sample.to_uppercase()),
        },
        // The control of a refusal is an input that both readers treat alike, in either way.
        Symptom::CpythonRefuses
        | Symptom::ReferenceRefuses
        | Symptom::SelfRefusal
        | Symptom::Superlinear
            if is_control =>
        {
            "ends".into()
        }
        Symptom::CpythonRefuses | Symptom::ReferenceRefuses | Symptom::SelfRefusal
            if let Some(other) = other =>
        {
            format!("refusal_differs_from({other})")
        }
        Symptom::CpythonRefuses | Symptom::SelfRefusal => "refuses".into(),
        Symptom::ReferenceRefuses => "accepts(REFUSED_BY_BOTH)".into(),
        Symptom::Hang | Symptom::InterpreterDied => "ends".into(),
        Symptom::OutOfMemory => "takes_more_than(MOST_MEMORY)".into(),
        Symptom::Superlinear => "outgrows(smaller)".into(),
        Symptom::RouteGap | Symptom::Injection | Symptom::MalformedOutput => {
            "sends(*BAD_OUTPUT)".into()
        }
        Symptom::RouteMismatch => "routes_disagree".into(),
        Symptom::RefusedEffect => format!("despite_refusal({observed})"),
        Symptom::CodeBypassesHook => "code_read_plainly".into(),
        Symptom::SilentEffect | Symptom::MisnamedEffect => format!("unannounced({observed})"),
        Symptom::UndocumentedException => format!("raises({observed})"),
        Symptom::ReferenceFault => "needs_the_reference".into(),
    }
}
