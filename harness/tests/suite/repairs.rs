//! With no other code to go by, a small edit that ends a finding says where it lies.

use serde_json::Value;

use crate::common::Scratch;

const TARGET: &str = "
import numbers_in
INPUT = 'text'
SEEDS = ['1,2', '30, 4,255', '7']
RAISES = (ValueError,)
def fuzz_read(text):
    return numbers_in.read(text)
def reference_read(text):
    found = [*map(int, text.split(','))]
    for _ in range(3000):  # far more steps than the tested code takes
        pass
    if max(found) > 255 or min(found) < 0:
        raise ValueError
    return found
";
/// Every input takes every branch of `byte` and `fields`. The rest is syntax that edits must leave valid.
const READER: &str = "
import functools; MOST = 255
def byte(number):
    'A docstring.'
    if not 0 <= number <= MOST:
        raise ValueError(f'{number + 1:>{3}}')
    return number & 255
def fields(text):
    return [it.strip() for it in text.split(',', -1)]
def read(text):
    found = []
    for field in fields(text):
        match (size := len(field)):
            case 1 | -1 if field.isdigit():
                found.append(byte(int(field[size - 1])))
            case _:
                found.append(byte(int(field)))
    return found
def count(some_text):
    some_text += ','
    global last_text
    last_text = some_text
";

fn replay(fault: (&str, &str), input: &str) -> (Scratch, Value) {
    replay_on(TARGET, fault, input)
}

fn replay_on(target: &str, (old, new): (&str, &str), input: &str) -> (Scratch, Value) {
    assert!(READER.contains(old));
    let scratch = Scratch::new();
    scratch.write("t.py", target);
    scratch.write("numbers_in.py", READER.replace(old, new));
    scratch.write("input", input);
    let [finding] = &scratch.stdfuzz("minimize input --target t.py --json").findings()[..] else {
        panic!("{new}")
    };
    (scratch, finding.clone())
}

#[test]
fn a_slip_on_every_inputs_path_is_named_with_the_edit_that_ends_it() {
    for (fault, input, line, edit) in [
        (("<= MOST", "< MOST"), "255", 5, "if not 0 <= number <= MOST:"),
        (("<= MOST", "<= 256"), "256", 5, "if not 0 <= number <= 255:"),
        (
            ("not 0 <= number <= MOST", "number < 0 and number > MOST"),
            "300",
            5,
            "if number < 0 or number > MOST:",
        ),
        (
            (
                "def byte(number):",
                "SEEN = {}\ndef byte(number):\n    return SEEN.setdefault(number, checked(number + 1))\ndef checked(number):",
            ),
            "7",
            5,
            "return SEEN.setdefault(number, checked(number + 0))",
        ),
        (
            ("return number & 255", "low_number = number & 127\n    return low_number"),
            "200",
            8,
            "return number",
        ),
        (
            (
                "):\n    'A docstring.'\n    if not 0 <= number <= MOST",
                ", last_number=None):\n    if not 0 <= number < MOST",
            ),
            "255",
            4,
            "if not 0 <= number <= MOST:",
        ),
        (
            (
                "def byte(number):",
                "TABLE, is_ready = {}, False\ndef byte(number):\n    global is_ready\n    if not is_ready:\n        TABLE['by'], is_ready = 7, True\n    number += TABLE['by'] - 6",
            ),
            "7",
            7,
            "TABLE['by'], is_ready = 6, True",
        ),
        (("& 255", "& 0xfe"), "7", 7, "return number & 0xff"),
        (
            ("def byte(number):", "@functools.cache\ndef byte(number):\n    number += 1"),
            "7",
            5,
            "number += 0",
        ),
        (
            ("it.strip()", "it.lower().replace('9', '')"),
            "19",
            9,
            "return [it.lower() for it in text.split(',', -1)]",
        ),
    ] {
        let (_, finding) = replay(fault, input);
        assert_eq!(finding["where"][0]["line"], line, "{finding:#}");
        assert_eq!(finding["where_is_a_guess"], false);
        assert_eq!(finding["goes_away_if"], format!("that line reads `{edit}`"));
    }
}

#[test]
fn one_slip_has_one_id_wherever_it_shows_and_another_slip_has_its_own() {
    let target = TARGET
        .replace("numbers_in.read(text)", "dict(zip(['first', 'second'], numbers_in.read(text)))")
        .replace("return found", "return dict(zip(['first', 'second'], found))");
    let found = |fault, input| replay_on(&target, fault, input).1;
    let [first, second] = ["7,2", "2,7"].map(|it| found(("& 255", "& 0xfe"), it));
    assert_ne!(first["title"], second["title"]);
    assert_eq!(first["id"], second["id"]);
    let other = found(("field[size - 1]))", "field[size - 1]) + 1)"), "7,2");
    assert_ne!(other["id"], first["id"]);
}

#[test]
fn a_campaign_has_one_finding_for_each_of_two_slips_that_end_alike() {
    let scratch = Scratch::new();
    let reader = "
def pick(at):
    return 'abcdefghij'[at]
def read(text):
    if text.startswith('left'):
        return pick(int(text[4]) + 1)
    return pick(1 + int(text[-1]))
";
    let target = "
import letters, re
INPUT = 'text'
SEEDS = ['left1']
RAISES = (ValueError,)
def fuzz_read(text):
    if not re.fullmatch('(left|right)[0-9]', text):
        raise ValueError
    return len(letters.read(text))
";
    scratch.write("letters.py", reader);
    scratch.write("t.py", target);
    for input in ["left9", "right9", "right1"] {
        scratch.write(&format!("seeds/{input}"), input);
    }
    let found =
        scratch.stdfuzz("fuzz t.py --seeds seeds --runs 20000 --jobs 1 --seed 1 --json").findings();
    let mut lines: Vec<_> =
        found.iter().map(|it| it["where"][0]["line"].as_u64().unwrap()).collect();
    lines.sort_unstable();
    assert_eq!(lines, [6, 7], "{found:#?}");
}

#[test]
fn an_edit_that_sends_sound_inputs_another_way_comes_last() {
    let narrow = "if number < 2 ** 8:\n        return number & 127\n    return number";
    let (_, finding) = replay(("return number & 255", narrow), "200");
    assert_eq!(finding["goes_away_if"], "that line reads `if number < 2 ** 7:`");
}

#[test]
fn the_edit_is_stored_and_shown_as_text() {
    let (scratch, finding) = replay(("<= MOST", "< MOST"), "255");
    let shown = scratch.stdfuzz(&format!("triage {}", finding["id"].as_str().unwrap())).stdout;
    assert!(
        shown.contains("goes away if that line reads `if not 0 <= number <= MOST:`"),
        "{shown}"
    );
    scratch.stdfuzz("report");
    let page = std::fs::read_to_string(scratch.path("reports/index.html")).unwrap();
    assert!(page.contains("`if not 0 &lt;= number &lt;= MOST:`"));
}

/// In each, some edit ends the hit by refusing more, or by changing what other inputs give.
#[test]
fn no_edit_is_offered_where_code_is_missing() {
    for (fault, input) in [
        (("0 <= number <= MOST", "0 <= number"), "300"),
        (("raise ValueError", "raise KeyError"), "300"),
        (("int(field)))", "int(field[:2])))"), "0007"),
    ] {
        assert_eq!(replay(fault, input).1["goes_away_if"], Value::Null, "{fault:?}");
    }
}

#[test]
fn no_edit_is_offered_that_only_shuts_a_branch() {
    let branch =
        "if number == 7777 or number == 8888:\n        return 0\n    if not 0 <= number <= MOST";
    let (_, finding) = replay(("if not 0 <= number <= MOST", branch), "7777");
    assert_eq!(finding["goes_away_if"], Value::Null, "{finding:#}");
}

#[test]
fn no_edit_is_offered_that_skips_an_assertion() {
    let target = "import numbers_in\nINPUT = 'text'\nSEEDS = ['1']\nRAISES = (ValueError,)\n\
        def fuzz_read(text):\n    if numbers_in.is_reserved(int(text)):\n        assert not text\n";
    let condition = "def is_reserved(number):\n    return number == 7777\ndef fields(";
    let (_, finding) = replay_on(target, ("def fields(", condition), "7777");
    assert_eq!(finding["goes_away_if"], Value::Null);
}

#[test]
fn an_edit_that_ends_an_exception_must_also_give_the_references_value() {
    let edit = |item: &str| {
        let line = format!("return ({item},)[1] if str(number).count('99') else number");
        replay(("return number & 255", &line), "99").1["goes_away_if"].clone()
    };
    assert!(edit("number").as_str().unwrap().contains("(number,)[0]"));
    assert_eq!(edit("MOST"), Value::Null);
}
