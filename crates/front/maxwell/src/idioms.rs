//! Undoing what the guest's compiler spells out and the host does by itself.
//!
//! Most of it runs before simplification, so that what becomes dead is gone before anything is bound.

pub mod division;

use relume_ir::spirv::ExecutionModel;
use relume_ir::{Flags, Function, Module, Op, PrivateOp, Value};

use crate::decode::Mnemonic;
use crate::decode::choices::ShuffleMode;
use crate::header::attribute::POSITION_W;
use crate::request::{Private, Request, Requests};

/// Operand C of a shuffle that stays within its quad.
const QUAD_SEGMENT: u64 = 0x1c03;

pub fn undo(module: &mut Module, function: &mut Function, requests: &mut Requests) {
    let mut idioms = Idioms { module, requests };
    for block in function.blocks.values_mut() {
        let mut index = 0;
        while let Some(&inst) = block.insts.get(index) {
            match idioms.module.values.op(inst) {
                Op::FMul | Op::FMulLegacy => idioms.perspective_product(inst),
                // NVIDIA's compiler rounds the product toward zero, which is within what interpolation may do.
                Op::PrivatePure if idioms.is_directed_product(inst) => idioms.perspective_product(inst),
                Op::PrivateConvergent => idioms.derivative(inst),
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

/// Takes a word for its own shuffle where all lanes have the same. NVIDIA's compiler shuffles the handle of a texture
/// together with its coordinates. This needs simplified code.
pub fn drop_uniform_shuffles(module: &mut Module, function: &mut Function) {
    for inst in function.insts() {
        if !Private::Shuffle.matches(&module.values, inst) {
            continue;
        }
        let word = module.values.resolve(module.values.ids(inst)[0]);
        if is_uniform(module, word) {
            module.values.replace(inst, word);
        }
    }
    function.resolve_aliases(&mut module.values);
}

/// Whether a value is computed from constants and banks alone.
pub fn is_uniform(module: &Module, value: Value) -> bool {
    /// How many operations are looked through.
    const DEPTH: u32 = 6;
    is_uniform_within(module, value, DEPTH)
}

fn is_uniform_within(module: &Module, value: Value, depth: u32) -> bool {
    let values = &module.values;
    let value = values.resolve(value);
    if values.is_constant(value) {
        return true;
    }
    let op = values.op(value);
    let is_arithmetic = op.signature().is_some() && !op.effects().convergent || op == Op::Bitcast;
    let only_depends_on_operands = is_arithmetic || Private::Bank.matches(values, value);
    only_depends_on_operands
        && depth > 0
        && values.ids(value).iter().all(|&id| is_uniform_within(module, id, depth - 1))
}

/// An `IPA` that the host divides by `FragCoord.w`.
struct DividedInput {
    private: Private,
    operands: [Value; 2],
    request: u32,
}

impl DividedInput {
    fn take_place_of(&self, module: &mut Module, inst: Value) {
        self.private.rewrite(&mut module.values, inst, &self.operands, &[self.request]);
        module.values[inst].flags = Flags::empty();
    }
}

struct Idioms<'a> {
    module: &'a mut Module,
    requests: &'a mut Requests,
}

impl Idioms<'_> {
    fn is_directed_product(&self, inst: Value) -> bool {
        Private::Directed.matches(&self.module.values, inst) && self.module.values.ids(inst).len() == 2
    }

    /// Whether a value is `1 / IPA(1 / w)`.
    fn is_w(&self, value: Value) -> bool {
        let values = &self.module.values;
        let Some([one, inverse]) = values.operands_of(values.uncast(value), Op::FDiv) else { return false };
        let inverse = values.uncast(inverse);
        values.bits(one) == Some(1f32.to_bits().into())
            && matches!(self.requests.of(self.module, inverse), Some(Request::Interpolate { is_divided: false, .. }))
            && values.bits(values.ids(inverse)[0]) == Some(POSITION_W.into())
    }

    /// The host's input, if the first two operands of `inst` multiply to it.
    fn divided_input(&mut self, inst: Value) -> Option<DividedInput> {
        let &[left, right] = self.module.values.ids(inst).first_chunk()?;
        let factor = if self.is_w(right) {
            left
        } else if self.is_w(left) {
            right
        } else {
            return None;
        };
        let input = self.module.values.uncast(factor);
        let Request::Interpolate { at, is_divided: false } = self.requests.of(self.module, input)? else { return None };
        let request = Request::Interpolate { at, is_divided: true };
        let private = request.private();
        let operands = self.module.values.operands_of(input, private.op())?;
        Some(DividedInput { private, operands, request: self.requests.intern(request, Mnemonic::IPA) })
    }

    /// IPA(attribute) * (1 / IPA(1 / w)) = the host's input
    fn perspective_product(&mut self, product: Value) {
        if let Some(input) = self.divided_input(product) {
            input.take_place_of(self.module, product);
        }
    }

    /// The same inside a fused multiply-add. It gives the input, which is in no block yet.
    fn perspective_sum(&mut self, sum: Value) -> Option<Value> {
        let divided = self.divided_input(sum)?;
        let input = self.module.values.duplicate(sum);
        divided.take_place_of(self.module, input);
        let addend = self.module.values.ids(sum)[2];
        self.module.values.rewrite(sum, Op::FAdd, &[input, addend], &[]);
        Some(input)
    }

    /// FSWZADD(SHFL.BFLY(v), v) = a fine derivative of v
    fn derivative(&mut self, sum: Value) {
        let (op, distance) = match self.requests.of(self.module, sum) {
            Some(Request::SwizzledAdd { lanes: 0x99 }) => (Op::DPdxFine, 1),
            Some(Request::SwizzledAdd { lanes: 0xa5 }) => (Op::DPdyFine, 2),
            _ => return,
        };
        let values = &self.module.values;
        let Some([neighbour, own]) = values.operands_of(sum, Op::PrivateConvergent) else { return };
        let shuffle = values.uncast(neighbour);
        let Some([source, lane, segment]) = values.operands_of(shuffle, Op::PrivateConvergent) else { return };
        let is_derivative = self.module.entry_points[0].model == ExecutionModel::Fragment
            && self.requests.of(self.module, shuffle) == Some(Request::Shuffle(ShuffleMode::Bfly))
            && values.bits(lane) == Some(distance)
            && values.bits(segment) == Some(QUAD_SEGMENT)
            && values.uncast(source) == values.uncast(own);
        if is_derivative {
            self.module.values.rewrite(sum, op, &[own], &[]);
        }
    }
}
