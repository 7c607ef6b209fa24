//! One target's LibAFL fuzzer. Its generics end here, behind [`Search`].

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus};
use libafl::feedbacks::{ConstFeedback, MaxMapFeedback, StateInitializer};
use libafl::inputs::Input;
use libafl::mutators::{Tokens, str_decode};
use libafl::observers::OwnedMapObserver;
use libafl::stages::{ClosureStage, SyncFromDiskMetadata, SyncFromDiskStage};
use libafl::state::{HasCorpus, HasMaxSize, StdState};
use libafl::{Error, HasMetadata, StdFuzzer};
use libafl_bolts::current_time;
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::tuple_list;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use stdfuzz_targets::{Case, Format, Target};

use super::Aids;
use super::bench::Bench;
use super::driver::{Drive, Driver, Order};
use super::executor::CaseExecutor;
use super::mutator::MOST_WEIGHT;
use super::schedule::{Accounts, RarityScheduler};
use super::signals::MAP_SIZE;
use crate::out::read_case;

const SYNC_INTERVAL: Duration = Duration::from_secs(5);
/// The sync stage goes by modification times, and a file gets its name a moment after that.
const SYNC_OVERLAP: Duration = Duration::from_secs(30);

pub type State = StdState<InMemoryCorpus<CaseInput>, CaseInput, StdRand, InMemoryCorpus<CaseInput>>;

#[derive(Clone, Debug)]
pub struct CaseInput(pub Case);

impl Input for CaseInput {}

impl Hash for CaseInput {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.encode().hash(hasher);
    }
}

impl Serialize for CaseInput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.encode().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CaseInput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Case::decode(&Vec::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// The corpus files that a search has run or written, so that syncing runs none twice.
#[derive(Clone)]
pub struct Files {
    target: &'static Target,
    seen: Rc<RefCell<HashSet<OsString>>>,
}

impl Files {
    pub fn first_sight(&self, file: &Path) -> bool {
        self.seen.borrow_mut().insert(file.file_name().unwrap_or_default().into())
    }

    /// One that cannot be read may still be on its way, and is tried again.
    pub fn read_new(&self, file: &Path) -> Option<Case> {
        if self.seen.borrow().contains(file.file_name()?) {
            return None;
        }
        let case = read_case(file).ok()?;
        self.first_sight(file);
        let fits =
            case.format().name == self.target.format.name && case.input.weight() <= MOST_WEIGHT;
        fits.then_some(Case { target: self.target, ..case })
    }
}

pub struct Search {
    pub files: Files,
    state: State,
    driver: Box<dyn Drive>,
    bench: Rc<RefCell<Bench>>,
    reported: usize,
}

impl Search {
    /// Other jobs write to `corpus` too. The caller loads what it holds now.
    pub fn new(
        target: &'static Target,
        seed: u64,
        aids: Aids,
        bench: &Rc<RefCell<Bench>>,
        corpus: PathBuf,
    ) -> Result<Self> {
        // LibAFL numbers its stages through a global that it does not guard.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _guard = BUILDING.lock();

        let observer = OwnedMapObserver::new("signals", vec![0u8; MAP_SIZE]);
        let mut feedback = MaxMapFeedback::new(&observer);
        // Hits go to triage instead: LibAFL would keep a solution from ever joining the corpus.
        let objective = ConstFeedback::new(false);
        let mut state = new_state(target, seed, &mut feedback)?;
        state.add_metadata(Accounts::default());
        let fuzzer = StdFuzzer::new(RarityScheduler, feedback, objective);
        let executor = CaseExecutor::new(bench, aids, observer);

        let files = Files { target, seen: Rc::default() };
        let synced = files.clone();
        let load = move |_: &mut _, _: &mut State, path: &Path| {
            synced
                .read_new(path)
                .map(CaseInput)
                .ok_or_else(|| Error::invalid_input("not a new case"))
        };
        state.add_metadata(SyncFromDiskMetadata::new(current_time(), Vec::new()));
        let mut last_sync = Duration::ZERO;
        let stages = tuple_list!(
            ClosureStage::new(move |_: &mut _, _: &mut _, state: &mut State, _: &mut _| {
                let time = &mut state.metadata_mut::<SyncFromDiskMetadata>()?.last_time;
                if *time != last_sync {
                    *time = time.saturating_sub(SYNC_OVERLAP);
                    last_sync = *time;
                }
                Ok(())
            }),
            SyncFromDiskStage::new(vec![corpus], load, SYNC_OVERLAP + SYNC_INTERVAL, target.name),
            ClosureStage::new(
                |_: &mut _, executor: &mut CaseExecutor, state: &mut State, _: &mut _| {
                    executor.log_comparisons(state)
                }
            ),
        );
        let driver = Box::new(Driver::new(fuzzer, stages, executor, aids));
        Ok(Self { files, state, driver, bench: Rc::clone(bench), reported: 0 })
    }

    pub fn obey(&mut self, order: Order) -> Result<()> {
        let result = self.driver.run(&mut self.state, order);
        self.conclude(result)
    }

    /// Picks an entry and mutates it for a while.
    pub fn mutate(&mut self) -> Result<()> {
        let result = self.driver.take_turn(&mut self.state);
        self.conclude(result)
    }

    fn conclude(&self, result: Result<(), Error>) -> Result<()> {
        let mut bench = self.bench.borrow_mut();
        bench.cancel();
        result.map_err(|error| bench.failure.take().unwrap_or_else(|| anyhow!("LibAFL: {error}")))
    }

    pub fn is_empty(&self) -> bool {
        self.state.corpus().is_empty()
    }

    /// The entries that joined the corpus since the last call.
    pub fn take_new(&mut self) -> Result<Vec<Case>> {
        let corpus = self.state.corpus();
        let new = std::mem::replace(&mut self.reported, corpus.count())..corpus.count();
        new.map(|index| Ok(corpus.cloned_input_for_id(CorpusId(index))?.0)).collect()
    }
}

pub fn new_state(
    target: &Target,
    seed: u64,
    feedback: &mut impl StateInitializer<State>,
) -> Result<State, Error> {
    let (random, corpus, solutions) =
        (StdRand::with_seed(seed), InMemoryCorpus::new(), InMemoryCorpus::new());
    let mut state =
        State::new(random, corpus, solutions, feedback, &mut ConstFeedback::new(false))?;
    state.set_max_size(MOST_WEIGHT as usize);
    state.add_metadata(tokens(target.format)?);
    Ok(state)
}

fn tokens(format: &Format) -> Result<Tokens, Error> {
    let own = format.tokens.iter().map(|token| Ok(token.as_bytes().to_vec()));
    let quoted =
        format.dictionary().lines().filter_map(|line| line.strip_prefix('"')?.strip_suffix('"'));
    Ok(Tokens::from(quoted.map(str_decode).chain(own).collect::<Result<Vec<_>, _>>()?))
}
