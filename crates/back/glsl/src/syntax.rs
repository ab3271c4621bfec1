//! The syntax tree of a function.
//!
//! Statements nest as deeply as the input does, so their lists lie in an arena and no pass recurses over them.
//! Expressions are plain trees: whoever builds one keeps it shallow.

mod expr;
mod numeric;

use std::ops::{Index, IndexMut};

pub use expr::{Effect, Expr, Kind, Operator, Relation, Swizzle, Unary};
pub use numeric::{Family, Numeric};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// An identifier, or other text that is legal GLSL as it stands.
pub type Name = smol_str::SmolStr;

/// A variable or parameter of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local(pub usize);

/// A list of statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Body(pub usize);

impl Body {
    /// The statements of the function itself.
    pub const ROOT: Body = Body(0);
}

/// A place that a [`Stmt::Goto`] leads to: the end of an enclosing statement, or the head of an enclosing loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(pub usize);

impl Label {
    /// The end of a function that returns nothing.
    pub const RETURN: Label = Label(0);
}

/// A type as it is written around a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeName {
    pub base: Name,
    /// The brackets of an array, such as `[4][2]`.
    pub dimensions: Name,
}

impl TypeName {
    pub fn plain(base: impl Into<Name>) -> Self {
        Self { base: base.into(), dimensions: Name::default() }
    }

    /// The type on its own, as in a constructor.
    pub fn whole(&self) -> Name {
        if self.dimensions.is_empty() { self.base.clone() } else { [&*self.base, &self.dimensions].concat().into() }
    }

    pub fn declare(&self, name: &str) -> String {
        [&self.base, " ", name, &self.dimensions].concat()
    }
}

#[derive(Clone, Debug, Default)]
pub struct LocalData {
    pub ty: TypeName,
    /// Its name in the source, made legal but not yet unique.
    pub name: Option<Name>,
    /// Whether the arithmetic that computes it must not be contracted.
    pub is_precise: bool,
    /// Whether it is `mediump`.
    pub is_relaxed: bool,
    /// Whether its value must not be moved to its uses, where it would have another precision.
    pub is_pinned: bool,
    /// Whether some path may read it before any assignment.
    pub may_be_unset: bool,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(Expr, Expr),
    Eval(Expr),
    If(Expr, [Body; 2]),
    Switch {
        selector: Expr,
        cases: Vec<Case>,
        exit: Label,
    },
    Loop(Box<Loop>),
    /// Statements that a jump to `end` leaves.
    Scope {
        body: Body,
        end: Label,
    },
    /// Tidying leaves only the jump to [`Label::RETURN`].
    Goto(Label),
    Break,
    Continue,
    Return(Expr),
    /// Ends the invocation.
    Exit(Expr),
    /// A remark on the next statement.
    Comment(String),
}

/// An arm of a switch. It falls through into the next.
#[derive(Clone, Debug)]
pub struct Case {
    pub values: Vec<Expr>,
    pub is_default: bool,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// Where `continue` leads.
    pub head: Label,
    /// Where `break` leads.
    pub exit: Label,
    pub body: Body,
    /// The first clause of a `for`: the variable and its value.
    pub start: Option<(Local, Expr)>,
    pub test: Option<Expr>,
    /// Whether the test follows the body, as in `do`.
    pub tests_last: bool,
    /// The last clause of a `for`: assignments only.
    pub steps: Vec<Stmt>,
}

impl Stmt {
    pub fn endless_loop(head: Label, exit: Label, body: Body) -> Self {
        Stmt::Loop(Box::new(Loop { head, exit, body, start: None, test: None, tests_last: false, steps: Vec::new() }))
    }

    /// Whether it holds other statements.
    fn is_compound(&self) -> bool {
        matches!(self, Stmt::If(..) | Stmt::Switch { .. } | Stmt::Loop(_) | Stmt::Scope { .. })
    }

    /// The lists of statements directly in this one.
    pub fn bodies(&self) -> SmallVec<[Body; 2]> {
        match self {
            Stmt::If(_, arms) => SmallVec::from_buf(*arms),
            Stmt::Switch { cases, .. } => cases.iter().map(|case| case.body).collect(),
            Stmt::Loop(repeat) => smallvec![repeat.body],
            Stmt::Scope { body, .. } => smallvec![*body],
            _ => SmallVec::new(),
        }
    }

    /// The place that is assigned, and the expression that is evaluated. The clauses of a loop are not among them.
    pub fn parts(&self) -> (Option<&Expr>, Option<&Expr>) {
        match self {
            Stmt::Assign(target, value) => (Some(target), Some(value)),
            Stmt::Eval(value) | Stmt::If(value, _) | Stmt::Return(value) | Stmt::Exit(value) => (None, Some(value)),
            Stmt::Switch { selector, .. } => (None, Some(selector)),
            _ => (None, None),
        }
    }

    /// Like [`parts`](Self::parts), to be changed in place.
    pub fn parts_mut(&mut self) -> (Option<&mut Expr>, Option<&mut Expr>) {
        match self {
            Stmt::Assign(target, value) => (Some(target), Some(value)),
            Stmt::Eval(value) | Stmt::If(value, _) | Stmt::Return(value) | Stmt::Exit(value) => (None, Some(value)),
            Stmt::Switch { selector, .. } => (None, Some(selector)),
            _ => (None, None),
        }
    }

    /// Calls `visit` for each mention of a local in the [`parts`](Self::parts), and tells whether it is written there.
    pub fn visit_locals(&self, visit: &mut impl FnMut(Local, bool)) {
        let (target, value) = self.parts();
        if let Some(value) = value {
            value.visit_locals(visit);
        }
        if let Some(target) = target {
            target.visit_target(visit);
        }
    }

    /// Calls `visit` for each part of the [`parts`](Self::parts), and of the clauses of a loop.
    fn visit_expressions(&self, visit: &mut impl FnMut(&Expr)) {
        let (target, value) = self.parts();
        for expr in target.into_iter().chain(value) {
            expr.visit(visit);
        }
        let Stmt::Loop(repeat) = self else { return };
        for expr in repeat.start.iter().map(|(_, value)| value).chain(&repeat.test) {
            expr.visit(visit);
        }
        for step in &repeat.steps {
            step.visit_expressions(visit);
        }
    }

    /// The local that is assigned as a whole, and its value.
    pub fn definition(&self) -> Option<(Local, &Expr)> {
        match self {
            Stmt::Assign(target, value) => Some((target.as_local()?, value)),
            _ => None,
        }
    }

    /// Whether control never reaches the next statement.
    pub fn is_jump(&self) -> bool {
        matches!(self, Stmt::Goto(_) | Stmt::Break | Stmt::Continue | Stmt::Return(_) | Stmt::Exit(_))
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub local: Local,
    /// Such as `inout `, with its space.
    pub qualifier: &'static str,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub name: Name,
    pub result: Name,
    pub parameters: Vec<Parameter>,
    /// What follows the parameters, with a space before it.
    pub attributes: String,
    pub locals: Vec<LocalData>,
    pub bodies: Vec<Vec<Stmt>>,
    pub label_count: usize,
    /// Attributes such as `[[unroll]] `, by each body of the statement that has one.
    pub hints: FxHashMap<Body, &'static str>,
}

impl Routine {
    pub fn add_local(&mut self, data: LocalData) -> Local {
        self.locals.push(data);
        Local(self.locals.len() - 1)
    }

    pub fn add_body(&mut self, statements: Vec<Stmt>) -> Body {
        self.bodies.push(statements);
        Body(self.bodies.len() - 1)
    }

    pub fn add_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// An `if` without an `else`.
    pub fn guard(&mut self, condition: Expr, statements: Vec<Stmt>) -> Stmt {
        Stmt::If(condition, [self.add_body(statements), self.add_body(Vec::new())])
    }

    /// Takes the statements out of a body.
    pub fn take(&mut self, body: Body) -> Vec<Stmt> {
        std::mem::take(&mut self[body])
    }

    /// Calls `visit` for each part of each expression.
    pub fn visit_expressions(&self, visit: &mut impl FnMut(&Expr)) {
        for statement in self.bodies.iter().flatten() {
            statement.visit_expressions(visit);
        }
    }

    /// The bodies that are part of the tree, each before those in it.
    pub fn outside_in(&self) -> Vec<Body> {
        let mut order = vec![Body::ROOT];
        let mut next = 0;
        while let Some(&body) = order.get(next) {
            order.extend(self[body].iter().filter(|statement| statement.is_compound()).flat_map(Stmt::bodies));
            next += 1;
        }
        order
    }

    /// The bodies that are part of the tree, each after those in it.
    pub fn inside_out(&self) -> impl Iterator<Item = Body> + use<> {
        self.outside_in().into_iter().rev()
    }
}

impl Index<Body> for Routine {
    type Output = Vec<Stmt>;

    fn index(&self, body: Body) -> &Vec<Stmt> {
        &self.bodies[body.0]
    }
}

impl IndexMut<Body> for Routine {
    fn index_mut(&mut self, body: Body) -> &mut Vec<Stmt> {
        &mut self.bodies[body.0]
    }
}

impl Index<Local> for Routine {
    type Output = LocalData;

    fn index(&self, local: Local) -> &LocalData {
        &self.locals[local.0]
    }
}

impl IndexMut<Local> for Routine {
    fn index_mut(&mut self, local: Local) -> &mut LocalData {
        &mut self.locals[local.0]
    }
}

/// One step of a [`Walk`].
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Enter(Body),
    /// The statement at an index of a body. The bodies in it come next.
    At(Body, usize),
    Leave(Body),
}

/// Visits the statements in the order of the text. It borrows nothing, so they may be changed on the way.
pub struct Walk(Vec<Step>);

impl Walk {
    pub fn new() -> Self {
        Self(vec![Step::Enter(Body::ROOT)])
    }

    #[inline]
    pub fn next(&mut self, routine: &Routine) -> Option<Step> {
        let top = self.0.last_mut()?;
        let step = *top;
        let from = |body: Body, index| {
            if index < routine[body].len() { Step::At(body, index) } else { Step::Leave(body) }
        };
        match step {
            Step::Enter(body) => *top = from(body, 0),
            Step::At(body, index) => {
                *top = from(body, index + 1);
                if routine[body][index].is_compound() {
                    self.0.extend(routine[body][index].bodies().into_iter().rev().map(Step::Enter));
                }
            }
            Step::Leave(_) => {
                self.0.pop();
            }
        }
        Some(step)
    }
}
