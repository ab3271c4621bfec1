#version 450
layout(vertices = 3) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out Layers { vec4 layers[4]; } points[];
layout(location = 4) patch out vec4 weights[3];

void main() {
    int own = gl_InvocationID;
    gl_out[gl_InvocationID].gl_Position = gl_in[own].gl_Position;
    for (int k = 0; k < 4; k++) points[gl_InvocationID].layers[k] = shade[own] * float(k);
    points[gl_InvocationID].layers[int(shade[own].x * 3.9)] = shade[(own + 1) % 3];
    weights[own] = shade[own].wzyx;
    barrier();
    if (own == 1) weights[int(shade[0].y * 2.9)] += points[int(shade[2].z * 2.9)].layers[int(shade[1].z * 3.9)];
    gl_TessLevelOuter[0] = 4.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
