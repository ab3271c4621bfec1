// dxc -T vs_6_0 -E cover -Qstrip_reflect -Fo cover.dxil
// dxc -T ps_6_0 -E ordered -Qstrip_reflect -Fo ordered.dxil
// dxc -T ps_6_1 -E by_view -Qstrip_reflect -Fo by_view.dxil
// dxc -T ps_6_0 -E two_sources -Qstrip_reflect -Fo two_sources.dxil
// dxc -T ps_6_0 -E divergent -Qstrip_reflect -Fo divergent.dxil
// dxc -T ps_6_5 -E implicit_feedback -Qstrip_reflect -Fo implicit_feedback.dxil
// dxc -T vs_6_4 -E coarse -Qstrip_reflect -Fo coarse.dxil
// dxc -T ps_6_4 -E weights_and_rate -Qstrip_reflect -Fo weights_and_rate.dxil

struct Vertex
{
    float4 position : SV_Position;
    // It runs from 0 to 1 across the target.
    float2 place : PLACE;
    nointerpolation uint numbers[2] : NUMBER;
};

// Each triangle covers the target. The numbers are those of the triangle, from 1, and of the vertex.
Vertex cover(uint id : SV_VertexID)
{
    float2 place = float2(id % 3 == 1, id % 3 == 2) * 2;
    Vertex vertex = { float4(place * 2 - 1, 0, 1), place, id / 3 + 1, id };
    return vertex;
}

RasterizerOrderedByteAddressBuffer digits : register(u0);

float4 ordered(Vertex vertex) : SV_Target
{
    uint address = 4 * uint(vertex.position.x);
    digits.Store(address, 10 * digits.Load(address) + vertex.numbers[0]);
    return 0;
}

float4 by_view(uint view : SV_ViewID) : SV_Target
{
    return 10 + view;
}

void two_sources(out float4 color : SV_Target0, out float4 factor : SV_Target1)
{
    color = float4(1, 2, 3, 4);
    factor = float4(0.5, 0.25, 1, 0.125);
}

Texture2D image : register(t0);
SamplerState blend : register(s0);

float4 divergent(Vertex vertex) : SV_Target
{
    float4 color = 0;
    [branch] if (uint(vertex.position.x) & 1)
        color.xyz = float3(image.Sample(blend, vertex.place).x, image.SampleBias(blend, vertex.place, 1).x, ddx(vertex.place.x));
    color.w = image.Sample(blend, vertex.place).y;
    return color;
}

FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> finest : register(u1);

// A pixel of the 2 x 2 target is 1.5 texels of 32 x 16. The first write is around texel (4, 4), the second (20, 8).
float4 implicit_feedback(Vertex vertex) : SV_Target
{
    const float2 texel = 1.0 / float2(32, 16);
    float2 offset = (vertex.place - 0.5) * 3;
    finest.WriteSamplerFeedback(image, blend, (float2(4, 4) + offset) * texel);
    finest.WriteSamplerFeedbackBias(image, blend, (float2(20, 8) + offset) * texel, 1);
    return 0;
}

float4 coarse(out uint rate : SV_ShadingRate) : SV_Position
{
    rate = 5;
    return 1;
}

float4 weights_and_rate(nointerpolation float value : VALUE, float3 weights : SV_Barycentrics, uint rate : SV_ShadingRate) : SV_Target
{
    return GetAttributeAtVertex(value, 2) * weights.z + rate;
}
