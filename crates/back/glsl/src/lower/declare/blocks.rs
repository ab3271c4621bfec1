//! Uniform, storage and push constant blocks, and buffer references.

use std::ops::Range;

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Error, Result, Type, Value};

use super::memory_qualifiers::MemoryQualifiers;
use super::{Section, layout_qualifier};
use crate::lower::addresses::REFERENT;
use crate::lower::layout::{BlockLayout, Packing, VEC4_BYTES, WORD_BYTES};
use crate::lower::place::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::names::legal;
use crate::profile::features;
use crate::syntax::{Effect, Expr, Name};

/// How the code names a block and its members.
struct Naming {
    /// What follows the closing brace, with a space before it.
    instance: String,
    fields: Vec<Name>,
    place: Place,
}

impl Lowering<'_> {
    pub(in crate::lower) fn is_block(&self, ty: Type) -> bool {
        self.module.find_decoration(self.module.types.attrs(ty), None, Decoration::Block).is_some()
    }

    pub(in crate::lower) fn is_uniform_buffer(&self, block: Type, class: StorageClass) -> bool {
        match class {
            StorageClass::Uniform => {
                self.module.find_decoration(self.module.types.attrs(block), None, Decoration::BufferBlock).is_none()
            }
            StorageClass::PushConstant => self.is_opengl(),
            _ => false,
        }
    }

    pub(super) fn declare_block(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        let block = self.module.types.innermost_element(self.pointee(variable)?);
        if self.module.types.members(block).is_empty() {
            return Err(self.inexpressible_until_inlined("a buffer that is not a struct with members"));
        }
        self.admit_decorations(self.module.types.attrs(block))?;
        let is_uniform = self.is_uniform_buffer(block, class);
        let is_constant = is_uniform || class == StorageClass::PushConstant;
        let is_storage = !is_constant && class != StorageClass::ShaderRecordBufferKHR;
        let layout = self.block_layout(block, is_uniform)?;
        let qualifier = self.block_qualifier(variable, class, layout.packing, is_uniform)?;

        let mut access = None;
        if is_storage {
            self.need(features::STORAGE_BUFFERS)?;
            access = Some(self.variable_qualifiers(variable) | self.common_qualifiers(block));
        }
        let Naming { instance, fields, place } = self.name_block(variable, block, is_storage)?;
        let members = self.block_members(block, &layout, &fields, access)?;
        let title = self.resource_block_title(block, &instance);
        let access = access.unwrap_or_default().text();
        let keyword = if is_constant { "uniform" } else { "buffer" };
        let text = format!("{qualifier}{access}{keyword} {title} {{\n{members}}}{instance};");
        self.declare_sorted(Section::Blocks, self.binding_order(variable), text);
        self.places.insert(variable, place);
        Ok(())
    }

    fn block_qualifier(
        &mut self,
        variable: Value,
        class: StorageClass,
        packing: Packing,
        is_uniform: bool,
    ) -> Result<String> {
        let mut entries = Vec::from_iter(self.packing_entry(packing, is_uniform));
        match class {
            StorageClass::PushConstant if !self.is_opengl() => entries.insert(0, "push_constant".to_owned()),
            StorageClass::ShaderRecordBufferKHR => entries.insert(0, self.ray_name("shaderRecord").into()),
            _ => return self.resource_layout(variable, entries),
        }
        Ok(layout_qualifier(&entries))
    }

    fn name_block(&mut self, variable: Value, block: Type, is_storage: bool) -> Result<Naming> {
        let module = self.module;
        let ty = self.pointee(variable)?;
        let effect = if is_storage { Effect::Reads } else { Effect::None };
        let members = module.types.members(block);
        let has_named_members = members.iter().all(|member| legal(&module.symbols[member.name]).is_some());
        // In OpenGL, the members of a block without an instance would clash with those of another stage.
        let is_anonymous =
            ty == block && has_named_members && legal(module.name_of(variable)).is_none() && !self.is_opengl();
        if is_anonymous {
            let fields: Vec<Name> = self.field_names(block).iter().map(|field| self.names.claim(field)).collect();
            let mut parts = Vec::new();
            for (field, member) in fields.iter().zip(members) {
                parts.push(Place::new(variable, Expr::global(field.clone(), effect), member.ty));
            }
            return Ok(Naming { instance: String::new(), fields, place: Place::scattered(variable, parts, ty) });
        }
        let name = self.instance_name(variable, block, if is_storage { "buffer" } else { "uniforms" });
        Ok(Naming {
            instance: format!(" {name}{}", self.descriptor_dimensions(ty)?),
            fields: self.field_names(block).to_vec(),
            place: Place::new(variable, Expr::global(name, effect), ty).with_form(Form::Parted),
        })
    }

    /// Several views of one buffer have one name. The later ones are told apart by what they hold, as in `u1_vec4`.
    fn instance_name(&mut self, variable: Value, block: Type, kind: &str) -> Name {
        let types = &self.module.types;
        let name = self.resource_name(variable, kind);
        if let [only] = types.members(block)
            && self.names.is_taken(&name)
            && let Ok(element) = self.numeric(types.innermost_element(only.ty))
        {
            return self.names.claim_or(&format!("{name}_{}", element.name().trim_end_matches("_t")), kind);
        }
        self.names.claim(&name)
    }

    /// OpenGL takes blocks of one name in two stages to be the same, so there the name ends in that of the stage.
    fn resource_block_title(&mut self, block: Type, instance: &str) -> Name {
        let title = self.block_title(block, instance);
        match self.linked_stage_name() {
            Some(stage) => self.names.claim(&format!("{}_{stage}", title.trim_end_matches('_'))),
            None => title,
        }
    }

    /// The name of a block, which is not that of its instance.
    pub(super) fn block_title(&mut self, block: Type, instance: &str) -> Name {
        let instance = instance.split('[').next().unwrap_or_default().trim().trim_end_matches('_');
        match self.source_name(block) {
            Some(name) if name != instance => self.names.claim(&name),
            _ if instance.is_empty() => self.names.claim("Block"),
            _ => self.names.claim(&format!("{instance}_block")),
        }
    }

    /// The word for a packing, unless it goes without saying.
    fn packing_entry(&mut self, packing: Packing, is_uniform: bool) -> Option<String> {
        if packing == Packing::Scalar || (packing == Packing::Std430 && is_uniform) {
            self.require("GL_EXT_scalar_block_layout");
        }
        let usual = if is_uniform { Packing::Std140 } else { Packing::Std430 };
        if packing == usual && !self.is_opengl() {
            return None;
        }
        Some(format!("{packing:?}").to_lowercase())
    }

    /// `access` is what the block as a whole has, if it is one that takes memory qualifiers.
    fn block_members(
        &mut self,
        block: Type,
        layout: &BlockLayout,
        fields: &[Name],
        access: Option<MemoryQualifiers>,
    ) -> Result<String> {
        let members = self.module.types.members(block);
        let mut text = String::new();
        for member in &layout.members {
            let mut entries = Vec::new();
            match &member.gap {
                Some(gap) if self.has(features::MEMBER_OFFSETS) => entries.push(format!("offset = {}", gap.end)),
                Some(gap) => fill_gap(gap.clone(), &mut text),
                None => {}
            }
            if member.is_row_major {
                entries.push("row_major".to_owned());
            }
            let own_access = match access {
                Some(common) => self.member_qualifiers(block, member.index).difference(common).text(),
                None => String::new(),
            };
            let precision = self.member_precision(block, member.index);
            let declaration = self.type_name(members[member.index].ty)?.declare(&fields[member.index]);
            text.extend(["    ", &layout_qualifier(&entries), &own_access, precision, &declaration, ";\n"]);
        }
        Ok(text)
    }

    /// Announces a buffer reference. Its members come later, as they may lead back to it.
    pub(super) fn name_reference(&mut self, pointer: Type) -> Result<Name> {
        self.require_vulkan("a buffer reference")?;
        self.require("GL_EXT_buffer_reference");
        let (_, pointee) =
            self.module.types.pointee(pointer).ok_or_else(|| Error::internal("a reference is no pointer"))?;
        if let Some(known) = self.globals.types.references.get(&pointee) {
            return Ok(known.clone());
        }
        let wish = match (self.source_name(pointee), self.numeric(pointee)) {
            (Some(name), _) if self.is_block(pointee) => name.to_string(),
            (Some(name), _) => format!("{}_ref", name.trim_end_matches('_')),
            (None, Ok(numeric)) => format!("{}_ref", numeric.name()),
            (None, Err(_)) => "Reference".to_owned(),
        };
        let name = self.names.claim(&wish);
        self.declare(Section::Definitions, format!("layout(buffer_reference) buffer {name};"));
        self.globals.types.references.insert(pointee, name.clone());
        self.globals.types.undefined_references.push((pointee, name.clone()));
        Ok(name)
    }

    pub(super) fn define_references(&mut self) -> Result<()> {
        while let Some((pointee, name)) = self.globals.types.undefined_references.pop() {
            self.define_reference(pointee, &name)?;
        }
        Ok(())
    }

    fn define_reference(&mut self, pointee: Type, name: &str) -> Result<()> {
        self.admit_decorations(self.module.types.attrs(pointee))?;
        let layout = self.block_layout(pointee, false)?;
        let mut entries =
            vec!["buffer_reference".to_owned(), format!("buffer_reference_align = {}", layout.scalar_size)];
        entries.extend(self.packing_entry(layout.packing, false));
        let mut access = MemoryQualifiers::for_accesses(self.survey.accesses_in(StorageClass::PhysicalStorageBuffer));
        let members = if self.is_struct(pointee) {
            access |= self.common_qualifiers(pointee);
            let fields = self.field_names(pointee);
            self.block_members(pointee, &layout, &fields, Some(access))?
        } else {
            access |= self.nested_qualifiers(pointee);
            format!("    {};\n", self.type_name(pointee)?.declare(REFERENT))
        };
        if members.is_empty() {
            return Err(inexpressible("a buffer reference to a struct without members"));
        }
        let text = format!("{}{}buffer {name} {{\n{members}}};", layout_qualifier(&entries), access.text());
        self.declare(Section::References, text);
        Ok(())
    }
}

/// Declares members that take up some bytes of a block: single words at the ends, and an array of rows between.
fn fill_gap(gap: Range<u64>, text: &mut String) {
    let mut offset = gap.start.next_multiple_of(WORD_BYTES);
    while offset < gap.end {
        let rows = (gap.end - offset) / VEC4_BYTES;
        if rows > 0 && offset.is_multiple_of(VEC4_BYTES) {
            text.push_str(&format!("    uvec4 _pad{offset}[{rows}];\n"));
            offset += rows * VEC4_BYTES;
        } else {
            text.push_str(&format!("    uint _pad{offset};\n"));
            offset += WORD_BYTES;
        }
    }
}
