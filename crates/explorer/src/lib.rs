//! relume as WebAssembly, for the page in `page/`.
//!
//! The page fills one buffer with a request in JSON and the shader's bytes after it, and finds the answer there.

mod answer;
mod request;

use std::cell::RefCell;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::default();
}

/// Gives the buffer a size, and says where it is.
#[allow(unsafe_code, reason = "the page calls it by name")]
#[unsafe(no_mangle)]
pub extern "C" fn resize_buffer(size: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(size, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the request in the buffer by its answer, and gives the size of that.
#[allow(unsafe_code, reason = "the page calls it by name")]
#[unsafe(no_mangle)]
pub extern "C" fn answer(request_size: usize) -> usize {
    BUFFER.with_borrow_mut(|buffer| {
        let (request, shader) = buffer.split_at(request_size);
        let request = serde_json::from_slice(request).expect("the page writes well-formed requests");
        *buffer = answer::to(&request, shader).to_string().into_bytes();
        buffer.len()
    })
}
