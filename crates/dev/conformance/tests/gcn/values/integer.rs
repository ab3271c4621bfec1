//! The vector ALU on integers.

use std::cmp::Ordering;

use super::{Case, Record};

pub fn sign_extend(number: u64, bits: u32) -> i128 {
    i128::from(number) << (128 - bits) >> (128 - bits)
}

/// A field of a number that is extended already.
pub fn field(number: i128, offset: u32, width: u32, is_signed: bool) -> u64 {
    let shifted = (number >> offset) as u64;
    match width {
        0 => 0,
        64.. => shifted,
        _ if is_signed => sign_extend(shifted, width) as u64,
        _ => shifted & ((1 << width) - 1),
    }
}

/// The number of zeros at the top, or of bits that equal the sign. It is -1 if they all do.
pub fn leading(number: u64, bits: u32, is_signed: bool) -> u32 {
    let filler = is_signed && number >> (bits - 1) & 1 == 1;
    (0..bits).find(|count| (number >> (bits - 1 - count) & 1 == 1) != filler).unwrap_or(u32::MAX)
}

/// A comparison by its name. Unordered operands have no `order`.
pub fn compare(test: &str, order: Option<Ordering>) -> bool {
    use Ordering::*;
    match test {
        "f" => false,
        "t" | "tru" => true,
        "o" => order.is_some(),
        "u" => order.is_none(),
        "lt" => order == Some(Less),
        "eq" => order == Some(Equal),
        "gt" => order == Some(Greater),
        "le" => matches!(order, Some(Less | Equal)),
        "ge" => matches!(order, Some(Greater | Equal)),
        "lg" | "ne" => matches!(order, Some(Less | Greater)),
        _ => !compare(&test[1..], order),
    }
}

/// The sum of the differences of the fields of two words. A masked one leaves out those where `y` is zero.
fn differences(x: u64, y: u64, width: u32, is_masked: bool) -> u64 {
    let fields = (0..32 / width).map(|index| [x, y].map(|word| field(word.into(), index * width, width, false)));
    fields.filter(|&[_, y]| !is_masked || y != 0).map(|[x, y]| x.abs_diff(y)).sum()
}

pub fn expect(name: &str, case: Case) -> Option<Record> {
    let (stem, kind) = name.strip_prefix("v_")?.rsplit_once('_')?;
    if kind.starts_with('f') || stem.starts_with("cvt_f") || stem.starts_with("cvt_off") {
        return None;
    }
    let bits = kind[1..].parse().ok().filter(|&bits| bits >= 24).unwrap_or(32);
    let is_signed = kind.starts_with('i');
    let extend =
        |number: u64| if is_signed { sign_extend(number, bits) } else { i128::from(number & u64::MAX >> (64 - bits)) };
    let [a, b, c] = [case.x, case.y, case.z].map(extend);
    let [x, y, z] = [case.x, case.y, case.z].map(|operand| operand & 0xffff_ffff);
    let carry = i128::from(case.flag());
    let carrying = |exact: i128| Some(Record::of(exact as u32).with_flag(exact >> 32 != 0));
    let [left, right] = [x, y].map(i128::from);
    let window =
        |index: u32, start: u64, is_masked| differences(case.x >> (8 * index), y, 8, is_masked).wrapping_add(start);
    let packed_windows = |is_masked| {
        (0..4).map(|index| (window(index, case.z >> (16 * index), is_masked) & 0xffff) << (16 * index)).sum()
    };

    if let Some((_, test)) = stem.split_once('_').filter(|_| stem.starts_with("cmp")) {
        return Some(Record::default().with_flag(compare(test, a.partial_cmp(&b))));
    }
    let result: u64 = match stem {
        "add" => return carrying(left + right),
        "sub" => return carrying(left - right),
        "subrev" => return carrying(right - left),
        "addc" => return carrying(left + right + carry),
        "subb" => return carrying(left - right - carry),
        "subbrev" => return carrying(right - left - carry),
        "mad_u64" | "mad_i64" => {
            let exact = a * b + if is_signed { sign_extend(case.z, 64) } else { case.z.into() };
            return Some(Record::of(exact as u64).with_flag(exact >> 64 & 1 == 1));
        }
        "mqsad_u32" => {
            let starts = [case.z, case.z >> 32, case.upper, case.upper >> 32];
            let sums =
                (0..4).map(|index| u128::from(window(index, starts[index as usize], true) as u32) << (32 * index));
            return Some(Record::of(sums.sum::<u128>()));
        }
        "mov" => x,
        "cndmask" => {
            if case.flag() {
                y
            } else {
                x
            }
        }
        "not" => !x,
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "lshl" => case.x << (y % u64::from(bits)),
        "lshr" | "ashr" => (a >> (y % u64::from(bits))) as u64,
        "lshlrev" => y << (x % 32),
        "lshrrev" | "ashrrev" => (b >> (x % 32)) as u64,
        "min" => a.min(b) as u64,
        "max" => a.max(b) as u64,
        "min3" => a.min(b).min(c) as u64,
        "max3" => a.max(b).max(c) as u64,
        "med3" => (a + b + c - a.min(b).min(c) - a.max(b).max(c)) as u64,
        "mul_lo" | "mul_i32" | "mul_u32" => (a * b) as u64,
        "mul_hi" | "mul_hi_i32" | "mul_hi_u32" => ((a * b) >> 32) as u64,
        "mad_i32" | "mad_u32" => (a * b + i128::from(z)) as u64,
        "bfm" => ((1 << (x % 32)) - 1) << (y % 32),
        "bfe" => field(a, y as u32 % 32, z as u32 % 32, is_signed),
        "bfi" => x & y | !x & z,
        "alignbit" => (x << 32 | y) >> (z % 32),
        "alignbyte" => (x << 32 | y) >> (z % 4 * 8),
        "bcnt_u32" => u64::from(x.count_ones()) + y,
        // The lane is the first.
        "mbcnt_lo_u32" | "mbcnt_hi_u32" => y,
        "bfrev" => (x as u32).reverse_bits().into(),
        "ffbl" => {
            if x == 0 {
                u64::MAX
            } else {
                x.trailing_zeros().into()
            }
        }
        "ffbh" => leading(x, 32, is_signed).into(),
        "cvt_pk_u16" => x.min(0xffff) | y.min(0xffff) << 16,
        "cvt_pk_i16" => (a.clamp(-0x8000, 0x7fff) & 0xffff | b.clamp(-0x8000, 0x7fff) << 16) as u64,
        "sad" => differences(x, y, kind[1..].parse().ok()?, false) + z,
        "sad_hi" => (differences(x, y, 8, false) << 16) + z,
        "msad" => differences(x, y, 8, true) + z,
        "qsad_pk_u16" => packed_windows(false),
        "mqsad_pk_u16" => packed_windows(true),
        "lerp" => {
            (0..32).step_by(8).map(|bit| ((x >> bit & 255) + (y >> bit & 255) + (z >> bit & 1)) >> 1 << bit).sum()
        }
        _ => return None,
    };
    Some(Record::of(result))
}
