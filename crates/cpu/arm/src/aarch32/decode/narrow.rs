//! The instructions of T32 that have 16 bits. Most set the flags, except in an `IT` block.

use super::{Word, branch, data, hint};
use crate::aarch32::operation::Operand::Immediate;
use crate::aarch32::operation::*;

pub fn decode(w: Word, is_in_block: bool) -> Option<Operation> {
    let sets_flags = !is_in_block;
    let [first, second, third, high] = [0, 3, 6, 8].map(|low| w.field(low + 2, low));
    let imm5 = w.field(10, 6);
    let imm8 = w.field(7, 0);
    let is_load = w.bit(11);
    let add_or_subtract = if w.bit(9) { Alu::Sub } else { Alu::Add };
    let transfer = |bits, rt, rn, offset| Operation::Transfer {
        is_load,
        bits,
        signed: false,
        rt,
        rt2: 0,
        address: Address::offset(rn, Immediate(offset)),
    };
    Some(by_pattern! { w;
        "0001 10.. .... ...." => data(add_or_subtract, sets_flags, first, second, Operand::register(third)),
        "0001 11.. .... ...." => data(add_or_subtract, sets_flags, first, second, Immediate(third)),
        "000. .... .... ...." => {
            data(Alu::Mov, sets_flags, first, 0, Operand::Shifted(second, Shift::decode(w.field(12, 11), imm5)))
        },
        "0010 0... .... ...." => data(Alu::Mov, sets_flags, high, 0, Immediate(imm8)),
        "0010 1... .... ...." => data(Alu::Cmp, true, 0, high, Immediate(imm8)),
        "0011 0... .... ...." => data(Alu::Add, sets_flags, high, high, Immediate(imm8)),
        "0011 1... .... ...." => data(Alu::Sub, sets_flags, high, high, Immediate(imm8)),
        "0100 00.. .... ...." => two_registers(w, sets_flags),
        "0100 01.. .... ...." => any_registers(w)?,
        "0100 1... .... ...." => transfer(32, high, PC, 4 * imm8),
        "0101 .... .... ...." => register_offset(w),
        "0110 .... .... ...." => transfer(32, first, second, 4 * imm5),
        "0111 .... .... ...." => transfer(8, first, second, imm5),
        "1000 .... .... ...." => transfer(16, first, second, 2 * imm5),
        "1001 .... .... ...." => transfer(32, high, SP, 4 * imm8),
        "1010 0... .... ...." => Operation::Adr { rd: high, offset: 4 * imm8 as i32 },
        "1010 1... .... ...." => data(Alu::Add, false, high, SP, Immediate(4 * imm8)),
        "1011 .... .... ...." => miscellaneous(w)?,
        "1100 .... .... ...." => multiple(is_load, high, imm8, true, !is_load || imm8 >> high & 1 == 0)?,
        "1101 1110 .... ...." => return None,
        "1101 1111 .... ...." => Operation::SupervisorCall(imm8),
        "1101 .... .... ...." => {
            Operation::Branch { offset: w.signed_field(7, 0) << 1, links: false, exchanges: false, condition: w.r(8) }
        },
        "1110 0... .... ...." => branch(w.signed_field(10, 0) << 1, false, false),
    })
}

fn multiple(is_load: bool, rn: u32, list: u32, increments: bool, writes_back: bool) -> Option<Operation> {
    if list == 0 {
        return None;
    }
    Some(Operation::Multiple { is_load, rn, list, increments, is_before: !increments, writes_back })
}

fn two_registers(w: Word, sets_flags: bool) -> Operation {
    let rdn = w.field(2, 0);
    let rm = w.field(5, 3);
    let plain = |alu: Alu| data(alu, sets_flags || !alu.has_result(), rdn, rdn, Operand::register(rm));
    let shift = |kind| data(Alu::Mov, sets_flags, rdn, 0, Operand::ShiftedByRegister { rm: rdn, kind, rs: rm });
    match w.r(6) {
        0 => plain(Alu::And),
        1 => plain(Alu::Eor),
        2 => shift(0),
        3 => shift(1),
        4 => shift(2),
        5 => plain(Alu::Adc),
        6 => plain(Alu::Sbc),
        7 => shift(3),
        8 => plain(Alu::Tst),
        9 => data(Alu::Rsb, sets_flags, rdn, rm, Immediate(0)),
        10 => plain(Alu::Cmp),
        11 => plain(Alu::Cmn),
        12 => plain(Alu::Orr),
        13 => {
            let product = Product::Words { signed: false, sets_flags };
            Operation::Multiply { product, accumulator: Accumulator::None, rd: rdn, rn: rm, rm: rdn }
        }
        14 => plain(Alu::Bic),
        _ => plain(Alu::Mvn),
    }
}

fn any_registers(w: Word) -> Option<Operation> {
    let rdn = w.field(7, 7) << 3 | w.field(2, 0);
    let rm = w.r(3);
    Some(match w.field(9, 8) {
        0 => data(Alu::Add, false, rdn, rdn, Operand::register(rm)),
        1 => data(Alu::Cmp, true, 0, rdn, Operand::register(rm)),
        2 => data(Alu::Mov, false, rdn, 0, Operand::register(rm)),
        _ if w.field(2, 0) != 0 => return None,
        _ => Operation::BranchRegister { rm, links: w.bit(7) },
    })
}

fn register_offset(w: Word) -> Operation {
    let kind = w.field(11, 9);
    Operation::Transfer {
        is_load: kind >= 3,
        bits: [32, 16, 8, 8, 32, 16, 8, 16][kind as usize],
        signed: kind % 4 == 3,
        rt: w.field(2, 0),
        rt2: 0,
        address: Address::offset(w.field(5, 3), Operand::register(w.field(8, 6))),
    }
}

fn miscellaneous(w: Word) -> Option<Operation> {
    let rd = w.field(2, 0);
    let rm = w.field(5, 3);
    let imm8 = w.field(7, 0);
    let unary = |kind| Operation::Unary { kind, rd, rm };
    Some(by_pattern! { w;
        "1011 0000 0... ...." => data(Alu::Add, false, SP, SP, Immediate(4 * w.field(6, 0))),
        "1011 0000 1... ...." => data(Alu::Sub, false, SP, SP, Immediate(4 * w.field(6, 0))),
        "1011 .0.1 .... ...." => {
            let offset = w.field(9, 9) << 6 | w.field(7, 3) << 1;
            Operation::CompareBranch { if_zero: !w.bit(11), rn: rd, offset: offset as i32 }
        },
        "1011 0010 .... ...." => {
            let bits = if w.bit(6) { 8 } else { 16 };
            Operation::Extend { signed: !w.bit(7), bits, is_dual: false, rd, rn: PC, rm, rotation: 0 }
        },
        "1011 010. .... ...." => multiple(false, SP, w.field(8, 8) << LR | imm8, false, true)?,
        "1011 110. .... ...." => multiple(true, SP, w.field(8, 8) << PC | imm8, true, true)?,
        "1011 0110 011. 0..." => Operation::Hint("cps"),
        "1011 1010 00.. ...." => unary(Unary::Rev),
        "1011 1010 01.. ...." => unary(Unary::Rev16),
        "1011 1010 11.. ...." => unary(Unary::Revsh),
        "1011 1110 .... ...." => Operation::Breakpoint(imm8),
        "1011 1111 .... 0000" => hint(w.r(4)),
        "1011 1111 .... ...." => Operation::IfThen(imm8 as u8),
    })
}
