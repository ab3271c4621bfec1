#version 450
layout(location = 0) in vec4 value;
layout(location = 1) flat in ivec2 tag;
layout(location = 0) out vec4 color;

void main() {
    color = value + vec4(tag, 0, 0);
}
