//! Transform feedback.
//!
//! The guest captures any words of a vertex in any order, and a host only whole outputs. So each run of up to four
//! captured words gets an output of its own, at a location that the shader leaves free.

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, ErrorKind, Module, Result, Type, Value};
use relume_lift::stage::{self, Capture, Varying};
use relume_target::Feature;

use super::Binder;
use super::interface::Side;
use super::outputs::STREAM_COUNT;
use crate::api::{FeedbackBuffer, Stage};
use crate::header::attribute::{GENERIC_SLOTS, location_of, slot_of};

const BUFFER_COUNT: u32 = 4;
/// The attribute that stands for a word of the buffer that is left as it is.
const SKIPPED: u8 = 0;

/// An output that exists only to be captured.
pub(super) struct CapturedOutput {
    pub variable: Value,
    /// The attribute that each of its components repeats.
    pub addresses: Vec<u32>,
}

fn refusal(cause: &str) -> Error {
    Error::new(ErrorKind::Guest, format!("`transform_feedback`: {cause}"))
}

fn check(buffer: &FeedbackBuffer, stage: Stage) -> Result<()> {
    let streams = if stage == Stage::Geometry { STREAM_COUNT } else { 1 };
    if stage == Stage::TessControl || buffer.buffer >= BUFFER_COUNT || buffer.stream >= streams {
        return Err(refusal("the stage has no such buffer or stream"));
    }
    if !buffer.stride.is_multiple_of(4) || buffer.attributes.len() > buffer.stride as usize / 4 {
        return Err(refusal("the stride is not a whole number of words that holds the attributes"));
    }
    Ok(())
}

impl Binder<'_, '_> {
    pub(super) fn declare_feedback(&mut self, module: &mut Module) -> Result<()> {
        let state = self.shader.state;
        if state.transform_feedback.is_empty() {
            return Ok(());
        }
        self.shader.target.require(Feature::TransformFeedback, "`transform_feedback`")?;
        let slots = self.addresses_in_use(Side::OUTPUT).filter_map(slot_of);
        let taken = Vec::from_iter(slots.map(|(slot, _)| location_of(slot)));
        let mut free = (0..GENERIC_SLOTS).filter(|location| !taken.contains(location));
        for buffer in &state.transform_feedback {
            check(buffer, state.stage)?;
            self.declare_captures(module, buffer, &mut free)?;
        }
        Ok(())
    }

    fn declare_captures(
        &mut self,
        module: &mut Module,
        buffer: &FeedbackBuffer,
        free_locations: &mut impl Iterator<Item = u32>,
    ) -> Result<()> {
        let runs = buffer.attributes.chunk_by(|&left, &right| (left == SKIPPED) == (right == SKIPPED));
        let mut offset = 0;
        for run in runs.flat_map(|run| run.chunks(4)) {
            if run[0] != SKIPPED {
                let location =
                    free_locations.next().ok_or_else(|| refusal("the shader leaves too few locations free"))?;
                let ty = module.types.vector(Type::F32, run.len() as u32);
                let name = format!("feedback_{}_{offset}", buffer.buffer);
                let variable = Varying::new(StorageClass::Output, location, ty).declare(module, &name);
                let capture = Capture { buffer: buffer.buffer, stride: buffer.stride, offset };
                self.interface.stage.capture(module, variable, capture);
                stage::assign_stream(module, variable, buffer.stream, self.shader.target)?;
                let addresses = run.iter().map(|&word| 4 * u32::from(word)).collect();
                self.outputs.captured.push(CapturedOutput { variable, addresses });
            }
            offset += 4 * run.len() as u32;
        }
        Ok(())
    }
}
