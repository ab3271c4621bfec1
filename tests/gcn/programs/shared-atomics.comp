layout(local_size_x = 96) in;
shared uint total, bins[8];
void main() {
    if (LOCAL < 8u) bins[LOCAL] = 0u;
    if (LOCAL == 9u) total = 0u;
    barrier();
    uint x = words[ID];
    atomicMax(bins[x & 7u], x);
    if (x % 3u == 0u) atomicAdd(total, x >> 12);
    barrier();
    results[ID] = bins[LOCAL & 7u] ^ total;
}
