//! Any control-flow graph becomes valid structured SPIR-V that computes the same.
//!
//! The graphs have cycles with several entries, deep exits, switches, hints, and values and pointers that live across
//! everything. A model on the host gives the right result, so the test relies on no other part of relume.

use fastrand::Rng;
use relume_ir::analysis::Flow;
use relume_ir::{
    Block, Builder, Form, Function, Initial, Merge, Op, Symbol, Terminator, Type, Value, Variable, Variables,
};
use relume_opt::Level;

use crate::runs::{self, Kernel, LANES};

/// Register 0 is a hash of the path so far, and decides the branches.
const REGISTERS: usize = 4;
/// After this many blocks, each takes its first edge, which leads forward.
const FUEL: u32 = 60;
const MIXER: u32 = 0x9e37_79b1;
/// This many graphs share one run of spirv-val.
const BATCH: usize = 50;

struct Node {
    /// `registers[to] += registers[from] ^ hash`
    update: (usize, usize),
    targets: Vec<usize>,
    hint: Option<usize>,
}

fn random_graph(seed: u64) -> Vec<Node> {
    let mut rng = Rng::with_seed(seed);
    let largest = if seed.is_multiple_of(16) { 96 } else { 20 };
    let count = rng.usize(2..largest);
    let reach = rng.usize(2..=count);
    let backward = rng.f32() * 0.6;
    let node = |index: usize| {
        let edges = if index + 1 == count {
            0
        } else {
            [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 4, 6][rng.usize(usize::from(index < 2)..16)]
        };
        let target = |edge| match edge {
            1.. if index > 0 && rng.f32() < backward => rng.usize(index.saturating_sub(reach).max(1)..=index),
            _ => rng.usize(index + 1..count.min(index + 1 + reach)),
        };
        let targets = (0..edges).map(target).collect();
        Node {
            update: (rng.usize(1..REGISTERS), rng.usize(..REGISTERS)),
            targets,
            hint: (rng.u8(..4) == 0).then(|| rng.usize(..count)),
        }
    };
    (0..count).map(node).collect()
}

fn model(graph: &[Node], registers: &mut [u32]) {
    let mut at = Some(0);
    let mut steps = 0;
    while let Some(index) = at {
        let Node { update: (to, from), targets, .. } = &graph[index];
        registers[0] = (registers[0] ^ index as u32).wrapping_mul(MIXER).wrapping_add(1);
        registers[*to] = registers[*to].wrapping_add(registers[*from] ^ registers[0]);
        steps += 1;
        let choice = if steps < FUEL { (registers[0] >> 16) as usize % targets.len().max(1) } else { 0 };
        at = targets.get(choice).copied();
    }
}

struct Lifter<'a> {
    builder: Builder<'a>,
    variables: Variables,
    registers: Vec<Variable>,
    steps: Variable,
}

impl Lifter<'_> {
    fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(&mut self.builder.module.values, self.builder.block, variable)
    }

    fn update(&mut self, variable: Variable, change: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
        let old = self.read(variable);
        let new = change(&mut self.builder, old);
        self.variables.write(self.builder.block, variable, new);
        new
    }

    /// Gives the index of the edge to take.
    fn code(&mut self, index: usize, node: &Node) -> Value {
        let hash = self.update(self.registers[0], |builder, hash| {
            let steps = [(Op::BitwiseXor, index as u32), (Op::IMul, MIXER), (Op::IAdd, 1)];
            steps.iter().fold(hash, |hash, &(op, bits)| builder.binary_with(op, hash, bits.into()))
        });
        let from = self.read(self.registers[node.update.1]);
        let mixed = self.builder.binary(Op::BitwiseXor, from, hash);
        self.update(self.registers[node.update.0], |builder, to| builder.binary(Op::IAdd, to, mixed));
        let steps = self.update(self.steps, |builder, steps| builder.binary_with(Op::IAdd, steps, 1));
        let builder = &mut self.builder;
        if index % 5 == 4 {
            // Its result is unused, but it makes the block convergent, which changes where the block goes.
            let subgroup = builder.u32(relume_ir::spirv::Scope::Subgroup as u32);
            builder.emit(Op::GroupNonUniformElect, Type::BOOL, &[subgroup]);
        }
        let high = builder.binary_with(Op::ShiftRightLogical, hash, 16);
        let zero = builder.u32(0);
        let choice = builder.binary_with(Op::UMod, high, node.targets.len().max(1) as u64);
        let has_fuel = builder.compare_with(Op::ULessThan, steps, FUEL.into());
        builder.select(has_fuel, choice, zero)
    }
}

fn add_graph(kernel: &mut Kernel, graph: &[Node]) {
    let mut function = Function::new(Symbol::NONE, Type::VOID, Form::Free);
    let mut variables = Variables::default();
    let globals = kernel.globals;
    let blocks: Vec<Block> = graph.iter().map(|_| function.add_block()).collect();
    let registers = (0..REGISTERS).map(|_| variables.declare(Type::U32, Initial::Undefined)).collect();
    let steps = variables.declare(Type::U32, Initial::Zero);
    let mut lifter =
        Lifter { builder: Builder::new(&mut kernel.module, &mut function, Block::ENTRY), variables, registers, steps };
    let first = globals.first_word(&mut lifter.builder, REGISTERS as u32);
    for offset in 0..REGISTERS {
        let pointer = globals.word(&mut lifter.builder, first, offset as u32);
        lifter.update(lifter.registers[offset], |builder, _| builder.load(pointer));
    }
    lifter.builder.jump(blocks[0]);
    let mut returns = Vec::new();
    for (index, node) in graph.iter().enumerate() {
        lifter.builder.block = blocks[index];
        lifter.builder.function[blocks[index]].merge = node.hint.map_or(Merge::None, |end| Merge::Hint(blocks[end]));
        let choice = lifter.code(index, node);
        let targets: Vec<Block> = node.targets.iter().map(|&target| blocks[target]).collect();
        if targets.is_empty() {
            returns.push((
                blocks[index],
                (0..REGISTERS).map(|register| lifter.read(lifter.registers[register])).collect::<Vec<_>>(),
            ));
        }
        branch(&mut lifter.builder, choice, &targets);
    }
    let Lifter { mut builder, mut variables, .. } = lifter;
    let flow = Flow::of(builder.function);
    for (block, results) in returns.into_iter().filter(|&(block, _)| flow.cfg.is_reachable(block)) {
        // Each result goes through a pointer that is made one dominator further up.
        let dominators = std::iter::successors(Some(block), |&block| flow.dominators.parent(block).or(Some(block)));
        for ((offset, result), dominator) in (0..).zip(results).zip(dominators) {
            builder.block = dominator;
            let pointer = globals.word(&mut builder, first, offset);
            builder.block = block;
            builder.store(pointer, result);
        }
    }
    variables.finish(&mut kernel.module, &mut function).unwrap();
    kernel.add_entry_point(function);
}

fn branch(builder: &mut Builder, choice: Value, targets: &[Block]) {
    match *targets {
        [] => builder.terminate(Terminator::Return(None)),
        [only] => builder.jump(only),
        [first, second] => {
            let is_first = builder.compare_with(Op::IEqual, choice, 0);
            builder.branch(is_first, first, second);
        }
        [first, ref rest @ ..] => builder.terminate(Terminator::switch(
            choice,
            first.into(),
            (1..).zip(rest.iter().map(|&target| target.into())),
        )),
    }
}

fn kernel_of(seeds: &[u64]) -> Kernel {
    let mut kernel = Kernel::new();
    seeds.iter().for_each(|&seed| add_graph(&mut kernel, &random_graph(seed)));
    kernel
}

fn inputs_and_results(seed: u64) -> (Vec<u32>, Vec<u32>) {
    let mut rng = Rng::with_seed(seed);
    let graph = random_graph(seed);
    let inputs: Vec<u32> = (0..LANES as usize * REGISTERS).map(|_| rng.u32(..)).collect();
    let mut results = inputs.clone();
    results.chunks_mut(REGISTERS).for_each(|registers| model(&graph, registers));
    (inputs, results)
}

#[test]
fn random_graphs_become_valid_spirv() {
    for batch in crate::seeds(500).collect::<Vec<_>>().chunks(BATCH) {
        for level in [Level::None, Level::Full] {
            let judge = |seeds: &[u64]| {
                let module = runs::optimized(&kernel_of(seeds).module, level).map_err(|error| error.to_string())?;
                relume_testkit::validate(&runs::to_spirv(module))
            };
            if let Err(complaint) = judge(batch) {
                let seed = batch.iter().find(|&&seed| judge(&[seed]).is_err());
                panic!("seed {seed:?} at {level:?}: {complaint}");
            }
        }
    }
}

#[test]
fn random_graphs_compute_the_same() {
    for seed in crate::seeds(300) {
        let free = kernel_of(&[seed]).module;
        let (inputs, results) = inputs_and_results(seed);
        for level in [Level::None, Level::Full] {
            let structured = runs::optimized(&free, level).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(runs::on_interpreter(&structured, &inputs).as_ref(), Ok(&results), "seed {seed} at {level:?}");
        }
    }
}

#[test]
fn a_sample_of_graphs_computes_the_same_on_lavapipe() {
    for seed in crate::seeds(300).skip(1).step_by(BATCH / 2) {
        let free = kernel_of(&[seed]).module;
        let (inputs, results) = inputs_and_results(seed);
        let code = runs::to_spirv(runs::optimized(&free, Level::Full).unwrap());
        assert_eq!(runs::on_vulkan(&code, &inputs, 1), results, "seed {seed}");
    }
}
