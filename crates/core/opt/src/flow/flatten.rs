//! If-conversion: an `if` whose arms are short and harmless runs both, and selects the results.

use relume_ir::spirv::SelectionControl;
use relume_ir::{Block, Builder, Edge, Merge, Module, Op, Terminator, Type, Value, ValueList};

use super::Graph;

/// What both arms and the selects may cost together, in simple operations.
pub(super) const BUDGET: u32 = 10;
/// The same, where the source asks for flattening.
const REQUESTED_BUDGET: u32 = 64;
/// The cost of a function such as a sine, a division or a matrix product.
const COSTLY: u32 = 4;
/// An arm is followed through this many blocks and instructions at most, whatever they cost.
const MAX_ARM_LENGTH: usize = 96;
/// From this minor version on, `Select` takes a scalar condition for vectors, and composites.
pub(crate) const FREE_SELECT_VERSION: u8 = 4;

impl Graph<'_> {
    /// Tells whether the block headed such an `if`.
    pub(super) fn flatten(&mut self, header: Block) -> bool {
        let data = &self.function[header];
        let (Merge::Selection { merge, control }, Terminator::Branch(condition, edges)) =
            (data.merge, &data.terminator)
        else {
            return false;
        };
        if self.nodes[merge].incoming != 2 {
            return false;
        }
        let Some(cost) = self.flattening_cost(edges, merge) else { return false };
        let budget = if control.contains(SelectionControl::DONT_FLATTEN) {
            0
        } else if control.contains(SelectionControl::FLATTEN) {
            REQUESTED_BUDGET
        } else {
            BUDGET
        };
        if cost > budget {
            return false;
        }
        let condition = *condition;
        let [if_true, if_false] = edges.clone().map(|edge| self.hoist_arm(header, edge, merge));
        let mut builder = Builder::new(self.module, self.function, header);
        builder.location = builder.function[header].location;
        let chosen: ValueList =
            if_true.iter().zip(&if_false).map(|(&a, &b)| select(&mut builder, condition, a, b)).collect();
        builder.jump(Edge::with(merge, &chosen));
        self.function[header].merge = Merge::None;
        self.nodes[merge].incoming = 1;
        self.nodes[merge].owner = None;
        true
    }

    fn flattening_cost(&self, [first, second]: &[Edge; 2], merge: Block) -> Option<u32> {
        let (first, first_cost) = self.follow_arm(first, merge)?;
        let (second, second_cost) = self.follow_arm(second, merge)?;
        Some(first_cost + second_cost + self.cost_of_selects(first, second)?)
    }

    /// What it costs to choose between the arguments of two edges to one block, if selects can.
    pub(super) fn cost_of_selects(&self, first: &Edge, second: &Edge) -> Option<u32> {
        let mut cost = 0;
        for (&if_true, &if_false) in first.arguments.iter().zip(&second.arguments) {
            if if_true == if_false {
                continue;
            }
            if !can_select(self.module, self.module.values.ty(if_true)) {
                return None;
            }
            cost += 1;
        }
        Some(cost)
    }

    /// The last edge of an arm that may run speculatively, and its cost.
    pub(super) fn follow_arm<'s>(&'s self, mut edge: &'s Edge, merge: Block) -> Option<(&'s Edge, u32)> {
        let mut cost = 0;
        let mut length = 0;
        while edge.target != merge {
            let data = &self.function[edge.target];
            length += 1 + self.module.code_size(data);
            let (Terminator::Jump(next), Merge::None) = (&data.terminator, data.merge) else { return None };
            if !self.is_plain(edge.target) || length > MAX_ARM_LENGTH {
                return None;
            }
            cost += data.insts.iter().map(|&inst| speculation_cost(self.module, inst)).sum::<Option<u32>>()?;
            edge = next;
        }
        Some((edge, cost))
    }

    /// Moves the instructions of an arm into the header. Gives what the arm passes to the merge block.
    pub(super) fn hoist_arm(&mut self, header: Block, mut edge: Edge, merge: Block) -> ValueList {
        while edge.target != merge {
            let data = self.take_target(&edge);
            self.hoist(header, data.insts);
            edge = data.terminator.edges()[0].clone();
        }
        edge.arguments.iter().map(|&argument| self.module.values.resolve(argument)).collect()
    }
}

pub(super) fn speculation_cost(module: &Module, inst: Value) -> Option<u32> {
    use Op::*;
    let values = &module.values;
    let op = module.values.op(inst);
    let has_safe_divisor = || {
        let shape = module.types.shape(values.ty(inst))?;
        values.splat_bits(values.ids(inst)[1]).filter(|&divisor| divisor != 0 && divisor != shape.scalar.mask())
    };
    match op {
        // A promise such as `NoSignedWrap` may hold only under the condition.
        _ if values[inst].attrs != relume_ir::Attrs::NONE => None,
        CompositeExtract | CompositeConstruct | CompositeInsert | VectorShuffle | Bitcast | FNegate | FAbs => Some(0),
        DebugValue | DebugDeclare => Some(0),
        UDiv | UMod | SDiv | SRem | SMod => has_safe_divisor().map(|_| COSTLY),
        _ if !op.effects().speculatable => None,
        FDiv | FMod | FRem | Sqrt | InverseSqrt | Exp | Exp2 | Log | Log2 | Pow | Sin | Cos | Tan | Length
        | Distance | Normalize | SmoothStep | Reflect | Cross | VectorTimesMatrix | MatrixTimesVector => Some(COSTLY),
        Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Refract | Determinant
        | MatrixInverse | MatrixTimesMatrix => Some(COSTLY * COSTLY),
        // A cooperative matrix is the work of a whole subgroup.
        _ if module.types.is_foreign(values.ty(inst)) => None,
        _ => Some(1),
    }
}

fn can_select(module: &Module, ty: Type) -> bool {
    let is_matrix = matches!(module.types.kind(ty), relume_ir::TypeKind::Matrix { .. });
    module.types.shape(ty).is_some() || (is_matrix && module.version >= FREE_SELECT_VERSION)
}

pub(super) fn select(builder: &mut Builder, mut condition: Value, if_true: Value, if_false: Value) -> Value {
    let lanes = builder.types.lanes(builder.ty(if_true));
    if lanes > 1 && if_true != if_false && builder.version < FREE_SELECT_VERSION {
        condition = builder.vector(&ValueList::from_elem(condition, lanes as usize));
    }
    builder.select(condition, if_true, if_false)
}
