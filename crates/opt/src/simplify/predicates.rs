//! Rules for the booleans and selects that execution masks become.

use relume_ir::{Inst, Value};

use super::Sweep;

impl Sweep<'_> {
    pub(super) fn predicates(&mut self, _inst: Inst, _ids: &[Value]) -> Option<Value> {
        None
    }
}
