//! relume behind the C interface of dxil-spirv 2.72. Hosts keep their own `dxil_spirv_c.h`, which states the contract.
//!
//! A [`blob`] is a shader that was read. A [`converter`] collects a host's [`options`] and callbacks, asks the
//! callbacks about each resource ([`bindings`]) and each signature element ([`signatures`]), and compiles with the
//! layout and the pipeline state that their answers make.
//!
//! Threads may share a blob. A converter belongs to one thread at a time. Enumerations are integers here, since C
//! may pass any value.
#![allow(unsafe_code, reason = "C passes raw pointers")]

mod abi;
mod bindings;
mod blob;
mod boundary;
mod converter;
mod module;
mod options;
mod results;
mod signatures;

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_get_version(major: *mut u32, minor: *mut u32, patch: *mut u32) {
    for (place, number) in [(major, 2), (minor, 72), (patch, 1)] {
        unsafe { boundary::store(place, number) };
    }
}

// An allocator context only makes allocation faster. Each thread's compiler keeps its buffers anyway.

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_begin_thread_allocator_context() {}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_end_thread_allocator_context() {}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_reset_thread_allocator_context() {}
