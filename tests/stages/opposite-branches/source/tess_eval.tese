#version 450
layout(quads, equal_spacing, cw) in;
layout(location = 0) in vec4 mixed[];
layout(location = 0) out vec4 value;
layout(std140, binding = 0) uniform Table { vec4 rows[8]; };

void main() {
    gl_Position = mix(mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x),
                      mix(gl_in[3].gl_Position, gl_in[2].gl_Position, gl_TessCoord.x), gl_TessCoord.y);
    value = mix(mix(mixed[0], mixed[1], gl_TessCoord.x), mix(mixed[3], mixed[2], gl_TessCoord.x), gl_TessCoord.y);
    value += rows[gl_PrimitiveID] * gl_TessCoord.x * gl_TessCoord.x;
}
