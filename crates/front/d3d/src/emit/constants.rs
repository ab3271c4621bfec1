//! Constant buffers, in a uniform buffer, behind an address or in the root block.

use relume_ir::{Op, Result, Type, Value};

use super::handles::{Handle, Model};
use super::{Emitter, width};
use crate::shader::ResourceKind;

const ROW_BYTES: u32 = 16;
const MAX_ROWS: u32 = 4096;

impl Emitter<'_, '_> {
    /// The components of a 16-byte row that `mask` selects, as `F32`, `U32`, `F64` or `U64`. The others are undefined.
    pub fn load_constants(&mut self, handle: &Handle, row: Value, ty: Type, mask: u8) -> Result<[Value; 4]> {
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
        selected.for_each(|index| components[index as usize] = self.extract(whole, index));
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
        let mut load = |extra| -> Result<Value> {
            // Words outside the parameter belong to other parameters, or lie outside the push constants.
            let offset = self.add_constant(start, extra);
            let zero = self.u32(0);
            let is_inside = self.compare_with(Op::ULessThan, offset, words.into());
            let offset = self.select(is_inside, offset, zero);
            let word = self.load_root(first, Some(offset))?;
            Ok(self.select(is_inside, word, zero))
        };
        let low = load(0)?;
        if is_wide {
            let high = load(1)?;
            return Ok(self.join(ty, [low, high]));
        }
        Ok(self.bitcast(ty, low))
    }

    fn load_from_row(&mut self, handle: &Handle, path: &[Value], ty: Type) -> Result<Value> {
        if handle.view.kind != ResourceKind::ConstantBuffer {
            return Err(handle.misuse("a constant load"));
        }
        let bytes = width(self.module, ty).max(32) / 8;
        let row = self.types.vector(ty, ROW_BYTES / bytes);
        // What is bound decides the bounds, so a row past the declared size is still a row of the array.
        let declared = handle.view.size.div_ceil(ROW_BYTES).min(MAX_ROWS);
        let is_declared = self.values.bits(path[0]).map_or(declared > 0, |row| row < declared.into());
        let rows = self.strided_array(row, Some(if is_declared { declared } else { MAX_ROWS }), ROW_BYTES);
        let block = self.block_pointer(handle, rows)?;
        let member = self.u32(0);
        let pointer = match *path {
            [row, column] => self.access_chain(block, &[member, row, column]),
            _ => self.access_chain(block, &[member, path[0]]),
        };
        Ok(self.load_memory(handle, pointer, if path.len() == 1 { ROW_BYTES } else { bytes }))
    }
}
