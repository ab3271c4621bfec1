//! Simplifies control flow, and keeps it structured.
//!
//! In order: [`branches`] folds constant conditions and dissolves constructs that nothing needs, [`flatten`] turns
//! small ifs into selects, [`chain`] joins nested tests, and [`blocks`] removes the jumps that remain.
//! None of them changes which lanes run a
//! convergent operation together. In the free form it only folds conditions.

mod blocks;
mod branches;
mod chain;
mod flatten;

use relume_ir::analysis::{Cfg, Constructs, Table};
use relume_ir::{Block, Edge, Form, Function, Module};

pub(crate) use flatten::FREE_SELECT_VERSION;

const MIN_COMPACTED_BLOCKS: usize = 32;

#[derive(Debug, Default)]
pub struct Reshaper {
    constructs: Constructs,
    nodes: Table<Block, Node>,
}

/// What the steps keep up to date about a block, so that one analysis serves them all.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The number of edges that lead here.
    incoming: u32,
    /// The header that names the block as its merge block or continue target.
    owner: Option<Block>,
    /// The block that this one was appended to.
    heir: Option<Block>,
}

/// The function while it is being edited.
struct Graph<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    cfg: &'a Cfg,
    constructs: &'a Constructs,
    nodes: &'a mut Table<Block, Node>,
    has_aliases: bool,
    /// Whether the module promises maximal reconvergence: lanes then stay apart exactly as its constructs say.
    is_maximal: bool,
}

impl Reshaper {
    /// Tells whether a branch went away, which may leave values to simplify or remove.
    pub fn run(&mut self, module: &mut Module, function: &mut Function, cfg: &mut Cfg, is_maximal: bool) -> bool {
        if function[Block::ENTRY].terminator.edges().is_empty() {
            return false;
        }
        self.analyse(function, cfg);
        let mut changed = branches::fold(module, function, cfg, &self.constructs);
        if changed {
            self.analyse(function, cfg);
        }
        if function.form == Form::Free {
            return changed;
        }
        if branches::dissolve(module, function, cfg, &self.constructs) {
            self.analyse(function, cfg);
            changed = true;
        }
        self.nodes.reset(function.blocks.len(), Node::default());
        for &block in cfg.layout() {
            self.nodes[block] = Node {
                incoming: cfg.predecessors(block).len() as u32,
                owner: self.constructs.owner(block),
                heir: None,
            };
        }
        let mut graph = Graph {
            module,
            function,
            cfg,
            constructs: &self.constructs,
            nodes: &mut self.nodes,
            has_aliases: false,
            is_maximal,
        };
        for &block in cfg.order().iter().rev() {
            changed |= graph.flatten(block);
        }
        for &block in cfg.order().iter() {
            changed |= graph.skip_empty_blocks(block);
        }
        for &block in cfg.order().iter().rev() {
            changed |= graph.chain_conditions(block);
        }
        for &block in cfg.order().iter() {
            graph.append_successors(block);
        }
        if graph.has_aliases {
            function.resolve_aliases(&mut module.values);
        }
        if function.blocks.len() >= MIN_COMPACTED_BLOCKS {
            compact(function, cfg);
        }
        changed
    }

    fn analyse(&mut self, function: &mut Function, cfg: &mut Cfg) {
        cfg.compute(function);
        cfg.prune(function);
        self.constructs.compute(function, cfg);
    }
}

/// Each later pass would step over the blocks that were emptied.
fn compact(function: &mut Function, cfg: &mut Cfg) {
    cfg.compute(function);
    if 2 * cfg.layout().len() <= function.blocks.len() {
        cfg.prune(function);
        cfg.compact(function);
    }
}

impl Graph<'_> {
    /// Whether one edge leads to the block, and no construct depends on it.
    fn is_plain(&self, block: Block) -> bool {
        self.nodes[block].incoming == 1 && self.nodes[block].owner.is_none()
    }

    /// Moves instructions from an arm of a branch to the end of its block.
    fn hoist(&mut self, header: Block, insts: Vec<relume_ir::Value>) {
        for &inst in &insts {
            if self.module.values.op(inst).is_marker() {
                crate::debug::speculate(self.module, inst, self.function[header].location);
            }
        }
        self.function[header].insts.extend(insts);
    }

    /// The edge of a block that does nothing but jump.
    fn forwarded_edge(&self, block: Block) -> Option<&Edge> {
        let data = &self.function[block];
        match &data.terminator {
            relume_ir::Terminator::Jump(edge) if data.parameters.is_empty() && self.module.code_size(data) == 0 => {
                Some(edge)
            }
            _ => None,
        }
    }

    /// Empties the target of the only edge to it, and gives what it held. Its parameters become the arguments.
    fn take_target(&mut self, edge: &Edge) -> relume_ir::BlockData {
        let data = std::mem::take(&mut self.function[edge.target]);
        for (&parameter, &argument) in data.parameters.iter().zip(&edge.arguments) {
            self.module.values.replace(parameter, argument);
            self.has_aliases = true;
        }
        self.nodes[edge.target].incoming = 0;
        data
    }
}
