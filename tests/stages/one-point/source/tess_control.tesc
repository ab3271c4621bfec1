#version 450
layout(vertices = 1) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 mean[];
layout(location = 1) patch out vec4 extent;
layout(std430, binding = 0) readonly buffer Table { vec4 rows[]; };

void main() {
    int count = 2 + int(rows[gl_PrimitiveID].x * 2.9);
    vec4 sum = vec4(0.0);
    for (int k = 0; k < count; k++) sum += shade[k];
    mean[gl_InvocationID] = sum / float(count);
    extent = vec4(gl_in[0].gl_Position.xy, gl_in[2].gl_Position.xy);
    gl_TessLevelOuter[0] = float(count);
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
