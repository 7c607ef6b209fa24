//! The `toml` crate's view.

use bstr::ByteSlice;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Shape, Value};
use toml::Value as Toml;
use toml::de::Error;
use toml::value::{Datetime, Offset};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::answer::{Outcome, moment};

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    parse(request, answer).map(drop)
}

/// The crate reads TOML 1.1, so this refuses what that added.
pub fn read_1_0(request: &Request, answer: &mut Observation) -> Outcome {
    let lacks_seconds = parse(request, answer)?;
    if lacks_seconds || has_newer_syntax(&request.input.to_str_lossy()) {
        return Err("it needs TOML 1.1".into());
    }
    Ok(())
}

/// Returns whether a time has no seconds.
fn parse(request: &Request, answer: &mut Observation) -> Outcome<bool> {
    // The whole error starts with the place, and quotes the line before it says what is wrong.
    let table = request.input.to_str()?.parse().map_err(|it: Error| it.message().to_owned())?;
    let (root, mut lacks_seconds) = (Toml::Table(table), false);
    answer.value = Value::build(
        &root,
        request.limits.nodes,
        |_| None,
        |node| {
            let time = node.as_datetime().and_then(|it| it.time);
            lacks_seconds |= time.is_some_and(|it| it.second.is_none());
            shape(node)
        },
    );
    Ok(lacks_seconds)
}

/// The escapes `\e` and `\x`, and in an inline table a line break or a last comma.
fn has_newer_syntax(text: &str) -> bool {
    let (mut open, mut last) = (Vec::new(), TokenKind::Eof);
    let mut tokens = Source::new(text).lex().filter(|it| it.kind() != TokenKind::Whitespace);
    tokens.any(|token| {
        let before = std::mem::replace(&mut last, token.kind());
        match last {
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => open.push(last),
            TokenKind::RightCurlyBracket if before == TokenKind::Comma => return true,
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => drop(open.pop()),
            TokenKind::Newline => return open.last() == Some(&TokenKind::LeftCurlyBracket),
            TokenKind::BasicString | TokenKind::MlBasicString => {
                let string = text[token.span().start()..token.span().end()].replace(r"\\", "");
                return string.contains(r"\e") || string.contains(r"\x");
            }
            _ => {}
        }
        false
    })
}

fn shape(node: &Toml) -> Shape<&Toml> {
    Shape::Whole(match node {
        Toml::Array(items) => return Shape::List(items.iter().collect()),
        Toml::Table(it) => return Shape::Map(it.iter().map(|(k, it)| (k.into(), it)).collect()),
        Toml::String(text) => Value::text(text),
        Toml::Integer(number) => (*number).into(),
        Toml::Float(number) => Value::real(*number),
        Toml::Boolean(flag) => Value::Flag(*flag),
        Toml::Datetime(it) => date(it),
    })
}

/// TOML has a reader cut off the precision that it lacks.
fn date(Datetime { date, time, offset }: &Datetime) -> Value {
    let offset = offset
        .map(|it| if let Offset::Custom { minutes } = it { 60 * i64::from(minutes) } else { 0 });
    let time = time.map(|it| {
        let [hour, minute, second] = [it.hour, it.minute, it.second.unwrap_or(0)].map(i64::from);
        ([hour, minute, second, i64::from(it.nanosecond.unwrap_or(0) / 1000)], offset)
    });
    moment(date.map(|it| [it.year.into(), it.month.into(), it.day.into()]), time)
}
