//! The arrays that a shader owns: indexable temporaries, the immediate constant buffer and group-shared memory.
//!
//! Every computed index is bounded. Direct3D allows undefined data out of bounds, but no fault. An indexable temporary
//! has two spare rows: one of zeros that such reads get, and one that takes such writes.

use std::collections::BTreeMap;

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, Op, Result, Type, Value};
use relume_lift::memory::{Contents, add_shared_array};

use super::Lifter;
use crate::dxbc::declarations::register_count;
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::{Lane, Lanes};
use crate::dxbc::operand::{Mask, Operand};
use crate::emit::Address;

#[derive(Clone, Copy)]
struct Array {
    variable: Value,
    /// The number of declared rows, which is the index of the row of zeros.
    rows: u32,
    components: usize,
}

#[derive(Default)]
pub(super) struct Arrays {
    temporaries: BTreeMap<u32, Array>,
    immediate_constants: Option<Array>,
    shared: BTreeMap<u32, Value>,
}

impl Arrays {
    pub(super) fn forget_temporaries(&mut self) {
        self.temporaries.clear();
    }
}

impl Lifter<'_, '_, '_> {
    pub(super) fn declare_array(&mut self, instruction: &Instruction) -> Result<()> {
        let number = instruction.word(0)?;
        let rows = instruction.word(1)?;
        let components = instruction.word(2)?;
        if register_count(rows)? == 0 || !(1..=4).contains(&components) {
            return Err(Error::malformed(format!("x{number} has {rows} rows of {components} components")));
        }
        let written = self.state.declarations.written_components.get(&number).copied().unwrap_or(0);
        let components = written.clamp(1, components);
        let row = self.emitter.types.vector(Type::U32, components);
        let ty = self.emitter.module.array_type(row, rows + 2);
        let name = format!("x{number}");
        // The subroutines of a phase see its arrays.
        let variable = if self.state.has_subroutines {
            self.emitter.add_global(StorageClass::Private, ty, &name, &[])
        } else {
            let local = self.emitter.add_local(ty, None);
            self.emitter.name(local, &name);
            local
        };
        let past_end = self.emitter.u32(rows);
        let zeros = self.emitter.zero(row);
        let row_of_zeros = self.emitter.access_chain(variable, &[past_end]);
        self.emitter.store(row_of_zeros, zeros);
        self.state.arrays.temporaries.insert(number, Array { variable, rows, components: components as usize });
        Ok(())
    }

    fn temporary_array(&self, operand: &Operand) -> Result<Array> {
        self.state.arrays.temporaries.get(&operand.number()).copied().ok_or_else(|| operand.undeclared())
    }

    fn load_row(&mut self, array: Array, row: Value) -> [Lane; 4] {
        let row = self.emitter.binary_with(Op::UMin, row, array.rows.into());
        let pointer = self.emitter.access_chain(array.variable, &[row]);
        let loaded = self.emitter.load(pointer);
        let lane = |component| {
            if component < array.components { Lane::of(&self.emitter, loaded, component) } else { Lane::Bits(0) }
        };
        std::array::from_fn(lane)
    }

    pub(super) fn read_array(&mut self, operand: &Operand) -> Result<[Lane; 4]> {
        let array = self.temporary_array(operand)?;
        let row = self.index(operand.indices[1])?;
        Ok(self.load_row(array, row))
    }

    pub(super) fn write_array(&mut self, operand: &Operand, lanes: Lanes) -> Result<()> {
        let array = self.temporary_array(operand)?;
        let row = self.index(operand.indices[1])?;
        let is_inside = self.emitter.compare_with(Op::ULessThan, row, array.rows.into());
        let spare = self.emitter.u32(array.rows + 1);
        let row = self.emitter.select(is_inside, row, spare);
        let pointer = self.emitter.access_chain(array.variable, &[row]);
        let mask = operand.mask();
        if mask == Mask::first(array.components) {
            let whole = lanes.gather(&mut self.emitter, Type::U32);
            self.emitter.store(pointer, whole);
            return Ok(());
        }
        for (component, lane) in mask.components().zip(lanes.iter()) {
            if component >= array.components {
                // Nothing can read a component that the array lacks.
                break;
            }
            let path = [self.emitter.u32(component as u32)];
            let part = self.emitter.access_chain(pointer, if array.components == 1 { &[] } else { &path });
            let value = lane.scalar(&mut self.emitter, Type::U32);
            self.emitter.store(part, value);
        }
        Ok(())
    }

    /// A row past the end holds zeros.
    pub(super) fn read_immediate_constants(&mut self, operand: &Operand) -> Result<[Lane; 4]> {
        let rows = &self.state.declarations.immediate_constants;
        if rows.is_empty() {
            return Err(operand.undeclared());
        }
        let row = self.index(operand.indices[0])?;
        if let Some(known) = self.emitter.values.bits(row) {
            return Ok(rows.get(known as usize).unwrap_or(&[0; 4]).map(Lane::Bits));
        }
        let array = self.state.arrays.immediate_constants.unwrap_or_else(|| self.declare_immediate_constants(rows));
        Ok(self.load_row(array, row))
    }

    fn declare_immediate_constants(&mut self, rows: &[[u32; 4]]) -> Array {
        // The type only spares casts. A table that may hold integers stays one of integers, since drivers flush denormals.
        let are_floats = rows.as_flattened().iter().all(|&word| word == 0 || f32::from_bits(word).is_normal());
        let component = if are_floats { Type::F32 } else { Type::U32 };
        let constant = |row: &[u32; 4]| Lanes::from_iter(row.map(Lane::Bits)).gather(&mut self.emitter, component);
        let constants = Vec::from_iter(rows.iter().chain([&[0; 4]]).map(constant));
        let row = self.emitter.ty(constants[0]);
        let rows = rows.len() as u32;
        let ty = self.emitter.module.array_type(row, rows + 1);
        let contents = self.emitter.composite(ty, &constants);
        let variable = self.emitter.new_variable(StorageClass::Private, ty, Some(contents));
        self.emitter.name(variable, "icb");
        self.emitter.globals.push(variable);
        *self.state.arrays.immediate_constants.insert(Array { variable, rows, components: 4 })
    }

    /// Pointers to the words of shared memory at an address that a mask selects.
    pub(super) fn shared_words(
        &mut self,
        operand: &Operand,
        address: Address,
        mask: Mask,
    ) -> Result<[Option<Value>; 4]> {
        let block = self.state.declarations.resources.shared_block(operand)?;
        let emitter = &mut self.emitter;
        let variable = *self.state.arrays.shared.entry(operand.number()).or_insert_with(|| {
            add_shared_array(emitter, &operand.name(), Type::U32, block.length, Contents::Undefined)
        });
        let start = match (address.element, block.stride) {
            (Some(element), Some(stride)) => emitter.scale(element, stride),
            (None, None) => emitter.u32(0),
            _ => return Err(Error::malformed(format!("{} is declared with another layout", operand.name()))),
        };
        let word = emitter.binary_with(Op::ShiftRightLogical, address.offset, 2);
        let first = emitter.add(start, word);
        let highest = block.length.checked_sub(mask.reach().max(1));
        let highest = highest.ok_or_else(|| Error::malformed(format!("an access is wider than {}", operand.name())))?;
        let first = emitter.binary_with(Op::UMin, first, highest.into());
        let mut pointers = [None; 4];
        for component in mask.components() {
            let index = emitter.add(first, component as u32);
            pointers[component] = Some(emitter.access_chain(variable, &[index]));
        }
        Ok(pointers)
    }
}
