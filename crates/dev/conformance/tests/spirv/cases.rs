//! The SPIR-V cases give their expected values.

use relume_conformance::cases;

use relume::{Format, Options};
use relume_device::Device;
use relume_job::Backend;

#[test]
fn on_vulkan() {
    let device = Device::open().unwrap();
    cases::assert_all_right(Format::Spirv, Backend::Vulkan(&device), &Options::new(), None);
}

#[test]
fn in_the_interpreter() {
    cases::assert_all_right(Format::Spirv, Backend::Interpreter, &Options::new(), None);
}
