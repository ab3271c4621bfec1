//! What the code of all functions says about the declarations, which are written before it.
//!
//! SPIR-V marks single accesses as volatile or coherent, and GLSL whole variables. So a variable gets what any access
//! to it has.

use relume_ir::analysis::{CallGraph, Constructs, Flow, Volatility};
use relume_ir::spirv::{
    AddressingModel, ExecutionMode, FPFastMathMode, ImageOperands, MemoryAccess, MemorySemantics, StorageClass,
};
use relume_ir::{Access, EntryPoint, Function, Merge, Module, Op, Result, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::ledger;
use crate::profile::Profile;

/// A pointer that is derived in more steps than this counts as one to any variable.
const MAX_DERIVATION_STEPS: usize = 64;

/// What is done to the memory of a variable.
#[derive(Clone, Copy, Default)]
pub struct Accesses {
    pub is_volatile: bool,
    pub is_coherent: bool,
    pub reads_texels: bool,
    pub writes_texels: bool,
}

impl Accesses {
    fn add(&mut self, other: Self) {
        self.is_volatile |= other.is_volatile;
        self.is_coherent |= other.is_coherent;
        self.reads_texels |= other.reads_texels;
        self.writes_texels |= other.writes_texels;
    }
}

#[derive(Default)]
pub struct Survey {
    by_variable: FxHashMap<Value, Accesses>,
    /// Those through a parameter or a buffer reference, by storage class.
    by_class: FxHashMap<StorageClass, Accesses>,
    pub volatility: Volatility,
    /// The float permissions that the entry point gives to each width, where it has a say in them.
    float_defaults: Vec<(u8, FPFastMathMode)>,
    /// Whether a helper invocation that runs on could loop for ever, follow an address or join a subgroup operation.
    pub has_hazard_for_helpers: bool,
    /// Whether `main` begins and ends an interlock once each, in this order, outside of all control flow.
    pub has_plain_interlock: bool,
    interlock_count: usize,
    pub demotes: bool,
    pub has_derivatives: bool,
    pub has_subgroup_operations: bool,
    /// Whether anything is written that outlasts the invocation, apart from its outputs.
    pub writes_resources: bool,
}

impl Survey {
    pub fn of(module: &Module, entry: &EntryPoint, calls: &CallGraph, profile: Profile) -> Result<Self> {
        let mut survey = Self { volatility: Volatility::of(module), ..Self::default() };
        survey.note_float_defaults(module, entry);
        let mut has_loop = false;
        for &id in calls.bottom_up() {
            for block in module.functions[id].blocks.values() {
                has_loop |= matches!(block.merge, Merge::Loop { .. });
                for &inst in &block.insts {
                    survey.note(module, inst, profile).map_err(|error| error.at(module.place_of(inst)))?;
                }
            }
        }
        let has_addresses = module.addressing != AddressingModel::Logical;
        survey.has_hazard_for_helpers = has_loop || has_addresses || survey.has_subgroup_operations;
        survey.has_plain_interlock =
            survey.interlock_count == 2 && has_plain_interlock(module, &module.functions[entry.function]);
        Ok(survey)
    }

    /// All that may be done to a global variable.
    pub fn accesses_to(&self, module: &Module, variable: Value) -> Accesses {
        let mut accesses = self.by_variable.get(&variable).copied().unwrap_or_default();
        if let Some(class) = module.storage_class(variable) {
            accesses.add(self.accesses_in(class));
        }
        accesses
    }

    /// What is done through pointers whose variable is not known.
    pub fn accesses_in(&self, class: StorageClass) -> Accesses {
        self.by_class.get(&class).copied().unwrap_or_default()
    }

    pub fn has_float_defaults(&self) -> bool {
        !self.float_defaults.is_empty()
    }

    pub fn float_default(&self, bits: u8) -> Option<FPFastMathMode> {
        self.float_defaults.iter().find(|(width, _)| *width == bits).map(|&(_, permissions)| permissions)
    }

    fn note_float_defaults(&mut self, module: &Module, entry: &EntryPoint) {
        for mode in &entry.modes {
            if let (ExecutionMode::FPFastMathDefault, &[ty, mask]) = (mode.mode, &mode.ids[..])
                && let Some(shape) = module.types.shape(module.values.ty(ty))
            {
                let permissions = module.values.bits(mask).unwrap_or(0) as u32;
                self.float_defaults.push((shape.scalar.bits, FPFastMathMode::from_bits_retain(permissions)));
            }
        }
    }

    fn note(&mut self, module: &Module, inst: Value, profile: Profile) -> Result<()> {
        let op = module.values.op(inst);
        let effects = op.effects();
        self.interlock_count += usize::from(is_interlock(op));
        self.demotes |= op == Op::DemoteToHelperInvocation;
        self.has_derivatives |= effects.derivative;
        self.has_subgroup_operations |= effects.convergent && is_subgroup_operation(op);
        match op {
            Op::Load | Op::Store | Op::CopyMemory => self.note_memory_access(module, inst),
            Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite => self.note_texel_access(module, inst),
            _ if effects.writes == Access::Shared && op.name().starts_with("Atomic") => {
                self.note_atomic(module, inst, profile);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn note_memory_access(&mut self, module: &Module, inst: Value) -> Result<()> {
        let op = module.values.op(inst);
        let ids = module.values.ids(inst);
        if op != Op::Load {
            let class = ids.first().and_then(|&target| class_of(module, target));
            self.writes_resources |=
                !matches!(class, Some(StorageClass::Function | StorageClass::Private | StorageClass::Output));
        }
        // A copy may have a second mask, for its source. An alignment follows the mask that asks for it.
        let mut mask = MemoryAccess::NONE;
        let mut literals = module.values.literals(inst).iter();
        while let Some(&word) = literals.next() {
            let own = ledger::MEMORY_OPERANDS.admit_mask(word)?;
            if own.contains(MemoryAccess::ALIGNED) {
                literals.next();
            }
            mask |= own;
        }
        if !mask.intersects(MemoryAccess::VOLATILE | MemoryAccess::NON_PRIVATE_POINTER) {
            return Ok(());
        }
        let is_volatile = mask.contains(MemoryAccess::VOLATILE);
        let pointer_count = if op == Op::CopyMemory { 2 } else { 1 };
        for &pointer in ids.iter().take(pointer_count) {
            self.record(module, pointer, Accesses { is_volatile, is_coherent: true, ..Accesses::default() });
        }
        Ok(())
    }

    fn note_texel_access(&mut self, module: &Module, inst: Value) -> Result<()> {
        let mask = ledger::IMAGE_OPERANDS.admit_mask(module.values.literals(inst).first().copied().unwrap_or(0))?;
        let is_write = module.values.op(inst) == Op::ImageWrite;
        self.writes_resources |= is_write;
        let accesses = Accesses {
            is_volatile: mask.contains(ImageOperands::VOLATILE_TEXEL),
            is_coherent: mask.intersects(ImageOperands::VOLATILE_TEXEL | ImageOperands::NON_PRIVATE_TEXEL),
            reads_texels: !is_write,
            writes_texels: is_write,
        };
        if let Some(&image) = module.values.ids(inst).first() {
            self.record(module, image, accesses);
        }
        Ok(())
    }

    fn note_atomic(&mut self, module: &Module, inst: Value, profile: Profile) {
        let &[pointer, _scope, semantics, ..] = module.values.ids(inst) else { return };
        let is_load = module.values.op(inst) == Op::AtomicLoad;
        self.writes_resources |= !is_load;
        let semantics = MemorySemantics::from_bits_retain(module.values.bits(semantics).unwrap_or(0) as u32);
        // OpenGL has no atomic load, and reads volatile memory instead.
        let is_plain_read = is_load && profile.is_opengl();
        let is_shared = class_of(module, pointer) == Some(StorageClass::Workgroup);
        let is_volatile = !is_shared && (is_plain_read || semantics.contains(MemorySemantics::VOLATILE));
        let accesses = Accesses { is_volatile, is_coherent: is_volatile, reads_texels: true, writes_texels: !is_load };
        self.record(module, pointer, accesses);
    }

    fn record(&mut self, module: &Module, pointer: Value, accesses: Accesses) {
        match variable_behind(module, pointer) {
            Some(variable) => self.by_variable.entry(variable).or_default().add(accesses),
            None => {
                let class = match class_of(module, pointer) {
                    None | Some(StorageClass::Image) => StorageClass::UniformConstant,
                    Some(class) => class,
                };
                self.by_class.entry(class).or_default().add(accesses);
            }
        }
    }
}

fn is_interlock(op: Op) -> bool {
    matches!(op, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
}

fn has_plain_interlock(module: &Module, main: &Function) -> bool {
    let flow = Flow::of(main);
    let constructs = Constructs::of(main, &flow.cfg);
    let mut found = Vec::new();
    for &block in flow.cfg.order() {
        let is_loop_header = matches!(main[block].merge, Merge::Loop { .. });
        if constructs.outside(block).depth == 0 && !is_loop_header {
            found.extend(main[block].insts.iter().map(|&inst| module.values.op(inst)).filter(|&op| is_interlock(op)));
        }
        if matches!(main[block].terminator, Terminator::Return(_)) {
            break;
        }
    }
    found == [Op::BeginInvocationInterlockEXT, Op::EndInvocationInterlockEXT]
}

fn is_subgroup_operation(op: Op) -> bool {
    op.name().starts_with("Group") || op.name().starts_with("Subgroup")
}

fn class_of(module: &Module, pointer: Value) -> Option<StorageClass> {
    module.types.pointee(module.values.ty(pointer)).map(|(class, _)| class)
}

/// The variable that a pointer leads into or that an image was loaded from, if that is plain to see.
fn variable_behind(module: &Module, mut value: Value) -> Option<Value> {
    for _ in 0..MAX_DERIVATION_STEPS {
        let is_image = class_of(module, value).is_none();
        match module.values.op(value) {
            Op::Variable => return Some(value),
            Op::Load if is_image => {}
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ImageTexelPointer => {}
            _ => return None,
        }
        value = *module.values.ids(value).first()?;
    }
    None
}
