//! The options of a converter. Each is honoured or refused, unless it only concerns speed or debugging.

mod numbers;

use relume::direct3d::{self, FeedbackFormat, Layout, Register, Slot, Spacing, ViewInstancing};
use relume::{Feature, Target};

use self::numbers::*;
use crate::abi::Bool;
use crate::boundary::{self, Failure, Level, Result};

pub struct Settings {
    pub direct3d: direct3d::Options,
    /// The layout without its mappings.
    pub layout: Layout,
    pub target: Target,
    pub storage_alignment: u32,
    pub has_texel_offsets: bool,
    pub has_device_addresses: bool,
    pub has_robust_heap: bool,

    pub culls_primitives: bool,
    pub has_quad_derivatives: bool,
    /// The wave size that the host is told the shader needs.
    pub forced_wave_size: Option<u32>,
    /// Whether traced rays have to see opacity micromaps.
    pub traces_see_micromaps: bool,
    /// The same, for ray queries.
    pub queries_see_micromaps: bool,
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
        let mut target = Target::default();
        for feature in announced {
            target = target.with_feature(feature, false);
        }
        Self {
            direct3d: direct3d::Options::default()
                .with_feedback_format(FeedbackFormat::Vkd3dProton)
                .with_r32_typed_loads(true),
            layout: Layout::default(),
            target,
            storage_alignment: 1,
            has_texel_offsets: false,
            has_device_addresses: false,
            has_robust_heap: false,

            culls_primitives: false,
            has_quad_derivatives: false,
            forced_wave_size: None,
            traces_see_micromaps: false,
            queries_see_micromaps: false,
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
    let is_known = (DEMOTE..=FLOAT_CONTROLS_2).contains(&option) && option != DROPPED;
    Bool::from(is_known && option != VULKAN_MEMORY_MODEL)
}

impl Settings {
    fn announce(&mut self, feature: Feature, is_present: bool) {
        self.target = std::mem::take(&mut self.target).with_feature(feature, is_present);
    }

    /// `option` must point to the whole structure that its type names. Each of the functions that follow takes one
    /// group of options, and passes the others on to the next.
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
                FORMATLESS_READS => self.direct3d.r32_typed_loads = !fields.flag(),
                PRIMITIVE_CULLING => self.culls_primitives = fields.flag(),
                QUAD_DERIVATIVES => self.has_quad_derivatives = fields.flag(),
                OPACITY_MICROMAPS => {
                    self.traces_see_micromaps = fields.flag();
                    self.queries_see_micromaps = fields.flag();
                }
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
                    let start: *const u32 = fields.next();
                    let count: u32 = fields.next();
                    let packed = boundary::slice(start, count as usize)?;
                    pipeline.target_swizzles = packed.iter().copied().map(unpack_swizzle).collect();
                }
                SAMPLE_COUNT => {
                    // The number is either the count, or the id of a specialization constant that has it.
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

    fn add_quirk(&mut self, number: u32) -> Result<()> {
        use quirk::*;
        let workarounds = &mut self.direct3d.workarounds;
        match number {
            NONE => {}
            // It bounds loads that are moved from a local array to a constant buffer, which relume does not do.
            BOUND_FORWARDED_CONSTANTS => {}
            BARRIERS_FENCE_VIEWS_ALIKE => workarounds.barriers_fence_views_alike = true,
            SKIP_SMALL_CUBE_LEVELS => workarounds.skip_small_cube_levels = true,
            GUESS_NON_UNIFORM | FORCE_NON_UNIFORM => workarounds.non_uniform = true,
            BOUND_ADDRESSED_CONSTANTS => workarounds.bound_root_constant_buffers = true,
            BARRIERS_FENCE_VIEWS => workarounds.barriers_fence_views = true,
            FENCE_SHARED_MEMORY => workarounds.fence_shared_memory = true,
            ZERO_UNDEFINED => workarounds.zero_undefined = true,
            FINITE_RSQRT => workarounds.finite_rsqrt = true,
            IGNORE_SHADING_RATE => workarounds.ignore_shading_rate = true,
            ZERO_INACTIVE_QUAD_LANES => workarounds.zero_inactive_quad_lanes = true,
            FUSED_MAD => workarounds.fused_mad = true,
            LANE_COUNT_FITS_GROUP => workarounds.lane_count_fits_group = true,
            SIGNAL_CONCURRENT_GROUPS => {
                boundary::log(Level::Warning, "the non-semantic hint on scheduling is left out")
            }
            _ => return Err(Failure::unsupported(&format!("shader quirk {number}"))),
        }
        Ok(())
    }
}

/// A swizzle has two bits for each component.
fn unpack_swizzle(packed: u32) -> [u8; 4] {
    [0, 2, 4, 6].map(|position| (packed >> position & 3) as u8)
}

/// A number, unless it is the one that stands for none.
fn unless(absent: u32, number: u32) -> Option<u32> {
    if number == absent { None } else { Some(number) }
}

unsafe fn view_instancing(mut fields: Fields) -> Result<Option<ViewInstancing>> {
    let is_enabled = unsafe { fields.flag() };
    let is_last_stage = unsafe { fields.flag() };
    let [view_ids, viewports] = unsafe { fields.next::<[u32; 2]>() }.map(|id| unless(u32::MAX, id));
    if !is_enabled {
        return Ok(None);
    }
    let view_ids = view_ids.ok_or_else(|| Failure::unsupported("view instancing without multiview"))?;
    Ok(Some(ViewInstancing { view_ids, viewports, is_last_stage }))
}
