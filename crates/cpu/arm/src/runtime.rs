//! What runs translated code: the address space, the cache, the threads and the dispatcher.
//!
//! All of the crate's `unsafe` lies in `space`, `guarded`, `signals` and `thread`.

mod cache;
mod dispatch;
mod guarded;
mod signals;
mod space;
mod thread;
mod unit;

use std::sync::atomic::AtomicBool;
use std::sync::{LockResult, Mutex, MutexGuard, PoisonError};

pub use cache::Cache;
pub use dispatch::Dispatcher;
pub use space::{AddressSpace, PAGE_BYTES};
pub use thread::{Context, Note, Request, abi};
pub use unit::Unit;

use crate::{Error, Options};

/// What the threads of a machine share.
pub struct Shared {
    pub options: Options,
    pub space: AddressSpace,
    /// Whether new units are to have exact faults.
    pub exact_faults: AtomicBool,
    cache: Mutex<Cache>,
}

impl Shared {
    pub fn new(options: Options) -> Result<Self, Error> {
        if !is_x86_feature_detected!("sse4.2") || !is_x86_feature_detected!("cmpxchg16b") {
            return Err(Error::UnsupportedHost("SSE 4.2 and CMPXCHG16B"));
        }
        signals::install();
        let space = AddressSpace::new(options.address_bits)?;
        let exact_faults = options.exact_faults.into();
        Ok(Self { options, space, exact_faults, cache: Mutex::default() })
    }

    /// Whoever takes both takes this before the lock of the address space.
    pub fn cache(&self) -> MutexGuard<'_, Cache> {
        unpoisoned(self.cache.lock())
    }
}

/// One thread's panic does not stop the others. The locks are the standard library's because those survive `fork`.
fn unpoisoned<Guard>(result: LockResult<Guard>) -> Guard {
    result.unwrap_or_else(PoisonError::into_inner)
}
