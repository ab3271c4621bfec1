#version 450
layout(triangles) in;
layout(line_strip, max_vertices = 6) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 value;
layout(location = 1) flat out ivec2 tag;
out float gl_CullDistance[1];

void main() {
    for (int k = 0; k < 4; k++) {
        gl_Position = gl_in[k % 3].gl_Position;
        gl_CullDistance[0] = gl_PrimitiveIDIn == 2 && k < 2 ? -1.0 : 1.0;
        value = shade[k % 3];
        tag = ivec2(k, gl_PrimitiveIDIn);
        EmitVertex();
        if (k > 0 && shade[k % 3].y < 0.25) return;
    }
}
