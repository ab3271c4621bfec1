//! Makes a graph reducible. A strongly connected component with several entries gets a new header, which switches
//! on a selector that every edge to an old entry sets. Then the cycles that avoid the header are treated alike.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Edge, Function, Initial, Module, Result, Terminator, Type, Variables};

use super::check_depth;

/// Blocks that are in no region any more, and those that this pass adds.
const NO_REGION: u32 = u32::MAX;

struct Reducer<'a> {
    function: &'a mut Function,
    /// The graph as it was. Only edges into entries change, and an entry is never looked at again.
    cfg: &'a Cfg,
    regions: Table<Block, u32>,
    region_count: u32,
}

pub(super) fn run(module: &mut Module, function: &mut Function, cfg: &Cfg, variables: &mut Variables) -> Result<()> {
    let mut reducer = Reducer { function, cfg, regions: Table::filled(cfg.block_count(), 0), region_count: 1 };
    let mut pending = vec![(cfg.order().to_vec(), 0)];
    while let Some((blocks, depth)) = pending.pop() {
        check_depth(depth)?;
        for mut component in reducer.components(&blocks) {
            let entries: Vec<Block> = component.iter().copied().filter(|&block| reducer.is_entry(block)).collect();
            if entries.len() > 1 {
                reducer.add_dispatcher(module, variables, &entries);
            }
            for &entry in entries.iter() {
                reducer.regions[entry] = NO_REGION;
            }
            component.retain(|&block| reducer.regions[block] != NO_REGION);
            pending.push((component, depth + 1));
        }
    }
    Ok(())
}

impl Reducer<'_> {
    fn region(&self, block: Block) -> u32 {
        self.regions.get(block).copied().unwrap_or(NO_REGION)
    }

    fn fresh_region(&mut self) -> u32 {
        self.region_count += 1;
        self.region_count - 1
    }

    /// The components with several blocks, by Kosaraju's algorithm. Each becomes a region of its own.
    fn components(&mut self, blocks: &[Block]) -> Vec<Vec<Block>> {
        let searched = self.fresh_region();
        let mut postorder = Vec::new();
        let mut components = Vec::new();
        for &root in blocks.iter() {
            self.search(root, searched, &mut postorder);
        }
        for &root in postorder.iter().rev() {
            if self.regions[root] == searched {
                components.push(self.flood_backward(root, searched));
            }
        }
        components.retain(|component| component.len() > 1);
        components
    }

    /// Moves what `root` reaches in its region to the region `searched`.
    fn search(&mut self, root: Block, searched: u32, postorder: &mut Vec<Block>) {
        let region = self.regions[root];
        if region == searched {
            return;
        }
        self.regions[root] = searched;
        let mut stack = vec![(root, 0)];
        while let Some((block, next)) = stack.pop() {
            let Some(&Edge { target, .. }) = self.function[block].terminator.edges().get(next) else {
                postorder.push(block);
                continue;
            };
            stack.push((block, next + 1));
            if self.region(target) == region {
                self.regions[target] = searched;
                stack.push((target, 0));
            }
        }
    }

    fn flood_backward(&mut self, root: Block, searched: u32) -> Vec<Block> {
        let region = self.fresh_region();
        let mut component = vec![root];
        let mut next = 0;
        self.regions[root] = region;
        while let Some(&block) = component.get(next) {
            next += 1;
            for predecessor in self.cfg.predecessors(block) {
                if self.regions[predecessor.block] == searched {
                    self.regions[predecessor.block] = region;
                    component.push(predecessor.block);
                }
            }
        }
        component
    }

    fn is_entry(&self, block: Block) -> bool {
        self.cfg.predecessors(block).iter().any(|predecessor| self.regions[predecessor.block] != self.regions[block])
    }

    fn add_dispatcher(&mut self, module: &mut Module, variables: &mut Variables, entries: &[Block]) {
        let dispatcher = self.function.add_block();
        let selector = variables.declare(Type::U32, Initial::Transient);
        let chosen = variables.read(&mut module.values, dispatcher, selector);
        let cases = (0..).zip(entries).skip(1).map(|(case, &entry)| (case, entry.into()));
        self.function[dispatcher].terminator = Terminator::switch(chosen, entries[0].into(), cases);
        for (case, &entry) in (0..).zip(entries) {
            for same_source in self.cfg.predecessors(entry).chunk_by(|one, other| one.block == other.block) {
                let setter = self.function.add_jump_block(dispatcher);
                variables.write(setter, selector, module.u32(case));
                for predecessor in same_source.iter() {
                    predecessor.edge_mut(self.function).target = setter;
                }
            }
        }
    }
}
