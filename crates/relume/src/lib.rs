//! A shader recompiler: SPIR-V, DXIL, DXBC, GCN and Maxwell in, optimized SPIR-V or readable GLSL out.
//!
//! ```
//! use relume::{Compiler, Options, Stage};
//!
//! # let shader: &[u8] = bytemuck::cast_slice(&[
//! #     0x0723_0203u32, 0x1_0000, 0, 5, 0, 0x2_0011, 1, 0x3_000e, 0, 1, 0x5_000f, 5, 1, 0x6e69_616d, 0,
//! #     0x6_0010, 1, 17, 64, 1, 1, 0x2_0013, 2, 0x3_0021, 3, 2, 0x5_0036, 2, 1, 0, 3, 0x2_00f8, 4, 0x1_00fd, 0x1_0038,
//! # ]);
//! let mut compiler = Compiler::new();
//! let output = compiler.compile(shader, &Options::new())?;
//!
//! let words = output.code.words().expect("SPIR-V is the default");
//! let entry_point = output.reflection.and_then(|reflection| reflection.entry_point).expect("so is reflection");
//! assert_eq!(words[0], 0x0723_0203);
//! assert_eq!((entry_point.stage, entry_point.workgroup_size), (Stage::Compute, Some([64, 1, 1])));
//! # Ok::<(), relume::Error>(())
//! ```
//!
//! - A [`Compiler`] keeps its buffers between shaders, and there is no global state: use one for each thread.
//! - [`Options`] choose the language, the optimization and the [`Target`] device.
//! - A console shader is an [`Input`] with the state of its stage and a [`Guest`], the emulator's view of memory.
//! - [`Compiler::read`] and [`Compiler::compile_program`] make many variants of one shader, and
//!   [`Compiler::compile_program_for`] those of a console's shader for other descriptors.
//! - [`CacheKey`], [`Output::to_bytes`] and [`Output::is_valid_for`] serve a cache.
//! - Bad input gives an [`Error`] with its kind, its place and its cause.
//!
//! # Features
//!
//! SPIR-V is always there. `direct3d`, `gcn`, `maxwell` and `glsl` are on by default. `check` adds the reference
//! interpreter, and `aarch64` a JIT for the Switch's CPU. None of them needs Vulkan or a C compiler.
#![forbid(unsafe_code)]

#[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
pub mod aarch64;
mod cache;
#[cfg(feature = "check")]
pub mod check;
mod compiler;
mod glsl_text;
mod input;
#[doc(hidden)]
pub mod inspect;
mod listing;
mod options;
mod output;
mod program;
mod reflection;
mod text_input;

pub use cache::CacheKey;
pub use compiler::Compiler;
pub use input::{Env, Format, Input, disassemble};
pub use options::{Language, Options};
pub use output::{Code, Output};
pub use program::Program;
pub use reflection::{
    Access, ArrayDimension, Binding, BindingKind, Dimension, EntryPoint, GuestResource, Image, Member, Reflection,
    SpecConstant, Stage, Struct, UsedBinding, Varying,
};
#[cfg(feature = "gcn")]
pub use relume_gcn::api as gcn;
#[cfg(feature = "glsl")]
pub use relume_glsl::api as glsl;
pub use relume_ir::fold::FloatRules;
pub use relume_ir::{Error, ErrorKind, Place, Result};
#[cfg(feature = "maxwell")]
pub use relume_maxwell::api as maxwell;
pub use relume_opt::{Level, SpecValue};
pub use relume_target::{
    Assumption, Extent, Feature, Guest, GuestLocation, Interpolation, Origin, Target, Unmapped, Vulkan,
};

/// What DXIL and DXBC say about themselves, and how their resources and pipeline state map to Vulkan.
#[cfg(feature = "direct3d")]
pub mod direct3d {
    pub use relume_d3d::Bytecode;
    pub use relume_d3d::api::*;
}
