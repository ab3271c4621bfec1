//! Every built-in of the common stages stays itself through both back ends, with either sign for its integers.

use relume::Options;
use relume_interp::{Trials, Verdict};

use crate::both_ways;

struct Stage {
    model: &'static str,
    /// What glslang calls it.
    name: &'static str,
    modes: &'static [&'static str],
    /// Each is the name of a built-in and its type. `int` stands for either sign.
    inputs: &'static [(&'static str, &'static str)],
    outputs: &'static [(&'static str, &'static str)],
}

const SUBGROUP: [(&str, &str); 4] = [
    ("SubgroupSize", "int"),
    ("SubgroupLocalInvocationId", "int"),
    ("SubgroupEqMask", "int4"),
    ("SubgroupLtMask", "int4"),
];

#[rustfmt::skip]
const STAGES: [Stage; 6] = [
    Stage {
        model: "Vertex", name: "vert", modes: &[],
        inputs: &[("VertexIndex", "int"), ("InstanceIndex", "int"), ("BaseVertex", "int"), ("BaseInstance", "int"), ("DrawIndex", "int")],
        outputs: &[
            ("Position", "float4"), ("PointSize", "float"), ("ClipDistance", "floats2"), ("CullDistance", "floats2"),
            ("Layer", "int"), ("ViewportIndex", "int"),
        ],
    },
    Stage {
        model: "TessellationControl", name: "tesc", modes: &["OutputVertices 2"],
        inputs: &[("InvocationId", "int"), ("PrimitiveId", "int"), ("PatchVertices", "int")],
        outputs: &[("TessLevelOuter", "floats4"), ("TessLevelInner", "floats2")],
    },
    Stage {
        model: "TessellationEvaluation", name: "tese", modes: &["Quads"],
        inputs: &[("TessCoord", "float3"), ("PrimitiveId", "int"), ("TessLevelOuter", "floats4"), ("TessLevelInner", "floats2")],
        outputs: &[("Position", "float4"), ("ClipDistance", "floats2"), ("Layer", "int")],
    },
    Stage {
        model: "Geometry", name: "geom", modes: &["InputPoints", "OutputPoints", "OutputVertices 1", "Invocations 2"],
        inputs: &[("InvocationId", "int"), ("PrimitiveId", "int")],
        outputs: &[("Position", "float4"), ("PrimitiveId", "int"), ("Layer", "int"), ("ViewportIndex", "int")],
    },
    Stage {
        model: "Fragment", name: "frag", modes: &["OriginUpperLeft", "DepthReplacing", "StencilRefReplacingEXT"],
        inputs: &[
            ("FragCoord", "float4"), ("PointCoord", "float2"), ("FrontFacing", "bool"), ("HelperInvocation", "bool"),
            ("SampleId", "int"), ("SamplePosition", "float2"), ("SampleMask", "ints1"), ("PrimitiveId", "int"),
            ("Layer", "int"), ("ViewportIndex", "int"), ("ClipDistance", "floats2"), ("CullDistance", "floats2"),
        ],
        outputs: &[("FragDepth", "float"), ("SampleMask", "ints1"), ("FragStencilRefEXT", "int")],
    },
    Stage {
        model: "GLCompute", name: "comp", modes: &["LocalSize 4 2 1"],
        inputs: &[
            ("NumWorkgroups", "int3"), ("WorkgroupId", "int3"), ("LocalInvocationId", "int3"), ("GlobalInvocationId", "int3"),
            ("LocalInvocationIndex", "int"), ("NumSubgroups", "int"), ("SubgroupId", "int"),
        ],
        outputs: &[],
    },
];

const CAPABILITIES: &str = "Shader Geometry Tessellation DrawParameters ClipDistance CullDistance SampleRateShading \
    MultiViewport ShaderLayer ShaderViewportIndex StencilExportEXT GroupNonUniformBallot";

const TYPES: &str = "%void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%bool = OpTypeBool\n%float = OpTypeFloat 32
    %0 = OpConstant %int 0\n%1 = OpConstant %int 1\n%2 = OpConstant %int 2\n%4 = OpConstant %int 4\n%31 = OpConstant %int 31
    %int3 = OpTypeVector %int 3\n%int4 = OpTypeVector %int 4\n%ints1 = OpTypeArray %int %1
    %float2 = OpTypeVector %float 2\n%float3 = OpTypeVector %float 3\n%float4 = OpTypeVector %float 4
    %floats2 = OpTypeArray %float %2\n%floats4 = OpTypeArray %float %4
    %Words = OpTypeRuntimeArray %int\n%Buffer = OpTypeStruct %Words\n%to_buffer = OpTypePointer StorageBuffer %Buffer
    %buffer = OpVariable %to_buffer StorageBuffer\n%to_word = OpTypePointer StorageBuffer %int\n";

/// A shader that makes one number of all its inputs, and puts that into each output and a buffer.
struct Writer {
    interface: String,
    decorations: String,
    globals: String,
    body: String,
    /// The id of the number so far.
    digest: String,
}

/// The type of the components of a type, and how many it has unless it is a scalar.
fn parts_of(ty: &str) -> (&str, Option<u32>) {
    let scalar = ty.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (scalar.trim_end_matches('s'), ty[scalar.len()..].parse().ok())
}

impl Writer {
    fn declare(&mut self, class: &str, built_in: &str, ty: &str) -> String {
        let id = format!("%{class}{built_in}");
        self.interface += &format!(" {id}");
        self.decorations += &format!("OpDecorate {id} BuiltIn {built_in}\n");
        if built_in.starts_with("TessLevel") {
            self.decorations += &format!("OpDecorate {id} Patch\n");
        }
        self.globals +=
            &format!("{id}_pointer = OpTypePointer {class} %{ty}\n{id} = OpVariable {id}_pointer {class}\n");
        id
    }

    fn read(&mut self, stage: &Stage, built_in: &str, ty: &str) {
        let id = self.declare("Input", built_in, ty);
        let (scalar, count) = parts_of(ty);
        if stage.model == "Fragment" && scalar == "int" {
            self.decorations += &format!("OpDecorate {id} Flat\n");
        }
        self.body += &format!("{id}_all = OpLoad %{ty} {id}\n");
        for index in 0..count.unwrap_or(1) {
            let part = format!("{id}_{index}");
            let taking = if count.is_some() {
                format!("OpCompositeExtract %{scalar} {id}_all {index}")
            } else {
                format!("OpCopyObject %{scalar} {id}_all")
            };
            let conversion = match scalar {
                "bool" => format!("OpSelect %int {part} %1 %0"),
                "float" => format!("OpBitcast %int {part}"),
                _ => format!("OpCopyObject %int {part}"),
            };
            self.body += &format!(
                "{part} = {taking}\n{part}_bits = {conversion}\n{part}_old = OpIMul %int {} %31
                 {part}_new = OpIAdd %int {part}_old {part}_bits\n",
                self.digest
            );
            self.digest = format!("{part}_new");
        }
    }

    fn write(&mut self, built_in: &str, ty: &str) {
        let id = self.declare("Output", built_in, ty);
        let (scalar, count) = parts_of(ty);
        let op = if scalar == "float" { "OpConvertSToF" } else { "OpCopyObject" };
        self.body += &format!("{id}_new = OpIMul %int {} %31\n{id}_part = {op} %{scalar} {id}_new\n", self.digest);
        self.digest = format!("{id}_new");
        let value = match count {
            Some(count) => format!("OpCompositeConstruct %{ty}{}", format!(" {id}_part").repeat(count as usize)),
            None => format!("OpCopyObject %{ty} {id}_part"),
        };
        self.body += &format!("{id}_all = {value}\nOpStore {id} {id}_all\n");
    }
}

fn module_of(stage: &Stage, is_signed: bool) -> Vec<u32> {
    let empty = String::new;
    let mut writer =
        Writer { interface: empty(), decorations: empty(), globals: empty(), body: empty(), digest: "%1".into() };
    for (built_in, ty) in stage.inputs.iter().chain(&SUBGROUP) {
        writer.read(stage, built_in, ty);
    }
    for (built_in, ty) in stage.outputs {
        writer.write(built_in, ty);
    }
    let Writer { interface, decorations, globals, body, digest } = writer;
    let capabilities: String = CAPABILITIES.split_whitespace().map(|name| format!("OpCapability {name}\n")).collect();
    let modes: String = stage.modes.iter().map(|mode| format!("OpExecutionMode %main {mode}\n")).collect();
    both_ways::assemble(&format!(
        "{capabilities}OpExtension \"SPV_EXT_shader_stencil_export\"\nOpMemoryModel Logical GLSL450
         OpEntryPoint {} %main \"main\" %buffer{interface}\n{modes}{decorations}
         OpDecorate %Words ArrayStride 4\nOpDecorate %Buffer Block\nOpMemberDecorate %Buffer 0 Offset 0
         OpDecorate %buffer DescriptorSet 0\nOpDecorate %buffer Binding 0\n%int = OpTypeInt 32 {}\n{TYPES}{globals}
         %main = OpFunction %void None %procedure\n%entry = OpLabel\n{body}%first = OpAccessChain %to_word %buffer %0 %0
         %old = OpAtomicIAdd %int %first %1 %0 {digest}\nOpReturn\nOpFunctionEnd",
        stage.model,
        u8::from(is_signed),
    ))
}

fn check(stage: &Stage, is_signed: bool, seed: u64) -> Result<(), String> {
    let input = module_of(stage, is_signed);
    let rebuilt = both_ways::through_glsl(&input, stage.name, &Options::new())?;
    for output in [both_ways::through_spirv(&input, &Options::new())?, rebuilt] {
        let trials = Trials { seed: seed << 8, count: 4, ..Trials::default() };
        match relume_interp::compare_modules(&both_ways::read(&input), &both_ways::read(&output), trials) {
            Verdict::Same(_) => {}
            other => return Err(format!("{other:?}")),
        }
    }
    if !both_ways::suits_opengl(&input, stage.name)? {
        return Err("OpenGL's dialect refuses it".to_owned());
    }
    Ok(())
}

#[test]
fn every_built_in_keeps_its_value() {
    let mut failures = Vec::new();
    for seed in crate::seeds(1) {
        for stage in &STAGES {
            for is_signed in [false, true] {
                if let Err(complaint) = check(stage, is_signed, seed) {
                    failures.push(format!("{}, signed: {is_signed}, seed {seed}: {complaint}", stage.model));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
