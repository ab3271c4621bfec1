//! The colour and depth targets of a draw.

use relume_ir::ScalarKind;
use relume_plan::{BlockId, BlockRange, Draw, Numeric, Outcome, Plan, Work};

use crate::cell::{Cell, F32, U32};
use crate::image::{passes, read_texel, widen, write_texel};
use crate::machine::Invocation;
use crate::memory::Memory;
use crate::program::{Program, Slot};
use crate::stop::{Result, Stop};

/// The most pixels in all targets together.
const MAX_PIXELS: u64 = 1 << 26;

pub(super) struct Targets<'a> {
    draw: &'a Draw,
    /// One block for each colour target.
    colors: Memory,
    depths: Vec<f32>,
}

impl<'a> Targets<'a> {
    pub fn new(draw: &'a Draw) -> Result<Self> {
        let pixels = (u64::from(draw.width) * u64::from(draw.height)).saturating_mul(draw.layers.into());
        if pixels.saturating_mul(draw.colors.len() as u64 + 1) > MAX_PIXELS {
            return Err(Stop::unsupported(format!("the interpreter draws at most {MAX_PIXELS} pixels in all targets")));
        }
        let mut plan = Plan::new(Work::Dispatch([0; 3]));
        let ranges: Vec<_> =
            draw.colors.iter().map(|target| plan.add_block("", vec![0; target.format.size() as usize])).collect();
        let mut colors = Memory::new(&plan);
        for (target, range) in draw.colors.iter().zip(ranges) {
            let scalar = if matches!(target.format.numeric, Numeric::Uint | Numeric::Sint) { U32 } else { F32 };
            let texel = target.clear.map(|bits| widen(Cell::of(bits.into()), scalar, target.format));
            write_texel(&mut colors, range, target.format, texel);
            let bytes = &mut colors.blocks[range.block.0].bytes;
            *bytes = bytes.repeat(pixels as usize);
        }
        let depths = draw.depth.map_or(Vec::new(), |target| vec![target.clear; pixels as usize]);
        Ok(Self { draw, colors, depths })
    }

    fn index(&self, [x, y]: [u32; 2], layer: u32) -> usize {
        (layer as usize * self.draw.height as usize + y as usize) * self.draw.width as usize + x as usize
    }

    /// Writes the depth if it passes.
    pub fn test_depth(&mut self, pixel: [u32; 2], layer: u32, depth: f64) -> bool {
        let Some(target) = self.draw.depth else { return true };
        let index = self.index(pixel, layer);
        let depth = depth.clamp(0.0, 1.0) as f32;
        let has_passed = passes(target.compare, depth.into(), self.depths[index].into());
        if has_passed {
            self.depths[index] = depth;
        }
        has_passed
    }

    /// A channel for which the shader has no output keeps its value.
    pub fn write(&mut self, pixel: [u32; 2], layer: u32, program: &Program, invocation: &Invocation) -> Result<()> {
        for (block, target) in self.draw.colors.iter().enumerate() {
            let format = target.format;
            let size = target.format.size();
            let range = BlockRange { block: BlockId(block), offset: self.index(pixel, layer) as u64 * size, size };
            let mut texel = read_texel(&self.colors, Some(range), format);
            for (component, channel) in (0..).zip(&mut texel[..format.channels.bits().len()]) {
                let slot = Slot::Location { location: block as u32, component, index: 0 };
                let Some(port) = program.outputs.iter().find(|port| port.slot == slot) else { continue };
                if matches!(format.numeric, Numeric::Uint | Numeric::Sint) != (port.scalar.kind == ScalarKind::Int) {
                    return Err(Stop::undefined(format!("the output at {slot} does not fit its target's format")));
                }
                *channel = widen(invocation.cells[port.cell as usize], port.scalar, format);
                if let Some(culprit) = channel.culprit {
                    let stop = Stop::reaches(program.module, culprit, format_args!("the output at {slot}"));
                    return Err(stop.within(invocation.identity));
                }
            }
            write_texel(&mut self.colors, range, format, texel);
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        let colors = self.colors.blocks.into_iter().take(self.draw.colors.len()).map(|block| block.bytes).collect();
        Outcome { blocks: Vec::new(), colors, depths: self.depths }
    }
}
