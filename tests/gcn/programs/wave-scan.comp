layout(local_size_x = 64) in;
void main() {
    uint x = words[ID] & 0xffffu;
    if (x % 4u != 0u) results[ID] = subgroupExclusiveAdd(x) + (subgroupBallotExclusiveBitCount(subgroupBallot(x > 999u)) << 24);
}
