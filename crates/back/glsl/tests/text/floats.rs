//! Floats keep their bits, and arithmetic its rules.

use crate::{Assembly, assert_has, rebuilt};

fn fragment(needs: &str, decorations: &str, globals: &str, body: &str) -> Vec<u8> {
    let module = Assembly {
        needs,
        head: &format!(
            "OpEntryPoint Fragment %main \"main\" %in %out\nOpExecutionMode %main OriginUpperLeft\n{decorations}
             OpDecorate %in Location 0\nOpDecorate %out Location 0"
        ),
        globals: &format!("%in = OpVariable %in_float Input\n%out = OpVariable %out_float Output\n{globals}"),
        body: &format!("%x = OpLoad %float %in\n{body}\nOpStore %out %y"),
    };
    module.module()
}

const CONTROLS: &str = "OpCapability FloatControls2\nOpExtension \"SPV_KHR_float_controls2\"";
const SUM: &str = "%square = OpFMul %float %x %x\n%y = OpFAdd %float %square %f1";

#[test]
fn a_default_without_permissions_makes_all_arithmetic_exact() {
    let listing = rebuilt("frag", &fragment(CONTROLS, "OpExecutionModeId %main FPFastMathDefault %float %u0", "", SUM));
    assert_eq!(listing.matches("NoContraction").count(), 2, "{listing}");
    assert_has(&listing, &["SignedZeroInfNanPreserve 32"]);
}

#[test]
fn a_decoration_withholds_only_what_it_lacks() {
    let exact = rebuilt("frag", &fragment(CONTROLS, "OpDecorate %square FPFastMathMode NotNaN|NotInf|NSZ", "", SUM));
    assert_eq!(exact.matches("NoContraction").count(), 1, "{exact}");
    assert!(!exact.contains("Preserve"), "{exact}");

    let special =
        rebuilt("frag", &fragment(CONTROLS, "OpDecorate %y FPFastMathMode AllowContract|AllowReassoc", "", SUM));
    assert!(!special.contains("NoContraction"), "{special}");
    assert_has(&special, &["SignedZeroInfNanPreserve 32"]);
}

#[test]
fn a_precise_half_stays_rounded() {
    let body = "%short = OpFConvert %half %x\n%y = OpFConvert %float %short";
    let module = fragment("OpCapability Float16", "OpDecorate %short NoContraction", "%half = OpTypeFloat 16", body);
    assert_has(&rebuilt("frag", &module), &["PackHalf2x16"]);
}

#[test]
fn special_halves_keep_their_bits_in_a_table() {
    let halves = ["0x1p-24", "0x1.ff8p-15", "0x1p+16", "-0x1.804p+16"];
    let mut globals = "%half = OpTypeFloat 16\n%u4 = OpConstant %uint 4\n%table = OpTypeArray %half %u4
        %whole = OpTypePointer Function %table\n%part = OpTypePointer Function %half\n"
        .to_owned();
    for (index, half) in halves.iter().enumerate() {
        globals += &format!("%h{index} = OpConstant %half {half}\n");
    }
    globals += "%all = OpConstantComposite %table %h0 %h1 %h2 %h3";
    let module = Assembly {
        needs: "OpCapability Float16",
        head: "OpEntryPoint Fragment %main \"main\" %out\nOpExecutionMode %main OriginUpperLeft\nOpDecorate %out Location 0",
        globals: &format!("%out = OpVariable %out_float Output\n{globals}"),
        body: "%copy = OpVariable %whole Function %all\n%at = OpAccessChain %part %copy %u1
            %h = OpLoad %half %at\n%y = OpFConvert %float %h\nOpStore %out %y",
    };
    assert_has(&rebuilt("frag", &module.module()), &halves);
}

#[test]
fn a_signalling_nan_is_not_folded() {
    let module = fragment("", "", "%y = OpConstant %float -0x1.00818p+128", "");
    assert_has(&rebuilt("frag", &module), &[&format!("OpBitcast %float %uint_{}", 0xff80_40c0_u32)]);
}

#[test]
fn glslang_gets_no_floats_to_fold() {
    let constants = "%double = OpTypeFloat 64\n%tenth = OpConstant %float 0.1\n%nan = OpConstant %float 0x1.8p+128";
    let body = "%wide = OpFConvert %double %tenth\n%back = OpFConvert %float %wide
        %above = OpFOrdGreaterThanEqual %bool %nan %f1\n%y = OpSelect %float %above %back %x";
    let listing = rebuilt("frag", &fragment("OpCapability Float64", "", constants, body));
    assert_has(&listing, &["OpFConvert %double", "OpFOrdGreaterThanEqual"]);
}

#[test]
fn glslang_folds_neither_a_rounding_nor_a_named_constant() {
    let constants = "%double = OpTypeFloat 64\n%small = OpConstant %float -0.3\n%pair = OpTypeArray %float %u2
        %table = OpConstantComposite %pair %small %f1";
    let body = "%zero = OpExtInst %float %glsl RoundEven %small\n%first = OpCompositeExtract %float %table 0
        %wide = OpFConvert %double %first\n%back = OpFConvert %float %wide\n%y = OpFMul %float %back %zero";
    let needs = "OpCapability Float64\n%glsl = OpExtInstImport \"GLSL.std.450\"";
    assert_has(&rebuilt("frag", &fragment(needs, "", constants, body)), &["RoundEven", "OpFConvert %double"]);
}
