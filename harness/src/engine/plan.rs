//! What the user has asked of a campaign.

use std::sync::Arc;

use stdfuzz_targets::Target;

use super::{MemoryPlan, Parts, Seeds};
use crate::out::Out;

pub struct Plan {
    pub targets: Vec<Arc<Target>>,
    /// Those asked for by name, which the interpreter must have.
    pub required: Vec<String>,
    pub runs: Option<u64>,
    pub memory: MemoryPlan,
    pub seed: u64,
    pub parts: Parts,
    /// The user's own, besides the targets'.
    pub seeds: Seeds,
    pub out: Out,
}
