//! The `html5gum` crate's tokens, each with the text that comes before it.

use bstr::BString;
use html5gum::emitters::callback::{Callback, CallbackEmitter, CallbackEvent as Event};
use html5gum::{Emitter, Error, ForwardingEmitter, Span, State, Tokenizer};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Argument, Observation, Value};

use super::answer::Outcome;

/// What the tokenizer is to read next, if a start tag changes that.
type Switch = Option<State>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Html,
    WithScripting,
    /// No element holds raw text.
    Xml,
}

struct Tokens<'a> {
    list: &'a mut Vec<Value>,
    facts: &'a mut Vec<String>,
    dialect: Dialect,
    text: Vec<u8>,
    name: Vec<u8>,
    attrs: Vec<[Value; 2]>,
}

impl Tokens<'_> {
    fn add<const N: usize>(&mut self, kind: &str, fields: [(&str, Value); N]) {
        let text = Value::text(std::mem::take(&mut self.text));
        let first = [("text", text), ("kind", Value::text(kind))];
        self.list.push(Value::record(first.into_iter().chain(fields)));
    }

    fn note(&mut self, fact: &str) {
        if self.facts.iter().all(|it| it != fact) {
            self.facts.push(fact.into());
        }
    }

    /// The standard leaves this to the tree builder.
    fn switch(&self) -> Switch {
        match &self.name[..] {
            _ if self.dialect == Dialect::Xml => None,
            b"title" | b"textarea" => Some(State::RcData),
            b"style" | b"xmp" | b"iframe" | b"noembed" | b"noframes" => Some(State::RawText),
            b"noscript" if self.dialect == Dialect::WithScripting => Some(State::RawText),
            b"script" => Some(State::ScriptData),
            b"plaintext" => Some(State::PlainText),
            _ => None,
        }
    }
}

impl Callback<State, ()> for Tokens<'_> {
    fn handle_event(&mut self, event: Event<'_>, _: Span<()>) -> Switch {
        match event {
            Event::OpenStartTag { name } => (self.name, self.attrs) = (name.into(), Vec::new()),
            Event::AttributeName { name } => self.attrs.push([name, b""].map(Value::text)),
            Event::AttributeValue { value } => {
                let last = &mut self.attrs.last_mut()?[1];
                *last = Value::text([last.as_bytes(), value].concat());
            }
            Event::CloseStartTag { self_closing } => {
                let attr =
                    |[name, value]: [Value; 2]| Value::record([("name", name), ("value", value)]);
                let attrs = Value::list(self.attrs.drain(..).map(attr));
                let fields = [("name", Value::text(&self.name)), ("attrs", attrs)];
                self.add(if self_closing { "empty" } else { "start" }, fields);
                if !self_closing {
                    return self.switch();
                } else if self.switch().is_some() {
                    self.note("a raw element closes itself");
                }
            }
            Event::EndTag { name } => self.add("end", [("name", Value::text(name))]),
            Event::String { value } => self.text.extend(value),
            Event::Comment { value } => self.add("comment", [("data", Value::text(value))]),
            Event::Doctype { .. } => self.add("doctype", []),
            Event::ProcessingInstruction { .. }
            | Event::Error(Error::EofInProcessingInstruction) => {
                self.note("a processing instruction");
                self.add("comment", []);
            }
            Event::Error(_) => {}
        }
        None
    }
}

/// Reads a CDATA section as the standard does within SVG and `MathML`.
struct Foreign<'a>(CallbackEmitter<Tokens<'a>, State>);

impl ForwardingEmitter for Foreign<'_> {
    type Token = State;

    fn inner(&mut self) -> &mut impl Emitter<Token = State> {
        &mut self.0
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.0.callback_mut().note("a CDATA section");
        true
    }

    fn emit_eof(&mut self) {
        self.0.emit_eof();
        self.0.callback_mut().add("eof", []);
    }
}

fn tokens(input: &[u8], dialect: Dialect, facts: &mut Vec<String>) -> Vec<Value> {
    let (mut list, (text, name, attrs)) = (Vec::new(), Default::default());
    let tokens = Tokens { list: &mut list, facts, dialect, text, name, attrs };
    let mut tokenizer = Tokenizer::new_with_emitter(input, Foreign(CallbackEmitter::new(tokens)));
    while let Some(Ok(state)) = tokenizer.next() {
        tokenizer.set_state(state);
    }
    drop(tokenizer);
    list
}

#[expect(clippy::unnecessary_wraps)]
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let is_scripting = request.arguments.contains(&("scripting".into(), Argument::Flag(true)));
    let dialect = if is_scripting { Dialect::WithScripting } else { Dialect::Html };
    let tokens = tokens(&request.input, dialect, &mut answer.notes.facts);
    answer.value = Value::record([("tokens", Value::list(tokens))]);
    Ok(())
}

/// Each tag, attribute and comment of what a writer made.
pub fn fields(output: &[u8], dialect: Dialect) -> Vec<BString> {
    let named = |start: &str, it: &Value, end: &str| {
        BString::from([start.as_bytes(), it.at("name").as_bytes(), end.as_bytes()].concat())
    };
    let mut fields = Vec::new();
    for token in tokens(output, dialect, &mut Vec::new()) {
        match token.at("kind").as_bytes() {
            b"eof" => {}
            b"start" | b"empty" => fields.push(named("<", &token, ">")),
            b"end" => fields.push(named("</", &token, ">")),
            kind => fields.push([b"a ", kind].concat().into()),
        }
        fields.extend(token.at("attrs").items().iter().map(|it| named("attribute ", it, "")));
    }
    fields
}
