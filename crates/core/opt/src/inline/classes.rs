//! Mends the storage classes of pointers that DXC passes to functions.
//!
//! Before legalization every pointer parameter has the class `Function`, even if the argument is shared memory or a
//! buffer. Once the call is inlined, what was derived from the parameter takes the class of the argument.

use relume_ir::analysis::Cfg;
use relume_ir::{Error, Function, Module, Op, Result};

/// Gives each access chain and copy of a pointer the class of its base.
pub(super) fn propagate(module: &mut Module, function: &Function, cfg: &Cfg) {
    for &inst in cfg.order().iter().flat_map(|&block| &function[block].insts) {
        let op = module.values.op(inst);
        if !op.is_access_chain() && op != Op::CopyObject {
            continue;
        }
        let [base, own] = [module.values.ids(inst)[0], inst].map(|value| module.types.pointee(module.values.ty(value)));
        if let (Some((class, _)), Some((own_class, pointee))) = (base, own)
            && class != own_class
        {
            module.values[inst].ty = module.types.pointer(class, pointee);
        }
    }
}

/// Fails if such a call was not inlined.
pub fn check_calls(module: &Module) -> Result<()> {
    if module.defined_functions().nth(1).is_none() {
        return Ok(());
    }
    let values = &module.values;
    for inst in module.defined_functions().flat_map(|(_, function)| function.insts()) {
        let Some(callee) = values.callee(inst) else { continue };
        let mut pairs = module.functions[callee].parameters().iter().zip(values.ids(inst));
        if pairs.any(|(&parameter, &argument)| values.ty(parameter) != values.ty(argument)) {
            return Err(Error::malformed("a call passes a pointer of another storage class, which needs legalization"));
        }
    }
    Ok(())
}
