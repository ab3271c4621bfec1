//! Bad input gets an error with a place and a cause, and never a panic.

use relume::{Compiler, Error, ErrorKind, Language, Options, Place};

use crate::{assembled, compute};

#[track_caller]
fn refusal(module: &[u8]) -> Error {
    Compiler::new().compile(module, &Options::new()).unwrap_err()
}

#[test]
fn errors_name_the_offset_and_the_cause() {
    let cases = [
        ("%sum = OpIAdd %uint %one %unknown\nOpReturn", "IAdd: the types of its operands and result do not fit"),
        (
            "%sum = OpIAdd %uint %one %later\n%later = OpIAdd %uint %one %one\nOpReturn",
            "not a value that is defined before",
        ),
        ("OpBranch %nowhere", "is used but never defined"),
        ("OpBranch %entry", "a branch leads to the first block"),
        ("OpReturnValue %one", "a return has another type than its function"),
        (
            "OpSelectionMerge %end None\nOpBranchConditional %unknown %arm %end\n%arm = OpLabel\n%x = OpNot %uint %one\n\
             OpBranch %end\n%end = OpLabel\n%y = OpNot %uint %x\nOpReturn",
            "does not dominate",
        ),
    ];
    for (body, cause) in cases {
        let error = refusal(&assembled("", body));
        assert!(error.cause().contains(cause), "{error}");
        assert!(error.kind() == ErrorKind::Malformed && matches!(error.place(), Place::Offset(20..)), "{error}");
    }
}

#[test]
fn recursion_and_unknown_opcodes_are_unsupported() {
    assert_eq!(refusal(&assembled("", "%call = OpFunctionCall %void %main\nOpReturn")).kind(), ErrorKind::Unsupported);
    let mut module = assembled("", "OpReturn");
    module.extend(0x1_7fffu32.to_le_bytes());
    let error = refusal(&module);
    assert_eq!((error.kind(), error.place()), (ErrorKind::Unsupported, Place::Offset(module.len() as u64 - 4)));
}

#[test]
fn damage_never_causes_an_internal_error() {
    let module = compute(
        "struct S { vec3 v; uint list[3]; }; shared S cell; layout(constant_id = 0) const uint N = 2u;
         uint pick(inout S s, uint i) { switch (i) { case 0u: return N + 1u; case 1u: s.v.x += 1.0; } return s.list[i]; }",
        "S s = cell; for (uint i = 0u; i < N && words[i] > 0u; i++) words[i] = pick(s, i) + uint(dot(s.v, s.v.zyx));",
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let mut compiler = Compiler::new();
    let mut accepted = 0;
    for round in 0..6000 {
        let mut words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let at = rng.usize(..words.len());
        let other = rng.usize(..words.len());
        words[at] = [words[at] ^ 1 << rng.u32(..32), words[other], rng.u32(..128), u32::MAX][round % 4];
        let language = [Language::Spirv, Language::Ir, Language::Spirv][round % 3];
        let options = Options::new().with_language(language).with_frozen_spec_constants(round % 5 == 0);
        match compiler.compile(bytemuck::cast_slice::<u32, u8>(&words), &options) {
            Ok(_) => accepted += 1,
            Err(error) => assert_ne!(error.kind(), ErrorKind::Internal, "round {round}: {error}"),
        }
    }
    assert!(accepted > 100);
    assert!((0..module.len()).all(|length| refusal(&module[..length]).kind() == ErrorKind::Malformed));
}
