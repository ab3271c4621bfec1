//! View instancing, by Vulkan's multiview.
//!
//! Multiview draws view `n` to layer `n`, and Direct3D gives each view any layer and any viewport. So the host makes
//! the layer the `ViewIndex`, and specialization constants lead back to the view and on to its viewport.

use relume_ir::spirv::{self, BuiltIn, StorageClass};
use relume_ir::{Decoration, Error, Result, Type, Value};
use relume_lift::stage;

use super::{Context, Emitter};
use crate::shader::{Stage, SystemValue};

/// Views 0 to 3 in layers 0 to 3, at two bits each.
const VIEWS_IN_ORDER: u32 = 0b11_10_01_00;

impl Context<'_> {
    fn writes(&self, system: SystemValue) -> bool {
        let primitives = if self.shader.stage == Stage::Mesh { &self.shader.patch[..] } else { &[] };
        self.shader.outputs.iter().chain(primitives).any(|element| element.system == system)
    }

    pub(super) fn check_view_instancing(&self) -> Result<()> {
        let is_last = self.options.pipeline.view_instancing.is_some_and(|views| views.is_last_stage);
        if is_last && self.writes(SystemValue::Layer) {
            return Err(Error::unsupported("multiview cannot draw a shader that writes SV_RenderTargetArrayIndex"));
        }
        Ok(())
    }

    /// The id of the constant with the viewports of the views, if this shader has to apply it.
    fn viewports_id(&self) -> Option<u32> {
        let views = self.options.pipeline.view_instancing?;
        if views.is_last_stage { views.viewports } else { None }
    }

    /// Whether the views have viewports, and the shader writes none that they could be added to.
    pub(super) fn lacks_viewport(&self) -> bool {
        self.viewports_id().is_some() && !self.writes(SystemValue::Viewport)
    }
}

impl Emitter<'_, '_> {
    pub(super) fn view_id(&mut self) -> Value {
        let index = self.load_built_in(BuiltIn::ViewIndex, Type::U32);
        let Some(views) = self.context.options.pipeline.view_instancing else { return index };
        let ids = self.spec_constant(views.view_ids, VIEWS_IN_ORDER, "view_ids");
        let position = self.shl(index, 1);
        self.bit_field(ids, position, 2, false)
    }

    /// A viewport index of the shader, moved to where the view's viewports start.
    pub(super) fn viewport_of_view(&mut self, viewport: Value) -> Value {
        let Some(id) = self.context.viewports_id() else { return viewport };
        let viewports = self.spec_constant(id, 0, "view_viewports");
        let view = self.view_id();
        let position = self.shl(view, 3);
        let first = self.bit_field(viewports, position, 8, false);
        self.add(viewport, first)
    }

    /// Sends the current vertex, or a mesh shader's primitive, to the viewport of its view.
    pub fn supply_viewport(&mut self, primitive: Option<Value>) {
        if !self.context.lacks_viewport() {
            return;
        }
        let count = if primitive.is_some() { Some(self.context.shader.properties.max_primitives.max(1)) } else { None };
        let ty = stage::per_vertex(self, Type::U32, count);
        let output =
            self.context.interface.built_in_as(self.builder.module, BuiltIn::ViewportIndex, StorageClass::Output, ty);
        if primitive.is_some() {
            self.decorate(output, Decoration::flag(spirv::Decoration::PerPrimitiveEXT));
        }
        let zero = self.u32(0);
        let viewport = self.viewport_of_view(zero);
        let pointer = self.access_chain(output, primitive.as_slice());
        self.store(pointer, viewport);
    }
}
