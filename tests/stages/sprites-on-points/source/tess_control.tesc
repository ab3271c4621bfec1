#version 450
layout(vertices = 5) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 mixed[];
layout(location = 1) out ivec2 tags[];

void main() {
    int own = gl_InvocationID;
    gl_out[gl_InvocationID].gl_Position = gl_in[own % 3].gl_Position;
    tags[gl_InvocationID] = ivec2(own, int(shade[own % 3].x * 4.9));
    barrier();
    mixed[gl_InvocationID] = shade[uint(tags[clamp(tags[own].y, 0, 4)].y) % 3u];
    gl_TessLevelOuter[0] = 2.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
