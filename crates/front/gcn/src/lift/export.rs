//! Exports, which become stores to the stage's outputs, and the kill that the last export of a pixel implies.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value};
use relume_target::Feature;

use super::Lifter;
use crate::api::{ColorFormat, ColorType, DepthExport, MiscExport, Stage};
use crate::decode::Opcode;
use crate::decode::operand::V0;
use crate::words::Words;

/// The bits of the instruction.
const COMPRESSED: u32 = 10;
pub const VALID_MASK: u32 = 12;

const DEPTH_TARGET: u32 = 8;
const NULL_TARGET: u32 = 9;
const FIRST_POSITION: u32 = 12;
const FIRST_PARAMETER: u32 = 32;

/// A variable, an element if that is an array, and the value that goes there.
type Store = (Value, Option<u32>, Value);

impl Lifter<'_> {
    pub(super) fn export(&mut self) -> Result<()> {
        let target = self.inst.field(9, 4);
        let stage = self.shader.state.stage;
        let stores = match (stage, target) {
            (_, NULL_TARGET) => Vec::new(),
            (Stage::Fragment, _) if self.inst.field(3, 0) == 0 => Vec::new(),
            (Stage::Fragment, ..DEPTH_TARGET) => self.export_color(target)?,
            (Stage::Fragment, DEPTH_TARGET) => self.export_depth()?,
            (Stage::Vertex, FIRST_POSITION..16) => self.export_position(target - FIRST_POSITION)?,
            (Stage::Vertex, FIRST_PARAMETER..) => {
                let value = self.exported_vector(Type::F32)?;
                vec![(self.interface.output(&mut self.b, "param", target - FIRST_PARAMETER, Type::F32), None, value)]
            }
            _ => return Err(Error::new(ErrorKind::Guest, format!("a {stage:?} shader has no export target {target}"))),
        };
        let mut exec = self.exec();
        if stage == Stage::Fragment && self.decides_survival() && self.b.values.bits(exec) != Some(1) {
            self.kill_unless(exec);
            exec = self.b.bool(true);
        }
        let stored = self.b.only_if(exec, Type::VOID, |b| {
            for (variable, element, value) in stores {
                let element = element.map(|element| b.u32(element));
                let pointer = b.access_chain(variable, element.as_slice());
                b.store(pointer, value);
            }
            Ok(None)
        });
        stored.map(drop)
    }

    fn decides_survival(&self) -> bool {
        let mut later = self.shader.program.instructions[self.index + 1..self.run_end].iter();
        self.shader.state.kill_enable
            && self.inst.flag(VALID_MASK)
            && !later.any(|inst| inst.opcode == Opcode::exp && inst.flag(VALID_MASK))
    }

    fn kill_unless(&mut self, survives: Value) {
        let is_killed = self.b.not(survives);
        let join = self.b.begin_if(is_killed);
        if self.shader.target.has(Feature::Demote) {
            self.b.effect(Op::DemoteToHelperInvocation, &[]);
            return self.b.end_if(join);
        }
        self.b.exit(Op::Kill, &[]);
        self.b.block = join;
    }

    /// One register of the export, or zero if it is disabled.
    fn exported(&mut self, index: u32, is_enabled: bool, ty: Type) -> Result<Value> {
        let register = V0 + self.inst.field(39 + 8 * index, 32 + 8 * index);
        let value = if is_enabled { self.untyped(register)? } else { self.b.u32(0) };
        Ok(self.b.bitcast(ty, value))
    }

    fn exported_channel(&mut self, channel: u32, ty: Type) -> Result<Value> {
        if self.inst.flag(COMPRESSED) {
            return Err(Error::unsupported("a compressed export needs a colour target with a 16-bit format"));
        }
        self.exported(channel, self.inst.flag(channel), ty)
    }

    fn exported_vector(&mut self, ty: Type) -> Result<Value> {
        let channels = (0..4).map(|channel| self.exported_channel(channel, ty)).collect::<Result<Vec<_>>>()?;
        Ok(self.b.vector(&channels))
    }

    fn export_color(&mut self, target: u32) -> Result<Vec<Store>> {
        use ColorFormat::*;
        let state = self.shader.state;
        let format = state.color_formats.get(target as usize).copied().unwrap_or(Zero);
        let ty = match (format, state.color_types.get(target as usize)) {
            (Zero, _) => return Ok(Vec::new()),
            (Uint16Abgr, _) | (R32 | Gr32 | Ar32 | Abgr32, Some(ColorType::Uint)) => Type::U32,
            (Sint16Abgr, _) | (R32 | Gr32 | Ar32 | Abgr32, Some(ColorType::Sint)) => Type::I32,
            _ => Type::F32,
        };
        let value = if self.inst.flag(COMPRESSED) && !matches!(format, R32 | Gr32 | Ar32 | Abgr32) {
            let low = self.exported(0, self.inst.field(1, 0) != 0, Type::U32)?;
            let high = self.exported(1, self.inst.field(3, 2) != 0, Type::U32)?;
            expand(&mut self.b, format, [low, high], ty)
        } else {
            self.exported_vector(ty)?
        };
        Ok(vec![(self.interface.output(&mut self.b, "color", target, ty), None, value)])
    }

    fn export_depth(&mut self) -> Result<Vec<Store>> {
        let channels = [
            (DepthExport::Depth, BuiltIn::FragDepth, Type::F32),
            (DepthExport::Stencil, BuiltIn::FragStencilRefEXT, Type::I32),
            (DepthExport::SampleMask, BuiltIn::SampleMask, Type::I32),
        ];
        let mut stores = Vec::new();
        for (channel, (export, built_in, ty)) in (0..).zip(channels) {
            if !self.shader.state.depth_exports.contains(&export) {
                continue;
            }
            if export == DepthExport::Stencil {
                self.shader.target.require(Feature::StencilExport, "exporting a stencil value")?;
            }
            let value = if self.inst.flag(COMPRESSED) && export != DepthExport::Depth {
                // Without depth there are 16 bits for each channel.
                let word = self.exported(channel / 2, true, Type::U32)?;
                let half = self.b.bit_field(word, channel % 2 * 16, 16, false);
                self.b.bitcast(ty, half)
            } else {
                self.exported_channel(channel, ty)?
            };
            let length = (export == DepthExport::SampleMask).then_some(1);
            stores.push((self.interface.built_in_output(&mut self.b, built_in, ty, length), length.map(|_| 0), value));
        }
        Ok(stores)
    }

    fn export_position(&mut self, index: u32) -> Result<Vec<Store>> {
        let state = self.shader.state;
        let distances = state.clip_distance_mask | state.cull_distance_mask;
        let present = [true, !state.misc_exports.is_empty(), distances & 0xf != 0, distances >> 4 != 0];
        match (0..4).filter(|&vector| present[vector as usize]).nth(index as usize) {
            Some(0) => {
                let value = self.exported_vector(Type::F32)?;
                let ty = self.b.ty(value);
                Ok(vec![(self.interface.built_in_output(&mut self.b, BuiltIn::Position, ty, None), None, value)])
            }
            Some(1) => self.export_miscellany(),
            Some(vector) => self.export_distances(4 * (vector - 2)),
            // The rasterizer ignores what the state does not enable.
            None => Ok(Vec::new()),
        }
    }

    /// The edge flag is left out, since Vulkan has none.
    fn export_miscellany(&mut self) -> Result<Vec<Store>> {
        let channels = [
            (MiscExport::PointSize, 0, BuiltIn::PointSize, Type::F32),
            (MiscExport::Layer, 2, BuiltIn::Layer, Type::I32),
            (MiscExport::Viewport, 3, BuiltIn::ViewportIndex, Type::I32),
        ];
        let enabled = &self.shader.state.misc_exports;
        let store = |(_, channel, built_in, ty)| {
            let value = self.exported_channel(channel, ty)?;
            Ok((self.interface.built_in_output(&mut self.b, built_in, ty, None), None, value))
        };
        channels.into_iter().filter(|(export, ..)| enabled.contains(export)).map(store).collect()
    }

    fn export_distances(&mut self, first: u32) -> Result<Vec<Store>> {
        let clip = self.shader.state.clip_distance_mask;
        let cull = self.shader.state.cull_distance_mask;
        let mut stores = Vec::new();
        // Clipping by a distance culls all that culling by it would.
        for (mask, built_in) in [(clip, BuiltIn::ClipDistance), (cull & !clip, BuiltIn::CullDistance)] {
            for distance in (first..first + 4).filter(|distance| mask >> distance & 1 == 1) {
                let value = self.exported_channel(distance - first, Type::F32)?;
                let array = self.interface.built_in_output(&mut self.b, built_in, Type::F32, Some(mask.count_ones()));
                stores.push((array, Some((mask & ((1 << distance) - 1)).count_ones()), value));
            }
        }
        Ok(stores)
    }
}

/// The four channels that two words of a 16-bit format hold.
fn expand(b: &mut Builder, format: ColorFormat, words: [Value; 2], ty: Type) -> Value {
    let unpack = match format {
        ColorFormat::Fp16Abgr => match words.map(|word| packed_halves(b, word)) {
            [Some([x, y]), Some([z, w])] => {
                let channels = b.vector(&[x, y, z, w]);
                return round_to_halves(b, channels);
            }
            _ => Op::UnpackHalf2x16,
        },
        ColorFormat::Unorm16Abgr => Op::UnpackUnorm2x16,
        ColorFormat::Snorm16Abgr => Op::UnpackSnorm2x16,
        _ => {
            let channels = [0, 1, 2, 3].map(|channel: u32| {
                let half = b.bit_field(words[channel as usize / 2], channel % 2 * 16, 16, ty == Type::I32);
                b.bitcast(ty, half)
            });
            return b.vector(&channels);
        }
    };
    let pair = b.types.vector(ty, 2);
    let all = b.types.vector(ty, 4);
    let pairs = words.map(|word| b.emit(unpack, pair, &[word]));
    b.emit(Op::CompositeConstruct, all, &pairs)
}

/// The floats that `v_cvt_pkrtz_f16_f32` made a word of, if that shows.
fn packed_halves(b: &mut Builder, word: Value) -> Option<[Value; 2]> {
    let (low, high) = match b.values.operands_of(word, Op::BitwiseOr) {
        Some([low, high]) => (low, high),
        None if b.values.op(word) == Op::ShiftLeftLogical => (b.u32(0), word),
        None if b.values.is_constant(word) => (b.and(word, 0xffff), b.and(word, 0xffff_0000)),
        None => (word, b.u32(0)),
    };
    let high = match b.values.operands_of(high, Op::ShiftLeftLogical) {
        Some([half, count]) if b.values.bits(count) == Some(16) => half,
        _ => b.values.bits(high).filter(|bits| bits & 0xffff == 0).map(|bits| b.u32(bits as u32 >> 16))?,
    };
    let mut source = |half| match b.values.operands_of(half, Op::PackHalfTowardZero) {
        Some([number]) => Some(number),
        None => b.values.bits(half).filter(|&bits| bits <= 0xffff).map(|_| b.unpack_half(half)),
    };
    Some([source(low)?, source(high)?])
}

/// Rounds four floats toward zero to values that halves hold, which is shorter than packing and unpacking each.
fn round_to_halves(b: &mut Builder, numbers: Value) -> Value {
    const LARGEST: f64 = 65504.0;
    const STEPS_PER_UNIT: f64 = (1 << 24) as f64;
    const SMALLEST_NORMAL: f64 = 1024.0 / STEPS_PER_UNIT;
    let ty = b.ty(numbers);
    let [lowest, largest, up, down, smallest, infinity] =
        [-LARGEST, LARGEST, STEPS_PER_UNIT, 1.0 / STEPS_PER_UNIT, SMALLEST_NORMAL, f64::INFINITY]
            .map(|x| b.float(ty, x));
    let words = b.types.vector(Type::U32, 4);
    let clamped = b.emit(Op::NClamp, ty, &[numbers, lowest, largest]);
    let bits = b.bitcast(words, clamped);
    let cut = b.binary_with(Op::BitwiseAnd, bits, 0xffff_e000);
    let normal = b.bitcast(ty, cut);
    let steps = b.binary(Op::FMul, numbers, up);
    let whole_steps = b.unary(Op::Trunc, steps);
    let magnitude = b.unary(Op::FAbs, numbers);
    let denormal = b.binary(Op::FMul, whole_steps, down);
    let is_denormal = b.compare(Op::FOrdLessThan, magnitude, smallest);
    let finite = b.select(is_denormal, denormal, normal);
    let is_finite = b.compare(Op::FOrdLessThan, magnitude, infinity);
    b.select(is_finite, finite, numbers)
}
