//! What a call gave, as one typed tree.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::printable;

/// Longer text and bytes are hashed.
const LONGEST: usize = 1 << 20;
/// So is a container with more levels than this, so that a value can be walked by recursion.
const TALLEST: u32 = 48;

/// In words.
const LONGEST_GIST: usize = 12;
const SMALL_WORDS: [&str; 7] = ["a", "at", "for", "in", "of", "the", "with"];

pub type Key = compact_str::CompactString;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    #[default]
    None,
    Flag(bool),
    Integer(i128),
    /// The bits of a float. All NaNs are one.
    Real(u64),
    Text(Arc<BString>),
    Bytes(Arc<BString>),
    List(Arc<[Value]>),
    /// Sorted by key. A key that only one side has is a difference.
    Map(Arc<[(Key, Value)]>),
    /// A reference's fields, the most telling first. One that either side lacks is not compared.
    Record(Arc<[(Key, Value)]>),
    /// Too large to keep. `size` is in bytes, or in nodes for a container.
    Hashed {
        kind: Key,
        size: u64,
        hash: u64,
    },
    /// This part of the input was refused.
    Refused(Arc<Exception>),
    /// Why this part was not read.
    Unexamined(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exception {
    pub kind: String,
    /// That of its class, since many modules have an `Error`.
    pub module: String,
    /// May quote the input.
    pub message: String,
    /// Whether the documentation tells callers to expect it.
    pub documented: bool,
    /// The library's frames, outermost first.
    pub chain: Vec<crate::Frame>,
}

impl Exception {
    /// A Rust reader's error.
    pub fn refusal(error: impl Display) -> Self {
        let message = error.to_string();
        Self { kind: "error".into(), message, documented: true, ..Self::default() }
    }

    /// As a script would name its class.
    pub fn class(&self) -> String {
        let name = self.kind.rsplit('.').next().unwrap_or_default();
        format!("{}.{name}", self.module)
    }

    /// The first words of its message, before any that it quotes from the input.
    pub fn gist(&self, input: &[u8]) -> Vec<&str> {
        let is_quoted =
            |rest: &str| input.to_ascii_lowercase().contains_str(rest.to_ascii_lowercase());
        let cut = self.message.rsplit_once(": ").filter(|it| is_quoted(it.1));
        let message = cut.map_or(&*self.message, |it| it.0);
        let is_word = |it: &str| {
            let is_name = it.starts_with(|it: char| it.is_ascii_uppercase());
            let fits = |it: char| it.is_ascii_alphabetic() || "/-".contains(it);
            it.starts_with(|it: char| it.is_ascii_alphabetic())
                && it.chars().all(|it| fits(it) || (is_name && it.is_ascii_digit()))
        };
        let mut words = Vec::new();
        for token in message.split_whitespace().take(LONGEST_GIST) {
            let word = token.trim_end_matches([':', ',', '.']);
            words.extend(is_word(word).then_some(word));
            // After a few words, a colon brings the input's text. Before, it brings the message.
            if !is_word(word) || (word != token && (words.len() > 3 || !token.ends_with(':'))) {
                break;
            }
        }
        // What such a word leads up to was left out.
        while words.pop_if(|it| SMALL_WORDS.contains(it)).is_some() {}
        words
    }

    /// Its gist up to the second word that says something. Later ones often name what the input held.
    pub fn opening(&self, input: &[u8]) -> Vec<&str> {
        let mut words = self.gist(input);
        let second = (0..words.len()).filter(|&it| !SMALL_WORDS.contains(&words[it])).nth(1);
        words.truncate(second.map_or(usize::MAX, |it| it + 1));
        words.retain(|it| it.len() <= 3 || !input.contains_str(it));
        words
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", printable(&self.kind), crate::prose(&self.message))
    }
}

/// One level of a reader's own result, for [`Value::build`].
pub enum Shape<Node> {
    Whole(Value),
    List(Vec<Node>),
    Map(Vec<(Key, Node)>),
}

#[derive(Clone)]
struct Built {
    value: Value,
    nodes: u64,
    height: u32,
}

/// A container whose children are being built.
struct Open<Node> {
    identity: Option<usize>,
    keys: Option<Vec<Key>>,
    waiting: std::vec::IntoIter<Node>,
    children: Vec<Built>,
}

fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<Node> Open<Node> {
    fn new(identity: Option<usize>, keys: Option<Vec<Key>>, nodes: Vec<Node>) -> Self {
        let children = Vec::with_capacity(nodes.len());
        Self { identity, keys, waiting: nodes.into_iter(), children }
    }

    fn close(self, most_nodes: u64, hashes: &mut Hashes) -> Built {
        let nodes = 1 + self.children.iter().map(|it| it.nodes).sum::<u64>();
        let height = 1 + self.children.iter().map(|it| it.height).max().unwrap_or(0);
        let children = self.children.into_iter().map(|it| it.value);
        let value = match self.keys {
            Some(keys) => Value::map(keys.into_iter().zip(children).collect()),
            None => Value::List(children.collect()),
        };
        if nodes <= most_nodes && height <= TALLEST {
            return Built { value, nodes, height };
        }
        let hashed =
            Value::Hashed { kind: value.kind().into(), size: nodes, hash: hashes.of(&value) };
        Built { value: hashed, nodes: 1, height: 0 }
    }
}

/// By address, since one part can be in a value many times over. Each is held, so that no
/// other gets its address.
#[derive(Default)]
struct Hashes(HashMap<*const (), (Value, u64)>);

impl Hashes {
    fn of(&mut self, value: &Value) -> u64 {
        let address = match value {
            Value::List(items) => Arc::as_ptr(items).cast(),
            Value::Map(pairs) => Arc::as_ptr(pairs).cast(),
            Value::Text(bytes) | Value::Bytes(bytes) => Arc::as_ptr(bytes).cast(),
            scalar => return hash_of(scalar),
        };
        if let Some((_, hash)) = self.0.get(&address) {
            return *hash;
        }
        let hash = match value {
            Value::Map(pairs) => {
                hash_of(pairs.iter().map(|(k, it)| (k, self.of(it))).collect::<Vec<_>>())
            }
            Value::List(items) => hash_of(items.iter().map(|it| self.of(it)).collect::<Vec<_>>()),
            text => hash_of(text),
        };
        self.0.insert(address, (value.clone(), hash));
        hash
    }
}

impl Value {
    /// From a result of any depth, which may share its parts or hold itself. `identity` tells the
    /// containers and long texts that may be shared apart, and none may be freed before this returns.
    pub fn build<Node>(
        root: Node,
        most_nodes: u64,
        identity: impl Fn(&Node) -> Option<usize>,
        mut shape: impl FnMut(&Node) -> Shape<Node>,
    ) -> Self {
        let leaf = |value: Self| Built {
            // A reader may give a small map whole, where another gives its parts.
            nodes: 1 + value.as_bytes().len() as u64 / 256 + value.pairs().len() as u64,
            height: u32::from(!value.pairs().is_empty()),
            value,
        };
        let (mut seen, mut hashes) = (HashMap::<usize, Built>::new(), Hashes::default());
        let cycle = Self::text("<a cycle>");
        let mut open = vec![Open::new(None, None, vec![root])];
        loop {
            let (identity, built) =
                if let Some(node) = open.last_mut().and_then(|it| it.waiting.next()) {
                    let identity = identity(&node);
                    match identity.and_then(|it| seen.get(&it)).ok_or_else(|| shape(&node)) {
                        Ok(earlier) => (None, earlier.clone()),
                        Err(Shape::Whole(value)) => (identity, leaf(value)),
                        Err(Shape::List(items)) => {
                            seen.extend(identity.map(|it| (it, leaf(cycle.clone()))));
                            open.push(Open::new(identity, None, items));
                            continue;
                        }
                        Err(Shape::Map(pairs)) => {
                            seen.extend(identity.map(|it| (it, leaf(cycle.clone()))));
                            let (keys, items) = pairs.into_iter().unzip();
                            open.push(Open::new(identity, Some(keys), items));
                            continue;
                        }
                    }
                } else {
                    let mut container = open.pop().expect("the root's holder is last");
                    if open.is_empty() {
                        return container.children.remove(0).value;
                    }
                    (container.identity, container.close(most_nodes, &mut hashes))
                };
            seen.extend(identity.map(|it| (it, built.clone())));
            open.last_mut().expect("it has a parent").children.push(built);
        }
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::string("text", text.as_ref(), Self::Text)
    }

    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::string("bytes", bytes.as_ref(), Self::Bytes)
    }

    fn string(kind: &str, bytes: &[u8], short: fn(Arc<BString>) -> Self) -> Self {
        if bytes.len() <= LONGEST {
            return short(Arc::new(bytes.into()));
        }
        let (size, hash) = (bytes.len() as u64, crc32fast::hash(bytes).into());
        Self::Hashed { kind: kind.into(), size, hash }
    }

    pub fn real(number: f64) -> Self {
        Self::Real(if number.is_nan() { f64::NAN } else { number }.to_bits())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn map(mut pairs: Vec<(Key, Self)>) -> Self {
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        Self::Map(pairs.into())
    }

    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Record(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// Data that was read and not kept.
    pub fn digest(length: u64, crc: u32) -> Self {
        Self::record([("length", length.into()), ("crc", crc.into())])
    }

    pub fn refused(error: impl Display) -> Self {
        Self::Refused(Exception::refusal(error).into())
    }

    pub fn kind(&self) -> &str {
        match self {
            Self::None => "None",
            Self::Flag(_) => "a boolean",
            Self::Integer(_) => "an integer",
            Self::Real(_) => "a float",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Record(_) => "a map",
            Self::Hashed { kind, .. } => kind,
            Self::Refused(_) => "a refusal",
            Self::Unexamined(_) => "not examined",
        }
    }

    /// [`Value::None`] where there is no such key.
    pub fn at(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Self::None)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(pairs) => {
                Some(&pairs[pairs.binary_search_by(|it| it.0.as_str().cmp(key)).ok()?].1)
            }
            _ => self.pairs().iter().find(|it| it.0 == key).map(|it| &it.1),
        }
    }

    pub fn pairs(&self) -> &[(Key, Self)] {
        if let Self::Map(pairs) | Self::Record(pairs) = self { pairs } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Empty unless it is text or bytes.
    pub fn as_bytes(&self) -> &[u8] {
        if let Self::Text(bytes) | Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn is(&self, text: &str) -> bool {
        self.as_bytes() == text.as_bytes()
    }

    pub fn integer(&self) -> Option<i128> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    pub fn refusal(&self) -> Option<&Exception> {
        if let Self::Refused(exception) = self { Some(exception) } else { None }
    }

    /// This value, and all that it holds.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.items().iter().for_each(|it| it.walk(visit));
        self.pairs().iter().for_each(|(_, it)| it.walk(visit));
    }
}

macro_rules! from_integers {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Value {
            fn from(number: $integer) -> Self {
                Self::Integer(number.into())
            }
        }
    )+};
}
from_integers!(u8, u16, u32, u64, i64, i128);

/// On one line, safe for a terminal. What a container holds is cut short.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |it: &Self| match it.items().len() + it.pairs().len() {
            0 => it.to_string(),
            count => format!("{} of {count}", it.kind()),
        };
        let join = |parts: &mut dyn ExactSizeIterator<Item = String>| {
            let more = if parts.len() > 6 { ", ..." } else { "" };
            parts.take(6).collect::<Vec<_>>().join(", ") + more
        };
        match self {
            Self::None => f.write_str("None"),
            Self::Flag(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Real(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Text(text) => write!(f, "\"{}\"", crate::text::printable_text(text)),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", printable(&**bytes)),
            Self::List(items) => write!(f, "[{}]", join(&mut items.iter().map(brief))),
            Self::Map(pairs) | Self::Record(pairs) => {
                let name = |key: &Key| if key.is_empty() { "\"\"".into() } else { printable(key) };
                let pair = |(key, it): &(Key, Self)| format!("{}: {}", name(key), brief(it));
                write!(f, "{{{}}}", join(&mut pairs.iter().map(pair)))
            }
            Self::Hashed { kind, size, hash } => write!(f, "{kind} of size {size}, hash {hash:x}"),
            Self::Refused(exception) => write!(f, "refused: {}", exception.describe()),
            Self::Unexamined(why) => write!(f, "not examined: {}", printable(why)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Node `n` is a list of `width` times node `n - 1`, and node 0 is `leaf`.
    fn nested(depth: usize, width: usize, leaf: u8) -> Value {
        let shape = |&node: &usize| match node {
            0 => Shape::Whole(leaf.into()),
            _ => Shape::List(vec![node - 1; width]),
        };
        Value::build(depth, 1000, |&node| Some(node), shape)
    }

    #[test]
    fn a_deep_or_vast_value_is_small_and_still_tells_its_last_leaf() {
        for (depth, width) in [(100_000, 1), (60, 200)] {
            let mut nodes = 0;
            nested(depth, width, 0).walk(&mut |_| nodes += 1);
            assert!(nodes <= 1000);
            assert_eq!(nested(depth, width, 0), nested(depth, width, 0));
            assert_ne!(nested(depth, width, 0), nested(depth, width, 1));
        }
    }

    #[test]
    fn a_list_that_holds_itself_ends() {
        let value = Value::build(7, 1000, |&node| Some(node), |&node| Shape::List(vec![node]));
        assert_eq!(value.to_string(), "[\"<a cycle>\"]");
    }

    #[test]
    fn a_gist_ends_where_its_message_may_quote_the_input() {
        for (message, gist) in [
            ("numeric field was not a number: abc when getting", "numeric field was not a number"),
            ("invalid Zip archive: No CDFH found", "invalid Zip archive No CDFH found"),
            ("i/o error: ZIP64 field of 12 bytes", "i/o error ZIP64 field"),
            ("there is no item named 'abc' here", "there is no item named"),
            ("unknown encoding: abc", "unknown encoding"),
        ] {
            assert_eq!(Exception::refusal(message).gist(b"<ABC>").join(" "), gist);
        }
    }

    #[test]
    fn an_opening_does_not_end_at_a_small_word() {
        let opening = |message| Exception::refusal(message).opening(b"").join(" ");
        assert_eq!(opening("Exceeds the limit for digits"), "Exceeds the limit");
        assert_eq!(opening("bad key in table"), "bad key");
    }

    #[test]
    fn long_text_is_hashed_and_not_cut_off() {
        let text = |last: &str| Value::text("x".repeat(LONGEST) + last);
        assert!(matches!(text("a"), Value::Hashed { .. }) && text("a") != text("b"));
    }
}
