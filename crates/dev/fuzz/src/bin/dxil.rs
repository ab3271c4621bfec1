//! See [`relume_fuzz::dxil`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| relume_fuzz::dxil(data));
