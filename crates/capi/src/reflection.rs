//! The part of the reflection that a pipeline is built from, as structs.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use relume::{Binding, BindingKind, GuestResource, Interpolation, Reflection, Varying, gcn};

use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::mirror::{Growing, RELUME_ABSENT, Show, mirror_enum};
use crate::output::RelumeOutput;
use crate::pointers::{borrow, c_string};

/// A stage of a Vulkan pipeline.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeStage {
    None,
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}
mirror_enum!(RelumeStage => Option<relume::Stage>:
    Vertex TessControl TessEval Geometry Fragment Compute Task Mesh RayGeneration Intersection AnyHit ClosestHit Miss
    Callable
);

/// What a pipeline needs for an output's first entry point.
#[repr(C)]
pub struct RelumeInterface {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// Its stage.
    pub stage: MaybeUninit<RelumeStage>,
    /// The size of a workgroup, or zeros.
    pub workgroup_size: [u32; 3],
    /// The shared memory that it uses, in bytes.
    pub workgroup_memory_bytes: u32,
    /// The smallest and the largest subgroup size for which the code is right, or zeros if it is right for all.
    pub subgroup_sizes: [u32; 2],
    /// The size of the push constants.
    pub push_constant_bytes: u32,
    /// The byte of the push constants at which a PS4 shader's user data starts.
    pub user_data_offset: u32,
    /// How many registers of user data go there.
    pub user_data_count: u32,
    /// How many bindings `relume_output_binding` has.
    pub binding_count: usize,
    /// How many inputs `relume_output_varying` has.
    pub input_count: usize,
    /// How many outputs it has.
    pub output_count: usize,
    /// The features to enable on the device, by their names in Vulkan.
    pub features: *const *const c_char,
    /// The length of `features`.
    pub feature_count: usize,
    /// The SPIR-V extensions, whose Vulkan counterparts must be enabled.
    pub extensions: *const *const c_char,
    /// The length of `extensions`.
    pub extension_count: usize,
}

/// A descriptor, or an array of them.
#[repr(C)]
pub struct RelumeBinding {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub binding: u32,
    /// Its VkDescriptorType, or RELUME_ABSENT for a resource of an extension that relume only passes on.
    pub descriptor_type: u32,
    /// The number of descriptors, or 0 if the array has no bound.
    pub count: u32,
    /// Whether the code may read its content.
    pub is_read: bool,
    /// Whether the code may write its content.
    pub is_written: bool,
}

/// An input or an output of a stage.
#[repr(C)]
pub struct RelumeVarying {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// Its type as GLSL spells it, such as "vec4".
    pub type_name: *const c_char,
    /// SPIR-V's name of the built-in that it is, or NULL.
    pub built_in: *const c_char,
    /// Its first location, or RELUME_ABSENT for a built-in.
    pub location: u32,
    /// How many locations it takes.
    pub location_count: u32,
    /// Its first component in the location.
    pub component: u32,
    /// Whether it is not interpolated.
    pub is_flat: bool,
}

// SAFETY: each starts with its size, and holds only numbers, booleans and pointers.
unsafe impl Growing for RelumeInterface {}
unsafe impl Growing for RelumeBinding {}
unsafe impl Growing for RelumeVarying {}

/// Strings as C wants a list of them.
struct TextList {
    starts: Vec<*const c_char>,
    _texts: Vec<CString>,
}

// SAFETY: the pointers lead into strings that the list owns and never changes.
unsafe impl Send for TextList {}
unsafe impl Sync for TextList {}

impl TextList {
    fn of<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        let texts: Vec<CString> = texts.into_iter().map(|text| c_string(text)).collect();
        Self { starts: texts.iter().map(|text| text.as_ptr()).collect(), _texts: texts }
    }
}

/// The strings of a reflection that the structs point to.
pub(crate) struct Texts {
    features: TextList,
    extensions: TextList,
    /// The type and the built-in of each input, and then of each output.
    varyings: Vec<(CString, Option<CString>)>,
}

impl Texts {
    fn of(reflection: &Reflection) -> Self {
        let [inputs, outputs] = varyings_of(reflection);
        let texts_of = |varying: &Varying| (c_string(&varying.type_name), varying.built_in.as_deref().map(c_string));
        Self {
            features: TextList::of(&reflection.features),
            extensions: TextList::of(&reflection.extensions),
            varyings: inputs.iter().chain(outputs).map(texts_of).collect(),
        }
    }
}

fn varyings_of(reflection: &Reflection) -> [&[Varying]; 2] {
    reflection.entry_point.as_ref().map_or([&[]; 2], |entry| [&entry.inputs, &entry.outputs])
}

unsafe fn reflection_of<'a>(output: *const RelumeOutput) -> Result<(&'a Reflection, &'a Texts)> {
    let output = unsafe { borrow(output, "output") }?;
    let Some(reflection) = &output.inner.reflection else {
        return Err(RelumeError::argument("the output was compiled without its reflection".to_owned()));
    };
    Ok((reflection, output.texts.get_or_init(|| Texts::of(reflection))))
}

/// The binding at an index of an output.
pub(crate) unsafe fn binding_of<'a>(output: *const RelumeOutput, index: usize) -> Result<&'a Binding> {
    let (reflection, _) = unsafe { reflection_of(output) }?;
    reflection
        .bindings
        .get(index)
        .ok_or_else(|| RelumeError::argument(format!("the output has no binding at index {index}")))
}

fn descriptor_type(kind: BindingKind) -> u32 {
    match kind {
        BindingKind::Sampler => 0,
        BindingKind::CombinedImageSampler => 1,
        BindingKind::SampledImage => 2,
        BindingKind::StorageImage => 3,
        BindingKind::UniformTexelBuffer => 4,
        BindingKind::StorageTexelBuffer => 5,
        BindingKind::UniformBuffer => 6,
        BindingKind::StorageBuffer => 7,
        BindingKind::InputAttachment => 10,
        BindingKind::AccelerationStructure => 1_000_150_000,
        _ => RELUME_ABSENT,
    }
}

/// Describes the first entry point of an output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_interface(
    output: *const RelumeOutput,
    result: *mut RelumeInterface,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let describe = || {
        let (reflection, texts) = unsafe { reflection_of(output) }?;
        let entry = reflection.entry_point.as_ref();
        let [inputs, outputs] = varyings_of(reflection);
        let mut interface = RelumeInterface {
            stage: Show::show(&entry.map(|entry| entry.stage)),
            workgroup_size: entry.and_then(|entry| entry.workgroup_size).unwrap_or_default(),
            workgroup_memory_bytes: entry.map_or(0, |entry| entry.workgroup_memory_bytes),
            subgroup_sizes: reflection.subgroup_sizes.unwrap_or_default().into(),
            push_constant_bytes: reflection.push_constant_bytes,
            binding_count: reflection.bindings.len(),
            input_count: inputs.len(),
            output_count: outputs.len(),
            features: texts.features.starts.as_ptr(),
            feature_count: reflection.features.len(),
            extensions: texts.extensions.starts.as_ptr(),
            extension_count: reflection.extensions.len(),
            ..Growing::zeroed()
        };
        for resource in &reflection.push_constants {
            if let GuestResource::Gcn(gcn::Resource::UserData { offset, count, .. }) = *resource {
                interface.user_data_offset = offset;
                interface.user_data_count = count;
            }
        }
        unsafe { interface.store(result, "result") }
    };
    unsafe { guard(error, describe) }
}

/// Describes the binding at an index. The bindings are sorted by set and binding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_binding(
    output: *const RelumeOutput,
    index: usize,
    result: *mut RelumeBinding,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let describe = || {
        let binding = unsafe { binding_of(output, index) }?;
        let described = RelumeBinding {
            struct_size: 0,
            set: binding.set,
            binding: binding.binding,
            descriptor_type: descriptor_type(binding.kind),
            count: binding.count.unwrap_or(0),
            is_read: binding.access.reads(),
            is_written: binding.access.writes(),
        };
        unsafe { described.store(result, "result") }
    };
    unsafe { guard(error, describe) }
}

/// Describes the input or the output at an index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_varying(
    output: *const RelumeOutput,
    is_output: bool,
    index: usize,
    result: *mut RelumeVarying,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let describe = || {
        let (reflection, texts) = unsafe { reflection_of(output) }?;
        let [inputs, outputs] = varyings_of(reflection);
        let (varyings, first_text) = if is_output { (outputs, inputs.len()) } else { (inputs, 0) };
        let varying = varyings.get(index);
        let varying =
            varying.ok_or_else(|| RelumeError::argument(format!("the output has no varying at index {index}")))?;
        let (type_name, built_in) = &texts.varyings[first_text + index];
        let described = RelumeVarying {
            struct_size: 0,
            type_name: type_name.as_ptr(),
            built_in: built_in.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()),
            location: Show::show(&varying.location),
            location_count: varying.location_count,
            component: varying.component,
            is_flat: varying.interpolation.contains(&Interpolation::Flat),
        };
        unsafe { described.store(result, "result") }
    };
    unsafe { guard(error, describe) }
}
