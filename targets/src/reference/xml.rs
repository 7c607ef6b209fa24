//! The `roxmltree` crate's tree, as a flat list of tags, each with the text that comes before it.

use bstr::ByteSlice;
use roxmltree::{Document, Node, NodeType, ParsingOptions};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// The crate recurses, with no limit of its own.
const DEEPEST: usize = 2000;

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let text = decode(&request.input)?;
    let count = |it| text.matches(it).count();
    if count("<") > DEEPEST && depth(&text) > DEEPEST {
        return Err("it is too deep for the crate".into());
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options);
    if has_a_reserved_name(&text, document.is_ok()) {
        return Err("the crate would take it for a reserved name".into());
    }
    let document = document?;
    let (mut nodes, mut comments, mut text) = (Vec::new(), Vec::new(), String::new());
    let mut waiting = vec![(document.root_element(), false)];
    while let Some((node, is_end)) = waiting.pop() {
        let (kind, fields) = match node.node_type() {
            _ if is_end => ("end", Vec::new()),
            NodeType::Element => {
                waiting.push((node, true));
                waiting.extend(node.children().rev().map(|it| (it, false)));
                ("start", element(node))
            }
            NodeType::PI if let Some(it) = node.pi() => {
                let data = Value::text(it.value.unwrap_or_default());
                ("pi", vec![("name", Value::text(it.target)), ("data", data)])
            }
            NodeType::Comment => {
                comments.push(Value::text(node.text().unwrap_or_default()));
                continue;
            }
            _ => {
                text += node.text().unwrap_or_default();
                continue;
            }
        };
        let first = [("text", Value::text(std::mem::take(&mut text))), ("kind", Value::text(kind))];
        nodes.push(Value::record(first.into_iter().chain(fields)));
    }
    answer.value =
        Value::record([("nodes", Value::list(nodes)), ("comments", Value::list(comments))]);
    Ok(())
}

/// The crate refuses such an element, and misreads such an attribute or declaration.
fn has_a_reserved_name(text: &str, is_read: bool) -> bool {
    let is_an_attribute = |rest: &str| rest.trim_ascii_start().starts_with('=');
    (!is_read && text.contains("<xml:"))
        || text.split(":xmlns").skip(1).any(is_an_attribute)
        || ["<?xml\t", "<?xml\n"].iter().any(|it| text.starts_with(it))
}

fn element(node: Node) -> Vec<(&'static str, Value)> {
    let name = |space: Option<&str>, local: &str| match space {
        None | Some("") => local.into(),
        Some(space) => format!("{{{space}}}{local}"),
    };
    let attrs = node.attributes();
    let attrs = attrs.map(|it| (name(it.namespace(), it.name()).into(), Value::text(it.value())));
    let tag = name(node.tag_name().namespace(), node.tag_name().name());
    vec![("name", Value::text(tag)), ("attrs", Value::map(attrs.collect()))]
}

/// A guess, from the signs alone.
fn depth(text: &str) -> usize {
    let depths = text.as_bytes().windows(2).scan(0usize, |depth, pair| {
        *depth = match pair {
            b"</" | b"/>" => depth.saturating_sub(1),
            [b'<', next] if !b"!?".contains(next) => *depth + 1,
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The crate takes only text, and leaves the line ends in comments and instructions as they are.
fn decode(bytes: &[u8]) -> Outcome<String> {
    let body = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let declaration = body.strip_prefix(b"<?xml").and_then(|it| it.split_str("?>").next());
    let rest = declaration.and_then(|it| it.split_str("encoding").nth(1)).unwrap_or_default();
    let name = rest.split(|it| b"\"'".contains(it)).nth(1).unwrap_or(b"utf-8");
    let is_wide = bytes.iter().take(2).any(|it| matches!(it, 0 | 0xfe | 0xff));
    let text: String = match &name.to_ascii_lowercase()[..] {
        b"utf-8" if !is_wide => body.to_str()?.into(),
        b"us-ascii" if body.is_ascii() => body.to_str()?.into(),
        b"iso-8859-1" => body.iter().copied().map(char::from).collect(),
        _ => return Err("the crate lacks this encoding".into()),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
