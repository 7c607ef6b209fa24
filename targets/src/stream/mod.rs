//! The `gzip`, `zlib`, `bz2`, `lzma` and `zstd` targets: one model and one driver for five codecs.

pub(crate) mod gzip_header;
mod layout;
mod lift;
mod model;
mod mutate;
mod simplify;

use std::collections::BTreeSet;

use bstr::BString;
use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind, Script, printable};

pub use layout::Field;
pub use model::{Frame, Stream, Verb};

use crate::codec::{self, Codec};
use crate::model::cycled;
use crate::reference::checksum;
use crate::target::{Options, flag};
use crate::{Dice, Entry, Format, Model, Reference, Role, Simplification, Target, python, witness};

/// The first codec is the usual one. A raw one is read with the option `raw`.
macro_rules! target {
    ($name:literal, $module:literal, $about:literal, $reference:literal, $codecs:expr, $modules:expr, $entries:expr $(, $program:literal)?) => {
        Target {
            name: $name,
            about: $about,
            groups: &["resource"],
            seeds: &[$name],
            generate: |dice| Box::new(mutate::generate(&$codecs, dice)),
            format: &Format {
                name: $name,
                module: $module,
                modules: $modules,
                is_native: true,
                driver: include_str!("driver.py"),
                builder: "",
                helpers: &[],
                samples: &[],
                tokens: &[],
                constants: &[("codec", $module)],
                entries: $entries,
                twin,
                ambiguities: simplify::AMBIGUITIES,
                escapes: &[],
                recognises: |bytes| recognises(&$codecs, bytes),
                window: codec::window,
                lift: |bytes| Box::new(lift::stream(&$codecs, bytes)),
                decode: crate::model::decode::<Stream>,
                reference: Reference {
                    name: $reference,
                    read: |bytes, call, allowance| read(&$codecs, bytes, call, allowance),
                    extract: None,
                },
                witnesses: &[$(&witness::decompressor($program))?],
            },
        }
    };
}

const BUFFERING: [&str; 2] = ["_compression", "compression._common._streams"];

pub static GZIP: Target = target!(
    "gzip",
    "gzip",
    "gzip: members, optional header fields and padding",
    "the flate2 crate",
    [Codec::Gzip],
    &[BUFFERING[0], BUFFERING[1], "gzip"],
    &entries::<false>(),
    "gzip"
);

pub static ZLIB: Target = target!(
    "zlib",
    "zlib",
    "zlib: wrapped and raw deflate streams",
    "the flate2 crate",
    [Codec::Zlib, Codec::Deflate],
    &[],
    entries::<true>().split_at(4).0
);

pub static BZ2: Target = target!(
    "bz2",
    "bz2",
    "bz2: one stream or several",
    "the bzip2 crate",
    [Codec::Bzip2],
    &[BUFFERING[0], BUFFERING[1], "bz2"],
    &entries::<false>(),
    "bzip2"
);

pub static LZMA: Target = target!(
    "lzma",
    "lzma",
    "lzma: xz, .lzma and raw LZMA2",
    "the lzma-rs and lzma-rust2 crates",
    [Codec::Xz, Codec::Lzma, Codec::Lzma2],
    &[BUFFERING[0], BUFFERING[1], "lzma"],
    &entries::<true>(),
    "xz"
);

pub static ZSTD: Target = target!(
    "zstd",
    "compression.zstd",
    "compression.zstd, in 3.14 and later: frames and blocks",
    "the ruzstd crate",
    [Codec::Zstd],
    &[BUFFERING[1], "compression.zstd", "compression.zstd._zstdfile"],
    &entries::<false>(),
    "zstd"
);

/// The last three need a file class. Those of weight 0 are only others' twins.
const fn entries<const HAS_RAW: bool>() -> [Entry; 7] {
    fn raw<const HAS_RAW: bool>() -> Options {
        HAS_RAW.then(|| flag("raw")).into_iter().collect()
    }
    let chunked =
        || [raw::<HAS_RAW>(), vec![("chunk", vec![65536.into(), 7.into(), 0.into()])]].concat();
    let raw = raw::<HAS_RAW>;
    [
        Entry::new("decompress", "decompress()", Role::Reads, 6).with(raw),
        Entry::new("feed", "a decompressor, in pieces", Role::Browses, 6).with(raw).scripted(),
        Entry::new("feed_at_once", "a decompressor, in one piece", Role::Browses, 0).with(raw),
        Entry::new("starve", "a decompressor, after a failed allocation", Role::Starves, 1)
            .with(raw)
            .scripted(),
        Entry::new("read_file", "open()", Role::Reads, 6).with(chunked),
        Entry::new("use_file", "open(), with seeks", Role::Browses, 6).with(raw).scripted(),
        Entry::new("use_copy", "the same calls on a BytesIO", Role::Browses, 0)
            .with(raw)
            .scripted(),
    ]
}

fn twin(call: &Call) -> Option<Call> {
    let entry = match call.entry.as_str() {
        "read_file" => "decompress",
        "feed" => "feed_at_once",
        "use_file" => "use_copy",
        _ => return None,
    };
    Some(Call { entry: entry.into(), ..call.clone().without("chunk") })
}

fn container_of(codecs: &[Codec], bytes: &[u8]) -> Option<Codec> {
    let is_zlib = matches!(*bytes, [method, flags, ..]
        if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31));
    Codec::of(bytes).or(is_zlib.then_some(Codec::Zlib)).filter(|codec| codecs.contains(codec))
}

/// A compressed tar file is the `tar` target's.
fn recognises(codecs: &[Codec], bytes: &[u8]) -> bool {
    container_of(codecs, bytes).is_some() && !crate::tar::recognises(bytes)
}

fn read(
    codecs: &[Codec],
    bytes: &[u8],
    call: &Call,
    allowance: Option<u64>,
) -> (Ending, Vec<Member>) {
    let codec = match codecs {
        [.., raw] if call.options.contains_key("raw") => *raw,
        // `.lzma` has no magic.
        [Codec::Xz, ..] if Codec::of(bytes) != Some(Codec::Xz) => Codec::Lzma,
        _ => codecs[0],
    };
    let mut allowance = allowance.unwrap_or(1 << 26);
    let (mut reader, mut error) = match codec.reference_reader(bytes) {
        Ok(reader) => (reader, None),
        Err(error) => return (Ending::Raised(Exception::refusal(error)), Vec::new()),
    };
    // What came before an error is still compared, if the error is a known difference.
    let until_error = ReadWith(|buffer: &mut [u8]| {
        Ok(reader.read(buffer).map_err(|it| error = Some(it)).unwrap_or(0))
    });
    let content = checksum(until_error, 0, &mut allowance);
    let size = if let Content::Read { length, .. } = content { length.into() } else { 0 };
    let member = Member {
        name: "data".into(),
        kind: MemberKind::Stream,
        size,
        content,
        ..Member::default()
    };
    (
        error.map_or(Ending::Returned, |error| Ending::Raised(Exception::refusal(error))),
        vec![member],
    )
}

struct ReadWith<F>(F);

impl<F: FnMut(&mut [u8]) -> std::io::Result<usize>> std::io::Read for ReadWith<F> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0(buffer)
    }
}

impl Model for Stream {
    fn write(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.frames.iter().flat_map(Frame::bytes).collect();
        bytes.truncate(bytes.len().saturating_sub(self.cut as usize));
        bytes
    }

    fn weight(&self) -> u64 {
        self.frames.iter().map(|frame| frame.length() as u64 + frame.plain_size()).sum()
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        mutate::stream(self, dice, (donor as &dyn std::any::Any).downcast_ref());
    }

    fn script(&self) -> Script {
        let step = |&(verb, number): &(Verb, i32)| {
            (verb.to_string(), number.clamp(-1 << 20, 1 << 20).into())
        };
        self.steps.iter().take(model::MOST_STEPS).map(step).collect()
    }

    fn inflate(&mut self, dice: &mut Dice) {
        mutate::inflate(self, dice);
    }

    fn repeatable(&self) -> usize {
        self.frames.len()
    }

    fn repeat_to(&mut self, count: usize) {
        self.frames = cycled(&self.frames, count);
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        let parts = self.frames.iter_mut().flat_map(|frame| &mut frame.parts);
        parts.filter(|(field, _)| *field != Field::Magic).map(|(_, bytes)| bytes).collect()
    }

    fn repair(&mut self) {
        self.frames.iter_mut().for_each(Frame::repair);
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        simplify::stream(self)
    }

    fn traits(&self) -> BTreeSet<String> {
        simplify::traits(self)
    }

    fn describe(&self) -> Vec<String> {
        let (mut lines, mut offset) = (Vec::new(), 0);
        for frame in &self.frames {
            let what =
                frame.codec.map(|codec| format!("{codec} of {} bytes: ", frame.plain_size()));
            let parts = frame.parts.iter().map(|(field, bytes)| match bytes.len() {
                0..=12 => format!("{field} \"{}\"", printable(bytes)),
                length => format!("{field} of {length} bytes"),
            });
            lines.push(format!(
                "{offset:>8}  {}{}",
                what.unwrap_or_default(),
                parts.collect::<Vec<_>>().join(", ")
            ));
            offset += frame.length();
        }
        lines.extend((self.cut > 0).then(|| format!("the last {} bytes are cut off", self.cut)));
        let steps: Vec<_> =
            self.script().iter().map(|(verb, number)| format!("{verb} {number}")).collect();
        lines.extend((!steps.is_empty()).then(|| format!("script: {}", steps.join(", "))));
        lines
    }

    fn python(&self, _: bool) -> String {
        let mut code = String::from("    out = b\"\"\n");
        for (frames, copies) in python::runs(&self.frames) {
            let indent = if copies > 1 { "        " } else { "    " };
            if copies > 1 {
                code += &format!("    for _ in range({copies}):\n");
            }
            for (field, bytes) in frames.iter().flat_map(|frame| &frame.parts) {
                code += &format!("{indent}out += {}  # {field}\n", python::bytes(bytes));
            }
        }
        code + &if self.cut > 0 {
            format!("    return out[:-{}]\n", self.cut)
        } else {
            "    return out\n".into()
        }
    }
}
