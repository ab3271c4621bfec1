#version 450
layout(triangles) in;
layout(location = 0) in Layers { vec4 layers[4]; } points[];
layout(location = 4) patch in vec4 corners[2];
layout(location = 6) patch in vec4 chosen;
layout(location = 0) out vec4 value;

void main() {
    vec3 w = gl_TessCoord;
    gl_Position = vec4(corners[0].xy * w.x + corners[0].zw * w.y + corners[1].xy * w.z, 0.5, 1.0);
    value = chosen + points[0].layers[gl_PrimitiveID] * w.x;
}
