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
    if max(found) > 255 or min(found) < 0:
        raise ValueError
    return found
";
/// Every input takes every branch of `byte` and `fields`. The rest is syntax that edits must leave valid.
const READER: &str = "
MOST = 255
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
";

fn replay((old, new): (&str, &str), input: &str) -> (Scratch, Value) {
    assert!(READER.contains(old));
    let scratch = Scratch::new();
    scratch.write("t.py", TARGET);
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
        (("<= MOST", "< MOST"), "255", 5, "`0 <= number < MOST` has <= for <"),
        (("<= MOST", "<= 256"), "256", 5, "`256` becomes 255"),
        (("& 255", "& 254"), "7", 7, "`254` becomes 255"),
        (("it.strip()", "it.lower().replace('9', '')"), "19", 9, "replace` is left out"),
    ] {
        let (_, finding) = replay(fault, input);
        assert_eq!(finding["where"][0]["line"], line, "{finding:#}");
        assert_eq!(finding["where_is_a_guess"], false);
        assert!(finding["goes_away_if"].as_str().unwrap().ends_with(edit), "{finding:#}");
    }
}

#[test]
fn the_edit_is_stored_and_shown_as_text() {
    let (scratch, finding) = replay(("<= MOST", "< MOST"), "255");
    let shown = scratch.stdfuzz(&format!("triage {}", finding["id"].as_str().unwrap())).stdout;
    assert!(shown.contains("since it goes away if `0 <= number < MOST` has <= for <"), "{shown}");
    scratch.stdfuzz("report");
    let page = std::fs::read_to_string(scratch.path("reports/index.html")).unwrap();
    assert!(page.contains("`0 &lt;= number &lt; MOST` has &lt;= for &lt;"));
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
