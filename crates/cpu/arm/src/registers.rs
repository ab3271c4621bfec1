//! Where Arm's registers lie among the slots of the JIT's state.

use relume_jit::state::Register;

/// The general registers and the stack pointer are the last scalars, which are the cheapest to address.
const FIRST_GENERAL: u32 = Register::FREE_SCALARS - 32;

/// One more than the address that the exclusive monitor watches, or zero.
pub const MONITOR: Register = Register::scalar(0);
/// What the last exclusive load read.
pub const MONITORED: [Register; 2] = [Register::scalar(1), Register::scalar(2)];
pub const TPIDR: Register = Register::scalar(3);
pub const TPIDRRO: Register = Register::scalar(4);
/// AArch32's flags of a float comparison, in the stored form of the others, but for a later result.
pub const FLOAT_FLAGS: [Register; 3] = [Register::scalar(5), Register::scalar(6), Register::scalar(7)];
/// AArch32's four flags GE, each as a byte of ones or of zeros.
pub const GE: Register = Register::scalar(8);
/// AArch32's flag Q, as a 0 or a 1.
pub const OVERFLOWED: Register = Register::scalar(9);
pub const LINK: Register = x(30);
pub const SP: Register = x(31);
/// FPSR.QC is set if any bit of this vector is.
pub const SATURATED: Register = v(32);

/// Where the flags lie in the NZCV register.
pub const FLAGS_POSITION: u32 = 28;
/// Where Q and the four flags GE lie in AArch32's status register, and the mode in its low bits.
pub const Q_POSITION: u32 = 27;
pub const GE_POSITION: u32 = 16;
pub const USER_MODE: u32 = 0x10;

/// X0 to X30, and for 31 the stack pointer.
pub const fn x(number: u32) -> Register {
    Register::scalar(FIRST_GENERAL + number)
}

pub const fn v(number: u32) -> Register {
    Register::vector(number)
}
