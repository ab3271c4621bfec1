//! Which fields of each call's result the code uses, so that no other is loaded.

use super::textures::STATUS_FIELD;
use crate::dxil::program::{Body, Operation, Program};

/// A result that passes through a phi, a select or an insert, and may have any field used after that.
pub const EVERY_FIELD: u8 = u8::MAX;

pub struct UsedFields {
    /// For each value of the body, a bit for each field.
    masks: Vec<u8>,
    first_value: usize,
    /// Whether a residency status is taken from a result that passed through such an instruction.
    pub has_merged_status: bool,
}

impl UsedFields {
    pub fn of(program: &Program, body: &Body) -> Self {
        let mut masks = vec![0; body.values.len()];
        let first_value = program.values.len();
        let merges = || {
            let is_merge =
                |operation| matches!(operation, Operation::Phi(..) | Operation::Select | Operation::InsertValue(_));
            body.instructions.iter().filter(move |instruction| is_merge(instruction.operation))
        };
        let mark = |masks: &mut [u8], operands, mask: u8| {
            for &operand in program.list(operands) {
                if let Some(used) = masks.get_mut((operand as usize).wrapping_sub(first_value)) {
                    *used |= mask;
                }
            }
        };
        for instruction in &body.instructions {
            if let Operation::ExtractValue(path) = instruction.operation {
                let mask = program.list(path).first().map_or(0, |&field| 1u8.unbounded_shl(field));
                mark(&mut masks, instruction.operands, mask);
            }
        }
        let mut results = merges().filter_map(|merge| merge.result);
        let has_merged_status = results.any(|result| masks[result as usize - first_value] & STATUS_FIELD != 0);
        for merge in merges() {
            mark(&mut masks, merge.operands, EVERY_FIELD);
        }
        Self { masks, first_value, has_merged_status }
    }

    pub fn of_result(&self, result: u32) -> u8 {
        self.masks[result as usize - self.first_value]
    }
}
