//! Describes the accesses of a compute shader to the analysis that finds which of them need the order of their warp.

use relume_ir::analysis::{LaneModel, Variance};
use relume_ir::{Function, Module, Op, Place, PrivateOp, Value};
use relume_lift::atomics::Atomic as Update;
use relume_lift::barriers;
use relume_lift::wave::order::{Access, Barriers, Coordinate, Effect, Memory};
use relume_target::{Extent, Origin, Recorder};
use smallvec::{SmallVec, smallvec};

use super::memory::Base;
use super::{Binder, atomics};
use crate::request::{Atomic, ImageAction, MemoryAccess, Private, Request, Requests, Space as AddressSpace};

/// The most buffers and images that are told apart.
const MAX_SPACES: usize = 32;

/// What the addresses of an access count from.
#[derive(Clone, PartialEq)]
enum Space {
    Shared,
    Buffer(Base),
    AnyBuffer,
    Image(Origin),
    AnyImage,
}

type Coordinates = SmallVec<[Coordinate; 1]>;

/// The threads of a workgroup.
struct Threads;

impl LaneModel for Threads {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        let operands = module.values.ids(inst);
        match Private::of(&module.values, inst) {
            // Each thread has its own arrays.
            _ if module.values.op(inst) == Op::Load => Variance::Divergent,
            Some(Private::Load | Private::ImageLoad) => Variance::Changing(operands),
            None | Some(Private::Bank | Private::BuiltIn | Private::Texture) => Variance::Pure(operands),
            Some(Private::Directed | Private::RoundUp) => Variance::Pure(operands),
            _ => Variance::Divergent,
        }
    }
}

impl Binder<'_, '_> {
    /// Adds the barriers that keep the accesses of a warp in order.
    pub(super) fn keep_order(&mut self, module: &mut Module, function: &mut Function, requests: &Requests) {
        let mut spaces = Vec::new();
        let mut accesses = Vec::new();
        let mut previous = None;
        for op in function.insts().filter(|&inst| module.values.op(inst).is_private()) {
            // The first word of an instruction stands for all of them.
            let is_later_word = previous.is_some_and(|previous| continues(module, requests, previous, op));
            previous = Some(op);
            if is_later_word {
                continue;
            }
            let Some((effect, mut space, mut coordinates)) = self.target(module, op, requests) else { continue };
            if spaces.len() >= MAX_SPACES && !spaces.contains(&space) && space != Space::Shared {
                space =
                    if matches!(space, Space::Image(_) | Space::AnyImage) { Space::AnyImage } else { Space::AnyBuffer };
                coordinates.clear();
            }
            let memory = if space == Space::Shared { barriers::SHARED_MEMORY } else { barriers::RESOURCES };
            let number = spaces.iter().position(|known| *known == space).unwrap_or(spaces.len());
            if number == spaces.len() {
                spaces.push(space);
            }
            let instruction = if let Place::Address(address) = module.place_of(op) { address } else { 0 };
            accesses.push(Access {
                op,
                instruction,
                effect,
                memory,
                space: number,
                coordinates,
                condition: None,
                standing: None,
            });
        }

        let has_sizes = !self.shader.program.is_cuda;
        let guest = &mut *self.guest;
        let mut answers = vec![None; spaces.len() * spaces.len()];
        let may_overlap = &mut |first: usize, second: usize| {
            let (first, second) = (first.min(second), first.max(second));
            *answers[first * spaces.len() + second]
                .get_or_insert_with(|| may_overlap(guest, has_sizes, &spaces[first], &spaces[second]))
        };
        let memory = Memory { shape: self.shader.shape(), model: Threads, accesses: &accesses, may_overlap };
        // No access has a standing, so none is misplaced.
        let barriers = Barriers::find(module, function, memory).unwrap_or_default();
        self.is_coherent |= barriers.order_resources();
        barriers.insert(module, function);
    }

    fn target(&self, module: &Module, op: Value, requests: &Requests) -> Option<(Effect, Space, Coordinates)> {
        let ids = module.values.ids(op);
        let at =
            |word: Value, extent: u32| Coordinate { parts: smallvec![(word, 1)], offset: 0, extent, alignment: extent };
        match requests.of(module, op)? {
            Request::Memory(space, access, part) => {
                let (effect, bytes) = match access {
                    MemoryAccess::Load { .. } => (Effect::Read, 4),
                    MemoryAccess::Store { bytes } => (Effect::Write, bytes),
                    MemoryAccess::Atomic(atomic) => (effect_of(atomic), if atomic.number.is_wide() { 8 } else { 4 }),
                };
                let mut address = Coordinate { extent: bytes * part.count, ..at(ids[0], bytes) };
                if space == AddressSpace::Shared {
                    return Some((effect, Space::Shared, smallvec![address]));
                }
                // An access to global memory that is not aligned is a fault.
                if !matches!(access, MemoryAccess::Load { .. }) {
                    address.alignment = 1;
                }
                let space = self.memory.only_base(op).map_or(Space::AnyBuffer, Space::Buffer);
                Some((effect, space, smallvec![address]))
            }
            Request::Image(access) => {
                let effect = match access.action {
                    ImageAction::Load | ImageAction::Probe => Effect::Read,
                    ImageAction::Store => Effect::Write,
                    ImageAction::Atomic(atomic) => effect_of(atomic),
                };
                let origin = if access.clamps { None } else { self.handles.only_origin(op) };
                let Some(handle) = origin else {
                    return Some((effect, Space::AnyImage, Coordinates::new()));
                };
                Some((effect, Space::Image(handle.clone()), ids[1..5].iter().map(|&word| at(word, 1)).collect()))
            }
            _ => None,
        }
    }
}

/// Whether a request is for a later word of the same access to memory as the one before it.
fn continues(module: &Module, requests: &Requests, previous: Value, next: Value) -> bool {
    let [Some(Request::Memory(space, access, part)), Some(Request::Memory(next_space, next_access, next_part))] =
        [previous, next].map(|inst| requests.of(module, inst))
    else {
        return false;
    };
    let values = &module.values;
    let is_same_instruction = values[previous].location == values[next].location && part.index < next_part.index;
    is_same_instruction
        && (space, access) == (next_space, next_access)
        && values.ids(previous)[0] == values.ids(next)[0]
}

fn effect_of(atomic: Atomic) -> Effect {
    match atomics::update_of(atomic) {
        Update::Host(op) if !atomic.number.is_wide() => Effect::of_atomic(op),
        Update::Host(Op::AtomicIAdd) => Effect::Combine(Op::IAdd),
        _ => Effect::Write,
    }
}

/// The answer becomes an assumption. Graphics drivers keep the size of a buffer behind its address, and CUDA has none.
fn may_overlap(guest: &mut Recorder, has_sizes: bool, first: &Space, second: &Space) -> bool {
    /// The bits of a handle that name its image.
    const IMAGE_INDEX: u32 = (1 << 20) - 1;
    let one = Origin::Constant(1);
    let extent = |space: &Space| match *space {
        Space::Buffer((bank, offset)) if has_sizes => {
            let [low, high, count] = [0, 4, 8].map(|distance| Origin::Bank { bank, offset: offset + distance });
            Some(Extent { low, high, count, stride: one.clone() })
        }
        Space::Image(ref handle) => {
            let low = Origin::And(handle.clone().into(), Origin::Constant(IMAGE_INDEX).into());
            Some(Extent { low, high: Origin::Constant(0), count: one.clone(), stride: one.clone() })
        }
        _ => None,
    };
    let is_image = |space: &Space| matches!(space, Space::Image(_) | Space::AnyImage);
    if is_image(first) != is_image(second) {
        return false;
    }
    let (Some(first), Some(second)) = (extent(first), extent(second)) else { return true };
    // A buffer without a size may reach anywhere.
    for extent in [&first, &second] {
        if guest.read(&Origin::Overlap([extent.clone(), extent.clone()].into()), 1) != Ok(1) {
            return true;
        }
    }
    guest.read(&Origin::Overlap([first, second].into()), 1) != Ok(0)
}
