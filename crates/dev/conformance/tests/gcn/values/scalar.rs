//! The scalar ALU.

use super::integer::{compare, field, leading, sign_extend};
use super::{Case, Record};

/// That of the instructions with a 16-bit constant.
pub const IMMEDIATE: u16 = 0xff80;

pub fn expect(name: &str, case: Case) -> Option<Record> {
    let parts: Vec<&str> = name.split('_').collect();
    let kind = *parts.last()?;
    let bits = if kind.ends_with("64") { 64 } else { 32 };
    let ones = u64::MAX >> (64 - bits);
    let is_signed = kind.starts_with('i');
    let extend = |number: u64| if is_signed { sign_extend(number, bits) } else { i128::from(number & ones) };
    let [x, y, old] = [case.x, case.y, case.z].map(|operand| operand & ones);
    let [count, position] = [y, x].map(|operand| (operand % u64::from(bits)) as u32);
    let scc = case.flag();
    let constant = if is_signed { i128::from(IMMEDIATE as i16) } else { IMMEDIATE.into() };

    let plain = |result: u64| Record::of(result).with_flag(scc);
    let tested = |result: u64| Record::of(result & ones).with_flag(result & ones != 0);
    let flag = |truth: bool| Record::default().with_flag(truth);
    let checked = |exact: i128| Record::of(exact as u64).with_flag(exact != extend(exact as u64));
    let quads = || (0..bits / 4).filter(|quad| x >> (4 * quad) & 15 != 0);

    if parts.get(2) == Some(&"saveexec") {
        let exec = logic(parts[1], x, 1)?;
        return Some(Record { other: Some(exec), ..Record::of(1u64).with_flag(exec != 0) });
    }
    if let Some(result) = logic(parts[1], x, y) {
        return Some(tested(result));
    }
    Some(match parts[1] {
        "mov" => plain(x),
        "movk" => plain(constant as u64),
        "cmov" => plain(if scc { x } else { old }),
        "cmovk" => plain(if scc { constant as u64 } else { old }),
        "cselect" => plain(if scc { x } else { y }),
        "not" => tested(!x),
        "wqm" => tested(quads().map(|quad| 15 << (4 * quad)).sum()),
        "quadmask" => tested(quads().map(|quad| 1 << quad).sum()),
        "brev" => plain(x.reverse_bits() >> (64 - bits)),
        "bcnt0" => tested((bits - x.count_ones()).into()),
        "bcnt1" => tested(x.count_ones().into()),
        "ff0" => plain(if x == ones { u64::MAX } else { x.trailing_ones().into() }),
        "ff1" => plain(if x == 0 { u64::MAX } else { x.trailing_zeros().into() }),
        "flbit" => plain(leading(x, bits, is_signed).into()),
        "sext" => plain(sign_extend(x, if kind == "i8" { 8 } else { 16 }) as u64),
        "bitset0" => plain(old & !(1 << position)),
        "bitset1" => plain(old | 1 << position),
        "bitcmp0" => flag(x >> count & 1 == 0),
        "bitcmp1" => flag(x >> count & 1 == 1),
        "abs" => tested(extend(x).unsigned_abs() as u64),
        "absdiff" => tested(extend(x.wrapping_sub(y)).unsigned_abs() as u64),
        "add" => checked(extend(x) + extend(y)),
        "sub" => checked(extend(x) - extend(y)),
        "addc" => checked(extend(x) + extend(y) + i128::from(scc)),
        "subb" => checked(extend(x) - extend(y) - i128::from(scc)),
        "addk" => checked(extend(old) + constant),
        "mul" => plain(x.wrapping_mul(y)),
        "mulk" => plain((extend(old) * constant) as u64),
        "min" => Record::of(extend(x).min(extend(y)) as u64).with_flag(extend(x) < extend(y)),
        "max" => Record::of(extend(x).max(extend(y)) as u64).with_flag(extend(x) > extend(y)),
        "lshl" => tested(x << count),
        "lshr" | "ashr" => tested((extend(x) >> count) as u64),
        "bfm" => plain(((1 << position) - 1) << count),
        "bfe" => tested(field(extend(x), count, (y >> 16 & 127) as u32, is_signed)),
        "cmp" => flag(compare(parts[2], extend(x).partial_cmp(&extend(y)))),
        "cmpk" => flag(compare(parts[2], extend(old).partial_cmp(&constant))),
        _ => return None,
    })
}

fn logic(name: &str, x: u64, y: u64) -> Option<u64> {
    Some(match name {
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "andn2" => x & !y,
        "orn2" => x | !y,
        "nand" => !(x & y),
        "nor" => !(x | y),
        "xnor" => !(x ^ y),
        _ => return None,
    })
}
