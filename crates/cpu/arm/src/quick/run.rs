//! Interprets the steps of a block.

use std::sync::atomic::{Ordering, fence};

use relume_ir::eval::evaluate;
use relume_ir::{Op, Scalar};

use super::{Action, Step, Steps};
use crate::intrinsic::{Intrinsic, Kind};
use crate::lift::End;
use crate::runtime::AddressSpace;
use crate::semantics::{self, from_lanes, lane, ones, sign_extend};
use crate::state::State;
use crate::{Fault, FaultKind};

impl Steps {
    /// A fault comes with the index of its instruction, and leaves the state as it was before that.
    pub fn run(&self, state: &mut State, space: &AddressSpace, slots: &mut Vec<u128>) -> Result<End<u64>, (u8, Fault)> {
        if slots.len() <= self.slots {
            slots.resize(self.slots + 1, 0);
        }
        for &(slot, bits) in &self.constants {
            slots[usize::from(slot)] = bits;
        }
        for &Step { action, result, operands } in &self.steps {
            let operand = |index: usize| slots[usize::from(operands[index])];
            let scalar = |index| operand(index) as u64;
            let bits = match action {
                Action::Get(register) => state.get(register),
                Action::Put(register) => {
                    state.set(register, operand(0));
                    continue;
                }
                Action::Add(bits) => (scalar(0).wrapping_add(scalar(1)) & ones(bits.into())).into(),
                Action::Subtract(bits) => (scalar(0).wrapping_sub(scalar(1)) & ones(bits.into())).into(),
                Action::Truncate(bits) => (scalar(0) & ones(bits.into())).into(),
                Action::Select { lanes: 1 } => operand(if scalar(0) != 0 { 1 } else { 2 }),
                Action::Lanewise { op, from, to, lanes: 1 } => one_lane(op, from, to, scalar(0), scalar(1)).into(),
                Action::Access(intrinsic, index) => {
                    access(space, intrinsic, [0, 1, 2, 3].map(operand)).map_err(|fault| (index, fault))?
                }
                Action::Compute(intrinsic) => semantics::compute(&mut state.float, intrinsic, [0, 1, 2].map(operand)),
                _ => rarer(action, [0, 1, 2, 3].map(operand)),
            };
            slots[usize::from(result)] = bits;
        }
        Ok(self.end.map(|slot| slots[usize::from(slot)] as u64))
    }
}

fn one_lane(op: Op, from: Scalar, to: Scalar, a: u64, b: u64) -> u64 {
    let operands = [(from, a), (from, b)];
    let result = evaluate(op, to, &operands[..op.required_ids()]).and_then(|result| result.bits());
    result.expect("the lifter makes only what the IR defines")
}

fn rarer(action: Action, operands @ [a, b, c, _]: [u128; 4]) -> u128 {
    let each_lane = |lanes: u8, compute: &dyn Fn([u64; 3]) -> u64| {
        let bits = u128::BITS / u32::from(lanes);
        from_lanes(bits, lanes.into(), |index| compute([a, b, c].map(|operand| lane(operand, bits, index))))
    };
    match action {
        Action::Lanewise { op, from, to, lanes } => each_lane(lanes, &|[a, b, _]| one_lane(op, from, to, a, b)),
        Action::Select { lanes } => each_lane(lanes, &|[holds, a, b]| if holds != 0 { a } else { b }),
        Action::Extract { bits, index } => lane(a, bits.into(), index.into()).into(),
        Action::Insert { bits, index } => b & !(u128::from(ones(bits.into())) << (bits * index)) | a << (bits * index),
        Action::Construct { bits } => {
            from_lanes(bits.into(), u128::BITS / u32::from(bits), |index| operands[index.min(3) as usize] as u64)
        }
        Action::Shuffle => {
            let bytes: [u8; 32] = bytemuck::cast([a, b]);
            u128::from_le_bytes(c.to_le_bytes().map(|index| bytes[usize::from(index)]))
        }
        Action::Fence => {
            fence(Ordering::SeqCst);
            0
        }
        _ => unreachable!("{action:?} is a common step"),
    }
}

fn access(
    space: &AddressSpace,
    intrinsic: Intrinsic,
    [base, value, new, is_enabled]: [u128; 4],
) -> Result<u128, Fault> {
    let address = (base as u64).wrapping_add_signed(intrinsic.immediate.into());
    let size = usize::from(intrinsic.bits / 8);
    match intrinsic.kind {
        Kind::Load => {
            let mut bytes = [0; 16];
            space.read(address, &mut bytes[..size])?;
            let loaded = u128::from_le_bytes(bytes);
            let extended =
                || sign_extend(loaded as u64, intrinsic.bits.into()) as u64 & ones(intrinsic.result_bits.into());
            return Ok(if intrinsic.signed { extended().into() } else { loaded });
        }
        Kind::CompareExchange => {
            return Ok((is_enabled != 0 && space.compare_exchange(address, size, value, new)?).into());
        }
        Kind::Aligned if address % size as u64 != 0 => return Err(Fault::new(FaultKind::Misaligned, address)),
        Kind::Aligned => {}
        _ => space.write(address, &value.to_le_bytes()[..size])?,
    }
    if intrinsic.kind == Kind::StoreRelease {
        fence(Ordering::SeqCst);
    }
    Ok(0)
}
