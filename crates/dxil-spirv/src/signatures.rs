//! Asks the host about inputs and outputs, and puts the answers in the [`Pipeline`].

use std::collections::HashSet;

use relume::direct3d::{Export, InputLocation, Pipeline, SignatureElement, Stage, StreamOutput};

use crate::abi::{self, Callback, Varying};
use crate::boundary::{Failure, Result, c_string};

#[derive(Default)]
pub struct Signatures {
    /// The answer is a location.
    pub vertex_input: Callback<abi::Element, u32>,
    pub stage_input: Callback<abi::Element, Varying>,
    pub stage_output: Callback<abi::Element, Varying>,
    pub stream_output: Callback<abi::Semantic, abi::Capture>,
}

fn refused(element: &SignatureElement) -> Failure {
    Failure::argument(format!("the host has no place for {}{}", element.semantic, element.index))
}

/// The elements that stages match by location, each with its register.
fn located(elements: &[SignatureElement]) -> impl Iterator<Item = (&SignatureElement, u32)> {
    elements.iter().filter(|element| !element.is_system_value).filter_map(|element| Some((element, element.register?)))
}

fn ask<T>(callback: &Callback<abi::Element, T>, element: &SignatureElement, register: u32, usual: T) -> Result<T> {
    let semantic = c_string(&element.semantic);
    let question =
        abi::Element { semantic: semantic.as_ptr(), index: element.index, first_row: register, rows: element.rows };
    callback.ask(&question, usual).ok_or_else(|| refused(element))
}

impl Signatures {
    pub fn apply(&self, export: &Export, pipeline: &mut Pipeline) -> Result<()> {
        self.place_inputs(export, pipeline)?;
        self.show_outputs(export, pipeline)?;
        if matches!(export.stage, Some(Stage::Vertex | Stage::Domain | Stage::Geometry)) {
            self.capture_outputs(export, pipeline)?;
        }
        Ok(())
    }

    fn place_inputs(&self, export: &Export, pipeline: &mut Pipeline) -> Result<()> {
        for (element, register) in located(&export.inputs) {
            let usual = Varying { location: register, component: element.first_column, flags: 0 };
            let place = match export.stage {
                Some(Stage::Vertex) => {
                    Varying { location: ask(&self.vertex_input, element, register, register)?, ..usual }
                }
                _ => ask(&self.stage_input, element, register, usual)?,
            };
            if place != usual {
                let moved = InputLocation::new(&element.semantic, element.index, place.location);
                let is_per_primitive = place.flags & abi::PER_PRIMITIVE != 0;
                pipeline
                    .input_locations
                    .push(moved.with_component(place.component).with_per_primitive(is_per_primitive));
            }
        }
        Ok(())
    }

    /// Tells the host where the outputs are, so that it can place the next stage's inputs.
    fn show_outputs(&self, export: &Export, pipeline: &Pipeline) -> Result<()> {
        self.show_elements(&export.outputs, 0, 0)?;
        if export.stage == Some(Stage::Mesh) {
            let first_location = pipeline.first_patch_location.unwrap_or(export.first_patch_location);
            self.show_elements(&export.patch, first_location, abi::PER_PRIMITIVE)?;
        }
        Ok(())
    }

    fn show_elements(&self, outputs: &[SignatureElement], first_location: u32, flags: u32) -> Result<()> {
        for (element, register) in located(outputs) {
            let place =
                Varying { location: register.saturating_add(first_location), component: element.first_column, flags };
            let answer = ask(&self.stage_output, element, register, place)?;
            if answer != place {
                return Err(Failure::unsupported("moving an output"));
            }
        }
        Ok(())
    }

    fn capture_outputs(&self, export: &Export, pipeline: &mut Pipeline) -> Result<()> {
        // No element is larger, unless it is malformed, which compiling reports.
        const MAX_ROWS: u32 = 128;
        if self.stream_output.function.is_none() {
            return Ok(());
        }
        let mut taken = HashSet::new();
        for element in &export.outputs {
            let name = c_string(&element.semantic);
            for index in (0..element.rows.min(MAX_ROWS)).map(|row| element.index.wrapping_add(row)) {
                let question = abi::Semantic { name: name.as_ptr(), index };
                let capture =
                    self.stream_output.ask(&question, abi::Capture::default()).ok_or_else(|| refused(element))?;
                if capture.is_enabled == 0 {
                    continue;
                }
                // The question names no stream, so the host cannot tell two with one semantic apart.
                let is_free = taken.insert((capture.buffer, capture.offset));
                if !is_free {
                    return Err(Failure::unsupported("stream output of a semantic that two streams have"));
                }
                let output =
                    StreamOutput::new(&element.semantic, index, capture.buffer, capture.offset, capture.stride);
                pipeline.stream_outputs.push(output.with_stream(element.stream));
            }
        }
        Ok(())
    }
}
