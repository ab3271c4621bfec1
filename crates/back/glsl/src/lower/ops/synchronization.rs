//! Atomic operations and barriers. Where GLSL has no exact form, a wider scope or a stronger order stands in.

use relume_ir::spirv::{ExecutionModel, MemorySemantics as Semantics, Scope};
use relume_ir::{Op, Result};

use super::{Lowered, Operation, command};
use crate::lower::declare::Usage;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Effect, Expr, Family, Kind, Numeric, Relation, Stmt, Unary};

/// The memory that an atomic operation works on.
#[derive(Clone)]
struct Cell {
    /// `atomic` or `imageAtomic`.
    prefix: &'static str,
    arguments: Vec<Expr>,
    ty: Numeric,
}

impl Cell {
    fn apply(&self, suffix: &str, operands: impl IntoIterator<Item = Expr>) -> Expr {
        command([self.prefix, suffix].concat(), self.arguments.iter().cloned().chain(operands).collect::<Vec<_>>())
    }
}

const ORDERS: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);

impl Lowering<'_> {
    pub(super) fn synchronization(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        use Op::*;
        let (suffix, family) = match operation.op {
            MemoryBarrier => return self.memory_barrier(operation, 0).map(|()| Some(Lowered::Done)),
            ControlBarrier => return self.control_barrier(operation).map(Some),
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
            _ => return Ok(None),
        };
        // An order of its own becomes a barrier on each side.
        self.memory_barrier(operation, 1)?;
        let cell = self.cell(operation)?;
        let result = operation.op != AtomicStore;
        let call = match family.filter(|&family| family != cell.ty.family) {
            Some(family) => self.extreme_of_other_sign(operation, &cell, suffix, family)?,
            None => self.atomic(operation, &cell, suffix)?,
        };
        if result {
            let local = self.local(operation.value)?;
            let declared = self.numeric(operation.ty)?;
            self.assign(local, call.cast(cell.ty, declared));
        } else {
            self.emit(Stmt::Eval(call));
        }
        self.memory_barrier(operation, 1).map(|()| Some(Lowered::Done))
    }

    fn cell(&mut self, operation: Operation) -> Result<Cell> {
        let place = self.place(operation.id(0)?)?;
        let cell = if place.texel.is_empty() {
            Cell {
                prefix: "atomic",
                ty: self.numeric(place.ty)?,
                arguments: vec![place.into_variable()?.wrap(Kind::Out)],
            }
        } else {
            let ty = self.numeric(self.image_type(place.ty)?.component)?;
            let arguments = std::iter::once(self.image_argument(&place, Usage::Fetch)?).chain(place.texel).collect();
            Cell { prefix: "imageAtomic", ty, arguments }
        };
        match (cell.ty.family, cell.ty.bits) {
            (Float, _) if cell.ty.bits == 16 || matches!(operation.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT) => {
                self.require("GL_EXT_shader_atomic_float2");
            }
            (Float, _) => self.require("GL_EXT_shader_atomic_float"),
            (_, 64) => self.require("GL_EXT_shader_atomic_int64"),
            _ => {}
        }
        Ok(cell)
    }

    fn atomic(&mut self, operation: Operation, cell: &Cell, suffix: &str) -> Result<Expr> {
        let one = Expr::literal(cell.ty, 1);
        let mut operand = |index| self.value_as(operation.id(index)?, cell.ty.family);
        let mut operands = match operation.op {
            Op::AtomicLoad => Vec::new(),
            Op::AtomicIIncrement => vec![one],
            Op::AtomicIDecrement => vec![one.wrap(Kind::Unary(Unary::Negate))],
            Op::AtomicISub => vec![operand(3)?.wrap(Kind::Unary(Unary::Negate))],
            Op::AtomicCompareExchange => vec![operand(5)?, operand(4)?],
            _ => vec![operand(3)?],
        };
        match operation.op {
            Op::AtomicLoad if self.is_opengl() => return Ok(cell.apply("Add", [Expr::literal(cell.ty, 0)])),
            Op::AtomicStore if self.is_opengl() => return Ok(cell.apply("Exchange", operands)),
            Op::AtomicLoad | Op::AtomicStore => {
                self.require("GL_KHR_memory_scope_semantics");
                let is_local = self.number(operation.id(1)?)? == Scope::Workgroup as u32;
                let scope = if is_local { "gl_ScopeWorkgroup" } else { "gl_ScopeDevice" };
                operands.extend(
                    [scope, "gl_StorageSemanticsNone", "gl_SemanticsRelaxed"]
                        .map(|name| Expr::global(name, Effect::None)),
                );
            }
            _ => {}
        }
        Ok(cell.apply(suffix, operands))
    }

    /// A signed minimum or maximum on unsigned memory, or the reverse, as a loop of compare and swap.
    fn extreme_of_other_sign(
        &mut self,
        operation: Operation,
        cell: &Cell,
        suffix: &str,
        family: Family,
    ) -> Result<Expr> {
        let [seen, expected] = [(); 2].map(|()| self.numeric_temporary(cell.ty));
        let compared = cell.ty.with_family(family);
        let operands = [Expr::from(expected).cast(cell.ty, compared), self.value_as(operation.id(3)?, family)?];
        let extreme = Expr::call(suffix.to_lowercase(), operands).cast(compared, cell.ty);
        self.assign(seen, Expr::literal(cell.ty, 0));
        let outer = self.body;
        let head = self.routine.add_label();
        let exit = self.routine.add_label();
        self.enter(|body| Stmt::endless_loop(head, exit, body));
        self.assign(expected, seen.into());
        self.assign(seen, cell.apply("CompSwap", [expected.into(), extreme]));
        let is_done = Expr::new(Kind::Compare(Relation::Equal, cell.ty.family), [seen.into(), expected.into()]);
        let guard = self.routine.guard(is_done, vec![Stmt::Goto(exit)]);
        self.emit(guard);
        self.body = outer;
        Ok(seen.into())
    }

    /// The barrier for the scope at an index of the operands, and the semantics after it.
    fn memory_barrier(&mut self, operation: Operation, index: usize) -> Result<()> {
        let scope = Scope::from_u32(self.number(operation.id(index)?)?);
        let semantics = Semantics::from_bits_retain(self.number(operation.id(index + 1)?)?);
        let classes = [
            (Semantics::UNIFORM_MEMORY, "memoryBarrierBuffer"),
            (Semantics::IMAGE_MEMORY, "memoryBarrierImage"),
            (Semantics::WORKGROUP_MEMORY, "memoryBarrierShared"),
        ];
        let mut names: Vec<_> =
            classes.iter().filter(|(class, _)| semantics.contains(*class)).map(|&(_, name)| name).collect();
        let has_workgroups =
            matches!(self.entry.model, ExecutionModel::GLCompute | ExecutionModel::TaskEXT | ExecutionModel::MeshEXT);
        let is_local = matches!(scope, Some(Scope::Workgroup | Scope::Subgroup));
        // `barrier()` orders shared memory by itself.
        if !has_workgroups
            || (operation.op == Op::ControlBarrier && self.number(operation.id(0)?)? == Scope::Workgroup as u32)
        {
            names.retain(|&name| name != "memoryBarrierShared");
        }
        match names[..] {
            _ if !semantics.intersects(ORDERS) || scope == Some(Scope::Invocation) => names.clear(),
            [_, _, ..] if is_local && has_workgroups => names = vec!["groupMemoryBarrier"],
            [_, _, _] => names = vec!["memoryBarrier"],
            _ => {}
        }
        names.into_iter().for_each(|name| self.emit(Stmt::Eval(command(name, []))));
        Ok(())
    }

    fn control_barrier(&mut self, operation: Operation) -> Result<Lowered> {
        let name = match Scope::from_u32(self.number(operation.id(0)?)?) {
            Some(Scope::Workgroup) => "barrier",
            Some(Scope::Subgroup) => {
                self.require("GL_KHR_shader_subgroup_basic");
                "subgroupBarrier"
            }
            _ => return Err(inexpressible("a barrier across more than a workgroup")),
        };
        self.memory_barrier(operation, 1)?;
        Ok(Lowered::Effect(command(name, [])))
    }
}
