//! Reads the reflection off a finished module.

use std::collections::HashMap;

use relume_ir::spirv::{BuiltIn, Decoration, Dim, ExecutionModel, StorageClass};
use relume_ir::{Attrs, ImageType, Module, Op, Type, TypeKind, Value};
use relume_opt::Specialization;
use relume_target::Lifted;

use super::{Binding, BindingKind, EntryPoint, GuestResource, Reflection, SpecConstant, Stage, Varying, features};

struct Gatherer<'a> {
    module: &'a Module,
    /// The module with its specialization constants at their defaults, if the length of an array is computed from them.
    frozen: Option<Module>,
    resources: HashMap<Value, Vec<GuestResource>>,
}

pub fn reflect(module: &Module, lifted: &Lifted<GuestResource>) -> Reflection {
    let mut gatherer = Gatherer { module, frozen: frozen_for_lengths(module), resources: HashMap::new() };
    lifted
        .resources
        .iter()
        .for_each(|(variable, resource)| gatherer.resources.entry(*variable).or_default().push(resource.clone()));
    let mut entry_points = module.entry_points.iter().filter_map(|entry| gatherer.entry_point(entry));
    let mut bindings: Vec<_> =
        module.global_variables().filter_map(|(variable, class)| gatherer.binding(variable, class)).collect();
    bindings.sort_by_key(|binding| (binding.set, binding.binding));
    let in_class =
        |wanted| module.global_variables().filter(move |&(_, class)| class == wanted).map(|(variable, _)| variable);
    let pushed = in_class(StorageClass::PushConstant).chain(in_class(StorageClass::ShaderRecordBufferKHR));
    Reflection {
        entry_point: entry_points.next(),
        more_entry_points: entry_points.collect(),
        bindings,
        push_constant_bytes: in_class(StorageClass::PushConstant)
            .map(|block| gatherer.size_of(gatherer.pointee(block), None))
            .max()
            .unwrap_or(0),
        push_constants: pushed.flat_map(|block| gatherer.guest(block)).collect(),
        spec_constants: module.globals.iter().filter_map(|&global| gatherer.spec_constant(global)).collect(),
        features: features::needed(&module.capabilities, &lifted.features),
        capabilities: module.capabilities.iter().map(|capability| format!("{capability:?}")).collect(),
        extensions: module.extensions.iter().map(|&name| module.symbols[name].to_owned()).collect(),
        subgroup_sizes: lifted.subgroup_sizes.clone().map(|sizes| sizes.into_inner()),
    }
}

fn frozen_for_lengths(module: &Module) -> Option<Module> {
    let is_computed = |length| module.values.op(module.values.resolve(length)) == Op::SpecConstantOp;
    module
        .types
        .all()
        .find(|&ty| matches!(module.types.kind(ty), TypeKind::Array { length, .. } if is_computed(length)))?;
    let mut frozen = module.clone();
    Specialization { freezes_all: true, ..Specialization::default() }.apply(&mut frozen).ok()?;
    Some(frozen)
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

impl Gatherer<'_> {
    fn guest(&self, variable: Value) -> Vec<GuestResource> {
        self.resources.get(&variable).cloned().unwrap_or_default()
    }

    fn pointee(&self, variable: Value) -> Type {
        self.module.types.pointee(self.module.values.ty(variable)).map_or(Type::VOID, |(_, pointee)| pointee)
    }

    fn entry_point(&self, entry: &relume_ir::EntryPoint) -> Option<EntryPoint> {
        let varyings = |class| {
            let variables =
                entry.interface.iter().filter(|&&variable| self.module.storage_class(variable) == Some(class));
            variables.flat_map(|&variable| self.varyings(variable)).collect()
        };
        Some(EntryPoint {
            name: self.module.symbols[entry.name].to_owned(),
            stage: stage_of(entry.model)?,
            workgroup_size: self.module.workgroup_size(entry),
            inputs: varyings(StorageClass::Input),
            outputs: varyings(StorageClass::Output),
        })
    }

    fn varyings(&self, variable: Value) -> Vec<Varying> {
        let module = self.module;
        let ty = self.pointee(variable);
        let whole = Varying {
            guest: self.guest(variable),
            ..self.varying(module.name_of(variable), ty, module.values[variable].attrs, None)
        };
        let block = module.types.innermost_element(ty);
        if module.find_decoration(module.types.attrs(block), None, Decoration::Block).is_none() {
            return vec![whole];
        }
        // A member without a location of its own follows the one before it.
        let mut next = whole.location;
        let member = |(index, member): (u16, &relume_ir::Member)| {
            let mut varying =
                self.varying(&module.symbols[member.name], member.ty, module.types.attrs(block), Some(index));
            varying.location = varying.location.or(next);
            next = varying.location.map(|location| location.saturating_add(self.locations_of(member.ty)));
            varying
        };
        (0..=u16::MAX).zip(module.types.members(block)).map(member).collect()
    }

    fn varying(&self, name: &str, ty: Type, attrs: Attrs, member: Option<u16>) -> Varying {
        let literal = |kind| self.module.find_decoration(attrs, member, kind)?.literal();
        Varying {
            name: name.to_owned(),
            type_name: self.type_name(ty),
            location: literal(Decoration::Location),
            component: literal(Decoration::Component).unwrap_or(0),
            built_in: literal(Decoration::BuiltIn).and_then(BuiltIn::from_u32).map(|built_in| format!("{built_in:?}")),
            guest: Vec::new(),
        }
    }

    /// The length of an array, with a specialization constant at its default.
    fn length_of(&self, ty: Type) -> Option<u32> {
        match self.module.types.kind(ty) {
            TypeKind::Array { length, .. } if self.module.values.op(length) == Op::SpecConstant => {
                self.module.values.literal_bits(length).try_into().ok()
            }
            _ => self.frozen.as_ref().unwrap_or(self.module).part_count(ty),
        }
    }

    fn locations_of(&self, ty: Type) -> u32 {
        const LOCATION_BITS: u32 = 128;
        /// No device has this many locations, so counting stops here.
        const MOST: u32 = 1024;
        let mut pending = vec![(ty, 1u32)];
        let mut total = 0u32;
        let types = &self.module.types;
        while let Some((ty, copies)) = pending.pop().filter(|_| total < MOST) {
            match (types.shape(ty), types.members(ty), types.part(ty, 0)) {
                (Some(shape), ..) => {
                    total += copies * (u32::from(shape.scalar.bits) * u32::from(shape.lanes)).div_ceil(LOCATION_BITS)
                }
                (None, [], Some(part)) => {
                    pending.push((part, copies.saturating_mul(self.length_of(ty).unwrap_or(1)).min(MOST)))
                }
                (None, [], None) => total += 1,
                (None, members, _) => pending.extend(members.iter().map(|member| (member.ty, copies))),
            }
        }
        total
    }

    /// The extent of a type with an explicit layout. `owner` is the struct member that it is, for the matrix layout.
    fn size_of(&self, ty: Type, owner: Option<(Type, u16)>) -> u32 {
        const POINTER_BYTES: u32 = 8;
        let module = self.module;
        let of_member = |kind| {
            owner.and_then(|(block, index)| module.find_decoration(module.types.attrs(block), Some(index), kind))
        };
        let repeated = |count: u32, stride: Option<u32>, last: u32| {
            stride.unwrap_or(0).saturating_mul(count.saturating_sub(1)).saturating_add(last)
        };
        match module.types.kind(ty) {
            TypeKind::Struct { count, .. } => {
                let offsets = (0..count as u16)
                    .filter_map(|index| Some((module.type_decoration(ty, Some(index), Decoration::Offset)?, index)));
                offsets.max().map_or(0, |(offset, last)| {
                    offset
                        .saturating_add(self.size_of(module.types.members(ty)[usize::from(last)].ty, Some((ty, last))))
                })
            }
            TypeKind::Array { element, .. } => repeated(
                self.length_of(ty).unwrap_or(1),
                module.type_decoration(ty, None, Decoration::ArrayStride),
                self.size_of(element, owner),
            ),
            TypeKind::Matrix { column, count } => {
                let rows = module.types.lanes(column);
                let scalar = self.size_of(module.types.component(column), None);
                let (lines, across) =
                    if of_member(Decoration::RowMajor).is_some() { (rows, count) } else { (count, rows) };
                repeated(
                    lines,
                    of_member(Decoration::MatrixStride).and_then(|stride| stride.literal()),
                    across * scalar,
                )
            }
            TypeKind::Pointer { .. } => POINTER_BYTES,
            _ => module.types.shape(ty).map_or(0, |shape| u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes)),
        }
    }

    fn type_name(&self, ty: Type) -> String {
        let types = &self.module.types;
        let (scalar, prefix) = match types.kind(types.component(ty)) {
            TypeKind::Bool => ("bool".to_owned(), "b".to_owned()),
            TypeKind::Int { bits: 32, signed } => {
                if signed {
                    ("int".into(), "i".into())
                } else {
                    ("uint".into(), "u".into())
                }
            }
            TypeKind::Int { bits, signed: true } => (format!("int{bits}_t"), format!("i{bits}")),
            TypeKind::Int { bits, .. } => (format!("uint{bits}_t"), format!("u{bits}")),
            TypeKind::Float { bits: 16 } => ("float16_t".into(), "f16".into()),
            TypeKind::Float { bits: 32 } => ("float".into(), String::new()),
            TypeKind::Float { .. } => ("double".into(), "d".into()),
            TypeKind::Matrix { column, count } => {
                return self.type_name(column).replace("vec", &format!("mat{count}x"));
            }
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let inner = self.type_name(element);
                let length = self.length_of(ty).map(|length| length.to_string()).unwrap_or_default();
                let (base, dimensions) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                return format!("{base}[{length}]{dimensions}");
            }
            _ => return "struct".to_owned(),
        };
        if types.is_vector(ty) { format!("{prefix}vec{}", types.lanes(ty)) } else { scalar }
    }

    fn binding(&self, variable: Value, class: StorageClass) -> Option<Binding> {
        let module = self.module;
        let ty = self.pointee(variable);
        let element = module.types.innermost_element(ty);
        let is_buffer_block =
            module.find_decoration(module.types.attrs(element), None, Decoration::BufferBlock).is_some();
        let image_kind = |image: ImageType, sampled| match (image.dim, image.sampled == 2) {
            (Dim::DimSubpassData, _) => BindingKind::InputAttachment,
            (Dim::DimBuffer, true) => BindingKind::StorageTexelBuffer,
            (Dim::DimBuffer, false) => BindingKind::UniformTexelBuffer,
            (_, true) => BindingKind::StorageImage,
            (_, false) => sampled,
        };
        let kind = match (class, module.types.kind(element)) {
            (StorageClass::Uniform, _) if !is_buffer_block => BindingKind::UniformBuffer,
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => BindingKind::StorageBuffer,
            (_, TypeKind::Sampler) => BindingKind::Sampler,
            (_, TypeKind::AccelerationStructure) => BindingKind::AccelerationStructure,
            (_, TypeKind::Image(image)) => image_kind(image, BindingKind::SampledImage),
            (_, TypeKind::SampledImage { image }) => match module.types.kind(image) {
                TypeKind::Image(image) => image_kind(image, BindingKind::CombinedImageSampler),
                _ => BindingKind::Other,
            },
            _ => BindingKind::Other,
        };
        let name = Some(module.name_of(variable))
            .filter(|name| !name.is_empty())
            .unwrap_or(&module.symbols[module.types.name(element)]);
        Some(Binding {
            name: name.to_owned(),
            set: module.decoration(variable, Decoration::DescriptorSet).unwrap_or(0),
            binding: module.decoration(variable, Decoration::Binding)?,
            kind,
            count: if ty == element { Some(1) } else { self.length_of(ty) },
            guest: self.guest(variable),
        })
    }

    fn spec_constant(&self, constant: Value) -> Option<SpecConstant> {
        let module = self.module;
        let id = self.module.decoration(constant, Decoration::SpecId)?;
        let name = module.name_of(constant).to_owned();
        let type_name = self.type_name(module.values.ty(constant));
        Some(SpecConstant { name, id, type_name, default_bits: module.values.literal_bits(constant) })
    }
}
