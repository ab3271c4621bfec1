//! An LLVM module as it was read. Lists and strings lie in pools; ids are not checked until they are used.

use relume_ir::{Error, Result};

use crate::shader::Denormals;

pub(super) type TypeId = u32;
pub(super) type ValueId = u32;

/// A run in one of the pools.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Appends to a pool.
    pub fn of<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len() as u32;
        pool.extend(items);
        Span { start, end: pool.len() as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The parts of an array, vector or struct come before it, so only pointers and functions can form cycles.
#[derive(Clone, Copy, Debug)]
pub(super) enum Ty {
    Void,
    Int(u32),
    Float(u32),
    Pointer {
        pointee: TypeId,
        space: u32,
    },
    Array {
        element: TypeId,
        count: u32,
    },
    Vector {
        element: TypeId,
        count: u32,
    },
    Struct {
        members: Span,
        name: Span,
    },
    Function {
        result: TypeId,
        parameters: Span,
    },
    /// A label, metadata, or a struct without a body.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Definition {
    Undef,
    Zero,
    /// The bits of a float, or a sign-extended integer.
    Scalar(u64),
    Aggregate(Span),
    /// The bits of each element, in [`Program::numbers`].
    Data(Span),
    Cast(ValueId),
    /// The pointer, then the indices.
    ElementPointer(Span),
    /// A constant expression that DXIL does not allow, by its record code.
    Unknown(u32),
    Variable {
        pointee: TypeId,
        space: u32,
        initializer: Option<ValueId>,
        name: Span,
    },
    Function(u32),
    /// A parameter or the result of an instruction.
    Local,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ValueData {
    /// Instructions and globals do not record a type.
    pub ty: TypeId,
    pub definition: Definition,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Function {
    pub name: Span,
    pub result: TypeId,
    pub parameters: Span,
    pub attributes: Attributes,
    pub body: Option<Body>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Attributes {
    pub denormals: Denormals,
    pub waves_include_helpers: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Body {
    /// The values that follow those of the module: parameters, constants and results.
    pub values: Vec<ValueData>,
    pub instructions: Vec<Instruction>,
    /// The instructions of each block. The last one is its only terminator.
    pub blocks: Vec<Span>,
    /// The places in the source that instructions name.
    pub lines: Vec<Line>,
    /// The values that the function's own metadata stands for. Their ids follow those of the module's metadata.
    pub described: Vec<ValueId>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub operation: Operation,
    /// The operands that are values.
    pub operands: Span,
    pub result: Option<ValueId>,
    /// LLVM's fast-math bits. A call has all of them unless it is marked precise.
    pub fast_math: u8,
    /// The byte offset in the input.
    pub offset: u32,
    /// How many of the body's lines there are up to its own, or 0 if it has none.
    pub line: u32,
}

/// A place in the source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub line: u32,
    pub column: u32,
    /// A reference to a [`Metadata::Scope`].
    pub scope: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Binary(u32),
    Cast(u32, TypeId),
    Compare(u32),
    /// The condition comes last.
    Select,
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue(Span),
    InsertValue(Span),
    /// The blocks that the operands come from.
    Phi(TypeId, Span),
    Alloca(TypeId),
    Load(TypeId),
    Store,
    ElementPointer(TypeId),
    Atomic(u32),
    CompareExchange,
    /// The index of the callee.
    Call(u32),
    Return,
    Unreachable,
    /// One target, or the targets for true and false.
    Branch(Span),
    /// The default and the targets of the cases. The operands are the selector and the cases.
    Switch(Span),
}

impl Operation {
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Return | Self::Unreachable | Self::Branch(_) | Self::Switch(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Metadata {
    Text(Span),
    Value(ValueId),
    /// Each item is an id plus one, or 0 for null.
    Node(Span),
    /// A source file, with a reference to its name.
    File(u32),
    /// A function or a block of the source, with a reference to its file.
    Scope(u32),
    /// A local variable of the source, with a reference to its name.
    Variable(u32),
    /// Other debug information.
    Debug,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub types: Vec<Ty>,
    pub values: Vec<ValueData>,
    pub functions: Vec<Function>,
    pub metadata: Vec<Metadata>,
    /// The name and the ids of each named node.
    pub named_metadata: Vec<(Span, Span)>,
    /// Whether any function has an `atomicrmw` or a `cmpxchg`.
    pub has_atomics: bool,
    pub ids: Vec<u32>,
    pub numbers: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Program {
    pub fn list(&self, span: Span) -> &[u32] {
        &self.ids[span.range()]
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    pub fn ty(&self, id: TypeId) -> Result<Ty> {
        self.types.get(id as usize).copied().ok_or_else(|| Error::malformed(format!("type {id} is not defined")))
    }

    /// A value of the module, or of a function with this body.
    pub fn value(&self, body: Option<&Body>, id: ValueId) -> Result<ValueData> {
        let found = match (id as usize).checked_sub(self.values.len()) {
            Some(local) => body.and_then(|body| body.values.get(local)),
            None => self.values.get(id as usize),
        };
        found.copied().ok_or_else(|| Error::malformed(format!("value %{id} is not defined")))
    }

    /// The bits of a scalar constant, sign-extended if it is an integer.
    pub fn literal(&self, body: Option<&Body>, id: ValueId) -> Option<u64> {
        match self.value(body, id).ok()?.definition {
            Definition::Scalar(bits) => Some(bits),
            Definition::Zero => Some(0),
            _ => None,
        }
    }

    /// The members of a constant struct of integers.
    pub fn literals<const N: usize>(&self, body: &Body, id: ValueId) -> Option<[u32; N]> {
        let members = match self.value(Some(body), id).ok()?.definition {
            Definition::Zero => return Some([0; N]),
            Definition::Aggregate(members) if members.range().len() == N => self.list(members),
            _ => return None,
        };
        let mut numbers = [0; N];
        for (number, &member) in numbers.iter_mut().zip(members) {
            *number = self.literal(Some(body), member)? as u32;
        }
        Some(numbers)
    }

    /// The number of the operation, if the instruction calls one.
    pub fn opcode(&self, body: &Body, instruction: &Instruction) -> Option<u64> {
        let Operation::Call(callee) = instruction.operation else { return None };
        if !self.text(self.functions[callee as usize].name).starts_with(b"dx.op.") {
            return None;
        }
        let &number = self.list(instruction.operands).first()?;
        self.literal(Some(body), number)
    }

    /// The metadata that an operand of a record names: its id plus one, or 0 for null.
    pub fn referenced(&self, reference: u32) -> Option<Metadata> {
        self.metadata.get(reference.checked_sub(1)? as usize).copied()
    }
}
