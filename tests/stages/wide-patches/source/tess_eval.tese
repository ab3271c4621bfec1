#version 450
layout(isolines, fractional_odd_spacing) in;
layout(location = 0) in Wide { vec4 layers[11]; } points[];
layout(location = 0) out vec4 value;

void main() {
    gl_Position = mix(mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x),
                      mix(gl_in[3].gl_Position, gl_in[2].gl_Position, gl_TessCoord.x), gl_TessCoord.y);
    value = vec4(0.0);
    for (int k = 0; k < 11; k++) value += points[(k * 3 + int(gl_TessCoord.y * 6.1)) & 31].layers[k] * gl_TessCoord.x;
}
