//! Which loads are equal, and which stores are overwritten.
//!
//! Memory is cut into regions that cannot alias, and each has a version that a write renews. Two loads from one
//! pointer at one version are equal. Variables that only this invocation sees are spread over several regions. All
//! buffers and images are one, since distinct bindings may be the same memory.

use relume_ir::analysis::{Flow, Table, Volatility};
use relume_ir::spirv::{BuiltIn, Decoration, ExecutionModel, MemoryAccess, StorageClass};
use relume_ir::{Access, Block, Function, Inst, Module, Op, Value};

use super::Sweep;

/// A set of regions.
type Regions = u16;

const PRIVATE_COUNT: u32 = 13;
const PRIVATE: Regions = (1 << PRIVATE_COUNT) - 1;
const WORKGROUP: Regions = 1 << PRIVATE_COUNT;
const RESOURCES: Regions = WORKGROUP << 1;
/// Ray payloads and whatever else another stage reads and writes.
const OTHER: Regions = RESOURCES << 1;
const SHARED: Regions = WORKGROUP | RESOURCES | OTHER;
const REGION_COUNT: usize = Regions::BITS as usize;

type Versions = [u32; REGION_COUNT];

/// What a pointer may point into. Read-only memory is no region at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Target {
    regions: Regions,
    /// Whether the memory may change without a write or a barrier in this invocation.
    is_volatile: bool,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    versions: Versions,
    /// For each region, when it was last read.
    last_reads: Versions,
    /// Renewed wherever the set of active lanes may change.
    lanes_version: u32,
    clock: u32,
    at_exit: Table<Block, Option<Versions>>,
    /// For each block, what it and the blocks that it dominates write.
    written_below: Table<Block, Regions>,
    /// For each pointer, the last store through it and when that was.
    last_stores: Table<Value, Option<(Value, u32)>>,
    /// What each variable is, since its decorations are slow to search for each access.
    variables: Table<Value, Option<Target>>,
    coherence: Volatility,
    outputs_are_shared: bool,
    has_ray_stage: bool,
}

impl Memory {
    pub fn start_module(&mut self, module: &Module) {
        use ExecutionModel::*;
        let models = || module.entry_points.iter().map(|entry| entry.model);
        self.outputs_are_shared =
            models().any(|model| matches!(model, TessellationControl | MeshEXT | MeshNV | TaskNV));
        self.has_ray_stage = models().any(|model| (RayGenerationKHR..=CallableKHR).contains(&model));
        self.last_stores.reset(module.values.count(), None);
        self.clock = 0;
        self.coherence = Volatility::with_coherence(module);
        self.variables.reset(module.values.count(), None);
        self.note_variables(module, module.global_variables().map(|(variable, _)| variable), 0);
    }

    /// Deals the private regions out in turn, so that they depend on the order of the variables and not on their ids.
    fn note_variables(&mut self, module: &Module, variables: impl Iterator<Item = Value>, mut turn: u32) {
        for variable in variables {
            let mut target = self.classify(module, variable);
            if target.regions == PRIVATE {
                target.regions = 1 << (turn % PRIVATE_COUNT);
                turn += 1;
            }
            self.variables[variable] = Some(target);
        }
    }

    pub fn start_function(&mut self, module: &Module, function: &Function, Flow { cfg, dominators, .. }: &Flow) {
        self.at_exit.reset(cfg.block_count(), None);
        // Outputs take the first regions.
        self.note_variables(module, function.locals.iter().copied(), PRIVATE_COUNT / 2);
        if !cfg.order().iter().any(|&block| cfg.is_loop_header(block)) {
            return;
        }
        self.written_below.reset(cfg.block_count(), 0);
        for &block in cfg.order().iter().rev() {
            let writes = |&inst: &Value| self.regions(module, inst, module.values.op(inst).effects().writes);
            let written =
                function[block].insts.iter().map(writes).fold(self.written_below[block], |all, one| all | one);
            self.written_below[block] = written;
            if let Some(parent) = dominators.parent(block) {
                self.written_below[parent] |= written;
            }
        }
    }

    fn tick(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    pub fn enter_block(&mut self, flow: &Flow, block: Block) {
        let now = self.tick();
        let mut joined = None::<Versions>;
        let mut stale = 0;
        for source in flow.cfg.predecessors(block).iter().map(|edge| edge.block) {
            match (self.at_exit[source], &mut joined) {
                (Some(versions), None) => joined = Some(versions),
                (Some(versions), Some(joined)) => {
                    for (own, other) in joined.iter_mut().zip(versions) {
                        if *own != other {
                            *own = now;
                        }
                    }
                }
                (None, _) if flow.dominators.dominates(block, source) => stale |= self.written_below[block],
                // Only a cycle with several entries has an edge from elsewhere that is still to come.
                (None, _) => stale = Regions::MAX,
            }
        }
        self.versions = joined.unwrap_or([now; REGION_COUNT]);
        set_versions(&mut self.versions, stale, now);
        self.last_reads = [now; REGION_COUNT];
        self.lanes_version = now;
    }

    pub fn leave_block(&mut self, block: Block) {
        self.at_exit[block] = Some(self.versions);
    }

    pub fn lanes_version(&self) -> u32 {
        self.lanes_version
    }

    /// The version of the memory that an instruction reads, unless it may change at any time.
    pub fn version_read_by(&self, module: &Module, inst: Value) -> Option<u32> {
        let regions = match (module.values.op(inst).effects().reads, module.values.op(inst)) {
            (Access::Pointer, _) => self.plain_target(module, inst)?,
            (reads, Op::PrivateRead) => self.regions(module, inst, reads),
            // Whether a storage image is coherent cannot be told from its value.
            _ => return None,
        };
        Some(latest(&self.versions, regions))
    }

    /// The regions behind the first operand, if the access is neither volatile nor coherent.
    fn plain_target(&self, module: &Module, inst: Value) -> Option<Regions> {
        let harmless = MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL;
        let has_semantics = module.values.literals(inst).first().is_some_and(|&mask| mask & !harmless.bits() != 0);
        let target = self.target(module, module.values.ids(inst)[0]);
        if target.is_volatile || has_semantics { None } else { Some(target.regions) }
    }

    fn regions(&self, module: &Module, inst: Value, access: Access) -> Regions {
        match access {
            Access::None => 0,
            Access::Pointer => self.target(module, module.values.resolve(module.values.ids(inst)[0])).regions,
            Access::Resources => RESOURCES,
            Access::Outputs => PRIVATE,
            Access::Shared => SHARED,
            Access::Everything => Regions::MAX,
        }
    }

    fn target(&self, module: &Module, pointer: Value) -> Target {
        let root = module.root_of(pointer);
        self.variables.get(root).copied().flatten().unwrap_or_else(|| self.classify(module, root))
    }

    fn classify(&self, module: &Module, root: Value) -> Target {
        use StorageClass::*;
        let Some((class, pointee)) = module.types.pointee(module.values.ty(root)) else {
            return Target { regions: Regions::MAX, is_volatile: true };
        };
        let is_variable = module.values.op(root) == Op::Variable;
        let is_block = || module.is_type_decorated(module.types.innermost_element(pointee), Decoration::Block);
        let is_coherent = || self.coherence.covers(module, root);
        let (regions, is_volatile) = match class {
            Output if self.outputs_are_shared => (OTHER, true),
            Function | Private | Output if is_variable => (PRIVATE, is_coherent()),
            Function | Private | Output => (PRIVATE, false),
            Input => (0, self.is_changing_input(module, root)),
            UniformConstant | PushConstant | ShaderRecordBufferKHR => (0, false),
            Uniform if is_variable && is_block() => (0, false),
            Uniform | StorageBuffer => (RESOURCES, !is_variable || is_coherent()),
            PhysicalStorageBuffer => (RESOURCES, is_coherent()),
            Workgroup => (WORKGROUP, is_coherent()),
            _ => (RESOURCES | OTHER, class == Image),
        };
        Target { regions, is_volatile }
    }

    /// A demote changes `HelperInvocation`, and tracing a ray may move an invocation to another subgroup.
    fn is_changing_input(&self, module: &Module, root: Value) -> bool {
        use BuiltIn::*;
        match module.built_in(root) {
            None => module.values.op(root) != Op::Variable,
            Some(HelperInvocation | RayTmaxKHR) => true,
            Some(SubgroupSize | SubgroupLocalInvocationId | SMIDNV | WarpIDNV | SubgroupEqMask | SubgroupGeMask)
            | Some(SubgroupGtMask | SubgroupLeMask | SubgroupLtMask) => self.has_ray_stage,
            Some(_) => false,
        }
    }
}

fn set_versions(versions: &mut Versions, mut regions: Regions, now: u32) {
    while regions != 0 {
        versions[regions.trailing_zeros() as usize] = now;
        regions &= regions - 1;
    }
}

fn latest(versions: &Versions, mut regions: Regions) -> u32 {
    let mut latest = 0;
    while regions != 0 {
        latest = latest.max(versions[regions.trailing_zeros() as usize]);
        regions &= regions - 1;
    }
    latest
}

impl Sweep<'_> {
    /// Notes what an instruction that joined the output reads and writes.
    pub(super) fn access_memory(&mut self, inst: Value) {
        let memory = &mut self.state.memory;
        let effects = self.module.values.op(inst).effects();
        let read = memory.regions(self.module, inst, effects.reads);
        let written = memory.regions(self.module, inst, effects.writes);
        let now = memory.tick();
        set_versions(&mut memory.last_reads, read, now);
        set_versions(&mut memory.versions, written, now);
        if effects.convergent {
            memory.lanes_version = now;
        }
        if let Some([pointer, stored]) = self.operands(inst, Op::Store) {
            self.note_store(inst, pointer, stored, now);
        }
        if matches!(self.op(inst), Op::ControlBarrier | Op::MemoryBarrier) {
            self.drop_repeated_fence(inst);
        }
    }

    /// A memory barrier adds nothing right before a barrier that ends in the same scope and semantics.
    fn drop_repeated_fence(&mut self, barrier: Value) {
        let is_earlier_code = |&inst: &Value| inst != barrier && !self.op(inst).is_marker();
        let Some(position) = self.state.output.iter().rposition(is_earlier_code) else { return };
        if let Some(fence) = self.operands::<2>(self.state.output[position], Op::MemoryBarrier)
            && self.module.values.ids(barrier).ends_with(&fence)
        {
            self.state.output.remove(position);
        }
    }

    /// A store out of a buffer's bounds is dropped, so only other memory is known to hold what was stored.
    fn note_store(&mut self, store: Value, pointer: Value, stored: Value, now: u32) {
        let memory = &mut self.state.memory;
        let Some(regions) =
            memory.plain_target(self.module, store).filter(|&regions| regions != 0 && regions & RESOURCES == 0)
        else {
            return;
        };
        memory.last_stores.grow(self.module.values.count(), None);
        let earlier_store = memory.last_stores[pointer].replace((store, now));
        if let Some((overwritten, then)) = earlier_store
            && regions & SHARED == 0
            && latest(&memory.last_reads, regions) < then
        {
            self.module.values.rewrite(overwritten, Op::Nop, &[], &[]);
        }
        let load = self.module.values.add(Inst::new(Op::Load, self.ty(stored)), &[pointer], &[]);
        self.look_up(load, stored, now);
    }

    /// A component of an input comes from a load of the whole vector, which other components share.
    pub(super) fn widen_load(&mut self, inst: Inst, pointer: Value) -> Option<Value> {
        let [variable, index] =
            self.operands(pointer, Op::AccessChain).or(self.operands(pointer, Op::InBoundsAccessChain))?;
        let (class, vector) = self.module.types.pointee(self.ty(variable))?;
        let lane = self
            .bits(index)
            .filter(|&lane| self.module.types.is_vector(vector) && lane < self.module.types.lanes(vector).into())?;
        if class != StorageClass::Input
            || self.module.is_storage_only(vector)
            || self.state.memory.target(self.module, variable).is_volatile
        {
            return None;
        }
        let whole = self.emit(Op::Load, vector, &[variable]);
        Some(self.emit_with(Op::CompositeExtract, inst.ty, &[whole], &[lane as u32]))
    }
}
