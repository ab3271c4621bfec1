#version 450
layout(vertices = 4) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 mixed[];
layout(location = 1) patch out vec4 shared_shade;
layout(std140, binding = 0) uniform Table { vec4 rows[8]; };

void main() {
    int own = gl_InvocationID;
    gl_out[gl_InvocationID].gl_Position = gl_in[own].gl_Position;
    bool is_chosen = own == int(shade[0].x * 3.9);
    if (is_chosen) shared_shade = shade[own] + shade[int(rows[1].y * 3.9)];
    barrier();
    if (!is_chosen) mixed[gl_InvocationID] = shared_shade * shade[own];
    else mixed[gl_InvocationID] = rows[own];
    gl_TessLevelOuter[0] = gl_PrimitiveID == 1 ? 0.0 : 5.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
