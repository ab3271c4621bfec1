//! Executes a plan.

use relume_ir::spirv::ExecutionModel;
use relume_ir::{EntryPoint, Module};
use relume_plan::{Outcome, Plan, Resource, Work};

use crate::dispatch::dispatch;
use crate::draw::draw;
use crate::machine::{Machine, Settings};
use crate::memory::{Bindings, Memory, little_endian};
use crate::program::Program;
use crate::stop::{Result, Stop};

/// Runs a dispatch of one compute shader, or a draw with its shaders in the order of the pipeline. The modules are
/// verified. The plan's subgroup size, if it has one, goes before that of the settings.
///
/// An undefined value that reaches a branch, an address, a buffer or a target stops the run.
pub fn run(plan: &Plan, shaders: &[(&Module, &EntryPoint)], settings: Settings) -> Result<Outcome> {
    plan.check().map_err(Stop::unsupported)?;
    if plan.textures.iter().any(|texture| texture.backing == relume_plan::Backing::Unmapped) {
        return Err(Stop::unsupported("the interpreter has no unmapped textures"));
    }
    let settings = Settings { subgroup_size: plan.subgroup_size.unwrap_or(settings.subgroup_size), ..settings };
    let prepare = |&(module, entry): &(_, _)| Program::new(module, entry, &plan.specialization);
    let programs = shaders.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    let mut machines = Vec::new();
    for program in &programs {
        let mut machine = Machine::new(program, settings)?;
        machine.bindings = Bindings::new(program, plan);
        machines.push(machine);
    }
    let mut memory = Memory::new(plan);
    let outcome = match (&plan.work, machines.as_mut_slice()) {
        (&Work::Dispatch(counts), [machine]) if machine.program.entry.model == ExecutionModel::GLCompute => {
            dispatch(machine, &mut memory, counts)?;
            memory.check_defined(machine.program)?;
            Outcome::default()
        }
        (Work::Draw(work), machines) => draw(work, machines, &mut memory)?,
        _ => return Err(Stop::unsupported("the interpreter runs one compute shader, or a draw")),
    };
    memory.blocks.truncate(plan.blocks.len());
    Ok(Outcome { blocks: memory.blocks, ..outcome })
}

/// Runs one workgroup of a module's first entry point, with these storage buffers at the bindings 0, 1 and so on of
/// set 0. Gives what the buffers hold afterwards.
pub fn run_on_buffers(module: &Module, buffers: &[&[u32]], settings: Settings) -> Result<Vec<Vec<u32>>> {
    let entry = module.entry_points.first().ok_or_else(|| Stop::unsupported("there is no entry point"))?;
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    for (binding, words) in (0..).zip(buffers) {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let range = plan.add_block(format!("binding {binding}"), bytes);
        plan.bind(0, binding, Resource::StorageBuffer(range));
    }
    let words = |bytes: &[u8]| bytes.chunks(size_of::<u32>()).map(|word| little_endian(word) as u32).collect();
    Ok(run(&plan, &[(module, entry)], settings)?.blocks.iter().map(|block| words(&block.bytes)).collect())
}
