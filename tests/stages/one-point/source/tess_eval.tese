#version 450
layout(quads, fractional_even_spacing, ccw) in;
layout(location = 0) in vec4 mean[];
layout(location = 1) patch in vec4 extent;
layout(location = 0) out vec4 value;

void main() {
    gl_Position = vec4(mix(extent.xy, extent.zw, gl_TessCoord.xy), 0.5, 1.0);
    value = mean[0] * (gl_TessCoord.x * gl_TessCoord.x + gl_TessCoord.y) + 0.1 * gl_TessLevelOuter[0];
}
