//! The inputs and outputs of the graphics stages.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, Op, Result, Type, ValueList};

use super::Lifter;
use crate::api::Stage;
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
        let addresses = self.attribute_addresses();
        let words: ValueList =
            addresses.iter().map(|&address| self.request(request, Type::F32, &[address, vertex])).collect();
        self.set_run(F::D, &words);
    }

    pub(super) fn ast(&mut self) {
        let request = Request::StoreAttribute { is_patch: self.inst.is(F::Patch) };
        for (number, address) in (self.inst.get(F::Data)..).zip(self.attribute_addresses()) {
            let word = self.register(number);
            let value = self.bitcast(Type::F32, word);
            self.request(request, Type::VOID, &[address, value]);
        }
    }

    /// With the primitive in slot 0, the handle of a vertex is its number, and that of an attribute its address.
    pub(super) fn attribute_handle(&mut self) -> Result<()> {
        let inst = self.inst;
        if inst.mnemonic() == Mnemonic::ISBERD
            && (inst.choice::<StageBuffer>(F::Base) != StageBuffer::Map || inst.is(F::Out))
        {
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

    /// Hands over the outputs at the end of the shader.
    pub(super) fn epilogue(&mut self) {
        match self.stage() {
            Stage::Vertex | Stage::TessEval => {
                self.request(Request::Flush, Type::VOID, &[]);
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
        let others =
            [(header.writes_sample_mask(), Request::StoreSampleMask), (header.writes_depth(), Request::StoreDepth)];
        for (number, (is_written, request)) in (next..).zip(others) {
            if is_written {
                let word = self.register(number);
                self.request(request, Type::VOID, &[word]);
            }
        }
    }
}
