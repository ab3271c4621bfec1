//! The tree of parts of each variable, as far as its accesses tell them apart.

use std::ops::{Index, IndexMut, Range};

use relume_ir::analysis::{Cfg, Table, Volatility};
use relume_ir::limits::MAX_OPERANDS;
use relume_ir::{Attrs, Function, Module, Op, Symbol, Type, TypeKind, Value, Variable};

/// The parts of one function may number this many, plus a multiple of its instructions.
const FREE_PARTS: usize = 4096;
const PARTS_PER_INST: usize = 4;
/// Accesses to the whole of a split part may touch this many registers, or each register twice.
const MAX_COPIED_REGISTERS: u64 = 2048;

pub type PartId = u32;

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Whole(PartId),
    /// One component of a vector, with its index.
    Lane(PartId, Value),
    /// Somewhere in a part that therefore stays in memory.
    Within(PartId),
}

impl Place {
    pub fn part(self) -> PartId {
        let (Place::Whole(id) | Place::Lane(id, _) | Place::Within(id)) = self;
        id
    }
}

/// What becomes of a part.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// It lies in a part that stays in memory.
    Covered,
    /// Its children have homes of their own.
    Split,
    Register(Variable, Symbol),
    Memory(Value),
}

/// What is ever stored in a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Nothing,
    /// Always this constant, as a whole.
    Constant(Value),
    Anything,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Type,
    /// The first child and their number.
    pub children: Option<(PartId, u32)>,
    pub is_root: bool,
    pub stays_in_memory: bool,
    pub home: Home,
    root: PartId,
    whole_accesses: u32,
    content: Content,
}

impl Part {
    fn new(ty: Type, root: PartId) -> Self {
        Self {
            ty,
            children: None,
            is_root: false,
            stays_in_memory: false,
            home: Home::Covered,
            root,
            whole_accesses: 0,
            content: Content::Nothing,
        }
    }

    pub fn child_ids(&self) -> Range<PartId> {
        self.children.map_or(0..0, |(first, count)| first..first + count)
    }

    pub fn child(&self, index: Option<u64>) -> Option<PartId> {
        self.child_ids().nth(index?.try_into().ok()?)
    }

    /// Whether anything is ever stored in a variable.
    pub fn is_written(&self) -> bool {
        self.content != Content::Nothing
    }

    /// The one constant that a variable ever gets. A read before the store is undefined, so it may see it too.
    pub fn constant_content(&self) -> Option<Value> {
        if let Content::Constant(constant) = self.content { Some(constant) } else { None }
    }
}

#[derive(Debug, Default)]
pub struct Parts {
    /// The roots come first, in the order of the function's variables. Children come after their parent.
    parts: Vec<Part>,
    places: Table<Value, Option<Place>>,
    pointers: Vec<Value>,
    max_parts: usize,
}

impl Parts {
    /// Tells whether there is anything to promote. It resolves the aliases of the function.
    pub fn analyse(&mut self, module: &mut Module, function: &mut Function, cfg: &Cfg) -> bool {
        for pointer in self.pointers.drain(..) {
            self.places[pointer] = None;
        }
        self.places.grow(module.values.count(), None);
        self.parts.clear();
        self.max_parts =
            FREE_PARTS + PARTS_PER_INST * function.blocks.values().map(|block| module.code_size(block)).sum::<usize>();
        for &local in function.locals.iter() {
            self.add_root(module, local);
        }
        for &block in cfg.order() {
            for &inst in &function[block].insts {
                module.values.resolve_ids(inst);
                self.visit(module, inst);
            }
            function[block].terminator.map_uses(|value| module.values.resolve(value));
            for value in function[block].terminator.uses() {
                self.escape(value);
            }
        }
        self.limit_copies();
        self.parts[..function.locals.len()]
            .iter()
            .any(|root| !root.stays_in_memory || root.constant_content().is_some())
    }

    #[inline]
    pub fn place(&self, pointer: Value) -> Option<Place> {
        *self.places.get(pointer)?
    }

    fn point(&mut self, pointer: Value, place: Place) {
        self.places[pointer] = Some(place);
        self.pointers.push(pointer);
    }

    fn add_root(&mut self, module: &Module, local: Value) {
        let id = self.parts.len() as PartId;
        let inst = &module.values[local];
        let ty = module.types.pointee(inst.ty).map(|(_, pointee)| pointee);
        let initializer = module.values.ids(local).first();
        let is_volatile =
            inst.attrs != Attrs::NONE && module.is_decorated(local, relume_ir::spirv::Decoration::Volatile);
        let stays_in_memory =
            ty.is_none() || is_volatile || initializer.is_some_and(|&constant| !is_separable(module, constant));
        let content = if initializer.is_some() || stays_in_memory { Content::Anything } else { Content::Nothing };
        self.parts.push(Part { is_root: true, stays_in_memory, content, ..Part::new(ty.unwrap_or_default(), id) });
        self.point(local, Place::Whole(id));
    }

    #[inline]
    fn visit(&mut self, module: &Module, inst: Value) {
        let op = module.values.op(inst);
        let mut ids = module.values.ids(inst);
        if let Some(place) = ids.first().and_then(|&pointer| self.place(pointer)) {
            if op.is_access_chain() {
                let place = ids[1..].iter().fold(place, |place, &index| self.step(module, place, index));
                return self.point(inst, place);
            }
            if matches!(op, Op::Load | Op::Store) && !Volatility::is_in_mask(module, inst) {
                self[place.part()].whole_accesses += 1;
                ids = &ids[1..];
                if op == Op::Store && !module.values.is_undef(ids[0]) {
                    self.note_store(place, Some(ids[0]).filter(|&stored| module.values.is_constant(stored)));
                }
            }
        }
        for &id in ids.iter() {
            self.escape(id);
        }
    }

    fn note_store(&mut self, place: Place, constant: Option<Value>) {
        let root = self[place.part()].root;
        let content = match constant {
            Some(constant) if place == Place::Whole(root) => Content::Constant(constant),
            _ => Content::Anything,
        };
        let is_consistent = self[root].content == Content::Nothing || self[root].content == content;
        self[root].content = if is_consistent { content } else { Content::Anything };
    }

    #[inline]
    fn escape(&mut self, value: Value) {
        if let Some(place) = self.place(value) {
            self[place.part()].stays_in_memory = true;
            self.note_store(place, None);
        }
    }

    /// Follows one index of an access chain.
    fn step(&mut self, module: &Module, place: Place, index: Value) -> Place {
        let id = place.part();
        let constant = module.values.bits(index);
        let count = module.part_count(self[id].ty).filter(|&count| constant.is_none_or(|index| index < count.into()));
        match (place, count) {
            (Place::Whole(_), Some(_)) if module.types.is_vector(self[id].ty) => return Place::Lane(id, index),
            (Place::Whole(_), Some(count)) if constant.is_some() => self.split(module, id, count),
            _ => {}
        }
        match (place, self[id].child(constant)) {
            (Place::Whole(_), Some(child)) => Place::Whole(child),
            _ => {
                self[id].stays_in_memory = true;
                Place::Within(id)
            }
        }
    }

    fn split(&mut self, module: &Module, id: PartId, count: u32) {
        let Part { ty, root, children: None, stays_in_memory: false, .. } = self[id] else { return };
        if count as usize <= MAX_OPERANDS && self.parts.len() + count as usize <= self.max_parts {
            self[id].children = Some((self.parts.len() as PartId, count));
            self.parts.extend((0..count).filter_map(|index| Some(Part::new(module.types.part(ty, index)?, root))));
        }
    }

    /// Keeps in memory what is large and often copied as a whole, so that the code grows linearly.
    fn limit_copies(&mut self) {
        if self.parts.iter().all(|part| part.children.is_none()) {
            return;
        }
        let mut registers = vec![1; self.parts.len()];
        for (id, part) in self.parts.iter_mut().enumerate().rev().filter(|(_, part)| part.children.is_some()) {
            let count: u64 = part.child_ids().map(|child| registers[child as usize]).sum();
            let is_small = count <= MAX_COPIED_REGISTERS.isqrt();
            part.stays_in_memory |=
                !is_small && part.whole_accesses > 2 && count * u64::from(part.whole_accesses) > MAX_COPIED_REGISTERS;
            registers[id] = if part.stays_in_memory { 1 } else { count };
        }
    }
}

/// Whether [`constant_part`] can take an initializer apart, which it cannot where specialization has a say.
fn is_separable(module: &Module, constant: Value) -> bool {
    let is_aggregate = matches!(
        module.types.kind(module.values.ty(constant)),
        TypeKind::Struct { .. } | TypeKind::Array { .. } | TypeKind::Matrix { .. }
    );
    !is_aggregate || module.values.is_constant(constant) || module.values.is_undef(constant)
}

/// One part of a constant, unless it is undefined.
pub fn constant_part(module: &mut Module, whole: Value, index: u32) -> Option<Value> {
    match module.values.op(whole) {
        Op::ConstantNull => Some(module.zero(module.types.part(module.values.ty(whole), index)?)),
        _ => module.values.ids(whole).get(index as usize).copied(),
    }
}

impl Index<PartId> for Parts {
    type Output = Part;

    fn index(&self, id: PartId) -> &Part {
        &self.parts[id as usize]
    }
}

impl IndexMut<PartId> for Parts {
    fn index_mut(&mut self, id: PartId) -> &mut Part {
        &mut self.parts[id as usize]
    }
}
