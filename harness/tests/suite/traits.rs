//! `diff` compares all that a caller can see, and not only the value.

use crate::common::{PYTHON, Run, Scratch};

const READER: &str = r#"
import logging, sys, types
log = logging.Logger("own")
log.addHandler(logging.StreamHandler())
class Refusal(ValueError):
    pass
class Words(list):
    pass
class _Marks(list):
    pass
def read(text):
    if "!" in text:
        error = Refusal("no")
        error.offset = text.index("!")
        raise error from KeyError()
    if "?" in text:
        print("odd", "input", file=sys.stderr)
        log.error("again")
    words = Words(text.split())
    words.width = len(text)
    return ({"size": len(text), "parts": [tuple(text[:2]), _Marks()], "words": words})
def each(text):
    return (it for it in text)
"#;
const TARGET: &str = "import colorsys\nINPUT = 'text'\nSEEDS = ['a b', 'a!', 'a?']\nRAISES = (ValueError,)\n\
                      def fuzz_read(text):\n    return colorsys.read(text)\n\
                      def fuzz_each(text):\n    return colorsys.each(text)\n";

fn diff(scratch: &Scratch, edits: &[(&str, &str)]) -> Run {
    scratch.write("own.py", TARGET);
    scratch.write("old/colorsys.py", READER);
    let edited = edits.iter().fold(READER.to_owned(), |text, (old, new)| text.replace(old, new));
    scratch.write("new/colorsys.py", edited);
    let sides = format!("--python {} --baseline-stdlib old --stdlib new", *PYTHON);
    scratch.stdfuzz(&format!("diff own.py {sides} --jobs 1 --seed 1 --runs 50 --json"))
}

fn assert_told(edit: (&str, &str), before: &str, after: &str) {
    let scratch = Scratch::new();
    let changes = diff(&scratch, &[edit]).exits(1).json()["changes"].clone();
    let [change] = &changes.as_array().unwrap()[..] else { panic!("{changes:#}") };
    for (side, words) in [("before", before), ("after", after)] {
        assert!(change[side].as_str().unwrap().contains(words), "{change:#}");
    }
    let exits = ["old", "new"].map(|it| scratch.reproduce(&PYTHON, change, Some(it)).code);
    assert_eq!(exits, [0, 1], "{change:#}");
}

#[test]
fn a_containers_class_order_and_attributes_are_compared() {
    assert_told(("tuple(text", "list(text"), "at parts[0]: tuple", "at parts[0]: list");
    assert_told(("width = len(text)", "width = 0"), "('width', 1)", "('width', 0)");
    let order = ("{\"size\": len(text), ", "{\"words\": 0, \"size\": len(text), ");
    assert_told(order, "keys ['size', ", "keys ['words', ");
    assert_told(("return ({", "return types.MappingProxyType({"), "dict with", "mappingproxy with");
    assert_told(("(it for it in text)", "[it for it in text]"), "an iterator", "list");
}

#[test]
fn an_exceptions_attributes_and_cause_and_what_is_printed_are_compared() {
    assert_told(("index(\"!\")", "index(\"!\") + 1"), "('offset', 0)", "('offset', 1)");
    assert_told(("\"again\"", "\"anew\""), "again", "anew");
    assert_told(("from KeyError()", "from None"), "Refusal from KeyError", "Refusal with");
    assert_told(("\"input\", file", "text, file"), "stderr: \"odd input", "odd ?");
}

#[test]
fn another_iterator_a_private_name_and_the_same_text_in_other_pieces_are_no_change() {
    let edits = [
        ("(it for it in text)", "iter(text)"),
        ("_Marks", "_Signs"),
        ("\"odd\", \"input\"", "\"odd input\""),
    ];
    diff(&Scratch::new(), &edits).exits(0);
}
