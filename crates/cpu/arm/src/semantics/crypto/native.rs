//! The steps of cryptography on the host's own instructions. Each gives nothing where the host has none.
//!
//! Rust's own convention would pass vectors through memory, in halves that the host cannot forward to one load.
#![allow(unsafe_code, improper_ctypes_definitions)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Aes, Sha};

/// For `PSHUFD`. The host has the first word of a hash's state in its last lane.
const REVERSE: i32 = 0b00_01_10_11;

#[inline]
pub fn carryless_product(a: u128, b: u128) -> Option<u128> {
    if !is_x86_feature_detected!("pclmulqdq") {
        return None;
    }
    // SAFETY: the host has the feature.
    Some(cast(unsafe { low_product(cast(a), cast(b)) }))
}

#[target_feature(enable = "pclmulqdq")]
extern "sysv64" fn low_product(a: __m128i, b: __m128i) -> __m128i {
    _mm_clmulepi64_si128::<0>(a, b)
}

#[inline]
pub fn aes(step: Aes, d: u128, n: u128) -> Option<u128> {
    if !is_x86_feature_detected!("aes") {
        return None;
    }
    // SAFETY: the host has the feature.
    Some(cast(unsafe { aes_step(step, cast(d), cast(n)) }))
}

/// The host's last rounds leave out the mixing of columns, as Arm's rounds do.
#[target_feature(enable = "aes")]
extern "sysv64" fn aes_step(step: Aes, d: __m128i, n: __m128i) -> __m128i {
    let no_key = _mm_setzero_si128();
    match step {
        Aes::Aese => _mm_aesenclast_si128(_mm_xor_si128(d, n), no_key),
        Aes::Aesd => _mm_aesdeclast_si128(_mm_xor_si128(d, n), no_key),
        Aes::Aesmc => _mm_aesenc_si128(_mm_aesdeclast_si128(n, no_key), no_key),
        Aes::Aesimc => _mm_aesimc_si128(n),
    }
}

#[inline]
pub fn sha(step: Sha, [d, n, m]: [u128; 3]) -> Option<u128> {
    if !is_x86_feature_detected!("sha") {
        return None;
    }
    if matches!(step, Sha::Sha1su0 | Sha::Sha1su1) {
        return None;
    }
    // SAFETY: the host has the feature, and every host of the JIT has the other.
    Some(cast(unsafe { sha_step(step, cast(d), cast(n), cast(m)) }))
}

#[target_feature(enable = "sha,ssse3")]
extern "sysv64" fn sha_step(step: Sha, d: __m128i, n: __m128i, m: __m128i) -> __m128i {
    match step {
        Sha::Sha1c => sha1::<0>(d, n, m, 0x5a82_7999),
        Sha::Sha1p => sha1::<1>(d, n, m, 0x6ed9_eba1),
        Sha::Sha1m => sha1::<2>(d, n, m, 0x8f1b_bcdc),
        Sha::Sha256h => sha256(d, n, m).0,
        Sha::Sha256h2 => sha256(n, d, m).1,
        Sha::Sha256su0 => _mm_sha256msg1_epu32(d, n),
        Sha::Sha256su1 => _mm_sha256msg2_epu32(_mm_add_epi32(d, _mm_alignr_epi8::<4>(m, n)), m),
        Sha::Sha1su0 | Sha::Sha1su1 => unreachable!("the host has no such step"),
    }
}

/// The host adds the constant of a round itself, and takes the fifth word as a part of the schedule.
#[target_feature(enable = "sha")]
#[inline]
fn sha1<const FUNCTION: i32>(state: __m128i, fifth: __m128i, schedule: __m128i, constant: u32) -> __m128i {
    let fifth = _mm_cvtsi32_si128(_mm_cvtsi128_si32(fifth));
    let schedule = _mm_add_epi32(_mm_sub_epi32(schedule, _mm_set1_epi32(constant as i32)), fifth);
    let state = _mm_shuffle_epi32::<REVERSE>(state);
    _mm_shuffle_epi32::<REVERSE>(_mm_sha1rnds4_epu32::<FUNCTION>(state, _mm_shuffle_epi32::<REVERSE>(schedule)))
}

/// The host does two rounds at a time, on the words A, B, E, F and C, D, G, H.
#[target_feature(enable = "sha")]
#[inline]
fn sha256(low: __m128i, high: __m128i, schedule: __m128i) -> (__m128i, __m128i) {
    let abef = _mm_shuffle_epi32::<REVERSE>(_mm_unpacklo_epi64(low, high));
    let cdgh = _mm_shuffle_epi32::<REVERSE>(_mm_unpackhi_epi64(low, high));
    let after_two = _mm_sha256rnds2_epu32(cdgh, abef, schedule);
    let after_four = _mm_sha256rnds2_epu32(abef, after_two, _mm_unpackhi_epi64(schedule, schedule));
    let abef = _mm_shuffle_epi32::<REVERSE>(after_four);
    let cdgh = _mm_shuffle_epi32::<REVERSE>(after_two);
    (_mm_unpacklo_epi64(abef, cdgh), _mm_unpackhi_epi64(abef, cdgh))
}
