//! The JIT for Arm code. `include/relume_arm.h` is generated from these modules.

pub mod cpu;
pub mod machine;
pub mod memory;
pub mod options;
pub mod run;
pub mod status;
