//! Rewriting a module instruction by instruction, and building with composites part by part.

use super::Builder;
use crate::analysis::Cfg;
use crate::limits::MAX_OPERANDS;
use crate::{BlockData, Error, Merge, Module, Op, Result, Type, Value, ValueList};

impl Module {
    /// Puts what `rewrite` builds and gives in the place of each instruction, in an order in which operands come before
    /// their uses. It may give the instruction itself, changed or not, or `None` to remove one without a result.
    pub fn rewrite_instructions(
        &mut self,
        mut rewrite: impl FnMut(&mut Builder, Value) -> Result<Option<Value>>,
    ) -> Result<()> {
        self.edit_each(|module, function| {
            for &block in Cfg::of(function).order() {
                let mut builder = Builder::new(module, function, block);
                for inst in std::mem::take(&mut builder.function[block].insts) {
                    builder.values.resolve_ids(inst);
                    builder.location = builder.values[inst].location;
                    match rewrite(&mut builder, inst)? {
                        Some(same) if same == inst => builder.function[block].insts.push(inst),
                        Some(replacement) => builder.values.replace(inst, replacement),
                        None => {}
                    }
                    builder.check_size()?;
                }
            }
            function.resolve_aliases(&mut module.values);
            Ok(())
        })
    }
}

impl Builder<'_> {
    /// Empties the current block so that it can be built again, with constructs of its own, and gives what it held.
    /// [`close_like`](Self::close_like) ends the last of the new blocks as that ended.
    pub fn reopen_block(&mut self) -> BlockData {
        let block = self.block;
        let parameters = std::mem::take(&mut self.function[block].parameters);
        let mut old = std::mem::replace(&mut self.function[block], BlockData { parameters, ..BlockData::default() });
        if let Merge::Loop { merge, continue_target, control } = old.merge {
            // The loop still starts here, and the code moves into it.
            let body = self.add_block();
            let continue_target = if continue_target == block { body } else { continue_target };
            self.function[block].merge = Merge::Loop { merge, continue_target, control };
            self.jump(body);
            self.block = body;
            old.merge = Merge::None;
        }
        old
    }

    /// Ends the current block with the terminator and the construct of one that was reopened.
    pub fn close_like(&mut self, old: BlockData) {
        let last = &mut self.function[self.block];
        last.terminator = old.terminator;
        last.merge = old.merge;
        last.location = old.location;
    }
    /// A composite of the parts that `part` makes, given the index and the type of each.
    pub fn construct_with(
        &mut self,
        ty: Type,
        mut part: impl FnMut(&mut Self, u32, Type) -> Result<Value>,
    ) -> Result<Value> {
        let count = self.part_count(ty).filter(|&count| count as usize <= MAX_OPERANDS);
        let count = count
            .ok_or_else(|| Error::unsupported("an array that is very long or of unknown length is taken apart"))?;
        let mut parts = ValueList::new();
        for index in 0..count {
            let part_type = self.types.part(ty, index).expect("the index is below the count");
            parts.push(part(self, index, part_type)?);
            self.check_size()?;
        }
        Ok(self.emit(Op::CompositeConstruct, ty, &parts))
    }

    /// `condition ? if_true : if_false` for a scalar condition and any composite, as every version of SPIR-V can say it.
    pub fn select_parts(&mut self, condition: Value, if_true: Value, if_false: Value) -> Result<Value> {
        let ty = self.ty(if_true);
        if self.types.is_vector(ty) {
            let conditions = self.vector(&ValueList::from_elem(condition, self.types.lanes(ty) as usize));
            return Ok(self.select(conditions, if_true, if_false));
        }
        if self.part_count(ty).is_none() {
            return Ok(self.select(condition, if_true, if_false));
        }
        self.construct_with(ty, |builder, index, _| {
            let [if_true, if_false] = [if_true, if_false].map(|whole| builder.extract(whole, index));
            builder.select_parts(condition, if_true, if_false)
        })
    }

    /// The same values as a type with another layout, as every version of SPIR-V can say it.
    pub fn copy_parts(&mut self, ty: Type, source: Value) -> Result<Value> {
        if self.ty(source) == ty {
            return Ok(source);
        }
        self.construct_with(ty, |builder, index, part_type| {
            let part = builder.extract(source, index);
            builder.copy_parts(part_type, part)
        })
    }
}
