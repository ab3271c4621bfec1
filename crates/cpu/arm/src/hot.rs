//! The hot tier: the paths of a guest function that have run, with their loops, as one optimized unit.

mod graph;
mod loops;
mod placement;
mod region;

use std::panic::{AssertUnwindSafe, catch_unwind};

use relume_ir::{Error, Module, Result};
use relume_opt::Optimizer;

pub use region::Region;

use crate::codegen::{Code, Generator};
use crate::runtime::AddressSpace;

/// Keeps its buffers from one unit to the next.
#[derive(Default)]
pub struct Compiler {
    module: Module,
    placer: placement::Placer,
    optimizer: Optimizer,
    generator: Generator,
}

impl Compiler {
    /// The quick tier can run whatever fails here, so not even a panic in the back end stops the guest.
    pub fn compile(&mut self, region: &Region, space: &AddressSpace) -> Result<Code> {
        catch_unwind(AssertUnwindSafe(|| self.run(region, space))).unwrap_or_else(|_| {
            *self = Self::default();
            Err(Error::internal("the compiler panicked"))
        })
    }

    fn run(&mut self, region: &Region, space: &AddressSpace) -> Result<Code> {
        let Self { module, placer, optimizer, generator } = self;
        module.clear();
        let (mut function, roles) = graph::build(module, region)?;
        placer.place_registers(module, &mut function, roles)?;
        let id = module.functions.push(function);
        optimizer.prepare(module, &mut |_, _| {})?;
        generator.generate(module, &module.functions[id], space)
    }
}
