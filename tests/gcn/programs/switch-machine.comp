layout(local_size_x = 32) in;
void main() {
    uint tape = words[ID], value = ID, steps = 0u;
    while (tape != 0u && steps++ < 12u) {
        switch (tape & 7u) {
        case 0u: value += 17u;
        case 1u: value ^= value >> 3; break;
        case 2u: tape >>= 1; continue;
        case 3u: case 5u: value *= 9u; if (value % 3u == 0u) break; value--;
        default: value = bitfieldReverse(value);
        }
        tape >>= 3;
    }
    results[ID] = value + steps;
}
