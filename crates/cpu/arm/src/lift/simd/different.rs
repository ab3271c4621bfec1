//! Integer operations on three registers that widen or narrow.

use relume_ir::{Op, Value};

use super::{half_of, without_sign};
use crate::decode::Instruction;
use crate::helper::Helper;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, Trap, int, require};

impl Lifter<'_, '_> {
    pub(super) fn three_different(&mut self, i: Instruction, b: Value) -> Lifted {
        if i.stem() == "pmull" {
            return self.pmull(i);
        }
        let (lanes, is_high) = half_of(i, i.lane_bits())?;
        if i.stem().ends_with("hn") {
            let narrowed = self.high_halves(i, lanes.widened());
            self.set_v_half(i.rd(), narrowed, lanes, is_high);
            return Ok(());
        }
        let name = without_sign(i.stem());
        let signed = !i.u();
        let wide = lanes.widened();
        require(lanes.bits > 8 || !name.starts_with('q'))?;
        let a = self.v(i.rn(), lanes.bits);
        let result = if matches!(name, "abdl" | "abal") {
            let difference = self.absolute_difference(a, b, signed);
            self.widen(difference, is_high, false)
        } else {
            let a = if name.ends_with('w') { self.view(a, wide.bits) } else { self.widen(a, is_high, signed) };
            let op = match name {
                "addl" | "addw" => Op::IAdd,
                "subl" | "subw" => Op::ISub,
                "mull" | "mlal" | "mlsl" | "qdmull" | "qdmlal" | "qdmlsl" => Op::IMul,
                _ => return Err(Trap::Undefined),
            };
            let b = self.widen(b, is_high, signed);
            self.ir.binary(op, a, b)
        };
        let result = match name {
            "abal" | "mlal" => self.accumulate(Op::IAdd, i.rd(), result),
            "mlsl" => self.accumulate(Op::ISub, i.rd(), result),
            "qdmull" | "qdmlal" | "qdmlsl" => self.double_and_accumulate(i, result, wide),
            _ => result,
        };
        self.set_v(i.rd(), result, wide);
        Ok(())
    }

    fn double_and_accumulate(&mut self, i: Instruction, product: Value, lanes: Lanes) -> Value {
        let doubled = self.shift_left(product, 1);
        let doubled = self.saturate_lowest(doubled, lanes);
        let op = match i.stem() {
            "sqdmlal" => Op::IAdd,
            "sqdmlsl" => Op::ISub,
            _ => return doubled,
        };
        let old = self.v(i.rd(), lanes.bits);
        self.saturating(op, [old, doubled], lanes, true)
    }

    /// `ADDHN`, `SUBHN`, and the forms that round.
    fn high_halves(&mut self, i: Instruction, wide: Lanes) -> Value {
        let [a, b] = [i.rn(), i.rm()].map(|number| self.v(number, wide.bits));
        let exact = self.ir.binary(if i.bit(13) { Op::ISub } else { Op::IAdd }, a, b);
        let rounded = self.unless_zero(Op::IAdd, exact, u64::from(i.u()) << (wide.bits / 2 - 1));
        self.shuffle([rounded; 2], wide.bits / 2, |lane| 2 * lane + 1)
    }

    fn pmull(&mut self, i: Instruction) -> Lifted {
        let bits = i.lane_bits();
        require(bits == 8 || bits == 64)?;
        let operands = [i.rn(), i.rm()].map(|number| {
            let vector = self.v(number, 64);
            self.shuffle([vector; 2], 64, |_| i.q().into())
        });
        let ty = self.vector_type(int(64));
        let product = Helper::PolynomialMultiply.on(bits, 64 / bits, 0).giving(2 * bits).emit(self.ir, ty, &operands);
        self.set_whole_v(i.rd(), product);
        Ok(())
    }
}
