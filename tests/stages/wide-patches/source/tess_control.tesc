#version 450
layout(vertices = 32) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out Wide { vec4 layers[11]; } points[];

void main() {
    int own = gl_InvocationID;
    gl_out[gl_InvocationID].gl_Position = gl_in[own & 3].gl_Position;
    for (int k = 0; k < 11; k++) points[gl_InvocationID].layers[k] = shade[(own + k) & 3] * float(own + k) / 32.0;
    gl_TessLevelOuter[0] = 6.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelOuter[3] = 1.0;
    gl_TessLevelInner[0] = 3.0;
    gl_TessLevelInner[1] = 2.0;
}
