//! Lifts the functions that one entry point reaches.
//!
//! Every LLVM value has a [`Slot`]. Scalars become values of the IR. Handles, pointers and the result structs of
//! operations exist only while lifting, so no instruction is spent on them.

mod aggregates;
mod arithmetic;
mod calls;
mod choices;
mod constants;
mod fields;
mod flow;
mod math;
mod memory;
mod queries;
mod rays;
mod resources;
mod source;
mod stages;
mod textures;
mod waves;

use relume_ir::{Error, Flags, Form, Function, FunctionId, Module, Place, Result, Source, Type, Value};
use relume_target::Lifted;
use rustc_hash::FxHashMap;

use super::metadata::{Declarations, Entry};
use super::opcode::Opcode;
use super::program::{Body, Instruction, Operation, Program, Span, ValueId};
use crate::api::{Class, Resource, Stage};
use crate::emit::{Context, Emitter, Handle, Port, Setup, Sources};

/// The entry points of a library each lift the functions that they share, and each has tables as large as the module.
const MAX_WORK: usize = 64 << 20;

/// The work spent on a module so far.
#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    fn spend(&mut self, work: usize) -> Result<()> {
        self.0 += work;
        if self.0 > MAX_WORK {
            return Err(Error::limit(format!("the entry points together take more than {MAX_WORK} steps")));
        }
        Ok(())
    }
}

/// What an LLVM value has become.
#[derive(Clone, Copy, Debug)]
enum Slot {
    /// A constant that has not been used yet, or an instruction that has not been reached.
    Pending,
    Value(Value),
    /// The members of an operation's result, in [`State::fields`].
    Fields(Span),
    /// An index into [`State::pointers`].
    Pointer(u32),
    /// An index into [`State::handles`].
    Handle(u32),
    /// A library's resource, or a pointer to it, with its index in the array that is declared.
    Symbol {
        class: Class,
        id: u32,
        index: Value,
    },
}

impl From<Value> for Slot {
    fn from(value: Value) -> Self {
        Slot::Value(value)
    }
}

/// The result of something that has none.
const NOTHING: Slot = Slot::Pending;

/// What all entry points of a module are lifted from.
#[derive(Clone, Copy)]
pub(super) struct Unit<'p> {
    pub program: &'p Program,
    pub declarations: &'p Declarations,
    pub setup: &'p Setup<'p>,
}

/// What the functions of an entry point share.
#[derive(Default)]
struct State {
    /// Those of the module's values, and then those of the current function's.
    slots: Vec<Slot>,
    types: Vec<Option<Type>>,
    fields: Vec<Value>,
    pointers: Vec<memory::Pointer>,
    handles: Vec<Handle>,
    functions: FxHashMap<usize, FunctionId>,
    /// The functions that are called and not lifted yet.
    awaited: Vec<(usize, FunctionId)>,
    /// The group-shared variable that an amplification shader passes on.
    task_payload: Option<ValueId>,
    /// The variables that stages hand to each other, by class and type.
    payloads: FxHashMap<(relume_ir::spirv::StorageClass, Type), Value>,
    mesh_indices: Option<Value>,
    /// The names of the source files, by their metadata.
    files: FxHashMap<u32, Value>,
    /// The operands, and the parts of constants and structs, that were lifted since the budget was last charged.
    lifted_parts: usize,
}

impl State {
    fn function_id(&mut self, module: &mut Module, index: usize) -> FunctionId {
        *self.functions.entry(index).or_insert_with(|| {
            let id = module.functions.push(Function::default());
            self.awaited.push((index, id));
            id
        })
    }
}

impl<'p> Unit<'p> {
    pub fn lift(self, mut entry: Entry, module: &mut Module, budget: &mut Budget) -> Result<Lifted<Resource>> {
        let program = self.program;
        budget.spend(program.values.len() + program.types.len() + program.functions.len())?;
        let mut state = State {
            slots: vec![Slot::Pending; program.values.len()],
            types: vec![None; program.types.len()],
            task_payload: self.task_payload(&entry),
            ..State::default()
        };
        self.mark_per_vertex_inputs(&mut entry);
        entry.shader.properties.has_native_16_bits = self.declarations.has_native_16_bits;

        let mut context = Context::new(&entry.shader, self.setup, module)?;
        let main = entry.function.map(|index| state.function_id(module, index));
        let patch = entry.patch_function.map(|index| state.function_id(module, index));
        while let Some((index, id)) = state.awaited.pop() {
            let source = &program.functions[index];
            let Some(body) = &source.body else {
                let name = program.text(source.name).escape_ascii();
                return Err(Error::unsupported(format!("the function {name} is called and not defined")));
            };
            budget.spend(body.values.len() + body.instructions.len())?;
            let is_entry = [main, patch].contains(&Some(id));
            let name = if Some(id) == main { entry.shader.name.as_str() } else { "" };
            let mut function = Function::new(module.symbols.add(name), Type::VOID, Form::Free);
            let emitter = context.emitter(module, &mut function);
            Lifter::new(emitter, self, body, &mut state).function(source, is_entry)?;
            budget.spend(std::mem::take(&mut state.lifted_parts))?;
            context.complete_function(module, &mut function, Sources::Inputs)?;
            module.functions[id] = function;
        }

        let lacks_function = || Error::malformed("the entry point lacks its function");
        let main = if entry.shader.stage == Stage::Hull {
            context.hull_main(module, main, patch.ok_or_else(lacks_function)?)?
        } else {
            main.ok_or_else(lacks_function)?
        };
        context.finish(module, main)
    }

    /// The variable that an amplification shader passes to `DispatchMesh`, which has a storage class of its own.
    fn task_payload(self, entry: &Entry) -> Option<ValueId> {
        if entry.shader.stage != Stage::Amplification {
            return None;
        }
        let dispatch = self.calls(entry.function, Opcode::DispatchMesh).last()?;
        dispatch.last().copied()
    }

    /// Finds the inputs that a pixel shader reads at the vertices, since they are declared as arrays.
    fn mark_per_vertex_inputs(self, entry: &mut Entry) {
        let program = self.program;
        if entry.shader.stage != Stage::Pixel {
            return;
        }
        // Few shaders declare the operation, and the others are spared the search.
        let mut names = program.functions.iter().map(|function| program.text(function.name));
        if !names.any(|name| name.starts_with(b"dx.op.attributeAtVertex")) {
            return;
        }
        let body = entry.function.and_then(|index| program.functions[index].body.as_ref());
        for arguments in self.calls(entry.function, Opcode::AttributeAtVertex) {
            if let Some(&element) = arguments.first()
                && let Some(position) = program.literal(body, element)
                && let Some(input) = entry.shader.inputs.get_mut(position as usize)
            {
                input.is_per_vertex = true;
            }
        }
    }

    /// The arguments after the opcode, for each call of an operation in a function.
    fn calls(self, function: Option<usize>, opcode: Opcode) -> impl Iterator<Item = &'p [ValueId]> {
        let program = self.program;
        let body = function.and_then(|index| program.functions[index].body.as_ref());
        body.into_iter().flat_map(move |body| {
            let calls = body.instructions.iter().filter(move |call| program.opcode(body, call) == Some(opcode as u64));
            calls.map(|call| &program.list(call.operands)[1..])
        })
    }
}

/// Lifts one function.
struct Lifter<'a, 's> {
    emitter: Emitter<'a, 's>,
    unit: Unit<'a>,
    program: &'a Program,
    body: &'a Body,
    state: &'a mut State,
    /// For each value of the function, the members that are extracted from it.
    used_fields: fields::UsedFields,
    /// Stores to outputs that wait for the other columns of their row.
    pending_outputs: Vec<(Port, [Option<Value>; 4])>,
    queries: queries::Queries,
    /// Whether the current block may run more than once.
    may_repeat: bool,
}

impl<'a, 's> std::ops::Deref for Lifter<'a, 's> {
    type Target = Emitter<'a, 's>;

    fn deref(&self) -> &Self::Target {
        &self.emitter
    }
}

impl std::ops::DerefMut for Lifter<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.emitter
    }
}

/// What LLVM's fast-math bits permit. DXC marks precise arithmetic by leaving out the first.
fn float_flags(fast_math: u8) -> Flags {
    const UNSAFE_ALGEBRA: u8 = 1;
    const PERMISSIONS: [(u8, Flags); 4] =
        [(2, Flags::NO_NAN), (4, Flags::NO_INFINITY), (8, Flags::NO_SIGNED_ZERO), (16, Flags::RECIPROCAL)];
    match fast_math {
        0x1f => Flags::FAST_MATH,
        _ if fast_math & UNSAFE_ALGEBRA == 0 => Flags::PRECISE,
        _ => {
            let given = PERMISSIONS.into_iter().filter(|(bit, _)| fast_math & bit != 0).map(|(_, flag)| flag);
            given.collect::<Flags>() | Flags::CONTRACT | Flags::REASSOCIATE
        }
    }
}

impl<'a, 's> Lifter<'a, 's> {
    fn new(emitter: Emitter<'a, 's>, unit: Unit<'a>, body: &'a Body, state: &'a mut State) -> Self {
        let program = unit.program;
        state.slots.truncate(program.values.len());
        state.slots.resize(program.values.len() + body.values.len(), Slot::Pending);
        let used_fields = fields::UsedFields::of(program, body);
        Self {
            emitter,
            unit,
            program,
            body,
            state,
            used_fields,
            pending_outputs: Vec::new(),
            queries: Default::default(),
            may_repeat: false,
        }
    }

    /// Runs `lift` at the place of an instruction, and keeps its result.
    fn at(&mut self, instruction: &Instruction, lift: impl FnOnce(&mut Self) -> Result<Slot>) -> Result<()> {
        let offset = instruction.offset.into();
        let source = self.source_line(instruction).unwrap_or(Source::Offset(offset));
        self.location = self.add_location(source);
        self.set_float_flags(float_flags(instruction.fast_math));
        self.state.lifted_parts += instruction.operands.range().len();
        let slot = lift(self).map_err(|error| error.at(Place::Offset(offset)))?;
        if let Some(result) = instruction.result {
            self.state.slots[result as usize] = slot;
        }
        self.check_size()
    }

    /// Lifts an instruction that is neither a phi nor a terminator.
    fn instruction(&mut self, instruction: &Instruction) -> Result<Slot> {
        let program = self.program;
        match (instruction.operation, program.list(instruction.operands)) {
            (Operation::Binary(operator), &[a, b]) => self.binary_operator(operator, a, b).map(Slot::Value),
            (Operation::Compare(predicate), &[a, b]) => self.comparison(predicate, a, b).map(Slot::Value),
            (Operation::Cast(operator, ty), &[value]) => self.cast(operator, ty, value),
            (Operation::Select, &[if_true, if_false, condition]) => self.choose(condition, if_true, if_false),
            (Operation::ExtractValue(path), &[aggregate]) => self.extract_value(aggregate, program.list(path)),
            (Operation::InsertValue(path), &[aggregate, part]) => {
                self.insert_value(aggregate, part, program.list(path))
            }
            (Operation::ExtractElement, &[vector, index]) => {
                let vector = self.value(vector)?;
                self.extract_element(vector, index)
            }
            (Operation::InsertElement, &[vector, part, index]) => self.insert_element(vector, part, index),
            (Operation::Shuffle, &[a, b, mask]) => self.shuffle(a, b, mask),
            (Operation::Alloca(ty), &[count]) => self.allocate(ty, count),
            (Operation::Load(ty), &[pointer]) => self.load_through(pointer, ty),
            (Operation::Store, &[pointer, value]) => self.store_through(pointer, value),
            (Operation::ElementPointer(ty), [base, indices @ ..]) => {
                let base = self.slot(*base)?;
                self.element_pointer(base, ty, indices)
            }
            (Operation::Atomic(operator), &[pointer, value]) => self.shared_atomic(operator, pointer, value),
            (Operation::CompareExchange, &[pointer, expected, value]) => {
                self.compare_exchange(pointer, expected, value)
            }
            (Operation::Call(callee), _) => self.any_call(instruction, callee as usize),
            (operation, _) => Err(Error::malformed(format!("{operation:?} has the wrong operands"))),
        }
    }

    fn value(&mut self, id: ValueId) -> Result<Value> {
        match self.slot(id)? {
            Slot::Value(value) => Ok(value),
            other => Err(Error::unsupported(format!("%{id} is used as plain data, but is {}", other.description()))),
        }
    }

    /// A scalar or a vector.
    fn number(&mut self, id: ValueId) -> Result<Value> {
        let value = self.value(id)?;
        if self.types.shape(self.ty(value)).is_some() { Ok(value) } else { Err(wrong_type(id)) }
    }

    fn fields(&mut self, values: &[Value]) -> Slot {
        Slot::Fields(Span::of(&mut self.state.fields, values.iter().copied()))
    }
}

impl Slot {
    fn description(self) -> &'static str {
        match self {
            Slot::Pending | Slot::Value(_) => "data",
            Slot::Fields(_) => "the result struct of an operation",
            Slot::Pointer(_) => "a pointer",
            Slot::Handle(_) | Slot::Symbol { .. } => "a resource",
        }
    }
}

fn wrong_type(id: ValueId) -> Error {
    Error::malformed(format!("%{id} has the wrong type"))
}
