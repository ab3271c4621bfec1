layout(local_size_x = 128) in;
void main() {
    uint sum = 0u;
    if (words[ID] % 3u != 0u) {
        float limit = float(words[gl_WorkGroupID.x] & 15u) + 2.5;
        for (float t = 0.25; t < limit; t *= 1.5) sum += words[uint(t * 8.0)] >> (ID & 7u);
        if (limit > 9.0) sum = ~sum;
    }
    results[ID] = sum;
}
