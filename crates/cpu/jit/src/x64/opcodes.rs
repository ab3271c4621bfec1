//! The opcodes, under the names of Intel's manual where those tell the form. A list of four goes by the width of the lanes.

/// The bytes before the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    /// 0x66, 0xf0, 0xf2, 0xf3, or 0 for none.
    pub prefix: u8,
    /// 0x0f, the byte that follows 0x0f, or 0 for none.
    pub escape: u8,
    pub byte: u8,
}

impl Opcode {
    pub const fn plain(byte: u8) -> Self {
        Self { prefix: 0, escape: 0, byte }
    }

    pub const fn escaped(byte: u8) -> Self {
        Self { prefix: 0, escape: 0x0f, byte }
    }

    /// The form of a general instruction for a width. That for bytes comes just before the others.
    pub const fn for_width(self, bits: u8) -> Self {
        if bits == 8 { Self { byte: self.byte - 1, ..self } } else { self }
    }

    /// The form of a float instruction for a width, on one lane or on all.
    pub const fn for_floats(self, bits: u8, is_scalar: bool) -> Self {
        let prefix = match (bits, is_scalar) {
            (32, false) => 0,
            (32, true) => 0xf3,
            (_, false) => 0x66,
            (_, true) => 0xf2,
        };
        Self { prefix, ..self }
    }
}

const fn sse(byte: u8) -> Opcode {
    Opcode { prefix: 0x66, escape: 0x0f, byte }
}

const fn sse38(byte: u8) -> Opcode {
    Opcode { prefix: 0x66, escape: 0x38, byte }
}

const fn sse3a(byte: u8) -> Opcode {
    Opcode { prefix: 0x66, escape: 0x3a, byte }
}

/// The place of a width in a list.
pub fn by_width(bits: u8) -> usize {
    bits.ilog2() as usize - 3
}

pub const LOAD: Opcode = Opcode::plain(0x8b);
pub const STORE: Opcode = Opcode::plain(0x89);
pub const MOVE_IMMEDIATE: Opcode = Opcode::plain(0xc7);
pub const MOVZX: [Opcode; 2] = [Opcode::escaped(0xb6), Opcode::escaped(0xb7)];
pub const MOVSX: [Opcode; 3] = [Opcode::escaped(0xbe), Opcode::escaped(0xbf), Opcode::plain(0x63)];
pub const LEA: Opcode = Opcode::plain(0x8d);
pub const TEST: Opcode = Opcode::plain(0x85);
pub const XCHG: Opcode = Opcode::plain(0x87);
pub const IMUL: Opcode = Opcode::escaped(0xaf);
pub const BSF: Opcode = Opcode::escaped(0xbc);
pub const BSR: Opcode = Opcode::escaped(0xbd);
pub const CMPXCHG: Opcode = Opcode::escaped(0xb1);
pub const LOCK_CMPXCHG: Opcode = Opcode { prefix: 0xf0, escape: 0x0f, byte: 0xb1 };
/// With 1 for its register.
pub const LOCK_CMPXCHG16B: Opcode = Opcode { prefix: 0xf0, escape: 0x0f, byte: 0xc7 };
pub const CALL_OR_JUMP: Opcode = Opcode::plain(0xff);

/// Its register is one of the numbers that follow.
pub const UNARY: Opcode = Opcode::plain(0xf7);
pub const NOT: u8 = 2;
pub const NEG: u8 = 3;
pub const MUL_WIDE: u8 = 4;
pub const IMUL_WIDE: u8 = 5;
pub const DIV: u8 = 6;
pub const IDIV: u8 = 7;

/// Their register is one of the numbers that follow.
pub const SHIFT_BY_IMMEDIATE: Opcode = Opcode::plain(0xc1);
pub const SHIFT_BY_CL: Opcode = Opcode::plain(0xd3);
pub const ROR: u8 = 1;
pub const SHL: u8 = 4;
pub const SHR: u8 = 5;
pub const SAR: u8 = 7;

pub const MOVAPS: Opcode = Opcode::escaped(0x28);
/// With `for_floats`, these move a scalar.
pub const MOVUPS: Opcode = Opcode::escaped(0x10);
pub const MOVUPS_STORE: Opcode = Opcode::escaped(0x11);
/// Between a vector and a general register of 32 or 64 bits.
pub const MOVD: Opcode = sse(0x6e);
pub const MOVD_STORE: Opcode = sse(0x7e);
pub const MOVQ: Opcode = Opcode { prefix: 0xf3, escape: 0x0f, byte: 0x7e };
pub const MOVLHPS: Opcode = Opcode::escaped(0x16);
pub const INSERTPS: Opcode = sse3a(0x21);
pub const PEXTR: [Opcode; 4] = [sse3a(0x14), sse3a(0x15), sse3a(0x16), sse3a(0x16)];
pub const PINSR: [Opcode; 4] = [sse3a(0x20), sse(0xc4), sse3a(0x22), sse3a(0x22)];
pub const PSHUFB: Opcode = sse38(0x00);
pub const PSHUFD: Opcode = sse(0x70);
pub const PMOVSX: [Opcode; 3] = [sse38(0x20), sse38(0x23), sse38(0x25)];
pub const PMOVZX: [Opcode; 3] = [sse38(0x30), sse38(0x33), sse38(0x35)];

pub const PAND: Opcode = sse(0xdb);
pub const POR: Opcode = sse(0xeb);
pub const PXOR: Opcode = sse(0xef);
pub const PADD: [Opcode; 4] = [sse(0xfc), sse(0xfd), sse(0xfe), sse(0xd4)];
pub const PSUB: [Opcode; 4] = [sse(0xf8), sse(0xf9), sse(0xfa), sse(0xfb)];
pub const PADDUSB: Opcode = sse(0xdc);
pub const PMULLW: Opcode = sse(0xd5);
pub const PMULLD: Opcode = sse38(0x40);
pub const PMULUDQ: Opcode = sse(0xf4);
pub const PAVG: [Opcode; 2] = [sse(0xe0), sse(0xe3)];
pub const PABS: [Opcode; 3] = [sse38(0x1c), sse38(0x1d), sse38(0x1e)];
pub const PMINS: [Opcode; 3] = [sse38(0x38), sse(0xea), sse38(0x39)];
pub const PMINU: [Opcode; 3] = [sse(0xda), sse38(0x3a), sse38(0x3b)];
pub const PMAXS: [Opcode; 3] = [sse38(0x3c), sse(0xee), sse38(0x3d)];
pub const PMAXU: [Opcode; 3] = [sse(0xde), sse38(0x3e), sse38(0x3f)];
pub const PCMPEQ: [Opcode; 4] = [sse(0x74), sse(0x75), sse(0x76), sse38(0x29)];
pub const PCMPGT: [Opcode; 4] = [sse(0x64), sse(0x65), sse(0x66), sse38(0x37)];

/// By an immediate. Bytes are shifted in pairs. Its register is one of the numbers that follow.
pub const PSHIFT: [Opcode; 4] = [sse(0x71), sse(0x71), sse(0x72), sse(0x73)];
pub const PSRL: u8 = 2;
pub const PSRA: u8 = 4;
pub const PSLL: u8 = 6;

// These take `for_floats`.
pub const SQRT: Opcode = Opcode::escaped(0x51);
pub const ADD: Opcode = Opcode::escaped(0x58);
pub const MUL: Opcode = Opcode::escaped(0x59);
pub const SUB: Opcode = Opcode::escaped(0x5c);
pub const MIN: Opcode = Opcode::escaped(0x5d);
pub const FLOAT_DIV: Opcode = Opcode::escaped(0x5e);
pub const MAX: Opcode = Opcode::escaped(0x5f);
/// From the given width to the other.
pub const CONVERT: Opcode = Opcode::escaped(0x5a);
pub const CVTSI2S: Opcode = Opcode::escaped(0x2a);
pub const CVTTS2SI: Opcode = Opcode::escaped(0x2c);
/// These two take the prefix of the form for all lanes.
pub const UCOMIS: Opcode = Opcode::escaped(0x2e);
pub const MOVMSK: Opcode = Opcode::escaped(0x50);
/// Its immediate is one of the numbers that follow.
pub const CMP: Opcode = Opcode::escaped(0xc2);
pub const CMP_EQ: u8 = 0;
pub const CMP_LT: u8 = 1;
pub const CMP_LE: u8 = 2;
pub const CMP_UNORDERED: u8 = 3;

pub const CVTDQ2PS: Opcode = Opcode::escaped(0x5b);
pub const CVTTPS2DQ: Opcode = Opcode { prefix: 0xf3, escape: 0x0f, byte: 0x5b };

pub const fn round(bits: u8, is_scalar: bool) -> Opcode {
    sse3a(0x08 + 2 * is_scalar as u8 + (bits == 64) as u8)
}

/// For all lanes. The next opcode is for one.
pub const VFMADD231: u8 = 0xb8;
pub const VFNMADD231: u8 = 0xbc;
