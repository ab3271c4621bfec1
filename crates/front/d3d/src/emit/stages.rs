//! The operations that steer a stage: barriers, discarding, and geometry output.

use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Error, Result, Value};
use relume_lift::stage::StripAction;
use relume_lift::{barriers, control};
use relume_target::Feature;

use super::Emitter;
use crate::shader::Stage;

/// The flags of `sync`, and of DXIL's barriers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Barrier {
    pub waits_for_group: bool,
    pub fences_shared_memory: bool,
    pub fences_views_for_group: bool,
    pub fences_views_for_device: bool,
}

impl Emitter<'_, '_> {
    pub fn barrier(&mut self, mut barrier: Barrier) -> Result<()> {
        let has_groups = self.context.shader.stage.has_thread_groups();
        if barrier.waits_for_group && !has_groups {
            return Err(Error::malformed("a barrier waits for the group in a stage that has no groups"));
        }
        barrier.fences_views_for_group |= has_groups && self.context.promotes(barrier);
        let mut memory = MemorySemantics::empty();
        if barrier.fences_shared_memory && has_groups {
            memory |= barriers::SHARED_MEMORY;
        }
        if barrier.fences_views_for_group || barrier.fences_views_for_device {
            memory |= barriers::RESOURCES;
            self.context.has_uav_fence = true;
        }
        let waiting = if barrier.waits_for_group { Some(Scope::Workgroup) } else { None };
        let observers = if barrier.fences_views_for_device || !has_groups { Scope::Device } else { Scope::Workgroup };
        barriers::Barrier { waiting, observers, memory }.emit(self);
        Ok(())
    }

    /// Turns the pixel into a helper if the condition holds. This moves to a new block.
    pub fn discard(&mut self, condition: Value) -> Result<()> {
        self.require_stage(Stage::Pixel, "discard")?;
        self.context.require(Feature::Demote, "discard")?;
        control::demote_if(self, condition);
        Ok(())
    }

    pub fn emit_vertex(&mut self, stream: u32) -> Result<()> {
        if stream == self.context.options.pipeline.rasterized_stream {
            self.supply_viewport(None);
        }
        self.on_stream(StripAction::Emit, stream)
    }

    pub fn cut_strip(&mut self, stream: u32) -> Result<()> {
        self.on_stream(StripAction::Cut, stream)
    }

    fn on_stream(&mut self, action: StripAction, stream: u32) -> Result<()> {
        self.require_stage(Stage::Geometry, "emitting a vertex")?;
        let is_only_stream = stream == 0 && self.context.shader.outputs.iter().all(|element| element.stream == 0);
        action.emit(&mut self.builder, if is_only_stream { None } else { Some(stream) }, self.context.target)
    }

    pub fn require_stage(&self, stage: Stage, operation: &str) -> Result<()> {
        match self.context.shader.stage {
            actual if actual == stage => Ok(()),
            actual => Err(Error::malformed(format!("{operation} has no meaning in a {actual:?} shader"))),
        }
    }
}
