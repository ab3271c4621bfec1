layout(local_size_x = 64) in;
void main() {
    uint x = words[ID], rounds = 0u;
    while (subgroupAny(x > 1000u)) {
        x /= 3u;
        rounds++;
    }
    results[ID] = x + 1024u * rounds + (subgroupAllEqual(x >> 9) ? 1u << 20 : 0u);
}
