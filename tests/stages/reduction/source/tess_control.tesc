#version 450
layout(vertices = 16) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec2 sums[];

void main() {
    int own = gl_InvocationID;
    gl_out[gl_InvocationID].gl_Position = gl_in[own & 3].gl_Position;
    sums[gl_InvocationID] = shade[own >> 2].xy * shade[own & 3].zw;
    barrier();
    if (own < 8) sums[gl_InvocationID] += sums[own + 8];
    barrier();
    if (own < 4) sums[gl_InvocationID] += sums[own + 4];
    barrier();
    if (own < 2) sums[gl_InvocationID] += sums[own + 2];
    barrier();
    if (own < 1) sums[gl_InvocationID] += sums[own + 1];
    barrier();
    if (own != 15) return;
    gl_TessLevelOuter[0] = 1.0 + sums[0].x;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
