//! Reads a module: the header, then one instruction after another.
//!
//! Annotations come before what they annotate, so they wait in a list for each id. Entry points come before the
//! variables and functions that they name, so they are read last. Whatever is read is then verified, so passes see
//! only well-formed IR.

mod annotations;
mod debug;
mod functions;
mod globals;
mod ids;
mod loose_types;
pub(crate) mod stream;
mod types;

use relume_ir::analysis::{Cfg, Table};
use relume_ir::verify::{Subject, Verifier};
use relume_ir::{Block, Error, Flags, FunctionId, Location, Module, Op, Place, Result, Value};

use annotations::Annotations;
use ids::{Entry, Ids};
pub use stream::has_magic;
use stream::{Instruction, Stream};

/// How strictly a module is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Its types must fit.
    Strict,
    /// The types of pointers and aggregates may be as HLSL compilers leave them before legalization.
    Loose,
}

/// What the caller may want to tell the user about a module that was read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// Whether it had debug information in one of the sets from before Vulkan had one, which was dropped.
    pub has_dropped_debug_info: bool,
}

/// The reader, which keeps its buffers from one module to the next.
#[derive(Debug, Default)]
pub struct Reader {
    words: Vec<u32>,
    buffers: Buffers,
    verifier: Verifier,
}

#[derive(Debug, Default)]
struct Buffers {
    ids: Ids,
    annotations: Annotations,
    /// The operands of the instruction at hand.
    operands: Vec<Value>,
    literals: Vec<u32>,
    /// The word offset of the instruction behind each value, for errors.
    value_offsets: Table<Value, u32>,
    block_offsets: Vec<(FunctionId, Block, u32)>,
    /// The offsets of the entry points and execution modes.
    postponed: Vec<usize>,
    labels: Vec<u32>,
    phis: Vec<(Block, usize)>,
    cfg: Cfg,
}

/// The state while one module is read.
struct Reading<'a> {
    module: &'a mut Module,
    stream: Stream<'a>,
    buffers: &'a mut Buffers,
    summary: Summary,
    /// The line and the scope that are in force.
    location: Location,
    /// The permissions that float arithmetic has unless it is decorated.
    float_flags: Flags,
}

impl Reader {
    /// Reads and verifies a module of either byte order, into a cleared `module`.
    pub fn read(&mut self, bytes: &[u8], typing: Typing, module: &mut Module) -> Result<Summary> {
        let header = stream::load(bytes, &mut self.words)?;
        module.clear();
        module.version = header.minor_version;
        self.buffers.reset(header.bound);
        let mut reading = Reading {
            module,
            stream: Stream::new(&self.words),
            buffers: &mut self.buffers,
            summary: Summary::default(),
            location: Location::NONE,
            float_flags: Flags::FAST_MATH,
        };
        reading.module()?;
        let summary = reading.summary;
        if typing == Typing::Loose {
            loose_types::mend(module)?;
        }
        self.verifier.verify(module).map_err(|fault| fault.error.at(self.buffers.place_of(fault.subject)))?;
        Ok(summary)
    }

    /// Gives the instructions of the module that was just read their offsets as their places, in the stead of lines.
    pub fn locate_by_offsets(&self, module: &mut Module) {
        module.drop_debug_info();
        for inst in module.insts().collect::<Vec<_>>() {
            if let Place::Offset(offset) = self.buffers.place_of(Subject::Value(inst)) {
                module.values[inst].location = module.add_location(relume_ir::Source::Offset(offset));
            }
        }
    }
}

impl Buffers {
    fn reset(&mut self, bound: u32) {
        self.ids.reset(bound);
        self.annotations.clear();
        self.value_offsets.reset(0, 0);
        self.block_offsets.clear();
        self.postponed.clear();
    }

    fn place_of(&self, subject: Subject) -> Place {
        let offset = match subject {
            Subject::Module => None,
            Subject::Value(value) => self.value_offsets.get(value).copied(),
            Subject::Block(function, block) => {
                self.block_offsets.iter().find(|known| (known.0, known.1) == (function, block)).map(|known| known.2)
            }
        };
        offset.map_or(Place::Whole, |offset| stream::place(offset as usize))
    }
}

impl<'a> Reading<'a> {
    fn module(&mut self) -> Result<()> {
        let mut has_memory_model = false;
        while let Some(instruction) = self.stream.next()? {
            has_memory_model |= instruction.op == Op::MemoryModel;
            self.module_level(instruction).map_err(|error| instruction.blame(error))?;
        }
        let end = self.stream.end();
        if !has_memory_model {
            return Err(Error::malformed("the module has no OpMemoryModel").at(end));
        }
        self.entry_points()?;
        self.finish_ids().map_err(|error| error.at(end))?;
        let is_library = self.module.capabilities.contains(&relume_ir::spirv::Capability::Linkage);
        if self.module.entry_points.is_empty() && !is_library {
            return Err(Error::malformed("the module has no entry point").at(end));
        }
        self.module.update_float_controls();
        self.note_storage_only_types();
        Ok(())
    }

    fn module_level(&mut self, instruction: Instruction<'a>) -> Result<()> {
        use Op::*;
        match instruction.op {
            Name | MemberName | Decorate | MemberDecorate | DecorateId | MemberDecorateIdEXT | DecorateString
            | MemberDecorateString => self.buffers.annotations.record(&mut self.buffers.ids, instruction),
            GroupDecorate | GroupMemberDecorate => {
                self.buffers.annotations.apply_group(&mut self.buffers.ids, instruction)
            }
            DecorationGroup => self.buffers.ids.define(instruction.word(0)?, Entry::Nothing),
            Capability | Extension | ExtInstImport | MemoryModel => self.requirement(instruction),
            EntryPoint | ExecutionMode | ExecutionModeId => self.postpone(instruction),
            String | Source | SourceContinued | SourceExtension | ModuleProcessed | SamplerImageAddressingModeNV => {
                self.note(instruction)
            }
            Line | NoLine => self.line(instruction),
            Nop => Ok(()),
            TypeForwardPointer => self.forward_pointer(instruction),
            Function => self.function(instruction),
            ExtInst | ExtInstWithForwardRefsKHR => self.global_extended(instruction),
            Undef | Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite => {
                self.constant(instruction)
            }
            SpecConstant
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstantComposite
            | SpecConstantOp
            | Variable
            | UntypedVariableKHR
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT
            | ConstantSizeOfEXT
            | ConstantDataKHR
            | SpecConstantDataKHR
            | PoisonKHR => self.nominal_global(instruction),
            op if op.name().starts_with("Type") && op.has_result() => self.type_declaration(instruction),
            _ => Err(Error::malformed("it cannot be outside a function")),
        }
    }
}
