layout(local_size_x = 64) in;
void main() {
    precise double x = double(int(words[ID])) / 4096.0lf, y = double(words[ID + 128u] | 1u);
    precise double z = floor(x) * 3.0lf + fract(x) - min(x, y) + trunc(x / y * 65536.0lf);
    results[4u * ID] = unpackDouble2x32(z).x;
    results[4u * ID + 1u] = unpackDouble2x32(z).y;
    results[4u * ID + 2u] = uint(sqrt(y)) + uint(int(x)) + floatBitsToUint(float(x));
}
