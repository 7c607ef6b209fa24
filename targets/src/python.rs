//! Input bytes as Python literals: the only way in which they reach a reproducer.

use std::fmt::Write;

use bstr::ByteSlice;

const SHORTEST_RUN: usize = 24;
/// In columns. A script's lines are broken between literals, never inside one.
const LITERAL_WIDTH: usize = 76;
/// Trying every unit is slow, so it looks this far ahead, and is done at this many places.
const MOST_SEARCHED: usize = 1 << 15;

/// What `bytes` or `str` is made of.
trait Unit: Copy + PartialEq + Into<u32> {
    const PREFIX: &str;
}

impl Unit for u8 {
    const PREFIX: &str = "b";
}

impl Unit for char {
    const PREFIX: &str = "";
}

fn literal<T: Unit>(units: &[T]) -> String {
    let mut pieces = vec![String::new()];
    for (at, &unit) in units.iter().enumerate() {
        let is_before_digit =
            || units.get(at + 1).is_some_and(|&it| (0x30..0x3a).contains(&it.into()));
        let escaped = match unit.into() {
            code @ 0..8 if !is_before_digit() => format!("\\{code}"),
            0x27 => "'".into(),
            code @ 0..0x100 => (code as u8).escape_ascii().to_string(),
            code @ 0x100..0x1_0000 => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        };
        match pieces.last_mut() {
            Some(last) if last.len() + escaped.len() <= LITERAL_WIDTH => *last += &escaped,
            _ => pieces.push(escaped),
        }
    }
    let quoted: Vec<_> = pieces.iter().map(|it| format!("{}\"{it}\"", T::PREFIX)).collect();
    if let [one] = &quoted[..] { one.clone() } else { format!("({})", quoted.join(" ")) }
}

/// The repetition at the start of `bytes` that covers the most: its unit's length, and the copies.
fn leading_run<T: PartialEq>(
    bytes: &[T],
    longest_unit: usize,
    shortest: usize,
) -> Option<(usize, usize)> {
    let copies = |unit: usize, within: &[T]| {
        within.chunks_exact(unit).take_while(|&c| c == &bytes[..unit]).count()
    };
    let start = &bytes[..bytes.len().min(MOST_SEARCHED)];
    let (unit, _) = (1..=longest_unit.min(bytes.len() / 3))
        .rev()
        .map(|unit| (unit, copies(unit, start)))
        .filter(|&(unit, copies)| copies >= 3 && unit * copies >= shortest)
        .max_by_key(|&(unit, copies)| unit * copies)?;
    Some((unit, copies(unit, bytes)))
}

/// With long repetitions written as products.
fn expression<T: Unit>(units: &[T]) -> String {
    let mut terms = Vec::new();
    let (mut start, mut at, mut places) = (0, 0, 0);
    while at < units.len() {
        let longest_unit = if places < MOST_SEARCHED { 600 } else { 4 };
        places += 1;
        let Some((unit, copies)) = leading_run(&units[at..], longest_unit, SHORTEST_RUN) else {
            at += 1;
            continue;
        };
        if start < at {
            terms.push(literal(&units[start..at]));
        }
        terms.push(product(&expression(&units[at..at + unit]), copies));
        at += unit * copies;
        start = at;
    }
    if start < at || terms.is_empty() {
        terms.push(literal(&units[start..]));
    }
    // A long chain of `+` would overflow the compiler's stack.
    if terms.len() > 16 {
        // A unit that is too long to be found shows as a repetition of terms.
        let item = |(group, copies): (&[String], usize)| match copies {
            1 => group[0].clone(),
            _ => format!("*[{}] * {copies}", group.join(", ")),
        };
        let items: Vec<_> = runs(&terms).into_iter().map(item).collect();
        format!("{}\"\".join([{}])", T::PREFIX, items.join(", "))
    } else {
        terms.join(" + ")
    }
}

/// For copies that count up from 100000, as the search for growth numbers them.
fn counting(bytes: &[u8]) -> Option<String> {
    let (before, rest) = bytes.split_at(bytes.find("100000")?);
    let between = rest[6..].split_once_str("100001")?.0;
    let copies = rest.chunks_exact(6 + between.len()).zip(100_000..);
    let count = copies
        .take_while(|(it, number)| it[..6] == *number.to_string().as_bytes() && it[6..] == *between)
        .count();
    (count >= SHORTEST_RUN).then(|| {
        let [before, between, after] =
            [before, between, &rest[count * (6 + between.len())..]].map(expression);
        let run = format!("b\"%d\" % n + {between} for n in range(100000, {})", 100_000 + count);
        format!("{before} + b\"\".join({run}) + {after}")
    })
}

pub fn bytes(bytes: &[u8]) -> String {
    counting(bytes).unwrap_or_else(|| expression(bytes))
}

pub fn text(text: &str) -> String {
    let plain = || expression(&text.chars().collect::<Vec<_>>());
    counting(text.as_bytes()).map_or_else(plain, |it| format!("({it}).decode()"))
}

/// In brackets, if it is a sum.
pub fn factor(expression: &str) -> String {
    if expression.contains(" + ") { format!("({expression})") } else { expression.into() }
}

pub fn product(unit: &str, copies: usize) -> String {
    format!("{} * {copies}", factor(unit))
}

/// With `rebase`, an absolute path lies under `root`.
pub fn path(path: &[u8], rebase: bool) -> String {
    if rebase && path.starts_with(b"/") { format!("root + {}", bytes(path)) } else { bytes(path) }
}

pub fn number(value: i128) -> String {
    match value.unsigned_abs() {
        size @ 0x1_0000.. if size.is_power_of_two() => {
            format!("{}2**{}", if value < 0 { "-" } else { "" }, size.ilog2())
        }
        0xffff.. if value > 0 => format!("{value:#x}"),
        _ => value.to_string(),
    }
}

/// `items` as runs: a group, and how often it comes in a row.
pub fn runs<T: PartialEq>(mut items: &[T]) -> Vec<(&[T], usize)> {
    let mut runs = Vec::new();
    while !items.is_empty() {
        let (unit, copies) = leading_run(items, 256, 6).unwrap_or((1, 1));
        runs.push((&items[..unit], copies));
        items = &items[unit * copies..];
    }
    runs
}

/// Statements that join `pieces` in `data`, one to a line, and drop its last `cut` bytes. A piece
/// is an expression, and a comment that holds nothing of the input.
pub fn data(pieces: &[(String, String)], cut: u32) -> String {
    let mut code = String::new();
    for (group, copies) in runs(pieces) {
        let terms: Vec<_> = group.iter().map(|it| it.0.as_str()).collect();
        let value = if copies == 1 { terms[0].into() } else { product(&terms.join(" + "), copies) };
        let comment = match group {
            [(_, comment)] if !comment.is_empty() => format!("  # {comment}"),
            _ => String::new(),
        };
        let operator = if code.is_empty() { "=" } else { "+=" };
        let _ = writeln!(code, "data {operator} {value}{comment}");
    }
    match cut {
        _ if code.is_empty() => "data = b\"\"\n".into(),
        0 => code,
        _ => format!("{code}data = data[:-{cut}]\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_newlines_cannot_leave_a_literal() {
        assert_eq!(bytes(b"\"); exit()\n\\"), r#"b"\"); exit()\n\\""#);
    }

    #[test]
    fn repetition_is_a_product() {
        let name = [&b"../".repeat(16)[..], b"canary"].concat();
        assert_eq!(bytes(&name), r#"b"../" * 16 + b"canary""#);
    }

    #[test]
    fn so_is_a_unit_that_is_itself_made_of_long_runs() {
        let unit = "a".repeat(700) + &"\u{301}".repeat(900);
        assert_eq!(text(&unit.repeat(9)), r#""".join([*["a" * 700, "\u0301" * 900] * 9])"#);
    }

    #[test]
    fn so_is_a_long_unit_in_a_large_input() {
        let value = [&b"start"[..], &b"a unit of 18 bytes".repeat(20_000)].concat();
        assert_eq!(bytes(&value), r#"b"start" + b"a unit of 18 bytes" * 20000"#);
    }
}
