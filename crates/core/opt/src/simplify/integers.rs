//! Rules for integers. Arithmetic wraps, and no rule moves a negation or a constant across a division.

use relume_ir::eval::evaluate;
use relume_ir::{Inst, Op, Origin, Scalar, ScalarKind, Signature, Type, Value, ValueList};

use super::Sweep;

/// How far [`Sweep::possible_bits`] looks.
const KNOWN_BITS_DEPTH: u32 = 4;

impl Sweep<'_> {
    pub(super) fn integers(&mut self, inst: Inst, ids: &[Value]) -> Option<Value> {
        if let Some(uncast) = self.without_sign_casts(inst.op, ids) {
            return Some(self.emit(inst.op, inst.ty, &uncast));
        }
        let ty = inst.ty;
        let scalar = self.module.types.shape(self.ty(ids[0]))?.scalar;
        let result = match *ids {
            [a] => self.integer_unary(inst.op, ty, a)?,
            [a, b] if matches!(inst.op.signature(), Some(Signature::Test(_))) => {
                self.comparison(inst.op, ty, scalar, a, b)?
            }
            [a, b] => match self.bits(b) {
                Some(k) => self
                    .identity(inst.op, ty, scalar, a, k)
                    .or_else(|| self.combine_constants(inst.op, ty, scalar, a, k))?,
                None => self.cancel(inst.op, ty, a, b)?,
            },
            [word, offset, count] if inst.op == Op::BitFieldUExtract => self.field(ty, scalar, word, offset, count)?,
            _ => return None,
        };
        Some(self.retyped(ty, result))
    }

    /// Takes a field from the part of a word that supplies it.
    fn field(&mut self, ty: Type, scalar: Scalar, word: Value, offset: Value, count: Value) -> Option<Value> {
        let start = self.bits(offset)?;
        let width = self.bits(count)?;
        if width >= scalar.bits.into() || start > u64::from(scalar.bits) - width || width == 0 {
            return None;
        }
        let mask = (1 << width) - 1;
        if let Some((source, shift)) = self.with_constant(word, Op::ShiftLeftLogical)
            && shift == start
        {
            return Some(self.emit_constant(Op::BitwiseAnd, ty, source, mask));
        }
        let [a, b] = self.operands(word, Op::BitwiseOr)?;
        let [_, supplier] =
            [[a, b], [b, a]].into_iter().find(|&[idle, _]| self.possible_bits(idle, scalar) & (mask << start) == 0)?;
        let supplier = self.retyped(ty, supplier);
        Some(self.emit(Op::BitFieldUExtract, ty, &[supplier, offset, count]))
    }

    /// Most core operations take operands of either sign.
    fn without_sign_casts(&self, op: Op, ids: &[Value]) -> Option<ValueList> {
        if ids.iter().all(|&id| self.op(id) != Op::Bitcast) {
            return None;
        }
        let needs_own_type =
            matches!(op, Op::UDiv | Op::UMod | Op::BitReverse) || !matches!(op.origin(), Origin::Core(_));
        let shape = |value| self.module.types.shape(self.ty(value));
        let uncast = |id: Value| {
            self.operands(id, Op::Bitcast).map(|[source]| source).filter(|&source| shape(source) == shape(id))
        };
        if needs_own_type || ids.iter().all(|&id| uncast(id).is_none()) {
            return None;
        }
        Some(ids.iter().map(|&id| uncast(id).unwrap_or(id)).collect())
    }

    fn integer_unary(&mut self, op: Op, ty: Type, a: Value) -> Option<Value> {
        use Op::*;
        let inner = self.op(a);
        let [x] = self.operands(a, inner)?;
        match (op, inner) {
            // --x = ~~x = x
            (SNegate, SNegate) | (Not, Not) | (BitReverse, BitReverse) => Some(x),
            (SAbs, SAbs) => Some(a),
            // Widening and narrowing again gives the original.
            (UConvert | SConvert, UConvert | SConvert) => {
                let shape = |ty| self.module.types.shape(ty);
                let is_widened = shape(self.ty(a))?.scalar.bits > shape(ty)?.scalar.bits;
                let may_cast = shape(self.ty(x)) == shape(ty) && !self.module.is_storage_only(ty);
                if is_widened && (self.ty(x) == ty || may_cast) { Some(x) } else { None }
            }
            _ => None,
        }
    }

    fn comparison(&mut self, op: Op, ty: Type, scalar: Scalar, a: Value, b: Value) -> Option<Value> {
        use Op::*;
        let truth = match (op, self.bits(b)) {
            // x == x, x <= x
            _ if a == b => {
                matches!(op, IEqual | ULessThanEqual | UGreaterThanEqual | SLessThanEqual | SGreaterThanEqual)
            }
            // No unsigned number lies below 0 or above the bits that it can have.
            (ULessThan | UGreaterThanEqual, Some(0)) => op == UGreaterThanEqual,
            (ULessThan | UGreaterThanEqual, Some(k)) if self.possible_bits(a, scalar) < k => op == ULessThan,
            (UGreaterThan | ULessThanEqual, Some(k)) if self.possible_bits(a, scalar) <= k => op == ULessThanEqual,
            (IEqual | INotEqual, Some(k)) if k & !self.possible_bits(a, scalar) != 0 => op == INotEqual,
            // (x - y == 0) = (x ^ y == 0) = (x == y)
            (IEqual | INotEqual, Some(0)) => {
                let operands: [Value; 2] = self.operands(a, ISub).or(self.operands(a, BitwiseXor))?;
                return Some(self.emit(op, ty, &operands));
            }
            _ => return None,
        };
        Some(self.module.constant(ty, truth.into()))
    }

    fn identity(&mut self, op: Op, ty: Type, scalar: Scalar, a: Value, k: u64) -> Option<Value> {
        use Op::*;
        let ones = scalar.mask();
        match (op, k) {
            (
                IAdd | ISub | BitwiseOr | BitwiseXor | ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic
                | UMax,
                0,
            ) => Some(a),
            (IMul | UDiv | SDiv, 1) => Some(a),
            (IMul | UMin, 0) | (UMod | SRem | SMod, 1) => Some(self.module.constant(ty, 0)),
            (BitwiseOr | UMax, _) if k == ones => Some(self.module.constant(ty, ones)),
            (BitwiseXor, _) if k == ones => Some(self.emit(Not, ty, &[a])),
            (IMul, _) if k == ones => Some(self.emit(SNegate, ty, &[a])),
            // A mask that keeps every bit that can be set does nothing, and one that keeps none gives 0.
            (BitwiseAnd, _) => match self.possible_bits(a, scalar) {
                possible if possible & !k == 0 => Some(a),
                possible if possible & k == 0 => Some(self.module.constant(ty, 0)),
                _ => None,
            },
            (ShiftRightLogical, _) if k < scalar.bits.into() && self.possible_bits(a, scalar) >> k == 0 => {
                Some(self.module.constant(ty, 0))
            }
            (UMin, _) if self.possible_bits(a, scalar) <= k => Some(a),
            _ => None,
        }
    }

    /// (x op j) op k = x op (j op k), and the like
    fn combine_constants(&mut self, op: Op, ty: Type, scalar: Scalar, a: Value, k: u64) -> Option<Value> {
        use Op::*;
        let inner = self.op(a);
        let width = u64::from(scalar.bits);
        let (x, j) = self.with_constant(a, inner)?;
        let signed = |op, bits: u64| if op == ISub { bits.wrapping_neg() } else { bits };
        if let Some(offset) = self.offset_index(op, ty, scalar, a, k) {
            return Some(offset);
        }
        let (op, bits) = match (inner, op) {
            (IAdd | ISub, IAdd | ISub) => match signed(inner, j).wrapping_add(signed(op, k)) {
                sum if scalar.signed(sum) < 0 => (ISub, sum.wrapping_neg()),
                sum => (IAdd, sum),
            },
            (IMul, IMul) | (BitwiseAnd, BitwiseAnd) | (BitwiseOr, BitwiseOr) | (BitwiseXor, BitwiseXor) => {
                (op, evaluate(op, scalar, &[(scalar, j), (scalar, k)])?.bits()?)
            }
            // (x | j) & k = x & k, where the mask drops j
            (BitwiseOr | BitwiseXor, BitwiseAnd) if j & k == 0 => (op, k),
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, _)
                if inner == op && j < width && k < width - j =>
            {
                (op, j + k)
            }
            // (x << k) >> k, (x >> k) << k and (x << k) / 2^k clear k bits.
            (ShiftLeftLogical, ShiftRightLogical) if j == k && k < width => (BitwiseAnd, scalar.mask() >> k),
            (ShiftRightLogical, ShiftLeftLogical) if j == k && k < width => (BitwiseAnd, scalar.mask() << k),
            (ShiftLeftLogical, UDiv) if j < width && k == 1 << j => (BitwiseAnd, scalar.mask() >> j),
            (ShiftLeftLogical, IMul) if j < width => (IMul, k << j),
            (IMul, ShiftLeftLogical) if k < width => (IMul, j << k),
            _ => return None,
        };
        Some(self.emit_constant(op, ty, x, bits))
    }

    /// (x + j) >> k = (x >> k) + (j >> k), and (x + j) & k = (x & k) + j, where the sum carries nothing. Neighbouring
    /// words then have one base, which lets a driver merge their accesses.
    fn offset_index(&mut self, op: Op, ty: Type, scalar: Scalar, sum: Value, k: u64) -> Option<Value> {
        let (x, j) = self.with_constant(sum, Op::IAdd).or(self.with_constant(sum, Op::BitwiseOr))?;
        let offset = match op {
            Op::ShiftRightLogical if k < scalar.bits.into() => j >> k,
            Op::BitwiseAnd if j & !k == 0 => j,
            _ => return None,
        };
        if self.possible_bits(x, scalar) & j != 0 {
            return None;
        }
        let base = self.emit_constant(op, ty, x, k);
        Some(self.emit_constant(Op::IAdd, ty, base, offset))
    }

    fn cancel(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        use Op::*;
        let other_than = |[x, y]: [Value; 2], known| {
            if x == known {
                Some(y)
            } else if y == known {
                Some(x)
            } else {
                None
            }
        };
        match op {
            BitwiseAnd | BitwiseOr | UMin | UMax | SMin | SMax if a == b => Some(a),
            ISub | BitwiseXor if a == b => Some(self.module.constant(ty, 0)),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic if self.bits(a) == Some(0) => Some(a),
            ISub if self.bits(a) == Some(0) => Some(self.emit(SNegate, ty, &[b])),
            // a + -x = a - x, a - -x = a + x
            IAdd | ISub if self.op(b) == SNegate => {
                let [x] = self.operands(b, SNegate)?;
                Some(self.emit(if op == IAdd { ISub } else { IAdd }, ty, &[a, x]))
            }
            IAdd if self.op(a) == SNegate => self.operands(a, SNegate).map(|[x]| self.emit(ISub, ty, &[b, x])),
            // (x - b) + b = (x + b) - b = (x ^ b) ^ b = x
            IAdd => self.operands(a, ISub).filter(|&[_, y]| y == b).map(|[x, _]| x),
            ISub => other_than(self.operands(a, IAdd)?, b),
            BitwiseXor => other_than(self.operands(a, BitwiseXor)?, b),
            _ => None,
        }
    }

    /// The bits that can be set in any component of an integer.
    pub(super) fn possible_bits(&self, value: Value, scalar: Scalar) -> u64 {
        self.possible_bits_within(value, scalar, KNOWN_BITS_DEPTH) & scalar.mask()
    }

    fn possible_bits_within(&self, value: Value, scalar: Scalar, depth: u32) -> u64 {
        let all = scalar.mask();
        if let Some(bits) = self.bits(value) {
            return bits;
        }
        let Some(depth) = depth.checked_sub(1) else { return all };
        let ids = self.module.values.ids(value);
        let of = |slot: usize| self.possible_bits_within(ids[slot], scalar, depth) & all;
        let count = |slot: usize| self.bits(ids[slot]).filter(|&count| count < scalar.bits.into());
        let unless_all = |first: u64, rest: &dyn Fn(u64) -> u64| if first == all { all } else { rest(first) };
        let up_to = |highest: u64| u64::MAX.unbounded_shr(highest.leading_zeros());
        let source = || {
            self.module
                .types
                .shape(self.ty(ids[0]))
                .map(|shape| shape.scalar)
                .filter(|source| source.kind == ScalarKind::Int)
        };
        match self.op(value) {
            Op::BitwiseAnd => of(0) & of(1),
            Op::BitwiseOr | Op::BitwiseXor => unless_all(of(0), &|a| a | of(1)),
            Op::Select => unless_all(of(1), &|a| a | of(2)),
            Op::ShiftLeftLogical => count(1).map_or(all, |count| of(0) << count),
            Op::ShiftRightLogical => count(1).map_or(all, |count| of(0) >> count),
            Op::BitFieldUExtract => count(2).map_or(all, |count| (1 << count) - 1),
            Op::UMin => up_to(of(0).min(of(1))),
            Op::UConvert => source().map_or(all, Scalar::mask),
            // A sum or product is bounded by those of the bounds, and keeps the low zeros of its operands.
            Op::IAdd => unless_all(of(0), &|a| {
                let b = of(1);
                up_to(a.saturating_add(b)) & u64::MAX.unbounded_shl((a | b).trailing_zeros())
            }),
            Op::IMul => {
                let a = of(0);
                let b = of(1);
                up_to(a.saturating_mul(b)) & u64::MAX.unbounded_shl(a.trailing_zeros() + b.trailing_zeros())
            }
            _ => all,
        }
    }
}
