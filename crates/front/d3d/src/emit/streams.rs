//! Stream output, which is Vulkan's transform feedback.

use relume_ir::{Error, ErrorKind, Module, Result, Value};
use relume_lift::stage::{self, Capture};
use relume_target::Feature;

use super::Context;
use crate::api::StreamOutput;
use crate::shader::{Element, SystemValue, count_distances};

impl Context<'_> {
    /// Refuses a stream output that names nothing.
    pub(super) fn check_stream_outputs(&self) -> Result<()> {
        for output in &self.options.pipeline.stream_outputs {
            if !self.shader.outputs.iter().any(|element| is_row_of(output, element)) {
                let StreamOutput { semantic, index, stream, .. } = output;
                let cause = format!("stream output names {semantic}{index}, which is no output of stream {stream}");
                return Err(Error::new(ErrorKind::Options, cause));
            }
        }
        Ok(())
    }

    /// Gives the variable of an output its stream, and its place in a buffer if it has one.
    pub(super) fn decorate_stream(&mut self, module: &mut Module, element: &Element, variable: Value) -> Result<()> {
        stage::assign_stream(module, variable, element.stream, self.target)?;
        if !self.shader.stage.has_stream_output() {
            return Ok(());
        }
        let Some(capture) = self.capture_of(element)? else { return Ok(()) };
        self.require(Feature::TransformFeedback, "stream output")?;
        self.interface.capture(module, variable, capture);
        Ok(())
    }

    /// Where the first row of an element goes. Vulkan captures whole variables, so the other rows have to follow it.
    fn capture_of(&self, element: &Element) -> Result<Option<Capture>> {
        let outputs = self.options.pipeline.stream_outputs.iter();
        let mut rows: Vec<_> = outputs.filter(|output| is_row_of(output, element)).collect();
        rows.sort_by_key(|output| output.index);
        let Some(&first) = rows.first() else { return Ok(None) };

        let follows_first = |(row, output): (u32, &&StreamOutput)| {
            output.index.wrapping_sub(element.semantic_index) == row
                && output.buffer == first.buffer
                && output.offset == first.offset.wrapping_add(row * 4 * element.columns)
        };
        let is_whole = rows.len() == element.rows as usize && (0..).zip(&rows).all(follows_first);
        let is_distance = matches!(element.system, SystemValue::ClipDistance | SystemValue::CullDistance);
        let shares_variable =
            is_distance && count_distances(&self.shader.outputs, element) > element.rows * element.columns;
        if shares_variable || !is_whole {
            return Err(Error::unsupported(format!("stream output takes {} once and as a whole", element.name)));
        }
        Ok(Some(Capture { buffer: first.buffer, stride: first.stride, offset: first.offset }))
    }
}

fn is_row_of(output: &StreamOutput, element: &Element) -> bool {
    element.has_row(&output.semantic, output.index) && output.stream == element.stream
}
