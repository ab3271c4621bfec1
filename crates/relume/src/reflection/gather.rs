//! Reads the reflection off a finished module.

use std::collections::HashMap;

use relume_ir::analysis::Table;
use relume_ir::spirv::{BuiltIn, Decoration, Dim, ExecutionModel, ImageFormat, StorageClass};
use relume_ir::{Attrs, ImageType, Module, Result, Type, TypeKind, Value};
use relume_target::Lifted;

use super::features::Features;
use super::shapes::{MatrixLayout, Shapes};
use super::structs::Structs;
use super::usage::{Usage, Uses};
use super::{
    Access, Binding, BindingKind, Dimension, EntryPoint, GuestResource, Image, Reflection, SpecConstant, Stage,
};
use super::{UsedBinding, Varying};
use crate::Interpolation;

const INTERPOLATIONS: [(Decoration, Interpolation); 4] = [
    (Decoration::Flat, Interpolation::Flat),
    (Decoration::NoPerspective, Interpolation::NoPerspective),
    (Decoration::Centroid, Interpolation::Centroid),
    (Decoration::Sample, Interpolation::Sample),
];

struct Gatherer<'a> {
    module: &'a Module,
    shapes: Shapes<'a>,
    resources: HashMap<Value, Vec<GuestResource>>,
    structs: Structs,
    /// The size and alignment of each type in shared memory, if the module has any.
    natural_layouts: Table<Type, (u32, u32)>,
}

pub fn reflect(module: &Module, lifted: &Lifted<GuestResource>) -> Result<Reflection> {
    let mut gatherer = Gatherer::new(module, lifted);
    let (variables, mut bindings) = gatherer.bindings();
    let usage = Usage::of(module)?;
    let mut entry_points = Vec::new();
    for entry in &module.entry_points {
        let uses = usage.under(module, entry.function);
        let used_bindings = note_uses(&variables, &mut bindings, &uses);
        entry_points.extend(gatherer.entry_point(entry, &uses, used_bindings));
    }
    let mut entry_points = entry_points.into_iter();

    let in_class =
        |wanted| module.global_variables().filter(move |&(_, class)| class == wanted).map(|(variable, _)| variable);
    let pushed = in_class(StorageClass::PushConstant).chain(in_class(StorageClass::ShaderRecordBufferKHR));
    let size_of = |block| gatherer.shapes.size_of(gatherer.shapes.pointee(block), MatrixLayout::default());
    Ok(Reflection {
        entry_point: entry_points.next(),
        more_entry_points: entry_points.collect(),
        bindings,
        push_constant_bytes: in_class(StorageClass::PushConstant).map(size_of).max().unwrap_or(0),
        push_constants: pushed.flat_map(|block| gatherer.guest(block)).collect(),
        spec_constants: module.globals.iter().filter_map(|&global| gatherer.spec_constant(global)).collect(),
        features: Features::of(&gatherer.shapes, lifted).into_names(),
        capabilities: capability_names(module),
        extensions: module.extensions.iter().map(|&name| module.symbols[name].to_owned()).collect(),
        subgroup_sizes: lifted.subgroup_sizes.clone().map(|sizes| sizes.into_inner()),
        structs: gatherer.structs.finish(&gatherer.shapes),
    })
}

fn capability_names(module: &Module) -> Vec<String> {
    let known = module.capabilities.iter().map(|capability| format!("{capability:?}"));
    let newer = module.newer_capabilities.iter().map(|&number| match relume_spirv::capability_name(number) {
        Some(name) => name.to_owned(),
        None => number.to_string(),
    });
    known.chain(newer).collect()
}

/// Adds what one entry point does to the access of each binding, and lists the bindings that it uses.
fn note_uses(indices: &HashMap<Value, usize>, bindings: &mut [Binding], uses: &Uses) -> Vec<UsedBinding> {
    let mut used = Vec::new();
    for (variable, &access) in uses {
        let Some(&index) = indices.get(variable) else { continue };
        let binding = &mut bindings[index];
        binding.access = binding.access.and(access);
        used.push(UsedBinding { index, set: binding.set, binding: binding.binding, access });
    }
    used.sort_by_key(|used| used.index);
    used
}

fn image_of(shapes: &Shapes, image: ImageType) -> Image {
    let dimension = match image.dim {
        Dim::Dim1D => Dimension::D1,
        Dim::Dim2D => Dimension::D2,
        Dim::Dim3D => Dimension::D3,
        Dim::DimCube => Dimension::Cube,
        Dim::DimRect => Dimension::Rectangle,
        Dim::DimBuffer => Dimension::Buffer,
        Dim::DimSubpassData | Dim::DimTileImageDataEXT => Dimension::Attachment,
    };
    Image {
        dimension,
        is_arrayed: image.arrayed,
        is_multisampled: image.multisampled,
        is_depth: image.depth == 1,
        type_name: shapes.type_name(image.component),
        format: if image.format == ImageFormat::Unknown { None } else { Some(format!("{:?}", image.format)) },
    }
}

fn stage_of(model: ExecutionModel) -> Option<Stage> {
    use ExecutionModel::*;
    Some(match model {
        Vertex => Stage::Vertex,
        TessellationControl => Stage::TessControl,
        TessellationEvaluation => Stage::TessEval,
        Geometry => Stage::Geometry,
        Fragment => Stage::Fragment,
        GLCompute => Stage::Compute,
        TaskNV | TaskEXT => Stage::Task,
        MeshNV | MeshEXT => Stage::Mesh,
        RayGenerationKHR => Stage::RayGeneration,
        IntersectionKHR => Stage::Intersection,
        AnyHitKHR => Stage::AnyHit,
        ClosestHitKHR => Stage::ClosestHit,
        MissKHR => Stage::Miss,
        CallableKHR => Stage::Callable,
        Kernel => return None,
    })
}

impl<'a> Gatherer<'a> {
    fn new(module: &'a Module, lifted: &Lifted<GuestResource>) -> Self {
        let mut resources = HashMap::<_, Vec<_>>::new();
        for (variable, resource) in &lifted.resources {
            resources.entry(*variable).or_default().push(resource.clone());
        }
        let shapes = Shapes::of(module);
        let has_shared_memory = module.global_variables().any(|(_, class)| class == StorageClass::Workgroup);
        let natural_layouts = if has_shared_memory { shapes.natural_layouts() } else { Table::default() };
        Self { module, shapes, resources, structs: Structs::default(), natural_layouts }
    }

    /// The bindings in order, and the index of each variable among them.
    fn bindings(&mut self) -> (HashMap<Value, usize>, Vec<Binding>) {
        let described = self
            .module
            .global_variables()
            .filter_map(|(variable, class)| Some((variable, self.binding(variable, class)?)));
        let mut bindings: Vec<_> = described.collect();
        bindings.sort_by_key(|(_, binding)| (binding.set, binding.binding));
        let indices = bindings.iter().enumerate().map(|(index, &(variable, _))| (variable, index)).collect();
        (indices, bindings.into_iter().map(|(_, binding)| binding).collect())
    }
    fn guest(&self, variable: Value) -> Vec<GuestResource> {
        self.resources.get(&variable).cloned().unwrap_or_default()
    }

    fn entry_point(
        &mut self,
        entry: &relume_ir::EntryPoint,
        uses: &Uses,
        used_bindings: Vec<UsedBinding>,
    ) -> Option<EntryPoint> {
        let module = self.module;
        let in_class =
            |class| uses.keys().copied().filter(move |&variable| module.storage_class(variable) == Some(class));
        let pushed = in_class(StorageClass::PushConstant).next().map(|block| self.shapes.pointee(block));
        let push_constant_block = pushed.and_then(|block| self.structs.index_of(&self.shapes, block));
        let varyings = |class| {
            let variables = entry.interface.iter().filter(|&&variable| module.storage_class(variable) == Some(class));
            variables
                .flat_map(|&variable| self.varyings(variable, is_per_vertex(module, entry.model, variable)))
                .collect()
        };
        Some(EntryPoint {
            name: module.symbols[entry.name].to_owned(),
            stage: stage_of(entry.model)?,
            workgroup_size: module.workgroup_size(entry),
            workgroup_size_ids: module
                .workgroup_size_constants(entry)
                .map(|size| size.and_then(|size| module.decoration(size, Decoration::SpecId))),
            workgroup_memory_bytes: self.shared_bytes(in_class(StorageClass::Workgroup)),
            inputs: varyings(StorageClass::Input),
            outputs: varyings(StorageClass::Output),
            used_bindings,
            push_constant_block,
        })
    }

    /// Blocks in shared memory all start at its first byte. Other variables follow each other.
    fn shared_bytes(&self, variables: impl Iterator<Item = Value>) -> u32 {
        let mut end = 0u32;
        for ty in variables.map(|variable| self.shapes.pointee(variable)) {
            if self.module.is_type_decorated(ty, Decoration::Block) {
                end = end.max(self.shapes.size_of(ty, MatrixLayout::default()));
            } else {
                let (size, alignment) = self.natural_layouts[ty];
                end = end.checked_next_multiple_of(alignment).unwrap_or(u32::MAX).saturating_add(size);
            }
        }
        end
    }

    fn varyings(&self, variable: Value, is_per_vertex: bool) -> Vec<Varying> {
        let module = self.module;
        let ty = self.shapes.pointee(variable);
        let of_one_vertex = if is_per_vertex { module.types.part(ty, 0).unwrap_or(ty) } else { ty };
        let whole = Varying {
            location_count: self.shapes.locations_of(of_one_vertex),
            guest: self.guest(variable),
            ..self.varying(module.name_of(variable), ty, module.values[variable].attrs, None)
        };
        let block = module.types.innermost_element(ty);
        if !module.is_type_decorated(block, Decoration::Block) {
            return vec![whole];
        }
        // A member without a location of its own follows the one before it.
        let mut next = whole.location;
        let member = |(index, member): (u16, &relume_ir::Member)| {
            let mut varying =
                self.varying(&module.symbols[member.name], member.ty, module.types.attrs(block), Some(index));
            varying.location = varying.location.or(next);
            varying.interpolation.extend(&whole.interpolation);
            varying.interpolation.sort_unstable();
            varying.interpolation.dedup();
            next = varying.location.map(|location| location.saturating_add(varying.location_count));
            varying
        };
        (0..=u16::MAX).zip(module.types.members(block)).map(member).collect()
    }

    fn varying(&self, name: &str, ty: Type, attrs: Attrs, member: Option<u16>) -> Varying {
        let literal = |kind| self.module.find_decoration(attrs, member, kind)?.literal();
        let stated =
            INTERPOLATIONS.iter().filter(|&&(kind, _)| self.module.find_decoration(attrs, member, kind).is_some());
        Varying {
            name: name.to_owned(),
            type_name: self.shapes.type_name(ty),
            location: literal(Decoration::Location),
            location_count: self.shapes.locations_of(ty),
            component: literal(Decoration::Component).unwrap_or(0),
            interpolation: stated.map(|&(_, interpolation)| interpolation).collect(),
            built_in: literal(Decoration::BuiltIn).and_then(BuiltIn::from_u32).map(|built_in| format!("{built_in:?}")),
            guest: Vec::new(),
        }
    }

    fn binding(&mut self, variable: Value, class: StorageClass) -> Option<Binding> {
        let module = self.module;
        let binding = module.decoration(variable, Decoration::Binding)?;
        let ty = self.shapes.pointee(variable);
        let element = module.types.innermost_element(ty);
        let (image, is_combined) = match module.types.kind(element) {
            TypeKind::SampledImage { image } => (module.types.kind(image), true),
            kind => (kind, false),
        };
        let kind = match (class, image) {
            (StorageClass::Uniform, _) if !module.is_type_decorated(element, Decoration::BufferBlock) => {
                BindingKind::UniformBuffer
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => BindingKind::StorageBuffer,
            (_, TypeKind::Sampler) => BindingKind::Sampler,
            (_, TypeKind::AccelerationStructure) => BindingKind::AccelerationStructure,
            (_, TypeKind::Image(image)) => image_kind(image, is_combined),
            _ => BindingKind::Other,
        };
        let name = match module.name_of(variable) {
            "" => &module.symbols[module.types.name(element)],
            name => name,
        };
        Some(Binding {
            name: name.to_owned(),
            set: module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0),
            binding,
            kind,
            count: self.descriptor_count(ty),
            guest: self.guest(variable),
            access: Access::None,
            block: self.structs.index_of(&self.shapes, element),
            image: if let TypeKind::Image(image) = image { Some(image_of(&self.shapes, image)) } else { None },
            input_attachment: module.decoration(variable, Decoration::InputAttachmentIndex),
        })
    }

    fn descriptor_count(&self, ty: Type) -> Option<u32> {
        match self.module.types.kind(ty) {
            TypeKind::Array { element, .. } => {
                Some(self.shapes.length_of(ty)?.saturating_mul(self.descriptor_count(element)?))
            }
            TypeKind::RuntimeArray { .. } => None,
            _ => Some(1),
        }
    }

    fn spec_constant(&self, constant: Value) -> Option<SpecConstant> {
        let module = self.module;
        let id = self.module.decoration(constant, Decoration::SpecId)?;
        let name = module.name_of(constant).to_owned();
        let type_name = self.shapes.type_name(module.values.ty(constant));
        Some(SpecConstant { name, id, type_name, default_bits: module.values.literal_bits(constant) })
    }
}

fn image_kind(image: ImageType, is_combined: bool) -> BindingKind {
    let is_storage = image.sampled == 2;
    match image.dim {
        Dim::DimSubpassData => BindingKind::InputAttachment,
        Dim::DimBuffer if is_storage => BindingKind::StorageTexelBuffer,
        Dim::DimBuffer => BindingKind::UniformTexelBuffer,
        _ if is_storage => BindingKind::StorageImage,
        _ if is_combined => BindingKind::CombinedImageSampler,
        _ => BindingKind::SampledImage,
    }
}

/// Whether the outermost array of an input or output counts vertices or primitives, which take no locations.
fn is_per_vertex(module: &Module, model: ExecutionModel, variable: Value) -> bool {
    use ExecutionModel::*;
    let is_input = module.storage_class(variable) == Some(StorageClass::Input);
    let is_arrayed = match model {
        TessellationControl => true,
        TessellationEvaluation | Geometry => is_input,
        MeshEXT | MeshNV => !is_input,
        _ => module.is_decorated(variable, Decoration::PerVertexKHR),
    };
    is_arrayed
        && !module.is_decorated(variable, Decoration::Patch)
        && module.decoration(variable, Decoration::Location).is_some()
}
