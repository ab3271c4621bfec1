//! Instructions on edge values, against results worked out from Direct3D's rules.

use crate::device::compute;

const TRUE: &str = "-1";
const NAN: &str = "0x7fc00000";

/// Runs each instruction with its four-component sources in `r0` and up, and checks `r8` and then `r9`.
///
/// It does so twice: with sources that come from memory, and with sources that the optimizer knows.
fn check(rows: &[(&str, &[&str], &[&str])]) {
    let words = |list: &str| Vec::from_iter(list.split(',').map(relume_testkit::dxbc::word));
    for are_known in [false, true] {
        let mut body = String::new();
        let mut input = Vec::new();
        let mut results = 0;
        for (instruction, sources, expected) in rows {
            for (register, source) in sources.iter().enumerate() {
                let source = if are_known { format!("l({source})") } else { format!("l({}), t0", 4 * input.len()) };
                body += &format!("{} r{register}, {source};", if are_known { "mov" } else { "ld_raw" });
                input.extend(words(sources[register]));
            }
            body += &format!("mov r8, l(0); mov r9, l(0); {instruction};");
            for register in (8..).take(expected.len()) {
                body += &format!("store_raw u0, l({}), r{register};", 16 * results);
                results += 1;
            }
        }
        let output = compute(&format!("dcl_temps 10; {body} ret"), &input, 4 * results);
        let mut output = output.chunks(4);
        for (instruction, _, expected) in rows {
            for expected in *expected {
                assert_eq!(output.next().unwrap(), words(expected), "{instruction}, known: {are_known}");
            }
        }
    }
}

#[test]
fn masks_swizzles_and_modifiers() {
    let counted = "1.0,2.0,3.0,4.0";
    check(&[
        ("mov r8.yw, r0.wzyx", &[counted], &["0,3.0,0,1.0"]),
        ("mov r8, r0; add r8.xy, r8.yxxx, r8.zxxx", &[counted], &["5.0,2.0,3.0,4.0"]),
        ("mov r8, -|r0|", &["1.0,-2.0,0.0,-4.0"], &["-1.0,-2.0,-0.0,-4.0"]),
        ("mov r8, r0", &["0x7fa00001,1,0xff800000,-1"], &["0x7fa00001,1,0xff800000,-1"]),
        ("iadd r8, r0, -r1", &["1,2,3,4", "4,3,2,1"], &["-3,-1,1,3"]),
        ("add_sat r8, r0, -r1", &[&format!("0.5,3.0,0.0,{NAN}"), "0.25,1.0,1.0,0.0"], &["0.25,1.0,0.0,0.0"]),
        ("movc r8, r0, -r1, r1", &["0,1,0x80000000,0", counted], &["1.0,-2.0,-3.0,4.0"]),
        ("swapc r8, r9, r0, r1, r2", &["0,1,0,1", "1,2,3,4", "5,6,7,8"], &["1,6,3,8", "5,2,7,4"]),
        ("dp2 r8.xz, r0, r0; dp3 r8.y, r0, r0.yzwx; dp4 r8.w, r0, -r0", &[counted], &["5.0,20.0,5.0,-30.0"]),
        ("mad r8.xyz, r0, r0.wwww, -r0.yyxx", &[counted], &["2.0,6.0,11.0,0"]),
        ("mul r8.yz, r0.x, r0.w; mul r8.xw, r0, r0.z", &[counted], &["3.0,4.0,4.0,12.0"]),
    ]);
}

#[test]
fn floats() {
    let left = format!("1.0,2.0,{NAN},3.0");
    let right = format!("2.0,2.0,5.0,{NAN}");
    let halves = "-1.5,2.5,0.5,3.75";
    check(&[
        ("min r8, r0, r1; max r9, r0, r1", &[&left, &right], &["1.0,2.0,5.0,3.0", "2.0,2.0,5.0,3.0"]),
        ("lt r8, r0, r1; ge r9, r0, r1", &[&left, &right], &["-1,0,0,0", "0,-1,0,0"]),
        ("eq r8, r0, r1; ne r9, r0, r1", &[&left, &right], &["0,-1,0,0", "-1,0,-1,-1"]),
        ("round_ne r8, r0; round_z r9, r0", &[halves], &["-2.0,2.0,0.0,4.0", "-1.0,2.0,0.0,3.0"]),
        ("round_ni r8, r0; round_pi r9, r0", &[halves], &["-2.0,2.0,0.0,3.0", "-1.0,3.0,1.0,4.0"]),
        ("frc r8, r0", &[halves], &["0.5,0.5,0.5,0.75"]),
        ("sqrt r8.x, r0; rcp r8.y, r0; exp r8.z, r0; div r8.w, r0, r0.y", &["9.0,4.0,3.0,2.0"], &["3.0,0.25,8.0,0.5"]),
        ("sincos r8.x, r8.y, r0; sincos null, r9.z, r0", &["0,0,0,0"], &["0.0,1.0,0,0", "0,0,1.0,0"]),
        ("ftoi r8, r0", &[&format!("-2.9,3.0e10,-3.0e10,{NAN}")], &["-2,0x7fffffff,0x80000000,0"]),
        ("ftou r8, r0", &[&format!("2.9,3.0e10,-3.0,{NAN}")], &["2,-1,0,0"]),
        ("itof r8.xy, r0; utof r8.zw, r0", &["-2,7,0x80000000,7"], &["-2.0,7.0,2147483648.0,7.0"]),
        ("f32tof16 r8, r0", &["1.0,-2.0,1.0e9,1.0009"], &["0x3c00,0xc000,0x7bff,0x3c00"]),
        ("f16tof32 r8, r0", &["0x3c00,0x1234c000,0x7c00,0"], &["1.0,-2.0,0x7f800000,0.0"]),
    ]);
}

#[test]
fn integers() {
    let left = "-1,2,0x80000000,7";
    let right = "1,2,-1,33";
    check(&[
        ("ilt r8, r0, r1; ult r9, r0, r1", &[left, right], &["-1,0,-1,-1", "0,0,-1,-1"]),
        ("ige r8, r0, r1; uge r9, r0, r1", &[left, right], &["0,-1,0,0", "-1,-1,0,0"]),
        ("ieq r8, r0, r1; ine r9, r0, r1", &[left, right], &["0,-1,0,0", "-1,0,-1,-1"]),
        ("imin r8, r0, r1; umin r9, r0, r1", &[left, right], &[left, "1,2,0x80000000,7"]),
        ("imax r8, r0, r1; umax r9, r0, r1", &[left, right], &[right, "-1,2,-1,33"]),
        ("ishl r8, r0, r1; ineg r9, r0", &[left, right], &["-2,8,0,14", "1,-2,0x80000000,-7"]),
        ("ishr r8, r0, r1; ushr r9, r0, r1", &[left, right], &["-1,0,-1,3", "0x7fffffff,0,1,3"]),
        ("imul r8, r9, r0, r1", &[left, right], &["-1,0,0,0", "-1,4,0x80000000,231"]),
        ("umul r8, r9, r0, r1", &[left, right], &["0,0,0x7fffffff,0", "-1,4,0x80000000,231"]),
        ("imad r8, r0, r1, -r1; umad r9, r0, r1, r1", &[left, right], &["-2,2,0x80000001,198", "0,6,0x7fffffff,264"]),
        ("uaddc r8, r9, r0, r1", &[left, right], &["0,4,0x7fffffff,40", "1,0,1,0"]),
        ("usubb r8, r9, r0, r1", &[left, right], &["-2,0,0x80000001,-26", "0,0,1,1"]),
        ("udiv r8, r9, r0, r1", &["7,7,0,-1", "2,0,0,16"], &["3,-1,-1,0x0fffffff", "1,-1,-1,15"]),
        ("mov r8, r0; udiv r8.x, r8.y, r8.yxxx, l(4)", &["7,9,0,0"], &["2,3,0,0"]),
    ]);
}

#[test]
fn bits() {
    let patterns = "0,-1,0x00f00000,0xfff00000";
    let widths = "0,4,8,36";
    let offsets = "4,4,28,32";
    let field = "0xfedcba98,0xfedcba98,0xfedcba98,0xfedcba98";
    check(&[
        ("countbits r8, r0; bfrev r9, r0", &[patterns], &["0,32,4,12", "0,-1,0xf00,0xfff"]),
        ("firstbit_hi r8, r0; firstbit_shi r9, r0", &[patterns], &["-1,0,8,0", "-1,-1,8,12"]),
        ("firstbit_lo r8, r0; not r9, r0", &[patterns], &["-1,0,20,20", "-1,0,0xff0fffff,0xfffff"]),
        ("ubfe r8, r0, r1, r2; ibfe r9, r0, r1, r2", &[widths, offsets, field], &["0,9,15,8", "0,-7,-1,-8"]),
        ("bfi r8, r0, r1, r2, l(1)", &[widths, offsets, field], &["1,0x81,0x80000001,8"]),
        ("msad r8.x, r0.x, r0.y, r0.z", &["0x01000a05,0x03ff0107,100,0"], &["113,0,0,0"]),
    ]);
}

#[test]
fn logic_on_comparisons() {
    let compared = |rest: &str| format!("ult r2, r0, l(1); ine r3, r1, l(0); {rest}");
    let sources: &[&str] = &["0,0,1,1", "1,0,1,0"];
    let truths = |list: &str| list.replace('T', TRUE);
    check(&[
        (&compared("and r8, r2, r3; or r9, r2, r3"), sources, &[&truths("T,0,0,0"), &truths("T,T,T,0")]),
        (&compared("xor r8, r2, r3; not r4, r2; and r9, r4, r3"), sources, &[&truths("0,T,T,0"), &truths("0,0,T,0")]),
        (&compared("and r8, r2, l(1.0); or r9, r0, r3"), sources, &["1.0,1.0,0,0", &truths("T,0,T,1")]),
        (&compared("not r4, r3; and r8, r0, r4; or r9, r4, r1"), sources, &["0,0,0,1", &truths("1,T,1,T")]),
        (&compared("movc r8, r2, r3, l(-1); movc r9, r3, l(0), r2"), sources, &[&truths("T,0,T,T"), "0,-1,0,0"]),
        (&compared("iadd r8, -r2, r3; mov r2.y, l(5); movc r9, r2, r2, r1"), sources, &["0,1,-1,0", "-1,5,1,0"]),
    ]);
}

#[test]
fn doubles() {
    let wide = |rest: &str| format!("ftod r2, r0.xyxy; ftod r3, r0.zwzw; {rest}");
    let sources: &[&str] = &["1.5,-4.0,2.0,-4.0"];
    check(&[
        (&wide("mov r8, r2; dmov r9.zw, -|r2.xyxy|"), sources, &["0,0x3ff80000,0,0xc0100000", "0,0,0,0xbff80000"]),
        (&wide("dadd r4, r2, -r3; dtof r8.xz, r4; dmul r4, r2, r3; dtof r8.yw, r4"), sources, &["-0.5,3.0,0.0,16.0"]),
        (&wide("dmin r4, r2, r3; dtof r8.xy, r4; dmax r4, r2, r3; dtof r8.zw, r4"), sources, &["1.5,-4.0,2.0,-4.0"]),
        (&wide("ddiv r4, r2, r3; dtof r8.xy, r4; drcp r4, r3; dtof r8.zw, r4"), sources, &["0.75,1.0,0.5,-0.25"]),
        (&wide("dfma r4, r2, r3, d(1,2); dtoi r8.xy, r4; dadd_sat r4, r2, r3; dtou r8.zw, r4"), sources, &["4,18,1,0"]),
        (&wide("dlt r8.xy, r2, r3; dge r8.zw, r2, r3"), sources, &["-1,0,0,-1"]),
        (&wide("deq r8.xw, r2, r3; dne r8.yz, r2, r3"), sources, &["0,-1,0,-1"]),
        (&wide("dmovc r4, l(0,1,0,0), r2, d(7); dtof r8.xy, r4"), sources, &["7.0,-4.0,0,0"]),
        ("itod r2, r0; dtoi r8.xy, r2; utod r2.zw, r0.xxxx; dtou r8.z, r2.zwzw", &["-3,5,0,0"], &["-3,5,-3,0"]),
    ]);
}
