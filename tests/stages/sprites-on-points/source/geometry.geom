#version 450
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 value;

void main() {
    for (int k = 0; k < 4; k++) {
        gl_Position = gl_in[0].gl_Position + 0.07 * vec4(k & 1, k >> 1, 0.0, 0.0);
        value = shade[0];
        EmitVertex();
    }
}
