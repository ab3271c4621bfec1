//! The optimizing tier: a loop that runs long, with the loops around and within it, as one *unit*.
//!
//! `region` chooses the guest code, `graph` lifts and joins it, and `placement` decides where guest registers are
//! loaded and stored. The shared passes simplify the result, and `codegen` hands it to Cranelift. Small functions
//! are inlined. At any other call, return or indirect branch, and at a path that it lacks, a unit leaves to baseline code.

mod codegen;
mod graph;
mod loops;
mod placement;
mod region;

use std::panic::{AssertUnwindSafe, catch_unwind};

use relume_ir::{Error, Module, PrivateOp, Result};
use relume_opt::Optimizer;

pub use codegen::describe_backend;
pub use region::{Extent, Region};

use crate::code::Unit;
use crate::front::InstructionSet;
use crate::intrinsic::Kind;

/// Keeps its buffers from one unit to the next.
#[derive(Default)]
pub struct Compiler {
    module: Module,
    placer: placement::Placer,
    optimizer: Optimizer,
    generator: codegen::Generator,
}

impl Compiler {
    /// Baseline code can run whatever fails here, so not even a panic in the back end stops the guest.
    pub fn compile(&mut self, set: &dyn InstructionSet, region: &Region, bound: u64) -> Result<Unit> {
        catch_unwind(AssertUnwindSafe(|| self.run(set, region, bound))).unwrap_or_else(|_| {
            *self = Self::default();
            Err(Error::internal("the compiler panicked"))
        })
    }

    fn run(&mut self, set: &dyn InstructionSet, region: &Region, bound: u64) -> Result<Unit> {
        let Self { module, placer, optimizer, generator } = self;
        module.clear();
        Kind::declare(module);
        let (mut function, summaries) = graph::build(set, module, region)?;
        placer.place_registers(module, &mut function, summaries)?;
        let id = module.functions.push(function);
        optimizer.prepare(module, &mut |_, _| {})?;
        generator.generate(module, &module.functions[id], bound, region.style.flushes)
    }
}
