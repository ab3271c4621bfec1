#version 460
#extension GL_EXT_integer_dot_product : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uvec4 u; ivec4 s; };

void main() {
    u.x = dotPacked4x8EXT(u.y, u.z) + dotAccSatEXT(u.xy, u.zw, 3u);
    s.x = dotPacked4x8AccSatEXT(s.y, u.z, s.w) + dotEXT(s, s);
}
