//! Which opcodes are translated, as `docs/gcn.md` counts them.

use relume::gcn::Env;
use relume::{Compiler, ErrorKind, Input, Options};
use serde_json::json;

use crate::bench::{Bench, buffer_descriptor};

const TABLE: &str = include_str!("../../../../front/gcn/opcodes.tsv");
const END: u32 = 0xbf81_0000;

/// An instruction that reads s0 and v0 upwards, and writes s16 or v8 upwards.
fn encode(encoding: &str, number: u32, name: &str) -> Vec<u32> {
    const V0: u32 = 256;
    match encoding {
        "SOP1" => vec![0xbe90_0000 | number << 8],
        "SOP2" => vec![0x8010_0200 | number << 23],
        "SOPC" => vec![0xbf00_0200 | number << 16],
        "SOPK" => vec![0xb010_0000 | number << 23],
        "SOPP" => vec![0xbf80_0000 | number << 16],
        "SMRD" => vec![0xc008_0100 | number << 22],
        "VOP1" => vec![0x7e10_0000 | number << 9 | V0],
        // Two of these take a literal, which is a move for the others.
        "VOP2" => vec![0x0010_0400 | number << 25 | V0, 0x7e20_0280],
        "VOPC" => vec![0x7c00_0400 | number << 17 | V0],
        "VOP3" => vec![0xd000_0008 | number << 17, V0 | (V0 + 2) << 9 | (V0 + 4) << 18],
        "VINTRP" => vec![0xc820_0000 | number << 16],
        "DS" => vec![0xd800_0000 | number << 18, 0x0804_0200],
        "FLAT" => vec![0xdc00_0000 | number << 18, 0x0800_0200],
        "MUBUF" => vec![0xe000_1000 | number << 18, 0x8000_0800],
        "MTBUF" => vec![0xeba0_1000 | number << 16, 0x8000_0800],
        "MIMG" => vec![0xf000_0000 | number << 18 | if name.ends_with("cmpswap") { 0x300 } else { 0x100 }, 0x0061_0800],
        _ => vec![0xf800_000f, 0],
    }
}

#[test]
fn the_manual_counts_and_names_the_refused_opcodes() {
    let image = [0x0100_0000, 4 << 20 | 7 << 26, 0, 0o7654 | 9 << 28, 0, 0, 0, 0];
    let user_data = [&buffer_descriptor(1 << 32, 64)[..], &image, &[0; 4]].concat();
    let pair = ["persp_center"];
    let env = json!({
        "stage": "fragment", "user_data": user_data, "inputs": [{"param": 0}], "input_layout": pair, "input_enable": pair,
    });
    let env = Env::parse(&env.to_string()).unwrap();
    let mut compiler = Compiler::new();
    let manual = std::fs::read_to_string(relume_testkit::fixtures().join("../docs/gcn.md")).unwrap();
    let mut refused = Vec::new();
    for row in TABLE.lines().skip(1).map(|line| Vec::from_iter(line.split('\t'))) {
        let words = [encode(row[0], row[1].parse().unwrap(), row[2]), vec![END; 2]].concat();
        let code: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        // The target of a computed jump has to be set up first, as the cases do.
        let is_jump = matches!(row[2], "s_setpc_b64" | "s_swappc_b64");
        if let (Err(error), false) = (compiler.compile(Input::gcn(&code, env.state(), &env), &Options::new()), is_jump)
        {
            assert!(error.kind() == ErrorKind::Unsupported && error.cause().starts_with(row[2]), "{error}");
            assert!(manual.contains(&format!("`{}`", row[2])), "the manual does not name {error}");
            refused.push(row[2]);
        }
    }
    let count = TABLE.lines().count() - 1;
    let claim =
        format!("Of the {count} opcodes, {} are translated and {} are refused", count - refused.len(), refused.len());
    assert!(manual.contains(&claim), "{claim}");
}

#[test]
fn the_segments_of_two_over_pi_reduce_huge_arguments() {
    let words = Bench::compute("two_over_pi", 64).run(crate::bench::vulkan(), None).unwrap().words;
    let doubles = words.chunks(2).map(|pair| f64::from_bits(u64::from(pair[1]) << 32 | u64::from(pair[0])));
    for (lane, segments) in (0..64).zip(Vec::from_iter(doubles).chunks(2)) {
        // The argument is 2^(16 * lane). From 2^945 on, the segments are scaled by 2^128.
        let factor = 2f64.powi(16 * lane - if 16 * lane >= 945 { 128 } else { 0 });
        let quarter_turns = (segments[0] * factor) % 4.0 + segments[1] * factor;
        let found = (quarter_turns * std::f64::consts::FRAC_PI_2).sin();
        let expected = 2f64.powi(16 * lane).sin();
        assert!((found - expected).abs() < 1e-9, "lane {lane}: {found} instead of {expected}");
    }
}

/// Each other opcode has its values checked in `values` or in `images`.
#[test]
fn the_opcodes_without_a_table_of_values_are_known() {
    // These steer or cross lanes, or need a stage of their own. The cases and the other tests run them.
    let elsewhere = [
        "s_getpc",
        "s_setpc",
        "s_swappc",
        "s_movrel",
        "v_movrel",
        "v_read",
        "v_writelane",
        "v_nop",
        "v_clrexcp",
        "v_trig_preop",
        "ds_nop",
        "ds_swizzle",
        "ds_append",
        "ds_consume",
        "ds_condxchg",
        "buffer_wbinvl1",
    ];
    let manual = std::fs::read_to_string(relume_testkit::fixtures().join("../docs/gcn.md")).unwrap();
    let is_left_out = |row: &&crate::assembler::Row| {
        !matches!(row.encoding, "SOPP" | "SMRD" | "VINTRP" | "EXP" | "MIMG")
            && !crate::values::covers(row)
            && !elsewhere.iter().any(|start| row.name.starts_with(start))
            && !manual.contains(&format!("`{}`", row.name))
    };
    let left_out: Vec<_> = crate::assembler::ROWS.iter().filter(is_left_out).map(|row| row.name).collect();
    assert_eq!(left_out, [""; 0]);
}
