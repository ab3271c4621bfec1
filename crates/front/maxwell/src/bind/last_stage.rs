//! What the last stage before rasterization does to a vertex, where the guest leaves that to its fixed pipeline.

use relume_ir::spirv::{BuiltIn, ExecutionMode};
use relume_ir::{Builder, Error, Module, Op, Result, Type, Value};
use relume_lift::pipeline::depth_from_zero;
use relume_target::Feature;

use super::Binder;
use super::interface::{MaskForm, Side};
use super::outputs::Vertex;
use crate::header::attribute::{CLIP_DISTANCE, GENERIC, LAYER, POINT_SIZE, POSITION, VIEWPORT_INDEX, VIEWPORT_MASK};

const VIEWPORT_COUNT: u32 = 16;

/// The numbers of the bits that are set.
fn bits_of(mask: u8) -> impl Iterator<Item = u32> {
    (0..u8::BITS).filter(move |bit| mask >> bit & 1 != 0)
}

/// Whether a word has at most one bit set.
fn has_one_bit(module: &Module, word: Value, depth: u32) -> bool {
    let values = &module.values;
    let word = values.uncast(word);
    match (values.bits(word), values.op(word), values.ids(word)) {
        (Some(bits), ..) => bits.count_ones() <= 1,
        _ if depth == 0 => false,
        (_, Op::ShiftLeftLogical, &[shifted, _]) => has_one_bit(module, shifted, depth - 1),
        (_, Op::Select, &[_, a, b]) => has_one_bit(module, a, depth - 1) && has_one_bit(module, b, depth - 1),
        _ => false,
    }
}

impl Binder<'_, '_> {
    /// Counts the outputs that the state adds, and decides what becomes of the viewport mask.
    pub(super) fn survey_last_stage(&mut self, module: &mut Module) -> Result<()> {
        if self.shader.program.header.is_passthrough() {
            self.survey_passthrough()?;
        }
        let state = self.shader.state;
        let planes = bits_of(state.clip_planes).map(|plane| CLIP_DISTANCE + 4 * plane);
        let layer = state.layer_attribute.map(|_| LAYER);
        let copies = state.attribute_copies.iter().map(|copy| GENERIC + 16 * copy.location);
        for address in planes.chain(layer).chain(copies) {
            self.interface.count_access(Side::OUTPUT, address);
        }
        if let Some(&(_, store)) = self.interface.mask_stores.first() {
            let place = module.place_of(store);
            self.interface.mask_form = self.mask_form(module).map_err(|error| error.about("AST").at(place))?;
        }
        if self.interface.mask_form == MaskForm::Instances {
            let entry = &mut module.entry_points[0];
            entry.modes.retain(|mode| mode.mode != ExecutionMode::Invocations);
            entry.add_mode(ExecutionMode::Invocations, &[VIEWPORT_COUNT]);
        }
        Ok(())
    }

    fn mask_form(&self, module: &Module) -> Result<MaskForm> {
        /// How many operations are looked through.
        const DEPTH: u32 = 4;
        let state = self.shader.state;
        if self.interface.access_count(Side::OUTPUT, VIEWPORT_INDEX) > 0 {
            return Err(Error::unsupported("the shader writes both the viewport index and the viewport mask"));
        }
        let names_one = self.interface.mask_stores.iter().all(|&(mask, _)| has_one_bit(module, mask, DEPTH));
        if names_one || state.lowest_viewport_only {
            return Ok(MaskForm::Index);
        }
        let has_effects =
            self.memory.writes_global || self.handles.writes_images || !state.transform_feedback.is_empty();
        if self.shader.program.header.is_passthrough() && !has_effects {
            return Ok(MaskForm::Instances);
        }
        let purpose = "a mask that may name several viewports, without `lowest_viewport_only`,";
        self.shader.target.require(Feature::ViewportMask, purpose)?;
        Ok(MaskForm::Native)
    }

    /// Turns the guest's vertex into the host's.
    pub(super) fn finish_vertex(&mut self, builder: &mut Builder, vertex: &mut Vertex) {
        let state = self.shader.state;
        if let Some(attribute) = state.layer_attribute {
            let layer = vertex.get(builder, 4 * u32::from(attribute));
            vertex.set(LAYER, layer);
        }
        // A copy takes the place of an output that the fragment shader does not read, so none is the source of another.
        for copy in &state.attribute_copies {
            for component in 0..4 {
                let word = vertex.get(builder, 4 * (u32::from(copy.attribute) + component));
                vertex.set(GENERIC + 16 * copy.location + 4 * component, word);
            }
        }
        if state.scales_point_size && vertex.has(POINT_SIZE) {
            let size = vertex.get(builder, POINT_SIZE);
            let scale = self.draw_block(builder).target_scale(builder);
            vertex.set(POINT_SIZE, builder.binary(Op::FMul, size, scale));
        }
        for distance in bits_of(state.disabled_clip_distances) {
            vertex.set(CLIP_DISTANCE + 4 * distance, builder.f32(0.0));
        }

        let mut position = [0, 1, 2, 3].map(|axis| vertex.get(builder, POSITION + 4 * axis));
        for plane in bits_of(state.clip_planes) {
            let distance = self.draw_block(builder).clip_distance(builder, position, plane);
            vertex.set(CLIP_DISTANCE + 4 * plane, distance);
        }
        if state.positions_in_pixels {
            position = self.draw_block(builder).undo_viewport(builder, position);
        }
        if state.depth_from_minus_one {
            position = depth_from_zero(builder, position);
        }
        if vertex.has(VIEWPORT_MASK) {
            position = self.choose_viewport(builder, vertex, position);
        }
        for (axis, coordinate) in (0..).zip(position) {
            vertex.set(POSITION + 4 * axis, coordinate);
        }
    }

    /// Puts the index of a viewport in the place of the mask. Where there is none, it gives a position that is clipped.
    fn choose_viewport(&mut self, builder: &mut Builder, vertex: &mut Vertex, position: [Value; 4]) -> [Value; 4] {
        const OUTSIDE: [f32; 4] = [2.0, 2.0, 2.0, 1.0];
        let word = vertex.get(builder, VIEWPORT_MASK);
        let bits = builder.bitcast(Type::U32, word);
        let mask = builder.and(bits, (1 << VIEWPORT_COUNT) - 1);
        match self.interface.mask_form {
            MaskForm::Native => position,
            MaskForm::Instances => {
                vertex.set(VIEWPORT_MASK, self.built_in(builder, BuiltIn::InvocationId, 0));
                position
            }
            MaskForm::Index => {
                let is_empty = builder.compare(Op::IEqual, mask, 0);
                let lowest = builder.unary(Op::FindILsb, mask);
                vertex.set(VIEWPORT_MASK, builder.select(is_empty, 0, lowest));
                [0, 1, 2, 3].map(|axis| builder.select(is_empty, OUTSIDE[axis], position[axis]))
            }
        }
    }
}
