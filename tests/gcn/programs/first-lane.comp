layout(local_size_x = 128) in;
void main() {
    uint x = words[ID];
    results[ID] = (x & 3u) == 0u ? 1u : x - subgroupBroadcastFirst(x);
}
