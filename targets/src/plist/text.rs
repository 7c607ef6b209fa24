//! The XML form, as a list of tags and the text between them.

use std::ops::Range;

use bstr::BString;

use crate::{Dice, numbers};

const ODD_TOKENS: [&str; 12] = [
    "<!-- comment -->",
    "<![CDATA[text]]>",
    "<?target text?>",
    "<!DOCTYPE plist [<!ENTITY name \"text\">]>",
    "<?xml version=\"1.0\" encoding=\"latin-1\"?>",
    "&amp;",
    "&#x41;",
    "&name;",
    "<other>",
    "<true/>",
    " ",
    "\r\n",
];

pub fn lift(bytes: &[u8]) -> Vec<BString> {
    bytes.chunk_by(|&left, &right| left != b'>' && right != b'<').map(BString::from).collect()
}

pub fn document(dice: &mut Dice) -> Vec<BString> {
    [vec!["<plist>".into()], element(dice, 3), vec!["</plist>".into()]].concat()
}

pub fn element(dice: &mut Dice, depth: usize) -> Vec<BString> {
    let tags = [
        "string", "integer", "real", "date", "data", "true", "false", "array", "dict", "array",
        "dict",
    ];
    let tag = *dice.pick(&tags[..if depth == 0 { 7 } else { tags.len() }]);
    let mut tokens = vec![format!("<{tag}>").into()];
    for _ in 0..if matches!(tag, "array" | "dict") { dice.below(4) } else { 0 } {
        if tag == "dict" {
            tokens.extend(["<key>", *dice.pick(&["a", "b", "é"]), "</key>"].map(BString::from));
        }
        tokens.extend(element(dice, depth - 1));
    }
    tokens.extend(content(tag, dice));
    tokens.push(format!("</{tag}>").into());
    tokens
}

fn content(tag: &str, dice: &mut Dice) -> Option<BString> {
    let choices: &[&str] = match tag {
        "integer" if !dice.one_in(3) => return Some(numbers::mutate(0, dice).to_string().into()),
        "integer" => &["0x10", "+1", " 1", "1_0", "010", "1.0"],
        "real" => &["1.5", "0", "-0", "1e400", "nan", "inf", " 1", "1_0"],
        "date" => {
            &["2001-01-01T00:00:00Z", "1960-02-29T23:59:59Z", "2001Z", "2001-01-01T00:00:00+01:00"]
        }
        "data" => &["ZGF0YQ==", "", "ZGF0YQ", "ZG\nF0", "ZA==ZA==", "Z!GF0"],
        "string" => &["text", "", " é ", "a\r\nb"],
        _ => return None,
    };
    Some((*dice.pick(choices)).into())
}

pub fn odd_token(dice: &mut Dice) -> BString {
    (*dice.pick(&ODD_TOKENS)).into()
}

/// The tokens in the outermost array or dictionary.
pub fn inside_root(tokens: &[BString]) -> Range<usize> {
    let start =
        tokens.iter().position(|it| it == "<array>" || it == "<dict>").map_or(0, |at| at + 1);
    start..tokens.iter().rposition(|it| it == "</array>" || it == "</dict>").unwrap_or(0).max(start)
}

/// From each opening tag to the one that closes it.
pub fn elements(tokens: &[BString]) -> Vec<Range<usize>> {
    let (mut open, mut elements) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match &token[..] {
            [b'<', b'/', ..] => elements.extend(open.pop().map(|start| start..at + 1)),
            [b'<', b'a'..=b'z', .., last, b'>'] if *last != b'/' => open.push(at),
            _ => {}
        }
    }
    elements
}
