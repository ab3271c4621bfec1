//! Models of the instructions on integers, bits and predicates.

use super::{Case, Flags, Frame, Lane, check_all, combine};

const EDGES: &[u64] = &[
    0,
    1,
    2,
    3,
    7,
    31,
    32,
    33,
    63,
    64,
    0x7f,
    0x80,
    0xff,
    0x0804,
    0x101c,
    0x2000,
    0x0820,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0x1234_5678,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0x80ff_7f01,
    0xdead_beef,
    0xffff_0000,
    0xffff_fffe,
    0xffff_ffff,
];

const ARITHMETIC: &[Case] = &[
    ("MOV quad=15", |lane| lane.write(lane.words()[1])),
    ("MOV32I quad=15 imm32", |lane| lane.write(lane.words()[1])),
    ("SEL ps_not", |lane| lane.write(lane.words()[usize::from(!lane.source_predicate())])),
    ("IADD x cc neg_b", add),
    ("IADD cc neg_a neg_b", add),
    ("IADD sat neg_b", add),
    ("IADD32I imm32 x cc neg_a", add),
    ("ISCADD shift cc neg_a neg_b", add),
    ("ISCADD32I imm32 shift cc", add),
    ("LEA shift neg_a x cc pd=7", add),
    ("LEA.HI shift neg_a x cc pd=7", |lane| {
        let [a, b, c] = lane.words();
        adder(lane, (pair(c, a) << lane.get("shift") >> 32) as u32, b, [lane.is("neg_a"), false]);
    }),
    ("IADD3 half_a<3 half_b<3 half_c<3 shift<3", add_three),
    ("IADD3 neg_a neg_b neg_c", add_three),
    ("IMUL hi signed_a signed_b cc", |lane| result(lane, product(lane))),
    ("IMUL32I imm32 hi signed_a signed_b cc", |lane| result(lane, product(lane))),
    ("IMAD hi signed_a signed_b x cc", multiply_add),
    ("IMAD neg_c neg_ab", multiply_add),
    ("IMAD32I imm32 hi signed_a signed_b cc", multiply_add),
    ("XMAD h1_a h1_b psl mrg signed_a signed_b mode<5", multiply_halves),
    ("XMAD h1_a h1_b psl x cc mode<3", multiply_halves),
    ("IMNMX ps_not signed", |lane| {
        let [a, b, _] = lane.words().map(|word| extend(word, 32, lane.is("signed")));
        lane.write(if lane.source_predicate() { a.min(b) } else { a.max(b) } as u32);
    }),
];

const COMPARISONS: &[Case] = &[
    ("ISET cmp signed x bf bop<3 ps_not", |lane| lane.write_mask(compare(lane))),
    ("ISETP cmp signed x bop<3 ps_not", |lane| lane.write_predicates(compare(lane))),
    ("ICMP cmp signed", |lane| {
        let [a, b, c] = lane.words();
        lane.write(if lane.compares(extend(c, 32, lane.is("signed")).partial_cmp(&0)) { a } else { b });
    }),
    ("PSET pa_not pb_not bop_ab<3 bop<3 ps_not bf", |lane| lane.write_mask(predicate_pair(lane))),
    ("PSETP pa_not pb_not bop_ab<3 bop<3 ps_not", |lane| lane.write_predicates(predicate_pair(lane))),
    ("CSET test<24 bop<3 ps_not bf", |lane| lane.write_mask(test_flags(lane))),
    ("CSETP test<24 bop<3 ps_not", |lane| lane.write_predicates(test_flags(lane))),
    ("P2R flags byte", |lane| {
        let [a, b, _] = lane.words();
        let moved = if lane.is("flags") { lane.status() >> 8 } else { lane.status() & 0x7f };
        let mask = (b & 0xff) << (8 * lane.get("byte"));
        lane.write(a & !mask | moved << (8 * lane.get("byte")) & mask);
    }),
    ("R2P flags byte", |lane| {
        let [a, b, _] = lane.words();
        let bits = a >> (8 * lane.get("byte"));
        let moves_flags = lane.is("flags");
        let Flags { zero, sign, carry, overflow } = &mut lane.flags;
        let places = if moves_flags { vec![zero, sign, carry, overflow] } else { lane.predicates.iter_mut().collect() };
        for (index, place) in places.into_iter().enumerate().filter(|(index, _)| b >> index & 1 != 0) {
            *place = bits >> index & 1 != 0;
        }
    }),
];

const BITS: &[Case] = &[
    ("LOP op not_a not_b ptest cc", |lane| {
        logic(lane);
        test_result(lane);
    }),
    ("LOP32I imm32 op not_a not_b cc", logic),
    ("LOP3 lut ptest cc", |lane| {
        let [a, b, c] = lane.words();
        let entry = |bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
        result(lane, (0..32).map(|bit| (lane.get("lut") >> entry(bit) & 1) << bit).sum());
        test_result(lane);
    }),
    ("SHL wrap", |lane| lane.write((u64::from(lane.words()[0]) << count(lane, 32)) as u32)),
    ("SHR wrap brev signed", |lane| {
        lane.write((extend(reversed(lane), 32, lane.is("signed")) >> count(lane, 32)) as u32)
    }),
    ("SHF.L wrap type=0", funnel_left),
    ("SHF.L wrap type=2", funnel_left),
    ("SHF.R wrap type=0", funnel_right),
    ("SHF.R wrap hi type=2", funnel_right),
    ("SHF.R wrap hi type=3", funnel_right),
    ("BFE brev signed cc", |lane| {
        let [position, length, ..] = lane.words()[1].to_le_bytes().map(u32::from);
        let shifted = extend(reversed(lane), 32, lane.is("signed")) >> position.min(32);
        result(lane, if length == 0 { 0 } else { extend(shifted as u32, length.min(32), lane.is("signed")) as u32 });
    }),
    ("BFI cc", |lane| {
        let [a, b, c] = lane.words();
        let [position, length, ..] = b.to_le_bytes().map(|byte| byte.min(32));
        let mask = ((1u64 << length) - 1) << position;
        result(lane, (u64::from(c) & !mask | u64::from(a) << position & mask) as u32);
    }),
    ("FLO not_b sh signed", |lane| {
        let b = inverted(lane, 1, "not_b");
        let index = if lane.is("signed") && b >> 31 != 0 { !b } else { b }.checked_ilog2();
        lane.write(index.map_or(u32::MAX, |index| if lane.is("sh") { 31 - index } else { index }));
    }),
    ("POPC not_b", |lane| lane.write(inverted(lane, 1, "not_b").count_ones())),
    ("PRMT mode=0", permute),
    ("PRMT mode<7", permute),
    ("I2I to<3 from<3 sat", convert),
    ("I2I to<3 from=6 sat abs_b neg_b", convert),
    ("I2I to=4 from=5 sat", convert),
    ("I2I to=6 from=4 byte abs_b neg_b", convert),
];

const VIDEO: &[Case] = &[
    ("VMAD b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b shift<3", video_multiply_add),
    ("VMAD b_is_reg=1 sel_a=6 sel_b=6 signed_a signed_b shift<3 sat=1", video_multiply_add),
    ("VADD b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b signed_d sat op2=7", |lane| video(lane, |a, b| a + b)),
    ("VADD b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b signed_d op2<5", |lane| video(lane, |a, b| a + b)),
    ("VABSDIFF b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b signed_d op2", |lane| video(lane, |a, b| (a - b).abs())),
    ("VMNMX b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b signed_d op2 max", |lane| {
        video(lane, if lane.is("max") { i128::max } else { i128::min });
    }),
    ("VSHL b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_d wrap=1 op2<5", |lane| video(lane, |a, b| a << (b & 31))),
    ("VSHR b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_d op2", |lane| video(lane, |a, b| a >> b.min(32))),
    ("VSET b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b cmp op2<5", |lane| {
        let [a, b] = parts(lane);
        merge(lane, lane.compares(a.partial_cmp(&b)).into());
    }),
    ("VSETP b_is_reg=1 sel_a<7 sel_b<7 signed_a signed_b cmp bop<3 ps_not", |lane| {
        let [a, b] = parts(lane);
        lane.write_predicates(lane.compares(a.partial_cmp(&b)));
    }),
];

pub fn cases() -> Vec<Case> {
    [ARITHMETIC, COMPARISONS, BITS, VIDEO].concat()
}

#[test]
fn integers() {
    check_all(&cases(), EDGES, Frame::REGISTERS);
}

fn extend(word: u32, bits: u32, is_signed: bool) -> i128 {
    let top = word << (32 - bits);
    if is_signed { i128::from(top as i32 >> (32 - bits)) } else { i128::from(top >> (32 - bits)) }
}

pub fn saturate(number: i128, bits: u32, is_signed: bool) -> i128 {
    if is_signed { number.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { number.clamp(0, (1 << bits) - 1) }
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn result(lane: &mut Lane, word: u32) {
    lane.write(word);
    if lane.is("cc") {
        lane.flags = Flags { zero: word == 0, sign: word >> 31 != 0, ..Flags::default() };
    }
}

fn sum_with_flags(lane: &Lane, a: u32, b: u32, carry: bool) -> (u32, Flags) {
    let carry = if lane.is("x") { lane.flags.carry } else { carry };
    let wide = u64::from(a) + u64::from(b) + u64::from(carry);
    let signed = i64::from(a as i32) + i64::from(b as i32) + i64::from(carry);
    let sum = wide as u32;
    let zero = sum == 0 && (lane.flags.zero || !lane.is("x"));
    let flags = Flags { zero, sign: sum >> 31 != 0, carry: wide >> 32 != 0, overflow: i32::try_from(signed).is_err() };
    (if lane.is("sat") { saturate(signed.into(), 32, true) as u32 } else { sum }, flags)
}

fn adder(lane: &mut Lane, a: u32, b: u32, negations: [bool; 2]) {
    let (sum, flags) = match negations {
        [false, false] => sum_with_flags(lane, a, b, false),
        [true, false] => sum_with_flags(lane, !a, b, true),
        [false, true] => sum_with_flags(lane, a, !b, true),
        [true, true] => sum_with_flags(lane, a, b, true),
    };
    lane.write(sum);
    if lane.is("cc") {
        lane.flags = flags;
    }
}

fn add(lane: &mut Lane) {
    let [a, b, _] = lane.words();
    adder(lane, a << lane.get("shift"), b, [lane.is("neg_a"), lane.is("neg_b")]);
}

fn add_three(lane: &mut Lane) {
    let [a, b, c] = [(0, "a"), (1, "b"), (2, "c")].map(|(index, name)| {
        let word = lane.words()[index];
        let part = [word, word & 0xffff, word >> 16][lane.get(&format!("half_{name}")) as usize];
        u64::from(if lane.is(&format!("neg_{name}")) { part.wrapping_neg() } else { part })
    });
    lane.write(([a + b, (a + b) >> 16, (a + b) << 16][lane.get("shift") as usize] + c) as u32);
}

fn product(lane: &Lane) -> u32 {
    let [a, b, _] = lane.words();
    ((extend(a, 32, lane.is("signed_a")) * extend(b, 32, lane.is("signed_b"))) >> (32 * lane.get("hi"))) as u32
}

fn multiply_add(lane: &mut Lane) {
    adder(lane, product(lane), lane.words()[2], [lane.is("neg_ab"), lane.is("neg_c")]);
}

fn multiply_halves(lane: &mut Lane) {
    let [a, b, c] = lane.words();
    let half_a = extend(a >> (16 * lane.get("h1_a")), 16, lane.is("signed_a"));
    let half_b = extend(b >> (16 * lane.get("h1_b")), 16, lane.is("signed_b"));
    let borrows = u32::from(half_a < 0 && b & 0xffff != 0) + u32::from(half_b < 0 && a & 0xffff != 0);
    let addends = [c, c & 0xffff, c >> 16, c.wrapping_sub(borrows << 16), c.wrapping_add(b << 16)];
    adder(lane, ((half_a * half_b) << (16 * lane.get("psl"))) as u32, addends[lane.get("mode") as usize], [false; 2]);
    if lane.is("mrg") {
        lane.write(lane.destination as u32 & 0xffff | b << 16);
    }
}

fn compare(lane: &Lane) -> bool {
    let [a, b, _] = lane.words();
    let (_, flags) = sum_with_flags(lane, a, !b, true);
    let is_less = if lane.is("signed") { flags.sign != flags.overflow } else { !flags.carry };
    let relations = [false, is_less, flags.zero, is_less || flags.zero];
    match lane.get("cmp") as usize {
        code @ 0..4 => relations[code],
        code => !relations[7 - code],
    }
}

fn predicate_pair(lane: &Lane) -> bool {
    combine(lane.get("bop_ab"), lane.predicates[4] != lane.is("pa_not"), lane.predicates[5] != lane.is("pb_not"))
}

/// The sign and zero flags together stand for a NaN.
fn test_flags(lane: &Lane) -> bool {
    let Flags { zero, sign, carry, overflow } = lane.flags;
    let less = (sign && !zero) ^ overflow;
    let ordered = [
        false,
        less,
        !sign && zero,
        sign ^ (zero || overflow),
        !(sign ^ overflow) && !zero,
        !zero,
        sign == overflow,
        !(sign && zero),
    ];
    let integer = [!overflow, !carry, !sign, zero || !carry];
    match lane.get("test") as usize {
        test @ 0..8 => ordered[test],
        test @ 8..16 => !ordered[15 - test],
        test @ 16..20 => integer[test - 16],
        test => !integer[23 - test],
    }
}

fn inverted(lane: &Lane, index: usize, field: &str) -> u32 {
    if lane.is(field) { !lane.words()[index] } else { lane.words()[index] }
}

fn logic(lane: &mut Lane) {
    let a = inverted(lane, 0, "not_a");
    let b = inverted(lane, 1, "not_b");
    result(lane, [a & b, a | b, a ^ b, b][lane.get("op") as usize]);
}

fn test_result(lane: &mut Lane) {
    let is_zero = lane.destination as u32 == 0;
    if lane.row.has("pd") {
        lane.predicates[2] = [false, true, is_zero, !is_zero][lane.get("ptest") as usize];
    }
}

fn reversed(lane: &Lane) -> u32 {
    if lane.is("brev") { lane.words()[0].reverse_bits() } else { lane.words()[0] }
}

fn count(lane: &Lane, limit: u32) -> u32 {
    if lane.is("wrap") { lane.words()[1] % limit } else { lane.words()[1].min(limit) }
}

fn funnel(lane: &Lane) -> (i128, u32) {
    let [a, _, c] = lane.words();
    (extend(c, 32, lane.get("type") == 3) << 32 | i128::from(a), count(lane, if lane.is("type") { 64 } else { 32 }))
}

fn funnel_left(lane: &mut Lane) {
    let (number, count) = funnel(lane);
    lane.write((number << count >> 32) as u32);
}

fn funnel_right(lane: &mut Lane) {
    let (number, count) = funnel(lane);
    lane.write((number >> count >> (32 * lane.get("hi"))) as u32);
}

fn permute(lane: &mut Lane) {
    let [a, b, c] = lane.words();
    let bytes = pair(c, a).to_le_bytes();
    let start = b & 3;
    let byte = |place: u32| {
        let selectors = [
            b >> (4 * place) & 15,
            start + place,
            start.wrapping_sub(place) & 7,
            start,
            place.max(start),
            place.min(start),
            2 * (start & 1) + (place & 1),
        ];
        let selector = selectors[lane.get("mode") as usize] as usize;
        if selector < 8 { bytes[selector] } else { (bytes[selector - 8] as i8 >> 7) as u8 }
    };
    lane.write(u32::from_le_bytes([0, 1, 2, 3].map(byte)));
}

/// The bits of an integer type, and whether it is signed.
pub fn integer_type(code: u32) -> (u32, bool) {
    (8 << (code & 3), code >= 4)
}

pub fn integer_source(lane: &Lane) -> i128 {
    let mut number = match integer_type(lane.get("from")) {
        (64, true) => i128::from(lane.sources[1] as i64),
        (64, false) => i128::from(lane.sources[1]),
        (bits, is_signed) => extend(lane.words()[1] >> (8 * lane.get("byte")), bits, is_signed),
    };
    if lane.is("abs_b") {
        number = number.abs();
    }
    if lane.is("neg_b") { -number } else { number }
}

fn convert(lane: &mut Lane) {
    let number = integer_source(lane);
    let (bits, is_signed) = integer_type(lane.get("to"));
    lane.write(
        if lane.is("sat") { saturate(number, bits, is_signed) } else { extend(number as u32, bits, is_signed) } as u32
    );
}

fn parts(lane: &Lane) -> [i128; 2] {
    [(0, "sel_a", "signed_a"), (1, "sel_b", "signed_b")].map(|(index, selector, sign)| {
        let (low, bits) = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][lane.get(selector) as usize];
        extend(lane.words()[index] >> low, bits, lane.is(sign))
    })
}

fn video_multiply_add(lane: &mut Lane) {
    let [a, b] = parts(lane);
    let is_signed = lane.is("signed_a") || lane.is("signed_b");
    let c = extend(lane.words()[2], 32, is_signed);
    let number = (a * b + c) >> [0, 7, 15][lane.get("shift") as usize];
    lane.write(if lane.is("sat") { saturate(number, 32, is_signed) } else { number } as u32);
}

fn video(lane: &mut Lane, operation: fn(i128, i128) -> i128) {
    let [a, b] = parts(lane);
    let number = operation(a, b);
    merge(lane, if lane.is("sat") { saturate(number, 32, lane.is("signed_d")) } else { number });
}

fn merge(lane: &mut Lane, number: i128) {
    let c = extend(lane.words()[2], 32, lane.is("signed_d"));
    let insert = |low: u32, mask: i128| c & !(mask << low) | (number & mask) << low;
    let results = [
        insert(16, 0xffff),
        insert(0, 0xffff),
        insert(0, 0xff),
        insert(16, 0xff),
        number + c,
        number.min(c),
        number.max(c),
        number,
    ];
    lane.write(results[lane.get("op2") as usize] as u32);
}
