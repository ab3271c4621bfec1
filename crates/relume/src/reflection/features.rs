//! The features that a device needs for a finished module, after Vulkan's "Runtime SPIR-V Validation".
//!
//! Most follow from a capability. The others follow from a stage, a mode, a variable or an instruction.

use std::collections::BTreeMap;

use relume_ir::spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, ImageOperands, Scope, StorageClass};
use relume_ir::{EntryPoint, Error, Module, Op, Result, ScalarKind, Type, TypeKind, Value};
use relume_target::{Lifted, Target, features_for_capability};

use super::layouts::{Judge, Rules};
use super::shapes::Shapes;
use super::usage::is_writable;

/// A device cannot enable the first of each pair without the second.
const PREREQUISITES: [(&str, &str); 10] = [
    ("robustBufferAccess2", "robustBufferAccess"),
    ("variablePointers", "variablePointersStorageBuffer"),
    ("multiviewGeometryShader", "multiview"),
    ("multiviewTessellationShader", "multiview"),
    ("multiviewMeshShader", "multiview"),
    ("primitiveFragmentShadingRateMeshShader", "primitiveFragmentShadingRate"),
    ("shaderSubgroupRotateClustered", "shaderSubgroupRotate"),
    ("shaderImageFloat32AtomicAdd", "shaderImageFloat32Atomics"),
    ("taskShader", "meshShader"),
    ("geometryStreams", "transformFeedback"),
];

/// Features by their names in the API, each with the first instruction that needs it, if one does.
pub struct Features(BTreeMap<String, Option<Value>>);

struct Finder<'a> {
    module: &'a Module,
    relies_on_robustness: bool,
    found: Features,
    cause: Option<Value>,
}

impl Features {
    pub fn of<R>(shapes: &Shapes, lifted: &Lifted<R>) -> Self {
        let module = shapes.module;
        let found = Features(BTreeMap::new());
        let mut finder = Finder { module, relies_on_robustness: lifted.relies_on_robustness, found, cause: None };
        for name in &lifted.features {
            finder.need(name);
        }
        for entry in &module.entry_points {
            finder.entry_point(entry);
        }
        finder.variables();
        finder.layouts(shapes);
        for inst in module.insts().chain(module.globals.iter().copied()) {
            finder.cause = Some(inst);
            finder.instruction(inst);
        }
        finder.cause = None;
        finder.capabilities();
        finder.found
    }

    /// The names, sorted.
    pub fn into_names(self) -> Vec<String> {
        self.0.into_keys().collect()
    }

    /// Fails if the target lacks one, at the first instruction that needs it.
    pub fn check(&self, module: &Module, target: &Target) -> Result<()> {
        for (name, &cause) in &self.0 {
            let Some(feature) = target.lacks_part(name) else { continue };
            let needs_it = |&inst: &Value| {
                let capabilities = relume_spirv::capabilities_of(module, inst);
                capabilities.iter().any(|&capability| choices_for(capability as u32).contains(&name.as_str()))
            };
            let cause = cause.or_else(|| module.insts().find(needs_it));
            let error = Error::unsupported(format!(
                "the shader needs the feature {feature:?} ({name}), which the target lacks"
            ));
            return Err(match cause {
                Some(inst) => error.at(module.place_of(inst)),
                None => error,
            });
        }
        Ok(())
    }
}

impl Finder<'_> {
    fn need(&mut self, name: &str) {
        if self.found.0.contains_key(name) {
            return;
        }
        self.found.0.insert(name.to_owned(), self.cause);
        if let Some((_, prerequisite)) = PREREQUISITES.iter().find(|&&(feature, _)| feature == name) {
            self.need(prerequisite);
        }
    }

    /// Where any of several features enables a capability, one that is needed anyway serves.
    fn capabilities(&mut self) {
        let known = self.module.capabilities.iter().map(|&capability| capability as u32);
        for capability in known.chain(self.module.newer_capabilities.iter().copied()) {
            let choices = choices_for(capability);
            if let Some(first) = choices.first()
                && !choices.iter().any(|&choice| self.found.0.contains_key(choice))
            {
                self.need(first);
            }
        }
    }

    fn entry_point(&mut self, entry: &EntryPoint) {
        use ExecutionMode::*;
        match entry.model {
            ExecutionModel::TaskEXT | ExecutionModel::TaskNV => self.need("taskShader"),
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => self.need("meshShader"),
            _ => {}
        }
        for mode in &entry.modes {
            match mode.mode {
                LocalSizeId => self.need("maintenance4"),
                SubgroupUniformControlFlowKHR => self.need("shaderSubgroupUniformControlFlow"),
                MaximallyReconvergesKHR => self.need("shaderMaximalReconvergence"),
                EarlyAndLateFragmentTestsAMD
                | StencilRefUnchangedFrontAMD
                | StencilRefGreaterFrontAMD
                | StencilRefLessFrontAMD
                | StencilRefUnchangedBackAMD
                | StencilRefGreaterBackAMD
                | StencilRefLessBackAMD => {
                    self.need("shaderEarlyAndLateFragmentTests");
                }
                _ => {}
            }
        }
        for &variable in &entry.interface {
            self.interface_variable(entry.model, variable);
        }
    }

    fn interface_variable(&mut self, model: ExecutionModel, variable: Value) {
        use ExecutionModel::*;
        let module = self.module;
        let Some((class, pointee)) = module.types.pointee(module.values.ty(variable)) else { return };
        let block = module.types.attrs(module.types.innermost_element(pointee));
        for decoration in module.decorations(module.values[variable].attrs).iter().chain(module.decorations(block)) {
            match (decoration.as_built_in(), model) {
                (Some(BuiltIn::PrimitiveShadingRateKHR), MeshEXT) => {
                    self.need("primitiveFragmentShadingRateMeshShader")
                }
                (Some(BuiltIn::PrimitiveShadingRateKHR), _) => self.need("primitiveFragmentShadingRate"),
                (Some(BuiltIn::ViewIndex), MeshEXT) => self.need("multiviewMeshShader"),
                (Some(BuiltIn::ViewIndex), Geometry) => self.need("multiviewGeometryShader"),
                (Some(BuiltIn::ViewIndex), TessellationControl | TessellationEvaluation) => {
                    self.need("multiviewTessellationShader")
                }
                (Some(BuiltIn::Layer), Vertex | TessellationEvaluation) if module.version >= 5 => {
                    self.need("shaderOutputLayer")
                }
                (Some(BuiltIn::ViewportIndex), Vertex | TessellationEvaluation) if module.version >= 5 => {
                    self.need("shaderOutputViewportIndex")
                }
                _ => {}
            }
        }
        if class == StorageClass::Output && module.decoration(variable, Decoration::Index) == Some(1) {
            self.need("dualSrcBlend");
        }
    }

    fn variables(&mut self) {
        use ExecutionModel::*;
        let module = self.module;
        let mut has_writable = false;
        let narrow_widths = narrow_widths(module);
        for (variable, class) in module.global_variables() {
            has_writable |= is_writable(module, variable);
            let Some((_, pointee)) = module.types.pointee(module.values.ty(variable)) else { continue };
            let element = module.types.innermost_element(pointee);
            let is_unsized =
                |member: &relume_ir::Member| matches!(module.types.kind(member.ty), TypeKind::RuntimeArray { .. });
            match class {
                StorageClass::Workgroup if !module.values.ids(variable).is_empty() => {
                    self.need("shaderZeroInitializeWorkgroupMemory")
                }
                StorageClass::Uniform
                    if is_uniform_block(module, class, element)
                        && module.types.members(element).last().is_some_and(is_unsized) =>
                {
                    self.need("shaderUniformBufferUnsizedArray");
                }
                _ if module.types.kind(element) == TypeKind::AccelerationStructure => {
                    self.need("accelerationStructure")
                }
                _ => {}
            }
            self.narrow_storage(class, narrow_widths[pointee]);
            let is_buffer = matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer);
            if self.relies_on_robustness && is_buffer {
                self.need("robustBufferAccess2");
            }
        }
        if !has_writable {
            return;
        }
        // The rule is about what is declared, whether or not it is written.
        for entry in &module.entry_points {
            match entry.model {
                Fragment => self.need("fragmentStoresAndAtomics"),
                Vertex | TessellationControl | TessellationEvaluation | Geometry => {
                    self.need("vertexPipelineStoresAndAtomics")
                }
                _ => {}
            }
        }
    }

    /// The rule goes by the storage class, though an old storage buffer has that of a uniform one and the capability
    /// of its own kind.
    fn narrow_storage(&mut self, class: StorageClass, widths: u8) {
        let (for_bytes, for_halves) = match class {
            StorageClass::Uniform => ("uniformAndStorageBuffer8BitAccess", "uniformAndStorageBuffer16BitAccess"),
            StorageClass::StorageBuffer => ("storageBuffer8BitAccess", "storageBuffer16BitAccess"),
            StorageClass::PushConstant => ("storagePushConstant8", "storagePushConstant16"),
            _ => return,
        };
        if widths & 8 != 0 {
            self.need(for_bytes);
        }
        if widths & 16 != 0 {
            self.need(for_halves);
        }
    }

    fn layouts(&mut self, shapes: &Shapes) {
        use StorageClass::*;
        let module = self.module;
        let mut std140 = Judge::new(shapes, Rules::Std140);
        let mut std430 = Judge::new(shapes, Rules::Std430);
        let of_variables = module.global_variables().map(|(variable, class)| (class, shapes.pointee(variable)));
        let blocks = of_variables.map(|(class, pointee)| (class, module.types.innermost_element(pointee)));
        let behind_addresses = module.types.all().filter_map(|ty| module.types.pointee(ty));
        for (class, ty) in blocks.chain(behind_addresses.filter(|&(class, _)| class == PhysicalStorageBuffer)) {
            match class {
                Workgroup if module.is_type_decorated(ty, Decoration::Block) && !std430.accepts(ty) => {
                    self.need("workgroupMemoryExplicitLayoutScalarBlockLayout");
                }
                Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | ShaderRecordBufferKHR
                    if !std430.accepts(ty) =>
                {
                    self.need("scalarBlockLayout");
                }
                Uniform if is_uniform_block(module, class, ty) && !std140.accepts(ty) => {
                    self.need("uniformBufferStandardLayout")
                }
                _ => {}
            }
        }
    }

    fn instruction(&mut self, inst: Value) {
        use Op::*;
        let module = self.module;
        let ids = module.values.ids(inst);
        let op = module.values.op(inst);
        let width = |value| module.types.shape(module.values.ty(value)).map_or(32, |shape| shape.scalar.bits);
        match op {
            TerminateInvocation => self.need("shaderTerminateInvocation"),
            ExtInstWithForwardRefsKHR => self.need("shaderRelaxedExtendedInstruction"),
            ReadClockKHR if module.values.bits(ids[0]) == Some(Scope::Device as u64) => self.need("shaderDeviceClock"),
            ReadClockKHR => self.need("shaderSubgroupClock"),
            FmaKHR => self.need(&format!("shaderFmaFloat{}", width(inst))),
            BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract if width(ids[0]) != 32 => {
                self.need("maintenance9")
            }
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast if !module.values[ids[2]].is_global() => {
                self.need("subgroupBroadcastDynamicId")
            }
            GroupNonUniformRotateKHR if ids.len() > op.required_ids() => self.need("shaderSubgroupRotateClustered"),
            _ => {}
        }
        // Arithmetic is most of any shader, and has nothing more to say.
        if op.signature().is_some() {
            return;
        }
        let name = op.name();
        if name.starts_with("GroupNonUniform") && ids.iter().any(|&id| matches!(width(id), 8 | 16 | 64)) {
            self.need("shaderSubgroupExtendedTypes");
        } else if name.starts_with("Atomic") {
            self.atomic(inst);
        } else if name.starts_with("Image") {
            self.image(inst);
        }
    }

    /// Vulkan has a feature for each type, kind of memory and family of operations.
    fn atomic(&mut self, inst: Value) {
        let types = &self.module.types;
        let pointer = self.module.values.ids(inst)[0];
        let Some((class, pointee)) = types.pointee(self.module.values.ty(pointer)) else { return };
        let Some(shape) = types.shape(pointee).filter(|shape| shape.lanes == 1) else { return };
        let memory = match class {
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => "Shared",
            StorageClass::Image => "Image",
            _ => "Buffer",
        };
        let bits = shape.scalar.bits;
        match (shape.scalar.kind, self.module.values.op(inst)) {
            (ScalarKind::Float, Op::AtomicFAddEXT) => self.need(&format!("shader{memory}Float{bits}AtomicAdd")),
            (ScalarKind::Float, Op::AtomicFMinEXT | Op::AtomicFMaxEXT) => {
                self.need(&format!("shader{memory}Float{bits}AtomicMinMax"))
            }
            (ScalarKind::Float, _) => self.need(&format!("shader{memory}Float{bits}Atomics")),
            _ if bits == 64 => self.need(&format!("shader{memory}Int64Atomics")),
            _ => {}
        }
    }

    fn image(&mut self, inst: Value) {
        use Op::*;
        let module = self.module;
        let op = module.values.op(inst);
        let operands = ImageOperands::from_bits_retain(module.values.literals(inst).first().copied().unwrap_or(0));
        let is_gather = matches!(op, ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather);
        if operands.contains(ImageOperands::OFFSET) && !is_gather {
            self.need("maintenance8");
        }
        let takes_texel =
            matches!(op, ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead | ImageWrite | ImageTexelPointer);
        if self.relies_on_robustness && takes_texel {
            let ty = module.values.ty(module.values.ids(inst)[0]);
            let image = module.types.pointee(ty).map_or(ty, |(_, pointee)| pointee);
            let is_buffer = matches!(module.types.kind(image), TypeKind::Image(image) if image.dim == Dim::DimBuffer);
            self.need(if is_buffer { "robustBufferAccess2" } else { "robustImageAccess2" });
        }
    }
}

/// For each type, the widths of the scalars in it, or-ed together.
fn narrow_widths(module: &Module) -> relume_ir::analysis::Table<Type, u8> {
    let types = &module.types;
    let mut widths = relume_ir::analysis::Table::filled(types.count(), 0);
    for ty in types.all().filter(|&ty| types.pointee(ty).is_none()) {
        let mut own = types.shape(ty).map_or(0, |shape| shape.scalar.bits);
        types.visit_parts(types.kind(ty), |part| own |= widths[part]);
        widths[ty] = own;
    }
    widths
}

fn choices_for(capability: u32) -> &'static [&'static str] {
    relume_spirv::capability_name(capability).map_or(&[], features_for_capability)
}

/// Before SPIR-V 1.3 a storage buffer has the class `Uniform` too.
fn is_uniform_block(module: &Module, class: StorageClass, ty: Type) -> bool {
    class == StorageClass::Uniform && !module.is_type_decorated(ty, Decoration::BufferBlock)
}
