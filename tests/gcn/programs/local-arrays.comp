layout(local_size_x = 64) in;
const uint PRIMES[12] = uint[](2u, 3u, 5u, 7u, 11u, 13u, 17u, 19u, 23u, 29u, 31u, 37u);
void main() {
    uint counts[6] = uint[](0u, 0u, 0u, 0u, 0u, 0u), x = words[ID];
    for (uint i = 0u; i < words[1] % 4u + 5u; i++) counts[(x >> 3u * i) % 6u] += PRIMES[(x + i) % 12u];
    results[ID] = counts[x % 6u] * 256u + counts[words[2] % 6u];
}
