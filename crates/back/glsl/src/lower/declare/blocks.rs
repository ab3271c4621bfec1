//! Uniform, storage and push constant blocks, and buffer references.

use std::rc::Rc;

use relume_ir::analysis::Volatility;
use relume_ir::spirv::{Decoration, ImageOperands, MemoryAccess, MemoryModel, StorageClass};
use relume_ir::{Attrs, Error, Op, Result, Type, TypeKind, Value};

use super::layout::{BlockLayout, Packing};
use super::{Section, layout_qualifier};
use crate::lower::places::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::names::legal;
use crate::syntax::{Effect, Expr, Name};

/// The only member of a buffer reference to something other than a struct.
pub const REFERENT: &str = "value";

const MEMORY_QUALIFIERS: [(Decoration, &str); 5] = [
    (Decoration::Coherent, "coherent "),
    (Decoration::Volatile, "volatile "),
    (Decoration::Restrict, "restrict "),
    (Decoration::NonWritable, "readonly "),
    (Decoration::NonReadable, "writeonly "),
];

/// A set of [`MEMORY_QUALIFIERS`].
#[derive(Clone, Copy, Default)]
pub struct Qualifiers([bool; MEMORY_QUALIFIERS.len()]);

impl Qualifiers {
    fn combine(self, other: Self, how: impl Fn(bool, bool) -> bool) -> Self {
        Self(std::array::from_fn(|index| how(self.0[index], other.0[index])))
    }

    pub fn text(self) -> String {
        MEMORY_QUALIFIERS.iter().zip(self.0).filter(|(_, is_set)| *is_set).map(|((_, word), _)| *word).collect()
    }
}

impl Lowering<'_> {
    pub(super) fn qualifiers(&self, attrs: Attrs, member: Option<u16>) -> Qualifiers {
        Qualifiers(MEMORY_QUALIFIERS.map(|(kind, _)| {
            (kind == Decoration::Coherent && self.globals.is_all_coherent)
                || (kind == Decoration::Volatile && self.globals.is_all_volatile)
                || self.module.find_decoration(attrs, member, kind).is_some()
        }))
    }

    pub(super) fn survey_accesses(&mut self) {
        self.globals.volatility = Volatility::of(self.module);
        self.globals.is_all_volatile = self.has_access(MemoryAccess::VOLATILE, ImageOperands::VOLATILE_TEXEL);
        self.globals.is_all_coherent = self.globals.is_all_volatile
            || self.has_access(MemoryAccess::NON_PRIVATE_POINTER, ImageOperands::NON_PRIVATE_TEXEL);
    }

    /// Whether an access to a buffer or an image has such a bit, under the Vulkan memory model.
    fn has_access(&self, of_memory: MemoryAccess, of_images: ImageOperands) -> bool {
        let values = &self.module.values;
        let has_bit = |inst: Value| {
            let mask = match values.op(inst) {
                Op::Load | Op::Store | Op::CopyMemory => of_memory.bits(),
                Op::ImageRead | Op::ImageWrite => of_images.bits(),
                _ => return false,
            };
            let class = values.ids(inst).first().and_then(|&pointer| self.module.types.pointee(values.ty(pointer)));
            values.literals(inst).first().is_some_and(|&given| given & mask != 0)
                && class.is_none_or(|(class, _)| class != StorageClass::Workgroup)
        };
        self.module.memory_model == MemoryModel::Vulkan
            && self.module.defined_functions().any(|(_, function)| function.insts().any(has_bit))
    }

    pub(super) fn is_uniform_buffer(&self, block: Type, class: StorageClass) -> bool {
        let is_storage =
            self.module.find_decoration(self.module.types.attrs(block), None, Decoration::BufferBlock).is_some();
        (class == StorageClass::Uniform && !is_storage) || (class == StorageClass::PushConstant && self.is_opengl())
    }

    pub(super) fn declare_block(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        let module = self.module;
        let ty = self.pointee(variable)?;
        let block = module.types.innermost_element(ty);
        if module.types.members(block).is_empty() {
            return Err(inexpressible("a buffer that is not a struct with members"));
        }
        let is_uniform = self.is_uniform_buffer(block, class);
        let is_constant = is_uniform || class == StorageClass::PushConstant;
        let layout = self.block_layout(block, is_uniform)?;
        let mut entries = match class {
            StorageClass::PushConstant if self.is_opengl() => {
                vec![format!("binding = {}", self.spare_binding(variable)?)]
            }
            StorageClass::PushConstant => vec!["push_constant".to_owned()],
            StorageClass::ShaderRecordBufferKHR => vec![self.ray_name("shaderRecord").into()],
            _ => self.binding(variable)?,
        };
        entries.extend(self.packing_entry(layout.packing, is_uniform));
        let is_storage = !is_constant && class != StorageClass::ShaderRecordBufferKHR;
        let access = is_storage.then(|| self.block_qualifiers(block, module.values[variable].attrs));
        let effect = if is_storage { Effect::Reads } else { Effect::None };

        let has_named_members =
            module.types.members(block).iter().all(|member| legal(&module.symbols[member.name]).is_some());
        let is_anonymous = ty == block && has_named_members && legal(module.name_of(variable)).is_none();
        let mut fields = self.field_names(block);
        let (instance, place) = if is_anonymous {
            fields = fields.iter().map(|field| self.names.claim(field)).collect();
            (
                String::new(),
                Place::new(variable, Expr::default(), ty).with_form(Form::Anonymous(fields.clone(), effect)),
            )
        } else {
            let name = self.instance_name(variable, block, if is_storage { "buffer" } else { "uniforms" });
            let instance = format!(" {name}{}", self.descriptor_dimensions(ty)?);
            (instance, Place::new(variable, Expr::global(name, effect), ty).with_form(Form::Parted))
        };
        let members = self.block_members(block, &layout, &fields, access)?;
        let title = self.block_title(block, &instance);
        let access = access.unwrap_or_default().text();
        let keyword = if is_constant { "uniform" } else { "buffer" };
        let text = format!("{}{access}{keyword} {title} {{\n{members}}}{instance};", layout_qualifier(&entries));
        self.declare_sorted(Section::Blocks, self.binding_order(variable), text);
        self.places.insert(variable, place);
        Ok(())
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

    /// The name of a block, which is not that of its instance.
    pub(super) fn block_title(&mut self, block: Type, instance: &str) -> Name {
        let instance = instance.split('[').next().unwrap_or_default().trim().trim_end_matches('_');
        match self.source_name(block) {
            Some(name) if name != instance => self.names.claim(&name),
            _ if instance.is_empty() => self.names.claim("Block"),
            _ => self.names.claim(&format!("{instance}_block")),
        }
    }

    fn packing_entry(&mut self, packing: Packing, is_uniform: bool) -> Option<String> {
        if packing == Packing::Scalar || (packing == Packing::Std430 && is_uniform) {
            self.require("GL_EXT_scalar_block_layout");
        }
        let is_default = !self.is_opengl() && packing == if is_uniform { Packing::Std140 } else { Packing::Std430 };
        (!is_default).then(|| format!("{packing:?}").to_lowercase())
    }

    /// The qualifiers of a variable, with those that all members of its block have.
    fn block_qualifiers(&self, block: Type, variable: Attrs) -> Qualifiers {
        let types = &self.module.types;
        let members =
            (0..types.members(block).len()).map(|index| self.qualifiers(types.attrs(block), Some(index as u16)));
        let common = members.reduce(|all, member| all.combine(member, |a, b| a && b)).unwrap_or_default();
        common.combine(self.qualifiers(variable, None), |a, b| a || b)
    }

    fn block_members(
        &mut self,
        block: Type,
        layout: &BlockLayout,
        fields: &Rc<[Name]>,
        access: Option<Qualifiers>,
    ) -> Result<String> {
        let types = &self.module.types;
        let mut text = String::new();
        for member in &layout.members {
            let mut entries = Vec::from_iter(member.offset.map(|offset| format!("offset = {offset}")));
            entries.extend(member.is_row_major.then(|| "row_major".to_owned()));
            let own = self.qualifiers(types.attrs(block), Some(member.index as u16));
            let own = access.map(|all| own.combine(all, |own, all| own && !all)).unwrap_or_default();
            let declaration = self.type_name(types.members(block)[member.index].ty)?.declare(&fields[member.index]);
            text.extend(["    ", &layout_qualifier(&entries), &own.text(), &declaration, ";\n"]);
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
        let is_block = self.module.find_decoration(self.module.types.attrs(pointee), None, Decoration::Block).is_some();
        let wish = match (self.source_name(pointee), self.numeric(pointee)) {
            (Some(name), _) if is_block => name.to_string(),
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
            let layout = self.block_layout(pointee, false)?;
            let mut entries =
                vec!["buffer_reference".to_owned(), format!("buffer_reference_align = {}", layout.scalar_size)];
            entries.extend(self.packing_entry(layout.packing, false));
            let access = self.block_qualifiers(pointee, Attrs::NONE);
            let members = if matches!(self.module.types.kind(pointee), TypeKind::Struct { .. }) {
                let fields = self.field_names(pointee);
                self.block_members(pointee, &layout, &fields, Some(access))?
            } else {
                format!("    {};\n", self.type_name(pointee)?.declare(REFERENT))
            };
            let text = format!("{}{}buffer {name} {{\n{members}}};", layout_qualifier(&entries), access.text());
            self.declare(Section::References, text);
        }
        Ok(())
    }
}
