//! Finding the storage buffers that a global address may lie in.
//!
//! An address is *traced* if on every path it is a pair of bank words plus an offset. A word that comes out of a shuffle
//! is any that went in, and one that is loaded from shared memory or a local array is any that may have been stored
//! there. An address that cannot be traced may lie in any of the buffers that the state lists.

use relume_ir::spirv::StorageClass;
use relume_ir::{Function, Module, Op, Result, Value, ValueList};
use relume_lift::trace::Tracer;
use relume_target::{Feature, Origin};

use super::memory::{Base, Bases};
use super::{Binder, bank_origin};
use crate::progression::Progression;
use crate::request::{BANK_BYTES, MemoryAccess, Part, Request, Requests, Space};

/// The most buffers that one traced access may choose between.
const MAX_CANDIDATES: usize = 16;
/// The most stores to shared memory and local arrays through which addresses are traced.
const MAX_STORES: usize = 256;

/// A word of shared memory, or of a local array.
#[derive(Clone, Copy)]
struct Cell {
    array: Option<Value>,
    /// Its byte address in shared memory, or its index in the array.
    place: Progression,
}

/// Each base of the high word must follow one of the low word. The low word may have other terms from a bank.
fn trace(module: &Module, tracer: &mut Tracer, access: Value) -> Option<Bases> {
    let &[low, high, ..] = module.values.ids(access) else { return None };
    let highs = tracer.bases(module, high)?;
    let lows = tracer.bases(module, low)?;
    let mut bases = Bases::new();
    for high in highs {
        let Origin::Bank { bank, offset: high_offset @ 4..BANK_BYTES } = high else { return None };
        let offset = high_offset - 4;
        if !lows.contains(&Origin::Bank { bank, offset }) || bases.len() > MAX_CANDIDATES {
            return None;
        }
        if !bases.contains(&(bank, offset)) {
            bases.push((bank, offset));
        }
    }
    if bases.len() <= MAX_CANDIDATES { Some(bases) } else { None }
}

/// A tracer that also looks through shuffles and memory. Few shaders need it.
fn thorough_tracer(module: &Module, function: &Function, requests: &Requests) -> Tracer {
    let mut tracer = Tracer::new(module, function, bank_origin);
    let mut loads = Vec::new();
    let mut stores = Vec::new();
    for inst in function.insts() {
        let ids = module.values.ids(inst);
        let shared_cell = |part: Part| {
            let start = Progression::of(module, ids[0]).aligned(4);
            Cell {
                array: None,
                place: Progression { displacement: start.displacement.wrapping_add(4 * part.index), ..start },
            }
        };
        match (module.values.op(inst), requests.of(module, inst)) {
            (_, Some(Request::Shuffle(_))) => tracer.add_sources(inst, ValueList::from_slice(&ids[..1])),
            (_, Some(Request::Memory(Space::Shared, MemoryAccess::Load { .. }, part))) => {
                loads.push((inst, shared_cell(part)))
            }
            (_, Some(Request::Memory(Space::Shared, MemoryAccess::Store { bytes: 4 }, part))) => {
                stores.push((ids[2], shared_cell(part)));
            }
            // It leaves a word that is no base, as the instruction itself is none.
            (_, Some(Request::Memory(Space::Shared, _, part))) => stores.push((inst, shared_cell(part))),
            (Op::Load, _) => loads.extend(local_cell(module, ids[0]).map(|cell| (inst, cell))),
            (Op::Store, _) => stores.extend(local_cell(module, ids[0]).map(|cell| (ids[1], cell))),
            _ => {}
        }
    }
    if stores.len() > MAX_STORES {
        return tracer;
    }
    for (load, own) in loads {
        let reaching = stores.iter().filter(|(_, cell)| cell.array == own.array && cell.place.meets(own.place));
        tracer.add_sources(load, reaching.map(|&(word, _)| word).collect());
    }
    tracer
}

fn local_cell(module: &Module, pointer: Value) -> Option<Cell> {
    let [array, index] = module.values.operands_of(pointer, Op::AccessChain)?;
    if module.storage_class(array) != Some(StorageClass::Function) {
        return None;
    }
    Some(Cell { array: Some(array), place: Progression::of(module, index) })
}

impl Binder<'_, '_> {
    pub(super) fn survey_addresses(
        &mut self,
        module: &Module,
        function: &Function,
        requests: &Requests,
        tracer: &mut Tracer,
        accesses: &[(Value, MemoryAccess)],
    ) -> Result<()> {
        let mut thorough = None;
        for &(value, access) in accesses {
            self.is_coherent |= access == MemoryAccess::Load { is_volatile: true };
            let traced = trace(module, tracer, value).or_else(|| {
                trace(module, thorough.get_or_insert_with(|| thorough_tracer(module, function, requests)), value)
            });
            let bases = match traced {
                Some(bases) => bases,
                None => self.untraced_bases().map_err(|error| requests.blame(module, value, error))?,
            };
            self.memory.note_global(value, access, bases);
        }
        Ok(())
    }

    /// The buffers that the state lists. Without any, the access goes to a device address.
    fn untraced_bases(&mut self) -> Result<Bases> {
        let listed = &self.shader.state.storage_buffers;
        if listed.is_empty() {
            let purpose = "an address that comes from no constant bank, with no `storage_buffers` in the state,";
            self.shader.target.require(Feature::BufferDeviceAddress, purpose)?;
        }
        let mut bases = Bases::new();
        for place in listed {
            let base: Base = (place.bank, place.offset);
            self.banks.note(place.bank, Some(u64::from(place.offset) + 4))?;
            if !bases.contains(&base) {
                bases.push(base);
            }
        }
        Ok(bases)
    }
}
