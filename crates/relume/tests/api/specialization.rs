//! Variants of one module.

use relume::{Compiler, ErrorKind, Options, SpecValue};

use crate::{compile, compute, listing};

fn uber() -> Vec<u8> {
    compute(
        "layout(local_size_x_id = 3) in;
         layout(constant_id = 0) const bool FOG = true; layout(constant_id = 1) const int TAPS = 2;
         layout(constant_id = 2) const float GAIN = 1.5; const int CELLS = TAPS * 4;
         shared uint cells[CELLS]; layout(binding = 1) uniform Fog { uint density; };",
        "for (int i = 0; i < TAPS; i++) words[i] += cells[i] + uint(GAIN * float(gl_WorkGroupSize.x)); if (FOG) words[9] = density;",
    )
}

#[test]
fn only_the_named_constants_are_fixed() {
    let options = Options::new().with_spec_constant(0, false).with_spec_default(2, 2.0);
    let reflection = compile(&uber(), &options).reflection.unwrap();
    let mut left: Vec<_> =
        reflection.spec_constants.iter().map(|constant| (constant.id, constant.default_bits)).collect();
    left.sort_unstable();
    left.dedup();
    assert_eq!(left, [(1, 2), (2, 0x4000_0000), (3, 1)]);
    assert_eq!(reflection.bindings.len(), 2);
    assert_eq!(compile(&uber(), &options.with_unused_bindings_removed(true)).reflection.unwrap().bindings.len(), 1);
}

#[test]
fn a_frozen_variant_has_no_loop_and_no_branch() {
    let options = Options::new().with_spec_constant(1, 3).with_spec_constant(3, 64).with_frozen_spec_constants(true);
    let text = listing(&uber(), &options);
    assert!(!text.contains("OpSpecConstant") && !text.contains("OpBranch"), "{text}");
    assert_eq!(text.matches("OpStore").count(), 4);
    assert!(text.lines().any(|line| line.contains("OpConstant") && line.ends_with(" 96")), "{text}");
    assert_eq!(compile(&uber(), &options).reflection.unwrap().entry_point.unwrap().workgroup_size, Some([64, 1, 1]));
}

#[test]
fn a_program_gives_what_its_bytes_give() {
    let module = uber();
    let mut compiler = Compiler::new();
    let program = compiler.read(&module, &Options::new()).unwrap();
    for taps in [1, 7, 2] {
        let options = Options::new().with_spec_constant(1, taps);
        assert_eq!(compiler.compile_program(&program, &options).unwrap(), compile(&module, &options));
    }
}

#[test]
fn a_value_must_fit() {
    let module = uber();
    for (id, value) in [(0, "2"), (1, "1.5"), (1, "3000000000"), (1, "0"), (2, "true")] {
        let options = Options::new().with_spec_constant(id, value.parse::<SpecValue>().unwrap());
        assert_eq!(Compiler::new().compile(&module, &options).unwrap_err().kind(), ErrorKind::Options, "{id}={value}");
    }
    assert_eq!(
        compile(&module, &Options::new().with_spec_constant(9, 1)).notices,
        ["the shader has no specialization constant 9"]
    );
}
