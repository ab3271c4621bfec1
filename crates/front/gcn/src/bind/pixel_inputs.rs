//! Which parts of its packed inputs a pixel shader really uses. Reading one that it does not would cost the host a
//! feature, or make it shade each sample.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Function, Module, Op, Place, PrivateOp, Value, Values};
use relume_lift::stage::Interface;

use crate::decode::Opcode;
use crate::private::Private;
use crate::shader::Shader;

/// The fields of the ancillary word: the built-in, its first bit and its width.
const ANCILLARY_FIELDS: [(BuiltIn, u32, u32); 2] = [(BuiltIn::SampleId, 8, 4), (BuiltIn::Layer, 16, 11)];
/// How often copies are followed round the loops.
const MAX_SWEEPS: usize = 4;

/// What a value is made of, if it only passes on others.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Content {
    may_be_ancillary: bool,
    is_barycentric: bool,
}

#[derive(Default)]
pub struct PixelInputs {
    /// The bits of the ancillary word that anything looks at.
    ancillary_bits: u32,
    /// Whether a barycentric is more than what a register held before some of its lanes were written.
    pub reads_barycentrics: bool,
}

impl PixelInputs {
    pub fn survey(
        shader: Shader,
        module: &Module,
        function: &Function,
        cfg: &Cfg,
        is_live: &Table<Value, bool>,
    ) -> Self {
        let values = &module.values;
        let is_input = |inst| matches!(Private::of(values, inst), Some(Private::Ancillary | Private::Barycentric));
        let mut inputs = Self::default();
        if !function.insts().any(|inst| is_live[inst] && is_input(inst)) {
            return inputs;
        }
        let mut contents = Table::filled(values.count(), Content::default());
        let is_settled = (0..MAX_SWEEPS).any(|_| !follow_copies(values, function, cfg, &mut contents));
        if !is_settled {
            inputs.ancillary_bits = u32::MAX;
        }
        for inst in function.insts().filter(|&inst| is_live[inst]) {
            let is_copy = matches!(values.op(inst), Op::Select | Op::Bitcast);
            let is_choice = values.op(inst) == Op::Select && is_guest_select(shader, module.place_of(inst));
            for &operand in values.ids(inst) {
                let content = contents[values.resolve(operand)];
                inputs.reads_barycentrics |= content.is_barycentric && (!is_copy || is_choice);
                if content.may_be_ancillary && !is_copy {
                    inputs.ancillary_bits |= bits_read(values, inst);
                }
            }
        }
        inputs
    }

    pub fn ancillary(&self, builder: &mut Builder, interface: &mut Interface) -> Value {
        let mut word = builder.u32(0);
        for (built_in, first_bit, width) in ANCILLARY_FIELDS {
            if self.ancillary_bits >> first_bit & ((1 << width) - 1) != 0 {
                let whole = interface.read(builder, built_in, 0);
                let field = builder.bit_field(whole, 0, width, false);
                let placed = builder.shl(field, first_bit);
                word = builder.or(word, placed);
            }
        }
        word
    }
}

/// Tells whether any parameter has changed.
fn follow_copies(values: &Values, function: &Function, cfg: &Cfg, contents: &mut Table<Value, Content>) -> bool {
    let either = |first: Content, second: Content| Content {
        may_be_ancillary: first.may_be_ancillary || second.may_be_ancillary,
        is_barycentric: first.is_barycentric && second.is_barycentric,
    };
    let mut has_changed = false;
    for &block in cfg.order() {
        for (slot, &parameter) in function[block].parameters.iter().enumerate() {
            let arguments =
                cfg.predecessors(block).iter().map(|from| values.resolve(from.edge(function).arguments[slot]));
            let content = arguments.map(|argument| contents[argument]).reduce(either).unwrap_or_default();
            has_changed |= contents[parameter] != content;
            contents[parameter] = content;
        }
        for &inst in &function[block].insts {
            let operand = |slot: usize| contents[values.resolve(values.ids(inst)[slot])];
            contents[inst] = match (values.op(inst), Private::of(values, inst)) {
                (Op::Bitcast, _) => operand(0),
                (Op::Select, _) => either(operand(1), operand(2)),
                (_, private) => Content {
                    may_be_ancillary: private == Some(Private::Ancillary),
                    is_barycentric: private == Some(Private::Barycentric),
                },
            };
        }
    }
    has_changed
}

/// Whether a select is the guest's own, and does not just keep what inactive lanes held.
fn is_guest_select(shader: Shader, place: Place) -> bool {
    let Place::Address(address) = place else { return false };
    let offset = address.wrapping_sub(shader.state.code_address) as u32;
    let instructions = &shader.program.instructions;
    let found = instructions.binary_search_by_key(&offset, |inst| inst.offset);
    found.is_ok_and(|index| instructions[index].opcode == Opcode::v_cndmask_b32)
}

/// The bits of its first operand that an operation may look at, if its others are constants.
fn bits_read(values: &Values, inst: Value) -> u32 {
    let constant = |slot: usize| values.ids(inst).get(slot).and_then(|&id| values.bits(id)).map(|bits| bits as u32);
    match (values.op(inst), constant(1), constant(2)) {
        (Op::BitwiseAnd, Some(mask), _) => mask,
        (Op::ShiftRightLogical | Op::ShiftRightArithmetic, Some(count), _) => u32::MAX.unbounded_shl(count),
        (Op::ShiftLeftLogical, Some(count), _) => u32::MAX.unbounded_shr(count),
        (Op::BitFieldUExtract | Op::BitFieldSExtract, Some(first), Some(width)) => {
            (!u32::MAX.unbounded_shl(width)).unbounded_shl(first)
        }
        _ => u32::MAX,
    }
}
