#version 460
layout(vertices = 3) out;
layout(location = 0) in Corner { vec3 normal; } corners[];
layout(location = 0) out vec3 normals[];
layout(location = 1) patch out vec4 center;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    normals[gl_InvocationID] = corners[gl_InvocationID].normal;
    barrier();
    center = gl_out[0].gl_Position;
    gl_TessLevelOuter[0] = gl_TessLevelInner[0] = 4.0;
}
