//! Barriers. Where GLSL has no exact form, a wider scope or a stronger order stands in.

use relume_ir::spirv::{ExecutionModel, MemorySemantics as Semantics, Scope};
use relume_ir::{Op, Result, Value};

use super::{Lowered, command};
use crate::ledger;
use crate::lower::declare::Intrinsic;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::{Body, Expr, Stmt};

const ORDERS: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);

const PARTIAL_BARRIERS: [(Semantics, &str); 3] = [
    (Semantics::UNIFORM_MEMORY, "memoryBarrierBuffer"),
    (Semantics::IMAGE_MEMORY, "memoryBarrierImage"),
    (Semantics::WORKGROUP_MEMORY, "memoryBarrierShared"),
];

/// What a memory barrier orders, and for whom.
#[derive(Clone, Copy)]
pub struct Ordering {
    scope: Option<Scope>,
    semantics: Semantics,
}

impl Lowering<'_> {
    pub(super) fn barrier_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        match operation.op {
            Op::MemoryBarrier => {
                let ordering = self.ordering(operation.id(0)?, &operation.ids[1..])?;
                self.memory_barrier(ordering);
                Ok(Some(Lowered::Done))
            }
            Op::ControlBarrier => self.control_barrier(operation).map(|call| Some(Lowered::Effect(call))),
            _ => Ok(None),
        }
    }

    /// The ordering that has all of several semantics. What specialization may change counts at its strongest.
    pub(super) fn ordering(&self, scope: Value, all_semantics: &[Value]) -> Result<Ordering> {
        let values = &self.module.values;
        let mut semantics = Semantics::RELAXED;
        for &operand in all_semantics {
            semantics |= match values.bits(operand) {
                Some(mask) => ledger::MEMORY_SEMANTICS.admit_mask(mask as u32)?,
                None => Semantics::all(),
            };
        }
        let scope = values.bits(scope).and_then(|number| Scope::from_u32(number as u32));
        Ok(Ordering { scope, semantics })
    }

    pub(super) fn memory_barrier(&mut self, ordering: Ordering) {
        for name in self.barrier_functions(ordering) {
            self.emit(Stmt::Eval(command(name, [])));
        }
    }

    fn barrier_functions(&self, ordering: Ordering) -> Vec<&'static str> {
        let Ordering { scope, mut semantics } = ordering;
        if !semantics.intersects(ORDERS) || scope == Some(Scope::Invocation) {
            return Vec::new();
        }
        if !self.has_workgroups() {
            semantics.remove(Semantics::WORKGROUP_MEMORY);
        }
        let partial = PARTIAL_BARRIERS.iter().filter(|(memory, _)| semantics.contains(*memory));
        let names: Vec<_> = partial.map(|&(_, name)| name).collect();
        let is_local = self.has_workgroups() && matches!(scope, Some(Scope::Workgroup | Scope::Subgroup));
        let lacks_names = !names.is_empty() && !self.has(features::PARTIAL_BARRIERS);
        if semantics.contains(Semantics::OUTPUT_MEMORY) || lacks_names {
            vec!["memoryBarrier"]
        } else if names.len() > 1 && is_local {
            vec!["groupMemoryBarrier"]
        } else if names.len() == PARTIAL_BARRIERS.len() {
            vec!["memoryBarrier"]
        } else {
            names
        }
    }

    fn control_barrier(&mut self, operation: Operation) -> Result<Expr> {
        let mut ordering = self.ordering(operation.id(1)?, &[operation.id(2)?])?;
        match Scope::from_u32(self.number(operation.id(0)?)?) {
            Some(Scope::Workgroup) => {
                // `barrier()` orders these by itself.
                ordering.semantics.remove(Semantics::WORKGROUP_MEMORY | Semantics::OUTPUT_MEMORY);
                self.memory_barrier(ordering);
                self.workgroup_barrier()
            }
            Some(Scope::Subgroup) => {
                self.require("GL_KHR_shader_subgroup_basic");
                self.memory_barrier(ordering);
                Ok(command("subgroupBarrier", []))
            }
            _ => Err(inexpressible("a barrier across more than a workgroup")),
        }
    }

    fn workgroup_barrier(&mut self) -> Result<Expr> {
        if self.entry.model != ExecutionModel::TessellationControl || self.is_on_every_path() {
            return Ok(command("barrier", []));
        }
        self.check_intrinsic_for("a barrier of a control shader in a branch, a loop or a function")?;
        // glslang gives these operands to `barrier()` in this stage.
        let operands = [Scope::Workgroup as u32, Scope::Invocation as u32, Semantics::RELAXED.bits()];
        let parameters = ["int execution", "int memory", "int semantics"].map(str::to_owned).into();
        let name = self.intrinsic(Intrinsic {
            op: Op::ControlBarrier,
            capabilities: Vec::new(),
            result: "void".into(),
            parameters,
        })?;
        Ok(command(name, operands.map(Expr::int)))
    }

    /// Whether the next statement stands in `main`, outside of all control flow and before any `return`. GLSL takes
    /// some calls nowhere else.
    pub(super) fn is_on_every_path(&self) -> bool {
        self.is_main_before_return && self.body == Body::ROOT
    }

    /// OpenGL has no intrinsics for a call that stands elsewhere.
    pub(super) fn check_intrinsic_for(&self, what: &str) -> Result<()> {
        if self.is_opengl() { Err(self.inexpressible_until_inlined(what)) } else { Ok(()) }
    }
}
