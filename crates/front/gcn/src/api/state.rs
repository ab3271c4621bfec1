//! The registers that the guest set for a stage.

mod check;

use relume_ir::{Error, Result};
use relume_lift::pipeline::{Comparison, DrawData};
use serde::{Deserialize, Serialize};

use super::values::*;

/// A run of guest memory in an env file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Region {
    pub address: u64,
    pub words: Vec<u32>,
}

/// Declares [`State`] and the env file, which has the same keys and a snapshot of the guest besides.
macro_rules! define_state {
    ($($(#[$attribute:meta])* $name:ident: $ty:ty = $default:expr,)*) => {
        /// The registers that the guest set for a stage, and where the translation puts its bindings. Start from
        /// [`State::new`] and assign the fields. Those of other stages have no effect.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct State {
            /// The place of the shader in the pipeline.
            pub stage: Stage,
            /// The copy shader of a geometry shader. The fields for exports are about this program then.
            pub copy: Option<CopyShader>,
            /// How many registers of user data are loaded: at most 16.
            pub user_data_count: u32,
            $($(#[$attribute])* pub $name: $ty,)*
        }

        impl Default for State {
            fn default() -> Self {
                Self { stage: Stage::Compute, copy: None, user_data_count: 0, $($name: $default,)* }
            }
        }

        #[derive(Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct EnvFile {
            stage: Option<Stage>,
            pub user_data: Vec<u32>,
            pub memory: Vec<Region>,
            pub draw_data: DrawData,
            copy: Option<Box<EnvFile>>,
            $($(#[$attribute])* $name: $ty,)*
        }

        impl Default for EnvFile {
            fn default() -> Self {
                Self {
                    stage: None,
                    user_data: Vec::new(),
                    memory: Vec::new(),
                    draw_data: DrawData::default(),
                    copy: None,
                    $($name: $default,)*
                }
            }
        }

        impl EnvFile {
            pub(super) fn into_state(self) -> Result<State> {
                let stage = self.stage.ok_or_else(|| Error::malformed("missing field `stage`"))?;
                let user_data_count = self.user_data.len() as u32;
                let mut state = State { stage, copy: None, user_data_count, $($name: self.$name,)* };
                if let Some(copy) = self.copy {
                    copy.describe_copy_shader(&mut state)?;
                }
                Ok(state)
            }
        }
    };
}

define_state! {
    /// The slot that runs the shader. Without it, a vertex or a domain shader runs as VS.
    hardware_stage: Option<HardwareStage> = None,
    /// The descriptor set of the bindings. By default it is 1 for a pixel, 2 for a hull, 3 for a domain and 4 for a
    /// geometry shader, and 0 for the others.
    descriptor_set: Option<u32> = None,
    /// Where the user data lies in the push constants. By default that is byte 64 for a pixel shader and byte 0 for a
    /// vertex or a compute shader, and the others have theirs in a uniform buffer.
    user_data_offset: Option<u32> = None,
    /// Whether 64-bit floats are computed as 32-bit ones. That is an approximation, for hosts without doubles.
    doubles_as_singles: bool = false,
    /// The guest address of the code.
    code_address: u64 = 0,
    /// The vector registers allocated. They bound relative indexing.
    vgprs: u32 = 256,
    /// The scalar registers allocated. They bound relative indexing.
    sgprs: u32 = 104,
    /// The rounding and denormal modes: bits 19:12 of `RSRC1`.
    float_mode: u8 = 0xc0,
    /// Whether the clamp modifier turns NaN into 0.
    dx10_clamp: bool = true,
    /// Whether signalling NaNs are quieted, and the output modifier is ignored.
    ieee_mode: bool = false,
    /// The private memory of each lane.
    scratch_bytes_per_lane: u32 = 0,
    /// Whether the code may have the encodings of the PS4 Pro.
    is_pro: bool = false,
    /// Whether an array of descriptors may mix types or formats. Its elements are then taken as untraced ones are.
    has_mixed_arrays: bool = false,
    /// Whether the host binds no sparse buffer or image, so that the shader need not ask what is resident.
    is_all_resident: bool = false,

    /// The high word of the flat addresses that lead to the local data share, if any do.
    lds_aperture: Option<u32> = None,

    /// The lanes of a workgroup.
    workgroup_size: [u32; 3] = [1; 3],
    /// Which components of the workgroup id follow the user data.
    workgroup_id_enable: [bool; 3] = [false; 3],
    /// Whether the workgroup info follows them.
    workgroup_info_enable: bool = false,
    /// How many components of the local id are loaded.
    thread_id_components: u32 = 1,
    /// The size of the local data share.
    lds_bytes: u32 = 0,
    /// Whether a compute shader keeps it in a storage buffer, for hosts with less workgroup memory.
    lds_in_buffer: bool = false,

    /// How many of v0 to v3 a vertex shader gets.
    input_vgprs: u32 = 1,
    /// What the instance is divided by for v1 and v2.
    instance_step_rates: [u32; 2] = [1; 2],
    /// Whether the host starts every draw at vertex 0 and instance 0, so that the shader needs no draw parameters.
    draws_start_at_zero: bool = false,
    /// The number of position exports.
    position_exports: u32 = 1,
    /// The number of parameter exports.
    param_exports: u32 = 0,
    /// Which of the eight distances clip.
    clip_distance_mask: u8 = 0,
    /// Which of the eight distances cull.
    cull_distance_mask: u8 = 0,
    /// What the position export after the first holds.
    misc_exports: Vec<MiscExport> = Vec::new(),
    /// Which of the clip planes in the [`DrawData`] are on. A distance that the shader exports goes before its plane.
    clip_planes: u8 = 0,
    /// Whether the viewport transform is off, so that positions count pixels.
    positions_in_pixels: bool = false,
    /// Whether depth runs from -w to w, on a host that takes only 0 to w.
    depth_from_minus_one: bool = false,

    /// The primitive of the draw, if Vulkan lacks it. The vertex shader then needs its [companions](Self::companions).
    list_primitive: Option<ListPrimitive> = None,
    /// Which of the two companions is compiled, in place of the vertex shader.
    companion: Option<Companion> = None,
    /// For the companions: a bit for each parameter that the pixel shader does not interpolate.
    flat_params: u32 = 0,
    /// For the companions: the vertex of a primitive that provides those parameters, the layer and the viewport.
    provoking_vertex: u32 = 0,

    /// The patches that share one LDS: `VGT_LS_HS_CONFIG`.
    patches_per_group: u32 = 1,
    /// The control points that a hull shader takes.
    input_control_points: u32 = 1,
    /// Its threads for each patch, which is also the number of points that it gives, unless it only passes them on.
    output_control_points: u32 = 1,
    /// What the tessellator divides: `VGT_TF_PARAM`.
    domain: Domain = Domain::Triangles,
    /// How it divides an edge.
    spacing: Spacing = Spacing::Integer,
    /// What it makes.
    tess_output: TessOutput = TessOutput::TrianglesCw,
    /// Whether the outputs of the hull shader go through a buffer, and not through the LDS.
    off_chip: bool = false,
    /// Off chip: how many of 30 locations are for control points. The others are for patch constants. The hull and
    /// the domain shader need the same number.
    control_point_locations: u32 = 14,
    /// On chip: the nine constants that describe the LDS, for a shader that does not load them itself.
    patch_layout: Option<[u32; 9]> = None,

    /// The dwords of a vertex between ES and GS, or 0 if that is not known: `VGT_ESGS_RING_ITEMSIZE`.
    es_item_dwords: u32 = 0,
    /// What a geometry shader takes.
    input_primitive: InputPrimitive = InputPrimitive::Triangles,
    /// What it makes: `VGT_GS_OUT_PRIM_TYPE`.
    output_primitive: OutputPrimitive = OutputPrimitive::TriangleStrip,
    /// The most vertices that it emits on a stream: `VGT_GS_MAX_VERT_OUT`.
    max_vertices: u32 = 1,
    /// How often it runs for each primitive: `VGT_GS_INSTANCE_CNT`.
    invocations: u32 = 1,
    /// The dwords of a vertex on each stream: `VGT_GS_VERT_ITEMSIZE`.
    gs_vertex_dwords: [u32; 4] = [0; 4],
    /// The dwords that one invocation may write: `VGT_GSVS_RING_ITEMSIZE`.
    gs_item_dwords: u32 = 0,
    /// A bit for each stream whose vertices go to the transform feedback buffer of the same number.
    captured_streams: u8 = 0,

    /// The inputs that have vector registers reserved: `SPI_PS_INPUT_ADDR`.
    input_layout: Vec<PixelInput> = Vec::new(),
    /// Those of them that are loaded: `SPI_PS_INPUT_ENA`.
    input_enable: Vec<PixelInput> = Vec::new(),
    /// The samples of a pixel.
    samples: u32 = 1,
    /// Where the position is taken.
    position_location: SamplePoint = SamplePoint::Center,
    /// Whether the front face is an integer and not a signed float.
    front_face_all_bits: bool = false,
    /// What feeds each attribute.
    inputs: Vec<Attribute> = Vec::new(),
    /// The export format of each colour target.
    color_formats: Vec<ColorFormat> = Vec::new(),
    /// The number type of each colour attachment. It matters for the 32-bit export formats, and defaults to float.
    color_types: Vec<ColorType> = Vec::new(),
    /// What the shader does for each colour target whose format the host lacks.
    color_conversions: Vec<ColorConversion> = Vec::new(),
    /// Whether target 1 is the second source for blending into target 0.
    dual_source_blending: bool = false,
    /// How the alpha of target 0 must compare with the reference in the [`DrawData`] for a pixel to stay.
    alpha_test: Option<Comparison> = None,
    /// The channels that each colour target takes.
    color_masks: Vec<u8> = Vec::new(),
    /// The export format of the depth target.
    depth_format: ColorFormat = ColorFormat::Zero,
    /// What the depth export holds.
    depth_exports: Vec<DepthExport> = Vec::new(),
    /// Whether the shader may kill pixels.
    kill_enable: bool = false,
    /// Whether the depth test comes first.
    early_tests: bool = false,
}

impl EnvFile {
    /// Takes the env of a copy shader into the state of its geometry shader.
    fn describe_copy_shader(self, state: &mut State) -> Result<()> {
        let copy = EnvFile { stage: self.stage.or(Some(Stage::Vertex)), ..self }.into_state()?;

        let State { code_address, user_data_count, dx10_clamp, ieee_mode, .. } = copy;
        state.copy = Some(CopyShader { code: Vec::new(), code_address, user_data_count, dx10_clamp, ieee_mode });
        state.position_exports = copy.position_exports;
        state.param_exports = copy.param_exports;
        state.clip_distance_mask = copy.clip_distance_mask;
        state.cull_distance_mask = copy.cull_distance_mask;
        state.misc_exports = copy.misc_exports.clone();
        state.clip_planes |= copy.clip_planes;
        state.positions_in_pixels |= copy.positions_in_pixels;
        state.depth_from_minus_one |= copy.depth_from_minus_one;
        if copy.stage != Stage::Vertex || copy.copy.is_some() {
            return Err(Error::malformed("copy: a copy shader runs as a vertex shader"));
        }
        Ok(())
    }
}

impl State {
    /// The state of a stage with every register allocated and no inputs.
    pub fn new(stage: Stage) -> Self {
        Self { stage, ..Self::default() }
    }

    /// The states of the control and the evaluation shader that draw this vertex shader's
    /// [`list_primitive`](Self::list_primitive), if it has one. Compile the vertex shader's code with each.
    pub fn companions(&self) -> Option<[Self; 2]> {
        self.list_primitive?;
        let with = |companion| Self { companion: Some(companion), ..self.clone() };
        Some([Companion::TessControl, Companion::TessEval].map(with))
    }

    /// The slot that runs the shader, unless it is a compute or a pixel shader.
    pub(crate) fn runs_as(&self) -> Option<HardwareStage> {
        Some(match self.stage {
            Stage::Compute | Stage::Fragment => return None,
            Stage::Vertex | Stage::Domain => self.hardware_stage.unwrap_or(HardwareStage::Vs),
            Stage::Export => HardwareStage::Es,
            Stage::Local => HardwareStage::Ls,
            Stage::Hull => HardwareStage::Hs,
            Stage::Geometry => HardwareStage::Gs,
        })
    }

    /// Whether a lane is a vertex, a control point or a primitive. The hardware may make a wave of a single one.
    pub(crate) fn has_lone_lanes(&self) -> bool {
        self.runs_as().is_some()
    }

    /// Whether the shader has its inputs or its outputs in memory.
    pub(crate) fn uses_rings(&self) -> bool {
        self.stage == Stage::Domain || self.runs_as().is_some_and(|slot| slot != HardwareStage::Vs)
    }

    /// The descriptor set of the bindings.
    pub(crate) fn set(&self) -> u32 {
        self.descriptor_set.unwrap_or(match self.stage {
            Stage::Fragment => 1,
            Stage::Hull => 2,
            Stage::Domain => 3,
            Stage::Geometry => 4,
            _ => 0,
        })
    }

    /// The byte of the push constants at which the user data starts, unless it is in a uniform buffer.
    pub(crate) fn push_offset(&self) -> Option<u32> {
        self.user_data_offset.or(match self.stage {
            Stage::Hull | Stage::Domain | Stage::Geometry => None,
            Stage::Fragment => Some(64),
            _ => Some(0),
        })
    }

    pub(crate) fn keeps_lds_in_buffer(&self) -> bool {
        self.lds_in_buffer && self.stage == Stage::Compute
    }

    /// The planes that the shader computes a distance from.
    pub(crate) fn computed_planes(&self) -> u8 {
        self.clip_planes & !self.clip_distance_mask
    }

    /// The distances that only cull. Clipping by a distance culls all that culling by it would.
    pub(crate) fn culling_distances(&self) -> u8 {
        self.cull_distance_mask & !self.clip_distance_mask
    }

    /// Whether the shader has a [`DrawData`], which is its first binding then.
    pub(crate) fn reads_draw_data(&self) -> bool {
        match self.runs_as() {
            Some(HardwareStage::Vs | HardwareStage::Gs) => self.computed_planes() != 0 || self.positions_in_pixels,
            _ => self.stage == Stage::Fragment && self.alpha_test.is_some(),
        }
    }

    /// The lanes of a workgroup.
    pub(crate) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| size.saturating_mul(product))
    }

    /// Whether results of 32 bits, or of 64, may be denormals.
    pub(crate) fn keeps_denormals(&self, is_double: bool) -> bool {
        self.float_mode >> (if is_double { 7 } else { 5 }) & 1 == 1
    }
}
