//! Core instructions in place of those of `SPV_AMD_shader_trinary_minmax`, `SPV_AMD_gcn_shader` and
//! `SPV_AMD_shader_ballot`.

use relume_ir::spirv::{BuiltIn, Capability, Scope, StorageClass};
use relume_ir::{Builder, Decoration, Error, Module, Op, Result, Type, Value};

const MIN_MAX: &str = "SPV_AMD_shader_trinary_minmax";
const GCN: &str = "SPV_AMD_gcn_shader";
const BALLOT: &str = "SPV_AMD_shader_ballot";
/// The minor version that brought subgroup operations.
const SUBGROUPS_VERSION: u8 = 3;

pub(super) fn replace(module: &mut Module) -> Result<()> {
    module.rewrite_instructions(|builder, inst| {
        let ids = builder.values.copy_ids(inst);
        let number = builder.values.literals(inst).get(1).copied().unwrap_or(0);
        let ty = builder.ty(inst);
        let replacement = match (builder.instruction_set(inst), number, ids.as_slice()) {
            (Some(MIN_MAX), 1..=9, &[a, b, c]) => of_three(builder, number, [a, b, c]),
            (Some(GCN), 1, &[direction]) if builder.types.lanes(builder.ty(direction)) == 3 => {
                Face::of(builder, direction).index(builder)
            }
            (Some(GCN), 2, &[direction]) if builder.types.lanes(builder.ty(direction)) == 3 => {
                Face::of(builder, direction).coordinates(builder)
            }
            (Some(GCN), 3, []) => clock(builder, ty),
            (Some(BALLOT), 1, &[data, offsets]) => swizzle_quads(builder, data, offsets)?,
            (Some(BALLOT), 2, &[data, masks]) => swizzle_masked(builder, data, masks)?,
            (Some(BALLOT), 3, &[kept, written, lane]) => {
                let own = own_lane(builder);
                let is_chosen = builder.compare(Op::IEqual, own, lane);
                builder.select_parts(is_chosen, written, kept)?
            }
            (Some(BALLOT), 4, &[mask]) => count_below(builder, ty, mask),
            (Some(set @ (MIN_MAX | GCN | BALLOT)), ..) => {
                return Err(Error::malformed(format!("{set} has no instruction {number} with these operands")));
            }
            _ => reduction(builder, inst),
        };
        Ok(Some(replacement))
    })?;
    module.drop_extensions(&[MIN_MAX, GCN, BALLOT]);
    let is_grouped = |op: Op| op.name().starts_with("Group") && !op.name().starts_with("GroupNonUniform");
    if !module.insts().any(|inst| is_grouped(module.values.op(inst))) {
        module.capabilities.retain(|&capability| capability != Capability::Groups);
    }
    // The operands of an extended instruction were not checked when it was read.
    relume_ir::verify::verify(module).map_err(|fault| fault.into_error(module))
}

/// The instructions are the minimum, the maximum and the median, each for floats, unsigned and signed integers.
fn of_three(builder: &mut Builder, number: u32, [a, b, c]: [Value; 3]) -> Value {
    let (min, max) = [(Op::FMin, Op::FMax), (Op::UMin, Op::UMax), (Op::SMin, Op::SMax)][(number as usize - 1) % 3];
    let lower = builder.binary(min, a, b);
    let higher = builder.binary(max, a, b);
    match number {
        1..=3 => builder.binary(min, lower, c),
        4..=6 => builder.binary(max, higher, c),
        _ => {
            let capped = builder.binary(min, higher, c);
            builder.binary(max, lower, capped)
        }
    }
}

/// The face of a cube that a direction points at.
struct Face {
    axes: [Value; 3],
    lengths: [Value; 3],
    is_z: Value,
    /// Whether y is longer than x, which counts unless z is the longest.
    is_y: Value,
}

impl Face {
    fn of(builder: &mut Builder, direction: Value) -> Self {
        let axes = [0, 1, 2].map(|axis| builder.extract(direction, axis));
        let lengths @ [x, y, z] = axes.map(|axis| builder.unary(Op::FAbs, axis));
        let longer = builder.binary(Op::FMax, x, y);
        let is_z = builder.compare(Op::FOrdGreaterThanEqual, z, longer);
        let is_y = builder.compare(Op::FOrdGreaterThanEqual, y, x);
        Self { axes, lengths, is_z, is_y }
    }

    fn pick(&self, builder: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let flat = builder.select(self.is_y, y, x);
        builder.select(self.is_z, z, flat)
    }

    /// One value where an axis is positive, and another where it is negative.
    fn by_sign(&self, builder: &mut Builder, axis: usize, positive: Value, negative: Value) -> Value {
        let is_negative = builder.compare(Op::FOrdLessThan, self.axes[axis], 0.0);
        builder.select(is_negative, negative, positive)
    }

    fn index(&self, builder: &mut Builder) -> Value {
        let faces = [0, 1, 2].map(|axis| {
            let [positive, negative] = [0, 1].map(|side| builder.f32((2 * axis + side) as f32));
            self.by_sign(builder, axis, positive, negative)
        });
        self.pick(builder, faces)
    }

    /// As in the table "Cube Map Face Selection" of Vulkan.
    fn coordinates(&self, builder: &mut Builder) -> Value {
        let [x, _, z] = self.axes;
        let [minus_x, minus_y, minus_z] = self.axes.map(|axis| builder.unary(Op::FNegate, axis));
        let across = [self.by_sign(builder, 0, minus_z, z), x, self.by_sign(builder, 2, x, minus_x)];
        let down = [minus_y, self.by_sign(builder, 1, z, minus_z), minus_y];
        let major = self.pick(builder, self.lengths);
        let width = builder.binary(Op::FMul, major, 2.0);
        let coordinates = [across, down].map(|choices| {
            let along = self.pick(builder, choices);
            let centred = builder.binary(Op::FDiv, along, width);
            builder.binary(Op::FAdd, centred, 0.5)
        });
        builder.vector(&coordinates)
    }
}

fn clock(builder: &mut Builder, ty: Type) -> Value {
    builder.require(Capability::ShaderClockKHR);
    builder.require_extension("SPV_KHR_shader_clock");
    let scope = builder.u32(Scope::Subgroup as u32);
    builder.emit(Op::ReadClockKHR, ty, &[scope])
}

/// The scope of a subgroup operation that needs a capability.
fn subgroup(builder: &mut Builder, capability: Capability) -> Value {
    builder.require(capability);
    builder.version = builder.version.max(SUBGROUPS_VERSION);
    builder.u32(Scope::Subgroup as u32)
}

fn own_lane(builder: &mut Builder) -> Value {
    subgroup(builder, Capability::GroupNonUniform);
    let built_in = BuiltIn::SubgroupLocalInvocationId;
    let declared = builder
        .globals
        .iter()
        .copied()
        .find(|&global| builder.built_in(global) == Some(built_in) && builder.pointee_of(global).is_some());
    let variable = declared.unwrap_or_else(|| {
        let is_fragment =
            builder.entry_points.iter().any(|entry| entry.model == relume_ir::spirv::ExecutionModel::Fragment);
        let decorations = [Decoration::built_in(built_in), Decoration::flag(relume_ir::spirv::Decoration::Flat)];
        builder.add_global(StorageClass::Input, Type::U32, "", &decorations[..1 + usize::from(is_fragment)])
    });
    for entry in builder.entry_points.iter_mut().filter(|entry| !entry.interface.contains(&variable)) {
        entry.interface.push(variable);
    }
    let lane = builder.load(variable);
    builder.bitcast(Type::U32, lane)
}

/// What another lane has, or zero if it is not active.
fn read_lane(builder: &mut Builder, data: Value, lane: Value) -> Result<Value> {
    subgroup(builder, Capability::GroupNonUniformShuffle);
    let scope = subgroup(builder, Capability::GroupNonUniformBallot);
    let always = builder.bool(true);
    let words = builder.types.vector(Type::U32, 4);
    let active = builder.emit(Op::GroupNonUniformBallot, words, &[scope, always]);
    let is_active = builder.emit(Op::GroupNonUniformBallotBitExtract, Type::BOOL, &[scope, active, lane]);
    let ty = builder.ty(data);
    let theirs = builder.emit(Op::GroupNonUniformShuffle, ty, &[scope, data, lane]);
    let zero = builder.zero(ty);
    builder.select_parts(is_active, theirs, zero)
}

fn swizzle_quads(builder: &mut Builder, data: Value, offsets: Value) -> Result<Value> {
    let own = own_lane(builder);
    let in_quad = builder.and(own, 3);
    let first = builder.and(own, !3);
    let offset =
        builder.emit(Op::VectorExtractDynamic, builder.types.component(builder.ty(offsets)), &[offsets, in_quad]);
    let lane = builder.add(first, offset);
    read_lane(builder, data, lane)
}

/// The masks work on the five bits that number a lane among 32.
fn swizzle_masked(builder: &mut Builder, data: Value, masks: Value) -> Result<Value> {
    const WITHIN: u32 = 31;
    let own = own_lane(builder);
    let [and, or, xor] = [0, 1, 2].map(|index| builder.extract(masks, index));
    let kept = builder.and(own, and);
    let set = builder.or(kept, or);
    let flipped = builder.binary(Op::BitwiseXor, set, xor);
    let low = builder.and(flipped, WITHIN);
    let high = builder.and(own, !WITHIN);
    let lane = builder.or(high, low);
    read_lane(builder, data, lane)
}

/// The set bits of a mask below the invocation's own.
fn count_below(builder: &mut Builder, ty: Type, mask: Value) -> Value {
    let scope = subgroup(builder, Capability::GroupNonUniformBallot);
    let zero = builder.u32(0);
    let [low, high] = if matches!(builder.ty(mask), Type::U64 | Type::I64) {
        builder.halves(mask)
    } else {
        [builder.bitcast(Type::U32, mask), zero]
    };
    let ballot = builder.vector(&[low, high, zero, zero]);
    let scan = relume_ir::spirv::GroupOperation::ExclusiveScan as u32;
    let count = builder.emit_with(Op::GroupNonUniformBallotBitCount, Type::U32, &[scope, ballot], &[scan]);
    builder.bitcast(ty, count)
}

/// AMD's reductions have the operands of the core ones. Any other instruction stays.
fn reduction(builder: &mut Builder, inst: Value) -> Value {
    use Op::*;
    let core = match builder.values.op(inst) {
        GroupIAddNonUniformAMD | GroupIAdd => GroupNonUniformIAdd,
        GroupFAddNonUniformAMD | GroupFAdd => GroupNonUniformFAdd,
        GroupFMinNonUniformAMD | GroupFMin => GroupNonUniformFMin,
        GroupUMinNonUniformAMD | GroupUMin => GroupNonUniformUMin,
        GroupSMinNonUniformAMD | GroupSMin => GroupNonUniformSMin,
        GroupFMaxNonUniformAMD | GroupFMax => GroupNonUniformFMax,
        GroupUMaxNonUniformAMD | GroupUMax => GroupNonUniformUMax,
        GroupSMaxNonUniformAMD | GroupSMax => GroupNonUniformSMax,
        _ => return inst,
    };
    subgroup(builder, relume_ir::spirv::Capability::GroupNonUniformArithmetic);
    builder.values[inst].op = core;
    inst
}
