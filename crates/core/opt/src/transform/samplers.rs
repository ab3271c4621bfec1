//! Joins images with their samplers, and parts them.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, Error, Flags, Module, Op, Result, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::bindings::slot_of;
use super::descriptors::{descriptor_variables, exchange, path_of, twin_of};

/// An array type with other innermost elements.
fn with_element(module: &mut Module, ty: Type, new: Type) -> Type {
    let kind = match module.types.kind(ty) {
        TypeKind::Array { element, length } => TypeKind::Array { element: with_element(module, element, new), length },
        TypeKind::RuntimeArray { element } => TypeKind::RuntimeArray { element: with_element(module, element, new) },
        _ => return new,
    };
    module.types.intern(kind)
}

/// Loads what a load does, from another variable of the same shape.
fn load_from(builder: &mut Builder, model: Value, variable: Value) -> Value {
    let old_pointer = builder.values.ids(model)[0];
    let (_, indices) = path_of(builder, old_pointer);
    let pointer = builder.access_chain(variable, &indices);
    let loaded = builder.load(pointer);
    if (builder.values[model].flags | builder.values[old_pointer].flags).contains(Flags::NON_UNIFORM) {
        builder.mark_non_uniform(pointer);
        builder.mark_non_uniform(loaded);
    }
    loaded
}

/// The variable that an instruction loads one descriptor from.
fn loaded_variable(module: &Module, inst: Value) -> Option<Value> {
    let [pointer] = module.values.operands_of(inst, Op::Load)?;
    let ty = module.values.ty(inst);
    if module.types.innermost_element(ty) == ty { Some(module.root_of(pointer)) } else { None }
}

/// Drops the chains into some variables, and the loads from them, that nothing uses any more.
fn sweep(module: &mut Module, heirs: &FxHashMap<Value, Vec<Value>>) -> Result<()> {
    crate::dce::Sweeper::default().run(module, &mut Default::default())?;
    exchange(module, heirs)
}

pub(super) fn split(module: &mut Module) -> Result<()> {
    let mut heirs = FxHashMap::default();
    for (variable, pointee) in descriptor_variables(module) {
        let TypeKind::SampledImage { image } = module.types.kind(module.types.innermost_element(pointee)) else {
            continue;
        };
        let sampler = module.types.intern(TypeKind::Sampler);
        let name = module.name_of(variable).to_owned();
        let parts = [(image, "image"), (sampler, "sampler")].map(|(element, role)| {
            let ty = with_element(module, pointee, element);
            let part = twin_of(module, variable, ty);
            if !name.is_empty() {
                module.name(part, &format!("{name}_{role}"));
            }
            part
        });
        heirs.insert(variable, parts.to_vec());
    }
    module.rewrite_instructions(|builder, inst| {
        let Some(parts) = loaded_variable(builder, inst).and_then(|variable| heirs.get(&variable)) else {
            return Ok(Some(inst));
        };
        let loaded = [0, 1].map(|part| load_from(builder, inst, parts[part]));
        Ok(Some(builder.emit(Op::SampledImage, builder.ty(inst), &loaded)))
    })?;
    sweep(module, &heirs)
}

pub(super) fn combine(module: &mut Module, slots: &[(u32, u32)]) -> Result<()> {
    let mut heirs = FxHashMap::default();
    let mut combined = FxHashMap::default();
    let mut samplers = FxHashMap::default();
    for (variable, pointee) in descriptor_variables(module) {
        let Some(slot) = slot_of(module, variable).filter(|slot| slots.contains(slot)) else { continue };
        let element = module.types.innermost_element(pointee);
        match module.types.kind(element) {
            TypeKind::Image(image) if image.sampled != 2 && image.dim != Dim::DimBuffer => {
                let element = module.types.intern(TypeKind::SampledImage { image: element });
                let ty = with_element(module, pointee, element);
                let twin = twin_of(module, variable, ty);
                heirs.insert(variable, vec![twin]);
                combined.insert(variable, twin);
            }
            TypeKind::Sampler => {
                heirs.insert(variable, Vec::new());
                samplers.insert(variable, slot);
            }
            _ => {}
        }
    }
    module.rewrite_instructions(|builder, inst| {
        if let Some(&twin) = loaded_variable(builder, inst).and_then(|variable| combined.get(&variable)) {
            let both = load_from(builder, inst, twin);
            return Ok(Some(builder.emit(Op::Image, builder.ty(inst), &[both])));
        }
        let Some([image, sampler]) = builder.values.operands_of(inst, Op::SampledImage) else { return Ok(Some(inst)) };
        let Some(&(set, binding)) = loaded_variable(builder, sampler).and_then(|variable| samplers.get(&variable))
        else {
            return Ok(Some(inst));
        };
        let both = builder.values.operands_of(image, Op::Image).map(|[both]| both);
        let is_partner = |&both: &Value| {
            let slot = loaded_variable(builder, both).and_then(|variable| slot_of(builder, variable));
            slot == Some((set, binding)) && builder.ty(both) == builder.ty(inst)
        };
        match both.filter(is_partner) {
            Some(both) => Ok(Some(both)),
            None => {
                Err(Error::unsupported(format!("the sampler at {set}:{binding} is used with an image from elsewhere")))
            }
        }
    })?;
    sweep(module, &heirs)
}
