//! Waves of which only the first lanes exist: one vertex, or one quad of pixels.
//!
//! The hardware packs vertices and quads into waves as it likes, and these are among the waves that it makes. Code
//! that reduces over a wave still enables the absent lanes, gives them a neutral value and reads them. So what an
//! absent lane holds is computed by the present ones, from the operations that made it. After [`confine`], no
//! operation looks beyond the present lanes.

use relume_ir::analysis::{Flow, Table};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Function, Module, Op, PrivateOp, Result, Type, Value, ValueList, Values};
use relume_lift::wave::Wave;
use rustc_hash::FxHashMap;

use super::{bit_of_lane, pattern};
use crate::api::Stage;
use crate::liveness::live_values;
use crate::private::Private;
use crate::shader::{QUAD_SIZE, WAVE_SIZE};
use crate::words::Words;

/// How long a chain of operations an absent lane may compute.
const MAX_DEPTH: u32 = 128;
/// How many operations absent lanes may compute in all.
const MAX_OPERATIONS: usize = 1 << 18;
/// How often a guess about the loops may be corrected before nothing is guessed.
const MAX_SWEEPS: usize = 64;

/// What every absent lane is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Absent {
    /// What the present lanes hold, all alike.
    is_common: bool,
    /// Zero, which also stands for a register that nothing wrote.
    is_zero: bool,
}

const COMMON: Absent = Absent { is_common: true, is_zero: false };
const ZERO: Absent = Absent { is_common: false, is_zero: true };
const VARYING: Absent = Absent { is_common: false, is_zero: false };

struct Confinement {
    present: u32,
    absent: Table<Value, Absent>,
    /// The values of single lanes that the current block has computed, by value and lane.
    computed: FxHashMap<(Value, Value), Option<Value>>,
    operations: usize,
}

pub fn confine(stage: Stage, module: &mut Module, function: &mut Function, flow: &mut Flow) -> Result<()> {
    flow.compute(function);
    let is_live = live_values(&module.values, function, &flow.cfg, |_| None);
    let present = if stage == Stage::Fragment { QUAD_SIZE } else { 1 };
    let absent = survey(&module.values, function, flow);
    let mut confinement = Confinement { present, absent, computed: FxHashMap::default(), operations: MAX_OPERATIONS };
    // Later operations look through earlier ones, so all stay as they are until the end.
    let mut replacements = Vec::new();
    for &block in flow.cfg.order() {
        let mut builder = Builder::new(module, function, block);
        confinement.computed = FxHashMap::default();
        for inst in std::mem::take(&mut builder.function[block].insts) {
            builder.location = builder.values[inst].location;
            match Private::of(&builder.values, inst) {
                Some(private) if private == Private::Covered || (private.crosses_lanes() && is_live[inst]) => {
                    let ty = builder.ty(inst);
                    let lowered = confinement.lower(&mut builder, private, inst);
                    let lowered = lowered.unwrap_or_else(|| Private::Unknowable.emit(&mut builder, ty, &[], &[]));
                    replacements.push((inst, lowered));
                }
                _ => builder.function[block].insts.push(inst),
            }
        }
        builder.check_size()?;
    }
    for (old, new) in replacements {
        module.values.replace(old, new);
    }
    function.resolve_aliases(&mut module.values);
    Ok(())
}

/// Finds what absent lanes hold of each value. It starts from the best guess, and corrects that round the loops.
fn survey(values: &Values, function: &Function, flow: &Flow) -> Table<Value, Absent> {
    let mut table = Table::filled(values.count(), Absent { is_common: true, is_zero: true });
    for sweep in 0.. {
        let mut has_changed = false;
        for &block in flow.cfg.order() {
            for (slot, &parameter) in function[block].parameters.iter().enumerate() {
                let arguments = flow.cfg.predecessors(block).iter().map(|from| from.edge(function).arguments[slot]);
                let met = arguments.map(|argument| look_up(values, &table, argument)).reduce(Absent::meet);
                let met = match met {
                    Some(met) if sweep < MAX_SWEEPS => met,
                    _ => VARYING,
                };
                has_changed |= table[parameter] != met;
                table[parameter] = met;
            }
            for &inst in &function[block].insts {
                table[inst] = transfer(values, &table, inst);
            }
        }
        if !has_changed && sweep > 0 {
            break;
        }
    }
    table
}

impl Absent {
    fn meet(self, other: Self) -> Self {
        Self { is_common: self.is_common && other.is_common, is_zero: self.is_zero && other.is_zero }
    }
}

fn look_up(values: &Values, table: &Table<Value, Absent>, value: Value) -> Absent {
    if values[value].is_global() { Absent { is_zero: values.bits(value) == Some(0), ..COMMON } } else { table[value] }
}

fn transfer(values: &Values, table: &Table<Value, Absent>, inst: Value) -> Absent {
    use Private::*;
    let ids = values.ids(inst);
    let operand = |slot: usize| look_up(values, table, ids[slot]);
    if Wave::Lane.matches(values, inst) {
        return VARYING;
    }
    let is_zero = match (Private::of(values, inst), values.op(inst)) {
        (Some(UserData | ScalarLoad | ScalarBufferLoad | Ballot | AnyLane | ReadLane | FirstLane), _) => return COMMON,
        (Some(Covered | Private::BuiltIn | Barycentric | Ancillary), _) => return ZERO,
        (Some(LaneBit | Swizzle | Read | Write | Coefficient), _) => return VARYING,
        (Some(WholeQuad), _) | (_, Op::Bitcast) => operand(0).is_zero,
        (_, Op::LogicalAnd) => operand(0).is_zero || operand(1).is_zero,
        (_, Op::LogicalOr | Op::LogicalNotEqual) => operand(0).is_zero && operand(1).is_zero,
        (_, Op::Select) => operand(2).is_zero && (operand(0).is_zero || operand(1).is_zero),
        _ => false,
    };
    Absent { is_common: (0..ids.len()).all(|slot| operand(slot).is_common), is_zero }
}

impl Confinement {
    /// It gives `None` if the result depends on something that an absent lane cannot be said to hold.
    fn lower(&mut self, builder: &mut Builder, private: Private, op: Value) -> Option<Value> {
        let ids = builder.values.copy_ids(op);
        let literal = builder.values.literals(op).get(1).copied().unwrap_or(0);
        if private == Private::Covered {
            return Some(self.covered(builder));
        }
        let absent = look_up(&builder.values, &self.absent, ids[0]);
        Some(match private {
            Private::WholeQuad if Private::of(&builder.values, ids[0]) == Some(Private::Covered) => builder.bool(true),
            Private::WholeQuad => self.among_present(builder, private, &ids),
            Private::AnyLane | Private::FirstLane | Private::ReadLane if absent.is_common => ids[0],
            Private::AnyLane => {
                let [low, high] = [self.absent_bits(builder, ids[0], 0)?, self.absent_bits(builder, ids[0], 1)?];
                let bits = builder.or(low, high);
                let present = self.among_present(builder, private, &ids);
                let has_absent = builder.compare(Op::INotEqual, bits, 0);
                builder.either(present, has_absent)
            }
            Private::Ballot => {
                let present = private.emit(builder, Type::U32, &ids, &[literal]);
                let absent = self.absent_bits(builder, ids[0], literal)?;
                builder.or(present, absent)
            }
            Private::FirstLane
                if look_up(&builder.values, &self.absent, ids[1]).is_zero || builder.values.is_constant(ids[1]) =>
            {
                self.among_present(builder, private, &ids)
            }
            Private::ReadLane => self.in_lane(builder, ids[0], ids[1], MAX_DEPTH)?,
            Private::Swizzle => self.swizzle(builder, ids[0], literal)?,
            _ => return None,
        })
    }

    fn covered(&self, builder: &mut Builder) -> Value {
        if self.present == 1 {
            return builder.bool(true);
        }
        let is_helper = Private::BuiltIn.emit(builder, Type::BOOL, &[], &[BuiltIn::HelperInvocation as u32, 0]);
        builder.not(is_helper)
    }

    /// An operation that gives its first operand in a wave of one lane.
    fn among_present(&self, builder: &mut Builder, private: Private, ids: &[Value]) -> Value {
        if self.present == 1 { ids[0] } else { private.emit(builder, builder.ty(ids[0]), ids, &[]) }
    }

    /// The bits of the absent lanes in one half of a mask.
    fn absent_bits(&mut self, builder: &mut Builder, mask: Value, half: u32) -> Option<Value> {
        let absent = look_up(&builder.values, &self.absent, mask);
        let first = if half == 0 { self.present } else { 0 };
        if absent.is_zero {
            return Some(builder.u32(0));
        } else if absent.is_common {
            return Some(builder.choose(mask, u32::MAX << first, 0));
        }
        let mut bits = builder.u32(0);
        for position in first..WAVE_SIZE / 2 {
            let lane = builder.u32(32 * half + position);
            let is_set = self.in_absent_lane(builder, mask, lane, MAX_DEPTH)?;
            let bit = builder.choose(is_set, 1u32 << position, 0);
            bits = builder.or(bits, bit);
        }
        Some(bits)
    }

    fn swizzle(&mut self, builder: &mut Builder, word: Value, pattern: u32) -> Option<Value> {
        let source = |lane| {
            let lane = builder.u32(lane);
            pattern::source(builder, lane, pattern)
        };
        let sources: ValueList = (0..self.present).map(source).collect();
        if self.present == QUAD_SIZE && sources.iter().all(|&lane| builder.values.bits(lane) < Some(QUAD_SIZE.into())) {
            return Some(Private::Swizzle.emit(builder, builder.ty(word), &[word], &[pattern]));
        }
        let own = Wave::Lane.read(builder);
        let mut result = self.in_lane(builder, word, sources[0], MAX_DEPTH)?;
        for lane in 1..self.present {
            let read = self.in_lane(builder, word, sources[lane as usize], MAX_DEPTH)?;
            let is_reader = builder.compare(Op::IEqual, own, lane);
            result = builder.choose(is_reader, read, result);
        }
        Some(result)
    }

    /// What any lane holds of a value. All present lanes agree on `lane`.
    fn in_lane(&mut self, builder: &mut Builder, value: Value, lane: Value, depth: u32) -> Option<Value> {
        let is_present = builder.compare(Op::ULessThan, lane, self.present);
        let present = |builder: &mut Builder| self.among_present(builder, Private::ReadLane, &[value, lane]);
        match builder.values.bits(is_present) {
            Some(1) => Some(present(builder)),
            Some(_) => self.in_absent_lane(builder, value, lane, depth),
            None => {
                let present = present(builder);
                let absent = self.in_absent_lane(builder, value, lane, depth)?;
                Some(builder.choose(is_present, present, absent))
            }
        }
    }

    fn in_absent_lane(&mut self, builder: &mut Builder, value: Value, lane: Value, depth: u32) -> Option<Value> {
        let absent = look_up(&builder.values, &self.absent, value);
        let ty = builder.ty(value);
        if absent.is_zero {
            return Some(builder.zero(ty));
        } else if absent.is_common {
            return Some(value);
        } else if let Some(&known) = self.computed.get(&(value, lane)) {
            return known;
        }
        self.operations = self.operations.checked_sub(1)?;
        let computed = self.recompute(builder, value, lane, depth.checked_sub(1)?);
        self.computed.insert((value, lane), computed);
        computed
    }

    fn recompute(&mut self, builder: &mut Builder, value: Value, lane: Value, depth: u32) -> Option<Value> {
        let inst = builder.values[value];
        let mut ids = builder.values.copy_ids(value);
        let literals = builder.values.literals(value).to_vec();
        match Private::of(&builder.values, value) {
            None if Wave::Lane.matches(&builder.values, value) => return Some(lane),
            Some(Private::LaneBit) => return Some(bit_of_lane(builder, [ids[0], ids[1]], lane)),
            Some(Private::Swizzle) => {
                let source = pattern::source(builder, lane, literals[1]);
                return self.in_lane(builder, ids[0], source, depth);
            }
            Some(_) => return None,
            None if inst.op == Op::Parameter => return None,
            None => {}
        }
        for slot in 0..ids.len() {
            ids[slot] = self.in_absent_lane(builder, ids[slot], lane, depth)?;
            if let (Op::Select, 0, Some(truth)) = (inst.op, slot, builder.values.bits(ids[0])) {
                return self.in_absent_lane(builder, ids[2 - truth as usize], lane, depth);
            }
        }
        Some(builder.append(inst, &ids, &literals))
    }
}
