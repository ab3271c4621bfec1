#version 450
layout(triangles) in;
layout(location = 0) in Layers { vec4 layers[3]; } points[];
layout(location = 3) patch in vec4 corners[2];
layout(location = 0) out vec4 value;

void main() {
    vec3 w = gl_TessCoord;
    gl_Position = vec4(corners[0].xy * w.x + corners[0].zw * w.y + corners[1].xy * w.z, 0.5, 1.0);
    float pick = points[0].layers[0].x;
    value = points[gl_PrimitiveID / 2 % 2].layers[2 - int(pick * 2.99)] * w.x;
    value += points[1 - gl_PrimitiveID % 2].layers[uint(pick * 50.0) % 2u];
}
