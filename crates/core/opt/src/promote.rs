//! Splits the variables of a function into their parts and turns the parts into SSA values, in one pass.
//!
//! [`parts`] looks at every access and splits a variable only as far as constant indices go into it. A part that is
//! indexed at run time or whose address escapes stays in memory, as a variable of its own. Every other part becomes
//! a variable of the SSA constructor. Vectors are never split.

mod parts;
mod watchers;

use relume_ir::analysis::Flow;
use relume_ir::spirv::StorageClass;
use relume_ir::{
    Builder, Flags, Function, Initial, Inst, Module, Op, Result, Symbol, Type, Value, ValueList, Variables,
};

use parts::{Home, PartId, Parts, Place};
use watchers::Watchers;

/// The edges of a function may carry this many arguments, plus a multiple of its instructions. Beyond that, variables
/// that meet on many edges stay in memory.
const FREE_ARGUMENTS: usize = 16 << 10;
const ARGUMENTS_PER_INST: usize = 4;

#[derive(Debug, Default)]
pub struct Promoter {
    parts: Parts,
    variables: Variables,
    watchers: Watchers,
}

impl Promoter {
    /// Tells whether anything was promoted. It leaves aliases for `simplify` to resolve.
    #[inline(never)]
    pub fn run(&mut self, module: &mut Module, function: &mut Function, flow: &mut Flow) -> Result<bool> {
        if function.locals.is_empty() {
            return Ok(false);
        }
        split_copies(module, function);
        flow.compute(function);
        let has_work = self.parts.analyse(module, function, &flow.cfg);
        if !has_work {
            return Ok(false);
        }
        let budget = spare_arguments(module, function);
        self.variables.clear();
        for (root, local) in std::mem::take(&mut function.locals).into_iter().enumerate() {
            self.settle(module, function, local, root as PartId, module.values.ids(local).first().copied());
        }
        self.watchers = Watchers::collect(module, function, &self.parts);
        let mut builder = Builder::new(module, function, relume_ir::Block::ENTRY);
        for &block in flow.cfg.order() {
            builder.block = block;
            let insts = std::mem::take(&mut builder.function[block].insts);
            builder.function[block].insts.reserve(insts.len());
            for inst in insts {
                self.rewrite(&mut builder, inst);
            }
            builder.check_size()?;
        }
        self.variables.place_parameters_within(module, function, flow, budget)?;
        self.watchers.mark_joins(module, function, self.variables.parameters());
        Ok(true)
    }

    /// Gives a part and everything in it a home.
    fn settle(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        local: Value,
        id: PartId,
        initializer: Option<Value>,
    ) {
        let part = self.parts[id];
        self.parts[id].home = if part.stays_in_memory {
            let variable =
                if part.is_root { local } else { module.new_variable(StorageClass::Function, part.ty, initializer) };
            if let Some(constant) = part.constant_content() {
                module.values.rewrite(variable, Op::Variable, &[constant], &[StorageClass::Function as u32]);
            }
            module.values.inherit_name(variable, local);
            function.locals.push(variable);
            Home::Memory(variable)
        } else if part.children.is_some() {
            for (index, child) in (0..).zip(part.child_ids()) {
                let initializer = initializer.and_then(|whole| parts::constant_part(module, whole, index));
                self.settle(module, function, local, child, initializer);
            }
            Home::Split
        } else {
            let initial = initializer.map_or(Initial::Undefined, Initial::Value);
            let name = if part.is_root { module.values.name(local) } else { Symbol::NONE };
            Home::Register(self.variables.declare_like(&module.values, local, part.ty, initial), name)
        };
    }

    fn rewrite(&mut self, builder: &mut Builder, inst: Value) {
        let place = builder.values.ids(inst).first().and_then(|&pointer| self.parts.place(pointer));
        builder.location = builder.values[inst].location;
        let is_gone = match (builder.values.op(inst), place) {
            (Op::AccessChain | Op::InBoundsAccessChain, Some(base)) => self.rewrite_chain(builder, inst, base),
            (Op::Load, Some(place)) if self.is_promoted(place) => {
                let value = self.load(builder, place);
                builder.values.replace(inst, value);
                true
            }
            (Op::Store, Some(place)) if self.is_promoted(place) => {
                self.store(builder, place, builder.values.resolve(builder.values.ids(inst)[1]));
                true
            }
            (Op::Store, Some(Place::Whole(id))) => self.is_initializer(id),
            _ => false,
        };
        if !is_gone {
            builder.function[builder.block].insts.push(inst);
        }
    }

    fn is_promoted(&self, place: Place) -> bool {
        matches!(self.parts[place.part()].home, Home::Split | Home::Register(..))
    }

    /// Whether the stores to a part became its initializer.
    fn is_initializer(&self, id: PartId) -> bool {
        matches!(self.parts[id].home, Home::Memory(_)) && self.parts[id].constant_content().is_some()
    }

    /// Drops a chain that ends in a promoted part, and starts one that reaches memory at that variable.
    fn rewrite_chain(&mut self, builder: &mut Builder, chain: Value, base: Place) -> bool {
        if !self.is_promoted(base) {
            return false;
        }
        let mut id = base.part();
        let ids = builder.values.copy_ids(chain);
        for (position, &index) in ids.iter().enumerate().skip(1) {
            let Some(child) = self.parts[id].child(builder.values.bits(index)) else { break };
            id = child;
            let Home::Memory(variable) = self.parts[id].home else { continue };
            if position + 1 == ids.len() {
                builder.values.replace(chain, variable);
                return true;
            }
            let rest: ValueList = std::iter::once(variable).chain(ids[position + 1..].iter().copied()).collect();
            builder.values.rewrite(chain, Op::AccessChain, &rest, &[]);
            return false;
        }
        true
    }

    fn load(&mut self, builder: &mut Builder, place: Place) -> Value {
        let whole = self.read(builder, place.part());
        let Place::Lane(_, index) = place else { return whole };
        match builder.values.bits(index) {
            Some(lane) => builder.extract(whole, lane as u32),
            None => builder.emit(Op::VectorExtractDynamic, builder.types.component(builder.ty(whole)), &[whole, index]),
        }
    }

    fn store(&mut self, builder: &mut Builder, place: Place, mut value: Value) {
        if let Place::Lane(id, index) = place {
            let ty = self.parts[id].ty;
            let old = self.read(builder, id);
            value = match builder.values.bits(index) {
                Some(lane) => builder.emit_with(Op::CompositeInsert, ty, &[value, old], &[lane as u32]),
                None => builder.emit(Op::VectorInsertDynamic, ty, &[old, value, index]),
            };
        }
        self.write(builder, place.part(), value);
    }

    fn read(&mut self, builder: &mut Builder, id: PartId) -> Value {
        let part = self.parts[id];
        match part.home {
            Home::Register(variable, _) => {
                let value = self.variables.read(&mut builder.module.values, builder.block, variable);
                builder.values.resolve(value)
            }
            Home::Memory(variable) => builder.load(variable),
            Home::Split | Home::Covered => {
                let children: ValueList = part.child_ids().map(|child| self.read(builder, child)).collect();
                builder.emit(Op::CompositeConstruct, part.ty, &children)
            }
        }
    }

    fn write(&mut self, builder: &mut Builder, id: PartId, value: Value) {
        let part = self.parts[id];
        match part.home {
            Home::Register(variable, name) => {
                self.variables.write(builder.block, variable, value);
                if !self.watchers.is_empty() {
                    let markers = self.watchers.markers(builder.module, variable, value);
                    builder.function[builder.block].insts.extend(markers);
                }
                if !builder.values[value].is_global()
                    && builder.values.name(value) == Symbol::NONE
                    && is_meaningful(builder, name)
                {
                    builder.values.set_name(value, name);
                }
            }
            Home::Memory(variable) => builder.store(variable, value),
            Home::Split | Home::Covered => {
                for (index, child) in (0..).zip(part.child_ids()) {
                    let piece = builder.extract(value, index);
                    self.write(builder, child, piece);
                }
            }
        }
    }
}

fn spare_arguments(module: &Module, function: &Function) -> usize {
    let mut allowed = FREE_ARGUMENTS;
    let mut present = 0;
    for block in function.blocks.values() {
        allowed += ARGUMENTS_PER_INST * module.code_size(block);
        present += block.terminator.edges().iter().map(|edge| edge.arguments.len()).sum::<usize>();
    }
    allowed.saturating_sub(present)
}

/// glslang copies every argument through a variable called `param`.
fn is_meaningful(module: &Module, name: Symbol) -> bool {
    name != Symbol::NONE && &module.symbols[name] != "param"
}

/// Makes a load and a store of each plain copy to or from a variable of the function.
fn split_copies(module: &mut Module, function: &mut Function) {
    for block in function.blocks.values_mut() {
        if !block.insts.iter().any(|&inst| module.values.op(inst) == Op::CopyMemory) {
            continue;
        }
        for inst in std::mem::take(&mut block.insts) {
            if let Some((ty, [target, source])) = local_copy(module, inst) {
                let load = Inst { flags: Flags::empty(), ..module.values[inst].derive(Op::Load, ty) };
                let loaded = module.values.add(load, &[source], &[]);
                module.values.rewrite(inst, Op::Store, &[target, loaded], &[]);
                block.insts.push(loaded);
            }
            block.insts.push(inst);
        }
    }
}

/// The type and the two pointers of a plain copy to or from a variable of the function.
fn local_copy(module: &Module, inst: Value) -> Option<(Type, [Value; 2])> {
    let [target, source] = module.values.operands_of(inst, Op::CopyMemory)?;
    let (target_class, ty) = module.types.pointee(module.values.ty(target))?;
    let (source_class, source_ty) = module.types.pointee(module.values.ty(source))?;
    let is_plain = module.values.literals(inst).is_empty() && ty == source_ty;
    let is_local = [target_class, source_class].contains(&StorageClass::Function);
    if is_plain && is_local { Some((ty, [target, source])) } else { None }
}
