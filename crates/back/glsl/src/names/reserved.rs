//! The words that GLSL and its extensions keep for themselves.

use std::sync::LazyLock;

const KEYWORDS: &str = "
    active asm atomic_uint attribute bool break buffer case cast centroid class coherent common const continue default
    defined demote devicecoherent discard do double else enum extern external false filter fixed flat float for goto
    half highp if in inline inout input int interface invariant layout long lowp main mediump namespace noinline
    nonprivate nontemporal noperspective out output packed partition patch precise precision public
    queuefamilycoherent readonly resource restrict return row_major sample sampler samplerShadow shadercallcoherent
    shared short sizeof smooth static struct subgroupcoherent subroutine superp switch template this true typedef uint
    uniform union unsigned using terminateInvocation varying vector void volatile while workgroupcoherent writeonly
    VULKAN";

const FUNCTIONS: &str = "
    abs acos acosh all allInvocations allInvocationsEqual any anyInvocation asin asinh atan atanh atomicAdd atomicAnd
    atomicCompSwap atomicExchange atomicLoad atomicMax atomicMin atomicOr atomicStore atomicXor barrier bitCount
    bitfieldExtract bitfieldInsert bitfieldReverse ceil clamp controlBarrier cos cosh cross degrees determinant dFdx
    dFdxCoarse dFdxFine dFdy dFdyCoarse dFdyFine distance dot doubleBitsToInt64 doubleBitsToUint64 EmitStreamVertex
    EmitVertex EndPrimitive EndStreamPrimitive equal exp exp2 faceforward findLSB findMSB float16BitsToInt16
    float16BitsToUint16 floatBitsToInt floatBitsToUint floor fma fract frexp ftransform fwidth fwidthCoarse fwidthFine
    greaterThan greaterThanEqual groupMemoryBarrier imageLoad imageSamples imageSize imageStore imulExtended
    int16BitsToFloat16 int64BitsToDouble intBitsToFloat interpolateAtCentroid interpolateAtOffset interpolateAtSample
    inverse inversesqrt isinf isnan ldexp length lessThan lessThanEqual log log2 matrixCompMult max min mix mod modf
    noise1 noise2 noise3 noise4 normalize not notEqual outerProduct pack16 pack32 pack64 packDouble2x32 packFloat2x16
    packHalf2x16 packSnorm2x16 packSnorm4x8 packUnorm2x16 packUnorm4x8 pow radians reflect refract round roundEven sign
    sin sinh smoothstep sqrt step subpassLoad tan tanh texelFetch texelFetchOffset texture textureGather
    textureGatherOffset textureGatherOffsets textureGrad textureGradOffset textureLod textureLodOffset textureOffset
    textureProj textureProjGrad textureProjGradOffset textureProjLod textureProjLodOffset textureProjOffset
    textureQueryLevels textureQueryLod textureSamples textureSize transpose trunc uaddCarry uint16BitsToFloat16
    uint64BitsToDouble uintBitsToFloat umulExtended unpack8 unpack16 unpack32 unpackDouble2x32 unpackFloat2x16
    unpackHalf2x16 unpackSnorm2x16 unpackSnorm4x8 unpackUnorm2x16 unpackUnorm4x8 usubBorrow";

/// What follows these in a built-in function starts with a capital, or is nothing.
const FUNCTION_FAMILIES: [&str; 4] = ["subgroup", "imageAtomic", "memoryBarrier", "atomicCounter"];
/// What follows these in a built-in function ends in a size such as `2x16`.
const PACKING_FAMILIES: [&str; 2] = ["pack", "unpack"];
const PACKING_SIZES: [&str; 4] = ["2x16", "4x16", "2x32", "4x8"];
const VENDORS: [&str; 8] = ["EXT", "KHR", "ARB", "NV", "AMD", "OES", "ARM", "QCOM"];
/// What the name of a type may start with, before a number of bits.
const TYPE_PREFIXES: [char; 6] = ['b', 'i', 'u', 'd', 'h', 'f'];
const SIZES: [&str; 12] = ["2", "3", "4", "2x2", "2x3", "2x4", "3x2", "3x3", "3x4", "4x2", "4x3", "4x4"];
const SHAPES: [&str; 12] =
    ["1D", "2D", "3D", "Cube", "2DRect", "3DRect", "Buffer", "1DArray", "2DArray", "CubeArray", "2DMS", "2DMSArray"];

const MOST_WORDS: usize = 320;

/// Sorted, and filled up with a keyword. A table on the heap would be a leak to a host that unloads the library.
static WORDS: LazyLock<[&str; MOST_WORDS]> = LazyLock::new(|| {
    let mut words = ["void"; MOST_WORDS];
    for (index, word) in KEYWORDS.split_whitespace().chain(FUNCTIONS.split_whitespace()).enumerate() {
        words[index] = word;
    }
    words.sort_unstable();
    words
});

/// Whether a name stays reserved whatever is appended to it.
pub fn has_reserved_prefix(name: &str) -> bool {
    matches!(name, "gl" | "GL") || ["gl_", "GL_", "spirv_"].iter().any(|prefix| name.starts_with(prefix))
}

pub fn is_reserved(name: &str) -> bool {
    WORDS.binary_search(&name).is_ok() || is_type(name) || is_of_vendor(name) || is_of_function_family(name)
}

fn is_of_vendor(name: &str) -> bool {
    name.ends_with(char::is_uppercase) && VENDORS.iter().any(|vendor| name.ends_with(vendor))
}

fn is_of_function_family(name: &str) -> bool {
    let continues_family = |rest: &str| rest.is_empty() || rest.starts_with(char::is_uppercase);
    let is_packing = PACKING_FAMILIES.iter().any(|family| name.starts_with(family))
        && PACKING_SIZES.iter().any(|size| name.ends_with(size));
    is_packing || FUNCTION_FAMILIES.iter().filter_map(|family| name.strip_prefix(family)).any(continues_family)
}

fn is_type(name: &str) -> bool {
    if name.ends_with("_t") || is_unprefixed_type(name) {
        return true;
    }
    let Some(rest) = name.strip_prefix(TYPE_PREFIXES) else { return false };
    is_unprefixed_type(rest.trim_start_matches(|letter: char| letter.is_ascii_digit()))
}

fn is_unprefixed_type(name: &str) -> bool {
    let after = |stems: &[&str]| stems.iter().find_map(|stem| name.strip_prefix(stem));
    let is_vector_or_matrix = after(&["vec", "mat"]).is_some_and(|size| SIZES.contains(&size));
    let is_image =
        after(&["sampler", "texture", "image"]).is_some_and(|shape| SHAPES.contains(&shape.trim_end_matches("Shadow")));
    is_vector_or_matrix || is_image || name.starts_with("subpassInput")
}
