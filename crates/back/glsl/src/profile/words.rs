//! The built-in functions and variables that need a feature wherever they are named.
//!
//! Their names are reserved, so none of them can be a name from the shader.

use super::Feature;
use super::features::*;

pub fn feature_of(word: &str) -> Option<Feature> {
    Some(match word {
        "frexp" | "ldexp" => BIT_FUNCTIONS,
        "packHalf2x16" | "packSnorm2x16" | "packUnorm2x16" => PACKING,
        "unpackHalf2x16" | "unpackSnorm2x16" | "unpackUnorm2x16" => PACKING,
        "dFdxFine" | "dFdyFine" | "fwidthFine" | "dFdxCoarse" | "dFdyCoarse" | "fwidthCoarse" => DERIVATIVE_CONTROL,
        "interpolateAtCentroid" | "interpolateAtSample" | "interpolateAtOffset" => SAMPLE_INTERPOLATION,
        "textureGather" | "textureGatherOffset" => GATHERS,
        "textureGatherOffsets" => GATHER_OFFSETS,
        "textureQueryLod" => LEVEL_OF_DETAIL_QUERY,
        "textureQueryLevels" => LEVEL_COUNT_QUERY,
        "textureSamples" | "imageSamples" => SAMPLE_COUNT_QUERY,
        "imageSize" => IMAGE_SIZE_QUERY,
        "memoryBarrier" => MEMORY_BARRIER,
        "EmitStreamVertex" | "EndStreamPrimitive" => STREAMS,
        "gl_SampleID" | "gl_SamplePosition" | "gl_SampleMask" => SAMPLE_VARIABLES,
        "gl_SampleMaskIn" => COVERAGE,
        "gl_HelperInvocation" => HELPER_INVOCATION,
        "gl_ViewportIndex" => VIEWPORTS,
        _ if word.strip_prefix("imageAtomic").is_some_and(|rest| rest.starts_with(char::is_uppercase)) => IMAGE_ATOMICS,
        _ => return None,
    })
}
