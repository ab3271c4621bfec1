//! The frames in which the handlers of a 32-bit program run.

use std::ffi::c_int;

use bytemuck::{Pod, Zeroable};

use super::{AlternateStack, Delivery, Task};
use crate::host::Outcome;
use crate::start::{SignalReturn, THUMB};

const VFP_MAGIC: u32 = 0x5646_5001;
const VFP_BYTES: u32 = 288;
/// What a handler does not inherit of CPSR: the flags, the state of `IT`, and Thumb.
const CLEARED_FOR_HANDLER: u32 = 0xff00_fc20;

type Info = [c_int; 32];

/// The kernel's `ucontext_t`, and the room that follows it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Context {
    flags_and_link: [u32; 2],
    stack: [u32; 3],
    trap_and_error: [u32; 2],
    old_mask: u32,
    r: [u32; 15],
    pc: u32,
    cpsr: u32,
    fault_address: u32,
    mask: [u64; 16],
    vfp_header: [u32; 2],
    d: [u64; 32],
    fpscr: u32,
    reserved: [u32; 65],
}

/// Whether the first field of a `siginfo_t`'s union is a `long` or a pointer, and not two integers.
fn starts_with_long(info: &Info) -> bool {
    let [signal, _, code, ..] = *info;
    code > 0
        && matches!(signal, libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGTRAP | libc::SIGIO)
}

/// For each word of a 32-bit `siginfo_t` that counts, the word of the 64-bit one that it is.
fn info_words(info: &Info) -> &'static [usize] {
    if starts_with_long(info) { &[0, 1, 2, 4, 6] } else { &[0, 1, 2, 4, 5, 6, 8, 10] }
}

pub fn narrow_info(wide: Info) -> Info {
    let words = info_words(&wide);
    std::array::from_fn(|index| words.get(index).map_or(0, |&word| wide[word]))
}

pub fn widen_info(narrow: Info) -> Info {
    let mut wide = [0; _];
    for (&word, value) in info_words(&narrow).iter().zip(narrow) {
        wide[word] = value;
    }
    wide
}

impl Task {
    /// Only a handler with `SA_SIGINFO` has the information before its context.
    pub(super) fn push_frame32(&mut self, delivery: &Delivery) -> Outcome<()> {
        let Delivery { action, info, top, .. } = *delivery;
        let has_info = action.has(libc::SA_SIGINFO);
        let context = top.wrapping_sub(size_of::<Context>() as u64) & !7;
        let frame = if has_info { context.wrapping_sub(size_of::<Info>() as u64) } else { context };
        self.write(context, &self.context32(delivery))?;
        let r = self.cpu.x_mut();
        r[0] = info[0] as u64;
        if has_info {
            r[1] = frame;
            r[2] = context;
            self.write(frame, &narrow_info(info))?;
        }
        let kind = if has_info { SignalReturn::WithInfo } else { SignalReturn::Plain };
        self.cpu.x_mut()[14] = delivery.restorer().unwrap_or(self.process.start.signal_return(kind));
        self.cpu.set_sp(frame);
        // The low bit of the handler's address chooses the encoding.
        let encoding = if action.handler % 2 == 1 { THUMB } else { 0 };
        self.cpu.set_cpsr(self.cpu.cpsr() & !CLEARED_FOR_HANDLER | encoding);
        self.cpu.set_pc(action.handler & !1);
        Ok(())
    }

    fn context32(&self, delivery: &Delivery) -> Context {
        let cpu = &self.cpu;
        let AlternateStack { start, flags, size, .. } = delivery.stack;
        let mut context = Context {
            stack: [start as u32, flags as u32, size as u32],
            old_mask: delivery.mask as u32,
            r: std::array::from_fn(|number| cpu.x()[number] as u32),
            pc: cpu.pc() as u32,
            cpsr: cpu.cpsr(),
            fault_address: delivery.fault_address as u32,
            vfp_header: [VFP_MAGIC, VFP_BYTES],
            fpscr: cpu.fpscr(),
            ..Context::zeroed()
        };
        context.mask[0] = delivery.mask;
        context.d.copy_from_slice(bytemuck::cast_slice(&cpu.v()[..16]));
        context
    }

    /// Gives the alternate stack that the frame names.
    pub(super) fn pop_frame32(&mut self, has_info: bool) -> Outcome<AlternateStack> {
        let context: Context = self.read_frame(self.cpu.sp() + if has_info { size_of::<Info>() as u64 } else { 0 });
        self.update_mask(libc::SIG_SETMASK, context.mask[0])?;
        let cpu = &mut self.cpu;
        cpu.x_mut()[..15].copy_from_slice(&context.r.map(u64::from));
        bytemuck::cast_slice_mut(&mut cpu.v_mut()[..16]).copy_from_slice(&context.d);
        cpu.set_cpsr(context.cpsr);
        cpu.set_pc(context.pc.into());
        cpu.set_fpscr(context.fpscr);
        let [start, flags, size] = context.stack;
        Ok(AlternateStack { start: start.into(), flags: flags as c_int, padding: 0, size: size.into() })
    }
}
