//! Calls: of the shader's own functions, and of operations, whose arguments are checked here.

use relume_ir::spirv::StorageClass;
use relume_ir::{EntityRef, Error, Op, Result, Type, Value, ValueList};
use relume_lift::memory::pointee as pointee_of;

use super::{Lifter, NOTHING, Slot, wrong_type};
use crate::dxil::opcode::Opcode;
use crate::dxil::program::{Definition, Instruction, Ty, TypeId, ValueId};

/// A call of an operation.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub opcode: Opcode,
    /// The arguments after the opcode.
    arguments: &'a [ValueId],
    pub result: TypeId,
    /// The members of the result that are extracted, one bit each.
    pub used: u8,
    /// Whether the residency status is among them, if this is a load.
    pub wants_status: bool,
}

impl Call<'_> {
    pub fn id(self, index: usize) -> Result<ValueId> {
        self.arguments
            .get(index)
            .copied()
            .ok_or_else(|| Error::malformed(format!("dx.op {:?} has too few arguments", self.opcode)))
    }

    pub fn unknown(self, what: &str, number: u32) -> Error {
        Error::malformed(format!("dx.op {:?} has no {what} {number}", self.opcode))
    }

    pub fn unsupported(self) -> Error {
        Error::unsupported(format!("dx.op {:?} ({}) is not supported", self.opcode, self.opcode as u32))
    }
}

impl<'a> Lifter<'a, '_> {
    pub(super) fn any_call(&mut self, instruction: &Instruction, callee: usize) -> Result<Slot> {
        let function = &self.program.functions[callee];
        let arguments = self.program.list(instruction.operands);
        let Some(number) = self.program.opcode(self.body, instruction) else {
            return self.function_call(callee, arguments);
        };
        let opcode =
            Opcode::from_number(number).ok_or_else(|| Error::unsupported(format!("dx.op {number} is unknown")))?;
        let used = instruction.result.map_or(0, |result| self.used_fields.of_result(result));
        let wants_status = self.used_fields.includes_status(used);
        self.operation(Call { opcode, arguments: &arguments[1..], result: function.result, used, wants_status })
    }

    /// A call of anything but an operation.
    fn function_call(&mut self, callee: usize, arguments: &[ValueId]) -> Result<Slot> {
        let name = self.program.text(self.program.functions[callee].name);
        if name.starts_with(b"llvm.dbg.") {
            self.name_subject(arguments);
            Ok(NOTHING)
        } else if name.starts_with(b"llvm.lifetime.") {
            Ok(NOTHING)
        } else {
            self.own_call(callee, arguments)
        }
    }

    /// HLSL copies arguments in and out, so a callee only ever sees pointers to local variables.
    fn own_call(&mut self, callee: usize, arguments: &[ValueId]) -> Result<Slot> {
        self.flush_outputs()?;
        let function = &self.program.functions[callee];
        let mut values = ValueList::new();
        let mut copies = Vec::new();
        for (&argument, &ty) in arguments.iter().zip(self.program.list(function.parameters)).take(u8::MAX.into()) {
            let Ty::Pointer { pointee, .. } = self.program.ty(ty)? else {
                values.push(self.value(argument)?);
                continue;
            };
            let ty = self.lift_type(pointee)?;
            let (original, _) = self.whole_object(argument, Some(ty))?;
            if self.storage_class(original) == Some(StorageClass::Function) {
                values.push(original);
                continue;
            }
            let copy = self.add_local(ty, None);
            self.copy(copy, original);
            values.push(copy);
            // The attributes of a hit cannot be written.
            if pointee_of(self, original).0 != StorageClass::HitAttributeKHR {
                copies.push((original, copy));
            }
        }
        let result = if matches!(self.program.ty(function.result)?, Ty::Void) {
            Type::VOID
        } else {
            self.lift_type(function.result)?
        };
        let id = self.state.function_id(self.emitter.builder.module, callee);
        let returned = self.emit_with(Op::FunctionCall, result, &values, &[id.index() as u32]);
        for (original, copy) in copies {
            self.copy(original, copy);
        }
        Ok(returned.into())
    }

    pub(super) fn copy(&mut self, to: Value, from: Value) {
        let value = self.load(from);
        self.store(to, value);
    }

    /// Hands an operation to the module that knows it.
    fn operation(&mut self, call: Call) -> Result<Slot> {
        use Opcode::*;
        let within = |first, last| (first..=last).contains(&call.opcode);
        match call.opcode {
            LoadInput | StoreOutput => self.stage_operation(call),
            _ if within(FAbs, Dot4) || within(BitcastI16toF16, LegacyDoubleToUInt32) => self.math(call),
            MakeDouble | SplitDouble | Dot2AddHalf | Dot4AddI8Packed | Dot4AddU8Packed | Unpack4x8 | Pack4x8 => {
                self.math(call)
            }
            DerivCoarseX | DerivCoarseY | DerivFineX | DerivFineY => self.math(call),
            CreateHandle | CreateHandleForLib | CreateHandleFromBinding | CreateHandleFromHeap | AnnotateHandle => {
                self.handle_operation(call)
            }
            CBufferLoad | CBufferLoadLegacy | BufferLoad | BufferStore | RawBufferLoad | RawBufferStore => {
                self.buffer_operation(call)
            }
            BufferUpdateCounter | AtomicBinOp | AtomicCompareExchange => self.buffer_operation(call),
            _ if within(Sample, RenderTargetGetSampleCount) || within(TextureGatherRaw, TextureStoreSample) => {
                self.texture_operation(call)
            }
            _ if within(WriteSamplerFeedback, WriteSamplerFeedbackGrad) => self.feedback_operation(call),
            CalculateLOD | SampleCmpGrad | SampleCmpBias => self.texture_operation(call),
            _ if within(WaveIsFirstLane, QuadOp) || within(WaveMatch, WaveMultiPrefixBitCount) => {
                self.wave_operation(call)
            }
            WaveAllBitCount | WavePrefixBitCount | IsHelperLane | QuadVote => self.wave_operation(call),
            _ if within(InstanceID, PrimitiveIndex) || call.opcode == GeometryIndex => self.ray_operation(call),
            _ if within(AllocateRayQuery, RayQueryCommittedInstanceContributionToHitGroupIndex) => {
                self.query_operation(call)
            }
            AllocateRayQuery2 => self.query_operation(call),
            _ => self.stage_operation(call),
        }
    }

    /// An argument that must be a constant.
    pub(super) fn immediate(&self, call: Call, index: usize) -> Result<u32> {
        let not_constant =
            || Error::malformed(format!("argument {} of dx.op {:?} is not a constant", index + 1, call.opcode));
        self.literal(call.id(index)?).map(|bits| bits as u32).ok_or_else(not_constant)
    }

    /// A constant that picks one of several meanings.
    pub(super) fn choice<T: Copy>(&self, call: Call, index: usize, choices: &[T]) -> Result<T> {
        let number = self.immediate(call, index)?;
        choices.get(number as usize).copied().ok_or_else(|| call.unknown("mode or component", number))
    }

    pub(super) fn column(&self, call: Call, index: usize) -> Result<u32> {
        self.choice(call, index, &[0, 1, 2, 3])
    }

    pub(super) fn is_absent(&self, call: Call, index: usize) -> Result<bool> {
        Ok(matches!(self.program.value(Some(self.body), call.id(index)?)?.definition, Definition::Undef))
    }

    pub(super) fn scalar(&mut self, call: Call, index: usize) -> Result<Value> {
        let id = call.id(index)?;
        let value = self.value(id)?;
        match self.types.shape(self.ty(value)) {
            Some(shape) if shape.lanes == 1 => Ok(value),
            _ => Err(wrong_type(id)),
        }
    }

    /// `N` scalar arguments of one type.
    pub(super) fn scalars<const N: usize>(&mut self, call: Call, first: usize) -> Result<[Value; N]> {
        let mut values = [self.scalar(call, first)?; N];
        let ty = self.ty(values[0]);
        for (index, value) in values.iter_mut().enumerate().skip(1) {
            *value = self.typed(call, first + index, ty)?;
        }
        Ok(values)
    }

    pub(super) fn typed(&mut self, call: Call, index: usize, ty: Type) -> Result<Value> {
        let id = call.id(index)?;
        let value = self.value(id)?;
        if self.ty(value) == ty { Ok(value) } else { Err(wrong_type(id)) }
    }

    /// A 32-bit integer. One that is left out is 0.
    pub(super) fn word(&mut self, call: Call, index: usize) -> Result<Value> {
        let word = self.typed(call, index, Type::U32)?;
        Ok(if self.values.is_undef(word) { self.u32(0) } else { word })
    }

    pub(super) fn words<const N: usize>(&mut self, call: Call, first: usize) -> Result<[Value; N]> {
        let mut words = [self.word(call, first)?; N];
        for (index, word) in words.iter_mut().enumerate().skip(1) {
            *word = self.word(call, first + index)?;
        }
        Ok(words)
    }

    pub(super) fn floats<const N: usize>(&mut self, call: Call, first: usize) -> Result<[Value; N]> {
        self.typed(call, first, Type::F32)?;
        self.scalars(call, first)
    }

    /// The scalar type of the result, or of the first member of a result struct.
    pub(super) fn overload(&mut self, call: Call) -> Result<Type> {
        let source = match self.program.ty(call.result)? {
            Ty::Struct { members, .. } => self.program.list(members).first().copied().unwrap_or(u32::MAX),
            _ => call.result,
        };
        match self.program.ty(source)? {
            Ty::Int(_) | Ty::Float(_) => self.lift_type(source),
            _ => Err(Error::unsupported(format!("dx.op {:?} with a result that is not scalar", call.opcode))),
        }
    }
}
