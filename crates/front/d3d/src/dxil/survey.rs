//! Finds the resources of an entry point without lifting it.
//!
//! The metadata of a library lists the resources of all its exports, and none lists what a shader takes from a heap.
//! So this follows each handle in the functions that the entry point reaches, from where it is made to its uses.

use relume_ir::{Place, Result};
use rustc_hash::FxHashSet;

use super::metadata::{CLASSES, Declarations, Entry, annotated_view, bound_range};
use super::opcode::Opcode;
use super::program::{Body, Definition, Instruction, Operation, Program, ValueId};
use crate::api::UsedResource;
use crate::describe::Uses;
use crate::shader::{Class, Range, View};

/// How many constant casts and offsets may lie between a use and a library's resource.
const MAX_CONSTANT_DEPTH: usize = 40;
/// The member of a load's result that holds the residency status.
const STATUS: u32 = 4;

/// The resource that a value stands for, or was loaded from.
#[derive(Clone, Copy)]
enum Origin {
    /// A range whose kind is not known yet.
    Binding(Range),
    /// An element of a heap whose kind is not known yet.
    Heap,
    Handle(Option<Range>, View),
    Load(Option<Range>, View),
}

struct Survey<'a> {
    program: &'a Program,
    declarations: &'a Declarations,
    body: &'a Body,
    /// For each value of the body.
    origins: Vec<Option<Origin>>,
    /// Whether a handle without an origin is known to come from a heap.
    has_seen_all: bool,
    uses: &'a mut Uses,
}

pub(super) fn resources(
    program: &Program,
    declarations: &Declarations,
    entry: &Entry,
    is_library: bool,
) -> Result<Vec<UsedResource>> {
    let mut uses = Uses::default();
    if !is_library {
        for resource in declarations.resources.values() {
            uses.entry(Some(resource.range), resource.view);
        }
    }
    let mut pending: Vec<usize> = entry.function.into_iter().chain(entry.patch_function).collect();
    let mut seen: FxHashSet<usize> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let Some(body) = &program.functions[function].body else { continue };
        let origins = vec![None; body.values.len()];
        let mut survey = Survey { program, declarations, body, origins, has_seen_all: false, uses: &mut uses };
        // A block may stand before the one that dominates it, so one sweep does not know every origin.
        survey.sweep()?;
        survey.has_seen_all = true;
        survey.sweep()?;
        for instruction in &body.instructions {
            let Operation::Call(callee) = instruction.operation else { continue };
            let is_new = seen.insert(callee as usize);
            if is_new {
                pending.push(callee as usize);
            }
        }
    }
    Ok(uses.finish())
}

impl Survey<'_> {
    fn sweep(&mut self) -> Result<()> {
        for instruction in &self.body.instructions {
            let origin = self.visit(instruction).map_err(|error| error.at(Place::Offset(instruction.offset.into())))?;
            let Some(result) = instruction.result else { continue };
            self.origins[result as usize - self.program.values.len()] = origin;
            if let Some(Origin::Handle(range, view)) = origin {
                self.uses.entry(range, view);
            }
        }
        Ok(())
    }

    fn origin(&self, mut id: ValueId) -> Option<Origin> {
        for _ in 0..MAX_CONSTANT_DEPTH {
            match self.program.value(Some(self.body), id).ok()?.definition {
                Definition::Local => {
                    return *self.origins.get((id as usize).checked_sub(self.program.values.len())?)?;
                }
                Definition::Variable { .. } => return self.declared(*self.declarations.symbols.get(&id)?),
                Definition::Cast(pointer) => id = pointer,
                Definition::ElementPointer(operands) => id = *self.program.list(operands).first()?,
                _ => return None,
            }
        }
        None
    }

    fn declared(&self, key: (Class, u32)) -> Option<Origin> {
        let resource = self.declarations.resources.get(&key)?;
        Some(Origin::Handle(Some(resource.range), resource.view))
    }

    /// Notes what an instruction does to a resource, and gives the origin of its result.
    fn visit(&mut self, instruction: &Instruction) -> Result<Option<Origin>> {
        use Operation::*;
        let operands = self.program.list(instruction.operands);
        if let Some(opcode) = self.program.opcode(self.body, instruction).and_then(Opcode::from_number) {
            return self.visit_operation(opcode, &operands[1..]);
        }
        if !matches!(instruction.operation, Load(_) | ElementPointer(_) | Cast(..) | Phi(..) | Select | ExtractValue(_))
        {
            return Ok(None);
        }
        let origin = operands.iter().find_map(|&operand| self.origin(operand));
        if let (ExtractValue(path), Some(Origin::Load(range, view))) = (instruction.operation, origin) {
            self.uses.entry(range, view).reads_status |= self.program.list(path) == [STATUS];
            return Ok(None);
        }
        Ok(origin)
    }

    /// Malformed operands are left for lifting to refuse.
    fn visit_operation(&mut self, opcode: Opcode, arguments: &[ValueId]) -> Result<Option<Origin>> {
        let &[first, ref rest @ ..] = arguments else { return Ok(None) };
        let number = |id| self.program.literal(Some(self.body), id);
        Ok(match (opcode, self.origin(first), rest) {
            (Opcode::CreateHandle, _, &[id, ..]) => {
                let class = number(first).and_then(|class| CLASSES.get(class as usize));
                class.zip(number(id)).and_then(|(&class, id)| self.declared((class, id as u32)))
            }
            (Opcode::CreateHandleFromBinding, ..) => {
                self.program.literals(self.body, first).map(bound_range).transpose()?.map(Origin::Binding)
            }
            (Opcode::CreateHandleForLib, origin, _) => origin,
            (Opcode::AnnotateHandle, origin, &[annotation]) => {
                let Some(annotation) = self.program.literals(self.body, annotation) else { return Ok(None) };
                let view = annotated_view(annotation)?;
                match origin {
                    Some(Origin::Binding(range)) => Some(Origin::Handle(Some(range), view)),
                    Some(Origin::Handle(range, _)) => Some(Origin::Handle(range, view)),
                    Some(Origin::Heap) => Some(Origin::Handle(None, view)),
                    _ if self.has_seen_all => Some(Origin::Handle(None, view)),
                    _ => None,
                }
            }
            (Opcode::CreateHandleFromHeap, ..) => Some(Origin::Heap),
            (Opcode::BufferLoad | Opcode::RawBufferLoad, Some(Origin::Handle(range, view)), _) => {
                Some(Origin::Load(range, view))
            }
            (Opcode::BufferUpdateCounter, Some(Origin::Handle(range, view)), _) => {
                self.uses.entry(range, view).has_counter = true;
                None
            }
            _ => None,
        })
    }
}
