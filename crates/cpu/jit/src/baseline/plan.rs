//! Turns the IR of a block into a flat list of nodes, and finds what the one pass of the emitter cannot see ahead.
//!
//! - A value whose bits another already holds, such as a truncation, is no node of its own.
//! - A comparison is *lazy*: it is made anew by each node that tests it, and never occupies a register.
//! - A node that nothing uses is dead, and so is a `Put` that another follows before anybody can look.
//! - A value may be made right in the guest register that it is about to be put into: its *target*.

use relume_ir::{EntityRef, Module, Op, ScalarKind, Value};

use crate::front::{Branch, Trap};
use crate::intrinsic::{Intrinsic, Kind};
use crate::state::Register;

/// The index of a node, which is also its place in time.
pub type Id = u16;

/// No node has this index.
pub const NOBODY: Id = 0;

/// A place where the block may be left.
#[derive(Clone, Copy)]
pub struct Departure {
    /// The number of the block's instructions before it.
    pub position: usize,
    /// The program counter of the guest instruction.
    pub from: u64,
    pub way: Way,
}

#[derive(Clone, Copy)]
pub enum Way {
    Branch(Branch),
    /// With the constant that it returns to.
    Call(Branch, Value),
    Trap(Trap),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// A scalar's bits. It is made where it is used.
    Constant(u64),
    Get(Register),
    Put(Register),
    Op(Op),
    Intrinsic(Intrinsic),
    /// `a + (b << count)`, for a count that an address can have.
    ScaledAdd(u8),
    /// Whether two values have no bit in common, or with `false`, whether they have one.
    Disjoint(bool),
    /// By its index.
    Departure(u16),
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub action: Action,
    pub value: Value,
    /// The width of the result or of its lanes.
    pub bits: u8,
    /// The same of the first operand.
    pub operand_bits: u8,
    pub is_vector: bool,
    /// Whether it lives in a vector register, as floats do too.
    pub is_in_xmm: bool,
    /// A general register that holds it is zero above so many bits.
    significant_bits: u8,
    is_lazy: bool,
    is_put: bool,
    pub is_live: bool,
    /// The spare ones are [`NOBODY`].
    pub operands: [Id; 4],
    pub last_use: Id,
    pub target: Option<Register>,
    /// The `Put` into the target.
    put: Id,
}

impl Node {
    fn new(action: Action, value: Value) -> Self {
        Self {
            action,
            value,
            bits: 64,
            operand_bits: 64,
            is_vector: false,
            is_in_xmm: false,
            significant_bits: 64,
            is_lazy: false,
            is_put: false,
            is_live: false,
            operands: [NOBODY; 4],
            last_use: NOBODY,
            target: None,
            put: NOBODY,
        }
    }

    fn of(module: &Module, action: Action, value: Value) -> Self {
        let mut node = Self::new(action, value);
        if let Some(shape) = module.types.shape(module.values.ty(value)) {
            node.bits = shape.scalar.bits;
            node.is_vector = shape.lanes > 1;
            node.is_in_xmm = node.is_vector || shape.scalar.kind == ScalarKind::Float;
        }
        node
    }

    pub fn constant(&self) -> Option<u64> {
        match self.action {
            Action::Constant(bits) if !self.is_vector => Some(bits),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub nodes: Vec<Node>,
    /// By the index of a value.
    node_of: Vec<Id>,
}

impl std::ops::Index<Id> for Plan {
    type Output = Node;

    #[inline]
    fn index(&self, id: Id) -> &Node {
        &self.nodes[usize::from(id)]
    }
}

fn is_test(op: Op) -> bool {
    use Op::*;
    matches!(op, IEqual | INotEqual | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual)
        || matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual | LogicalNot)
        || matches!(op, FOrdLessThan | FOrdLessThanEqual | FOrdGreaterThan | FOrdGreaterThanEqual)
        || matches!(op, FUnordGreaterThan | FUnordGreaterThanEqual | IsNan)
}

impl Plan {
    pub fn make(&mut self, module: &Module, insts: &[Value], departures: &[Departure]) {
        self.nodes.clear();
        self.nodes.push(Node::new(Action::Constant(0), Value::new(0)));
        self.node_of.clear();
        self.node_of.resize(module.values.count(), NOBODY);
        let mut done = 0;
        for (index, departure) in (0..).zip(departures) {
            for &inst in &insts[done..departure.position] {
                self.node_of[inst.index()] = self.add_instruction(module, inst);
            }
            done = departure.position;
            self.add_departure(module, index, departure.way);
        }
        self.find_uses();
    }

    #[inline(always)]
    fn push(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        (self.nodes.len() - 1) as Id
    }

    /// A value that has no node yet is a constant.
    #[inline]
    fn id_of(&mut self, module: &Module, value: Value) -> Id {
        if self.node_of[value.index()] == NOBODY {
            let bits = module.values.bits(value).unwrap_or(0);
            self.node_of[value.index()] = self.push(Node::of(module, Action::Constant(bits), value));
        }
        self.node_of[value.index()]
    }

    fn add_departure(&mut self, module: &Module, index: u16, way: Way) {
        let mut node = Node::new(Action::Departure(index), Value::new(0));
        if let Way::Branch(branch) | Way::Call(branch, _) = way
            && let Branch::If(value, _) | Branch::CallIndirect(value) | Branch::Jump(value) | Branch::Return(value) =
                branch
        {
            node.operands[0] = self.id_of(module, value);
        }
        // It comes last, whether there is a target before it or not.
        if let Way::Call(_, link) = way {
            node.operands[usize::from(node.operands[0] != NOBODY)] = self.id_of(module, link);
        }
        self.push(node);
    }

    /// Gives the node that holds its bits.
    fn add_instruction(&mut self, module: &Module, inst: Value) -> Id {
        let ids = module.values.ids(inst);
        let intrinsic = Intrinsic::of(&module.values, inst);
        // Half of all instructions only move a register.
        match intrinsic {
            Some(Intrinsic { kind: Kind::Get, immediate, .. }) => {
                let register = Register::from_index(immediate as usize);
                let is_vector = register.is_vector();
                return self.push(Node { is_vector, is_in_xmm: is_vector, ..Node::new(Action::Get(register), inst) });
            }
            Some(Intrinsic { kind: Kind::Put, immediate, .. }) => {
                let action = Action::Put(Register::from_index(immediate as usize));
                let value = self.id_of(module, ids[0]);
                self.nodes[usize::from(value)].is_put = true;
                return self.push(Node { operands: [value, NOBODY, NOBODY, NOBODY], ..Node::new(action, inst) });
            }
            _ => {}
        }
        let mut node = Node::of(module, Action::Op(module.values.op(inst)), inst);
        for (operand, &id) in node.operands.iter_mut().zip(ids) {
            *operand = self.id_of(module, id);
        }
        if let Some(&first) = ids.first() {
            node.operand_bits = module.types.shape(module.values.ty(first)).map_or(0, |shape| shape.scalar.bits);
        }
        match intrinsic {
            Some(intrinsic) => self.add_intrinsic(node, intrinsic),
            None => self.add_operation(module, node),
        }
    }

    fn add_intrinsic(&mut self, mut node: Node, intrinsic: Intrinsic) -> Id {
        node.action = Action::Intrinsic(intrinsic);
        match intrinsic.kind {
            Kind::Bounded => {
                self.push(node);
                return node.operands[0];
            }
            Kind::Load if !intrinsic.signed => node.significant_bits = intrinsic.bits.min(64),
            // The host converts to 64 bits.
            Kind::ToFixed => {}
            _ => node.significant_bits = node.bits.max(32),
        }
        self.push(node)
    }

    fn add_operation(&mut self, module: &Module, mut node: Node) -> Id {
        let op = module.values.op(node.value);
        let [first, second, ..] = node.operands;
        let is_same_bits = match op {
            Op::UConvert => node.bits < node.operand_bits || self[first].significant_bits <= node.operand_bits,
            Op::Bitcast => node.is_in_xmm == self[first].is_in_xmm,
            Op::CompositeExtract => node.is_in_xmm && module.values.literals(node.value) == [0],
            // The lifters select among vectors only to make a mask, which a comparison of vectors is already.
            Op::Select => self[first].is_vector,
            _ => false,
        };
        if is_same_bits {
            return first;
        }
        node.is_lazy = !node.is_vector && is_test(op);
        // A narrow result of arithmetic has arbitrary bits up to 32.
        node.significant_bits = if op == Op::UConvert { node.operand_bits } else { node.bits.max(32) };
        if !node.is_vector {
            self.absorb(&mut node, op, first, second);
        }
        self.push(node)
    }

    /// Joins an operation with an operand that is made only for it, where one host instruction does both.
    fn absorb(&self, node: &mut Node, op: Op, first: Id, second: Id) {
        let is_temporary = |id: Id, wanted: Op| {
            matches!(self[id].action, Action::Op(op) if op == wanted)
                && !self[id].is_put
                && self[id].bits == node.operand_bits
        };
        match op {
            Op::IAdd if is_temporary(second, Op::ShiftLeftLogical) => {
                let [index, count, ..] = self[second].operands;
                if let Some(count @ 1..=3) = self[count].constant() {
                    node.action = Action::ScaledAdd(count as u8);
                    node.operands[1] = index;
                }
            }
            Op::IEqual | Op::INotEqual if self[second].constant() == Some(0) && is_temporary(first, Op::BitwiseAnd) => {
                node.action = Action::Disjoint(op == Op::IEqual);
                node.operands = self[first].operands;
            }
            _ => {}
        }
    }

    /// Goes backward, so it meets every use of a node before the node.
    fn find_uses(&mut self) {
        // The next node at which somebody may look at the state: a way out, a fault, or a test of the stored flags.
        let mut next_observer = Id::MAX;
        // For each register, the next node that reads or writes its place in the state, and the next that writes it.
        let mut next_access = [Id::MAX; Register::COUNT];
        let mut next_put = [Id::MAX; Register::COUNT];
        for id in (1..self.nodes.len() as Id).rev() {
            let node = &mut self.nodes[usize::from(id)];
            // A value is made in its target only if nobody wants the old one between here and the `Put`.
            if let Some(target) = node.target
                && (next_observer < node.put || next_access[target.index()] != node.put)
            {
                node.target = None;
            }
            node.is_live = node.last_use != NOBODY;
            match node.action {
                Action::Constant(_) => node.is_live = false,
                Action::Get(register) if node.is_live => next_access[register.index()] = id,
                Action::Put(register) => {
                    let index = register.index();
                    let is_overwritten = next_put[index] < next_observer && next_put[index] == next_access[index];
                    if is_overwritten {
                        continue;
                    }
                    node.is_live = true;
                    next_access[index] = id;
                    next_put[index] = id;
                    let value = usize::from(node.operands[0]);
                    self.nodes[value].target = Some(register);
                    self.nodes[value].put = id;
                }
                Action::Departure(_) => {
                    node.is_live = true;
                    next_observer = id;
                }
                Action::Intrinsic(Intrinsic { kind, .. }) => {
                    let has_effect = matches!(kind, Kind::Fence | Kind::Monitor | Kind::Helper);
                    node.is_live |= has_effect || kind.may_fault() || kind.is_float();
                    if kind.may_fault() || (kind == Kind::Condition && node.is_live) {
                        next_observer = id;
                    }
                }
                _ => {}
            }
            if self[id].is_live {
                self.use_operands(id, id);
            }
        }
    }

    #[inline]
    fn use_operands(&mut self, id: Id, when: Id) {
        for operand in self[id].operands.into_iter().take_while(|&operand| operand != NOBODY) {
            let node = &mut self.nodes[usize::from(operand)];
            if node.is_lazy {
                self.use_lazy(operand, when);
            } else if node.last_use == NOBODY {
                node.last_use = when;
            }
        }
    }

    /// A lazy node is made anew where it is used, so its operands live until then. It stands apart so that the
    /// function above is not recursive, and can be inlined.
    #[inline(never)]
    fn use_lazy(&mut self, id: Id, when: Id) {
        self.use_operands(id, when);
    }
}
