//! Expressions as text, with the parentheses that the grammar needs and those that C compilers warn without.

use super::{INDENT, number};
use crate::syntax::{Effect, Expr, Family, Kind, Name, Numeric, Operator, Relation, Unary};

/// The arguments of a call that is wider than this get lines of their own.
const MAX_COLUMNS: usize = 120;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Select,
    Or,
    And,
    Bitwise,
    Compare,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

fn spell(operator: Operator) -> (&'static str, Precedence) {
    match operator {
        Operator::Multiply => ("*", Precedence::Product),
        Operator::Divide => ("/", Precedence::Product),
        Operator::Modulo => ("%", Precedence::Product),
        Operator::Add => ("+", Precedence::Sum),
        Operator::Subtract => ("-", Precedence::Sum),
        Operator::ShiftLeft => ("<<", Precedence::Shift),
        Operator::ShiftRight => (">>", Precedence::Shift),
        Operator::BitAnd => ("&", Precedence::Bitwise),
        Operator::BitXor => ("^", Precedence::Bitwise),
        Operator::BitOr => ("|", Precedence::Bitwise),
        Operator::And => ("&&", Precedence::And),
        Operator::Or => ("||", Precedence::Or),
    }
}

fn spell_relation(relation: Relation) -> &'static str {
    match relation {
        Relation::Less => " < ",
        Relation::LessEqual => " <= ",
        Relation::Greater => " > ",
        Relation::GreaterEqual => " >= ",
        Relation::Equal => " == ",
        Relation::NotEqual => " != ",
    }
}

fn spell_cast(from: Numeric, to: Numeric) -> Name {
    Name::new_static(match (from.family, to.family, to.bits) {
        (Family::Float, Family::Int, 16) => "float16BitsToInt16",
        (Family::Float, Family::Int, 32) => "floatBitsToInt",
        (Family::Float, Family::Int, _) => "doubleBitsToInt64",
        (Family::Float, _, 16) => "float16BitsToUint16",
        (Family::Float, _, 32) => "floatBitsToUint",
        (Family::Float, ..) => "doubleBitsToUint64",
        (Family::Int, Family::Float, 16) => "int16BitsToFloat16",
        (Family::Int, Family::Float, 32) => "intBitsToFloat",
        (Family::Int, Family::Float, _) => "int64BitsToDouble",
        (_, Family::Float, 16) => "uint16BitsToFloat16",
        (_, Family::Float, 32) => "uintBitsToFloat",
        (_, Family::Float, _) => "uint64BitsToDouble",
        _ => return to.name(),
    })
}

fn precedence(expr: &Expr) -> Precedence {
    match expr.kind {
        Kind::Select => Precedence::Select,
        Kind::Binary(operator) | Kind::Mixed(operator) => spell(operator).1,
        Kind::Compare(..) => Precedence::Compare,
        Kind::Unary(_) | Kind::Literal(..) => Precedence::Prefix,
        Kind::Deref | Kind::Out => precedence(&expr.operands[0]),
        _ => Precedence::Postfix,
    }
}

fn callee(expr: &Expr) -> Option<Name> {
    match &expr.kind {
        Kind::Cast { from, to } => Some(spell_cast(*from, *to)),
        Kind::Splat(ty) | Kind::Vector(ty) => Some(ty.name()),
        Kind::Call(name, _) => Some(name.clone()),
        _ => None,
    }
}

pub struct Writer<'a> {
    pub text: &'a mut String,
    pub locals: &'a [Name],
}

impl Writer<'_> {
    /// Writes `target = value`, or `target += ..` or `target++` where that is the same.
    pub fn assignment(&mut self, target: &Expr, value: &Expr, depth: usize) {
        self.expression(target);
        let Some((operator, operand)) = compound(target, value) else {
            self.text.push_str(" = ");
            return self.wrapped(value, depth);
        };
        let is_one = matches!(operand.kind, Kind::Literal(ty, 1) if ty.is_integer());
        match operator {
            Operator::Add if is_one => self.text.push_str("++"),
            Operator::Subtract if is_one => self.text.push_str("--"),
            _ => {
                self.text.extend([" ", spell(operator).0, "= "]);
                self.operand_of(operator, operand, Precedence::Select);
            }
        }
    }

    /// Writes an expression, on several lines if it is a long call.
    pub fn wrapped(&mut self, expr: &Expr, depth: usize) {
        let start = self.text.len();
        self.expression(expr);
        if expr.operands.len() < 2 || self.column() <= MAX_COLUMNS {
            return;
        }
        let Some(name) = callee(expr) else { return };
        self.text.truncate(start);
        self.text.extend([&name, "("]);
        for (index, argument) in expr.operands.iter().enumerate() {
            self.text.push_str(if index == 0 { "" } else { "," });
            let start = self.text.len();
            self.text.push(' ');
            self.expression(argument);
            if index == 0 || self.column() >= MAX_COLUMNS {
                self.text.replace_range(start..=start, &["\n", &INDENT.repeat(depth + 1)].concat());
            }
        }
        self.text.push(')');
    }

    fn column(&self) -> usize {
        self.text.bytes().rev().take(MAX_COLUMNS + 1).take_while(|&byte| byte != b'\n').count()
    }

    fn expression(&mut self, expr: &Expr) {
        match (&expr.kind, &expr.operands[..]) {
            (Kind::Local(local), _) => self.text.push_str(&self.locals[local.0]),
            (Kind::Global(name, _) | Kind::Constant { name, .. }, _) => self.text.push_str(name),
            (Kind::Literal(ty, bits), _) => number::write(self.text, *ty, *bits, false),
            (Kind::Unary(operator), [operand]) => self.unary(*operator, operand),
            (Kind::Binary(operator) | Kind::Mixed(operator), [left, right]) => self.binary(*operator, left, right),
            (Kind::Compare(relation, _), [left, right]) => {
                self.at_least(Precedence::Shift, left);
                self.text.push_str(spell_relation(*relation));
                match left.kind {
                    Kind::Binary(Operator::BitAnd) => self.operand_of(Operator::BitAnd, right, Precedence::Shift),
                    _ => self.at_least(Precedence::Shift, right),
                }
            }
            (Kind::Select, [condition, yes, no]) => {
                self.at_least(Precedence::Or, condition);
                self.text.push_str(" ? ");
                self.at_least(Precedence::Or, yes);
                self.text.push_str(" : ");
                self.expression(no);
            }
            (Kind::Field(name), [base]) => {
                self.at_least(Precedence::Postfix, base);
                self.text.extend([".", name]);
            }
            (Kind::Swizzle(swizzle), [base]) => {
                self.at_least(Precedence::Postfix, base);
                self.text.push('.');
                self.text.extend(swizzle.lanes.iter().map(|&lane| char::from(b"xyzw"[usize::from(lane)])));
            }
            (Kind::Index, [base, index]) => {
                self.at_least(Precedence::Postfix, base);
                self.text.push('[');
                self.expression(index);
                self.text.push(']');
            }
            (Kind::Deref | Kind::Out, [inner]) => self.expression(inner),
            (_, arguments) => {
                self.text.extend([&callee(expr).unwrap_or_default(), "("]);
                for (index, argument) in arguments.iter().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { ", " });
                    self.expression(argument);
                }
                self.text.push(')');
            }
        }
    }

    fn at_least(&mut self, least: Precedence, expr: &Expr) {
        if precedence(expr) >= least {
            return self.expression(expr);
        }
        self.text.push('(');
        self.expression(expr);
        self.text.push(')');
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) {
        self.text.push(match operator {
            Unary::Negate => '-',
            Unary::Not => '!',
            Unary::Complement => '~',
        });
        // Two signs in a row would be a decrement.
        self.at_least(Precedence::Postfix, operand);
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr) {
        let (symbol, own) = spell(operator);
        // Operators that readers tend to misjudge get parentheses around any other operator.
        let tighter = match own {
            Precedence::Or | Precedence::And => Precedence::Compare,
            Precedence::Sum => Precedence::Product,
            _ => Precedence::Prefix,
        };
        let is_same = |side: &Expr| matches!(side.kind, Kind::Binary(inner) | Kind::Mixed(inner) if inner == operator);
        let chains = is_same(left) || own >= Precedence::Sum;
        self.operand_of(operator, left, if chains { own } else { tighter });
        self.text.extend([" ", symbol, " "]);
        let is_associative = own <= Precedence::And && is_same(right);
        self.operand_of(operator, right, if is_associative { own } else { tighter });
    }

    fn operand_of(&mut self, operator: Operator, operand: &Expr, least: Precedence) {
        match operand.kind {
            Kind::Literal(ty, bits) => number::write(self.text, ty, bits, spell(operator).1 == Precedence::Bitwise),
            _ => self.at_least(least, operand),
        }
    }
}

/// The operator and the other operand, if the value combines the target with something.
fn compound<'a>(target: &Expr, value: &'a Expr) -> Option<(Operator, &'a Expr)> {
    let (&(Kind::Binary(operator) | Kind::Mixed(operator)), [left, right]) = (&value.kind, &value.operands[..]) else {
        return None;
    };
    let commutes = matches!(value.kind, Kind::Binary(Operator::Add | Operator::Multiply))
        || spell(operator).1 == Precedence::Bitwise;
    let operand = match operator {
        Operator::And | Operator::Or => return None,
        _ if left == target => right,
        _ if right == target && commutes => left,
        _ => return None,
    };
    if value.effect() < Effect::Writes { Some((operator, operand)) } else { None }
}
