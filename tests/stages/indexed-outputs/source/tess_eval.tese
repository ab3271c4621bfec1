#version 450
layout(triangles, equal_spacing, ccw) in;
layout(location = 0) in Layers { vec4 layers[4]; } points[];
layout(location = 4) patch in vec4 weights[3];
layout(location = 0) out vec4 value;

void main() {
    gl_Position = gl_TessCoord.x * gl_in[0].gl_Position + gl_TessCoord.y * gl_in[1].gl_Position + gl_TessCoord.z * gl_in[2].gl_Position;
    int across = int(gl_TessCoord.x * 2.9), along = int(gl_TessCoord.y * 3.9);
    value = points[across].layers[along] + weights[2 - across] + 0.5 * points[1].layers[3 - along];
}
