//! What an export becomes: stores to the stage's outputs, with the steps of the pipeline that the host lacks.

mod colors;

use relume_ir::spirv::{BuiltIn, StorageClass};
use relume_ir::{Builder, Module, Result, Type, Value};
use relume_lift::memory::Binding;
use relume_lift::pipeline::{DrawBlock, depth_from_zero};
use relume_lift::stage::{Interface, Varying};
use relume_target::Lifted;

use crate::api::{MiscExport, Resource, State};
use crate::decode::Encoding;
use crate::program::Program;
use crate::shader::Shader;

/// The targets of the exports of a vertex.
pub const FIRST_POSITION: u32 = 12;
pub const POSITIONS_END: u32 = 16;
pub const FIRST_PARAMETER: u32 = 32;

/// The channels of the miscellaneous export that choose where a primitive goes.
pub const DESTINATIONS: [(MiscExport, u32, BuiltIn); 2] =
    [(MiscExport::Layer, 2, BuiltIn::Layer), (MiscExport::Viewport, 3, BuiltIn::ViewportIndex)];

/// The outputs of one shader. Each is declared at its first export.
#[derive(Default)]
pub struct Outputs {
    /// Whether the shader is a copy shader, whose exports stay private operations.
    pub is_copied: bool,
    /// The variable of each parameter or colour target.
    variables: Vec<(u32, Value)>,
    draw_block: Option<DrawBlock>,
    /// The variable that holds the alpha for the alpha test.
    alpha: Option<Value>,
}

/// A bit for each parameter that a program exports anywhere.
pub fn exported_parameters(program: &Program) -> u32 {
    let exports = program.instructions.iter().filter(|inst| inst.encoding == Encoding::Exp);
    let parameters = exports.filter_map(|inst| inst.export_target().checked_sub(FIRST_PARAMETER));
    parameters.fold(0, |mask, parameter| mask | 1 << parameter)
}

/// The location in which the layer and the viewport travel to the companions, as those cannot read the built-ins.
pub fn destination_location(program: &Program) -> u32 {
    exported_parameters(program).trailing_ones()
}

/// How many distances the host clips by, and how many it culls by.
pub fn distance_counts(state: &State) -> [(BuiltIn, u32); 2] {
    let clipping = state.clip_distance_mask | state.computed_planes();
    [(BuiltIn::ClipDistance, clipping.count_ones()), (BuiltIn::CullDistance, state.culling_distances().count_ones())]
}

impl Outputs {
    /// Those of a copy shader.
    pub fn copied() -> Self {
        Self { is_copied: true, ..Self::default() }
    }

    /// Adds the resource that the outputs need, if there is one.
    pub fn finish(&self, lifted: &mut Lifted<Resource>) {
        lifted.resources.extend(self.draw_block.map(|block| (block.variable, Resource::DrawData)));
    }

    fn draw_block(&mut self, module: &mut Module, state: &State) -> DrawBlock {
        *self.draw_block.get_or_insert_with(|| DrawBlock::declare(module, Binding { set: state.set(), number: 0 }))
    }

    fn variable(&mut self, location: u32, declare: impl FnOnce() -> Result<Value>) -> Result<Value> {
        if let Some(&(_, variable)) = self.variables.iter().find(|&&(known, _)| known == location) {
            return Ok(variable);
        }
        let variable = declare()?;
        self.variables.push((location, variable));
        Ok(variable)
    }

    /// Stores the four `f32` that the last stage before the rasterizer exports to a position or a parameter.
    pub fn export_vertex(
        &mut self,
        builder: &mut Builder,
        shader: Shader,
        interface: &mut Interface,
        target: u32,
        channels: [Value; 4],
    ) -> Result<()> {
        let state = shader.state;
        if let Some(location) = target.checked_sub(FIRST_PARAMETER) {
            return self.store_at(builder, location, &format!("param{location}"), channels);
        }
        let distances = state.clip_distance_mask | state.cull_distance_mask;
        // Of the four vectors, those that the state enables are exported one after the other.
        let present = [true, !state.misc_exports.is_empty(), distances & 0xf != 0, distances >> 4 != 0];
        match (0..4).filter(|&vector| present[vector as usize]).nth((target - FIRST_POSITION) as usize) {
            Some(0) => self.store_position(builder, state, interface, channels),
            Some(1) => self.store_miscellany(builder, shader, interface, channels)?,
            Some(vector) => {
                for (distance, value) in (4 * (vector - 2)..).zip(channels) {
                    store_exported_distance(builder, state, interface, distance, value);
                }
            }
            // The rasterizer ignores what the state does not enable.
            None => {}
        }
        Ok(())
    }

    fn store_at(&mut self, builder: &mut Builder, location: u32, name: &str, channels: [Value; 4]) -> Result<()> {
        let vector = builder.vector(&channels);
        let varying = Varying::new(StorageClass::Output, location, builder.ty(vector));
        let variable = self.variable(location, || Ok(varying.declare(builder, name)))?;
        builder.store(variable, vector);
        Ok(())
    }

    fn store_position(
        &mut self,
        builder: &mut Builder,
        state: &State,
        interface: &mut Interface,
        mut position: [Value; 4],
    ) {
        for plane in (0..8).filter(|plane| state.computed_planes() >> plane & 1 == 1) {
            let distance = self.draw_block(builder, state).clip_distance(builder, position, plane);
            let mask = state.clip_distance_mask | state.computed_planes();
            store_distance(builder, interface, BuiltIn::ClipDistance, mask, plane, distance);
        }
        if state.positions_in_pixels {
            position = self.draw_block(builder, state).undo_viewport(builder, position);
        }
        if state.depth_from_minus_one {
            position = depth_from_zero(builder, position);
        }
        let vector = builder.vector(&position);
        store_built_in(builder, interface, BuiltIn::Position, vector);
    }

    /// The edge flag is left out, since Vulkan has none.
    fn store_miscellany(
        &mut self,
        builder: &mut Builder,
        shader: Shader,
        interface: &mut Interface,
        channels: [Value; 4],
    ) -> Result<()> {
        let state = shader.state;
        let mut destinations = DESTINATIONS.into_iter().filter(|(export, ..)| state.misc_exports.contains(export));
        if state.list_primitive.is_some() {
            if destinations.next().is_none() {
                return Ok(());
            }
            let words = channels.map(|channel| builder.bitcast(Type::U32, channel));
            return self.store_at(builder, destination_location(shader.program), "destination", words);
        }
        if state.misc_exports.contains(&MiscExport::PointSize) {
            store_built_in(builder, interface, BuiltIn::PointSize, channels[0]);
        }
        for (_, channel, built_in) in destinations {
            let index = builder.bitcast(Type::I32, channels[channel as usize]);
            store_built_in(builder, interface, built_in, index);
        }
        Ok(())
    }
}

pub fn store_built_in(builder: &mut Builder, interface: &mut Interface, built_in: BuiltIn, value: Value) {
    let mut pointer = interface.built_in(builder, built_in, StorageClass::Output);
    if built_in == BuiltIn::SampleMask {
        let first = builder.u32(0);
        pointer = builder.access_chain(pointer, &[first]);
    }
    builder.store(pointer, value);
}

fn store_exported_distance(
    builder: &mut Builder,
    state: &State,
    interface: &mut Interface,
    distance: u32,
    value: Value,
) {
    if state.clip_distance_mask >> distance & 1 == 1 {
        let mask = state.clip_distance_mask | state.computed_planes();
        store_distance(builder, interface, BuiltIn::ClipDistance, mask, distance, value);
    } else if state.culling_distances() >> distance & 1 == 1 {
        store_distance(builder, interface, BuiltIn::CullDistance, state.culling_distances(), distance, value);
    }
}

/// The host's array has an element for each bit of `mask`.
fn store_distance(
    builder: &mut Builder,
    interface: &mut Interface,
    built_in: BuiltIn,
    mask: u8,
    distance: u32,
    value: Value,
) {
    let ty = builder.array_type(Type::F32, mask.count_ones());
    let variable = interface.built_in_as(builder, built_in, StorageClass::Output, ty);
    let lower_distances = mask & ((1 << distance) - 1);
    let element = builder.u32(lower_distances.count_ones());
    let pointer = builder.access_chain(variable, &[element]);
    builder.store(pointer, value);
}
