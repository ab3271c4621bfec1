//! DXBC that is assembled here, translated, validated, and run on a Vulkan device.

mod arithmetic;
mod control;
mod device;
mod limits;
mod refusals;
mod resources;
mod stages;
