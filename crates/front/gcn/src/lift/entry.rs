//! The registers at the start of each stage, and interpolation, which reads a pixel's inputs.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, ErrorKind, Op, PrivateOp, Result, Type, Value, ValueList};
use relume_lift::wave::Wave;

use super::Lifter;
use crate::api::{HardwareStage, PixelInput, SamplePoint, Stage};
use crate::decode::Opcode;
use crate::decode::operand::{EXEC, V0};
use crate::link::{Link, Ring};
use crate::private::Private;
use crate::shader::{Mode, WAVE_SIZE};
use crate::words::Words;

impl Lifter<'_> {
    /// The system registers that are not set here are zero: the primitive mask, the wave id and the scratch offset.
    pub(super) fn load_inputs(&mut self) -> Result<()> {
        let state = self.shader.state;
        for register in 0..state.user_data_count {
            let word = Private::UserData.emit(&mut self.builder, Type::U32, &[], &[register]);
            self.set_scalars(register, &[word])?;
        }
        self.load_ring_starts()?;
        let exec = match state.stage {
            Stage::Compute => self.compute_inputs()?,
            Stage::Fragment => self.pixel_inputs(),
            _ => {
                for (register, word) in (0..).zip(self.primitive_inputs()) {
                    self.registers.set_whole_vector(register, word);
                }
                self.builder.bool(true)
            }
        };
        let is_sparse = self.shader.mode == Mode::Sparse;
        let exec = if is_sparse { Private::Covered.emit(&mut self.builder, Type::BOOL, &[], &[]) } else { exec };
        self.set_mask(EXEC, exec)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: Type, component: u32) -> Value {
        Private::BuiltIn.emit(&mut self.builder, ty, &[], &[built_in as u32, component])
    }

    fn compute_inputs(&mut self) -> Result<Value> {
        let state = self.shader.state;
        let index = Wave::Index.read(&mut self.builder);
        let enabled = (0..3).filter(|&axis| state.workgroup_id_enable[axis as usize]);
        let mut system: Vec<_> = enabled.map(|axis| self.built_in(BuiltIn::WorkgroupId, Type::U32, axis)).collect();
        if state.workgroup_info_enable {
            let wave = Wave::Start.read(&mut self.builder);
            let is_first = self.builder.compare(Op::IEqual, wave, 0);
            let count = state.invocations().div_ceil(WAVE_SIZE);
            let rest = self.builder.choose(is_first, 1u32 << 31 | count, count);
            system.push(self.builder.or(wave, rest));
        }
        for (register, word) in (state.user_data_count..).zip(system) {
            self.set_scalars(register, &[word])?;
        }
        for (axis, size) in (0..state.thread_id_components).zip(state.workgroup_size) {
            let id =
                if size == 1 { self.builder.u32(0) } else { Wave::Id.emit(&mut self.builder, Type::U32, &[], &[axis]) };
            self.registers.set_whole_vector(axis, id);
        }
        // A kept wave is filled up with lanes that do not exist.
        let is_full = !self.shader.mode.is_full() || state.invocations().is_multiple_of(WAVE_SIZE);
        Ok(if is_full {
            self.builder.bool(true)
        } else {
            self.builder.compare(Op::ULessThan, index, state.invocations())
        })
    }

    /// The registers behind the user data that say where the wave's part of each ring starts.
    fn load_ring_starts(&mut self) -> Result<()> {
        use HardwareStage::*;
        let state = self.shader.state;
        let is_domain_off_chip = state.stage == Stage::Domain && state.off_chip;
        let rings: &[Option<Ring>] = match state.runs_as() {
            Some(Hs) if state.off_chip => &[Some(Ring::OffChip), Some(Ring::Factors)],
            Some(Hs) => &[Some(Ring::Factors)],
            Some(Vs) if is_domain_off_chip => &[None, Some(Ring::OffChip)],
            Some(Es) if is_domain_off_chip => &[Some(Ring::OffChip), None, Some(Ring::Vertices)],
            Some(Es) => &[Some(Ring::Vertices)],
            Some(Gs) => &[Some(Ring::Emitted)],
            _ => &[],
        };
        for (register, ring) in (state.user_data_count..).zip(rings) {
            if let Some(ring) = ring {
                let start = Link::RingStart.emit(&mut self.builder, Type::U32, &[], &[*ring as u32]);
                self.set_scalars(register, &[start])?;
            }
        }
        Ok(())
    }

    pub(super) fn mark_run_start(&mut self) {
        if self.shader.state.stage == Stage::Hull {
            Link::RunStart.emit(&mut self.builder, Type::VOID, &[], &[]);
        }
    }

    /// The vector registers of a stage before the rasterizer, from v0.
    fn primitive_inputs(&mut self) -> ValueList {
        let state = self.shader.state;
        let mut inputs = ValueList::new();
        match state.stage {
            _ if self.outputs.is_copied => inputs.push(self.input_vertex(0)),
            Stage::Hull => {
                let patch = Link::PatchInGroup.emit(&mut self.builder, Type::U32, &[], &[]);
                let point = self.built_in(BuiltIn::InvocationId, Type::U32, 0);
                let placed_point = self.builder.shl(point, 8);
                inputs.push(self.built_in(BuiltIn::PrimitiveId, Type::U32, 0));
                inputs.push(self.builder.or(placed_point, patch));
            }
            Stage::Domain => {
                inputs.extend([0, 1].map(|axis| self.built_in(BuiltIn::TessCoord, Type::F32, axis)));
                inputs.push(Link::PatchInGroup.emit(&mut self.builder, Type::U32, &[], &[]));
                inputs.push(self.built_in(BuiltIn::PrimitiveId, Type::U32, 0));
            }
            Stage::Geometry => {
                inputs.extend((0..6).map(|vertex| self.input_vertex(vertex)));
                inputs.insert(2, self.built_in(BuiltIn::PrimitiveId, Type::U32, 0));
                inputs.push(self.built_in(BuiltIn::InvocationId, Type::U32, 0));
            }
            _ => inputs.extend((0..state.input_vgprs).map(|register| self.vertex_input(register))),
        }
        inputs
    }

    fn input_vertex(&mut self, vertex: u32) -> Value {
        Link::InputVertex.emit(&mut self.builder, Type::U32, &[], &[vertex])
    }

    fn vertex_input(&mut self, register: u32) -> Value {
        let state = self.shader.state;
        let [first_rate, second_rate] = state.instance_step_rates;
        // LS has its number in the group in v1. The vertex is the first, which a rate of 0 says too.
        let is_local = state.runs_as() == Some(HardwareStage::Ls);
        let rates = if is_local { [1, 0, first_rate, 1] } else { [1, first_rate, second_rate, 1] };
        let rate = rates[register as usize];
        if rate == 0 {
            return self.builder.u32(0);
        }
        let (index, base) = match register {
            0 => (BuiltIn::VertexIndex, BuiltIn::BaseVertex),
            _ => (BuiltIn::InstanceIndex, BuiltIn::BaseInstance),
        };
        let mut word = self.built_in(index, Type::U32, 0);
        if !state.draws_start_at_zero {
            let base = self.built_in(base, Type::U32, 0);
            word = self.builder.binary(Op::ISub, word, base);
        }
        self.builder.binary(Op::UDiv, word, rate)
    }

    fn pixel_inputs(&mut self) -> Value {
        let state = self.shader.state;
        let mut register = 0;
        for (input, count) in PixelInput::LAYOUT.into_iter().filter(|(input, _)| state.input_layout.contains(input)) {
            if state.input_enable.contains(&input) {
                for component in 0..count {
                    let value = self.pixel_input(input, component);
                    self.registers.set_whole_vector(register + component, value);
                }
            }
            register += count;
        }
        if self.shader.program.helpers.start_idle { self.is_covered() } else { self.builder.bool(true) }
    }

    fn pixel_input(&mut self, input: PixelInput, component: u32) -> Value {
        use PixelInput::*;
        match input {
            PosX | PosY => {
                let axis = u32::from(input == PosY);
                let position = self.built_in(BuiltIn::FragCoord, Type::F32, axis);
                if self.shader.state.position_location != SamplePoint::Sample {
                    return position;
                }
                let within = self.built_in(BuiltIn::SamplePosition, Type::F32, axis);
                let corner = self.builder.unary(Op::Floor, position);
                self.builder.binary(Op::FAdd, corner, within)
            }
            PosZ => self.built_in(BuiltIn::FragCoord, Type::F32, 2),
            PosW => {
                let inverse = self.built_in(BuiltIn::FragCoord, Type::F32, 3);
                self.builder.binary(Op::FDiv, 1.0, inverse)
            }
            FrontFace => {
                let is_front = self.built_in(BuiltIn::FrontFacing, Type::BOOL, 0);
                if self.shader.state.front_face_all_bits {
                    self.builder.choose(is_front, 1, 0)
                } else {
                    self.builder.choose(is_front, 1.0, -1.0)
                }
            }
            Ancillary => Private::Ancillary.emit(&mut self.builder, Type::U32, &[], &[]),
            SampleCoverage => self.built_in(BuiltIn::SampleMask, Type::U32, 0),
            PosFixed => {
                let [x, y] = [0, 1].map(|axis| {
                    let position = self.built_in(BuiltIn::FragCoord, Type::F32, axis);
                    self.builder.emit(Op::ConvertFToU, Type::U32, &[position])
                });
                let y = self.builder.shl(y, 16);
                self.builder.or(x, y)
            }
            _ => Private::Barycentric.emit(&mut self.builder, Type::F32, &[], &[input as u32, component]),
        }
    }

    pub(super) fn interpolate(&mut self) -> Result<()> {
        let inst = self.inst;
        let state = self.shader.state;
        let attribute = inst.interpolated_attribute();
        let channel = inst.interpolated_channel();
        let source = inst.interpolation_source();
        if state.stage != Stage::Fragment || attribute as usize >= state.inputs.len() {
            return Err(Error::new(ErrorKind::Guest, format!("the stage has no attr{attribute}")));
        }
        let (private, registers): (_, &[u32]) = match inst.opcode {
            Opcode::v_interp_p1_f32 => (Private::InterpolateI, &[source]),
            Opcode::v_interp_p2_f32 => (Private::InterpolateJ, &[inst.destination(), source]),
            _ if source < 3 => (Private::Coefficient, &[]),
            _ => return Err(Error::malformed(format!("there is no parameter {source}"))),
        };
        let mut operands = ValueList::new();
        for register in registers {
            let value = self.untyped(V0 + register)?;
            operands.push(self.builder.bitcast(Type::F32, value));
        }
        if !operands.is_empty() {
            operands.push(self.exec());
        }
        let literals: &[u32] =
            if private == Private::Coefficient { &[attribute, channel, source] } else { &[attribute, channel] };
        let result = private.emit(&mut self.builder, Type::F32, &operands, literals);
        self.set_vectors(inst.destination(), &[result])
    }
}
