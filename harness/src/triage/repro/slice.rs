//! Picks, from Python sources, the top-level statements that a piece of code needs.
//!
//! It reads only our own sources, which ruff keeps to one import per line.

use std::collections::{BTreeSet, HashSet};

struct Statement<'a> {
    name: &'a str,
    text: &'a str,
}

fn is_import(text: &str) -> bool {
    text.starts_with("import ") || text.starts_with("from ")
}

fn statements<'a>(source: &'a str, own_modules: &[&str]) -> Vec<Statement<'a>> {
    // After the module's docstring.
    let source = source.splitn(3, "\"\"\"").last().unwrap_or(source);
    let mut starts = Vec::new();
    let (mut at, mut is_continued) = (0, false);
    for line in source.split_inclusive('\n') {
        if line.starts_with(|c: char| c.is_ascii_alphabetic() || "_#@".contains(c)) {
            if !is_continued {
                starts.push(at);
            }
            is_continued = line.starts_with(['#', '@']);
        }
        at += line.len();
    }
    starts.push(source.len());
    let texts = starts.windows(2).map(|bounds| source[bounds[0]..bounds[1]].trim_end());
    let statement = |text: &'_ str| -> Option<std::ops::Range<usize>> {
        let line = text.lines().find(|line| !line.starts_with(['#', '@']))?;
        let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = if line.starts_with("from ") {
            words.next_back()?
        } else {
            words.find(|word| !["def", "class", "import"].contains(word))?
        };
        let start = name.as_ptr() as usize - text.as_ptr() as usize;
        Some(start..start + name.len())
    };
    (texts.filter(|text| !own_modules.iter().any(|it| text.starts_with(&format!("from {it} ")))))
        .filter_map(|text| Some(Statement { name: &text[statement(text)?], text }))
        .collect()
}

/// The names in `code`, without attributes, comments, docstrings and the text of literals.
fn names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let word =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' if rest.starts_with("\"\"\"") => {
                rest[3..].find("\"\"\"").map_or(rest.len(), |end| end + 6)
            }
            '"' | '\'' => {
                let mut is_escaped = false;
                let is_end =
                    |c| (c == first && !is_escaped, is_escaped = c == '\\' && !is_escaped).0;
                let length = rest[1..].find(is_end).map_or(rest.len(), |end| end + 2);
                if code[..code.len() - rest.len()].ends_with('f') {
                    let fields = rest[..length].split('{').skip(1);
                    let fields = fields.filter_map(|it| it.split('}').next());
                    names.extend(fields.flat_map(self::names));
                }
                length
            }
            _ if word > 0 => {
                if !code[..code.len() - rest.len()].ends_with('.') {
                    names.push(&rest[..word]);
                }
                word
            }
            _ => first.len_utf8(),
        };
        rest = &rest[length..];
    }
    names
}

/// The imports, and the other statements in their original order.
pub fn needed_by(code: &str, sources: &[(&str, &str)]) -> (String, String) {
    let own: Vec<_> = sources.iter().map(|(module, _)| *module).collect();
    let all: Vec<Statement> = sources.iter().flat_map(|(_, it)| statements(it, &own)).collect();
    let defined: HashSet<&str> = statements(&code.replace("\"\"\"", ""), &[])
        .iter()
        .filter_map(|it| all.iter().find(|other| other.name == it.name))
        .map(|it| it.name)
        .collect();
    let mut needed = HashSet::new();
    let mut pending = names(code);
    while let Some(name) = pending.pop() {
        if !defined.contains(name) && needed.insert(name) {
            pending.extend(
                all.iter()
                    .filter(|it| it.name == name && !is_import(it.text))
                    .flat_map(|it| names(it.text)),
            );
        }
    }
    let kept = || {
        all.iter()
            .filter(|statement| needed.contains(statement.name))
            .map(|statement| statement.text)
    };
    let imports: BTreeSet<_> = kept()
        .filter(|text| is_import(text))
        .map(|text| (text.starts_with("from"), text))
        .collect();
    let imports = imports.into_iter().flat_map(|(_, text)| [text, "\n"]).collect();
    (imports, kept().filter(|text| !is_import(text)).flat_map(|text| [text, "\n\n\n"]).collect())
}

#[cfg(test)]
mod tests {
    const SOURCE: &str = "\"\"\"About.\"\"\"\n\nimport os.path\nimport sys\n\nLIMIT = 1\nDEPTH = 2\n\n\n\
        def inner():\n    return os.sep * LIMIT * DEPTH\n\n\n\
        def outer():\n    \"\"\"Not unused.\"\"\"\n    return inner().unused  # nor unused\n\n\n\
        def unused():\n    sys.exit()\n";

    #[test]
    fn no_literal_hides_a_name_or_adds_one() {
        let code = r##"one(["b"], "#", '"', two, "unused", f"unused {three.x!a}", four)"##;
        assert_eq!(super::names(code), ["one", "two", "f", "three", "a", "four"]);
    }

    #[test]
    fn keeps_what_is_reached_and_not_yet_defined() {
        let (imports, helpers) =
            super::needed_by("DEPTH = 5\nx = outer(b\"\\\" unused\")\n", &[("source", SOURCE)]);
        assert_eq!(imports, "import os.path\n");
        let first_lines: Vec<_> =
            helpers.split("\n\n\n").filter_map(|text| text.lines().next()).collect();
        assert_eq!(first_lines, ["LIMIT = 1", "def inner():", "def outer():"]);
    }
}
