// dxc -T lib_6_3 -Qstrip_reflect -Fo spheres.dxil

RWByteAddressBuffer results : register(u0);
RaytracingAccelerationStructure scene : register(t0);

struct Found { float3 values; };
struct Surface { float depth; };

// Three rays along z: through the centre of the sphere, from inside it, and past it through a corner of its box.
[shader("raygeneration")]
void generate()
{
    uint index = DispatchRaysIndex().x;
    RayDesc ray = { float3(index == 2 ? 0.9.xx : 0.xx, 0), index == 1 ? 4.5 : 0, float3(0, 0, 1), 9 };
    Found found = { -1.xxx };
    TraceRay(scene, RAY_FLAG_NONE, 255, 0, 0, 0, ray, found);
    results.Store3(12 * index, asuint(found.values));
}

// A sphere of radius 1, five units along z. The kind of a hit is 7 on the way in and 8 on the way out.
[shader("intersection")]
void intersect()
{
    float square = 1 - dot(ObjectRayOrigin().xy, ObjectRayOrigin().xy);
    if (square < 0)
        return;
    Surface near = { -sqrt(square) }, far = { sqrt(square) };
    if (!ReportHit(5 + near.depth, 7, near))
        ReportHit(5 + far.depth, 8, far);
}

[shader("closesthit")]
void closest(inout Found found, Surface surface)
{
    found.values = float3(RayTCurrent(), HitKind(), surface.depth);
}

[shader("miss")]
void miss(inout Found found)
{
    found.values = 0;
}
