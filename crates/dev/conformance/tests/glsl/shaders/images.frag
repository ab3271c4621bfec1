#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_ARB_sparse_texture2 : require
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler linear;
layout(binding = 2) uniform sampler2DArrayShadow cascades;
layout(binding = 3) uniform samplerCubeArrayShadow cubes;
layout(binding = 4, r32ui) uniform uimage2D counts;
layout(binding = 5) uniform isampler2DMS samples;
layout(binding = 6) uniform sampler2DShadow spot;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput previous;
layout(location = 0) in vec4 uv;
layout(location = 1, component = 1) flat in int index;
layout(location = 0) out vec4 color;
void main() {
    if (uv.w < 0.0) demote;
    color = texture(nonuniformEXT(sampler2D(textures[index], linear)), uv.xy, 0.5) + subpassLoad(previous);
    color += textureGatherOffset(sampler2D(textures[0], linear), uv.xy, ivec2(index), 2);
    color.x += texture(cascades, uv) + texture(cubes, uv, 0.25) + textureProj(spot, uv);
    color.y += float(imageAtomicMax(counts, ivec2(uv.xy), 3u)) + float(texelFetch(samples, ivec2(1), gl_SampleID).x);
    vec4 texel;
    if (sparseTexelsResidentARB(sparseTextureARB(sampler2D(textures[1], linear), uv.xy, texel))) color += texel;
    color.zw += vec2(textureSize(spot, 1)) + interpolateAtSample(uv, 1).xy + dFdxFine(uv.xy);
}
