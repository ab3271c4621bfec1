#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int count = 4;
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; uint weight; };
struct Item { vec3 position; uint8_t tag; f16vec2 scale; };
layout(push_constant) uniform Push { Node head; layout(offset = 32, row_major) mat3x4 frame; } push;
layout(binding = 0, scalar) buffer Items { int64_t total; double mean; Item items[]; };
shared uint sums[count * 2];
void main() {
    uint sum = 0, carry, high;
    for (Node node = push.head; uint64_t(node) != 0; node = node.next) sum += node.weight;
    sum = uaddCarry(sum, subgroupInclusiveAdd(sum), carry);
    umulExtended(sum, subgroupBallotBitCount(subgroupBallot(carry != 0)), high, sum);
    sums[gl_LocalInvocationIndex] = subgroupQuadSwapDiagonal(sum) + high + gl_WorkGroupSize.x;
    barrier();
    Item item = items[items.length() - 1];
    item.position = (push.frame * item.position).xyz;
    item.tag += unpack8(sums[1]).y;
    item.scale = unpackFloat2x16(sums[0]) * 0.1hf;
    items[0] = item;
    total = pack64(ivec2(sum, high)) >> 3;
    mean = mean * 0.1lf + packDouble2x32(uvec2(sum, high));
}
