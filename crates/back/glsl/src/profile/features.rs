//! What the versions of GLSL differ in. Each feature has its name, then desktop GLSL's support, then GLSL ES's.

use super::{Feature, Support};

const NEVER: Support = Support { core: None, extension: None };

const fn since(version: u32) -> Support {
    Support { core: Some(version), extension: None }
}

impl Support {
    /// Adds an extension that brings the feature to versions from `first` on.
    const fn or(self, extension: &'static str, first: u32) -> Self {
        Self { extension: Some((extension, first)), ..self }
    }
}

const fn feature(name: &'static str, desktop: Support, embedded: Support) -> Feature {
    Feature { name, desktop, embedded }
}

// Stages
pub const COMPUTE: Feature = feature("a compute shader", since(430).or("GL_ARB_compute_shader", 420), since(310));
pub const GEOMETRY: Feature = feature("a geometry shader", since(330), since(320).or("GL_EXT_geometry_shader", 310));
pub const TESSELLATION: Feature = feature(
    "a tessellation shader",
    since(400).or("GL_ARB_tessellation_shader", 330),
    since(320).or("GL_EXT_tessellation_shader", 310),
);
pub const INVOCATIONS: Feature = feature(
    "several invocations of a geometry shader",
    since(400).or("GL_ARB_gpu_shader5", 330),
    since(320).or("GL_EXT_geometry_shader", 310),
);
pub const STREAMS: Feature = feature("vertex streams", since(400).or("GL_ARB_gpu_shader5", 330), NEVER);
pub const EARLY_TESTS: Feature =
    feature("early fragment tests", since(420).or("GL_ARB_shader_image_load_store", 330), since(310));
pub const CONSERVATIVE_DEPTH: Feature = feature("a promise about the depth", since(420), NEVER);

// Resources
pub const BINDINGS: Feature = feature("a binding", since(420), since(310));
pub const STORAGE_BUFFERS: Feature =
    feature("a storage buffer", since(430).or("GL_ARB_shader_storage_buffer_object", 420), since(310));
pub const STORAGE_IMAGES: Feature = feature("a storage image", since(420), since(310));
pub const MEMBER_OFFSETS: Feature = feature("the offset of a member", since(440), NEVER);
pub const DYNAMIC_RESOURCE_INDEX: Feature = feature(
    "a resource that is chosen by a computed index",
    since(400).or("GL_ARB_gpu_shader5", 330),
    since(320).or("GL_EXT_gpu_shader5", 310),
);
pub const DYNAMIC_STORAGE_INDEX: Feature =
    feature("a storage buffer or image that is chosen by a computed index", since(420), NEVER);
pub const DESKTOP_IMAGES: Feature =
    feature("a one-dimensional or rectangle image, or a storage image with samples", since(330), NEVER);
pub const TEXEL_BUFFERS: Feature = feature("a texel buffer", since(330), since(320).or("GL_EXT_texture_buffer", 310));
pub const CUBE_ARRAYS: Feature = feature(
    "an array of cubes",
    since(400).or("GL_ARB_texture_cube_map_array", 330),
    since(320).or("GL_EXT_texture_cube_map_array", 310),
);
pub const MULTISAMPLING: Feature = feature("a texture with samples", since(330), since(310));
pub const MULTISAMPLED_ARRAYS: Feature = feature(
    "an array texture with samples",
    since(330),
    since(320).or("GL_OES_texture_storage_multisample_2d_array", 310),
);

// Varyings and built-in variables
pub const VARYING_LOCATIONS: Feature = feature("the location of a varying", since(410), since(310));
pub const VARYING_BLOCKS: Feature = feature(
    "the location of a block of varyings",
    since(440).or("GL_ARB_enhanced_layouts", 430),
    since(320).or("GL_EXT_shader_io_blocks", 310),
);
pub const DYNAMIC_COLOR_INDEX: Feature =
    feature("a colour output that is chosen by a computed index", since(330), NEVER);
pub const ENHANCED_LAYOUTS: Feature =
    feature("a component of a location, or transform feedback", since(440).or("GL_ARB_enhanced_layouts", 410), NEVER);
pub const SECOND_SOURCE: Feature =
    feature("a second source for blending", since(330), NEVER.or("GL_EXT_blend_func_extended", 300));
pub const NO_PERSPECTIVE: Feature =
    feature("interpolation without perspective", since(330), NEVER.or("GL_NV_shader_noperspective_interpolation", 300));
pub const SAMPLE_INTERPOLATION: Feature = feature(
    "interpolation at a chosen place",
    since(400).or("GL_ARB_gpu_shader5", 330),
    since(320).or("GL_OES_shader_multisample_interpolation", 310),
);
pub const SAMPLE_VARIABLES: Feature = feature(
    "the number, position or mask of samples",
    since(400).or("GL_ARB_sample_shading", 330),
    since(320).or("GL_OES_sample_variables", 310),
);
pub const COVERAGE: Feature =
    feature("the mask of covered samples", since(400), since(320).or("GL_OES_sample_variables", 310));
pub const CLIP_DISTANCES: Feature = feature("clip distances", since(330), NEVER.or("GL_EXT_clip_cull_distance", 300));
pub const CULL_DISTANCES: Feature =
    feature("cull distances", since(450).or("GL_ARB_cull_distance", 330), NEVER.or("GL_EXT_clip_cull_distance", 300));
pub const GEOMETRY_POINT_SIZE: Feature =
    feature("the point size in a geometry shader", since(330), NEVER.or("GL_EXT_geometry_point_size", 310));
pub const TESSELLATION_POINT_SIZE: Feature =
    feature("the point size in a tessellation shader", since(330), NEVER.or("GL_EXT_tessellation_point_size", 310));
pub const PRIMITIVE_ID: Feature = feature(
    "the number of the primitive in a fragment shader",
    since(330),
    since(320).or("GL_EXT_geometry_shader", 310),
);
pub const FRAGMENT_LAYER: Feature =
    feature("the layer in a fragment shader", since(430), since(320).or("GL_EXT_geometry_shader", 310));
pub const FRAGMENT_VIEWPORT: Feature = feature("the viewport in a fragment shader", since(430), NEVER);
pub const VIEWPORTS: Feature = feature("a choice of viewport", since(410).or("GL_ARB_viewport_array", 330), NEVER);
pub const HELPER_INVOCATION: Feature = feature("whether an invocation is a helper", since(450), since(310));
pub const BASE_INSTANCE: Feature = feature("a base instance", since(420), NEVER);
pub const DRAW_PARAMETERS: Feature =
    feature("the base vertex or the number of the draw", since(460).or("GL_ARB_shader_draw_parameters", 420), NEVER);

// Types and functions
pub const DOUBLES: Feature = feature("64-bit floats", since(400).or("GL_ARB_gpu_shader_fp64", 330), NEVER);
pub const ARRAYS_OF_ARRAYS: Feature =
    feature("an array of arrays", since(430).or("GL_ARB_arrays_of_arrays", 330), since(310));
pub const PRECISE: Feature = feature(
    "arithmetic that must not be contracted",
    since(400).or("GL_ARB_gpu_shader5", 330),
    since(320).or("GL_EXT_gpu_shader5", 310),
);
pub const FUSED_MULTIPLY_ADD: Feature = feature("fma", since(400), since(320));
pub const BIT_FUNCTIONS: Feature =
    feature("this function on the bits of a number", since(400).or("GL_ARB_gpu_shader5", 330), since(310));
pub const INTEGER_MIX: Feature = feature("a choice among integer vectors", since(450), since(310));
pub const PACKING: Feature =
    feature("packing into 16 bits", since(420).or("GL_ARB_shading_language_packing", 330), since(300));
pub const DERIVATIVE_CONTROL: Feature =
    feature("a fine or coarse derivative", since(450).or("GL_ARB_derivative_control", 400), NEVER);
pub const GATHERS: Feature = feature("a gather", since(400).or("GL_ARB_gpu_shader5", 330), since(310));
pub const GATHER_OFFSETS: Feature = feature(
    "a gather with computed offsets or with four",
    since(400).or("GL_ARB_gpu_shader5", 330),
    since(320).or("GL_EXT_gpu_shader5", 310),
);
pub const LEVEL_OF_DETAIL_QUERY: Feature = feature("a query of the level of detail", since(400), NEVER);
pub const LEVEL_COUNT_QUERY: Feature =
    feature("a query of the number of levels", since(430).or("GL_ARB_texture_query_levels", 330), NEVER);
pub const SAMPLE_COUNT_QUERY: Feature =
    feature("a query of the number of samples", since(450).or("GL_ARB_shader_texture_image_samples", 430), NEVER);
pub const IMAGE_SIZE_QUERY: Feature =
    feature("a query of the size of a storage image", since(430).or("GL_ARB_shader_image_size", 420), since(310));
pub const IMAGE_ATOMICS: Feature =
    feature("an atomic operation on an image", since(420), since(320).or("GL_OES_shader_image_atomic", 310));
pub const MEMORY_BARRIER: Feature = feature("a memory barrier", since(420), since(310));
pub const PARTIAL_BARRIERS: Feature = feature("a barrier for one kind of memory", since(430), since(310));

/// The first version that an extension applies to, for those that no version has taken in.
pub(super) fn first_version_with(extension: &str, is_embedded: bool) -> Option<u32> {
    let (desktop, embedded) = match extension {
        "GL_EXT_texture_shadow_lod" => (330, Some(300)),
        "GL_EXT_demote_to_helper_invocation" => (330, Some(310)),
        "GL_ARB_shader_stencil_export" => (330, None),
        "GL_ARB_gpu_shader_int64" => (400, None),
        "GL_ARB_shader_viewport_layer_array" => (410, None),
        "GL_EXT_shader_image_load_formatted" => (420, None),
        _ if extension.starts_with("GL_KHR_shader_subgroup_") => (430, Some(310)),
        _ => (450, None),
    };
    if is_embedded { embedded } else { Some(desktop) }
}
