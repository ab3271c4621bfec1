//! What each of spirv-opt's flags means to relume.

use relume_opt::{Packing, Transform};

/// The meaning of a flag.
#[derive(Clone, Debug)]
pub enum Meaning {
    /// A pass that only improves code. relume has one pipeline, so any of them runs it.
    Optimize {
        takes_number: bool,
    },
    /// The same, and spirv-opt would also drop the bindings that the code does not use.
    OptimizeAndPrune,
    /// The same as `Optimize`, and scripts rely on no call being left.
    InlineAll,
    Legalize,
    /// It asks for what relume always does, or tunes spirv-opt's validator.
    Nothing {
        takes_number: bool,
    },
    PreserveBindings,
    StripDebug,
    StripNonSemantic,
    StripReflect,
    TrimCapabilities,
    FreezeConstants,
    CanonicalizeIds,
    SetDefaults,
    TargetEnvironment,
    Plain(Transform),
    /// A transform that a function reads from the value. Its error says what form the value has.
    WithValue(fn(&str) -> Result<Transform, &'static str>),
}

impl Meaning {
    /// Whether the flag is followed by `=` and a value, or else by its value as the next argument.
    pub fn needs_value(&self) -> bool {
        matches!(self, Meaning::SetDefaults | Meaning::TargetEnvironment | Meaning::WithValue(_))
    }

    /// Whether `=` and a number may follow.
    pub fn takes_number(&self) -> bool {
        matches!(self, Meaning::Optimize { takes_number: true } | Meaning::Nothing { takes_number: true })
    }
}

/// Looks up a flag by what comes before any `=`.
pub fn look_up(name: &str) -> Option<Meaning> {
    use Meaning::*;
    Some(match name {
        "-O" | "-Os" | "--eliminate-dead-code-aggressive" | "--eliminate-dead-variables" => OptimizeAndPrune,
        "--legalize-hlsl" => Legalize,
        "--preserve-bindings" | "--preserve-interface" => PreserveBindings,
        "--strip-debug" => StripDebug,
        "--strip-nonsemantic" => StripNonSemantic,
        "--strip-reflect" => StripReflect,
        "--trim-capabilities" => TrimCapabilities,
        "--freeze-spec-const" => FreezeConstants,
        "--canonicalize-ids" => CanonicalizeIds,
        "--set-spec-const-default-value" => SetDefaults,
        "--target-env" => TargetEnvironment,
        "--amd-ext-to-khr" => Plain(Transform::ReplaceAmdExtensions),
        "--relax-float-ops" => Plain(Transform::RelaxFloats),
        "--convert-relaxed-to-half" => Plain(Transform::RelaxedToHalf),
        "--split-combined-image-sampler" => Plain(Transform::SplitSamplers),
        "--descriptor-scalar-replacement" => Plain(Transform::SplitDescriptors { arrays: true, structs: true }),
        "--descriptor-array-scalar-replacement" => Plain(Transform::SplitDescriptors { arrays: true, structs: false }),
        "--descriptor-composite-scalar-replacement" => {
            Plain(Transform::SplitDescriptors { arrays: false, structs: true })
        }
        "--legalize-multidim-array" => Plain(Transform::FlattenDescriptorArrays),
        "--replace-desc-array-access-using-var-index" => Plain(Transform::SwitchOnDescriptorIndices),
        "--resolve-binding-conflicts" => Plain(Transform::ResolveBindingConflicts),
        "--graphics-robust-access" => Plain(Transform::ClampIndices),
        "--remove-unused-interface-variables" => Plain(Transform::RemoveUnusedInterface),
        "--replace-invalid-opcode" => Plain(Transform::ReplaceInvalidOpcodes),
        "--spread-volatile-semantics" => Plain(Transform::SpreadVolatile),
        "--upgrade-memory-model" => Plain(Transform::UpgradeMemoryModel),
        "--workaround-1209" => Plain(Transform::BreakWhenUnreachable),
        "--convert-to-sampled-image" => WithValue(combine_samplers),
        "--switch-descriptorset" => WithValue(move_set),
        "--modify-maximal-reconvergence" => WithValue(reconvergence),
        "--struct-packing" => WithValue(packing),
        "--max-id-bound" => Nothing { takes_number: true },
        _ if NOTHING_TO_DO.contains(&name) => Nothing { takes_number: false },
        _ if TUNABLE_PASSES.contains(&name) => Optimize { takes_number: true },
        _ if PASSES.contains(&name) => Optimize { takes_number: false },
        _ if INLINING_PASSES.contains(&name) => InlineAll,
        _ => return None,
    })
}

fn pair_of_numbers(text: &str) -> Option<(u32, u32)> {
    let (first, second) = text.split_once(':')?;
    Some((first.parse().ok()?, second.parse().ok()?))
}

fn combine_samplers(value: &str) -> Result<Transform, &'static str> {
    let slots: Option<Vec<_>> = value.split_whitespace().map(pair_of_numbers).collect();
    slots.map(Transform::CombineSamplers).ok_or("\"SET:BINDING ...\"")
}

fn move_set(value: &str) -> Result<Transform, &'static str> {
    let (from, to) = pair_of_numbers(value).ok_or("FROM:TO")?;
    Ok(Transform::MoveSet { from, to })
}

fn reconvergence(value: &str) -> Result<Transform, &'static str> {
    match value {
        "add" => Ok(Transform::SetMaximalReconvergence(true)),
        "remove" => Ok(Transform::SetMaximalReconvergence(false)),
        _ => Err("add or remove"),
    }
}

fn packing(value: &str) -> Result<Transform, &'static str> {
    const FORM: &str = "NAME:RULE, with std140, std430, hlslCbuffer or scalar as the rule";
    let (name, rule) = value.rsplit_once(':').ok_or(FORM)?;
    let packing = match rule {
        "std140" | "std140EnhancedLayout" => Packing::Std140,
        "std430" | "std430EnhancedLayout" => Packing::Std430,
        "hlslCbuffer" | "hlslCbufferPackOffset" => Packing::ConstantBuffer,
        "scalar" | "scalarEnhancedLayout" => Packing::Scalar,
        _ => return Err(FORM),
    };
    Ok(Transform::PackStruct(name.to_owned(), packing))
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
