layout(local_size_x = 64) in;
void main() {
    vec2 halves = unpackHalf2x16(words[ID] & 0xb7ffb7ffu | 0x08000800u);
    int exponent;
    float mantissa = frexp(float(words[ID] >> 8) + 1.0, exponent);
    results[4u * ID] = packHalf2x16(halves.yx * 4.0);
    results[4u * ID + 1u] = packUnorm4x8(unpackUnorm4x8(words[ID]).wzyx) ^ packSnorm2x16(sign(halves));
    results[4u * ID + 2u] = floatBitsToUint(ldexp(mantissa, exponent - int(ID & 15u)));
    results[4u * ID + 3u] = uint(int(roundEven(halves.x * 64.0)) + 256 * int(ceil(halves.y * 8.0)));
}
