//! The operands of the comparisons that the library made on the corpus entry being mutated.

use libafl::HasMetadata;
use libafl::observers::{CmpValues, CmpValuesMetadata, CmplogBytes};
use serde::{Deserialize, Serialize};
use stdfuzz_case::Comparison;

const LONGEST_OPERAND: usize = 32;

#[expect(clippy::unsafe_derive_deserialize, reason = "the unsafe code is LibAFL's registration")]
#[derive(Debug, Serialize, Deserialize)]
pub struct Operands(pub Vec<Comparison>);

libafl_bolts::impl_serdeany!(Operands);

impl Operands {
    pub fn offer_to(self, state: &mut impl HasMetadata) {
        state.add_metadata(self.for_libafl());
        state.add_metadata(self);
    }

    /// `I2SRandReplace` copies as many bytes from one operand as it matched of the other, without
    /// a bounds check, so both are padded with zeros to one length.
    fn for_libafl(&self) -> CmpValuesMetadata {
        let values = |comparison: &Comparison| match comparison {
            &Comparison::Numbers(left, right) => CmpValues::U64((left as u64, right as u64, false)),
            Comparison::Bytes(left, right) => {
                let length = left.len().max(right.len()).min(LONGEST_OPERAND);
                let padded = |bytes: &[u8]| {
                    let buffer = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
                    CmplogBytes::from_buf_and_len(buffer, length as u8)
                };
                CmpValues::Bytes((padded(left), padded(right)))
            }
        };
        CmpValuesMetadata { list: self.0.iter().map(values).collect() }
    }
}

#[cfg(test)]
mod tests {
    use libafl_bolts::ToSlice;

    use super::*;

    #[test]
    fn libafl_gets_operands_of_one_length() {
        let long = "n".repeat(40);
        let pairs = [("", "ab"), ("abc", "x"), (&long[..], "")];
        let logged = pairs.map(|(left, right)| Comparison::Bytes(left.into(), right.into()));
        let lengths = Operands(logged.into()).for_libafl().list.into_iter().map(|it| match it {
            CmpValues::Bytes((left, right)) => (left.to_slice().len(), right.to_slice().len()),
            _ => panic!("these are bytes"),
        });
        assert_eq!(lengths.collect::<Vec<_>>(), [(2, 2), (3, 3), (32, 32)]);
    }
}
