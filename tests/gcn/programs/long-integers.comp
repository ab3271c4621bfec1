layout(local_size_x = 16, local_size_y = 2) in;
void main() {
    uint at = gl_WorkGroupID.x * 32u + LOCAL;
    uint64_t a = packUint2x32(uvec2(words[at], words[at + 64u])), b = uint64_t(words[at + 128u]) << (at & 31u);
    uint64_t mixed = (a * 0x9e3779b97f4a7c15ul ^ a >> (b & 63ul)) - b;
    if (int64_t(mixed) < int64_t(a)) mixed = uint64_t(int64_t(mixed) >> 13) + max(a, b);
    uvec2 halves = unpackUint2x32(mixed);
    results[2u * at] = halves.x;
    results[2u * at + 1u] = halves.y;
}
