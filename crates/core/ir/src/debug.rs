//! Debug information, kept where no pass can mistake it for code.
//!
//! Scopes and lines belong to [`Location`]s, which passes carry along anyway. The value of a source variable is a
//! marker, [`Op::DebugValue`] or [`Op::DebugDeclare`], which stands in a block but only *mentions* its subject: that
//! is a literal and no operand, so it keeps nothing alive and nothing in memory. Passes count no marker as code. So
//! a module is optimized alike with and without debug information.

use cranelift_entity::SecondaryMap;
pub use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use crate::{BlockData, Flags, FunctionId, Inst, Location, Module, Op, Source, Type, Value, ValueList};

/// The instruction set that debug information is written in.
pub const DEBUG_INFO_SET: &str = "NonSemantic.Shader.DebugInfo.100";

/// What a debugger knows about a location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugPlace {
    /// A `DebugLine`, which is in no list and serves as the pattern for those that are written.
    pub line: Option<Value>,
    /// The function or block of the source.
    pub scope: Option<Value>,
    /// The `DebugInlinedAt` of the call that the code was copied for.
    pub inlined_at: Option<Value>,
}

/// A module's `NonSemantic.Shader.DebugInfo`.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// The index of its instruction set, if the module has any.
    pub set: Option<u32>,
    /// Its instructions outside functions, in order: sources, types, functions and variables.
    pub declarations: Vec<Value>,
    /// The `DebugFunction` of each function.
    pub functions: SecondaryMap<FunctionId, Option<Value>>,
    /// The scope and line of each location.
    pub places: SecondaryMap<Location, DebugPlace>,
}

impl Op {
    /// Whether this only tells a debugger about a variable.
    #[inline]
    pub fn is_marker(self) -> bool {
        matches!(self, Op::DebugValue | Op::DebugDeclare)
    }
}

impl Module {
    /// Whether the module has debug information.
    #[inline]
    pub fn has_debug_info(&self) -> bool {
        self.debug.set.is_some()
    }

    /// The number of instructions in a block that are no markers.
    #[inline]
    pub fn code_size(&self, block: &BlockData) -> usize {
        if !self.has_debug_info() {
            return block.insts.len();
        }
        block.insts.iter().filter(|&&inst| !self.values.op(inst).is_marker()).count()
    }

    /// Which instruction of debug information a value is, if it is one.
    pub fn debug_op(&self, value: Value) -> Option<DebugOp> {
        match (self.values.op(value), self.values.literals(value)) {
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number]) if Some(set) == self.debug.set => {
                DebugOp::from_u32(number)
            }
            _ => None,
        }
    }

    /// Makes an instruction of debug information, which is in no list yet.
    pub fn new_debug_inst(&mut self, op: DebugOp, operands: &[Value], flags: Flags) -> Value {
        let set = self.debug.set.expect("only a module with debug information gets more of it");
        self.values.add(Inst::new(Op::ExtInst, Type::VOID).with_flags(flags), operands, &[set, op as u32])
    }

    /// Adds an instruction of debug information outside the functions.
    pub fn declare_debug(&mut self, op: DebugOp, operands: &[Value]) -> Value {
        let declaration = self.new_debug_inst(op, operands, Flags::GLOBAL);
        self.debug.declarations.push(declaration);
        declaration
    }

    /// A location with the source of `like`, in another scope or on another line.
    pub fn add_debug_location(&mut self, like: Location, place: DebugPlace) -> Location {
        let location = self.add_location(self.source(like));
        self.debug.places[location] = place;
        location
    }

    /// Makes a marker. `description` is the variable, the expression and the indices, as SPIR-V has them.
    pub fn new_marker(&mut self, op: Op, description: &[Value], subject: Value, location: Location) -> Value {
        self.values.add(Inst { location, ..Inst::new(op, Type::VOID) }, description, &[subject.0])
    }

    /// The value or the memory that a marker mentions. It may have been removed.
    pub fn subject_of(&self, marker: Value) -> Value {
        self.values.resolve(Value(self.values.literals(marker)[0]))
    }

    /// Makes a marker mention something else.
    pub fn set_subject(&mut self, marker: Value, subject: Value) {
        let description: ValueList = self.values.copy_ids(marker);
        self.values.rewrite(marker, self.values.op(marker), &description, &[subject.0]);
    }

    /// Removes the debug information. Its lines stay, as plain lines.
    pub fn drop_debug_info(&mut self) {
        if !self.has_debug_info() {
            return;
        }
        self.debug = DebugInfo::default();
        for block in self.functions.values_mut().flat_map(|function| function.blocks.values_mut()) {
            block.insts.retain(|&inst| !self.values.op(inst).is_marker());
        }
    }

    /// The line that a location stands for, or 0.
    pub fn line_of(&self, location: Location) -> u32 {
        if let Source::Line { line, .. } = self.source(location) { line } else { 0 }
    }
}
