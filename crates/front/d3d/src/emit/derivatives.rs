//! Derivatives, in pixel shaders and in thread groups.
//!
//! Shader model 6.6 makes a quad of each square of threads if the group's width and height are even, and otherwise of
//! four threads in a row. Vulkan has a feature for each. A device without the first gets the threads' ids
//! rearranged, so that four lanes in a row are a square. One without the second too takes differences between lanes.

use relume_ir::spirv::{BuiltIn, ExecutionMode};
use relume_ir::{Block, Error, Op, Result, Type, Value};
use relume_lift::image::Level;
use relume_target::Feature;

use super::sampling::Sampling;
use super::{Context, Emitter};
use crate::shader::{Stage, SystemValue};

impl Context<'_> {
    pub fn has_square_quads(&self) -> bool {
        let [width, height, _] = self.shader.properties.threads;
        [width, height].iter().all(|&size| size != 0 && size.is_multiple_of(2))
    }

    /// The mode with which the device itself takes the derivatives of a thread group, if it can.
    fn derivative_mode(&self) -> Option<ExecutionMode> {
        if self.has_square_quads() && self.target.has(Feature::QuadDerivativeGroups) {
            Some(ExecutionMode::DerivativeGroupQuadsKHR)
        } else if self.target.has(Feature::LinearDerivativeGroups) {
            Some(ExecutionMode::DerivativeGroupLinearKHR)
        } else {
            None
        }
    }

    pub(super) fn emulates_derivatives(&self) -> bool {
        self.shader.stage != Stage::Pixel && self.derivative_mode().is_none()
    }

    pub(super) fn regroups_threads(&self) -> bool {
        self.lessons.regroups_threads.get() && self.has_square_quads()
    }
}

impl Emitter<'_, '_> {
    /// Arranges the threads of a group in quads.
    pub fn require_quads(&mut self) -> Result<()> {
        self.context.has_late_derivative |= self.block != Block::ENTRY;
        let shader = self.context.shader;
        if shader.stage == Stage::Pixel {
            return Ok(());
        }
        let is_square = self.context.has_square_quads();
        if !shader.stage.has_thread_groups() || !(is_square || shader.properties.threads[0].is_multiple_of(4)) {
            return Err(Error::malformed("a derivative needs pixels, or threads that form quads"));
        }
        let mode = self.context.derivative_mode();
        if let Some(mode) = mode {
            self.context.interface.add_mode(mode);
        }
        if is_square && mode != Some(ExecutionMode::DerivativeGroupQuadsKHR) {
            self.context.lessons.regroups_threads.set(true);
        }
        Ok(())
    }

    /// `DPdxCoarse` or one of its kin, which Vulkan has for 32 bits only.
    pub fn derivative(&mut self, op: Op, value: Value) -> Result<Value> {
        self.require_quads()?;
        let ty = self.ty(value);
        let wide = self.adapt(value, Type::F32);
        let derivative =
            if self.context.emulates_derivatives() { self.difference(op, wide) } else { self.unary(op, wide) };
        Ok(self.adapt(derivative, ty))
    }

    /// A derivative from the values of other lanes. Bit 0 of a lane's index is its x in the quad, and bit 1 its y.
    fn difference(&mut self, op: Op, value: Value) -> Value {
        let axis = u32::from(matches!(op, Op::DPdyCoarse | Op::DPdyFine));
        if matches!(op, Op::DPdxCoarse | Op::DPdyCoarse) {
            let [near, far] = [0, 1 << axis].map(|corner| {
                let corner = self.u32(corner);
                self.read_lane(Op::GroupNonUniformQuadBroadcast, value, corner)
            });
            return self.binary(Op::FSub, far, near);
        }
        let direction = self.u32(axis);
        let other = self.read_lane(Op::GroupNonUniformQuadSwap, value, direction);
        let lane = self.lane_index();
        let side = self.and(lane, 1 << axis);
        let is_near = self.compare(Op::IEqual, side, 0);
        let near = self.select(is_near, value, other);
        let far = self.select(is_near, other, value);
        self.binary(Op::FSub, far, near)
    }

    /// The gradients that stand for an implicit level of detail.
    pub(super) fn emulated_gradients(&mut self, sampling: &Sampling, level: Level) -> Level {
        let factor = match level {
            Level::Bias(bias) => self.unary(Op::Exp2, bias),
            _ => self.f32(1.0),
        };
        let [by_x, by_y] = [Op::DPdxCoarse, Op::DPdyCoarse].map(|op| {
            let mut gradient = [factor; 3];
            for (slope, &coordinate) in
                gradient[..sampling.texture.view.kind.dimensions()].iter_mut().zip(&sampling.coordinates)
            {
                let difference = self.difference(op, coordinate);
                *slope = self.binary(Op::FMul, difference, factor);
            }
            gradient
        });
        Level::Gradients(by_x, by_y)
    }

    /// One component of `GroupThreadId`, `DispatchThreadId` or `GroupIndex`, where four lanes in a row are a square.
    pub(super) fn regrouped_id(&mut self, system: SystemValue, column: u32) -> Result<Value> {
        let threads = self.context.shader.properties.threads;
        let [width, height, _] = threads;
        let index = self.load_built_in(BuiltIn::LocalInvocationIndex, Type::U32);
        let quad = self.shr(index, 2);
        let quad_row = self.binary(Op::UDiv, quad, width / 2);
        let quad_x = self.binary(Op::UMod, quad, width / 2);
        let quad_y = self.binary(Op::UMod, quad_row, height / 2);
        let [x, y] = [(quad_x, 0), (quad_y, 1)].map(|(place, bit)| {
            let first = self.shl(place, 1);
            let in_quad = self.bit_field(index, bit, 1, false);
            self.or(first, in_quad)
        });
        let z = self.binary(Op::UDiv, quad_row, height / 2);

        if system == SystemValue::GroupIndex {
            let rows_before = self.scale(z, height);
            let row = self.add(rows_before, y);
            let start = self.scale(row, width);
            return Ok(self.add(start, x));
        }
        let axis = column.min(2) as usize;
        let in_group = [x, y, z][axis];
        if system == SystemValue::GroupThreadId {
            return Ok(in_group);
        }
        let group = self.system_value(SystemValue::GroupId, column)?;
        let start = self.scale(group, threads[axis]);
        Ok(self.add(start, in_group))
    }
}
