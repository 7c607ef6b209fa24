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
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus, Testcase};
use libafl::events::NopEventManager;
use libafl::executors::{Executor, ExitKind, HasObservers};
use libafl::feedbacks::{ConstFeedback, Feedback, MaxMapFeedback, StateInitializer};
use libafl::inputs::Input;
use libafl::mutators::{Tokens, str_decode};
use libafl::observers::OwnedMapObserver;
use libafl::schedulers::WeightedScheduler;
use libafl::stages::{ClosureStage, PowerMutationalStage, SyncFromDiskMetadata, SyncFromDiskStage};
use libafl::state::{HasCorpus, HasCurrentTestcase, HasExecutions, HasMaxSize, StdState};
use libafl::{Error, Evaluator, Fuzzer, HasMetadata, StdFuzzer, feedback_or};
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::{RefIndexable, tuple_list};
use libafl_bolts::{Named, current_time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use stdfuzz_targets::{Case, Format, Target};

use super::bench::Bench;
use super::mutator::{CaseMutator, MOST_WEIGHT};
use super::operands::Operands;
use super::schedule::{Energy, Weight};
use super::signals::{self, MAP_SIZE};
use crate::out::read_case;

const SYNC_INTERVAL: Duration = Duration::from_secs(5);
/// The sync stage goes by modification times, and a file gets its name a moment after that.
const SYNC_OVERLAP: Duration = Duration::from_secs(30);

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
        bench: &Rc<RefCell<Bench>>,
        shared: Vec<PathBuf>,
    ) -> Result<Self> {
        // LibAFL numbers its stages through a global that it does not guard.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _guard = BUILDING.lock();

        let observer = OwnedMapObserver::new("signals", vec![0u8; MAP_SIZE]);
        let mut feedback =
            feedback_or!(MaxMapFeedback::new(&observer), StepCount(Rc::clone(bench)));
        // Hits go to triage instead: LibAFL would keep a solution from ever joining the corpus.
        let objective = ConstFeedback::new(false);
        let mut state = new_state(target, seed, &mut feedback)?;
        let scheduler =
            WeightedScheduler::<_, Weight, OwnedMapObserver<u8>>::new(&mut state, &observer);
        let mut fuzzer = StdFuzzer::new(scheduler, feedback, objective);
        let mut executor = CaseExecutor { bench: Rc::clone(bench), observers: (observer, ()) };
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
            PowerMutationalStage::<_, Energy, _, CaseInput, _, _, _>::new(CaseMutator::new()),
        );
        let obey = Box::new(move |order, state: &mut State| match order {
            Order::Offer(case) => fuzzer
                .evaluate_input(state, &mut executor, &mut manager, &CaseInput(case))
                .map(drop),
            Order::Keep(case) => {
                fuzzer.add_input(state, &mut executor, &mut manager, CaseInput(case)).map(drop)
            }
            Order::Mutate => {
                fuzzer.fuzz_one(&mut stages, &mut executor, state, &mut manager).map(drop)
            }
        });
        Ok(Self { files, state, obey, bench: Rc::clone(bench), reported: 0 })
    }

    pub fn obey(&mut self, order: Order) -> Result<()> {
        let result = (self.obey)(order, &mut self.state);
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

/// Gives each new entry its step count, where LibAFL's schedules expect a measured time.
struct StepCount(Rc<RefCell<Bench>>);

impl Named for StepCount {
    fn name(&self) -> &std::borrow::Cow<'static, str> {
        static NAME: std::borrow::Cow<str> = std::borrow::Cow::Borrowed("steps");
        &NAME
    }
}

impl StateInitializer<State> for StepCount {}

impl<Manager> Feedback<Manager, CaseInput, Observers, State> for StepCount {
    fn append_metadata(
        &mut self,
        _: &mut State,
        _: &mut Manager,
        _: &Observers,
        entry: &mut Testcase<CaseInput>,
    ) -> Result<(), Error> {
        entry.set_exec_time(Duration::from_nanos(self.0.borrow().last_cost));
        Ok(())
    }
}
