//! The pieces of a shader that many tests need.

use super::*;

pub const SRV: u32 = 0;
pub const UAV: u32 = 1;
pub const CBV: u32 = 2;
pub const SAMPLER: u32 = 3;

/// The annotation of a writable raw buffer.
pub const RAW_UAV: [u32; 2] = [0x100b, 0];

/// A root signature of version 1.1: a table of `t0` and then `u1` at offset 2, two root constants at `b0`, and a root descriptor `u0`.
#[rustfmt::skip]
pub const ROOT_SIGNATURE: [u32; 35] = [
    2, 3, 24, 0, 0, 0,
    0, 0, 60,  1, 0, 116,  4, 0, 128,
    2, 68,  0, 1, 0, 0, 0, u32::MAX,  1, 1, 1, 0, 0, 2,
    0, 0, 2,
    0, 0, 0,
];

impl Program {
    pub fn annotate(&mut self, handle: Value, annotation: [u32; 2]) -> Value {
        let annotation = self.words(&annotation);
        op!(self, AnnotateHandle, HANDLE; handle, annotation)
    }

    pub fn handle(&mut self, class: u32, register: u32, annotation: [u32; 2]) -> Value {
        let range = self.words(&[register, register, 0, class]);
        let handle = op!(self, CreateHandleFromBinding, HANDLE; range, register, false);
        self.annotate(handle, annotation)
    }

    /// Writes one word of `u0`.
    pub fn write(&mut self, index: impl Into<Operand>, value: Value) {
        let results = self.handle(UAV, 0, RAW_UAV);
        let offset = self.binary(MUL, index, 4);
        op!(self, RawBufferStore, VOID; results, offset, NO_WORD, value, value, value, value, 1u8, 4);
    }

    /// Ends `main` as a compute shader.
    pub fn compute(mut self, main: Value, threads: u32) -> Vec<u8> {
        self.ret();
        self.finish("cs", &[node![main, "main", (), (), node![4, node![threads, 1, 1]]]])
    }
}
