//! What the guest's compilers spell out becomes the host's own operation, with the guest's value at every edge.

use relume::{Feature, FloatRules, Options, Target};

use crate::rig::Rig;

const EDGES: [u32; 8] = [0, 1, 3, 0x1_0001, 0x0100_0001, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// Runs code on every pair of `EDGES`, in R1 and R2. Gives its translation.
#[track_caller]
fn run_on_pairs(text: &str, expected: impl Fn(u32, u32) -> [u32; 4]) -> String {
    let load = "ISCADD/const d=4 a=0 cb_word=0x54 shift=3 cc=1; IADD/const d=5 cb_word=0x55 x=1; LDG d=6 a=4 e=1 size=5
        MOV d=1 b=6; MOV d=2 b=7";
    let pairs = EDGES.map(|first| EDGES.map(|second| [first, second]));
    let pairs = pairs.as_flattened();
    let mut rig = Rig::compute(pairs.len() as u32, &format!("{load}; {text}"));
    rig.add_buffer(pairs.as_flattened());
    rig.assert_registers(text, |thread| {
        let [first, second] = pairs[thread as usize];
        expected(first, second)
    });
    rig.glsl()
}

/// Leaves an estimate of R1 / R2 in R16, and what that leaves of R1 in R17.
const ESTIMATE: &str = "I2F d=3 b=2 to=2 from=2 rnd=2; MUFU d=3 a=3 func=4; IADD32I d=3 a=3 imm32=0xffffffe
    F2I d=3 b=3 to=2 from=2 rnd=3; IMUL d=4 a=2 b=3; IADD d=4 b=4 neg_b=1; IMUL d=4 a=3 b=4 hi=1; IADD d=3 a=3 b=4
    IMUL d=16 a=1 b=3 hi=1; IMUL d=4 a=16 b=2; IADD d=17 a=1 b=4 neg_b=1";

#[test]
fn a_division_is_the_hosts() {
    let by_masks = "ISET d=4 a=17 b=2 cmp=6; IADD d=16 a=16 b=4 neg_b=1; LOP d=4 a=4 b=2; IADD d=17 a=17 b=4 neg_b=1";
    let by_guards = "ISETP pd=0 a=17 b=2 cmp=6; @P0 IADD d=17 a=17 b=2 neg_b=1; @P0 IADD/imm d=16 a=16 imm20=1";
    for correction in [by_masks, by_guards] {
        // By zero, the estimate is 0 and each correction adds 1.
        let expected = |n: u32, d| [n.checked_div(d).unwrap_or(2), n.checked_rem(d).unwrap_or(n), 0, 0];
        let source = run_on_pairs(&format!("{ESTIMATE}; {correction}; {correction}"), expected);
        assert!(source.contains(" % ") && !source.contains("float "), "{source}");
    }
    let unfinished = Rig::compute(1, &format!("MOV/const d=1; MOV/const d=2 cb_word=1; {ESTIMATE}; {by_masks}"));
    assert!(unfinished.glsl().contains("float "));
}

#[test]
fn a_chain_is_one_product_only_if_its_links_have_the_same_factors() {
    let chain = |result, second| {
        format!(
            "XMAD d=3 a=1 b=2 c=1; XMAD d=4 a=1 b={second} c=255 h1_b=1 mrg=1
            XMAD d={result} a=1 b=4 c=3 h1_a=1 h1_b=1 psl=1 mode=4"
        )
    };
    run_on_pairs(&format!("{}; {}", chain(16, 2), chain(17, 1)), |a, b| {
        let low = ((a & 0xffff) * (b & 0xffff)).wrapping_add(a);
        [a.wrapping_mul(b).wrapping_add(a), low.wrapping_add(((a & 0xffff) * (a >> 16)) << 17), 0, 0]
    });
}

#[test]
fn the_highest_bit_of_a_reversed_word_is_the_lowest() {
    let text = "BFE/imm d=3 a=1 imm20=0x2000 brev=1; FLO d=16 b=3 sh=1; FLO d=17 b=3";
    let source = run_on_pairs(text, |word, _| match word.trailing_zeros() {
        32 => [u32::MAX, u32::MAX, 0, 0],
        lowest => [lowest, 31 - lowest, 0, 0],
    });
    assert!(source.contains("findLSB"), "{source}");
}

#[test]
fn a_field_that_is_put_together_is_not_taken_apart() {
    let source =
        run_on_pairs("BFI/imm d=3 a=2 imm20=0x808 c=1; R4=0x12345679; BFE d=16 a=4 b=3", |position, length| {
            let shifted = 0x1234_5679_u32.unbounded_shr(position & 0xff);
            [shifted & !u32::MAX.unbounded_shl(length & 0xff), 0, 0, 0]
        });
    assert!(!source.contains("bitfieldInsert"), "{source}");
}

#[test]
fn one_comparison_that_keeps_denormals_decides_the_mode() {
    let text = "MOV/const d=1; FADD d=16 a=1 b=1 ftz=1; FSETP pd=0 a=1 cmp=4; @P0 MOV d=17 b=1";
    let target =
        Target::default().with_feature(Feature::FlushDenormals, true).with_feature(Feature::PreserveDenormals, true);
    let rig = Rig::compute(1, text);
    let exact = Options::new().with_target(target);
    assert!(rig.glsl_with(exact.clone()).contains("DenormPreserve"));
    assert!(!rig.glsl_with(exact.with_floats(FloatRules::Relaxed)).contains("DenormPreserve"));
}

#[test]
fn a_branch_sees_the_writes_under_its_own_guard_on_both_sides() {
    let text = "MOV d=16 b=1; MOV d=17 b=2; ISETP pd=0 a=1 b=2 cmp=1; @P0 IADD/imm d=16 a=16 imm20=1; @!P0 MOV d=17 b=1
        @P0 IADD/imm d=16 a=16 imm20=2; @P0 BRA rel=end; IADD d=18 a=16 b=17; end: NOP";
    run_on_pairs(text, |a, b| if a < b { [a + 3, b, 0, 0] } else { [a, a, a.wrapping_add(a), 0] });
}

#[test]
fn instructions_that_flush_do_so_beside_one_that_keeps_denormals() {
    let check = |text: &str, expected: [u32; 4]| {
        // The bank's zero keeps the operands from being folded.
        let operands = "MOV/const d=1 cb_bank=3; IADD32I d=2 a=1 imm32=0x7f000000; IADD32I d=3 a=1 imm32=0xc3020000
            IADD32I d=1 a=1 imm32=0x80400000";
        let mut rig = Rig::compute(1, &format!("{operands}; FADD d=16 a=1 b=255; {text}"));
        rig.backends = [true, false];
        rig.features.push(Feature::PreserveDenormals);
        rig.assert_registers(text, |_| expected);
    };
    let [kept, minus_zero, minus_infinity] = [0x8040_0000, 0x8000_0000, 0xff80_0000];
    check(
        "FADD d=17 a=1 b=1 ftz=1; MUFU d=18 a=1 func=4; MUFU d=19 a=1 func=3 abs_a=1",
        [kept, minus_zero, minus_infinity, minus_infinity],
    );
    // The reciprocal of 2^127, 2^-130, and a root.
    check("MUFU d=17 a=2 func=4; MUFU d=18 a=3 func=2; MUFU d=19 a=1 func=8", [kept, 0, 0, minus_zero]);
}
