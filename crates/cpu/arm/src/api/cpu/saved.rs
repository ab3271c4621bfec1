//! A thread's registers as bytes, which an emulator may keep in a file.

use bytemuck::{Pod, Zeroable};
use relume_jit::Error;

use super::Cpu;

/// Each names its format's version.
const AARCH64_TAG: [u8; 16] = *b"relume aarch64 1";
const AARCH32_TAG: [u8; 16] = *b"relume aarch32 1";

/// All is little-endian, and in the architecture's own form.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Saved {
    tag: [u8; 16],
    v: [u128; 32],
    x: [u64; 31],
    sp: u64,
    pc: u64,
    tpidr: u64,
    tpidrro: u64,
    /// NZCV, or CPSR.
    status: u64,
    fpcr: u64,
    /// FPSR, or FPSCR.
    float_status: u64,
}

impl Cpu {
    fn tag(&self) -> [u8; 16] {
        if self.is_aarch32() { AARCH32_TAG } else { AARCH64_TAG }
    }

    /// All its registers. Later releases will still restore them.
    pub fn save(&self) -> Vec<u8> {
        let (status, float_status) =
            if self.is_aarch32() { (self.cpsr(), self.fpscr()) } else { (self.nzcv(), self.fpsr()) };
        let saved = Saved {
            tag: self.tag(),
            v: *self.v(),
            x: *self.x(),
            sp: self.sp(),
            pc: self.pc(),
            tpidr: self.tpidr(),
            tpidrro: self.tpidrro(),
            status: status.into(),
            fpcr: self.fpcr().into(),
            float_status: float_status.into(),
        };
        bytemuck::bytes_of(&saved).to_vec()
    }

    /// Takes the registers that a thread of the same architecture has saved, in any machine.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let saved: Saved = bytemuck::try_pod_read_unaligned(bytes).map_err(|_| Error::ForeignState)?;
        if saved.tag != self.tag() {
            return Err(Error::ForeignState);
        }
        *self.v_mut() = saved.v;
        *self.x_mut() = saved.x;
        self.set_sp(saved.sp);
        self.set_pc(saved.pc);
        self.set_tpidr(saved.tpidr);
        self.set_tpidrro(saved.tpidrro);
        self.set_cpsr(saved.status as u32);
        if self.is_aarch32() {
            self.set_fpscr(saved.float_status as u32);
        } else {
            self.set_fpcr(saved.fpcr as u32);
            self.set_fpsr(saved.float_status as u32);
        }
        Ok(())
    }
}
