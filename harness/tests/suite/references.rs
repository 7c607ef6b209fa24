//! A user's code beside another package: whose fault a difference is, and which fault.

use std::fs;

use serde_json::Value;

use crate::common::Scratch;

/// The reference comes first and the helper names it. It must still not be taken for the tested code.
const TARGET: &str = "
import original, fork
INPUT = 'text'
SEEDS = ['name', 'a,b']
RAISES = (ValueError,)
def plain(it):
    return None if it is original.Empty else it
def fuzz_clean(text):
    return plain(fork.clean(text))
def reference_clean(text):
    return plain(original.clean(text))
";
const ORIGINAL: &str = "
def _signs():
    return {chr(it) for it in range(33, 44)}
SIGNS = _signs()
RESERVED = {'con', 'nul'}
class Empty:
    pass
def clean(text):
    if text == '?':
        return {Empty(): 1}
    if ',' in text:
        return [clean(it) for it in text.split(',')]
    if len(text) > 20:
        raise ValueError
    text = text.lstrip(' ')
    if text in RESERVED:
        text += '_'
    for sign in SIGNS.intersection(text):
        text = text.replace(sign, '')
    return text.rstrip('.')
";
/// It lacks the check of the length, one reserved word and one sign.
const REWRITTEN: &str = "
class Empty:
    'Nothing.'
def clean(name):
    parts = [it.lstrip(' ') for it in name.split(',')]
    parts = [{'con': 'con_'}.get(it, it).translate(dict.fromkeys(range(33, 43))) for it in parts]
    parts = [it.rstrip('.') for it in parts]
    return {'?': {Empty(): 1}}.get(name, [parts[0], parts][',' in name])
";

fn beside_the_original(fork: &str) -> Scratch {
    let scratch = Scratch::new();
    for (file, source) in [("names.py", TARGET), ("original.py", ORIGINAL), ("fork.py", fork)] {
        scratch.write(file, source);
    }
    scratch
}

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(ORIGINAL.to_owned(), |text, (old, new)| text.replace(old, new))
}

fn findings(scratch: &Scratch, command: &str, input: &str) -> Vec<Value> {
    scratch.write("input", input);
    scratch.stdfuzz(&format!("{command} input --target names.py --json")).findings()
}

fn only_finding(scratch: &Scratch, input: &str) -> Value {
    let [finding] = &findings(scratch, "replay", input)[..] else { panic!("{input}") };
    assert!(finding["title"].as_str().unwrap().starts_with("fork "), "{finding:#}");
    assert_eq!(finding["where"][0]["file"], "fork.py", "{finding:#}");
    finding.clone()
}

#[test]
fn each_fault_of_a_copy_has_one_id_and_is_shown_at_its_line() {
    let edits =
        [("33, 44", "33, 43"), ("'nul'", "'null'"), ("> 20", "> 21"), ("p('.')", "p('. ')")];
    let scratch = beside_the_original(&edited(&edits));
    let found = ["+", "nul", &"a".repeat(21), "a "].map(|it| only_finding(&scratch, it));
    assert_eq!(found.each_ref().map(|it| &it["where"][0]["line"]), [3, 5, 13, 20]);
    assert!(found.iter().all(|it| it["where_is_a_guess"] == false));
    assert!((1..4).all(|at| found[..at].iter().all(|it| it["id"] != found[at]["id"])));
    assert_eq!(only_finding(&scratch, "a,null")["id"], found[1]["id"]);
}

#[test]
fn a_common_fault_of_a_copy_hides_no_rare_one_that_takes_the_same_branches() {
    let scratch = beside_the_original(&edited(&[("p(' ')", "p(' a')"), ("p('.')", "p('.~')")]));
    let run = scratch.stdfuzz("fuzz names.py --runs 5000 --jobs 1 --seed 1 --json");
    let mut lines: Vec<_> =
        run.findings().iter().map(|it| it["where"][0]["line"].as_u64()).collect();
    lines.sort_unstable();
    assert_eq!(lines, [Some(15), Some(20)]);
}

#[test]
fn a_check_that_only_the_reference_has_guides_the_search() {
    let check = "    if len(text) > 3 and ord(text[0]) == 63:
        if ord(text[1]) == 94:
            if ord(text[2]) == 126:
                raise ValueError
    text = text.l";
    let scratch = beside_the_original(ORIGINAL);
    scratch.write("original.py", edited(&[("    text = text.l", check)]));
    scratch.search_until("fuzz names.py --runs 20000", &["refuses"]);
}

#[test]
fn a_cache_does_not_hide_the_function_at_fault() {
    let cached = ORIGINAL.replace("SIGNS = _signs()", "").replace("SIGNS", "_signs()");
    let cached = cached.replace("def _signs", "import functools\n@functools.cache\ndef _signs");
    let scratch = beside_the_original(&cached.replace("33, 44", "33, 43").replace("> 20", "> 21"));
    scratch.write("original.py", cached);
    assert_eq!(only_finding(&scratch, "+")["where"][0]["function"], "_signs");
}

#[test]
fn the_references_branches_tell_faults_apart_and_its_lines_are_never_blamed() {
    let scratch = beside_the_original(REWRITTEN);
    let [word, sign, long] = ["nul", "+", &"a".repeat(21)].map(|it| only_finding(&scratch, it));
    assert_ne!(word["id"], sign["id"]);
    assert!(
        long["title"].as_str().unwrap().ends_with("refuses: ValueError, in the reference's clean")
    );
    assert!(long["effect"].as_str().unwrap().contains("; fork gives \"aaa"), "{long:#}");
    assert_eq!(findings(&scratch, "replay", "?"), [] as [Value; 0]);
}

#[test]
fn a_package_that_both_sides_call_through_one_helper_is_the_tested_code() {
    let scratch = beside_the_original(ORIGINAL);
    let target = "
import fork
INPUT = 'text'
SEEDS = ['name']
def clean(text, times):
    return clean(fork.clean(text), times - 1) if times else text
def fuzz_clean(text):
    return clean(text, 1)
def reference_clean(text):
    return clean(text, 2)
";
    scratch.write("names.py", target);
    only_finding(&scratch, "! a");
}

#[test]
fn a_report_shows_a_short_input_and_a_mended_fault_is_gone_in_the_next_campaign() {
    let scratch = beside_the_original(&edited(&[(", 'nul'", "")]));
    let folder = findings(&scratch, "minimize", "nul")[0]["path"].as_str().unwrap().to_owned();
    let report = fs::read_to_string(scratch.path(&folder).join("report.md")).unwrap();
    assert!(report.contains("\n    on \"nul\": at the top, fork has \"nul\""), "{report}");
    let again = scratch.stdfuzz("minimize input --target names.py");
    assert!(again.stderr.contains("is stored already, with its own input"), "{again:?}");
    let is_gone =
        || scratch.stdfuzz("fuzz names.py --runs 1 --json").findings()[0]["is_gone"].clone();
    assert_eq!(is_gone(), false);
    scratch.write("fork.py", ORIGINAL);
    assert_eq!(is_gone(), true);
}
