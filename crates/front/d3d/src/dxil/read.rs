//! Reads the records of LLVM 3.7 into a [`Program`].

mod bodies;
mod constants;
mod types;

use relume_ir::{Error, Result};
use rustc_hash::FxHashMap;

use super::bitstream::{Bitstream, Entry};
use super::program::{Attributes, Definition, Function, Metadata, Program, Span, Ty, ValueData};
use crate::container::Part;
use crate::shader::Denormals;

mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const SYMBOLS: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
}

struct Reader<'a> {
    stream: Bitstream<'a>,
    program: Program,
    attribute_groups: FxHashMap<u64, Attributes>,
    attribute_lists: Vec<Attributes>,
    /// The functions whose bodies are still to come, in order.
    awaited_bodies: std::collections::VecDeque<usize>,
    has_bodies: bool,
    /// The kind of the attachment `dx.precise`.
    precise_kind: Option<u64>,
    /// `i32`, which constants have until a record says otherwise.
    word_type: u32,
}

pub(super) fn read(bitcode: Part) -> Result<Program> {
    let capacity = bitcode.data.len().min(1 << 16) / 4;
    let program = Program {
        types: Vec::with_capacity(64),
        values: Vec::with_capacity(64),
        metadata: Vec::with_capacity(128),
        ids: Vec::with_capacity(capacity),
        bytes: Vec::with_capacity(1024),
        ..Program::default()
    };
    let mut reader = Reader {
        stream: Bitstream::new(bitcode)?,
        program,
        attribute_groups: FxHashMap::default(),
        attribute_lists: Vec::new(),
        awaited_bodies: Default::default(),
        has_bodies: false,
        precise_kind: None,
        word_type: u32::MAX,
    };
    reader.module().map_err(|error| error.at(reader.stream.place()))?;
    Ok(reader.program)
}

fn short_record() -> Error {
    Error::malformed("a record has too few operands")
}

/// Ids have 32 bits. A larger number becomes one that is never defined.
fn id(operand: u64) -> u32 {
    operand.try_into().unwrap_or(u32::MAX)
}

fn characters(operands: &[u64]) -> impl Iterator<Item = u8> {
    operands.iter().map(|&character| character as u8)
}

impl Reader<'_> {
    fn module(&mut self) -> Result<()> {
        const VERSION: u32 = 1;
        const VARIABLE: u32 = 7;
        const FUNCTION: u32 = 8;
        if !matches!(self.stream.next()?, Entry::Block(block::MODULE)) {
            return Err(Error::unsupported("the bitcode does not start with a module, as that of LLVM 3.7 does"));
        }
        self.stream.enter(block::MODULE)?;
        loop {
            match self.stream.next()? {
                Entry::Record(VERSION) if self.stream.operands != [1] => {
                    return Err(Error::unsupported("the version of the bitcode is not that of LLVM 3.7"));
                }
                // The ids in a body follow those of the module, so the module can add none later.
                Entry::Record(VARIABLE | FUNCTION) | Entry::Block(block::CONSTANTS) if self.has_bodies => {
                    return Err(Error::malformed("a declaration follows the body of a function"));
                }
                Entry::Record(VARIABLE) => self.variable()?,
                Entry::Record(FUNCTION) => self.function()?,
                Entry::Record(_) => {}
                Entry::Block(kind) => self.inner_block(kind)?,
                Entry::End if self.awaited_bodies.is_empty() => return Ok(()),
                Entry::End => return Err(Error::malformed("the body of a function is missing")),
            }
        }
    }

    fn inner_block(&mut self, kind: u64) -> Result<()> {
        let read = match kind {
            block::ATTRIBUTE_LISTS => Self::attribute_lists,
            block::ATTRIBUTE_GROUPS => Self::attribute_groups,
            block::TYPES => Self::types,
            block::CONSTANTS => Self::module_constants,
            block::METADATA => Self::metadata,
            block::SYMBOLS => Self::symbols,
            block::FUNCTION => return self.body(),
            _ => return self.stream.skip(),
        };
        self.stream.enter(kind)?;
        read(self)
    }

    fn variable(&mut self) -> Result<()> {
        const HAS_EXPLICIT_TYPE: u64 = 2;
        let &[ty, flags, initializer, ..] = &self.stream.operands[..] else { return Err(short_record()) };
        let (pointee, space) = match self.program.ty(id(ty))? {
            _ if flags & HAS_EXPLICIT_TYPE != 0 => (id(ty), id(flags >> 2)),
            Ty::Pointer { pointee, space } => (pointee, space),
            _ => return Err(Error::malformed("a global variable is not a pointer")),
        };
        let initializer = initializer.checked_sub(1).map(id);
        let definition = Definition::Variable { pointee, space, initializer, name: Span::default() };
        self.program.values.push(ValueData { ty: u32::MAX, definition });
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        let &[ty, _, is_declaration, _, attributes, ..] = &self.stream.operands[..] else { return Err(short_record()) };
        let ty = match self.program.ty(id(ty))? {
            Ty::Pointer { pointee, .. } => self.program.ty(pointee)?,
            other => other,
        };
        let Ty::Function { result, parameters } = ty else {
            return Err(Error::malformed("a function does not have a function type"));
        };
        let attributes = self.attribute_lists.get((attributes as usize).wrapping_sub(1)).copied().unwrap_or_default();
        let index = self.program.functions.len();
        if is_declaration == 0 {
            self.awaited_bodies.push_back(index);
        }
        self.program.functions.push(Function { result, parameters, attributes, ..Function::default() });
        self.program.values.push(ValueData { ty: u32::MAX, definition: Definition::Function(index as u32) });
        Ok(())
    }

    /// Only two attributes matter, and both are strings.
    fn attribute_groups(&mut self) -> Result<()> {
        while self.stream.next_record()?.is_some() {
            let [group, _, entries @ ..] = &self.stream.operands[..] else { return Err(short_record()) };
            let holds = |text: &[u8]| {
                let is_text = |run: &[u64]| run[0] == u64::from(text[0]) && characters(run).eq(text.iter().copied());
                entries.windows(text.len()).any(is_text)
            };
            let denormals = if holds(b"fp32-denorm-mode\0ftz\0") {
                Denormals::Flush
            } else if holds(b"fp32-denorm-mode\0preserve\0") {
                Denormals::Preserve
            } else {
                Denormals::Any
            };
            let waves_include_helpers = holds(b"waveops-include-helper-lanes\0");
            if waves_include_helpers || denormals != Denormals::Any {
                self.attribute_groups.insert(*group, Attributes { denormals, waves_include_helpers });
            }
        }
        Ok(())
    }

    fn attribute_lists(&mut self) -> Result<()> {
        while self.stream.next_record()?.is_some() {
            let attributes = self.stream.operands.iter().find_map(|group| self.attribute_groups.get(group));
            self.attribute_lists.push(attributes.copied().unwrap_or_default());
        }
        Ok(())
    }

    fn metadata(&mut self) -> Result<()> {
        const TEXT: u32 = 1;
        const VALUE: u32 = 2;
        const NODE: u32 = 3;
        const NAME: u32 = 4;
        const DISTINCT_NODE: u32 = 5;
        const KIND: u32 = 6;
        const NAMED_NODE: u32 = 10;
        const FILE: u32 = 16;
        const SUBPROGRAM: u32 = 21;
        const LEXICAL_BLOCK: u32 = 22;
        const LEXICAL_BLOCK_FILE: u32 = 23;
        const LOCAL_VARIABLE: u32 = 28;
        let mut name = Span::default();
        while let Some(code) = self.stream.next_record()? {
            let program = &mut self.program;
            let operands = &self.stream.operands[..];
            let mut ids = || Span::of(&mut program.ids, operands.iter().copied().map(id));
            match (code, operands) {
                (TEXT, _) => program.metadata.push(Metadata::Text(Span::of(&mut program.bytes, characters(operands)))),
                (VALUE, &[_, value]) => program.metadata.push(Metadata::Value(id(value))),
                (NODE | DISTINCT_NODE, _) => program.metadata.push(Metadata::Node(ids())),
                (NAME, _) => name = Span::of(&mut program.bytes, characters(operands)),
                (NAMED_NODE, _) => program.named_metadata.push((name, ids())),
                (KIND, [kind, name @ ..]) if characters(name).eq(*b"dx.precise") => self.precise_kind = Some(*kind),
                (KIND, _) => {}
                (FILE, &[_, name, ..]) => program.metadata.push(Metadata::File(id(name))),
                (SUBPROGRAM, &[_, _, _, _, file, ..]) | (LEXICAL_BLOCK | LEXICAL_BLOCK_FILE, &[_, _, file, ..]) => {
                    program.metadata.push(Metadata::Scope(id(file)))
                }
                (LOCAL_VARIABLE, &[_, _, _, name, ..]) => program.metadata.push(Metadata::Variable(id(name))),
                _ => program.metadata.push(Metadata::Debug),
            }
        }
        Ok(())
    }

    fn symbols(&mut self) -> Result<()> {
        const VALUE_NAME: u32 = 1;
        while let Some(code) = self.stream.next_record()? {
            let (VALUE_NAME, [value, name @ ..]) = (code, &self.stream.operands[..]) else { continue };
            let text = Span::of(&mut self.program.bytes, characters(name));
            match self.program.values.get_mut(id(*value) as usize).map(|value| &mut value.definition) {
                Some(Definition::Variable { name, .. }) => *name = text,
                Some(Definition::Function(index)) => self.program.functions[*index as usize].name = text,
                _ => return Err(Error::malformed("a symbol names no global")),
            }
        }
        Ok(())
    }
}
