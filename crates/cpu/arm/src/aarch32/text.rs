//! The assembly text of an instruction, in Arm's unified syntax. It uses no aliases but `push` and `pop`.

mod float;

use std::fmt::{self, Display, Formatter};

use super::Instruction;
use super::operation::*;

const CONDITIONS: [&str; 15] = ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""];
const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

/// A mnemonic and its operands. The condition goes before the first dot of the mnemonic.
type Text = (String, String);

/// A general register.
struct R(u32);

impl Display for R {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            SP => out.write_str("sp"),
            LR => out.write_str("lr"),
            PC => out.write_str("pc"),
            number => write!(out, "r{number}"),
        }
    }
}

fn registers(numbers: &[u32]) -> String {
    numbers.iter().map(|&number| R(number).to_string()).collect::<Vec<_>>().join(", ")
}

/// A text if something holds, and else nothing.
fn mark(holds: bool, text: &str) -> &str {
    if holds { text } else { "" }
}

fn sign(signed: bool) -> &'static str {
    if signed { "s" } else { "u" }
}

fn size(bits: u32) -> &'static str {
    match bits {
        8 => "b",
        16 => "h",
        64 => "d",
        _ => "",
    }
}

fn lower(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// With the comma before it.
impl Display for Shift {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Shift::Lsl(0) | Shift::Ror(0) => Ok(()),
            Shift::Lsl(count) => write!(out, ", lsl #{count}"),
            Shift::Lsr(count) => write!(out, ", lsr #{count}"),
            Shift::Asr(count) => write!(out, ", asr #{count}"),
            Shift::Ror(count) => write!(out, ", ror #{count}"),
            Shift::Rrx => out.write_str(", rrx"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Operand::Immediate(value) | Operand::Rotated(value) => write!(out, "#{value:#x}"),
            Operand::Shifted(rm, shift) => write!(out, "{}{shift}", R(rm)),
            Operand::ShiftedByRegister { rm, kind, rs } => {
                write!(out, "{}, {} {}", R(rm), SHIFTS[kind as usize], R(rs))
            }
        }
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let base = R(self.rn);
        let minus = mark(!self.adds, "-");
        let offset = match self.offset {
            Operand::Immediate(bytes) => format!("#{minus}{bytes}"),
            register => format!("{minus}{register}"),
        };
        if self.is_indexed {
            write!(out, "[{base}, {offset}]{}", mark(self.writes_back, "!"))
        } else {
            write!(out, "[{base}], {offset}")
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(operation) = self.operation else { return out.write_str("undefined") };
        let (mnemonic, operands) = self.text(operation);
        let (name, types) = mnemonic.split_at(mnemonic.find('.').unwrap_or(mnemonic.len()));
        write!(out, "{name}{}{types}{}{operands}", CONDITIONS[self.condition as usize], mark(!operands.is_empty(), " "))
    }
}

impl Instruction {
    fn text(&self, operation: Operation) -> Text {
        use Operation::*;
        let target = |offset, exchanges| format!("{:#x}", self.target(offset, exchanges) & !1);
        match operation {
            Data { alu, sets_flags, rd, rn, operand } => {
                let named = match alu {
                    Alu::Mov | Alu::Mvn => registers(&[rd]),
                    _ if alu.has_result() => registers(&[rd, rn]),
                    _ => registers(&[rn]),
                };
                (lower(alu) + mark(sets_flags && alu.has_result(), "s"), format!("{named}, {operand}"))
            }
            Adr { rd, offset } => {
                ("adr".into(), format!("{}, {:#x}", R(rd), (self.position.r15() & !3).wrapping_add_signed(offset)))
            }
            MoveTop { rd, immediate } => ("movt".into(), format!("{}, #{immediate:#x}", R(rd))),
            Multiply { product, accumulator, rd, rn, rm } => multiplication(product, accumulator, [rd, rn, rm]),
            Transfer { is_load, bits, signed, rt, rt2, address } => (
                format!("{}{}{}", if is_load { "ldr" } else { "str" }, mark(signed, "s"), size(bits)),
                format!("{}, {address}", registers(&[rt, rt2][..if bits == 64 { 2 } else { 1 }])),
            ),
            Multiple { is_load, rn, list, increments, is_before, writes_back } => {
                let list = registers(&(0..16).filter(|number| list >> number & 1 != 0).collect::<Vec<_>>());
                if rn == SP && writes_back && increments == is_load && is_before != is_load {
                    return (if is_load { "pop" } else { "push" }.into(), format!("{{{list}}}"));
                }
                let mode = ["da", "db", "ia", "ib"][2 * usize::from(increments) + usize::from(is_before)];
                (
                    format!("{}{mode}", if is_load { "ldm" } else { "stm" }),
                    format!("{}{}, {{{list}}}", R(rn), mark(writes_back, "!")),
                )
            }
            Atomic(access) => atomic(access),
            Branch { offset, links, exchanges, .. } => {
                (format!("b{}{}", mark(links, "l"), mark(exchanges, "x")), target(offset, exchanges))
            }
            BranchRegister { rm, links } => (format!("b{}x", mark(links, "l")), registers(&[rm])),
            CompareBranch { if_zero, rn, offset } => {
                (format!("cb{}z", mark(!if_zero, "n")), format!("{}, {}", R(rn), target(offset, false)))
            }
            TableBranch { bits, rn, rm } => {
                (format!("tb{}", size(bits)), format!("[{}{}]", registers(&[rn, rm]), Shift::Lsl(bits / 16)))
            }
            Float(instruction) => float::scalar(instruction),
            Simd(instruction) => float::vector(instruction),
            _ => computation(operation).unwrap_or_else(|| system(operation)),
        }
    }
}

fn computation(operation: Operation) -> Option<Text> {
    use Operation::*;
    Some(match operation {
        Divide { signed, rd, rn, rm } => (format!("{}div", sign(signed)), registers(&[rd, rn, rm])),
        Parallel { kind, overflow, signed, rd, rn, rm } => {
            let prefixes = if signed { ["s", "q", "sh"] } else { ["u", "uq", "uh"] };
            (format!("{}{}", prefixes[overflow as usize], lower(kind)), registers(&[rd, rn, rm]))
        }
        Select { rd, rn, rm } => ("sel".into(), registers(&[rd, rn, rm])),
        SaturatingAdd { subtracts, doubles, rd, rn, rm } => {
            (format!("q{}{}", mark(doubles, "d"), if subtracts { "sub" } else { "add" }), registers(&[rd, rm, rn]))
        }
        Saturate { signed, bits, rd, rn, shift } => (
            format!("{}sat{}", sign(signed), mark(shift.is_none(), "16")),
            format!("{}, #{bits}, {}{}", R(rd), R(rn), shift.unwrap_or(Shift::NONE)),
        ),
        Extend { signed, bits, is_dual, rd, rn, rm, rotation } => {
            let named = if rn == PC { registers(&[rd, rm]) } else { registers(&[rd, rn, rm]) };
            let mnemonic = format!("{}xt{}{}{}", sign(signed), mark(rn != PC, "a"), size(bits), mark(is_dual, "16"));
            (mnemonic, format!("{named}{}", Shift::Ror(rotation)))
        }
        Pack { rd, rn, rm, shift } => (
            if matches!(shift, Shift::Lsl(_)) { "pkhbt" } else { "pkhtb" }.into(),
            format!("{}{shift}", registers(&[rd, rn, rm])),
        ),
        Unary { kind, rd, rm } => (lower(kind), registers(&[rd, rm])),
        Extract { signed, rd, rn, lsb, width } => {
            (format!("{}bfx", sign(signed)), format!("{}, #{lsb}, #{width}", registers(&[rd, rn])))
        }
        Insert { rd, rn: PC, lsb, width } => ("bfc".into(), format!("{}, #{lsb}, #{width}", R(rd))),
        Insert { rd, rn, lsb, width } => ("bfi".into(), format!("{}, #{lsb}, #{width}", registers(&[rd, rn]))),
        Crc32 { is_castagnoli, bits, rd, rn, rm } => (
            format!("crc32{}{}", mark(is_castagnoli, "c"), if bits == 32 { "w" } else { size(bits) }),
            registers(&[rd, rn, rm]),
        ),
        _ => return None,
    })
}

fn system(operation: Operation) -> Text {
    use Operation::*;
    let (mnemonic, operands) = match operation {
        IfThen(state) => {
            let arms = (state.trailing_zeros() + 1..4)
                .rev()
                .map(|bit| if state >> bit & 1 == state >> 4 & 1 { 't' } else { 'e' });
            let condition = CONDITIONS[usize::from(state >> 4).min(ALWAYS as usize)];
            return (
                format!("it{}", arms.collect::<String>()),
                if condition.is_empty() { "al" } else { condition }.into(),
            );
        }
        ReadStatus { rd } => ("mrs", format!("{}, apsr", R(rd))),
        WriteStatus { sets_nzcvq, sets_ge, operand } => {
            ("msr", format!("apsr_{}{}, {operand}", mark(sets_nzcvq, "nzcvq"), mark(sets_ge, "g")))
        }
        ReadSystem { register, rt } => {
            ("mrc", format!("p15, 0, {}, {}", R(rt), ["c13, c0, 2", "c13, c0, 3", "c14, c0, 0"][register as usize]))
        }
        WriteThreadPointer { rt } => ("mcr", format!("p15, 0, {}, c13, c0, 2", R(rt))),
        ReadCounter { rt, rt2 } => ("mrrc", format!("p15, 1, {}, c14", registers(&[rt, rt2]))),
        Barrier(name, option) => (name, format!("#{option}")),
        SupervisorCall(immediate) => ("svc", format!("#{immediate:#x}")),
        Breakpoint(immediate) => ("bkpt", format!("#{immediate:#x}")),
        Hint(name) => (name, String::new()),
        ClearExclusive => ("clrex", String::new()),
        _ => ("isb", String::new()),
    };
    (mnemonic.into(), operands)
}

fn multiplication(product: Product, accumulator: Accumulator, [rd, rn, rm]: [u32; 3]) -> Text {
    let (verb, operands) = match accumulator {
        Accumulator::None => ("mul", registers(&[rd, rn, rm])),
        Accumulator::Add(ra) => ("mla", registers(&[rd, rn, rm, ra])),
        Accumulator::Subtract(ra) => ("mls", registers(&[rd, rn, rm, ra])),
        Accumulator::Long(low) => ("mull", registers(&[low, rd, rn, rm])),
        Accumulator::AddLong(low) => ("mlal", registers(&[low, rd, rn, rm])),
        Accumulator::AddBoth(low) => ("maal", registers(&[low, rd, rn, rm])),
    };
    let half = |is_top| if is_top { 't' } else { 'b' };
    let is_long = verb.len() == 4;
    let mnemonic = match product {
        Product::Words { signed, sets_flags } => {
            format!("{}{verb}{}", mark(is_long, sign(signed)), mark(sets_flags, "s"))
        }
        Product::Halves([first, second]) => format!("s{verb}{}{}", half(first), half(second)),
        Product::WordByHalf { is_top } => format!("s{verb}w{}", half(is_top)),
        Product::Dual { subtracts, exchanges } => {
            let start = if accumulator == Accumulator::None { "smu" } else { "sml" };
            format!("{start}{}{}d{}", if subtracts { 's' } else { 'a' }, mark(is_long, "l"), mark(exchanges, "x"))
        }
        Product::MostSignificant { rounds } => format!("sm{verb}{}", mark(rounds, "r")),
        Product::Differences => format!("usad{}8", mark(accumulator != Accumulator::None, "a")),
    };
    (mnemonic, operands)
}

fn atomic(Atomic { is_load, is_exclusive, is_ordered, bits, rt, rt2, rn, offset, status }: Atomic) -> Text {
    let start = ["str", "stl", "ldr", "lda"][2 * usize::from(is_load) + usize::from(is_ordered)];
    let first = if is_exclusive && !is_load { 0 } else { 1 };
    let named = registers(&[status, rt, rt2][first..if bits == 64 { 3 } else { 2 }]);
    let address = if offset == 0 { format!("[{}]", R(rn)) } else { format!("[{}, #{offset}]", R(rn)) };
    (format!("{start}{}{}", mark(is_exclusive, "ex"), size(bits)), format!("{named}, {address}"))
}
