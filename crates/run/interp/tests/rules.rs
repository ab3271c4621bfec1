//! What a device cannot show: undefined values, limits, and every subgroup size.

mod shaders;

use relume_interp::{Settings, Stop, StopKind, run_on_buffers};
use relume_ir::{Form, Merge, Module};
use shaders::compute;

fn run(module: &Module, data: &[u32]) -> Result<Vec<u32>, Stop> {
    let settings = Settings { step_limit: 100_000, ..Settings::default() };
    run_on_buffers(module, &[data], settings).map(|mut buffers| buffers.remove(0))
}

#[track_caller]
fn assert_stops(module: &Module, data: &[u32], kind: StopKind, words: &str) {
    let stop = run(module, data).unwrap_err();
    assert!(stop.kind() == kind && stop.to_string().contains(words), "{stop:?}");
}

#[test]
fn an_undefined_value_is_reported_where_it_matters() {
    let cases = [
        ("data[1] = 1u << data[0];", "from ShiftLeftLogical reaches byte 4 of \"binding 0\""),
        ("if (7 / data[1] > 2) data[0] = 1;", "from UDiv reaches a branch in invocation (0, 0, 0)"),
        ("uint x; data[0] = x;", "the uninitialized variable `x`"),
        ("uint a[2] = {1, 2}; data[0] = a[data[0]];", "from AccessChain"),
        ("uint a[2] = {1, 2}; a[data[0]] = 3; data[1] = a[0];", "the address of a store"),
        ("data[0] = uint(-float(data[0]));", "from ConvertFToU"),
        ("if (lane == 0) data[0] = subgroupShuffle(lane, 1);", "from GroupNonUniformShuffle"),
        ("data[0] = unwritten;", "`unwritten`"),
    ];
    for (body, words) in cases {
        assert_stops(&compute(2, "shared uint unwritten;", body), &[32, 0], StopKind::Undefined, words);
    }
}

#[test]
fn an_undefined_value_that_decides_nothing_is_harmless() {
    let body = "
        uint bad = 1u << data[0], zero = data[1];
        uvec2 pair = uvec2(bad, 5) + 1;
        bool no = zero != 0, unknown = bad > 3;
        data[0] = mix(pair.y, bad, no);
        data[1] = uint(no && unknown) + 2 * uint(any(bvec2(unknown, !no))) + (bad & zero);
        data[2] = bad;
        data[2] = 9;";
    assert_eq!(run(&compute(1, "", body), &[32, 0, 0]).unwrap(), [6, 2, 9]);
}

#[test]
fn an_endless_loop_ends_with_a_message() {
    assert_stops(&compute(1, "", "while (data[0] == 0) data[1]++;"), &[0, 0], StopKind::Endless, "100000 steps");
}

#[test]
fn a_workgroup_must_meet_at_one_barrier() {
    let module = compute(2, "", "if (lane == 0) { barrier(); } else { data[0] = 1; barrier(); }");
    assert_stops(&module, &[0], StopKind::Undefined, "two different barriers");
}

#[test]
fn subgroups_have_the_chosen_size() {
    let module =
        compute(96, "", "data[lane] = subgroupAdd(1) << 8 | subgroupBallotExclusiveBitCount(subgroupBallot(true));");
    for size in [4, 8, 16, 32, 64] {
        let found =
            run_on_buffers(&module, &[&[0; 96]], Settings { subgroup_size: size, ..Settings::default() }).unwrap();
        let expected: Vec<_> = (0..96).map(|lane| (size.min(96 - lane / size * size) << 8) | (lane % size)).collect();
        assert_eq!(found[0], expected);
    }
}

#[test]
fn lanes_that_leave_a_loop_in_different_iterations_meet_only_at_its_merge() {
    let body = "
        for (uint i = 0; ; i++) if (i == lane / 2) { data[lane] = subgroupBallot(true).x; break; }
        data[lane + 4] = subgroupBallot(true).x;";
    assert_eq!(run(&compute(4, "", body), &[0; 8]).unwrap(), [3, 3, 12, 12, 15, 15, 15, 15]);
}

fn freed(mut module: Module) -> Module {
    for function in module.functions.values_mut() {
        function.form = Form::Free;
        for block in function.blocks.values_mut() {
            block.merge = Merge::None;
        }
    }
    module
}

#[test]
fn free_functions_run_unless_their_meaning_needs_structure() {
    let module = freed(compute(3, "", "for (uint i = 0; i <= lane; i++) data[lane] += i + 1;"));
    assert_eq!(run(&module, &[0; 3]).unwrap(), [1, 3, 6]);
    let module = freed(compute(3, "", "data[lane] = subgroupAdd(1);"));
    assert!(relume_interp::needs_structure(&module));
    assert_stops(&module, &[0; 3], StopKind::Unsupported, "until its function is structured");
}

#[test]
fn specialization_constants_size_arrays_and_workgroups() {
    let source = "
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const uint N = 3;
        layout(binding = 0) buffer Data { uint data[]; };
        shared uint table[N * 2];
        void main() { table[N * 2 - 1] = N; data[gl_LocalInvocationIndex] = table[N * 2 - 1] + table.length(); }";
    assert_eq!(run(&shaders::module("comp", source), &[0; 2]).unwrap(), [9, 0]);
}
