//! Runs the workgroups of a compute shader, one after the other.

use relume_ir::spirv::BuiltIn;

use crate::cell::Cell;
use crate::machine::{Identity, Machine};
use crate::memory::Memory;
use crate::program::{Port, Slot};
use crate::stop::Result;

pub(crate) fn dispatch(machine: &mut Machine, memory: &mut Memory, counts: [u32; 3]) -> Result<()> {
    // The outer loops could take long to find that out.
    if counts.contains(&0) {
        return Ok(());
    }
    let [width, height, depth] = counts;
    for z in 0..depth {
        for y in 0..height {
            for x in 0..width {
                run_workgroup(machine, memory, [x, y, z], counts, |_| None)?;
            }
        }
    }
    Ok(())
}

/// Runs the workgroup with this id among these counts. `other` gives the inputs that do not follow from those.
pub(crate) fn run_workgroup(
    machine: &mut Machine,
    memory: &mut Memory,
    group: [u32; 3],
    counts: [u32; 3],
    other: impl Fn(&Port) -> Option<Cell>,
) -> Result<()> {
    let size @ [width, height, depth] = machine.program.workgroup_size;
    let local = |index: usize| [index as u32 % width, index as u32 / width % height, index as u32 / (width * height)];
    let global =
        |index| std::array::from_fn(|axis| group[axis].wrapping_mul(size[axis]).wrapping_add(local(index)[axis]));
    let input = |index: usize, port: &Port| {
        let Slot::BuiltIn(built_in, axis) = port.slot else { return other(port) };
        let numbers = match built_in {
            BuiltIn::NumWorkgroups => counts,
            BuiltIn::WorkgroupSize => size,
            BuiltIn::WorkgroupId => group,
            BuiltIn::LocalInvocationId => local(index),
            BuiltIn::GlobalInvocationId => global(index),
            BuiltIn::LocalInvocationIndex => [index as u32; 3],
            BuiltIn::DeviceIndex => [0; 3],
            _ => return other(port),
        };
        numbers.get(axis as usize).map(|&number| Cell::of(number.into()))
    };
    machine.run(memory, (width * height * depth) as usize, |index| (Identity::Compute(global(index)), false), input)
}
