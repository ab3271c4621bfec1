//! Changes the shape of arrays and structs of descriptors.

use relume_ir::spirv::{Decoration as Kind, StorageClass};
use relume_ir::{Builder, Decoration, Error, Flags, Module, Op, Result, Type, TypeKind, Value, ValueList};
use rustc_hash::FxHashMap;

use super::bindings::slot_of;

/// The variable that a pointer comes from, and all the indices on the way.
pub fn path_of(module: &Module, mut pointer: Value) -> (Value, ValueList) {
    let mut indices = ValueList::new();
    while module.values.op(pointer).is_access_chain() {
        let ids = module.values.ids(pointer);
        indices.insert_from_slice(0, &ids[1..]);
        pointer = module.values.resolve(ids[0]);
    }
    (pointer, indices)
}

/// A variable with the decorations and the name of another, and with another type. It is in no list yet.
pub(super) fn twin_of(module: &mut Module, model: Value, pointee: Type) -> Value {
    let class = module.storage_class(model).expect("the model is a variable");
    let twin = module.new_variable(class, pointee, None);
    module.values[twin].attrs = module.values[model].attrs;
    module.values[twin].flags = module.values[model].flags;
    module.values.inherit_name(twin, model);
    twin
}

/// Puts new variables in the places of old ones, in the module and in the interfaces. The old ones must be unused.
pub(super) fn exchange(module: &mut Module, heirs: &FxHashMap<Value, Vec<Value>>) -> Result<()> {
    let passed = module
        .functions
        .values()
        .flat_map(|function| function.blocks.values())
        .flat_map(|block| block.terminator.uses());
    let operands = module.insts().flat_map(|inst| module.values.ids(inst).iter().copied());
    let still_used = operands.chain(passed).find(|operand| heirs.contains_key(operand));
    if let Some(old) = still_used {
        return Err(Error::unsupported(format!("the descriptors {:?} are used as a whole", module.name_of(old))));
    }
    let lists = module.entry_points.iter_mut().map(|entry| &mut entry.interface).chain([&mut module.globals]);
    for list in lists {
        *list = list
            .iter()
            .flat_map(|variable| heirs.get(variable).map_or(std::slice::from_ref(variable), Vec::as_slice))
            .copied()
            .collect();
    }
    Ok(())
}

/// Rewrites each pointer into one of some variables, where an instruction other than a chain uses it. `redirect` gets
/// the variable and the indices. The old chains are dropped.
pub(super) fn redirect_pointers(
    module: &mut Module,
    is_affected: impl Fn(Value) -> bool,
    mut redirect: impl FnMut(&mut Builder, Value, &[Value]) -> Result<Value>,
) -> Result<()> {
    module.rewrite_instructions(|builder, inst| {
        if builder.values.op(inst).is_access_chain() && is_affected(builder.root_of(inst)) {
            return Ok(None);
        }
        for (slot, operand) in builder.values.copy_ids(inst).into_iter().enumerate() {
            let (variable, indices) = path_of(builder, operand);
            if is_affected(variable) {
                let pointer =
                    redirect(builder, variable, &indices).map_err(|error| error.at(builder.place_of(inst)))?;
                if builder.values[operand].flags.contains(Flags::NON_UNIFORM) {
                    builder.mark_non_uniform(pointer);
                }
                builder.values.ids_mut(inst)[slot] = pointer;
            }
        }
        Ok(Some(inst))
    })?;
    let passed = module
        .functions
        .values()
        .flat_map(|function| function.blocks.values())
        .flat_map(|block| block.terminator.uses());
    match passed.map(|value| module.root_of(value)).find(|&root| is_affected(root)) {
        Some(variable) => {
            Err(Error::unsupported(format!("a pointer into {:?} depends on control flow", module.name_of(variable))))
        }
        None => Ok(()),
    }
}

pub(super) fn descriptor_variables(module: &Module) -> Vec<(Value, Type)> {
    let is_descriptor =
        |class| matches!(class, StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer);
    let variables = module.global_variables().filter(|&(_, class)| is_descriptor(class));
    variables.filter_map(|(variable, _)| Some((variable, module.pointee_of(variable)?.1))).collect()
}

/// An array of arrays becomes one array, in the order of the rows.
pub fn flatten_arrays(module: &mut Module) -> Result<()> {
    // For each variable, its flat twin and the lengths of its dimensions but the outermost.
    let mut flat = FxHashMap::<Value, (Value, Vec<u32>)>::default();
    for (variable, pointee) in descriptor_variables(module) {
        let element = module.types.innermost_element(pointee);
        let dimensions = std::iter::successors(Some(pointee), |&array| module.types.part(array, 0));
        let lengths: Vec<Option<u32>> =
            dimensions.take_while(|&ty| ty != element).map(|array| module.part_count(array)).collect();
        if lengths.len() < 2 {
            continue;
        }
        let unknown = || {
            Error::unsupported(format!("the size of the arrays {:?} is unknown or too large", module.name_of(variable)))
        };
        let inner: Vec<u32> = lengths[1..].iter().copied().collect::<Option<_>>().ok_or_else(unknown)?;
        let ty = if matches!(module.types.kind(pointee), TypeKind::RuntimeArray { .. }) {
            module.types.intern(TypeKind::RuntimeArray { element })
        } else {
            let total =
                lengths.iter().try_fold(1u32, |total, &length| total.checked_mul(length?)).ok_or_else(unknown)?;
            module.array_type(element, total)
        };
        flat.insert(variable, (twin_of(module, variable, ty), inner));
    }
    if flat.is_empty() {
        return Ok(());
    }
    redirect_pointers(
        module,
        |variable| flat.contains_key(&variable),
        |builder, variable, indices| {
            let (twin, lengths) = &flat[&variable];
            let Some((outer, rest)) = indices.split_at_checked(lengths.len() + 1) else {
                return Err(Error::unsupported(format!(
                    "a row of the descriptors {:?} is used as a whole",
                    builder.name_of(variable)
                )));
            };
            let mut position = as_word(builder, outer[0]);
            for (&index, &length) in outer[1..].iter().zip(lengths) {
                let row = builder.binary(Op::IMul, position, length);
                let index = as_word(builder, index);
                position = builder.add(row, index);
            }
            if outer.iter().any(|&index| builder.values[index].flags.contains(Flags::NON_UNIFORM)) {
                builder.mark_non_uniform(position);
            }
            Ok(builder.access_chain(*twin, &[&[position], rest].concat()))
        },
    )?;
    exchange(module, &flat.into_iter().map(|(old, (twin, _))| (old, vec![twin])).collect())
}

/// An index of any width and sign as a `u32`.
pub(super) fn as_word(builder: &mut Builder, index: Value) -> Value {
    match builder.ty(index) {
        Type::U32 | Type::I32 => builder.bitcast(Type::U32, index),
        _ => builder.emit(Op::UConvert, Type::U32, &[index]),
    }
}

/// Makes a variable of each part that is used. The parts take the bindings from that of the whole on.
pub(super) fn split(module: &mut Module, arrays: bool, structs: bool) -> Result<()> {
    let mut splitter = Splitter { arrays, structs, counts: FxHashMap::default(), parts: FxHashMap::default() };
    let mut heirs = FxHashMap::<Value, Vec<Value>>::default();
    for (variable, pointee) in descriptor_variables(module) {
        if slot_of(module, variable).is_some() && splitter.is_split(module, pointee) {
            heirs.insert(variable, Vec::new());
        }
    }
    let mut made = Vec::new();
    redirect_pointers(
        module,
        |variable| heirs.contains_key(&variable),
        |builder, variable, indices| splitter.pointer(builder, variable, indices, &mut made),
    )?;
    for (variable, part) in made {
        heirs.entry(variable).or_default().push(part);
    }
    exchange(module, &heirs)
}

struct Splitter {
    arrays: bool,
    structs: bool,
    /// The number of bindings that a type takes.
    counts: FxHashMap<Type, u32>,
    parts: FxHashMap<(Value, u32), Value>,
}

fn is_struct_of_descriptors(module: &Module, ty: Type) -> bool {
    let is_block = module.is_type_decorated(ty, Kind::Block) || module.is_type_decorated(ty, Kind::BufferBlock);
    !module.types.members(ty).is_empty() && !is_block
}

impl Splitter {
    fn is_split(&self, module: &Module, ty: Type) -> bool {
        match module.types.kind(ty) {
            TypeKind::Array { .. } => self.arrays && module.part_count(ty).is_some(),
            _ => self.structs && is_struct_of_descriptors(module, ty),
        }
    }

    fn count(&mut self, module: &Module, ty: Type) -> u32 {
        if let Some(&known) = self.counts.get(&ty) {
            return known;
        }
        let count = match module.types.kind(ty) {
            TypeKind::Array { element, .. } => {
                module.part_count(ty).unwrap_or(1).saturating_mul(self.count(module, element))
            }
            _ if is_struct_of_descriptors(module, ty) => self.count_of_members(module, ty, usize::MAX),
            _ => 1,
        };
        self.counts.insert(ty, count);
        count
    }

    fn count_of_members(&mut self, module: &Module, ty: Type, members: usize) -> u32 {
        let counts = module.types.members(ty).iter().take(members).map(|member| self.count(module, member.ty));
        counts.fold(0, u32::saturating_add)
    }

    fn pointer(
        &mut self,
        builder: &mut Builder,
        variable: Value,
        mut indices: &[Value],
        made: &mut Vec<(Value, Value)>,
    ) -> Result<Value> {
        let (_, mut ty) = builder.pointee_of(variable).expect("only typed variables are split");
        let (_, mut binding) = slot_of(builder, variable).expect("only variables with a binding are split");
        let mut name = builder.name_of(variable).to_owned();
        while self.is_split(builder, ty) {
            let index = indices.split_off_first().and_then(|&index| builder.values.bits(index));
            let Some(index) = index.filter(|&index| Some(index) < builder.part_count(ty).map(u64::from)) else {
                return Err(Error::unsupported(format!(
                    "the descriptors {name:?} cannot be split: an index is not a constant in range"
                )));
            };
            let part = builder.types.part(ty, index as u32).expect("the index is in range");
            let before = match builder.types.members(ty).get(index as usize) {
                Some(member) => {
                    name = format!("{name}.{}", &builder.symbols[member.name]);
                    self.count_of_members(builder, ty, index as usize)
                }
                None => {
                    name = format!("{name}[{index}]");
                    self.count(builder, part).saturating_mul(index as u32)
                }
            };
            binding = binding.saturating_add(before);
            ty = part;
        }
        let part = *self.parts.entry((variable, binding)).or_insert_with(|| {
            let part = twin_of(builder, variable, ty);
            builder.decorate(part, Decoration::word(Kind::Binding, binding));
            builder.name(part, &name);
            made.push((variable, part));
            part
        });
        Ok(builder.access_chain(part, indices))
    }
}
