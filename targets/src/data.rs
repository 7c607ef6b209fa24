//! A member's content.

use std::sync::LazyLock;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::model::is_default;
use crate::{Dice, python};

/// The most that a model expands to. It also bounds what a case from elsewhere can allocate.
pub const LARGEST: usize = 1 << 28;

/// Enough zeros to tell a reader that streams from one that does not.
pub static BOMB: LazyLock<Data> =
    LazyLock::new(|| Data { unit: "\0".into(), repeats: (1 << 24) - 1 });

/// `unit`, then `repeats` more copies of it, so that a large member is cheap to hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Data {
    pub unit: BString,
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u32,
}

impl Data {
    pub fn new(bytes: impl Into<BString>) -> Self {
        Self { unit: bytes.into(), repeats: 0 }
    }

    /// A long run of one byte is held as a count.
    pub fn lifted(bytes: &[u8]) -> Self {
        if (1 << 16..=LARGEST).contains(&bytes.len()) && bytes[1..] == bytes[..bytes.len() - 1] {
            return Self { unit: bytes[..1].into(), repeats: bytes.len() as u32 - 1 };
        }
        Self::new(bytes)
    }

    pub fn generate(dice: &mut Dice) -> Self {
        let unit = *dice.pick(&["data", "", "other text\n", "x", "\0"]);
        let repeats = if dice.one_in(6) { *dice.pick(&[20, 127, 511, 512, 1500]) } else { 0 };
        Self { unit: unit.into(), repeats }
    }

    fn copies(&self) -> usize {
        (self.repeats as usize + 1).min(LARGEST / self.unit.len().max(1)).max(1)
    }

    pub fn len(&self) -> usize {
        self.unit.len() * self.copies()
    }

    pub fn is_empty(&self) -> bool {
        self.unit.is_empty()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.unit.repeat(self.copies())
    }

    /// By doubling, so that a large member need not be spelled out.
    pub fn crc(&self) -> u32 {
        let (mut all, mut power) = (crc32fast::Hasher::new(), crc32fast::Hasher::new());
        power.update(&self.unit);
        let mut copies = self.copies();
        while copies > 1 {
            if copies & 1 == 1 {
                all.combine(&power);
            }
            power.combine(&power.clone());
            copies /= 2;
        }
        all.combine(&power);
        all.finalize()
    }

    pub fn python(&self) -> String {
        match self.copies() {
            1 => python::bytes(&self.unit),
            copies => python::product(&python::bytes(&self.unit), copies),
        }
    }

    /// Shorter, or as long and plainer.
    pub fn simpler(&self) -> Vec<Self> {
        let length = self.len();
        let filler = |length: usize| Self { unit: "x".into(), repeats: length as u32 - 1 };
        let mut simpler = Vec::new();
        if length > 0 {
            simpler.push(Self::default());
            let lengths = [1, 100, 513, length / 2].into_iter().filter(|&n| 0 < n && n < length);
            simpler.extend(lengths.map(filler));
            if self.unit != "x" && (length < 1 << 20 || self.repeats == 0) {
                simpler.push(filler(length));
                simpler.extend(shorter(&self.bytes()).into_iter().map(Self::new));
            }
        }
        simpler
    }
}

/// `bytes` with a part cut out: a half, then a quarter, then an eighth.
pub fn shorter(bytes: &[u8]) -> Vec<BString> {
    let parts: &[usize] = if bytes.len() > 1 << 16 { &[2] } else { &[2, 4, 8] };
    let mut sizes: Vec<_> = parts.iter().map(|&parts| bytes.len().div_ceil(parts).max(1)).collect();
    sizes.dedup();
    let without = |start: usize, size: usize| {
        [&bytes[..start], &bytes[bytes.len().min(start + size)..]].concat().into()
    };
    (sizes.into_iter())
        .flat_map(|size| {
            (0..bytes.len()).step_by(size).rev().map(move |start| without(start, size))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crc_by_doubling_is_that_of_the_bytes() {
        for repeats in [0, 1, 2, 5, 1000] {
            let data = super::Data { unit: "abc".into(), repeats };
            assert_eq!(data.crc(), crc32fast::hash(&data.bytes()));
        }
    }
}
