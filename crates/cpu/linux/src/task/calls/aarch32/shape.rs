//! Rewrites a structure between its 32-bit and its 64-bit layout.
//!
//! A *shape* has a letter for each field: `i` has 32 bits in both, `l` is a signed `long`, `u` is an unsigned one or a
//! pointer, `r` is a resource's limit, whose largest value means infinity, and `p` is padding that only the 32-bit
//! layout has.

const WORD_BYTES: usize = 4;

pub fn narrow_size(shape: &str) -> usize {
    shape.len() * WORD_BYTES
}

pub fn widen(shape: &str, narrow: &[u8]) -> Vec<u8> {
    let mut wide = Vec::new();
    for (letter, &bytes) in shape.bytes().zip(narrow.as_chunks().0) {
        let word = u32::from_le_bytes(bytes);
        let long = match letter {
            b'i' => {
                wide.extend(bytes);
                continue;
            }
            b'p' => continue,
            b'l' => word as i32 as u64,
            b'r' if word == u32::MAX => u64::MAX,
            _ => word.into(),
        };
        wide.resize(wide.len().next_multiple_of(size_of::<u64>()), 0);
        wide.extend(long.to_le_bytes());
    }
    wide
}

pub fn narrow(shape: &str, wide: &[u8]) -> Vec<u8> {
    let mut narrow = Vec::new();
    let mut offset: usize = 0;
    for letter in shape.bytes() {
        if letter == b'p' {
            narrow.extend([0; WORD_BYTES]);
            continue;
        }
        let size = if letter == b'i' { WORD_BYTES } else { size_of::<u64>() };
        offset = offset.next_multiple_of(size);
        let (low, high) = wide[offset..][..size].split_at(WORD_BYTES);
        let is_too_large = matches!(letter, b'u' | b'r') && high != [0; WORD_BYTES];
        narrow.extend(if is_too_large { &[0xff; WORD_BYTES] } else { low });
        offset += size;
    }
    narrow
}
