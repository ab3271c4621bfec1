//! spirv-opt's library, loaded at run time through its C API, so that starting a process is no part of its time.
#![allow(unsafe_code, reason = "calls a C library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use anyhow::{Context, Result};
use libloading::Library;

/// `SPV_ENV_VULKAN_1_3`.
const ENVIRONMENT: c_int = 25;

type Handle = *mut c_void;

#[repr(C)]
struct Binary {
    words: *const u32,
    count: usize,
}

pub struct Peer {
    flags: &'static [&'static CStr],
    options: Handle,
    create: unsafe extern "C" fn(c_int) -> Handle,
    register: unsafe extern "C" fn(Handle, *const c_char) -> bool,
    run: unsafe extern "C" fn(Handle, *const u32, usize, *mut *mut Binary, Handle) -> c_int,
    destroy: unsafe extern "C" fn(Handle),
    destroy_binary: unsafe extern "C" fn(*mut Binary),
    /// Keeps the functions above loaded.
    _library: Library,
}

/// The library that belongs to the `spirv-opt` on the path.
fn library_path() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let programs = std::env::split_paths(&path).find(|folder| folder.join("spirv-opt").is_file())?;
    Some(programs.join("../lib").join(libloading::library_filename("SPIRV-Tools-opt")))
}

impl Peer {
    pub fn load(flags: &'static [&'static CStr]) -> Result<Self> {
        let path = library_path().context("spirv-opt is not on the path: run `cargo xtask bench`")?;
        // SAFETY: the signatures are those of spirv-tools/libspirv.h, and the library outlives the pointers.
        unsafe {
            let library = Library::new(&path)
                .context("the benchmark needs a shared build of SPIRV-Tools, such as conda-forge's")?;
            let options = library.get::<unsafe extern "C" fn() -> Handle>(b"spvOptimizerOptionsCreate")?();
            library.get::<unsafe extern "C" fn(Handle, bool)>(b"spvOptimizerOptionsSetRunValidator")?(options, false);
            Ok(Self {
                flags,
                options,
                create: *library.get(b"spvOptimizerCreate")?,
                register: *library.get(b"spvOptimizerRegisterPassFromFlag")?,
                run: *library.get(b"spvOptimizerRun")?,
                destroy: *library.get(b"spvOptimizerDestroy")?,
                destroy_binary: *library.get(b"spvBinaryDestroy")?,
                _library: library,
            })
        }
    }

    /// The optimized module, unless spirv-opt refuses it. An optimizer serves for one module only.
    pub fn optimize(&self, words: &[u32]) -> Option<Vec<u32>> {
        // SAFETY: each handle comes from the library and is destroyed once, after its last use.
        unsafe {
            let optimizer = (self.create)(ENVIRONMENT);
            let mut binary = std::ptr::null_mut();
            let is_done = self.flags.iter().all(|flag| (self.register)(optimizer, flag.as_ptr()))
                && (self.run)(optimizer, words.as_ptr(), words.len(), &mut binary, self.options) == 0;
            let optimized = match binary.as_ref() {
                Some(binary) if is_done => Some(std::slice::from_raw_parts(binary.words, binary.count).to_vec()),
                _ => None,
            };
            (self.destroy_binary)(binary);
            (self.destroy)(optimizer);
            optimized
        }
    }
}
