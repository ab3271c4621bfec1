//! The frames in which the handlers of an AArch64 program run.

use std::ffi::c_int;
use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use super::{AlternateStack, Delivery, Task};
use crate::host::Outcome;
use crate::start::SignalReturn;

const FPSIMD_MAGIC: u32 = 0x4650_8001;

/// The kernel's `rt_sigframe`, and the frame record that it puts above.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame {
    info: [c_int; 32],
    /// Here starts the `ucontext_t`.
    flags_and_link: [u64; 2],
    stack: AlternateStack,
    mask: [u64; 17],
    fault_address: u64,
    x: [u64; 31],
    sp: u64,
    pc: u64,
    pstate: u64,
    padding: u64,
    fpsimd_header: [u32; 2],
    fpsr: u32,
    fpcr: u32,
    v: [u128; 32],
    reserved: [u8; 3568],
    record: [u64; 2],
}

impl Task {
    pub(super) fn push_frame64(&mut self, delivery: &Delivery) -> Outcome<()> {
        let address = delivery.top.wrapping_sub(size_of::<Frame>() as u64) & !(align_of::<Frame>() as u64 - 1);
        self.write(address, &self.frame64(delivery))?;
        let x = self.cpu.x_mut();
        x[..3].copy_from_slice(&[delivery.info[0] as u64, address, address + offset_of!(Frame, flags_and_link) as u64]);
        x[29] = address + offset_of!(Frame, record) as u64;
        x[30] = delivery.restorer().unwrap_or(self.process.start.signal_return(SignalReturn::WithInfo));
        self.cpu.set_sp(address);
        self.cpu.set_pc(delivery.action.handler);
        Ok(())
    }

    fn frame64(&self, delivery: &Delivery) -> Frame {
        let cpu = &self.cpu;
        Frame {
            info: delivery.info,
            stack: delivery.stack,
            mask: std::array::from_fn(|word| if word == 0 { delivery.mask } else { 0 }),
            fault_address: delivery.fault_address,
            x: *cpu.x(),
            sp: cpu.sp(),
            pc: cpu.pc(),
            pstate: cpu.nzcv().into(),
            fpsimd_header: [FPSIMD_MAGIC, (offset_of!(Frame, reserved) - offset_of!(Frame, fpsimd_header)) as u32],
            fpsr: cpu.fpsr(),
            fpcr: cpu.fpcr(),
            v: *cpu.v(),
            record: [cpu.x()[29], cpu.x()[30]],
            ..Frame::zeroed()
        }
    }

    /// Gives the alternate stack that the frame names.
    pub(super) fn pop_frame64(&mut self) -> Outcome<AlternateStack> {
        let frame: Frame = self.read_frame(self.cpu.sp());
        self.update_mask(libc::SIG_SETMASK, frame.mask[0])?;
        *self.cpu.x_mut() = frame.x;
        *self.cpu.v_mut() = frame.v;
        self.cpu.set_sp(frame.sp);
        self.cpu.set_pc(frame.pc);
        self.cpu.set_nzcv(frame.pstate as u32);
        self.cpu.set_fpsr(frame.fpsr);
        self.cpu.set_fpcr(frame.fpcr);
        Ok(frame.stack)
    }
}
