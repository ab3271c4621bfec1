//! DXIL on lavapipe: the cases that DXC compiled, and small programs that the tests assemble themselves.

mod bindings;
mod bytecode;
mod compiled;
mod device;
mod floats;
mod games;
mod heaps;
mod limits;
mod operations;
mod rays;
mod refusals;
mod stages;
mod vendors;

use relume::{Format, Level, Options};
use relume_conformance::cases;
use relume_device::Device;
use relume_job::Backend;

#[test]
fn the_cases_are_right_on_vulkan() {
    let device = Device::open().unwrap();
    cases::assert_all_right(Format::Dxil, Backend::Vulkan(&device), &Options::new(), None);
}

#[test]
fn the_cases_are_right_without_the_optimizer() {
    cases::assert_all_right(Format::Dxil, Backend::Interpreter, &Options::new().with_level(Level::None), Some(32));
}
