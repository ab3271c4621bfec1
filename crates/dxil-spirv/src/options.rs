//! The options of a converter. Each is honoured or refused, unless it only concerns speed or debugging.

use relume::direct3d::{self, FeedbackFormat, Layout, Register, Slot, Spacing, ViewInstancing};
use relume::{Feature, Target};

use crate::abi::Bool;
use crate::boundary::{self, Failure, Level, Result};

const DEMOTE: u32 = 1;
const DUAL_SOURCE_BLENDING: u32 = 2;
const OUTPUT_SWIZZLE: u32 = 3;
const SAMPLE_COUNT: u32 = 4;
const ROOT_BUFFER: u32 = 5;
const CONSTANTS_AS_STORAGE: u32 = 6;
const DEVICE_ADDRESSES: u32 = 7;
const RECORD_DESCRIPTOR_SIZES: u32 = 8;
const STORAGE_ALIGNMENT: u32 = 9;
const FORMATLESS_READS: u32 = 10;
const SOURCE_FILE: u32 = 11;
const TEXEL_OFFSETS: u32 = 12;
const OFFSET_LAYOUT: u32 = 13;
const INPUT_OUTPUT_16: u32 = 14;
const DESCRIPTOR_QA: u32 = 15;
const NATIVE_MINIMUM_PRECISION: u32 = 16;
const INTEGER_DOT_PRODUCT: u32 = 17;
const PRIMITIVE_CULLING: u32 = 18;
const INVARIANT_POSITION: u32 = 19;
const SCALAR_LAYOUT: u32 = 20;
const BARYCENTRICS: u32 = 21;
const BOUND_ROOT_CONSTANT_BUFFERS: u32 = 22;
const RELAXED_PRECISION: u32 = 23;
const ADDRESS_SPACING: u32 = 24;
const FORCED_WAVE_SIZE: u32 = 25;
const DENORMALS: u32 = 26;
const STRICT_HELPER_LANES: u32 = 27;
const PARTITIONED_SUBGROUPS: u32 = 28;
const DEAD_CODE: u32 = 29;
const PRECISE: u32 = 30;
const GRADIENT_OPTIMIZATION: u32 = 31;
const BRANCH_HINTS: u32 = 33;
const SUBGROUP_SIZES: u32 = 34;
const ROBUST_HEAP: u32 = 35;
const NV_DERIVATIVES: u32 = 36;
const RECONVERGENCE: u32 = 37;
const RAW_ACCESS_CHAINS: u32 = 38;
const DRIVER_VERSION: u32 = 39;
const DERIVATIVES: u32 = 40;
const INSTRUMENTATION: u32 = 41;
const QUIRK: u32 = 42;
const ROBUST_ARRAYS: u32 = 43;
const MAX_TESS_FACTOR: u32 = 44;
const VULKAN_MEMORY_MODEL: u32 = 45;
const FLOAT8: u32 = 46;
const NVAPI: u32 = 47;
const NON_SEMANTIC: u32 = 48;
const VIEW_INSTANCING: u32 = 49;
const MIXED_DOT_PRODUCT: u32 = 50;
const QUAD_DERIVATIVES: u32 = 51;
const ADDRESS_WRAPPING: u32 = 52;
const OPACITY_MICROMAPS: u32 = 53;
const FLOAT_CONTROLS_2: u32 = 54;

/// The number of an option that the interface has dropped.
const DROPPED: u32 = 32;

pub struct Settings {
    pub direct3d: direct3d::Options,
    /// The layout without its mappings.
    pub layout: Layout,
    pub target: Target,
    pub storage_alignment: u32,
    pub has_texel_offsets: bool,
    pub has_device_addresses: bool,
    pub has_robust_heap: bool,
    pub reads_without_format: bool,
    pub culls_primitives: bool,
    pub has_quad_derivatives: bool,
    /// The wave size that the host is told the shader needs.
    pub forced_wave_size: Option<u32>,
    /// Whether traced rays, and ray queries, have to see opacity micromaps.
    pub micromaps: [bool; 2],
}

impl Default for Settings {
    /// The device has nothing that an option could announce.
    fn default() -> Self {
        use Feature::*;
        let announced = [
            Demote,
            IntegerDotProduct,
            ScalarBlockLayout,
            Barycentrics,
            LinearDerivativeGroups,
            PreserveDenormals16,
            PreserveDenormals64,
        ];
        Self {
            direct3d: direct3d::Options::default().with_feedback_format(FeedbackFormat::Vkd3dProton),
            layout: Layout::default(),
            target: announced
                .into_iter()
                .fold(Target::default(), |target, feature| target.with_feature(feature, false)),
            storage_alignment: 1,
            has_texel_offsets: false,
            has_device_addresses: false,
            has_robust_heap: false,
            reads_without_format: false,
            culls_primitives: false,
            has_quad_derivatives: false,
            forced_wave_size: None,
            micromaps: [false; 2],
        }
    }
}

/// A cursor behind the type of an option, which reads its fields as C lays them out.
struct Fields(*const u8);

impl Fields {
    /// The option must have a next field of this type.
    unsafe fn next<T: Copy>(&mut self) -> T {
        let field = self.0.map_addr(|address| address.next_multiple_of(align_of::<T>())).cast::<T>();
        self.0 = field.wrapping_add(1).cast();
        unsafe { field.read() }
    }

    unsafe fn flag(&mut self) -> bool {
        unsafe { self.next::<Bool>() != 0 }
    }
}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_converter_supports_option(option: u32) -> Bool {
    ((DEMOTE..=FLOAT_CONTROLS_2).contains(&option) && ![DROPPED, VULKAN_MEMORY_MODEL].contains(&option)).into()
}

impl Settings {
    fn announce(&mut self, feature: Feature, is_present: bool) {
        self.target = std::mem::take(&mut self.target).with_feature(feature, is_present);
    }

    /// `option` must point to the whole structure that its type names.
    pub unsafe fn add(&mut self, option: *const u32) -> Result<()> {
        let mut fields = Fields(option.cast());
        let kind = unsafe { fields.next() };
        match kind {
            // The code is right without them.
            SOURCE_FILE
            | DESCRIPTOR_QA
            | INSTRUMENTATION
            | NON_SEMANTIC
            | DRIVER_VERSION
            | DEAD_CODE
            | BRANCH_HINTS
            | INPUT_OUTPUT_16
            | RELAXED_PRECISION
            | STRICT_HELPER_LANES
            | PARTITIONED_SUBGROUPS
            | GRADIENT_OPTIMIZATION
            | RAW_ACCESS_CHAINS
            | MIXED_DOT_PRODUCT
            | ADDRESS_WRAPPING
            | NV_DERIVATIVES
            | FLOAT8
            | FLOAT_CONTROLS_2 => Ok(()),
            VULKAN_MEMORY_MODEL if unsafe { fields.flag() } => Err(Failure::unsupported("the Vulkan memory model")),
            VULKAN_MEMORY_MODEL => Ok(()),
            _ => unsafe { self.add_device_option(kind, fields) },
        }
    }

    unsafe fn add_device_option(&mut self, kind: u32, mut fields: Fields) -> Result<()> {
        unsafe {
            match kind {
                DEMOTE => self.announce(Feature::Demote, fields.flag()),
                INTEGER_DOT_PRODUCT => self.announce(Feature::IntegerDotProduct, fields.flag()),
                SCALAR_LAYOUT => self.announce(Feature::ScalarBlockLayout, fields.flag()),
                BARYCENTRICS => self.announce(Feature::Barycentrics, fields.flag()),
                FORMATLESS_READS => self.reads_without_format = fields.flag(),
                PRIMITIVE_CULLING => self.culls_primitives = fields.flag(),
                QUAD_DERIVATIVES => self.has_quad_derivatives = fields.flag(),
                OPACITY_MICROMAPS => self.micromaps = [fields.flag(), fields.flag()],
                NATIVE_MINIMUM_PRECISION => self.direct3d.native_minimum_precision = fields.flag(),
                DERIVATIVES => {
                    // A device with only NVIDIA's extension gets them emulated.
                    let _has_nv = fields.flag();
                    self.announce(Feature::LinearDerivativeGroups, fields.flag());
                }
                DENORMALS => {
                    self.announce(Feature::PreserveDenormals16, fields.flag());
                    self.announce(Feature::PreserveDenormals64, fields.flag());
                }
                RECONVERGENCE => {
                    self.announce(Feature::QuadControl, fields.flag());
                    self.announce(Feature::MaximalReconvergence, fields.flag());
                    self.direct3d.workarounds.always_reconverge = fields.flag();
                }
                SUBGROUP_SIZES => {
                    // A host that does not know them passes zeros.
                    if let [least @ 1..=u32::MAX, greatest] = fields.next::<[u32; 2]>() {
                        self.target = std::mem::take(&mut self.target).with_subgroup_sizes(least..=greatest);
                    }
                }
                _ => return self.add_binding_option(kind, fields),
            }
        }
        Ok(())
    }

    unsafe fn add_binding_option(&mut self, kind: u32, mut fields: Fields) -> Result<()> {
        let heaps = &mut self.layout.heaps;
        unsafe {
            match kind {
                DEVICE_ADDRESSES => self.has_device_addresses = fields.flag(),
                STORAGE_ALIGNMENT => self.storage_alignment = fields.next(),
                TEXEL_OFFSETS => self.has_texel_offsets = fields.flag(),
                ROBUST_HEAP => self.has_robust_heap = fields.flag(),
                CONSTANTS_AS_STORAGE => heaps.constants_as_storage = fields.flag(),
                RECORD_DESCRIPTOR_SIZES => {
                    [heaps.local_table_shift, heaps.local_sampler_table_shift] = fields.next::<[u32; 2]>()
                }
                ADDRESS_SPACING => heaps.address_spacing = Spacing { stride: fields.next(), first: fields.next() },
                OFFSET_LAYOUT => {
                    let [of_bytes, of_texels, stride] = fields.next::<[u32; 3]>();
                    heaps.offset_spacing = Spacing { stride, first: of_bytes };
                    heaps.texel_offset_spacing = Spacing { stride, first: of_texels };
                }
                ROOT_BUFFER => {
                    let slot = Slot { set: fields.next(), binding: fields.next() };
                    self.layout.root_buffer = if fields.flag() { Some(slot) } else { None };
                }
                NVAPI => {
                    let is_enabled = fields.flag();
                    let register = Register { register: fields.next(), space: fields.next() };
                    self.direct3d.nvapi = if is_enabled { Some(register) } else { None };
                }
                _ => return self.add_pipeline_option(kind, fields),
            }
        }
        Ok(())
    }

    unsafe fn add_pipeline_option(&mut self, kind: u32, mut fields: Fields) -> Result<()> {
        let pipeline = &mut self.direct3d.pipeline;
        unsafe {
            match kind {
                DUAL_SOURCE_BLENDING => pipeline.dual_source_blending = fields.flag(),
                INVARIANT_POSITION => pipeline.invariant_position = fields.flag(),
                OUTPUT_SWIZZLE => {
                    let packed = boundary::slice::<u32>(fields.next(), fields.next::<u32>() as usize)?;
                    let unpack = |word: &u32| [0, 2, 4, 6].map(|position| (word >> position & 3) as u8);
                    pipeline.target_swizzles = packed.iter().map(unpack).collect();
                }
                SAMPLE_COUNT => {
                    let number = fields.next();
                    let is_id = fields.flag();
                    pipeline.sample_count = if is_id { None } else { Some(number) };
                    pipeline.sample_count_id = if is_id { number } else { 0 };
                }
                VIEW_INSTANCING => pipeline.view_instancing = view_instancing(fields)?,
                _ => return self.add_workaround(kind, fields),
            }
        }
        Ok(())
    }

    unsafe fn add_workaround(&mut self, kind: u32, mut fields: Fields) -> Result<()> {
        let workarounds = &mut self.direct3d.workarounds;
        unsafe {
            match kind {
                QUIRK => return self.add_quirk(fields.next()),
                BOUND_ROOT_CONSTANT_BUFFERS => workarounds.bound_root_constant_buffers = fields.flag(),
                // Local arrays and constant tables are always bounded.
                ROBUST_ARRAYS => workarounds.bound_shared_memory = fields.flag(),
                // Making all precise includes what precise results are computed from.
                PRECISE => workarounds.precise = fields.next::<[Bool; 2]>() != [0, 0],
                MAX_TESS_FACTOR => workarounds.max_tess_factor = unless(0, fields.next()),
                FORCED_WAVE_SIZE => {
                    workarounds.lane_count = unless(0, fields.next());
                    self.forced_wave_size = if fields.flag() { workarounds.lane_count } else { None };
                }
                _ => return Err(Failure::unsupported(&format!("option {kind}"))),
            }
        }
        Ok(())
    }

    fn add_quirk(&mut self, quirk: u32) -> Result<()> {
        const NONE: u32 = 0;
        // It bounds loads that are moved from a local array to a constant buffer, which relume does not do.
        const BOUND_FORWARDED_CONSTANTS: u32 = 3;
        const SIGNAL_CONCURRENT_GROUPS: u32 = 15;
        let workarounds = &mut self.direct3d.workarounds;
        match quirk {
            NONE | BOUND_FORWARDED_CONSTANTS => {}
            1 => workarounds.barriers_fence_views_alike = true,
            2 => workarounds.skip_small_cube_levels = true,
            5 | 16 => workarounds.non_uniform = true,
            6 => workarounds.bound_root_constant_buffers = true,
            7 => workarounds.barriers_fence_views = true,
            8 => workarounds.fence_shared_memory = true,
            9 => workarounds.zero_undefined = true,
            10 => workarounds.finite_rsqrt = true,
            11 => workarounds.ignore_shading_rate = true,
            12 => workarounds.zero_inactive_quad_lanes = true,
            13 => workarounds.fused_mad = true,
            14 => workarounds.lane_count_fits_group = true,
            SIGNAL_CONCURRENT_GROUPS => {
                boundary::log(Level::Warning, "the non-semantic hint on scheduling is left out")
            }
            _ => return Err(Failure::unsupported(&format!("shader quirk {quirk}"))),
        }
        Ok(())
    }
}

/// A number, unless it is the one that stands for none.
fn unless(absent: u32, number: u32) -> Option<u32> {
    if number == absent { None } else { Some(number) }
}

unsafe fn view_instancing(mut fields: Fields) -> Result<Option<ViewInstancing>> {
    let [is_enabled, is_last_stage] = unsafe { [fields.flag(), fields.flag()] };
    let [view_ids, viewports] = unsafe { fields.next::<[u32; 2]>() }.map(|id| unless(u32::MAX, id));
    if !is_enabled {
        return Ok(None);
    }
    let view_ids = view_ids.ok_or_else(|| Failure::unsupported("view instancing without multiview"))?;
    Ok(Some(ViewInstancing { view_ids, viewports, is_last_stage }))
}
