//! Folding of an instruction into a constant or into a value that already exists.
//!
//! The builder tries this before it allocates an instruction, and `simplify` before its algebra. It never makes an
//! instruction, and it leaves alone what depends on the device: NaNs, denormals, undefined results, and functions
//! that are not correctly rounded.

use smallvec::SmallVec;

use crate::eval::{self, Evaluated, Operand, float_from_bits};
use crate::{Attrs, Flags, Inst, Module, Op, Scalar, ScalarKind, Signature, Type, Value, ValueList};

/// The shuffle index of a component that is left undefined.
pub const UNDEFINED_LANE: u32 = u32::MAX;

/// How much freedom folding and algebra have with floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatRules {
    /// Only rewrites that keep every bit, apart from the payload of a NaN.
    #[default]
    Exact,
    /// Also what the input permits: `x * 0` may become 0, a division a product, and `sin(1.0)` a constant.
    Relaxed,
}

impl FloatRules {
    /// Whether a rewrite that needs these permissions may be applied to an instruction with these flags.
    #[doc(hidden)]
    pub fn permit(self, flags: Flags, needed: Flags) -> bool {
        self == FloatRules::Relaxed && flags.contains(needed) && !flags.contains(Flags::PRECISE)
    }
}

/// The value that `inst` on these operands is known to equal, if any.
#[inline(always)]
pub fn fold(module: &mut Module, inst: Inst, ids: &[Value], literals: &[u32], rules: FloatRules) -> Option<Value> {
    let &first = ids.first()?;
    match inst.op {
        Op::CopyObject => Some(first),
        Op::CopyLogical if module.values.ty(first) == inst.ty => Some(first),
        Op::CopyLogical => None,
        Op::Bitcast => bitcast(module, inst.ty, first),
        Op::Select => select(module, ids.try_into().ok()?),
        Op::CompositeExtract => extract(module, inst.ty, first, literals),
        Op::CompositeConstruct => construct(module, inst.ty, ids),
        _ if !ids.iter().all(|&id| module.values.is_constant(id)) || inst.attrs != Attrs::NONE => None,
        Op::Any | Op::All if module.types.is_vector(module.values.ty(first)) => reduce(module, inst.op, first),
        Op::VectorTimesScalar => componentwise(module, Inst { op: Op::FMul, ..inst }, ids, rules),
        Op::UnpackHalf2x16 => unpack_halves(module, inst.ty, first),
        _ => componentwise(module, inst, ids, rules),
    }
}

/// One component of a constant vector. A scalar stands for all components.
fn lane_bits(module: &Module, constant: Value, lane: usize) -> Option<u64> {
    let values = &module.values;
    values.bits(constant).or_else(|| values.bits(*values.ids(constant).get(lane)?))
}

fn from_lanes(module: &mut Module, ty: Type, lanes: &[u64]) -> Value {
    let component = module.types.component(ty);
    let parts: ValueList = lanes.iter().map(|&bits| module.constant(component, bits)).collect();
    if component == ty { parts[0] } else { module.composite(ty, &parts) }
}

fn componentwise(module: &mut Module, inst: Inst, ids: &[Value], rules: FloatRules) -> Option<Value> {
    let shape = module.types.shape(inst.ty).filter(|shape| !module.storage_only.contains(&shape.scalar))?;
    let lane = |lane| evaluate_lane(module, inst, shape.scalar, ids, lane, rules);
    if shape.lanes == 1 {
        return lane(0).map(|bits| module.constant(inst.ty, bits));
    }
    let lanes: SmallVec<[u64; 4]> = (0..shape.lanes.into()).map(lane).collect::<Option<_>>()?;
    Some(from_lanes(module, inst.ty, &lanes))
}

fn evaluate_lane(
    module: &Module,
    inst: Inst,
    result: Scalar,
    ids: &[Value],
    lane: usize,
    rules: FloatRules,
) -> Option<u64> {
    const MOST_OPERANDS: usize = 4;
    let mut operands = [(result, 0); MOST_OPERANDS];
    let operands = operands.get_mut(..ids.len())?;
    for (operand, &id) in operands.iter_mut().zip(ids) {
        *operand = (module.types.shape(module.values.ty(id))?.scalar, lane_bits(module, id, lane)?);
    }
    let truncates = result.kind == ScalarKind::Float && module.float_controls.round_toward_zero & result.bits != 0;
    let bits = match eval::evaluate(inst.op, result, operands)? {
        Evaluated::Exact(bits) => bits,
        Evaluated::Rounded(bits) if !truncates => bits,
        Evaluated::Approximate(bits) if rules.permit(inst.flags, Flags::REASSOCIATE) => bits,
        _ => return None,
    };
    let takes_nan = matches!(inst.op.signature(), Some(Signature::Test(_)))
        || matches!(inst.op, Op::Saturate | Op::ConvertFToUSat | Op::ConvertFToSSat | Op::NMin | Op::NMax);
    let only_sign = matches!(inst.op, Op::FNegate | Op::FAbs);
    let is_portable = |&(ty, bits): &Operand| {
        ty.kind != ScalarKind::Float || !is_denormal(ty, bits) && (takes_nan || !is_nan(ty, bits))
    };
    let is_alike_everywhere = only_sign || (operands.iter().all(is_portable) && is_portable(&(result, bits)));
    if is_alike_everywhere { Some(bits) } else { None }
}

fn is_nan(ty: Scalar, bits: u64) -> bool {
    ty.kind == ScalarKind::Float && float_from_bits(bits, ty.bits).is_nan()
}

fn is_denormal(ty: Scalar, bits: u64) -> bool {
    let fraction_bits = match ty.bits {
        16 => half::f16::MANTISSA_DIGITS,
        32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    } - 1;
    ty.kind == ScalarKind::Float && (1..1 << fraction_bits).contains(&(bits & !ty.sign_bit()))
}

fn reduce(module: &mut Module, op: Op, vector: Value) -> Option<Value> {
    let lanes = module.values.ids(vector).iter().map(|&lane| module.values.bits(lane));
    let set: u64 = lanes.sum::<Option<u64>>()?;
    let truth = if op == Op::Any { set > 0 } else { set == module.values.ids(vector).len() as u64 };
    Some(module.bool(truth))
}

fn unpack_halves(module: &mut Module, ty: Type, packed: Value) -> Option<Value> {
    const HALF: Scalar = Scalar { kind: ScalarKind::Float, bits: 16 };
    if module.types.lanes(ty) != 2 || module.types.component(ty) != Type::F32 {
        return None;
    }
    let packed = module.values.bits(packed)?;
    let halves = [packed & HALF.mask(), packed >> 16];
    if halves.iter().any(|&half| is_nan(HALF, half) || is_denormal(HALF, half)) {
        return None;
    }
    let lanes = halves.map(|half| eval::float_to_bits(float_from_bits(half, 16), 32));
    Some(from_lanes(module, ty, &lanes))
}

fn bitcast(module: &mut Module, ty: Type, source: Value) -> Option<Value> {
    let values = &module.values;
    if values.ty(source) == ty {
        return Some(source);
    }
    if let Some([original]) = values.operands_of(source, Op::Bitcast) {
        return if values.ty(original) == ty { Some(original) } else { None };
    }
    if values.is_undef(source) {
        return Some(module.undef(ty));
    }
    if !values.is_constant(source) {
        return None;
    }
    let from = module.types.shape(values.ty(source))?;
    let to = module.types.shape(ty)?;
    if (from.lanes, to.lanes) == (1, 1) {
        return values.bits(source).map(|bits| module.constant(ty, bits));
    }
    let mut bytes = SmallVec::<[u8; 32]>::new();
    for lane in 0..from.lanes.into() {
        bytes.extend_from_slice(&lane_bits(module, source, lane)?.to_le_bytes()[..usize::from(from.scalar.bits / 8)]);
    }
    let lane_from = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let lanes: SmallVec<[u64; 4]> = bytes.chunks(usize::from(to.scalar.bits / 8).max(1)).map(lane_from).collect();
    if lanes.len() != usize::from(to.lanes) {
        return None;
    }
    Some(from_lanes(module, ty, &lanes))
}

fn select(module: &Module, [condition, if_true, if_false]: [Value; 3]) -> Option<Value> {
    match module.values.splat_bits(condition) {
        Some(0) => Some(if_false),
        Some(_) => Some(if_true),
        None if if_true == if_false || module.values.is_undef(if_false) => Some(if_true),
        None if module.values.is_undef(if_true) => Some(if_false),
        None => None,
    }
}

fn extract(module: &mut Module, ty: Type, mut composite: Value, path: &[u32]) -> Option<Value> {
    for &index in path {
        let values = &module.values;
        composite = match values.op(composite) {
            Op::Undef => return Some(module.undef(ty)),
            Op::ConstantNull => return Some(module.zero(ty)),
            // A vector may be built of smaller vectors.
            Op::ConstantComposite | Op::CompositeConstruct
                if module.part_count(values.ty(composite)) == Some(values.ids(composite).len() as u32) =>
            {
                *values.ids(composite).get(index as usize)?
            }
            _ => return None,
        };
    }
    Some(composite)
}

fn construct(module: &mut Module, ty: Type, ids: &[Value]) -> Option<Value> {
    let values = &module.values;
    if !ids.iter().all(|&id| values.is_constant(id) || values.is_undef(id)) {
        return None;
    }
    if ids.iter().all(|&id| values.is_undef(id)) {
        return Some(module.undef(ty));
    }
    let mut parts = ValueList::new();
    for &id in ids {
        let part = module.values.ty(id);
        if !module.types.is_vector(ty) || !module.types.is_vector(part) {
            parts.push(id);
        } else if module.values.is_undef(id) {
            let lane = module.undef(module.types.component(ty));
            parts.extend(std::iter::repeat_n(lane, module.types.lanes(part) as usize));
        } else {
            parts.extend_from_slice(module.values.ids(id));
        }
    }
    if module.part_count(ty) != Some(parts.len() as u32) {
        return None;
    }
    Some(module.composite(ty, &parts))
}
