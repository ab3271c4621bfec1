//! The shape of each instruction's operands, and the walk over them that the reader and the writer share.

mod gates;
mod operands;

pub use gates::{enumerant_gate, op_gate};
pub use operands::{Enumeration, enumerant, operands};
use relume_ir::spirv::Capability;
use relume_ir::{Error, Op, Origin, Result};

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Id,
    Word,
    Text,
    /// One enumerant, which may bring operands of its own.
    Choice(Enumeration),
    /// A set of bits, each of which may bring operands.
    Mask(Enumeration),
}

/// How often an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    One,
    Optional,
    Any,
}

pub type Operand = (Kind, Count);

/// What a module declares in order to use a feature.
#[derive(Clone, Copy, Debug)]
pub struct Gate {
    /// Any one of these enables it.
    pub capabilities: &'static [Capability],
    /// Any one of these provides it, before it became core.
    pub extensions: &'static [&'static str],
    /// The minor version in which it became core.
    pub core_since: Option<u8>,
}

impl Gate {
    const OPEN: Gate = Gate::new(&[], &[], Some(0));

    const fn new(
        capabilities: &'static [Capability],
        extensions: &'static [&'static str],
        core_since: Option<u8>,
    ) -> Self {
        Self { capabilities, extensions, core_since }
    }
}

/// Opcodes are sparse, but all lie below this.
const OPCODE_LIMIT: usize = 8192;
const GLSL_LIMIT: usize = 128;

static BY_NUMBER: ([Option<Op>; OPCODE_LIMIT], [Option<Op>; GLSL_LIMIT]) = {
    let mut tables = ([None; OPCODE_LIMIT], [None; GLSL_LIMIT]);
    let mut index = 0;
    while index < Op::ALL.len() {
        match Op::ALL[index].origin() {
            Origin::Core(opcode) => tables.0[opcode as usize] = Some(Op::ALL[index]),
            Origin::Glsl(number) => tables.1[number as usize] = Some(Op::ALL[index]),
            Origin::Own => {}
        }
        index += 1;
    }
    tables
};

/// The core instruction with this opcode.
#[inline]
pub fn core_op(opcode: u32) -> Result<Op> {
    let op = BY_NUMBER.0.get(opcode as usize).copied().flatten();
    op.ok_or_else(|| Error::unsupported(format!("opcode {opcode} is not an instruction of Vulkan's SPIR-V")))
}

/// The instruction of GLSL.std.450 with this number.
pub fn glsl_op(number: u32) -> Result<Op> {
    let op = BY_NUMBER.1.get(number as usize).copied().flatten();
    op.ok_or_else(|| Error::unsupported(format!("GLSL.std.450 has no instruction {number}")))
}

/// Whether an instruction takes exactly its required ids and nothing else, as most do.
#[inline]
pub fn takes_only_ids(op: Op) -> bool {
    const fn entry(op: Op) -> bool {
        let mut rest = operands(op);
        while let [(Kind::Id, Count::One), tail @ ..] = rest {
            rest = tail;
        }
        rest.is_empty()
    }
    static TABLE: [bool; Op::ALL.len()] = relume_ir::per_op!(entry);
    TABLE[op as usize]
}

/// One side of a walk over operands: it moves each from where it is to where it goes.
pub trait Mover {
    /// Whether an operand of this kind is left.
    fn has(&self, kind: Kind) -> bool;
    fn id(&mut self) -> Result<()>;
    /// Moves one literal word, and gives it.
    fn word(&mut self, kind: Kind) -> Result<u32>;
}

/// Moves the operands that the grammar describes.
pub fn walk(operands: &[Operand], mover: &mut impl Mover) -> Result<()> {
    for &(kind, count) in operands {
        match count {
            Count::One => walk_one(kind, mover)?,
            Count::Optional if mover.has(kind) => walk_one(kind, mover)?,
            Count::Optional => {}
            Count::Any => {
                while mover.has(kind) {
                    walk_one(kind, mover)?;
                }
            }
        }
    }
    Ok(())
}

fn walk_one(kind: Kind, mover: &mut impl Mover) -> Result<()> {
    match kind {
        Kind::Id => mover.id()?,
        Kind::Word => _ = mover.word(kind)?,
        Kind::Text => loop {
            let bytes = mover.word(kind)?.to_le_bytes();
            if bytes.contains(&0) {
                break;
            }
        },
        Kind::Choice(enumeration) => walk(parameters(enumeration, mover.word(kind)?), mover)?,
        Kind::Mask(enumeration) => {
            for bit in bits_of(mover.word(kind)?) {
                walk(parameters(enumeration, bit), mover)?;
            }
        }
    }
    Ok(())
}

/// The set bits of a mask, lowest first.
pub fn bits_of(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        if lowest == 0 { None } else { Some(lowest) }
    })
}

/// The operands that follow an enumerant. One that is newer than the grammar is taken to have none, and if it has,
/// they are left over.
pub fn parameters(enumeration: Enumeration, value: u32) -> &'static [Operand] {
    enumerant(enumeration, value).map_or(&[], |(_, operands)| operands)
}

/// The error for a number that names no enumerant.
pub fn unknown(enumeration: Enumeration, value: u32) -> Error {
    Error::unsupported(format!("{enumeration:?} {value} is unknown"))
}
