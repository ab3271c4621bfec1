//! SPIR-V output is valid, keeps the meaning of its input, and says all that it needs of a device.

mod cases;
mod debug_info;
mod features;
mod transforms;
mod versions;
