//! Constant buffers, in a uniform buffer, behind an address or in the root block.

use relume_ir::{Op, Result, Type, Value, ValueList};
use relume_lift::memory::strided_array;

use super::handles::{Handle, Model, RootWord};
use super::{Emitter, width};
use crate::shader::ResourceKind;

const ROW_BYTES: u32 = 16;
const MAX_ROWS: u32 = 4096;

impl Emitter<'_, '_> {
    /// The components of a 16-byte row that `mask` selects, as `F32`, `U32`, `F64` or `U64`. The others are undefined.
    pub fn load_constants(&mut self, handle: &Handle, row: Value, ty: Type, mask: u8) -> Result<[Value; 4]> {
        let row = self.as_sum(row);
        let mut components = [self.undef(ty); 4];
        let count = ROW_BYTES * 8 / width(self.module, ty).max(32);
        let selected = (0..count).filter(|&index| mask >> index & 1 != 0);
        if mask.count_ones() <= 1 || matches!(handle.model, Model::Constants { .. }) {
            for index in selected {
                let column = self.u32(index);
                components[index as usize] = self.load_constant(handle, row, column, ty)?;
            }
            return Ok(components);
        }
        let whole = self.load_from_row(handle, &[row], ty)?;
        for index in selected {
            components[index as usize] = self.extract(whole, index);
        }
        Ok(components)
    }

    /// One component of a row. The column counts in units of `ty`.
    pub fn load_constant(&mut self, handle: &Handle, row: Value, column: Value, ty: Type) -> Result<Value> {
        let Model::Constants { first, words } = handle.model else {
            return self.load_from_row(handle, &[row, column], ty);
        };
        let is_wide = width(self.module, ty) == 64;
        let row = self.scale(row, ROW_BYTES / 4);
        let column = self.scale(column, 1 + u32::from(is_wide));
        let start = self.add(row, column);
        let low = self.load_root_constant(first, words, start)?;
        if !is_wide {
            return Ok(self.bitcast(ty, low));
        }
        let next = self.add(start, 1);
        let high = self.load_root_constant(first, words, next)?;
        Ok(self.join(ty, [low, high]))
    }

    /// One of the `count` words of a parameter. Those outside it belong to other parameters, and read as zero.
    fn load_root_constant(&mut self, first: RootWord, count: u32, offset: Value) -> Result<Value> {
        let is_inside = self.compare(Op::ULessThan, offset, count);
        let offset = self.select(is_inside, offset, 0);
        let word = self.load_root(first, Some(offset))?;
        Ok(self.select(is_inside, word, 0))
    }

    /// Loads a row, or with a second index one of its components.
    fn load_from_row(&mut self, handle: &Handle, path: &[Value], ty: Type) -> Result<Value> {
        if handle.view.kind != ResourceKind::ConstantBuffer {
            return Err(handle.misuse("a constant load"));
        }
        let row = path[0];
        let bytes = width(self.module, ty).max(32) / 8;
        let row_type = self.types.vector(ty, ROW_BYTES / bytes);
        // What is bound decides the bounds, so a row past the declared size is still a row of the array.
        let declared = handle.view.size.div_ceil(ROW_BYTES).min(MAX_ROWS);
        let is_declared = self.values.bits(row).unwrap_or(0) < declared.into();
        let rows = strided_array(self, row_type, Some(if is_declared { declared } else { MAX_ROWS }), ROW_BYTES);
        let block = self.block_pointer(handle, rows)?;
        let alignment = if path.len() == 1 { ROW_BYTES } else { bytes };
        let mut indices = ValueList::from_slice(path);
        indices.insert(0, self.u32(0));

        let is_bounded = matches!(handle.model, Model::Address(_))
            && self.context.options.workarounds.bound_root_constant_buffers
            && declared > 0;
        if !is_bounded {
            let pointer = self.access_chain(block, &indices);
            return Ok(self.load_memory(handle, pointer, alignment));
        }
        let is_inside = self.compare(Op::ULessThan, row, declared);
        indices[1] = self.select(is_inside, row, 0);
        let pointer = self.access_chain(block, &indices);
        let loaded = self.load_memory(handle, pointer, alignment);
        Ok(self.or_zero(is_inside, loaded))
    }
}
