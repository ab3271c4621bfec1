//! Clears the suspicion from scalars that a detour writes and leaves as they were: those that it only copies to and
//! fro, and those that each trip of a loop computes again from the same operands.
//!
//! Values get the same number if they are equal on every path, by Simpson's optimistic iteration ("Value-Driven
//! Redundancy Elimination", 1996). It runs on the control flow of the whole wave, before any edge is dropped.

use relume_ir::analysis::{Flow, Table};
use relume_ir::{Block, Function, Op, PrivateOp, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lift::Suspect;

use crate::private::Private;

/// How often the numbers may be corrected round the loops. Then all suspects stay.
const MAX_SWEEPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Number {
    /// The first value that has it.
    leader: Value,
    /// The last block whose running may change it.
    source: Block,
}

/// Replaces each suspect by its register, if that is the same after the detour. The others become poison.
pub fn clear_suspects(
    values: &mut Values,
    function: &mut Function,
    flow: &Flow,
    suspects: &[Suspect],
    is_live: &Table<Value, bool>,
) {
    if suspects.is_empty() {
        return;
    }
    let mut numbers = None;
    if suspects.iter().any(|suspect| is_live[suspect.value]) {
        numbers = number(values, function, flow);
    }
    let is_unchanged = |suspect: &Suspect| {
        let Some(numbers) = &numbers else { return false };
        let [before, after] = [suspect.value, suspect.at_end].map(|value| number_of(values, numbers, value));
        let is_stable = |source: Block| match suspect.earliest {
            Some(earliest) => source != earliest && flow.dominators.dominates(source, earliest),
            None => true,
        };
        before.is_some_and(|number| before == after && is_stable(number.source))
    };
    let verdicts: Vec<bool> = suspects.iter().map(is_unchanged).collect();
    for (suspect, is_unchanged) in suspects.iter().zip(verdicts) {
        if is_unchanged {
            values.replace(suspect.value, values.ids(suspect.value)[0]);
        } else {
            Private::Poison.rewrite(values, suspect.value, &[], &[]);
        }
    }
    function.resolve_aliases(values);
}

fn number_of(values: &Values, numbers: &Table<Value, Option<Number>>, value: Value) -> Option<Number> {
    let value = values.resolve(value);
    if values[value].is_global() { Some(Number { leader: value, source: Block::ENTRY }) } else { numbers[value] }
}

fn number(values: &Values, function: &Function, flow: &Flow) -> Option<Table<Value, Option<Number>>> {
    let mut numbers = Table::filled(values.count(), None);
    for _ in 0..MAX_SWEEPS {
        let mut expressions = FxHashMap::default();
        let mut has_changed = false;
        for &block in flow.cfg.order() {
            for (slot, &parameter) in function[block].parameters.iter().enumerate() {
                let arguments = flow.cfg.predecessors(block).iter().map(|from| from.edge(function).arguments[slot]);
                let mut known = arguments.filter_map(|argument| number_of(values, &numbers, argument));
                let own = Number { leader: parameter, source: block };
                let first = known.next().unwrap_or(own);
                let number = Some(if known.all(|other| other == first) { first } else { own });
                has_changed |= numbers[parameter] != number;
                numbers[parameter] = number;
            }
            for &inst in &function[block].insts {
                let own = Number { leader: inst, source: block };
                let operands: Option<SmallVec<[Number; 5]>> = if is_scalar_function(values, inst) {
                    values.ids(inst).iter().map(|&id| number_of(values, &numbers, id)).collect()
                } else {
                    None
                };
                numbers[inst] = Some(match operands {
                    Some(operands) if Private::Suspect.matches(values, inst) => operands[0],
                    Some(operands) => {
                        let sources = operands.iter().map(|operand| operand.source);
                        let source = sources.max_by_key(|&source| flow.cfg.rank(source)).unwrap_or(Block::ENTRY);
                        let leaders: SmallVec<[Value; 5]> = operands.iter().map(|operand| operand.leader).collect();
                        let key = (values.op(inst), values.ty(inst), leaders, values.literals(inst));
                        *expressions.entry(key).or_insert(Number { leader: inst, source })
                    }
                    None => own,
                });
            }
        }
        if !has_changed {
            return Some(numbers);
        }
    }
    None
}

/// Whether an operation gives the same whenever its operands are the same, in whichever lanes are active.
fn is_scalar_function(values: &Values, inst: Value) -> bool {
    use Private::*;
    let op = values.op(inst);
    op.signature().is_some()
        || matches!(op, Op::Select | Op::Bitcast | Op::BitFieldUExtract | Op::BitFieldSExtract)
        || matches!(Private::of(values, inst), Some(Suspect | UserData | ScalarLoad | ScalarBufferLoad | BuiltIn))
}
