//! From a hit to a finding: reduce it, find its place, confirm it, store it.

pub(crate) mod accepted;
pub(crate) mod baseline;
mod blame;
mod candidate;
mod catalogue;
mod causes;
mod confirm;
mod consequence;
mod cost;
mod diagnosis;
mod finding;
mod folder;
pub(crate) mod growth;
pub(crate) mod id;
mod investigate;
mod label;
mod markdown;
pub(crate) mod migration;
pub(crate) mod news;
pub mod patch;
mod plainest;
pub(crate) mod presence;
mod queue;
pub mod reduce;
pub mod repair;
pub(crate) mod repro;
mod series;
mod shrink;
mod spectrum;
mod store;
mod suspicion;
pub(crate) mod trigger;
mod variants;

pub(crate) use blame::Blame;
pub(crate) use candidate::{Candidate, Reduced, Repair};
pub(crate) use catalogue::Bug;
pub(crate) use confirm::confirm;
pub(crate) use consequence::Consequence;
pub(crate) use cost::Cost;
pub(crate) use finding::{
    CallRecord, Finding, ModuleRecord, Record, Ruling, TargetFile, json, route_table,
};
pub(crate) use folder::{finding_folders, is_finding_folder, joined_folders};
pub(crate) use label::bug_behind;
pub(crate) use queue::{GROWTH_TASK, Priority, Queue, Task};
pub(crate) use spectrum::BranchKeys;
pub(crate) use store::Store;
