//! What is known of each value, and how an instruction's range follows from those of its operands.
//!
//! Only 32-bit integers and floats have ranges. That of a vector covers all of its components.

use relume_ir::analysis::Table;
use relume_ir::spirv::BuiltIn;
use relume_ir::{Flags, Module, Op, ScalarKind, Type, Value};

use super::intervals::{Floats, Words};

/// No subgroup is larger.
const MAX_SUBGROUP_SIZE: i64 = 128;
/// Beyond this, floats could not tell pixels apart.
const MAX_FRAMEBUFFER_SIZE: f64 = (1 << 24) as f64;

#[derive(Clone, Copy, Debug, Default)]
pub enum Range {
    #[default]
    Unknown,
    Words(Words),
    Floats(Floats),
}

#[derive(Debug, Default)]
pub struct Ranges {
    known: Table<Value, Range>,
    /// What [`assume`](Self::assume) has replaced, in order.
    replaced: Vec<(Value, Range)>,
    workgroup_size: Option<[u32; 3]>,
    /// Most code has no use for the ranges of floats.
    pub follows_floats: bool,
}

/// The kind of a type's components, if they have 32 bits.
pub fn kind_of(module: &Module, ty: Type) -> Option<ScalarKind> {
    let scalar = module.types.shape(ty)?.scalar;
    if scalar.bits == 32 { Some(scalar.kind) } else { None }
}

/// The size that every entry point has, if no specialization can change it.
fn fixed_workgroup_size(module: &Module) -> Option<[u32; 3]> {
    let [entry] = module.entry_points.as_slice() else { return None };
    let mut constants = module.workgroup_size_constants(entry).into_iter().flatten();
    if constants.all(|constant| module.values.is_constant(constant)) { module.workgroup_size(entry) } else { None }
}

impl Ranges {
    pub fn start(&mut self, module: &Module) {
        self.known.reset(module.values.count(), Range::Unknown);
        self.replaced.clear();
        self.workgroup_size = fixed_workgroup_size(module);
    }

    /// Records what holds wherever the value is defined.
    pub fn define(&mut self, module: &Module, value: Value, range: Range) {
        self.known.grow(module.values.count(), Range::Unknown);
        self.known[value] = range;
    }

    /// Records what holds until it is [forgotten](Self::forget_since).
    pub fn assume(&mut self, value: Value, words: Words) {
        if let Some(&old) = self.known.get(value) {
            self.replaced.push((value, old));
            self.known[value] = Range::Words(words);
        }
    }

    pub fn mark(&self) -> usize {
        self.replaced.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for (value, old) in self.replaced.drain(mark..).rev() {
            self.known[value] = old;
        }
    }

    pub fn words(&self, module: &Module, value: Value) -> Words {
        match (self.known.get(value), module.values.splat_bits(value)) {
            (_, Some(bits)) if kind_of(module, module.values.ty(value)) == Some(ScalarKind::Int) => {
                Words::exactly(bits as u32)
            }
            (Some(&Range::Words(words)), _) => words,
            _ => Words::UNSIGNED,
        }
    }

    pub fn floats(&self, module: &Module, value: Value) -> Floats {
        match (self.known.get(value), module.values.splat_bits(value)) {
            (_, Some(bits)) if kind_of(module, module.values.ty(value)) == Some(ScalarKind::Float) => {
                Floats::exactly(f32::from_bits(bits as u32))
            }
            (Some(&Range::Floats(floats)), _) => floats,
            _ => Floats::ALL,
        }
    }

    /// The range that covers some values, whose components are those of `ty`.
    pub fn hull(&self, module: &Module, ty: Type, values: impl Iterator<Item = Value>) -> Range {
        let hull = match kind_of(module, ty) {
            Some(ScalarKind::Int) => values.map(|it| self.words(module, it)).reduce(Words::hull).map(Range::Words),
            Some(ScalarKind::Float) => values.map(|it| self.floats(module, it)).reduce(Floats::hull).map(Range::Floats),
            _ => None,
        };
        hull.unwrap_or_default()
    }

    /// The range of an instruction's result.
    pub fn evaluate(&self, module: &Module, value: Value) -> Range {
        let inst = module.values[value];
        let ids = module.values.ids(value);
        let Some(kind) = kind_of(module, inst.ty) else { return Range::Unknown };
        if kind == ScalarKind::Float && !self.follows_floats {
            return Range::Unknown;
        }
        // The device may compute it in 16 bits.
        if inst.flags.contains(Flags::RELAXED_PRECISION) {
            return Range::Unknown;
        }
        if let Some(range) = self.built_in(module, value) {
            return range;
        }
        let hull = |sources: &[Value]| self.hull(module, inst.ty, sources.iter().copied());
        match inst.op {
            Op::Select => hull(&ids[1..]),
            Op::CompositeExtract | Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle => hull(ids),
            _ if kind == ScalarKind::Int => self.integer(module, inst.op, ids).map_or(Range::Unknown, Range::Words),
            _ => self.float(module, inst.op, ids).map_or(Range::Unknown, Range::Floats),
        }
    }

    /// The range of a load of an id or of a pixel's position, or of a component of one.
    fn built_in(&self, module: &Module, value: Value) -> Option<Range> {
        let values = &module.values;
        let (variable, component) = match (values.op(value), values.ids(value), values.literals(value)) {
            (Op::CompositeExtract, &[whole], &[index]) => {
                (values.operands_of::<1>(whole, Op::Load)?[0], Some(index.into()))
            }
            (Op::Load, &[pointer], _) => match values.operands_of(pointer, Op::AccessChain) {
                Some([variable, index]) => (variable, values.bits(index)),
                None => (pointer, None),
            },
            _ => return None,
        };
        if values.op(variable) != Op::Variable {
            return None;
        }
        let sizes = self.workgroup_size.map(|sizes| sizes.map(i64::from));
        let count = match (module.built_in(variable)?, component) {
            (BuiltIn::FragCoord, Some(0 | 1)) => {
                return Some(Range::Floats(Floats::between(0.0, MAX_FRAMEBUFFER_SIZE)));
            }
            (BuiltIn::LocalInvocationId, Some(component)) => *sizes?.get(component as usize)?,
            (BuiltIn::LocalInvocationId, None) => sizes?.into_iter().max()?,
            (BuiltIn::LocalInvocationIndex | BuiltIn::SubgroupId, _) => sizes?.into_iter().fold(1, i64::saturating_mul),
            (BuiltIn::SubgroupLocalInvocationId, _) => MAX_SUBGROUP_SIZE,
            _ => return None,
        };
        Some(Range::Words(Words::up_to(count.max(1) - 1)))
    }

    fn integer(&self, module: &Module, op: Op, ids: &[Value]) -> Option<Words> {
        use Op::*;
        let source = module.types.shape(module.values.ty(*ids.first()?))?.scalar;
        let operand = |slot: usize| self.words(module, ids[slot]);
        let unsigned = |slot| operand(slot).unsigned();
        let signed = |slot| operand(slot).signed();
        let count = |slot| Some(unsigned(slot)).filter(|count: &Words| count.high < 32);
        let divisor = || Some(unsigned(1)).filter(|divisor| divisor.low > 0);
        Some(match op {
            ConvertFToU | ConvertFToUSat => self.floats(module, ids[0]).truncated(false)?,
            ConvertFToS | ConvertFToSSat => self.floats(module, ids[0]).truncated(true)?,
            UConvert if source.bits < 32 => Words::up_to(source.mask() as i64),
            BitCount => Words::up_to(source.bits.into()),
            _ if source.kind != ScalarKind::Int || source.bits != 32 => return None,
            Bitcast => operand(0),
            IAdd => operand(0).combine(operand(1), i64::saturating_add),
            ISub => operand(0).combine(operand(1), i64::saturating_sub),
            IMul => operand(0).combine(operand(1), i64::saturating_mul),
            UDiv => unsigned(0).combine(divisor()?, |a, b| a / b),
            UMod => Words::up_to(unsigned(0).high.min(divisor()?.high - 1)),
            ShiftLeftLogical => operand(0).combine(count(1)?, |a, count| a << count),
            ShiftRightLogical => unsigned(0).combine(count(1)?, |a, count| a >> count),
            ShiftRightArithmetic => signed(0).combine(count(1)?, |a, count| a >> count),
            BitwiseAnd => Words::up_to(unsigned(0).high.min(unsigned(1).high)),
            BitwiseOr | BitwiseXor => {
                let sum = unsigned(0).high + unsigned(1).high;
                Words::up_to(sum.min(operand(0).bits() | operand(1).bits()))
            }
            BitFieldUExtract => {
                let offset = count(1)?;
                let width = count(2).filter(|width| offset.high + width.high <= 32)?;
                Words::up_to((unsigned(0).high >> offset.low).min((1 << width.high) - 1))
            }
            UMin => unsigned(0).combine(unsigned(1), i64::min),
            UMax => unsigned(0).combine(unsigned(1), i64::max),
            SMin => signed(0).combine(signed(1), i64::min),
            SMax => signed(0).combine(signed(1), i64::max),
            _ => return None,
        })
    }

    fn float(&self, module: &Module, op: Op, ids: &[Value]) -> Option<Floats> {
        use Op::*;
        let operand = |slot: usize| self.floats(module, ids[slot]);
        let unit = Floats::between(0.0, 1.0);
        Some(match op {
            ConvertUToF | ConvertSToF if kind_of(module, module.values.ty(ids[0])).is_some() => {
                let words = self.words(module, ids[0]).read(op == ConvertSToF);
                let exact = Floats::between(words.low as f64, words.high as f64);
                exact.rounded(exact.magnitude())
            }
            FAdd => operand(0).plus(operand(1)),
            FSub => operand(0).plus(operand(1).negated()),
            FMul | VectorTimesScalar => operand(0).times(operand(1)),
            Fma => operand(0).times(operand(1)).plus(operand(2)),
            FNegate => operand(0).negated(),
            FAbs => Floats { low: 0.0, high: operand(0).magnitude(), ..operand(0) },
            Floor | Ceil | Trunc | Round | RoundEven => {
                let number = operand(0);
                // The slack below a bound of 0 must not become -1, unless the operation rounds down.
                let low = match op {
                    Floor => number.low.floor(),
                    Trunc => number.low.trunc(),
                    _ => (number.low - 0.5).ceil(),
                };
                Floats { low, high: number.high.ceil(), ..number }
            }
            NMax => operand(0).max(operand(1)),
            NMin => operand(0).min(operand(1)),
            NClamp if operand(1).high <= operand(2).low => operand(0).max(operand(1)).min(operand(2)),
            Saturate => unit,
            UnpackUnorm4x8 | UnpackUnorm2x16 => unit.rounded(1.0),
            _ => return None,
        })
    }
}
