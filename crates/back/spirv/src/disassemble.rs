//! A listing of a module as it is, in the assembly syntax of SPIRV-Tools with numeric ids.

use std::fmt::Write;

use relume_ir::debug::DebugOp;
use relume_ir::eval::float_from_bits;
use relume_ir::{Op, Result};
use rustc_hash::FxHashMap;

use crate::GLSL_SET;
use crate::grammar::{self, Count, Kind, Mover};
use crate::read::stream::{self, Instruction, Stream, split_text, too_short};

#[derive(Clone, Copy)]
enum Number {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

#[derive(Default)]
struct Lister<'a> {
    out: String,
    words: &'a [u32],
    /// How to print a literal of each numeric type, and of the type of each such value.
    numbers: FxHashMap<u32, Number>,
    glsl_set: Option<u32>,
    debug_set: Option<u32>,
}

/// Lists a module, one instruction on each line. The module need not be valid beyond the shape of its instructions.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    disassemble_noting(bytes, |_, _| {})
}

/// The same, and tells `note` the offset of each instruction and the position of its line in the text.
pub fn disassemble_noting(bytes: &[u8], mut note: impl FnMut(u64, usize)) -> Result<String> {
    let mut words = Vec::new();
    let header = stream::load(bytes, &mut words)?;
    let out = format!("; SPIR-V\n; Version: 1.{}\n; Bound: {}\n", header.minor_version, header.bound);
    let mut lister = Lister { out, ..Lister::default() };
    let mut stream = Stream::new(&words);
    while let Some(instruction) = stream.next()? {
        note(4 * instruction.offset as u64, lister.out.len());
        lister.instruction(instruction).map_err(|error| instruction.blame(error))?;
    }
    Ok(lister.out)
}

impl<'a> Lister<'a> {
    fn put(&mut self, item: impl std::fmt::Display) {
        write!(self.out, " {item}").expect("writing to a string cannot fail");
    }

    fn take(&mut self) -> Result<u32> {
        self.words.split_off_first().copied().ok_or_else(too_short)
    }

    fn instruction(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let op = instruction.op;
        self.words = instruction.operands;
        let ty = if op.has_result_type() { Some(self.take()?) } else { None };
        let result = if op.has_result() { Some(self.take()?) } else { None };
        self.out += &format!("{:>14} Op{op}", result.map_or_else(String::new, |id| format!("%{id} =")));
        if let Some(ty) = ty {
            self.put(format_args!("%{ty}"));
        }
        if let Some(id) = result {
            self.remember(op, ty, id)?;
        }
        self.operands(op, ty)?;
        // Literals of sets and operands that the grammar does not describe.
        for word in std::mem::take(&mut self.words).iter() {
            self.put(format_args!("!{word}"));
        }
        self.out += "\n";
        Ok(())
    }

    fn remember(&mut self, op: Op, ty: Option<u32>, id: u32) -> Result<()> {
        let number = match (op, self.words) {
            (Op::TypeInt, &[bits @ 1..=64, 0]) => Some(Number::Unsigned(bits)),
            (Op::TypeInt, &[bits @ 1..=64, _]) => Some(Number::Signed(bits)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Some(Number::Float(bits)),
            _ => ty.and_then(|ty| self.numbers.get(&ty).copied()),
        };
        self.numbers.extend(number.map(|number| (id, number)));
        if op == Op::ExtInstImport && split_text(self.words)?.0 == GLSL_SET {
            self.glsl_set = Some(id);
        }
        if op == Op::ExtInstImport && split_text(self.words)?.0.starts_with("NonSemantic.Shader.DebugInfo") {
            self.debug_set = Some(id);
        }
        Ok(())
    }

    fn operands(&mut self, op: Op, ty: Option<u32>) -> Result<()> {
        match (op, self.words) {
            (Op::Constant | Op::SpecConstant, _) => self.number(ty),
            (Op::Switch, &[selector, ..]) => {
                self.id()?;
                self.id()?;
                while !self.words.is_empty() {
                    self.number(Some(selector))?;
                    self.id()?;
                }
                Ok(())
            }
            (Op::ExtInst, &[set, ..]) if Some(set) == self.glsl_set => {
                self.id()?;
                let op = grammar::glsl_op(self.take()?)?;
                self.put(op);
                grammar::walk(&[(Kind::Id, Count::Any)], self)
            }
            (Op::ExtInst, &[set, number, ..])
                if Some(set) == self.debug_set
                    && let Some(op) = DebugOp::from_u32(number) =>
            {
                self.id()?;
                self.take()?;
                self.put(format_args!("{op:?}"));
                grammar::walk(&[(Kind::Id, Count::Any)], self)
            }
            (Op::SpecConstantOp, _) => {
                let inner = grammar::core_op(self.take()?)?;
                self.put(inner);
                grammar::walk(grammar::operands(inner), self)
            }
            (Op::GroupMemberDecorate, _) => {
                self.id()?;
                while !self.words.is_empty() {
                    self.id()?;
                    self.word(Kind::Word)?;
                }
                Ok(())
            }
            _ => grammar::walk(grammar::operands(op), self),
        }
    }

    fn number(&mut self, typed: Option<u32>) -> Result<()> {
        let number = typed.and_then(|id| self.numbers.get(&id).copied()).unwrap_or(Number::Unsigned(32));
        let (Number::Unsigned(width) | Number::Signed(width) | Number::Float(width)) = number;
        let bits = u64::from(self.take()?) | if width > 32 { u64::from(self.take()?) << 32 } else { 0 };
        match number {
            Number::Unsigned(_) => self.put(bits),
            Number::Signed(_) => self.put(((bits << (64 - width)) as i64) >> (64 - width)),
            Number::Float(_) => match float_from_bits(bits, width as u8) {
                float if !float.is_finite() && width <= 32 => self.put(format_args!("!{bits:#x}")),
                float if !float.is_finite() => self.put(format_args!("!{:#x} !{:#x}", bits as u32, bits >> 32)),
                float if width == 32 => self.put(format_args!("{:?}", float as f32)),
                float => self.put(format_args!("{float:?}")),
            },
        }
        Ok(())
    }
}

impl Mover for Lister<'_> {
    fn has(&self, _: Kind) -> bool {
        !self.words.is_empty()
    }

    fn id(&mut self) -> Result<()> {
        self.take().map(|id| self.put(format_args!("%{id}")))
    }

    fn word(&mut self, kind: Kind) -> Result<u32> {
        if kind == Kind::Text {
            let (text, rest) = split_text(self.words)?;
            let text = text.replace('\\', "\\\\").replace('"', "\\\"");
            self.put(format_args!(
                "\"{}\"",
                text.replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "\u{fffd}")
            ));
            self.words = rest;
            // The whole string is taken, and a zero tells the walk so.
            return Ok(0);
        }
        let word = self.take()?;
        let name = |enumeration, value| grammar::enumerant(enumeration, value).map_or("?", |(name, _)| name);
        match kind {
            Kind::Mask(enumeration) if word != 0 => {
                self.put(grammar::bits_of(word).map(|bit| name(enumeration, bit)).collect::<Vec<_>>().join("|"));
            }
            Kind::Choice(enumeration) | Kind::Mask(enumeration) => self.put(name(enumeration, word)),
            _ => self.put(word),
        }
        Ok(word)
    }
}
