#version 450
layout(points) in;
layout(triangle_strip, max_vertices = 72) out;
layout(location = 0) in vec4 shade[];
layout(location = 0) out vec4 value;

void emit(vec2 offset, float light) {
    gl_Position = gl_in[0].gl_Position + vec4(offset, 0.0, 0.0);
    value = shade[0] * light;
    EmitVertex();
}

void main() {
    int blades = 3 + int(shade[0].w * 20.0);
    vec2 spoke = vec2(0.37, 0.05);
    for (int blade = 0; blade < blades; blade++) {
        vec2 next = spoke + 5.0 / float(blades) * vec2(-spoke.y, spoke.x);
        next *= 0.37 / (abs(next.x) + abs(next.y));
        emit(vec2(0.0), 1.0);
        emit(spoke, 0.5);
        emit(next, 0.1 * float(blade));
        EndPrimitive();
        spoke = next;
    }
}
