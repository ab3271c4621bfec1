#version 450
layout(lines) in;
layout(triangle_strip, max_vertices = 8) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 value;
layout(std430, binding = 0) readonly buffer Table { vec4 rows[]; };

void main() {
    vec4 row;
    if (shade[0].x > 0.5) row = rows[int(shade[1].y * 8.0)];
    else row = rows[gl_PrimitiveIDIn] * shade[1];
    int steps = 2 + int(row.x * 2.9);
    for (int k = 0; k < steps; k++) {
        for (int end = 0; end < 2; end++) {
            gl_Position = gl_in[end].gl_Position + vec4(0.03, 0.11, 0.0, 0.0) * float(k);
            value = rows[k + end] + row * shade[end];
            EmitVertex();
        }
    }
}
