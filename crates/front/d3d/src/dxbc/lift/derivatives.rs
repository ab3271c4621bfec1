//! Derivatives, and the implicit ones of sampling. In divergent code they are taken earlier if their source allows it.

use relume_ir::{Op, Result, Type};

use super::Lifter;
use crate::dxbc::lanes::Lanes;
use crate::dxbc::operand::{File, Mask, Operand};
use crate::emit::Level;
use crate::shader::Stage;

impl Lifter<'_, '_, '_> {
    pub(super) fn derivative(&mut self, op: Op, operand: &Operand, mask: Mask) -> Result<Lanes> {
        self.emitter.require_quads()?;
        if let Some([early]) = self.early_derivatives([op], operand, mask)? {
            return Ok(early);
        }
        let source = self.source(operand, mask, Type::F32)?;
        Ok(self.differentiate(op, source))
    }

    /// Turns an implicit level of detail in divergent code into gradients, if those can be taken earlier.
    pub(super) fn steady_level(&mut self, level: Level, coordinates: &Operand, dimensions: usize) -> Result<Level> {
        let bias = match level {
            Level::Implicit => None,
            Level::Bias(bias) => Some(bias),
            Level::Explicit(_) | Level::Gradients(..) => return Ok(level),
        };
        let mask = Mask::first(dimensions);
        let Some(gradients) = self.early_derivatives([Op::DPdxCoarse, Op::DPdyCoarse], coordinates, mask)? else {
            return Ok(level);
        };
        let scale = bias.map(|bias| self.emitter.unary(Op::Exp2, bias));
        let zero = self.emitter.f32(0.0);
        let [x, y] = gradients.map(|mut gradient| {
            if let Some(scale) = scale {
                let scales = Lanes::of(&self.emitter, scale, dimensions);
                let factors = [(gradient, Type::F32), (scales, Type::F32)];
                gradient = self.map(factors, |emitter, [a, b]| emitter.binary(Op::FMul, a, b));
            }
            let [u, v, w, _] = gradient.scatter(&mut self.emitter, mask, Type::F32);
            [u, v, w].map(|axis| axis.unwrap_or(zero))
        });
        Ok(Level::Gradients(x, y))
    }

    fn differentiate(&mut self, op: Op, source: Lanes) -> Lanes {
        self.map([(source, Type::F32)], |emitter, [value]| emitter.unary(op, value))
    }

    /// Takes derivatives where the quad was last whole, if it may not be so here and the source is known there.
    fn early_derivatives<const N: usize>(
        &mut self,
        ops: [Op; N],
        operand: &Operand,
        mask: Mask,
    ) -> Result<Option<[Lanes; N]>> {
        let is_pixel = self.state.declarations.shader.stage == Stage::Pixel;
        let is_direct = operand.indices().iter().all(|index| index.relative.is_none());
        let Some(rendezvous) = self.nesting.quad.rendezvous().filter(|_| is_pixel && is_direct) else {
            return Ok(None);
        };
        let known = match operand.file {
            File::Input => None,
            _ => match self.unmodified(operand, mask, Type::F32)? {
                lanes if lanes.iter().all(|&lane| rendezvous.has(lane)) => Some(lanes),
                _ => return Ok(None),
            },
        };
        let current = std::mem::replace(&mut self.emitter.block, rendezvous.block);
        let source = known.map_or_else(|| self.unmodified(operand, mask, Type::F32), Ok)?;
        let source = self.modify(operand, source, Type::F32);
        let derivatives = ops.map(|op| self.differentiate(op, source));
        self.emitter.block = current;
        Ok(Some(derivatives))
    }
}
