//! The dominator tree, by the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators and Related
//! Problems", 2005). It is numbered in preorder, so a dominance query takes constant time.

use super::{Cfg, Table};
use crate::Block;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Block,
    depth: u32,
    /// The position in the preorder. The subtree is the next `size` positions.
    position: u32,
    size: u32,
    /// While numbering: where the next child goes.
    next_child: u32,
}

/// A block during the computation. All fields are positions in the depth-first search.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    ancestor: u32,
    label: u32,
    semi: u32,
    dominator: u32,
}

/// Which blocks lie on every path to which others. It knows only the reachable blocks.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Table<Block, Node>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    /// Computes the tree, reusing the buffers.
    pub fn compute(&mut self, cfg: &Cfg) {
        self.nodes.reset(cfg.block_count(), Node::default());
        self.find_semidominators(cfg);
        for index in 1..self.vertices.len() {
            let Vertex { semi, mut dominator, .. } = self.vertices[index];
            while dominator > semi {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[index].dominator = dominator;
            self.nodes[cfg.search_tree[index].0].parent = cfg.search_tree[dominator as usize].0;
        }
        self.number(cfg);
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        let vertex = |(own, &(_, parent))| Vertex { ancestor: parent, label: own, semi: own, dominator: parent };
        self.vertices.extend((0..).zip(&cfg.search_tree).map(vertex));
        for (index, &(block, parent)) in cfg.search_tree.iter().enumerate().skip(1).rev() {
            let mut semi = parent;
            for predecessor in cfg.predecessors(block) {
                semi = semi.min(self.lowest_label(cfg.discovery(predecessor.block), index as u32));
            }
            self.vertices[index].semi = semi;
            self.vertices[index].label = semi;
        }
    }

    /// The lowest semidominator on the path from `start` up through the vertices after `current`, which it compresses.
    fn lowest_label(&mut self, start: u32, current: u32) -> u32 {
        let mut top = start;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let above = self.vertices[top as usize];
            let vertex = &mut self.vertices[below as usize];
            vertex.label = vertex.label.min(above.label);
            vertex.ancestor = above.ancestor;
            top = below;
        }
        self.vertices[start as usize].label
    }

    fn number(&mut self, cfg: &Cfg) {
        for &block in cfg.order().iter().rev() {
            self.nodes[block].size += 1;
            if let Some(parent) = self.parent(block) {
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(cfg.order().len(), Block::ENTRY);
        self.nodes[Block::ENTRY].next_child = 1;
        for &block in &cfg.order()[1..] {
            let node = self.nodes[block];
            let parent = &mut self.nodes[node.parent];
            let position = parent.next_child;
            let depth = parent.depth + 1;
            parent.next_child += node.size;
            self.nodes[block] = Node { depth, position, next_child: position + 1, ..node };
            self.preorder[position as usize] = block;
        }
    }

    /// The immediate dominator. The entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        if block == Block::ENTRY { None } else { Some(self.nodes[block].parent) }
    }

    /// The distance from the entry in the tree.
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// The blocks in preorder, with siblings in the order of the graph. In a reducible graph every block comes after
    /// the sources of its forward edges.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The positions in the [`preorder`](Self::preorder) of the blocks that `block` dominates, itself first.
    #[inline]
    pub fn span(&self, block: Block) -> std::ops::Range<u32> {
        let node = &self.nodes[block];
        node.position..node.position + node.size
    }

    /// Whether every path to the reachable block `block` passes `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.span(dominator).contains(&self.nodes[block].position)
    }
}
