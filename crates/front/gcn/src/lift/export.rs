//! Reads the registers of an export and hands them to the [outputs](crate::outputs). The last export of a pixel implies
//! its kill. A geometry shader sends messages instead.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, ErrorKind, Op, PrivateOp, Result, Type, Value};
use relume_lift::control::{demote_if, kill_if, only_if};
use relume_target::Feature;

use super::Lifter;
use crate::api::{ColorFormat, ColorType, DepthExport, HardwareStage, Stage};
use crate::decode::operand::V0;
use crate::decode::refused;
use crate::link::Link;
use crate::outputs::{FIRST_PARAMETER, FIRST_POSITION, POSITIONS_END, store_built_in};

const DEPTH_TARGET: u32 = 8;
const NULL_TARGET: u32 = 9;

/// What an export hands on.
enum Exported {
    Vertex([Value; 4]),
    Color(Value),
    BuiltIns(Vec<(BuiltIn, Value)>),
    Nothing,
}

impl Lifter<'_> {
    pub(super) fn export(&mut self) -> Result<()> {
        let target = self.inst.export_target();
        let shader = self.shader;
        let exported = self.read_export(target)?;
        let mut exec = self.exec();
        if shader.state.stage == Stage::Fragment && self.decides_survival() && self.builder.values.bits(exec) != Some(1)
        {
            self.kill_unless(exec);
            exec = self.builder.bool(true);
        }
        if let Exported::Vertex([x, y, z, w]) = exported
            && self.outputs.is_copied
        {
            Link::Export.emit(&mut self.builder, Type::VOID, &[exec, x, y, z, w], &[target]);
            return Ok(());
        }
        only_if(&mut self.builder, exec, Type::VOID, |builder| {
            match exported {
                Exported::Vertex(channels) => {
                    self.outputs.export_vertex(builder, shader, self.interface, target, channels)?
                }
                Exported::Color(color) => self.outputs.export_color(builder, shader.state, target, color)?,
                Exported::BuiltIns(values) => {
                    for (built_in, value) in values {
                        store_built_in(builder, self.interface, built_in, value);
                    }
                }
                Exported::Nothing => {}
            }
            Ok(None)
        })?;
        Ok(())
    }

    fn read_export(&mut self, target: u32) -> Result<Exported> {
        let state = self.shader.state;
        let feeds_rasterizer = state.runs_as() == Some(HardwareStage::Vs);
        match (state.stage, target) {
            (_, NULL_TARGET) => Ok(Exported::Nothing),
            (Stage::Fragment, _) if self.inst.exported_channels() == 0 => Ok(Exported::Nothing),
            (Stage::Fragment, ..DEPTH_TARGET) => self.read_color(target),
            (Stage::Fragment, DEPTH_TARGET) => self.read_depth(),
            (_, FIRST_POSITION..POSITIONS_END | FIRST_PARAMETER..) if feeds_rasterizer => {
                Ok(Exported::Vertex(self.exported_channels(Type::F32)?))
            }
            (stage, _) => {
                let slot = state.runs_as().map(|slot| format!(" that runs as {slot:?}")).unwrap_or_default();
                Err(Error::new(ErrorKind::Guest, format!("a {stage:?} shader{slot} has no export target {target}")))
            }
        }
    }

    /// `s_sendmsg`, by which a geometry shader emits, cuts and ends.
    pub(super) fn send_message(&mut self) -> Result<()> {
        /// The kinds of message. The last one of a wave may emit and cut too.
        const GEOMETRY: u32 = 2;
        const GEOMETRY_DONE: u32 = 3;
        /// The bits that ask for an action.
        const CUTS: u32 = 4;
        const EMITS: u32 = 5;
        let inst = self.inst;
        let kind = inst.field(3, 0);
        let stream = inst.field(9, 8);
        let has_other_bits = inst.field(15, 10) != 0 || inst.field(7, 6) != 0;
        let is_for_geometry = matches!(kind, GEOMETRY | GEOMETRY_DONE) && !has_other_bits;
        if self.shader.state.stage != Stage::Geometry || !is_for_geometry {
            return Err(refused());
        }
        let exec = self.exec();
        for (bit, action) in [(EMITS, Link::Emit), (CUTS, Link::Cut)] {
            if inst.flag(bit) {
                action.emit(&mut self.builder, Type::VOID, &[exec], &[stream]);
            }
        }
        Ok(())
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
        let register = V0 + self.inst.exported_register(index);
        let value = if is_enabled { self.untyped(register)? } else { self.builder.u32(0) };
        Ok(self.builder.bitcast(ty, value))
    }

    fn exported_channel(&mut self, channel: u32, ty: Type) -> Result<Value> {
        if self.inst.is_compressed() {
            return Err(Error::unsupported("a compressed export needs a colour target with a 16-bit format"));
        }
        self.exported(channel, self.inst.exported_channels() >> channel & 1 == 1, ty)
    }

    fn exported_channels(&mut self, ty: Type) -> Result<[Value; 4]> {
        let [x, y, z, w] = [0, 1, 2, 3].map(|channel| self.exported_channel(channel, ty));
        Ok([x?, y?, z?, w?])
    }

    fn read_color(&mut self, target: u32) -> Result<Exported> {
        use ColorFormat::*;
        let state = self.shader.state;
        let format = state.color_formats.get(target as usize).copied().unwrap_or(Zero);
        let ty = match (format, state.color_types.get(target as usize)) {
            (Zero, _) => return Ok(Exported::Nothing),
            (Uint16Abgr, _) | (R32 | Gr32 | Ar32 | Abgr32, Some(ColorType::Uint)) => Type::U32,
            (Sint16Abgr, _) | (R32 | Gr32 | Ar32 | Abgr32, Some(ColorType::Sint)) => Type::I32,
            _ => Type::F32,
        };
        let value = if self.inst.is_compressed() && !matches!(format, R32 | Gr32 | Ar32 | Abgr32) {
            let low = self.exported(0, self.inst.exported_channels() & 0b0011 != 0, Type::U32)?;
            let high = self.exported(1, self.inst.exported_channels() & 0b1100 != 0, Type::U32)?;
            expand(&mut self.builder, format, [low, high], ty)
        } else {
            let channels = self.exported_channels(ty)?;
            self.builder.vector(&channels)
        };
        Ok(Exported::Color(value))
    }

    fn read_depth(&mut self) -> Result<Exported> {
        let channels = [
            (DepthExport::Depth, BuiltIn::FragDepth, Type::F32),
            (DepthExport::Stencil, BuiltIn::FragStencilRefEXT, Type::I32),
            (DepthExport::SampleMask, BuiltIn::SampleMask, Type::I32),
        ];
        let mut values = Vec::new();
        for (channel, (export, built_in, ty)) in (0..).zip(channels) {
            if !self.shader.state.depth_exports.contains(&export) {
                continue;
            }
            if export == DepthExport::Stencil {
                self.shader.target.require(Feature::StencilExport, "exporting a stencil value")?;
            }
            let value = if self.inst.is_compressed() && export != DepthExport::Depth {
                // Without depth there are 16 bits for each channel.
                let word = self.exported(channel / 2, true, Type::U32)?;
                let half = self.builder.bit_field(word, channel % 2 * 16, 16, false);
                self.builder.bitcast(ty, half)
            } else {
                self.exported_channel(channel, ty)?
            };
            values.push((built_in, value));
        }
        Ok(Exported::BuiltIns(values))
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
        _ => match builder.values.bits(high) {
            Some(bits) if bits & 0xffff == 0 => builder.u32(bits as u32 >> 16),
            _ => return None,
        },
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
