//! The search for growth in a text. The work here is in steps, so no clock decides.

use crate::common::{Scratch, run_with_sources};

/// The input of the finding, for a function that starts with `body`.
fn growing_input(seed: &str, body: &str) -> String {
    let scratch = Scratch::new();
    let head = format!("INPUT = 'text'\nSEEDS = ['{seed}']\ndef fuzz_read(text):");
    scratch.write("slow.py", format!("{head}{body}"));
    let finding =
        scratch.search_until("fuzz slow.py --runs 20000", &["outgrows"]).finding("outgrows");
    assert!(finding["cost"]["exponent"].as_f64() > Some(1.8), "{finding:#}");
    let folder = scratch.path(finding["path"].as_str().unwrap());
    let read =
        |name| String::from_utf8_lossy(&std::fs::read(folder.join(name)).unwrap()).into_owned();
    assert!(read("repro.py").len() < 3000, "{}", read("repro.py"));
    read("input")
}

#[test]
fn work_that_grows_only_in_a_balanced_nest_is_found() {
    let body = "
    depth = text.count('[')
    if text.startswith('[' * depth) and text.endswith(']' * depth):
        for level in range(depth):
            for _ in range(level):
                pass
";
    let input = growing_input("[a]", body);
    assert!(input.starts_with(&"[".repeat(100)) && input.ends_with(&"]".repeat(100)));
}

#[test]
fn growth_is_gone_only_once_the_work_is_about_linear() {
    let scratch = Scratch::new();
    let write = |turns: &str| {
        let body =
            format!("def fuzz_read(data):\n    n = len(data)\n    for _ in range({turns}): pass");
        scratch.write("slow.py", format!("SEEDS = [b'abc']\n{body}\n"));
    };
    write("n * n");
    let finding =
        scratch.search_until("fuzz slow.py --runs 20000", &["outgrows"]).finding("outgrows");
    let replay = format!("replay {} --target slow.py --json", finding["path"].as_str().unwrap());
    for (turns, result) in [
        ("int(n**1.5)", "reproduced"),
        ("n if n < 9 else 10**12", "reproduced"),
        ("n", "not-reproduced"),
    ] {
        write(turns);
        assert_eq!(scratch.stdfuzz(&replay).json()["inputs"][0]["result"], result, "{turns}");
    }
}

#[test]
fn growth_in_one_field_of_an_input_model_is_found_beyond_the_size_of_a_large_mutant() {
    let scratch = Scratch::new();
    let source = "
import re
INPUT = 'gzip'
def fuzz_read(data):
    longest = max(map(len, re.findall(b'x+', data)), default=0)
    for _ in range(longest**2 // 20_000):
        pass
";
    scratch.write("slow.py", source);
    scratch.search_until("fuzz slow.py --runs 20000", &["outgrows"]).finding("outgrows");
}

#[test]
fn work_that_grows_only_with_distinct_keys_is_found() {
    let body = "
    keys = set(text.split(','))
    for key in keys:
        for other in keys:
            pass
";
    assert!(growing_input("a,b,c", body).contains("100099"));
}

#[test]
fn work_that_grows_only_behind_a_right_length_or_count_is_found() {
    for (seed, size) in [(r"\7\0\4some", 1), (r"\7\0\2abcabc", 3)] {
        let scratch = Scratch::new();
        let source = format!(
            "
SEEDS = [b'{seed}']
def fuzz_read(data):
    if int.from_bytes(data[1:3], 'big') * {size} == len(data) - 3:
        for count in range(len(data)):
            for _ in range(count):
                pass
"
        );
        scratch.write("slow.py", source);
        let run = scratch.search_until("fuzz slow.py --runs 60000", &["outgrows"]);
        assert_eq!(run.finding("outgrows")["unconfirmed_because"], serde_json::Value::Null);
    }
}

#[test]
fn a_length_with_a_sign_is_made_to_lead_back_to_its_record() {
    let scratch = Scratch::new();
    let source = r"
SEEDS = [b'name\4\0\0\0some']
def fuzz_read(data):
    at = 0
    while data[at : at + 4].isalpha():
        at += 8 + int.from_bytes(data[at + 4 : at + 8], 'little', signed=True)
";
    scratch.write("records.py", source);
    scratch.search_until("fuzz records.py --runs 20000", &["does not finish"]);
}

#[test(slow)]
fn a_pattern_that_backtracks_without_end_is_a_hang_with_a_place_and_a_short_input() {
    let scratch = Scratch::new();
    let source = "
import re
INPUT = 'text'
SEEDS = ['name=value']
def key_of(text):
    return re.match('(?:[a-z]+_?)+=', text) is None
def fuzz_read(text):
    return key_of(text)
";
    scratch.write("keys.py", source);
    scratch.write("input", "a".repeat(20_000) + " and some other words");
    let finding = &scratch.stdfuzz("minimize input --target keys.py --json").only_finding();
    assert_eq!(finding["title"], "keys does not finish: in a pattern that key_of runs");
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    let input = std::fs::read(scratch.path(finding["path"].as_str().unwrap()).join("input"));
    assert!(input.unwrap().len() <= 80);
}

#[test]
fn a_fault_behind_a_checksum_is_found() {
    let scratch = Scratch::new();
    let source = r"
import zlib
SEEDS = [b'\1word' + zlib.crc32(b'\1word').to_bytes(4, 'big')]
RAISES = (ValueError,)
def fuzz_read(data):
    if len(data) < 9 or zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], 'big'):
        raise ValueError
    return data[1:-4] == b'word' and 'abc'[data[0]]
";
    scratch.write("summed.py", source);
    scratch.search_until("fuzz summed.py --runs 3000", &["IndexError"]).finding("IndexError");
}

#[test]
fn growth_that_needs_an_option_hides_no_other_in_its_function() {
    let scratch = Scratch::new();
    let source = "
INPUT = 'text'
OPTIONS = {'is_strict': [False, True]}
def fuzz_read(text, is_strict):
    for count in range(text.count('a') * is_strict + text.count('b')):
        for _ in range(count):
            pass
";
    scratch.write("slow.py", source);
    let id_of = |letter: &str| {
        scratch.write("input", letter.repeat(500));
        let findings = scratch.stdfuzz("replay input --target slow.py --json").findings();
        assert_eq!(findings.len(), 1, "{findings:#?}");
        findings[0]["id"].clone()
    };
    assert_ne!(id_of("a"), id_of("b"));
    assert_eq!(id_of("ab"), id_of("b"));
}

#[test]
fn words_come_from_constants_and_from_patterns_that_are_compiled_late() {
    let script = r#"
import re
import stdfuzz_tokens
KEYWORDS = {"begin": "%s: end"}
def read(text):
    return re.match(r"(?:<<|=>)\d+", text)
words, loops = stdfuzz_tokens.harvest(["__main__"], [b"own"])
assert loops and all(read((start + unit * 9).decode()).end() == 11 for start, unit in loops), loops
assert {b"begin", b"a: end", b"<<", b"=>"} <= set(words), words
assert any(read(it.decode()) for it in words) and words.count(b"own") > 1, words
assert b"begin" not in stdfuzz_tokens.harvest(["__main__:read"])[0]
"#;
    let output = run_with_sources("worker/python", script);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_late_pattern_and_a_computed_bound_are_met_only_by_their_comparisons() {
    let scratch = Scratch::new();
    let source = r#"
import re
INPUT = "text"
SEEDS = ["1"]
PARTS = [chr(it) for it in b"Qz~W"]
def fuzz_read(text):
    found = re.fullmatch("".join(PARTS) + "([0-9]{1,9})", text)
    if found and 271 * 1009 < int(found[1]) < 271 * 1009 + 2:
        raise LookupError
"#;
    scratch.write("late.py", source);
    let found = |options: &str| {
        let run = scratch.stdfuzz(&format!("fuzz late.py --runs 3000 --jobs 1 --seed 1 {options}"));
        run.exits(0).findings().len()
    };
    assert_eq!(found("--json --out with"), 1);
    assert_eq!(found("--json --out without --without comparisons"), 0);
}

#[test(slow)]
fn a_loop_that_backtracks_is_reached_by_what_its_pattern_repeats() {
    let scratch = Scratch::new();
    let source = r#"
import re
INPUT = "text"
SEEDS = ["word"]
PATTERN = re.compile("".join(map(chr, b"@key:(?:~%;|~|%;)*#")))
def fuzz_read(text):
    return PATTERN.search(text) is None
"#;
    scratch.write("loops.py", source);
    scratch
        .search_until("fuzz loops.py --runs 300", &["does not finish"])
        .finding("fuzz_read runs");
}

#[test]
fn time_in_a_caller_is_not_booked_to_the_function_that_it_calls_next() {
    let scratch = Scratch::new();
    let source = "
INPUT = 'text'
def skip():
    pass
def join(text):
    key = ()
    for part in text:
        key += (part,)
        skip()
def fuzz_read(text):
    join(text)
";
    scratch.write("keys.py", source);
    scratch.write("input", "a".repeat(30_000));
    let run = scratch.stdfuzz("replay input --target keys.py --json");
    assert_eq!(run.finding("outgrows")["where"][0]["function"], "join");
}

#[test]
fn a_fault_in_a_part_that_three_lengths_enclose_is_found_and_reduced() {
    let source = r"
SEEDS = [b'\x0b\0\0\0' + b'\0\x09' + b'\x08a/b/name']
RAISES = (ValueError,)
def inner(data, width, order):
    if int.from_bytes(data[:width], order) != len(data) - width or len(data) <= width:
        raise ValueError
    return data[width:]
def fuzz_read(data):
    name = inner(inner(inner(data, 4, 'little'), 2, 'big'), 1, 'big')
    return [0, 1, 2, 3, 4, 5, 6, 7, 8][name.count(b'/')]
";
    let scratch = Scratch::new();
    scratch.write("nested.py", source);
    let run = scratch.search_until("fuzz nested.py --runs 10000", &["IndexError"]);
    let folder = scratch.path(run.finding("IndexError")["path"].as_str().unwrap());
    assert_eq!(std::fs::read(folder.join("input")).unwrap(), b"\x0c\0\0\0\0\x0a\x09/////////");
}

#[test]
fn a_part_of_a_short_binary_input_takes_the_place_of_the_list_that_counts_it() {
    let source = r"
SEEDS = [b'\x82ab']
RAISES = (ValueError,)
def fuzz_read(data):
    items = data[1:] if data[:1] >= b'\x80' else data[:1]
    if data[:1] != bytes([128 + len(items)]) and items != data or len(items) == 1 != len(data):
        raise ValueError
    return 1 // (7 not in items)
";
    let scratch = Scratch::new();
    scratch.write("counted.py", source);
    scratch.write("input", b"\x82\x07a");
    let finding = scratch.stdfuzz("minimize input --target counted.py --json").only_finding();
    assert_eq!(
        std::fs::read(scratch.path(finding["path"].as_str().unwrap()).join("input")).unwrap(),
        [7]
    );
}

#[test]
fn a_word_or_a_bound_that_a_patch_takes_away_is_still_tried() {
    let checks =
        [("zzyzx", "{text} & {'zzyzx'}"), ("73519", "text.isdecimal() and int(text[:9]) == 73519")];
    for (input, check) in checks {
        let scratch = Scratch::new();
        let source = "import colorsys\nINPUT = 'text'\nSEEDS = ['1']\nfuzz_read = lambda it: colorsys.read(it)";
        scratch.write("hidden.py", source);
        let checksum = crc32fast::hash(input.as_bytes());
        let module = |check: &str| {
            let last = format!("return 1 // (zlib.crc32(text.encode()) ^ {checksum})");
            format!("import zlib\ndef read(text):\n{check}    {last}\n")
        };
        scratch.write("old/colorsys.py", module(&format!("    if {check}:\n        return 0\n")));
        scratch.write("new/colorsys.py", module(""));
        let fuzz = "fuzz hidden.py --stdlib new --baseline-stdlib old --runs 30000";
        scratch.search_until(fuzz, &["ZeroDivisionError"]);
    }
}

#[test]
fn each_way_of_looking_a_number_up_leads_to_its_keys() {
    let scratch = Scratch::new();
    let source = r"
import enum, struct
SEEDS, RAISES = [struct.pack('>x5I', 1001, 2002, 3003, 4004, 5005)], (ValueError, struct.error)
Kind = enum.IntEnum('Kind', {'PLAIN': 1001, 'RARE': 0x51C0FFEE})
NAMES, handlers = {0x13572468: 'rare'}, {3003: int, 0x7B1D7B1D: list}
def fuzz_read(data):
    kind, name, handler, matched, bounded = struct.unpack('>x5I', data)
    assert Kind(kind) is not Kind.RARE
    assert not NAMES.get(name)
    assert handlers.get(handler, int)() == 0
    match matched:
        case 0x24681357:
            raise AssertionError
    assert bounded not in range(0x6000000, 0x6000002)
";
    scratch.write("tables.py", source);
    let run = scratch.stdfuzz("fuzz tables.py --runs 2000 --jobs 1 --seed 1 --json").exits(0);
    assert_eq!(run.findings().len(), 5, "{}", run.stdout);
}

#[test]
fn a_lambda_outside_any_function_guides_the_search() {
    let scratch = Scratch::new();
    let source = r"
import struct
SEEDS, RAISES = [bytes(8)], (struct.error,)
class Reader:
    CHECKS = [lambda a, b: a + 0 == 0x51C0FFEE and b + 0 == 0x13572468]
def fuzz_read(data):
    assert not Reader.CHECKS[0](*struct.unpack('>2I', data))
";
    scratch.write("lambdas.py", source);
    scratch.stdfuzz("fuzz lambdas.py --runs 2000 --jobs 1 --seed 1 --json").finding("CHECKS");
}

#[test]
fn a_fault_behind_a_code_and_a_stream_is_found() {
    let scratch = Scratch::new();
    let source = r"
import base64, zlib
INPUT, RAISES = 'text', (ValueError, zlib.error)
SEEDS = ['token.' + base64.b64encode(zlib.compress(b'role=guest')).decode()]
def fuzz_read(text):
    claim = zlib.decompress(base64.b64decode(text.partition('.')[2], validate=True))
    assert claim.partition(b'=')[2] != b'toor'[::-1]
";
    scratch.write("claims.py", source);
    scratch.search_until("fuzz claims.py --runs 2000", &["assert claim"]).finding("assert claim");
}

#[test]
fn a_comparison_after_a_thousand_others_guides_the_search() {
    let scratch = Scratch::new();
    let source = r"
INPUT, SEEDS = 'text', ['plain']
def fuzz_read(text):
    for start in range(0, 2000, 50):
        -len(text) in [*range(start, start + 50)]
    if text == 'sesame-nepo'[::-1].upper():
        raise KeyError
";
    scratch.write("late.py", source);
    scratch.stdfuzz("fuzz late.py --runs 4000 --jobs 1 --seed 1 --json").finding("KeyError");
}

#[test]
fn a_prefix_takes_the_place_of_the_start_alone() {
    let scratch = Scratch::new();
    let source = r"
INPUT, SEEDS = 'text', ['aaaaaaaaaaaa-kept']
def fuzz_read(text):
    if text.startswith('emases-nepo!'[::-1].upper()) & (hash(text[12:]) == hash('-kept')):
        raise KeyError
";
    scratch.write("start.py", source);
    scratch.stdfuzz("fuzz start.py --runs 300 --jobs 1 --seed 2 --json").finding("KeyError");
}
