//! Runs a plan on Mesa's software OpenGL, through EGL with no surface.
//!
//! It has what the cases need: buffers, two-dimensional textures, dispatches, and triangles into one float target.
#![allow(unsafe_code, reason = "OpenGL is a C API")]

mod bindings;
mod context;
mod resources;

use anyhow::{Context as _, Result, bail, ensure};
pub use bindings::BINDINGS_PER_SET;
pub use context::Context;
use glow::HasContext;
use relume_plan::{Draw, Format, Outcome, Plan, Primitives, Stage, Topology, Work};

use self::bindings::Slots;
use self::resources::Memory;

impl Context {
    /// Runs shaders that were written with [`BINDINGS_PER_SET`].
    pub fn run(&self, plan: &Plan, shaders: &[(Stage, String)]) -> Result<Outcome> {
        let mut slots = Slots::default();
        let shaders: Vec<_> = shaders.iter().map(|(stage, text)| (*stage, slots.renumber(text))).collect();
        let program = self.link(&shaders)?;
        let memory = Memory::upload(&self.gl, plan)?;
        memory.bind(program, &slots)?;
        let colors = match &plan.work {
            &Work::Dispatch([x, y, z]) => {
                // SAFETY: here and below, the context is current and the calls take no pointer that outlives them.
                unsafe { self.gl.dispatch_compute(x, y, z) };
                Vec::new()
            }
            Work::Draw(draw) => vec![self.draw(draw, &memory)?],
            Work::TraceRays(_) => bail!("OpenGL traces no rays"),
        };
        let blocks = memory.download();
        let error = unsafe { self.gl.get_error() };
        ensure!(error == glow::NO_ERROR, "OpenGL reports the error {error:#x}");
        Ok(Outcome { blocks, colors, depths: Vec::new() })
    }

    /// An extension that a shader requires and the driver lacks.
    pub fn missing_extension<'a>(&self, stage: Stage, text: &'a str) -> Option<&'a str> {
        let version = text.lines().next()?;
        let mut directives = text.lines().filter(|line| line.starts_with("#extension "));
        let refused =
            directives.find(|line| self.compile(stage, &format!("{version}\n{line}\nvoid main() {{}}")).is_err());
        refused?.split(' ').nth(1)
    }

    /// Makes a program, and uses it.
    fn link(&self, shaders: &[(Stage, String)]) -> Result<glow::Program> {
        let gl = &self.gl;
        unsafe {
            let program = gl.create_program().map_err(anyhow::Error::msg)?;
            for (stage, text) in shaders {
                gl.attach_shader(program, self.compile(*stage, text)?);
            }
            gl.link_program(program);
            ensure!(gl.get_program_link_status(program), "Mesa does not link: {}", gl.get_program_info_log(program));
            gl.use_program(Some(program));
            Ok(program)
        }
    }

    fn compile(&self, stage: Stage, text: &str) -> Result<glow::Shader> {
        let gl = &self.gl;
        let kind = match stage {
            Stage::Vertex => glow::VERTEX_SHADER,
            Stage::Fragment => glow::FRAGMENT_SHADER,
            Stage::Compute => glow::COMPUTE_SHADER,
            other => bail!("the judge runs no {other:?} shader"),
        };
        unsafe {
            let shader = gl.create_shader(kind).map_err(anyhow::Error::msg)?;
            gl.shader_source(shader, text);
            gl.compile_shader(shader);
            ensure!(gl.get_shader_compile_status(shader), "Mesa refuses: {}\n{text}", gl.get_shader_info_log(shader));
            Ok(shader)
        }
    }

    /// Gives the texels of the target. Its first row is at clip y = -1, as Vulkan's is.
    fn draw(&self, draw: &Draw, memory: &Memory) -> Result<Vec<u8>> {
        let gl = &self.gl;
        let Primitives::Vertices { topology: Topology::TriangleList, vertices, instances } = &draw.primitives else {
            bail!("the judge draws only lists of triangles");
        };
        let target = draw.colors.first().context("the draw has no target")?;
        ensure!(target.format == Format::RGBA32_FLOAT && draw.depth.is_none(), "the judge has one target of floats");
        let width = draw.width as i32;
        let height = draw.height as i32;
        let mut texels = vec![0; (draw.width * draw.height * 16) as usize];
        unsafe {
            let image = gl.create_renderbuffer().ok();
            gl.bind_renderbuffer(glow::RENDERBUFFER, image);
            gl.renderbuffer_storage(glow::RENDERBUFFER, glow::RGBA32F, width, height);
            gl.bind_framebuffer(glow::FRAMEBUFFER, gl.create_framebuffer().ok());
            gl.framebuffer_renderbuffer(glow::FRAMEBUFFER, glow::COLOR_ATTACHMENT0, glow::RENDERBUFFER, image);
            context::rasterize_as_vulkan_does();
            gl.viewport(0, 0, width, height);
            gl.clear_buffer_f32_slice(glow::COLOR, 0, &target.clear.map(f32::from_bits));
            // The rows run the other way round in OpenGL's eyes, and so do the triangles.
            gl.front_face(glow::CW);
            memory.bind_attributes(&draw.attributes)?;
            gl.draw_arrays_instanced(
                glow::TRIANGLES,
                vertices.start as i32,
                vertices.len() as i32,
                instances.len() as i32,
            );
            gl.read_pixels(0, 0, width, height, glow::RGBA, glow::FLOAT, glow::PixelPackData::Slice(Some(&mut texels)));
        }
        Ok(texels)
    }
}
