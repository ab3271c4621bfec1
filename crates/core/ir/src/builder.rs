//! Appending instructions to blocks, folding as it goes, so that most of a lifter's noise is never allocated.

mod rewriting;
mod shorthands;
mod words;

use std::ops::{Deref, DerefMut};

use spirv::StorageClass;
pub use words::Operand;

use crate::fold::{FloatRules, fold};
use crate::{Block, Edge, Flags, Function, Inst, Location, Merge, Module, Op, Terminator, Type, Value};

/// A cursor at the end of a block. It derefs to the [`Module`], for constants and types.
pub struct Builder<'a> {
    /// The module that holds the values.
    pub module: &'a mut Module,
    /// The function that is being built. It is not in the module meanwhile.
    pub function: &'a mut Function,
    /// The block that instructions go to.
    pub block: Block,
    /// The location that new instructions get.
    pub location: Location,
    /// The flags that new float arithmetic gets: permissions, `PRECISE` and `RELAXED_PRECISION`.
    pub float_flags: Flags,
}

impl<'a> Builder<'a> {
    /// A builder at the end of a block.
    pub fn new(module: &'a mut Module, function: &'a mut Function, block: Block) -> Self {
        Self { module, function, block, location: Location::NONE, float_flags: Flags::empty() }
    }

    /// Appends an operation on values, unless it folds.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, ids: &[Value]) -> Value {
        self.emit_with(op, ty, ids, &[])
    }

    /// Appends an operation on values and literals, unless it folds.
    pub fn emit_with(&mut self, op: Op, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        let mut inst = Inst { location: self.location, ..Inst::new(op, ty) };
        if !self.float_flags.is_empty() && op.is_float_arithmetic() {
            inst.flags = self.float_flags;
        }
        self.append(inst, ids, literals)
    }

    /// Appends an operation without a result.
    pub fn effect(&mut self, op: Op, ids: &[Value]) -> Value {
        self.emit(op, Type::VOID, ids)
    }

    /// Appends an instruction with its own flags, decorations and location, unless it folds.
    pub fn append(&mut self, inst: Inst, ids: &[Value], literals: &[u32]) -> Value {
        if let Some(known) = fold(self.module, inst, ids, literals, FloatRules::Exact) {
            return known;
        }
        let value = self.module.values.add(inst, ids, literals);
        self.function[self.block].push(value);
        value
    }

    /// Marks a value as differing between invocations. Constants and variables stay as they are.
    pub fn mark_non_uniform(&mut self, value: Value) {
        let inst = &mut self.module.values[value];
        if !inst.is_global() {
            inst.flags |= Flags::NON_UNIFORM;
        }
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.module.values.ty(value)
    }

    /// Adds an empty block, and stays in the current one.
    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Adds a parameter to a block.
    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        self.function.add_parameter(&mut self.module.values, block, ty)
    }

    /// Adds a variable in the function's own memory.
    pub fn add_local(&mut self, ty: Type, initializer: Option<Value>) -> Value {
        let variable = self.module.new_variable(StorageClass::Function, ty, initializer);
        self.function.locals.push(variable);
        variable
    }

    /// Ends the current block.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function[self.block];
        block.terminator = terminator;
        block.location = self.location;
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    /// Ends the current block with a two-way branch.
    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    /// Ends the current block, and the invocation, with an operation such as `Kill`.
    pub fn exit(&mut self, op: Op, ids: &[Value]) {
        self.effect(op, ids);
        self.terminate(Terminator::Exit);
    }

    /// Opens `if (condition)`, in either form, and moves into its arm. Pass the result to [`end_if`](Self::end_if).
    #[must_use]
    pub fn begin_if(&mut self, condition: Value) -> Block {
        let arm = self.add_block();
        let merge = self.add_block();
        if self.function.form == crate::Form::Structured {
            self.function[self.block].merge = Merge::selection(merge);
        }
        self.branch(condition, arm, merge);
        self.block = arm;
        merge
    }

    /// Closes what [`begin_if`](Self::begin_if) opened, and moves behind it.
    pub fn end_if(&mut self, merge: Block) {
        self.jump(merge);
        self.block = merge;
    }
}

impl Deref for Builder<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}
