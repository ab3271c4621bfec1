//! Graphics pipelines, with vertex or mesh shaders.

use ash::vk;
use relume_plan::{BlockId, BlockRange, Dimension, Draw, Format, Primitives, Stage, Texture, Topology};

use crate::capture::Capture;
use crate::image::Image;
use crate::memory::Memory;
use crate::pipeline::Program;
use crate::session::Session;
use crate::{Result, enums, require};

/// The images that a draw writes.
pub struct Targets<'a> {
    colors: Vec<Target<'a>>,
    depth: Option<Target<'a>>,
}

struct Target<'a> {
    /// One texel for each pixel.
    image: Image<'a>,
    /// If a pixel has several samples, the image that holds them and how they are resolved.
    samples: Option<(Image<'a>, vk::ResolveModeFlags)>,
}

impl<'a> Program<'a> {
    /// Records a draw, and the copies that fetch its targets.
    pub fn draw(&self, draw: &Draw, memory: &Memory) -> Result<Targets<'a>> {
        let Session { api, commands, device, .. } = *self.session;
        check_stages(&draw.primitives, &self.stages())?;
        check_limits(self.session, draw)?;
        let targets = Targets::new(self.session, draw)?;
        self.bind_graphics_pipeline(draw, &targets)?;
        targets.begin_rendering(self.session, draw)?;
        let capture = Capture::begin(self.session, &draw.captures, memory)?;
        // SAFETY: the ranges lie in their buffers, and the bound pipeline has the stages for these primitives.
        unsafe {
            for (binding, attribute) in (0..).zip(&draw.attributes) {
                let BlockRange { block, offset, size } = attribute.range;
                let buffers = [memory.blocks[block.0].handle];
                api.cmd_bind_vertex_buffers2(commands, binding, &buffers, &[offset], Some(&[size]), None);
            }
            match &draw.primitives {
                Primitives::Vertices { vertices, instances, .. } => {
                    api.cmd_draw(
                        commands,
                        vertices.len() as u32,
                        instances.len() as u32,
                        vertices.start,
                        instances.start,
                    );
                }
                &Primitives::MeshTasks([x, y, z]) => {
                    ash::ext::mesh_shader::Device::new(&device.instance.api, api)
                        .cmd_draw_mesh_tasks(commands, x, y, z);
                }
            }
            capture.end();
            api.cmd_end_rendering(commands);
        }
        self.session.barrier();
        for target in targets.colors.iter().chain(&targets.depth) {
            target.image.fetch(self.session);
        }
        Ok(targets)
    }

    fn bind_graphics_pipeline(&self, draw: &Draw, targets: &Targets) -> Result<()> {
        let (bindings, attributes) = vertex_inputs(self.session, draw)?;
        let inputs = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let mut assembly = vk::PipelineInputAssemblyStateCreateInfo::default();
        let mut tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(1);
        if let Primitives::Vertices { topology, .. } = draw.primitives {
            assembly.topology = enums::topology(topology);
            if let Topology::PatchList(points) = topology {
                tessellation.patch_control_points = points;
            }
        }
        let viewports = [vk::Viewport::default().width(draw.width as f32).height(draw.height as f32).max_depth(1.0)];
        let scissors = [area(draw)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(draw.samples));
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(draw.depth.is_some())
            .depth_write_enable(draw.depth.is_some())
            .depth_compare_op(draw.depth.map(|depth| enums::compare(depth.compare)).unwrap_or_default());
        let unblended =
            vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        let mut attachments = vec![unblended; draw.colors.len()];
        if draw.multiplies_sources
            && let Some(first) = attachments.first_mut()
        {
            *first = first
                .blend_enable(true)
                .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA);
        }
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let formats: Vec<_> = targets.colors.iter().map(|target| target.image.format).collect();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(view_mask(draw))
            .color_attachment_formats(&formats)
            .depth_attachment_format(targets.depth.as_ref().map(|target| target.image.format).unwrap_or_default());
        self.bind(vk::PipelineBindPoint::GRAPHICS, |stages| {
            let info = vk::GraphicsPipelineCreateInfo::default()
                .stages(stages)
                .layout(self.layout)
                .vertex_input_state(&inputs)
                .input_assembly_state(&assembly)
                .tessellation_state(&tessellation)
                .viewport_state(&viewport)
                .rasterization_state(&rasterization)
                .multisample_state(&samples)
                .depth_stencil_state(&depth)
                .color_blend_state(&blending)
                .push_next(&mut rendering);
            // SAFETY: the state has been checked, and the shaders are valid for it by the contract of this crate.
            let pipelines =
                unsafe { self.session.api.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
            pipelines.map_err(|error| error.1)
        })?;
        Ok(())
    }
}

impl<'a> Targets<'a> {
    fn new(session: &'a Session, draw: &Draw) -> Result<Self> {
        let target = |format: Format, is_depth, usage| {
            let nowhere = BlockRange { block: BlockId(0), offset: 0, size: 0 };
            let flat = Texture::new_2d(nowhere, format, draw.width, draw.height);
            let shape = Texture { dimension: Dimension::D2Array, layers: draw.layers, is_depth, ..flat };
            let mut target = Target { image: Image::new(session, &shape, usage)?, samples: None };
            if draw.samples > 1 {
                let has_mean = !is_depth && !format.has_integers();
                let mode = if has_mean { vk::ResolveModeFlags::AVERAGE } else { vk::ResolveModeFlags::SAMPLE_ZERO };
                target.samples = Some((Image::with_samples(session, &shape, usage, draw.samples)?, mode));
            }
            Ok(target)
        };
        let colors = draw.colors.iter().map(|color| target(color.format, false, vk::ImageUsageFlags::COLOR_ATTACHMENT));
        let depth = draw.depth.map(|_| target(Format::R32_FLOAT, true, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT));
        Ok(Self { colors: colors.collect::<Result<_>>()?, depth: depth.transpose()? })
    }

    fn begin_rendering(&self, session: &Session, draw: &Draw) -> Result<()> {
        let attachment = |target: &Target, clear| {
            let view = target.image.view(session, Default::default())?;
            let info = vk::RenderingAttachmentInfo::default()
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .clear_value(clear);
            let Some((samples, mode)) = &target.samples else { return Ok(info.image_view(view)) };
            Ok(info
                .image_view(samples.view(session, Default::default())?)
                .resolve_mode(*mode)
                .resolve_image_view(view)
                .resolve_image_layout(vk::ImageLayout::GENERAL))
        };
        let colors = self.colors.iter().zip(&draw.colors).map(|(image, target)| {
            attachment(image, vk::ClearValue { color: vk::ClearColorValue { uint32: target.clear } })
        });
        let colors = colors.collect::<Result<Vec<_>>>()?;
        let depth = self.depth.as_ref().zip(draw.depth).map(|(image, target)| {
            let depth_stencil = vk::ClearDepthStencilValue { depth: target.clear, stencil: 0 };
            attachment(image, vk::ClearValue { depth_stencil })
        });
        let depth = depth.transpose()?.unwrap_or_default();
        let info =
            vk::RenderingInfo::default().render_area(area(draw)).layer_count(draw.layers).view_mask(view_mask(draw));
        // SAFETY: each view covers the area and the layers, and has the usage of its attachment.
        unsafe {
            session.api.cmd_begin_rendering(session.commands, &info.color_attachments(&colors).depth_attachment(&depth))
        };
        Ok(())
    }

    /// The colours and the depths, once the session has run.
    pub fn read(&self) -> (Vec<Vec<u8>>, Vec<f32>) {
        let depths = self.depth.as_ref().map(|target| target.image.texels.read()).unwrap_or_default();
        let depths = depths.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        (self.colors.iter().map(|target| target.image.texels.read()).collect(), depths)
    }
}

fn area(draw: &Draw) -> vk::Rect2D {
    vk::Extent2D { width: draw.width, height: draw.height }.into()
}

fn view_mask(draw: &Draw) -> u32 {
    if draw.is_multiview { !u32::MAX.unbounded_shl(draw.layers) } else { 0 }
}

/// Each attribute has a binding of its own.
fn vertex_inputs(
    session: &Session,
    draw: &Draw,
) -> Result<(Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>)> {
    let limits = &session.device.properties.limits;
    let count = limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings);
    let mut bindings = Vec::new();
    let mut attributes = Vec::new();
    for (binding, attribute) in (0..).zip(&draw.attributes) {
        let location = attribute.location;
        let stride = attribute.stride;
        let format = enums::format(attribute.format)?;
        let uses = session.device.format_properties(format).buffer_features;
        require!(location < count, "attribute {location}: the device has only {count} locations");
        require!(stride <= limits.max_vertex_input_binding_stride, "attribute {location}: the stride is too large");
        require!(
            uses.contains(vk::FormatFeatureFlags::VERTEX_BUFFER),
            "attribute {location}: the device lacks {format:?}"
        );
        let input_rate =
            if attribute.is_per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
        bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
        attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset: 0 });
    }
    Ok((bindings, attributes))
}

fn check_stages(primitives: &Primitives, stages: &[Stage]) -> Result<()> {
    use Stage::*;
    let (needed, optional): (&[Stage], _) = match primitives {
        Primitives::Vertices { topology: Topology::PatchList(_), .. } => (&[Vertex, TessControl, TessEval], Geometry),
        Primitives::Vertices { .. } => (&[Vertex], Geometry),
        Primitives::MeshTasks(_) => (&[Mesh], Task),
    };
    let present = needed.iter().chain([&optional, &Fragment]).filter(|stage| stages.contains(stage)).count();
    let fits = present == stages.len() && needed.iter().all(|stage| stages.contains(stage));
    require!(fits, "the draw needs {needed:?}, and may have {optional:?} and Fragment, but it has {stages:?}");
    Ok(())
}

fn check_limits(session: &Session, draw: &Draw) -> Result<()> {
    let limits = &session.device.properties.limits;
    let mut amounts = vec![
        ("columns", draw.width, limits.max_framebuffer_width),
        ("rows", draw.height, limits.max_framebuffer_height),
        ("layers", draw.layers, limits.max_framebuffer_layers),
        ("colour targets", draw.colors.len() as u32, limits.max_color_attachments),
    ];
    if let Primitives::Vertices { topology: Topology::PatchList(points), .. } = draw.primitives {
        amounts.push(("control points", points, limits.max_tessellation_patch_size));
    }
    if draw.is_multiview {
        let views: vk::PhysicalDeviceMultiviewProperties = session.device.extension_properties();
        amounts.push(("views", draw.layers, views.max_multiview_view_count));
    }
    if draw.multiplies_sources {
        amounts.push(("targets with two sources", draw.colors.len() as u32, limits.max_fragment_dual_src_attachments));
    }
    for (things, amount, most) in amounts {
        require!(amount <= most, "the draw has {amount} {things}, and the device takes at most {most}");
    }
    Ok(())
}
