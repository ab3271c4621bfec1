//! Local, private and group-shared memory.
//!
//! A pointer is a variable and a path into it. A cast leaves it alone: an access goes to the first scalar at that
//! place, and casts the value instead.

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, Op, Result, ScalarKind, Type, TypeKind, Value, ValueList};
use smallvec::SmallVec;

use super::{Lifter, NOTHING, Slot, wrong_type};
use crate::dxil::program::{Ty, TypeId, ValueId};
use crate::emit::{AtomicOp, width};

#[derive(Clone, Debug)]
pub(super) struct Pointer {
    root: Value,
    path: SmallVec<[Step; 2]>,
    pointee: Type,
    /// Whether it points into `dx.break.cond`, with which DXC keeps a block inside its loop.
    is_break_marker: bool,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    index: Value,
    /// The length of the array or vector. A struct has none.
    length: Option<u32>,
}

impl Pointer {
    /// The variable, if it points to all of it.
    pub fn whole_variable(&self) -> Option<Value> {
        if self.path.is_empty() { Some(self.root) } else { None }
    }

    pub fn array_indices(&self) -> impl Iterator<Item = Value> {
        self.path.iter().filter(|step| step.length.is_some()).map(|step| step.index)
    }

    pub fn with_array_indices(&self, indices: &[Value]) -> Pointer {
        let mut pointer = self.clone();
        let array_steps = pointer.path.iter_mut().filter(|step| step.length.is_some());
        for (step, &index) in array_steps.zip(indices) {
            step.index = index;
        }
        pointer
    }

    /// Whether only indices into arrays tell the two apart.
    pub fn is_like(&self, other: &Pointer) -> bool {
        let members = |step: &Step| if step.length.is_none() { Some(step.index) } else { None };
        self.root == other.root && self.path.iter().map(members).eq(other.path.iter().map(members))
    }
}

fn reinterpreted() -> Error {
    Error::unsupported("memory is accessed as a type of another size or layout")
}

impl Lifter<'_, '_> {
    pub(super) fn pointer_to(&mut self, root: Value, pointee: Type, is_break_marker: bool) -> Slot {
        self.keep_pointer(Pointer { root, path: SmallVec::new(), pointee, is_break_marker })
    }

    pub(super) fn keep_pointer(&mut self, pointer: Pointer) -> Slot {
        self.state.pointers.push(pointer);
        Slot::Pointer(self.state.pointers.len() as u32 - 1)
    }

    fn pointer(&mut self, id: ValueId) -> Result<Pointer> {
        match self.slot(id)? {
            Slot::Pointer(index) => Ok(self.state.pointers[index as usize].clone()),
            _ => Err(wrong_type(id)),
        }
    }

    pub(super) fn allocate(&mut self, ty: TypeId, count: ValueId) -> Result<Slot> {
        if self.literal(count) != Some(1) {
            return Err(Error::unsupported("an alloca of several elements is not part of DXIL"));
        }
        let ty = self.lift_type(ty)?;
        let variable = self.add_local(ty, None);
        Ok(self.pointer_to(variable, ty, false))
    }

    fn index(&mut self, id: ValueId) -> Result<Value> {
        let index = self.value(id)?;
        match self.ty(index) {
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => Ok(self.resize(index, Type::U32, true)),
            _ => Err(wrong_type(id)),
        }
    }

    fn descend(&self, pointer: &mut Pointer, index: Value) -> Result<()> {
        let is_struct = matches!(self.types.kind(pointer.pointee), TypeKind::Struct { .. });
        let member = if is_struct { self.values.bits(index) } else { Some(0) };
        let part =
            member.and_then(|member| self.types.part(pointer.pointee, member as u32)).ok_or_else(reinterpreted)?;
        let length = if is_struct { None } else { self.part_count(pointer.pointee) };
        pointer.path.push(Step { index, length });
        pointer.pointee = part;
        Ok(())
    }

    /// Whether two types differ at most in reading floats as integers.
    fn is_alike(&self, a: Type, b: Type) -> bool {
        match (self.types.kind(a), self.types.kind(b)) {
            _ if a == b => true,
            (TypeKind::Array { element: a, length }, TypeKind::Array { element: b, length: other }) => {
                length == other && self.is_alike(a, b)
            }
            _ => match (self.types.shape(a), self.types.shape(b)) {
                (Some(a), Some(b)) => a.scalar.bits == b.scalar.bits && a.lanes == b.lanes,
                _ => false,
            },
        }
    }

    /// Moves to the first part that is like `ty`, and tells whether there is one. If not, it ends at a scalar.
    fn settle(&mut self, pointer: &mut Pointer, ty: Type) -> bool {
        while !self.is_alike(pointer.pointee, ty) {
            let first = self.u32(0);
            if self.descend(pointer, first).is_err() {
                return false;
            }
        }
        true
    }

    /// Moves on by `distance` elements of the array that the pointer is in.
    fn advance(&mut self, pointer: &mut Pointer, distance: Value) -> Result<()> {
        match pointer.path.last_mut() {
            _ if self.values.bits(distance) == Some(0) => {}
            Some(Step { index, length: Some(_) }) => *index = self.add(*index, distance),
            _ => return Err(Error::unsupported("pointer arithmetic leaves the array")),
        }
        Ok(())
    }

    pub(super) fn element_pointer(&mut self, base: Slot, source: TypeId, indices: &[ValueId]) -> Result<Slot> {
        let mut pointer = match base {
            Slot::Pointer(index) => self.state.pointers[index as usize].clone(),
            Slot::Symbol { class, id, index } => {
                let distance = self.flat_distance(source, indices)?;
                return Ok(Slot::Symbol { class, id, index: self.add(index, distance) });
            }
            _ => return Err(Error::malformed("getelementptr is applied to something that is not a pointer")),
        };
        let ty = self.lift_type(source)?;
        let Some((&first, rest)) = indices.split_first() else { return Ok(base) };
        let has_type = self.settle(&mut pointer, ty);
        if has_type {
            let distance = self.index(first)?;
            self.advance(&mut pointer, distance)?;
            for &index in rest {
                let index = self.index(index)?;
                // A vector of one is its scalar.
                if self.types.part(pointer.pointee, 0).is_some() || self.values.bits(index) != Some(0) {
                    self.descend(&mut pointer, index)?;
                }
            }
        } else if self.is_alike(pointer.pointee, self.types.component(self.types.innermost_element(ty))) {
            // The source sees a flat array of scalars as nested arrays.
            let distance = self.flat_distance(source, indices)?;
            self.advance(&mut pointer, distance)?;
        } else {
            return Err(reinterpreted());
        }
        Ok(self.keep_pointer(pointer))
    }

    /// The distance that indices cover in nested arrays, counted in their innermost elements.
    fn flat_distance(&mut self, mut ty: TypeId, indices: &[ValueId]) -> Result<Value> {
        let mut distance = self.u32(0);
        let mut indices = indices.iter();
        loop {
            if let Some(&index) = indices.next() {
                let index = self.index(index)?;
                distance = self.add(distance, index);
            }
            let (Ty::Array { element, count } | Ty::Vector { element, count }) = self.program.ty(ty)? else {
                return Ok(distance);
            };
            distance = self.scale(distance, count);
            ty = element;
        }
    }

    /// An index out of range must not fault. Hardware checks group-shared memory, but not that of an invocation.
    fn address(&mut self, pointer: &Pointer) -> Value {
        let class = self.types.pointee(self.ty(pointer.root)).map(|(class, _)| class);
        let is_checked =
            class == Some(StorageClass::Workgroup) && !self.context.options.workarounds.bound_shared_memory;
        let bound = |step: &Step| match step.length {
            Some(length) if !is_checked || self.values.is_constant(step.index) => self.at_most(step.index, length - 1),
            _ => step.index,
        };
        let indices: ValueList = pointer.path.iter().map(bound).collect();
        self.access_chain(pointer.root, &indices)
    }

    /// The address of what a pointer points to, and its type.
    pub(super) fn whole_object(&mut self, id: ValueId, ty: Option<Type>) -> Result<(Value, Type)> {
        let mut pointer = self.pointer(id)?;
        if let Some(ty) = ty {
            let has_type = self.settle(&mut pointer, ty);
            if !has_type {
                return Err(reinterpreted());
            }
        }
        Ok((self.address(&pointer), pointer.pointee))
    }

    /// The addresses of the consecutive scalars that together hold a `ty`, which is wider than one of them.
    fn pieces(&mut self, mut pointer: Pointer, ty: Type) -> Result<ValueList> {
        let total = width(self.module, ty) * self.types.lanes(ty);
        let piece = width(self.module, pointer.pointee);
        let is_bool = |ty| self.kind_of(ty) == Some(ScalarKind::Bool);
        let divides = piece != 0 && total.is_multiple_of(piece) && (2..=4).contains(&(total / piece));
        if !divides || is_bool(ty) || is_bool(pointer.pointee) {
            return Err(reinterpreted());
        }
        let one = self.u32(1);
        let mut addresses = ValueList::from_slice(&[self.address(&pointer)]);
        for _ in 1..total / piece {
            self.advance(&mut pointer, one)?;
            addresses.push(self.address(&pointer));
        }
        Ok(addresses)
    }

    pub(super) fn load_through(&mut self, id: ValueId, source: TypeId) -> Result<Slot> {
        if let symbol @ Slot::Symbol { .. } = self.slot(id)? {
            return Ok(symbol);
        }
        let mut pointer = self.pointer(id)?;
        let ty = self.lift_type(source)?;
        // It is always 0, but the branch on it must stay until the loop has its structure.
        if pointer.is_break_marker {
            let zero = self.zero(ty);
            return Ok(self.emit(Op::Pinned, ty, &[zero]).into());
        }
        let has_type = self.settle(&mut pointer, ty);
        let loaded = if has_type {
            let address = self.address(&pointer);
            self.load(address)
        } else {
            let pieces: ValueList = self.pieces(pointer, ty)?.into_iter().map(|address| self.load(address)).collect();
            self.vector(&pieces)
        };
        let value = self.recast(loaded, ty)?;
        Ok(if self.is_handle_type(source) { self.loaded_handle(value) } else { value.into() })
    }

    pub(super) fn store_through(&mut self, pointer: ValueId, value: ValueId) -> Result<Slot> {
        let value = match self.slot(value)? {
            Slot::Handle(handle) => self.stored_handle(handle)?,
            _ => self.value(value)?,
        };
        let mut pointer = self.pointer(pointer)?;
        let ty = self.ty(value);
        let has_type = self.settle(&mut pointer, ty);
        if has_type {
            let address = self.address(&pointer);
            let value = self.recast(value, pointer.pointee)?;
            self.store(address, value);
            return Ok(NOTHING);
        }
        let piece_type = pointer.pointee;
        let addresses = self.pieces(pointer, ty)?;
        let vector_type = self.types.vector(piece_type, addresses.len() as u32);
        let pieces = self.bitcast(vector_type, value);
        for (index, address) in (0..).zip(addresses) {
            let piece = self.extract(pieces, index);
            self.store(address, piece);
        }
        Ok(NOTHING)
    }

    fn recast(&mut self, value: Value, ty: Type) -> Result<Value> {
        if self.ty(value) != ty && self.types.shape(ty).is_none() {
            return Err(reinterpreted());
        }
        Ok(self.bitcast(ty, value))
    }

    fn atomic_through(&mut self, pointer: ValueId, op: AtomicOp, value: ValueId) -> Result<Value> {
        let value = self.value(value)?;
        let ty = self.ty(value);
        let (address, pointee) = self.whole_object(pointer, Some(ty))?;
        match self.types.pointee(self.ty(address)) {
            Some((StorageClass::Function | StorageClass::Private, _)) => {
                Err(Error::malformed("an atomic operation is applied to memory that is not shared"))
            }
            _ if pointee == Type::F32 => {
                Err(Error::unsupported("an atomic operation on a float in a group-shared struct"))
            }
            _ => self.atomic(address, op, value),
        }
    }

    pub(super) fn shared_atomic(&mut self, operator: u32, pointer: ValueId, value: ValueId) -> Result<Slot> {
        let op = match operator {
            0 => Op::AtomicExchange,
            1 => Op::AtomicIAdd,
            2 => Op::AtomicISub,
            3 => Op::AtomicAnd,
            5 => Op::AtomicOr,
            6 => Op::AtomicXor,
            7 => Op::AtomicSMax,
            8 => Op::AtomicSMin,
            9 => Op::AtomicUMax,
            10 => Op::AtomicUMin,
            _ => return Err(Error::unsupported(format!("atomicrmw operator {operator} is not part of DXIL"))),
        };
        self.atomic_through(pointer, AtomicOp::Plain(op), value).map(Slot::Value)
    }

    pub(super) fn compare_exchange(&mut self, pointer: ValueId, expected: ValueId, value: ValueId) -> Result<Slot> {
        let expected = self.number(expected)?;
        let old = self.atomic_through(pointer, AtomicOp::CompareExchange(expected), value)?;
        let succeeded = self.compare(Op::IEqual, old, expected);
        Ok(self.fields(&[old, succeeded]))
    }
}
