//! The decorations of an input or output, or of a member of one, gathered in one place.

use relume_ir::spirv::Decoration;
use relume_ir::{Attrs, Flags, Module, Type, Value};

#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub location: Option<u32>,
    pub component: Option<u32>,
    /// Which source for blending it is.
    pub index: Option<u32>,
    pub stream: Option<u32>,
    pub capture_buffer: Option<u32>,
    pub capture_stride: Option<u32>,
    pub capture_offset: Option<u32>,
    pub is_flat: bool,
    pub is_linear: bool,
    pub is_centroid: bool,
    pub is_per_sample: bool,
    pub is_invariant: bool,
    pub is_patch: bool,
    pub is_per_primitive: bool,
    pub is_per_vertex: bool,
    pub is_relaxed: bool,
}

impl Traits {
    pub fn of_variable(module: &Module, variable: Value) -> Self {
        let inst = &module.values[variable];
        Self { is_relaxed: inst.flags.contains(Flags::RELAXED_PRECISION), ..Self::of(module, inst.attrs, None) }
    }

    pub fn of_member(module: &Module, holder: Type, index: usize) -> Self {
        Self::of(module, module.types.attrs(holder), Some(index as u16))
    }

    fn of(module: &Module, attrs: Attrs, member: Option<u16>) -> Self {
        let all = module.decorations(attrs);
        let first = all.partition_point(|decoration| decoration.member < member);
        let mut traits = Self::default();
        for decoration in all[first..].iter().take_while(|decoration| decoration.member == member) {
            match decoration.kind {
                Decoration::Location => traits.location = decoration.literal(),
                Decoration::Component => traits.component = decoration.literal(),
                Decoration::Index => traits.index = decoration.literal(),
                Decoration::Stream => traits.stream = decoration.literal(),
                Decoration::XfbBuffer => traits.capture_buffer = decoration.literal(),
                Decoration::XfbStride => traits.capture_stride = decoration.literal(),
                Decoration::Offset => traits.capture_offset = decoration.literal(),
                Decoration::Flat => traits.is_flat = true,
                Decoration::NoPerspective => traits.is_linear = true,
                Decoration::Centroid => traits.is_centroid = true,
                Decoration::Sample => traits.is_per_sample = true,
                Decoration::Invariant => traits.is_invariant = true,
                Decoration::Patch => traits.is_patch = true,
                Decoration::PerPrimitiveEXT => traits.is_per_primitive = true,
                Decoration::PerVertexKHR => traits.is_per_vertex = true,
                Decoration::RelaxedPrecision => traits.is_relaxed = true,
                _ => {}
            }
        }
        traits
    }

    /// The traits of a member, with those that it takes from what it is in. Its place is its own.
    pub fn within(self, outer: Self) -> Self {
        Self {
            index: self.index.or(outer.index),
            stream: self.stream.or(outer.stream),
            capture_buffer: self.capture_buffer.or(outer.capture_buffer),
            capture_stride: self.capture_stride.or(outer.capture_stride),
            is_flat: self.is_flat || outer.is_flat,
            is_linear: self.is_linear || outer.is_linear,
            is_centroid: self.is_centroid || outer.is_centroid,
            is_per_sample: self.is_per_sample || outer.is_per_sample,
            is_invariant: self.is_invariant || outer.is_invariant,
            is_patch: self.is_patch || outer.is_patch,
            is_per_primitive: self.is_per_primitive || outer.is_per_primitive,
            is_per_vertex: self.is_per_vertex || outer.is_per_vertex,
            is_relaxed: self.is_relaxed || outer.is_relaxed,
            ..self
        }
    }

    pub fn without_capture(self) -> Self {
        Self { capture_buffer: None, capture_stride: None, capture_offset: None, ..self }
    }

    /// The entries of a layout qualifier for the stream and for transform feedback.
    pub fn capture_entries(self) -> Vec<String> {
        let entries = [
            ("stream", self.stream),
            ("xfb_buffer", self.capture_buffer),
            ("xfb_stride", self.capture_stride),
            ("xfb_offset", self.capture_offset),
        ];
        entries.into_iter().filter_map(|(word, number)| Some(format!("{word} = {}", number?))).collect()
    }
}
