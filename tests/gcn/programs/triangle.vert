layout(location = 0) out vec2 uv;
layout(location = 1) flat out uint seed;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    seed = words[7];
    gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
}
