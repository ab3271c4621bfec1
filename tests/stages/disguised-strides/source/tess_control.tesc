#version 450
layout(vertices = 2) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out Layers { vec4 layers[3]; } points[];
layout(location = 3) patch out vec4 corners[2];

void main() {
    int own = gl_InvocationID;
    for (int k = 0; k < 3; k++) points[gl_InvocationID].layers[k] = shade[(own + k) % 3] * float(k + 1);
    corners[own] = vec4(gl_in[2 * own].gl_Position.xy, gl_in[1].gl_Position.xy);
    gl_TessLevelOuter[0] = 2.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelInner[0] = 3.0;
}
