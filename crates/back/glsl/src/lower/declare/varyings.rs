//! Inputs and outputs that have a location.
//!
//! A struct is *scattered* into one varying for each member where GLSL allows no struct, or where its members have
//! decorations that only a varying can have.

use relume_ir::spirv::{Decoration, ExecutionMode, ExecutionModel as Model, StorageClass};
use relume_ir::{Error, Result, ScalarKind, Type, TypeKind, Value};
use relume_target::Interpolation;
use rustc_hash::FxHashMap;

use super::varying_traits::Traits;
use super::{Section, layout_qualifier};
use crate::lower::place::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::{Effect, Expr, Name, Numeric};

/// More locations than any device has.
const MAX_LOCATIONS: u32 = 128;

/// What a member of a struct cannot say for itself.
const OF_VARYINGS_ONLY: [Decoration; 6] = [
    Decoration::Location,
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::PerVertexKHR,
];

/// GLSL takes no location from here on.
const FIRST_ILLEGAL_LOCATION: u32 = 4095;

/// What all varyings in one location must agree on.
#[derive(Clone, PartialEq)]
struct Tenant {
    component: Numeric,
    qualifiers: String,
    stream: Option<u32>,
}

/// The first input (`true`) or output at each location.
#[derive(Default)]
pub struct Tenants(FxHashMap<(bool, u32), Tenant>);

/// A variable, or a part of a scattered one.
#[derive(Clone, Copy)]
struct Varying<'a> {
    variable: Value,
    /// Its name in the source.
    name: &'a str,
    ty: Type,
    traits: Traits,
}

/// How far the scattering of one variable has come.
struct Scattering {
    next_location: u32,
    parts: u32,
}

impl Lowering<'_> {
    pub(super) fn is_input(&self, variable: Value) -> bool {
        self.module.storage_class(variable) == Some(StorageClass::Input)
    }

    /// Leaves out the decorations that have no effect in this stage and direction.
    pub(super) fn effective(&self, mut traits: Traits, variable: Value) -> Traits {
        let is_input = self.is_input(variable);
        let captures = !is_input && self.entry.mode(ExecutionMode::Xfb).is_some();
        if !captures {
            traits = traits.without_capture();
        }
        if is_input || self.entry.model != Model::Geometry {
            traits.stream = None;
        }
        traits.is_invariant &= !is_input;
        traits
    }

    /// Whether the outer dimension is one for each vertex, whose length GLSL takes from the stage.
    pub(in crate::lower) fn is_sized_by_stage(&self, variable: Value) -> bool {
        let module = self.module;
        let is_input = self.is_input(variable);
        if let Some(built_in) = module.built_in(variable) {
            return self.holder(built_in, is_input).is_some();
        }
        let element = self.pointee(variable).map_or(Type::VOID, |ty| module.types.innermost_element(ty));
        let traits = Traits::of_member(module, element, 0).within(Traits::of_variable(module, variable));
        match self.entry.model {
            Model::TessellationControl => !traits.is_patch,
            Model::TessellationEvaluation => is_input && !traits.is_patch,
            Model::Geometry => is_input,
            Model::MeshEXT => !is_input,
            _ => module.is_decorated(variable, Decoration::PerVertexKHR),
        }
    }

    pub(super) fn declare_varying(&mut self, variable: Value) -> Result<()> {
        let module = self.module;
        let ty = self.pointee(variable)?;
        let element = module.types.innermost_element(ty);
        if module.built_in(variable).is_some() || self.member_built_in(element, 0).is_some() {
            return self.declare_built_ins(variable);
        }
        self.admit_decorations(module.types.attrs(element))?;
        let mut traits = Traits::of_variable(module, variable);
        // These hold for a whole struct if they hold for a member.
        traits.is_patch |= self.has_nested_decoration(ty, Decoration::Patch);
        if !self.is_block(element) {
            traits.is_invariant |= self.has_nested_decoration(ty, Decoration::Invariant);
            traits.is_per_primitive |= self.has_nested_decoration(ty, Decoration::PerPrimitiveEXT);
        }
        // DXC calls them `in.var.TEXCOORD0`.
        let name = module.name_of(variable).replacen(".var.", "_", 1);
        let varying = Varying { variable, name: &name, ty, traits: self.effective(traits, variable) };
        let place = if self.must_scatter(varying) {
            self.scatter(varying, &mut Scattering { next_location: 0, parts: 0 })?
        } else {
            self.declare_whole(varying)?
        };
        self.places.insert(variable, place);
        Ok(())
    }

    /// Whether it is an input of the vertex shader or an output of the fragment shader.
    fn faces_the_api(&self, variable: Value) -> bool {
        self.entry.model == if self.is_input(variable) { Model::Vertex } else { Model::Fragment }
    }

    /// Whether the version matches the varying to that of the other stage by its name.
    fn is_matched_by_name(&self, variable: Value) -> bool {
        !self.has(features::VARYING_LOCATIONS) && !self.faces_the_api(variable)
    }

    fn must_scatter(&mut self, varying: Varying) -> bool {
        let types = &self.module.types;
        let element = types.innermost_element(varying.ty);
        if !self.is_struct(element) {
            let is_attribute = self.faces_the_api(varying.variable) && self.is_input(varying.variable);
            return is_attribute && self.profile().is_embedded() && self.is_array(varying.ty);
        }
        if self.is_sized_by_stage(varying.variable) {
            return false;
        }
        if self.faces_the_api(varying.variable)
            || !self.has(features::VARYING_BLOCKS)
            || self.has_nested_decoration(element, Decoration::Component)
        {
            return true;
        }
        let inner_types = if self.is_block(element) {
            types.members(element).iter().map(|it| it.ty).collect()
        } else {
            vec![element]
        };
        let is_array_of_placed = self.is_array(varying.ty) && self.has_nested_decoration(element, Decoration::Location);
        is_array_of_placed
            || inner_types
                .into_iter()
                .any(|ty| OF_VARYINGS_ONLY.iter().any(|&kind| self.has_nested_decoration(ty, kind)))
    }

    fn scatter(&mut self, whole: Varying, progress: &mut Scattering) -> Result<Place> {
        let module = self.module;
        progress.next_location = whole.traits.location.unwrap_or(progress.next_location);
        progress.parts += 1;
        if progress.parts > 8 * MAX_LOCATIONS {
            return Err(Error::limit(format!("a varying has more than {} parts", 8 * MAX_LOCATIONS)));
        }
        let is_struct = self.is_struct(whole.ty);
        let holds_struct = self.is_struct(module.types.innermost_element(whole.ty));
        if !holds_struct && !self.must_scatter(whole) {
            let traits = Traits { location: Some(progress.next_location), ..whole.traits };
            progress.next_location = progress.next_location.saturating_add(self.location_count(whole.ty));
            return self.declare_whole(Varying { traits, ..whole });
        }
        if whole.traits.capture_offset.is_some() {
            return Err(inexpressible("transform feedback of a whole struct that must be taken apart"));
        }
        self.admit_decorations(module.types.attrs(whole.ty))?;
        let count =
            module.part_count(whole.ty).ok_or_else(|| inexpressible("these varyings without a fixed length"))?;
        let mut parts = Vec::new();
        for index in 0..count {
            let (own, suffix) = if is_struct {
                (
                    Traits::of_member(module, whole.ty, index as usize),
                    self.field_names(whole.ty)[index as usize].to_string(),
                )
            } else {
                (Traits { component: whole.traits.component, ..Traits::default() }, index.to_string())
            };
            let part = Varying {
                variable: whole.variable,
                name: &format!("{}_{suffix}", whole.name),
                ty: module.types.part(whole.ty, index).unwrap_or(Type::VOID),
                traits: self.effective(own.within(whole.traits), whole.variable),
            };
            parts.push(self.scatter(part, progress)?);
        }
        Ok(Place::scattered(whole.variable, parts, whole.ty))
    }

    /// The locations that a type takes.
    fn location_count(&self, ty: Type) -> u32 {
        let types = &self.module.types;
        match types.kind(ty) {
            TypeKind::Array { element: part, .. } | TypeKind::Matrix { column: part, .. } => {
                self.module.part_count(ty).unwrap_or(1).saturating_mul(self.location_count(part))
            }
            TypeKind::Struct { .. } if !self.is_block(ty) => self.struct_location_count(ty),
            _ if types.shape(ty).is_some_and(|shape| shape.scalar.bits == 64 && shape.lanes > 2) => 2,
            _ => 1,
        }
    }

    /// It gives up at the most that any stage has, so that structs which share their members cannot make it slow.
    fn struct_location_count(&self, ty: Type) -> u32 {
        let mut count = 0u32;
        for member in self.module.types.members(ty) {
            count = count.saturating_add(self.location_count(member.ty).max(1));
            if count >= MAX_LOCATIONS {
                break;
            }
        }
        count
    }

    fn declare_whole(&mut self, varying: Varying) -> Result<Place> {
        let Varying { variable, ty, mut traits, .. } = varying;
        let element = self.module.types.innermost_element(ty);
        let is_block = self.is_block(element);
        if !is_block {
            traits = self.with_stated_interpolation(traits, variable, traits.location);
        }
        let is_input = self.is_input(variable);
        let is_sized_by_stage = self.is_sized_by_stage(variable);
        let own_type = if is_sized_by_stage { self.module.types.part(ty, 0).unwrap_or(ty) } else { ty };
        let name = self.varying_name(varying);
        let qualifiers = self.varying_qualifiers(variable, traits, element)?;
        let layout = if self.shares_location_with_other_kind(varying, own_type, &qualifiers) {
            self.hidden_layout(traits)?
        } else {
            self.varying_layout(variable, traits)?
        };
        let dimensions = if is_sized_by_stage {
            self.check_dimensions(ty)?;
            format!("[]{}", self.dimensions(own_type)?)
        } else {
            self.dimensions(ty)?.to_string()
        };
        let declared_type = if is_block {
            self.need(features::VARYING_BLOCKS)?;
            let members = self.varying_members(variable, element, traits.location)?;
            format!("{} {{\n{members}}}", self.block_title(element, &name))
        } else {
            let precision = if traits.is_relaxed && self.takes_precision(element) { "mediump " } else { "" };
            [precision, &self.type_name(element)?.base].concat()
        };
        let (section, direction) = if is_input { (Section::Inputs, "in") } else { (Section::Outputs, "out") };
        let order = u64::from(traits.location.unwrap_or(0)) << 32 | u64::from(traits.component.unwrap_or(0));
        self.declare_sorted(
            section,
            order,
            format!("{layout}{qualifiers}{direction} {declared_type} {name}{dimensions};"),
        );

        let effect = if is_input { Effect::None } else { Effect::Reads };
        let place = Place::new(variable, Expr::global(name, effect), ty);
        Ok(if is_block || is_sized_by_stage { place.with_form(Form::Parted) } else { place })
    }

    fn varying_name(&mut self, varying: Varying) -> Name {
        let location = varying.traits.location.unwrap_or(0);
        let is_input = self.is_input(varying.variable);
        if self.is_matched_by_name(varying.variable) {
            return self.matching_name(location, varying.traits.component.unwrap_or(0));
        }
        let stem = match (is_input, self.entry.model) {
            (true, _) => "in",
            (false, Model::Fragment) => "color",
            (false, _) => "out",
        };
        self.names.claim_or(varying.name, &format!("{stem}{location}"))
    }

    /// The name that both stages give to a location. No name from a shader starts like this.
    fn matching_name(&mut self, location: u32, component: u32) -> Name {
        match component {
            0 => self.names.claim(&format!("_varying{location}")),
            _ => self.names.claim(&format!("_varying{location}c{component}")),
        }
    }

    fn varying_members(&mut self, variable: Value, block: Type, mut location: Option<u32>) -> Result<String> {
        let module = self.module;
        let mut text = String::new();
        let fields = self.field_names(block);
        for (index, member) in module.types.members(block).iter().enumerate() {
            let mut traits = Traits::of_member(module, block, index);
            traits.is_invariant |= self.has_nested_decoration(member.ty, Decoration::Invariant);
            // The block as a whole says it.
            traits.is_patch = false;
            location = traits.location.or(location);
            let traits = self.with_stated_interpolation(self.effective(traits, variable), variable, location);
            location = location.map(|first| first.saturating_add(self.location_count(member.ty)));
            let layout = self.varying_layout(variable, traits)?;
            let qualifiers = self.varying_qualifiers(variable, traits, member.ty)?;
            let declaration = self.type_name(member.ty)?.declare(&fields[index]);
            text.extend(["    ", &layout, &qualifiers, self.member_precision(block, index), &declaration, ";\n"]);
        }
        Ok(text)
    }

    /// Notes what a varying puts into its locations, and tells whether one of them holds something of another kind.
    fn shares_location_with_other_kind(&mut self, varying: Varying, ty: Type, qualifiers: &str) -> bool {
        let Some(first) = varying.traits.location else { return false };
        let is_second_source = varying.traits.index.is_some_and(|index| index > 0);
        if is_second_source || self.is_matched_by_name(varying.variable) {
            return false;
        }
        let Ok(numeric) = self.numeric(self.module.types.innermost_element(ty)) else { return false };
        let kind =
            Tenant { component: numeric.scalar(), qualifiers: qualifiers.to_owned(), stream: varying.traits.stream };
        let is_input = self.is_input(varying.variable);
        let mut is_shared = false;
        for location in first..first.saturating_add(self.location_count(ty).min(MAX_LOCATIONS)) {
            let tenant = self.globals.tenants.0.entry((is_input, location)).or_insert_with(|| kind.clone());
            is_shared |= *tenant != kind;
        }
        is_shared
    }

    /// GLSL wants one type and one interpolation in each location, unless it is kept from knowing the location.
    fn hidden_layout(&mut self, traits: Traits) -> Result<String> {
        self.require_vulkan("varyings of different kinds in one location")?;
        let mut text = String::new();
        for (kind, number) in [(Decoration::Location, traits.location), (Decoration::Component, traits.component)] {
            if let Some(number) = number {
                text.push_str(&self.intrinsic_decoration(kind, Some(number)));
            }
        }
        Ok(text + &layout_qualifier(&traits.capture_entries()))
    }

    fn varying_layout(&mut self, variable: Value, traits: Traits) -> Result<String> {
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

    pub(super) fn need_for_capture(&mut self, traits: Traits) -> Result<()> {
        if traits.stream.is_some() {
            self.need(features::STREAMS)?;
        }
        if traits.capture_buffer.or(traits.capture_offset).is_some() {
            self.need(features::ENHANCED_LAYOUTS)?;
        }
        Ok(())
    }

    /// The words between the layout and `in` or `out`, in the order that the oldest versions want.
    fn varying_qualifiers(&mut self, variable: Value, traits: Traits, ty: Type) -> Result<String> {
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
    fn with_stated_interpolation(&self, mut traits: Traits, variable: Value, location: Option<u32>) -> Traits {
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
