#version 460
layout(quads, fractional_odd_spacing, cw) in;
layout(location = 1) patch in vec4 center;
invariant gl_Position;
void main() {
    gl_Position = mix(gl_in[0].gl_Position, center, gl_TessCoord.x);
    gl_ClipDistance[1] = gl_TessCoord.y;
}
