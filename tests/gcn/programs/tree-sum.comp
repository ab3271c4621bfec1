layout(local_size_x = 128) in;
shared uint partial[128];
void main() {
    partial[LOCAL] = words[ID];
    barrier();
    for (uint step = 64u; step > 0u; step >>= 1) {
        if (LOCAL < step) partial[LOCAL] += partial[LOCAL + step];
        barrier();
    }
    results[ID] = partial[0] - partial[LOCAL];
}
