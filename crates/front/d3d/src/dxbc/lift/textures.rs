//! Textures and typed buffers: sampling, loads, stores and queries.
//!
//! A residency status is opaque in Direct3D. Here it is the mask that says whether every texel was mapped.

use relume_ir::{Op, Result, Type, Value};

use super::Lifter;
use crate::dxbc::decode::Instruction;
use crate::dxbc::field;
use crate::dxbc::lanes::Lane;
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::{File, Mask, Operand};
use crate::emit::{Level, Sampling, Texel};
use crate::shader::{Class, ResourceKind};

// The forms that `resinfo` gives its results in, besides plain floats.
const RECIPROCAL_SIZES: u32 = 1;
const INTEGER_SIZES: u32 = 2;

/// The sources of an instruction that takes a sampler.
struct SamplingOperands<'a> {
    coordinates: &'a Operand,
    offsets: Option<&'a Operand>,
    resource: &'a Operand,
    sampler: &'a Operand,
    /// A reference, a level, a bias or gradients, and then perhaps a clamp.
    extras: &'a [Operand],
}

impl<'a> SamplingOperands<'a> {
    fn of(instruction: &Instruction<'a>) -> Self {
        use Opcode::*;
        let sources = instruction.sources();
        let (offsets, rest) = match instruction.opcode {
            Gather4Po | Gather4PoC | Gather4PoS | Gather4PoCS => (Some(&sources[1]), &sources[2..]),
            _ => (None, &sources[1..]),
        };
        Self { coordinates: &sources[0], offsets, resource: &rest[0], sampler: &rest[1], extras: &rest[2..] }
    }
}

impl Lifter<'_, '_, '_> {
    /// The instructions that take a sampler.
    pub(super) fn sampling(&mut self, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let operands = SamplingOperands::of(instruction);
        let sampling = self.read_sampling(instruction, &operands)?;
        let SamplingOperands { resource, sampler, extras, .. } = operands;
        let level = match instruction.opcode {
            Sample | SampleClS | SampleC | SampleCClS => Level::Implicit,
            SampleB | SampleBClS => Level::Bias(self.scalar(&extras[0], Type::F32)?),
            SampleL | SampleLS => Level::Explicit(self.scalar(&extras[0], Type::F32)?),
            SampleCLz | SampleCLzS => Level::Explicit(self.emitter.f32(0.0)),
            SampleD | SampleDClS => {
                let axes = sampling.texture.view.kind.dimensions();
                Level::Gradients(self.scalars(&extras[0], axes, Type::F32)?, self.scalars(&extras[1], axes, Type::F32)?)
            }
            Lod => {
                let levels = self.emitter.level_of_detail(&sampling)?;
                return self.write_padded(instruction, resource, &levels);
            }
            _ => {
                let texel = self.emitter.gather(&sampling, sampler.swizzle(0) as u32)?;
                return self.write_texel(instruction, resource, texel);
            }
        };
        let texel = self.emitter.sample(&sampling, level)?;
        self.write_texel(instruction, resource, texel)
    }

    /// Reads all operands but those that choose the level of detail.
    fn read_sampling(&mut self, instruction: &Instruction, operands: &SamplingOperands) -> Result<Sampling> {
        use Opcode::*;
        let opcode = instruction.opcode;
        let texture = self.handle(operands.resource)?;
        let sampler = self.handle(operands.sampler)?;
        let kind = texture.view.kind;
        let count = if opcode == Lod { kind.dimensions() } else { kind.coordinates() };
        let mut sampling = Sampling::new(texture, sampler, self.scalars(operands.coordinates, count, Type::F32)?);
        sampling.wants_status = instruction.wants_status();
        sampling.offsets = match operands.offsets {
            Some(offsets) => Some(self.scalars(offsets, 2, Type::U32)?),
            None => self.texel_offset(instruction),
        };
        if let SampleC | SampleCLz | SampleCLzS | SampleCClS | Gather4C | Gather4CS | Gather4PoC | Gather4PoCS = opcode
        {
            sampling.reference = Some(self.scalar(&operands.extras[0], Type::F32)?);
        }
        if let (SampleClS | SampleBClS | SampleDClS | SampleCClS, Some(clamp)) = (opcode, operands.extras.last()) {
            sampling.clamp = Some(self.scalar(clamp, Type::F32)?);
        }
        Ok(sampling)
    }

    /// The instructions on textures that take no sampler.
    pub(super) fn texture_access(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.opcode {
            Opcode::Resinfo => self.resinfo(instruction),
            Opcode::SampleInfo | Opcode::SamplePos => self.sample_pattern(instruction),
            Opcode::StoreUavTyped => self.store_texel(instruction.operands),
            _ => self.load_texel(instruction),
        }
    }

    fn texel_offset(&mut self, instruction: &Instruction) -> Option<[Value; 3]> {
        if instruction.texel_offset == [0; 3] {
            return None;
        }
        Some(instruction.texel_offset.map(|texels| self.emitter.u32(i32::from(texels) as u32)))
    }

    fn write_texel(&mut self, instruction: &Instruction, resource: &Operand, texel: Texel) -> Result<()> {
        let components = std::array::from_fn(|component| Lane::of(&self.emitter, texel.value, component));
        self.write_permuted(instruction, resource, components)?;
        self.write_status(instruction, texel.status)
    }

    pub(super) fn write_status(&mut self, instruction: &Instruction, status: Option<Value>) -> Result<()> {
        let Some(status) = status else { return Ok(()) };
        let is_mapped = self.emitter.is_fully_mapped(status);
        self.write_scalar(instruction, 1, is_mapped)
    }

    /// Writes scalars, which zeros fill up to four.
    fn write_padded(&mut self, instruction: &Instruction, resource: &Operand, scalars: &[Value]) -> Result<()> {
        let lane =
            |component| scalars.get(component).map_or(Lane::Bits(0), |&scalar| Lane::of(&self.emitter, scalar, 0));
        self.write_permuted(instruction, resource, std::array::from_fn(lane))
    }

    fn load_texel(&mut self, instruction: &Instruction) -> Result<()> {
        let sources = instruction.sources();
        let address = &sources[0];
        let resource = &sources[1];
        let handle = self.handle(resource)?;
        let kind = handle.view.kind;
        let coordinates: [Value; 4] = self.scalars(address, kind.coordinates(), Type::U32)?;
        let level = match sources.get(2) {
            Some(sample) => Some(self.scalar(sample, Type::U32)?),
            None if handle.view.class == Class::Uav || kind == ResourceKind::TypedBuffer || kind.is_multisampled() => {
                None
            }
            None => Some(self.source(address, Mask::W, Type::U32)?[0].scalar(&mut self.emitter, Type::U32)),
        };
        let offset = self.texel_offset(instruction);
        let offset = offset.as_ref().map_or(&[][..], |offset| offset);
        let texel = self.emitter.load_texel(&handle, &coordinates, level, offset, instruction.wants_status())?;
        self.write_texel(instruction, resource, texel)
    }

    fn store_texel(&mut self, operands: &[Operand]) -> Result<()> {
        let handle = self.handle(&operands[0])?;
        let coordinates: [Value; 4] = self.scalars(&operands[1], handle.view.kind.coordinates(), Type::U32)?;
        let texel = self.scalars(&operands[2], 4, handle.view.component)?;
        self.emitter.store_texel(&handle, &coordinates, None, texel)
    }

    fn resinfo(&mut self, instruction: &Instruction) -> Result<()> {
        let level = self.scalar(&instruction.operands[1], Type::U32)?;
        let resource = &instruction.operands[2];
        let handle = self.handle(resource)?;
        let [width, height, depth] = self.emitter.texture_size(&handle, level)?;
        let mut result = [width, height, depth, self.emitter.level_count(&handle)?];
        let form = instruction.field(field::RESULT_FORM);
        if form != INTEGER_SIZES {
            result = result.map(|size| self.emitter.emit(Op::ConvertUToF, Type::F32, &[size]));
        }
        if form == RECIPROCAL_SIZES {
            let kind = handle.view.kind;
            let one = self.emitter.f32(1.0);
            // The numbers of layers and of levels stay as they are.
            let size_count = if kind.is_cube() { 2 } else { kind.dimensions() };
            for size in &mut result[..size_count] {
                *size = self.emitter.binary(Op::FDiv, one, *size);
            }
        }
        self.write_padded(instruction, resource, &result)
    }

    /// The number of samples of a texture or of the rasterizer, or the position of one.
    fn sample_pattern(&mut self, instruction: &Instruction) -> Result<()> {
        let resource = &instruction.operands[1];
        let count = if resource.file == File::Rasterizer {
            self.emitter.rasterizer_sample_count()
        } else {
            let handle = self.handle(resource)?;
            self.emitter.sample_count(&handle)?
        };
        if let Some(sample) = instruction.operands.get(2) {
            let sample = self.scalar(sample, Type::U32)?;
            let position = self.emitter.sample_position(count, sample);
            return self.write_padded(instruction, resource, &position);
        }
        let is_integer = instruction.flag(field::COUNTS_AS_INTEGER);
        let count = if is_integer { count } else { self.emitter.emit(Op::ConvertUToF, Type::F32, &[count]) };
        self.write_padded(instruction, resource, &[count])
    }
}
