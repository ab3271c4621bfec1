//! The table of opcodes, which the build script makes from `opcodes.tsv`. Opcodes keep the manual's mnemonics.

/// The layout of an instruction's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smrd,
    Vop1,
    Vop2,
    Vop3,
    /// The PS4 Pro's packed arithmetic.
    Vop3p,
    Vopc,
    Vintrp,
    Ds,
    Flat,
    Mubuf,
    Mtbuf,
    Mimg,
    Exp,
}

/// What the table says about an opcode.
#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    /// Its shortest encoding, and its number there.
    pub encoding: Encoding,
    pub number: u32,
    /// The dwords of the destination, or of `vdata`.
    pub result: u32,
    /// The dwords of each source, or of each data operand.
    pub sources: [u32; 3],
    /// Whether it reads or makes a float.
    pub has_floats: bool,
    /// Whether only the PS4 Pro has it, and whether it is one of the Pro's that compute with 16 bits.
    pub is_pro: bool,
    pub has_halves: bool,
    /// The operands in assembly order, as `name:dwords`.
    pub operands: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

impl Opcode {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}
