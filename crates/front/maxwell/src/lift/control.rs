//! Blocks, guards and branches.

use relume_ir::{Block, Edge, Merge, Result, Source, Terminator, Type, Value};
use relume_lift::control::{demote_if, kill_if};
use relume_lift::floats::FloatMode;
use relume_target::Feature;

use super::Lifter;
use super::registers::Guarding;
use super::windows::reads_window;
use crate::Shader;
use crate::api::Stage;
use crate::decode::choices::{FlagTest, LodMode, WidePart};
use crate::decode::{Field as F, Guard, Instruction, Mnemonic, PT};
use crate::entry_point::denormal_mode;
use crate::request::Request;
use crate::walk::{Branch, Graph, Node, NodeId, is_never_true};

/// The most instructions in a row under one guard that select their results. More get an `if`.
const MAX_SELECTED: usize = 8;

/// Facts about the whole shader that decide how single instructions are lifted.
pub(super) struct Traits {
    /// Whether anything reads a flag other than the carry. Address arithmetic does not.
    pub reads_all_flags: bool,
    pub crosses_lanes: bool,
    /// Whether the shader makes generic addresses of shared or local memory.
    pub has_windows: bool,
    /// Whether a predicate tells a generic access where to go.
    pub has_routes: bool,
    /// Whether a discarded fragment may still have to serve its neighbours.
    needs_helpers: bool,
    /// Whether the host keeps denormals, so that an instruction which flushes them must do that itself.
    pub flushes_itself: bool,
}

impl Traits {
    pub fn of(graph: &Graph, shader: Shader) -> Self {
        use Mnemonic::*;
        let mut traits = Self {
            reads_all_flags: false,
            crosses_lanes: false,
            has_windows: false,
            has_routes: false,
            needs_helpers: quad_follows_discard(graph),
            flushes_itself: denormal_mode(graph, shader.target) == Some(FloatMode::PreserveDenormals),
        };
        let mut has_generic_access = false;
        for inst in graph.insts() {
            match inst.mnemonic() {
                ISET | ISETP => traits.reads_all_flags |= inst.is(F::X),
                IMNMX => traits.reads_all_flags |= inst.choice::<WidePart>(F::Part) != WidePart::None,
                P2R => traits.reads_all_flags |= inst.is(F::Flags),
                SHFL | VOTE => traits.crosses_lanes = true,
                LD | ST => {
                    has_generic_access = true;
                    traits.has_routes |= inst.get(F::Pg) != PT;
                }
                _ => traits.reads_all_flags |= inst.find(F::Test).is_some_and(|test| test != FlagTest::T as u32),
            }
        }
        traits.has_windows = has_generic_access && graph.insts().any(|inst| reads_window(inst, shader.program));
        // Every fragment must reach both ends of an interlock.
        traits.needs_helpers |= graph.nodes.iter().any(|node| node.interlock.is_some());
        traits
    }
}

fn quad_follows_discard(graph: &Graph) -> bool {
    use Mnemonic::*;
    let mut stack: Vec<&Node> = graph.nodes.iter().filter(|node| node.inst.mnemonic() == KIL).collect();
    let mut is_seen = vec![false; if stack.is_empty() { 0 } else { graph.nodes.len() }];
    while let Some(node) = stack.pop() {
        match node.inst.mnemonic() {
            TEXS | TMML | FSWZADD | SHFL => return true,
            IPA if node.inst.is(F::At) => return true,
            TEX if matches!(node.inst.choice(F::Lod), LodMode::Auto | LodMode::Lb | LodMode::Lba) => return true,
            _ => {}
        }
        for next in node.successors() {
            if !is_seen[next] {
                is_seen[next] = true;
                stack.push(&graph.nodes[next]);
            }
        }
    }
    false
}

/// Whether an instruction only computes, so that a guard can become a select of its results.
fn only_computes(inst: Instruction) -> bool {
    use Mnemonic::*;
    let has_address = [F::Size, F::Offset, F::OffsetWords, F::Addr].iter().any(|&field| inst.find(field).is_some());
    let is_texture = inst.find(F::Nodep).is_some() || inst.find(F::Clamp).is_some();
    inst.mnemonic() == LDC
        || !(has_address || is_texture || matches!(inst.mnemonic(), VOTE | SHFL | FSWZADD | BAR | MEMBAR | OUT | KIL))
}

fn may_write_predicate(inst: Instruction, predicate: u32) -> bool {
    [F::Pd, F::Pq].iter().any(|&field| inst.find(field) == Some(predicate))
        || inst.mnemonic() == Mnemonic::R2P
        || inst.is(F::PdInverted)
}

/// The `if` that consecutive instructions under one guard share.
struct GuardedRun {
    guard: Guard,
    end: Block,
}

struct Blocks {
    of_node: Vec<Option<Block>>,
    /// Where the stages end that have outputs to hand over.
    exit: Block,
    indirect_branches: Vec<(Instruction, Block)>,
}

impl Blocks {
    fn at(&self, node: NodeId) -> Block {
        self.of_node[node].expect("the walk marks the target of each branch")
    }
}

impl Lifter<'_> {
    /// Lifts all instructions. Gives the indirect branches.
    pub(super) fn graph(&mut self, graph: &Graph) -> Result<Vec<(Instruction, Block)>> {
        let of_node =
            graph.nodes.iter().map(|node| if node.starts_block { Some(self.add_block()) } else { None }).collect();
        let mut blocks = Blocks { of_node, exit: self.add_block(), indirect_branches: Vec::new() };
        self.jump(blocks.at(0));
        for (first, _) in graph.nodes.iter().enumerate().filter(|(_, node)| node.starts_block) {
            self.block = blocks.at(first);
            self.registers.start_block();
            self.basic_block(graph, first, &mut blocks).map_err(|error| self.inst.blame(error))?;
        }
        self.block = blocks.exit;
        self.epilogue();
        self.terminate(Terminator::Return(None));
        Ok(blocks.indirect_branches)
    }

    fn basic_block(&mut self, graph: &Graph, first: NodeId, blocks: &mut Blocks) -> Result<()> {
        let mut node = &graph.nodes[first];
        let mut run = None::<GuardedRun>;
        let mut join = None;
        loop {
            self.inst = node.inst;
            self.location = self.add_location(Source::Address(node.inst.address.into()));
            join = node.join.or(join);
            if node.branch.is_none() {
                self.guarded(&mut run, graph, node)?;
            }
            if let Some(end) = node.interlock {
                self.request(Request::Interlock(end), Type::VOID, &[]);
            }
            let Some(following) = graph.following(node) else { break };
            node = following;
        }
        if let Some(run) = run {
            self.end_if(run.end);
        }
        if let Some(join) = join {
            self.builder.function[self.builder.block].merge = Merge::Hint(blocks.at(join));
        }
        self.end_block(node, blocks)?;
        self.check_size()
    }

    /// Lifts the current instruction under its guard. One that only computes selects its results, unless it is the first
    /// of many. Others open an `if`, or join the one that is open.
    fn guarded(&mut self, run: &mut Option<GuardedRun>, graph: &Graph, node: &Node) -> Result<()> {
        let inst = self.inst;
        let guard = self.inst.guard();
        if let Some(ended) = run.take_if(|run| run.guard != guard) {
            self.end_if(ended.end);
        }
        match guard {
            Guard::NEVER => return Ok(()),
            Guard::ALWAYS => return self.instruction(),
            _ => {}
        }
        let mut write_condition = None;
        if run.is_none() {
            let condition = self.predicate(guard);
            let nodes = std::iter::successors(Some(node), |node| graph.following(node));
            let is_long = nodes.take_while(|node| node.inst.guard() == guard).nth(MAX_SELECTED).is_some();
            if only_computes(inst) && !is_long {
                write_condition = Some(condition);
            } else {
                *run = Some(GuardedRun { guard, end: self.begin_if(condition) });
            }
        }
        let keeps_predicate = !may_write_predicate(inst, guard.predicate);
        self.registers.guarding = Some(Guarding { guard, write_condition, keeps_predicate });
        self.instruction()?;
        self.registers.guarding = None;
        if !keeps_predicate && let Some(ended) = run.take() {
            self.end_if(ended.end);
        }
        Ok(())
    }

    /// The test of the flags that a branch or a discard has besides its guard.
    fn second_condition(&mut self) -> Result<Value> {
        match self.inst.find_choice(F::Test) {
            Some(test) => self.test_flags(test),
            None => Ok(self.bool(true)),
        }
    }

    fn end_block(&mut self, node: &Node, blocks: &mut Blocks) -> Result<()> {
        let next = node.next.map(|next| blocks.at(next));
        let Some(branch) = &node.branch else {
            self.jump(next.unwrap_or(blocks.exit));
            return Ok(());
        };
        let taken = match branch {
            Branch::To(target) => blocks.at(*target),
            Branch::Exit if !self.has_epilogue() => {
                let own_exit = self.add_block();
                self.function[own_exit].terminator = Terminator::Return(None);
                own_exit
            }
            Branch::Exit => blocks.exit,
            Branch::Table(entries) => self.switch_block(entries, blocks),
        };
        match next {
            Some(mut next) => {
                let guard = self.inst.guard();
                let predicate = self.predicate(guard);
                let test = self.second_condition()?;
                let condition = self.both(predicate, test);
                let taken = self.edge_under(guard, taken);
                if self.values.bits(test) == Some(1) {
                    next = self.edge_under(guard.opposite(), next);
                }
                self.branch(condition, taken, next);
            }
            None => self.jump(taken),
        }
        Ok(())
    }

    fn switch_block(&mut self, entries: &[(u32, NodeId)], blocks: &mut Blocks) -> Block {
        let selector = self.a();
        let block = self.add_block();
        let mut cases: Vec<(u64, Edge)> =
            entries.iter().map(|&(value, to)| (value.into(), blocks.at(to).into())).collect();
        // Until the table is known, the switch leads nowhere.
        let default = cases.pop().map_or_else(|| self.add_block().into(), |(_, edge)| edge);
        self.function[block].terminator = Terminator::switch(selector, default, cases);
        blocks.indirect_branches.push((self.inst, block));
        block
    }

    /// A fragment that goes on as a helper may never leave a loop, so it does that only where it is needed.
    pub(super) fn kil(&mut self) -> Result<()> {
        self.require_stage(Stage::Fragment)?;
        let test = self.inst.choice(F::Test);
        if is_never_true(test) {
            return Ok(());
        }
        let condition = self.second_condition()?;
        if self.traits.needs_helpers {
            self.shader
                .target
                .require(Feature::Demote, "a discard with derivatives behind it, or with an interlock")?;
            demote_if(self, condition);
        } else {
            kill_if(self, condition);
        }
        Ok(())
    }
}
