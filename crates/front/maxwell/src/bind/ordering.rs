//! Describes the accesses of a compute shader to the analysis that finds which of them need the order of their warp.

use relume_ir::analysis::{LaneModel, Variance};
use relume_ir::{Function, Module, Op, Place, PrivateOp, Value};
use relume_lift::atomics::Atomic as Update;
use relume_lift::barriers;
use relume_lift::wave::order::{Access, Barriers, Coordinate, Effect, Memory};
use relume_target::{Extent, Origin, Recorder};
use smallvec::{SmallVec, smallvec};

use super::handles::TEXTURE_BITS;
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

impl Space {
    fn is_image(&self) -> bool {
        matches!(self, Self::Image(_) | Self::AnyImage)
    }
}

/// What an instruction does, and where.
struct Target {
    effect: Effect,
    space: Space,
    coordinates: Coordinates,
}

impl Target {
    /// The index of its space among `spaces`, which grow. Once they are many, it may be anywhere in any of its kind.
    fn enter_space(&mut self, spaces: &mut Vec<Space>) -> usize {
        if spaces.len() >= MAX_SPACES && !spaces.contains(&self.space) && self.space != Space::Shared {
            self.space = if self.space.is_image() { Space::AnyImage } else { Space::AnyBuffer };
            self.coordinates.clear();
        }
        if let Some(index) = spaces.iter().position(|known| *known == self.space) {
            return index;
        }
        spaces.push(self.space.clone());
        spaces.len() - 1
    }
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
        let accesses = self.accesses(module, function, requests, &mut spaces);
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

    /// An access for each instruction on memory or an image. Adds the spaces that they lie in.
    fn accesses(
        &self,
        module: &Module,
        function: &Function,
        requests: &Requests,
        spaces: &mut Vec<Space>,
    ) -> Vec<Access> {
        let mut accesses = Vec::new();
        let mut previous = None;
        for op in function.insts().filter(|&inst| module.values.op(inst).is_private()) {
            // The first word of an instruction stands for all of them.
            let is_later_word = previous.is_some_and(|previous| continues(module, requests, previous, op));
            previous = Some(op);
            if is_later_word {
                continue;
            }
            let Some(mut target) = self.target(module, op, requests) else { continue };
            let space = target.enter_space(spaces);
            accesses.push(Access {
                op,
                instruction: if let Place::Address(address) = module.place_of(op) { address } else { 0 },
                effect: target.effect,
                memory: if target.space == Space::Shared { barriers::SHARED_MEMORY } else { barriers::RESOURCES },
                space,
                coordinates: target.coordinates,
                condition: None,
                standing: None,
            });
        }
        accesses
    }

    fn target(&self, module: &Module, op: Value, requests: &Requests) -> Option<Target> {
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
                    return Some(Target { effect, space: Space::Shared, coordinates: smallvec![address] });
                }
                // An access to global memory that is not aligned is a fault.
                if !matches!(access, MemoryAccess::Load { .. }) {
                    address.alignment = 1;
                }
                let space = self.memory.only_base(op).map_or(Space::AnyBuffer, Space::Buffer);
                Some(Target { effect, space, coordinates: smallvec![address] })
            }
            Request::Image(access) => {
                let effect = match access.action {
                    ImageAction::Load | ImageAction::Probe => Effect::Read,
                    ImageAction::Store => Effect::Write,
                    ImageAction::Atomic(atomic) => effect_of(atomic),
                };
                match self.handles.only_origin(op) {
                    // Clamping may turn different coordinates into the same.
                    Some(handle) if !access.clamps => {
                        let coordinates = ids[1..5].iter().map(|&word| at(word, 1)).collect();
                        Some(Target { effect, space: Space::Image(handle.clone()), coordinates })
                    }
                    _ => Some(Target { effect, space: Space::AnyImage, coordinates: Coordinates::new() }),
                }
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
    const IMAGE_INDEX: u32 = (1 << TEXTURE_BITS) - 1;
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
    if first.is_image() != second.is_image() {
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
