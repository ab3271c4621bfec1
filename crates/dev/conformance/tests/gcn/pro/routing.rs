//! SDWA and DPP, with second words as LLVM's assembler makes them for GFX9.

use super::arithmetic::{from_half, to_half};
use super::{Case, OPERANDS, RESULT, Trial};
use crate::assembler::{Code, EXEC, VCC, int, row, v};

const SDWA: u32 = 249;
const DPP: u32 = 250;

/// An instruction of the first two operands. `fields` is its second word, without the register.
fn extended(name: &str, extension: u32, fields: u32) -> Code {
    let row = row(name);
    let first = match row.encoding {
        "VOP1" => 0x7e00_0000 | RESULT << 17 | row.number << 9,
        "VOP2" => row.number << 25 | RESULT << 17 | (OPERANDS + 1) << 9,
        _ => 0x7c00_0000 | row.number << 17 | (OPERANDS + 1) << 9,
    };
    Code { words: vec![first | extension, fields | OPERANDS] }
}

/// The first bit and the width of each select.
const PARTS: [(u32, u32); 7] = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)];
const WHOLE: u32 = 6;

fn part(word: u32, select: u32, is_signed: bool) -> u32 {
    let (first, width) = PARTS[select as usize];
    let top = word << (32 - first - width);
    if is_signed { (top as i32 >> (32 - width)) as u32 } else { top >> (32 - width) }
}

pub fn sdwa_trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (select, unused) in (0..=WHOLE).flat_map(|select| [0, 1, 2].map(|unused| (select, unused))) {
        let sources = [(select + unused + 1) % 7, (2 * select + unused) % 7];
        let signs = [unused == 0, select % 2 == 1];
        let [first, second] = [0, 1].map(|index| u32::from(signs[index]) << 3 | sources[index]);
        let code = extended("v_sub_i32", SDWA, second << 24 | first << 16 | unused << 11 | select << 8);
        trials.push(Trial::new(format!("select {select}, unused {unused}"), code, move |cases, lane| {
            let [x, y] = [0, 1].map(|index| part(cases[lane][index], sources[index], signs[index]));
            let (first, width) = PARTS[select as usize];
            let mask = u32::MAX >> (32 - width) << first;
            let placed = x.wrapping_sub(y) << first;
            let kept = if unused == 2 { cases[lane][3] & !mask } else { 0 };
            part(placed, select, unused == 1) << first | kept
        }));
    }

    // v_add_f16 v8, -v4, |v5| clamp dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 src1_sel:WORD_0
    trials.push(Trial::new("halves", extended("v_add_f16", SDWA, 0x2415_3500), |cases, lane| {
        let [x, y, _, old] = cases[lane];
        let sum = from_half(y & 0xffff).abs() - from_half(x >> 16);
        to_half(if sum > 0.0 { sum.min(1.0) } else { 0.0 }) << 16 | old & 0xffff
    }));
    // v_cvt_f32_u32 v8, v4 mul:4 src0_sel:BYTE_2
    let expected = |cases: &[Case], lane: usize| (4.0 * part(cases[lane][0], 2, false) as f32).to_bits();
    trials.push(Trial::new("a scale", extended("v_cvt_f32_u32", SDWA, 0x0002_8600), expected));
    // v_cmp_lt_u32 s[20:21], s4, v5 src0_sel:BYTE_3 src1_sel:BYTE_0, where the top byte of s4 is 1
    let mut code = extended("v_cmp_lt_u32", SDWA, 0x0083_9400);
    code.alu("v_cndmask_b32", v(RESULT), &[int(0), int(1), 20]);
    trials.push(Trial::new("scalars", code, |cases, lane| (1 < cases[lane][1] & 0xff).into()));
    trials
}

/// The lane of its wave that a lane reads, by the table of the manual.
fn source_lane(control: u32, lane: u32) -> Option<u32> {
    let row = lane & !15;
    let count = control & 15;
    match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane % 4)) & 3),
        0x101..=0x10f if lane % 16 + count < 16 => Some(lane + count),
        0x111..=0x11f if lane % 16 >= count => Some(lane - count),
        0x121..=0x12f => Some(row + (lane + 16 - count) % 16),
        0x130 if lane < 63 => Some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(row + 15 - lane % 16),
        0x141 => Some((lane & !7) + 7 - lane % 8),
        0x142 => row.checked_sub(1),
        0x143 if lane >= 32 => Some(31),
        _ => None,
    }
}

pub fn dpp_trials() -> Vec<Trial> {
    const SAVED: u32 = 20;
    let controls = [0x1b, 0x55, 0x101, 0x10f, 0x113, 0x125, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x141, 0x142, 0x143];
    // Whether some lanes are idle, `bound_ctrl`, and the row mask with the bank mask.
    let forms = [(false, false, 0xff), (true, true, 0xff), (true, false, 0xbd)];
    let mut trials = Vec::new();
    for (control, (is_narrowed, reads_zero, masks)) in controls.iter().flat_map(|&it| forms.map(|form| (it, form))) {
        let mut code = Code::default();
        code.alu("s_mov_b64", SAVED, &[EXEC]);
        if is_narrowed {
            code.alu("v_cmpx_le_i32", VCC, &[int(0), v(OPERANDS + 2)]);
        }
        code.words.extend(extended("v_xor_b32", DPP, masks << 24 | u32::from(reads_zero) << 19 | control << 8).words);
        code.alu("s_mov_b64", EXEC, &[SAVED]);
        trials.push(Trial::new(format!("control {control:#x}, masks {masks:#x}"), code, move |cases, index| {
            let wave = &cases[index & !63..];
            let lane = index as u32 % 64;
            let is_active = |lane: &u32| !is_narrowed || wave[*lane as usize][2] as i32 >= 0;
            let is_enabled = masks >> (4 + lane / 16) & 1 == 1 && masks >> (lane / 4 % 4) & 1 == 1;
            let [_, y, _, old] = cases[index];
            match source_lane(control, lane).filter(is_active) {
                _ if !is_active(&lane) || !is_enabled => old,
                Some(source) => wave[source as usize][0] ^ y,
                None if reads_zero => y,
                None => old,
            }
        }));
    }
    trials
}
