//! A Direct3D shader that is read once, asked about, and then compiled.

use std::ffi::{CString, c_char, c_void};
use std::sync::OnceLock;

use relume::Input;
use relume::direct3d::Bytecode;

use crate::compiler::RelumeCompiler;
use crate::error::{RelumeError, RelumeStatus, guard};
use crate::options::{RelumeOptions, or_default};
use crate::output::RelumeOutput;
use crate::pointers::{borrow, borrow_mut, bytes, c_string, free, produce, store};

/// DXIL or DXBC that was read once. Threads may share it.
pub struct RelumeBytecode {
    inner: Bytecode,
    // These are made when they are first asked for.
    description: OnceLock<CString>,
    resources: Vec<OnceLock<CString>>,
}

/// Reads DXIL or DXBC, and keeps a copy of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_bytecode_read(
    code: *const c_void,
    size: usize,
    result: *mut *mut RelumeBytecode,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let read = || {
        let inner = Bytecode::read(unsafe { bytes(code.cast(), size, "code") }?)?;
        let resources = vec![OnceLock::new(); inner.exports().len()];
        Ok(RelumeBytecode { inner, description: OnceLock::new(), resources })
    };
    unsafe { produce(result, error, read) }
}

/// JSON with `is_library`, `exports` and `subobjects`. The lists have the fields of `relume::direct3d::Export` and
/// `Subobject`. It is NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_bytecode_description(bytecode: *const RelumeBytecode) -> *const c_char {
    let Some(RelumeBytecode { inner, description, .. }) = (unsafe { bytecode.as_ref() }) else {
        return std::ptr::null();
    };
    let describe = || {
        let json = serde_json::json!({
            "is_library": inner.is_library(),
            "exports": inner.exports(),
            "subobjects": inner.subobjects(),
        });
        c_string(&json.to_string())
    };
    description.get_or_init(describe).as_ptr()
}

/// Gives the resources of the export at a position, as a JSON list with the fields of
/// `relume::direct3d::UsedResource`. The text belongs to the bytecode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_bytecode_resources(
    bytecode: *const RelumeBytecode,
    position: usize,
    json: *mut *const c_char,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let list = || {
        let bytecode = unsafe { borrow(bytecode, "bytecode") }?;
        let resources = bytecode.inner.resources(position)?;
        let text = bytecode.resources[position].get_or_init(|| c_string(&serde_json::json!(resources).to_string()));
        *unsafe { borrow_mut(json, "json") }? = text.as_ptr();
        Ok(())
    };
    unsafe {
        store(json, std::ptr::null());
        guard(error, list)
    }
}

/// Compiles bytecode without reading it again. NULL options are the default ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_compile_bytecode(
    compiler: *mut RelumeCompiler,
    bytecode: *const RelumeBytecode,
    options: *const RelumeOptions,
    result: *mut *mut RelumeOutput,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let compiler = borrow_mut(compiler, "compiler")?;
            let input = Input::direct3d(&borrow(bytecode, "bytecode")?.inner);
            Ok(RelumeOutput::new(compiler.inner.compile(input, &or_default(options))?))
        })
    }
}

/// Frees bytecode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_bytecode_free(bytecode: *mut RelumeBytecode) {
    unsafe { free(bytecode) }
}
