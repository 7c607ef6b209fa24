//! Tells Python's code from its comments and docstrings.

use bstr::{BString, ByteSlice};

/// One for each of `lines`. A string that is a statement of its own counts as a docstring.
pub fn code_of(lines: &[BString]) -> Vec<BString> {
    let (mut code, mut quote, mut depth) = (Vec::<BString>::new(), None::<&[u8]>, 0);
    // The first line of the statement in hand, while that is nothing but strings.
    let (mut strings_from, mut is_continued) = (None, false);
    for line in lines {
        if quote.is_none() && depth == 0 && !is_continued {
            strings_from = Some(code.len());
        }
        let mut at = 0;
        while at < line.len() && (quote.is_some() || line[at] != b'#') {
            let rest = &line[at..];
            at += match (quote, rest[0]) {
                (Some(_), b'\\') => 2,
                (Some(end), _) if rest.starts_with(end) => quote.take().map_or(0, <[u8]>::len),
                (Some(_), _) | (None, b' ' | b'\t') => 1,
                (None, first @ (b'"' | b'\'')) => {
                    quote.insert(&rest[..if rest.starts_with(&[first; 3]) { 3 } else { 1 }]).len()
                }
                (None, b'r') if matches!(rest.get(1), Some(b'"' | b'\'')) => 1,
                (None, other) => {
                    depth +=
                        i32::from(b"([{".contains(&other)) - i32::from(b")]}".contains(&other));
                    strings_from = None;
                    1
                }
            };
        }
        let text = &line[..at.min(line.len())];
        code.push(if quote.is_some() { text } else { text.trim_ascii_end() }.into());
        is_continued = text.ends_with_str("\\");
        quote.take_if(|it| it.len() == 1 && !is_continued);
        if let Some(first) = strings_from.filter(|_| quote.is_none()) {
            code[first..].fill(BString::default());
        }
    }
    code
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_and_docstrings_go_and_other_strings_stay() {
        let source = "def f():  # why\n  r'''One \"\n  # two'''\n  a = \"# \\\" #\"  # b\n  g(\n    'c'\n  )\n  'd'.e()";
        let lines: Vec<_> = source.lines().map(Into::into).collect();
        let expected =
            ["def f():", "", "", "  a = \"# \\\" #\"", "  g(", "    'c'", "  )", "  'd'.e()"];
        assert_eq!(super::code_of(&lines), expected);
    }
}
