//! `--max-disk`. The corpus reaches its share first, so that findings still fit.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use strum::VariantArray;
use walkdir::WalkDir;

use super::{Area, Out};

const BLOCK: u64 = 4096;
/// For `reports/`, and for the folders themselves.
const RESERVE: u64 = 16 * BLOCK;

pub struct Quota {
    bound: u64,
    used: AtomicU64,
}

impl Out {
    pub fn bounded_to(self, bound: u64) -> Self {
        let out = Self { quota: Some(Arc::new(Quota { bound, used: 0.into() })), ..self };
        out.measure();
        out
    }

    /// Counts afresh, since files are also deleted, and arrive from other hosts.
    pub fn measure(&self) {
        let files = Area::VARIANTS.iter().flat_map(|&area| WalkDir::new(self.area(area)));
        let sizes = files.filter_map(|file| Some(file.ok()?.metadata().ok()?.blocks() * 512));
        self.quota.iter().zip([sizes.sum()]).for_each(|(it, used)| it.used.store(used, Relaxed));
    }

    pub fn disk_used(&self) -> u64 {
        self.quota.as_ref().map_or(0, |quota| quota.used.load(Relaxed))
    }

    /// Whether files of these sizes fit. If they do, they are counted.
    pub fn take_quota(&self, area: Area, sizes: impl IntoIterator<Item = usize>) -> bool {
        let Some(Quota { bound, used }) = self.quota.as_deref() else { return true };
        let size: u64 = sizes.into_iter().map(|size| (size as u64).next_multiple_of(BLOCK)).sum();
        let share = match area {
            Area::Corpus => bound / 2,
            Area::Pending => bound / 4 * 3,
            _ => bound.saturating_sub(RESERVE),
        };
        used.fetch_update(Relaxed, Relaxed, |used| Some(used + size).filter(|&sum| sum <= share))
            .is_ok()
    }
}
