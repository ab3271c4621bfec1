//! Which fields of each call's result the code uses, so that no other is loaded.

use crate::dxil::program::{Body, Instruction, Operation, Program};

/// The member of a load's result that holds the residency status.
const STATUS_FIELD: u8 = 1 << 4;
/// A result that passes through a phi, a select or an insert may have any field used after that.
const EVERY_FIELD: u8 = u8::MAX;

pub struct UsedFields {
    /// For each value of the body, a bit for each field.
    masks: Vec<u8>,
    first_value: usize,
    /// Whether a residency status is taken from any result that passed through such an instruction.
    has_merged_status: bool,
}

fn is_merge(instruction: &&Instruction) -> bool {
    matches!(instruction.operation, Operation::Phi(..) | Operation::Select | Operation::InsertValue(_))
}

impl UsedFields {
    pub fn of(program: &Program, body: &Body) -> Self {
        let masks = vec![0; body.values.len()];
        let mut used = Self { masks, first_value: program.values.len(), has_merged_status: false };
        for instruction in &body.instructions {
            if let Operation::ExtractValue(path) = instruction.operation {
                let mask = program.list(path).first().map_or(0, |&field| 1u8.unbounded_shl(field));
                used.mark(program.list(instruction.operands), mask);
            }
        }
        let merges = body.instructions.iter().filter(is_merge);
        let mut results = merges.clone().filter_map(|merge| merge.result);
        used.has_merged_status = results.any(|result| used.of_result(result) & STATUS_FIELD != 0);
        for merge in merges {
            used.mark(program.list(merge.operands), EVERY_FIELD);
        }
        used
    }

    fn mark(&mut self, operands: &[u32], mask: u8) {
        for &operand in operands {
            // The values of the module come before the first, and have no mask.
            if let Some(used) = self.masks.get_mut((operand as usize).wrapping_sub(self.first_value)) {
                *used |= mask;
            }
        }
    }

    pub fn of_result(&self, result: u32) -> u8 {
        self.masks[result as usize - self.first_value]
    }

    /// Whether a load with these used fields has to fetch its residency status. That needs a feature of the device,
    /// and makes a texel buffer of a buffer, so it is not fetched on suspicion.
    pub fn includes_status(&self, mask: u8) -> bool {
        mask & STATUS_FIELD != 0 && (mask != EVERY_FIELD || self.has_merged_status)
    }
}
