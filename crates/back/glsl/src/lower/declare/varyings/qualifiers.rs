//! The words before the type of a varying: its place, its interpolation, and where it is captured.

use relume_ir::spirv::{Decoration, ExecutionModel as Model};
use relume_ir::{Result, ScalarKind, Type, Value};
use relume_target::Interpolation;

use crate::lower::declare::layout_qualifier;
use crate::lower::declare::varying_traits::Traits;
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;

/// GLSL takes no location from here on.
const FIRST_ILLEGAL_LOCATION: u32 = 4095;

impl Lowering<'_> {
    /// GLSL wants one type and one interpolation in each location, unless it is kept from knowing the location.
    pub(super) fn hidden_layout(&mut self, traits: Traits) -> Result<String> {
        self.require_vulkan("varyings of different kinds in one location")?;
        let mut text = String::new();
        for (kind, number) in [(Decoration::Location, traits.location), (Decoration::Component, traits.component)] {
            if let Some(number) = number {
                text.push_str(&self.intrinsic_decoration(kind, Some(number)));
            }
        }
        Ok(text + &layout_qualifier(&traits.capture_entries()))
    }

    pub(super) fn varying_layout(&mut self, variable: Value, traits: Traits) -> Result<String> {
        let mut entries = Vec::new();
        if let Some(location) = traits.location
            && !self.is_matched_by_name(variable)
        {
            if location >= FIRST_ILLEGAL_LOCATION {
                return Err(inexpressible(format_args!("the location {location}")));
            }
            entries.push(format!("location = {location}"));
            let says_component = |&component: &u32| component > 0 || self.has(features::ENHANCED_LAYOUTS);
            if let Some(component) = traits.component.filter(says_component) {
                self.need(features::ENHANCED_LAYOUTS)?;
                entries.push(format!("component = {component}"));
            }
        }
        if let Some(index) = traits.index {
            self.need(features::SECOND_SOURCE)?;
            entries.push(format!("index = {index}"));
        }
        self.need_for_capture(traits)?;
        entries.extend(traits.capture_entries());
        Ok(layout_qualifier(&entries))
    }

    pub(in crate::lower::declare) fn need_for_capture(&mut self, traits: Traits) -> Result<()> {
        if traits.stream.is_some() {
            self.need(features::STREAMS)?;
        }
        if traits.capture_buffer.or(traits.capture_offset).is_some() {
            self.need(features::ENHANCED_LAYOUTS)?;
        }
        Ok(())
    }

    /// The words between the layout and `in` or `out`, in the order that the oldest versions want.
    pub(super) fn varying_qualifiers(&mut self, variable: Value, traits: Traits, ty: Type) -> Result<String> {
        let mut text = String::new();
        if traits.is_invariant {
            text.push_str("invariant ");
        }
        if traits.is_patch {
            text.push_str("patch ");
        } else if !self.faces_the_api(variable) {
            text.push_str(&self.interpolation(variable, traits, ty)?);
        }
        if traits.is_per_primitive {
            self.require_vulkan("a varying of each primitive")?;
            self.require("GL_EXT_mesh_shader");
            text.push_str("perprimitiveEXT ");
        }
        if traits.is_per_vertex {
            self.require("GL_EXT_fragment_shader_barycentric");
            text.push_str("pervertexEXT ");
        }
        Ok(text)
    }

    /// Adds the interpolation that the options state for an output at a location.
    pub(super) fn with_stated_interpolation(
        &self,
        mut traits: Traits,
        variable: Value,
        location: Option<u32>,
    ) -> Traits {
        if let Some(location) = location
            && !self.is_input(variable)
        {
            let says = |interpolation| self.options.output_interpolation.contains(&(location, interpolation));
            traits.is_flat |= says(Interpolation::Flat);
            traits.is_linear |= says(Interpolation::NoPerspective);
            traits.is_centroid |= says(Interpolation::Centroid);
            traits.is_per_sample |= says(Interpolation::Sample);
        }
        traits
    }

    fn interpolation(&mut self, variable: Value, traits: Traits, ty: Type) -> Result<String> {
        // OpenGL's older versions want the stage before the fragment shader to say `flat` as well.
        let is_before_rasterizer =
            self.is_opengl() && !self.is_input(variable) && self.entry.model != Model::TessellationControl;
        let is_after_rasterizer =
            self.entry.model == Model::Fragment && !self.module.is_decorated(variable, Decoration::PerVertexKHR);
        let must_be_flat =
            (is_before_rasterizer || is_after_rasterizer) && !traits.is_per_vertex && self.cannot_be_interpolated(ty);
        let mut text = String::new();
        if traits.is_flat || must_be_flat {
            text.push_str("flat ");
        } else if traits.is_linear {
            self.need(features::NO_PERSPECTIVE)?;
            text.push_str("noperspective ");
        }
        if traits.is_per_sample {
            self.need(features::SAMPLE_INTERPOLATION)?;
            text.push_str("sample ");
        } else if traits.is_centroid {
            text.push_str("centroid ");
        }
        Ok(text)
    }

    fn cannot_be_interpolated(&self, ty: Type) -> bool {
        let types = &self.module.types;
        let shape = types.shape(types.innermost_element(ty));
        shape.is_some_and(|shape| shape.scalar.kind == ScalarKind::Int || shape.scalar.bits == 64)
    }
}
