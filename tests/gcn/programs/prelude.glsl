#version 460
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_vote : enable
#extension GL_ARB_gpu_shader_int64 : enable
layout(binding = 0) readonly buffer Input { uint words[]; };
layout(binding = 1) buffer Output { uint results[]; };
layout(binding = 2) uniform sampler2D picture;
#define ID gl_GlobalInvocationID.x
#define LOCAL gl_LocalInvocationIndex
#define PIXEL (uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x))
