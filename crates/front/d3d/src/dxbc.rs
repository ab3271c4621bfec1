//! Shader models 4.0 to 5.1: a stream of tokens for a machine with untyped registers of four components.
//!
//! `decode` splits the tokens, `declarations` collects what they declare, and `lift` turns each phase and subroutine
//! into a structured function. Class linkage is refused.

mod declarations;
mod decode;
mod field;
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

use crate::api::{Export, Resource, UsedResource};
use crate::container::Container;
use crate::describe::{self, Uses};
use crate::emit::{Context, Setup};
use crate::shader::{Range, View};
use declarations::Declarations;
use decode::Program;
use opcode::Opcode;
use operand::Operand;

fn decode(container: &Container) -> Result<Program> {
    let part = container.find(&[b"SHEX", b"SHDR"]);
    let part = part.ok_or_else(|| Error::malformed("the container has no DXIL, SHEX or SHDR part"))?;
    Program::decode(part.data, part.start as u64)
}

/// A shader that was decoded.
pub(crate) struct Code {
    program: Program,
    declarations: Declarations,
}

impl Code {
    pub fn read(container: &Container) -> Result<Self> {
        let program = decode(container)?;
        let declarations = Declarations::collect(&program, container.signatures()?)?;
        Ok(Self { program, declarations })
    }

    pub fn export(&self) -> Export {
        let shader = &self.declarations.shader;
        describe::export(shader, shader.name.clone(), shader.name.clone())
    }

    pub fn resources(&self) -> Vec<UsedResource> {
        let mut uses = Uses::default();
        for (range, view) in self.declarations.resources.all() {
            uses.entry(Some(range), view);
        }
        for instruction in self.program.instructions() {
            if matches!(instruction.opcode, Opcode::ImmAtomicAlloc | Opcode::ImmAtomicConsume) {
                for (range, view) in self.resources_among(instruction.operands) {
                    uses.entry(Some(range), view).has_counter = true;
                }
            } else if instruction.wants_status() {
                // The second destination of an atomic is its view, which is therefore not among the sources.
                for (range, view) in self.resources_among(instruction.sources()) {
                    uses.entry(Some(range), view).reads_status |= view.kind.is_buffer();
                }
            }
        }
        uses.finish()
    }

    fn resources_among(&self, operands: &[Operand]) -> impl Iterator<Item = (Range, View)> {
        operands.iter().filter_map(|operand| self.declarations.resources.get(operand).ok())
    }

    pub fn lift(&self, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
        let mut context = Context::new(&self.declarations.shader, setup, module)?;
        let main = lift::lift_program(&self.program, &self.declarations, &mut context, module)?;
        context.finish(module, main)
    }
}

pub(crate) fn disassemble(container: &Container) -> Result<String> {
    Ok(decode(container)?.to_string())
}
