//! Regular expressions: as coverage, as operands, and as the place of a finding.

use serde_json::Value;

use crate::common::Scratch;

const LEXER: &str = r#"
import re
INPUT = "text"
SEEDS = ["word"]
class Other:
    RULES = [r"\s*\s*;"]
class Lexer:
    RULES = [
        r"\s*\s*;",
        r"\d*\d*!",
    ]
    def read(self, text):
        return [re.compile(rule).match(text) is None for rule in self.RULES]
def fuzz_read(text):
    return Lexer().read(text)
"#;

fn only_finding(source: &str, input: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("rules.py", source);
    scratch.write("input", input);
    scratch.stdfuzz("replay input --target rules.py --json").only_finding()
}

#[test(slow)]
fn slow_patterns_that_one_line_runs_have_an_id_each_and_are_shown_where_they_are_written() {
    let [spaces, digits] = [" ", "1"].map(|it| only_finding(LEXER, &it.repeat(12_000)));
    assert_ne!(spaces["id"], digits["id"]);
    let title = digits["title"].as_str().unwrap();
    assert!(title.ends_with("in a pattern of Lexer.RULES that Lexer.read runs"), "{title}");
    let lines = [spaces, digits].map(|it| [0, 1].map(|at| it["where"][at]["line"].as_u64()));
    assert_eq!(lines, [[Some(9), Some(13)], [Some(10), Some(13)]]);
}

#[test]
fn a_loop_that_runs_its_own_pattern_too_often_is_at_fault_itself() {
    let source = "
import re
INPUT = 'text'
END = re.compile('[;!]')
def fuzz_read(text):
    for start in range(len(text)):
        END.search(text, start)
";
    assert_eq!(only_finding(source, &"a".repeat(8000))["where"][0]["function"], "fuzz_read");
}

#[test]
fn a_table_of_patterns_guides_the_search_from_state_to_state() {
    let source = r#"
import re
INPUT = "text"
SEEDS = ["word"]
WORDS = "begin", "name", "list", "item", "value", "unit", "end"
STATES = [re.compile(rf"{it}\d;").match for it in WORDS]
def fuzz_read(text):
    position = 0
    for match in STATES:
        if not (found := match(text, position)):
            return
        position = found.end()
    raise IndexError
"#;
    let scratch = Scratch::new();
    scratch.write("states.py", source);
    scratch.search_until("fuzz states.py --runs 20000", &["IndexError"]).finding("IndexError");
}
