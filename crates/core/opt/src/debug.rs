//! What passes do for debug information: see [`relume_ir::debug`].

use relume_ir::debug::{DebugOp, DebugPlace};
use relume_ir::{Block, BlockData, Function, Location, Module, Op, Type, Value, ValueList};
use rustc_hash::FxHashMap;

/// Where `DebugLocalVariable` and `DebugGlobalVariable` have their scope, and the latter its variable and flags.
const PARENT_SLOT: usize = 5;
const VARIABLE_SLOT: usize = 7;
const FLAGS_SLOT: usize = 8;

/// The expression that takes a value as it is.
fn empty_expression(module: &mut Module) -> Value {
    module.declare_debug(DebugOp::DebugExpression, &[])
}

/// One call that is being inlined. The copied code keeps its scopes, and says that it stands for this call.
pub struct CallSite {
    inlined_at: Value,
    /// What the callee's own sites and locations have become.
    sites: FxHashMap<Value, Value>,
    locations: FxHashMap<Location, Location>,
}

impl CallSite {
    /// A call outside every scope has none.
    pub fn of(module: &mut Module, call: Value) -> Option<Self> {
        let location = module.values[call].location;
        let place = module.debug.places[location];
        let scope = place.scope?;
        let line = module.u32(module.line_of(location));
        let operands: ValueList = [line, scope].into_iter().chain(place.inlined_at).collect();
        let inlined_at = module.declare_debug(DebugOp::DebugInlinedAt, &operands);
        Some(Self { inlined_at, sites: FxHashMap::default(), locations: FxHashMap::default() })
    }

    pub fn adopt(&mut self, module: &mut Module, block: &mut BlockData) {
        for &inst in &block.insts {
            module.values[inst].location = self.location(module, module.values[inst].location);
        }
        block.location = self.location(module, block.location);
    }

    fn location(&mut self, module: &mut Module, old: Location) -> Location {
        let place = module.debug.places[old];
        if place.scope.is_none() {
            return old;
        }
        if let Some(&known) = self.locations.get(&old) {
            return known;
        }
        let inlined_at = Some(self.site(module, place.inlined_at));
        let new = module.add_debug_location(old, DebugPlace { inlined_at, ..place });
        self.locations.insert(old, new);
        new
    }

    /// The chain of calls that starts at `innermost`, with this call at its outer end.
    fn site(&mut self, module: &mut Module, innermost: Option<Value>) -> Value {
        /// Forward references could close a circle.
        const MAX_CHAIN: usize = 1024;
        let chain = std::iter::successors(innermost, |&site| module.values.ids(site).get(2).copied());
        let chain: Vec<Value> = chain.take(MAX_CHAIN).collect();
        let mut outer = self.inlined_at;
        for &site in chain.iter().rev() {
            outer = *self.sites.entry(site).or_insert_with(|| {
                let operands: ValueList = module.values.ids(site).iter().take(2).copied().chain([outer]).collect();
                module.declare_debug(DebugOp::DebugInlinedAt, &operands)
            });
        }
        outer
    }
}

/// Mends a marker that leaves an arm of a branch for the block at `header`, where it runs whether or not the arm
/// would. That is harmless for a variable of the arm's own scope. Any other is unknown until its next marker.
pub fn speculate(module: &mut Module, marker: Value, header: Location) {
    let scope = module.debug.places[module.values[marker].location].scope;
    let parent = module.values.ids(module.values.ids(marker)[0]).get(PARENT_SLOT).copied();
    let is_local_to_arm = parent == scope && scope != module.debug.places[header].scope;
    if module.values.op(marker) == Op::DebugValue && !is_local_to_arm {
        let unknown = module.undef(Type::U32);
        module.set_subject(marker, unknown);
    }
}

/// Describes the variables that an entry point has taken over from the module, given as pairs of old and new.
pub fn declare_localized(module: &mut Module, function: &mut Function, locals: &FxHashMap<Value, Value>) {
    let outermost = function.insts().map(|inst| module.values[inst].location).find(|&location| {
        let place = module.debug.places[location];
        place.scope.is_some() && place.inlined_at.is_none()
    });
    let Some(location) = outermost else {
        return;
    };
    let mut markers = Vec::new();
    for index in 0..module.debug.declarations.len() {
        let global = module.debug.declarations[index];
        let operands = module.values.copy_ids(global);
        if module.debug_op(global) == Some(DebugOp::DebugGlobalVariable)
            && let Some(&flags) = operands.get(FLAGS_SLOT)
            && let Some(&local) = locals.get(&operands[VARIABLE_SLOT])
        {
            let operands: ValueList = operands[..=PARENT_SLOT].iter().copied().chain([flags]).collect();
            let description = [module.declare_debug(DebugOp::DebugLocalVariable, &operands), empty_expression(module)];
            markers.push(module.new_marker(Op::DebugDeclare, &description, local, location));
        }
    }
    function[Block::ENTRY].insts.splice(..0, markers);
}
