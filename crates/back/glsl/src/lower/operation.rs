//! One view of an instruction and of the operation of a specialization constant.

use relume_ir::{Error, Module, Op, Result, Type, Value};

#[derive(Clone, Copy)]
pub struct Operation<'m> {
    pub value: Value,
    pub op: Op,
    pub ty: Type,
    pub ids: &'m [Value],
    pub literals: &'m [u32],
}

impl<'m> Operation<'m> {
    pub fn of(module: &'m Module, value: Value) -> Self {
        let values = &module.values;
        Self {
            value,
            op: values.op(value),
            ty: values.ty(value),
            ids: values.ids(value),
            literals: values.literals(value),
        }
    }

    pub fn id(&self, index: usize) -> Result<Value> {
        self.ids.get(index).copied().ok_or_else(|| Error::malformed(format!("{} lacks an operand", self.op)))
    }
}

pub fn is_float_comparison(op: Op) -> bool {
    op.name().starts_with("FOrd") || op.name().starts_with("FUnord")
}
