//! Input bytes as Python literals: the only way in which they reach a reproducer.

const SHORTEST_RUN: usize = 24;
const LITERAL_WIDTH: usize = 64;
/// Trying every unit is slow, so it looks this far ahead, and is done at this many places.
const MOST_SEARCHED: usize = 1 << 15;

fn literal(bytes: &[u8]) -> String {
    let pieces: Vec<_> =
        bytes.chunks(LITERAL_WIDTH).map(|piece| format!("b\"{}\"", piece.escape_ascii())).collect();
    match &pieces[..] {
        [] => "b\"\"".into(),
        [piece] => piece.clone(),
        _ => format!("(\n            {}\n        )", pieces.join("\n            ")),
    }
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

/// An expression for `bytes`, with long repetitions written as products.
pub fn bytes(bytes: &[u8]) -> String {
    let mut terms = Vec::new();
    let (mut start, mut at, mut places) = (0, 0, 0);
    while at < bytes.len() {
        let longest_unit = if places < MOST_SEARCHED { 300 } else { 4 };
        places += 1;
        let Some((unit, copies)) = leading_run(&bytes[at..], longest_unit, SHORTEST_RUN) else {
            at += 1;
            continue;
        };
        if start < at {
            terms.push(literal(&bytes[start..at]));
        }
        let repeated = self::bytes(&bytes[at..at + unit]);
        terms.push(if unit < SHORTEST_RUN {
            format!("{repeated} * {copies}")
        } else {
            format!("({repeated}) * {copies}")
        });
        at += unit * copies;
        start = at;
    }
    if start < at || terms.is_empty() {
        terms.push(literal(&bytes[start..]));
    }
    // A long chain of `+` would overflow the compiler's stack.
    if terms.len() > 16 { format!("b\"\".join([{}])", terms.join(", ")) } else { terms.join(" + ") }
}

/// The same for a path. With `rebase`, an absolute one lies under `root`.
pub fn path(path: &[u8], rebase: bool) -> String {
    if rebase && path.starts_with(b"/") { format!("root + {}", bytes(path)) } else { bytes(path) }
}

/// A string that stays one line of text, whatever it holds.
pub fn text(text: &str) -> String {
    format!("\"{}\"", text.as_bytes().escape_ascii())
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

/// Elements of a list or a call, one to a line, with long repetitions written as products.
pub fn elements(items: &[String]) -> String {
    let line = |(group, copies): (&[String], usize)| match copies {
        1 => format!("        {},\n", group[0]),
        _ => format!("        *[{}] * {copies},\n", group.join(", ")),
    };
    runs(items).into_iter().map(line).collect()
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
    fn so_is_a_long_unit_in_a_large_input() {
        let value = [&b"start"[..], &b"a unit of 18 bytes".repeat(20_000)].concat();
        assert_eq!(bytes(&value), r#"b"start" + b"a unit of 18 bytes" * 20000"#);
    }
}
