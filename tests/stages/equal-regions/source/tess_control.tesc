#version 450
layout(vertices = 1) out;
layout(location = 0) in Shades { vec4 shades[2]; } inputs[];
layout(location = 0) out Layers { vec4 layers[4]; } points[];
layout(location = 4) patch out vec4 corners[2];
layout(location = 6) patch out vec4 chosen;

void main() {
    for (int k = 0; k < 4; k++) points[gl_InvocationID].layers[k] = inputs[k % 3].shades[k & 1] + float(k);
    corners[0] = vec4(gl_in[0].gl_Position.xy, gl_in[1].gl_Position.xy);
    corners[1] = gl_in[2].gl_Position;
    barrier();
    chosen = points[0].layers[int(inputs[0].shades[0].x * 3.9)] * inputs[int(inputs[0].shades[0].y * 2.9)].shades[1];
    gl_TessLevelOuter[0] = 2.0;
    gl_TessLevelOuter[1] = 2.0;
    gl_TessLevelOuter[2] = 3.0;
    gl_TessLevelInner[0] = 3.0;
}
