//! See [`relume_fuzz::root_signature`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| relume_fuzz::root_signature(data));
