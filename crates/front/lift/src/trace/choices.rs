//! Tracing several words together through selects and block parameters.
//!
//! A list of words is split at its latest select or parameter until only origins are left. The selector mirrors
//! that graph with the numbers of the options, so the words themselves need not exist when the shader runs.

use relume_ir::{Block, Function, Inst, Module, Op, Type, Value, ValueList};
use relume_target::Origin;
use rustc_hash::FxHashMap;

use super::{Trace, Tracer};

/// The most resources that one access may choose between.
const MAX_OPTIONS: usize = 64;

/// What a list of words turned out to be. The numbers are those of other nodes.
enum Node {
    Option(usize),
    /// Registers that nothing wrote, on a path that does not use them.
    Unset,
    Select {
        model: Value,
        condition: Value,
        arms: [usize; 2],
    },
    Join {
        block: Block,
        arguments: Vec<usize>,
    },
}

#[derive(Default)]
struct Graph {
    lists: Vec<ValueList>,
    numbers: FxHashMap<ValueList, usize>,
    nodes: Vec<Node>,
    options: Vec<Vec<Origin>>,
}

impl Graph {
    fn number(&mut self, module: &Module, words: impl Iterator<Item = Value>) -> usize {
        let words: ValueList = words.map(|word| module.values.uncast(word)).collect();
        *self.numbers.entry(words).or_insert_with_key(|words| {
            self.lists.push(words.clone());
            self.lists.len() - 1
        })
    }

    fn option(&mut self, origins: Vec<Origin>) -> Option<Node> {
        if !self.nodes.is_empty() && origins.iter().all(|origin| *origin == Origin::Constant(0)) {
            return Some(Node::Unset);
        }
        if let Some(known) = self.options.iter().position(|known| *known == origins) {
            return Some(Node::Option(known));
        }
        if self.options.len() == MAX_OPTIONS {
            return None;
        }
        self.options.push(origins);
        Some(Node::Option(self.options.len() - 1))
    }
}

impl Tracer {
    /// Traces words that are chosen together, such as those of one descriptor. A choice of all zeros is left out,
    /// since that is what registers hold on a path that does not set them.
    pub fn trace(&mut self, module: &mut Module, function: &mut Function, words: &[Value]) -> Trace {
        if let Some(origins) = words.iter().map(|&word| self.origin(module, word)).collect() {
            return Trace::One(origins);
        }
        if let Some(known) = self.traces.get(words) {
            return known.clone();
        }
        let trace = match self.explore(module, words) {
            Some(mut graph) if graph.options.len() == 1 => Trace::One(graph.options.remove(0)),
            Some(graph) if graph.options.len() > 1 => {
                Trace::Choice { selector: self.mirror(module, function, &graph.nodes), options: graph.options }
            }
            _ => Trace::Untraceable,
        };
        self.traces.insert(words.into(), trace.clone());
        trace
    }

    fn explore(&mut self, module: &Module, words: &[Value]) -> Option<Graph> {
        let mut graph = Graph::default();
        graph.number(module, words.iter().copied());
        while let Some(words) = graph.lists.get(graph.nodes.len()).cloned() {
            self.fuel = self.fuel.checked_sub(1)?;
            let origins: Vec<_> = words.iter().map(|&word| self.origin(module, word)).collect();
            let open = words.iter().zip(&origins).filter(|(_, origin)| origin.is_none());
            let node = match open.map(|(&word, _)| word).max_by_key(|&word| self.sites.get(word).copied()) {
                Some(latest) => self.split(module, &mut graph, &words, latest)?,
                None => graph.option(origins.into_iter().flatten().collect())?,
            };
            graph.nodes.push(node);
        }
        Some(graph)
    }

    /// Splits a list of words at the select or the parameter among them that is defined last.
    fn split(&self, module: &Module, graph: &mut Graph, words: &[Value], latest: Value) -> Option<Node> {
        let select = |word| module.values.operands_of::<3>(word, Op::Select);
        if let Some([condition, ..]) = select(latest) {
            let arm = |word, slot: usize| select(word).filter(|ids| ids[0] == condition).map_or(word, |ids| ids[slot]);
            let arms = [1, 2].map(|slot| graph.number(module, words.iter().map(|&word| arm(word, slot))));
            return Some(Node::Select { model: latest, condition, arms });
        }
        let count = self.incoming.get(&latest)?.len();
        let block = self.sites[latest].block;
        let argument = |word, slot: usize| match self.incoming.get(&word) {
            Some(arguments) if self.sites[word].block == block => arguments[slot],
            _ => word,
        };
        let arguments = (0..count).map(|slot| graph.number(module, words.iter().map(|&word| argument(word, slot))));
        Some(Node::Join { block, arguments: arguments.collect() })
    }

    /// Builds the selector of the first node.
    fn mirror(&mut self, module: &mut Module, function: &mut Function, nodes: &[Node]) -> Value {
        let declare = |node: &Node| match *node {
            Node::Option(index) => module.u32(index as u32),
            Node::Unset => module.u32(0),
            Node::Select { condition, .. } => module.values.add(Inst::new(Op::Select, Type::U32), &[condition; 3], &[]),
            Node::Join { block, .. } => function.add_parameter(&mut module.values, block, Type::U32),
        };
        let selectors: Vec<Value> = nodes.iter().map(declare).collect();
        for (node, &selector) in nodes.iter().zip(&selectors) {
            match node {
                Node::Select { model, arms, .. } => {
                    module.values.ids_mut(selector)[1..].copy_from_slice(&arms.map(|arm| selectors[arm]));
                    self.pending.entry(*model).or_default().push(selector);
                }
                Node::Join { block, arguments } => {
                    for (from, &argument) in self.cfg.predecessors(*block).iter().zip(arguments) {
                        from.edge_mut(function).arguments.push(selectors[argument]);
                    }
                }
                Node::Option(_) | Node::Unset => {}
            }
        }
        selectors[0]
    }
}
