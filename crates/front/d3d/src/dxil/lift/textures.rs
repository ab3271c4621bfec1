//! Sampling, gathering, loading, storing and querying textures.

use relume_ir::{Result, Type, Value};

use super::calls::Call;
use super::{Lifter, NOTHING, Slot};
use crate::dxil::opcode::Opcode::*;
use crate::emit::{Handle, Level, Sampling, Texel, width};

/// The member of the dimensions that holds the number of levels or samples.
const COUNT_FIELD: u8 = 1 << 3;
/// The arguments of a sample that follow the texture, the sampler, the coordinates and the offsets.
const AFTER_OFFSETS: usize = 9;

impl Lifter<'_, '_> {
    pub(super) fn texture_operation(&mut self, call: Call) -> Result<Slot> {
        match call.opcode {
            // (handle, level or sample, three coordinates, three offsets)
            TextureLoad => {
                let handle = self.resource(call, 0)?;
                let level = self.word(call, 1)?;
                let coordinates = self.words::<3>(call, 2)?;
                let offsets = self.words::<3>(call, 5)?;
                let texel = self.load_texel(&handle, &coordinates, Some(level), &offsets, call.wants_status)?;
                self.texel_fields(call, texel)
            }
            // (handle, three coordinates, four values, a mask that is always full, and perhaps a sample)
            TextureStore | TextureStoreSample => {
                let handle = self.resource(call, 0)?;
                let coordinates = self.words::<3>(call, 1)?;
                let sample = if call.opcode == TextureStoreSample { Some(self.word(call, 9)?) } else { None };
                let values = self.texel_values(call, &handle, 4)?;
                self.store_texel(&handle, &coordinates, sample, values)?;
                Ok(NOTHING)
            }
            TextureGather | TextureGatherCmp | TextureGatherRaw => self.gather_operation(call),
            // (texture, sampler, three coordinates, is clamped)
            CalculateLOD => {
                let [x, y, z] = self.floats(call, 2)?;
                let sampling = Sampling::new(self.resource(call, 0)?, self.resource(call, 1)?, [x, y, z, z]);
                let [clamped, free] = self.level_of_detail(&sampling)?;
                let is_clamped = self.typed(call, 5, Type::BOOL)?;
                Ok(self.select(is_clamped, clamped, free).into())
            }
            CheckAccessFullyMapped => {
                let status = self.word(call, 0)?;
                Ok(self.is_fully_mapped(status).into())
            }
            GetDimensions => self.dimensions(call),
            RenderTargetGetSampleCount => Ok(self.rasterizer_sample_count().into()),
            RenderTargetGetSamplePosition => {
                let count = self.rasterizer_sample_count();
                let sample = self.word(call, 0)?;
                let position = self.sample_position(count, sample);
                Ok(self.fields(&position))
            }
            Texture2DMSGetSamplePosition => {
                let handle = self.resource(call, 0)?;
                let count = self.sample_count(&handle)?;
                let sample = self.word(call, 1)?;
                let position = self.sample_position(count, sample);
                Ok(self.fields(&position))
            }
            _ => self.sample_operation(call),
        }
    }

    /// Reads the first arguments of a sample or a gather: the texture, the sampler and four coordinates.
    fn sampling(&mut self, call: Call) -> Result<Sampling> {
        let sampling = Sampling::new(self.resource(call, 0)?, self.resource(call, 1)?, self.floats(call, 2)?);
        Ok(Sampling { wants_status: call.wants_status, ..sampling })
    }

    fn sample_operation(&mut self, call: Call) -> Result<Slot> {
        let mut sampling = Sampling { offsets: Some(self.words(call, 6)?), ..self.sampling(call)? };
        let compares =
            matches!(call.opcode, SampleCmp | SampleCmpLevelZero | SampleCmpLevel | SampleCmpGrad | SampleCmpBias);
        if compares {
            sampling.reference = Some(self.typed(call, AFTER_OFFSETS, Type::F32)?);
        }
        let next = AFTER_OFFSETS + usize::from(compares);
        let level = self.level_arguments(call, next, &mut sampling)?;

        let texel = self.sample(&sampling, level)?;
        self.texel_fields(call, texel)
    }

    /// The arguments are the map, the texture, the sampler, four coordinates, and those that choose the level.
    pub(super) fn feedback_operation(&mut self, call: Call) -> Result<Slot> {
        let mut sampling = Sampling::new(self.resource(call, 1)?, self.resource(call, 2)?, self.floats(call, 3)?);
        let map = self.resource(call, 0)?;
        let level = self.level_arguments(call, 7, &mut sampling)?;
        self.write_feedback(&map, &sampling, level)?;
        Ok(NOTHING)
    }

    /// Reads the arguments from `first` on, which choose the level of detail and may clamp it.
    fn level_arguments(&mut self, call: Call, first: usize, sampling: &mut Sampling) -> Result<Level> {
        let (level, clamp) = match call.opcode {
            Sample | SampleCmp | WriteSamplerFeedback => (Level::Implicit, first),
            SampleBias | SampleCmpBias | WriteSamplerFeedbackBias => {
                (Level::Bias(self.typed(call, first, Type::F32)?), first + 1)
            }
            SampleGrad | SampleCmpGrad | WriteSamplerFeedbackGrad => {
                (Level::Gradients(self.floats(call, first)?, self.floats(call, first + 3)?), first + 6)
            }
            SampleCmpLevelZero => return Ok(Level::Explicit(self.f32(0.0))),
            _ => return self.typed(call, first, Type::F32).map(Level::Explicit),
        };
        if !self.is_absent(call, clamp)? {
            sampling.clamp = Some(self.typed(call, clamp, Type::F32)?);
        }
        Ok(level)
    }

    /// Two offsets follow the coordinates, then the channel, and then the reference of a comparison.
    fn gather_operation(&mut self, call: Call) -> Result<Slot> {
        let [x, y] = self.words(call, 6)?;
        let mut sampling = Sampling { offsets: Some([x, y, y]), ..self.sampling(call)? };
        if call.opcode == TextureGatherCmp {
            sampling.reference = Some(self.typed(call, 9, Type::F32)?);
        }
        let channel = if call.opcode == TextureGather { self.column(call, 8)? } else { 0 };
        if call.opcode == TextureGatherRaw {
            sampling.texture.view.component = Type::U32;
        }
        let texel = self.gather(&sampling, channel)?;
        if self.overload(call)? != Type::U64 {
            return self.texel_fields(call, texel);
        }
        // A raw texel of 64 bits is two channels.
        let high = self.gather(&Sampling { wants_status: false, ..sampling }, 1)?;
        let [x, y, z, w] = [0, 1, 2, 3].map(|index| {
            let words = [texel, high].map(|half| self.texel_component(half, index, Type::U32));
            self.join(Type::U64, words)
        });
        let status = texel.status.unwrap_or_else(|| self.undef(Type::U32));
        Ok(self.fields(&[x, y, z, w, status]))
    }

    /// The result struct of a read. DXC reads a 64-bit texel as two words.
    pub(super) fn texel_fields(&mut self, call: Call, mut texel: Texel) -> Result<Slot> {
        let ty = self.overload(call)?;
        if self.bits_of(texel.value) == 64 && width(self.module, ty) == 32 {
            let wide = self.extract(texel.value, 0);
            let [low, high] = self.halves(wide);
            texel.value = self.vector(&[low, high, low, high]);
        }
        let mut fields = [self.undef(ty); 5];
        for index in (0..4).filter(|index| call.used >> index & 1 != 0) {
            fields[index as usize] = self.texel_component(texel, index, ty);
        }
        fields[4] = texel.status.unwrap_or_else(|| self.undef(Type::U32));
        Ok(self.fields(&fields))
    }

    /// The values of a store. DXC writes a 64-bit texel as two words.
    pub(super) fn texel_values(&mut self, call: Call, handle: &Handle, first: usize) -> Result<[Value; 4]> {
        let values = self.scalars(call, first)?;
        if width(self.module, handle.view.component) == 64 && self.ty(values[0]) == Type::U32 {
            return Ok([self.join(Type::U64, [values[0], values[1]]); 4]);
        }
        Ok(values)
    }

    fn dimensions(&mut self, call: Call) -> Result<Slot> {
        let handle = self.resource(call, 0)?;
        let level = self.word(call, 1)?;
        let kind = handle.view.kind;
        let mut fields = [self.u32(0); 4];
        if kind.is_buffer() {
            fields[0] = self.buffer_size(&handle)?;
            return Ok(self.fields(&fields));
        }
        if call.used & !COUNT_FIELD != 0 {
            [fields[0], fields[1], fields[2]] = self.texture_size(&handle, level)?;
        }
        if call.used & COUNT_FIELD != 0 {
            fields[3] = if kind.is_multisampled() { self.sample_count(&handle)? } else { self.level_count(&handle)? };
        }
        Ok(self.fields(&fields))
    }
}
