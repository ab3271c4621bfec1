//! What each of spirv-opt's flags means to relume.

/// The meaning of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A pass that only improves code. relume has one pipeline, so any of them runs it.
    Optimize,
    /// The same, and spirv-opt would also drop the bindings that the code does not use.
    OptimizeAndPrune,
    /// The same as `Optimize`, and scripts rely on no call being left.
    InlineAll,
    Legalize,
    /// It asks for what relume always does, or tunes spirv-opt's validator.
    Nothing,
    PreserveBindings,
    StripDebug,
    StripNonSemantic,
    StripReflect,
    TrimCapabilities,
    FreezeConstants,
    SetDefaults,
    SpreadVolatile,
    ReplaceAmdExtensions,
    TargetEnvironment,
    Config,
    Output,
    /// It changes meaning or interface, or asks for a report, and relume cannot do that.
    Refused,
}

/// What may follow the name of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// `=` and a number, or nothing.
    OptionalNumber,
    /// `=` and a value, or else the next argument.
    Value,
}

/// Looks up a flag by what comes before any `=`.
pub fn look_up(name: &str) -> Option<(Meaning, Operand)> {
    let plain = match name {
        "-o" => return Some((Meaning::Output, Operand::Value)),
        "-Oconfig" => return Some((Meaning::Config, Operand::Value)),
        "--target-env" => return Some((Meaning::TargetEnvironment, Operand::Value)),
        "--set-spec-const-default-value" => return Some((Meaning::SetDefaults, Operand::Value)),
        "--max-id-bound" => return Some((Meaning::Nothing, Operand::OptionalNumber)),
        _ if TUNABLE_PASSES.contains(&name) => return Some((Meaning::Optimize, Operand::OptionalNumber)),
        "-O" | "-Os" | "--eliminate-dead-code-aggressive" | "--eliminate-dead-variables" => Meaning::OptimizeAndPrune,
        "--legalize-hlsl" => Meaning::Legalize,
        _ if INLINING_PASSES.contains(&name) => Meaning::InlineAll,
        "--preserve-bindings" | "--preserve-interface" => Meaning::PreserveBindings,
        "--strip-debug" => Meaning::StripDebug,
        "--strip-nonsemantic" => Meaning::StripNonSemantic,
        "--strip-reflect" => Meaning::StripReflect,
        "--trim-capabilities" => Meaning::TrimCapabilities,
        "--freeze-spec-const" => Meaning::FreezeConstants,
        "--spread-volatile-semantics" => Meaning::SpreadVolatile,
        "--amd-ext-to-khr" => Meaning::ReplaceAmdExtensions,
        _ if PASSES.contains(&name) => Meaning::Optimize,
        _ if NOTHING_TO_DO.contains(&name) => Meaning::Nothing,
        _ if REFUSED.contains(&name) => Meaning::Refused,
        _ => return None,
    };
    Some((plain, Operand::None))
}

/// The newest minor version of SPIR-V that an environment takes.
pub fn newest_minor_version(environment: &str) -> Option<u8> {
    Some(match environment {
        "spv1.0" | "vulkan1.0" | "opengl4.0" | "opengl4.1" | "opengl4.2" | "opengl4.3" | "opengl4.5" => 0,
        "spv1.1" => 1,
        "spv1.2" => 2,
        "spv1.3" | "vulkan1.1" => 3,
        "spv1.4" | "vulkan1.1spv1.4" => 4,
        "spv1.5" | "vulkan1.2" => 5,
        "spv1.6" | "vulkan1.3" | "vulkan1.4" => 6,
        _ => return None,
    })
}

const PASSES: &[&str] = &[
    "--ccp",
    "--cfg-cleanup",
    "--code-sink",
    "--combine-access-chains",
    "--convert-local-access-chains",
    "--copy-propagate-arrays",
    "--eliminate-dead-branches",
    "--eliminate-dead-const",
    "--eliminate-dead-functions",
    "--eliminate-dead-input-components",
    "--eliminate-dead-inserts",
    "--eliminate-dead-members",
    "--eliminate-insert-extract",
    "--eliminate-local-multi-store",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--flatten-decorations",
    "--if-conversion",
    "--local-redundancy-elimination",
    "--loop-invariant-code-motion",
    "--loop-peeling",
    "--loop-unroll",
    "--loop-unswitch",
    "--merge-blocks",
    "--merge-return",
    "--private-to-local",
    "--redundancy-elimination",
    "--remove-duplicates",
    "--simplify-instructions",
    "--ssa-rewrite",
    "--strength-reduction",
    "--unify-const",
    "--vector-dce",
    "--wrap-opkill",
];

const INLINING_PASSES: &[&str] = &[
    "--fix-func-call-param",
    "--fix-storage-class",
    "--inline-entry-points-exhaustive",
    "--inline-entry-points-opaque",
];

const TUNABLE_PASSES: &[&str] = &[
    "--loop-fission",
    "--loop-fusion",
    "--loop-peeling-threshold",
    "--loop-unroll-partial",
    "--reduce-load-size",
    "--scalar-replacement",
];

/// Ids are always compact, specialization constants always stay, and fixing one folds what is computed from it.
const NOTHING_TO_DO: &[&str] = &[
    "--before-hlsl-legalization",
    "--compact-ids",
    "--fold-spec-const-op-composite",
    "--preserve-spec-constants",
    "--relax-block-layout",
    "--relax-logical-pointer",
    "--relax-struct-store",
    "--scalar-block-layout",
    "--skip-block-layout",
    "--skip-validation",
    "--validate-after-all",
    "--workgroup-scalar-block-layout",
];

const REFUSED: &[&str] = &[
    "--canonicalize-ids",
    "--convert-relaxed-to-half",
    "--convert-to-sampled-image",
    "--descriptor-array-scalar-replacement",
    "--descriptor-composite-scalar-replacement",
    "--descriptor-scalar-replacement",
    "--graphics-robust-access",
    "--legalize-multidim-array",
    "--modify-maximal-reconvergence",
    "--print-all",
    "--relax-float-ops",
    "--remove-unused-interface-variables",
    "--replace-desc-array-access-using-var-index",
    "--replace-invalid-opcode",
    "--resolve-binding-conflicts",
    "--split-combined-image-sampler",
    "--struct-packing",
    "--switch-descriptorset",
    "--time-report",
    "--upgrade-memory-model",
    "--workaround-1209",
];
