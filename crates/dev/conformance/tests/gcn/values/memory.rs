//! Buffer, flat and LDS instructions. Memory holds the first operand, and an instruction gets the second and third.

use super::float::decode;
use super::integer::sign_extend;
use super::{Case, FLAT, OPERANDS, RECORD, RESULT, RESULTS, Record};
use crate::assembler::buffer::{GLC, OFFEN};
use crate::assembler::{Code, Row, int, v};

const ADDRESS: u32 = 4;
const SPARE: u32 = 6;
/// The formats 32_32 and uint, for the typed instructions. The V# has one float.
const TWO_WORDS: u32 = 11 << 19 | 4 << 23;

/// Appends an instruction on the words that end up at `offset` in the record.
pub fn add(code: &mut Code, row: &Row, offset: u32) {
    let [old, data, more] = OPERANDS;
    let is_wide = is_wide(row.name);
    if row.encoding == "DS" {
        return add_to_data_share(code, row, offset);
    }
    // Compare and swap has its operands side by side.
    let registers = if is_wide { [data, data + 1, more, more + 1] } else { [data, more, more, more] };
    let registers = if row.name.contains("atomic") { registers } else { [data, data + 1, more, more + 1] };
    for (word, register) in (RESULT..).zip(registers) {
        code.alu("v_mov_b32", word, &[v(register)]);
    }
    code.buffer("buffer_store_dwordx2", old, RECORD, RESULTS, OFFEN | offset);
    // A wider access starts in the result, which is stored over it afterwards.
    let start =
        offset - 4 * row.width(&["vdst", "vdata", "data"]).saturating_sub(2) * u32::from(!row.name.contains("atomic"));
    let start = if row.name.contains("format") { offset } else { start };
    if row.encoding == "FLAT" {
        code.alu("v_add_i32", FLAT, &[11, v(RECORD)]);
        code.alu("v_add_i32", FLAT, &[int(start as i32), v(FLAT)]);
        code.flat(row.name, RESULT, FLAT, RESULT, true);
    } else {
        let format = if row.encoding == "MTBUF" { TWO_WORDS } else { 0 };
        code.buffer(row.name, RESULT, RECORD, RESULTS, OFFEN | GLC | format | start);
    }
}

/// The first address is byte 0. A second one holds the third operand, and is one element further.
fn add_to_data_share(code: &mut Code, row: &Row, offset: u32) {
    let [old, data, more] = OPERANDS;
    let element = if is_wide(row.name) { 8 } else { 4 };
    code.alu("v_mov_b32", ADDRESS, &[int(0)]);
    code.data_share("ds_write_b64", 0, ADDRESS, [old, 0], 0);
    code.data_share("ds_write_b64", 0, ADDRESS, [more, 0], 8);
    code.data_share("ds_write_b64", 0, ADDRESS, [more, 0], 64 * element);
    let offsets = match row.name {
        name if name.contains("src2") => 2,
        name if has_two_addresses(name) => 1 << 8,
        _ => 0,
    };
    code.data_share(row.name, RESULT, ADDRESS, [data, more], offsets);
    code.data_share("ds_read_b64", SPARE, ADDRESS, [0; 2], 0);
    code.buffer("buffer_store_dwordx2", SPARE, RECORD, RESULTS, OFFEN | offset);
}

fn is_wide(name: &str) -> bool {
    name.ends_with("64") || name.ends_with("_x2")
}

fn has_two_addresses(name: &str) -> bool {
    ["read2", "write2", "wrxchg2"].iter().any(|part| name.contains(part))
}

pub fn expect(row: &Row, case: Case) -> Option<Record> {
    let parts: Vec<&str> = row.name.split('_').collect();
    let kind = *parts.last()?;
    let bits = if is_wide(row.name) { 64 } else { 32 };
    let ones = u64::MAX >> (64 - bits);
    let leaves = |record: Record, other: u64| Some(Record { other: Some(other), ..record });
    let stores = |bits: u32, data: u64| {
        leaves(Record::default(), case.x & u64::MAX.unbounded_shl(bits) | data & u64::MAX >> (64 - bits))
    };
    let loads = |result: u128| leaves(Record::of(result), case.x);
    let words = row.width(&["vdst", "vdata", "data", "data0"]);
    let is_strided = row.name.contains("st64");
    let second = if is_strided || bits == 64 { case.z & ones } else { case.x >> 32 };
    let both = u128::from(case.x & ones) | u128::from(second) << bits;
    let two_written =
        if is_strided || bits == 64 { case.x & !ones | case.y & ones } else { case.y & ones | case.z << 32 };

    match (parts[1], kind) {
        ("load" | "read", "ubyte" | "u8") => loads((case.x & 0xff).into()),
        ("load" | "read", "ushort" | "u16") => loads((case.x & 0xffff).into()),
        ("load" | "read", "sbyte" | "i8") => loads(sign_extend(case.x, 8) as u128),
        ("load" | "read", "sshort" | "i16") => loads(sign_extend(case.x, 16) as u128),
        ("store" | "write", "byte" | "b8") => stores(8, case.y),
        ("store" | "write", "short" | "b16") => stores(16, case.y),
        // A channel that the format lacks is 0, and its alpha is 1.
        ("load", _) if row.encoding == "MTBUF" => loads(u128::from(case.x) | 1 << 96),
        ("load", _) if parts[2] == "format" => loads(u128::from(case.x as u32) | u128::from(1f32.to_bits()) << 96),
        ("store", _) if row.encoding == "MTBUF" => stores(64, if words == 1 { case.y & ones } else { case.y }),
        ("store", _) if parts[2] == "format" => stores(32, case.y),
        ("load", _) => loads(u128::from(case.x) << (32 * words.saturating_sub(2))),
        ("store", _) if words > 2 => {
            stores(64, ((u128::from(case.z) << 64 | u128::from(case.y)) >> (32 * (words - 2))) as u64)
        }
        ("read", _) => loads(u128::from(case.z) << 64 | u128::from(case.x)),
        ("write", _) if parts[2] == "src2" => stores(bits, case.z),
        ("store" | "write", _) => stores(32 * words.min(2), case.y),
        ("read2" | "read2st64", _) => loads(both),
        ("write2" | "write2st64", _) => leaves(Record::default(), two_written),
        ("wrxchg2" | "wrxchg2st64", _) => leaves(Record::of(both), two_written),
        _ => {
            let new = atomic(row, &parts, case, bits)?;
            let returns = row.encoding != "DS" || parts[2] == "rtn";
            // Compare and swap leaves its second operand behind the result.
            let behind =
                if words * 32 > bits && row.encoding == "MUBUF" { u128::from(case.z & ones) << bits } else { 0 };
            let record = if returns { Record::of(u128::from(case.x & ones) | behind) } else { Record::default() };
            leaves(record, case.x & !ones | new & ones)
        }
    }
}

/// What an atomic stores.
fn atomic(row: &Row, parts: &[&str], case: Case, bits: u32) -> Option<u64> {
    let name = *parts.get(if row.encoding == "DS" { 1 } else { 2 })?;
    let kind = *parts.last()?;
    let operand = if parts.get(2) == Some(&"src2") { case.z } else { case.y };
    let [old, a, b] = [case.x, operand, case.z].map(|number| number & u64::MAX >> (64 - bits));
    let signed = |number| sign_extend(number, bits);
    let float = |number| decode(number, bits / 32);
    let choose = |is_stored: bool, stored: u64| if is_stored { stored } else { old };
    Some(match (name, &kind[..1]) {
        ("swap" | "wrxchg", _) => a,
        ("add", _) => old.wrapping_add(a),
        ("sub", _) => old.wrapping_sub(a),
        ("rsub", _) => a.wrapping_sub(old),
        ("inc", _) => {
            if old >= a {
                0
            } else {
                old + 1
            }
        }
        ("dec", _) => {
            if old == 0 || old > a {
                a
            } else {
                old - 1
            }
        }
        ("smin", _) | ("min", "i") => choose(signed(a) < signed(old), a),
        ("smax", _) | ("max", "i") => choose(signed(a) > signed(old), a),
        ("umin", _) | ("min", "u") => old.min(a),
        ("umax", _) | ("max", "u") => old.max(a),
        ("fmin", _) | ("min", "f") => choose(float(a) < float(old), a),
        ("fmax", _) | ("max", "f") => choose(float(a) > float(old), a),
        ("and", _) => old & a,
        ("or", _) => old | a,
        ("xor", _) => old ^ a,
        ("mskor", _) => old & !a | b,
        ("wrap", _) => {
            if old >= a {
                old - a
            } else {
                old + b
            }
        }
        ("cmpswap", _) => choose(old == b, a),
        ("fcmpswap", _) => choose(float(old) == float(b), a),
        ("cmpst", "b") => choose(old == a, b),
        ("cmpst", _) => choose(float(old) == float(a), b),
        _ => return None,
    })
}
