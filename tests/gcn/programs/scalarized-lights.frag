layout(location = 0) out vec4 color;
void main() {
    uint lights = words[PIXEL] & 0x3fu, sum = 0u;
    while (lights != 0u) {
        uint own = uint(findLSB(lights)), light = subgroupMin(own);
        if (light == own) {
            sum = sum * 2u + (words[light] & 255u);
            lights &= lights - 1u;
        }
    }
    color = vec4(sum);
}
