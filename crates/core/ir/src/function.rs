//! Functions, blocks, terminators and the structure that they declare.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use spirv::{FunctionControl, SelectionControl};

use crate::{Attrs, Block, Flags, Inst, Location, Op, Symbol, Type, Value, Values, Words};

/// A short list of values that needs no allocation up to four.
pub type ValueList = SmallVec<[Value; 4]>;

/// Which rules the control flow of a function obeys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Any graph. Blocks declare no merges, only hints.
    #[default]
    Free,
    /// SPIR-V's structured control flow. Unreachable blocks are empty and have no edges, so a loop whose continue
    /// target nothing reaches has no back edge; the writer supplies it.
    Structured,
}

/// A transfer of control, with a value for each parameter of the target.
///
/// Two edges from one block to the same target carry the same arguments, since a SPIR-V phi cannot tell them apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where control goes.
    pub target: Block,
    /// The values of its parameters.
    pub arguments: ValueList,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, arguments: ValueList::new() }
    }
}

impl Edge {
    /// An edge with arguments.
    pub fn with(target: Block, arguments: &[Value]) -> Self {
        Self { target, arguments: ValueList::from_slice(arguments) }
    }
}

/// A multi-way branch on an integer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The scalar integer that chooses.
    pub selector: Value,
    /// The default edge, then one for each case.
    pub edges: Vec<Edge>,
    /// The distinct, zero-extended value of each case.
    pub cases: Vec<u64>,
}

impl Switch {
    /// The edge that a value of the selector takes.
    pub fn edge_for(&self, selector: u64) -> &Edge {
        &self.edges[self.cases.iter().position(|&case| case == selector).map_or(0, |index| index + 1)]
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// Control never gets here.
    #[default]
    Unreachable,
    /// Goes on in one block.
    Jump(Edge),
    /// Takes the first edge if the boolean is true, else the second.
    Branch(Value, [Edge; 2]),
    /// Chooses among many edges. With no cases it is a scope that `break` can leave.
    Switch(Switch),
    /// Leaves the function.
    Return(Option<Value>),
    /// Ends the invocation. The block's last instruction says how: see [`Op::is_exit`].
    Exit,
}

impl Terminator {
    /// A switch, from its default and its cases.
    pub fn switch(selector: Value, default: Edge, cases: impl IntoIterator<Item = (u64, Edge)>) -> Self {
        let mut switch = Switch { selector, edges: vec![default], cases: Vec::new() };
        for (case, edge) in cases {
            switch.cases.push(case);
            switch.edges.push(edge);
        }
        Terminator::Switch(switch)
    }

    /// The outgoing edges.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Switch(switch) => &switch.edges,
            Terminator::Unreachable | Terminator::Return(_) | Terminator::Exit => &[],
        }
    }

    /// The outgoing edges, to be changed in place.
    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Switch(switch) => &mut switch.edges,
            Terminator::Unreachable | Terminator::Return(_) | Terminator::Exit => &mut [],
        }
    }

    /// The condition, selector or returned value.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Terminator::Branch(value, _) | Terminator::Switch(Switch { selector: value, .. }) => Some(*value),
            Terminator::Return(value) => *value,
            _ => None,
        }
    }

    /// The condition, selector or returned value, to be changed in place.
    fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Terminator::Branch(value, _) | Terminator::Switch(Switch { selector: value, .. }) => Some(value),
            Terminator::Return(value) => value.as_mut(),
            _ => None,
        }
    }

    /// Every value that the terminator uses: its operand, then the arguments of its edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.arguments.iter().copied()))
    }

    /// Replaces every value that the terminator uses by what `map` gives for it.
    #[inline]
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Some(operand) = self.operand_mut() {
            *operand = map(*operand);
        }
        for argument in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.arguments) {
            *argument = map(*argument);
        }
    }
}

/// The construct that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    /// It heads none.
    #[default]
    None,
    /// An `if` or a `switch`.
    Selection {
        /// Where the arms meet.
        merge: Block,
        /// Whether to flatten it.
        control: SelectionControl,
    },
    /// A loop.
    Loop {
        /// Where `break` goes.
        merge: Block,
        /// Where `continue` goes. It may be the header itself.
        continue_target: Block,
        /// SPIR-V's loop control mask and its parameters, or no words at all.
        control: Words,
    },
    /// In the free form: the next loop that control enters from here ends at this block. Lanes that leave it wait
    /// for the others there and not before. Maxwell's `PBK` and `SSY` say this.
    Hint(Block),
}

impl Merge {
    /// A selection without a control hint.
    pub fn selection(merge: Block) -> Self {
        Merge::Selection { merge, control: SelectionControl::NONE }
    }

    /// A loop without control hints.
    pub fn plain_loop(merge: Block, continue_target: Block) -> Self {
        Merge::Loop { merge, continue_target, control: Words::default() }
    }

    /// The merge block of a selection or a loop.
    pub fn merge_block(self) -> Option<Block> {
        match self {
            Merge::Selection { merge, .. } | Merge::Loop { merge, .. } => Some(merge),
            Merge::None | Merge::Hint(_) => None,
        }
    }

    /// The continue target of a loop.
    pub fn continue_target(self) -> Option<Block> {
        match self {
            Merge::Loop { continue_target, .. } => Some(continue_target),
            _ => None,
        }
    }

    /// Replaces every block that is named here by what `map` gives for it.
    pub fn map_blocks(&mut self, mut map: impl FnMut(Block) -> Block) {
        match self {
            Merge::None => {}
            Merge::Selection { merge, .. } | Merge::Hint(merge) => *merge = map(*merge),
            Merge::Loop { merge, continue_target, .. } => {
                *merge = map(*merge);
                *continue_target = map(*continue_target);
            }
        }
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that edges supply.
    pub parameters: ValueList,
    /// The instructions, in order.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// The construct that it heads.
    pub merge: Merge,
    /// Where the terminator came from.
    pub location: Location,
}

impl BlockData {
    /// Appends an instruction. The list starts at a size that most blocks never outgrow.
    #[inline]
    pub fn push(&mut self, inst: Value) {
        const USUAL_LENGTH: usize = 30;
        if self.insts.capacity() == 0 {
            self.insts = Vec::with_capacity(USUAL_LENGTH);
        }
        self.insts.push(inst);
    }
    /// The parameters, then the instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> {
        self.parameters.iter().chain(&self.insts).copied()
    }
}

/// A function. Its parameters are those of [`Block::ENTRY`].
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name in the source.
    pub name: Symbol,
    /// The type that it returns.
    pub result: Type,
    /// Whether to inline it.
    pub control: Option<FunctionControl>,
    /// Its decorations.
    pub attrs: Attrs,
    /// `RelaxedPrecision`, if its result has it.
    pub flags: Flags,
    /// Which rules its control flow obeys.
    pub form: Form,
    /// Its variables in the `Function` storage class. They are in no block.
    pub locals: Vec<Value>,
    /// Its blocks, in no meaningful order. A function that was removed has none.
    pub blocks: PrimaryMap<Block, BlockData>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: Symbol, result: Type, form: Form) -> Self {
        let mut function = Self { name, result, form, ..Self::default() };
        function.add_block();
        function
    }

    /// Whether the function has a body: it was not removed, nor taken out of its module for editing.
    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// The parameters of the function.
    pub fn parameters(&self) -> &[Value] {
        &self[Block::ENTRY].parameters
    }

    /// Adds an empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds a block that does nothing but take an edge.
    pub fn add_jump_block(&mut self, edge: impl Into<Edge>) -> Block {
        self.blocks.push(BlockData { terminator: Terminator::Jump(edge.into()), ..BlockData::default() })
    }

    /// Adds a parameter to a block. The caller adds the arguments.
    pub fn add_parameter(&mut self, values: &mut Values, block: Block, ty: Type) -> Value {
        let parameter = values.add(Inst::new(Op::Parameter, ty), &[], &[]);
        self[block].parameters.push(parameter);
        parameter
    }

    /// Every instruction of every block.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// Makes every use refer to the value that stands for it now, and drops the replaced instructions.
    pub fn resolve_aliases(&mut self, values: &mut Values) {
        for block in self.blocks.values_mut() {
            let mut has_aliases = false;
            for &inst in &block.insts {
                has_aliases |= values.op(inst) == Op::Alias;
                values.resolve_ids(inst);
            }
            if has_aliases {
                block.insts.retain(|&inst| values.op(inst) != Op::Alias);
            }
            block.terminator.map_uses(|value| values.resolve_and_shorten(value));
        }
    }

    /// Removes the parameters for which `keep` is false, with their arguments. The function's own parameters stay.
    pub fn retain_parameters(&mut self, mut keep: impl FnMut(Value) -> bool) {
        // For each block, the range of `kept` that holds its verdicts. It is empty where all parameters stay.
        let mut spans = vec![0..0; self.blocks.len()];
        let mut kept = Vec::new();
        for (block, data) in self.blocks.iter_mut().skip(1) {
            let start = kept.len();
            kept.extend(data.parameters.iter().map(|&parameter| keep(parameter)));
            if kept[start..].contains(&false) {
                spans[block.0 as usize] = start..kept.len();
                retain_marked(&mut data.parameters, &kept[start..]);
            } else {
                kept.truncate(start);
            }
        }
        if kept.is_empty() {
            return;
        }
        for edge in self.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
            retain_marked(&mut edge.arguments, &kept[spans[edge.target.0 as usize].clone()]);
        }
    }
}

fn retain_marked(list: &mut ValueList, marks: &[bool]) {
    if !marks.is_empty() {
        let mut marks = marks.iter();
        list.retain(|_| marks.next() == Some(&true));
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
