//! Transform feedback.

use std::ptr::null;

use ash::ext::transform_feedback;
use ash::vk;
use relume_plan::BlockRange;

use crate::memory::Memory;
use crate::session::Session;
use crate::{Result, require};

/// The capture of a draw's vertices, if it has buffers for them.
pub struct Capture(Option<(transform_feedback::Device, vk::CommandBuffer)>);

impl Capture {
    /// Records the start of it. The pipeline is bound, and rendering has begun.
    pub fn begin(session: &Session, ranges: &[BlockRange], memory: &Memory) -> Result<Self> {
        if ranges.is_empty() {
            return Ok(Self(None));
        }
        let Session { device, commands, .. } = *session;
        let properties: vk::PhysicalDeviceTransformFeedbackPropertiesEXT = device.extension_properties();
        let most = properties.max_transform_feedback_buffers;
        require!(ranges.len() <= most as usize, "the device has only {most} transform feedback buffers");
        let api = transform_feedback::Device::new(&device.instance.api, session.api);
        for (binding, BlockRange { block, offset, size }) in (0..).zip(ranges) {
            require!(offset.is_multiple_of(4), "transform feedback buffer {binding} is not aligned");
            let buffer = &memory.blocks[block.0].handle;
            // SAFETY: the range lies in a buffer with this usage, and each pointer is to one item.
            unsafe { (api.fp().cmd_bind_transform_feedback_buffers_ext)(commands, binding, 1, buffer, offset, size) };
        }
        // SAFETY: with no counter buffers, the pointers to them are not read.
        unsafe { (api.fp().cmd_begin_transform_feedback_ext)(commands, 0, 0, null(), null()) };
        Ok(Self(Some((api, commands))))
    }

    /// Records the end of it.
    pub fn end(self) {
        if let Some((api, commands)) = self.0 {
            // SAFETY: the capture has begun, and has no counter buffers.
            unsafe { (api.fp().cmd_end_transform_feedback_ext)(commands, 0, 0, null(), null()) };
        }
    }
}
