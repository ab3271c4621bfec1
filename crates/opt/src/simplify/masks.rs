//! Rules for integers that are all ones or all zeros, as Direct3D's comparisons give them.

use relume_ir::{Inst, Value};

use super::Sweep;

impl Sweep<'_> {
    pub(super) fn masks(&mut self, _inst: Inst, _ids: &[Value]) -> Option<Value> {
        None
    }
}
