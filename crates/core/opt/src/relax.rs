//! What relaxed floats grant the consoles, whose arithmetic is otherwise exact to the bit.
//!
//! It runs before anything is simplified. So the same guest instructions give the same result in every shader, which
//! passes that draw the same geometry rely on.

use relume_ir::{Flags, Function, Module, Op};

/// Fuses the guest's multiply-adds, and leaves the rounding of exported halves to the device.
pub fn run(module: &mut Module, function: &Function) {
    let values = &mut module.values;
    for inst in function.insts() {
        match (values.op(inst), values.ids(inst)) {
            (Op::FAdd, &[product, addend]) if values[inst].flags.contains(Flags::CONTRACT) => {
                values[inst].flags.remove(Flags::CONTRACT);
                if let Some([left, right]) = values.operands_of(product, Op::FMul)
                    && values[product].flags.contains(Flags::CONTRACT)
                {
                    values.rewrite(inst, Op::Fma, &[left, right, addend], &[]);
                }
            }
            (Op::TruncateToHalf, &[number]) => values.rewrite(inst, Op::CopyObject, &[number], &[]),
            _ => {}
        }
    }
}
