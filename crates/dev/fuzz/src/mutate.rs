//! Changes that keep a format of 32-bit words aligned, and so get past its reader far more often than libFuzzer's.

use fastrand::Rng;

/// One change in this many is left to libFuzzer, which also changes the length.
const LEFT_TO_LIBFUZZER: u32 = 4;
/// How far away, in words, a word or a run of words is taken from.
const NEIGHBOURHOOD: usize = 48;
const LONGEST_RUN: usize = 8;

/// Changes a few words, counted from the end so that an env may come first. Gives the length, unless it did nothing.
pub fn mutate_words(data: &mut [u8], seed: u32) -> Option<usize> {
    let mut random = Rng::with_seed(seed.into());
    let length = data.len();
    let text_length = if data.starts_with(b"{") { data.iter().position(|&byte| byte == crate::SEPARATOR)? } else { 0 };
    let (_, words) = data[text_length..].as_rchunks_mut::<4>();
    if words.is_empty() || random.u32(..LEFT_TO_LIBFUZZER) == 0 {
        return None;
    }
    let at = random.usize(..words.len());
    let near = random.usize(at.saturating_sub(NEIGHBOURHOOD)..words.len().min(at + NEIGHBOURHOOD));
    let run = random.usize(1..=LONGEST_RUN).min(words.len() - at.max(near));
    let word = u32::from_le_bytes(words[at]);
    match random.u32(..6) {
        0 => words[at] = words[near],
        1 => words.copy_within(near..near + run, at),
        2 => words[at] = word.wrapping_add_signed(random.i32(-8..=8)).to_le_bytes(),
        3 => words[at] = (word ^ 1 << random.u32(..32)).to_le_bytes(),
        4 => words[at] = (word ^ random.u32(..256) << random.u32(..=24)).to_le_bytes(),
        _ => words[at] = random.choice([0, 1, 2, 0xffff, 1 << 31, u32::MAX])?.to_le_bytes(),
    }
    Some(length)
}
