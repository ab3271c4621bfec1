//! The instructions that compute 32-bit components from registers alone.
//!
//! An instruction becomes one vector operation or one scalar operation for each component, whichever is shorter.

use relume_ir::{Op, Result, Type, Value};

use super::Lifter;
use super::operands::letter_type;
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::{Lane, Lanes};
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::Mask;
use crate::emit::Emitter;

/// Lanes, and the type that they are to be read as.
pub(super) type Source = (Lanes, Type);

/// An opcode that is one operation of the IR.
enum Direct {
    Unary(Op),
    Binary(Op),
    Comparison(Op),
    Shift(Op),
    Conversion(Op, Type),
    Derivative(Op),
}

fn direct(opcode: Opcode) -> Option<Direct> {
    use {Direct::*, Opcode::*};
    Some(match opcode {
        Add => Binary(Op::FAdd),
        Div => Binary(Op::FDiv),
        Min => Binary(Op::NMin),
        Max => Binary(Op::NMax),
        Exp => Unary(Op::Exp2),
        Log => Unary(Op::Log2),
        Sqrt => Unary(Op::Sqrt),
        Rsq => Unary(Op::InverseSqrt),
        RoundNe => Unary(Op::RoundEven),
        RoundNi => Unary(Op::Floor),
        RoundPi => Unary(Op::Ceil),
        RoundZ => Unary(Op::Trunc),
        Eq => Comparison(Op::FOrdEqual),
        Ne => Comparison(Op::FUnordNotEqual),
        Lt => Comparison(Op::FOrdLessThan),
        Ge => Comparison(Op::FOrdGreaterThanEqual),
        Iadd => Binary(Op::IAdd),
        Imin => Binary(Op::SMin),
        Imax => Binary(Op::SMax),
        Umin => Binary(Op::UMin),
        Umax => Binary(Op::UMax),
        Ineg => Unary(Op::SNegate),
        And => Binary(Op::BitwiseAnd),
        Or => Binary(Op::BitwiseOr),
        Xor => Binary(Op::BitwiseXor),
        Not => Unary(Op::Not),
        Countbits => Unary(Op::BitCount),
        Bfrev => Unary(Op::BitReverse),
        FirstbitLo => Unary(Op::FindILsb),
        Ishl => Shift(Op::ShiftLeftLogical),
        Ishr => Shift(Op::ShiftRightArithmetic),
        Ushr => Shift(Op::ShiftRightLogical),
        Ieq => Comparison(Op::IEqual),
        Ine => Comparison(Op::INotEqual),
        Ilt => Comparison(Op::SLessThan),
        Ige => Comparison(Op::SGreaterThanEqual),
        Ult => Comparison(Op::ULessThan),
        Uge => Comparison(Op::UGreaterThanEqual),
        Itof => Conversion(Op::ConvertSToF, Type::F32),
        Utof => Conversion(Op::ConvertUToF, Type::F32),
        Ftoi => Conversion(Op::ConvertFToSSat, Type::U32),
        Ftou => Conversion(Op::ConvertFToUSat, Type::U32),
        DerivRtx | DerivRtxCoarse => Derivative(Op::DPdxCoarse),
        DerivRty | DerivRtyCoarse => Derivative(Op::DPdyCoarse),
        DerivRtxFine => Derivative(Op::DPdxFine),
        DerivRtyFine => Derivative(Op::DPdyFine),
        _ => return None,
    })
}

impl Lifter<'_, '_, '_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<()> {
        let Some(destination) = instruction.destinations().first() else {
            return Err(instruction.opcode.unsupported());
        };
        let first = self.result(instruction, 0, destination.mask())?;
        // Both results are computed before either is written, since a destination may be a source too.
        if let Some(destination) = instruction.destinations().get(1) {
            let second = self.result(instruction, 1, destination.mask())?;
            self.write(instruction, 0, first)?;
            return self.write(instruction, 1, second);
        }
        self.write(instruction, 0, first)
    }

    /// Applies an operation that works on scalars and on vectors alike.
    pub(super) fn map<const N: usize>(
        &mut self,
        sources: [Source; N],
        operation: impl Fn(&mut Emitter, [Value; N]) -> Value,
    ) -> Lanes {
        if !self.prefers_vectors(&sources) {
            return self.map_scalars(sources, operation);
        }
        let vectors = sources.map(|(lanes, ty)| lanes.gather(&mut self.emitter, ty));
        let result = operation(&mut self.emitter, vectors);
        Lanes::of(&self.emitter, result, sources[0].0.len())
    }

    /// Applies an operation to each component. Components with equal sources share a result.
    fn map_scalars<const N: usize>(
        &mut self,
        sources: [Source; N],
        operation: impl Fn(&mut Emitter, [Value; N]) -> Value,
    ) -> Lanes {
        let mut results = Lanes::EMPTY;
        for index in 0..sources[0].0.len() {
            results.push(if let Some(twin) = earlier_twin(&sources, index) {
                results[twin]
            } else {
                let scalars = sources.map(|(lanes, ty)| lanes[index].scalar(&mut self.emitter, ty));
                let result = operation(&mut self.emitter, scalars);
                Lane::of(&self.emitter, result, 0)
            });
        }
        results
    }

    fn prefers_vectors(&self, sources: &[Source]) -> bool {
        let distinct = (0..sources[0].0.len()).filter(|&index| earlier_twin(sources, index).is_none()).count();
        if distinct <= 1 {
            return false;
        }
        let gathering: usize = sources.iter().map(|(lanes, _)| lanes.gather_cost(&self.emitter)).sum();
        let scattering: usize = sources.iter().map(|(lanes, _)| lanes.scatter_cost()).sum();
        gathering < distinct + scattering
    }

    fn sources<const N: usize>(&mut self, instruction: &Instruction, mask: Mask) -> Result<[Source; N]> {
        let mut sources = [(Lanes::EMPTY, Type::U32); N];
        let operands = instruction.operands.iter().zip(instruction.opcode.operands());
        for (source, (operand, &letter)) in sources.iter_mut().zip(operands.skip(instruction.destinations().len())) {
            let ty = letter_type(letter);
            *source = (self.source(operand, mask, ty)?, ty);
        }
        Ok(sources)
    }

    /// Applies an operation that works on scalars and on vectors alike to the sources of an instruction.
    fn vectors<const N: usize>(
        &mut self,
        instruction: &Instruction,
        mask: Mask,
        operation: impl Fn(&mut Emitter, [Value; N]) -> Value,
    ) -> Result<Lanes> {
        let sources = self.sources(instruction, mask)?;
        Ok(self.map(sources, operation))
    }

    /// Applies an operation that works on scalars only to the sources of an instruction.
    fn each<const N: usize>(
        &mut self,
        instruction: &Instruction,
        mask: Mask,
        operation: impl Fn(&mut Emitter, [Value; N]) -> Value,
    ) -> Result<Lanes> {
        let sources = self.sources(instruction, mask)?;
        Ok(self.map_scalars(sources, operation))
    }

    /// What an instruction gives for the components of the mask of its first or second destination.
    fn result(&mut self, instruction: &Instruction, position: usize, mask: Mask) -> Result<Lanes> {
        use Opcode::*;
        let opcode = instruction.opcode;
        if mask.is_empty() {
            return Ok(Lanes::EMPTY);
        }
        if let Some(direct) = direct(opcode) {
            return self.direct(instruction, mask, direct);
        }
        match opcode {
            Mov => self.source(&instruction.operands[1], mask, Type::F32),
            Movc => self.select(instruction, mask, false),
            Swapc => self.select(instruction, mask, position == 0),
            Mul => self.multiply(instruction, mask),
            Mad => self.vectors(instruction, mask, |emitter, [a, b, c]| emitter.mad(a, b, c)),
            Frc => self.vectors(instruction, mask, |emitter, [a]| emitter.fraction(a)),
            Dp2 => self.dot(instruction, mask, 2),
            Dp3 => self.dot(instruction, mask, 3),
            Dp4 => self.dot(instruction, mask, 4),
            Rcp => self.vectors(instruction, mask, |emitter, [a]| {
                let ty = emitter.ty(a);
                let one = emitter.float(ty, 1.0);
                emitter.binary(Op::FDiv, one, a)
            }),
            Sincos => self.direct(instruction, mask, Direct::Unary([Op::Sin, Op::Cos][position])),
            F32tof16 => {
                self.each(instruction, mask, |emitter, [a]| emitter.emit(Op::PackHalfTowardZero, Type::U32, &[a]))
            }
            F16tof32 => self.each(instruction, mask, |emitter, [a]| emitter.unpack_half(a)),
            _ => self.integer_result(instruction, position, mask),
        }
    }

    fn integer_result(&mut self, instruction: &Instruction, position: usize, mask: Mask) -> Result<Lanes> {
        use Opcode::*;
        let opcode = instruction.opcode;
        let mut extended =
            |op, member: usize| self.each(instruction, mask, |emitter, [a, b]| emitter.extended(op, a, b)[member]);
        match (opcode, position) {
            (Imul, 0) => extended(Op::SMulExtended, 1),
            (Umul, 0) => extended(Op::UMulExtended, 1),
            (Uaddc, _) => extended(Op::IAddCarry, position),
            (Usubb, _) => extended(Op::ISubBorrow, position),
            (Imul | Umul, _) => self.direct(instruction, mask, Direct::Binary(Op::IMul)),
            (Imad | Umad, _) => self.vectors(instruction, mask, |emitter, [a, b, c]| {
                let product = emitter.binary(Op::IMul, a, b);
                emitter.binary(Op::IAdd, product, c)
            }),
            (Udiv, _) => {
                let op = [Op::UDiv, Op::UMod][position];
                self.each(instruction, mask, |emitter, [a, b]| emitter.divide_unsigned(op, a, b))
            }
            (FirstbitHi | FirstbitShi, _) => {
                self.each(instruction, mask, |emitter, [a]| emitter.first_bit_high(a, opcode == FirstbitShi))
            }
            (Ubfe | Ibfe, _) => self.each(instruction, mask, |emitter, [width, offset, value]| {
                emitter.extract_bits(width, offset, value, opcode == Ibfe)
            }),
            (Bfi, _) => self.each(instruction, mask, |emitter, [width, offset, field, base]| {
                emitter.insert_bits(width, offset, field, base)
            }),
            (Msad, _) => self.each(instruction, mask, |emitter, [a, b, sum]| emitter.masked_difference_sum(a, b, sum)),
            (CheckAccessFullyMapped, _) => {
                let status = self.source(&instruction.operands[1], mask, Type::BOOL)?;
                Ok(self.map([(status, Type::BOOL)], |_, [is_mapped]| is_mapped))
            }
            _ => Err(opcode.unsupported()),
        }
    }

    fn direct(&mut self, instruction: &Instruction, mask: Mask, direct: Direct) -> Result<Lanes> {
        match direct {
            Direct::Unary(op) => self.vectors(instruction, mask, |emitter, [a]| emitter.unary(op, a)),
            Direct::Binary(op) => self.vectors(instruction, mask, |emitter, [a, b]| emitter.binary(op, a, b)),
            Direct::Comparison(op) => self.vectors(instruction, mask, |emitter, [a, b]| emitter.compare(op, a, b)),
            Direct::Shift(op) => self.vectors(instruction, mask, |emitter, [a, b]| emitter.wrapping_shift(op, a, b)),
            Direct::Conversion(op, component) => self.vectors(instruction, mask, |emitter, [a]| {
                let source = emitter.ty(a);
                let ty = emitter.types.with_component(source, component);
                emitter.emit(op, ty, &[a])
            }),
            Direct::Derivative(op) => {
                self.emitter.require_quads()?;
                self.direct(instruction, mask, Direct::Unary(op))
            }
        }
    }

    fn multiply(&mut self, instruction: &Instruction, mask: Mask) -> Result<Lanes> {
        let sources @ [(a, _), (b, _)] = self.sources(instruction, mask)?;
        let (vector, factor) = if a.is_splat() { (b, a) } else { (a, b) };
        if !factor.is_splat() || matches!(factor[0], Lane::Bits(_)) || !self.prefers_vectors(&[(vector, Type::F32)]) {
            return Ok(self.map(sources, |emitter, [a, b]| emitter.binary(Op::FMul, a, b)));
        }
        let vector = vector.gather(&mut self.emitter, Type::F32);
        let factor = factor[0].scalar(&mut self.emitter, Type::F32);
        let product = self.emitter.binary(Op::VectorTimesScalar, vector, factor);
        Ok(Lanes::of(&self.emitter, product, a.len()))
    }

    fn dot(&mut self, instruction: &Instruction, mask: Mask, count: usize) -> Result<Lanes> {
        let sources: [Source; 2] = self.sources(instruction, Mask::first(count))?;
        let vectors = sources.map(|(lanes, ty)| lanes.gather(&mut self.emitter, ty));
        let product = self.emitter.emit(Op::Dot, Type::F32, &vectors);
        Ok(Lanes::of(&self.emitter, product, mask.components().count()))
    }

    /// `movc`, or one half of `swapc`. The bits keep the type that they have.
    fn select(&mut self, instruction: &Instruction, mask: Mask, is_reversed: bool) -> Result<Lanes> {
        let [(condition, _), (first, _), (second, _)] = self.sources(instruction, mask)?;
        let ty = match [first, second].map(|arm| arm.common_type(&self.emitter)) {
            [Some(Type::F32), _] | [_, Some(Type::F32)] => Type::F32,
            _ => Type::U32,
        };
        let [if_true, if_false] = if is_reversed { [second, first] } else { [first, second] };
        let sources = [(condition, Type::BOOL), (if_true, ty), (if_false, ty)];
        Ok(self.map(sources, |emitter, [condition, if_true, if_false]| emitter.select(condition, if_true, if_false)))
    }
}

/// An earlier component at which every source has the same lane as at this one.
fn earlier_twin(sources: &[Source], index: usize) -> Option<usize> {
    (0..index).find(|&other| sources.iter().all(|(lanes, _)| lanes[other] == lanes[index]))
}
