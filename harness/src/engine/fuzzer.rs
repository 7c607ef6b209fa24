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
use libafl::events::NopEventManager;
use libafl::executors::{Executor, ExitKind, HasObservers};
use libafl::feedbacks::{ConstFeedback, MaxMapFeedback, StateInitializer};
use libafl::inputs::Input;
use libafl::mutators::{Tokens, str_decode};
use libafl::observers::OwnedMapObserver;
use libafl::stages::{ClosureStage, SyncFromDiskMetadata, SyncFromDiskStage};
use libafl::state::{HasCorpus, HasCurrentTestcase, HasExecutions, HasMaxSize, StdState};
use libafl::{Error, Evaluator, Fuzzer, HasMetadata, StdFuzzer};
use libafl_bolts::current_time;
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::{RefIndexable, tuple_list};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use stdfuzz_targets::{Case, Format, Target};

use super::bench::Bench;
use super::mutator::{CaseMutator, MOST_WEIGHT};
use super::operands::Operands;
use super::ration::{Ration, Size};
use super::schedule::{Accounts, RarityScheduler};
use super::signals::{self, MAP_SIZE};
use super::trim::trim_parent;
use super::{Aid, Aids};
use crate::out::read_case;

const SYNC_INTERVAL: Duration = Duration::from_secs(5);
/// The sync stage goes by modification times, and a file gets its name a moment after that.
const SYNC_OVERLAP: Duration = Duration::from_secs(30);

/// Logging takes several executions' time, and a costlier entry gets few in a turn.
const MOST_LOGGED_COST: u64 = 8000;

/// LibAFL's own stage would run each child as soon as it is made.
pub const BATCH: usize = 32;

/// Generous, since those beyond the [`Ration`] are dropped.
const PUMP_ODDS: usize = 64;

pub type State = StdState<InMemoryCorpus<CaseInput>, CaseInput, StdRand, InMemoryCorpus<CaseInput>>;
type Observers = (OwnedMapObserver<u8>, ());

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

pub enum Order {
    /// Run this case, and keep it if it does anything new.
    Offer(Case),
    /// Run this case and keep it.
    Keep(Case),
    /// Pick an entry and mutate it for a while.
    Mutate,
}

type Obey = dyn FnMut(Order, &mut State) -> Result<(), Error>;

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
    obey: Box<Obey>,
    bench: Rc<RefCell<Bench>>,
    reported: usize,
}

impl Search {
    /// `shared` are the folders that other jobs and hosts write to. The caller loads what they hold now.
    pub fn new(
        target: &'static Target,
        seed: u64,
        aids: Aids,
        bench: &Rc<RefCell<Bench>>,
        shared: Vec<PathBuf>,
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
        let mut fuzzer = StdFuzzer::new(RarityScheduler, feedback, objective);
        let mut executor =
            CaseExecutor { bench: Rc::clone(bench), aids, observers: (observer, ()) };
        let mut manager = NopEventManager::new();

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
        let mut stages = tuple_list!(
            ClosureStage::new(move |_: &mut _, _: &mut _, state: &mut State, _: &mut _| {
                let time = &mut state.metadata_mut::<SyncFromDiskMetadata>()?.last_time;
                if *time != last_sync {
                    *time = time.saturating_sub(SYNC_OVERLAP);
                    last_sync = *time;
                }
                Ok(())
            }),
            SyncFromDiskStage::new(shared, load, SYNC_OVERLAP + SYNC_INTERVAL, target.name),
            ClosureStage::new(
                |_: &mut _, executor: &mut CaseExecutor, state: &mut State, _: &mut _| {
                    executor.log_comparisons(state)
                }
            ),
        );
        let (mut mutator, mut ration) = (CaseMutator::new(aids, PUMP_ODDS), Ration::default());
        let obey = Box::new(move |order, state: &mut State| match order {
            Order::Offer(_) | Order::Keep(_) => {
                run_one(order, &mut fuzzer, state, &mut executor, &mut manager)
            }
            Order::Mutate => {
                fuzzer.fuzz_one(&mut stages, &mut executor, state, &mut manager)?;
                trim_parent(state, |state, order| {
                    run_one(order, &mut fuzzer, state, &mut executor, &mut manager)
                })?;
                let (parent, children) = state.metadata::<Accounts>()?.turn();
                let parent = state.corpus().cloned_input_for_id(parent)?.0;
                let parent_weight = parent.input.weight();
                let size = |child: &Case| Size::of(child.input.weight(), parent_weight);
                for first in (0..children).step_by(BATCH) {
                    let mut batch =
                        mutator.children(state, &parent, BATCH.min(children - first))?;
                    batch.retain(|child| ration.allows(size(child)));
                    executor.with_bench(|bench| bench.announce(&batch))?;
                    for child in batch {
                        let (size, child) = (size(&child), CaseInput(child));
                        let (_, kept) =
                            fuzzer.evaluate_input(state, &mut executor, &mut manager, &child)?;
                        ration.charge(size, executor.bench.borrow().last_cost, kept.is_some());
                    }
                }
                state.metadata_mut().map(Accounts::end_turn)
            }
        });
        Ok(Self { files, state, obey, bench: Rc::clone(bench), reported: 0 })
    }

    pub fn obey(&mut self, order: Order) -> Result<()> {
        let result = (self.obey)(order, &mut self.state);
        self.bench.borrow_mut().cancel();
        result.map_err(|error| {
            self.bench.borrow_mut().failure.take().unwrap_or_else(|| anyhow!("LibAFL: {error}"))
        })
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

fn run_one(
    order: Order,
    fuzzer: &mut impl Evaluator<CaseExecutor, NopEventManager, CaseInput, State>,
    state: &mut State,
    executor: &mut CaseExecutor,
    manager: &mut NopEventManager,
) -> Result<(), Error> {
    match order {
        Order::Offer(case) => {
            fuzzer.evaluate_input(state, executor, manager, &CaseInput(case)).map(drop)
        }
        Order::Keep(case) => fuzzer.add_input(state, executor, manager, CaseInput(case)).map(drop),
        Order::Mutate => Err(Error::illegal_argument("this is no single case")),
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

struct CaseExecutor {
    bench: Rc<RefCell<Bench>>,
    aids: Aids,
    observers: Observers,
}

impl CaseExecutor {
    /// LibAFL's errors cannot carry ours, so it waits on the bench.
    fn with_bench<T>(&self, work: impl FnOnce(&mut Bench) -> Result<T>) -> Result<T, Error> {
        let mut bench = self.bench.borrow_mut();
        work(&mut bench).map_err(|failure| {
            bench.failure = Some(failure);
            Error::shutting_down()
        })
    }

    fn log_comparisons(&self, state: &mut State) -> Result<(), Error> {
        let is_cheap = state.metadata::<Accounts>()?.parent_cost() <= MOST_LOGGED_COST;
        if !is_cheap || !self.aids.has(Aid::Comparisons) {
            Operands(Vec::new()).offer_to(state);
            return Ok(());
        }
        let case = state.current_input_cloned()?.0;
        Operands(self.with_bench(|bench| bench.session.comparisons(&case))?).offer_to(state);
        Ok(())
    }
}

impl<Manager, Z> Executor<Manager, CaseInput, State, Z> for CaseExecutor {
    fn run_target(
        &mut self,
        _: &mut Z,
        state: &mut State,
        _: &mut Manager,
        input: &CaseInput,
    ) -> Result<ExitKind, Error> {
        *state.executions_mut() += 1;
        let examination = self.with_bench(|bench| bench.execute(&input.0))?;
        signals::fill(&mut self.observers.0, &input.0, &examination);
        signals::keep_only(&mut self.observers.0, self.aids);
        let (cost, has_hit) = (self.bench.borrow().last_cost, examination.hits().next().is_some());
        state.metadata_mut::<Accounts>()?.book(&self.observers.0, cost, has_hit);
        Ok(ExitKind::Ok)
    }
}

impl HasObservers for CaseExecutor {
    type Observers = Observers;

    fn observers(&self) -> RefIndexable<&Observers, Observers> {
        RefIndexable::from(&self.observers)
    }

    fn observers_mut(&mut self) -> RefIndexable<&mut Observers, Observers> {
        RefIndexable::from(&mut self.observers)
    }
}
