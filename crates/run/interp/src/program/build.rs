//! Lays out the functions that an entry point reaches, and gives every value its register.

use std::rc::Rc;

use relume_ir::analysis::{CallGraph, Cfg, Constructs};
use relume_ir::spirv::StorageClass;
use relume_ir::{Block, Edge, EntityRef, EntryPoint, Form, Function, FunctionId, Merge, Module, Op};
use relume_ir::{SecondaryMap, Terminator, Type, Value};
use relume_plan::Specialization;
use rustc_hash::FxHashMap;

use super::layout::{Layouts, MatrixLayout, too_large};
use super::{Action, Field, Jump, Loop, MAX_CELLS, Program, Step};
use crate::cell::{Cell, Register};
use crate::stop::{Result, Stop};

pub(super) struct Builder<'m> {
    pub module: &'m Module,
    pub program: Program<'m>,
    pub registers: SecondaryMap<Value, Option<Register>>,
    /// What the access chain that made a pointer found out about the matrices behind it.
    pub matrices: SecondaryMap<Value, MatrixLayout>,
    pub fields: FxHashMap<(Type, MatrixLayout), Rc<[Field]>>,
    /// How many constants are being evaluated, each for the one before.
    pub depth: u32,
    /// The first step and the first block of each function that is done.
    entries: SecondaryMap<FunctionId, (u32, u32)>,
}

/// The function that is being laid out.
struct Frame<'m> {
    function: &'m Function,
    cfg: Cfg,
    blocks: SecondaryMap<Block, u32>,
    loops: SecondaryMap<Block, Option<u32>>,
}

pub(super) fn build<'m>(
    module: &'m Module,
    entry: &'m EntryPoint,
    specialization: &[Specialization],
) -> Result<Program<'m>> {
    let program = Program {
        module,
        entry,
        layouts: Layouts::new(module),
        steps: Vec::new(),
        start: Jump::default(),
        loops: Vec::new(),
        block_count: 0,
        template: Vec::new(),
        private: Vec::new(),
        shared: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        resources: Vec::new(),
        workgroup_size: [1; 3],
        interpolates_itself: false,
    };
    let mut builder = Builder {
        module,
        program,
        registers: SecondaryMap::new(),
        matrices: SecondaryMap::new(),
        fields: FxHashMap::default(),
        depth: 0,
        entries: SecondaryMap::new(),
    };
    builder.specialize(specialization);
    builder.find_workgroup_size()?;
    for &variable in &entry.interface {
        // An output may have an initializer and no other use.
        if module.storage_class(module.values.resolve(variable)) == Some(StorageClass::Output) {
            builder.register(variable)?;
        }
    }
    for &id in CallGraph::from_roots(module, std::iter::once(entry.function))?.bottom_up() {
        builder.function(id)?;
    }
    builder.program.start = builder.call(entry.function, &[])?;
    Ok(builder.program)
}

impl<'m> Builder<'m> {
    /// The register of a value. Constants and global variables are set up on their first use.
    pub fn register(&mut self, value: Value) -> Result<Register> {
        let value = self.module.values.resolve(value);
        if let Some(known) = self.registers[value] {
            return Ok(known);
        }
        let register = self.allocate(value, self.module.values.ty(value))?;
        if self.module.values[value].is_global() {
            self.initialize(register)?;
        }
        self.registers[value] = Some(register);
        Ok(register)
    }

    /// Adds cells that are undefined, with `value` to blame.
    pub fn allocate(&mut self, value: Value, ty: Type) -> Result<Register> {
        let start = self.program.template.len() as u32;
        let length = self.program.layouts.cells(ty)?;
        if start + length > MAX_CELLS {
            return Err(too_large());
        }
        self.program.template.resize((start + length) as usize, Cell::undefined(value));
        Ok(Register { start, length, scalar: self.program.layouts.scalar(ty), value })
    }

    pub fn pointee(&self, pointer: Value) -> Result<(StorageClass, Type)> {
        let ty = self.module.values.ty(self.module.values.resolve(pointer));
        self.module.types.pointee(ty).ok_or_else(|| Stop::unsupported("the interpreter takes only typed pointers"))
    }

    fn function(&mut self, id: FunctionId) -> Result<()> {
        let function = &self.module.functions[id];
        let mut frame =
            Frame { function, cfg: Cfg::of(function), blocks: SecondaryMap::new(), loops: SecondaryMap::new() };
        let constructs = Constructs::of(function, &frame.cfg);
        let first_step = self.program.steps.len();
        self.entries[id] = (first_step as u32, self.program.block_count as u32);
        for &local in function.locals.iter() {
            self.local(local)?;
        }
        let mut starts = vec![0; frame.cfg.order().len()];
        for &block in frame.cfg.order() {
            frame.blocks[block] = self.program.block_count as u32;
            self.program.block_count += 1;
        }
        for (start, &block) in starts.iter_mut().zip(frame.cfg.order()) {
            *start = self.program.steps.len() as u32;
            if let Merge::Loop { .. } = function[block].merge {
                let parent = constructs.outside(block).enclosing_loop.and_then(|header| frame.loops[header]);
                let counter = self.allocate(Value::new(0), Type::U64)?.start;
                frame.loops[block] = Some(self.program.loops.len() as u32);
                self.program.loops.push(Loop { first_step: *start, counter, parent });
            }
            let scope = constructs.inside(function, block).enclosing_loop.and_then(|header| frame.loops[header]);
            for &inst in &function[block].insts {
                let step = self.instruction(inst, function.form == Form::Structured);
                let step = step.unwrap_or_else(|stop| Some(bare(Action::Fail(stop.at(self.module.place_of(inst))))));
                self.program.steps.extend(step.map(|step| Step { scope, ..step }));
            }
            let step = self.terminator(&frame, block)?;
            self.program.steps.push(step);
        }
        self.link(&frame, first_step, &starts);
        Ok(())
    }

    /// Completes the jumps of a function, now that its blocks and loops have their places.
    fn link(&mut self, frame: &Frame, first_step: usize, starts: &[u32]) {
        let first_block = frame.blocks[Block::ENTRY];
        for (position, step) in self.program.steps.iter_mut().enumerate().skip(first_step) {
            let jumps = match &mut step.action {
                Action::Jump(jump) => std::slice::from_mut(&mut **jump),
                Action::Branch(jumps) => &mut jumps[..],
                Action::Switch(_, jumps) => jumps,
                _ => continue,
            };
            for jump in jumps {
                let rank = (jump.block - first_block) as usize;
                jump.step = starts[rank];
                let is_back_edge = jump.step as usize <= position;
                let headed = frame.loops[frame.cfg.order()[rank]];
                jump.counter = headed.map(|index| (self.program.loops[index as usize].counter, is_back_edge));
            }
        }
    }

    fn local(&mut self, variable: Value) -> Result<()> {
        let variable = self.module.values.resolve(variable);
        if self.module.values.op(variable) != Op::Variable || self.registers[variable].is_some() {
            return Ok(());
        }
        let pointer = self.register(variable)?;
        let storage = self.allocate(variable, self.pointee(variable)?.1)?;
        self.program.template[pointer.start as usize] = Cell::of(storage.start.into());
        let operands = self.module.values.ids(variable).iter().map(|&id| self.register(id)).collect::<Result<_>>()?;
        self.program.steps.push(Step { operands, ..bare(Action::Reset(storage)) });
        Ok(())
    }

    fn moves(&mut self, parameters: &[Value], arguments: &[Value]) -> Result<Vec<(Register, Register)>> {
        let mut moves: Vec<(Register, Register)> = Vec::new();
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            if self.module.values.op(parameter) != Op::Alias {
                moves.push((self.register(parameter)?, self.register(argument)?));
            }
        }
        if moves.iter().any(|(parameter, argument)| parameter.length != argument.length) {
            return Err(Stop::unsupported("an argument does not fit its parameter"));
        }
        Ok(moves)
    }

    pub fn call(&mut self, callee: FunctionId, arguments: &[Value]) -> Result<Jump> {
        let (step, block) = self.entries[callee];
        let moves = self.moves(self.module.functions[callee].parameters(), arguments)?;
        Ok(Jump { step, block, moves, counter: None })
    }

    fn jump(&mut self, frame: &Frame, edge: &Edge) -> Result<Jump> {
        let moves = self.moves(&frame.function[edge.target].parameters, &edge.arguments)?;
        Ok(Jump { block: frame.blocks[edge.target], moves, ..Jump::default() })
    }

    fn terminator(&mut self, frame: &Frame, block: Block) -> Result<Step> {
        let terminator = &frame.function[block].terminator;
        let action = match terminator {
            Terminator::Unreachable => Action::Fail(Stop::undefined("control reaches Unreachable")),
            Terminator::Jump(edge) => Action::Jump(Box::new(self.jump(frame, edge)?)),
            Terminator::Branch(_, [yes, no]) => {
                Action::Branch(Box::new([self.jump(frame, yes)?, self.jump(frame, no)?]))
            }
            Terminator::Switch(switch) => {
                let mut cases: Box<[_]> = switch.cases.iter().copied().zip(1..switch.edges.len()).collect();
                cases.sort_unstable();
                Action::Switch(cases, switch.edges.iter().map(|edge| self.jump(frame, edge)).collect::<Result<_>>()?)
            }
            Terminator::Return(_) => Action::Return,
            Terminator::Exit => Action::Kill,
        };
        let operands = terminator.operand().into_iter().map(|operand| self.register(operand)).collect::<Result<_>>()?;
        Ok(Step { operands, ..bare(action) })
    }
}

/// A step that is no instruction.
fn bare(action: Action) -> Step {
    Step { action, op: Op::Nop, result: Register::empty(), operands: Default::default(), scope: None }
}
