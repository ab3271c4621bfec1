//! Mends the types that HLSL compilers leave wrong until legalization.
//!
//! They do not know the storage class or the layout behind a parameter or a local alias, so they write the usual ones.
//! Here each pointer gets the type that follows from its operands, and a value that is stored under another layout gets
//! a logical copy. The module is not verified yet, so what makes no sense is left for the verifier.

use relume_ir::analysis::Cfg;
use relume_ir::{Block, Function, Inst, Module, Op, Result, Type, TypeKind, Value};
use rustc_hash::FxHashSet;

pub(super) fn mend(module: &mut Module) -> Result<()> {
    let mut mender = Mender { alike: FxHashSet::default() };
    module.edit_each(|module, function| {
        let cfg = Cfg::of(function);
        for &block in cfg.order() {
            mend_parameters(module, function, &cfg, block);
            for inst in std::mem::take(&mut function[block].insts) {
                mender.instruction(module, &mut function[block].insts, inst);
            }
        }
        Ok(())
    })
}

/// A pointer that edges supply has the type that the first of them gives it.
fn mend_parameters(module: &mut Module, function: &Function, cfg: &Cfg, block: Block) {
    let Some(first) = cfg.predecessors(block).first() else { return };
    for (&parameter, &argument) in function[block].parameters.iter().zip(&first.edge(function).arguments) {
        if module.pointee_of(parameter).is_some() && module.pointee_of(argument).is_some() {
            module.values[parameter].ty = module.values.ty(argument);
        }
    }
}

struct Mender {
    /// Pairs of types that were found to differ in their layouts alone.
    alike: FxHashSet<(Type, Type)>,
}

impl Mender {
    fn instruction(&mut self, module: &mut Module, output: &mut Vec<Value>, inst: Value) {
        let declared = module.values.ty(inst);
        match (module.values.op(inst), module.values.copy_ids(inst).as_slice()) {
            (Op::AccessChain | Op::InBoundsAccessChain, &[base, ref indices @ ..]) => {
                module.values[inst].ty = chain_type(module, base, indices, declared).unwrap_or(declared);
            }
            (Op::CopyObject, &[source]) | (Op::Select, &[_, source, _])
                if module.pointee_of(source).is_some() && module.pointee_of(inst).is_some() =>
            {
                module.values[inst].ty = module.values.ty(source);
            }
            (Op::Load, &[pointer, ..]) if is_image(module, declared) => {
                if let Some((_, actual)) = module.pointee_of(pointer)
                    && is_image(module, actual)
                {
                    module.values[inst].ty = actual;
                }
            }
            // A local copy of an image is declared without the image's format.
            (Op::Store, &[variable, image, ..]) if is_image(module, module.values.ty(image)) => {
                if let Some((class, held)) = module.pointee_of(variable)
                    && module.values.op(variable) == Op::Variable
                    && is_image(module, held)
                {
                    module.values[variable].ty = module.types.pointer(class, module.values.ty(image));
                }
            }
            (Op::Load, &[pointer, ..]) => {
                if let Some((_, actual)) = module.pointee_of(pointer)
                    && self.needs_copy(module, actual, declared)
                {
                    // Its users expect the declared type, so the load becomes a copy of a load of the real one.
                    let load = module.values.duplicate(inst);
                    module.values[load].ty = actual;
                    module.values.rewrite(inst, Op::CopyLogical, &[load], &[]);
                    output.push(load);
                }
            }
            (Op::Store, &[pointer, stored, ..]) => {
                if let Some((_, wanted)) = module.pointee_of(pointer)
                    && self.needs_copy(module, module.values.ty(stored), wanted)
                {
                    let copy = Inst { location: module.values[inst].location, ..Inst::new(Op::CopyLogical, wanted) };
                    let copy = module.values.add(copy, &[stored], &[]);
                    module.values.ids_mut(inst)[1] = copy;
                    output.push(copy);
                }
            }
            _ => {}
        }
        output.push(inst);
    }

    fn needs_copy(&mut self, module: &Module, one: Type, other: Type) -> bool {
        one != other && self.match_logically(module, one, other)
    }

    fn match_logically(&mut self, module: &Module, one: Type, other: Type) -> bool {
        if one == other || self.alike.contains(&(one, other)) {
            return true;
        }
        let types = &module.types;
        let is_alike = match (types.kind(one), types.kind(other)) {
            (TypeKind::Array { element, .. }, TypeKind::Array { element: other_element, .. }) => {
                module.part_count(one) == module.part_count(other)
                    && self.match_logically(module, element, other_element)
            }
            (TypeKind::Struct { count, .. }, TypeKind::Struct { count: other_count, .. }) => {
                let mut pairs = types.members(one).iter().zip(types.members(other));
                count == other_count && pairs.all(|(member, other)| self.match_logically(module, member.ty, other.ty))
            }
            _ => false,
        };
        if is_alike {
            self.alike.insert((one, other));
        }
        is_alike
    }
}

fn is_image(module: &Module, ty: Type) -> bool {
    matches!(module.types.kind(ty), TypeKind::Image(_))
}

fn chain_type(module: &mut Module, base: Value, indices: &[Value], declared: Type) -> Option<Type> {
    let (class, mut pointee) = module.pointee_of(base)?;
    for &index in indices {
        pointee = module.types.part(pointee, module.values.bits(index).unwrap_or(0) as u32)?;
    }
    let is_right = module.types.pointee(declared)? == (class, pointee);
    Some(if is_right { declared } else { module.types.pointer(class, pointee) })
}
