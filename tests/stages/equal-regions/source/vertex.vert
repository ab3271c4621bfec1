#version 450
layout(location = 0) in vec4 corner;
layout(location = 1) in vec4 tint;
layout(location = 0) out Shades { vec4 shades[2]; };

void main() {
    gl_Position = vec4(corner.xy, 0.5, 1.0);
    shades[0] = tint;
    shades[1] = tint.wzyx;
}
