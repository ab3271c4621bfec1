//! Removes what nothing observable depends on.
//!
//! Marking starts at effects and terminators and follows operands, for each component of a vector apart. A store
//! to a variable of the function is live only once something live reads that variable.

use relume_ir::analysis::{Cfg, Table, Volatility};
use relume_ir::fold::UNDEFINED_LANE;
use relume_ir::spirv::StorageClass;
use relume_ir::{Access, Block, Function, Module, Op, Result, Value};

/// A set of components. A value that is no vector has all or none.
type Lanes = u16;
const ALL: Lanes = Lanes::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    lanes: Lanes,
    /// For a parameter, its place in `parameters`. For a variable, its last store in `stores`, counted from 1.
    link: u32,
}

#[derive(Debug, Default)]
pub struct Sweeper {
    marks: Table<Value, Mark>,
    pending: Vec<Value>,
    parameters: Vec<(Block, usize)>,
    /// Stores that wait for their variable, each with the link to the one before.
    stores: Vec<(Value, u32)>,
}

impl Sweeper {
    #[inline(never)]
    pub fn run(&mut self, module: &mut Module, cfg: &mut Cfg) -> Result<()> {
        self.marks.reset(module.values.count(), Mark::default());
        let volatility = Volatility::of(module);
        module.edit_each(|module, function| {
            self.mark_roots(module, function, &volatility);
            if !self.parameters.is_empty() {
                cfg.compute(function);
            }
            while let Some(value) = self.pending.pop() {
                self.mark_operands(module, function, cfg, value);
            }
            self.sweep(module, function);
            Ok(())
        })
    }

    #[inline]
    fn mark(&mut self, value: Value, lanes: Lanes) {
        let mark = &mut self.marks[value];
        if lanes & !mark.lanes != 0 {
            mark.lanes |= lanes;
            self.pending.push(value);
        }
    }

    fn is_live(&self, value: Value) -> bool {
        self.marks.get(value).is_none_or(|mark| mark.lanes != 0)
    }

    fn mark_roots(&mut self, module: &Module, function: &Function, volatility: &Volatility) {
        self.parameters.clear();
        self.stores.clear();
        for (block, data) in function.blocks.iter() {
            // The function's own parameters have no arguments to keep alive.
            if block != Block::ENTRY {
                for (index, &parameter) in data.parameters.iter().enumerate() {
                    self.parameters.push((block, index));
                    self.marks[parameter].link = self.parameters.len() as u32;
                }
            }
            if let Some(operand) = data.terminator.operand() {
                self.mark(operand, ALL);
            }
            for &inst in data.insts.iter().filter(|&&inst| is_observable(module, volatility, inst)) {
                match local_written_by(module, inst) {
                    _ if stores_nothing(module, inst) => {}
                    Some(local) => {
                        self.stores.push((inst, self.marks[local].link));
                        self.marks[local].link = self.stores.len() as u32;
                    }
                    None => self.mark(inst, ALL),
                }
            }
        }
    }

    fn mark_operands(&mut self, module: &Module, function: &Function, cfg: &Cfg, value: Value) {
        let inst = &module.values[value];
        let Mark { lanes, mut link } = self.marks[value];
        match inst.op {
            _ if inst.is_global() => {}
            Op::Parameter if link != 0 => {
                let (block, index) = self.parameters[link as usize - 1];
                for edge in cfg.predecessors(block).iter() {
                    self.mark(edge.edge(function).arguments[index], lanes);
                }
            }
            Op::Variable => {
                while link != 0 {
                    let (store, earlier) = self.stores[link as usize - 1];
                    self.mark(store, ALL);
                    link = earlier;
                }
            }

            Op::CompositeExtract => {
                let composite = module.values.ids(value)[0];
                let is_of_vector = module.types.is_vector(module.values.ty(composite));
                match *module.values.literals(value) {
                    [lane] if is_of_vector => self.mark(composite, 1 << lane),
                    _ => self.mark(composite, ALL),
                }
            }
            _ if module.types.is_vector(inst.ty) && (lanes != ALL || may_skip_lanes(inst.op)) => {
                for_each_demand(module, value, lanes, |operand, lanes| self.mark(operand, lanes))
            }
            _ => module.values.ids(value).iter().for_each(|&id| self.mark(id, ALL)),
        }
    }

    fn sweep(&mut self, module: &mut Module, function: &mut Function) {
        function.locals.retain(|&local| self.is_live(local));
        if !self.parameters.is_empty() {
            function.retain_parameters(|parameter| self.is_live(parameter));
        }
        let mut has_aliases = false;
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| self.is_live(inst) || module.values.op(inst).is_marker());
            for &inst in block.insts.iter() {
                has_aliases |= self.drop_dead_operands(module, inst);
            }
        }
        if has_aliases {
            function.resolve_aliases(&mut module.values);
        }
    }

    /// A vector may be live while what it is made of is not. Tells whether the instruction became an alias.
    fn drop_dead_operands(&self, module: &mut Module, inst: Value) -> bool {
        let op = module.values.op(inst);
        if !matches!(op, Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle) {
            return false;
        }
        let lanes = self.marks[inst].lanes;
        if op == Op::CompositeConstruct && lanes == ALL {
            return false;
        }
        let mut slot = 0;
        let mut unused = smallvec::SmallVec::<[usize; 4]>::new();
        for_each_demand(module, inst, lanes, |_, lanes| {
            if lanes == 0 {
                unused.push(slot);
            }
            slot += 1;
        });
        if op == Op::CompositeInsert && unused.contains(&0) {
            module.values.replace(inst, module.values.ids(inst)[1]);
            return true;
        }
        for slot in unused {
            let operand = module.values.ids(inst)[slot];
            if !self.is_live(operand) && !module.values[operand].is_global() {
                module.values.ids_mut(inst)[slot] = module.undef(module.values.ty(operand));
            }
        }
        false
    }
}

/// Whether an operation can do without some components of its operands, even where all of its own are needed.
fn may_skip_lanes(op: Op) -> bool {
    matches!(op, Op::CompositeInsert | Op::VectorShuffle)
}

fn is_observable(module: &Module, volatility: &Volatility, inst: Value) -> bool {
    match module.values.op(inst) {
        Op::Load => volatility.applies_to(module, inst),
        op => op.effects().is_observable(),
    }
}

/// Whatever a local variable or an output holds already is as good as an undefined value.
fn stores_nothing(module: &Module, inst: Value) -> bool {
    let Some([pointer, stored]) = module.values.operands_of(inst, Op::Store) else { return false };
    module.values.is_undef(stored)
        && matches!(module.storage_class(pointer), Some(StorageClass::Function | StorageClass::Output))
}

/// The variable of the function that an instruction writes, if that is all it does.
fn local_written_by(module: &Module, inst: Value) -> Option<Value> {
    let op = module.values.op(inst);
    if op.effects().writes != Access::Pointer || op.has_result() {
        return None;
    }
    let root = module.root_of(*module.values.ids(inst).first()?);
    let is_local = module.values.op(root) == Op::Variable && module.storage_class(root) == Some(StorageClass::Function);
    if is_local { Some(root) } else { None }
}

/// Calls `demand` for each operand in turn, with the components of it that these components of the result need.
#[inline]
fn for_each_demand(module: &Module, value: Value, lanes: Lanes, mut demand: impl FnMut(Value, Lanes)) {
    let values = &module.values;
    let types = &module.types;
    let inst = &values[value];
    let ids = values.ids(value);
    let width = |value: Value| types.shape(values.ty(value)).map_or(1, |shape| u32::from(shape.lanes));
    let all_if = |is_needed: bool| if is_needed { ALL } else { 0 };
    let has_shape = |&id: &Value| types.shape(values.ty(id)).is_some();
    let is_vector = width(value) > 1 && (!types.has_foreign() || ids.iter().all(has_shape));
    match (inst.op, ids, values.literals(value)) {
        (Op::CompositeInsert, &[part, vector], &[lane]) if is_vector => {
            demand(part, all_if(lanes & 1 << lane != 0));
            demand(vector, lanes & low_lanes(width(value)) & !(1 << lane));
        }
        (Op::VectorShuffle, &[first, second], picks) if is_vector => {
            let needed =
                picks.iter().enumerate().filter(|&(lane, &pick)| lanes & 1 << lane != 0 && pick != UNDEFINED_LANE);
            let picked = needed.fold(0u32, |picked, (_, &pick)| picked | 1 << pick);
            demand(first, picked as Lanes & low_lanes(width(first)));
            demand(second, (picked >> width(first)) as Lanes);
        }
        (Op::CompositeConstruct, ..) if is_vector => {
            let mut rest = u32::from(lanes);
            for &part in ids {
                let own = rest as Lanes & low_lanes(width(part));
                demand(part, if width(part) == 1 { all_if(own != 0) } else { own });
                rest >>= width(part);
            }
        }
        (op, ..)
            if is_vector
                && op.effects().speculatable
                && (op.signature().is_some() || matches!(op, Op::Select | Op::VectorTimesScalar)) =>
        {
            for &id in ids.iter() {
                demand(id, if width(id) > 1 { lanes } else { ALL });
            }
        }
        _ => ids.iter().for_each(|&id| demand(id, ALL)),
    }
}

fn low_lanes(count: u32) -> Lanes {
    ((1u32 << count) - 1) as Lanes
}
