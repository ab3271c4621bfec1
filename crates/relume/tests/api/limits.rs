//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::{Compiler, ErrorKind, Language, Options};
use relume_testkit::compile_glsl;

use crate::{assembled, compute, compute_source};

fn verdict(module: Vec<u8>, language: Language) -> Result<(), ErrorKind> {
    let compile = || Compiler::new().compile(&module, &Options::new().with_language(language));
    relume_testkit::on_worker_stack(compile).map(drop).map_err(|error| error.kind())
}

#[track_caller]
fn assert_limit(limit: usize, module: impl Fn(usize) -> Vec<u8>) {
    for language in [Language::Spirv, Language::Ir] {
        assert_eq!(verdict(module(limit), language), Ok(()));
    }
    assert_eq!(verdict(module(limit + 1), Language::Spirv), Err(ErrorKind::Limit));
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

const BARRIER: &str = "OpControlBarrier %two %two %zero";
const SCOPES: &str = "%two = OpConstant %uint 2\n%zero = OpConstant %uint 0";

fn selections(depth: usize) -> Vec<u8> {
    let opening = lines(depth, |n| {
        format!("OpSelectionMerge %end{n} None\nOpBranchConditional %c{n} %arm{n} %end{n}\n%arm{n} = OpLabel")
    });
    let closing = lines(depth, |n| format!("{BARRIER}\nOpBranch %end{0}\n%end{0} = OpLabel", depth - 1 - n));
    assembled(
        &(lines(depth, |n| format!("%c{n} = OpSpecConstantTrue %bool")) + SCOPES),
        &format!("{opening}{closing}OpReturn"),
    )
}

#[test]
fn nested_selections() {
    assert_limit(1023, selections);
}

#[test]
fn nested_loops_without_merges() {
    assert_limit(1023, |depth| {
        let opening = lines(depth, |n| format!("OpBranch %head{n}\n%head{n} = OpLabel"));
        let closing =
            lines(depth, |n| format!("OpBranchConditional %c{n} %head{} %end{n}\n%end{n} = OpLabel", depth - 1 - n));
        assembled(
            &lines(depth, |n| format!("%c{n} = OpSpecConstantTrue %bool")),
            &format!("{opening}{closing}OpReturn"),
        )
    });
}

fn nested_arrays(depth: usize) -> Vec<u8> {
    let types = lines(depth, |n| format!("%t{} = OpTypeArray %t{n} %one", n + 1));
    let pointers = format!("%whole = OpTypePointer Function %t{depth}\n%part = OpTypePointer Function %t0");
    let body = format!(
        "%v = OpVariable %whole Function\n%p = OpAccessChain %part %v {}\nOpStore %p %unknown\n%all = OpLoad %t{depth} %v\nOpStore %v %all\nOpReturn",
        "%zero ".repeat(depth)
    );
    assembled(&format!("{SCOPES}\n{types}{pointers}").replace("%t0", "%bool"), &body.replace("%t0", "%bool"))
}

#[test]
fn nested_types() {
    // The pointer is one more level.
    assert_limit(254, nested_arrays);
    let glsl = Options::new().with_language(Language::Glsl);
    relume_testkit::assert_limit(39, "the limit for GLSL", |depth| {
        Compiler::new().compile(&nested_arrays(depth), &glsl)
    });
}

#[test]
fn the_deepest_nesting_becomes_glsl() {
    assert_eq!(verdict(selections(1023), Language::Glsl), Ok(()));
}

#[test]
fn id_bound() {
    assert_limit(0x3f_ffff, |bound| {
        let mut module = assembled("", "OpReturn");
        module[12..16].copy_from_slice(&(bound as u32).to_le_bytes());
        module
    });
}

#[test]
fn file_size() {
    let mut module = assembled("", "OpReturn");
    module.resize((64 << 20) + 4, 0);
    assert_eq!(verdict(module, Language::Spirv), Err(ErrorKind::Limit));
}

#[test]
fn calls_and_chains_have_no_limit_on_depth() {
    const DEPTH: usize = 20_000;
    let functions = lines(DEPTH, |n| {
        format!(
            "%f{n} = OpFunction %void None %procedure\n%b{n} = OpLabel\n%r{n} = OpFunctionCall %void %f{}\nOpReturn\nOpFunctionEnd",
            n + 1
        )
    });
    let constants = lines(DEPTH, |n| format!("%k{} = OpSpecConstantOp %uint IAdd %k{n} %one", n + 1));
    let last =
        format!("%f{DEPTH} = OpFunction %void None %procedure\n%last = OpLabel\n{BARRIER}\nOpReturn\nOpFunctionEnd");
    let declarations = format!("{SCOPES}\n%k0 = OpSpecConstant %uint 0\n{constants}{functions}{last}");
    assert_eq!(verdict(assembled(&declarations, "%r = OpFunctionCall %void %f0\nOpReturn"), Language::Spirv), Ok(()));
}

#[test]
fn a_long_chain_of_early_exits_stays_flat() {
    const EXITS: usize = 5000;
    let tests = lines(EXITS, |n| format!("{BARRIER}\nOpBranchConditional %c{n} %end %on{n}\n%on{n} = OpLabel"));
    let declarations = lines(EXITS, |n| format!("%c{n} = OpSpecConstantTrue %bool")) + SCOPES;
    assert_eq!(
        verdict(
            assembled(&declarations, &format!("{tests}OpBranch %end\n%end = OpLabel\n{BARRIER}\nOpReturn")),
            Language::Spirv
        ),
        Ok(())
    );
}

/// The instructions of the functions after optimizing.
fn optimized_size(module: &[u8]) -> usize {
    let output = relume_testkit::on_worker_stack(|| Compiler::new().compile(module, &Options::new())).unwrap();
    relume::disassemble(output.code.bytes()).unwrap().lines().skip_while(|line| !line.contains("OpFunction ")).count()
}

#[test]
fn inlining_stops_before_it_blows_up() {
    // Inlining all of it would give a million copies of the first helper.
    let helpers = lines(20, |n| format!("void f{}() {{ f{n}(); words[{n}] *= words[0]; f{n}(); }}", n + 1));
    let module = compute(&format!("void f0() {{ words[words[1]] += 1u; }}\n{helpers}"), "f20();");
    assert!((1000..4096 + 5 * 200).contains(&optimized_size(&module)));
}

#[test]
fn unrolling_stops_before_it_blows_up() {
    let nest = |depth| {
        let loops = lines(depth, |n| format!("[[unroll]] for (uint i{n} = 0u; i{n} < 16u; i{n}++)"));
        let source = compute_source("", &format!("{loops} words[words[i0]] += 1u;"));
        compile_glsl("comp", &source.replace("460", "460\n#extension GL_EXT_control_flow_attributes : require"))
    };
    assert!(optimized_size(&nest(2)) > 16 * 16 * 3);
    assert!(optimized_size(&nest(6)) < 32_768);
}

#[test]
fn a_huge_array_costs_nothing() {
    let module = compute("", "uint table[1 << 30]; table[words[0]] = 1u; table[7] = 2u; words[1] = table[words[2]];");
    assert!(optimized_size(&module) < 30);
}
