#version 450
layout(quads, fractional_odd_spacing, cw) in;
layout(location = 0) in vec2 sums[];
layout(location = 0) out vec4 value;

void main() {
    gl_Position = mix(mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x),
                      mix(gl_in[3].gl_Position, gl_in[2].gl_Position, gl_TessCoord.x), gl_TessCoord.y);
    value = vec4(sums[0], sums[int(gl_TessCoord.x * 3.9) + 4 * int(gl_TessCoord.y * 3.9)]);
}
