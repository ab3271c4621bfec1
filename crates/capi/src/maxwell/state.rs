//! The state of a Switch stage, field for field as `relume::maxwell::State` has it.

use std::mem::MaybeUninit;

use relume::maxwell;

use super::parts::*;
use super::values::{RelumeMaxwellInputPrimitive, RelumeMaxwellStage};
use crate::draw::RelumeComparison;
use crate::mirror::mirror_state;

/// The registers that the guest set for a stage of the Switch. Start from `relume_maxwell_state_init`.
#[repr(C)]
pub struct RelumeMaxwellState {
    /// The size of this struct, to be set before it is filled.
    pub struct_size: usize,
    /// The stage.
    pub stage: MaybeUninit<RelumeMaxwellStage>,
    /// The descriptor set that holds all bindings.
    pub descriptor_set: u32,
    /// The number of the first binding. The others follow it.
    pub first_binding: u32,
    /// Compute: the threads of a workgroup.
    /// NULL leaves it out.
    pub workgroup_size: *const u32,
    /// Compute: the size of the shared memory.
    pub shared_memory_bytes: u32,
    /// The size of each thread's local memory, where that exceeds what the program header says.
    pub local_memory_bytes: u32,
    /// The bank that holds the handles which instructions name by slot.
    /// RELUME_ABSENT leaves it out.
    pub texture_bank: u32,
    /// Vertex: the attributes that are not floats.
    pub integer_attributes: *const RelumeMaxwellIntegerLocation,
    /// The length of `integer_attributes`.
    pub integer_attributes_count: usize,
    /// Fragment: the render targets that are not floats.
    pub integer_targets: *const RelumeMaxwellIntegerLocation,
    /// The length of `integer_targets`.
    pub integer_targets_count: usize,
    /// Geometry: what it receives.
    pub input_primitive: MaybeUninit<RelumeMaxwellInputPrimitive>,
    /// Evaluation: the settings of the tessellator.
    /// NULL leaves it out.
    pub tessellation: *const RelumeMaxwellTessellation,
    /// Fragment: whether depth and stencil are tested first.
    pub early_fragment_tests: bool,
    /// Fragment: whether it runs for each sample.
    pub per_sample: bool,
    /// Whether `SR_Y_DIRECTION` reads -1.
    pub y_negated: bool,
    /// The last stage before rasterization: the buffers of transform feedback.
    pub transform_feedback: *const RelumeMaxwellFeedbackBuffer,
    /// The length of `transform_feedback`.
    pub transform_feedback_count: usize,
    /// Where the addresses of all the storage buffers lie that the stage may reach. An address that cannot be traced is
    /// looked for among these.
    pub storage_buffers: *const RelumeMaxwellBankWord,
    /// The length of `storage_buffers`.
    pub storage_buffers_count: usize,
    /// Whether the host has made guest addresses valid device addresses.
    pub has_device_addresses: bool,
    /// The values of special registers that describe the hardware.
    pub special_registers: *const RelumeMaxwellSpecialRegister,
    /// The length of `special_registers`.
    pub special_registers_count: usize,
    /// Whether the host may draw targets larger than the guest believes.
    pub render_scaling: bool,
    /// Unless it is 0, a gather is moved by half a step of a texel that has this many bits of steps. That mends hosts
    /// which round its coordinates down.
    pub gather_bias_bits: u32,
    /// Vertex: where the header of program A starts, in bytes from that of this program, which is B. It is raw code
    /// in the same slice, at a multiple of 32.
    /// RELUME_ABSENT leaves it out.
    pub vertex_a_offset: u32,
    /// Vertex: the attributes that the host reads as integers, and that the guest wants as floats of the same value.
    pub scaled_attributes: *const RelumeMaxwellIntegerLocation,
    /// The length of `scaled_attributes`.
    pub scaled_attributes_count: usize,
    /// Passthrough geometry: the attributes to pass on besides the position and those that the header reads, each as
    /// its address divided by 4.
    pub passed_attributes: *const u8,
    /// The length of `passed_attributes`.
    pub passed_attributes_count: usize,
    /// The last stage before rasterization: whether the viewport transform is off.
    pub positions_in_pixels: bool,
    /// The last stage: whether depth runs from -w to w, on a host that takes only 0 to w.
    pub depth_from_minus_one: bool,
    /// The last stage: a bit for each clip distance that is the position's distance from a plane of the RelumeDrawData.
    pub clip_planes: u8,
    /// The last stage: a bit for each clip distance that the guest has switched off.
    pub disabled_clip_distances: u8,
    /// The last stage: whether the point size grows with the target's scale.
    pub scales_point_size: bool,
    /// The last stage: an attribute, as its address divided by 4, that is also the layer. It stands in for a geometry
    /// shader that does nothing else.
    /// RELUME_ABSENT leaves it out.
    pub layer_attribute: u32,
    /// The last stage: whether a primitive goes only to the lowest viewport of its mask. That is an approximation.
    pub lowest_viewport_only: bool,
    /// The last stage: what `relume_maxwell_attribute_copies` says of the fragment shader.
    pub attribute_copies: *const RelumeMaxwellAttributeCopy,
    /// The length of `attribute_copies`.
    pub attribute_copies_count: usize,
    /// Geometry and fragment: whether the host draws each of the guest's quads as two triangles.
    pub quads_as_triangles: bool,
    /// Fragment: how the alpha of target 0 must compare with the reference of the RelumeDrawData.
    pub alpha_test: MaybeUninit<RelumeComparison>,
    /// Fragment: whether target 1 is the second source for blending into target 0.
    pub dual_source_blending: bool,
    /// Fragment: unless it is 0, the shader turns alpha into dithered coverage of this many samples.
    pub dithered_coverage_samples: u32,
}

mirror_state! {
    RelumeMaxwellState => maxwell::State,
    fields:
        stage descriptor_set first_binding workgroup_size shared_memory_bytes local_memory_bytes texture_bank
        input_primitive tessellation early_fragment_tests per_sample y_negated has_device_addresses
        render_scaling gather_bias_bits vertex_a_offset positions_in_pixels depth_from_minus_one clip_planes
        disabled_clip_distances scales_point_size layer_attribute lowest_viewport_only quads_as_triangles
        alpha_test dual_source_blending dithered_coverage_samples;
    lists:
        integer_attributes[integer_attributes_count] integer_targets[integer_targets_count]
        transform_feedback[transform_feedback_count] storage_buffers[storage_buffers_count]
        special_registers[special_registers_count] scaled_attributes[scaled_attributes_count]
        passed_attributes[passed_attributes_count] attribute_copies[attribute_copies_count]
}
