//! The operands of the library's comparisons, as LibAFL takes them.

use libafl::observers::{CmpValues, CmpValuesMetadata, CmplogBytes};
use stdfuzz_case::Comparison;

const LONGEST_OPERAND: usize = 32;

/// `I2SRandReplace` copies as many bytes from one operand as it matched of the other, without
/// a bounds check, so both are padded with zeros to one length.
pub fn for_libafl(operands: &[Comparison]) -> CmpValuesMetadata {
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
    CmpValuesMetadata { list: operands.iter().map(values).collect() }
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
        let lengths = for_libafl(&logged).list.into_iter().map(|it| match it {
            CmpValues::Bytes((left, right)) => (left.to_slice().len(), right.to_slice().len()),
            _ => panic!("these are bytes"),
        });
        assert_eq!(lengths.collect::<Vec<_>>(), [(2, 2), (3, 3), (32, 32)]);
    }
}
