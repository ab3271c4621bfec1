//! Writes a module whose functions are structured and hold only SPIR-V's operations.
//!
//! Each section of the output has a buffer, so one walk fills them all. Ids are handed out at first mention, which
//! makes them dense and the output a pure function of the IR.

mod canonical;
mod functions;
mod globals;
mod section;

use relume_ir::analysis::{Cfg, Constructs, Declarations, Table};
use relume_ir::limits::MAX_ID_BOUND;
use relume_ir::{Block, Error, FunctionId, Module, Op, Result, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{GLSL_SET, MAGIC};
use section::Section;

/// Khronos reserves this for tools that have not registered a number.
const GENERATOR: u32 = 0;

/// Choices that do not change what a module means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// Equal declarations get equal ids in all modules, so that an archive of them compresses better.
    pub has_canonical_ids: bool,
    /// A block in a loop that nothing reaches breaks out of it, since some drivers fail on `OpUnreachable` there.
    pub breaks_when_unreachable: bool,
}

/// The writer, which keeps its buffers from one module to the next.
#[derive(Debug, Default)]
pub struct Writer {
    /// How later calls write.
    pub style: Style,
    ids: Ids,
    sections: Sections,
    cfg: Cfg,
    constructs: Constructs,
}

#[derive(Debug, Default)]
struct Sections {
    preamble: Section,
    strings: Section,
    sources: Section,
    names: Section,
    processes: Section,
    annotations: Section,
    globals: Section,
    code: Section,
}

impl Sections {
    fn in_order(&mut self) -> [&mut Section; 8] {
        let Self { preamble, strings, sources, names, processes, annotations, globals, code } = self;
        [preamble, strings, sources, names, processes, annotations, globals, code]
    }
}

/// The id of everything that was mentioned so far. 0 stands for none yet.
#[derive(Debug, Default)]
struct Ids {
    last: u32,
    values: Table<Value, u32>,
    types: Table<Type, u32>,
    functions: Table<FunctionId, u32>,
    blocks: Table<Block, u32>,
    sets: Vec<u32>,
    glsl_set: u32,
    signatures: FxHashMap<SmallVec<[u32; 8]>, u32>,
    undefined: FxHashMap<Type, u32>,
    /// The names that a value in a function has got. Every value of a variable has its name, and one of them is enough.
    names: FxHashSet<Symbol>,
}

#[inline]
fn mention(slot: &mut u32, last: &mut u32) -> u32 {
    if *slot == 0 {
        *last += 1;
        *slot = *last;
    }
    *slot
}

impl Ids {
    fn reset(&mut self, module: &Module) {
        self.last = 0;
        self.glsl_set = 0;
        self.values.reset(module.values.count(), 0);
        self.types.reset(module.types.count(), 0);
        self.functions.reset(module.functions.len(), 0);
        self.sets.clear();
        self.sets.resize(module.instruction_sets.len(), 0);
        self.signatures.clear();
        self.undefined.clear();
        self.names.clear();
    }

    fn fresh(&mut self) -> u32 {
        mention(&mut 0, &mut self.last)
    }

    #[inline]
    fn value(&mut self, value: Value) -> u32 {
        mention(&mut self.values[value], &mut self.last)
    }

    #[inline]
    fn ty(&mut self, ty: Type) -> u32 {
        mention(&mut self.types[ty], &mut self.last)
    }

    fn function(&mut self, function: FunctionId) -> u32 {
        mention(&mut self.functions[function], &mut self.last)
    }

    fn block(&mut self, block: Block) -> u32 {
        mention(&mut self.blocks[block], &mut self.last)
    }
}

/// The state while one module is written.
struct Writing<'a> {
    style: Style,
    module: &'a Module,
    ids: &'a mut Ids,
    sections: &'a mut Sections,
    /// The non-semantic instructions that lead to a function, each with the last such function, which they must follow.
    trailing: FxHashMap<Value, FunctionId>,
    followers: FxHashMap<FunctionId, Vec<Value>>,
}

impl Writer {
    /// The words of a module. Its aliases are resolved, and its unreachable blocks are pruned.
    pub fn write(&mut self, module: &Module) -> Result<Vec<u32>> {
        self.write_with(module, &Declarations::of(module))
    }

    /// Like [`write`](Self::write), for a caller that has the declarations.
    pub fn write_with(&mut self, module: &Module, declarations: &Declarations) -> Result<Vec<u32>> {
        self.ids.reset(module);
        if self.style.has_canonical_ids {
            canonical::number(module, declarations, &mut self.ids);
        }
        self.sections.in_order().into_iter().for_each(Section::clear);
        let mut writing = Writing {
            style: self.style,
            module,
            ids: &mut self.ids,
            sections: &mut self.sections,
            trailing: FxHashMap::default(),
            followers: FxHashMap::default(),
        };
        for &declaration in declarations.order().iter() {
            writing.declare(declaration)?;
        }
        for (id, function) in module.defined_functions() {
            self.cfg.compute(function);
            writing.function(id, function, &self.cfg, &mut self.constructs)?;
            for value in writing.followers.remove(&id).unwrap_or_default() {
                functions::encode(module, writing.ids, &mut writing.sections.code, value)?;
            }
        }
        writing.preamble();
        if self.ids.last >= MAX_ID_BOUND {
            return Err(Error::limit(format!("the output needs more than {MAX_ID_BOUND} ids")));
        }
        let header = [MAGIC, u32::from_be_bytes([0, 1, module.version, 0]), GENERATOR, self.ids.last + 1, 0];
        let sections = self.sections.in_order();
        let mut words = Vec::with_capacity(header.len() + sections.iter().map(|section| section.len()).sum::<usize>());
        words.extend(header);
        for section in sections.iter() {
            section.append_to(&mut words)?;
        }
        Ok(words)
    }
}

impl Writing<'_> {
    fn preamble(&mut self) {
        let module = self.module;
        let ids = &mut *self.ids;
        let out = &mut self.sections.preamble;
        for &capability in module.capabilities.iter() {
            out.emit(Op::Capability, &[capability as u32]);
        }
        for &capability in &module.newer_capabilities {
            out.emit(Op::Capability, &[capability]);
        }
        for &name in module.extensions.iter() {
            out.emit_text(Op::Extension, &[], &module.symbols[name]);
        }
        let sets = ids.sets.iter().zip(&module.instruction_sets).map(|(&id, &name)| (id, &module.symbols[name]));
        for (id, name) in sets.chain([(ids.glsl_set, GLSL_SET)]).filter(|&(id, _)| id != 0) {
            out.emit_text(Op::ExtInstImport, &[id], name);
        }
        out.emit(Op::MemoryModel, &[module.addressing as u32, module.memory_model as u32]);
        for &note in module.notes.iter().filter(|&&note| module.values.op(note) == Op::SamplerImageAddressingModeNV) {
            out.emit(Op::SamplerImageAddressingModeNV, module.values.literals(note));
        }
        for entry in &module.entry_points {
            out.begin(Op::EntryPoint)
                .extend([entry.model as u32, ids.function(entry.function)])
                .text(&module.symbols[entry.name]);
            out.extend(entry.interface.iter().map(|&variable| ids.value(variable))).end();
        }
        for entry in &module.entry_points {
            // Modes belong to the function, which several entry points may share.
            let earlier = || module.entry_points.iter().take_while(|other| !std::ptr::eq(*other, entry));
            let is_new =
                |mode: &_| !earlier().any(|other| other.function == entry.function && other.modes.contains(mode));
            for mode in entry.modes.iter().filter(|mode| is_new(mode)) {
                out.begin(if mode.ids.is_empty() { Op::ExecutionMode } else { Op::ExecutionModeId });
                out.push(ids.function(entry.function));
                if mode.mode != relume_ir::ExecutionMode::NEWER {
                    out.push(mode.mode as u32);
                }
                out.extend(mode.literals.iter().copied());
                out.extend(mode.ids.iter().map(|&id| ids.value(module.values.resolve(id)))).end();
            }
        }
    }
}
