//! The number that each option starts with.

pub const DEMOTE: u32 = 1;
pub const DUAL_SOURCE_BLENDING: u32 = 2;
pub const OUTPUT_SWIZZLE: u32 = 3;
pub const SAMPLE_COUNT: u32 = 4;
pub const ROOT_BUFFER: u32 = 5;
pub const CONSTANTS_AS_STORAGE: u32 = 6;
pub const DEVICE_ADDRESSES: u32 = 7;
pub const RECORD_DESCRIPTOR_SIZES: u32 = 8;
pub const STORAGE_ALIGNMENT: u32 = 9;
pub const FORMATLESS_READS: u32 = 10;
pub const SOURCE_FILE: u32 = 11;
pub const TEXEL_OFFSETS: u32 = 12;
pub const OFFSET_LAYOUT: u32 = 13;
pub const INPUT_OUTPUT_16: u32 = 14;
pub const DESCRIPTOR_QA: u32 = 15;
pub const NATIVE_MINIMUM_PRECISION: u32 = 16;
pub const INTEGER_DOT_PRODUCT: u32 = 17;
pub const PRIMITIVE_CULLING: u32 = 18;
pub const INVARIANT_POSITION: u32 = 19;
pub const SCALAR_LAYOUT: u32 = 20;
pub const BARYCENTRICS: u32 = 21;
pub const BOUND_ROOT_CONSTANT_BUFFERS: u32 = 22;
pub const RELAXED_PRECISION: u32 = 23;
pub const ADDRESS_SPACING: u32 = 24;
pub const FORCED_WAVE_SIZE: u32 = 25;
pub const DENORMALS: u32 = 26;
pub const STRICT_HELPER_LANES: u32 = 27;
pub const PARTITIONED_SUBGROUPS: u32 = 28;
pub const DEAD_CODE: u32 = 29;
pub const PRECISE: u32 = 30;
pub const GRADIENT_OPTIMIZATION: u32 = 31;
pub const BRANCH_HINTS: u32 = 33;
pub const SUBGROUP_SIZES: u32 = 34;
pub const ROBUST_HEAP: u32 = 35;
pub const NV_DERIVATIVES: u32 = 36;
pub const RECONVERGENCE: u32 = 37;
pub const RAW_ACCESS_CHAINS: u32 = 38;
pub const DRIVER_VERSION: u32 = 39;
pub const DERIVATIVES: u32 = 40;
pub const INSTRUMENTATION: u32 = 41;
pub const QUIRK: u32 = 42;
pub const ROBUST_ARRAYS: u32 = 43;
pub const MAX_TESS_FACTOR: u32 = 44;
pub const VULKAN_MEMORY_MODEL: u32 = 45;
pub const FLOAT8: u32 = 46;
pub const NVAPI: u32 = 47;
pub const NON_SEMANTIC: u32 = 48;
pub const VIEW_INSTANCING: u32 = 49;
pub const MIXED_DOT_PRODUCT: u32 = 50;
pub const QUAD_DERIVATIVES: u32 = 51;
pub const ADDRESS_WRAPPING: u32 = 52;
pub const OPACITY_MICROMAPS: u32 = 53;
pub const FLOAT_CONTROLS_2: u32 = 54;

/// The number of an option that the interface has dropped.
pub const DROPPED: u32 = 32;

/// The workarounds that [`QUIRK`] chooses among.
pub mod quirk {
    pub const NONE: u32 = 0;
    pub const BARRIERS_FENCE_VIEWS_ALIKE: u32 = 1;
    pub const SKIP_SMALL_CUBE_LEVELS: u32 = 2;
    pub const BOUND_FORWARDED_CONSTANTS: u32 = 3;
    pub const GUESS_NON_UNIFORM: u32 = 5;
    pub const BOUND_ADDRESSED_CONSTANTS: u32 = 6;
    pub const BARRIERS_FENCE_VIEWS: u32 = 7;
    pub const FENCE_SHARED_MEMORY: u32 = 8;
    pub const ZERO_UNDEFINED: u32 = 9;
    pub const FINITE_RSQRT: u32 = 10;
    pub const IGNORE_SHADING_RATE: u32 = 11;
    pub const ZERO_INACTIVE_QUAD_LANES: u32 = 12;
    pub const FUSED_MAD: u32 = 13;
    pub const LANE_COUNT_FITS_GROUP: u32 = 14;
    pub const SIGNAL_CONCURRENT_GROUPS: u32 = 15;
    pub const FORCE_NON_UNIFORM: u32 = 16;
}
