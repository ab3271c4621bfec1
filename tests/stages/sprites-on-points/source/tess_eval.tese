#version 450
layout(triangles, equal_spacing, point_mode) in;
layout(location = 0) in vec4 mixed[];
layout(location = 1) in ivec2 tags[];
layout(location = 0) out vec4 shade;

void main() {
    gl_Position = gl_TessCoord.x * gl_in[0].gl_Position + gl_TessCoord.y * gl_in[1].gl_Position + gl_TessCoord.z * gl_in[2].gl_Position;
    shade = mixed[3] * gl_TessCoord.x + mixed[4] * gl_TessCoord.y + mixed[tags[2].y] * gl_TessCoord.z;
}
