//! Copies blocks with their values, for inlining and unrolling.

use relume_ir::{Block, BlockData, SecondaryMap, Value, Values};

/// Maps originals to their latest copies. What has no copy stands for itself.
#[derive(Debug, Default)]
pub struct Cloner {
    values: SecondaryMap<Value, Option<Value>>,
    blocks: SecondaryMap<Block, Option<Block>>,
    mapped_values: Vec<Value>,
    mapped_blocks: Vec<Block>,
}

impl Cloner {
    /// Forgets every copy.
    pub fn clear(&mut self) {
        for value in self.mapped_values.drain(..) {
            self.values[value] = None;
        }
        for block in self.mapped_blocks.drain(..) {
            self.blocks[block] = None;
        }
    }

    pub fn map_value(&mut self, original: Value, copy: Value) {
        self.values[original] = Some(copy);
        self.mapped_values.push(original);
    }

    pub fn map_block(&mut self, original: Block, copy: Block) {
        self.blocks[original] = Some(copy);
        self.mapped_blocks.push(original);
    }

    pub fn value(&self, original: Value) -> Value {
        self.values[original].unwrap_or(original)
    }

    pub fn block(&self, original: Block) -> Block {
        self.blocks[original].unwrap_or(original)
    }

    pub fn copy_value(&mut self, values: &mut Values, original: Value) -> Value {
        let copy = values.duplicate(original);
        values.map_ids(copy, |_, id| self.value(id));
        if values.op(copy).is_marker() {
            let subject = values.literals(copy)[0];
            let subject = self.value(values.resolve(Value::from_u32(subject)));
            let description = values.copy_ids(copy);
            values.rewrite(copy, values.op(copy), &description, &[subject.as_u32()]);
        }
        self.map_value(original, copy);
        copy
    }

    /// Copies a block. The blocks that it names are mapped already, and its dominators are copied already.
    /// A parameter that is mapped already is left out.
    pub fn copy_block(&mut self, values: &mut Values, original: &BlockData) -> BlockData {
        let mut copy = original.clone();
        copy.parameters.retain(|parameter| self.values[*parameter].is_none());
        for value in copy.parameters.iter_mut().chain(&mut copy.insts) {
            *value = self.copy_value(values, *value);
        }
        copy.terminator.map_uses(|value| self.value(value));
        for edge in copy.terminator.edges_mut().iter_mut() {
            edge.target = self.block(edge.target);
        }
        copy.merge.map_blocks(|block| self.block(block));
        copy
    }
}
