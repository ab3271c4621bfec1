//! Names and decorations, which wait for the definition of their target.

use relume_ir::limits::MAX_VALUES;
use relume_ir::spirv::{Decoration as Kind, FPFastMathMode};
use relume_ir::{Attrs, Decoration, DecorationOperand, Error, Flags, Op, Result, Symbol};

use rustc_hash::FxHashSet;

use super::Reading;
use super::ids::Ids;
use super::stream::{Instruction, split_text};
use crate::grammar::{self, Enumeration};

#[derive(Clone, Copy, Debug)]
struct Link {
    /// Where the annotating instruction is.
    offset: u32,
    /// The member that a group of decorations was applied to.
    member: Option<u32>,
    /// The annotation of the same id before this one, counted from 1.
    earlier: u32,
}

#[derive(Debug, Default)]
pub struct Annotations {
    links: Vec<Link>,
    decorations: Vec<Decoration>,
    /// Whether a group was applied. Only so can an id get one decoration twice.
    has_groups: bool,
    /// The names of the members of the struct that was annotated last.
    pub member_names: Vec<(u32, Symbol)>,
}

/// What the annotations say about one id.
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotated {
    pub name: Symbol,
    pub flags: Flags,
    pub attrs: Attrs,
    /// The float permissions, if a decoration sets them.
    pub permissions: Option<Flags>,
}

impl Annotations {
    pub fn clear(&mut self) {
        self.links.clear();
        self.has_groups = false;
    }

    pub fn record(&mut self, ids: &mut Ids, instruction: Instruction) -> Result<()> {
        self.link(ids, instruction.word(0)?, instruction.offset as u32, None)
    }

    fn link(&mut self, ids: &mut Ids, target: u32, offset: u32, member: Option<u32>) -> Result<()> {
        let slot = ids.slot(target)?;
        self.links.push(Link { offset, member, earlier: slot.annotations });
        slot.annotations = self.links.len() as u32;
        if self.links.len() > MAX_VALUES {
            Err(Error::limit(format!("there are more than {MAX_VALUES} decorations")))
        } else {
            Ok(())
        }
    }

    pub fn apply_group(&mut self, ids: &mut Ids, instruction: Instruction) -> Result<()> {
        self.has_groups = true;
        let last = ids.slot(instruction.word(0)?)?.annotations;
        let stride = if instruction.op == Op::GroupMemberDecorate { 2 } else { 1 };
        for target in instruction.words_from(1)?.chunks(stride) {
            let mut next = last;
            while let Some(link) = self.get(next) {
                self.link(ids, target[0], link.offset, target.get(1).copied())?;
                next = link.earlier;
            }
        }
        Ok(())
    }

    fn get(&self, position: u32) -> Option<Link> {
        Some(self.links[position.checked_sub(1)? as usize])
    }
}

impl Reading<'_> {
    /// Collects the annotations of an id that is being defined.
    #[inline]
    pub(super) fn annotated(&mut self, id: u32) -> Result<Annotated> {
        self.buffers.annotations.member_names.clear();
        match self.buffers.ids.slot(id)?.annotations {
            0 => Ok(Annotated::default()),
            last => self.collect_annotations(last),
        }
    }

    fn collect_annotations(&mut self, mut next: u32) -> Result<Annotated> {
        let mut annotated = Annotated::default();
        let mut decorations = std::mem::take(&mut self.buffers.annotations.decorations);
        decorations.clear();
        while let Some(link) = self.buffers.annotations.get(next) {
            let instruction = self.stream.at(link.offset as usize)?;
            let decoration = self.annotation(instruction, link.member, &mut annotated);
            decorations.extend(decoration.map_err(|error| instruction.blame(error))?);
            next = link.earlier;
        }
        decorations.reverse();
        if self.buffers.annotations.has_groups {
            let mut seen = FxHashSet::default();
            decorations.retain(|&decoration| seen.insert(decoration));
        }
        annotated.attrs = self.module.attrs(&decorations);
        self.buffers.annotations.decorations = decorations;
        Ok(annotated)
    }

    /// Notes a name or a flag, or else gives the decoration.
    fn annotation(
        &mut self,
        instruction: Instruction,
        member: Option<u32>,
        into: &mut Annotated,
    ) -> Result<Option<Decoration>> {
        let (member, first) = match instruction.op {
            Op::Name => {
                into.name = self.module.symbols.add(&instruction.text(1)?.0);
                return Ok(None);
            }
            Op::MemberName => {
                let name = self.module.symbols.add(&instruction.text(2)?.0);
                self.buffers.annotations.member_names.push((instruction.word(1)?, name));
                return Ok(None);
            }
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => (Some(instruction.word(1)?), 2),
            _ => (member, 1),
        };
        let member =
            member.map(u16::try_from).transpose().map_err(|_| Error::malformed("no struct has such a member"))?;
        let number = instruction.word(first)?;
        let Some(kind) = Kind::from_u32(number).filter(|&kind| kind != Decoration::NEWER) else {
            // Only these two instructions promise that the operands are literals.
            if !matches!(instruction.op, Op::Decorate | Op::MemberDecorate) {
                return Err(grammar::unknown(Enumeration::Decoration, number));
            }
            let operand = DecorationOperand::Words(self.module.intern_words(instruction.words_from(first)?));
            return Ok(Some(Decoration { kind: Decoration::NEWER, member, operand }));
        };
        let flag = match (kind, member) {
            (Kind::NoContraction, None) => Flags::PRECISE,
            (Kind::NonUniform, None) => Flags::NON_UNIFORM,
            (Kind::RelaxedPrecision, None) => Flags::RELAXED_PRECISION,
            _ => {
                let operand = self.decoration_operand(number, instruction.words_from(first + 1)?)?;
                if let (Kind::FPFastMathMode, DecorationOperand::Word(mask)) = (kind, operand) {
                    into.permissions = Some(permissions(FPFastMathMode::from_bits_retain(mask)));
                }
                return Ok(Some(Decoration { kind, member, operand }));
            }
        };
        into.flags |= flag;
        Ok(None)
    }

    fn decoration_operand(&mut self, kind: u32, words: &[u32]) -> Result<DecorationOperand> {
        Ok(match (grammar::parameters(Enumeration::Decoration, kind), words) {
            ([], []) => DecorationOperand::None,
            ([(grammar::Kind::Id, _)], &[id]) => {
                let value = self.value_or_forward(id)?;
                if !self.module.values[value].is_global() {
                    return Err(Error::malformed("its operand is not a constant or a global variable"));
                }
                DecorationOperand::Id(value)
            }
            ([(grammar::Kind::Text, _)], _) => DecorationOperand::Text(self.module.symbols.add(&split_text(words)?.0)),

            ([_], &[word]) => DecorationOperand::Word(word),
            ([_, _, ..], [_, _, ..]) => DecorationOperand::Words(self.module.intern_words(words)),
            _ => return Err(Error::malformed("the decoration has the wrong number of operands")),
        })
    }
}

fn permissions(mode: FPFastMathMode) -> Flags {
    const PAIRS: [(FPFastMathMode, Flags); 7] = [
        (FPFastMathMode::NOT_NAN, Flags::NO_NAN),
        (FPFastMathMode::NOT_INF, Flags::NO_INFINITY),
        (FPFastMathMode::NSZ, Flags::NO_SIGNED_ZERO),
        (FPFastMathMode::ALLOW_RECIP, Flags::RECIPROCAL),
        (FPFastMathMode::ALLOW_CONTRACT, Flags::CONTRACT),
        (FPFastMathMode::ALLOW_REASSOC, Flags::REASSOCIATE),
        (FPFastMathMode::FAST, Flags::FAST_MATH),
    ];
    PAIRS.iter().filter(|&&(bit, _)| mode.contains(bit)).map(|&(_, flag)| flag).collect()
}
