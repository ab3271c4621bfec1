//! Work that is kept from one translation of a console's shader to the next.
//!
//! An emulator compiles the same code for many descriptors, and all that comes before binding is the same each time.
//! A *draft* keeps the result of such a step, with the bits of the guest that it relied on: a fetch shader, or a table
//! of jumps. For a guest in which those differ, the step is simply done again.

use std::sync::{Arc, OnceLock};

use relume_ir::{Module, Result};
use relume_target::{Assumption, Recorder};

/// The first result of one step, for one shader in one state, with one target. Threads may share it.
pub struct Draft<T>(OnceLock<Kept<T>>);

struct Kept<T> {
    module: Module,
    facts: Arc<T>,
    assumptions: Vec<Assumption>,
}

impl<T> Default for Draft<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

/// Does a step that builds the module and gives some facts about it, unless the draft has both already. Without a
/// draft, nothing is kept.
pub fn reuse_or<T>(
    draft: Option<&Draft<T>>,
    module: &mut Module,
    guest: &mut Recorder,
    step: impl FnOnce(&mut Module, &mut Recorder) -> Result<T>,
) -> Result<Arc<T>> {
    let Some(Draft(slot)) = draft else { return step(module, guest).map(Arc::new) };
    if let Some(kept) = slot.get()
        && guest.agrees_with(&kept.assumptions)
    {
        // The new output relies on the same bits.
        for assumption in &kept.assumptions {
            guest.read(&assumption.origin, assumption.mask)?;
        }
        module.clone_from(&kept.module);
        return Ok(Arc::clone(&kept.facts));
    }
    let facts = Arc::new(step(module, guest)?);
    slot.get_or_init(|| Kept { module: module.clone(), facts: Arc::clone(&facts), assumptions: guest.assumptions() });
    Ok(facts)
}
