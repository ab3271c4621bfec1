//! Inputs and outputs that have a location.

mod qualifiers;
mod scattering;

use relume_ir::spirv::{Decoration, ExecutionMode, ExecutionModel as Model, StorageClass};
use relume_ir::{Result, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::Section;
use super::varying_traits::Traits;
use crate::lower::Lowering;
use crate::lower::place::{Form, Place};
use crate::profile::features;
use crate::syntax::{Effect, Expr, Name, Numeric};

/// More locations than any device has.
const MAX_LOCATIONS: u32 = 128;

/// What all varyings in one location must agree on.
#[derive(Clone, PartialEq)]
struct Tenant {
    component: Numeric,
    qualifiers: String,
    stream: Option<u32>,
}

/// The first varying at each location.
#[derive(Default)]
pub struct Tenants {
    inputs: FxHashMap<u32, Tenant>,
    outputs: FxHashMap<u32, Tenant>,
}

/// A variable, or a part of a scattered one.
#[derive(Clone, Copy)]
struct Varying<'a> {
    variable: Value,
    /// Its name in the source.
    name: &'a str,
    ty: Type,
    traits: Traits,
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
        let place = self.declare_whole_or_scattered(varying)?;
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
        let end = first.saturating_add(self.location_count(ty).min(MAX_LOCATIONS));
        let is_input = self.is_input(varying.variable);
        let tenants = if is_input { &mut self.globals.tenants.inputs } else { &mut self.globals.tenants.outputs };
        let mut is_shared = false;
        for location in first..end {
            let tenant = tenants.entry(location).or_insert_with(|| kind.clone());
            is_shared |= *tenant != kind;
        }
        is_shared
    }
}
