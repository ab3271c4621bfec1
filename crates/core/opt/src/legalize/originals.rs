//! Leads copies of inputs and resources back to the variables that they came from.
//!
//! Interpolation and image atomics need a pointer to the real variable, and get one to a local copy, or even its value.
//! A pointer would keep the copy in memory, so the operand is a value while the optimizer runs.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Error, Flags, Function, Module, Op, Result, Value, ValueList};
use rustc_hash::FxHashMap;

use super::holds_resource;
use crate::transform::descriptors::path_of;

/// How many instructions may stand between an interpolation and its input.
const MAX_DEPTH: u32 = 6;

fn needs_original(op: Op) -> bool {
    matches!(op, Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset | Op::ImageTexelPointer)
}

/// Makes the operand the value of the copy.
pub fn load_copies(module: &mut Module) -> Result<()> {
    module.rewrite_instructions(|builder, inst| {
        if needs_original(builder.values.op(inst))
            && let pointer = builder.values.ids(inst)[0]
            && let Some((StorageClass::Function | StorageClass::Private, _)) = builder.pointee_of(pointer)
        {
            let copy = builder.load(pointer);
            builder.values.ids_mut(inst)[0] = copy;
        }
        Ok(Some(inst))
    })
}

/// Makes the operand a pointer again.
pub(super) fn restore_pointers(module: &mut Module) -> Result<()> {
    module.rewrite_instructions(|builder, inst| {
        let op = builder.values.op(inst);
        if !needs_original(op) || builder.pointee_of(builder.values.ids(inst)[0]).is_some() {
            return Ok(Some(inst));
        }
        let copy = builder.values.ids(inst)[0];
        let restored = if op == Op::ImageTexelPointer {
            source_of(builder, copy, StorageClass::UniformConstant).map(|image| with_pointer(builder, inst, image))
        } else {
            interpolate(builder, inst, copy, MAX_DEPTH)
        };
        let cause = format!(
            "the operand of {op} cannot be made legal: it does not come straight from a variable of the interface"
        );
        restored.map(Some).ok_or_else(|| Error::unsupported(cause).at(builder.place_of(inst)))
    })
}

/// A copy of an instruction with another first operand. An interpolation gives what that points to.
fn with_pointer(builder: &mut Builder, model: Value, pointer: Value) -> Value {
    let mut inst = builder.values[model];
    if inst.op != Op::ImageTexelPointer
        && let Some((_, pointee)) = builder.pointee_of(pointer)
    {
        inst.ty = pointee;
    }
    let mut ids = builder.values.copy_ids(model);
    ids[0] = pointer;
    builder.append(inst, &ids, &[])
}

/// The pointer of a class that a value, or the aggregate that it is part of, was loaded through.
fn source_of(builder: &mut Builder, value: Value, class: StorageClass) -> Option<Value> {
    let mut path = ValueList::new();
    let mut whole = value;
    if let Some([composite]) = builder.values.operands_of(value, Op::CompositeExtract) {
        path = builder.values.literals(value).to_vec().into_iter().map(|index| builder.u32(index)).collect();
        whole = composite;
    }
    let [pointer] = builder.values.operands_of(whole, Op::Load)?;
    if builder.pointee_of(pointer)?.0 != class {
        return None;
    }
    let source = builder.access_chain(pointer, &path);
    if builder.values[value].flags.contains(Flags::NON_UNIFORM) {
        builder.mark_non_uniform(source);
    }
    Some(source)
}

/// What `value` would be if the inputs in it were interpolated as `model` asks.
fn interpolate(builder: &mut Builder, model: Value, value: Value, depth: u32) -> Option<Value> {
    let inst = builder.values[value];
    if inst.is_global() {
        return Some(value);
    }
    if let Some(input) = source_of(builder, value, StorageClass::Input) {
        return Some(with_pointer(builder, model, input));
    }
    let mut ids = builder.values.copy_ids(value);
    let moved = match inst.op {
        Op::CompositeExtract | Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle | Op::FConvert => {
            0..ids.len()
        }
        Op::VectorExtractDynamic => 0..1,
        Op::Select => 1..3,
        _ => return None,
    };
    for id in &mut ids[moved] {
        *id = interpolate(builder, model, *id, depth.checked_sub(1)?)?;
    }
    let literals = builder.values.literals(value).to_vec();
    Some(builder.append(inst, &ids, &literals))
}

/// Reads resources where they are: not from a loaded array, and not from a local copy of one, which promotion leaves
/// if it is indexed at run time.
pub fn trace_resource_arrays(module: &mut Module) -> Result<()> {
    let mut originals = FxHashMap::default();
    for (_, function) in module.defined_functions() {
        find_array_copies(module, function, &mut originals);
    }
    module.rewrite_instructions(|builder, inst| {
        let op = builder.values.op(inst);
        if op == Op::CompositeExtract && holds_resource(builder, builder.ty(inst)) {
            let source = source_of(builder, inst, StorageClass::UniformConstant);
            return Ok(Some(source.map_or(inst, |source| builder.load(source))));
        }
        let Some(&pointer) = builder.values.ids(inst).first() else { return Ok(Some(inst)) };
        // The chains of stores stay, and die with the copy.
        let Some(&original) = originals.get(&builder.root_of(pointer)) else { return Ok(Some(inst)) };
        if op != Op::Load {
            return Ok(Some(inst));
        }
        let (_, indices) = path_of(builder, pointer);
        let source = builder.access_chain(original, &indices);
        if builder.values[pointer].flags.contains(Flags::NON_UNIFORM) {
            builder.mark_non_uniform(source);
        }
        builder.values.ids_mut(inst)[0] = source;
        Ok(Some(inst))
    })
}

/// Finds the variables in which every store puts a part of one global array, each at its own place.
fn find_array_copies(module: &Module, function: &Function, originals: &mut FxHashMap<Value, Value>) {
    let mut sources = FxHashMap::<Value, Option<Value>>::default();
    for inst in function.insts() {
        let Some([pointer, stored]) = module.values.operands_of(inst, Op::Store) else { continue };
        if !holds_resource(module, module.values.ty(stored)) {
            continue;
        }
        let (local, place) = path_of(module, pointer);
        let place: Option<Vec<u64>> = place.iter().map(|&index| module.values.bits(index)).collect();
        let source = place.and_then(|place| array_behind(module, stored, &place));
        let source = source
            .filter(|&global| module.pointee_of(global).map(|it| it.1) == module.pointee_of(local).map(|it| it.1));
        let known = sources.entry(local).or_insert(source);
        if *known != source {
            *known = None;
        }
    }
    originals.extend(sources.into_iter().filter_map(|(local, source)| Some((local, source?))));
}

/// The global variable of which a value is the part at these indices.
fn array_behind(module: &Module, value: Value, place: &[u64]) -> Option<Value> {
    let ids = module.values.ids(value);
    match module.values.op(value) {
        Op::Load => {
            let (global, indices) = path_of(module, ids[0]);
            let is_in_place =
                indices.iter().map(|&index| module.values.bits(index)).eq(place.iter().copied().map(Some));
            let is_resource = module.storage_class(global) == Some(StorageClass::UniformConstant);
            if is_in_place && is_resource { Some(global) } else { None }
        }
        Op::CompositeExtract => {
            let path: Vec<u64> = module.values.literals(value).iter().map(|&index| index.into()).collect();
            array_behind(module, ids[0], place.strip_suffix(path.as_slice())?)
        }
        Op::CompositeConstruct => {
            let mut sources =
                (0..).zip(ids).map(|(index, &part)| array_behind(module, part, &[place, &[index]].concat()));
            let first = sources.next().flatten()?;
            if sources.all(|source| source == Some(first)) { Some(first) } else { None }
        }
        _ => None,
    }
}
