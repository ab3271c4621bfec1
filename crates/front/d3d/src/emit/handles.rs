//! Handles, and the choice of a binding model for each.

use relume_ir::{Error, ErrorKind, Op, Result, Value};
use relume_target::Feature;

use super::{Context, Emitter};
use crate::api::{Backing, Mapping, Register, Slot, Source};
use crate::shader::{AGS_SPACE, Class, Range, ResourceKind, Stage, UNBOUNDED, View};

/// Without shifts or a layout, the bindings below this one belong to the heaps.
const FIRST_DEFAULT_BINDING: u32 = 16;
/// Four classes and the counters.
const DEFAULT_BINDINGS_PER_REGISTER: u32 = 5;
const DEFAULT_COUNTER_POSITION: u32 = 4;

/// A resource as an instruction names it. Making one loads no descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    pub view: View,
    /// The declaration, unless the shader indexes a heap itself.
    pub(super) range: Option<Range>,
    pub(super) model: Model,
    pub(super) backing: Backing,
    /// The element of the heap or of the array of descriptors.
    pub index: Value,
    pub is_non_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Model {
    Fixed {
        slot: Slot,
        counter: Option<Slot>,
    },
    Heap,
    Constants {
        first: RootWord,
        words: u32,
    },
    Address(RootWord),
    /// The view that encodes the intrinsics of AMD's AGS.
    Ags,
    /// The view that encodes those of NVAPI.
    Nvapi,
}

/// A word of the root block, or of the shader record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RootWord {
    pub index: u32,
    pub is_local: bool,
}

impl Handle {
    pub fn range(&self) -> Option<Range> {
        self.range
    }

    /// Whether only the index tells the two apart.
    pub fn is_like(&self, other: &Handle) -> bool {
        (self.view, self.model, self.backing) == (other.view, other.model, other.backing)
    }

    pub fn name(&self) -> String {
        self.range.map_or_else(|| format!("{}_heap", self.view.class.letter()), |range| range.to_string())
    }

    /// The error for an operation that this kind of resource does not have.
    pub fn misuse(&self, operation: &str) -> Error {
        Error::malformed(format!("{operation} does not apply to {}, a {:?}", self.name(), self.view.kind))
    }

    pub(super) fn bad_mapping(&self, problem: &str) -> Error {
        Error::new(ErrorKind::Options, format!("the layout {problem} {}, a {:?}", self.name(), self.view.kind))
    }
}

impl Context<'_> {
    fn vendor_model(&self, range: Range) -> Option<Model> {
        if range.class != Class::Uav {
            None
        } else if range.space == AGS_SPACE {
            Some(Model::Ags)
        } else if self.options.nvapi == Some(Register { space: range.space, register: range.first }) {
            Some(Model::Nvapi)
        } else {
            None
        }
    }

    fn mapping(&self, range: Range) -> Result<Mapping> {
        let Some(layout) = &self.options.layout else { return self.implied_mapping(range) };
        let covers = |mapping: &&Mapping| {
            (mapping.class, mapping.space) == (range.class, range.space)
                && range.first.checked_sub(mapping.register).is_some_and(|offset| offset < mapping.count)
                && mapping.stage.is_none_or(|stage| stage == self.shader.stage)
        };
        let missing = || Error::new(ErrorKind::Options, format!("the layout has no mapping for {range}"));
        layout.mappings.iter().find(covers).copied().ok_or_else(missing)
    }

    /// The mapping without a layout.
    fn implied_mapping(&self, range: Range) -> Result<Mapping> {
        let binding;
        let counter;
        if let Some(shifts) = self.options.shifts {
            binding = range.first.checked_add(shifts.of(range.class));
            counter = range.first.checked_add(shifts.counter);
        } else {
            binding = default_binding(range.first, range.class as u32);
            counter = default_binding(range.first, DEFAULT_COUNTER_POSITION);
        }
        let source = Source::Fixed {
            set: range.space,
            binding: binding.ok_or_else(|| too_high(range))?,
            counter: counter.map(|binding| Slot { set: range.space, binding }),
        };
        Ok(Mapping::new(range.class, range.space, range.first, source))
    }
}

/// One of the bindings that a register has by default, unless that overflows.
fn default_binding(register: u32, position: u32) -> Option<u32> {
    register.checked_mul(DEFAULT_BINDINGS_PER_REGISTER)?.checked_add(FIRST_DEFAULT_BINDING + position)
}

fn check_range(range: Range) -> Result<()> {
    if range.count == 0 {
        return Err(Error::malformed(format!("the range {range} is empty")));
    }
    if (range.first, range.space) == (u32::MAX, u32::MAX) {
        let cause = "a resource of the library has no register: link it, or compile it with -auto-binding-space";
        return Err(Error::unsupported(cause));
    }
    Ok(())
}

fn too_high(range: Range) -> Error {
    Error::new(ErrorKind::Options, format!("the binding of {range} does not fit in 32 bits"))
}

impl Emitter<'_, '_> {
    /// A handle to one register of a range. `register` is absolute.
    pub fn handle(&mut self, mut range: Range, view: View, register: Value, is_non_uniform: bool) -> Result<Handle> {
        check_range(range)?;
        if let Some(model) = self.context.vendor_model(range) {
            let index = self.u32(0);
            let backing = Backing::default();
            return Ok(Handle { view, range: Some(range), model, backing, index, is_non_uniform: false });
        }
        let mapping = self.context.mapping(range)?;
        let is_single = mapping.single || matches!(mapping.source, Source::Constants { .. } | Source::Address { .. });
        if is_single && range.count == UNBOUNDED {
            range.count = 1;
        }

        let skipped = range.first - mapping.register;
        let root = |index| RootWord { index, is_local: mapping.local };
        let mut index = if range.count == 1 { self.u32(0) } else { self.relative_register(register, range.first) };
        let mut is_non_uniform = self.may_diverge(index, is_non_uniform);
        let model = match mapping.source {
            Source::Fixed { set, binding, counter } => {
                let advance = |slot: Slot| Some(Slot { binding: slot.binding.checked_add(skipped)?, ..slot });
                let slot = advance(Slot { set, binding }).ok_or_else(|| too_high(range))?;
                Model::Fixed { slot, counter: counter.and_then(advance) }
            }
            Source::Table { word, offset } => {
                let table = self.table_start(root(word), range.class)?;
                let in_table = self.add(index, offset.wrapping_add(skipped));
                index = self.add(table, in_table);
                // Invocations that run together may come from different shader records.
                is_non_uniform |= mapping.local;
                Model::Heap
            }
            Source::Constants { word, words } => Model::Constants { first: root(word), words },
            Source::Address { word } => Model::Address(root(word)),
        };
        let handle = Handle { view, range: Some(range), model, backing: mapping.backing, index, is_non_uniform };
        if is_single && range.count != 1 {
            return Err(handle.bad_mapping("needs a table for the array"));
        }
        if matches!(model, Model::Constants { .. }) && range.class != Class::Cbv {
            return Err(handle.bad_mapping("has root constants for"));
        }
        Ok(handle)
    }

    /// A handle to an element of the resource heap or the sampler heap.
    pub fn heap_handle(&self, view: View, index: Value, is_non_uniform: bool) -> Handle {
        let is_non_uniform = self.may_diverge(index, is_non_uniform);
        Handle { view, range: None, model: Model::Heap, backing: Backing::default(), index, is_non_uniform }
    }

    /// Says what the shader sees a handle as.
    pub fn annotate(&self, handle: Handle, view: View) -> Handle {
        let mut backing = handle.backing;
        if let (None, Some(layout)) = (handle.range, &self.context.options.layout) {
            let chosen = layout.heap_views.iter().find(|other| {
                (other.class, other.kind) == (view.class, view.kind)
                    && other.stride.is_none_or(|bytes| bytes == view.size)
            });
            backing = chosen.map(|chosen| chosen.backing).unwrap_or_default();
        }
        Handle { view, backing, ..handle }
    }

    /// Vertex shaders index by instance without saying so, although a wave may hold several instances.
    fn may_diverge(&self, index: Value, is_flagged: bool) -> bool {
        let spans_instances =
            self.context.shader.stage == Stage::Vertex && self.context.target.has(Feature::DescriptorIndexing);
        let is_forced = self.context.options.workarounds.non_uniform;
        (is_flagged || spans_instances || is_forced) && !self.values.is_constant(index)
    }

    /// Undoes the addition of the first register that compilers emit.
    fn relative_register(&mut self, register: Value, first: u32) -> Value {
        match self.values.operands_of(register, Op::IAdd) {
            Some([index, added]) if self.values.bits(added) == Some(first.into()) => index,
            _ => self.add(register, first.wrapping_neg()),
        }
    }

    /// The device address behind a handle as two words, if the binding model gives one. For a view in a heap, that
    /// is the address of its counter or acceleration structure.
    pub(super) fn device_address(&mut self, handle: &Handle) -> Result<Option<Value>> {
        match handle.model {
            Model::Address(low) => {
                let high = RootWord { index: low.index.saturating_add(1), ..low };
                let words = [self.load_root(low, None)?, self.load_root(high, None)?];
                Ok(Some(self.vector(&words)))
            }
            Model::Heap => self.heap_address(handle),
            _ => Ok(None),
        }
    }

    pub fn acceleration_structure(&mut self, handle: &Handle) -> Result<Value> {
        if handle.view.kind != ResourceKind::AccelerationStructure {
            return Err(handle.misuse("tracing a ray"));
        }
        let ty = self.types.intern(relume_ir::TypeKind::AccelerationStructure);
        match self.device_address(handle)? {
            Some(address) => Ok(self.emit(Op::ConvertUToAccelerationStructureKHR, ty, &[address])),
            None => self.load_descriptor(handle, ty),
        }
    }

    /// Whether a raw or structured buffer is a texel buffer: by choice, because its views may start at offsets
    /// that the device does not allow for storage buffers, or because its residency status is read.
    pub(super) fn is_texel_backed(&self, handle: &Handle) -> bool {
        if !handle.view.kind.is_untyped_buffer() || matches!(handle.model, Model::Address(_)) {
            return false;
        }
        if let Some(is_chosen) = handle.backing.texels {
            return is_chosen;
        }
        let is_misaligned = self.context.target.storage_buffer_alignment() > handle.view.alignment().max(4);
        let has_offsets =
            handle.model == Model::Heap && handle.backing.offsets.or(self.context.heaps().offsets).is_some();
        self.context.options.texel_buffers
            || (is_misaligned && !has_offsets)
            || self.context.lessons.sparse_buffers.borrow().contains(&(handle.range, handle.view))
    }
}
