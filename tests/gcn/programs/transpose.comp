layout(local_size_x = 8, local_size_y = 4, local_size_z = 1) in;
shared uvec2 tile[4][9];
void main() {
    uint at = gl_WorkGroupID.x * 32u + LOCAL;
    tile[gl_LocalInvocationID.y][gl_LocalInvocationID.x] = uvec2(words[at], at);
    barrier();
    uvec2 other = tile[LOCAL % 4u][LOCAL / 4u];
    results[at] = other.x + other.y;
}
