//! Finds the monitor of a file that machines of this process have mapped to share it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Once, PoisonError, RwLock, Weak};

use super::{Monitor, group};
use crate::memory::place::{Container, FileId, Place};

struct Files {
    /// Each machine that has mapped a file keeps that file's monitor alive, as its own or as a successor.
    monitors: BTreeMap<FileId, Weak<Monitor>>,
    /// The number of entries beyond which those of ended groups are removed.
    sweep_above: usize,
}

impl Files {
    const NONE: Self = Self { monitors: BTreeMap::new(), sweep_above: 0 };

    fn monitor_of(&self, file: FileId) -> Option<Arc<Monitor>> {
        self.monitors.get(&file)?.upgrade()
    }

    fn insert(&mut self, file: FileId, monitor: &Arc<Monitor>) {
        self.monitors.insert(file, Arc::downgrade(monitor));
        if self.monitors.len() > self.sweep_above {
            self.monitors.retain(|_, monitor| monitor.strong_count() > 0);
            self.sweep_above = 2 * self.monitors.len();
        }
    }
}

/// It comes before the locks of any monitor.
static mut FILES: RwLock<Files> = RwLock::new(Files::NONE);

fn files() -> &'static RwLock<Files> {
    let files = &raw const FILES;
    // SAFETY: only `forget_files` writes to it, and does so while no call is under way.
    unsafe { &*files }
}

/// The child of a `fork` lacks the threads that may hold the lock, and those of the machines that it names.
extern "C" fn forget_files() {
    // SAFETY: the child has one thread, which is in `fork`.
    unsafe { (&raw mut FILES).write(RwLock::new(Files::NONE)) };
}

/// To be called before either function below. Lets the child of a `fork` make machines of its own.
pub fn prepare_for_fork() {
    static ONCE: Once = Once::new();
    // SAFETY: the handler only writes to a static.
    ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget_files)) });
}

/// To be called before a machine maps a file. Puts it in one group with all others that have.
pub fn share_file(file: FileId, own: &Arc<Monitor>) {
    let mut files = files().write().unwrap_or_else(PoisonError::into_inner);
    if let Some(other) = files.monitor_of(file) {
        group::merge(own, &other);
    }
    files.insert(file, own.current());
}

/// Makes a write of the host's to a file, by way of no machine.
pub fn write_to_file<T>(file: FileId, bytes: Range<u64>, write: impl FnOnce() -> T) -> T {
    let files = files().read().unwrap_or_else(PoisonError::into_inner);
    let Some(monitor) = files.monitor_of(file) else {
        // The lock keeps the first machine from mapping it meanwhile.
        return write();
    };
    drop(files);
    let place = Place { container: Container::File(file), bytes };
    monitor.write_as_host(&place.bytes, |held| held.overlaps(&place), write)
}
