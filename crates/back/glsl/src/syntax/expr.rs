//! Expressions, and what evaluating them does.

use super::numeric::{Family, Numeric};
use super::{Local, Name};

/// What an expression does besides computing. Each level may also do what those before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    None,
    /// It reads memory that can change.
    Reads,
    /// It depends on which invocations run it together.
    Convergent,
    Writes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Modulo,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl Relation {
    /// The relation that holds where this one does not, among numbers.
    pub fn opposite(self) -> Self {
        match self {
            Self::Less => Self::GreaterEqual,
            Self::LessEqual => Self::Greater,
            Self::Greater => Self::LessEqual,
            Self::GreaterEqual => Self::Less,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
        }
    }

    /// The relation that holds with the operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::Greater => Self::Less,
            Self::GreaterEqual => Self::LessEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }

    fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

/// A choice of components from a vector.
#[derive(Clone, Debug, Eq)]
pub struct Swizzle {
    pub lanes: smallvec::SmallVec<[u8; 4]>,
    /// How many the vector has.
    pub width: u8,
    /// Their type, where they are stored to.
    pub component: Option<Numeric>,
}

impl PartialEq for Swizzle {
    fn eq(&self, other: &Self) -> bool {
        self.lanes == other.lanes
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Local(Local),
    /// A global, with the effect of reading it, or a keyword such as `demote`.
    Global(Name, Effect),
    /// A global that is `const`.
    Constant {
        name: Name,
        /// Whether a pipeline may change its value.
        is_specialized: bool,
    },
    /// A scalar, with its bits zero-extended.
    Literal(Numeric, u64),
    Unary(Unary),
    /// An operator on two operands with equally many components.
    Binary(Operator),
    /// An operator on a vector and a scalar, or on matrices.
    Mixed(Operator),
    /// A comparison of two scalars of a family.
    Compare(Relation, Family),
    /// `?:`
    Select,
    /// The same bits as another type of the same size and number of components.
    Cast {
        from: Numeric,
        to: Numeric,
    },
    /// A vector of one scalar.
    Splat(Numeric),
    /// A vector of scalars and shorter vectors with its component type.
    Vector(Numeric),
    Call(Name, Effect),
    Field(Name),
    Swizzle(Swizzle),
    Index,
    /// The memory behind a buffer reference. It is written as the reference.
    Deref,
    /// An argument that the callee may assign.
    Out,
}

impl Kind {
    /// What it does besides evaluating its operands.
    fn effect(&self) -> Effect {
        match *self {
            Kind::Global(_, effect) | Kind::Call(_, effect) => effect,
            Kind::Deref => Effect::Reads,
            Kind::Out => Effect::Writes,
            _ => Effect::None,
        }
    }
}

#[derive(Clone, Debug, Eq)]
pub struct Expr {
    pub kind: Kind,
    pub operands: Vec<Expr>,
    /// Where the instruction that it stands for came from. This is no part of what it means.
    pub origin: relume_ir::Location,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.operands == other.operands
    }
}

impl Default for Expr {
    fn default() -> Self {
        Self::bool(false)
    }
}

impl From<Local> for Expr {
    fn from(local: Local) -> Self {
        Self::new(Kind::Local(local), [])
    }
}

impl Expr {
    pub fn new(kind: Kind, operands: impl Into<Vec<Expr>>) -> Self {
        Self { kind, operands: operands.into(), origin: relume_ir::Location::NONE }
    }

    pub fn global(name: impl Into<Name>, effect: Effect) -> Self {
        Self::new(Kind::Global(name.into(), effect), [])
    }

    pub fn specialized(name: Name) -> Self {
        Self::new(Kind::Constant { name, is_specialized: true }, [])
    }

    /// A scalar, or a vector of it.
    pub fn literal(ty: Numeric, bits: u64) -> Self {
        let scalar = Self::new(Kind::Literal(ty.scalar(), bits), []);
        if ty.lanes == 1 { scalar } else { Self::new(Kind::Splat(ty), [scalar]) }
    }

    pub fn bool(truth: bool) -> Self {
        Self::literal(Numeric::BOOL, truth.into())
    }

    pub fn int(number: u32) -> Self {
        Self::literal(Numeric::INT, number.into())
    }

    /// A call of a function that has no effect, or a constructor.
    pub fn call(name: impl Into<Name>, arguments: impl Into<Vec<Expr>>) -> Self {
        Self::new(Kind::Call(name.into(), Effect::None), arguments)
    }

    pub fn call_with(effect: Effect, name: impl Into<Name>, arguments: impl Into<Vec<Expr>>) -> Self {
        Self::new(Kind::Call(name.into(), effect), arguments)
    }

    pub fn wrap(self, kind: Kind) -> Self {
        Self::new(kind, [self])
    }

    pub fn binary(self, operator: Operator, right: Expr) -> Self {
        Self::new(Kind::Binary(operator), [self, right])
    }

    /// A comparison of two operands of a type, component by component.
    pub fn compare(relation: Relation, ty: Numeric, left: Expr, right: Expr) -> Self {
        if ty.lanes == 1 {
            return Self::new(Kind::Compare(relation, ty.family), [left, right]);
        }
        let function = match relation {
            Relation::Less => "lessThan",
            Relation::LessEqual => "lessThanEqual",
            Relation::Greater => "greaterThan",
            Relation::GreaterEqual => "greaterThanEqual",
            Relation::Equal => "equal",
            Relation::NotEqual => "notEqual",
        };
        Self::call(function, [left, right])
    }

    /// Puts a read into parentheses with the effect of a write, which keeps tidying from moving, merging or dropping it.
    pub fn in_order(self) -> Self {
        Self::call_with(Effect::Writes, "", [self])
    }

    pub fn field(self, name: impl Into<Name>) -> Self {
        self.wrap(Kind::Field(name.into()))
    }

    pub fn index(self, index: Expr) -> Self {
        Self::new(Kind::Index, [self, index])
    }

    /// Components of a vector that has `width`, or of a scalar. Lanes are below the width.
    pub fn swizzle(mut self, width: u8, lanes: impl IntoIterator<Item = u8>) -> Self {
        let mut swizzle = Swizzle { lanes: lanes.into_iter().collect(), width, component: None };
        if let Kind::Swizzle(inner) = &self.kind {
            for lane in &mut swizzle.lanes {
                *lane = inner.lanes[usize::from(*lane)];
            }
            swizzle.width = inner.width;
            self = self.into_operand();
        }
        if swizzle.lanes.iter().copied().eq(0..swizzle.width) {
            return self;
        }
        match (&self.kind, &swizzle.lanes[..]) {
            (Kind::Splat(_), [_]) => self.into_operand(),
            (&Kind::Splat(ty), lanes) => self.into_operand().wrap(Kind::Splat(ty.with_lanes(lanes.len() as u8))),
            (&Kind::Vector(ty), &[lane]) if self.operands.len() == usize::from(ty.lanes) && self.is_constant() => {
                self.operands.swap_remove(lane.into())
            }
            _ => self.wrap(Kind::Swizzle(swizzle)),
        }
    }

    /// The same bits as another type.
    pub fn cast(mut self, from: Numeric, to: Numeric) -> Self {
        let absorbs_cast = |part: &Self| matches!(part.kind, Kind::Literal(..) | Kind::Cast { .. });
        match self.kind {
            _ if from == to => self,
            Kind::Literal(_, bits) => Self::literal(to, bits),
            Kind::Cast { from, .. } => self.into_operand().cast(from, to),
            Kind::Splat(_) => self.into_operand().cast(from.scalar(), to.scalar()).wrap(Kind::Splat(to)),
            Kind::Vector(_)
                if self.operands.len() == usize::from(to.lanes) && self.operands.iter().all(absorbs_cast) =>
            {
                let parts = self.operands.drain(..).map(|part| part.cast(from.scalar(), to.scalar()));
                Self::new(Kind::Vector(to), parts.collect::<Vec<_>>())
            }
            _ => self.wrap(Kind::Cast { from, to }),
        }
    }

    /// The opposite of a condition.
    pub fn negated(mut self) -> Self {
        match self.kind {
            Kind::Literal(_, bits) => Self::bool(bits == 0),
            Kind::Unary(Unary::Not) => self.into_operand(),
            Kind::Compare(relation, family) if self.negates_freely() => {
                Self { kind: Kind::Compare(relation.opposite(), family), ..self }
            }
            Kind::Binary(operator) if self.negates_freely() => {
                let dual = if operator == Operator::And { Operator::Or } else { Operator::And };
                Self::new(Kind::Binary(dual), self.operands.drain(..).map(Self::negated).collect::<Vec<_>>())
            }
            _ => self.wrap(Kind::Unary(Unary::Not)),
        }
    }

    /// Whether the opposite needs no `!(..)`. An ordering of floats does, because of NaN.
    fn negates_freely(&self) -> bool {
        match self.kind {
            Kind::Unary(Unary::Not) => true,
            Kind::Compare(relation, family) => family != Family::Float || relation.is_equality(),
            Kind::Binary(Operator::And | Operator::Or) => {
                self.operands.iter().all(|operand| operand.as_local().is_some() || operand.negates_freely())
            }
            _ => false,
        }
    }

    /// The first operand.
    pub fn into_operand(mut self) -> Self {
        self.operands.swap_remove(0)
    }

    pub fn as_local(&self) -> Option<Local> {
        match self.kind {
            Kind::Local(local) => Some(local),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<u64> {
        match self.kind {
            Kind::Literal(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether it is a literal, or a vector of them.
    pub fn is_constant(&self) -> bool {
        matches!(self.kind, Kind::Literal(..) | Kind::Splat(_) | Kind::Vector(_))
            && self.operands.iter().all(Self::is_constant)
    }

    pub fn is_specialized(&self) -> bool {
        self.any(&|part| matches!(part.kind, Kind::Constant { is_specialized: true, .. }))
    }

    /// Whether it names no variable, so that a compiler works it out itself.
    pub fn is_folded(&self) -> bool {
        !self.any(&|part| matches!(part.kind, Kind::Local(_) | Kind::Global(..)))
    }

    /// Whether it picks a part of its first operand.
    pub fn is_access(&self) -> bool {
        matches!(self.kind, Kind::Field(_) | Kind::Swizzle(_) | Kind::Index)
    }

    /// What is left when all accesses are taken off.
    pub fn root(&self) -> &Self {
        if self.is_access() { self.operands[0].root() } else { self }
    }

    pub fn root_mut(&mut self) -> &mut Self {
        if self.is_access() { self.operands[0].root_mut() } else { self }
    }

    /// The access that applies to the [`root`](Self::root) itself, as `a[i]` in `a[i].b[j]`, or else the root.
    pub fn first_access(&self) -> &Self {
        if self.is_access() && self.operands[0].is_access() { self.operands[0].first_access() } else { self }
    }

    pub fn first_access_mut(&mut self) -> &mut Self {
        if self.is_access() && self.operands[0].is_access() { self.operands[0].first_access_mut() } else { self }
    }

    /// Calls `visit` for the expression and for each part of it.
    pub fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        for operand in &self.operands {
            operand.visit(visit);
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    pub fn mentions(&self, local: Local) -> bool {
        self.any(&|part| part.as_local() == Some(local))
    }

    pub fn effect(&self) -> Effect {
        self.operands.iter().map(Self::effect).fold(self.kind.effect(), Effect::max)
    }

    /// Calls `visit` for each mention of a local, and tells whether it is written there. An `Out` does both.
    pub fn visit_locals(&self, visit: &mut impl FnMut(Local, bool)) {
        match self.kind {
            Kind::Local(local) => visit(local, false),
            Kind::Out => {
                self.operands[0].visit_locals(visit);
                if let Some(local) = self.operands[0].root().as_local() {
                    visit(local, true);
                }
            }
            _ => {
                // Most operands are leaves, which are spared a call.
                for operand in &self.operands {
                    match operand.kind {
                        Kind::Local(local) => visit(local, false),
                        _ if operand.operands.is_empty() => {}
                        _ => operand.visit_locals(visit),
                    }
                }
            }
        }
    }

    /// Like [`visit_locals`](Self::visit_locals), for the left side of an assignment.
    pub fn visit_target(&self, visit: &mut impl FnMut(Local, bool)) {
        match self.kind {
            Kind::Local(local) => visit(local, true),
            _ if self.is_access() => {
                for index in &self.operands[1..] {
                    index.visit_locals(visit);
                }
                self.operands[0].visit_target(visit);
            }
            _ => self.visit_locals(visit),
        }
    }

    /// About how many columns it takes. It is at least the depth of the tree.
    pub fn width(&self) -> usize {
        self.measure().0
    }

    /// Its width and its effect, in one walk.
    pub fn measure(&self) -> (usize, Effect) {
        let mut width = self.own_width();
        let mut effect = self.kind.effect();
        for part in &self.operands {
            let (part_width, part_effect) =
                if part.operands.is_empty() { (part.own_width(), part.kind.effect()) } else { part.measure() };
            width += part_width;
            effect = effect.max(part_effect);
        }
        (width, effect)
    }

    #[inline]
    fn own_width(&self) -> usize {
        match &self.kind {
            Kind::Local(_) | Kind::Literal(..) | Kind::Select | Kind::Splat(_) => 5,
            Kind::Global(name, _) | Kind::Constant { name, .. } | Kind::Field(name) => name.len().min(16) + 1,
            Kind::Call(name, _) => name.len() + 2 * self.operands.len(),
            Kind::Vector(_) => 4 + 2 * self.operands.len(),
            Kind::Cast { from, to } if from.is_integer() && to.is_integer() => 5,
            Kind::Cast { .. } => 16,
            Kind::Swizzle(swizzle) => swizzle.lanes.len() + 1,
            Kind::Unary(_) | Kind::Binary(_) | Kind::Mixed(_) | Kind::Compare(..) => 3,
            Kind::Index | Kind::Deref | Kind::Out => 1,
        }
    }
}
