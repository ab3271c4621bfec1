//! Where resources are bound.
//!
//! Vulkan's sets and bindings are written as they are. OpenGL has one row of numbers for each kind of resource, and an
//! array takes one number for each element. What has no room at its own number gets spare ones, after all others.

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Error, ErrorKind, Result, TypeKind, Value};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::layout_qualifier;
use crate::lower::{Lowering, is_storage_image};
use crate::names::legal;
use crate::profile::features;
use crate::syntax::Name;

/// A row of OpenGL's binding numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BindingSpace {
    Textures,
    Images,
    UniformBlocks,
    StorageBlocks,
}

impl BindingSpace {
    pub fn is_storage(self) -> bool {
        matches!(self, Self::Images | Self::StorageBlocks)
    }
}

#[derive(Default)]
pub struct Bindings {
    /// OpenGL's first binding of each variable.
    numbers: FxHashMap<Value, u32>,
    /// The first number after those of all textures and images.
    spare_for_textures: u32,
    /// The first number after those of all blocks.
    spare_for_blocks: u32,
}

impl Lowering<'_> {
    fn set_and_binding(&self, variable: Value) -> (u32, u32) {
        let number = |kind| self.module.decoration(variable, kind).unwrap_or(0);
        (number(Decoration::DescriptorSet), number(Decoration::Binding))
    }

    pub(super) fn binding_order(&self, variable: Value) -> u64 {
        let (set, binding) = self.set_and_binding(variable);
        u64::from(set) << 32 | u64::from(binding)
    }

    pub(in crate::lower) fn binding_space(&self, variable: Value) -> BindingSpace {
        let types = &self.module.types;
        let Some((class, ty)) = types.pointee(self.module.values.ty(variable)) else { return BindingSpace::Textures };
        let element = types.innermost_element(ty);
        match types.kind(element) {
            TypeKind::Struct { .. } if self.is_uniform_buffer(element, class) => BindingSpace::UniformBlocks,
            TypeKind::Struct { .. } => BindingSpace::StorageBlocks,
            TypeKind::Image(image) if is_storage_image(image) => BindingSpace::Images,
            _ => BindingSpace::Textures,
        }
    }

    /// How many of OpenGL's numbers a variable takes.
    fn binding_count(&self, variable: Value) -> Result<u32> {
        let mut ty = self.pointee(variable)?;
        let mut count = 1u32;
        while let TypeKind::Array { element, length } = self.module.types.kind(ty) {
            let length = self.module.values.literal_bits(self.module.values.resolve(length));
            count = count.saturating_mul(self.module.part_count(ty).unwrap_or(length as u32));
            ty = element;
        }
        Ok(count)
    }

    /// Gives OpenGL's numbers to the variables that have a binding.
    pub(super) fn place_resources(&mut self) -> Result<()> {
        if !self.is_opengl() {
            return Ok(());
        }
        let module = self.module;
        let variables = module.global_variables().map(|(variable, _)| variable);
        let bound: Vec<Value> =
            variables.filter(|&variable| module.is_decorated(variable, Decoration::Binding)).collect();
        let last_set = bound.iter().map(|&variable| self.set_and_binding(variable).0).max().unwrap_or(0);
        let mut taken = Vec::new();
        for &variable in &bound {
            let number = self.flat_binding(variable, last_set)?;
            let end = number.saturating_add(self.binding_count(variable)?);
            let spare = self.next_spare(variable);
            *spare = end.max(*spare);
            self.globals.bindings.numbers.insert(variable, number);
            if !self.is_sampler(self.pointee(variable)?) {
                taken.push((self.binding_space(variable), number));
            }
        }
        taken.sort_unstable();
        for variable in bound {
            self.move_if_overlapping(variable, &taken)?;
        }
        Ok(())
    }

    fn flat_binding(&self, variable: Value, last_set: u32) -> Result<u32> {
        let (set, binding) = self.set_and_binding(variable);
        let per_set = self.options.bindings_per_set;
        let fits_set = binding < per_set || set == last_set;
        match set.checked_mul(per_set).and_then(|first| first.checked_add(binding)) {
            Some(number) if fits_set => Ok(number),
            _ => {
                let cause = format!("binding {binding} of set {set} does not fit {per_set} bindings for each set");
                Err(Error::new(ErrorKind::Options, cause))
            }
        }
    }

    /// Moves an array that would reach the number of another resource.
    fn move_if_overlapping(&mut self, variable: Value, taken: &[(BindingSpace, u32)]) -> Result<()> {
        let space = self.binding_space(variable);
        let first = self.globals.bindings.numbers[&variable];
        let end = first.saturating_add(self.binding_count(variable)?);
        let next = taken.get(taken.partition_point(|&other| other <= (space, first)));
        let overlaps = next.is_some_and(|&other| other < (space, end));
        if !overlaps || self.is_sampler(self.pointee(variable)?) {
            return Ok(());
        }
        let number = self.spare_binding(variable)?;
        self.globals.bindings.numbers.insert(variable, number);
        let (set, binding) = self.set_and_binding(variable);
        self.notices.push(format!(
            "bind the array at binding {binding} of set {set} from OpenGL's binding {number} on: \
             from {first} on it would overlap another resource"
        ));
        Ok(())
    }

    fn next_spare(&mut self, variable: Value) -> &mut u32 {
        if self.module.storage_class(variable) == Some(StorageClass::UniformConstant) {
            &mut self.globals.bindings.spare_for_textures
        } else {
            &mut self.globals.bindings.spare_for_blocks
        }
    }

    fn spare_binding(&mut self, variable: Value) -> Result<u32> {
        let count = self.binding_count(variable)?;
        let spare = self.next_spare(variable);
        let number = *spare;
        *spare = number.saturating_add(count);
        Ok(number)
    }

    /// The layout qualifier of a resource: where it is bound, and then `entries`. In OpenGL, only the first
    /// declaration of a variable has the variable's own number.
    pub(super) fn resource_layout(&mut self, variable: Value, mut entries: Vec<String>) -> Result<String> {
        if !self.is_opengl() {
            let (set, binding) = self.set_and_binding(variable);
            entries.splice(..0, [format!("set = {set}"), format!("binding = {binding}")]);
            return Ok(layout_qualifier(&entries));
        }
        let number = match self.globals.bindings.numbers.remove(&variable) {
            Some(number) => number,
            None => self.spare_binding(variable)?,
        };
        if !self.has(features::BINDINGS) {
            // The host binds it by its name.
            return Ok(format!("/* binding = {number} */ {}", layout_qualifier(&entries)));
        }
        entries.insert(0, format!("binding = {number}"));
        Ok(layout_qualifier(&entries))
    }

    /// The name of a resource in the source, or else one that tells its binding.
    pub(super) fn resource_name(&self, variable: Value, kind: &str) -> Name {
        if let Some(name) = legal(self.module.name_of(variable)) {
            return name;
        }
        if !self.module.is_decorated(variable, Decoration::Binding) {
            return "constants".into();
        }
        match self.set_and_binding(variable) {
            (0, binding) => format_smolstr!("{kind}{binding}"),
            (set, binding) => format_smolstr!("{kind}{set}_{binding}"),
        }
    }
}
