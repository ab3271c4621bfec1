//! The registers that a program both writes and reads: temporaries and outputs.
//!
//! Each component has a home, which is a u32: an SSA variable, or private memory if several functions share it. In
//! front of the homes lies a cache of [`Lane`]s, which keeps types and vectors. Writes reach their homes only where
//! control flow branches, and a cached lane stays good as long as the scope that made it is open.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Initial, Result, Type, Value, Variable, Variables};

use super::lanes::Lane;

/// One component of one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot(usize);

/// A run of registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bank {
    first: usize,
    count: u32,
}

impl Bank {
    pub(super) fn slot(self, register: u32, component: usize) -> Option<Slot> {
        if register < self.count { Some(Slot(self.first + 4 * register as usize + component)) } else { None }
    }
}

/// A stretch of code that is entered only at its start: a function, an arm, a case or the body of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Scope(u32);

#[derive(Clone, Copy, Debug, Default)]
struct OpenScope {
    scope: Scope,
    /// The oldest scope whose lanes are good in this one.
    horizon: Scope,
}

#[derive(Clone, Copy, Debug)]
enum Home {
    /// A variable of the function with this outermost scope.
    Variable(Variable, Scope),
    Memory(Value),
}

#[derive(Clone, Copy, Debug)]
struct Cached {
    lane: Lane,
    scope: Scope,
    generation: u32,
}

#[derive(Clone, Copy, Debug)]
struct Component {
    home: Option<Home>,
    is_shared: bool,
    cached: Option<Cached>,
    /// Whether the cached lane is newer than the home.
    is_dirty: bool,
}

#[derive(Debug, Default)]
pub(super) struct Registers {
    components: Vec<Component>,
    dirty: Vec<Slot>,
    variables: Variables,
    /// For each scope so far, whether it is open.
    is_open: Vec<bool>,
    /// From the outermost on.
    scopes: Vec<OpenScope>,
    /// Counts the calls so far. A lane from before one is not good.
    generation: u32,
}

impl Registers {
    /// Adds registers. Shared ones keep their values from function to function.
    pub(super) fn add_bank(&mut self, count: u32, is_shared: bool) -> Bank {
        let first = self.components.len();
        let component = Component { home: None, is_shared, cached: None, is_dirty: false };
        self.components.resize(first + 4 * count as usize, component);
        Bank { first, count }
    }

    pub(super) fn read(&mut self, builder: &mut Builder, slot: Slot) -> Lane {
        let horizon = self.innermost().horizon;
        if let Some(Cached { lane, scope, generation }) = self.components[slot.0].cached
            && scope >= horizon
            && self.is_open[scope.0 as usize]
            && generation == self.generation
        {
            return lane;
        }
        let lane = Lane::Scalar(match self.home(builder, slot) {
            Home::Variable(variable, _) => self.variables.read(&mut builder.module.values, builder.block, variable),
            Home::Memory(pointer) => builder.load(pointer),
        });
        self.cache(slot, lane);
        lane
    }

    pub(super) fn write(&mut self, slot: Slot, lane: Lane) {
        self.cache(slot, lane);
        let component = &mut self.components[slot.0];
        if !component.is_dirty {
            component.is_dirty = true;
            self.dirty.push(slot);
        }
    }

    /// Brings the homes up to date. It comes before every branch and call.
    pub(super) fn flush(&mut self, builder: &mut Builder) {
        while let Some(slot) = self.dirty.pop() {
            let component = &mut self.components[slot.0];
            component.is_dirty = false;
            let Some(Cached { lane, .. }) = component.cached else { continue };
            let value = lane.scalar(builder, Type::U32);
            match self.home(builder, slot) {
                Home::Variable(variable, _) => self.variables.write(builder.block, variable, value),
                Home::Memory(pointer) => builder.store(pointer, value),
            }
        }
    }

    /// Like [`flush`](Self::flush) before a return, which only shared registers outlive.
    pub(super) fn flush_shared(&mut self, builder: &mut Builder) {
        self.dirty.retain(|slot| {
            let component = &mut self.components[slot.0];
            component.is_dirty = component.is_shared;
            component.is_shared
        });
        self.flush(builder);
    }

    /// Distrusts every cached lane, as is needed behind a call.
    pub(super) fn forget(&mut self) {
        self.generation += 1;
    }

    pub(super) fn open_scope(&mut self) {
        let scope = Scope(self.is_open.len() as u32);
        self.is_open.push(true);
        self.scopes.push(OpenScope { scope, horizon: self.innermost().horizon });
    }

    /// Makes the innermost scope a loop. What was cached before it may be overwritten by the time it repeats.
    pub(super) fn mark_loop(&mut self) {
        if let Some(open) = self.scopes.last_mut() {
            open.horizon = open.scope;
        }
    }

    pub(super) fn close_scope(&mut self) {
        if let Some(OpenScope { scope, .. }) = self.scopes.pop() {
            self.is_open[scope.0 as usize] = false;
        }
    }

    /// Completes the function that the builder is in, and closes its scope.
    pub(super) fn finish(&mut self, builder: &mut Builder) -> Result<()> {
        self.close_scope();
        self.variables.finish(builder.module, builder.function)
    }

    fn innermost(&self) -> OpenScope {
        self.scopes.last().copied().unwrap_or_default()
    }

    fn cache(&mut self, slot: Slot, lane: Lane) {
        self.components[slot.0].cached =
            Some(Cached { lane, scope: self.innermost().scope, generation: self.generation });
    }

    fn home(&mut self, builder: &mut Builder, slot: Slot) -> Home {
        let function = self.scopes.first().map_or(Scope::default(), |outermost| outermost.scope);
        let component = &mut self.components[slot.0];
        let home = match component.home {
            Some(home @ Home::Memory(_)) => home,
            Some(home @ Home::Variable(_, owner)) if owner == function => home,
            _ if component.is_shared => {
                let zero = builder.u32(0);
                let pointer = builder.new_variable(StorageClass::Private, Type::U32, Some(zero));
                builder.globals.push(pointer);
                Home::Memory(pointer)
            }
            _ => Home::Variable(self.variables.declare(Type::U32, Initial::Zero), function),
        };
        *component.home.insert(home)
    }
}
