#version 450
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in Shades { vec4 shades[3]; } inputs[];
layout(location = 0) out vec4 value;

void main() {
    int first = int(inputs[0].shades[0].x * 2.99);
    for (int k = 0; k < 3; k++) {
        int vertex = (first + k) % 3;
        gl_Position = gl_in[vertex].gl_Position;
        value = inputs[vertex].shades[int(inputs[k].shades[0].y * 2.99)] + float(gl_PrimitiveIDIn);
        EmitVertex();
    }
}
