layout(location = 0) in vec2 uv;
layout(location = 1) flat in uint seed;
layout(location = 0) out vec4 color;
void main() {
    color = textureGather(picture, uv * 0.97 + 0.01, 1) + textureOffset(picture, uv, ivec2(-2, 3));
    color += texelFetch(picture, ivec2(seed & 7u, PIXEL & 7u), 0) * float(textureSize(picture, 0).y);
    color.xy += vec2(dFdxFine(uv.x * uv.y), dFdyFine(uv.y * uv.y)) * 16.0;
}
