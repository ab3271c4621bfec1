layout(local_size_x = 64) in;
void main() {
    uint key = words[ID] % 5u, turn = 0u;
    while (key != subgroupBroadcastFirst(key)) turn += 3u;
    results[ID] = turn;
}
