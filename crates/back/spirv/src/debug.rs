//! Turns a finished module's debug information back into instructions, and makes some for a translated shader.

mod listing;

pub use listing::describe_by_listing;
use relume_ir::analysis::{Flow, Table};
use relume_ir::debug::{DebugOp, DebugPlace};
use relume_ir::{Block, Flags, Function, Location, Module, Op, Type, Value, ValueList};

/// Where `DebugGlobalVariable` has its variable.
const VARIABLE_SLOT: usize = 7;

/// Puts the scopes, lines and markers into the blocks, and the declarations behind the module's own.
pub fn write_out(module: &mut Module) {
    if !module.has_debug_info() {
        return;
    }
    let mut is_listed = Table::filled(module.values.count(), false);
    for &global in &module.globals {
        is_listed[global] = true;
    }
    let mut spreader =
        Spreader { homes: Table::filled(module.values.count(), None), is_listed, in_force: DebugPlace::default() };
    for id in module.functions.keys() {
        if module.functions[id].is_defined() {
            let reference = module.values.intern(Op::FunctionRef, Type::VOID, &[], &[id.as_u32()]);
            let definition = module.debug.functions[id].map(|described| [described, reference]);
            module.edit(id, |module, function| spreader.function(module, function, definition));
        }
    }
    forget_removed_variables(module, &spreader.is_listed);
    let debug = std::mem::take(&mut module.debug);
    module.globals.extend(debug.declarations);
}

fn forget_removed_variables(module: &mut Module, is_listed: &Table<Value, bool>) {
    let none = module.new_debug_inst(DebugOp::DebugInfoNone, &[], Flags::GLOBAL);
    let mut is_needed = false;
    for index in 0..module.debug.declarations.len() {
        let declaration = module.debug.declarations[index];
        module.values.resolve_ids(declaration);
        if module.debug_op(declaration) == Some(DebugOp::DebugGlobalVariable)
            && let Some(&variable) = module.values.ids(declaration).get(VARIABLE_SLOT)
            && module.values.op(variable).is_variable()
            && !is_listed[variable]
        {
            module.values.ids_mut(declaration)[VARIABLE_SLOT] = none;
            is_needed = true;
        }
    }
    if is_needed {
        module.debug.declarations.insert(0, none);
    }
}

struct Spreader {
    /// The block of each value of the function at hand that has been written so far.
    homes: Table<Value, Option<Block>>,
    is_listed: Table<Value, bool>,
    in_force: DebugPlace,
}

impl Spreader {
    fn function(&mut self, module: &mut Module, function: &mut Function, definition: Option<[Value; 2]>) {
        let flow = Flow::of(function);
        for &local in &function.locals {
            self.homes[local] = Some(Block::ENTRY);
            take_place(module, local);
        }
        let mut defined = function.locals.clone();
        for &block in flow.cfg.order() {
            self.in_force = DebugPlace::default();
            let data = &mut function[block];
            defined.extend(data.definitions());
            for &parameter in &data.parameters {
                self.homes[parameter] = Some(block);
            }
            let mut output = Vec::new();
            if let (Block::ENTRY, Some(operands)) = (block, definition) {
                self.enter(module, &mut output, DebugPlace { scope: Some(operands[0]), ..DebugPlace::default() });
                output.push(module.new_debug_inst(DebugOp::DebugFunctionDefinition, &operands, Flags::empty()));
            }
            for inst in std::mem::take(&mut data.insts) {
                let place = take_place(module, inst);
                self.enter(module, &mut output, place);
                self.homes[inst] = Some(block);
                let is_marker = module.values.op(inst).is_marker();
                output.push(if is_marker { self.marker(module, &flow, block, inst) } else { inst });
            }
            // An instruction that ends the invocation has to stay the last.
            if data.terminator != relume_ir::Terminator::Exit {
                let place = module.debug.places[data.location];
                self.enter(module, &mut output, place);
                if place.line.is_some() {
                    data.location = Location::NONE;
                }
            }
            data.insts = output;
        }
        for value in defined {
            self.homes[value] = None;
        }
    }

    /// Says what differs from the place in force. Code that a pass made belongs to the code before it.
    fn enter(&mut self, module: &mut Module, output: &mut Vec<Value>, place: DebugPlace) {
        let mut say = |module: &mut Module, op, operands: &[Value]| {
            output.push(module.new_debug_inst(op, operands, Flags::empty()))
        };
        if let Some(scope) = place.scope
            && (place.scope, place.inlined_at) != (self.in_force.scope, self.in_force.inlined_at)
        {
            let operands: ValueList = std::iter::once(scope).chain(place.inlined_at).collect();
            say(module, DebugOp::DebugScope, &operands);
            self.in_force = DebugPlace { line: self.in_force.line, ..place };
        }
        let Some(line) = place.line else { return };
        let operands = module.values.copy_ids(line);
        if self.in_force.line.is_none_or(|old| module.values.ids(old) != operands.as_slice()) {
            say(module, DebugOp::DebugLine, &operands);
            self.in_force.line = Some(line);
        }
    }

    /// A marker whose subject is gone says that the variable has been optimized out.
    fn marker(&self, module: &mut Module, flow: &Flow, block: Block, marker: Value) -> Value {
        let subject = module.subject_of(marker);
        let inst = module.values[subject];
        let is_at_hand = if inst.is_global() {
            !inst.op.is_variable() || self.is_listed.get(subject) == Some(&true)
        } else {
            let home = self.homes.get(subject).copied().flatten();
            home.is_some_and(|home| flow.dominators.dominates(home, block)) && inst.op != Op::SampledImage
        };
        let is_memory = inst.op == Op::Variable
            || (inst.op == Op::Parameter && self.homes.get(subject) == Some(&Some(Block::ENTRY)));
        let (op, subject) = match module.values.op(marker) {
            Op::DebugDeclare if is_at_hand && is_memory => (DebugOp::DebugDeclare, subject),
            Op::DebugValue if is_at_hand => (DebugOp::DebugValue, subject),
            _ => (DebugOp::DebugValue, module.undef(Type::U32)),
        };
        let mut operands = module.values.copy_ids(marker);
        operands.insert(1, subject);
        module.new_debug_inst(op, &operands, Flags::empty())
    }
}

/// The place of an instruction. Its plain line is cleared if it only repeats that of the debug information.
fn take_place(module: &mut Module, inst: Value) -> DebugPlace {
    let place = module.debug.places[module.values[inst].location];
    if place.line.is_some() {
        module.values[inst].location = Location::NONE;
    }
    place
}
