// dxc -T cs_6_5 -E chosen_queries -Qstrip_reflect -Fo chosen_queries.dxil
// dxc -T cs_6_0 -E residency -Qstrip_reflect -Fo residency.dxil
// dxc -T cs_6_0 -E texel_residency -Qstrip_reflect -Fo texel_residency.dxil
// dxc -T cs_6_5 -E explicit_feedback -Qstrip_reflect -Fo explicit_feedback.dxil
// dxc -T cs_6_0 -E rooted -Qstrip_reflect -Fo rooted.dxil

RWByteAddressBuffer results : register(u0);

RaytracingAccelerationStructure scene : register(t0);

// The second query culls the only triangle. Each thread proceeds with its own.
[numthreads(2, 1, 1)]
void chosen_queries(uint thread : SV_DispatchThreadID)
{
    RayDesc ray = { float3(0, 0, 0), 0, float3(0, 0, 1), 9 };
    RayQuery<RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH> queries[2];
    queries[0].TraceRayInline(scene, RAY_FLAG_NONE, 255, ray);
    queries[1].TraceRayInline(scene, RAY_FLAG_CULL_OPAQUE, 255, ray);
    while (queries[thread].Proceed()) {}
    results.Store2(8 * thread, uint2(queries[thread].CommittedStatus(), queries[thread].RayFlags()));
}

StructuredBuffer<uint2> pairs : register(t1);
Texture2D<uint> texels : register(t2);

[numthreads(1, 1, 1)]
void residency()
{
    uint before = pairs[0].y, of_pair, of_texel;
    uint2 pair = pairs.Load(1, of_pair);
    uint texel = texels.Load(int3(1, 0, 0), int2(0, 0), of_texel);
    results.Store3(0, uint3(before, pair.x + pair.y, texel));
    results.Store2(12, uint2(CheckAccessFullyMapped(of_pair), CheckAccessFullyMapped(of_texel)));
}

[numthreads(1, 1, 1)]
void texel_residency()
{
    uint status;
    uint texel = texels.Load(int3(1, 0, 0), int2(0, 0), status);
    results.Store2(0, uint2(texel, CheckAccessFullyMapped(status)));
}

FeedbackTexture2DArray<SAMPLER_FEEDBACK_MIP_REGION_USED> used : register(u1);
Texture2DArray layers : register(t0);
SamplerState blend : register(s0);

// The texture has 32 x 16 texels, and a region 8 x 8.
[numthreads(1, 1, 1)]
void explicit_feedback()
{
    const float2 texel = 1.0 / float2(32, 16);
    used.WriteSamplerFeedbackLevel(layers, blend, float3(float2(4, 4) * texel, 0), 0.5);
    used.WriteSamplerFeedbackLevel(layers, blend, float3(float2(16, 12) * texel, 0), 0);
    used.WriteSamplerFeedbackLevel(layers, blend, float3(float2(44, 4) * texel, 0), 99);
    used.WriteSamplerFeedbackGrad(layers, blend, float3(float2(12, 12) * texel, 1), float2(1.5, 0) * texel, float2(0, 1.5) * texel, 1);
}

cbuffer Factors : register(b0) { uint factor; };

[RootSignature("DescriptorTable(SRV(t1)), RootConstants(num32BitConstants = 1, b0), UAV(u0)")]
[numthreads(1, 1, 1)]
void rooted()
{
    results.Store(0, factor * pairs[1].y);
}
