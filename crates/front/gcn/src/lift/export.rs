//! Exports, which become stores to the stage's outputs, and the kill that the last export of a pixel implies.

use relume_ir::spirv::{BuiltIn, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value};
use relume_lift::control::{demote_if, kill_if, only_if};
use relume_lift::stage::Varying;
use relume_target::Feature;

use super::Lifter;
use crate::api::{ColorFormat, ColorType, DepthExport, MiscExport, Stage};

use crate::decode::operand::V0;

/// The bit of the instruction.
const COMPRESSED: u32 = 10;

const DEPTH_TARGET: u32 = 8;
const NULL_TARGET: u32 = 9;
const FIRST_POSITION: u32 = 12;
const FIRST_PARAMETER: u32 = 32;

/// A value on its way to an output.
struct Store {
    variable: Value,
    /// The element, if the variable is an array.
    element: Option<u32>,
    value: Value,
}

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
                vec![self.location_store("param", target - FIRST_PARAMETER, value)]
            }
            _ => return Err(Error::new(ErrorKind::Guest, format!("a {stage:?} shader has no export target {target}"))),
        };
        let mut exec = self.exec();
        if stage == Stage::Fragment && self.decides_survival() && self.builder.values.bits(exec) != Some(1) {
            self.kill_unless(exec);
            exec = self.builder.bool(true);
        }
        only_if(&mut self.builder, exec, Type::VOID, |builder| {
            for Store { variable, element, value } in stores {
                let element = element.map(|element| builder.u32(element));
                let pointer = builder.access_chain(variable, element.as_slice());
                builder.store(pointer, value);
            }
            Ok(None)
        })?;
        Ok(())
    }

    /// The store of a vector to the output at a location, which is declared at its first export.
    fn location_store(&mut self, name: &str, location: u32, value: Value) -> Store {
        if let Some(&(_, variable)) = self.outputs.iter().find(|&&(known, _)| known == location) {
            return Store { variable, element: None, value };
        }
        let varying = Varying::new(StorageClass::Output, location, self.builder.ty(value));
        let variable = varying.declare(&mut self.builder, &format!("{name}{location}"));
        self.outputs.push((location, variable));
        Store { variable, element: None, value }
    }

    fn built_in_store(&mut self, built_in: BuiltIn, value: Value) -> Store {
        let variable = self.interface.built_in(&mut self.builder, built_in, StorageClass::Output);
        let element = if built_in == BuiltIn::SampleMask { Some(0) } else { None };
        Store { variable, element, value }
    }

    /// Whether this is the last export of its run to say which pixels are valid, which the hardware goes by.
    fn decides_survival(&self) -> bool {
        let mut later = self.shader.program.instructions[self.index + 1..self.run_end].iter();
        self.shader.state.kill_enable && self.inst.has_valid_mask() && !later.any(|inst| inst.has_valid_mask())
    }

    fn kill_unless(&mut self, survives: Value) {
        let is_killed = self.builder.not(survives);
        if self.shader.target.has(Feature::Demote) {
            demote_if(&mut self.builder, is_killed);
        } else {
            kill_if(&mut self.builder, is_killed);
        }
    }

    /// One register of the export, or zero if it is disabled.
    fn exported(&mut self, index: u32, is_enabled: bool, ty: Type) -> Result<Value> {
        let register = V0 + self.inst.field(39 + 8 * index, 32 + 8 * index);
        let value = if is_enabled { self.untyped(register)? } else { self.builder.u32(0) };
        Ok(self.builder.bitcast(ty, value))
    }

    fn exported_channel(&mut self, channel: u32, ty: Type) -> Result<Value> {
        if self.inst.flag(COMPRESSED) {
            return Err(Error::unsupported("a compressed export needs a colour target with a 16-bit format"));
        }
        self.exported(channel, self.inst.flag(channel), ty)
    }

    fn exported_vector(&mut self, ty: Type) -> Result<Value> {
        let channels = (0..4).map(|channel| self.exported_channel(channel, ty)).collect::<Result<Vec<_>>>()?;
        Ok(self.builder.vector(&channels))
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
            expand(&mut self.builder, format, [low, high], ty)
        } else {
            self.exported_vector(ty)?
        };
        Ok(vec![self.location_store("color", target, value)])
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
                let half = self.builder.bit_field(word, channel % 2 * 16, 16, false);
                self.builder.bitcast(ty, half)
            } else {
                self.exported_channel(channel, ty)?
            };
            stores.push(self.built_in_store(built_in, value));
        }
        Ok(stores)
    }

    fn export_position(&mut self, index: u32) -> Result<Vec<Store>> {
        let state = self.shader.state;
        let distances = state.clip_distance_mask | state.cull_distance_mask;
        // Of the four vectors, those that the state enables are exported one after the other.
        let present = [true, !state.misc_exports.is_empty(), distances & 0xf != 0, distances >> 4 != 0];
        match (0..4).filter(|&vector| present[vector as usize]).nth(index as usize) {
            Some(0) => {
                let value = self.exported_vector(Type::F32)?;
                Ok(vec![self.built_in_store(BuiltIn::Position, value)])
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
        let mut stores = Vec::new();
        for (export, channel, built_in, ty) in channels {
            if self.shader.state.misc_exports.contains(&export) {
                let value = self.exported_channel(channel, ty)?;
                stores.push(self.built_in_store(built_in, value));
            }
        }
        Ok(stores)
    }

    fn export_distances(&mut self, first: u32) -> Result<Vec<Store>> {
        let clip = self.shader.state.clip_distance_mask;
        let cull = self.shader.state.cull_distance_mask;
        let mut stores = Vec::new();
        // Clipping by a distance culls all that culling by it would.
        for (mask, built_in) in [(clip, BuiltIn::ClipDistance), (cull & !clip, BuiltIn::CullDistance)] {
            for distance in (first..first + 4).filter(|distance| mask >> distance & 1 == 1) {
                let value = self.exported_channel(distance - first, Type::F32)?;
                let ty = self.builder.array_type(Type::F32, mask.count_ones());
                let variable = self.interface.built_in_as(&mut self.builder, built_in, StorageClass::Output, ty);
                let lower_distances = mask & ((1 << distance) - 1);
                stores.push(Store { variable, element: Some(lower_distances.count_ones()), value });
            }
        }
        Ok(stores)
    }
}

/// The four channels that two words of a 16-bit format hold.
fn expand(builder: &mut Builder, format: ColorFormat, words: [Value; 2], ty: Type) -> Value {
    let unpack = match format {
        ColorFormat::Fp16Abgr => match words.map(|word| packed_halves(builder, word)) {
            [Some([x, y]), Some([z, w])] => {
                let channels = builder.vector(&[x, y, z, w]);
                return builder.unary(Op::TruncateToHalf, channels);
            }
            _ => Op::UnpackHalf2x16,
        },
        ColorFormat::Unorm16Abgr => Op::UnpackUnorm2x16,
        ColorFormat::Snorm16Abgr => Op::UnpackSnorm2x16,
        _ => {
            let channels = [0, 1, 2, 3].map(|channel: u32| {
                let half = builder.bit_field(words[channel as usize / 2], channel % 2 * 16, 16, ty == Type::I32);
                builder.bitcast(ty, half)
            });
            return builder.vector(&channels);
        }
    };
    let pair = builder.types.vector(ty, 2);
    let all = builder.types.vector(ty, 4);
    let pairs = words.map(|word| builder.emit(unpack, pair, &[word]));
    builder.emit(Op::CompositeConstruct, all, &pairs)
}

/// The floats that `v_cvt_pkrtz_f16_f32` made a word of, if that shows.
fn packed_halves(builder: &mut Builder, word: Value) -> Option<[Value; 2]> {
    let (low, high) = match builder.values.operands_of(word, Op::BitwiseOr) {
        Some([low, high]) => (low, high),
        None if builder.values.op(word) == Op::ShiftLeftLogical => (builder.u32(0), word),
        None if builder.values.is_constant(word) => (builder.and(word, 0xffff), builder.and(word, 0xffff_0000)),
        None => (word, builder.u32(0)),
    };
    let high = match builder.values.operands_of(high, Op::ShiftLeftLogical) {
        Some([half, count]) if builder.values.bits(count) == Some(16) => half,
        _ => builder.values.bits(high).filter(|bits| bits & 0xffff == 0).map(|bits| builder.u32(bits as u32 >> 16))?,
    };
    Some([source_of_half(builder, low)?, source_of_half(builder, high)?])
}

/// The float that the half in the low bits of a word was rounded from, or that a constant half is.
fn source_of_half(builder: &mut Builder, half: Value) -> Option<Value> {
    if let Some([number]) = builder.values.operands_of(half, Op::PackHalfTowardZero) {
        return Some(number);
    }
    if builder.values.bits(half)? <= 0xffff { Some(builder.unpack_half(half)) } else { None }
}
