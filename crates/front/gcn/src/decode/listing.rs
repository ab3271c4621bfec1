//! The disassembler, in the syntax of LLVM's assembler.

use std::collections::BTreeSet;
use std::fmt::Write;

use relume_ir::{Place, Result};

use super::{Encoding, Extension, Instruction, Movement, Opcode, Part, decode_at, operand};

/// Lists the code up to the last instruction that a branch reaches, and what follows as data.
pub fn list(code: &[u8]) -> Result<String> {
    let mut instructions = Vec::new();
    let mut labels = BTreeSet::new();
    let mut offset = 0;
    loop {
        let inst = decode_at(code, offset).map_err(|error| error.at(Place::Offset(offset.into())))?;
        instructions.push(inst);
        offset = inst.end();
        if inst.opcode == Opcode::s_branch || inst.is_conditional_branch() {
            labels.insert(inst.target());
        }
        let stops = matches!(inst.opcode, Opcode::s_endpgm | Opcode::s_branch | Opcode::s_setpc_b64);
        if stops && labels.range(offset..).next().is_none_or(|&label| label as usize >= code.len()) {
            break;
        }
    }
    let mut text = String::new();
    for inst in &instructions {
        if labels.contains(&inst.offset) {
            _ = writeln!(text, "L{:x}:", inst.offset);
        }
        _ = writeln!(text, "  {:<63} ; {:x}", line(inst), inst.offset);
    }
    for word in code[offset as usize..].as_chunks().0 {
        _ = writeln!(text, "  .long {:#010x}", u32::from_le_bytes(*word));
    }
    Ok(text)
}

fn line(inst: &Instruction) -> String {
    let row = inst.row();
    let is_promoted = inst.encoding != row.encoding;
    let named = row.operands.split_whitespace().enumerate().map(|(position, entry)| {
        let (name, width) = entry.split_once(':').unwrap_or((entry, "1"));
        named_operand(inst, name, width.parse().unwrap_or(1), position)
    });
    let operands: Vec<String> = named.chain(implied_operands(inst)).collect();
    let suffix = match inst.extension {
        Extension::Sdwa => "_sdwa",
        Extension::Dpp => "_dpp",
        Extension::None if is_promoted => "_e64",
        Extension::None => "",
    };
    let words = [format!("{}{suffix}", row.name), operands.join(", ")].into_iter().chain(modifiers(inst));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn named_operand(inst: &Instruction, name: &str, width: u32, position: usize) -> String {
    let vector = |high, low| range("v", inst.field(high, low), width);
    match (name, inst.encoding) {
        ("vdst", Encoding::Ds | Encoding::Flat) => vector(63, 56),
        ("vdst", _) => range("v", inst.destination(), width),
        ("sdst" | "vcc", _) if position == 0 => value(inst, inst.destination(), width + u32::from(name == "vcc")),
        ("sdst" | "vcc", _) if position == 1 => match inst.carry_destination() {
            Some(pair) => value(inst, pair, 2),
            None => value(inst, inst.destination(), width),
        },
        ("vcc", _) => value(inst, inst.source(2), 2),
        ("src0" | "ssrc0", _) => source(inst, 0, width),
        ("src1" | "ssrc1" | "vsrc1", _) => source(inst, 1, width),
        ("src2", _) => source(inst, 2, width),
        ("k", _) => format!("{:#x}", inst.literal()),
        ("simm16", _) if inst.opcode == Opcode::s_branch || inst.is_conditional_branch() => {
            format!("L{:x}", inst.target())
        }
        ("simm16", _) => format!("{:#x}", inst.field(15, 0)),
        ("sbase", _) => value(inst, 2 * inst.field(14, 9), width),
        ("offset", _) => match inst.scalar_offset() {
            super::ScalarOffset::Bytes(bytes) => format!("{:#x}", bytes / 4),
            super::ScalarOffset::Register(register) => value(inst, register, 1),
        },
        ("vsrc", _) => vector(7, 0),
        ("param", _) => ["p10", "p20", "p0", "invalid"][inst.field(7, 0).min(3) as usize].to_owned(),
        ("attr", _) => format!("attr{}.{}", inst.field(15, 10), ["x", "y", "z", "w"][inst.field(9, 8) as usize]),
        ("addr" | "vaddr", _) => vector(39, 32),
        ("vdata", Encoding::Mimg) => {
            let is_gather = matches!(inst.row().number, 64..96);
            range("v", inst.field(47, 40), if is_gather { 4 } else { inst.field(11, 8).count_ones().max(1) })
        }
        ("data1", _) => vector(55, 48),
        ("srsrc", _) => range("s", 4 * inst.field(52, 48), if inst.flag(15) { 4 } else { 8 }),
        ("ssamp", _) => range("s", 4 * inst.field(57, 53), 4),
        _ => vector(47, 40),
    }
}

/// The operands that every opcode of an encoding has, which the table leaves out.
fn implied_operands(inst: &Instruction) -> Vec<String> {
    match inst.encoding {
        Encoding::Mubuf | Encoding::Mtbuf if inst.row().result > 0 => {
            let width = if inst.flag(15) { 2 } else { inst.field(13, 12).count_ones() };
            let address = if width == 0 { "off".to_owned() } else { range("v", inst.field(39, 32), width) };
            let mut operands = vec![address, range("s", 4 * inst.field(52, 48), 4)];
            if inst.encoding == Encoding::Mtbuf {
                operands.push(format!("dfmt:{}, nfmt:{}", inst.field(22, 19), inst.field(25, 23)));
            }
            operands.push(value(inst, inst.field(63, 56), 1));
            operands
        }
        Encoding::Exp => {
            let mut operands = Vec::from([0, 1, 2, 3].map(|channel| {
                let low = 32 + 8 * if inst.flag(10) { channel / 2 } else { channel };
                if inst.flag(channel) { range("v", inst.field(low + 7, low), 1) } else { "off".to_owned() }
            }));
            operands[0] = format!("{} {}", export_target(inst.field(9, 4)), operands[0]);
            operands
        }
        _ => Vec::new(),
    }
}

fn export_target(target: u32) -> String {
    match target {
        0..8 => format!("mrt{target}"),
        8 => "mrtz".to_owned(),
        9 => "null".to_owned(),
        12..16 => format!("pos{}", target - 12),
        32.. => format!("param{}", target - 32),
        _ => format!("invalid_target_{target}"),
    }
}

fn modifiers(inst: &Instruction) -> Vec<String> {
    let fields: &[(&str, u32, u32)] = match inst.encoding {
        Encoding::Ds if inst.has_two_addresses() => &[("offset0", 7, 0), ("offset1", 15, 8), ("gds", 17, 17)],
        Encoding::Ds => &[("offset", 15, 0), ("gds", 17, 17)],
        Encoding::Flat => &[("glc", 16, 16), ("slc", 17, 17), ("tfe", 55, 55)],
        Encoding::Mubuf | Encoding::Mtbuf => &[
            ("idxen", 13, 13),
            ("offen", 12, 12),
            ("addr64", 15, 15),
            ("offset", 11, 0),
            ("glc", 14, 14),
            ("slc", 54, 54),
            ("tfe", 55, 55),
        ],
        Encoding::Mimg => &[
            ("dmask", 11, 8),
            ("unorm", 12, 12),
            ("glc", 13, 13),
            ("slc", 25, 25),
            ("r128", 15, 15),
            ("tfe", 16, 16),
            ("lwe", 17, 17),
            ("da", 14, 14),
            ("a16", 62, 62),
            ("d16", 63, 63),
        ],
        Encoding::Exp => &[("done", 11, 11), ("compr", 10, 10), ("vm", 12, 12)],
        _ => &[],
    };
    let mut words = Vec::new();
    for &(name, high, low) in fields {
        match inst.field(high, low) {
            0 => {}
            _ if high == low => words.push(name.to_owned()),
            number => words.push(format!("{name}:{number}")),
        }
    }
    if inst.encoding == Encoding::Mubuf && inst.flag(16) {
        words.push("lds".to_owned());
    }
    if inst.is_clamped() {
        words.push("clamp".to_owned());
    }
    if let Some(scale) = inst.output_scale() {
        words.push(if scale < 1.0 { "div:2".to_owned() } else { format!("mul:{scale}") });
    }
    words.extend(pro_modifiers(inst));
    words
}

fn pro_modifiers(inst: &Instruction) -> Vec<String> {
    let sources = 0..inst.row().sources.iter().filter(|&&words| words > 0).count();
    let of_sources = |flag: &dyn Fn(usize) -> bool| sources.clone().map(flag).collect::<Vec<_>>();
    let mut lists = Vec::new();
    let mut words = Vec::new();
    match (inst.extension, inst.encoding) {
        (Extension::Sdwa, _) => {
            if inst.selects_result() {
                let (part, keeps_rest) = inst.result_part();
                let unused = if keeps_rest { "PRESERVE" } else { ["PAD", "SEXT"][usize::from(part.is_signed)] };
                words.push(format!("dst_sel:{} dst_unused:UNUSED_{unused}", part_name(part)));
            }
            words.extend(sources.map(|index| format!("src{index}_sel:{}", part_name(inst.source_part(index)))));
        }
        (Extension::Dpp, _) => {
            words.push(inst.movement().map_or("invalid_dpp_ctrl".to_owned(), movement_name));
            words.push(format!("row_mask:{:#x} bank_mask:{:#x}", inst.field(63, 60), inst.field(59, 56)));
            if inst.reads_zero_without_source() {
                words.push("bound_ctrl:1".to_owned());
            }
        }
        (_, Encoding::Vop3) if inst.row().has_halves => {
            let selects = of_sources(&|index| inst.reads_high_half(index));
            lists.push(("op_sel", [selects, vec![inst.writes_high_half()]].concat()));
        }
        (_, Encoding::Vop3p) => {
            lists.push(("op_sel", of_sources(&|index| inst.reads_high_half(index))));
            lists.push(("op_sel_hi", of_sources(&|index| inst.upper_reads_high_half(index))));
            lists.push(("neg_lo", of_sources(&|index| inst.packed_negations(index)[0])));
            lists.push(("neg_hi", of_sources(&|index| inst.packed_negations(index)[1])));
        }
        _ => {}
    }
    // The assembler takes a missing `op_sel_hi` as all ones.
    for (name, flags) in lists.into_iter().filter(|(name, flags)| flags.contains(&true) || *name == "op_sel_hi") {
        let digits: Vec<String> = flags.into_iter().map(|flag| u8::from(flag).to_string()).collect();
        words.push(format!("{name}:[{}]", digits.join(",")));
    }
    words
}

fn part_name(Part { first_bit, width, .. }: Part) -> String {
    match width {
        8 => format!("BYTE_{}", first_bit / 8),
        16 => format!("WORD_{}", first_bit / 16),
        _ => "DWORD".to_owned(),
    }
}

fn movement_name(movement: Movement) -> String {
    match movement {
        Movement::InQuad(lanes) => format!("quad_perm:{:?}", [0, 2, 4, 6].map(|bit| lanes >> bit & 3)).replace(' ', ""),
        Movement::Mirror(15) => "row_mirror".to_owned(),
        Movement::Mirror(_) => "row_half_mirror".to_owned(),
        Movement::Broadcast(group) => format!("row_bcast:{}", group - 1),
        Movement::Shift { distance, group, wraps } => {
            let group = if group == 16 { "row" } else { "wave" };
            let kind = if wraps { "ro" } else { "sh" };
            format!("{group}_{kind}{}:{}", if distance > 0 { "l" } else { "r" }, distance.abs())
        }
    }
}

fn source(inst: &Instruction, index: usize, width: u32) -> String {
    let text = value(inst, inst.source(index), width);
    let is_extended = inst.extension == Extension::Sdwa && inst.source_part(index).is_signed;
    let text = if is_extended { format!("sext({text})") } else { text };
    let text = if inst.is_absolute(index) { format!("|{text}|") } else { text };
    if !inst.is_negated(index) {
        return text;
    }
    // With a minus sign, a constant would read as another constant.
    let is_constant = (operand::ZERO..operand::V0).contains(&inst.source(index));
    if is_constant { format!("neg({text})") } else { format!("-{text}") }
}

fn value(inst: &Instruction, number: u32, width: u32) -> String {
    let halves = |name: &str| format!("{name}{}", if width > 1 { "" } else { ["_lo", "_hi"][number as usize % 2] });
    match number {
        ..operand::SGPR_COUNT => range("s", number, width),
        104 | 105 => halves("flat_scratch"),
        106 | 107 => halves("vcc"),
        126 | 127 => halves("exec"),
        operand::M0 => "m0".to_owned(),
        operand::VCCZ => "vccz".to_owned(),
        operand::EXECZ => "execz".to_owned(),
        operand::SCC => "scc".to_owned(),
        operand::LITERAL => format!("{:#x}", inst.literal()),
        operand::V0.. => range("v", number - operand::V0, width),
        _ => match (operand::integer(number), operand::float(number)) {
            (Some(integer), _) => integer.to_string(),
            (_, Some(float)) => format!("{:?}", float as f32),
            _ => format!("operand{number}"),
        },
    }
}

fn range(file: &str, first: u32, width: u32) -> String {
    if width <= 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + width - 1) }
}
