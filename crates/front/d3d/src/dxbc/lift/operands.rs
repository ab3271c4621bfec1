//! Reading sources and writing destinations.

use relume_ir::{Error, Op, Result, Type, Value};

use super::Lifter;
use crate::dxbc::declarations::{PhaseKind, VARYING_REGISTERS, special_output_row};
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::{Lane, Lanes};
use crate::dxbc::operand::{File, Index, Mask, Operand};
use crate::dxbc::registers::Bank;
use crate::emit::Handle;
use crate::shader::{Signature, Stage};

/// The type that an operand's letter gives it, or is the likelier one. Integers of both signs are `U32`.
pub(super) fn letter_type(letter: u8) -> Type {
    if matches!(letter, b'f' | b'x') { Type::F32 } else { Type::U32 }
}

/// The components of a register that a source supplies for these components of a result.
pub(super) fn swizzled(operand: &Operand, mask: Mask) -> Mask {
    Mask(mask.components().fold(0, |bits, component| bits | 1 << operand.swizzle(component)))
}

impl Lifter<'_, '_, '_> {
    /// What a source supplies for the components of a mask, with its modifiers applied as suits the type.
    pub(super) fn source(&mut self, operand: &Operand, mask: Mask, ty: Type) -> Result<Lanes> {
        let ty = if ty == Type::BOOL { Type::U32 } else { ty };
        let lanes = self.unmodified(operand, mask, ty)?;
        Ok(self.modify(operand, lanes, ty))
    }

    pub(super) fn modify(&mut self, operand: &Operand, lanes: Lanes, ty: Type) -> Lanes {
        if !operand.has_modifier() {
            return lanes;
        }
        let [absolute, negate] = if ty == Type::F32 { [Op::FAbs, Op::FNegate] } else { [Op::SAbs, Op::SNegate] };
        self.map([(lanes, ty)], |emitter, [value]| {
            let value = if operand.absolute { emitter.unary(absolute, value) } else { value };
            if operand.negate { emitter.unary(negate, value) } else { value }
        })
    }

    /// The first component that a source supplies.
    pub(super) fn scalar(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        Ok(self.source(operand, Mask::X, ty)?[0].scalar(&mut self.emitter, ty))
    }

    /// The first `count` components that a source supplies, and then zeros.
    pub(super) fn scalars<const N: usize>(&mut self, operand: &Operand, count: usize, ty: Type) -> Result<[Value; N]> {
        let lanes = self.source(operand, Mask::first(count), ty)?;
        let zero = self.emitter.zero(ty);
        let scalars = lanes.scatter(&mut self.emitter, Mask::first(count), ty);
        Ok(std::array::from_fn(|component| scalars[component].unwrap_or(zero)))
    }

    /// Like [`source`](Self::source) without the modifiers. Memory that has no type is read as `ty`.
    pub(super) fn unmodified(&mut self, operand: &Operand, mask: Mask, ty: Type) -> Result<Lanes> {
        let needed = swizzled(operand, mask);
        let is_hull = self.state.declarations.shader.stage == Stage::Hull;
        let register = match operand.file {
            File::Immediate | File::Immediate64 => operand.immediate.map(Lane::Bits),
            File::Temporary => self.read_row(self.state.temporaries, operand, needed)?,
            File::ConstantBuffer => self.read_constants(operand, needed, ty)?,
            File::ImmediateConstantBuffer => self.read_immediate_constants(operand)?,
            File::IndexableTemporary => self.read_array(operand)?,
            File::ForkInstanceId | File::JoinInstanceId => self.read_row(self.state.instance, operand, needed)?,
            File::PatchConstant if is_hull => self.read_row(self.state.patch_constants, operand, needed)?,
            File::PatchConstant => self.read_varying(Signature::Patch, operand, needed)?,
            File::Input | File::InputControlPoint => self.read_varying(Signature::Input, operand, needed)?,
            File::OutputControlPoint if is_hull => self.read_varying(Signature::Output, operand, needed)?,
            _ => self.read_system_value(operand)?,
        };
        Ok(Lanes::for_mask(mask, |component| register[operand.swizzle(component)]))
    }

    pub(super) fn index(&mut self, index: Index) -> Result<Value> {
        let Some(relative) = self.state.program.relative(index) else { return Ok(self.emitter.u32(index.offset)) };
        let base = self.scalar(relative, Type::U32)?;
        Ok(self.emitter.add(base, index.offset))
    }

    /// The value of an index, if it is known, and otherwise the code that computes it.
    pub(super) fn row(&mut self, index: Index) -> Result<Row> {
        if index.relative.is_none() {
            return Ok(Row::Known(index.offset));
        }
        let row = self.index(index)?;
        Ok(self.emitter.values.bits(row).map_or(Row::Computed(row), |bits| Row::Known(bits as u32)))
    }

    pub(super) fn handle(&mut self, operand: &Operand) -> Result<Handle> {
        let (range, view) = self.state.declarations.resources.get(operand)?;
        let program = self.state.program;
        if operand.indices[0].relative.is_some() {
            return Err(Error::unsupported("indexing resources before shader model 5.1 needs class linkage"));
        }
        // With ranges, the register follows the id of its range.
        let index = operand.indices[usize::from(program.has_ranges())];
        let is_non_uniform = operand.non_uniform || program.relative(index).is_some_and(|inner| inner.non_uniform);
        let register = self.index(index)?;
        self.emitter.handle(range, view, register, is_non_uniform)
    }

    fn read_constants(&mut self, operand: &Operand, needed: Mask, ty: Type) -> Result<[Lane; 4]> {
        let handle = self.handle(operand)?;
        let row = self.index(operand.indices[1 + usize::from(self.state.program.has_ranges())])?;
        let components = self.emitter.load_constants(&handle, row, ty, needed.0)?;
        Ok(components.map(|component| Lane::of(&self.emitter, component, 0)))
    }

    fn read_row(&mut self, bank: Bank, operand: &Operand, needed: Mask) -> Result<[Lane; 4]> {
        let mut register = [Lane::Bits(0); 4];
        let row = self.row(operand.indices[0])?;
        for component in needed.components() {
            register[component] = match row {
                Row::Known(row) => {
                    let slot = bank.slot(row, component).ok_or_else(|| operand.undeclared())?;
                    self.state.registers.read(&mut self.emitter, slot)
                }
                Row::Computed(row) if operand.file == File::PatchConstant => {
                    self.choose(Signature::Patch, row, |lifter, row| {
                        let slot = bank.slot(row, component);
                        Ok(slot.map(|slot| lifter.state.registers.read(&mut lifter.emitter, slot)))
                    })?
                }
                Row::Computed(_) => return Err(not_indexable(operand)),
            };
        }
        Ok(register)
    }

    /// Writes one lane for each component of a destination's mask, and saturates if the instruction says so.
    pub(super) fn write(&mut self, instruction: &Instruction, position: usize, mut lanes: Lanes) -> Result<()> {
        if instruction.saturates() && matches!(instruction.opcode.operands()[position], b'F' | b'X') {
            lanes = self.map([(lanes, Type::F32)], |emitter, [value]| emitter.unary(Op::Saturate, value));
        }
        let operand = &instruction.operands[position];
        let signature = if self.role.phase == PhaseKind::Patch { Signature::Patch } else { Signature::Output };
        let outputs = self.state.output_bank(signature);
        let (bank, row) = match (operand.file, self.row(operand.indices[0])?) {
            (File::Null, _) => return Ok(()),
            (File::IndexableTemporary, _) => return self.write_array(operand, lanes),
            (File::Temporary, Row::Known(row)) => (self.state.temporaries, row),
            (File::Temporary, Row::Computed(_)) => return Err(not_indexable(operand)),
            (File::Output, Row::Known(row @ ..VARYING_REGISTERS)) => (outputs, row),
            (File::Output, Row::Computed(row)) => {
                self.write_indexed(signature, outputs, row, operand.mask(), lanes);
                return Ok(());
            }
            (file, _) => {
                let unwritable = || Error::malformed(format!("{} cannot be written", operand.name()));
                (outputs, special_output_row(file).ok_or_else(unwritable)?)
            }
        };
        for (component, &lane) in operand.mask().components().zip(lanes.iter()) {
            self.state.registers.write(bank.slot(row, component).ok_or_else(|| operand.undeclared())?, lane);
        }
        Ok(())
    }

    /// Writes a result of four components, which the swizzle of a resource permutes.
    pub(super) fn write_permuted(
        &mut self,
        instruction: &Instruction,
        resource: &Operand,
        result: [Lane; 4],
    ) -> Result<()> {
        let lanes = Lanes::for_mask(instruction.operands[0].mask(), |component| result[resource.swizzle(component)]);
        self.write(instruction, 0, lanes)
    }

    /// Writes a scalar to every component of a destination.
    pub(super) fn write_scalar(&mut self, instruction: &Instruction, position: usize, value: Value) -> Result<()> {
        let lane = Lane::of(&self.emitter, value, 0);
        self.write(instruction, position, Lanes::for_mask(instruction.operands[position].mask(), |_| lane))
    }
}

/// The register that an index chooses.
#[derive(Clone, Copy)]
pub(super) enum Row {
    Known(u32),
    Computed(Value),
}

pub(super) fn not_indexable(operand: &Operand) -> Error {
    Error::malformed(format!("the {} registers cannot be indexed here", operand.file.name()))
}
