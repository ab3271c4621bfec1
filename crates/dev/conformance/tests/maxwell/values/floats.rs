//! Models of the instructions on halves, singles and doubles.
//!
//! What Vulkan leaves to the device is left out: denormal singles, the fusing of a multiply-add, and the last bits of
//! the functions.

use std::cmp::Ordering;

use super::integers::{integer_source, integer_type, saturate};
use super::{Case, Frame, Lane, check_all};

const NUMBERS: &[f64] = &[
    0.0,
    0.1,
    0.5,
    1.0,
    1.000_000_2,
    1.5,
    2.5,
    3.0,
    255.5,
    2049.0,
    65520.0,
    16_777_215.0,
    2_147_483_648.0,
    4_294_967_296.0,
    1e-6,
    1e19,
    3e38,
    f64::INFINITY,
    f64::NAN,
];
const HALVES: &[u64] = &[0, 1, 0x3ff, 0x400, 0x3555, 0x3c00, 0x3c01, 0x4200, 0x6800, 0x7bff, 0x7c00, 0x7e00];

const NEAREST: u32 = 0;
const DOWN: u32 = 1;
const UP: u32 = 2;

const SINGLE_CASES: &[Case] = &[
    ("FADD rnd ftz neg_a neg_b abs_a abs_b sat", add),
    ("FADD rnd", add),
    ("FADD32I imm32 ftz neg_a neg_b abs_a abs_b", add),
    ("FMUL rnd fmz<3 neg_b sat", multiply),
    ("FMUL scale<7", multiply),
    ("FMUL32I imm32 fmz<3 sat", multiply),
    ("FFMA neg_b neg_c sat fmz<3", multiply_add),
    ("FFMA rnd neg_b neg_c", multiply_add),
    ("FFMA32I imm32 neg_a neg_c sat fmz<3", multiply_add),
    ("FMNMX ps_not ftz neg_a neg_b abs_a abs_b", |lane| {
        write_single(lane, extreme(lane, singles(lane)), 0.0);
        lane.accepts = |found, wanted| same_single(found, wanted) || single(found) == single(wanted);
    }),
    ("FSET cmp bop<3 ps_not bf neg_a neg_b abs_a abs_b", |lane| lane.write_mask(compare(lane, singles(lane)))),
    ("FSETP cmp bop<3 ps_not neg_a neg_b abs_a abs_b", |lane| lane.write_predicates(compare(lane, singles(lane)))),
    ("FCMP cmp", |lane| lane.write(lane.words()[usize::from(!lane.compares(singles(lane)[2].partial_cmp(&0.0)))])),
    ("FCHK neg_a neg_b abs_a abs_b", |lane| {
        // The slow path is right for all operands. The fast one is for those whose quotient cannot leave the range.
        let is_tame = |number: &f64| (2f64.powi(-48)..2f64.powi(49)).contains(&number.abs());
        lane.predicates[2] = !singles(lane)[..2].iter().all(is_tame);
    }),
    ("RRO func neg_b abs_b", |lane| write_single(lane, singles(lane)[1], 0.0)),
    ("MUFU func<6 neg_a abs_a", function),
    ("MUFU func=8 sat", function),
    ("F2F from=2 to=2 integral rnd neg_b abs_b sat", |lane| {
        write_single(lane, whole_if_asked(lane, singles(lane)[1]), 0.0)
    }),
    ("F2F from=2 to=3 neg_b abs_b", |lane| write_double(lane, singles(lane)[1])),
    ("F2F from=2 to=1 rnd neg_b", |lane| write_halves(lane, [half_of(singles(lane)[1], lane.get("rnd")), 0])),
    ("F2I from=2 to=2 rnd neg_b abs_b", |lane| to_integer(lane, singles(lane)[1])),
    ("F2I from=2 to<8 rnd", |lane| to_integer(lane, singles(lane)[1])),
    ("I2F to=2 from=6 rnd neg_b abs_b", from_integer),
    ("I2F to=2 from<8 rnd", from_integer),
];

const DOUBLE_CASES: &[Case] = &[
    ("DADD neg_a neg_b abs_a abs_b", |lane| write_double(lane, doubles(lane)[0] + doubles(lane)[1])),
    ("DMUL neg_b", |lane| write_double(lane, doubles(lane)[0] * doubles(lane)[1])),
    ("DFMA neg_b neg_c", |lane| {
        let [a, b, c] = doubles(lane);
        write_double(lane, a.mul_add(b, c));
        if !same_double((a * b + c).to_bits(), lane.destination) {
            lane.accept_anything();
        }
    }),
    ("DADD rnd neg_a abs_b", |lane| {
        let [a, b, _] = doubles(lane);
        write_directed(lane, [a, 1.0, b]);
    }),
    ("DMUL rnd neg_b", |lane| {
        let [a, b, _] = doubles(lane);
        write_directed(lane, [a, b, 0f64.copysign(a * b)]);
    }),
    ("DFMA rnd=1 neg_b neg_c", |lane| write_directed(lane, doubles(lane))),
    ("DFMA rnd=2", |lane| write_directed(lane, doubles(lane))),
    ("DFMA rnd=3", |lane| write_directed(lane, doubles(lane))),
    ("MUFU func=6 a=9 neg_a abs_a", high_word_function),
    ("MUFU func=7 a=9 neg_a abs_a", high_word_function),
    ("F2F from=3 to=1 rnd", |lane| write_halves(lane, [half_of(doubles(lane)[1], lane.get("rnd")), 0])),
    ("DMNMX ps_not neg_a neg_b abs_a abs_b", |lane| {
        write_double(lane, extreme(lane, doubles(lane)));
        lane.accepts = |found, wanted| same_double(found, wanted) || f64::from_bits(found) == f64::from_bits(wanted);
    }),
    ("DSET cmp bop<3 ps_not bf neg_a neg_b abs_a abs_b", |lane| lane.write_mask(compare(lane, doubles(lane)))),
    ("DSETP cmp bop<3 ps_not neg_a neg_b abs_a abs_b", |lane| lane.write_predicates(compare(lane, doubles(lane)))),
    ("F2F from=3 to=2 rnd neg_b abs_b", |lane| write_single(lane, doubles(lane)[1], 0.0)),
    ("F2F from=3 to=3 integral=1 rnd", |lane| write_double(lane, whole(lane, doubles(lane)[1]))),
    ("F2I from=3 to=6 rnd", |lane| to_integer(lane, doubles(lane)[1])),
    ("F2I from=3 to=3 rnd", |lane| to_integer(lane, doubles(lane)[1])),
    ("I2F to=2 from=7 rnd", from_integer),
    ("I2F to=3 from=3", |lane| write_double(lane, integer_source(lane) as f64)),
];

const HALF_CASES: &[Case] = &[
    ("HADD2 ftz neg_a neg_b abs_a abs_b sat", |lane| on_halves(lane, |[a, b, _]| a + b)),
    ("HADD2 swz_a=2 swz_b=3", |lane| on_halves(lane, |[a, b, _]| a + b)),
    ("HADD2 swz_a=1 swz_b=1 out=1", |lane| {
        let [a, b, _] = halves(lane, 0);
        write_single(lane, a + b, 0.0);
        if [a, b].iter().any(|&term| (term as f32).is_subnormal()) {
            lane.accept_anything();
        }
    }),
    ("HMUL2 out=2", |lane| on_halves(lane, |[a, b, _]| a * b)),
    ("HMUL2 out=3", |lane| on_halves(lane, |[a, b, _]| a * b)),
    ("HADD2_32I imm32 ftz neg_a sat", |lane| on_halves(lane, |[a, b, _]| a + b)),
    ("HMUL2 fmz<2 neg_b abs_a abs_b sat", |lane| on_halves(lane, |[a, b, _]| a * b)),
    ("HMUL2_32I imm32 fmz<2 sat", |lane| on_halves(lane, |[a, b, _]| a * b)),
    ("HFMA2 fmz<2 neg_b neg_c sat", |lane| on_halves(lane, |[a, b, c]| a.mul_add(b, c))),
    ("HFMA2_32I imm32 fmz<2 neg_c", |lane| on_halves(lane, |[a, b, c]| a.mul_add(b, c))),
    ("HSET2 cmp bop<3 ps_not bf ftz neg_a neg_b abs_a abs_b", |lane| {
        let truth = if lane.is("bf") { 0x3c00 } else { 0xffff };
        let [low, high] = compare_halves(lane).map(|holds| u32::from(holds) * truth);
        lane.write(high << 16 | low);
    }),
    ("HSETP2 cmp bop<3 ps_not h_and ftz neg_a neg_b abs_a abs_b", |lane| {
        let [low, high] = compare_halves(lane);
        let results = if lane.is("h_and") { [low && high, !(low && high)] } else { [low, high] };
        lane.predicates[2..4].copy_from_slice(&results);
    }),
    ("F2F from=1 to=2 h1 neg_b abs_b", |lane| write_single(lane, halves(lane, lane.get("h1"))[1], 0.0)),
];

pub fn cases() -> Vec<Case> {
    [SINGLE_CASES, DOUBLE_CASES, HALF_CASES].concat()
}

fn signed_numbers() -> impl Iterator<Item = f64> {
    NUMBERS.iter().flat_map(|&number| [number, -number])
}

#[test]
fn single_precision() {
    let edges = Vec::from_iter(signed_numbers().map(|number| u64::from((number as f32).to_bits())));
    check_all(SINGLE_CASES, &edges, Frame::REGISTERS);
}

#[test]
fn double_precision() {
    let edges = Vec::from_iter(signed_numbers().chain([1e300, -1e300, 3e-151, 2_049.000_000_001]).map(f64::to_bits));
    check_all(DOUBLE_CASES, &edges, Frame::REGISTERS);
}

#[test]
fn half_precision() {
    let signed = Vec::from_iter(HALVES.iter().flat_map(|&half| [half, half | 0x8000]));
    let mut edges = Vec::from_iter(signed.iter().flat_map(|low| signed.iter().map(move |high| high << 16 | low)));
    // As many again are singles, for the operands in a bank.
    let singles = signed.iter().map(|&half| u64::from((half_value(half as u32) as f32).to_bits()));
    edges.extend(singles.cycle().take(edges.len()));
    check_all(HALF_CASES, &edges, Frame::REGISTERS);
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn same_single(found: u64, wanted: u64) -> bool {
    found == wanted || single(found).is_nan() && single(wanted).is_nan()
}

fn same_double(found: u64, wanted: u64) -> bool {
    found == wanted || f64::from_bits(found).is_nan() && f64::from_bits(wanted).is_nan()
}

fn modified(lane: &Lane, numbers: [f64; 3]) -> [f64; 3] {
    [(0, "a"), (1, "b"), (2, "c")].map(|(index, name)| {
        let number = if lane.is(&format!("abs_{name}")) { numbers[index].abs() } else { numbers[index] };
        if lane.is(&format!("neg_{name}")) { -number } else { number }
    })
}

fn singles(lane: &Lane) -> [f64; 3] {
    modified(lane, lane.words().map(|word| f32::from_bits(word).into()))
}

fn doubles(lane: &Lane) -> [f64; 3] {
    modified(lane, lane.sources.map(f64::from_bits))
}

fn saturated(lane: &Lane, number: f64) -> f64 {
    match lane.is("sat") {
        true if number > 0.0 => number.min(1.0),
        true => 0.0,
        false => number,
    }
}

/// Rounds `number + residue`, where the residue is too small for a double to hold the sum.
fn write_single(lane: &mut Lane, number: f64, residue: f64) {
    let nearest = number as f32;
    let excess = f64::from(nearest) - number - residue;
    let rounded = match lane.get("rnd") {
        NEAREST => nearest,
        mode if excess > 0.0 && (mode == DOWN || mode != UP && number > 0.0) => nearest.next_down(),
        mode if excess < 0.0 && (mode == UP || mode != DOWN && number < 0.0) => nearest.next_up(),
        _ => nearest,
    };
    lane.write((saturated(lane, rounded.into()) as f32).to_bits());
    lane.accepts = same_single;
    if rounded == 0.0 && lane.is("sat") {
        lane.accepts = |found, _| single(found) == 0.0;
    }
    if rounded.is_subnormal() {
        lane.accept_anything();
    }
}

fn write_double(lane: &mut Lane, number: f64) {
    lane.destination = number.to_bits();
    lane.accepts = same_double;
}

/// The sign of `a * b + c - near`, which is worked out in a number with a bit for each power of two. All are finite.
fn compare_exactly([a, b, c]: [f64; 3], near: f64) -> Ordering {
    let parts = |number: f64| {
        let field = (number.to_bits() >> 52 & 0x7ff) as usize;
        let mantissa = i128::from(number.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52);
        (if number < 0.0 { -mantissa } else { mantissa }, field.max(1))
    };
    let mut terms = [[a, b], [c, 1.0], [near, -1.0]].map(|factors| {
        let [(left, left_field), (right, right_field)] = factors.map(parts);
        (left_field + right_field, left * right)
    });
    terms.sort_unstable();
    // From the lowest term up, halving the sum and remembering whether that has dropped anything.
    let mut sum = 0i128;
    let mut has_dropped = false;
    let mut position = terms[0].0;
    for (place, term) in terms {
        let distance = (place - position).min(126);
        has_dropped |= sum & ((1 << distance) - 1) != 0;
        sum = (sum >> distance) + term;
        position = place;
    }
    sum.cmp(&0).then(has_dropped.cmp(&false))
}

/// Writes `a * b + c` as a double, rounded once.
fn write_directed(lane: &mut Lane, terms @ [a, b, c]: [f64; 3]) {
    let mode = lane.get("rnd");
    let mut result = if mode == DOWN { -(-a).mul_add(b, -c) } else { a.mul_add(b, c) };
    if mode != NEAREST && terms.iter().all(|term| term.is_finite()) {
        let near = result.clamp(f64::MIN, f64::MAX);
        result = match compare_exactly(terms, near) {
            Ordering::Less if mode == DOWN || mode != UP && near > 0.0 => near.next_down(),
            Ordering::Greater if mode == UP || mode != DOWN && near < 0.0 => near.next_up(),
            _ => near,
        };
    }
    write_double(lane, result);
}

/// The reciprocal, or that of the root, of a double's high word, to about 20 bits.
fn high_word_function(lane: &mut Lane) {
    let [a, ..] = modified(lane, [f64::from_bits(lane.sources[0] >> 32 << 32); 3]);
    let result = if lane.get("func") == 6 { a.recip() } else { a.sqrt().recip() };
    lane.write((result.to_bits() >> 32) as u32);
    lane.accepts = |found, wanted| same_double(found << 32, wanted << 32) || found.abs_diff(wanted) <= 2;
}

fn write_sum(lane: &mut Lane, a: f64, b: f64) {
    let sum = if lane.get("rnd") == DOWN { -(-a - b) } else { a + b };
    let residue = if a.abs() > b.abs() { b - (sum - a) } else { a - (sum - b) };
    write_single(lane, sum, residue);
}

fn add(lane: &mut Lane) {
    let [a, b, _] = singles(lane);
    write_sum(lane, a, b);
}

fn product(lane: &Lane) -> f64 {
    let [a, b, _] = singles(lane);
    if lane.get("fmz") == 2 && (a == 0.0 || b == 0.0) { 0.0 } else { a * b }
}

fn multiply(lane: &mut Lane) {
    write_single(lane, product(lane) * [1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0][lane.get("scale") as usize], 0.0);
}

fn multiply_add(lane: &mut Lane) {
    let product = product(lane);
    write_sum(lane, product, singles(lane)[2]);
    if lane.get("rnd") == NEAREST && product.is_finite() && f64::from(product as f32) != product {
        lane.accept_anything();
    }
}

fn extreme(lane: &Lane, [a, b, _]: [f64; 3]) -> f64 {
    if lane.source_predicate() { a.min(b) } else { a.max(b) }
}

fn compare(lane: &Lane, [a, b, _]: [f64; 3]) -> bool {
    lane.compares(a.partial_cmp(&b))
}

fn function(lane: &mut Lane) {
    let a = singles(lane)[0];
    let results = [a.cos(), a.sin(), a.exp2(), a.log2(), a.recip(), a.sqrt().recip()];
    write_single(lane, results.get(lane.get("func") as usize).copied().unwrap_or(a.sqrt()), 0.0);
    lane.accepts = |found, wanted| {
        same_single(found, wanted) || (single(found) - single(wanted)).abs() < 1e-5 * single(wanted).abs().max(1.0)
    };
    if lane.get("func") < 2 && a.abs() > std::f64::consts::PI {
        lane.accept_anything();
    }
}

fn whole(lane: &Lane, number: f64) -> f64 {
    [number.round_ties_even(), number.floor(), number.ceil(), number.trunc()][lane.get("rnd") as usize]
}

fn whole_if_asked(lane: &Lane, number: f64) -> f64 {
    if lane.is("integral") { whole(lane, number) } else { number }
}

fn to_integer(lane: &mut Lane, number: f64) {
    let (bits, is_signed) = integer_type(lane.get("to"));
    let mut integer = saturate(whole(lane, number) as i128, bits, is_signed) as u64;
    if number.is_nan() && (bits == 64 || lane.get("from") == 3) {
        integer = 1 << (bits - 1);
    }
    if bits == 64 {
        lane.destination = integer;
    } else {
        lane.write(integer as u32);
    }
}

fn from_integer(lane: &mut Lane) {
    let integer = integer_source(lane);
    let nearest = integer as f32;
    write_single(lane, nearest.into(), (integer - nearest as i128) as f64);
}

/// Takes the infinity for the next power of two.
fn half_magnitude(bits: u32) -> f64 {
    let exponent = bits >> 10;
    f64::from(bits & 0x3ff | exponent.min(1) << 10) * 2f64.powi(exponent.max(1) as i32 - 25)
}

fn half_value(bits: u32) -> f64 {
    let magnitude = match bits & 0x7fff {
        0x7c00 => f64::INFINITY,
        0x7c01.. => f64::NAN,
        finite => half_magnitude(finite),
    };
    if bits & 0x8000 != 0 { -magnitude } else { magnitude }
}

fn half_of(number: f64, mode: u32) -> u32 {
    let sign = u32::from(number.is_sign_negative()) << 15;
    if !number.is_finite() {
        return sign | if number.is_nan() { 0x7e00 } else { 0x7c00 };
    }
    let magnitude = number.abs();
    let mut below = 0;
    for bit in (0..15).rev().map(|place| 1 << place) {
        if below | bit < 0x7c00 && half_magnitude(below | bit) <= magnitude {
            below |= bit;
        }
    }
    let middle = half_magnitude(below).midpoint(half_magnitude(below + 1));
    let goes_out = match mode {
        NEAREST => magnitude > middle || magnitude == middle && below % 2 == 1,
        _ => magnitude > half_magnitude(below) && mode == if sign == 0 { UP } else { DOWN },
    };
    sign | (below + u32::from(goes_out))
}

fn flushed(lane: &Lane, half: u32) -> u32 {
    if (lane.is("ftz") || lane.is("fmz")) && half & 0x7c00 == 0 { half & 0x8000 } else { half }
}

fn halves(lane: &Lane, side: u32) -> [f64; 3] {
    let numbers = [(0, "swz_a"), (1, "swz_b"), (2, "swz_c")].map(|(index, swizzle)| {
        // An operand from a bank is a single.
        let is_constant = lane.row.has("cb_word") && index == if lane.row.has("b") { 2 } else { 1 };
        if lane.get(swizzle) == 1 || is_constant && !lane.row.has("from") {
            return single(lane.sources[index]).into();
        }
        let side = lane.get(swizzle).checked_sub(2).unwrap_or(side);
        half_value(flushed(lane, lane.words()[index] >> (16 * side) & 0xffff))
    });
    modified(lane, numbers)
}

fn write_halves(lane: &mut Lane, [low, high]: [u32; 2]) {
    lane.write(high << 16 | low);
    lane.accepts = |found, wanted| {
        let half = |word: u64, low: u32| half_value((word >> low) as u32 & 0xffff).to_bits();
        [0, 16].into_iter().all(|low| same_double(half(found, low), half(wanted, low)))
    };
    if lane.is("sat") {
        lane.accepts = |found, wanted| {
            [0, 16].into_iter().all(|low| half_value((found >> low) as u32) == half_value((wanted >> low) as u32))
        };
    }
}

fn on_halves(lane: &mut Lane, operation: fn([f64; 3]) -> f64) {
    let results = [0, 1].map(|side| flushed(lane, half_of(saturated(lane, operation(halves(lane, side))), NEAREST)));
    let [low, high] = results;
    let old = lane.destination as u32;
    write_halves(lane, [[low, high], [low, high], [low, old >> 16], [old & 0xffff, high]][lane.get("out") as usize]);
    // A single may be a denormal, or give a result that is rounded to a single first.
    if lane.row.has("cb_word") && !is_plain_half(lane) {
        lane.accept_anything();
    }
}

/// Whether the single in the bank is a half too.
fn is_plain_half(lane: &Lane) -> bool {
    let number = f64::from(single(lane.sources[if lane.row.has("b") { 2 } else { 1 }]));
    half_value(half_of(number, NEAREST)) == number
}

fn compare_halves(lane: &Lane) -> [bool; 2] {
    [0, 1].map(|side| lane.combined(compare(lane, halves(lane, side))))
}
