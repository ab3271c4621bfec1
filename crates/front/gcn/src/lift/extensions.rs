//! The PS4 Pro's ways to route operands: parts of registers under SDWA, and other lanes under DPP.

use relume_ir::{Op, PrivateOp, Result, Type, Value};

use super::Lifter;
use super::registers::lane_bit;
use crate::decode::operand::V0;
use crate::decode::{Extension, Movement, Part};
use crate::private::Private;
use crate::shader::WAVE_SIZE;
use crate::wave::pattern;
use crate::words::Words;

impl Lifter<'_> {
    /// A source of 32 bits as the operation sees it, before `abs` and `neg`. It is a `u32` or an `f32`.
    pub(super) fn source(&mut self, index: usize) -> Result<Value> {
        let value = self.untyped(self.inst.source(index))?;
        Ok(self.routed(index, value))
    }

    /// What the operation sees of the value of a source.
    pub(super) fn routed(&mut self, index: usize, value: Value) -> Value {
        match (self.inst.extension, index) {
            (Extension::Sdwa, 0 | 1) => {
                let Part { first_bit, width, is_signed } = self.inst.source_part(index);
                let word = self.builder.bitcast(Type::U32, value);
                self.builder.bit_field(word, first_bit, width, is_signed)
            }
            (Extension::Dpp, 0) => self.moved(value),
            _ => value,
        }
    }

    /// Writes a result of 32 bits.
    pub(super) fn set_destination(&mut self, value: Value) -> Result<()> {
        let register = self.inst.destination();
        let value = match self.inst.extension {
            Extension::None => value,
            Extension::Sdwa => {
                let (part, keeps_rest) = self.inst.result_part();
                self.placed(value, part, keeps_rest)?
            }
            Extension::Dpp => {
                let old = self.untyped(V0 + register)?;
                let writes = self.writes_under_dpp();
                self.builder.choose(writes, value, old)
            }
        };
        self.set_vectors(register, &[value])
    }

    /// The destination with the low bits of a value in one of its parts.
    pub(super) fn placed(&mut self, value: Value, part: Part, keeps_rest: bool) -> Result<Value> {
        let Part { first_bit, width, is_signed } = part;
        let word = self.builder.bitcast(Type::U32, value);
        let field = self.builder.bit_field(word, 0, width, is_signed);
        let placed = self.builder.shl(field, first_bit);
        if !keeps_rest {
            return Ok(placed);
        }
        let old = self.operand(V0 + self.inst.destination())?;
        let rest = self.builder.and(old, !(u32::MAX >> (u32::BITS - width) << first_bit));
        Ok(self.builder.or(rest, placed))
    }

    /// Whether a lane writes its result, given that it is active.
    pub(super) fn writes_under_dpp(&mut self) -> Value {
        let inst = self.inst;
        let is_enabled = self.is_among(|lane| inst.enables_lane(lane));
        if inst.reads_zero_without_source() {
            return is_enabled;
        }
        let exec = self.exec();
        let has_active_source = if self.builder.values.bits(exec) == Some(1) {
            self.has_source()
        } else {
            let one = self.builder.u32(1);
            let moved = self.moved(one);
            self.builder.compare(Op::INotEqual, moved, 0)
        };
        self.builder.both(is_enabled, has_active_source)
    }

    /// The value of the lane that DPP names. It is zero if there is no such lane, or that is not active.
    fn moved(&mut self, value: Value) -> Value {
        let exec = self.exec();
        let ty = self.builder.ty(value);
        let offered = self.builder.choose(exec, value, 0);
        let pattern = pattern::of_movement(self.movement());
        let moved = Private::Swizzle.emit(&mut self.builder, ty, &[offered], &[pattern]);
        let has_source = self.has_source();
        self.builder.choose(has_source, moved, 0)
    }

    fn movement(&self) -> Movement {
        self.inst.movement().expect("a reserved dpp_ctrl was refused with its instruction")
    }

    fn has_source(&mut self) -> Value {
        let movement = self.movement();
        self.is_among(|lane| movement.has_source(lane))
    }

    /// Whether this lane is one of those that pass a test.
    fn is_among(&mut self, test: impl Fn(u32) -> bool) -> Value {
        let lanes: u64 = (0..WAVE_SIZE).map(|lane| u64::from(test(lane)) << lane).sum();
        let words = [lanes as u32, (lanes >> 32) as u32].map(|word| self.builder.u32(word));
        lane_bit(&mut self.builder, words)
    }
}
