//! Rules that put wide arithmetic together again from the narrow pieces that a guest computes it in.

use relume_ir::{Inst, Value};

use super::Sweep;

impl Sweep<'_> {
    pub(super) fn wide(&mut self, _inst: Inst, _ids: &[Value]) -> Option<Value> {
        None
    }
}
