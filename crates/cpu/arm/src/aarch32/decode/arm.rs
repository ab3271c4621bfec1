//! The A32 encoding, apart from the coprocessors and AdvSIMD.

use super::{Word, barrier, branch, data, extract, hint, insert};
use crate::aarch32::operation::*;

pub fn unconditional(w: Word) -> Option<Operation> {
    Some(by_pattern! { w;
        "101. .... .... .... .... .... ...." => branch(w.signed_field(23, 0) << 2 | i32::from(w.bit(24)) << 1, true, true),
        "0101 0111 1111 1111 0000 0001 1111" => Operation::ClearExclusive,
        "0101 0111 1111 1111 0000 .... ...." => barrier(w)?,
        "010. ..01 .... 1111 .... .... ...." => Operation::Hint("pld"),
        "011. ..01 .... 1111 .... ...0 ...." => Operation::Hint("pld"),
        "0001 0000 ...0 0000 000. ..0. ...." => Operation::Hint("cps"),
    })
}

pub fn conditional(w: Word) -> Option<Operation> {
    let shifted = Operand::Shifted(w.r(0), Shift::decode(w.field(6, 5), w.field(11, 7)));
    let imm16 = w.r(16) << 12 | w.field(11, 0);
    Some(by_pattern! { w;
        "0000 .... .... .... .... 1001 ...." => multiply(w)?,
        "0001 1... .... .... 11.. 1001 ...." => atomic(w)?,
        "000. .... .... .... .... 1001 ...." => return None,
        "000. .... .... .... .... 1..1 ...." => extra_transfer(w)?,
        "0001 0..0 .... .... .... 1..0 ...." => multiply_halves(w),
        "0001 0..0 .... .... .... .... ...." => miscellaneous(w)?,
        "000. .... .... .... .... ...0 ...." => data_processing(w, shifted)?,
        "000. .... .... .... .... ...1 ...." => {
            data_processing(w, Operand::ShiftedByRegister { rm: w.r(0), kind: w.field(6, 5), rs: w.r(8) })?
        },
        "0011 0000 .... .... .... .... ...." => data(Alu::Mov, false, w.r(12), 0, Operand::Immediate(imm16)),
        "0011 0100 .... .... .... .... ...." => Operation::MoveTop { rd: w.r(12), immediate: imm16 },
        "0011 0010 0000 1111 0000 .... ...." => hint(w.field(7, 0)),
        "0011 0010 .... 1111 .... .... ...." => write_status(w, modified_immediate(w)),
        "0011 0..0 .... .... .... .... ...." => return None,
        "001. .... .... .... .... .... ...." => data_processing(w, modified_immediate(w))?,
        "010. .... .... .... .... .... ...." => transfer(w, Operand::Immediate(w.field(11, 0))),
        "011. .... .... .... .... ...0 ...." => transfer(w, shifted),
        "011. .... .... .... .... ...1 ...." => media(w)?,
        "100. .0.. .... .... .... .... ...." if w.field(15, 0) != 0 => Operation::Multiple {
            is_load: w.bit(20),
            rn: w.r(16),
            list: w.field(15, 0),
            increments: w.bit(23),
            is_before: w.bit(24),
            writes_back: w.bit(21),
        },
        "101. .... .... .... .... .... ...." => branch(w.signed_field(23, 0) << 2, w.bit(24), false),
        "1111 .... .... .... .... .... ...." => Operation::SupervisorCall(w.field(23, 0)),
    })
}

/// The manual's `A32ExpandImm_C`.
fn modified_immediate(w: Word) -> Operand {
    match 2 * w.r(8) {
        0 => Operand::Immediate(w.field(7, 0)),
        rotation => Operand::Rotated(w.field(7, 0).rotate_right(rotation)),
    }
}

fn data_processing(w: Word, operand: Operand) -> Option<Operation> {
    use Alu::*;
    let alu = [And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Tst, Teq, Cmp, Cmn, Orr, Mov, Bic, Mvn][w.r(21) as usize];
    let returns_from_exception = w.bit(20) && w.r(12) == PC && alu.has_result();
    if returns_from_exception { None } else { Some(data(alu, w.bit(20), w.r(12), w.r(16), operand)) }
}

fn write_status(w: Word, operand: Operand) -> Operation {
    Operation::WriteStatus { sets_nzcvq: w.bit(19), sets_ge: w.bit(18), operand }
}

fn miscellaneous(w: Word) -> Option<Operation> {
    let rd = w.r(12);
    let rn = w.r(16);
    let rm = w.r(0);
    Some(by_pattern! { w;
        "0001 0000 1111 .... 0000 0000 0000" => Operation::ReadStatus { rd },
        "0001 0010 .... 1111 0000 0000 ...." => write_status(w, Operand::register(rm)),
        "0001 0010 1111 1111 1111 00.. ...." if w.field(5, 4) != 0 => {
            Operation::BranchRegister { rm, links: w.field(5, 4) == 3 }
        },
        "0001 0110 1111 .... 1111 0001 ...." => Operation::Unary { kind: Unary::Clz, rd, rm },
        "0001 0..0 .... .... 00.0 0100 ...." if w.field(22, 21) != 3 => {
            Operation::Crc32 { is_castagnoli: w.bit(9), bits: 8 << w.field(22, 21), rd, rn, rm }
        },
        "0001 0..0 .... .... 0000 0101 ...." => {
            Operation::SaturatingAdd { subtracts: w.bit(21), doubles: w.bit(22), rd, rn, rm }
        },
        "0001 0010 .... .... .... 0111 ...." => Operation::Breakpoint(w.field(19, 8) << 4 | rm),
    })
}

/// All multiplications have their registers in the same places.
fn multiplication(w: Word, product: Product, accumulator: Accumulator) -> Operation {
    Operation::Multiply { product, accumulator, rd: w.r(16), rn: w.r(0), rm: w.r(8) }
}

fn multiply(w: Word) -> Option<Operation> {
    let ra = w.r(12);
    let sets_flags = w.bit(20);
    let accumulator = match w.field(23, 21) {
        0 => Accumulator::None,
        1 => Accumulator::Add(ra),
        2 | 3 if sets_flags => return None,
        2 => Accumulator::AddBoth(ra),
        3 => Accumulator::Subtract(ra),
        4 | 6 => Accumulator::Long(ra),
        _ => Accumulator::AddLong(ra),
    };
    Some(multiplication(w, Product::Words { signed: w.field(23, 22) == 3, sets_flags }, accumulator))
}

fn multiply_halves(w: Word) -> Operation {
    let ra = w.r(12);
    let halves = Product::Halves([w.bit(5), w.bit(6)]);
    let word_by_half = Product::WordByHalf { is_top: w.bit(6) };
    match w.field(22, 21) {
        0 => multiplication(w, halves, Accumulator::Add(ra)),
        1 if w.bit(5) => multiplication(w, word_by_half, Accumulator::None),
        1 => multiplication(w, word_by_half, Accumulator::Add(ra)),
        2 => multiplication(w, halves, Accumulator::AddLong(ra)),
        _ => multiplication(w, halves, Accumulator::None),
    }
}

fn atomic(w: Word) -> Option<Operation> {
    let is_load = w.bit(20);
    let is_exclusive = w.bit(9);
    let is_ordered = !w.bit(8);
    let bits = [32, 64, 8, 16][w.field(22, 21) as usize];
    let rt = if is_load { w.r(12) } else { w.r(0) };
    let is_pair_wrong = bits == 64 && (!is_exclusive || rt % 2 == 1);
    if is_pair_wrong || !(is_exclusive || is_ordered) {
        return None;
    }
    let rn = w.r(16);
    let status = w.r(12);
    Some(Operation::Atomic(Atomic { is_load, is_exclusive, is_ordered, bits, rt, rt2: rt + 1, rn, offset: 0, status }))
}

/// The unprivileged forms are the same as the others to user mode.
fn address(w: Word, offset: Operand) -> Address {
    Address { rn: w.r(16), offset, adds: w.bit(23), is_indexed: w.bit(24), writes_back: !w.bit(24) || w.bit(21) }
}

fn transfer(w: Word, offset: Operand) -> Operation {
    let bits = if w.bit(22) { 8 } else { 32 };
    Operation::Transfer { is_load: w.bit(20), bits, signed: false, rt: w.r(12), rt2: 0, address: address(w, offset) }
}

fn extra_transfer(w: Word) -> Option<Operation> {
    let offset = if w.bit(22) { Operand::Immediate(w.r(8) << 4 | w.r(0)) } else { Operand::register(w.r(0)) };
    let rt = w.r(12);
    let (is_load, bits, signed) = match (w.field(6, 5), w.bit(20)) {
        (1, is_load) => (is_load, 16, false),
        (2, true) => (true, 8, true),
        (_, true) => (true, 16, true),
        _ if rt % 2 == 1 || (!w.bit(24) && w.bit(21)) => return None,
        (kind, false) => (kind == 2, 64, false),
    };
    Some(Operation::Transfer { is_load, bits, signed, rt, rt2: rt + 1, address: address(w, offset) })
}

fn parallel(w: Word) -> Option<Operation> {
    use Parallel::*;
    let overflow = [None, Some(Overflow::Wraps), Some(Overflow::Saturates), Some(Overflow::Halves)];
    let kind = [Some(Add16), Some(Asx), Some(Sax), Some(Sub16), Some(Add8), None, None, Some(Sub8)];
    Some(Operation::Parallel {
        kind: kind[w.field(7, 5) as usize]?,
        overflow: overflow[w.field(21, 20) as usize]?,
        signed: !w.bit(22),
        rd: w.r(12),
        rn: w.r(16),
        rm: w.r(0),
    })
}

fn media(w: Word) -> Option<Operation> {
    let rd = w.r(12);
    let rn = w.r(16);
    let rm = w.r(0);
    let signed = !w.bit(22);
    let shift = Shift::decode(w.field(6, 5), w.field(11, 7));
    let saturated_bits = w.field(20, 16) + u32::from(signed);
    let dual = Product::Dual { subtracts: w.bit(6), exchanges: w.bit(5) };
    let most_significant = Product::MostSignificant { rounds: w.bit(5) };
    let unary = |kind| Operation::Unary { kind, rd, rm };
    Some(by_pattern! { w;
        "0110 0... .... .... 1111 ...1 ...." => parallel(w)?,
        "0110 1000 .... .... .... ..01 ...." => Operation::Pack { rd, rn, rm, shift },
        "0110 1000 .... .... 1111 1011 ...." => Operation::Select { rd, rn, rm },
        "0110 1.1. .... .... .... ..01 ...." => {
            Operation::Saturate { signed, bits: saturated_bits, rd, rn: rm, shift: Some(shift) }
        },
        "0110 1.10 .... .... 1111 0011 ...." => Operation::Saturate { signed, bits: saturated_bits, rd, rn: rm, shift: None },
        "0110 1... .... .... ..00 0111 ...." if w.field(21, 20) != 1 => {
            let bits = if w.bit(20) { 16 } else { 8 };
            Operation::Extend { signed, bits, is_dual: !w.bit(21), rd, rn, rm, rotation: 8 * w.field(11, 10) }
        },
        "0110 1011 1111 .... 1111 0011 ...." => unary(Unary::Rev),
        "0110 1011 1111 .... 1111 1011 ...." => unary(Unary::Rev16),
        "0110 1111 1111 .... 1111 0011 ...." => unary(Unary::Rbit),
        "0110 1111 1111 .... 1111 1011 ...." => unary(Unary::Revsh),
        "0111 0000 .... .... .... 0..1 ...." => multiplication(w, dual, Accumulator::unless_pc(w.r(12))),
        "0111 00.1 .... 1111 .... 0001 ...." => Operation::Divide { signed: !w.bit(21), rd: w.r(16), rn: w.r(0), rm: w.r(8) },
        "0111 0100 .... .... .... 0..1 ...." => multiplication(w, dual, Accumulator::AddLong(w.r(12))),
        "0111 0101 .... .... .... 00.1 ...." => multiplication(w, most_significant, Accumulator::unless_pc(w.r(12))),
        "0111 0101 .... .... .... 11.1 ...." => multiplication(w, most_significant, Accumulator::Subtract(w.r(12))),
        "0111 1000 .... .... .... 0001 ...." => multiplication(w, Product::Differences, Accumulator::unless_pc(w.r(12))),
        "0111 1.1. .... .... .... .101 ...." => extract(signed, rd, rm, w.field(11, 7), w.field(20, 16) + 1)?,
        "0111 110. .... .... .... .001 ...." => insert(rd, rm, w.field(11, 7), w.field(20, 16))?,
    })
}
