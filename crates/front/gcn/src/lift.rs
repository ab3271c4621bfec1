//! From instructions to a free function with the shader's own scalar control flow.
//!
//! Every invocation has its own copy of the scalar registers, and sees a mask as one boolean. What needs the other
//! lanes or a resource becomes a [`Private`](crate::private::Private) operation.

mod branches;
mod compare;
mod entry;
mod export;
mod extensions;
mod float;
mod halves;
mod integer;
mod lanes;
mod memory;
mod operands;
mod registers;
mod scalar;
mod singles;

use relume_ir::analysis::{Flow, Loops};
use relume_ir::{Block, Builder, Error, Flags, Form, Function, Module, Place, PrivateOp, Result, Source, Type, Value};
use relume_lift::stage::Interface;
use relume_lift::wave::Wave;
use relume_lift::wave::order::Standing;
use rustc_hash::FxHashMap;

use self::registers::Registers;
use crate::api::Stage;
use crate::decode::{Encoding, Instruction, Opcode, refused};
use crate::outputs::Outputs;
use crate::program::Program;
use crate::shader::Shader;
use crate::shortcuts::Shortcuts;

/// The most registers that differ between the ways into a join, summed over all those ways.
const MAX_CARRIED: usize = 1 << 19;

/// A scalar that a detour writes.
pub struct Suspect {
    /// What the lane on its own has in the register.
    pub value: Value,
    /// What the register holds where the detour ends.
    pub at_end: Value,
    /// The first block that the detour may repeat.
    pub earliest: Option<Block>,
}

/// What lifting took for granted, and what later steps need to know of the guest's control flow.
#[derive(Default)]
pub struct Claims {
    /// Whether there is a shortcut, a vote or a first lane for the proof to look at.
    pub are_in_doubt: bool,
    pub suspects: Vec<Suspect>,
    /// The blocks that lanes on their own may miss, although their wave runs them.
    pub parted_blocks: Vec<Block>,
    /// The header of a loop that a detour repeats, with the block at which the detour ends.
    pub repeats: Vec<(Block, Block)>,
    /// Whether a detour passes an instruction that needs the quad, or a barrier.
    pub passes_meeting: bool,
    /// Where each memory instruction stands, by its index, if lanes take shortcuts.
    pub standings: FxHashMap<usize, Standing>,
}

struct Lifter<'a> {
    shader: Shader<'a>,
    builder: Builder<'a>,
    interface: &'a mut Interface,
    outputs: &'a mut Outputs,
    registers: Registers,
    /// The single behind the words of each double, where doubles are computed as singles.
    singles: FxHashMap<[Value; 2], Value>,
    inst: &'a Instruction,
    /// The position of `inst` in the program.
    index: usize,
    /// The end of its run.
    run_end: usize,
    claims: Claims,
    shortcuts: &'a Shortcuts,
    /// Whether the quad is needed in this run or after it.
    needs_quad: bool,
}

/// Lifts a shader into a function that is not in the module yet.
pub fn lift(
    shader: Shader,
    shortcuts: &Shortcuts,
    module: &mut Module,
    interface: &mut Interface,
    outputs: &mut Outputs,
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
        outputs,
        registers: Registers::new(program),
        singles: FxHashMap::default(),
        inst: &program.instructions[0],
        index: 0,
        run_end: 0,
        claims: Claims {
            are_in_doubt: shortcuts.any_is_taken(),
            passes_meeting: shortcuts.passes_meeting,
            ..Claims::default()
        },
        shortcuts,
        needs_quad: false,
    };
    let blocks = lifter.runs()?;
    let mut variables = lifter.registers.into_variables();
    let mut claims = lifter.claims;
    flow.compute(&function);
    if function.blocks.len() > 1 {
        flow.cfg.prune(&mut function);
        let locals = function.locals.len();
        variables.place_parameters_within(module, &mut function, flow, MAX_CARRIED)?;
        // Those beyond the budget went to memory, where no mask or descriptor could be followed.
        if function.locals.len() > locals {
            return Err(Error::limit(format!("the shader's branches carry more than {MAX_CARRIED} registers")));
        }
        function.resolve_aliases(&mut module.values);
    }
    claims.repeats = shortcuts.repeats.iter().map(|&(header, end)| (blocks[header], blocks[end])).collect();
    let keeps_order = shader.state.stage == Stage::Compute || (shader.has_quads() && program.uses.writes);
    if keeps_order && claims.are_in_doubt {
        claims.standings = standings(program, &blocks, flow);
    }
    Ok((function, claims))
}

/// `blocks` has the block of each run.
fn standings(program: &Program, blocks: &[Block], flow: &Flow) -> FxHashMap<usize, Standing> {
    use Encoding::*;
    let loops = Loops::of(flow);
    let mut standings = FxHashMap::default();
    for &run in &program.order {
        let block = blocks[run];
        let is_access =
            |&index: &usize| matches!(program.instructions[index].encoding, Ds | Mubuf | Mtbuf | Flat | Mimg);
        for index in program.runs[run].instructions.clone().filter(is_access) {
            let outermost_loop = loops.around(block).last();
            let rank = flow.cfg.rank(block) as usize;
            standings
                .insert(index, Standing { rank, depth: loops.depth(block), outermost_loop, varies_by_trip: false });
        }
    }
    standings
}

impl Lifter<'_> {
    fn instruction(&mut self, index: usize) -> Result<()> {
        let inst = &self.shader.program.instructions[index];
        let address = self.shader.state.code_address.wrapping_add(inst.offset.into());
        self.inst = inst;
        self.index = index;
        self.builder.location = self.builder.add_location(Source::Address(address));
        let blame = |error: Error| error.about(inst.row().name).at(Place::Address(address));

        let lifted = match inst.row().encoding {
            Encoding::Sopp => self.program_control(),
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Sopc => self.scalar(),
            Encoding::Smrd => self.scalar_load(),
            Encoding::Vopc => self.vector_compare(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 => self.vector(),
            Encoding::Vop3p => self.packed(),
            Encoding::Vintrp => self.interpolate(),
            Encoding::Ds => self.data_share(),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer(),
            Encoding::Flat => self.flat(),
            Encoding::Mimg => self.image(),
            Encoding::Exp => self.export(),
        };
        lifted.and_then(|()| self.builder.check_size()).map_err(blame)
    }

    fn program_control(&mut self) -> Result<()> {
        use Opcode::*;
        match self.inst.opcode {
            s_barrier if self.shader.state.stage == Stage::Compute => {
                Wave::Barrier.emit(&mut self.builder, Type::VOID, &[], &[]);
            }
            s_barrier if self.shader.state.stage == Stage::Hull => {
                Wave::Order.emit(&mut self.builder, Type::VOID, &[], &[0]);
            }
            s_sendmsg => self.send_message()?,
            s_endpgm if self.shader.state.stage == Stage::Fragment => {
                self.outputs.test_alpha(&mut self.builder, self.shader.state);
            }
            // Elsewhere a group is one wave. The others only change timing.
            s_barrier | s_nop | s_waitcnt | s_sleep | s_setprio | s_icache_inv | s_incperflevel | s_decperflevel => {}
            // No trap handler, tracer or debugger listens, so these do nothing and the branches are not taken.
            s_trap | s_ttracedata => {}
            s_cbranch_cdbgsys | s_cbranch_cdbguser | s_cbranch_cdbgsys_or_user | s_cbranch_cdbgsys_and_user => {}
            s_endpgm | s_branch => {}
            _ if self.inst.is_conditional_branch() => {}
            _ => return Err(refused()),
        }
        Ok(())
    }
}
