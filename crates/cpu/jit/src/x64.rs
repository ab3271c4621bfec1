//! Encodes the x86-64 instructions of the baseline tier.
//!
//! Nearly all have one form: an opcode, a register, and a register or a place in memory. So opcodes are data, and the
//! templates can be tables.

pub mod opcodes;

use opcodes::{CALL_OR_JUMP, LOAD, MOVE_IMMEDIATE, Opcode};

/// A general or a vector register, by its number. The opcode tells which.
pub type Reg = u8;

pub const RAX: Reg = 0;
pub const RCX: Reg = 1;
pub const RDX: Reg = 2;
pub const RBX: Reg = 3;
pub const RSP: Reg = 4;
pub const RBP: Reg = 5;
pub const RSI: Reg = 6;
pub const RDI: Reg = 7;
/// `r14` holds the host address of guest address 0.
pub const MEMORY: Reg = 14;
/// `r15` holds the thread's context.
pub const CONTEXT: Reg = 15;

/// These hold the busiest guest registers.
pub const PINNED: [Reg; 9] = [RSI, RDI, RBP, 8, 9, 10, 11, 12, 13];

/// The length of a direct call or jump.
pub const JUMP_BYTES: u32 = 5;

/// The operand that may lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Reg),
    /// A base and a displacement.
    Memory(Reg, i32),
    /// `base + (index << scale) + displacement`
    Indexed {
        base: Reg,
        index: Reg,
        scale: u8,
        displacement: i32,
    },
    /// One of the vectors that follow the code.
    Constant(u16),
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Self {
        Operand::Register(register)
    }
}

/// A field of the context.
pub fn context(displacement: i32) -> Operand {
    Operand::Memory(CONTEXT, displacement)
}

/// A condition of the host's flags. Its opposite differs in the last bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const NOT_BELOW: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const NOT_ABOVE: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const PARITY: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const NOT_LESS: Self = Self(13);
    pub const NOT_GREATER: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A direct transfer of control.
#[derive(Clone, Copy)]
pub enum Transfer {
    Jump,
    Call,
    If(Condition),
}

/// The eight operations that share their forms, by the number that they have in them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

/// A jump within the code whose target is not known yet. It holds the offset of the jump's end.
#[derive(Clone, Copy)]
#[must_use]
pub struct Forward(u32);

/// A use of a constant.
struct Reference {
    constant: u16,
    /// Where the displacement lies in the bytes, and where the instruction ends.
    field: usize,
    end: usize,
}

/// Code for a known offset in the arena. Offsets in this interface count from the arena's start.
#[derive(Default)]
pub struct Assembler {
    origin: u32,
    bytes: Vec<u8>,
    constants: Vec<u128>,
    references: Vec<Reference>,
    transfers: Vec<u32>,
    addresses: Vec<u32>,
}

/// The fields of some code that depend on where it lies, by their offsets from its start.
#[derive(Clone, Copy, Default)]
pub struct Relocations<'a> {
    /// The displacements of transfers that leave it.
    pub transfers: &'a [u32],
    /// Guest addresses of 64 bits.
    pub addresses: &'a [u32],
}

impl Assembler {
    pub fn start(&mut self, origin: u32) {
        self.origin = origin;
        self.bytes.clear();
        self.constants.clear();
        self.references.clear();
        self.transfers.clear();
        self.addresses.clear();
    }

    pub fn here(&self) -> u32 {
        self.origin + self.bytes.len() as u32
    }

    /// Appends the constants, and gives the whole.
    pub fn finish(&mut self) -> &[u8] {
        if !self.constants.is_empty() {
            self.align(size_of::<u128>() as u32);
        }
        let pool = self.bytes.len();
        self.bytes.extend_from_slice(bytemuck::cast_slice(&self.constants));
        self.constants.clear();
        for Reference { constant, field, end } in self.references.drain(..) {
            let distance = pool + usize::from(constant) * size_of::<u128>() - end;
            self.bytes[field..][..4].copy_from_slice(&(distance as u32).to_le_bytes());
        }
        &self.bytes
    }

    /// The same, with what it takes to move the code.
    pub fn finish_movable(&mut self) -> (&[u8], Relocations<'_>) {
        self.finish();
        (&self.bytes, Relocations { transfers: &self.transfers, addresses: &self.addresses })
    }

    /// Pads with `int3`.
    pub fn align(&mut self, alignment: u32) {
        let padding = self.here().next_multiple_of(alignment) - self.here();
        self.bytes.extend(std::iter::repeat_n(0xcc, padding as usize));
    }

    pub fn constant(&mut self, bits: u128) -> Operand {
        let known = self.constants.iter().position(|&known| known == bits);
        if known.is_none() {
            self.constants.push(bits);
        }
        Operand::Constant(known.unwrap_or(self.constants.len() - 1) as u16)
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The immediate that ends an instruction.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        if let Some(reference) = self.references.last_mut()
            && reference.field + 4 == self.bytes.len()
        {
            reference.end += 1;
        }
        self.bytes.push(byte);
    }

    /// An instruction whose general operands have a width. With 8, that is the width of at least one of them.
    pub fn sized(&mut self, opcode: Opcode, bits: u8, register: Reg, operand: impl Into<Operand>) {
        self.encode(opcode, bits, register, operand.into());
    }

    /// An instruction on vector registers.
    pub fn vector(&mut self, opcode: Opcode, register: Reg, operand: impl Into<Operand>) {
        self.encode(opcode, 32, register, operand.into());
    }

    /// The same with an immediate.
    pub fn vector_with(&mut self, opcode: Opcode, register: Reg, operand: impl Into<Operand>, immediate: u8) {
        self.vector(opcode, register, operand);
        self.byte(immediate);
    }

    /// The same with a constant vector as its operand.
    pub fn with_constant(&mut self, opcode: Opcode, register: Reg, bits: u128) {
        let constant = self.constant(bits);
        self.vector(opcode, register, constant);
    }

    fn encode(&mut self, opcode: Opcode, bits: u8, register: Reg, operand: Operand) {
        let (base, index) = match operand {
            Operand::Register(base) | Operand::Memory(base, _) => (base, 0),
            Operand::Indexed { base, index, .. } => (base, index),
            Operand::Constant(_) => (0, 0),
        };
        if bits == 16 {
            self.bytes.push(0x66);
        }
        if opcode.prefix != 0 {
            self.bytes.push(opcode.prefix);
        }
        let extensions = u8::from(bits == 64) << 3 | register >> 3 << 2 | index >> 3 << 1 | base >> 3;
        // Without the prefix, the numbers from 4 up name the second bytes of the first four registers.
        let names_low_byte = bits == 8 && (register >= RSP || base >= RSP);
        if extensions != 0 || names_low_byte {
            self.bytes.push(0x40 | extensions);
        }
        match opcode.escape {
            0 => self.bytes.push(opcode.byte),
            0x0f => self.bytes(&[0x0f, opcode.byte]),
            escape => self.bytes(&[0x0f, escape, opcode.byte]),
        }
        self.operands(register, operand);
    }

    #[inline]
    fn operands(&mut self, register: Reg, operand: Operand) {
        const HAS_SIB: u8 = 4;
        const NO_INDEX: u8 = 4;
        let register = (register & 7) << 3;
        let (base, sib, displacement) = match operand {
            Operand::Register(other) => return self.bytes.push(0xc0 | register | other & 7),
            Operand::Constant(constant) => {
                self.bytes(&[register | RBP, 0, 0, 0, 0]);
                let end = self.bytes.len();
                return self.references.push(Reference { constant, field: end - 4, end });
            }
            Operand::Memory(base, displacement) if base & 7 == RSP => (base, Some(NO_INDEX << 3), displacement),
            Operand::Memory(base, displacement) => (base, None, displacement),
            Operand::Indexed { base, index, scale, displacement } => {
                (base, Some(scale << 6 | (index & 7) << 3), displacement)
            }
        };
        let mode = match displacement {
            0 if base & 7 != RBP => 0x00,
            -128..128 => 0x40,
            _ => 0x80,
        };
        match sib {
            Some(sib) => self.bytes(&[mode | register | HAS_SIB, sib | base & 7]),
            None => self.bytes.push(mode | register | base & 7),
        }
        match mode {
            0x40 => self.bytes.push(displacement as u8),
            0x80 => self.bytes(&displacement.to_le_bytes()),
            _ => {}
        }
    }

    /// An instruction of FMA3 on three registers.
    pub fn fused(&mut self, opcode: u8, bits: u8, [result, first, second]: [Reg; 3]) {
        const MAP_0F38: u8 = 2;
        const PREFIX_66: u8 = 1;
        let extensions = !(result >> 3 << 2 | second >> 3) << 5;
        self.bytes(&[0xc4, extensions | MAP_0F38, u8::from(bits == 64) << 7 | (!first & 15) << 3 | PREFIX_66, opcode]);
        self.operands(result, second.into());
    }

    /// Copies 64 bits, unless they are there.
    pub fn copy(&mut self, to: Reg, from: impl Into<Operand>) {
        let from = from.into();
        if from != Operand::Register(to) {
            self.sized(LOAD, 64, to, from);
        }
    }

    /// Leaves the flags alone.
    pub fn load_constant(&mut self, to: Reg, bits: u64) {
        if let Ok(small) = u32::try_from(bits) {
            self.in_opcode(0xb8, 32, to);
            self.bytes(&small.to_le_bytes());
        } else if let Ok(negative) = i32::try_from(bits as i64) {
            self.store_constant(64, to.into(), negative);
        } else {
            self.in_opcode(0xb8, 64, to);
            self.bytes(&bits.to_le_bytes());
        }
    }

    /// Loads a guest address that may be changed later.
    pub fn load_movable(&mut self, to: Reg, address: u64) {
        self.in_opcode(0xb8, 64, to);
        self.addresses.push(self.bytes.len() as u32);
        self.bytes(&address.to_le_bytes());
    }

    pub fn store_constant(&mut self, bits: u8, to: Operand, value: i32) {
        self.sized(MOVE_IMMEDIATE.for_width(bits), bits, 0, to);
        self.bytes(&value.to_le_bytes()[..usize::from(bits.min(32) / 8)]);
    }

    /// An instruction whose last byte holds its register.
    fn in_opcode(&mut self, opcode: u8, bits: u8, register: Reg) {
        let extensions = u8::from(bits == 64) << 3 | register >> 3;
        if extensions != 0 {
            self.bytes.push(0x40 | extensions);
        }
        self.bytes.push(opcode | register & 7);
    }

    pub fn push(&mut self, register: Reg) {
        self.in_opcode(0x50, 32, register);
    }

    pub fn push_constant(&mut self, value: i32) {
        self.bytes.push(0x68);
        self.bytes(&value.to_le_bytes());
    }

    pub fn swap_bytes(&mut self, bits: u8, register: Reg) {
        self.bytes(&[0x40 | u8::from(bits == 64) << 3 | register >> 3, 0x0f, 0xc8 | register & 7]);
    }

    pub fn arithmetic(&mut self, operation: Arithmetic, bits: u8, register: Reg, operand: impl Into<Operand>) {
        self.sized(Opcode::plain((operation as u8) << 3 | 3).for_width(bits), bits, register, operand);
    }

    /// On 32 or 64 bits.
    pub fn arithmetic_with(&mut self, operation: Arithmetic, bits: u8, operand: impl Into<Operand>, value: i32) {
        if let Ok(small) = i8::try_from(value) {
            self.sized(Opcode::plain(0x83), bits, operation as u8, operand);
            self.bytes.push(small as u8);
        } else {
            self.sized(Opcode::plain(0x81), bits, operation as u8, operand);
            self.bytes(&value.to_le_bytes());
        }
    }

    /// Sets the flags for the bits under a mask.
    pub fn test_with(&mut self, bits: u8, operand: impl Into<Operand>, mask: i32) {
        if let Ok(small) = u8::try_from(mask) {
            self.sized(Opcode::plain(0xf6), 8, 0, operand);
            self.bytes.push(small);
        } else {
            self.sized(Opcode::plain(0xf7), bits, 0, operand);
            self.bytes(&mask.to_le_bytes());
        }
    }

    pub fn set_if(&mut self, condition: Condition, register: Reg) {
        self.sized(Opcode::escaped(0x90 | condition.0), 8, 0, register);
    }

    pub fn copy_if(&mut self, condition: Condition, bits: u8, to: Reg, from: impl Into<Operand>) {
        self.sized(Opcode::escaped(0x40 | condition.0), bits, to, from);
    }

    pub fn call_through(&mut self, pointer: Operand) {
        self.sized(CALL_OR_JUMP, 32, 2, pointer);
    }

    pub fn jump_through(&mut self, pointer: Operand) {
        self.sized(CALL_OR_JUMP, 32, 4, pointer);
    }

    pub fn transfer(&mut self, transfer: Transfer, target: u32) {
        match transfer {
            Transfer::Jump => self.bytes.push(0xe9),
            Transfer::Call => self.bytes.push(0xe8),
            Transfer::If(condition) => self.bytes(&[0x0f, 0x80 | condition.0]),
        }
        if !(self.origin..=self.here()).contains(&target) {
            self.transfers.push(self.bytes.len() as u32);
        }
        let distance = target.wrapping_sub(self.here() + 4);
        self.bytes(&distance.to_le_bytes());
    }

    /// A transfer whose target can be changed while other threads run it. Gives the offset of its displacement.
    ///
    /// That lies within 16 aligned bytes, which the processor writes and fetches as one.
    pub fn patchable(&mut self, transfer: Transfer, target: u32) -> u32 {
        const IDLE_PREFIX: u8 = 0x2e;
        let opcode_bytes = if matches!(transfer, Transfer::If(_)) { 2 } else { 1 };
        while (self.here() + opcode_bytes) % 16 > 12 {
            self.bytes.push(IDLE_PREFIX);
        }
        self.transfer(transfer, target);
        self.here() - 4
    }

    pub fn forward(&mut self, transfer: Transfer) -> Forward {
        self.transfer(transfer, self.origin);
        Forward(self.here())
    }

    /// Makes a jump come here.
    pub fn land(&mut self, Forward(end): Forward) {
        let distance = self.here() - end;
        self.bytes[(end - self.origin) as usize - 4..][..4].copy_from_slice(&distance.to_le_bytes());
    }

    /// Starts a stretch of at most 127 bytes that is skipped on a condition.
    pub fn skip_if(&mut self, condition: Condition) -> Forward {
        self.bytes(&[0x70 | condition.0, 0]);
        Forward(self.here())
    }

    pub fn end_skip(&mut self, Forward(end): Forward) {
        let distance = i8::try_from(self.here() - end).expect("the stretch is short");
        self.bytes[(end - self.origin) as usize - 1] = distance as u8;
    }
}
