//! Narrows a module to one of its entry points.

use relume_ir::analysis::{CallGraph, Table, used_globals};
use relume_ir::{Error, ErrorKind, Function, Module, Result};

/// Removes the entry points with other names, and the functions and variables that only those use.
pub fn keep_entry_point(module: &mut Module, name: &str) -> Result<()> {
    let names: Vec<&str> = module.entry_points.iter().map(|entry| &module.symbols[entry.name]).collect();
    if !names.contains(&name) {
        return Err(Error::new(ErrorKind::Options, format!("there is no entry point {name:?}, only {names:?}")));
    }
    let mut is_foreign = Table::filled(module.values.count(), false);
    let (kept, dropped): (Vec<_>, Vec<_>) =
        std::mem::take(&mut module.entry_points).into_iter().partition(|entry| &module.symbols[entry.name] == name);
    for (entries, verdict) in [(&dropped, true), (&kept, false)] {
        for entry in entries {
            let used = used_globals(module, entry.function)?;
            used.iter().chain(&entry.interface).for_each(|&variable| is_foreign[variable] = verdict);
        }
    }
    module.globals.retain(|&global| !is_foreign[global]);
    module.entry_points = kept;
    let mut is_reached = Table::filled(module.functions.len(), false);
    CallGraph::of(module)?.bottom_up().iter().for_each(|&id| is_reached[id] = true);
    module
        .functions
        .iter_mut()
        .filter(|&(id, _)| !is_reached[id])
        .for_each(|(_, function)| *function = Function::default());
    Ok(())
}
