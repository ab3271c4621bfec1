//! Control and memory barriers.

use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Builder, Inst, Module, Op, Type, Value, ValueList};

/// The memory that the invocations of a workgroup share.
pub const SHARED_MEMORY: MemorySemantics = MemorySemantics::WORKGROUP_MEMORY;
/// Storage buffers.
pub const BUFFERS: MemorySemantics = MemorySemantics::UNIFORM_MEMORY;
/// Storage buffers and storage images.
pub const RESOURCES: MemorySemantics = BUFFERS.union(MemorySemantics::IMAGE_MEMORY);

/// Makes invocations wait for each other, orders their accesses to memory, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// The invocations that wait for each other, if any do.
    pub waiting: Option<Scope>,
    /// The invocations to which the order shows.
    pub observers: Scope,
    /// The kinds of memory whose accesses stay on their side of the barrier.
    pub memory: MemorySemantics,
}

impl Barrier {
    /// The invocations of a patch wait for each other, and then see each other's outputs.
    pub const PATCH: Self =
        Self { waiting: Some(Scope::Workgroup), observers: Scope::Invocation, memory: MemorySemantics::empty() };

    /// The invocations of a scope wait for each other, and then see each other's writes.
    pub fn meeting(scope: Scope, memory: MemorySemantics) -> Self {
        Self { waiting: Some(scope), observers: scope, memory }
    }

    /// Orders accesses, and nobody waits.
    pub fn fence(observers: Scope, memory: MemorySemantics) -> Self {
        Self { waiting: None, observers, memory }
    }

    /// Appends the barrier, unless it does nothing.
    pub fn emit(self, builder: &mut Builder) {
        if self.waiting.is_some() || !self.memory.is_empty() {
            let (op, ids) = self.operation(builder);
            builder.effect(op, &ids);
        }
    }

    /// The barrier as an instruction that is in no block yet.
    pub fn instruction(self, module: &mut Module) -> Value {
        let (op, ids) = self.operation(module);
        module.values.add(Inst::new(op, Type::VOID), &ids, &[])
    }

    fn operation(self, module: &mut Module) -> (Op, ValueList) {
        let mut semantics = self.memory;
        if !semantics.is_empty() {
            semantics |= MemorySemantics::ACQUIRE_RELEASE;
        }
        let observers = module.u32(self.observers as u32);
        let semantics = module.u32(semantics.bits());
        match self.waiting {
            Some(scope) => {
                (Op::ControlBarrier, ValueList::from_slice(&[module.u32(scope as u32), observers, semantics]))
            }
            None => (Op::MemoryBarrier, ValueList::from_slice(&[observers, semantics])),
        }
    }
}
