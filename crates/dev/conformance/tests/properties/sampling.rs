//! Every form of sampling, gathering and fetching keeps its meaning through both back ends.
//!
//! The forms are few enough to list in full: each kind of image, with each instruction and each set of operands that
//! Vulkan allows. The seed chooses the coordinates and the texels that the results are compared on.

use relume::Options;
use relume_interp::{Trials, Verdict};

use crate::both_ways;

#[derive(Clone, Copy, Debug)]
struct Shape {
    dim: &'static str,
    /// The coordinates within a layer.
    axes: u32,
    is_arrayed: bool,
}

const SHAPES: [Shape; 7] = [
    Shape { dim: "1D", axes: 1, is_arrayed: false },
    Shape { dim: "1D", axes: 1, is_arrayed: true },
    Shape { dim: "2D", axes: 2, is_arrayed: false },
    Shape { dim: "2D", axes: 2, is_arrayed: true },
    Shape { dim: "3D", axes: 3, is_arrayed: false },
    Shape { dim: "Cube", axes: 3, is_arrayed: false },
    Shape { dim: "Cube", axes: 3, is_arrayed: true },
];

/// One instruction.
#[derive(Clone, Debug)]
struct Form {
    /// What follows `OpImage` or `OpImageSparse`.
    name: String,
    /// The operands after the image, up to the mask.
    required: String,
    /// The name of each bit of the mask, with its operands.
    optional: Vec<(&'static str, String)>,
    is_sparse: bool,
    gives_one_depth: bool,
}

impl Shape {
    fn offsets(self) -> Vec<Option<(&'static str, String)>> {
        if self.dim == "Cube" {
            return vec![None];
        }
        let axes = self.axes;
        let constant = |id: &str| Some(("ConstOffset", format!("%{id}{axes}")));
        vec![None, constant("near"), constant("far"), Some(("Offset", format!("%moved{axes}")))]
    }

    fn samplings(self, compares: bool, is_sparse: bool) -> Vec<Form> {
        let gradients = ("Grad", format!("%dx{0} %dy{0}", self.axes));
        let levels = [
            ("Implicit", None),
            ("Implicit", Some(("Bias", "%level".to_owned()))),
            ("Explicit", Some(("Lod", "%level".to_owned()))),
            ("Explicit", Some(("Lod", "%zero".to_owned()))),
            ("Explicit", Some(gradients)),
        ];
        let can_project = !self.is_arrayed && self.dim != "Cube" && !is_sparse;
        let projections: &[&str] = if can_project { &["", "Proj"] } else { &[""] };
        let (comparison, depth) = if compares { ("Dref", "%depth") } else { ("", "") };
        let mut forms = Vec::new();
        for projection in projections {
            for (kind, level) in &levels {
                for offset in self.offsets() {
                    let form = Form {
                        name: format!("Sample{projection}{comparison}{kind}Lod"),
                        required: format!("%place {depth}"),
                        optional: level.iter().cloned().chain(offset).collect(),
                        is_sparse,
                        gives_one_depth: compares,
                    };
                    if level.as_ref().is_none_or(|(bit, _)| *bit != "Lod") {
                        let mut clamped = form.clone();
                        clamped.optional.push(("MinLod", "%least".to_owned()));
                        forms.push(clamped);
                    }
                    forms.push(form);
                }
            }
        }
        forms
    }

    fn gathers(self, compares: bool, is_sparse: bool) -> Vec<Form> {
        let mut offsets = match self.dim {
            "2D" | "Cube" => self.offsets(),
            _ => return Vec::new(),
        };
        if self.dim == "2D" {
            offsets.push(Some(("ConstOffsets", "%four".to_owned())));
        }
        let (name, thirds): (_, &[&str]) =
            if compares { ("DrefGather", &["%depth"]) } else { ("Gather", &["%i0", "%i2"]) };
        let mut forms = Vec::new();
        for third in thirds {
            for offset in &offsets {
                let optional = offset.iter().cloned().collect();
                forms.push(Form {
                    name: name.to_owned(),
                    required: format!("%place {third}"),
                    optional,
                    is_sparse,
                    gives_one_depth: false,
                });
            }
        }
        forms
    }

    fn fetches(self, is_sparse: bool) -> Vec<Form> {
        if self.dim == "Cube" {
            return Vec::new();
        }
        let required = format!("%texel{}", self.axes + u32::from(self.is_arrayed));
        let mut forms = Vec::new();
        for level in [None, Some(("Lod", "%i0".to_owned()))] {
            for offset in self.offsets() {
                let optional = level.iter().cloned().chain(offset).collect();
                forms.push(Form {
                    name: "Fetch".to_owned(),
                    required: required.clone(),
                    optional,
                    is_sparse,
                    gives_one_depth: false,
                });
            }
        }
        forms
    }

    fn forms(self, compares: bool) -> Vec<Form> {
        let mut forms = Vec::new();
        for is_sparse in [false, true] {
            forms.extend(self.samplings(compares, is_sparse));
            forms.extend(self.gathers(compares, is_sparse));
            if !compares {
                forms.extend(self.fetches(is_sparse));
            }
        }
        forms
    }
}

impl Form {
    /// The instructions that store its result to element `number` of the buffer.
    fn code(&self, number: usize) -> String {
        let image = if self.name == "Fetch" { "%image" } else { "%combined" };
        let bits: Vec<_> = self.optional.iter().map(|(bit, _)| *bit).collect();
        let values: Vec<_> = self.optional.iter().map(|(_, operands)| operands.as_str()).collect();
        let operands = format!("{image} {} {} {}", self.required, bits.join("|"), values.join(" "));
        let ty = if self.gives_one_depth { "float" } else { "vec4" };
        let name = &self.name;
        let lookup = if self.is_sparse {
            format!(
                "%pair{number} = OpImageSparse{name} %sparse_{ty} {operands}
                 %found{number} = OpCompositeExtract %{ty} %pair{number} 1"
            )
        } else {
            format!("%found{number} = OpImage{name} %{ty} {operands}")
        };
        let component = if self.gives_one_depth { "%i0" } else { "" };
        format!(
            "{lookup}\n%to{number} = OpAccessChain %to_{ty} %results %at{number} {component}
             OpStore %to{number} %found{number}\n"
        )
    }
}

const DECLARATIONS: &str = "%void = OpTypeVoid\n%procedure = OpTypeFunction %void
    %int = OpTypeInt 32 1\n%ivec2 = OpTypeVector %int 2\n%ivec3 = OpTypeVector %int 3\n%ivec4 = OpTypeVector %int 4
    %float = OpTypeFloat 32\n%vec2 = OpTypeVector %float 2\n%vec3 = OpTypeVector %float 3\n%vec4 = OpTypeVector %float 4
    %sparse_float = OpTypeStruct %int %float\n%sparse_vec4 = OpTypeStruct %int %vec4\n%zero = OpConstant %float 0
    %i0 = OpConstant %int 0\n%i1 = OpConstant %int 1\n%i2 = OpConstant %int 2\n%i4 = OpConstant %int 4
    %ones = OpConstantComposite %ivec4 %i1 %i1 %i1 %i1\n%near1 = OpConstant %int -1\n%far1 = OpConstant %int 9
    %near2 = OpConstantComposite %ivec2 %near1 %i2\n%near3 = OpConstantComposite %ivec3 %near1 %i2 %i1
    %far2 = OpConstantComposite %ivec2 %far1 %i1\n%far3 = OpConstantComposite %ivec3 %far1 %i1 %i2
    %other2 = OpConstantComposite %ivec2 %i1 %i0\n%offsets = OpTypeArray %ivec2 %i4
    %four = OpConstantComposite %offsets %near2 %other2 %other2 %near2
    %input = OpTypePointer Input %vec4\n%a = OpVariable %input Input\n%b = OpVariable %input Input
    %c = OpVariable %input Input\n%to_float = OpTypePointer Output %float\n%to_vec4 = OpTypePointer Output %vec4
    %Sampler = OpTypeSampler\n%to_sampler = OpTypePointer UniformConstant %Sampler
    %sampler = OpVariable %to_sampler UniformConstant";

/// Gives each operand a value of its own, so that an exchange of two would show.
const OPERANDS: &str = "%place = OpLoad %vec4 %a\n%dx = OpLoad %vec4 %b\n%dy = OpLoad %vec4 %c
    %level = OpCompositeExtract %float %dx 3\n%least = OpCompositeExtract %float %dy 3\n%depth = OpFMul %float %level %least
    %dx1 = OpCompositeExtract %float %dx 0\n%dx2 = OpVectorShuffle %vec2 %dx %dx 0 1\n%dx3 = OpVectorShuffle %vec3 %dx %dx 0 1 2
    %dy1 = OpCompositeExtract %float %dy 0\n%dy2 = OpVectorShuffle %vec2 %dy %dy 0 1\n%dy3 = OpVectorShuffle %vec3 %dy %dy 0 1 2
    %bits = OpBitcast %ivec4 %place\n%low = OpBitwiseAnd %ivec4 %bits %ones
    %texel1 = OpCompositeExtract %int %low 0\n%texel2 = OpVectorShuffle %ivec2 %low %low 0 1
    %texel3 = OpVectorShuffle %ivec3 %low %low 0 1 2\n%moved1 = OpCompositeExtract %int %low 3
    %moved2 = OpVectorShuffle %ivec2 %low %low 3 2\n%moved3 = OpVectorShuffle %ivec3 %low %low 3 2 1
    %image = OpLoad %Image %texture\n%how = OpLoad %Sampler %sampler\n%combined = OpSampledImage %Combined %image %how";

fn module_of(shape: Shape, compares: bool, forms: &[Form]) -> Vec<u32> {
    let count = forms.len();
    let indices: String = (0..count).map(|number| format!("%at{number} = OpConstant %int {number}\n")).collect();
    let code: String = forms.iter().enumerate().map(|(number, form)| form.code(number)).collect();
    let image = format!("{} {} {} 0 1 Unknown", shape.dim, u8::from(compares), u8::from(shape.is_arrayed));
    both_ways::assemble(&format!(
        "OpCapability Shader\nOpCapability Sampled1D\nOpCapability SampledCubeArray\nOpCapability MinLod
         OpCapability SparseResidency\nOpCapability ImageGatherExtended\nOpMemoryModel Logical GLSL450
         OpEntryPoint Fragment %main \"main\" %a %b %c %results %texture %sampler\nOpExecutionMode %main OriginUpperLeft
         OpDecorate %a Location 0\nOpDecorate %b Location 1\nOpDecorate %c Location 2\nOpDecorate %results Location 0
         OpDecorate %texture DescriptorSet 0\nOpDecorate %texture Binding 0
         OpDecorate %sampler DescriptorSet 0\nOpDecorate %sampler Binding 1\n{DECLARATIONS}\n{indices}
         %Image = OpTypeImage %float {image}\n%Combined = OpTypeSampledImage %Image
         %to_image = OpTypePointer UniformConstant %Image\n%texture = OpVariable %to_image UniformConstant
         %count = OpConstant %int {count}\n%Results = OpTypeArray %vec4 %count
         %to_results = OpTypePointer Output %Results\n%results = OpVariable %to_results Output
         %main = OpFunction %void None %procedure\n%entry = OpLabel\n{OPERANDS}\n{code}OpReturn\nOpFunctionEnd"
    ))
}

fn check(shape: Shape, compares: bool, seed: u64) -> Result<(), String> {
    let forms = shape.forms(compares);
    let input = module_of(shape, compares, &forms);
    let rebuilt = both_ways::through_glsl(&input, "frag", &Options::new())?;
    for output in [both_ways::through_spirv(&input, &Options::new())?, rebuilt] {
        let trials = Trials { seed: seed << 8, count: 4, ..Trials::default() };
        match relume_interp::compare_modules(&both_ways::read(&input), &both_ways::read(&output), trials) {
            Verdict::Same(_) => {}
            other => return Err(format!("{other:?}")),
        }
    }

    // OpenGL has no intrinsics, and takes the forms that have a function.
    let opengl = Options::new().with_glsl(relume::glsl::Options::new().with_dialect(relume::glsl::Dialect::OpenGl));
    let plain: Vec<Form> = forms.into_iter().filter(|form| has_function(shape, compares, form)).collect();
    let input = module_of(shape, compares, &plain);
    let text = both_ways::glsl_text(&input, &opengl).map_err(|error| error.to_string())?;
    relume_testkit::glslang(&["-G", "-S", "frag"], &text).map(drop)
}

/// Whether GLSL and its extensions have a function for a form.
fn has_function(shape: Shape, compares: bool, form: &Form) -> bool {
    let has = |wanted: &str| form.optional.iter().any(|(bit, _)| *bit == wanted);
    let is_far =
        form.name.starts_with("Sample") && form.optional.iter().any(|(_, operand)| operand.starts_with("%far"));
    let is_limited = compares && (shape.dim == "Cube" || (shape.dim == "2D" && shape.is_arrayed));
    let needs_shadow_lod = is_limited && (has("Lod") || (shape.is_arrayed && has("Bias")));
    let lacks = [
        is_far,
        form.is_sparse && shape.axes == 1,
        form.name.contains("Proj") && has("MinLod"),
        needs_shadow_lod && (form.is_sparse || has("MinLod")),
        is_limited && shape.dim == "Cube" && shape.is_arrayed && has("Grad"),
    ];
    !lacks.contains(&true)
}

#[test]
fn every_sampling_form_keeps_its_result() {
    let mut failures = Vec::new();
    for seed in crate::seeds(1) {
        for shape in SHAPES {
            let comparisons: &[bool] = if shape.dim == "3D" { &[false] } else { &[false, true] };
            for &compares in comparisons {
                if let Err(complaint) = check(shape, compares, seed) {
                    failures.push(format!("{shape:?}, comparing: {compares}, seed {seed}: {complaint}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
