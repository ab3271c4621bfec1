layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    if (words[PIXEL] % 5u == 0u) discard;
    color = vec4(0.0);
    for (uint i = 0u; i < words[PIXEL] % 4u + 1u; i++) color += textureLod(picture, uv + float(i) / 8.0, 0.0);
}
