//! Direct3D's semantics in terms of the IR, for both formats.
//!
//! A front end describes its [`Shader`], makes one [`Context`] for it, builds each function with an [`Emitter`], and
//! calls [`Context::finish`]. Variables are declared at their first use. Integers are unsigned, and no method
//! leaves the current block, except where it says so.

mod ags;
mod arithmetic;
mod atomics;
mod buffers;
mod constants;
mod derivatives;
mod descriptors;
mod entry;
mod feedback;
mod float8;
mod floats;
mod handles;
mod heaps;
mod interface;
mod invariance;
mod lanes;
mod modes;
mod nvapi;
mod offsets;
mod quads;
mod sampling;
mod stages;
mod streams;
mod system;
mod textures;
mod varyings;
mod views;
mod workarounds;

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use relume_ir::{Block, Builder, EntityRef, Function, FunctionId, Module, Result, Type, Value};
use relume_lift::stage::Interface;
use relume_target::{Feature, Lifted, Target};
use rustc_hash::FxHashSet;

pub(crate) use atomics::AtomicOp;
pub(crate) use buffers::Address;
pub(crate) use handles::Handle;
pub(crate) use quads::Sources;
pub use quads::{has_called_derivative, steady_inlined_derivatives};
pub(crate) use relume_lift::image::{Level, Texel};
pub(crate) use sampling::Sampling;
pub(crate) use stages::Barrier;
pub(crate) use varyings::{Evaluation, Port};

use crate::api::{Options, Resource};
use crate::shader::{Range, Shader, View};

/// What holds for all entry points of a module.
pub(crate) struct Setup<'s> {
    pub options: &'s Options,
    pub target: &'s Target,
    /// The only export of a library that is wanted, by either of its names.
    pub entry_point: Option<&'s str>,
    /// Whether the lines and names of the source are wanted.
    pub wants_source: bool,
    pub lessons: Lessons,
}

impl<'s> Setup<'s> {
    pub fn new(options: &'s Options, target: &'s Target, entry_point: Option<&'s str>, wants_source: bool) -> Self {
        Self { options, target, entry_point, wants_source, lessons: Lessons::default() }
    }
}

/// What lifting finds midway, and that changes the code before it too. If there is any, the shader is lifted again.
#[derive(Default)]
pub(crate) struct Lessons {
    /// The raw and structured buffers whose residency status is read. Only texel buffers have one.
    sparse_buffers: RefCell<FxHashSet<(Option<Range>, View)>>,
    /// Whether the ids of threads are rearranged, so that four lanes in a row form a square.
    regroups_threads: Cell<bool>,
    /// Whether every barrier of a group orders the unordered access views.
    barriers_fence_views: Cell<bool>,
}

impl Lessons {
    pub fn is_empty(&self) -> bool {
        self.sparse_buffers.borrow().is_empty() && !self.regroups_threads.get() && !self.barriers_fence_views.get()
    }
}

/// The state of one entry point, across its functions.
pub(crate) struct Context<'s> {
    pub shader: &'s Shader,
    pub options: &'s Options,
    pub target: &'s Target,
    pub lifted: Lifted<Resource>,
    lessons: &'s Lessons,
    /// The functions before this one belong to other entry points.
    first_function: usize,
    /// For each signature and element, its variable once it has one.
    varyings: [Vec<Option<interface::Varying>>; 3],
    /// For each signature, the locations and components that have a variable.
    taken_components: [FxHashSet<(u32, u32)>; 3],
    interface: Interface,
    /// The inputs and outputs that count even if no code uses them.
    kept_variables: Vec<Value>,
    descriptors: descriptors::Descriptors,
    /// Whether the current function takes a derivative outside its first block.
    has_late_derivative: bool,
    /// How many lanes a wave must have for a vendor's shuffle to find its source.
    least_lanes: u32,
    sample_positions: Option<Value>,
    /// The specialization constants, by their ids.
    spec_constants: Vec<(u32, Value)>,
    ags: ags::Sequence,
    nvapi: nvapi::Sequence,
    /// Whether a value of the current function was replaced.
    has_aliases: bool,
    has_wave_operation: bool,
    /// Whether a barrier orders the unordered access views.
    has_uav_fence: bool,
    /// Whether a rasterizer-ordered view is accessed.
    has_ordered_view: bool,
}

impl<'s> Context<'s> {
    pub fn new(shader: &'s Shader, setup: &'s Setup, module: &Module) -> Result<Self> {
        let signatures = [&shader.inputs, &shader.outputs, &shader.patch];
        for element in signatures.into_iter().flatten() {
            element.check()?;
        }
        Ok(Self {
            shader,
            options: setup.options,
            target: setup.target,
            lessons: &setup.lessons,
            lifted: Lifted::default(),
            first_function: module.functions.len(),
            varyings: signatures.map(|elements| vec![None; elements.len()]),
            taken_components: Default::default(),
            interface: Interface::new(modes::execution_model(shader.stage), Type::U32),
            kept_variables: Vec::new(),
            descriptors: Default::default(),
            has_late_derivative: false,
            least_lanes: 1,
            sample_positions: None,
            spec_constants: Vec::new(),
            ags: Default::default(),
            nvapi: Default::default(),
            has_aliases: false,
            has_wave_operation: false,
            has_uav_fence: false,
            has_ordered_view: false,
        })
    }

    /// An emitter at the start of a function, which may have either form.
    pub fn emitter<'a>(&'a mut self, module: &'a mut Module, function: &'a mut Function) -> Emitter<'a, 's> {
        module.float_controls.flush_denormals = if self.flushes_denormals() { 32 } else { 0 };
        Emitter { builder: Builder::new(module, function, Block::ENTRY), context: self }
    }

    /// Does what needs the whole of a function.
    pub fn complete_function(&mut self, module: &mut Module, function: &mut Function, sources: Sources) -> Result<()> {
        self.ags.check_is_over()?;
        self.nvapi = Default::default();
        self.apply_workarounds(module, function);
        let has_aliases = std::mem::take(&mut self.has_aliases);
        if has_aliases {
            function.resolve_aliases(&mut module.values);
        }
        self.steady_derivatives(module, function, sources);
        Ok(())
    }

    fn own_functions<'m>(&self, module: &'m Module) -> impl Iterator<Item = (FunctionId, &'m Function)> + use<'m> {
        (self.first_function..module.functions.len()).map(FunctionId::new).map(|id| (id, &module.functions[id]))
    }

    fn own_insts<'m>(&self, module: &'m Module) -> impl Iterator<Item = Value> + use<'m> {
        self.own_functions(module).flat_map(|(_, function)| function.insts())
    }

    pub fn require(&self, feature: Feature, purpose: &str) -> Result<()> {
        self.target.require(feature, purpose)
    }

    /// Fails if the target cannot compute with a scalar type.
    pub fn require_type(&self, ty: Type) -> Result<()> {
        match ty {
            Type::F16 => self.require(Feature::Float16, "a 16-bit float"),
            Type::F64 => self.require(Feature::Float64, "a double"),
            Type::U16 => self.require(Feature::Int16, "a 16-bit integer"),
            Type::U64 => self.require(Feature::Int64, "a 64-bit integer"),
            _ => Ok(()),
        }
    }
}

/// A [`Builder`], to which it derefs, that knows Direct3D's operations.
pub(crate) struct Emitter<'a, 's> {
    pub builder: Builder<'a>,
    pub context: &'a mut Context<'s>,
}

impl<'a> Deref for Emitter<'a, '_> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Emitter<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

/// The width of a scalar type, or of the components of a vector.
pub(crate) fn width(module: &Module, ty: Type) -> u32 {
    module.types.shape(ty).map_or(0, |shape| shape.scalar.bits.into())
}
