//! From instructions to a free function with the shader's own scalar control flow.
//!
//! Every invocation has its own copy of the scalar registers, and sees a mask as one boolean. What needs the other
//! lanes or a resource becomes a [`Private`] operation.

mod branches;
mod compare;
mod entry;
mod export;
mod float;
mod integer;
mod lanes;
mod memory;
mod operands;
mod registers;
mod scalar;

use relume_ir::analysis::Flow;
use relume_ir::{Block, Builder, Flags, Form, Function, Module, Place, PrivateOp, Result, Source, Type, Value};
use relume_lift::stage::Interface;

use self::memory::Hazards;
use self::registers::Registers;
use crate::api::Stage;
use crate::decode::{Encoding, Instruction, Opcode, refused};
use crate::private::Private;
use crate::program::Pairs;
use crate::shader::Shader;

/// What lifting one lane at a time took for granted.
#[derive(Default)]
pub struct Claims {
    /// The scalars that are read, each with the block in which all lanes must agree on it.
    pub scalars: Vec<(Value, Block)>,
    /// Whether the shader tests a mask or reads a first lane. Nothing else can make scalars differ.
    pub are_in_doubt: bool,
}

struct Lifter<'a> {
    shader: Shader<'a>,
    builder: Builder<'a>,
    interface: &'a mut Interface,
    /// The variable of each location that is exported to.
    outputs: Vec<(u32, Value)>,
    registers: Registers,
    inst: &'a Instruction,
    /// The position of `inst` in the program.
    index: usize,
    /// The end of its run.
    run_end: usize,
    hazards: Hazards,
    claims: Claims,
    /// For the end of each run, the masks that go on to decide which lanes are active.
    steering: Vec<Pairs>,
    /// Whether the quad is needed in this run or after it.
    needs_quad: bool,
}

/// Lifts a shader into a function that is not in the module yet.
pub fn lift(
    shader: Shader,
    module: &mut Module,
    interface: &mut Interface,
    flow: &mut Flow,
) -> Result<(Function, Claims)> {
    let program = shader.program;
    let mut function = Function::new(module.symbols.add("main"), Type::VOID, Form::Free);
    let mut builder = Builder::new(module, &mut function, Block::ENTRY);
    builder.float_flags = Flags::PRECISE;
    let mut lifter = Lifter {
        shader,
        builder,
        interface,
        outputs: Vec::new(),
        registers: Registers::new(program),
        inst: &program.instructions[0],
        index: 0,
        run_end: 0,
        hazards: Hazards::default(),
        claims: Claims::default(),
        steering: if shader.needs_proof() { program.steering_masks() } else { Vec::new() },
        needs_quad: false,
    };
    lifter.runs()?;
    let mut variables = lifter.registers.into_variables();
    let claims = lifter.claims;
    flow.compute(&function);
    flow.cfg.prune(&mut function);
    variables.place_parameters(module, &mut function, flow)?;
    function.resolve_aliases(&mut module.values);
    Ok((function, claims))
}

impl Lifter<'_> {
    fn instruction(&mut self, index: usize) -> Result<()> {
        let inst = &self.shader.program.instructions[index];
        let address = self.shader.state.code_address.wrapping_add(inst.offset.into());
        self.inst = inst;
        self.index = index;
        self.builder.location = self.builder.add_location(Source::Address(address));
        let lifted = match inst.row().encoding {
            Encoding::Sopp => self.program_control(),
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Sopc => self.scalar(),
            Encoding::Smrd => self.scalar_load(),
            Encoding::Vopc => self.vector_compare(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 => self.vector(),
            Encoding::Vintrp => self.interpolate(),
            Encoding::Ds => self.data_share(),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer(),
            Encoding::Flat => self.flat(),
            Encoding::Mimg => self.image(),
            Encoding::Exp => self.export(),
        };
        lifted
            .and_then(|()| self.builder.check_size())
            .map_err(|error| error.about(inst.row().name).at(Place::Address(address)))
    }

    fn program_control(&mut self) -> Result<()> {
        use Opcode::*;
        match self.inst.opcode {
            s_barrier if self.shader.state.stage == Stage::Compute => {
                Private::GroupBarrier.emit(&mut self.builder, Type::VOID, &[], &[]);
                self.hazards = Hazards::default();
            }
            // Outside compute a group is one wave. The others only change timing.
            s_barrier | s_nop | s_waitcnt | s_sleep | s_setprio | s_icache_inv | s_incperflevel | s_decperflevel => {}
            s_endpgm | s_branch => {}
            _ if self.inst.is_conditional_branch() => {}
            _ => return Err(refused()),
        }
        Ok(())
    }
}
