#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadInEXT vec3 color;
layout(location = 5) rayPayloadEXT bool shadowed;
layout(shaderRecordEXT) buffer Record { vec3 light; };
hitAttributeEXT vec2 weights;
void main() {
    shadowed = true;
    traceRayEXT(scene, 0, 0xff, 0, 0, 1, gl_WorldRayOriginEXT, 0.01, light, gl_HitTEXT, 5);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 0xff, light, 0.0, gl_WorldRayDirectionEXT, 9.0);
    while (rayQueryProceedEXT(query)) rayQueryConfirmIntersectionEXT(query);
    color = shadowed ? vec3(0.0) : vec3(weights, rayQueryGetIntersectionTEXT(query, true));
}
