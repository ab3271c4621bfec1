//! Inputs, outputs, and the global variables that are no resources.

use relume_ir::spirv::{Decoration, ExecutionModel as Model, StorageClass};
use relume_ir::{Attrs, Op, Result, ScalarKind, Type, TypeKind, Value};

use super::{Section, layout_qualifier};
use crate::lower::places::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::print;
use crate::syntax::{Effect, Expr, Name, Numeric};

/// More locations than any device has.
const MAX_SHARED_ROWS: u32 = 128;

/// The first two say where a varying lies.
const LAYOUT_ENTRIES: [(Decoration, &str); 7] = [
    (Decoration::Location, "location"),
    (Decoration::Component, "component"),
    (Decoration::Index, "index"),
    (Decoration::Stream, "stream"),
    (Decoration::XfbBuffer, "xfb_buffer"),
    (Decoration::XfbStride, "xfb_stride"),
    (Decoration::Offset, "xfb_offset"),
];

const INTERPOLATIONS: [(Decoration, &str); 4] = [
    (Decoration::Flat, "flat "),
    (Decoration::NoPerspective, "noperspective "),
    (Decoration::Centroid, "centroid "),
    (Decoration::Sample, "sample "),
];

impl Lowering<'_> {
    pub(super) fn declare_varying(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        let module = self.module;
        let ty = self.pointee(variable)?;
        let element = module.types.innermost_element(ty);
        let attrs = module.values[variable].attrs;
        if module.built_in(variable).is_some() || self.member_built_in(element, 0).is_some() {
            return Ok(());
        }
        let is_input = class == StorageClass::Input;
        let (section, direction, effect) =
            if is_input { (Section::Inputs, "in", Effect::None) } else { (Section::Outputs, "out", Effect::Reads) };
        let [location, component] =
            [Decoration::Location, Decoration::Component].map(|kind| module.decoration(variable, kind));
        let name = self.varying_name(variable, direction, location.unwrap_or(0));
        let is_per_vertex = self.is_sized_by_stage(variable, element, is_input);
        let interpolation = self.interpolation(attrs, None, element, is_input);
        let own_type = if is_per_vertex { module.types.part(ty, 0).unwrap_or(ty) } else { ty };
        let is_second_source = module.decoration(variable, Decoration::Index).is_some_and(|index| index > 0);
        let is_misfit =
            !is_second_source && location.is_some_and(|at| self.occupy((class, at), own_type, &interpolation));
        let layout =
            if is_misfit { self.misfit_layout(attrs)? } else { self.varying_layout(attrs, None, &LAYOUT_ENTRIES) };
        let mut qualifiers = layout + &interpolation;
        let mut dimensions = self.dimensions(ty)?;
        if is_per_vertex {
            dimensions =
                dimensions.split_once(']').map_or(dimensions.clone(), |(_, inner)| format!("[]{inner}").into());
        }
        let is_block = module.find_decoration(module.types.attrs(element), None, Decoration::Block).is_some();
        let is_parted = is_block || dimensions.starts_with("[]");
        let declaration = if is_block {
            if !qualifiers.contains("patch") && self.has_patch_members(element) {
                qualifiers.push_str("patch ");
            }
            let members = self.varying_members(element, is_input)?;
            format!("{} {{\n{members}}}", self.block_title(element, &name))
        } else {
            self.type_name(element)?.base.into()
        };
        let order = u64::from(location.unwrap_or(0)) << 32 | u64::from(component.unwrap_or(0));
        self.declare_sorted(section, order, format!("{qualifiers}{direction} {declaration} {name}{dimensions};"));
        let place = Place::new(variable, Expr::global(name, effect), ty);
        self.places.insert(variable, if is_parted { place.with_form(Form::Parted) } else { place });
        Ok(())
    }

    fn varying_name(&mut self, variable: Value, direction: &str, location: u32) -> Name {
        // DXC calls them `in.var.TEXCOORD0`.
        let name = self.module.name_of(variable).replacen(".var.", "_", 1);
        let is_color = self.entry.model == Model::Fragment && direction == "out";
        self.names
            .claim_or(&name, &if is_color { format!("color{location}") } else { format!("{direction}{location}") })
    }

    fn has_patch_members(&self, block: Type) -> bool {
        self.module.find_decoration(self.module.types.attrs(block), Some(0), Decoration::Patch).is_some()
    }

    /// Whether the outer dimension is one for each vertex, whose length GLSL takes from the stage.
    fn is_sized_by_stage(&self, variable: Value, element: Type, is_input: bool) -> bool {
        let is_patch = self.module.is_decorated(variable, Decoration::Patch) || self.has_patch_members(element);
        match self.entry.model {
            Model::TessellationControl => !is_patch,
            Model::TessellationEvaluation => is_input && !is_patch,
            Model::Geometry => is_input,
            Model::MeshEXT => !is_input,
            _ => self.module.is_decorated(variable, Decoration::PerVertexKHR),
        }
    }

    fn varying_members(&mut self, block: Type, is_input: bool) -> Result<String> {
        let types = &self.module.types;
        let mut text = String::new();
        for (index, (member, field)) in types.members(block).iter().zip(&*self.field_names(block)).enumerate() {
            let attrs = types.attrs(block);
            let index = Some(index as u16);
            let qualifiers = self.varying_layout(attrs, index, &LAYOUT_ENTRIES)
                + &self.interpolation(attrs, index, member.ty, is_input);
            text.extend(["    ", &qualifiers.replace("patch ", ""), &self.type_name(member.ty)?.declare(field), ";\n"]);
        }
        Ok(text)
    }

    /// Notes what a varying puts into its locations, and tells whether one of them holds something of another kind.
    fn occupy(&mut self, (class, first): (StorageClass, u32), ty: Type, interpolation: &str) -> bool {
        let element = self.module.types.innermost_element(ty);
        let Ok(component) = self.numeric(element).map(Numeric::scalar) else { return false };
        let rows = if element == ty { 1 } else { self.module.part_count(ty).unwrap_or(1).min(MAX_SHARED_ROWS) };
        let mut is_misfit = false;
        for location in first..first.saturating_add(rows) {
            let tenant =
                self.globals.tenants.entry((class, location)).or_insert_with(|| (component, interpolation.to_owned()));
            is_misfit |= tenant.0 != component || tenant.1 != interpolation;
        }
        is_misfit
    }

    /// GLSL wants one type and one interpolation in each location, unless it is kept from knowing the location.
    fn misfit_layout(&mut self, attrs: Attrs) -> Result<String> {
        self.require_vulkan("varyings of different kinds in one location")?;
        self.require("GL_EXT_spirv_intrinsics");
        let (place, rest) = LAYOUT_ENTRIES.split_at(2);
        let decorate = |&(kind, word): &(Decoration, &str)| {
            let number = self.module.find_decoration(attrs, None, kind)?.literal()?;
            Some(format!("spirv_decorate({} /* {word} */, {number}) ", kind as u32))
        };
        Ok(place.iter().filter_map(decorate).collect::<String>() + &self.varying_layout(attrs, None, rest))
    }

    fn varying_layout(&self, attrs: Attrs, member: Option<u16>, entries: &[(Decoration, &str)]) -> String {
        let find = |kind| self.module.find_decoration(attrs, member, kind);
        let entry = |&(kind, word): &(Decoration, &str)| Some(format!("{word} = {}", find(kind)?.literal()?));
        layout_qualifier(&entries.iter().filter_map(entry).collect::<Vec<_>>())
    }

    fn interpolation(&mut self, attrs: Attrs, member: Option<u16>, ty: Type, is_input: bool) -> String {
        let module = self.module;
        let model = self.entry.model;
        let find = |kind| module.find_decoration(attrs, member, kind);
        let mut text = String::new();
        let is_fragment_input = model == Model::Fragment && is_input;
        let is_interpolated = if is_input { model != Model::Vertex } else { model != Model::Fragment };
        let must_be_flat =
            is_fragment_input && find(Decoration::PerVertexKHR).is_none() && self.cannot_be_interpolated(ty);
        for (kind, word) in INTERPOLATIONS {
            let is_set = match kind {
                Decoration::Flat => find(kind).is_some() || must_be_flat,
                Decoration::NoPerspective => find(kind).is_some() && find(Decoration::Flat).is_none() && !must_be_flat,
                _ => find(kind).is_some(),
            };
            text.push_str(if is_set && is_interpolated && find(Decoration::Patch).is_none() { word } else { "" });
        }
        text.push_str(if find(Decoration::Invariant).is_some() && !is_input { "invariant " } else { "" });
        text.push_str(if find(Decoration::Patch).is_some() { "patch " } else { "" });
        for (kind, word, extension) in [
            (Decoration::PerPrimitiveEXT, "perprimitiveEXT ", "GL_EXT_mesh_shader"),
            (Decoration::PerVertexKHR, "pervertexEXT ", "GL_EXT_fragment_shader_barycentric"),
        ] {
            if find(kind).is_some() {
                self.require(extension);
                text.push_str(word);
            }
        }
        text
    }

    fn cannot_be_interpolated(&self, ty: Type) -> bool {
        let shape = self.module.types.shape(self.module.types.innermost_element(ty));
        shape.is_some_and(|shape| shape.scalar.kind == ScalarKind::Int || shape.scalar.bits == 64)
    }

    pub(super) fn declare_plain_variable(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        use StorageClass::*;
        let module = self.module;
        let ty = self.pointee(variable)?;
        let mut located = |stem| {
            let location = self.globals.payloads.len() as u32;
            let location = module
                .decoration(variable, Decoration::Location)
                .filter(|_| self.uses_nv_ray_tracing())
                .unwrap_or(location);
            self.globals.payloads.insert(variable, location);
            format!("layout(location = {location}) {} ", self.ray_name(stem))
        };
        let (qualifier, fallback) = match class {
            Private => (String::new(), "global"),
            Workgroup => ("shared ".to_owned(), "shared_data"),
            RayPayloadKHR => (located("rayPayload"), "payload"),
            IncomingRayPayloadKHR => (located("rayPayloadIn"), "payload"),
            CallableDataKHR => (located("callableData"), "data"),
            IncomingCallableDataKHR => (located("callableDataIn"), "data"),
            HitAttributeKHR => (format!("{} ", self.ray_name("hitAttribute")), "attributes"),
            TaskPayloadWorkgroupEXT => ("taskPayloadSharedEXT ".to_owned(), "payload"),
            other => return Err(inexpressible(format_args!("a variable in the storage class {other:?}"))),
        };
        let is_block = module.find_decoration(module.types.attrs(ty), None, Decoration::Block).is_some();
        if class == Workgroup
            && is_block
            && module.global_variables().filter(|&(_, other)| other == Workgroup).nth(1).is_some()
        {
            return Err(inexpressible("blocks of shared memory that overlap"));
        }
        if self.is_descriptor(ty) {
            return Ok(());
        }
        let name = self.names.claim_or(module.name_of(variable), fallback);
        let declaration = qualifier + &self.type_name(ty)?.declare(&name);
        let text = match (class, module.values.ids(variable)) {
            (Private, &[initializer]) => print::definition(declaration, &self.constant(initializer)?),
            (Workgroup, [_]) => {
                self.require("GL_EXT_null_initializer");
                declaration + " = {};"
            }
            _ => declaration + ";",
        };
        self.declare(Section::Variables, text);
        self.places.insert(variable, Place::new(variable, Expr::global(name, Effect::Reads), ty));
        Ok(())
    }

    /// Assigns the variables whose declarations cannot have their initializers.
    pub(in crate::lower) fn initialize_globals(&mut self) -> Result<()> {
        let module = self.module;
        for (variable, class) in module.global_variables() {
            let &[initializer] = module.values.ids(variable) else { continue };
            if matches!(class, StorageClass::Private | StorageClass::Workgroup)
                || module.values.op(initializer) == Op::Undef
            {
                continue;
            }
            let is_array = matches!(module.types.kind(self.pointee(variable)?), TypeKind::Array { .. });
            if is_array && matches!(self.entry.model, Model::TessellationControl | Model::MeshEXT) {
                return Err(inexpressible("an initializer of an output that invocations share"));
            }
            let place = self.place(variable)?;
            let value = self.constant(initializer)?;
            self.store(place, value)?;
        }
        Ok(())
    }
}
