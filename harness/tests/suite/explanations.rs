//! What a finding of a user's target says: the values of an assertion, and whose code raised.

use serde_json::Value;

use crate::common::{PYTHON, Scratch};

const READER: &str = "
import asyncio
def words(text):
    return [{'word': it.replace('7', '8')} for it in text.split()]
async def read(text):
    await asyncio.sleep(0)
    return 1 // (text != '7')
def nested(text):
    return text
";

/// On `input`, with a script that shows it.
fn finding_of(functions: &str, input: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("reader.py", READER);
    let head = "import asyncio, json, reader\nINPUT, SEEDS, RAISES = 'text', ['1'], ValueError\n";
    scratch.write("own.py", format!("{head}{functions}"));
    scratch.write("input", input);
    let finding = scratch.stdfuzz("minimize input --target own.py --json").only_finding();
    assert_ne!(finding["class"], "unconfirmed", "{finding:#}");
    let run = scratch.reproduce(&PYTHON, &finding, None).exits(1);
    let has_values = |text: &str| text.contains("the left side is");
    assert_eq!(has_values(&run.stderr), has_values(finding["effect"].as_str().unwrap()), "{run:?}");
    finding
}

#[test]
fn a_failed_comparison_shows_where_its_sides_differ() {
    for (assertion, words) in [
        (
            "reader.words(text) == [{'word': it} for it in text.split()]",
            "at [0]['word'], the left side is '8', and the right is '7'",
        ),
        (
            "'8' * (text == '7') + '!' not in str(reader.words(text + '!'))[:13] * (text == '7')",
            "the left side is '8!'",
        ),
        ("text != '7', 'in its own words'", "AssertionError: in its own words"),
    ] {
        let finding = finding_of(&format!("def fuzz_it(text):\n    assert {assertion}\n"), "7");
        assert!(finding["effect"].as_str().unwrap().contains(words), "{finding:#}");
    }
}

#[test]
fn async_code_is_run_to_its_end_and_its_findings_are_confirmed() {
    for function in [
        "async def fuzz_it(text):\n    return await reader.read(text)\n",
        "async def fuzz_it(text):\n    yield await reader.read(text)\n",
        "def fuzz_it(text):\n    return reader.read(text)\n",
        "def fuzz_it(text):\n    return asyncio.run(reader.read(text))\n",
    ] {
        assert_eq!(finding_of(function, "7")["where"][0]["function"], "read");
    }
}

#[test]
fn a_package_is_not_blamed_for_what_the_target_raises_beside_it() {
    let title = |body: &str, input: &str| {
        let finding = finding_of(&format!("def fuzz_it(text):\n    {body}\n"), input);
        finding["title"].as_str().unwrap().to_owned()
    };
    let recursion = title("return fuzz_it(reader.nested(text)) if text == '7' else 0", "7");
    assert!(recursion.starts_with("the target's own code raises"), "{recursion}");
    let own = title("return json.loads(reader.nested(text))", &"[".repeat(100_000));
    assert!(own.starts_with("json.decoder raises"), "{own}");
}

#[test]
fn each_message_of_a_reference_in_c_is_a_finding() {
    let both = "def fuzz_it(text):\n    return reader.nested(1)\n\
                def reference_it(text):\n    text[:1] == '\"' and json.loads(text)\n    return 1\n";
    let [one, other] = ["\"\u{1}\"", "\"\\a\""].map(|it| finding_of(both, it));
    assert!(one["title"].as_str().unwrap().contains("Invalid control"), "{one:#}");
    assert_ne!(one["id"], other["id"]);
}

#[test]
fn an_assertion_that_holds_keeps_neither_side_alive() {
    let body = "def fuzz_it(text):\n    it = {text}\n    held = __import__('weakref').ref(it)\n    \
                assert it != ()\n    del it\n    assert held() is None\n    return 1 // (text != '7')\n";
    assert!(finding_of(body, "7")["title"].as_str().unwrap().contains("ZeroDivisionError"));
}
