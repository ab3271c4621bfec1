//! The stage and its execution modes.

use relume_ir::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, ExecutionModel as Model};
use relume_ir::{ExecutionMode, Op, Result, Value};
use smol_str::format_smolstr;

use super::{Section, layout_qualifier};
use crate::lower::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Name, Numeric};

/// Where a mode is said.
enum Spelling {
    In(String),
    Out(String),
    /// GLSL says it elsewhere, implies it, or leaves it to the driver.
    Unsaid,
}

impl Lowering<'_> {
    pub(in crate::lower) fn is_ray_stage(&self) -> bool {
        use Model::*;
        matches!(
            self.entry.model,
            RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR
        )
    }

    pub(in crate::lower) fn uses_nv_ray_tracing(&self) -> bool {
        self.module.capabilities.contains(&Capability::RayTracingNV)
    }

    /// A word of ray tracing with the suffix of the extension in use.
    pub(in crate::lower) fn ray_name(&self, stem: &str) -> Name {
        format_smolstr!("{stem}{}", if self.uses_nv_ray_tracing() { "NV" } else { "EXT" })
    }

    pub(super) fn declare_stage(&mut self) -> Result<()> {
        let model = self.entry.model;
        let extension = match model {
            Model::Kernel | Model::TaskNV | Model::MeshNV => {
                return Err(inexpressible(format_args!("a {model:?} shader")));
            }
            Model::TaskEXT | Model::MeshEXT => Some("GL_EXT_mesh_shader"),
            _ if !self.is_ray_stage() => None,
            _ if self.uses_nv_ray_tracing() => Some("GL_NV_ray_tracing"),
            _ => Some("GL_EXT_ray_tracing"),
        };
        if let Some(extension) = extension {
            self.require_vulkan(format_args!("a {model:?} shader"))?;
            self.require(extension);
        }
        let mut inputs = self.workgroup_size()?;
        let mut outputs = Vec::new();
        for mode in &self.entry.modes {
            match self.spell_mode(mode)? {
                Spelling::In(entry) => inputs.push(entry),
                Spelling::Out(entry) => outputs.push(entry),
                Spelling::Unsaid => {}
            }
        }
        for (entries, direction) in [(inputs, "in"), (outputs, "out")] {
            // Vulkan lets either tessellation stage say how to tessellate, and GLSL only the second.
            let is_misplaced = model == Model::TessellationControl && direction == "in";
            let remark = if is_misplaced { "// The evaluation shader must declare " } else { "" };
            if !entries.is_empty() {
                self.declare(Section::Stage, format!("{remark}{}{direction};", layout_qualifier(&entries)));
            }
        }
        Ok(())
    }

    /// The attributes that follow the parameters of `main`.
    pub(in crate::lower) fn entry_attributes(&mut self) -> String {
        let mut text = String::new();
        for (mode, extension, attribute) in [
            (Mode::MaximallyReconvergesKHR, "GL_EXT_maximal_reconvergence", "maximally_reconverges"),
            (
                Mode::SubgroupUniformControlFlowKHR,
                "GL_EXT_subgroup_uniform_control_flow",
                "subgroup_uniform_control_flow",
            ),
        ] {
            if self.entry.mode(mode).is_some() && !self.is_opengl() {
                self.require(extension);
                text.extend([" [[", attribute, "]]"]);
            }
        }
        text
    }

    fn workgroup_size(&mut self) -> Result<Vec<String>> {
        let module = self.module;
        if !matches!(self.entry.model, Model::GLCompute | Model::TaskEXT | Model::MeshEXT) {
            return Ok(Vec::new());
        }
        let size =
            module.workgroup_size(self.entry).ok_or_else(|| inexpressible("a workgroup size that is computed"))?;
        let is_size = |global: &&Value| module.built_in(**global) == Some(BuiltIn::WorkgroupSize);
        let built_in = module.globals.iter().find(is_size).filter(|&&global| !module.values.op(global).is_variable());
        let by_mode = self.entry.mode(Mode::LocalSizeId).map_or(&[][..], |mode| &mode.ids);
        let ids = built_in.map_or(by_mode, |&global| module.values.ids(global));
        let mut entries = Vec::new();
        for (lane, (axis, count)) in ["x", "y", "z"].into_iter().zip(size).enumerate() {
            if lane == 0 || count != 1 {
                entries.push(format!("local_size_{axis} = {count}"));
            }
            let constant =
                ids.get(lane).copied().filter(|&id| module.values.op(id) == Op::SpecConstant && !self.is_opengl());
            if let Some((constant, id)) = constant.and_then(|it| Some((it, module.decoration(it, Decoration::SpecId)?)))
            {
                entries.push(format!("local_size_{axis}_id = {id}"));
                let component = Expr::global("gl_WorkGroupSize", Effect::None).swizzle(3, [lane as u8]);
                let has_id = |other: &&Value| module.decoration(**other, Decoration::SpecId) == Some(id);
                for &same in module.globals.iter().filter(has_id).chain([&constant]) {
                    let typed = component.clone().cast(Numeric::UINT, self.numeric_of(same)?);
                    self.globals.constants.insert(same, typed);
                }
            }
        }
        Ok(entries)
    }

    fn spell_mode(&mut self, mode: &ExecutionMode) -> Result<Spelling> {
        let model = self.entry.model;
        let count = mode.literals.first().copied().unwrap_or(0);
        let input = |word: &str| Spelling::In(word.to_owned());
        let output = |word: &str| Spelling::Out(word.to_owned());
        let mut extended = |extension, word| {
            self.extensions.insert(extension);
            input(word)
        };
        const INTERLOCK: &str = "GL_ARB_fragment_shader_interlock";
        const DERIVATIVES: &str = "GL_KHR_compute_shader_derivatives";
        Ok(match mode.mode {
            Mode::Invocations if count == 1 => Spelling::Unsaid,
            Mode::Invocations => input(&format!("invocations = {count}")),
            Mode::SpacingEqual => input("equal_spacing"),
            Mode::SpacingFractionalEven => input("fractional_even_spacing"),
            Mode::SpacingFractionalOdd => input("fractional_odd_spacing"),
            Mode::VertexOrderCw => input("cw"),
            Mode::VertexOrderCcw => input("ccw"),
            Mode::PointMode => input("point_mode"),
            Mode::InputPoints => input("points"),
            Mode::InputLines => input("lines"),
            Mode::InputLinesAdjacency => input("lines_adjacency"),
            Mode::Triangles => input("triangles"),
            Mode::InputTrianglesAdjacency => input("triangles_adjacency"),
            Mode::Quads => input("quads"),
            Mode::Isolines => input("isolines"),
            Mode::EarlyFragmentTests => input("early_fragment_tests"),
            Mode::PostDepthCoverage => extended("GL_ARB_post_depth_coverage", "post_depth_coverage"),
            Mode::PixelInterlockOrderedEXT => extended(INTERLOCK, "pixel_interlock_ordered"),
            Mode::PixelInterlockUnorderedEXT => extended(INTERLOCK, "pixel_interlock_unordered"),
            Mode::SampleInterlockOrderedEXT => extended(INTERLOCK, "sample_interlock_ordered"),
            Mode::SampleInterlockUnorderedEXT => extended(INTERLOCK, "sample_interlock_unordered"),
            Mode::DerivativeGroupQuadsKHR => extended(DERIVATIVES, "derivative_group_quadsKHR"),
            Mode::DerivativeGroupLinearKHR => extended(DERIVATIVES, "derivative_group_linearKHR"),
            Mode::QuadDerivativesKHR => extended("GL_EXT_shader_quad_control", "quad_derivatives"),
            Mode::RequireFullQuadsKHR => extended("GL_EXT_shader_quad_control", "full_quads"),
            Mode::OutputVertices => match model {
                Model::TessellationControl => output(&format!("vertices = {count}")),
                Model::TessellationEvaluation => Spelling::Unsaid,
                _ => output(&format!("max_vertices = {count}")),
            },
            Mode::OutputPrimitivesEXT => output(&format!("max_primitives = {count}")),
            Mode::OutputPoints => output("points"),
            Mode::OutputLineStrip => output("line_strip"),
            Mode::OutputTriangleStrip => output("triangle_strip"),
            Mode::OutputLinesEXT => output("lines"),
            Mode::OutputTrianglesEXT => output("triangles"),
            Mode::DepthGreater | Mode::DepthLess | Mode::DepthUnchanged => {
                let word = format!("{:?}", mode.mode).to_lowercase().replace("depth", "depth_");
                self.declare(Section::Stage, format!("layout({word}) out float gl_FragDepth;"));
                Spelling::Unsaid
            }
            Mode::DenormPreserve | Mode::DenormFlushToZero | Mode::SignedZeroInfNanPreserve => {
                self.float_mode(mode.mode, count)
            }
            Mode::RoundingModeRTE | Mode::RoundingModeRTZ => self.float_mode(mode.mode, count),
            Mode::LocalSize | Mode::LocalSizeId | Mode::OriginUpperLeft | Mode::DepthReplacing | Mode::Xfb => {
                Spelling::Unsaid
            }
            Mode::StencilRefReplacingEXT | Mode::FPFastMathDefault => Spelling::Unsaid,
            Mode::MaximallyReconvergesKHR | Mode::SubgroupUniformControlFlowKHR => Spelling::Unsaid,
            other => return Err(inexpressible(format_args!("the execution mode {other:?}"))),
        })
    }

    /// GLSL has no words for float controls, so they go through `GL_EXT_spirv_intrinsics`. OpenGL has none at all.
    fn float_mode(&mut self, mode: Mode, width: u32) -> Spelling {
        let capability = match mode {
            Mode::DenormPreserve => Capability::DenormPreserve,
            Mode::DenormFlushToZero => Capability::DenormFlushToZero,
            Mode::SignedZeroInfNanPreserve => Capability::SignedZeroInfNanPreserve,
            Mode::RoundingModeRTE => Capability::RoundingModeRTE,
            _ => Capability::RoundingModeRTZ,
        };
        let text = if self.is_opengl() {
            format!("// OpenGL cannot ask for {mode:?} on {width}-bit floats.")
        } else {
            self.require("GL_EXT_spirv_intrinsics");
            let needs = format!("extensions = [\"SPV_KHR_float_controls\"], capabilities = [{}]", capability as u32);
            format!("spirv_execution_mode({needs}, {}, {width});  // {mode:?}", mode as u32)
        };
        self.declare(Section::Stage, text);
        Spelling::Unsaid
    }
}
