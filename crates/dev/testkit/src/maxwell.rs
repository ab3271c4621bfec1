//! Writes raw Maxwell code.

/// Raw code from instruction words, with the scheduling words put in.
pub fn bundled(words: &[u64]) -> Vec<u8> {
    words.chunks(3).flat_map(|bundle| [&[0], bundle].concat()).flat_map(u64::to_le_bytes).collect()
}
