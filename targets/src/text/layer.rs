//! The encoded parts of a text or of binary data. A move on the code only breaks it, so the search
//! changes what it stands for, and encodes that again.

use std::io::{Read, Write};
use std::ops::Range;

use data_encoding::{BASE64, BASE64_NOPAD, BASE64URL, BASE64URL_NOPAD, HEXLOWER, HEXUPPER};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

const LONGEST: usize = 1 << 13;
/// A shorter one is mostly a word.
const SHORTEST_CODE: usize = 12;
const MOST_LAYERS: usize = 4;
/// Where several fit, padding is the safer guess: few readers refuse it.
static ALPHABETS: [data_encoding::Encoding; 6] =
    [HEXLOWER, HEXUPPER, BASE64, BASE64URL, BASE64URL_NOPAD, BASE64_NOPAD];

#[derive(Clone, Copy)]
enum Encoding {
    Letters(&'static data_encoding::Encoding),
    Zlib,
}

/// Where a part lies in what encloses it.
#[derive(Clone)]
struct Wrapper {
    before: Vec<u8>,
    encoding: Encoding,
    after: Vec<u8>,
}

pub struct Layer {
    pub content: Vec<u8>,
    /// The innermost first.
    wrappers: Vec<Wrapper>,
}

impl Layer {
    /// Those of `whole`, and then those within them.
    pub fn all_in(whole: &[u8]) -> Vec<Self> {
        let mut all = Self::within(whole, &[]);
        let mut done = 0;
        while let Some(outer) = all.get(done).filter(|_| all.len() < MOST_LAYERS) {
            all.extend(Self::within(&outer.content, &outer.wrappers));
            done += 1;
        }
        all
    }

    fn within(data: &[u8], outer: &[Wrapper]) -> Vec<Self> {
        if data.len() > LONGEST {
            return Vec::new();
        }
        let layer = |(range, encoding, content): Found| {
            let (before, after) = (data[..range.start].into(), data[range.end..].into());
            Self { content, wrappers: [&[Wrapper { before, encoding, after }], outer].concat() }
        };
        streams(data).chain(codes(data)).take(MOST_LAYERS).map(layer).collect()
    }

    /// The whole input, with this in the place of the layer's content.
    pub fn wrap(&self, content: Vec<u8>) -> Vec<u8> {
        self.wrappers.iter().fold(content, |content, it| {
            [&it.before[..], &it.encoding.encode(&content), &it.after].concat()
        })
    }
}

impl Encoding {
    fn encode(self, content: &[u8]) -> Vec<u8> {
        match self {
            Self::Letters(alphabet) => alphabet.encode(content).into(),
            Self::Zlib => {
                let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
                encoder.write_all(content).and_then(|()| encoder.finish()).expect("it is in memory")
            }
        }
    }
}

type Found = (Range<usize>, Encoding, Vec<u8>);

fn streams(data: &[u8]) -> impl Iterator<Item = Found> {
    let is_header = |it: &[u8]| matches!(it, [0x78, 0x01 | 0x5e | 0x9c | 0xda]);
    let starts = data.windows(2).enumerate().filter(move |it| is_header(it.1)).take(MOST_LAYERS);
    starts.filter_map(|(at, _)| {
        let (mut decoder, mut content) = (ZlibDecoder::new(&data[at..]), Vec::new());
        let size = (&mut decoder).take(LONGEST as u64).read_to_end(&mut content).ok()?;
        let end = at + decoder.total_in() as usize;
        (1..LONGEST).contains(&size).then_some((at..end, Encoding::Zlib, content))
    })
}

/// Base64 and hexadecimal, each on one line.
fn codes(data: &[u8]) -> impl Iterator<Item = Found> {
    let is_letter = |it: &u8| it.is_ascii_alphanumeric() || b"+/-_".contains(it);
    let mut end = 0;
    data.chunk_by(move |a, b| is_letter(a) == is_letter(b)).filter_map(move |run| {
        let start = end;
        end += run.len();
        let has = |kind: fn(&u8) -> bool| usize::from(run.iter().any(kind));
        let kinds =
            has(u8::is_ascii_digit) + has(u8::is_ascii_lowercase) + has(u8::is_ascii_uppercase);
        if run.len() < SHORTEST_CODE || !is_letter(&run[0]) || kinds < 2 {
            return None;
        }
        let padding = data[end..].iter().take(2).take_while(|it| **it == b'=').count();
        let range = start..end + padding;
        let decoded = |it: &'static data_encoding::Encoding| {
            Some((range.clone(), Encoding::Letters(it), it.decode(&data[range.clone()]).ok()?))
        };
        ALPHABETS.iter().find_map(decoded)
    })
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn with_content(whole: &[u8], content: &str) -> Vec<String> {
        let wrapped = |it: &Layer| it.wrap(content.into()).to_str_lossy().into();
        Layer::all_in(whole).iter().map(wrapped).collect()
    }

    #[test]
    fn a_code_is_written_again_in_its_own_alphabet() {
        assert_eq!(with_content(b"a=c29tZSB0ZXh0cw==;", "??>?"), ["a=Pz8+Pw==;"]);
        assert_eq!(with_content(b"a.c29tZSB0ZXh0cw.b", "??>?"), ["a.Pz8-Pw.b"]);
        assert_eq!(with_content(b"<736F6D652074657874>", "z"), ["<7A>"]);
        assert!(Layer::all_in(b"some_long_identifier 20240102030405 a/b").is_empty());
    }

    #[test]
    fn a_stream_within_a_code_is_reached() {
        let stream = [b"head", &Encoding::Zlib.encode(b"inner")[..], b"tail"].concat();
        let whole = format!("<{}>", BASE64.encode(&stream));
        let inner = Layer::all_in(whole.as_bytes()).pop().unwrap();
        assert_eq!(inner.content, b"inner");
        let again = Layer::all_in(&inner.wrap(b"another".into()));
        assert!(again[0].content.starts_with(b"head") && again[0].content.ends_with(b"tail"));
        assert_eq!(again[1].content, b"another");
    }
}
