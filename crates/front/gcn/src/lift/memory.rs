//! Memory instructions gather their registers here. Binding gives them a meaning, once descriptors are known.

use relume_ir::{Error, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;
use smallvec::SmallVec;

use super::Lifter;
use crate::access::{Action, ImageAction};
use crate::decode::operand::{M0, V0};
use crate::decode::{Encoding, Opcode, ScalarOffset};
use crate::private::{Private, slot};

type Operands = SmallVec<[Value; 32]>;

impl Lifter<'_> {
    pub(super) fn scalar_load(&mut self) -> Result<()> {
        let inst = self.inst;
        let base = inst.base_register();
        let (private, mut operands) = match inst.row().number {
            0..8 => (Private::ScalarLoad, Operands::from_slice(&self.operands::<2>(base)?)),
            8..16 => (Private::ScalarBufferLoad, Operands::from_slice(&self.operands::<4>(base)?)),
            // Cache invalidation.
            _ => return Ok(()),
        };
        let mut fixed = 0;
        let mut computed = self.builder.u32(0);
        match inst.scalar_offset() {
            ScalarOffset::Bytes(bytes) => fixed = bytes,
            ScalarOffset::Register(register) => computed = self.operand(register)?,
        }
        operands.push(computed);
        let words: Operands = (0..inst.row().result)
            .map(|word| private.emit(&mut self.builder, Type::U32, &operands, &[fixed.wrapping_add(4 * word)]))
            .collect();
        self.set_scalars(inst.destination(), &words)
    }

    /// EXEC, and zero in every other slot before `end`.
    fn start_operands(&mut self, end: usize) -> Operands {
        let mut operands = Operands::from_elem(self.builder.u32(0), end);
        operands[slot::EXEC] = self.exec();
        operands
    }

    fn push_vectors(&mut self, operands: &mut Operands, first: u32, count: u32) -> Result<()> {
        for register in first..first + count {
            operands.push(self.operand(V0 + register)?);
        }
        Ok(())
    }

    pub(super) fn buffer(&mut self) -> Result<()> {
        let inst = self.inst;
        if inst.row().result == 0 {
            // Cache invalidation. The loads behind it are coherent.
            return Ok(());
        }
        let action = Action::of(inst)?;
        let address = V0 + inst.address_register();
        let data = inst.data_register();
        let has_index = inst.has_index() || inst.is_addr64();
        let has_offset = inst.has_offset() || inst.is_addr64();
        let mut operands = self.start_operands(slot::DATA);
        operands[slot::BUFFER].copy_from_slice(&self.operands::<4>(inst.descriptor_register())?);
        if has_index {
            operands[slot::INDEX] = self.operand(address)?;
        }
        if has_offset {
            operands[slot::OFFSET] = self.operand(address + u32::from(has_index))?;
        }
        operands[slot::SCALAR_OFFSET] = self.operand(inst.offset_operand())?;
        if action.writes() {
            self.push_vectors(&mut operands, data, inst.row().result)?;
        }
        if inst.loads_into_data_share() {
            return self.load_into_data_share(&operands, action);
        }
        self.access(&operands, action.writes(), data, action.results(inst.is_glc()))
    }

    /// Each lane's word goes to its own place after the address in M0.
    fn load_into_data_share(&mut self, operands: &[Value], action: Action) -> Result<()> {
        if action.results(false) != 1 {
            return Err(Error::malformed("only a load of one word can have the lds modifier"));
        }

        let m0 = self.operand(M0)?;
        let lane = Wave::Lane.read(&mut self.builder);
        let builder = &mut self.builder;
        let start = builder.and(m0, 0xffff);
        let distance = builder.shl(lane, 2);
        let start = builder.add(start, self.inst.fixed_offset());
        let address = builder.add(start, distance);
        let word = Private::Read.emit(builder, Type::U32, operands, &[self.index as u32]);
        Private::WriteDataShare.emit(builder, Type::VOID, &[operands[slot::EXEC], address, word], &[self.index as u32]);
        Ok(())
    }

    pub(super) fn flat(&mut self) -> Result<()> {
        let inst = self.inst;
        let action = Action::of(self.inst)?;
        if self.shader.program.uses.flat_scratch {
            return Err(Error::unsupported("a flat address cannot reach the scratch memory that this shader sets up"));
        }
        let mut operands = self.start_operands(slot::DATA);
        [operands[slot::INDEX], operands[slot::OFFSET]] = self.operands(V0 + inst.address_register())?;
        self.push_vectors(&mut operands, inst.data_register(), inst.row().sources[0])?;
        self.access(&operands, action.writes(), inst.result_register(), action.results(inst.is_glc()))
    }

    pub(super) fn data_share(&mut self) -> Result<()> {
        let inst = self.inst;
        let row = self.inst.row();
        match inst.opcode {
            Opcode::ds_nop => return Ok(()),
            Opcode::ds_swizzle_b32 => return self.swizzle(),
            _ => {}
        }
        let action = Action::of(inst)?;
        let mut operands = self.start_operands(slot::DATA);
        if row.operands.contains("addr") {
            operands[slot::OFFSET] = self.operand(V0 + inst.address_register())?;
        }
        operands[slot::SCALAR_OFFSET] = self.operand(M0)?;
        self.push_vectors(&mut operands, inst.data_register(), row.sources[0])?;
        self.push_vectors(&mut operands, inst.second_data_register(), row.sources[1])?;
        self.access(&operands, action.writes(), inst.result_register(), row.result)
    }

    pub(super) fn image(&mut self) -> Result<()> {
        let inst = self.inst;
        let action = ImageAction::of(self.inst)?;
        let image = inst.descriptor_register();
        let data = inst.data_register();
        let channels = inst.data_registers(inst.channel_mask().count_ones());
        let mut operands = self.start_operands(slot::IMAGE_DATA.start);
        if inst.is_r128() {
            operands[slot::IMAGE][..4].copy_from_slice(&self.operands::<4>(image)?);
        } else {
            operands[slot::IMAGE].copy_from_slice(&self.operands::<8>(image)?);
        }
        if action.has_sampler() {
            operands[slot::SAMPLER].copy_from_slice(&self.operands::<4>(inst.sampler_register())?);
        }
        if action.writes() {
            self.push_vectors(&mut operands, data, channels)?;
        }
        operands.resize(slot::IMAGE_DATA.end, self.builder.u32(0));
        // Only the descriptor tells how many of these are used.
        let address = inst.address_register();
        let most = action.address_words(3, 3);
        self.push_vectors(&mut operands, address, most.min(V0 - address))?;
        if inst.needs_quad() && self.shader.has_quads() {
            // A derivative takes the coordinates of the whole quad, so also what idle lanes have kept.
            let first = address + action.words_before_coordinates(0);
            for register in first..V0.min(first + 3) {
                let position = slot::IMAGE_DATA.end + (register - address) as usize;
                operands[position] = self.registers.in_all_lanes(&mut self.builder, register);
            }
        }
        operands.resize(slot::IMAGE_DATA.end + most as usize, self.builder.u32(0));
        self.access(&operands, action.writes(), data, action.results(inst))
    }

    fn access(&mut self, operands: &[Value], writes: bool, destination: u32, results: u32) -> Result<()> {
        let ty = if results == 0 { Type::VOID } else { self.builder.types.vector(Type::U32, results) };
        let private = if writes { Private::Write } else { Private::Read };
        let result = private.emit(&mut self.builder, ty, operands, &[self.index as u32]);
        let mut words: Operands = (0..results).map(|index| self.builder.extract(result, index)).collect();
        if self.inst.reports_status() {
            let is_image = self.inst.encoding == Encoding::Mimg;
            match (writes, self.shader.state.is_all_resident) {
                (true, true) => {}
                (true, false) => {
                    return Err(Error::unsupported("`tfe` on a write needs a state with `is_all_resident`"));
                }
                (false, true) if !is_image => words.push(self.builder.u32(0)),
                (false, _) => words.push(private.emit(&mut self.builder, Type::U32, operands, &[self.index as u32, 0])),
            }
        }
        self.set_vectors(destination, &words)
    }
}
