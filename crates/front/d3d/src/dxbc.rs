//! Shader models 4.0 to 5.1: a stream of tokens for a machine with untyped registers of four components.
//!
//! `decode` splits the tokens, `declarations` collects what they declare, and `lift` turns each phase and subroutine
//! into a structured function. Class linkage is refused.

mod declarations;
mod decode;
mod flow;
mod lanes;
mod lift;
mod listing;
mod numbered;
mod opcode;
mod operand;

mod registers;

use relume_ir::{Error, Module, Result};
use relume_target::Lifted;

use crate::api::Resource;
use crate::container::Container;
use crate::emit::{Context, Setup};
use declarations::Declarations;
use decode::Program;

fn decode<'a>(container: &Container<'a>) -> Result<Program<'a>> {
    let part = container.find(&[b"SHEX", b"SHDR"]);
    let part = part.ok_or_else(|| Error::malformed("the container has no DXIL, SHEX or SHDR part"))?;
    Program::decode(part.data, part.start as u64)
}

pub(crate) fn lift(container: &Container, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
    let program = decode(container)?;
    let declarations = Declarations::collect(&program, container.signatures()?)?;
    let mut context = Context::new(&declarations.shader, setup, module)?;
    let main = lift::lift_program(&program, &declarations, &mut context, module)?;
    context.finish(module, main)
}

pub(crate) fn disassemble(container: &Container) -> Result<String> {
    Ok(decode(container)?.to_string())
}
