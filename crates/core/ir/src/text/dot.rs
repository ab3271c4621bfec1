//! The control-flow graphs of a module, for Graphviz.

use std::fmt::{self, Write};

use super::print::Printer;
use crate::analysis::Cfg;
use crate::{Function, FunctionId, Module, Terminator};

/// A graph with one cluster for each function. Dashed edges lead to merge blocks, dotted ones to continue targets.
pub fn to_dot(module: &Module) -> String {
    let mut out = String::from("digraph module {\n  node [shape=box, fontname=Courier];\n");
    let mut printer = Printer::new(module);
    for (id, function) in module.defined_functions() {
        let title = escape(&format!("{id} {}", &module.symbols[function.name]));
        cluster(&mut out, &mut printer, id, function, &title).expect("writing to a string cannot fail");
    }
    out + "}\n"
}

fn cluster(out: &mut String, printer: &mut Printer, id: FunctionId, function: &Function, title: &str) -> fmt::Result {
    let cfg = Cfg::of(function);
    let node = |block| format!("f{}_b{}", id.as_u32(), cfg.rank(block));
    writeln!(out, "  subgraph cluster_{} {{\n    label=\"{title}\";", id.as_u32())?;
    for &block in cfg.layout() {
        let data = &function[block];
        printer.block(function, &cfg, block)?;
        writeln!(out, "    {} [label=\"{}\"];", node(block), escape(&std::mem::take(&mut printer.out)))?;
        for (index, edge) in data.terminator.edges().iter().enumerate() {
            let label = match &data.terminator {
                Terminator::Branch(..) => (index == 0).to_string(),
                Terminator::Switch(_) if index == 0 => "default".to_owned(),
                Terminator::Switch(switch) => switch.cases[index - 1].to_string(),
                _ => String::new(),
            };
            writeln!(out, "    {} -> {} [label=\"{label}\"];", node(block), node(edge.target))?;
        }
        for (target, style) in [(data.merge.merge_block(), "dashed"), (data.merge.continue_target(), "dotted")] {
            if let Some(target) = target {
                writeln!(out, "    {} -> {} [style={style}, color=gray];", node(block), node(target))?;
            }
        }
    }
    writeln!(out, "  }}")
}

/// Makes text safe inside a quoted label, with its lines aligned left.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\l");
    text.replace(char::is_control, " ")
}
