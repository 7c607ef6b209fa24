//! Stacks the model's structural moves with LibAFL's byte and input-to-state mutators.

use bstr::ByteSlice;
use libafl::corpus::Corpus;
use libafl::inputs::BytesInput;
use libafl::mutators::{
    HavocScheduledMutator, I2SRandReplace, Mutator, havoc_mutations_no_crossover, tokens_mutations,
};
use libafl::state::{HasCorpus, HasRand};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::Rand;
use libafl_bolts::tuples::Merge;
use stdfuzz_case::{Call, Comparison};
use stdfuzz_targets::{Case, Dice, Role, scale};

use super::fuzzer::State;
use super::operands::Operands;
use super::{Aid, Aids};

/// A heavier input costs more time than its size is likely to repay.
pub const MOST_WEIGHT: u64 = 1 << 18;

const PUMPED_BYTES: usize = 96 << 10;

type ByteMutator = Box<dyn Mutator<BytesInput, State>>;

pub struct CaseMutator {
    aids: Aids,
    havoc: ByteMutator,
    input_to_state: ByteMutator,
}

impl CaseMutator {
    pub fn new(aids: Aids) -> Self {
        let mutations = havoc_mutations_no_crossover().merge(tokens_mutations());
        Self {
            aids,
            havoc: Box::new(HavocScheduledMutator::with_max_stack_pow(mutations, 1)),
            input_to_state: Box::new(I2SRandReplace::new()),
        }
    }

    /// `None` if it came out too heavy. One child in `pump_odds` for its call is made large.
    pub fn child(
        &mut self,
        state: &mut State,
        parent: &Case,
        pump_odds: &dyn Fn(&Call) -> usize,
    ) -> Result<Option<Case>, Error> {
        let entropy = [(); 128].map(|()| state.rand_mut().next().to_le_bytes());
        let dice = &mut Dice::new(entropy.as_flattened());
        // A fresh input reaches combinations of members that are many moves from any entry.
        let is_fresh = self.aids.has(Aid::Structure) && dice.one_in(3);
        let mut case = if is_fresh {
            parent.with_input((parent.target.generate)(dice))
        } else {
            parent.clone()
        };
        for _ in usize::from(is_fresh)..*dice.pick(&[1, 1, 1, 2, 2, 2, 3, 4, 6]) {
            self.step(state, &mut case, dice)?;
            if case.input.weight() > MOST_WEIGHT {
                return Ok(None);
            }
        }
        if is_fresh || dice.one_in(3) {
            case.call = case.format().random_call(dice);
            for _ in 0..2 {
                if !case.input.suits(case.role()) {
                    case.call = case.format().random_call(dice);
                }
            }
        }
        let pump_odds = pump_odds(&case.call);
        if dice.one_in(pump_odds) {
            return Ok(pumped(case, dice));
        }
        if dice.one_in(pump_odds) && case.role() != Role::Starves {
            case.input.inflate(dice);
        }
        Ok(Some(case))
    }

    fn step(&mut self, state: &mut State, case: &mut Case, dice: &mut Dice) -> Result<(), Error> {
        let has_structure = self.aids.has(Aid::Structure);
        match if has_structure { dice.below(32) } else { *dice.pick(&[30, 30, 30, 31]) } {
            0..25 => {
                let donor = state.corpus().nth(dice.below(state.corpus().count()));
                let donor = state.corpus().get(donor)?.borrow();
                case.input.mutate(
                    dice,
                    &*donor.input().as_ref().expect("the corpus is in memory").0.input,
                );
            }
            25..27 => {
                if let Some(field) = dice.pick_from(case.input.byte_fields()) {
                    **field = mutate_bytes(&mut self.havoc, state, std::mem::take(field).into())?;
                }
            }
            27..30 => substitute_operand(state, case, dice),
            // On the file as a whole, which is then lifted again.
            roll => {
                let mutator = if roll == 30 { &mut self.havoc } else { &mut self.input_to_state };
                case.input =
                    (case.format().lift)(&mutate_bytes(mutator, state, case.input.write())?);
                if !dice.one_in(8) {
                    case.input.repair();
                }
            }
        }
        Ok(())
    }
}

/// `None` if it came out vast, as a piece with a repeat count can. That takes bzip2 a minute.
fn pumped(mut case: Case, dice: &mut Dice) -> Option<Case> {
    scale::pump(&mut *case.input, PUMPED_BYTES, dice);
    (case.input.weight() <= 2 * MOST_WEIGHT).then_some(case)
}

fn mutate_bytes(
    mutator: &mut ByteMutator,
    state: &mut State,
    bytes: Vec<u8>,
) -> Result<Vec<u8>, Error> {
    let mut input = BytesInput::new(bytes);
    mutator.mutate(state, &mut input)?;
    Ok(input.into_inner())
}

/// Finds one operand of a logged comparison in a field of the model, and puts the other there.
fn substitute_operand(state: &State, case: &mut Case, dice: &mut Dice) {
    let Ok(Operands(logged)) = state.metadata() else { return };
    for _ in 0..logged.len().min(4) {
        match dice.pick(logged) {
            &Comparison::Numbers(left, right) => {
                let (from, to) = if dice.one_in(4) { (right, left) } else { (left, right) };
                let to = to.saturating_add(*dice.pick(&[0, 0, -1, 1]));
                if case.input.replace_number(from, to, dice) {
                    return;
                }
            }
            Comparison::Bytes(from, to) => {
                let holders =
                    case.input.byte_fields().into_iter().filter(|field| field.contains_str(from));
                if let Some(field) = dice.pick_from(holders) {
                    *field = field.replacen(from, to, 1).into();
                    return;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use stdfuzz_targets::Data;
    use stdfuzz_targets::tar::{self, Body, Entry};

    use super::*;

    #[test]
    fn pumping_a_repeated_piece_makes_no_vast_input() {
        let body = Body::Data(Data { unit: "data".into(), repeats: 4095 });
        let archive = tar::Archive::of([Entry { body, ..Entry::file("a", "") }]);
        let case = Case::lift(&tar::TAR, b"").with_input(Box::new(archive));
        let mut random = libafl_bolts::rands::StdRand::with_seed(1);
        let weight = |_| {
            let entropy = [(); 16].map(|()| random.next().to_le_bytes());
            Some(pumped(case.clone(), &mut Dice::new(entropy.as_flattened()))?.input.weight())
        };
        let weights: Vec<_> = (0..200).filter_map(weight).collect();
        assert!((50..200).contains(&weights.len()), "{}", weights.len());
        assert!(weights.iter().all(|&it| it <= 1 << 19));
    }
}
