//! The colour and depth targets of a draw.

use relume_ir::ScalarKind;
use relume_plan::{BlockId, BlockRange, Draw, Format, Outcome, Plan, Work};

use crate::cell::{Cell, F32, U32};
use crate::image::{passes, read_texel, widen, write_texel};
use crate::machine::Invocation;
use crate::memory::Memory;
use crate::program::{Program, Slot};
use crate::stop::{Result, Stop};

/// The most samples in all targets together.
const MAX_SAMPLES: u64 = 1 << 26;

/// One sample of the targets.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub pixel: [u32; 2],
    pub layer: u32,
    pub sample: u32,
}

pub(super) struct Targets<'a> {
    draw: &'a Draw,
    /// One block for each colour target.
    colors: Memory,
    depths: Vec<f32>,
}

impl<'a> Targets<'a> {
    pub fn new(draw: &'a Draw) -> Result<Self> {
        let pixels = (u64::from(draw.width) * u64::from(draw.height)).saturating_mul(draw.layers.into());
        let samples = pixels.saturating_mul(draw.samples.into());
        if samples.saturating_mul(draw.colors.len() as u64 + 1) > MAX_SAMPLES {
            return Err(Stop::unsupported(format!(
                "the interpreter draws at most {MAX_SAMPLES} samples in all targets"
            )));
        }
        let mut plan = Plan::new(Work::Dispatch([0; 3]));
        let ranges: Vec<_> =
            draw.colors.iter().map(|target| plan.add_block("", vec![0; target.format.size() as usize])).collect();
        let mut colors = Memory::new(&plan);
        for (target, range) in draw.colors.iter().zip(ranges) {
            let scalar = if target.format.has_integers() { U32 } else { F32 };
            let texel = target.clear.map(|bits| widen(Cell::of(bits.into()), scalar, target.format));
            write_texel(&mut colors, range, target.format, texel);
            let bytes = &mut colors.blocks[range.block.0].bytes;
            *bytes = bytes.repeat(samples as usize);
        }
        let depths = draw.depth.map_or(Vec::new(), |target| vec![target.clear; samples as usize]);
        Ok(Self { draw, colors, depths })
    }

    fn index(&self, Place { pixel: [x, y], layer, sample }: Place) -> usize {
        let row = layer as usize * self.draw.height as usize + y as usize;
        let pixel = row * self.draw.width as usize + x as usize;
        pixel * self.draw.samples as usize + sample as usize
    }

    /// Writes the depth if it passes.
    pub fn test_depth(&mut self, place: Place, depth: f64) -> bool {
        let Some(target) = self.draw.depth else { return true };
        let index = self.index(place);
        let depth = depth.clamp(0.0, 1.0) as f32;
        let has_passed = passes(target.compare, depth.into(), self.depths[index].into());
        if has_passed {
            self.depths[index] = depth;
        }
        has_passed
    }

    /// A channel for which the shader has no output keeps its value.
    pub fn write(&mut self, place: Place, program: &Program, invocation: &Invocation) -> Result<()> {
        for (block, target) in self.draw.colors.iter().enumerate() {
            let format = target.format;
            let range = texel_range(block, self.index(place), format);
            let mut texel = read_texel(&self.colors, Some(range), format);
            for (component, channel) in (0..).zip(&mut texel[..format.channels.bits().len()]) {
                let slot = |index| Slot::Location { location: block as u32, component, index };
                let Some(first) = output(program, invocation, slot(0), format)? else { continue };
                *channel = first;
                if block == 0 && self.draw.multiplies_sources {
                    let missing = || Stop::undefined(format!("blending needs an output at {}", slot(1)));
                    let second = output(program, invocation, slot(1), format)?.ok_or_else(missing)?;
                    *channel = Cell::float(first.number(64) * second.number(64), 64);
                }
            }
            write_texel(&mut self.colors, range, format, texel);
        }
        Ok(())
    }

    /// A pixel gets the mean of its samples, or the first of them for integers and depths.
    pub fn finish(mut self) -> Outcome {
        let samples = self.draw.samples as usize;
        if samples > 1 {
            for (block, target) in self.draw.colors.iter().enumerate() {
                resolve(&mut self.colors, block, target.format, samples);
            }
        }
        let colors = self.colors.blocks.into_iter().take(self.draw.colors.len()).map(|block| block.bytes).collect();
        Outcome { blocks: Vec::new(), colors, depths: self.depths.into_iter().step_by(samples).collect() }
    }
}

fn texel_range(block: usize, index: usize, format: Format) -> BlockRange {
    BlockRange { block: BlockId(block), offset: index as u64 * format.size(), size: format.size() }
}

/// An output as a channel of its target, if the shader has it.
fn output(program: &Program, invocation: &Invocation, slot: Slot, format: Format) -> Result<Option<Cell>> {
    let Some(port) = program.outputs.iter().find(|port| port.slot == slot) else { return Ok(None) };
    if format.has_integers() != (port.scalar.kind == ScalarKind::Int) {
        return Err(Stop::undefined(format!("the output at {slot} does not fit its target's format")));
    }
    let channel = widen(invocation.cells[port.cell as usize], port.scalar, format);
    if let Some(culprit) = channel.culprit {
        let stop = Stop::reaches(program.module, culprit, format_args!("the output at {slot}"));
        return Err(stop.within(invocation.identity));
    }
    Ok(Some(channel))
}

/// Leaves one texel for each pixel in a block.
fn resolve(colors: &mut Memory, block: usize, format: Format, samples: usize) {
    let pixels = colors.blocks[block].bytes.len() / format.size() as usize / samples;
    for pixel in 0..pixels {
        let read = |sample| read_texel(colors, Some(texel_range(block, pixel * samples + sample, format)), format);
        let texels: Vec<_> = (0..samples).map(read).collect();
        let mean = |channel: usize| {
            let sum: f64 = texels.iter().map(|texel| texel[channel].number(64)).sum();
            Cell::float(sum / samples as f64, 64)
        };
        let resolved = if format.has_integers() { texels[0] } else { std::array::from_fn(mean) };
        write_texel(colors, texel_range(block, pixel, format), format, resolved);
    }
    colors.blocks[block].bytes.truncate(pixels * format.size() as usize);
}
