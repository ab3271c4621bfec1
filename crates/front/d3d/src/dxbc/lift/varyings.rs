//! Inputs, outputs and patch constants: from registers and components to the elements of the signatures.
//!
//! Outputs are registers like any other until the shader returns or emits a vertex. A computed index becomes a chain of
//! selects, since the elements that it runs over are variables of their own, and may differ in type.

use relume_ir::{Error, Op, Result, Type, Value};

use super::Lifter;
use super::operands::{Row, not_indexable, swizzled};
use crate::dxbc::declarations::{PhaseKind, VARYING_REGISTERS, columns, output_row};
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::{Lane, Lanes};
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::{File, Index, Mask, Operand};
use crate::dxbc::registers::Bank;
use crate::emit::{Evaluation, Port};
use crate::shader::{Element, Signature, SystemValue};

/// The index that chooses the register. One before it chooses the vertex.
fn register_index(operand: &Operand) -> Index {
    operand.indices().last().copied().unwrap_or_default()
}

fn not_in_signature(operand: &Operand, register: u32, component: usize) -> Error {
    Error::malformed(format!("component {component} of {}{register} is in no signature", operand.file.name()))
}

impl<'p> Lifter<'_, '_, 'p> {
    pub(super) fn declare_index_range(&mut self, instruction: &Instruction) -> Result<()> {
        let operand = &instruction.operands[0];
        let signature = match operand.file {
            File::Input | File::InputControlPoint => Signature::Input,
            File::Output if self.role.phase == PhaseKind::Patch => Signature::Patch,
            File::Output | File::OutputControlPoint => Signature::Output,
            File::PatchConstant => Signature::Patch,
            _ => return Err(not_indexable(operand)),
        };
        let first = register_index(operand).offset;
        for register in first..first.saturating_add(instruction.word(0)?).min(VARYING_REGISTERS) {
            self.state.indexed[signature as usize] |= 1 << register;
        }
        Ok(())
    }

    /// The registers that a computed index may reach: those of the index ranges, or all if there is none.
    fn indexable(&self, signature: Signature) -> impl Iterator<Item = u32> + use<> {
        let ranges = self.state.indexed[signature as usize];
        (0..VARYING_REGISTERS).filter(move |register| ranges == 0 || ranges >> register & 1 != 0)
    }

    /// Chooses by a computed index among what `read` finds in each register.
    pub(super) fn choose(
        &mut self,
        signature: Signature,
        row: Value,
        mut read: impl FnMut(&mut Self, u32) -> Result<Option<Lane>>,
    ) -> Result<Lane> {
        let mut chosen = None;
        for register in self.indexable(signature) {
            let Some(lane) = read(self, register)? else { continue };
            chosen = Some(match chosen {
                Some(other) => self.select_if_row(row, register, lane, other),
                None => lane,
            });
        }
        chosen.ok_or_else(|| Error::malformed("no register in an index range has the component that is read"))
    }

    fn select_if_row(&mut self, row: Value, register: u32, if_equal: Lane, otherwise: Lane) -> Lane {
        let is_equal = self.emitter.compare_with(Op::IEqual, row, register.into());
        let ty = Lanes::from_iter([if_equal, otherwise]).common_type(&self.emitter).unwrap_or(Type::U32);
        let [if_equal, otherwise] = [if_equal, otherwise].map(|lane| lane.scalar(&mut self.emitter, ty));
        let selected = self.emitter.select(is_equal, if_equal, otherwise);
        Lane::of(&self.emitter, selected, 0)
    }

    pub(super) fn write_indexed(&mut self, signature: Signature, bank: Bank, row: Value, mask: Mask, lanes: Lanes) {
        for register in self.indexable(signature) {
            for (component, &lane) in mask.components().zip(lanes.iter()) {
                let Some(slot) = bank.slot(register, component) else { continue };
                let old = self.state.registers.read(&mut self.emitter, slot);
                let new = self.select_if_row(row, register, lane, old);
                self.state.registers.write(slot, new);
            }
        }
    }

    /// The element that holds a component of a register, and the column in it.
    fn locate(&mut self, signature: Signature, register: u32, component: usize) -> Option<(Port, &'p Element, u32)> {
        let elements = self.state.declarations.shader.elements(signature);
        let holds = |element: &Element| element.register == register && columns(element).contains(component);
        let position = elements.iter().position(holds)?;
        let port = Port { signature, element: position, row: self.emitter.u32(0), vertex: None };
        let element = &elements[position];
        Some((port, element, component as u32 - element.first_column))
    }

    pub(super) fn read_varying(&mut self, signature: Signature, operand: &Operand, needed: Mask) -> Result<[Lane; 4]> {
        let vertex = if operand.index_count > 1 { Some(self.index(operand.indices[0])?) } else { None };
        // The vector that the last load gave, which holds the other columns of its element too.
        let mut loaded = None;
        self.read_elements(signature, operand, needed, |lifter, port, element, column| {
            if let Some((last, vector)) = loaded
                && last == port
            {
                return Ok(Lane::Of(vector, column as u8));
            }
            let value = lifter.emitter.load_varying(Port { vertex, ..port }, column, element.ty)?;
            let lane = Lane::of(&lifter.emitter, value, 0);
            if let (Lane::Of(vector, _), SystemValue::None) = (lane, element.system) {
                loaded = Some((port, vector));
            }
            Ok(lane)
        })
    }

    /// Fills the needed components of a register with what `read` gives for a column of an element.
    fn read_elements(
        &mut self,
        signature: Signature,
        operand: &Operand,
        needed: Mask,
        mut read: impl FnMut(&mut Self, Port, &Element, u32) -> Result<Lane>,
    ) -> Result<[Lane; 4]> {
        let row = self.row(register_index(operand))?;
        let mut lanes = [Lane::Bits(0); 4];
        for component in needed.components() {
            let mut read_register = |lifter: &mut Self, register| match lifter.locate(signature, register, component) {
                Some((port, element, column)) => read(lifter, port, element, column).map(Some),
                None => Ok(None),
            };
            lanes[component] = match row {
                Row::Known(row) => {
                    read_register(self, row)?.ok_or_else(|| not_in_signature(operand, row, component))?
                }
                Row::Computed(row) => self.choose(signature, row, read_register)?,
            };
        }
        Ok(lanes)
    }

    pub(super) fn read_system_value(&mut self, operand: &Operand) -> Result<[Lane; 4]> {
        let system = match operand.file {
            File::PrimitiveId => SystemValue::PrimitiveId,
            File::OutputControlPointId => SystemValue::OutputControlPointId,
            File::DomainLocation => SystemValue::DomainLocation,
            File::ThreadId => SystemValue::DispatchThreadId,
            File::GroupId => SystemValue::GroupId,
            File::ThreadIdInGroup => SystemValue::GroupThreadId,
            File::FlatThreadIdInGroup => SystemValue::GroupIndex,
            File::InputCoverage => SystemValue::Coverage,
            File::InnerCoverage => SystemValue::InnerCoverage,
            File::GeometryInstanceId => SystemValue::GsInstanceId,
            File::CycleCounter | File::This => {
                return Err(Error::unsupported(format!("{} is not supported", operand.file.name())));
            }
            _ => return Err(Error::malformed(format!("{} cannot be read", operand.name()))),
        };
        let first = self.emitter.system_value(system, 0)?;
        // The first component of a vector leads to the whole of it.
        Ok(match Lane::of(&self.emitter, first, 0) {
            Lane::Of(three, _) => [Lane::Of(three, 0), Lane::Of(three, 1), Lane::Of(three, 2), Lane::Bits(0)],
            scalar => [scalar; 4],
        })
    }

    /// The `eval` instructions, which interpolate an input anew.
    pub(super) fn evaluate(&mut self, instruction: &Instruction) -> Result<()> {
        let operands = instruction.operands;
        let mask = instruction.operands[0].mask();
        let input = &operands[1];
        if input.file != File::Input {
            return Err(Error::malformed(format!("{} cannot be interpolated", input.name())));
        }
        let at = match instruction.opcode {
            Opcode::EvalSnapped => Evaluation::Snapped(self.scalars(&operands[2], 2, Type::U32)?),
            Opcode::EvalSampleIndex => Evaluation::Sample(self.scalar(&operands[2], Type::U32)?),
            _ => Evaluation::Centroid,
        };
        let register =
            self.read_elements(Signature::Input, input, swizzled(input, mask), |lifter, port, _, column| {
                let value = lifter.emitter.evaluate_input(port, column, at)?;
                Ok(Lane::of(&lifter.emitter, value, 0))
            })?;
        let lanes = Lanes::for_mask(mask, |component| register[input.swizzle(component)]);
        let lanes = self.modify(input, lanes, Type::F32);
        self.write(instruction, 0, lanes)
    }

    /// Copies the declared outputs of a stream, or the patch constants, from their registers to their variables.
    pub(super) fn store_outputs(&mut self, signature: Signature, stream: usize) -> Result<()> {
        let declarations = self.state.declarations;
        let bank = self.state.output_bank(signature);
        let declared =
            if signature == Signature::Patch { &declarations.patch_outputs } else { &declarations.outputs[stream] };
        for (position, element) in declarations.shader.elements(signature).iter().enumerate() {
            if element.stream as usize != stream {
                continue;
            }
            let Some(row) = output_row(element) else { continue };
            let mask = Mask(declared[row as usize].0 & columns(element).0);
            let slots = mask.components().filter_map(|component| bank.slot(row, component));
            let lanes: Lanes = slots.map(|slot| self.state.registers.read(&mut self.emitter, slot)).collect();
            if !lanes.is_empty() {
                let values = lanes.scatter(&mut self.emitter, Mask(mask.0 >> element.first_column), element.ty);
                let port = Port { signature, element: position, row: self.emitter.u32(0), vertex: None };
                self.emitter.store_varying(port, values)?;
            }
        }
        Ok(())
    }
}
