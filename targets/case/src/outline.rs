//! The source of the modules under test, by which a frame or a probe becomes a place in it.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::OnceLock;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::printable;

/// The lines of one statement that count towards its text.
const LONGEST_STATEMENT: u32 = 8;

/// One frame of a call chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub module: String,
    /// Without its class, which CPython 3.10 does not tell.
    pub function: String,
    pub line: u32,
}

/// The name under which a target's file is imported.
pub const TARGET_MODULE: &str = "target";

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// As under `Lib/`, or beside a user's target.
    pub file: String,
    pub function: String,
    pub line: u32,
    /// Empty where only the function is certain.
    #[serde(default)]
    pub code: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub modules: Vec<Module>,
    /// By number: the module's place in the list, the line, and which way the branch went.
    pub probes: Vec<(usize, u32, String)>,
    /// Only the worker that has them compiled in lists any.
    #[serde(default)]
    pub edits: Vec<Edit>,
}

/// A small change to one expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// Its place in the list.
    pub module: usize,
    pub line: u32,
    /// Of the bytes in that line which `text` replaces.
    pub columns: (usize, usize),
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    pub name: String,
    pub file: String,
    /// As a traceback names it.
    pub path: String,
    pub lines: Vec<BString>,
    /// Each qualified name with its first and last line. An inner one follows the outer one.
    pub functions: Vec<(String, u32, u32)>,
    /// The lines at which a function that can only raise does so with what it is given.
    #[serde(default)]
    pub helpers_raises: Vec<u32>,
    #[serde(skip)]
    code: OnceLock<Vec<BString>>,
}

impl Place {
    /// In the place of a function's name, for code outside any.
    pub const TOP: &str = "<module>";

    /// Without its line's number and its spaces, so that it outlasts edits elsewhere.
    pub fn key(&self) -> String {
        format!("{}: {}", self.function, self.code.replace(' ', ""))
    }

    /// Its function, or its file if it is in none.
    pub fn name(&self) -> &str {
        if self.function == Self::TOP { &self.file } else { &self.function }
    }

    pub fn without_code(self) -> Self {
        Self { code: String::new(), ..self }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.function, self.file, self.line)
    }
}

/// Safe for a terminal, with its backslashes as they are.
pub fn as_code(source: &[u8]) -> String {
    source.to_str_lossy().replace(|it: char| !it.is_ascii_graphic(), " ")
}

impl Module {
    /// One that no worker has read, and whose functions are not known.
    pub fn unparsed(name: &str, file: &str, source: &[u8]) -> Self {
        let (lines, functions) = (source.lines().map(Into::into).collect(), Vec::new());
        let [name, file, path] = [name, file, file].map(Into::into);
        Self {
            name,
            file,
            path,
            lines,
            functions,
            helpers_raises: Vec::new(),
            code: OnceLock::new(),
        }
    }

    /// Its lines without comments and docstrings.
    pub fn code(&self) -> &[BString] {
        self.code.get_or_init(|| crate::source::code_of(&self.lines))
    }

    fn text(&self, line: u32) -> &[u8] {
        self.code().get(line.wrapping_sub(1) as usize).map_or(&[], |it| it.trim_ascii())
    }

    /// With the lines that continue it.
    fn statement(&self, first: u32) -> String {
        let parts = self.continued(first).map(|line| self.text(line));
        as_code(&bstr::join(" ", parts.map(|it| it.strip_suffix(b"\\").unwrap_or(it))))
    }

    fn continued(&self, first: u32) -> Range<u32> {
        let mut depth = 0;
        let last = (first..first + LONGEST_STATEMENT - 1).find(|&line| {
            let text = self.text(line);
            let count = |brackets: &[u8]| text.iter().filter(|it| brackets.contains(it)).count();
            depth += count(b"([{") as isize - count(b")]}") as isize;
            depth <= 0 && !text.ends_with(b"\\")
        });
        first..last.map_or(first + LONGEST_STATEMENT, |it| it + 1)
    }

    /// With the lines that it continues, too.
    fn statement_around(&self, line: u32) -> String {
        let mut earlier = line.saturating_sub(LONGEST_STATEMENT).max(1)..line;
        self.statement(earlier.find(|&it| self.continued(it).contains(&line)).unwrap_or(line))
    }

    /// The line that opens the block in which `line` lies.
    fn head_of(&self, line: u32) -> Option<u32> {
        (1..line).rev().find(|&it| !self.text(it).is_empty() && self.indent(it) < self.indent(line))
    }

    fn indent(&self, line: u32) -> Option<usize> {
        self.lines.get(line as usize - 1)?.find_not_byteset(" \t")
    }

    /// The head of each block around code of that `indent` at `line`, or just after it, the innermost
    /// first. Each comes with the arms that lead there.
    pub fn blocks_around(&self, line: u32, indent: usize) -> Vec<(u32, &'static [&'static str])> {
        let last_within = |line: u32, indent: Option<usize>| {
            let starts_a_statement = |it| !matches!(self.text(it), [] | [b')' | b']' | b'}', ..]);
            (1..=line).rev().find(|&it| starts_a_statement(it) && self.indent(it) < indent)
        };
        let first = last_within(line, Some(indent));
        let heads = std::iter::successors(first, |&it| last_within(it, self.indent(it)));
        let with_arms = |head| match last_within(head - 1, self.indent(head).map(|it| it + 1)) {
            Some(test) if self.text(head) == b"else:" => (test, &["not taken"][..]),
            _ if head < line && !(head..line).any(|it| self.text(it).ends_with(b":")) => {
                (head, Outline::ENTERED)
            }
            _ => (head, &["taken", ""][..]),
        };
        heads.map(with_arms).collect()
    }

    /// One function often raises the same thing for several reasons.
    fn with_reason(&self, line: u32) -> String {
        let code = self.statement(line);
        let head = code.starts_with("raise").then(|| self.head_of(line)).flatten();
        head.map_or(code.clone(), |head| format!("{} {code}", self.statement(head)))
    }

    pub fn place(&self, line: u32) -> Place {
        let holder = self.functions.iter().rfind(|it| (it.1..=it.2).contains(&line));
        let mut code = self.with_reason(line);
        let is_alike = |&it: &u32| self.text(it) == self.text(line) && self.with_reason(it) == code;
        let earlier = (holder.map_or(line, |it| it.1)..line).filter(is_alike).count();
        if earlier > 0 {
            code = format!("{code} #{}", earlier + 1);
        }
        let function = printable(holder.map_or(Place::TOP, |it| &it.0));
        Place { file: printable(&self.file), function, line, code }
    }
}

impl Outline {
    /// In the place of a branch's arm, for the probe of a changed line.
    pub const CHANGED: &str = "changed";
    /// The same where the import runs a line that only defines a name.
    pub const DEFINED: &str = "defined";
    /// Starts the arm of one outcome of a term in a changed condition.
    pub const TERM: &str = "term ";
    /// The arms of a function, a loop or a condition, of which each run of its head takes one.
    pub const ENTERED: &[&str] = &["", "taken", "not taken"];

    /// The innermost frame that lies in a module under test.
    pub fn place_of(&self, chain: &[Frame]) -> Option<Place> {
        chain.iter().rev().find_map(|frame| {
            Some(self.modules.iter().find(|it| it.name == frame.module)?.place(frame.line))
        })
    }

    /// Whether the chain ends at a `raise` or an `assert` that has probes, and not in code that none sees.
    pub fn ends_at_a_raise(&self, chain: &[Frame]) -> bool {
        chain.last().is_some_and(|frame| {
            let module = self.modules.iter().find(|it| it.name == frame.module);
            module.is_some_and(|it| {
                ["raise ", "assert "].iter().any(|word| it.text(frame.line).starts_with_str(word))
            })
        })
    }

    /// Whether `caller` names a helper that always raises, with what it is given. One that `exec` has
    /// made counts too, since it has no lines here.
    pub fn only_raises(&self, [caller, frame]: &[Frame; 2]) -> bool {
        let module_of = |frame: &Frame| self.modules.iter().find(|it| it.name == frame.module);
        let is_named = module_of(caller)
            .is_some_and(|it| it.statement(caller.line).contains(&*frame.function));
        let Some(module) = module_of(frame).filter(|_| is_named) else { return false };
        let holder = module.place(frame.line).function;
        if holder.rsplit('.').next() == Some(&*frame.function) {
            module.helpers_raises.contains(&frame.line)
        } else {
            holder == Place::TOP && !frame.function.starts_with('<')
        }
    }

    /// [`Outline::place_of`] for what `faulthandler` prints.
    pub fn place_in(&self, traceback: &str) -> Option<Place> {
        traceback.lines().find_map(|line| {
            let (path, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
            let module = self.modules.iter().find(|it| it.path == path)?;
            Some(module.place(rest.split(' ').next()?.parse().ok()?))
        })
    }

    /// Its code ends by saying which way the branch went. The start of a function has none.
    pub fn branch(&self, probe: u16) -> Option<Place> {
        let (module, line, arm) = self.probes.get(usize::from(probe))?;
        let place = self.modules[*module].place(*line);
        let code = if arm.is_empty() || arm == Self::CHANGED || arm.starts_with(Self::TERM) {
            String::new()
        } else {
            format!("{} ({arm})", place.code)
        };
        Some(Place { code, ..place })
    }

    /// Its place, and a clause that gives the line as it would be.
    pub fn edit(&self, number: usize) -> (Place, String) {
        let Edit { module, line, columns: (start, end), text } = &self.edits[number];
        let module = &self.modules[*module];
        let old = module.lines.get(*line as usize - 1).map_or(&[][..], |it| it);
        let [before, after] = [old.get(..*start), old.get(*end..)].map(Option::unwrap_or_default);
        let new = [before, text.as_bytes(), after].concat().to_str_lossy().trim().to_owned();
        let clause = match &*new.replace(char::is_control, " ") {
            "" => "that line is left out".into(),
            new => format!("that line reads `{new}`"),
        };
        (module.place(*line), clause)
    }

    pub fn has(&self, module: &str) -> bool {
        self.modules.iter().any(|it| it.name == module)
    }

    pub fn module_of(&self, probe: u16) -> Option<&str> {
        Some(&self.modules[self.probes.get(usize::from(probe))?.0].name)
    }

    /// The same place, with the text of its own statement as its code. One in C has that already.
    pub fn line(&self, place: &Place) -> Place {
        let module = self.modules.iter().find(|it| it.file == place.file);
        let code = module.map_or_else(|| place.code.clone(), |it| it.statement_around(place.line));
        Place { code, ..place.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(source: &str) -> Outline {
        let mut module = Module::unparsed("own", "own.py", source.as_bytes());
        let first = 1 + module.lines.iter().position(|it| it.contains_str("def ")).unwrap() as u32;
        module.functions.push(("Reader.read".into(), first, module.lines.len() as u32));
        Outline { modules: vec![module], ..Outline::default() }
    }

    const SOURCE: &str =
        "def read(it):\n  if it:\n    raise Error(1,\n      2)\n  raise Error(1, 2)";

    #[test]
    fn lines_that_are_alike_have_a_key_each() {
        let outline = outline("def read(it):\n  it.pop()\n  it.clear()\n  it.pop()");
        let keys = [2, 4].map(|line| outline.modules[0].place(line).key());
        assert_eq!(keys, ["Reader.read: it.pop()", "Reader.read: it.pop()#2"]);
    }

    #[test]
    fn a_key_outlasts_new_lines_comments_and_wrapping() {
        let edited = "import os\n\ndef read(it):\n  if it:  # why\n    # so\n    raise Error(1, 2)";
        let key = |source, line| outline(source).modules[0].place(line).key();
        assert_eq!(key(SOURCE, 3), "Reader.read: ifit:raiseError(1,2)");
        assert_eq!(key(SOURCE, 3), key(edited, 6));
        assert_ne!(key(SOURCE, 3), key(SOURCE, 5));
    }
}
