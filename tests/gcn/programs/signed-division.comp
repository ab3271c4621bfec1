layout(local_size_x = 64) in;
void main() {
    int a = int(words[ID]), b = int(words[ID + 128u]) >> (ID & 31u) | 1;
    uint c = words[ID + 256u] >> (ID % 29u) | 1u;
    results[4u * ID] = uint(a / b);
    results[4u * ID + 1u] = uint(a) % c;
    results[4u * ID + 2u] = uint(a / 7 + abs(a) % 1000);
    results[4u * ID + 3u] = words[ID] / (words[3] >> 20 | 1u);
}
