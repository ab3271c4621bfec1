//! The operations that steer a stage: barriers, discarding, and geometry output.

use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Error, Op, Result};
use relume_target::Feature;

use super::Emitter;
use crate::shader::Stage;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Barrier {
    pub waits_for_group: bool,
    pub fences_shared_memory: bool,
    pub fences_views_for_group: bool,
    pub fences_views_for_device: bool,
}

impl Emitter<'_, '_> {
    pub fn barrier(&mut self, barrier: Barrier) -> Result<()> {
        let has_groups = self.context.shader.stage.has_thread_groups();
        if barrier.waits_for_group && !has_groups {
            return Err(Error::malformed("a barrier waits for the group in a stage that has no groups"));
        }
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.fences_shared_memory && has_groups);
        if barrier.fences_views_for_group || barrier.fences_views_for_device {
            semantics |= MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
            self.context.has_uav_fence = true;
        }
        let is_fence = !semantics.is_empty();
        semantics.set(MemorySemantics::ACQUIRE_RELEASE, is_fence);
        let scope = if barrier.fences_views_for_device || !has_groups { Scope::Device } else { Scope::Workgroup };
        let ids = [Scope::Workgroup as u32, scope as u32, semantics.bits()].map(|word| self.u32(word));
        if barrier.waits_for_group {
            self.effect(Op::ControlBarrier, &ids);
        } else if is_fence {
            self.effect(Op::MemoryBarrier, &ids[1..]);
        }
        Ok(())
    }

    /// Turns the pixel into a helper if the condition holds. This moves to a new block.
    pub fn discard(&mut self, condition: relume_ir::Value) -> Result<()> {
        self.require_stage(Stage::Pixel, "discard")?;
        self.context.require(Feature::Demote, "discard")?;
        if self.values.bits(condition) == Some(1) {
            self.effect(Op::DemoteToHelperInvocation, &[]);
            return Ok(());
        }
        let merge = self.begin_if(condition);
        self.effect(Op::DemoteToHelperInvocation, &[]);
        self.end_if(merge);
        Ok(())
    }

    pub fn emit_vertex(&mut self, stream: u32) -> Result<()> {
        self.on_stream([Op::EmitVertex, Op::EmitStreamVertex], stream)
    }

    pub fn cut_strip(&mut self, stream: u32) -> Result<()> {
        self.on_stream([Op::EndPrimitive, Op::EndStreamPrimitive], stream)
    }

    fn on_stream(&mut self, [plain, numbered]: [Op; 2], stream: u32) -> Result<()> {
        self.require_stage(Stage::Geometry, "emitting a vertex")?;
        if stream == 0 && self.context.shader.outputs.iter().all(|element| element.stream == 0) {
            self.effect(plain, &[]);
            return Ok(());
        }
        self.context.require(Feature::TransformFeedback, "a geometry stream")?;
        let stream = self.u32(stream);
        self.effect(numbered, &[stream]);
        Ok(())
    }

    pub fn require_stage(&self, stage: Stage, operation: &str) -> Result<()> {
        match self.context.shader.stage {
            actual if actual == stage => Ok(()),
            actual => Err(Error::malformed(format!("{operation} has no meaning in a {actual:?} shader"))),
        }
    }
}
