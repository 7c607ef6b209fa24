//! Stacks the model's structural moves with LibAFL's byte and input-to-state mutators.

use std::sync::Arc;

use libafl::corpus::InMemoryCorpus;
use libafl::feedbacks::ConstFeedback;
use libafl::inputs::BytesInput;
use libafl::mutators::{
    HavocScheduledMutator, I2SRandReplace, Tokens, havoc_mutations_no_crossover, str_decode,
    tokens_mutations,
};
use libafl::state::{HasMaxSize, HasRand, StdState};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::{Rand, StdRand};
use libafl_bolts::tuples::Merge;
use stdfuzz_case::Comparison;
use stdfuzz_targets::{Case, Dice, Layer, Target, lengths, scale, script};

use super::checksums::{self, Checksum};
use super::operands::{self, Operands};
use super::{Part, Parts};
use crate::run::Session;

/// A heavier input costs more time than its size is likely to repay.
pub const MOST_WEIGHT: u64 = 1 << 18;

const PUMPED_BYTES: usize = 96 << 10;

/// LibAFL's mutators find their dice, their tokens and the logged operands here.
type State = StdState<InMemoryCorpus<BytesInput>, BytesInput, StdRand, InMemoryCorpus<BytesInput>>;
type ByteMutator = Box<dyn libafl::mutators::Mutator<BytesInput, State>>;

/// LibAFL's clock, which its mutators do not read.
#[unsafe(no_mangle)]
extern "C" fn external_current_millis() -> u64 {
    0
}

pub struct Mutator {
    target: Arc<Target>,
    parts: Parts,
    state: State,
    words: Arc<[Vec<u8>]>,
    operands: Operands,
    checksums: Vec<Checksum>,
    havoc: ByteMutator,
    input_to_state: ByteMutator,
}

impl Mutator {
    pub fn new(session: &mut Session, seed: u64, parts: Parts) -> anyhow::Result<Self> {
        let (changed, target) = (session.changed_words()?, &session.target);
        let [mut feedback, mut objective] = [(); 2].map(|()| ConstFeedback::new(false));
        let (corpus, solutions) = (InMemoryCorpus::new(), InMemoryCorpus::new());
        let mut state =
            State::new(StdRand::with_seed(seed), corpus, solutions, &mut feedback, &mut objective)?;
        state.set_max_size(MOST_WEIGHT as usize);
        let quoted = target
            .format
            .dictionary()
            .lines()
            .filter_map(|it| it.strip_prefix('"')?.strip_suffix('"'));
        let own =
            target.manifest.tokens.iter().filter(|it| !it.is_empty()).map(|it| Ok(it.to_vec()));
        let mut words = quoted.map(str_decode).chain(own).collect::<Result<Vec<_>, _>>()?;
        // They make up a fifth.
        let count = changed.len().max(words.len() / 4);
        words.extend(changed.iter().cycle().take(count).map(|it| it.to_vec()));
        state.add_metadata(Tokens::from(words.clone()));
        let mutations = havoc_mutations_no_crossover().merge(tokens_mutations());
        Ok(Self {
            target: Arc::clone(target),
            parts,
            state,
            words: words.into(),
            operands: Operands::default(),
            checksums: Vec::new(),
            havoc: Box::new(HavocScheduledMutator::with_max_stack_pow(mutations, 1)),
            input_to_state: Box::new(I2SRandReplace::new()),
        })
    }

    pub fn reseed(&mut self, seed: u64) {
        self.state.rand_mut().set_seed(seed);
    }

    /// In `0.0..1.0`.
    pub fn roll(&mut self) -> f64 {
        self.state.rand_mut().next_float()
    }

    /// `operands` were logged on `parent`.
    pub fn learn(&mut self, parent: &Case, operands: Vec<Comparison>) {
        let bytes = if parent.format.is_flat() { parent.input.write() } else { Vec::new() };
        self.checksums = checksums::find(&bytes, &operands);
        self.state.add_metadata(operands::for_libafl(&operands));
        self.operands.learn(operands, &bytes);
    }

    /// `None` if it came out too heavy. One child in `large_odds` is made large.
    pub fn child(
        &mut self,
        parent: &Case,
        donors: &[Arc<Case>],
        large_odds: usize,
    ) -> Result<Option<Case>, Error> {
        if !parent.format.is_flat() {
            return self.due_or_mutant(&[parent], donors, large_odds).map(|it| it.1);
        }
        let whole = parent.input.write();
        let with_bytes = |case: &Case, bytes: &[u8]| case.with_input((case.format.lift)(bytes));
        let layers = if self.parts.has(Part::Structure) { Layer::all_in(&whole) } else { vec![] };
        let contents: Vec<_> = layers.iter().map(|it| with_bytes(parent, &it.content)).collect();
        let views: Vec<_> = [parent].into_iter().chain(&contents).collect();
        let (at, Some(child)) = self.due_or_mutant(&views, donors, large_odds)? else {
            return Ok(None);
        };
        let mut bytes = child.input.write();
        let has_lengths = self.roll() < 0.5;
        if let Some(layer) = at.checked_sub(1).map(|it| &layers[it]) {
            if has_lengths {
                lengths::follow(&layer.content, &mut bytes, self.roll());
            }
            bytes = layer.wrap(bytes);
        }
        if has_lengths || at > 0 {
            lengths::follow(&whole, &mut bytes, self.roll());
        }
        // Now and then one stays wrong, for the code that deals with that.
        if !self.checksums.is_empty() && self.roll() < 0.9 {
            checksums::repair(&self.checksums, &whole, &mut bytes);
        }
        Ok((bytes.len() as u64 <= 2 * MOST_WEIGHT).then(|| with_bytes(&child, &bytes)))
    }

    /// Of one of `views`, with its place. The first is the parent, and the rest are its layers.
    fn due_or_mutant(
        &mut self,
        views: &[&Case],
        donors: &[Arc<Case>],
        large_odds: usize,
    ) -> Result<(usize, Option<Case>), Error> {
        let entropy = self.entropy();
        let (target, words) = (Arc::clone(&self.target), Arc::clone(&self.words));
        let dice = &mut Dice::new(entropy.as_flattened())
            .with_words(&words)
            .with_loops(&target.manifest.loops);
        if dice.one_in(2)
            && let Some((at, case)) = self.operands.next_due(views, dice)
        {
            return Ok((at, Some(case).filter(|it| it.input.weight() <= MOST_WEIGHT)));
        }
        let at =
            if views.len() > 1 && dice.one_in(3) { dice.between(1, views.len() - 1) } else { 0 };
        Ok((at, self.mutant(views[at], donors, large_odds, dice)?))
    }

    fn mutant(
        &mut self,
        parent: &Case,
        donors: &[Arc<Case>],
        large_odds: usize,
        dice: &mut Dice,
    ) -> Result<Option<Case>, Error> {
        let target = Arc::clone(&self.target);
        // A fresh input reaches combinations of records that are many moves from any entry.
        let is_text = parent.format.is_flat();
        let odds = if is_text { 8 } else { 3 };
        let is_fresh = self.parts.has(Part::Structure) && dice.one_in(odds);
        let mut case = if is_fresh {
            parent.with_input((parent.format.generate)(dice))
        } else {
            parent.clone()
        };
        if is_fresh || dice.one_in(3) {
            case.call = target.random_call(dice);
        }
        let is_scripted = target.entry(&case.call).is_scripted && !target.manifest.verbs.is_empty();
        // The script of a plain file is long, and each new entry gets that one anyway.
        if is_scripted && case.script.is_none() && !dice.one_in(4) {
            case.script = Some(script::generate(&target.manifest.verbs, 6, dice));
        }
        // No writer puts a text's syntax right after a move, so few survive two.
        let moves: &[_] =
            if is_text { &[1, 1, 1, 1, 1, 1, 2, 2, 4] } else { &[1, 1, 1, 2, 2, 2, 3, 4, 6] };
        for _ in usize::from(is_fresh)..*dice.pick(moves) {
            self.step(&mut case, donors, dice)?;
            if case.input.weight() > MOST_WEIGHT {
                return Ok(None);
            }
        }
        for _ in 0..2 {
            if (is_fresh || case.call != parent.call) && !case.input.suits(target.entry(&case.call))
            {
                case.call = target.random_call(dice);
            }
        }
        if dice.one_in(large_odds) {
            return Ok(pumped(&case, dice));
        }
        if dice.one_in(large_odds) && !target.entry(&case.call).is_starved {
            case.input.inflate(dice);
        }
        Ok(Some(case))
    }

    /// One or two moves away, mostly with the same call.
    pub fn neighbour(&mut self, parent: &Case, donors: &[Arc<Case>]) -> Result<Case, Error> {
        let (entropy, words, mut case) = (self.entropy(), Arc::clone(&self.words), parent.clone());
        let dice = &mut Dice::new(entropy.as_flattened()).with_words(&words);
        for _ in 0..dice.between(1, 2) {
            self.step(&mut case, donors, dice)?;
        }
        if dice.one_in(4) {
            case.call = self.target.random_call(dice);
        }
        Ok(if case.input.weight() > MOST_WEIGHT { parent.clone() } else { case })
    }

    pub fn repetition(&mut self, parent: &Case) -> scale::Repetition {
        let entropy = self.entropy();
        let dice = &mut Dice::new(entropy.as_flattened())
            .with_words(&self.words)
            .with_loops(&self.target.manifest.loops);
        scale::Repetition::chosen(&*parent.input, dice)
    }

    fn entropy(&mut self) -> [[u8; 8]; 128] {
        [(); 128].map(|()| self.state.rand_mut().next().to_le_bytes())
    }

    fn step(
        &mut self,
        case: &mut Case,
        donors: &[Arc<Case>],
        dice: &mut Dice,
    ) -> Result<(), Error> {
        let (target, has_structure) = (&self.target, self.parts.has(Part::Structure));
        let verbs = &target.manifest.verbs;
        if target.entry(&case.call).is_scripted && !verbs.is_empty() && dice.one_in(3) {
            let steps = target.script(case.script.as_ref());
            script::mutate(case.script.insert(steps), verbs, dice);
            return Ok(());
        }
        if has_structure && dice.below(32) < case.format.structure_share {
            let donor = dice.pick(donors);
            case.input.mutate(dice, &*donor.input);
            return Ok(());
        }
        let state = &mut self.state;
        match if has_structure { dice.below(7) } else { *dice.pick(&[5, 5, 5, 6]) } {
            0 | 1 => {
                if let Some(field) = dice.pick_from(case.input.byte_fields()) {
                    *field =
                        mutate_bytes(&mut self.havoc, state, std::mem::take(field).into())?.into();
                }
            }
            2..5 => self.operands.substitute_any(case, dice),
            // On the file as a whole, which is then lifted again.
            roll => {
                let mutator = if roll == 5 { &mut self.havoc } else { &mut self.input_to_state };
                case.input = (case.format.lift)(&mutate_bytes(mutator, state, case.input.write())?);
                if !dice.one_in(8) {
                    case.input.repair();
                }
            }
        }
        Ok(())
    }
}

/// `None` if it came out vast, as a piece with a repeat count can. That takes bzip2 a minute.
fn pumped(case: &Case, dice: &mut Dice) -> Option<Case> {
    let case = case.with_input(scale::pumped(&*case.input, PUMPED_BYTES, dice));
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

#[cfg(test)]
mod tests {
    use stdfuzz_targets::Data;
    use stdfuzz_targets::tar::{self, Body, Entry};

    use super::*;

    #[test]
    fn pumping_a_repeated_piece_makes_no_vast_input() {
        let body = Body::Data(Data { unit: "data".into(), repeats: 4095 });
        let archive = tar::Archive::of([Entry { body, ..Entry::file("a", "") }]);
        let case = Case::new("any", &tar::TAR, "any", b"").with_input(Box::new(archive));
        let mut random = libafl_bolts::rands::StdRand::with_seed(1);
        let weight = |_| {
            let entropy = [(); 16].map(|()| random.next().to_le_bytes());
            Some(pumped(&case, &mut Dice::new(entropy.as_flattened()))?.input.weight())
        };
        let weights: Vec<_> = (0..200).filter_map(weight).collect();
        assert!((50..200).contains(&weights.len()), "{}", weights.len());
        assert!(weights.iter().all(|&it| it <= 1 << 19));
    }
}
