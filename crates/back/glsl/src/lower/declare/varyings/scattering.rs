//! Takes a struct apart into one varying for each member. That is needed where GLSL allows no struct, and where the
//! members have decorations that only a varying can have.

use relume_ir::spirv::Decoration;
use relume_ir::{Error, Result, Type};

use super::Varying;
use crate::lower::declare::varying_traits::Traits;
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;

/// The most parts of one variable, with the structs and arrays among them.
const MAX_PARTS: u32 = 1024;

/// What a member of a struct cannot say for itself.
const OF_VARYINGS_ONLY: [Decoration; 6] = [
    Decoration::Location,
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
    Decoration::PerVertexKHR,
];

/// How far the scattering of one variable has come.
struct Scattering {
    next_location: u32,
    parts: u32,
}

impl Lowering<'_> {
    pub(super) fn declare_whole_or_scattered(&mut self, varying: Varying) -> Result<Place> {
        if self.must_scatter(varying) {
            self.scatter(varying, &mut Scattering { next_location: 0, parts: 0 })
        } else {
            self.declare_whole(varying)
        }
    }

    fn must_scatter(&mut self, varying: Varying) -> bool {
        let types = &self.module.types;
        let element = types.innermost_element(varying.ty);
        let is_array = self.is_array(varying.ty);
        if !self.is_struct(element) {
            // GLSL ES has no arrays of attributes.
            let is_attribute = self.faces_the_api(varying.variable) && self.is_input(varying.variable);
            return is_array && is_attribute && self.profile().is_embedded();
        }
        if self.is_sized_by_stage(varying.variable) {
            return false;
        }
        let allows_structs = !self.faces_the_api(varying.variable) && self.has(features::VARYING_BLOCKS);
        if !allows_structs || self.has_nested_decoration(element, Decoration::Component) {
            return true;
        }
        if is_array && self.has_nested_decoration(element, Decoration::Location) {
            return true;
        }
        // The members of a block can have qualifiers of their own, and those of a struct cannot.
        if self.is_block(element) {
            return types.members(element).iter().any(|member| self.has_qualified_members(member.ty));
        }
        self.has_qualified_members(element)
    }

    fn has_qualified_members(&mut self, ty: Type) -> bool {
        OF_VARYINGS_ONLY.iter().any(|&kind| self.has_nested_decoration(ty, kind))
    }

    fn scatter(&mut self, whole: Varying, progress: &mut Scattering) -> Result<Place> {
        let module = self.module;
        progress.next_location = whole.traits.location.unwrap_or(progress.next_location);
        progress.parts += 1;
        if progress.parts > MAX_PARTS {
            return Err(Error::limit(format!("a varying has more than {MAX_PARTS} parts")));
        }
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
            let part = Varying {
                variable: whole.variable,
                name: &self.part_name(whole, index),
                ty: module.types.part(whole.ty, index).unwrap_or(Type::VOID),
                traits: self.part_traits(whole, index),
            };
            parts.push(self.scatter(part, progress)?);
        }
        Ok(Place::scattered(whole.variable, parts, whole.ty))
    }

    fn part_name(&mut self, whole: Varying, index: u32) -> String {
        if self.is_struct(whole.ty) {
            format!("{}_{}", whole.name, self.field_names(whole.ty)[index as usize])
        } else {
            format!("{}_{index}", whole.name)
        }
    }

    fn part_traits(&self, whole: Varying, index: u32) -> Traits {
        let own = if self.is_struct(whole.ty) {
            Traits::of_member(self.module, whole.ty, index as usize)
        } else {
            Traits { component: whole.traits.component, ..Traits::default() }
        };
        self.effective(own.within(whole.traits), whole.variable)
    }
}
