//! The state of a PS4 stage, field for field as `relume::gcn::State` has it.

use std::mem::MaybeUninit;

use relume::gcn;

use super::parts::{RelumeGcnAttribute, RelumeGcnColorConversion, RelumeGcnCopyShader};
use super::values::*;
use crate::draw::RelumeComparison;
use crate::mirror::mirror_state;

/// The registers that the guest set for a stage of the PS4. Start from `relume_gcn_state_init`. The fields of other
/// stages have no effect.
#[repr(C)]
pub struct RelumeGcnState {
    /// The size of this struct, to be set before it is filled.
    pub struct_size: usize,
    /// The place of the shader in the pipeline.
    pub stage: MaybeUninit<RelumeGcnStage>,
    /// The copy shader of a geometry shader. The fields for exports are about this program then.
    /// NULL leaves it out.
    pub copy: *const RelumeGcnCopyShader,
    /// How many registers of user data are loaded: at most 16.
    pub user_data_count: u32,
    /// The slot that runs the shader. Without it, a vertex or a domain shader runs as VS.
    pub hardware_stage: MaybeUninit<RelumeGcnHardwareStage>,
    /// The descriptor set of the bindings. By default it is 1 for a pixel, 2 for a hull, 3 for a domain and 4 for a
    /// geometry shader, and 0 for the others.
    /// RELUME_ABSENT leaves it out.
    pub descriptor_set: u32,
    /// Where the user data lies in the push constants. By default that is byte 64 for a pixel shader and byte 0 for a
    /// vertex or a compute shader, and the others have theirs in a uniform buffer.
    /// RELUME_ABSENT leaves it out.
    pub user_data_offset: u32,
    /// Whether 64-bit floats are computed as 32-bit ones. That is an approximation, for hosts without doubles.
    pub doubles_as_singles: bool,
    /// The guest address of the code.
    pub code_address: u64,
    /// The vector registers allocated. They bound relative indexing.
    pub vgprs: u32,
    /// The scalar registers allocated. They bound relative indexing.
    pub sgprs: u32,
    /// The rounding and denormal modes: bits 19:12 of `RSRC1`.
    pub float_mode: u8,
    /// Whether the clamp modifier turns NaN into 0.
    pub dx10_clamp: bool,
    /// Whether signalling NaNs are quieted, and the output modifier is ignored.
    pub ieee_mode: bool,
    /// The private memory of each lane.
    pub scratch_bytes_per_lane: u32,
    /// Whether the code may have the encodings of the PS4 Pro.
    pub is_pro: bool,
    /// Whether an array of descriptors may mix types or formats. Its elements are then taken as untraced ones are.
    pub has_mixed_arrays: bool,
    /// Whether the host binds no sparse buffer or image, so that the shader need not ask what is resident.
    pub is_all_resident: bool,
    /// The high word of the flat addresses that lead to the local data share, if any do.
    /// RELUME_ABSENT leaves it out.
    pub lds_aperture: u32,
    /// The lanes of a workgroup.
    pub workgroup_size: [u32; 3],
    /// Which components of the workgroup id follow the user data.
    pub workgroup_id_enable: [bool; 3],
    /// Whether the workgroup info follows them.
    pub workgroup_info_enable: bool,
    /// How many components of the local id are loaded.
    pub thread_id_components: u32,
    /// The size of the local data share.
    pub lds_bytes: u32,
    /// Whether a compute shader keeps it in a storage buffer, for hosts with less workgroup memory.
    pub lds_in_buffer: bool,
    /// How many of v0 to v3 a vertex shader gets.
    pub input_vgprs: u32,
    /// What the instance is divided by for v1 and v2.
    pub instance_step_rates: [u32; 2],
    /// Whether the host starts every draw at vertex 0 and instance 0, so that the shader needs no draw parameters.
    pub draws_start_at_zero: bool,
    /// The number of position exports.
    pub position_exports: u32,
    /// The number of parameter exports.
    pub param_exports: u32,
    /// Which of the eight distances clip.
    pub clip_distance_mask: u8,
    /// Which of the eight distances cull.
    pub cull_distance_mask: u8,
    /// What the position export after the first holds.
    pub misc_exports: *const MaybeUninit<RelumeGcnMiscExport>,
    /// The length of `misc_exports`.
    pub misc_exports_count: usize,
    /// Which of the clip planes in the RelumeDrawData are on. A distance that the shader exports goes before its plane.
    pub clip_planes: u8,
    /// Whether the viewport transform is off, so that positions count pixels.
    pub positions_in_pixels: bool,
    /// Whether depth runs from -w to w, on a host that takes only 0 to w.
    pub depth_from_minus_one: bool,
    /// The primitive of the draw, if Vulkan lacks it. The vertex shader then needs its companions.
    pub list_primitive: MaybeUninit<RelumeGcnListPrimitive>,
    /// Which of the two companions is compiled, in place of the vertex shader.
    pub companion: MaybeUninit<RelumeGcnCompanion>,
    /// For the companions: a bit for each parameter that the pixel shader does not interpolate.
    pub flat_params: u32,
    /// For the companions: the vertex of a primitive that provides those parameters, the layer and the viewport.
    pub provoking_vertex: u32,
    /// The patches that share one LDS: `VGT_LS_HS_CONFIG`.
    pub patches_per_group: u32,
    /// The control points that a hull shader takes.
    pub input_control_points: u32,
    /// Its threads for each patch, which is also the number of points that it gives, unless it only passes them on.
    pub output_control_points: u32,
    /// What the tessellator divides: `VGT_TF_PARAM`.
    pub domain: MaybeUninit<RelumeGcnDomain>,
    /// How it divides an edge.
    pub spacing: MaybeUninit<RelumeGcnSpacing>,
    /// What it makes.
    pub tess_output: MaybeUninit<RelumeGcnTessOutput>,
    /// Whether the outputs of the hull shader go through a buffer, and not through the LDS.
    pub off_chip: bool,
    /// Off chip: how many of 30 locations are for control points. The others are for patch constants. The hull and
    /// the domain shader need the same number.
    pub control_point_locations: u32,
    /// On chip: the nine constants that describe the LDS, for a shader that does not load them itself.
    /// NULL leaves it out.
    pub patch_layout: *const u32,
    /// The dwords of a vertex between ES and GS, or 0 if that is not known: `VGT_ESGS_RING_ITEMSIZE`.
    pub es_item_dwords: u32,
    /// What a geometry shader takes.
    pub input_primitive: MaybeUninit<RelumeGcnInputPrimitive>,
    /// What it makes: `VGT_GS_OUT_PRIM_TYPE`.
    pub output_primitive: MaybeUninit<RelumeGcnOutputPrimitive>,
    /// The most vertices that it emits on a stream: `VGT_GS_MAX_VERT_OUT`.
    pub max_vertices: u32,
    /// How often it runs for each primitive: `VGT_GS_INSTANCE_CNT`.
    pub invocations: u32,
    /// The dwords of a vertex on each stream: `VGT_GS_VERT_ITEMSIZE`.
    pub gs_vertex_dwords: [u32; 4],
    /// The dwords that one invocation may write: `VGT_GSVS_RING_ITEMSIZE`.
    pub gs_item_dwords: u32,
    /// A bit for each stream whose vertices go to the transform feedback buffer of the same number.
    pub captured_streams: u8,
    /// The inputs that have vector registers reserved: `SPI_PS_INPUT_ADDR`.
    pub input_layout: *const MaybeUninit<RelumeGcnPixelInput>,
    /// The length of `input_layout`.
    pub input_layout_count: usize,
    /// Those of them that are loaded: `SPI_PS_INPUT_ENA`.
    pub input_enable: *const MaybeUninit<RelumeGcnPixelInput>,
    /// The length of `input_enable`.
    pub input_enable_count: usize,
    /// The samples of a pixel.
    pub samples: u32,
    /// Where the position is taken.
    pub position_location: MaybeUninit<RelumeGcnSamplePoint>,
    /// Whether the front face is an integer and not a signed float.
    pub front_face_all_bits: bool,
    /// What feeds each attribute.
    pub inputs: *const RelumeGcnAttribute,
    /// The length of `inputs`.
    pub inputs_count: usize,
    /// The export format of each colour target.
    pub color_formats: *const MaybeUninit<RelumeGcnColorFormat>,
    /// The length of `color_formats`.
    pub color_formats_count: usize,
    /// The number type of each colour attachment. It matters for the 32-bit export formats, and defaults to float.
    pub color_types: *const MaybeUninit<RelumeGcnColorType>,
    /// The length of `color_types`.
    pub color_types_count: usize,
    /// What the shader does for each colour target whose format the host lacks.
    pub color_conversions: *const RelumeGcnColorConversion,
    /// The length of `color_conversions`.
    pub color_conversions_count: usize,
    /// Whether target 1 is the second source for blending into target 0.
    pub dual_source_blending: bool,
    /// How the alpha of target 0 must compare with the reference in the RelumeDrawData for a pixel to stay.
    pub alpha_test: MaybeUninit<RelumeComparison>,
    /// The channels that each colour target takes.
    pub color_masks: *const u8,
    /// The length of `color_masks`.
    pub color_masks_count: usize,
    /// The export format of the depth target.
    pub depth_format: MaybeUninit<RelumeGcnColorFormat>,
    /// What the depth export holds.
    pub depth_exports: *const MaybeUninit<RelumeGcnDepthExport>,
    /// The length of `depth_exports`.
    pub depth_exports_count: usize,
    /// Whether the shader may kill pixels.
    pub kill_enable: bool,
    /// Whether the depth test comes first.
    pub early_tests: bool,
}

mirror_state! {
    RelumeGcnState => gcn::State,
    fields:
        stage copy user_data_count hardware_stage descriptor_set user_data_offset doubles_as_singles
        code_address vgprs sgprs float_mode dx10_clamp ieee_mode scratch_bytes_per_lane is_pro
        has_mixed_arrays is_all_resident lds_aperture workgroup_size workgroup_id_enable workgroup_info_enable
        thread_id_components lds_bytes lds_in_buffer input_vgprs instance_step_rates draws_start_at_zero
        position_exports param_exports clip_distance_mask cull_distance_mask clip_planes positions_in_pixels
        depth_from_minus_one list_primitive companion flat_params provoking_vertex patches_per_group
        input_control_points output_control_points domain spacing tess_output off_chip control_point_locations
        patch_layout es_item_dwords input_primitive output_primitive max_vertices invocations gs_vertex_dwords
        gs_item_dwords captured_streams samples position_location front_face_all_bits dual_source_blending
        alpha_test depth_format kill_enable early_tests;
    lists:
        misc_exports[misc_exports_count] input_layout[input_layout_count] input_enable[input_enable_count]
        inputs[inputs_count] color_formats[color_formats_count] color_types[color_types_count]
        color_conversions[color_conversions_count] color_masks[color_masks_count]
        depth_exports[depth_exports_count]
}
