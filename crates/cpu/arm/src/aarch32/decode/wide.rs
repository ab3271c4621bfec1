//! The instructions of T32 that have 32 bits, apart from the coprocessors and AdvSIMD.

use super::{Word, barrier, branch, data, extract, hint, insert};
use crate::aarch32::operation::Operand::Immediate;
use crate::aarch32::operation::*;

pub fn decode(w: Word) -> Option<Operation> {
    let rn = w.r(16);
    let rm = w.r(0);
    let shift = Shift::decode(w.field(5, 4), imm5(w));
    Some(by_pattern! { w;
        "1110 100. .0.. .... .... .... .... ...." if w.bit(24) != w.bit(23) && w.field(15, 0) != 0 => Operation::Multiple {
            is_load: w.bit(20),
            rn,
            list: w.field(15, 0),
            increments: w.bit(23),
            is_before: w.bit(24),
            writes_back: w.bit(21),
        },
        "1110 1000 1101 .... 1111 0000 000. ...." => Operation::TableBranch { bits: 8 << w.field(4, 4), rn, rm },
        "1110 1000 .10. .... .... .... .... ...." => Operation::Atomic(atomic(w)?),
        "1110 100. .1.. .... .... .... .... ...." => {
            let offset = Immediate(4 * w.field(7, 0));
            let address = Address { rn, offset, adds: w.bit(23), is_indexed: w.bit(24), writes_back: w.bit(21) };
            Operation::Transfer { is_load: w.bit(20), bits: 64, signed: false, rt: w.r(12), rt2: w.r(8), address }
        },
        "1110 1010 1100 .... 0... .... ...0 ...." => Operation::Pack { rd: w.r(8), rn, rm, shift },
        "1110 101. .... .... 0... .... .... ...." => data_processing(w, Operand::Shifted(rm, shift))?,
        "1111 0.0. .... .... 0... .... .... ...." => data_processing(w, modified_immediate(w))?,
        "1111 0.1. .... .... 0... .... .... ...." => plain_immediate(w)?,
        "1111 0... .... .... 1... .... .... ...." => control(w)?,
        "1111 100. .... .... .... .... .... ...." => transfer(w)?,
        "1111 1010 .... .... 1111 .... .... ...." => registers(w)?,
        "1111 1011 0... .... .... .... 00.. ...." => multiply(w)?,
        "1111 1011 10.1 .... 1111 .... 1111 ...." => Operation::Divide { signed: !w.bit(21), rd: w.r(8), rn, rm },
        "1111 1011 1... .... .... .... .... ...." => multiply_long(w)?,
    })
}

fn imm5(w: Word) -> u32 {
    w.field(14, 12) << 2 | w.field(7, 6)
}

fn imm12(w: Word) -> u32 {
    w.field(26, 26) << 11 | w.field(14, 12) << 8 | w.field(7, 0)
}

/// The manual's `T32ExpandImm_C`.
fn modified_immediate(w: Word) -> Operand {
    const REPEATS: [u32; 4] = [1, 0x0001_0001, 0x0100_0100, 0x0101_0101];
    let imm12 = imm12(w);
    match REPEATS.get(imm12 as usize >> 8) {
        Some(repeats) => Immediate((imm12 & 0xff) * repeats),
        None => Operand::Rotated((imm12 & 0x7f | 0x80).rotate_right(imm12 >> 7)),
    }
}

/// R15 as the destination makes a comparison, and as the first operand a move.
fn data_processing(w: Word, operand: Operand) -> Option<Operation> {
    let sets_flags = w.bit(20);
    let only_compares = sets_flags && w.r(8) == PC;
    let only_moves = w.r(16) == PC;
    let alu = match w.r(21) {
        0 if only_compares => Alu::Tst,
        0 => Alu::And,
        1 => Alu::Bic,
        2 if only_moves => Alu::Mov,
        2 => Alu::Orr,
        3 if only_moves => Alu::Mvn,
        3 => Alu::Orn,
        4 if only_compares => Alu::Teq,
        4 => Alu::Eor,
        8 if only_compares => Alu::Cmn,
        8 => Alu::Add,
        10 => Alu::Adc,
        11 => Alu::Sbc,
        13 if only_compares => Alu::Cmp,
        13 => Alu::Sub,
        14 => Alu::Rsb,
        _ => return None,
    };
    Some(data(alu, sets_flags, w.r(8), w.r(16), operand))
}

fn plain_immediate(w: Word) -> Option<Operation> {
    let rd = w.r(8);
    let rn = w.r(16);
    let imm12 = imm12(w);
    let signed = !w.bit(23);
    let last = w.field(4, 0);
    let saturate = |shift| Operation::Saturate { signed, bits: last + u32::from(signed), rd, rn, shift };
    Some(by_pattern! { w;
        "1111 0.10 0000 1111 .... .... .... ...." => Operation::Adr { rd, offset: imm12 as i32 },
        "1111 0.10 0000 .... .... .... .... ...." => data(Alu::Add, false, rd, rn, Immediate(imm12)),
        "1111 0.10 1010 1111 .... .... .... ...." => Operation::Adr { rd, offset: -(imm12 as i32) },
        "1111 0.10 1010 .... .... .... .... ...." => data(Alu::Sub, false, rd, rn, Immediate(imm12)),
        "1111 0.10 0100 .... .... .... .... ...." => data(Alu::Mov, false, rd, 0, Immediate(rn << 12 | imm12)),
        "1111 0.10 1100 .... .... .... .... ...." => Operation::MoveTop { rd, immediate: rn << 12 | imm12 },
        "1111 0011 .010 .... 0000 .... 0000 ...." => saturate(None),
        "1111 0011 .010 .... 0000 .... 00.. ...." => return None,
        "1111 0011 .0.0 .... .... .... ..0. ...." => saturate(Some(Shift::decode(2 * w.field(21, 21), imm5(w)))),
        "1111 0011 .100 .... .... .... ..0. ...." => extract(signed, rd, rn, imm5(w), last + 1)?,
        "1111 0011 0110 .... .... .... ..0. ...." => insert(rd, rn, imm5(w), last)?,
    })
}

fn control(w: Word) -> Option<Operation> {
    let sign = w.signed_field(26, 26);
    let [j1, j2] = [13, 11].map(|position| w.field(position, position) as i32);
    let low = w.field(10, 0) as i32 * 2;
    let near = sign << 20 | j2 << 19 | j1 << 18 | (w.field(21, 16) as i32) << 12 | low;
    let [i1, i2] = [j1, j2].map(|j| !(j ^ sign) & 1);
    let far = sign << 24 | i1 << 23 | i2 << 22 | (w.field(25, 16) as i32) << 12 | low;
    Some(by_pattern! { w;
        "1111 0... .... .... 1..1 .... .... ...." => branch(far, w.bit(14), false),
        "1111 0... .... .... 11.0 .... .... ...0" => branch(far, true, true),
        "1111 0011 1000 .... 1000 .... 0000 0000" => {
            Operation::WriteStatus { sets_nzcvq: w.bit(11), sets_ge: w.bit(10), operand: Operand::register(w.r(16)) }
        },
        "1111 0011 1010 1111 1000 0000 .... ...." => hint(w.field(7, 0)),
        "1111 0011 1010 1111 1000 0... .... ...." => Operation::Hint("cps"),
        "1111 0011 1011 1111 1000 1111 0010 1111" => Operation::ClearExclusive,
        "1111 0011 1011 1111 1000 1111 .... ...." => barrier(w)?,
        "1111 0011 1100 .... 1000 1111 0000 0000" => Operation::BranchRegister { rm: w.r(16), links: false },
        "1111 0011 1110 1111 1000 .... 0000 0000" => Operation::ReadStatus { rd: w.r(8) },
        "1111 0... .... .... 10.0 .... .... ...." if w.r(22) < ALWAYS => {
            Operation::Branch { offset: near, links: false, exchanges: false, condition: w.r(22) }
        },
    })
}

fn atomic(w: Word) -> Option<Atomic> {
    let word = Atomic {
        is_load: w.bit(20),
        is_exclusive: true,
        is_ordered: false,
        bits: 32,
        rt: w.r(12),
        rt2: w.r(8),
        rn: w.r(16),
        offset: 0,
        status: w.r(0),
    };
    if !w.bit(23) {
        return Some(Atomic { offset: 4 * w.field(7, 0), status: w.r(8), ..word });
    }
    if matches!(w.r(4), 0..4 | 0b0110 | 0b1011) {
        return None;
    }
    Some(Atomic { is_exclusive: w.bit(6), is_ordered: w.bit(7), bits: 8 << w.field(5, 4), ..word })
}

fn transfer(w: Word) -> Option<Operation> {
    let is_load = w.bit(20);
    let signed = w.bit(24);
    let bits = 8 << w.field(22, 21);
    let rn = w.r(16);
    let rt = w.r(12);
    if bits == 64 || (signed && bits == 32) || (rn == PC && !is_load) {
        return None;
    }
    let address = by_pattern! { w;
        ".... .... .... 1111 .... .... .... ...." => Address { adds: w.bit(23), ..Address::offset(PC, Immediate(w.field(11, 0))) },
        ".... .... 1... .... .... .... .... ...." => Address::offset(rn, Immediate(w.field(11, 0))),
        ".... .... .... .... .... 0000 00.. ...." => Address::offset(rn, Operand::Shifted(w.r(0), Shift::Lsl(w.field(5, 4)))),
        ".... .... .... .... .... 1... .... ...." if w.bit(10) || w.bit(8) => {
            Address { rn, offset: Immediate(w.field(7, 0)), adds: w.bit(9), is_indexed: w.bit(10), writes_back: w.bit(8) }
        },
    };
    if is_load && rt == PC && bits < 32 {
        return Some(Operation::Hint("pld"));
    }
    Some(Operation::Transfer { is_load, bits, signed, rt, rt2: 0, address })
}

fn registers(w: Word) -> Option<Operation> {
    use Parallel::*;
    let rd = w.r(8);
    let rn = w.r(16);
    let rm = w.r(0);
    let last = w.field(5, 4);
    Some(by_pattern! { w;
        "1010 0... .... 1111 .... 0000 ...." => {
            data(Alu::Mov, w.bit(20), rd, 0, Operand::ShiftedByRegister { rm: rn, kind: w.field(22, 21), rs: rm })
        },
        "1010 0... .... 1111 .... 10.. ...." if w.field(22, 21) != 3 => {
            let bits = if w.field(22, 21) == 0 { 16 } else { 8 };
            Operation::Extend { signed: !w.bit(20), bits, is_dual: w.bit(21), rd, rn, rm, rotation: 8 * last }
        },
        "1010 1... .... 1111 .... 0... ...." => {
            let kinds = [Some(Add8), Some(Add16), Some(Asx), None, Some(Sub8), Some(Sub16), Some(Sax), None];
            let kind = kinds[w.field(22, 20) as usize]?;
            let overflow = *[Overflow::Wraps, Overflow::Saturates, Overflow::Halves].get(last as usize)?;
            Operation::Parallel { kind, overflow, signed: !w.bit(6), rd, rn, rm }
        },
        "1010 1000 .... 1111 .... 10.. ...." => Operation::SaturatingAdd { subtracts: w.bit(5), doubles: w.bit(4), rd, rn, rm },
        "1010 1001 .... 1111 .... 10.. ...." => {
            Operation::Unary { kind: [Unary::Rev, Unary::Rev16, Unary::Rbit, Unary::Revsh][last as usize], rd, rm }
        },
        "1010 1010 .... 1111 .... 1000 ...." => Operation::Select { rd, rn, rm },
        "1010 1011 .... 1111 .... 1000 ...." => Operation::Unary { kind: Unary::Clz, rd, rm },
        "1010 110. .... 1111 .... 10.. ...." if last != 3 => Operation::Crc32 { is_castagnoli: w.bit(20), bits: 8 << last, rd, rn, rm },
    })
}

fn multiplication(w: Word, product: Product, accumulator: Accumulator) -> Operation {
    Operation::Multiply { product, accumulator, rd: w.r(8), rn: w.r(16), rm: w.r(0) }
}

fn multiply(w: Word) -> Option<Operation> {
    let added = Accumulator::unless_pc(w.r(12));
    let subtracted = Accumulator::Subtract(w.r(12));
    let words = Product::Words { signed: false, sets_flags: false };
    let (product, accumulator) = match (w.field(22, 20), w.field(5, 4)) {
        (0, 0) => (words, added),
        (0, 1) => (words, subtracted),
        (1, _) => (Product::Halves([w.bit(5), w.bit(4)]), added),
        (2 | 4, 0 | 1) => (Product::Dual { subtracts: w.bit(22), exchanges: w.bit(4) }, added),
        (3, 0 | 1) => (Product::WordByHalf { is_top: w.bit(4) }, added),
        (5, 0 | 1) => (Product::MostSignificant { rounds: w.bit(4) }, added),
        (6, 0 | 1) => (Product::MostSignificant { rounds: w.bit(4) }, subtracted),
        (7, 0) => (Product::Differences, added),
        _ => return None,
    };
    Some(multiplication(w, product, accumulator))
}

fn multiply_long(w: Word) -> Option<Operation> {
    let low = w.r(12);
    let words = Product::Words { signed: !w.bit(21), sets_flags: false };
    let (product, accumulator) = match (w.field(22, 20), w.r(4)) {
        (0 | 2, 0) => (words, Accumulator::Long(low)),
        (4 | 6, 0) => (words, Accumulator::AddLong(low)),
        (6, 6) => (words, Accumulator::AddBoth(low)),
        (4, 8..12) => (Product::Halves([w.bit(5), w.bit(4)]), Accumulator::AddLong(low)),
        (4 | 5, 12 | 13) => (Product::Dual { subtracts: w.bit(20), exchanges: w.bit(4) }, Accumulator::AddLong(low)),
        _ => return None,
    };
    Some(multiplication(w, product, accumulator))
}
