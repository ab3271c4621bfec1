layout(location = 0) out vec4 color;
void main() {
    uint x = words[PIXEL];
    if (x % 3u == 0u) results[16u + atomicAdd(results[0], 1u)] = 7u;
    atomicAdd(results[1], x >> 10);
    atomicMax(results[2], x);
    color = vec4(x & 255u);
}
