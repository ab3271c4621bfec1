//! What each id of the input stands for, and the reading of operands by the grammar.

use relume_ir::{Block, EntityRef, Error, Flags, Function, FunctionId, Inst, Op, Result, Type, Value};

use super::Reading;
use super::stream::{Instruction, too_short};
use crate::grammar::{self, Kind, Mover, Operand};

/// An extended instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Glsl,
    /// `NonSemantic.Shader.DebugInfo`.
    DebugInfo,
    /// An older set of debug information. Those mix literals among their ids, by a grammar that we lack.
    Dropped,
    /// An index into the module's instruction sets.
    Kept(u16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    #[default]
    Undefined,
    Value(Value),
    /// A placeholder for a global value that was named before its definition.
    Forward(Value),
    Type(Type),
    /// A pointer type that is announced but not yet defined.
    ForwardType(Type),
    /// A block of the current function, and whether its label was seen.
    Block(Block, bool),
    Function(FunctionId),
    Set(Set),

    /// Something that no operand of the IR can name, such as a function type.
    Nothing,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub entry: Entry,
    /// The last annotation of the id, counted from 1.
    pub annotations: u32,
}

/// The table of ids. It grows with the ids in use, so a large bound alone costs nothing.
#[derive(Debug, Default)]
pub struct Ids {
    slots: Vec<Slot>,
    bound: u32,
}

impl Ids {
    pub fn reset(&mut self, bound: u32) {
        self.slots.clear();
        self.bound = bound;
    }

    #[inline]
    pub fn get(&self, id: u32) -> Entry {
        self.slots.get(id as usize).map_or(Entry::Undefined, |slot| slot.entry)
    }

    #[inline]
    pub fn slot(&mut self, id: u32) -> Result<&mut Slot> {
        if id == 0 || id as usize >= self.slots.len() {
            self.make_room(id)?;
        }
        Ok(&mut self.slots[id as usize])
    }

    #[cold]
    fn make_room(&mut self, id: u32) -> Result<()> {
        if id == 0 || id >= self.bound {
            return Err(Error::malformed(format!("id {id} is outside the bound of {}", self.bound)));
        }
        self.slots.resize((2 * id as usize + 64).min(self.bound as usize), Slot::default());
        Ok(())
    }

    #[inline]
    pub fn define(&mut self, id: u32, entry: Entry) -> Result<()> {
        match std::mem::replace(&mut self.slot(id)?.entry, entry) {
            Entry::Undefined => Ok(()),
            _ => Err(Error::malformed(format!("id {id} is defined twice, or was used as something else"))),
        }
    }

    #[inline]
    pub fn ty(&self, id: u32) -> Result<Type> {
        match self.get(id) {
            Entry::Type(ty) | Entry::ForwardType(ty) => Ok(ty),
            _ => Err(not_a("type", id)),
        }
    }
}

#[cold]
pub fn not_a(what: &str, id: u32) -> Error {
    Error::malformed(format!("id {id} is not a {what} that is defined before this point"))
}

impl Reading<'_> {
    /// The value that an operand names. Types and functions are wrapped.
    #[inline]
    pub(super) fn value(&mut self, id: u32) -> Result<Value> {
        let values = &mut self.module.values;
        match self.buffers.ids.get(id) {
            Entry::Value(value) => Ok(value),
            Entry::Type(ty) => Ok(values.intern(Op::TypeRef, ty, &[], &[])),
            Entry::Function(function) => Ok(values.intern(Op::FunctionRef, Type::VOID, &[], &[function.as_u32()])),
            _ => Err(not_a("value", id)),
        }
    }

    /// Like [`value`](Self::value), where the definition of a global may still be ahead.
    pub(super) fn value_or_forward(&mut self, id: u32) -> Result<Value> {
        match self.buffers.ids.get(id) {
            Entry::Forward(placeholder) => Ok(placeholder),
            Entry::Undefined => {
                let inst = Inst::new(Op::Placeholder, Type::VOID).with_flags(Flags::GLOBAL);
                let placeholder = self.module.values.add(inst, &[], &[]);
                self.buffers.ids.define(id, Entry::Forward(placeholder)).map(|()| placeholder)
            }
            _ => self.value(id),
        }
    }

    /// The function that an id names. Its definition may still be ahead.
    pub(super) fn function_id(&mut self, id: u32) -> Result<FunctionId> {
        let earlier = self.buffers.ids.get(id);
        if let Entry::Function(function) = earlier {
            return Ok(function);
        }
        let function = self.module.functions.push(Function::default());
        if let Entry::Forward(placeholder) = earlier {
            self.module.values.rewrite(placeholder, Op::FunctionRef, &[], &[function.as_u32()]);
            self.buffers.ids.slot(id)?.entry = Entry::Undefined;
        }
        self.buffers.ids.define(id, Entry::Function(function)).map(|()| function)
    }

    #[inline]
    pub(super) fn define_value(&mut self, id: u32, value: Value) -> Result<()> {
        if let Entry::Forward(placeholder) = self.buffers.ids.get(id)
            && self.module.values[value].is_global()
        {
            self.module.values.replace(placeholder, value);
            self.buffers.ids.slot(id)?.entry = Entry::Undefined;
        }
        self.buffers.ids.define(id, Entry::Value(value))
    }

    /// Notes where the values that were made since the last call came from.
    #[inline]
    pub(super) fn note_offset(&mut self, instruction: Instruction) {
        self.buffers.value_offsets.grow(self.module.values.count(), instruction.offset as u32);
    }

    /// Checks that every forward reference found its definition.
    pub(super) fn finish_ids(&mut self) -> Result<()> {
        for (id, slot) in self.buffers.ids.slots.iter().enumerate() {
            let is_missing = match slot.entry {
                Entry::Forward(_) | Entry::ForwardType(_) => true,
                Entry::Function(function) => !self.module.functions[function].is_defined(),
                _ => false,
            };
            if is_missing {
                return Err(Error::malformed(format!("id {id} is used but never defined")));
            }
        }
        if !self.module.instruction_sets.is_empty() {
            for index in 0..self.module.values.count() {
                self.module.values.resolve_ids(Value::new(index));
            }
        }
        Ok(())
    }

    /// Reads the operands of a core instruction into the buffers.
    #[inline]
    pub(super) fn read_operands(&mut self, op: Op, words: &[u32]) -> Result<()> {
        if !grammar::takes_only_ids(op) {
            return self.split_operands(grammar::operands(op), words, takes_function(op));
        }
        if words.len() != op.required_ids() {
            return Err(Error::malformed(format!("it has {} operands and not {}", words.len(), op.required_ids())));
        }
        self.read_ids(words, Self::value)
    }

    #[inline]
    pub(super) fn read_ids(&mut self, words: &[u32], value: impl Fn(&mut Self, u32) -> Result<Value>) -> Result<()> {
        self.buffers.operands.clear();
        self.buffers.literals.clear();
        words.iter().try_for_each(|&id| value(self, id).map(|value| self.buffers.operands.push(value)))
    }

    pub(super) fn read_by_grammar(&mut self, operands: &[Operand], words: &[u32]) -> Result<()> {
        self.split_operands(operands, words, false)
    }

    fn split_operands(&mut self, operands: &[Operand], words: &[u32], may_refer_forward: bool) -> Result<()> {
        self.buffers.operands.clear();
        self.buffers.literals.clear();
        let mut splitter = Splitter { reading: self, words, may_refer_forward };
        grammar::walk(operands, &mut splitter)?;
        if splitter.words.is_empty() {
            Ok(())
        } else {
            Err(Error::malformed("it has too many operands, or one that is too new"))
        }
    }
}

/// Sorts the words of an instruction into ids and literals.
struct Splitter<'r, 'a> {
    reading: &'r mut Reading<'a>,
    words: &'r [u32],
    may_refer_forward: bool,
}

/// Whether an operand of the instruction is a function, which may be defined further on.
fn takes_function(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        CooperativeMatrixReduceEXT
            | CooperativeMatrixPerElementOpEXT
            | CooperativeMatrixLoadTensorNV
            | CooperativeMatrixStoreTensorNV
    )
}

impl Mover for Splitter<'_, '_> {
    fn has(&self, _: Kind) -> bool {
        !self.words.is_empty()
    }

    fn id(&mut self) -> Result<()> {
        let &id = self.words.split_off_first().ok_or_else(too_short)?;
        let value = if self.may_refer_forward { self.reading.value_or_forward(id)? } else { self.reading.value(id)? };
        self.reading.buffers.operands.push(value);
        Ok(())
    }

    fn word(&mut self, _: Kind) -> Result<u32> {
        let &word = self.words.split_off_first().ok_or_else(too_short)?;
        self.reading.buffers.literals.push(word);
        Ok(word)
    }
}
