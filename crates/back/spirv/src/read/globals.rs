//! What lies outside functions, types aside: requirements, notes, entry points, constants and variables.

use relume_ir::debug::DebugPlace;
use relume_ir::spirv::{self, AddressingModel, Capability, ExecutionModel, MemoryModel, StorageClass};
use relume_ir::{
    Attrs, EntryPoint, Error, ExecutionMode, Flags, Inst, Location, Op, Result, Source, Symbol, Type, Value,
};

use super::Reading;
use super::ids::{Entry, Set, not_a};
use super::stream::Instruction;
use crate::GLSL_SET;
use crate::grammar::{self, Enumeration, unknown};

/// Vulkan modules have a few entry points, or some hundreds in a ray-tracing library.
const MAX_ENTRY_POINTS: usize = 4096;
const MAX_EXTENSIONS: usize = 1024;
const MAX_EXECUTION_MODES: usize = 64;
const MAX_ENTRY_POINTS_AND_MODES: usize = 32_768;

impl Reading<'_> {
    pub(super) fn requirement(&mut self, instruction: Instruction) -> Result<()> {
        let first = instruction.word(0)?;
        match instruction.op {
            Op::Capability => match Capability::from_u32(first) {
                None if self.module.newer_capabilities.contains(&first) => {}
                None => self.module.newer_capabilities.push(first),
                Some(Capability::Kernel) => return Err(Error::unsupported("this is an OpenCL kernel, not a shader")),
                Some(capability) => self.module.require(capability),
            },
            Op::Extension => self.module.require_extension(&instruction.text(0)?.0),
            Op::ExtInstImport => {
                let set = self.instruction_set(&instruction.text(1)?.0);
                self.buffers.ids.define(first, Entry::Set(set))?;
            }
            _ => {
                let model = instruction.word(1)?;
                self.module.addressing =
                    AddressingModel::from_u32(first).ok_or_else(|| unknown(Enumeration::AddressingModel, first))?;
                self.module.memory_model =
                    MemoryModel::from_u32(model).ok_or_else(|| unknown(Enumeration::MemoryModel, model))?;
            }
        }
        let counts =
            [self.module.extensions.len(), self.module.instruction_sets.len(), self.module.newer_capabilities.len()];
        if counts.iter().any(|&count| count > MAX_EXTENSIONS) {
            return Err(Error::limit(format!(
                "there are more than {MAX_EXTENSIONS} extensions, instruction sets or capabilities"
            )));
        }
        Ok(())
    }

    fn instruction_set(&mut self, name: &str) -> Set {
        let is_debug_info = name.starts_with("NonSemantic.Shader.DebugInfo");
        if name == GLSL_SET {
            return Set::Glsl;
        }
        if matches!(name, "DebugInfo" | "OpenCL.DebugInfo.100") {
            self.summary.has_dropped_debug_info = true;
            return Set::Dropped;
        }
        let index = self.module.instruction_sets.len() as u16;
        self.module.instruction_sets.push(self.module.symbols.add(name));
        if is_debug_info {
            self.module.debug.set.get_or_insert(index.into());
            return Set::DebugInfo;
        }
        Set::Kept(index)
    }

    pub(super) fn note(&mut self, instruction: Instruction) -> Result<()> {
        if instruction.op == Op::String {
            let text = self.module.symbols.add(&instruction.text(1)?.0);
            let string = self.module.string(text);
            return self.define_value(instruction.word(0)?, string);
        }
        self.read_operands(instruction.op, instruction.operands)?;
        let inst = Inst::new(instruction.op, Type::VOID).with_flags(Flags::GLOBAL);
        self.module.notes.push(self.module.values.add(inst, &self.buffers.operands, &self.buffers.literals));
        Ok(())
    }

    pub(super) fn line(&mut self, instruction: Instruction) -> Result<()> {
        let place = self.module.debug.places[self.location];
        self.location = Location::NONE;
        if instruction.op == Op::Line {
            let file = self.string(instruction.word(0)?)?;
            let source = Source::Line { file, line: instruction.word(1)?, column: instruction.word(2)? };
            self.location = self.module.add_location(source);
        }
        if place != DebugPlace::default() {
            self.location = self.module.add_debug_location(self.location, place);
        }
        Ok(())
    }

    pub(super) fn string(&mut self, id: u32) -> Result<Value> {
        self.value(id)
            .ok()
            .filter(|&value| self.module.values.op(value) == Op::String)
            .ok_or_else(|| not_a("string", id))
    }

    pub(super) fn postpone(&mut self, instruction: Instruction) -> Result<()> {
        const RESTRICTING: [spirv::ExecutionMode; 2] =
            [spirv::ExecutionMode::SignedZeroInfNanPreserve, spirv::ExecutionMode::FPFastMathDefault];
        if instruction.op != Op::EntryPoint && RESTRICTING.iter().any(|&mode| instruction.word(1) == Ok(mode as u32)) {
            self.float_flags = Flags::empty();
        }
        if self.buffers.postponed.len() == MAX_ENTRY_POINTS_AND_MODES {
            return Err(Error::limit(format!(
                "there are more than {} entry points and modes",
                self.buffers.postponed.len()
            )));
        }
        self.buffers.postponed.push(instruction.offset);
        Ok(())
    }

    pub(super) fn entry_points(&mut self) -> Result<()> {
        for index in 0..self.buffers.postponed.len() {
            let instruction = self.stream.at(self.buffers.postponed[index])?;
            let outcome = if instruction.op == Op::EntryPoint {
                self.entry_point(instruction)
            } else {
                self.execution_mode(instruction)
            };
            outcome.map_err(|error| instruction.blame(error))?;
        }
        Ok(())
    }

    fn entry_point(&mut self, instruction: Instruction) -> Result<()> {
        if self.module.entry_points.len() == MAX_ENTRY_POINTS {
            return Err(Error::limit(format!("there are more than {MAX_ENTRY_POINTS} entry points")));
        }
        let model = instruction.word(0)?;
        let function = instruction.word(1)?;
        let model = ExecutionModel::from_u32(model).ok_or_else(|| unknown(Enumeration::ExecutionModel, model))?;
        let Entry::Function(function) = self.buffers.ids.get(function) else { return Err(not_a("function", function)) };
        let (name, interface) = instruction.text(2)?;
        let mut entry = EntryPoint::new(self.module.symbols.add(&name), model, function);
        self.read_ids(interface, Self::value)?;
        entry.interface.clone_from(&self.buffers.operands);
        self.module.entry_points.push(entry);
        Ok(())
    }

    fn execution_mode(&mut self, instruction: Instruction) -> Result<()> {
        let target = instruction.word(0)?;
        let number = instruction.word(1)?;
        self.read_by_grammar(grammar::parameters(Enumeration::ExecutionMode, number), instruction.words_from(2)?)?;
        let kind = spirv::ExecutionMode::from_u32(number).unwrap_or(ExecutionMode::NEWER);
        if kind == ExecutionMode::NEWER {
            self.buffers.literals.insert(0, number);
        }
        let mode = ExecutionMode {
            mode: kind,
            literals: self.buffers.literals[..].into(),
            ids: self.buffers.operands[..].into(),
        };
        let target_entry = self.buffers.ids.get(target);
        let mut is_applied = false;
        for entry in self.module.entry_points.iter_mut().filter(|entry| Entry::Function(entry.function) == target_entry)
        {
            if entry.modes.len() == MAX_EXECUTION_MODES {
                return Err(Error::limit(format!(
                    "an entry point has more than {MAX_EXECUTION_MODES} execution modes"
                )));
            }
            if !entry.modes.contains(&mode) {
                entry.modes.push(mode.clone());
            }
            is_applied = true;
        }
        if is_applied { Ok(()) } else { Err(not_a("function of an entry point", target)) }
    }

    /// Reads the operands of a scalar constant, or of a specialization constant's default, in the IR's one form.
    fn read_number(&mut self, instruction: Instruction, ty: Type) -> Result<()> {
        let words = instruction.words_from(2)?;
        self.read_ids(&[], Self::value)?;
        let literals = &mut self.buffers.literals;
        match (instruction.op, ty == Type::BOOL) {
            (Op::ConstantTrue | Op::SpecConstantTrue, true) => literals.push(1),
            (Op::ConstantFalse | Op::SpecConstantFalse, true) => literals.push(0),
            (Op::Constant | Op::SpecConstant, false) => literals.extend_from_slice(words),
            _ => return Err(Error::malformed("it cannot have this type")),
        }
        if let (Some(shape), Some(first)) = (self.module.types.shape(ty), literals.first_mut()) {
            *first &= shape.scalar.mask() as u32;
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, instruction: Instruction) -> Result<()> {
        let ty = self.buffers.ids.ty(instruction.word(0)?)?;
        let id = instruction.word(1)?;
        let annotated = self.annotated(id)?;
        let mut op = instruction.op;
        match op {
            Op::Undef | Op::ConstantNull | Op::ConstantComposite => {
                self.read_operands(op, instruction.words_from(2)?)?
            }
            _ => {
                self.read_number(instruction, ty)?;
                op = Op::Constant;
            }
        }
        let ids = &self.buffers.operands;
        let literals = &self.buffers.literals;
        let values = &mut self.module.values;
        // Some compilers put specialization constants into a plain composite.
        if !ids.iter().all(|&part| values.is_constant(part) || values.is_undef(part)) {
            op = Op::SpecConstantComposite;
        }
        let value = match (op, annotated.attrs) {
            (Op::ConstantNull, _) => self.module.zero(ty),
            (_, Attrs::NONE) | (Op::Undef, _) => values.intern(op, ty, ids, literals),
            (_, attrs) => {
                let value = values.add(Inst { attrs, flags: Flags::GLOBAL, ..Inst::new(op, ty) }, ids, literals);
                self.module.globals.push(value);
                value
            }
        };
        if annotated.name != Symbol::NONE {
            self.module.values.set_name(value, annotated.name);
        }
        self.note_offset(instruction);
        self.define_value(id, value)
    }

    /// A variable, a specialization constant, or another global that is distinct from its equals.
    pub(super) fn nominal_global(&mut self, instruction: Instruction) -> Result<()> {
        let ty = self.buffers.ids.ty(instruction.word(0)?)?;
        let words = instruction.words_from(2)?;
        let mut op = instruction.op;
        match op {
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.read_number(instruction, ty)?;
                op = Op::SpecConstant;
            }
            Op::SpecConstantOp => {
                let opcode = instruction.word(2)?;
                self.read_operands(grammar::core_op(opcode)?, &words[1..])?;
                self.buffers.literals.insert(0, opcode);
            }
            _ => self.read_operands(op, words)?,
        }
        let value = self.add_value(instruction, Inst::new(op, ty).with_flags(Flags::GLOBAL))?;
        if self.module.storage_class(value) == Some(StorageClass::Function) {
            return Err(Error::malformed("a variable of a function cannot be outside it"));
        }
        self.module.globals.push(value);
        Ok(())
    }

    pub(super) fn global_extended(&mut self, instruction: Instruction) -> Result<()> {
        if self.is_debug_info(instruction)? {
            return self.debug_instruction(instruction, None).map(drop);
        }
        let inst = self.extended(instruction)?;
        if !matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return Err(Error::malformed("it cannot be outside a function"));
        }
        let value = self.add_value(instruction, inst.with_flags(Flags::GLOBAL))?;
        self.module.globals.push(value);
        Ok(())
    }

    /// Reads the operands of an extended instruction into the buffers.
    pub(super) fn extended(&mut self, instruction: Instruction) -> Result<Inst> {
        let ty = self.buffers.ids.ty(instruction.word(0)?)?;
        let set = instruction.word(2)?;
        let number = instruction.word(3)?;
        let words = instruction.words_from(4)?;
        let op = match self.buffers.ids.get(set) {
            Entry::Set(Set::Glsl) => {
                let op = grammar::glsl_op(number)?;
                self.read_operands(op, words).map(|()| op)?
            }
            Entry::Set(Set::Kept(index)) => {
                // Only these sets are known to have nothing but ids as operands.
                let name = &self.module.symbols[self.module.instruction_sets[usize::from(index)]];
                if !name.starts_with("NonSemantic.") && !name.starts_with("SPV_AMD_") {
                    return Err(Error::unsupported(format!("the instruction set {name:?} is not one that Vulkan has")));
                }
                self.read_ids(words, Self::value_or_forward)?;
                self.buffers.literals.extend([index.into(), number]);
                instruction.op
            }

            _ => return Err(not_a("set of instructions", set)),
        };
        Ok(Inst::new(op, ty))
    }

    /// Makes the value of an instruction with a result type and id, from the operands in the buffers.
    #[inline]
    pub(super) fn add_value(&mut self, instruction: Instruction, mut inst: Inst) -> Result<Value> {
        let id = instruction.word(1)?;
        let annotated = self.annotated(id)?;
        if inst.op.is_float_arithmetic() && !annotated.flags.contains(Flags::PRECISE) {
            inst.flags |= annotated.permissions.unwrap_or(self.float_flags);
        }
        inst.flags |= annotated.flags;
        inst.attrs = annotated.attrs;
        inst.location = self.location;
        let value = self.module.values.add(inst, &self.buffers.operands, &self.buffers.literals);
        self.module.values.set_name(value, annotated.name);
        self.note_offset(instruction);
        self.define_value(id, value).map(|()| value)
    }
}
