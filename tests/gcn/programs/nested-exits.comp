layout(local_size_x = 64) in;
void main() {
    uint x = words[ID], sum = 0u;
    for (uint i = 0u; i < (x & 7u) + 1u; i++) {
        if ((x >> i & 3u) == 0u) continue;
        for (uint j = i; j < 9u; j++) {
            uint y = words[(x + j * 31u) & 1023u];
            if (y % 5u == 0u) break;
            if (y % 37u == 1u) { results[ID] = ~sum; return; }
            sum = sum * 3u + y + j;
        }
        sum ^= i;
    }
    results[ID] = sum;
}
