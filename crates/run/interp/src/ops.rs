//! The operations whose result depends on nothing but their operands.
//!
//! A component of a result is undefined only if an undefined operand can affect it, so code that was speculated and
//! then discarded does no harm.

mod componentwise;
mod linear;
mod packing;

use relume_ir::fold::UNDEFINED_LANE;
use relume_ir::{Op, ScalarKind};

pub(crate) use componentwise::{apply, split_float};
pub(crate) use linear::is_linear;

use crate::cell::{Cell, Operands, Register, taint_of};
use crate::program::Pure;
use crate::stop::{Result, Stop};

/// Puts a result into its register.
#[inline]
pub(crate) fn write(cells: &mut [Cell], register: Register, result: &[Cell]) -> Result<()> {
    match (&mut cells[register.range()], result) {
        ([target], [source]) => *target = *source,
        (target, _) if target.len() == result.len() => target.copy_from_slice(result),
        _ => return Err(misfit()),
    }
    Ok(())
}

pub(crate) fn misfit() -> Stop {
    Stop::unsupported("the types of an instruction's operands and result do not fit")
}

/// Appends the result of an operation to `out`, which is empty.
#[inline]
pub(crate) fn compute(pure: &Pure, op: Op, result: Register, operands: Operands, out: &mut Vec<Cell>) -> Result<()> {
    match *pure {
        Pure::Componentwise(rounding) => componentwise::compute(op, rounding, result, operands, out)?,
        Pure::Concatenate => (0..operands.registers.len()).for_each(|index| out.extend_from_slice(operands.all(index))),
        Pure::Extract(start) => {
            let rest = operands.all(0).get(start as usize..).unwrap_or(&[]);
            out.extend_from_slice(rest.get(..result.length as usize).ok_or_else(misfit)?);
        }
        Pure::Insert(start) => {
            let part = operands.all(0);
            out.extend_from_slice(operands.all(1));
            let target = out.get_mut(start as usize..).and_then(|rest| rest.get_mut(..part.len()));
            target.ok_or_else(misfit)?.copy_from_slice(part);
        }
        Pure::Shuffle(ref lanes) => {
            let split = operands.all(0).len();
            out.extend(lanes.iter().map(|&lane| match lane as usize {
                _ if lane == UNDEFINED_LANE => operands.undefined(),
                lane if lane < split => operands.at(0, lane),
                lane => operands.at(1, lane - split),
            }));
        }
        Pure::Linear(rows) => linear::compute(op, rows as usize, result, operands, out)?,
        Pure::Plain => plain(op, result, operands, out)?,
    }
    Ok(())
}

fn plain(op: Op, result: Register, operands: Operands, out: &mut Vec<Cell>) -> Result<()> {
    use Op::*;
    let length = result.length as usize;
    let first = operands.all(0);
    match op {
        Select => out.extend((0..length).map(|at| select(operands.at(0, at), operands.at(1, at), operands.at(2, at)))),
        Any | All => {
            let decisive = Cell::truth(op == Any);
            out.push(if first.contains(&decisive) {
                decisive
            } else {
                Cell::truth(op == All).tainted_by(taint_of(first))
            });
        }
        VectorExtractDynamic => {
            let index = operands.first(1);
            let part = usize::try_from(index.bits).ok().and_then(|index| first.get(index));
            out.push(part.map_or(operands.undefined(), |part| part.tainted_by(index)));
        }
        VectorInsertDynamic => {
            let index = operands.first(2);
            let index = if index.bits < length as u64 { index } else { index.tainted_by(operands.undefined()) };
            let choose = |at: usize| if at as u64 == index.bits { operands.first(1) } else { operands.at(0, at) };
            out.extend((0..length).map(|at| choose(at).tainted_by(index)));
        }
        ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT | CompositeConstructReplicateEXT => {
            out.extend(first.iter().cycle().take(length));
        }
        ConvertPtrToU | ConvertUToPtr => out.push(operands.first(0).map(|bits| bits & result.scalar.mask())),
        PtrEqual | PtrNotEqual => {
            let [a, b] = [operands.first(0), operands.first(1)];
            out.push(Cell::truth((a.bits == b.bits) == (op == PtrEqual)).tainted_by(a).tainted_by(b));
        }
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => componentwise::extended(op, operands, out),
        ModfStruct | FrexpStruct if operands.scalar(0).kind == ScalarKind::Float => split_float(op, operands, out),
        // Every texel is resident.
        ImageSparseTexelsResident => out.push(Cell::truth(true).tainted_by(operands.first(0))),
        _ => packing::compute(op, result, operands, out)?,
    }
    Ok(())
}

fn select(condition: Cell, yes: Cell, no: Cell) -> Cell {
    match condition.get() {
        Some(0) => no,
        Some(_) => yes,
        None if yes == no => yes,
        None => condition,
    }
}
