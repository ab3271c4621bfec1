//! Instructions that name another lane, or a register by a number in M0.

use relume_ir::{Op, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;

use super::Lifter;
use crate::decode::operand::{self, M0, V0};
use crate::decode::{Extension, Opcode};
use crate::private::Private;

use crate::words::Words;

impl Lifter<'_> {
    pub(super) fn lanes(&mut self) -> Result<()> {
        let word = match self.inst.opcode {
            Opcode::v_readlane_b32 => {
                let lane = self.operand(self.inst.source(1))?;
                self.read_lane(lane)?
            }
            Opcode::v_readfirstlane_b32 => self.read_first_lane()?,
            Opcode::v_writelane_b32 => return self.write_lane(),
            _ => return self.count_lower_lanes(),
        };
        self.set_scalars(self.inst.destination(), &[word])
    }

    fn read_first_lane(&mut self) -> Result<Value> {
        let source = self.inst.source(0);
        let exec = self.exec();
        let word = match source.checked_sub(V0) {
            Some(register) if self.shader.mode.keeps_wave() => self.registers.whole_vector(&mut self.builder, register),
            Some(_) if self.shader.needs_proof() => self.operand(source)?,
            _ => return self.operand(source),
        };
        self.claims.are_in_doubt |= self.shader.needs_proof();
        let absent_lanes_count = self.shortcuts.presence(self.index).is_active;
        Ok(Private::FirstLane.emit(&mut self.builder, Type::U32, &[word, exec], &[absent_lanes_count.into()]))
    }

    /// The result of a test for equality, if it compares registers with their own first lanes, as a waterfall does.
    pub(super) fn compare_with_first_lane(&mut self) -> Result<Option<Value>> {
        let mut is_equal = self.builder.bool(true);
        for half in 0..self.inst.row().sources[0] {
            let [x, y] = [0, 1].map(|index| self.inst.source(index));
            let is_modified = (0..2).any(|index| self.inst.is_negated(index) || self.inst.is_absolute(index));
            let is_routed = self.inst.extension != Extension::None;
            if is_modified || is_routed || [x, y].iter().any(|source| (operand::ZERO..V0).contains(source)) {
                return Ok(None);
            }
            let words = [self.untyped(x + half)?, self.untyped(y + half)?].map(|word| self.builder.values.uncast(word));
            let is_first_of = |&[first, own]: &[Value; 2]| {
                let values = &self.builder.values;
                Private::of(values, first) == Some(Private::FirstLane) && values.uncast(values.ids(first)[0]) == own
            };
            match [words, [words[1], words[0]]].into_iter().find(is_first_of) {
                Some(operands) if self.shader.needs_proof() => {
                    let is_first = Private::IsFirstLane.emit(&mut self.builder, Type::BOOL, &operands, &[]);
                    is_equal = self.builder.both(is_equal, is_first);
                }
                _ if words[0] == words[1] => {}
                _ => return Ok(None),
            }
        }
        Ok(Some(is_equal))
    }

    fn read_lane(&mut self, lane: Value) -> Result<Value> {
        let Some(register) = self.inst.source(0).checked_sub(V0) else { return self.operand(self.inst.source(0)) };
        let lane = self.builder.and(lane, 63);
        if let Some(lane) = self.builder.values.bits(lane)
            && let Some(spilled) = self.registers.spill(&mut self.builder, register, lane as u32)
        {
            return Ok(spilled);
        }
        let word = self.registers.whole_vector(&mut self.builder, register);
        Ok(Private::ReadLane.emit(&mut self.builder, Type::U32, &[word, lane], &[]))
    }

    fn write_lane(&mut self) -> Result<()> {
        let [word, lane] = self.words()?;
        let register = self.inst.destination();
        let lane = self.builder.and(lane, 63);
        let own = Wave::Lane.read(&mut self.builder);
        let is_chosen = self.builder.compare(Op::IEqual, own, lane);
        let old = self.registers.whole_vector(&mut self.builder, register);
        self.registers.set_whole_vector(register, self.builder.choose(is_chosen, word, old));
        let slot = self.builder.values.bits(lane).and_then(|lane| self.registers.spill_slot(register, lane as u32));
        match slot {
            Some(slot) => self.registers.set_spill(slot, word),
            None => self.registers.refresh_spills(&mut self.builder, register),
        }
        Ok(())
    }

    /// `v_mbcnt`: adds the bits of one half of a mask that belong to lanes below this one.
    fn count_lower_lanes(&mut self) -> Result<()> {
        let [mask, start] = self.words()?;
        let builder = &mut self.builder;
        let lane = Wave::Lane.read(builder);
        let in_low = builder.binary(Op::UMin, lane, 32);
        let lower = if self.inst.opcode == Opcode::v_mbcnt_lo_u32_b32 {
            in_low
        } else {
            builder.binary(Op::ISub, lane, in_low)
        };
        let count = if builder.values.bits(mask) == Some(u32::MAX.into()) {
            lower
        } else {
            let operands = [mask, builder.u32(0), lower];
            let bits = builder.emit(Op::BitFieldUExtract, Type::U32, &operands);
            builder.unary(Op::BitCount, bits)
        };
        let sum = builder.add(count, start);
        self.set_result(sum)
    }

    /// `ds_swizzle_b32`. An inactive lane gives zero.
    pub(super) fn swizzle(&mut self) -> Result<()> {
        let exec = self.exec();
        let value = self.untyped(V0 + self.inst.address_register())?;
        let ty = self.builder.ty(value);
        let offered = self.builder.choose(exec, value, 0);
        let result = Private::Swizzle.emit(&mut self.builder, ty, &[offered], &[self.inst.share_offset()]);
        self.set_vectors(self.inst.result_register(), &[result])
    }

    /// The values that M0 may have, given that it is added to `first` and the registers end at `end`.
    fn relative_range(&mut self, first: u32, end: u32) -> Result<(Value, std::ops::Range<u32>)> {
        let index = self.operand(M0)?;
        let count = end.saturating_sub(first);
        let values = &self.builder.values;
        let bound = |op| values.operands_of::<2>(index, op)?.into_iter().find_map(|operand| values.bits(operand));
        let highest = values.bits(index).or(bound(Op::BitwiseAnd)).or(bound(Op::UMin)).unwrap_or(u64::MAX);
        let lowest = values.bits(index).unwrap_or(0) as u32;
        Ok((index, lowest..highest.saturating_add(1).min(count.into()) as u32))
    }

    /// The register `first + M0`. Past `end` that is register 0 of its file.
    fn read_relative(&mut self, first: u32, end: u32) -> Result<Value> {
        let (index, distances) = self.relative_range(first, end)?;
        let mut result = self.operand(if first >= V0 { V0 } else { 0 })?;
        for distance in distances {
            let is_chosen = self.builder.compare(Op::IEqual, index, distance);
            let word = self.operand(first + distance)?;
            result = self.builder.choose(is_chosen, word, result);
        }
        Ok(result)
    }

    /// Writes the register `first + M0`, unless that is past `end`.
    fn write_relative(&mut self, first: u32, end: u32, word: Value) -> Result<()> {
        let (index, distances) = self.relative_range(first, end)?;
        for distance in distances {
            let is_chosen = self.builder.compare(Op::IEqual, index, distance);
            let old = self.operand(first + distance)?;
            let new = self.builder.choose(is_chosen, word, old);
            match (first + distance).checked_sub(V0) {
                Some(register) => self.set_vectors(register, &[new])?,
                None => self.set_scalars(first + distance, &[new])?,
            }
        }
        Ok(())
    }

    pub(super) fn vector_relative_move(&mut self) -> Result<()> {
        let source = self.inst.source(0);
        let end = V0 + self.shader.state.vgprs;
        let is_plain = self.inst.opcode == Opcode::v_movreld_b32 || source < V0;
        let word = if is_plain { self.operand(source)? } else { self.read_relative(source, end)? };
        match self.inst.opcode {
            Opcode::v_movrels_b32 => self.set_result(word),
            _ => self.write_relative(V0 + self.inst.destination(), end, word),
        }
    }

    pub(super) fn scalar_relative_move(&mut self) -> Result<()> {
        let source = self.inst.source(0);
        let destination = self.inst.destination();
        let count = self.inst.row().result;
        let end = self.shader.state.sgprs.min(operand::SGPR_COUNT);
        if matches!(self.inst.opcode, Opcode::s_movrels_b32 | Opcode::s_movrels_b64) {
            let words = (0..count).map(|half| self.read_relative(source + half, end)).collect::<Result<Vec<_>>>()?;
            return self.set_scalars(destination, &words);
        }
        let words = if count == 2 { self.pair(source)?.to_vec() } else { vec![self.operand(source)?] };
        for (first, word) in (destination..).zip(words) {
            self.write_relative(first, end, word)?;
        }
        Ok(())
    }
}
