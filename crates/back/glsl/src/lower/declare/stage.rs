//! The stage and its execution modes.

use relume_ir::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, ExecutionModel as Model};
use relume_ir::{Error, ExecutionMode, Op, Result, Value};
use smol_str::format_smolstr;

use super::{Section, layout_qualifier};
use crate::ledger::{self, Fate};
use crate::lower::{Lowering, inexpressible};
use crate::profile::{Feature, features};
use crate::syntax::Name;

/// The modes that follow the parameters of `main`, with their extension and their attribute.
const ATTRIBUTES: [(Mode, &str, &str); 2] = [
    (Mode::MaximallyReconvergesKHR, "GL_EXT_maximal_reconvergence", "maximally_reconverges"),
    (Mode::SubgroupUniformControlFlowKHR, "GL_EXT_subgroup_uniform_control_flow", "subgroup_uniform_control_flow"),
];

/// The entries of `layout(..) in;` and `layout(..) out;`.
#[derive(Default)]
struct Layouts {
    input: Vec<String>,
    output: Vec<String>,
}

/// The entry of `layout(..) in;` that a mode is, and the extension that brings it.
fn input_entry(mode: Mode) -> Option<(&'static str, Option<&'static str>)> {
    const INTERLOCK: Option<&str> = Some("GL_ARB_fragment_shader_interlock");
    const RATE_INTERLOCK: Option<&str> = Some("GL_NV_shading_rate_image");
    const DERIVATIVES: Option<&str> = Some("GL_KHR_compute_shader_derivatives");
    const QUADS: Option<&str> = Some("GL_EXT_shader_quad_control");
    Some(match mode {
        Mode::SpacingEqual => ("equal_spacing", None),
        Mode::SpacingFractionalEven => ("fractional_even_spacing", None),
        Mode::SpacingFractionalOdd => ("fractional_odd_spacing", None),
        Mode::VertexOrderCw => ("cw", None),
        Mode::VertexOrderCcw => ("ccw", None),
        Mode::PointMode => ("point_mode", None),
        Mode::InputPoints => ("points", None),
        Mode::InputLines => ("lines", None),
        Mode::InputLinesAdjacency => ("lines_adjacency", None),
        Mode::Triangles => ("triangles", None),
        Mode::InputTrianglesAdjacency => ("triangles_adjacency", None),
        Mode::Quads => ("quads", None),
        Mode::Isolines => ("isolines", None),
        Mode::EarlyFragmentTests => ("early_fragment_tests", None),
        Mode::PostDepthCoverage => ("post_depth_coverage", Some("GL_ARB_post_depth_coverage")),
        Mode::PixelInterlockOrderedEXT => ("pixel_interlock_ordered", INTERLOCK),
        Mode::PixelInterlockUnorderedEXT => ("pixel_interlock_unordered", INTERLOCK),
        Mode::SampleInterlockOrderedEXT => ("sample_interlock_ordered", INTERLOCK),
        Mode::SampleInterlockUnorderedEXT => ("sample_interlock_unordered", INTERLOCK),
        Mode::ShadingRateInterlockOrderedEXT => ("shading_rate_interlock_ordered", RATE_INTERLOCK),
        Mode::ShadingRateInterlockUnorderedEXT => ("shading_rate_interlock_unordered", RATE_INTERLOCK),
        Mode::DerivativeGroupQuadsKHR => ("derivative_group_quadsKHR", DERIVATIVES),
        Mode::DerivativeGroupLinearKHR => ("derivative_group_linearKHR", DERIVATIVES),
        Mode::QuadDerivativesKHR => ("quad_derivatives", QUADS),
        Mode::RequireFullQuadsKHR => ("full_quads", QUADS),
        _ => return None,
    })
}

/// The entry of `layout(..) out;` that a mode without an operand is.
fn output_entry(mode: Mode) -> Option<&'static str> {
    Some(match mode {
        Mode::OutputPoints => "points",
        Mode::OutputLineStrip => "line_strip",
        Mode::OutputTriangleStrip => "triangle_strip",
        Mode::OutputLinesEXT => "lines",
        Mode::OutputTrianglesEXT => "triangles",
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(in crate::lower) fn is_ray_stage(&self) -> bool {
        use Model::*;
        matches!(
            self.entry.model,
            RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR
        )
    }

    pub(in crate::lower) fn has_workgroups(&self) -> bool {
        matches!(self.entry.model, Model::GLCompute | Model::TaskEXT | Model::MeshEXT)
    }

    pub(in crate::lower) fn uses_nv_ray_tracing(&self) -> bool {
        self.module.capabilities.contains(&Capability::RayTracingNV)
    }

    /// A word of ray tracing with the suffix of the extension in use.
    pub(in crate::lower) fn ray_name(&self, stem: &str) -> Name {
        format_smolstr!("{stem}{}", if self.uses_nv_ray_tracing() { "NV" } else { "EXT" })
    }

    /// A short name for the stage, if OpenGL links it with others.
    pub(super) fn linked_stage_name(&self) -> Option<&'static str> {
        match self.entry.model {
            _ if !self.is_opengl() => None,
            Model::Vertex => Some("vert"),
            Model::TessellationControl => Some("tesc"),
            Model::TessellationEvaluation => Some("tese"),
            Model::Geometry => Some("geom"),
            Model::Fragment => Some("frag"),
            _ => None,
        }
    }

    pub(super) fn declare_stage(&mut self) -> Result<()> {
        self.need_stage()?;
        self.check_modes_are_complete()?;
        let mut layouts = Layouts { input: self.workgroup_size()?, output: Vec::new() };
        for mode in &self.entry.modes {
            if ledger::EXECUTION_MODES.admit(mode.mode)? == Fate::Written {
                self.write_mode(mode, &mut layouts)?;
            }
        }
        if !layouts.input.is_empty() {
            // Vulkan lets either tessellation stage say how to tessellate, and GLSL only the second.
            let is_misplaced = self.entry.model == Model::TessellationControl;
            let remark = if is_misplaced { "// The evaluation shader must declare " } else { "" };
            let declaration = format!("{}in;", layout_qualifier(&layouts.input));
            if is_misplaced {
                self.notices.push(format!("the evaluation shader must declare {declaration}"));
            }
            self.declare(Section::Stage, [remark, &declaration].concat());
        }
        if !layouts.output.is_empty() {
            self.declare(Section::Stage, format!("{}out;", layout_qualifier(&layouts.output)));
        }
        Ok(())
    }

    fn need_stage(&mut self) -> Result<()> {
        let model = self.entry.model;
        let extension = match model {
            Model::Vertex | Model::Fragment => return Ok(()),
            Model::GLCompute => return self.need(features::COMPUTE),
            Model::Geometry => return self.need_between_stages(features::GEOMETRY),
            Model::TessellationControl | Model::TessellationEvaluation => {
                return self.need_between_stages(features::TESSELLATION);
            }
            Model::Kernel | Model::TaskNV | Model::MeshNV => {
                return Err(inexpressible(format_args!("a {model:?} shader")));
            }
            Model::TaskEXT | Model::MeshEXT => "GL_EXT_mesh_shader",
            _ if self.uses_nv_ray_tracing() => "GL_NV_ray_tracing",
            _ => "GL_EXT_ray_tracing",
        };
        self.require_vulkan(format_args!("a {model:?} shader"))?;
        self.require(extension);
        Ok(())
    }

    /// Refuses a stage that lacks a mode which GLSL demands.
    fn check_modes_are_complete(&self) -> Result<()> {
        let has_any = |modes: &[Mode]| modes.iter().any(|&mode| self.entry.mode(mode).is_some());
        let model = self.entry.model;
        let has_quads =
            model == Model::Fragment || has_any(&[Mode::DerivativeGroupQuadsKHR, Mode::DerivativeGroupLinearKHR]);
        let missing = match model {
            _ if self.survey.has_derivatives && !has_quads => "quads for its derivatives",
            Model::TessellationEvaluation if !has_any(&[Mode::Triangles, Mode::Quads, Mode::Isolines]) => {
                "its primitive"
            }
            Model::TessellationControl | Model::Geometry | Model::MeshEXT if !has_any(&[Mode::OutputVertices]) => {
                "its number of vertices"
            }
            _ => return Ok(()),
        };
        Err(inexpressible(format_args!("a {model:?} shader that does not declare {missing}")))
    }

    /// A stage with varyings on both sides cannot give both the name of their location.
    fn need_between_stages(&mut self, stage: Feature) -> Result<()> {
        self.need(stage)?;
        if !self.has(features::VARYING_LOCATIONS) {
            return Err(self.profile().lacks(format_args!("the locations of a {:?} shader", self.entry.model)));
        }
        Ok(())
    }

    /// The attributes that follow the parameters of `main`.
    pub(in crate::lower) fn entry_attributes(&mut self) -> String {
        let mut text = String::new();
        for (mode, extension, attribute) in ATTRIBUTES {
            if self.entry.mode(mode).is_some() && !self.is_opengl() {
                self.require(extension);
                text.extend([" [[", attribute, "]]"]);
            }
        }
        text
    }

    fn workgroup_size(&mut self) -> Result<Vec<String>> {
        if !self.has_workgroups() {
            return Ok(Vec::new());
        }
        let size = self.module.workgroup_size(self.entry);
        let size = size.ok_or_else(|| inexpressible("a workgroup size that is computed"))?;
        if self.is_opengl() && !self.fits_quads(size) {
            return Err(inexpressible(format_args!("derivatives in a workgroup of the size {size:?}")));
        }
        let mut entries = Vec::new();
        for (lane, axis) in ["x", "y", "z"].into_iter().enumerate() {
            if lane == 0 || size[lane] != 1 {
                entries.push(format!("local_size_{axis} = {}", size[lane]));
            }
            if let Some((constant, id)) = self.size_constant(lane) {
                entries.push(format!("local_size_{axis}_id = {id}"));
                self.equate_with_workgroup_size(constant, lane as u8)?;
            }
        }
        Ok(entries)
    }

    /// The default size need not fit, where the pipeline is meant to specialize it.
    fn fits_quads(&self, [x, y, z]: [u32; 3]) -> bool {
        if self.entry.mode(Mode::DerivativeGroupQuadsKHR).is_some() {
            return x.is_multiple_of(2) && y.is_multiple_of(2);
        }
        self.entry.mode(Mode::DerivativeGroupLinearKHR).is_none() || x.wrapping_mul(y).wrapping_mul(z).is_multiple_of(4)
    }

    /// The specialization constant that gives the workgroup size on one axis, and its id.
    fn size_constant(&self, lane: usize) -> Option<(Value, u32)> {
        if self.is_opengl() {
            return None;
        }
        let module = self.module;
        let is_size = |&&global: &&Value| {
            module.built_in(global) == Some(BuiltIn::WorkgroupSize) && !module.values.op(global).is_variable()
        };
        let sizes = match module.globals.iter().find(is_size) {
            Some(&composite) => module.values.ids(composite),
            None => &self.entry.mode(Mode::LocalSizeId)?.ids,
        };
        let constant = sizes.get(lane).copied().filter(|&size| module.values.op(size) == Op::SpecConstant)?;
        Some((constant, module.decoration(constant, Decoration::SpecId)?))
    }

    fn write_mode(&mut self, declared: &ExecutionMode, layouts: &mut Layouts) -> Result<()> {
        let mode = declared.mode;
        let count = declared.literals.first().copied().unwrap_or(0);
        if mode == Mode::EarlyFragmentTests {
            self.need(features::EARLY_TESTS)?;
        }
        if let Some((entry, extension)) = input_entry(mode) {
            if let Some(extension) = extension {
                self.require(extension);
            }
            layouts.input.push(entry.to_owned());
            return Ok(());
        }
        if let Some(entry) = output_entry(mode) {
            layouts.output.push(entry.to_owned());
            return Ok(());
        }
        match mode {
            Mode::Invocations if count == 1 => {}
            Mode::Invocations => {
                self.need(features::INVOCATIONS)?;
                layouts.input.push(format!("invocations = {count}"));
            }
            Mode::OutputVertices => match self.entry.model {
                Model::TessellationControl => layouts.output.push(format!("vertices = {count}")),
                Model::TessellationEvaluation => {
                    self.declare(
                        Section::Stage,
                        format!("// The control shader must declare layout(vertices = {count}) out;"),
                    );
                }
                _ => layouts.output.push(format!("max_vertices = {count}")),
            },
            Mode::OutputPrimitivesEXT => layouts.output.push(format!("max_primitives = {count}")),
            _ => return self.write_mode_apart(mode, count),
        }
        Ok(())
    }

    /// The modes that are in neither `layout(..) in;` nor `layout(..) out;`.
    fn write_mode_apart(&mut self, mode: Mode, operand: u32) -> Result<()> {
        match mode {
            Mode::DepthGreater => self.promise_depth("depth_greater"),
            Mode::DepthLess => self.promise_depth("depth_less"),
            Mode::DepthUnchanged => self.promise_depth("depth_unchanged"),
            Mode::DenormPreserve => self.float_mode(mode, Capability::DenormPreserve, operand),
            Mode::DenormFlushToZero => self.float_mode(mode, Capability::DenormFlushToZero, operand),
            Mode::RoundingModeRTE => self.float_mode(mode, Capability::RoundingModeRTE, operand),
            Mode::RoundingModeRTZ => self.float_mode(mode, Capability::RoundingModeRTZ, operand),
            Mode::SignedZeroInfNanPreserve => self.preserve_special_values(operand as u8),
            Mode::OriginLowerLeft if self.is_opengl() => {}
            Mode::PixelCenterInteger if self.is_opengl() && !self.profile().is_embedded() => {
                self.declare(Section::Stage, "layout(pixel_center_integer) in vec4 gl_FragCoord;".to_owned());
            }
            Mode::OriginLowerLeft | Mode::PixelCenterInteger => {
                return Err(self.profile().lacks(format_args!("the execution mode {mode:?}")));
            }
            Mode::EarlyAndLateFragmentTestsAMD
            | Mode::StencilRefUnchangedFrontAMD
            | Mode::StencilRefGreaterFrontAMD
            | Mode::StencilRefLessFrontAMD
            | Mode::StencilRefUnchangedBackAMD
            | Mode::StencilRefGreaterBackAMD
            | Mode::StencilRefLessBackAMD => {
                self.require_vulkan(format_args!("the execution mode {mode:?}"))?;
                self.declare_intrinsic_mode(mode, None, "SPV_AMD_shader_early_and_late_fragment_tests", &[]);
            }
            Mode::MaximallyReconvergesKHR | Mode::SubgroupUniformControlFlowKHR => {
                if self.is_opengl() && self.survey.has_subgroup_operations {
                    self.leave_to_driver(format!("{mode:?}"));
                }
            }
            // These go with the workgroup size, each captured output, and each float instruction.
            Mode::LocalSize | Mode::LocalSizeId | Mode::Xfb | Mode::FPFastMathDefault => {}
            _ => return Err(Error::internal(format!("the execution mode {mode:?} has no spelling"))),
        }
        Ok(())
    }

    /// A version that has no word for the promise only goes without the early test that it allows.
    fn promise_depth(&mut self, word: &str) {
        if self.has(features::CONSERVATIVE_DEPTH) {
            self.declare(Section::Stage, format!("layout({word}) out float gl_FragDepth;"));
        }
    }

    /// Asks for signed zeros, infinities and NaNs to be kept in floats of a width.
    pub(in crate::lower) fn preserve_special_values(&mut self, bits: u8) {
        let width = u32::from(bits);
        if !self.globals.preserving_widths.contains(&width) {
            self.globals.preserving_widths.push(width);
            self.float_mode(Mode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve, width);
        }
    }

    fn float_mode(&mut self, mode: Mode, capability: Capability, width: u32) {
        if self.is_opengl() {
            self.leave_to_driver(format!("{mode:?} on {width}-bit floats"));
        } else {
            self.declare_intrinsic_mode(mode, Some(width), "SPV_KHR_float_controls", &[capability]);
        }
    }

    /// Tells of something that in OpenGL is a property of the driver, which no shader can ask for.
    fn leave_to_driver(&mut self, what: String) {
        self.declare(Section::Stage, format!("// OpenGL cannot ask for {what}."));
        self.notices.push(format!("the shader counts on {what}, which in OpenGL is up to the driver"));
    }
}
