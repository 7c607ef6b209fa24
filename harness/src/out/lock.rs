//! One campaign at a time on an `--out`. The kernel drops the lock however its holder ends.

use std::fs::{self, File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};
use strum::VariantArray;

use super::{Area, Out, entries, is_unfinished};
use crate::error::{shown, usage};

#[must_use]
pub struct Lock {
    _file: File,
}

impl Out {
    /// The folder itself, so that locking writes nothing and no file can be deleted from under it.
    fn lock_file(&self) -> std::io::Result<File> {
        File::open(self.area(Area::Corpus))
    }

    pub fn lock(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        // `is_locked` holds it for a moment.
        for _ in 0..10 {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(30)),
                result => {
                    result.with_context(|| format!("locking {}", shown(&self.root)))?;
                    self.remove_unfinished();
                    return Ok(Lock { _file: file });
                }
            }
        }
        Err(usage!(
            "another campaign is running on --out {}; stop it, or give another --out",
            shown(&self.root)
        ))
    }

    pub fn is_locked(&self) -> bool {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        self.lock_file().is_ok_and(is_held)
    }

    /// What a killed run was writing. A recent one may belong to a command that takes no lock.
    fn remove_unfinished(&self) {
        let paths = Area::VARIANTS.iter().flat_map(|&area| entries(&self.area(area)));
        for path in paths.filter(|path| is_unfinished(path)) {
            let age = path.symlink_metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            if matches!(age, Ok(Ok(age)) if age > Duration::from_secs(10)) {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }
}
