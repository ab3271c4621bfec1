//! See [`relume_fuzz::aarch64`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| relume_fuzz::aarch64(data));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
    relume_fuzz::mutate_words(&mut data[..size], seed)
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, limit))
});
