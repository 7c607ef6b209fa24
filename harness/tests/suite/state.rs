//! What one input leaves behind for the next.

use crate::common::{PYTHON, Scratch, run_with_sources};

/// A reader of nested lists. `STACK` stands for where it keeps the open ones.
const READER: &str = "\
import functools, itertools, time
shared, cache, turns = [], {}, itertools.count()
class Reader:
    opened = []
@functools.cache
def hidden():
    return []
def read(text, default=[]):
    stack = STACK
    cache[text] = len(text)
    for sign in text:
        if sign == '(':
            stack.append(sign)
        elif sign == ')' and stack:
            stack.pop()
    if stack and text != 'a':
        raise ValueError
    return len(text)
";
const TARGET: &str = "\
import reader
INPUT, SEEDS, RAISES = 'text', ['a', '(b)'], ValueError
def fuzz_read(text):
    return reader.read(text)
";

fn with_stack(stack: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("reader.py", READER.replace("STACK", stack));
    scratch.write("lists.py", TARGET);
    scratch.write("input", "x(y");
    scratch
}

#[test]
fn state_that_spoils_any_seed_is_a_finding_that_names_its_variable() {
    for (stack, end) in [
        ("shared", "result: reader.shared, used by read()"),
        ("Reader.opened", "result: Reader.opened, used by read()"),
        ("default", "result: a default of read()"),
        ("hidden()", "the next one's result"),
    ] {
        let scratch = with_stack(stack);
        let finding = scratch.stdfuzz("minimize input --target lists.py --json").only_finding();
        assert!(finding["title"].as_str().unwrap().ends_with(end), "{finding:#}");
        assert_eq!(finding["class"], "security-candidate", "{finding:#}");
        assert_eq!(finding["where"][0]["function"], "read");
        scratch.reproduce(&PYTHON, &finding, None).exits(1);
        scratch.write("reader.py", READER.replace("STACK", "[]"));
        scratch.reproduce(&PYTHON, &finding, None).exits(0);
    }
}

#[test]
fn a_counter_that_leaks_is_found_by_repeating_the_input() {
    let scratch = with_stack("[]");
    let reader = "\
depth = 0
def read(text):
    global depth
    depth += 1
    if depth > 100 or text.count('(') != text.count(')'):
        raise ValueError
    depth -= 1
";
    scratch.write("reader.py", reader);
    let finding =
        scratch.stdfuzz("minimize input --target lists.py --json").finding("reader.depth");
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    scratch.reproduce(&PYTHON, &finding, None).exits(1);
    scratch.write("reader.py", reader.replace("depth > 100", "False"));
    scratch.reproduce(&PYTHON, &finding, None).exits(0);
    assert!(scratch.stdfuzz("replay input --target lists.py --json").findings().is_empty());
}

#[test]
fn a_campaign_finds_it_though_its_own_worker_is_spoiled() {
    let run = with_stack("shared").search_until(
        &format!("fuzz lists.py --runs 3000 --python {}", *PYTHON),
        &["reader.shared"],
    );
    assert_eq!(run.only_finding()["class"], "security-candidate");
}

#[test]
fn a_cache_a_counter_and_a_result_that_varies_are_no_finding() {
    for result in ["len(text)", "len(cache)", "time.time_ns()", "id(object)", "next(turns) % 9 < 8"]
    {
        let scratch = with_stack("[]");
        let counting = READER.replace("STACK", "[]").replace("cache[text]", "cache[object()]");
        scratch
            .write("reader.py", counting.replace("return len(text)", &format!("return {result}")));
        let run = scratch.stdfuzz("replay input --target lists.py --json --fail-on unconfirmed");
        assert!(run.exits(0).findings().is_empty(), "{result}");
    }
}

#[test]
fn a_stream_that_stops_or_is_poisoned_is_found_and_a_contained_failure_is_not() {
    let scratch = Scratch::new();
    let reader = "\
scale = [1]
def read(lines):
    for line in lines:
        if line == 'stop':
            return
        if line == 'double':
            scale[0] = 2
        if line == 'refuse':
            scale[0] = 3
            raise KeyError
        if line == 'skip':
            lines[1] += '0'
            continue
        try:
            yield int(line) * scale[0]
        except ValueError as error:
            yield error
";
    scratch.write("reader.py", reader);
    let target = "INPUT = 'text'\nSEEDS, RAISES = ['7'], KeyError\ndef stream_lines(items):\n    yield from reader.read(items)\n";
    scratch.write("lines.py", format!("import reader\n{target}"));
    let poisons = ["double", "refuse", "skip"].map(|it| (it, "change the next"));
    for (input, words) in poisons.into_iter().chain([("stop", "stops reading")]) {
        scratch.write("input", input);
        let run = scratch.stdfuzz("minimize input --target lines.py --json").exits(0);
        let finding = run.finding(words);
        assert_eq!((run.findings().len(), &finding["class"]), (1, &"security-candidate".into()));
        assert_eq!(finding["where"][0]["function"], "read");
        scratch.reproduce(&PYTHON, &finding, None).exits(1);
    }
    scratch.write("input", "no number");
    let run = scratch.stdfuzz("replay input --target lines.py --fail-on unconfirmed").exits(0);
    assert!(run.stdout.contains("not reproduced"), "{run:?}");
}

#[test]
fn a_stream_blames_no_input_for_what_an_earlier_call_left() {
    let script = "\
import sys, stdfuzz_stream
left = []
def read(items):
    if left:
        return left.clear()
    yield from items
stream = stdfuzz_stream.Stream(read, ['seed'], [])
left.append('by an earlier call')
sys.addaudithook(lambda event, it: event.startswith('stdfuzz') and print(event, *it))
stream('innocent')";
    let said = String::from_utf8(run_with_sources("worker/python", script).stdout).unwrap();
    assert_eq!(said, "stdfuzz.gap a result that an earlier call had changed\n");
}

#[test]
fn a_bounded_cache_and_a_seed_that_varies_leave_the_check_on() {
    let script = r"
import sys, types
from stdfuzz_stream import Calls
sys.modules['reader'] = reader = types.ModuleType('reader')
exec('''
import itertools
cache, order, poison, turns = {}, [], [], itertools.count()
def read(text):
    if text in cache:
        order.remove(text)
    order.append(text)
    cache[text] = len(text)
    if len(order) > 4:
        del cache[order.pop(0)]
    poison.extend([1] * (text == '!'))
    return text == 'b' and next(turns) % 9 == 8 or len(poison)
''', vars(reader))
sys.addaudithook(lambda event, it: event == 'stdfuzz.breach' and print(it[1]))
calls = Calls(reader.read, ['a', 'b', 'c'], [reader])
for text in 'defghijkl!':
    calls(text)
";
    let output = run_with_sources("worker/python", script);
    assert_eq!(output.stdout, b"reader.poison, used by read()\n", "{output:?}");
}

#[test]
fn a_seed_that_does_not_end_after_an_input_is_not_passed_as_clean() {
    let scratch = with_stack("[]");
    let reader = "\
seen = []
def read(text):
    while seen and text == '(b)':
        pass
    seen.extend([1] * ('x' in text))
";
    scratch.write("reader.py", reader);
    let run = scratch.stdfuzz("replay input --target lists.py");
    assert!(run.stdout.contains("not examined: the seeds after an input"), "{run:?}");
}

#[test]
fn a_campaign_finds_it_in_an_input_that_takes_no_new_branch() {
    let scratch = with_stack("[]");
    let reader = "\
rest = ['']
def read(text):
    whole = rest[0] + text
    rest[0] = text[5:6]
    return whole
";
    scratch.write("reader.py", reader);
    scratch.stdfuzz("fuzz lists.py --runs 500 --jobs 1 --seed 1 --json").finding("reader.rest");
}
