//! Digests the source, for cache keys.

fn main() {
    relume_fingerprint::export(&["src"]);
}
