//! The 512-byte header: where its fields lie and how they are spelled.

use std::ops::Range;

use strum::VariantArray;

use super::model::{BLOCK, Checksum, Dialect, Entry, Field, Number, kind};

pub const NAME: Range<usize> = 0..100;
pub const CHECKSUM: Range<usize> = 148..156;
pub const KIND: usize = 156;
pub const LINK: Range<usize> = 157..257;
pub const MAGIC: Range<usize> = 257..265;
pub const USER: Range<usize> = 265..297;
pub const GROUP: Range<usize> = 297..329;
pub const PREFIX: Range<usize> = 345..500;
pub const SPARSE_MAP: usize = 386;
pub const SPARSE_IS_EXTENDED: usize = 482;
pub const SPARSE_REAL_SIZE: usize = 483;

impl Field {
    pub fn range(self) -> Range<usize> {
        match self {
            Self::Mode => 100..108,
            Self::Uid => 108..116,
            Self::Gid => 116..124,
            Self::Size => 124..136,
            Self::Mtime => 136..148,
            Self::DevMajor => 329..337,
            Self::DevMinor => 337..345,
        }
    }

    /// `None` leaves the field blank.
    pub fn natural(self, entry_kind: u8, body_length: usize) -> Option<i128> {
        match self {
            Self::Mode if entry_kind == kind::DIRECTORY => Some(0o755),
            Self::Mode => Some(0o644),
            Self::Size => Some(body_length as i128),
            Self::Uid | Self::Gid | Self::Mtime => Some(0),
            Self::DevMajor | Self::DevMinor => None,
        }
    }
}

impl Dialect {
    pub fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Ustar => b"ustar\x0000",
            Self::Gnu => b"ustar  \0",
            Self::V7 => &[0; 8],
        }
    }
}

impl Number {
    pub fn spell(self, width: usize) -> Vec<u8> {
        if !self.binary && (0..1 << (3 * (width - 1))).contains(&self.value) {
            return format!("{:0digits$o}\0", self.value, digits = width - 1).into_bytes();
        }
        let mut bytes = self.value.to_be_bytes()[16 - width..].to_vec();
        bytes[0] = if self.value < 0 { 0xff } else { 0x80 };
        bytes
    }

    pub fn parse(field: &[u8]) -> Option<Self> {
        if let [sign @ (0x80 | 0xff), digits @ ..] = field {
            let start = if *sign == 0xff { -1 } else { 0 };
            let value =
                digits.iter().fold(start, |value: i128, &byte| value << 8 | i128::from(byte));
            return Some(Self { value, binary: Self::from(value).spell(field.len()) != field });
        }
        let digits = str::from_utf8(until_nul(field)).ok()?.trim();
        Some(i128::from(u64::from_str_radix(digits, 8).ok()?).into())
    }
}

pub fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn outside_checksum(header: &[u8]) -> impl Iterator<Item = u8> {
    header[..CHECKSUM.start].iter().chain(b"        ").chain(&header[CHECKSUM.end..BLOCK]).copied()
}

pub fn sum(header: &[u8]) -> u32 {
    outside_checksum(header).map(u32::from).sum()
}

pub fn checksum_field(header: &[u8], checksum: &Checksum) -> [u8; 8] {
    let value = match *checksum {
        Checksum::Wrong(field) => return field,
        Checksum::Spelled { field, sum: then } if then == sum(header) => return field,
        Checksum::Signed => {
            outside_checksum(header).map(|byte| i32::from(byte as i8)).sum::<i32>().unsigned_abs()
        }
        _ => sum(header),
    };
    format!("{value:06o}\0 ").into_bytes().try_into().expect("a sum has at most six octal digits")
}

pub fn has_right_checksum(header: &[u8]) -> bool {
    Number::parse(&header[CHECKSUM]).is_some_and(|number| number.value == i128::from(sum(header)))
}

pub fn looks_like_one(bytes: &[u8]) -> bool {
    bytes.len() >= BLOCK && (bytes[MAGIC].starts_with(b"ustar") || has_right_checksum(bytes))
}

pub fn build(entry: &Entry, body_length: usize) -> [u8; BLOCK] {
    let mut header = [0; BLOCK];
    let mut put = |range: Range<usize>, bytes: &[u8]| {
        let length = bytes.len().min(range.len());
        header[range][..length].copy_from_slice(&bytes[..length]);
    };
    put(NAME, &entry.name);
    put(LINK, &entry.link);
    put(MAGIC, entry.dialect.magic());
    put(USER, &entry.user);
    put(GROUP, &entry.group);
    put(PREFIX, &entry.prefix);
    for &field in Field::VARIANTS {
        let natural = || field.natural(entry.kind, body_length).map(Number::from);
        if let Some(number) = entry.numbers.get(&field).copied().or_else(natural) {
            put(field.range(), &number.spell(field.range().len()));
        }
    }
    header[KIND] = entry.kind;
    for (&offset, &byte) in entry.patches.range(..BLOCK as u16) {
        header[usize::from(offset)] = byte;
    }
    let checksum = checksum_field(&header, &entry.checksum);
    header[CHECKSUM].copy_from_slice(&checksum);
    header
}

/// The field that holds the byte at `offset`, in words.
pub fn field_at(offset: usize) -> &'static str {
    match offset {
        0..100 => "name",
        124..136 => "size",
        100..156 | 329..345 => "numeric",
        KIND => "type",
        157..257 => "link",
        257..265 => "magic",
        265..329 => "owner",
        _ => "prefix",
    }
}
