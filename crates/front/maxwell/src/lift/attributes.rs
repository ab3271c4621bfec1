//! The inputs and outputs of the graphics stages.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, Op, Result, Type, Value, ValueList};
use relume_lift::control::kill_if;

use super::Lifter;
use crate::api::{IntegerLocation, Stage};
use crate::decode::choices::{InterpolationMode, OutKind, PixelFact, SamplePoint, StageBuffer};
use crate::decode::{Field as F, Mnemonic, RZ};
use crate::header::{Header, attribute};
use crate::request::Request;

impl Lifter<'_> {
    fn attribute_addresses(&mut self) -> ValueList {
        let a = self.a();
        let first = self.inst.get(F::Addr) & !3;
        (0..=self.inst.get(F::Count)).map(|index| self.add(a, first + 4 * index)).collect()
    }

    pub(super) fn ald(&mut self) {
        let is_patch = self.inst.is(F::Patch);
        let is_output = self.inst.is(F::Out);
        let [mut vertex] = self.run(F::Vertex);
        // An output vertex is named by the lane that writes it.
        if is_output && self.stage() == Stage::TessControl && self.traits.crosses_lanes {
            let lane = self.lane();
            let own = self.built_in(BuiltIn::InvocationId, 0);
            let distance = self.binary(Op::ISub, vertex, lane);
            vertex = self.add(own, distance);
        }
        // An evaluation shader finds its coordinates among the outputs.
        let is_coordinate = self.stage() == Stage::TessEval && self.inst.get(F::Addr) & !7 == attribute::TESS_COORD;
        if is_patch || is_coordinate || is_output && self.stage() != Stage::TessControl {
            vertex = self.u32(0);
        }
        let request = Request::LoadAttribute { is_patch, is_output: is_output && !is_coordinate };
        let follows_a = !is_output && self.shader.program.vertex_a.is_some() && !self.is_in_vertex_a();
        let mut words = ValueList::new();
        for address in self.attribute_addresses() {
            let word = if follows_a {
                self.request(Request::TakeOver, Type::F32, &[address])
            } else {
                self.request(request, Type::F32, &[address, vertex])
            };
            words.push(word);
        }
        self.set_run(F::D, &words);
    }

    fn is_in_vertex_a(&self) -> bool {
        self.shader.program.vertex_a.is_some_and(|first| self.inst.address >= first.start)
    }

    pub(super) fn ast(&mut self) {
        let request = Request::StoreAttribute { is_patch: self.inst.is(F::Patch) };
        for (number, address) in (self.inst.get(F::Data)..).zip(self.attribute_addresses()) {
            let word = self.register(number);
            let value = self.bitcast(Type::F32, word);
            self.request(request, Type::VOID, &[address, value]);
            if self.is_in_vertex_a() {
                self.request(Request::HandOver, Type::VOID, &[address, value]);
            }
        }
    }

    /// With the primitive in slot 0, the handle of a vertex is its number, and that of an attribute its address.
    pub(super) fn attribute_handle(&mut self) -> Result<()> {
        let inst = self.inst;
        let reads_map = inst.choice::<StageBuffer>(F::Base) == StageBuffer::Map
            && [F::Out, F::Skew, F::Size].iter().all(|&field| !inst.is(field));
        if inst.mnemonic() == Mnemonic::ISBERD && !reads_map {
            return Err(Error::unsupported("only the map of the input vertices can be read"));
        }
        if self.destination(F::Pd).is_some() {
            return Err(Error::unsupported("testing whether an attribute exists is not supported"));
        }
        let a = self.a();
        let handle = self.add(a, inst.signed(F::Offset) as u32);
        self.set_d(handle);
        Ok(())
    }

    pub(super) fn ipa(&mut self) -> Result<()> {
        self.require_stage(Stage::Fragment)?;
        let inst = self.inst;
        let at = self.inst.choice(F::At);
        let mode = self.inst.choice(F::Mode);
        if self.destination(F::Ps).is_some() || inst.is(F::PsNot) {
            return Err(Error::unsupported("a second predicate is not supported"));
        }
        let index = if inst.is(F::Idx) { self.a() } else { self.u32(0) };
        let address = self.add(index, inst.get(F::Addr) & !3);
        let offset = if at == SamplePoint::Offset { self.c() } else { self.u32(0) };
        let mut value = self.request(Request::Interpolate { at, is_divided: false }, Type::F32, &[address, offset]);
        if matches!(mode, InterpolationMode::Multiply | InterpolationMode::Sc) && inst.get(F::B) != RZ {
            let b = self.float_operand(Type::F32, F::B);
            value = self.binary(Op::FMul, value, b);
        }
        self.set_float(value);
        Ok(())
    }

    pub(super) fn out(&mut self) -> Result<()> {
        self.require_stage(Stage::Geometry)?;
        if self.shader.program.header.is_passthrough() {
            return Err(Error::malformed("a passthrough shader emits no vertices of its own"));
        }
        let stream = self.b();
        let kind = self.inst.choice::<OutKind>(F::Kind);
        if kind != OutKind::Cut {
            self.request(Request::Flush, Type::VOID, &[]);
            self.request(Request::Emit, Type::VOID, &[stream]);
        }
        if kind != OutKind::Emit {
            self.request(Request::Cut, Type::VOID, &[stream]);
        }
        // The token that names the next vertex is never looked at.
        let token = self.u32(0);
        self.set_d(token);
        Ok(())
    }

    pub(super) fn pixld(&mut self) -> Result<()> {
        self.require_stage(Stage::Fragment)?;
        let value = match self.inst.choice(F::What) {
            PixelFact::Covmask if self.destination(F::Pd).is_none() => self.built_in(BuiltIn::SampleMask, 0),
            PixelFact::MyIndex if self.destination(F::Pd).is_none() => self.built_in(BuiltIn::SampleId, 0),
            fact => return Err(Error::unsupported(format!("this form of {fact:?} is not supported"))),
        };
        self.set_d(value);
        Ok(())
    }

    /// Whether the shader has something to do at its end.
    pub(super) fn has_epilogue(&self) -> bool {
        !matches!(self.stage(), Stage::Compute | Stage::Geometry) || self.shader.program.header.is_passthrough()
    }

    /// Hands over the outputs at the end of the shader.
    pub(super) fn epilogue(&mut self) {
        match self.stage() {
            Stage::Vertex | Stage::TessEval => {
                self.request(Request::Flush, Type::VOID, &[]);
            }
            Stage::Geometry if self.shader.program.header.is_passthrough() => {
                self.request(Request::PassVertices, Type::VOID, &[]);
            }
            Stage::Fragment => self.fragment_outputs(),
            _ => {}
        }
    }

    /// They are the registers from R0 on.
    fn fragment_outputs(&mut self) {
        let header = self.shader.program.header;
        let mut next = 0;
        for target in (0..Header::TARGET_COUNT).filter(|&target| header.target_mask(target) != 0) {
            let components = [0, 1, 2, 3].map(|index| match header.target_mask(target) >> index & 1 {
                0 => self.u32(0),
                _ => self.register(next + index),
            });
            self.request(Request::StoreTarget(target), Type::VOID, &components);
            next += 4;
        }
        if header.writes_depth() {
            let depth = self.register(next + 1);
            self.request(Request::StoreDepth, Type::VOID, &[depth]);
        }
        let mut coverage = if header.writes_sample_mask() { Some(self.register(next)) } else { None };

        // Neither step applies to a target of integers.
        let state = self.shader.state;
        let has_alpha = IntegerLocation::scalar_at(&state.integer_targets, 0) == Type::F32;
        if has_alpha && state.dithered_coverage_samples != 0 {
            let dithered = self.dithered_coverage();
            coverage = Some(coverage.map_or(dithered, |own| self.and(own, dithered)));
            let is_uncovered = self.compare_with(Op::IEqual, dithered, 0);
            kill_if(self, is_uncovered);
        }
        if let Some(coverage) = coverage {
            self.request(Request::StoreSampleMask, Type::VOID, &[coverage]);
        }
        if has_alpha && state.alpha_test.is_some() {
            let alpha = self.first_alpha();
            self.request(Request::TestAlpha, Type::VOID, &[alpha]);
        }
    }

    /// The alpha of target 0, or 1 if the shader writes none.
    fn first_alpha(&mut self) -> Value {
        const ALPHA: u32 = 3;
        if self.shader.program.header.target_mask(0) >> ALPHA == 0 {
            return self.f32(1.0);
        }
        let word = self.register(ALPHA);
        self.bitcast(Type::F32, word)
    }

    /// The samples that alpha covers. Each pixel of a square of four rounds their number at another threshold.
    fn dithered_coverage(&mut self) -> Value {
        /// The eighths that are added before rounding down, in four bits for each pixel.
        const PATTERN: u32 = 0x3751;
        let [x, y] = [0, 1].map(|axis| {
            let bits = self.built_in(BuiltIn::FragCoord, axis);
            let position = self.bitcast(Type::F32, bits);
            let pixel = self.emit(Op::ConvertFToU, Type::U32, &[position]);
            let parity = self.and(pixel, 1);
            self.shl(parity, 2 + axis)
        });
        let place = self.or(x, y);
        let pattern = self.shr(PATTERN, place);
        let eighths = self.and(pattern, 0xf);
        let eighths = self.emit(Op::ConvertUToF, Type::F32, &[eighths]);
        let threshold = self.binary(Op::FMul, eighths, 0.125);

        let alpha = self.first_alpha();
        let alpha = self.unary(Op::Saturate, alpha);
        let samples = self.shader.state.dithered_coverage_samples as f32;
        let share = self.binary(Op::FMul, alpha, samples);
        let raised = self.binary(Op::FAdd, share, threshold);
        let count = self.emit(Op::ConvertFToU, Type::U32, &[raised]);
        let beyond = self.shl(1, count);
        self.binary(Op::ISub, beyond, 1)
    }
}
