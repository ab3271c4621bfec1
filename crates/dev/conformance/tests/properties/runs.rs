//! Builds compute shaders over one buffer of words, and runs them.

use std::sync::LazyLock;

use relume_device::{Device, Shader};
use relume_ir::spirv::{self, BuiltIn, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{Builder, Decoration, EntryPoint, Function, Member, Module, Symbol, Type, TypeKind, Value};
use relume_opt::{Level, Optimizer, Settings};
use relume_plan::{Outcome, Plan, Resource, Stage, Work};

/// The invocations of a workgroup: one subgroup on lavapipe.
pub const LANES: u32 = 8;

/// A module with a buffer of words at binding 0 of set 0.
pub struct Kernel {
    pub module: Module,
    pub globals: Globals,
}

#[derive(Clone, Copy)]
pub struct Globals {
    buffer: Value,
    invocation: Value,
}

impl Kernel {
    pub fn new() -> Self {
        let mut module = Module::default();
        let stride = module.attrs(&[Decoration::word(spirv::Decoration::ArrayStride, 4)]);
        let words = module.types.decorated(TypeKind::RuntimeArray { element: Type::U32 }, stride);
        let layout = module.attrs(&[
            Decoration::flag(spirv::Decoration::Block),
            Decoration::word(spirv::Decoration::Offset, 0).on_member(0),
        ]);
        let block = module.types.add_struct([Member { ty: words, name: Symbol::NONE }], layout);
        let place =
            [spirv::Decoration::DescriptorSet, spirv::Decoration::Binding].map(|kind| Decoration::word(kind, 0));
        let buffer = module.add_global(StorageClass::StorageBuffer, block, "words", &place);
        let ids = module.types.vector(Type::U32, 3);
        let invocation = module.add_global(
            StorageClass::Input,
            ids,
            "invocation",
            &[Decoration::built_in(BuiltIn::GlobalInvocationId)],
        );
        Self { module, globals: Globals { buffer, invocation } }
    }

    /// Adds a function as an entry point. The first is called `main`.
    pub fn add_entry_point(&mut self, function: Function) -> &mut EntryPoint {
        let count = self.module.entry_points.len();
        let name = self.module.symbols.add(&if count == 0 { "main".to_owned() } else { format!("main{count}") });
        let mut entry = EntryPoint::new(name, ExecutionModel::GLCompute, self.module.functions.push(function));
        entry.add_mode(ExecutionMode::LocalSize, &[LANES, 1, 1]);
        entry.interface = vec![self.globals.buffer, self.globals.invocation];
        self.module.entry_points.push_mut(entry)
    }
}

impl Globals {
    /// The index of the first of the `count` words that belong to this invocation.
    pub fn first_word(self, builder: &mut Builder, count: u32) -> Value {
        let ids = builder.load(self.invocation);
        let id = builder.extract(ids, 0);
        builder.binary_with(relume_ir::Op::IMul, id, count.into())
    }

    pub fn word(self, builder: &mut Builder, first: Value, offset: u32) -> Value {
        let indices = [builder.u32(0), builder.binary_with(relume_ir::Op::IAdd, first, offset.into())];
        builder.access_chain(self.buffer, &indices)
    }
}

pub fn optimized(module: &Module, level: Level) -> relume_ir::Result<Module> {
    let mut module = module.clone();
    let mut optimizer = Optimizer::default();
    optimizer.configure(Settings { level, has_checks: true, ..Settings::default() });
    optimizer.optimize(&mut module, &mut |_, _| {}).map(|()| module)
}

pub fn to_spirv(mut module: Module) -> Vec<u32> {
    let declarations = relume_ir::analysis::Declarations::of(&module);
    relume_spirv::declare_needs(&mut module, &declarations);
    relume_spirv::Writer::default().write(&module).unwrap()
}

fn plan(words: &[u32], workgroups: u32) -> Plan {
    let mut plan = Plan::new(Work::Dispatch([workgroups, 1, 1]));
    let block = plan.add_block("words", bytemuck::cast_slice(words));
    plan.bind(0, 0, Resource::StorageBuffer(block));
    plan.subgroup_size = Some(LANES);
    plan
}

fn words_of(outcome: &Outcome) -> Vec<u32> {
    outcome.blocks[0].bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

/// The buffer after `main` ran on lavapipe.
pub fn on_vulkan(code: &[u32], words: &[u32], workgroups: u32) -> Vec<u32> {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().expect("run the tests with `cargo xtask test`"));
    let shader = Shader { stage: Stage::Compute, words: code, entry_point: "main" };
    words_of(&DEVICE.run(&plan(words, workgroups), &[shader]).unwrap())
}

/// The buffer after one workgroup of the first entry point ran in the interpreter.
pub fn on_interpreter(module: &Module, words: &[u32]) -> Result<Vec<u32>, String> {
    let settings = relume_interp::Settings { subgroup_size: LANES, ..Default::default() };
    let buffers = relume_interp::run_on_buffers(module, &[words], settings).map_err(|stop| stop.to_string())?;
    Ok(buffers.concat())
}
