#version 450
layout(triangles, invocations = 2) in;
layout(points, max_vertices = 9) out;
layout(location = 0) in vec4 shade[];
layout(location = 0, stream = 0) out vec4 value;
layout(location = 1, stream = 1) out vec2 second;
layout(location = 2, stream = 3) out vec3 fourth;

void main() {
    for (int k = 0; k < 3; k++) {
        second = shade[k].yx;
        EmitStreamVertex(1);
        gl_Position = mix(gl_in[k].gl_Position, gl_in[(k + 1) % 3].gl_Position, 0.4 * float(gl_InvocationID));
        gl_PointSize = 3.0;
        value = shade[k] + float(gl_InvocationID);
        EmitStreamVertex(0);
        if (shade[k].x > 0.5) {
            fourth = shade[k].zzw;
            EmitStreamVertex(3);
        }
    }
}
