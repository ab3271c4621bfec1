//! Compiling, at once or in two steps.

use relume::{Compiler, Program};

use crate::error::{RelumeError, RelumeStatus};
use crate::input::{RelumeGuest, RelumeInput};
use crate::options::{RelumeOptions, or_default};
use crate::output::RelumeOutput;
use crate::pointers::{borrow, borrow_mut, free, into_handle, produce};

/// Compiles shaders, one at a time. It keeps its buffers from one to the next.
pub struct RelumeCompiler {
    pub(crate) inner: Compiler,
}

/// A shader that was read once, to make variants from.
pub struct RelumeProgram {
    inner: Program,
}

// The header promises that threads may share these.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(RelumeCompiler, RelumeProgram, RelumeOptions, RelumeOutput, crate::input::RelumeState)>();
    is_shareable::<relume::direct3d::Bytecode>();
};

/// Makes a compiler.
#[unsafe(no_mangle)]
pub extern "C" fn relume_compiler_new() -> *mut RelumeCompiler {
    into_handle(RelumeCompiler { inner: Compiler::new() })
}

/// Frees a compiler. What it made stays valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_compiler_free(compiler: *mut RelumeCompiler) {
    unsafe { free(compiler) }
}

/// Compiles a shader. NULL options are the default ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_compile(
    compiler: *mut RelumeCompiler,
    input: *const RelumeInput,
    options: *const RelumeOptions,
    result: *mut *mut RelumeOutput,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let compiler = borrow_mut(compiler, "compiler")?;
            let input = borrow(input, "input")?.borrow()?;
            Ok(RelumeOutput::new(compiler.inner.compile(input, &or_default(options))?))
        })
    }
}

/// Reads a shader, to compile it several times. Of the options, the target and Direct3D's take effect here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_read(
    compiler: *mut RelumeCompiler,
    input: *const RelumeInput,
    options: *const RelumeOptions,
    result: *mut *mut RelumeProgram,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let compiler = borrow_mut(compiler, "compiler")?;
            let input = borrow(input, "input")?.borrow()?;
            Ok(RelumeProgram { inner: compiler.inner.read(input, &or_default(options))? })
        })
    }
}

/// Compiles a shader that was read before, typically with other specialization constants each time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_compile_program(
    compiler: *mut RelumeCompiler,
    program: *const RelumeProgram,
    options: *const RelumeOptions,
    result: *mut *mut RelumeOutput,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let compiler = borrow_mut(compiler, "compiler")?;
            let program = borrow(program, "program")?;
            Ok(RelumeOutput::new(compiler.inner.compile_program(&program.inner, &or_default(options))?))
        })
    }
}

/// Compiles a console's shader that was read before, for a guest with other descriptors. It costs much less than
/// `relume_compile`, and gives the same output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_compile_program_for(
    compiler: *mut RelumeCompiler,
    program: *const RelumeProgram,
    guest: *const RelumeGuest,
    options: *const RelumeOptions,
    result: *mut *mut RelumeOutput,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let compiler = borrow_mut(compiler, "compiler")?;
            let program = borrow(program, "program")?;
            let guest = borrow(guest, "guest")?;
            Ok(RelumeOutput::new(compiler.inner.compile_program_for(&program.inner, guest, &or_default(options))?))
        })
    }
}

/// Frees a program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_program_free(program: *mut RelumeProgram) {
    unsafe { free(program) }
}
