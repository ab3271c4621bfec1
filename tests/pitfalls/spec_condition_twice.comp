#version 460
// What one function has tested says nothing in another.
layout(constant_id = 0) const bool IS_ON = false;
layout(binding = 0) buffer Words { uint words[]; };
void copy() {
    if (words[0] != 12345u) {
        if (IS_ON) words[2] = words[3]; else words[2] = words[4];
    }
}
void main() {
    words[4] = 9u;
    if (IS_ON) words[1] = 7u;
    copy();
}
