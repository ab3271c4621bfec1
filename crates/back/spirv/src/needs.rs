//! Declares what a lifted module needs, so that no front end keeps track of capabilities, extensions or interfaces.

use relume_ir::analysis::{Declaration, Declarations, Table, used_globals};
use relume_ir::spirv::Capability::{self, *};
use relume_ir::spirv::{
    AddressingModel, BuiltIn, Decoration, Dim, ExecutionModel, GroupOperation, ImageFormat, StorageClass,
};
use relume_ir::{Attrs, Flags, ImageType, Module, Op, Result, ScalarKind, Type, TypeKind, Value};

use crate::grammar::{self, Enumeration, Gate, Kind, enumerant_gate, op_gate};

/// From this minor version on, an interface lists every global variable in use, and not only inputs and outputs.
const FULL_INTERFACE_VERSION: u8 = 4;

/// Adds to each entry point's interface the variables that it uses and must list.
pub fn complete_interfaces(module: &mut Module) -> Result<()> {
    for index in 0..module.entry_points.len() {
        let mut is_listed = Table::filled(module.values.count(), false);
        for &variable in module.entry_points[index].interface.iter() {
            is_listed[variable] = true;
        }
        let mut missing = used_globals(module, &[module.entry_points[index].function])?;
        missing.retain(|&variable| {
            let is_varying = matches!(module.storage_class(variable), Some(StorageClass::Input | StorageClass::Output));
            !is_listed[variable] && (is_varying || module.version >= FULL_INTERFACE_VERSION)
        });
        module.entry_points[index].interface.extend(missing);
    }
    Ok(())
}

/// Adds the capabilities and extensions that the live code needs, and sets the addressing model that goes with them.
///
/// Where several capabilities enable a feature, a declared one serves, or else the one that no vendor owns.
pub fn declare_needs(module: &mut Module, declarations: &Declarations) {
    let mut needs = Needs::new(module, module.capabilities.clone());
    needs.add(Shader);
    needs.entry_points();
    for &declaration in declarations.order() {
        match declaration {
            Declaration::Type(ty) => needs.ty(ty),
            Declaration::Value(value) => needs.value(value),
            Declaration::ForwardPointer(_) => {}
        }
    }
    let blocks = module.defined_functions().flat_map(|(_, function)| function.blocks.values());
    for value in blocks.flat_map(|block| block.definitions()) {
        needs.value(value);
    }
    let (capabilities, extensions) = needs.settle();
    let has_addresses = capabilities.contains(&PhysicalStorageBufferAddresses);
    module.addressing = if has_addresses { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
    module.capabilities = capabilities;
    for name in extensions {
        module.require_extension(name);
    }
}

/// The name that the newest grammar gives to a capability, unless it is newer still.
pub fn capability_name(number: u32) -> Option<&'static str> {
    grammar::enumerant(Enumeration::Capability, number).map(|(name, _)| name)
}

/// The capabilities that one instruction needs, with its type and those of its operands.
pub fn capabilities_of(module: &Module, inst: Value) -> Vec<Capability> {
    let mut needs = Needs::new(module, Vec::new());
    needs.value(inst);
    for &value in module.values.ids(inst).iter().chain([&inst]) {
        needs.decorations(module.values[value].attrs);
        needs.ty(module.types.component(module.values.ty(value)));
    }
    needs.settle().0
}

/// Removes the declared capabilities that the live code does not need, among those whose every use is known.
pub fn trim_capabilities(module: &mut Module, declarations: &Declarations) {
    #[rustfmt::skip]
    const TRIMMABLE: &[Capability] = &[
        Float16, Float64, Int8, Int16, Int64, Int64Atomics, ImageQuery, DerivativeControl, InterpolationFunction, MinLod,
        ImageGatherExtended, SparseResidency, StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat,
        StorageImageExtendedFormats, StorageImageMultisample, ImageMSArray, Sampled1D, Image1D, SampledBuffer, ImageBuffer,
        SampledCubeArray, ImageCubeArray, InputAttachment, GroupNonUniformVote, GroupNonUniformArithmetic,
        GroupNonUniformBallot, GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered,
        GroupNonUniformQuad, DrawParameters, DemoteToHelperInvocation, RayQueryKHR,
    ];
    let declared = module.capabilities.clone();
    let extensions = module.extensions.clone();
    module.capabilities.retain(|capability| !TRIMMABLE.contains(capability));
    declare_needs(module, declarations);
    // What the input did without, it still does without.
    module.capabilities.retain(|&needed| declared.iter().any(|&declared| implies(declared, needed)));
    module.extensions = extensions;
}

struct Needs<'a> {
    module: &'a Module,
    capabilities: Vec<Capability>,
    /// Features with a choice of capabilities, which wait until the forced ones are known.
    gates: Vec<Gate>,
    seen_ops: [bool; Op::ALL.len()],
    /// Whether a scalar of 8 or 16 bits was declared so far. A pointer's type comes after what it points to.
    has_narrow_types: bool,
}

fn gate_of(capability: Capability) -> Gate {
    enumerant_gate(Enumeration::Capability, capability as u32)
}

/// Whether declaring `declared` also declares `wanted`.
fn implies(declared: Capability, wanted: Capability) -> bool {
    declared == wanted || gate_of(declared).capabilities.iter().any(|&implied| implies(implied, wanted))
}

fn is_vendor_neutral(extension: &str) -> bool {
    extension.starts_with("SPV_KHR_") || extension.starts_with("SPV_EXT_")
}

fn suits_vulkan(capability: Capability) -> bool {
    let extensions = gate_of(capability).extensions;
    !implies(capability, Kernel) && (extensions.is_empty() || extensions.iter().copied().any(is_vendor_neutral))
}

impl<'a> Needs<'a> {
    fn new(module: &'a Module, declared: Vec<Capability>) -> Self {
        Self {
            module,
            capabilities: declared,
            gates: Vec::new(),
            seen_ops: [false; Op::ALL.len()],
            has_narrow_types: false,
        }
    }
    fn add(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    fn enumerant(&mut self, enumeration: Enumeration, value: u32) {
        self.gate(enumerant_gate(enumeration, value));
    }

    fn gate(&mut self, mut gate: Gate) {
        if gate.capabilities == [Shader] {
            // Every module has that one, but the feature may still come from an extension.
            gate.capabilities = &[];
        }
        let is_core = gate.core_since.is_some_and(|version| version <= self.module.version);
        if !gate.capabilities.is_empty() || !(is_core || gate.extensions.is_empty()) {
            self.gates.push(gate);
        }
    }

    fn settle(mut self) -> (Vec<Capability>, Vec<&'static str>) {
        let mut gates = std::mem::take(&mut self.gates);
        gates.sort_by_key(|gate| gate.capabilities.len());
        for choices in gates.iter().map(|gate| gate.capabilities) {
            if !choices.iter().any(|&choice| self.capabilities.iter().any(|&declared| implies(declared, choice))) {
                self.capabilities.extend(choices.iter().find(|&&choice| suits_vulkan(choice)).or(choices.first()));
            }
        }
        // A capability names the extension that it comes from, so only features without one speak for themselves.
        gates.retain(|gate| gate.capabilities.is_empty());
        gates.extend(self.capabilities.iter().map(|&capability| gate_of(capability)));
        gates.retain(|gate| gate.core_since.is_none_or(|version| version > self.module.version));
        let preferred =
            |gate: &Gate| gate.extensions.iter().rfind(|name| is_vendor_neutral(name)).or(gate.extensions.first());
        (self.capabilities, gates.iter().filter_map(preferred).copied().collect())
    }

    fn entry_points(&mut self) {
        for entry in &self.module.entry_points {
            self.enumerant(Enumeration::ExecutionModel, entry.model as u32);
            for mode in entry.modes.iter() {
                self.enumerant(Enumeration::ExecutionMode, mode.mode as u32);
            }
        }
    }

    fn has_stage(&self, model: ExecutionModel) -> bool {
        self.module.entry_points.iter().any(|entry| entry.model == model)
    }

    fn decorations(&mut self, attrs: Attrs) {
        for decoration in self.module.decorations(attrs) {
            self.enumerant(Enumeration::Decoration, decoration.kind as u32);

            let before_geometry =
                || self.has_stage(ExecutionModel::Vertex) || self.has_stage(ExecutionModel::TessellationEvaluation);
            match decoration.as_built_in() {
                Some(BuiltIn::PointSize) if self.has_stage(ExecutionModel::Geometry) => self.add(GeometryPointSize),
                Some(BuiltIn::PointSize)
                    if self.has_stage(ExecutionModel::TessellationControl)
                        || self.has_stage(ExecutionModel::TessellationEvaluation) =>
                {
                    self.add(TessellationPointSize);
                }
                Some(BuiltIn::Layer | BuiltIn::ViewportIndex) if before_geometry() && self.module.version < 5 => {
                    self.add(ShaderViewportIndexLayerEXT);
                }
                Some(BuiltIn::Layer) if before_geometry() => self.add(ShaderLayer),
                Some(BuiltIn::ViewportIndex) if before_geometry() => self.add(ShaderViewportIndex),
                Some(BuiltIn::SubgroupEqMask | BuiltIn::SubgroupGeMask | BuiltIn::SubgroupGtMask)
                | Some(BuiltIn::SubgroupLeMask | BuiltIn::SubgroupLtMask) => self.add(GroupNonUniformBallot),
                Some(built_in) => self.enumerant(Enumeration::BuiltIn, built_in as u32),
                None => {}
            }
        }
    }

    fn ty(&mut self, ty: Type) {
        let types = &self.module.types;
        self.decorations(types.attrs(ty));
        self.has_narrow_types |= types.shape(ty).is_some_and(|shape| matches!(shape.scalar.bits, 8 | 16));
        match types.kind(ty) {
            TypeKind::Int { bits: 8, .. } => self.add(Int8),
            TypeKind::Int { bits: 16, .. } => self.add(Int16),
            TypeKind::Int { bits: 64, .. } => self.add(Int64),
            TypeKind::Float { bits: 16 } => self.add(Float16),
            TypeKind::Float { bits: 64 } => self.add(Float64),
            TypeKind::RuntimeArray { element } if self.is_descriptor(element) => self.add(RuntimeDescriptorArray),
            TypeKind::Pointer { class, pointee } => {
                self.enumerant(Enumeration::StorageClass, class as u32);
                self.narrow_storage(class, pointee);
            }
            TypeKind::Image(image) => self.image(image),
            TypeKind::AccelerationStructure => self.gate(op_gate(Op::TypeAccelerationStructureKHR)),
            TypeKind::RayQuery => self.add(RayQueryKHR),
            TypeKind::Other(declaration) => self.gate(op_gate(self.module.values.op(declaration))),
            _ => {}
        }
    }

    fn is_descriptor(&self, ty: Type) -> bool {
        self.module.types.holds_handle(ty) || self.module.is_type_decorated(ty, Decoration::Block)
    }

    fn narrow_storage(&mut self, class: StorageClass, pointee: Type) {
        let (for_bytes, for_halves) = match class {
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                (StorageBuffer8BitAccess, StorageBuffer16BitAccess)
            }
            StorageClass::Uniform => (UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess),
            StorageClass::PushConstant => (StoragePushConstant8, StoragePushConstant16),
            StorageClass::Input | StorageClass::Output => (Int8, StorageInputOutput16),
            _ => return,
        };
        let types = &self.module.types;
        if !self.has_narrow_types {
            return;
        }
        let mut pending = vec![pointee];
        let mut seen = Table::filled(types.count(), false);
        while let Some(ty) = pending.pop() {
            match types.shape(ty).map(|shape| shape.scalar.bits) {
                Some(8) => self.add(for_bytes),
                Some(16) => self.add(for_halves),
                None if types.pointee(ty).is_none() && !seen[ty] => {
                    seen[ty] = true;
                    types.visit_parts(types.kind(ty), |part| pending.push(part));
                }
                _ => {}
            }
        }
    }

    fn image(&mut self, image: ImageType) {
        let is_storage = image.sampled == 2;
        match (image.dim, image.arrayed) {
            (Dim::Dim1D, _) => self.add(if is_storage { Image1D } else { Sampled1D }),
            (Dim::DimBuffer, _) => self.add(if is_storage { ImageBuffer } else { SampledBuffer }),
            (Dim::DimCube, true) => self.add(if is_storage { ImageCubeArray } else { SampledCubeArray }),
            (Dim::DimSubpassData, _) => return self.add(InputAttachment),
            _ => {}
        }
        if is_storage && image.multisampled {
            self.add(StorageImageMultisample);
            if image.arrayed {
                self.add(ImageMSArray);
            }
        }
        if matches!(image.component, Type::U64 | Type::I64) {
            self.add(Int64ImageEXT);
        }
        self.enumerant(Enumeration::ImageFormat, image.format as u32);
    }

    fn value(&mut self, value: Value) {
        let values = &self.module.values;
        let inst = &self.module.values[value];
        if inst.attrs != Attrs::NONE {
            self.decorations(inst.attrs);
        }
        if inst.flags.contains(Flags::NON_UNIFORM) {
            self.add(ShaderNonUniform);
        }
        if !self.seen_ops[inst.op as usize] {
            self.seen_ops[inst.op as usize] = true;
            self.gate(op_gate(inst.op));
        }
        match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain => self.descriptor_indexing(value),
            Op::ImageRead | Op::ImageSparseRead => self.without_format(value, StorageImageReadWithoutFormat),
            Op::ImageWrite => self.without_format(value, StorageImageWriteWithoutFormat),
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.add(if values.literals(value).is_empty() {
                    DotProductInputAll
                } else {
                    DotProductInput4x8BitPacked
                });
            }
            op if op.effects().writes == relume_ir::Access::Shared && op.name().starts_with("Atomic") => {
                self.atomic(value)
            }
            _ => {}
        }
        if let Some(&first) = values.literals(value).first() {
            self.first_literal(inst.op, first);
        }
    }

    fn first_literal(&mut self, op: Op, literal: u32) {
        match grammar::operands(op).iter().map(|&(kind, _)| kind).find(|&kind| kind != Kind::Id) {
            Some(Kind::Mask(Enumeration::ImageOperands)) => {
                for bit in grammar::bits_of(literal) {
                    self.enumerant(Enumeration::ImageOperands, bit);
                }
            }
            Some(Kind::Choice(Enumeration::GroupOperation)) if op != Op::GroupNonUniformBallotBitCount => {
                match GroupOperation::from_u32(literal) {
                    Some(GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan) => {
                        self.add(GroupNonUniformArithmetic);
                    }
                    _ => self.enumerant(Enumeration::GroupOperation, literal),
                }
            }
            _ => {}
        }
    }

    fn without_format(&mut self, value: Value, capability: Capability) {
        let image = self.module.values.ty(self.module.values.ids(value)[0]);
        if let TypeKind::Image(ImageType { format: ImageFormat::Unknown, dim, .. }) = self.module.types.kind(image)
            && dim != Dim::DimSubpassData
        {
            self.add(capability);
        }
    }

    fn atomic(&mut self, value: Value) {
        let types = &self.module.types;
        let values = &self.module.values;
        let pointee = types.pointee(values.ty(values.ids(value)[0])).and_then(|(_, pointee)| types.shape(pointee));
        let Some(scalar) = pointee.map(|shape| shape.scalar) else { return };
        let by_width = |choices: [Capability; 3]| choices[usize::from(scalar.bits / 32)];
        match values.op(value) {
            Op::AtomicFAddEXT => self.add(by_width([AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT])),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                self.add(by_width([AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]));
            }
            _ if scalar.kind == ScalarKind::Int && scalar.bits == 64 => self.add(Int64Atomics),
            _ => {}
        }
    }

    /// An index into an array of descriptors that is not constant needs a capability for that kind of descriptor.
    fn descriptor_indexing(&mut self, chain: Value) {
        let types = &self.module.types;
        let values = &self.module.values;
        let &[base, index, ..] = values.ids(chain) else { return };
        let Some((class, array)) = types.pointee(values.ty(base)) else { return };
        let element = types.innermost_element(array);
        if !values.op(base).is_variable() || element == array || values.is_constant(index) {
            return;
        }
        let (dynamic, non_uniform) = match (class, types.kind(element)) {
            (StorageClass::Uniform, _) => (UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing),
            (StorageClass::StorageBuffer, _) => {
                (StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing)
            }
            (_, TypeKind::Image(ImageType { dim: Dim::DimBuffer, sampled: 2, .. })) => {
                (StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing)
            }
            (_, TypeKind::Image(ImageType { dim: Dim::DimBuffer, .. })) => {
                (UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing)
            }
            (_, TypeKind::Image(ImageType { sampled: 2, .. })) => {
                (StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing)
            }
            (_, TypeKind::Image(_) | TypeKind::Sampler | TypeKind::SampledImage { .. }) => {
                (SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing)
            }
            _ => return,
        };
        self.add(dynamic);
        if (values[chain].flags | values[index].flags).contains(Flags::NON_UNIFORM) {
            self.add(non_uniform);
        }
    }
}
