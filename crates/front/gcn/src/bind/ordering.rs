//! Describes the vector memory operations to the analysis that finds which of them need the order of their wave.

use indexmap::IndexSet;
use relume_ir::{Function, Module, Op, PrivateOp, Result, Value, Values};
use relume_lift::atomics::Atomic;
use relume_lift::barriers;

use relume_lift::wave::order::{Access, Barriers, Coordinate, Effect, Memory, Misplaced, Standing};
use relume_target::{Extent, Origin, Recorder};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::handles::{DescriptorId, Handle};
use super::{Binder, Handles};
use crate::access::{Action, ImageAction, data_share_offsets, reads_operand_from_memory};

use crate::decode::{Encoding, Instruction, Opcode};
use crate::fields::buffer::{ADDS_LANE, HIGH_ADDRESS, LAYOUT, STRIDE, SWIZZLED};
use crate::private::{Private, slot};
use crate::shader::WAVE_SIZE;
use crate::variance::PrivateLanes;

/// The most pairs of descriptors that the output assumes something about. Any others may overlap.
const MAX_ASSUMED_PAIRS: usize = 256;

/// What the addresses of an access count from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Space {
    LocalDataShare,
    GlobalDataShare,
    Buffer(DescriptorId),
    AnyBuffer,
    Image(DescriptorId),
    AnyImage,
}

type Coordinates = SmallVec<[Coordinate; 1]>;

/// One address of an operation.
struct Target {
    effect: Effect,
    space: Space,
    coordinates: Coordinates,
}

impl Binder<'_, '_> {
    /// The barriers that keep the accesses of a wave in order.
    pub(super) fn find_barriers(
        &mut self,
        module: &Module,
        function: &Function,
        standings: &FxHashMap<usize, Standing>,
    ) -> Result<Result<Barriers, Misplaced>> {
        let values = &module.values;
        let mut spaces = IndexSet::<Space, FxBuildHasher>::default();
        let mut accesses = Vec::new();
        for op in function.insts() {
            let is_access =
                matches!(Private::of(values, op), Some(Private::Read | Private::Write | Private::WriteDataShare));
            if !is_access {
                continue;
            }
            let index = values.literals(op)[1] as usize;
            for Target { effect, space, coordinates } in self.targets(values, op)? {
                let is_local = space == Space::LocalDataShare;
                // Each pixel of a kept quad does the writes of all four in a copy of its own.
                if is_local && self.shader.has_quads() && self.shader.mode.keeps_wave() {
                    continue;
                }
                let varies_by_trip = matches!(space, Space::AnyBuffer | Space::AnyImage);
                accesses.push(Access {
                    op,
                    instruction: index as u64,
                    effect,
                    memory: if is_local && !self.shader.state.keeps_lds_in_buffer() {
                        barriers::SHARED_MEMORY
                    } else {
                        barriers::RESOURCES
                    },
                    space: spaces.insert_full(space).0,
                    coordinates,
                    condition: Some(values.ids(op)[slot::EXEC]),
                    standing: standings.get(&index).map(|&standing| Standing { varies_by_trip, ..standing }),
                });
            }
        }

        let shape = self.shader.shape();
        let mut overlaps = Overlaps { handles: self.handles, guest: self.guest, known: FxHashMap::default() };
        let model = PrivateLanes { shader: self.shader, is_one_wave: shape.invocations() <= WAVE_SIZE };
        let may_overlap = &mut |first: usize, second: usize| overlaps.between(spaces[first], spaces[second]);
        Ok(Barriers::find(module, function, Memory { shape, model, accesses: &accesses, may_overlap }))
    }

    /// An instruction that binding will refuse has none.
    fn targets(&mut self, values: &Values, op: Value) -> Result<SmallVec<[Target; 2]>> {
        let ids = values.ids(op);
        if Private::WriteDataShare.matches(values, op) {
            let coordinates =
                smallvec![Coordinate { parts: smallvec![(ids[1], 1)], offset: 0, extent: 4, alignment: 4 }];
            return Ok(smallvec![Target { effect: Effect::Write, space: Space::LocalDataShare, coordinates }]);
        }
        let inst = self.shader.instruction_of(values, op);
        let blame = |error: relume_ir::Error| error.about(inst.row().name);
        Ok(match inst.encoding {
            Encoding::Ds => data_share_targets(inst, Action::of(inst)?, ids),
            Encoding::Mimg => self.image_target(op, inst, ids).map_err(blame)?.into_iter().collect(),
            Encoding::Flat if self.shader.state.lds_aperture.is_some() => {
                let effect = effect_of(Action::of(inst)?);
                let anywhere = |space| Target { effect, space, coordinates: Coordinates::new() };
                smallvec![anywhere(Space::LocalDataShare), anywhere(Space::AnyBuffer)]
            }
            _ => self.buffer_target(op, inst, ids).map_err(blame)?.into_iter().collect(),
        })
    }

    fn buffer_target(&mut self, op: Value, inst: &Instruction, ids: &[Value]) -> Result<Option<Target>> {
        let action = Action::of(inst)?;
        let effect = effect_of(action);
        let anywhere = |space| Ok(Some(Target { effect, space, coordinates: Coordinates::new() }));
        let [handle, _] = self.handles.of(op);
        if inst.encoding == Encoding::Flat || inst.is_addr64() {
            return anywhere(Space::AnyBuffer);
        }
        let descriptor = only_descriptor(handle);
        let last_word = match descriptor {
            Some(id) => self.handles.descriptors[id].words.get(3),
            None => self.handles.formats.get(&op),
        };
        let adds_lane = last_word.is_some_and(|word| self.guest.read(word, ADDS_LANE.mask).is_ok_and(|bit| bit != 0));
        if adds_lane && self.shader.state.scratch_bytes_per_lane > 0 {
            return Ok(None);
        }
        let Some(id) = descriptor else { return anywhere(Space::AnyBuffer) };
        let Ok(layout) = self.field(id, LAYOUT) else { return anywhere(Space::Buffer(id)) };
        if adds_lane || SWIZZLED.get(layout) != 0 {
            return anywhere(Space::AnyBuffer);
        }

        let is_formatted = matches!(action, Action::LoadFormatted { .. } | Action::StoreFormatted { .. });
        let extent = if is_formatted { self.format_bytes(inst, id) } else { action.bytes() };
        let stride = STRIDE.get(layout);
        let parts = smallvec![(ids[slot::INDEX], stride), (ids[slot::OFFSET], 1), (ids[slot::SCALAR_OFFSET], 1)];
        let alignment = extent.next_power_of_two().min(4);
        let coordinates =
            smallvec![Coordinate { parts, offset: inst.fixed_offset(), extent: extent.max(1), alignment }];
        Ok(Some(Target { effect, space: Space::Buffer(id), coordinates }))
    }

    /// Only a storage image shows the shader's own stores, and a sample never reads one.
    fn image_target(&mut self, op: Value, inst: &Instruction, ids: &[Value]) -> Result<Option<Target>> {
        let action = ImageAction::of(inst)?;
        let effect = match action {
            ImageAction::Load { .. } => Effect::Read,
            ImageAction::Store { .. } => Effect::Write,
            ImageAction::Atomic { atomic, words } => effect_of(Action::Atomic { atomic, words }),
            _ => return Ok(None),
        };
        let [handle, _] = self.handles.of(op);
        let Some(id) = only_descriptor(handle) else {
            return Ok(Some(Target { effect, space: Space::AnyImage, coordinates: Coordinates::new() }));
        };
        if inst.has_half_addresses() {
            return Ok(Some(Target { effect, space: Space::Image(id), coordinates: Coordinates::new() }));
        }
        // The other coordinates could only tell more texels apart.
        let axes = if self.has_rows(id) { 2 } else { 1 };
        let coordinate = |&word| Coordinate { parts: smallvec![(word, 1)], offset: 0, extent: 1, alignment: 1 };
        let coordinates = ids[slot::IMAGE_DATA.end..][..axes].iter().map(coordinate).collect();
        Ok(Some(Target { effect, space: Space::Image(id), coordinates }))
    }
}

fn only_descriptor(handle: &Handle) -> Option<DescriptorId> {
    match handle.options[..] {
        [only] if handle.choice.is_none() => Some(only),
        _ => None,
    }
}

fn effect_of(action: Action) -> Effect {
    match action {
        Action::Atomic { atomic: Atomic::Host(op), words: 1 } => Effect::of_atomic(op),
        Action::Count(_) => Effect::Combine(Op::AtomicIAdd),
        _ if action.writes() => Effect::Write,
        _ => Effect::Read,
    }
}

fn data_share_targets(inst: &Instruction, action: Action, ids: &[Value]) -> SmallVec<[Target; 2]> {
    let space = if inst.is_global_data_share() { Space::GlobalDataShare } else { Space::LocalDataShare };
    let is_irregular = reads_operand_from_memory(inst.opcode) || inst.opcode == Opcode::ds_condxchg32_rtn_b64;
    if is_irregular {
        return smallvec![Target { effect: Effect::Write, space, coordinates: Coordinates::new() }];
    }
    let effect = effect_of(action);
    if space == Space::GlobalDataShare || matches!(action, Action::Count(_)) {
        return smallvec![Target { effect, space, coordinates: Coordinates::new() }];
    }
    let extent = action.bytes();
    let at = |offset| {
        let parts = smallvec![(ids[slot::OFFSET], 1)];
        let coordinate = Coordinate { parts, offset, extent, alignment: extent.next_power_of_two() };
        Target { effect, space, coordinates: smallvec![coordinate] }
    };
    data_share_offsets(inst).into_iter().map(at).collect()
}

/// Asks the guest whether two descriptors share memory, so that the answer becomes an assumption.
struct Overlaps<'a, 'g> {
    handles: &'a Handles,
    guest: &'a mut Recorder<'g>,
    known: FxHashMap<(DescriptorId, DescriptorId), bool>,
}

impl Overlaps<'_, '_> {
    /// The host has an object of its own for each image, which no buffer shows.
    fn between(&mut self, first: Space, second: Space) -> bool {
        use Space::*;
        match (first, second) {
            (Buffer(first), Buffer(second)) => self.ask(first, second, buffer_extent),
            (Image(first), Image(second)) => self.ask(first, second, image_base),
            (Buffer(_) | AnyBuffer, Buffer(_) | AnyBuffer) | (Image(_) | AnyImage, Image(_) | AnyImage) => true,
            _ => false,
        }
    }

    fn ask(&mut self, first: DescriptorId, second: DescriptorId, extent: fn(&[Origin]) -> Extent) -> bool {
        let pair = (first.min(second), first.max(second));
        if let Some(&answer) = self.known.get(&pair) {
            return answer;
        }
        if self.known.len() == MAX_ASSUMED_PAIRS {
            return true;
        }
        let extents = [pair.0, pair.1].map(|id| extent(&self.handles.descriptors[id].words));
        let answer = self.guest.read(&Origin::Overlap(extents.into()), 1) != Ok(0);
        self.known.insert(pair, answer);
        answer
    }
}

fn masked(word: &Origin, mask: u32) -> Origin {
    Origin::And(word.clone().into(), Origin::Constant(mask).into())
}

fn buffer_extent(words: &[Origin]) -> Extent {
    let stride = Origin::Shift(masked(&words[1], STRIDE.mask).into(), -(STRIDE.first_bit() as i8));
    Extent { low: words[0].clone(), high: masked(&words[1], HIGH_ADDRESS.mask), count: words[2].clone(), stride }
}

/// The views of one image all have its base.
fn image_base(words: &[Origin]) -> Extent {
    Extent {
        low: words[0].clone(),
        high: masked(&words[1], 0x3f),
        count: Origin::Constant(1),
        stride: Origin::Constant(1),
    }
}
