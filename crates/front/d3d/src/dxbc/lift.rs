//! Turns phases and subroutines into functions, and hands each instruction to the module that knows it.
//!
//! Every instance of a hull shader's fork or join phase becomes a function of its own, in which the instance id is a
//! constant. So the patch constants that it indexes with the id are known.

mod arithmetic;
mod arrays;
mod doubles;
mod memory;
mod operands;
mod textures;
mod varyings;

use std::collections::BTreeMap;
use std::ops::Range;

use relume_ir::{Error, Flags, Form, Function, FunctionId, Module, Op, Result, Source, Type, Value};

use super::declarations::{self, Declarations, OUTPUT_ROWS, Phase, PhaseKind};
use super::decode::{Instruction, Program};
use super::field;
use super::flow::{Flow, Nesting};
use super::lanes::Lane;
use super::opcode::Opcode;
use super::operand::{File, Operand};
use super::registers::{Bank, Registers};
use crate::emit::{Barrier, Context, Emitter, Sources};
use crate::shader::{Signature, Stage};

/// The most instructions that are lifted, with each instance of a phase counted.
const MAX_INSTRUCTIONS: usize = 1 << 20;
/// The most functions. Direct3D allows 128 instances of phases, one for each patch constant.
const MAX_FUNCTIONS: usize = 1 << 14;

/// What lasts from one function to the next.
struct State<'p> {
    program: &'p Program,
    declarations: &'p Declarations,
    registers: Registers,
    temporaries: Bank,
    outputs: Bank,
    patch_constants: Bank,
    /// One register, with the instance id of the phase in x.
    instance: Bank,
    /// Whether the registers and arrays of a phase have to outlive a function.
    has_subroutines: bool,
    subroutines: BTreeMap<u32, FunctionId>,
    arrays: arrays::Arrays,
    /// For each signature, one bit for each register that lies in an index range.
    indexed: [u32; 3],
    instructions_left: usize,
}

/// The part that a function plays.
#[derive(Clone, Copy)]
struct Role {
    phase: PhaseKind,
    is_subroutine: bool,
}

/// Lifts one function.
struct Lifter<'a, 's, 'p> {
    emitter: Emitter<'a, 's>,
    state: &'a mut State<'p>,
    role: Role,
    nesting: Nesting,
}

/// Lifts all the code, and gives the function that the entry point runs.
pub(super) fn lift_program(
    program: &Program,
    declarations: &Declarations,
    context: &mut Context,
    module: &mut Module,
) -> Result<FunctionId> {
    let mut state = State::new(program, declarations);
    if declarations.shader.stage == Stage::Hull {
        lift_hull(&mut state, context, module)
    } else {
        state.phase(context, module, &declarations.phases[0], 0)
    }
}

fn lift_hull(state: &mut State, context: &mut Context, module: &mut Module) -> Result<FunctionId> {
    let declarations = state.declarations;
    let mut control_points = None;
    let mut instances = Vec::new();
    for phase in &declarations.phases {
        match phase.kind {
            PhaseKind::Main => state.check_has_no_code(phase)?,
            PhaseKind::ControlPoints if control_points.is_some() => {
                return Err(Error::malformed("a hull shader has two control point phases"));
            }
            PhaseKind::ControlPoints => control_points = Some(state.phase(context, module, phase, 0)?),
            PhaseKind::Patch => {
                for instance in 0..phase.instances {
                    instances.push(state.phase(context, module, phase, instance)?);
                }
            }
        }
    }

    // One function runs all instances in turn, and then stores the patch constants.
    let patch = reserve_function(module)?;
    let role = Role { phase: PhaseKind::Patch, is_subroutine: false };
    state.define(context, module, patch, role, |lifter| {
        for instance in instances {
            lifter.emitter.call(instance);
        }
        lifter.store_outputs(Signature::Patch, 0)
    })?;
    context.hull_main(module, control_points, patch)
}

fn reserve_function(module: &mut Module) -> Result<FunctionId> {
    if module.functions.len() >= MAX_FUNCTIONS {
        return Err(Error::limit(format!("there are more than {MAX_FUNCTIONS} subroutines and instances of phases")));
    }
    Ok(module.functions.push(Function::default()))
}

impl<'p> State<'p> {
    fn new(program: &'p Program, declarations: &'p Declarations) -> Self {
        let has_subroutines = declarations.phases.iter().any(|phase| !phase.subroutines.is_empty());
        let hull_rows = |rows| if declarations.shader.stage == Stage::Hull { rows } else { 0 };
        let mut registers = Registers::default();
        Self {
            program,
            declarations,
            temporaries: registers.add_bank(declarations.temporaries, has_subroutines),
            outputs: registers.add_bank(OUTPUT_ROWS, has_subroutines),
            patch_constants: registers.add_bank(hull_rows(OUTPUT_ROWS), true),
            instance: registers.add_bank(hull_rows(1), has_subroutines),
            registers,
            has_subroutines,
            subroutines: BTreeMap::new(),
            arrays: arrays::Arrays::default(),
            indexed: [0; 3],
            instructions_left: MAX_INSTRUCTIONS,
        }
    }

    /// The registers behind the outputs or the patch constants.
    fn output_bank(&self, signature: Signature) -> Bank {
        if signature == Signature::Patch { self.patch_constants } else { self.outputs }
    }

    fn check_has_no_code(&self, phase: &Phase) -> Result<()> {
        let mut instructions = self.program.slice(phase.body.clone());
        match instructions.find(|instruction| !instruction.opcode.is_declaration()) {
            Some(code) => Err(Error::malformed("a hull shader has code outside its phases").at(code.place())),
            None => Ok(()),
        }
    }

    /// Lifts one instance of a phase, with its subroutines.
    fn phase(
        &mut self,
        context: &mut Context,
        module: &mut Module,
        phase: &Phase,
        instance: u32,
    ) -> Result<FunctionId> {
        let main = reserve_function(module)?;
        self.subroutines.clear();
        self.arrays.forget_temporaries();
        for &(label, _) in &phase.subroutines {
            let subroutine = reserve_function(module)?;
            let earlier = self.subroutines.insert(label, subroutine);
            if earlier.is_some() {
                return Err(Error::malformed(format!("label {label} is defined twice")));
            }
        }
        let role = Role { phase: phase.kind, is_subroutine: false };
        self.define(context, module, main, role, |lifter| {
            if let Some(slot) = lifter.state.instance.slot(0, 0) {
                lifter.state.registers.write(slot, Lane::Bits(instance));
            }
            lifter.code(phase.body.clone())
        })?;
        for (label, code) in &phase.subroutines {
            let role = Role { is_subroutine: true, ..role };
            self.define(context, module, self.subroutines[label], role, |lifter| lifter.code(code.clone()))?;
        }
        Ok(main)
    }

    fn define(
        &mut self,
        context: &mut Context,
        module: &mut Module,
        id: FunctionId,
        role: Role,
        body: impl FnOnce(&mut Lifter) -> Result<()>,
    ) -> Result<()> {
        let mut function = Function::new(module.symbols.add(role.name()), Type::VOID, Form::Structured);
        self.registers.open_scope();
        let emitter = context.emitter(module, &mut function);
        let mut lifter = Lifter { emitter, state: self, role, nesting: Nesting::default() };
        body(&mut lifter)?;
        lifter.flow().leave_function();
        lifter.state.registers.finish(&mut lifter.emitter)?;
        context.complete_function(module, &mut function, Sources::Registers)?;
        module.functions[id] = function;
        Ok(())
    }
}

impl Role {
    fn name(self) -> &'static str {
        match self.phase {
            _ if self.is_subroutine => "subroutine",
            PhaseKind::Main => "main",
            PhaseKind::ControlPoints => "control_point_phase",
            PhaseKind::Patch => "patch_phase",
        }
    }
}

impl<'a> Lifter<'a, '_, '_> {
    fn flow(&mut self) -> Flow<'_, 'a> {
        Flow { builder: &mut self.emitter.builder, registers: &mut self.state.registers, nesting: &mut self.nesting }
    }

    /// Lifts the body of a function. Its end returns, with or without a `ret`.
    fn code(&mut self, range: Range<usize>) -> Result<()> {
        let left = self.state.instructions_left.checked_sub(range.len());
        self.state.instructions_left =
            left.ok_or_else(|| Error::limit(format!("the program has more than {MAX_INSTRUCTIONS} instructions")))?;
        let program = self.state.program;
        let end = range.end;
        for (position, instruction) in range.clone().zip(program.slice(range)) {
            let is_final_return = position + 1 == end && instruction.opcode == Opcode::Ret;
            if is_final_return {
                break;
            }
            self.emitter.location = self.emitter.add_location(Source::Offset(instruction.offset));
            let is_precise = !self.state.declarations.allows_refactoring || !instruction.precise().is_empty();
            self.emitter.set_float_flags(if is_precise { Flags::PRECISE } else { Flags::empty() });
            self.instruction(&instruction).map_err(|error| error.at(instruction.place()))?;
            self.emitter.check_size().map_err(|error| error.at(instruction.place()))?;
        }
        if !self.nesting.is_empty() {
            return Err(Error::malformed("an if, a loop or a switch has no end"));
        }
        self.before_return()
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let opcode = instruction.opcode;
        let operands = instruction.operands;
        if !matches!(opcode, Case | Default) {
            self.nesting.end_labels();
        }
        match opcode {
            If | Breakc | Continuec | Retc | Callc | Discard => self.conditional(instruction),
            Else => self.flow().begin_else(),
            Endif => self.flow().end_if(),
            Loop => self.flow().begin_loop(),
            Endloop => self.flow().end_loop(),
            Switch => {
                let selector = self.scalar(&operands[0], Type::U32)?;
                self.flow().begin_switch(selector)
            }
            Case if operands[0].file == File::Immediate => self.flow().begin_case(Some(operands[0].immediate[0])),
            Case => Err(Error::malformed("a case is not a constant")),
            Default => self.flow().begin_case(None),
            Endswitch => self.flow().end_switch(),
            Break => self.flow().break_if(None),
            Continue => self.flow().continue_if(None),
            Ret => self.leave_function(),
            Call => self.call(&operands[0]),
            Emit | Cut | EmitThenCut => self.geometry(opcode, 0),
            EmitStream | CutStream | EmitThenCutStream => self.geometry(opcode, declarations::stream(&operands[0])?),
            Sync => self.emitter.barrier(Barrier {
                waits_for_group: instruction.flag(field::WAITS_FOR_GROUP),
                fences_shared_memory: instruction.flag(field::FENCES_SHARED_MEMORY),
                fences_views_for_group: instruction.flag(field::FENCES_VIEWS_FOR_GROUP),
                fences_views_for_device: instruction.flag(field::FENCES_VIEWS_FOR_DEVICE),
            }),
            DclIndexableTemp => self.declare_array(instruction),
            DclIndexRange => self.declare_index_range(instruction),
            EvalSnapped | EvalSampleIndex | EvalCentroid => self.evaluate(instruction),
            Nop => Ok(()),
            _ if opcode.is_declaration() => Ok(()),
            // The letters are those of the opcode table: a sampler, a resource and a double.
            _ if opcode.has_operand(b's') => self.sampling(instruction),
            _ if opcode.has_operand(b't') => self.resource_access(instruction),
            _ if opcode.has_operand(b'd') => self.doubles(instruction),
            _ => self.arithmetic(instruction),
        }
    }

    fn conditional(&mut self, instruction: &Instruction) -> Result<()> {
        let condition = self.condition(instruction)?;
        match instruction.opcode {
            Opcode::If => self.flow().begin_if(condition),
            Opcode::Breakc => self.flow().break_if(Some(condition)),
            Opcode::Continuec => self.flow().continue_if(Some(condition)),
            Opcode::Discard => self.emitter.discard(condition),
            Opcode::Retc => self.only_if(condition, Self::leave_function),
            _ => self.only_if(condition, |lifter| lifter.call(&instruction.operands[1])),
        }
    }

    fn condition(&mut self, instruction: &Instruction) -> Result<Value> {
        let is_set = self.scalar(&instruction.operands[0], Type::BOOL)?;
        Ok(if instruction.tests_non_zero() { is_set } else { self.emitter.unary(Op::LogicalNot, is_set) })
    }

    fn only_if(&mut self, condition: Value, arm: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.flow().begin_if(condition)?;
        arm(self)?;
        self.flow().end_if()
    }

    /// Stores the outputs, if the function that returns is the one that has to.
    fn before_return(&mut self) -> Result<()> {
        let is_geometry = self.state.declarations.shader.stage == Stage::Geometry;
        if self.role.is_subroutine || self.role.phase == PhaseKind::Patch || is_geometry {
            return Ok(());
        }
        self.store_outputs(Signature::Output, 0)
    }

    fn leave_function(&mut self) -> Result<()> {
        self.before_return()?;
        self.flow().leave_function();
        Ok(())
    }

    fn call(&mut self, label: &Operand) -> Result<()> {
        let callee = *self.state.subroutines.get(&label.number()).ok_or_else(|| label.undeclared())?;
        self.state.registers.flush(&mut self.emitter);
        self.emitter.call(callee);
        self.state.registers.forget();
        Ok(())
    }

    fn geometry(&mut self, opcode: Opcode, stream: usize) -> Result<()> {
        if !matches!(opcode, Opcode::Cut | Opcode::CutStream) {
            self.store_outputs(Signature::Output, stream)?;
            self.emitter.emit_vertex(stream as u32)?;
        }
        if !matches!(opcode, Opcode::Emit | Opcode::EmitStream) {
            self.emitter.cut_strip(stream as u32)?;
        }
        Ok(())
    }
}
