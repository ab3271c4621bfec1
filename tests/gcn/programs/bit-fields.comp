layout(local_size_x = 64) in;
void main() {
    uint x = words[ID], y = words[ID + 128u], high, low, carry, borrow;
    int offset = int(y & 15u), width = int(y >> 8 & 15u);
    umulExtended(x, y, high, low);
    results[4u * ID] = bitfieldInsert(x, y, offset, width) ^ uint(bitfieldExtract(int(x), offset, width));
    results[4u * ID + 1u] = uint(findMSB(int(x) >> offset) + 64 * findLSB(y << width) + 4096 * bitCount(x));
    results[4u * ID + 2u] = uaddCarry(high, x, carry) + usubBorrow(low, y, borrow);
    results[4u * ID + 3u] = carry + 2u * borrow + 4u * uint(clamp(int(x), -1000, int(y >> 1)));
}
