//! Pointers, loads, stores and atomics.
//!
//! Access through a descriptor is robust: out of bounds a scalar reads as zero and a write is dropped. In any other
//! memory an index out of bounds makes the pointer undefined. Loading through it gives an undefined value, since loads
//! may be speculated, and storing through it stops the run.

use relume_ir::{Op, Scalar, Type};
use relume_plan::BlockRange;

use super::invocation::{Invocation, Runner};
use crate::cell::{Cell, Operands, taint_of};
use crate::memory::Handle;
use crate::program::{Access, Chain, Space, Step};
use crate::stop::{Result, Stop};
use crate::{image, ops};

pub(crate) fn is_atomic(op: Op) -> bool {
    use Op::*;
    combiner(op).is_some()
        || matches!(op, AtomicLoad | AtomicStore | AtomicExchange | AtomicCompareExchange | AtomicCompareExchangeWeak)
}

/// The arithmetic of an atomic that has some.
fn combiner(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        AtomicIAdd | AtomicIIncrement => IAdd,
        AtomicISub | AtomicIDecrement => ISub,
        AtomicSMin => SMin,
        AtomicUMin => UMin,
        AtomicSMax => SMax,
        AtomicUMax => UMax,
        AtomicAnd => BitwiseAnd,
        AtomicOr => BitwiseOr,
        AtomicXor => BitwiseXor,
        AtomicFAddEXT => FAdd,
        AtomicFMinEXT => NMin,
        AtomicFMaxEXT => NMax,
        _ => return None,
    })
}

/// The pointer that an access chain gives.
#[inline]
pub(super) fn follow(space: Space, chain: &Chain, operands: Operands) -> Cell {
    let mut pointer = operands.first(0);
    if let Some(element) = chain.element {
        let element = operands.cells[element.range()].first().copied().unwrap_or(operands.undefined());
        pointer = pointer.tainted_by(element).map(|bits| Handle(bits).with_element(element.bits).bits());
    }
    let mut distance = i128::from(chain.offset);
    for index in &chain.indices {
        let cell = operands.cells[index.register.range()].first().copied().unwrap_or(operands.undefined());
        pointer = pointer.tainted_by(cell);
        if matches!(space, Space::Own | Space::Shared) && index.count.is_some_and(|count| cell.bits >= count) {
            pointer = pointer.tainted_by(operands.undefined());
        }
        distance += i128::from(index.register.scalar.signed(cell.bits)) * i128::from(index.stride);
    }
    match space {
        Space::Bound | Space::Opaque => pointer.map(|bits| Handle(bits).advanced(distance).bits()),
        _ => pointer.map(|bits| bits.wrapping_add(distance as u64)),
    }
}

fn span(pointer: Cell, access: &Access) -> std::ops::Range<usize> {
    let start = usize::try_from(pointer.bits).unwrap_or(usize::MAX);
    start..start.saturating_add(access.cells as usize)
}

fn out_of_bounds() -> Stop {
    Stop::undefined("a pointer leads outside all memory")
}

impl Runner<'_> {
    /// The bytes behind a pointer, unless it belongs to a null descriptor.
    fn bytes(&self, space: Space, pointer: Cell) -> Result<Option<(BlockRange, u64)>> {
        if space == Space::Physical {
            return self.memory.find(pointer.bits).map(Some).ok_or_else(out_of_bounds);
        }
        Ok(self.bindings.get(self.program, pointer)?.buffer.zip(Some(Handle(pointer.bits).offset())))
    }

    /// Appends to the scratch.
    #[inline]
    pub(super) fn load(&mut self, access: &Access, pointer: Cell, own: &[Cell]) -> Result<()> {
        match access.space {
            _ if !pointer.is_defined() => self.scratch.resize(access.cells as usize, pointer),
            Space::Opaque => self.scratch.resize(access.cells as usize, pointer),
            Space::Own => self.scratch.extend_from_slice(own.get(span(pointer, access)).ok_or_else(out_of_bounds)?),
            Space::Shared => {
                self.scratch.extend_from_slice(self.shared.get(span(pointer, access)).ok_or_else(out_of_bounds)?)
            }
            Space::Bound | Space::Physical => {
                let bytes = self.bytes(access.space, pointer)?;
                for field in access.fields.iter() {
                    let read = |(range, offset): (_, u64)| {
                        self.memory.read(range, offset.saturating_add(field.offset), field.scalar)
                    };
                    let cell = match bytes.and_then(read) {
                        None if access.space == Space::Physical => return Err(out_of_bounds()),
                        cell => cell.unwrap_or(Cell::ZERO),
                    };
                    self.scratch.push(if field.ty == Type::BOOL { cell.map(|bits| bits.min(1)) } else { cell });
                }
            }
            Space::Texel => return Err(Stop::unsupported("only atomics may use a pointer to a texel")),
        }
        Ok(())
    }

    /// Stores the scratch from the position `first` on.
    #[inline]
    pub(super) fn store(
        &mut self,
        access: &Access,
        pointer: Cell,
        first: usize,
        invocation: &mut Invocation,
    ) -> Result<()> {
        if invocation.is_helper && access.space != Space::Own {
            return Ok(());
        }
        self.defined(pointer, "the address of a store")?;
        let cells = &self.scratch[first..];
        if cells.len() != access.cells as usize {
            return Err(ops::misfit());
        }
        match access.space {
            Space::Own => {
                invocation.cells.get_mut(span(pointer, access)).ok_or_else(out_of_bounds)?.copy_from_slice(cells)
            }
            Space::Shared => {
                self.shared.get_mut(span(pointer, access)).ok_or_else(out_of_bounds)?.copy_from_slice(cells)
            }
            Space::Bound | Space::Physical => {
                let Some((range, offset)) = self.bytes(access.space, pointer)? else { return Ok(()) };
                for (field, &cell) in access.fields.iter().zip(cells) {
                    let is_in_bounds =
                        self.memory.write(range, offset.saturating_add(field.offset), field.scalar, cell);
                    if !is_in_bounds && access.space == Space::Physical {
                        return Err(out_of_bounds());
                    }
                }
            }
            Space::Opaque | Space::Texel => return Err(Stop::unsupported("a store to an image, a sampler or a texel")),
        }
        Ok(())
    }

    pub(super) fn array_length(&mut self, pointer: Cell, offset: u64, stride: u64) -> Result<()> {
        let size = self.bindings.get(self.program, pointer)?.buffer.map_or(0, |range| range.size);
        self.scratch.push(Cell::of(size.saturating_sub(offset) / stride));
        Ok(())
    }

    pub(super) fn atomic(&mut self, step: &Step, access: &Access, invocation: &mut Invocation) -> Result<()> {
        let operands = step.operands(&invocation.cells);
        if invocation.is_helper && step.op != Op::AtomicLoad {
            self.scratch.resize(step.result.length as usize, operands.undefined());
            return Ok(());
        }
        let scalar = if step.op == Op::AtomicStore { operands.scalar(3) } else { step.result.scalar };
        if access.space == Space::Texel {
            return self.texel_atomic(step.op, scalar, operands);
        }
        let pointer = operands.first(0);
        self.load(access, pointer, &invocation.cells)?;
        if step.op == Op::AtomicLoad {
            return Ok(());
        }
        let count = self.scratch.len();
        for component in 0..count {
            self.scratch.push(updated(step.op, scalar, self.scratch[component], operands, component));
        }
        self.store(access, pointer, count, invocation)?;
        self.scratch.truncate(count);
        Ok(())
    }

    fn texel_atomic(&mut self, op: Op, scalar: Scalar, operands: Operands) -> Result<()> {
        let pointer = operands.all(0);
        self.defined(taint_of(pointer), "the address of an atomic")?;
        let texture = self.bindings.get(self.program, operands.first(0))?.texture.as_ref();
        let place = texture.and_then(|texture| image::pointed_texel(texture, pointer));
        let old = place.and_then(|range| self.memory.read(range, 0, scalar)).unwrap_or(Cell::ZERO);
        if op != Op::AtomicLoad
            && let Some(range) = place
        {
            self.memory.write(range, 0, scalar, updated(op, scalar, old, operands, 0));
        }
        self.scratch.push(old);
        Ok(())
    }
}

/// What an atomic leaves in memory. Its operands are the pointer, the scope, the semantics and then its own.
fn updated(op: Op, scalar: Scalar, old: Cell, operands: Operands, component: usize) -> Cell {
    match (op, combiner(op)) {
        (Op::AtomicIIncrement | Op::AtomicIDecrement, Some(op)) => {
            ops::apply(op, scalar, old, Cell::of(1), operands.value)
        }
        (_, Some(op)) => ops::apply(op, scalar, old, operands.at(3, component), operands.value),
        (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, _) => {
            let new = operands.first(4);
            let expected = operands.first(5);
            if old.bits == expected.bits { new } else { old }.tainted_by(old).tainted_by(expected)
        }
        _ => operands.at(3, component),
    }
}
