//! Undoing what the guest's compiler spells out and the host does by itself.
//!
//! It runs before simplification, so that what becomes dead is gone before anything is bound.

use relume_ir::{Function, Inst, Module, Op, Type, Value};

use crate::decode::Mnemonic;
use crate::decode::choices::ShuffleMode;
use crate::header::attribute::POSITION_W;
use crate::request::{Request, Requests};

/// Operand C of a shuffle that stays within its quad.
const QUAD_SEGMENT: u64 = 0x1c03;

pub fn undo(module: &mut Module, function: &mut Function, requests: &mut Requests) {
    let mut idioms = Idioms { module, requests };
    for block in function.blocks.values_mut() {
        let mut index = 0;
        while let Some(&inst) = block.insts.get(index) {
            match idioms.module.values.op(inst) {
                Op::FMul | Op::FMulLegacy => _ = idioms.perspective_product(inst),
                Op::PrivateConvergent => _ = idioms.derivative(inst),
                // The sum needs a second instruction, which takes the place of the first.
                Op::Fma => {
                    if let Some(input) = idioms.perspective_sum(inst) {
                        block.insts.insert(index, input);
                    }
                }
                _ => {}
            }
            index += 1;
        }
    }
}

struct Idioms<'a> {
    module: &'a mut Module,
    requests: &'a mut Requests,
}

impl Idioms<'_> {
    fn is_w(&self, value: Value) -> bool {
        let values = &self.module.values;
        values.operands_of(self.module.values.uncast(value), Op::FDiv).is_some_and(|[one, inverse]| {
            let inverse = self.module.values.uncast(inverse);
            values.bits(one) == Some(1f32.to_bits().into())
                && matches!(
                    self.requests.of(self.module, inverse),
                    Some(Request::Interpolate { is_divided: false, .. })
                )
                && values.bits(values.ids(inverse)[0]) == Some(POSITION_W.into())
        })
    }

    /// The operation, operands and literal of the host's input, if the first two operands of `inst` multiply to it.
    fn divided_input(&mut self, inst: Value) -> Option<(Op, [Value; 2], u32)> {
        let &[a, b] = self.module.values.ids(inst).first_chunk()?;
        let input = self.module.values.uncast(if self.is_w(b) { a } else { self.is_w(a).then_some(b)? });
        let Request::Interpolate { at, is_divided: false } = self.requests.of(self.module, input)? else { return None };
        let request = Request::Interpolate { at, is_divided: true };
        let operands = self.module.values.operands_of(input, request.op())?;
        Some((request.op(), operands, self.requests.intern(request, Mnemonic::IPA)))
    }

    /// IPA(attribute) * (1 / IPA(1 / w)) = the host's input
    fn perspective_product(&mut self, product: Value) -> Option<()> {
        let (op, operands, literal) = self.divided_input(product)?;
        self.module.values.rewrite(product, op, &operands, &[literal]);
        self.module.values[product].flags = relume_ir::Flags::empty();
        Some(())
    }

    /// The same inside a fused multiply-add. It gives the input, which is in no block yet.
    fn perspective_sum(&mut self, sum: Value) -> Option<Value> {
        let (op, operands, literal) = self.divided_input(sum)?;
        let values = &mut self.module.values;
        let input =
            values.add(Inst { location: values[sum].location, ..Inst::new(op, Type::F32) }, &operands, &[literal]);
        let addend = values.ids(sum)[2];
        values.rewrite(sum, Op::FAdd, &[input, addend], &[]);
        Some(input)
    }

    /// FSWZADD(SHFL.BFLY(v), v) = a fine derivative of v
    fn derivative(&mut self, sum: Value) -> Option<()> {
        let (op, distance) = match self.requests.of(self.module, sum)? {
            Request::SwizzledAdd { lanes: 0x99 } => (Op::DPdxFine, 1),
            Request::SwizzledAdd { lanes: 0xa5 } => (Op::DPdyFine, 2),
            _ => return None,
        };
        let [neighbour, own] = self.module.values.operands_of(sum, Op::PrivateConvergent)?;
        let shuffle = self.module.values.uncast(neighbour);
        let [source, lane, segment] = self.module.values.operands_of(shuffle, Op::PrivateConvergent)?;
        let is_derivative = self.module.entry_points[0].model == relume_ir::spirv::ExecutionModel::Fragment
            && self.requests.of(self.module, shuffle) == Some(Request::Shuffle(ShuffleMode::Bfly))
            && [lane, segment].map(|operand| self.module.values.bits(operand)) == [Some(distance), Some(QUAD_SEGMENT)]
            && self.module.values.uncast(source) == self.module.values.uncast(own);
        is_derivative.then(|| self.module.values.rewrite(sum, op, &[own], &[]))
    }
}
