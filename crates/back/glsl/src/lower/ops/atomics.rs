//! Atomic operations. GLSL's are relaxed, so a memory order becomes a barrier on each side.

use relume_ir::spirv::{Scope, StorageClass};
use relume_ir::{Op, Result};

use super::{Lowered, command};
use crate::lower::Lowering;
use crate::lower::declare::Usage;
use crate::lower::operation::Operation;
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Numeric, Relation, Stmt, Unary};

/// The memory that an atomic operation works on.
struct Cell {
    is_texel: bool,
    is_shared: bool,
    /// The variable, or the image and the coordinate.
    arguments: Vec<Expr>,
    ty: Numeric,
}

impl Cell {
    fn apply(&self, suffix: &str, operands: impl IntoIterator<Item = Expr>) -> Expr {
        let prefix = if self.is_texel { "imageAtomic" } else { "atomic" };
        let mut arguments = self.arguments.clone();
        arguments.extend(operands);
        command([prefix, suffix].concat(), arguments)
    }
}

/// How the name of the function ends, and the sign that the operation has.
fn describe(op: Op) -> Option<(&'static str, Option<Family>)> {
    use Op::*;
    Some(match op {
        AtomicIAdd | AtomicISub | AtomicIIncrement | AtomicIDecrement | AtomicFAddEXT => ("Add", None),
        AtomicSMin => ("Min", Some(Int)),
        AtomicUMin => ("Min", Some(Uint)),
        AtomicSMax => ("Max", Some(Int)),
        AtomicUMax => ("Max", Some(Uint)),
        AtomicFMinEXT => ("Min", None),
        AtomicFMaxEXT => ("Max", None),
        AtomicAnd => ("And", None),
        AtomicOr => ("Or", None),
        AtomicXor => ("Xor", None),
        AtomicExchange => ("Exchange", None),
        AtomicCompareExchange => ("CompSwap", None),
        AtomicLoad => ("Load", None),
        AtomicStore => ("Store", None),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn atomic_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        let Some((suffix, sign)) = describe(operation.op) else { return Ok(None) };
        let last_semantics = if operation.op == Op::AtomicCompareExchange { 3 } else { 2 };
        let ordering = self.ordering(operation.id(1)?, &[operation.id(2)?, operation.id(last_semantics)?])?;
        self.memory_barrier(ordering);
        let cell = self.cell(operation)?;
        let call = match sign {
            Some(sign) if sign != cell.ty.family => self.extreme_of_other_sign(operation, &cell, suffix, sign)?,
            _ if matches!(operation.op, Op::AtomicLoad | Op::AtomicStore) => self.atomic_access(operation, &cell)?,
            _ => cell.apply(suffix, self.atomic_operands(operation, cell.ty)?),
        };
        if operation.op == Op::AtomicStore {
            self.emit(Stmt::Eval(call));
        } else {
            let local = self.local(operation.value)?;
            let declared = self.numeric(operation.ty)?;
            self.assign(local, call.cast(cell.ty, declared));
        }
        self.memory_barrier(ordering);
        Ok(Some(Lowered::Done))
    }

    fn cell(&mut self, operation: Operation) -> Result<Cell> {
        let place = self.place(operation.id(0)?)?;
        if self.module.values.op(place.root) == Op::Parameter
            && self.module.types.holds_handle(self.module.values.ty(place.root))
        {
            return Err(self.inexpressible_until_inlined("an atomic operation on a parameter"));
        }
        let is_shared = self.root_class(&place) == Some(StorageClass::Workgroup);
        let cell = if place.texel.is_empty() {
            let ty = self.numeric(place.ty)?;
            Cell { is_texel: false, is_shared, ty, arguments: vec![place.into_variable()?.wrap(Kind::Out)] }
        } else {
            // A vector of halves is not of the image's own component type.
            let pointee = self.pointee(operation.id(0)?)?;
            let is_vector = self.module.types.is_vector(pointee);
            let ty = self.numeric(if is_vector { pointee } else { self.image_type(place.ty)?.component })?;
            let mut arguments = vec![self.image_argument(&place, Usage::Fetch)?];
            arguments.extend(place.texel);
            Cell { is_texel: true, is_shared, ty, arguments }
        };
        let is_extreme = matches!(operation.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT);
        match (cell.ty.family, cell.ty.bits) {
            (Float, _) if cell.ty.lanes > 1 => self.require("GL_NV_shader_atomic_fp16_vector"),
            (Float, bits) if bits == 16 || is_extreme => self.require("GL_EXT_shader_atomic_float2"),
            (Float, _) => self.require("GL_EXT_shader_atomic_float"),
            (_, 64) => self.require("GL_EXT_shader_atomic_int64"),
            _ => {}
        }
        Ok(cell)
    }

    fn atomic_operands(&mut self, operation: Operation, ty: Numeric) -> Result<Vec<Expr>> {
        let one = Expr::literal(ty, 1);
        let mut operand = |index| self.value_as(operation.id(index)?, ty.family);
        Ok(match operation.op {
            Op::AtomicLoad => Vec::new(),
            Op::AtomicIIncrement => vec![one],
            Op::AtomicIDecrement => vec![one.wrap(Kind::Unary(Unary::Negate))],
            Op::AtomicISub => vec![operand(3)?.wrap(Kind::Unary(Unary::Negate))],
            Op::AtomicCompareExchange => vec![operand(5)?, operand(4)?],
            _ => vec![operand(3)?],
        })
    }

    /// An atomic load or store.
    fn atomic_access(&mut self, operation: Operation, cell: &Cell) -> Result<Expr> {
        let is_load = operation.op == Op::AtomicLoad;
        let mut operands = self.atomic_operands(operation, cell.ty)?;
        if self.is_opengl() {
            return Ok(if is_load { opengl_load(cell) } else { cell.apply("Exchange", operands) });
        }
        self.require("GL_KHR_memory_scope_semantics");
        let is_local = self.module.values.bits(operation.id(1)?) == Some(Scope::Workgroup as u64);
        let scope = if is_local { "gl_ScopeWorkgroup" } else { "gl_ScopeDevice" };
        for name in [scope, "gl_StorageSemanticsNone", "gl_SemanticsRelaxed"] {
            operands.push(Expr::global(name, Effect::None));
        }
        Ok(cell.apply(if is_load { "Load" } else { "Store" }, operands))
    }

    /// A signed minimum or maximum on unsigned memory, or the reverse, as a loop of compare and swap.
    fn extreme_of_other_sign(&mut self, operation: Operation, cell: &Cell, suffix: &str, sign: Family) -> Result<Expr> {
        let seen = self.hold(cell.ty, Expr::literal(cell.ty, 0));
        let expected = Expr::from(self.numeric_temporary(cell.ty));
        let compared = cell.ty.with_family(sign);
        let operands = [expected.clone().cast(cell.ty, compared), self.value_as(operation.id(3)?, sign)?];
        let extreme = Expr::call(suffix.to_lowercase(), operands).cast(compared, cell.ty);

        let head = self.routine.add_label();
        let exit = self.routine.add_label();
        let is_done = Expr::compare(Relation::Equal, cell.ty, seen.clone(), expected.clone());
        let attempt = vec![
            Stmt::Assign(expected.clone(), seen.clone()),
            Stmt::Assign(seen.clone(), cell.apply("CompSwap", [expected, extreme])),
            self.routine.guard(is_done, vec![Stmt::Goto(exit)]),
        ];
        let body = self.routine.add_body(attempt);
        self.emit(Stmt::endless_loop(head, exit, body));
        Ok(seen)
    }
}

/// OpenGL has no atomic load. Buffers and images, which may be read-only, are declared volatile and simply read.
fn opengl_load(cell: &Cell) -> Expr {
    if cell.is_shared {
        cell.apply("Add", [Expr::literal(cell.ty, 0)])
    } else if cell.is_texel {
        command("imageLoad", cell.arguments.clone()).swizzle(4, [0])
    } else {
        cell.arguments[0].clone().into_operand().in_order()
    }
}
